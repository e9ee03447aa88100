import functools
from dataclasses import replace

import pytest

from cpsolve import InfeasibleError
from cpsolve.learning.api import decide_consistency, find_best_net
from cpsolve.learning.options import LearningOptions
from cpsolve.learning.schedule import DEFAULT_PARAMETERS, SearchParameters
from tests import oracle
from tests.learning.brute import BACKENDS, generate_problem

SEEDS = range(40)
LARGE = SearchParameters(max_tiny_outcomes=0, max_small_outcomes=0)
# These parameters send tiny problems through the schedules of larger ones.
REGIMES = {
    "tiny": DEFAULT_PARAMETERS,
    "small": SearchParameters(max_tiny_outcomes=0),
    "large": LARGE,
    "lazy_cpts": replace(LARGE, encoding_limits=replace(LARGE.encoding_limits, max_cpt_rules=0)),
}


def generate_problem_for_regime(seed, regime):
    problem = generate_problem(seed)
    return problem.drop_options("required_edges") if regime == "lazy_cpts" else problem


def list_backends(regime):
    return ("auto",) if regime == "small" else BACKENDS  # A named backend has one schedule for small and large.


def call_with_parameters(function, problem, backend, regime):
    options = LearningOptions.from_keywords(
        problem.drop_options("structure", "semantics").options | {"backend": backend}
    )
    return function(problem.data, problem.options["structure"], problem.options["semantics"], options, REGIMES[regime])


@functools.cache
def list_objectives_and_edge_counts(seed, *, has_required_edges):
    problem = generate_problem(seed) if has_required_edges else generate_problem(seed).drop_options("required_edges")
    return [(problem.compute_objective(member), len(member.graph.edges)) for member in problem.list_class_members()]


@pytest.mark.parametrize("regime", REGIMES)
@pytest.mark.parametrize("seed", SEEDS)
def test_learn_random_problem_returns_min_cost_with_fewest_edges(seed, regime):
    problem = generate_problem_for_regime(seed, regime)
    ranks = list_objectives_and_edge_counts(seed, has_required_edges="required_edges" in problem.options)
    for backend in list_backends(regime):
        if not ranks:
            with pytest.raises(InfeasibleError, match="required edges"):
                call_with_parameters(find_best_net, problem, backend, regime)
            continue
        min_objective, min_edge_count = min(ranks)
        result = call_with_parameters(find_best_net, problem, backend, regime)
        assert (result.status, result.objective) == ("optimal", min_objective), backend
        satisfied = set(range(len(problem.comparisons))) - set(result.violated)
        assert problem.is_satisfied(oracle.compute_dominance(result.net.to_dict()), satisfied), backend
        assert result.cost == sum(problem.comparisons[index]["weight"] for index in result.violated), backend
        if regime in ("tiny", "small"):
            assert result.edge_count == min_edge_count, backend


@pytest.mark.parametrize("regime", REGIMES)
@pytest.mark.parametrize("seed", SEEDS)
def test_solve_random_problem_returns_net_or_minimal_conflict(seed, regime):
    problem = generate_problem_for_regime(seed + 1000, regime)
    members = problem.list_class_members()
    all_indices = frozenset(range(len(problem.comparisons)))

    @functools.cache
    def is_satisfiable(indices):
        return any(problem.is_satisfied(member.dominance_pairs, indices) for member in members)

    for backend in list_backends(regime):
        result = call_with_parameters(decide_consistency, problem, backend, regime)
        assert result.status == ("consistent" if is_satisfiable(all_indices) else "inconsistent"), backend
        if result.status == "consistent":
            assert problem.is_satisfied(oracle.compute_dominance(result.net.to_dict()), all_indices), backend
            continue
        conflict = frozenset(result.conflict)
        assert result.conflict_minimal, backend
        assert not is_satisfiable(conflict), backend
        assert all(is_satisfiable(conflict - {index}) for index in conflict), backend
