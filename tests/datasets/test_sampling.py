import pytest

from cpsolve import Attributes, CPNet, InputError, LimitError
from cpsolve.datasets import random_comparisons, random_nets, random_queries
from tests import oracle


@pytest.mark.parametrize("noise", [0, 0.25])
def test_random_comparisons_apart_from_noise_are_entailed(noise):
    (net,) = random_nets(3, 1, domain_size=3)
    dominance = oracle.compute_dominance(net.to_dict())
    comparisons = random_comparisons(net, 2000, noise).to_dict()["comparisons"]
    entailed_count = sum((tuple(pair["better"]), tuple(pair["worse"])) in dominance for pair in comparisons)
    assert len(comparisons) == 2000
    assert entailed_count == pytest.approx(2000 * (1 - noise), abs=240 * noise)


def test_random_comparisons_one_flip_gives_swaps():
    swaps = random_comparisons(random_nets(3, 1, domain_size=3)[0], 50, max_flips=1)
    assert ((swaps.better != swaps.worse).sum(axis=1) == 1).all()


def test_random_comparisons_empty_net_raises():
    with pytest.raises(InputError, match="too few"):
        random_comparisons(CPNet.from_rules({"a": [0, 1]}, []), 1)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"count": 1, "noise": 1.5}, InputError, "noise must be a probability"),
        ({"count": 1, "max_flips": 1001}, LimitError, "max_flips is 1,001"),
        ({"count": 10**9}, LimitError, "count is 1,000,000,000"),
        ({"count": 1, "max_flip": 2}, InputError, "did you mean 'max_flips'"),
    ],
)
def test_random_comparisons_invalid_option_names_parameter(options, error, message):
    with pytest.raises(error, match=message):
        random_comparisons(random_nets(3, 1)[0], **options)


@pytest.mark.parametrize("sample", [random_comparisons, random_queries])
@pytest.mark.parametrize(
    ("attributes", "message"),
    [(Attributes({"a": [0, 1]}, numeric={"price": "lower"}), "'price'"), (Attributes({"a": [0]}), "two values")],
)
def test_samplers_unsupported_attributes_raise(sample, attributes, message):
    with pytest.raises(InputError, match=message):
        sample(CPNet.from_rules(attributes, []), 1)


def test_random_queries_differing_sets_hamming_distance():
    queries = random_queries(random_nets(5, 1, 2, 3)[0], 30, differing=2)
    assert {sum(first[name] != second[name] for name in first) for first, second in queries} == {2}


def test_random_queries_one_attribute_gives_distinct_outcomes():
    queries = random_queries(random_nets(1, 1)[0], 30)
    assert [first != second for first, second in queries] == [True] * 30
