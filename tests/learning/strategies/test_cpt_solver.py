from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from cpsolve.learning.schedule import DEFAULT_PARAMETERS
from cpsolve.learning.state import SearchState
from cpsolve.learning.strategies.cpt_solver import CptSolver
from cpsolve.learning.strategies.separable_exhaustive import evaluate_all_separable_nets
from cpsolve.runtime.deadline import Deadline
from tests.learning.brute import BACKENDS
from tests.learning.problems import CONDITIONAL_SWAPS, build_problem, compute_cost, sample_pairs, sample_uniform_pairs

LIMITS = DEFAULT_PARAMETERS.encoding_limits


@pytest.mark.parametrize("solver_name", BACKENDS[1:])
def test_cpt_solver_no_initial_comparisons_refines_to_optimum(solver_name):
    problem = build_problem(sample_pairs(6, 60, noise=0.3), "separable")
    state = SearchState(problem)
    CptSolver(solver_name, replace(LIMITS, max_initial_for_optimization=0)).run(state, Deadline())
    assert state.is_optimal
    assert state.incumbent.cost == evaluate_all_separable_nets(problem, Deadline())[1]
    assert state.log.methods == [solver_name]
    assert state.log.statistics.variables > 0


@pytest.mark.parametrize("target_cost", [None, 0])
def test_cpt_solver_restricted_to_fewer_parents_proves_nothing(target_cost):
    state = SearchState(build_problem(CONDITIONAL_SWAPS), target_cost=target_cost)
    CptSolver("asp", LIMITS, max_parents=0).run(state, Deadline())
    assert (state.is_finished, state.lower_bound, state.core) == (False, 0, None)


def test_cpt_solver_after_core_decides_subsets_incrementally():
    problem = build_problem(CONDITIONAL_SWAPS, "separable")
    state = SearchState(problem, target_cost=0)
    with closing(CptSolver("sat", LIMITS)) as strategy:
        strategy.run(state, Deadline())
        verdict = strategy.get_incremental_check()(np.array([1]), Deadline())
    assert sorted(state.core.tolist()) == [0, 1]
    assert compute_cost(problem.select_comparisons(np.array([1])), verdict.net) == 0
    assert strategy.get_incremental_check() is None


@pytest.mark.parametrize(
    ("sizes", "max_parents", "expected"), [([2] * 12, None, 8), ([4] * 8, None, 4), ([2] * 12, 3, 3)]
)
def test_count_affordable_slots_is_limited_by_cpt_rows_and_class(sizes, max_parents, expected):
    problem = build_problem(sample_uniform_pairs(sizes, 50, 2), max_parents=max_parents)
    assert LIMITS.count_affordable_slots(problem) == expected
