import itertools
import random

import pytest

from cpsolve import Attributes, CPNet, InputError, elicit
from cpsolve.model import Structure
from tests import oracle
from tests.elicitation.targets import build_binary_net, build_swap_oracle, sample_dense_parity_net


def assert_recovered(document, **options):
    """Return the number of questions."""
    result = elicit(document["attributes"], build_swap_oracle(document), **options)
    assert result.net == CPNet.from_dict(document)
    assert result.identified
    return result.questions


@pytest.mark.parametrize("structure", list(Structure))
def test_elicit_every_small_net_of_structure_is_recovered(structure):
    for document, graph, _ in oracle.enumerate_nets((2, 2, 2)):
        if oracle.has_structure(graph, structure):
            assert_recovered(document, structure=structure)


@pytest.mark.parametrize("partial", [False, True])
@pytest.mark.parametrize("max_parents", [0, 1, 2, 3])
def test_elicit_multivalued_target_is_recovered(max_parents, partial):
    rng = random.Random(max_parents)
    for _ in range(12):
        domain_sizes = [rng.choice([1, 2, 2, 3, 4]) for _ in range(rng.randint(1, 6))]
        document = oracle.sample_net(rng, domain_sizes, max_parents, partial=partial)
        assert_recovered(document, max_parents=max_parents, checks=rng.choice([0, 2]))


@pytest.mark.parametrize("max_parents", [2, 3, 4])
def test_elicit_parity_target_is_recovered(max_parents):
    assert_recovered(sample_dense_parity_net(random.Random(max_parents), 9, max_parents), max_parents=max_parents)


@pytest.mark.parametrize("max_parents", [2, 3, 4])
def test_elicit_target_with_one_rule_is_recovered(max_parents):
    rng = random.Random(max_parents)
    for rule_values in itertools.product((0, 1), repeat=max_parents):
        parent_sets = {0: rng.sample(range(1, 7), max_parents)}
        document = build_binary_net(7, parent_sets, lambda _, values, rule=rule_values: 1 if values == rule else None)
        assert_recovered(document, max_parents=max_parents)


def test_elicit_unbounded_parents_recovers_target():
    assert_recovered(sample_dense_parity_net(random.Random(0), 6, 5), max_parents=None)


def test_elicit_dense_targets_stay_within_question_bounds():
    rng = random.Random(1)
    for _ in range(10):
        assert assert_recovered(sample_dense_parity_net(rng, 30, 1), structure="tree") <= 205
        assert assert_recovered(sample_dense_parity_net(rng, 12, 2)) <= 170
        assert assert_recovered(oracle.sample_net(rng, [2] * 12, 2, partial=True)) <= 170


def test_elicit_context_attribute_is_parent_and_never_swapped():
    attributes = Attributes({"drink": ["tea", "beer"], "time": ["am", "pm"]}, ["time"], {"price": "lower"})
    result = elicit(attributes, lambda first, _: (first["drink"] == "tea") == (first["time"] == "am"))
    assert result.net.edges == [("time", "drink")]
    assert result.questions == 2
    assert result.net.attributes == attributes


def test_elicit_non_string_values_reach_oracle_unchanged():
    attributes = {"rooms": [1, 2], "view": [False, True]}
    result = elicit(
        attributes, lambda first, second: first["rooms"] == 2 or first["view"] > second["view"], "separable"
    )
    assert str(result.net) == "rooms: 2 > 1\nview: True > False"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"oracle": lambda first, second: "black"}, "an answer is True"),
        ({"oracle": None}, "oracle must be a function"),
        ({"oracle": lambda first, second: True, "check": 1}, "did you mean 'checks'"),
    ],
)
def test_elicit_invalid_argument_raises(options, message):
    with pytest.raises(InputError, match=message):
        elicit({"tea": ["black", "green"]}, **options)
