from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import squareform

from cpsolve import CPNet, InputError, distance, distance_matrix, random_nets
from cpsolve.datasets.net_families import NET_FAMILIES, mutate_net
from tests.distances.helpers import build_separable_net, shuffle_listing

pytest.importorskip("safetensors")
pytest.importorskip("torch")

RELEASED_WEIGHTS = Path(__file__).parents[2] / "data" / "released" / "probe.safetensors"


def reverse_name_order(net):
    """Rename the attributes and values so that they sort in the opposite order."""
    names = {name: f"a{99 - index}" for index, name in enumerate(sorted(net.attributes))}
    values = {"0": "yes", "1": "no"}
    rules = []
    for rule in net.rules:
        conditions = {names[parent]: values[value] for parent, value in rule.when.items()}
        rules.append((names[rule.attribute], conditions, [values[value] for value in rule.order]))
    return CPNet.from_rules({name: ["yes", "no"] for name in names.values()}, rules)


@pytest.mark.parametrize(
    ("attribute_count", "max_parents", "max_error"), [(4, None, 0.012), (7, None, 0.0126), (12, 5, 0.015)]
)
@pytest.mark.parametrize("penalty", [0.5, 0.9])
def test_distance_matrix_neural_uniform_nets_is_accurate(attribute_count, max_parents, max_error, penalty):
    nets = random_nets(attribute_count, 20, max_parents, seed=77)
    errors = squareform(distance_matrix(nets, "neural", penalty)) - squareform(distance_matrix(nets, "exact", penalty))
    assert np.abs(errors).mean() < max_error * penalty / 0.5


@pytest.mark.parametrize("family", NET_FAMILIES)
def test_distance_neural_mutated_net_is_accurate(family):
    rng = np.random.default_rng(1)
    errors = []
    for _ in range(5):
        net = NET_FAMILIES[family](rng, 10)
        mutant = mutate_net(rng, net)
        errors.append(distance(net, mutant, "neural").value - distance(net, mutant).value)
    assert np.abs(errors).mean() < 0.03


def test_distance_matrix_neural_largest_separable_nets_is_accurate():
    nets = [build_separable_net(20, reversed_count) for reversed_count in range(6)]
    assert squareform(np.abs(distance_matrix(nets, "neural") - distance_matrix(nets, "exact"))).mean() < 0.03


@pytest.mark.parametrize("attribute_count", [6, 15, 20])
def test_distance_neural_is_symmetric_and_independent_of_listing(attribute_count):
    nets = random_nets(attribute_count, 3, 3)
    first, second, _ = nets
    expected = distance(first, second, "neural").value
    assert distance(shuffle_listing(second, 1), shuffle_listing(first, 2), "neural").value == expected
    assert distance_matrix(nets, "neural")[1, 0] == expected
    assert distance(first, shuffle_listing(first), "neural").value == 0
    tolerance = 0.02 if attribute_count > 7 else 0  # Above 7 attributes, the probes are a sample.
    renamed = distance(reverse_name_order(first), reverse_name_order(second), "neural")
    assert renamed.value == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize(
    ("weights", "attribute_count", "expected"),
    [
        (None, 5, [0.721047, 0.441098, 0.500013]),
        (None, 12, [0.489164, 0.478427, 0.476866]),
        (None, 18, [0.510932, 0.48148, 0.503652]),
        (RELEASED_WEIGHTS, 5, [0.733374, 0.444992, 0.498592]),
        (RELEASED_WEIGHTS, 12, [0.491407, 0.489367, 0.483745]),
        (RELEASED_WEIGHTS, 18, [0.511048, 0.482072, 0.503514]),
    ],
)
def test_distance_matrix_stored_weights_match_release(weights, attribute_count, expected):
    # Recorded with version 0.1.0. Another processor may round the last digit differently.
    matrix = distance_matrix(random_nets(attribute_count, 3, 3, seed=4), "neural", weights=weights)
    assert squareform(matrix) == pytest.approx(expected, abs=1.5e-6)


def test_distance_neural_invalid_weights_file_raises(tmp_path):
    weights = tmp_path / "own.safetensors"
    weights.write_text("not weights")
    with pytest.raises(InputError, match=r"own\.safetensors: this is not a file that"):
        distance(*random_nets(5, 2), "neural", weights=weights)
