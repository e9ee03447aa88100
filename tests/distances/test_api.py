import subprocess
import sys

import numpy as np
import pytest
from scipy.spatial.distance import squareform

from cpsolve import Attributes, CPNet, InputError, distance, distance_matrix, nearest_neighbours, random_nets
from cpsolve.distances.measurement import DistanceMeasurement
from tests.distances.helpers import build_separable_net, sample_document_pair, shuffle_listing


@pytest.mark.parametrize(
    ("attribute_count", "net_count", "expected"),
    [(12, 200, "exact"), (16, 2, "exact"), (16, 40, "sampled"), (17, 2, "sampled")],
)
def test_distance_measurement_auto_is_exact_if_cheap(attribute_count, net_count, expected):
    assert DistanceMeasurement(random_nets(attribute_count, net_count, 2)).method == expected


def test_distance_matrix_with_duplicate_suits_scipy_and_nearest_neighbours():
    nets = random_nets(5, 12)
    matrix = distance_matrix([*nets, shuffle_listing(nets[0])])
    assert len(squareform(matrix)) == 13 * 12 // 2
    assert nearest_neighbours(matrix, 2)[[0, 12], 0].tolist() == [12, 0]


@pytest.mark.parametrize("net_count", [0, 1])
def test_distance_matrix_iterator_of_few_nets_is_zero(net_count):
    assert np.array_equal(distance_matrix(iter(random_nets(5, net_count))), np.zeros((net_count, net_count)))


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (np.full((3, 3), np.nan), "finite numbers"),
        (np.full((3, 3), np.inf), "finite numbers"),
        (np.full((3, 3), "far"), "finite numbers"),
        (np.zeros((2, 3)), r"shape \(2, 3\)"),
        ([[0]], "not list"),
        (np.zeros((1, 1)), "count=1 requires at least 2 nets"),
    ],
)
def test_nearest_neighbours_invalid_matrix_raises(matrix, message):
    with pytest.raises(InputError, match=message):
        nearest_neighbours(matrix)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"p": 1}, "p must"),
        ({"p": 0.4}, "p must"),
        ({"p": float("nan")}, "finite"),
        ({"method": "exakt"}, "did you mean 'exact'"),
        ({"samples": 0}, "samples"),
        ({"sample": 10}, "did you mean 'samples'"),
        ({"workers": 0, "method": "icpd"}, "workers"),
        ({"weights": "w.safetensors"}, "neural"),
    ],
)
def test_distance_invalid_option_raises(options, message):
    with pytest.raises(InputError, match=message):
        distance(*random_nets(3, 2), **options)


def test_distance_incomparable_nets_raise():
    net = build_separable_net(2)
    numeric_net = CPNet(Attributes(net.attributes, numeric={"price": "lower"}), net.tables)
    cases = [(build_separable_net(3), "only one side has 'x2'"), ("b.cpnet", "CPNet"), (numeric_net, "numeric")]
    for other, message in cases:
        with pytest.raises(InputError, match=message):
            distance(net, other)


def test_distance_neural_outside_validated_range_raises():
    cases = {
        "has 21 attributes": random_nets(21, 2, 2),
        "is not binary": random_nets(3, 2, domain_size=3),
        "is partial": map(CPNet.from_dict, sample_document_pair(0, (2,) * 5, partial=True)),
    }
    for reason, nets in cases.items():
        with pytest.raises(InputError, match=f"{reason}.*sampled"):
            distance(*nets, "neural")


def test_distance_small_nets_import_no_heavy_library():
    code = (
        "import sys, cpsolve; cpsolve.distance(*cpsolve.random_nets(7, 2)); print({'numba', 'torch'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
