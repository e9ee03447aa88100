from collections import Counter

import pytest
from scipy.stats import chisquare

from cpsolve import InputError, LimitError, count_nets, random_nets


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ((1,), 2),
        ((3,), 488),
        ((3, 0), 8),
        ((3, 1), 128),
        ((3, 9), 488),
        ((4,), 481_776),
        ((4, 1), 2_000),
        ((5,), 157_549_032_992),
        ((10, 1), 2_414_538_435_584),
        ((3, None, 3), 77_274_933_336),
    ],
)
def test_count_nets_known_classes_returns_published_count(arguments, expected):
    assert count_nets(*arguments) == expected


@pytest.mark.parametrize("arguments", [(40,), (2000, None, 1000), (2000, 10)])
def test_count_nets_huge_class_raises_limit_error(arguments):
    with pytest.raises(LimitError, match=f"attributes={arguments[0]}.*too many digits"):
        count_nets(*arguments)


@pytest.mark.parametrize(("attribute_count", "max_parents", "domain_size"), [(3, None, 2), (3, 1, 2), (2, None, 3)])
def test_random_nets_small_class_is_uniform(attribute_count, max_parents, domain_size):
    net_count = count_nets(attribute_count, max_parents, domain_size)
    frequencies = Counter(net.tables for net in random_nets(attribute_count, 6 * net_count, max_parents, domain_size))
    unseen_count = net_count - len(frequencies)
    assert unseen_count >= 0
    assert chisquare([*frequencies.values(), *[0] * unseen_count]).pvalue > 0.01


def test_random_nets_forests_graphs_are_uniform():
    frequencies = Counter(net.parent_sets for net in random_nets(4, 1500, 1))
    assert len(frequencies) == 5**3  # Cayley's count of rooted forests, each of which has 16 nets.
    assert chisquare(list(frequencies.values())).pvalue > 0.01


def test_random_nets_large_net_is_in_class():
    (net,) = random_nets(300, 1, max_parents=3, domain_size=3)
    assert net.is_acyclic
    assert net.is_complete
    assert max(map(len, net.parent_sets)) == 3


def test_random_nets_larger_count_extends_list():
    assert random_nets(5, 3, seed=1) == random_nets(5, 4, seed=1)[:3]


def test_random_nets_other_seed_gives_other_nets():
    assert random_nets(5, 3, seed=1) != random_nets(5, 3, seed=2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((0, 1), "attributes"),
        ((3, -1), "count"),
        ((3, 1, -1), "max_parents"),
        ((3, 1, None, 1), "domain_size"),
        ((2.5, 1), "attributes"),
        ((3, 1, 1, 2, -1), "seed"),
    ],
)
def test_random_nets_invalid_argument_names_parameter(arguments, message):
    with pytest.raises(InputError, match=message):
        random_nets(*arguments)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((30, 1), "lower max_parents"),
        ((10**9, 1, 1), "attributes is 1,000,000,000"),
        ((2, 1, 1, 1001), "domain_size is 1,001"),
        ((5, 10**12), "count is"),
        ((6, 1, None, 100), "lower max_parents"),
        ((2000, 1, 19), "lower max_parents"),
    ],
)
def test_random_nets_oversized_request_raises_limit_error(arguments, message):
    with pytest.raises(LimitError, match=message):
        random_nets(*arguments)
