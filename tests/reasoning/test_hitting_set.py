import itertools
import random

import pytest

from cpsolve.reasoning import hitting_set
from cpsolve.reasoning.hitting_set import approximate_hitting_set, solve_hitting_set
from cpsolve.runtime.deadline import Deadline

ELEMENT_COUNT = 7


def is_hitting_set(elements, sets):
    return not any(set(elements).isdisjoint(members) for members in sets)


def iter_instances():
    """Yield sets, weights, and the minimum weight by brute force."""
    elements = range(ELEMENT_COUNT)
    subsets = [subset for size in range(ELEMENT_COUNT + 1) for subset in itertools.combinations(elements, size)]
    for seed in range(20):
        rng = random.Random(seed)
        sets = [rng.sample(elements, rng.randint(2, 3)) for _ in range(10)]
        weights = rng.choices([1, 2, 3.5], k=ELEMENT_COUNT)
        optimum = min(sum(map(weights.__getitem__, subset)) for subset in subsets if is_hitting_set(subset, sets))
        yield sets, weights, optimum


def test_approximate_hitting_set_is_minimal_with_valid_bound():
    for sets, weights, optimum in iter_instances():
        elements, lower_bound = approximate_hitting_set(sets, weights)
        assert is_hitting_set(elements, sets)
        assert not any(is_hitting_set(elements - {element}, sets) for element in elements)
        assert 0 < lower_bound <= optimum


@pytest.mark.parametrize("force_milp", [False, True])
def test_solve_hitting_set_matches_brute_force(force_milp, monkeypatch):
    if force_milp:
        monkeypatch.setattr(hitting_set, "_MAX_BRANCHING_SETS", 0)
    for sets, weights, optimum in iter_instances():
        elements, lower_bound = solve_hitting_set(sets, weights, Deadline())
        assert is_hitting_set(elements, sets)
        assert sum(weights[element] for element in elements) == optimum
        assert lower_bound == optimum
