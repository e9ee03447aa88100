import itertools
import random

import numpy as np
import pytest

from cpsolve import Comparisons
from cpsolve.algorithms.linear_ordering import enumerate_orders
from cpsolve.learning.state import SearchState
from cpsolve.learning.strategies.separable import PolynomialSeparable, build_separable_net
from cpsolve.learning.strategies.separable_exhaustive import ExhaustiveSeparable, evaluate_all_separable_nets
from cpsolve.runtime.deadline import Deadline
from tests import oracle
from tests.learning.problems import build_problem, compute_cost, sample_pairs, sample_uniform_pairs


def compute_min_cost_by_enumeration(problem):
    partial = problem.hypothesis_class.partial
    all_orders = itertools.product(*(enumerate_orders(size, partial=partial) for size in problem.attributes.sizes))
    nets = (build_separable_net(problem.attributes, dict(enumerate(orders))) for orders in all_orders)
    return min(compute_cost(problem, net) for net in nets)


def generate_comparisons(seed, sizes, count, false_share):
    document = oracle.sample_comparisons(random.Random(seed), sizes, count, false_share=false_share, weights=(1, 2, 5))
    return Comparisons.from_dict(document)


@pytest.mark.parametrize("semantics", ["weak", "implicative"])
@pytest.mark.parametrize("seed", range(4))
def test_evaluate_all_separable_nets_random_comparisons_matches_enumeration(semantics, seed):
    problem = build_problem(generate_comparisons(seed, (3, 2, 3), 30, 0.3), "separable", semantics)
    net, cost = evaluate_all_separable_nets(problem, Deadline())
    assert cost == compute_min_cost_by_enumeration(problem)
    assert cost == compute_cost(problem, net)


def test_exhaustive_separable_more_work_than_limit_is_unsupported():
    problem = build_problem(sample_pairs(10, 20), "separable")
    assert ExhaustiveSeparable(max_work=2**11).supports(problem)
    assert not ExhaustiveSeparable(max_work=2**10).supports(problem)


POLYNOMIAL_PROBLEMS = {
    "two_sat": lambda seed: build_problem(sample_uniform_pairs([2] * 4, 10, 2, seed=seed), "separable"),
    "closure": lambda seed: build_problem(generate_comparisons(seed, (3, 3), 3, 0), "separable", "implicative"),
    "partial": lambda seed: build_problem(
        generate_comparisons(seed, (3, 2), 4, 0.5), "separable", "implicative", partial=True
    ),
}


@pytest.mark.parametrize("kind", POLYNOMIAL_PROBLEMS)
def test_polynomial_separable_random_comparisons_matches_enumeration(kind):
    verdicts = set()
    for seed in range(12):
        problem = POLYNOMIAL_PROBLEMS[kind](seed)
        state = SearchState(problem, target_cost=0)
        assert PolynomialSeparable().supports(problem)
        PolynomialSeparable().run(state, Deadline())
        if state.core is None:
            assert compute_cost(problem, state.solution) == 0
        else:
            assert compute_min_cost_by_enumeration(problem.select_comparisons(np.sort(state.core))) > 0
        verdicts.add(state.core is None)
    assert verdicts == {True, False}


def test_polynomial_separable_weak_comparisons_at_distance_3_are_unsupported():
    assert not PolynomialSeparable().supports(build_problem(sample_uniform_pairs([2] * 4, 10, 3), "separable"))
