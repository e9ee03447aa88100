import numpy as np
import pytest

from cpsolve import Comparisons, solve
from cpsolve.learning.schedule import run_search
from cpsolve.learning.state import SearchState, Verdict
from cpsolve.learning.strategies.cores import ContradictionCore, RelaxationCore, SwapSubsetCore
from cpsolve.learning.strategies.initial_net import RequiredEdgesCheck, build_initial_net
from cpsolve.learning.strategies.lower_bounds import DecompositionBound
from cpsolve.learning.strategies.unsat_core import UnsatCore
from cpsolve.runtime.deadline import Deadline
from tests.learning.problems import CONDITIONAL_SWAPS, build_problem

ANY_NET = solve(CONDITIONAL_SWAPS).net
# Two opposite swaps of weights 5 and 2, and two opposite comparisons at distance 2 of weights 3 and 7.
OPPOSITE_PAIRS = Comparisons.from_arrays(
    [[0, 0, 0], [0, 0, 1], [1, 0, 0], [0, 1, 0]], [[0, 0, 1], [0, 0, 0], [0, 1, 0], [1, 0, 0]], weights=[5, 2, 3, 7]
)


def run_strategy(strategy, problem, target_cost=0):
    state = SearchState(problem, target_cost=target_cost)
    assert strategy.supports(problem)
    strategy.run(state, Deadline())
    return state


def list_core_weights(state):
    return sorted(state.problem.comparisons.weights[state.core].tolist())


def test_contradiction_core_opposite_comparisons_records_pair():
    problem = build_problem(OPPOSITE_PAIRS.subset([0, 2, 3]), semantics="strong")
    assert list_core_weights(run_strategy(ContradictionCore(max_comparisons=3), problem)) == [3, 7]
    assert run_strategy(ContradictionCore(max_comparisons=1), problem).core is None


def test_swap_subset_core_opposite_swaps_records_indices_of_whole_problem():
    assert list_core_weights(run_strategy(SwapSubsetCore(run_search), build_problem(OPPOSITE_PAIRS))) == [2, 5]


def test_relaxation_core_consistent_relaxation_records_nothing():
    state = run_strategy(RelaxationCore(run_search), build_problem(CONDITIONAL_SWAPS, required_edges=[("x2", "x1")]))
    assert not state.is_finished


def test_relaxation_core_inconsistent_relaxation_records_core():
    problem = build_problem(OPPOSITE_PAIRS.subset([0, 1]), required_edges=[("x2", "x1")])
    assert list_core_weights(run_strategy(RelaxationCore(run_search), problem)) == [2, 5]


@pytest.mark.parametrize(("semantics", "expected"), [("weak", 2), ("strong", 5), ("implicative", 5)])
def test_decomposition_bound_adds_swap_cost_and_lighter_opposite_weights(semantics, expected):
    problem = build_problem(OPPOSITE_PAIRS, semantics=semantics)
    assert run_strategy(DecompositionBound(run_search), problem, target_cost=None).lower_bound == expected


def test_required_edges_check_cyclic_edges_records_empty_class():
    problem = build_problem(CONDITIONAL_SWAPS, required_edges=[("x1", "x2"), ("x2", "x1")])
    assert run_strategy(RequiredEdgesCheck(), problem).is_infeasible


def test_build_initial_net_has_exactly_required_edges():
    edges = [("x1", "x3"), ("x2", "x3")]
    assert build_initial_net(build_problem(OPPOSITE_PAIRS, required_edges=edges)).edges == edges


def check_planted_cores(indices, deadline):
    is_unsatisfiable = any(core <= set(indices.tolist()) for core in ({3, 17, 40}, {5, 17, 61, 62}))
    return Verdict(core=indices) if is_unsatisfiable else Verdict(ANY_NET)


@pytest.mark.parametrize("seed", range(5))
def test_unsat_core_minimize_returns_one_planted_mus(seed):
    core = UnsatCore(np.random.default_rng(seed).permutation(64))
    core.minimize(check_planted_cores, Deadline(), check_time_fraction=0.5)
    assert sorted(core.indices.tolist()) in ([3, 17, 40], [5, 17, 61, 62])
    assert core.is_minimal


def test_unsat_core_minimize_undecided_checks_is_not_minimal():
    core = UnsatCore(np.arange(4))
    core.minimize(lambda indices, deadline: Verdict(), Deadline(), check_time_fraction=0.5)
    assert (sorted(core.indices.tolist()), core.is_minimal) == ([0, 1, 2, 3], False)


def test_unsat_core_minimize_timeout_keeps_unsatisfiable_subset(fake_clock):
    def check_slowly(indices, deadline):
        fake_clock.advance(1)
        return check_planted_cores(indices, deadline)

    core = UnsatCore(np.arange(64))
    core.minimize(check_slowly, Deadline(3), check_time_fraction=0.5)
    assert 4 < len(core.indices) < 64
    assert check_planted_cores(core.indices, Deadline()).core is not None
    assert not core.is_minimal
