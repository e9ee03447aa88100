import functools
from dataclasses import replace

import numpy as np
import pytest

from cpsolve import Comparisons, learn, solve
from cpsolve.learning.api import find_best_net
from cpsolve.learning.options import LearningOptions
from cpsolve.learning.parameters import SearchParameters
from cpsolve.learning.schedule import build_schedule, run_schedule, run_search
from cpsolve.learning.state import SearchState
from cpsolve.learning.step import Step
from cpsolve.learning.strategies.hierarchy import ConsistencyCheck, ImplicativeFit, SubclassSearch, WeakerSemanticsBound
from cpsolve.learning.strategies.initial_net import initialize_incumbent
from cpsolve.learning.strategies.root_attribute import RootAttributeBound
from cpsolve.model import Semantics
from cpsolve.runtime.deadline import Deadline
from tests.learning.brute import generate_problem
from tests.learning.problems import CONDITIONAL_SWAPS, build_problem, compute_cost, sample_pairs, sample_uniform_pairs

SEEDS = range(2000, 2040)


def run_strategy(strategy, problem, **state_options):
    state = SearchState(problem, **state_options)
    if strategy.supports(problem):
        run_schedule([Step(strategy)], state, Deadline())
    return state


@functools.cache
def build_random_problem(seed, semantics=None):
    problem = generate_problem(seed)
    if semantics:
        problem = problem._replace(options=problem.options | {"semantics": semantics})
    return build_problem(problem.data, **problem.options)


def assert_claims_are_true(state):
    """Compare with the solver, which is itself tested against brute force."""
    exact = run_search(SearchState(state.problem, break_ties=False), Deadline())
    if exact.incumbent is None:
        assert state.incumbent is None
        return
    assert state.lower_bound <= exact.incumbent.cost
    if state.incumbent is not None:
        assert state.incumbent.cost >= compute_cost(state.problem, state.incumbent.net)
    if state.core is not None:
        subproblem = replace(state.problem.select_comparisons(state.core), edge_cost=0)
        assert run_search(SearchState(subproblem, target_cost=0), Deadline()).core is not None


@pytest.mark.parametrize(
    "create_strategy",
    [
        lambda: SubclassSearch(run_search, 0),
        lambda: WeakerSemanticsBound(run_search, Semantics.WEAK),
        lambda: WeakerSemanticsBound(run_search, Semantics.STRONG),
        lambda: ImplicativeFit(run_search),
        lambda: ConsistencyCheck(run_search),
        RootAttributeBound,
    ],
)
def test_run_random_problem_claims_only_what_is_true(create_strategy):
    states = [run_strategy(create_strategy(), build_random_problem(seed)) for seed in SEEDS]
    informative = [state for state in states if state.lower_bound or state.incumbent]
    assert informative
    for state in informative:
        assert_claims_are_true(state)


def test_subclass_search_refuted_subclass_proves_nothing_about_class():
    state = run_strategy(SubclassSearch(run_search, 0), build_problem(CONDITIONAL_SWAPS))
    assert (state.incumbent.cost, state.lower_bound, state.core) == (1, 0, None)


def test_subclass_search_passes_bound_and_cutoff_to_subclass():
    substates = []
    state = SearchState(build_problem(sample_pairs(6, 200, noise=0.3)))
    initialize_incumbent(state, Deadline())
    state.raise_lower_bound(2)
    strategy = SubclassSearch(lambda substate, _: substates.append(substate), 1)
    strategy.run(state, Deadline())
    assert (substates[0].lower_bound, substates[0].cutoff) == (2, state.incumbent.cost)
    assert strategy.is_competitive(state, max_cost_ratio=1)


def test_subclass_search_required_edge_does_not_support_separable_subclass():
    problem = build_problem(sample_pairs(4, 20), required_edges=[("x1", "x2")])
    assert [SubclassSearch(run_search, count).supports(problem) for count in range(4)] == [False, True, True, False]


def test_weaker_semantics_bound_counts_comparisons_that_numbers_contradict():
    comparisons = [{"better": ["a", 2], "worse": ["a", 1], "weight": 3}, {"better": ["a", 1], "worse": ["b", 2]}]
    data = Comparisons.from_dict(
        {"attributes": {"x": ["a", "b"]}, "numeric": {"price": "lower"}, "comparisons": comparisons}
    )
    state = run_strategy(WeakerSemanticsBound(run_search, Semantics.WEAK), build_problem(data, semantics="strong"))
    assert (state.lower_bound, state.is_optimal) == (3, True)


@pytest.mark.parametrize("seed", range(12))
def test_root_attribute_bound_constant_attribute_is_below_optimum(seed):
    pairs = sample_uniform_pairs([2, 3], 14, 2, seed=seed)
    context = np.random.default_rng(seed).integers(0, 2, (len(pairs), 1))
    data = Comparisons.from_arrays(np.hstack([pairs.better, context]), np.hstack([pairs.worse, context]))
    state = run_strategy(RootAttributeBound(), build_problem(data, semantics="implicative"))
    assert_claims_are_true(state)


@pytest.mark.parametrize("backend", ["auto", "asp"])
def test_solve_additive_pairs_returns_separable_net_for_acyclic_class(backend):
    data = sample_pairs(12, 300, "separable", distances=[5, 6])
    result = solve(data, "acyclic", backend=backend)
    assert (result.status, result.edge_count) == ("consistent", 0)


@pytest.mark.parametrize("options", [{}, {"edge_cost": 50}])
def test_learn_inconsistent_problem_without_exact_search_has_positive_lower_bound(options):
    pairs = sample_uniform_pairs([3] * 4, 60, 3)
    data = replace(pairs, weights=np.random.default_rng(0).uniform(1, 2, len(pairs)))
    parameters = SearchParameters(
        solver_first_fraction=0,
        last_local_search_fraction=0,
        probe_fraction=0,
        competitive_fraction=0,
        other_semantics_fraction=0,
        solver_before_branching_fraction=0,
        branching_fraction=0,
    )
    result = find_best_net(data, "tree", "implicative", LearningOptions(**options), parameters)
    assert result.status == "feasible"
    assert 0 < result.lower_bound < result.cost


def test_learn_user_constraints_exclude_separable_nets_returns_constrained_net(tmp_path):
    path = tmp_path / "mine.lp"
    path.write_text(":- not edge(x1, x2).")
    result = learn(sample_pairs(9, 30, "separable", distances=[5]), "tree", constraints=path)
    assert (result.status, result.cost, result.net.edges) == ("optimal", 0, [("x1", "x2")])


def test_build_schedule_large_class_searches_each_subclass_around_solver():
    steps = build_schedule(SearchState(build_problem(sample_pairs(12, 100))))
    names = list(dict.fromkeys(step.strategy.name for step in steps))
    assert [name for name in names if name.startswith(("subclass", "cegar"))] == [
        "subclass[parents<=0]",
        "cegar[asp]",
        "subclass[parents<=1]",
        "subclass[parents<=2]",
    ]
