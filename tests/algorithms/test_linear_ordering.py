import itertools

import numpy as np
import pytest

from cpsolve.algorithms.linear_ordering import (
    MAX_COMPONENT_SIZE,
    ComponentTooLargeError,
    compute_min_penalties,
    enumerate_orders,
    find_optimal_ranks,
    improve_ranks_by_insertion,
)


def draw_penalties(seed, size):
    return np.random.default_rng(seed).integers(0, 6, (size, size)) * (1 - np.eye(size))


def compute_cost(penalties, ranks):
    ranks = np.asarray(ranks)
    return (penalties * (ranks[:, None] < ranks)).sum()


@pytest.mark.parametrize("seed", range(12))
def test_find_optimal_ranks_random_penalties_match_brute_force(seed):
    size = 2 + seed % 5
    penalties = draw_penalties(seed, size)
    expected = min(compute_cost(penalties, ranks) for ranks in itertools.permutations(range(size)))
    assert compute_cost(penalties, find_optimal_ranks(penalties, np.arange(size))) == expected
    assert compute_min_penalties(penalties[None])[0] == expected


def test_find_optimal_ranks_no_penalties_follow_reference():
    assert find_optimal_ranks(np.zeros((3, 3)), np.array([2, 0, 1])).tolist() == [2, 0, 1]


def test_find_optimal_ranks_large_component_needs_heuristic():
    size = MAX_COMPONENT_SIZE + 4
    penalties = draw_penalties(0, size)
    with pytest.raises(ComponentTooLargeError, match="lie on cycles"):
        find_optimal_ranks(penalties, np.arange(size))
    ranks = find_optimal_ranks(penalties, np.arange(size), exact=False)
    assert sorted(ranks) == list(range(size))
    assert compute_cost(penalties, ranks) < compute_cost(penalties, np.arange(size))


def test_improve_ranks_by_insertion_many_passes_reach_local_optimum():
    penalties = np.stack([draw_penalties(seed, 6) for seed in range(5)])
    initial_ranks = np.tile(np.arange(6), (5, 1))
    all_ranks = improve_ranks_by_insertion(penalties.swapaxes(1, 2) - penalties, initial_ranks, pass_count=20)
    for matrix, ranks in zip(penalties, all_ranks):
        for value, slot in itertools.product(range(6), range(7)):
            moved = np.where(np.arange(6) == value, slot - 0.5, ranks)
            assert compute_cost(matrix, moved) >= compute_cost(matrix, ranks)


@pytest.mark.parametrize(("size", "partial", "expected"), [(4, False, 24), (3, True, 19), (4, True, 219)])
def test_enumerate_orders_small_domains_have_known_counts(size, partial, expected):
    assert len(enumerate_orders(size, partial=partial)) == expected
