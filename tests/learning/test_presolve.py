import itertools
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

from cpsolve import Comparisons
from cpsolve.learning.options import LearningOptions
from cpsolve.learning.presolve import find_comparison_cycle, find_contradictory_pairs
from cpsolve.learning.weight_scaling import MAX_EXACT_TOTAL, scale_weights
from tests.learning.problems import build_problem


def test_presolve_duplicates_are_merged_but_stay_in_evidence():
    data = Comparisons.from_arrays([[0, 0], [0, 0], [1, 1]], [[0, 1], [0, 1], [1, 1]], weights=[2, 3, 1])
    data = replace(data, tasks=np.array([7, 7, 8]), counts=np.array([2, 3, 1]), respondents=np.array(["a", "a", "b"]))
    presolved = LearningOptions().presolve(data, "acyclic", "weak")
    assert presolved.problem.comparisons.weights.tolist() == [5]
    assert presolved.problem_indices.tolist() == [0, 0, -1]
    evidence = presolved.problem.evidence
    assert (evidence.tasks.tolist(), evidence.counts.tolist()) == ([7, 7, 8], [2, 3, 1])
    assert evidence.respondents.tolist() == ["a", "a", "b"]


@pytest.mark.parametrize(("semantics", "pair_count"), [("weak", 0), ("strong", 1), ("implicative", 1)])
def test_find_contradictory_pairs_reverse_and_denial_of_one_comparison_are_disjoint(semantics, pair_count):
    data = Comparisons.from_arrays([[0, 0], [1, 1], [0, 0]], [[1, 1], [0, 0], [1, 1]], [True, True, False])
    assert len(find_contradictory_pairs(build_problem(data, semantics=semantics))) == pair_count


def test_find_comparison_cycle_returns_only_comparisons_on_cycle():
    data = Comparisons.from_arrays([[0], [3], [1], [2]], [[1], [0], [2], [0]])
    assert sorted(find_comparison_cycle(data)) == [0, 2, 3]
    assert find_comparison_cycle(data.subset([0, 1, 2])) == []


@pytest.mark.parametrize("texts", [("1", "2", "4"), ("1/3", "1/2", "1/6"), ("0.1", "0.2", "0.3"), ("1", "2", "1e30")])
def test_scale_weights_exact_weights_preserve_order_of_all_sums(texts):
    weights = np.array([Fraction(text) for text in texts])
    scaled = scale_weights(weights.astype(float), 0, 0)
    assert scaled.max_error == 0
    assert scaled.weights.sum() < MAX_EXACT_TOTAL
    for signs in itertools.product([-1, 0, 1], repeat=len(weights)):
        assert np.sign(scaled.weights @ signs) == np.sign(weights @ signs)


def test_scale_weights_irrational_weights_round_within_max_error():
    weights = np.random.default_rng(0).random(2_000)
    scaled = scale_weights(weights, 0, 0)
    assert 0 < abs(scaled.weights * scaled.unit_value - weights).sum() <= scaled.max_error
