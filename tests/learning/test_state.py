import numpy as np
import pytest

from cpsolve import BackendError, Comparisons, solve
from cpsolve.learning.state import SearchState
from cpsolve.runtime.deadline import Deadline
from tests.learning.problems import CONDITIONAL_SWAPS, build_problem

WEIGHTED_SWAPS = Comparisons.from_arrays(CONDITIONAL_SWAPS.better, CONDITIONAL_SWAPS.worse, weights=[3, 2])


def build_net_that_satisfies(indices):
    return solve(WEIGHTED_SWAPS.subset(indices)).net


def test_submit_candidate_worse_net_keeps_incumbent():
    state = SearchState(build_problem(WEIGHTED_SWAPS))
    assert state.submit_candidate(build_net_that_satisfies([0]), Deadline())
    assert not state.submit_candidate(build_net_that_satisfies([1]), Deadline())
    assert (state.incumbent.cost, state.incumbent.is_exact) == (2, True)


def test_submit_candidate_net_outside_class_raises_backend_error():
    with pytest.raises(BackendError, match="outside the hypothesis class"):
        SearchState(build_problem(WEIGHTED_SWAPS, "separable")).submit_candidate(
            build_net_that_satisfies([0, 1]), Deadline()
        )


def test_submit_optimum_wrong_cost_raises_backend_error():
    with pytest.raises(BackendError, match="claimed a cost of 1 units, but the independent check found 2"):
        SearchState(build_problem(WEIGHTED_SWAPS)).submit_optimum(build_net_that_satisfies([0]), 1, Deadline())


@pytest.mark.parametrize(
    ("target_cost", "bound", "is_finished", "has_solution"),
    [(None, 1, False, True), (None, 2, True, True), (2, 0, True, True), (1, 1, False, False), (1, 2, True, False)],
)
def test_search_state_incumbent_of_cost_2_is_finished_by_target_and_bound(
    target_cost, bound, is_finished, has_solution
):
    state = SearchState(build_problem(WEIGHTED_SWAPS), target_cost=target_cost)
    state.submit_candidate(build_net_that_satisfies([0]), Deadline())
    state.raise_lower_bound(bound)
    assert state.is_finished == is_finished
    assert (state.solution is not None) == has_solution


@pytest.mark.parametrize(("target_cost", "is_finished"), [(0, True), (None, False)])
def test_record_core_finishes_only_a_decision(target_cost, is_finished):
    state = SearchState(build_problem(WEIGHTED_SWAPS, "separable"), target_cost=target_cost)
    state.record_core(np.arange(2))
    assert (state.is_finished, state.lower_bound, state.is_infeasible) == (is_finished, 2, False)
