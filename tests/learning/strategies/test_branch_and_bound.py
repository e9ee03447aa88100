import itertools
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest

from cpsolve import Comparisons, check
from cpsolve.errors import BackendError
from cpsolve.learning.evaluation import evaluate_net
from cpsolve.learning.options import LearningOptions
from cpsolve.learning.parameters import DEFAULT_PARAMETERS
from cpsolve.learning.schedule import build_schedule, run_schedule, run_search
from cpsolve.learning.state import SearchState
from cpsolve.learning.step import TimeCap
from cpsolve.learning.strategies.branch_and_bound import search
from cpsolve.learning.strategies.branch_and_bound.strategy import BranchAndBound
from cpsolve.learning.strategies.feedback_sets import submit_feedback_set
from cpsolve.learning.strategies.initial_net import build_initial_net
from cpsolve.learning.strategies.separable_annealing import SeparableAnnealing
from cpsolve.model import Attributes
from cpsolve.reasoning import feedback_set
from cpsolve.runtime.deadline import Deadline
from tests import oracle
from tests.learning.brute import generate_problem
from tests.learning.problems import build_problem, sample_uniform_pairs

LIMITS = DEFAULT_PARAMETERS.branching_limits
ATTRIBUTES = Attributes({"day": ["a", "b"], "x": ["a", "b", "c"], "y": ["a", "b"]}, ["day"], {"price": "lower"})


def sample_survey(seed, count):
    """Return weighted comparisons with false labels, a context attribute and a numeric attribute."""
    rng = np.random.default_rng(seed)
    better, worse = rng.integers(0, ATTRIBUTES.sizes, (2, count, 3))
    worse[1:, 0] = better[1:, 0]
    prices = rng.integers(0, 3, (2, count))
    data = Comparisons.from_codes(ATTRIBUTES, better, worse, better_numbers=prices[0], worse_numbers=prices[1])
    return replace(data, labels=rng.random(count) < 0.8, weights=rng.choice([1.0, 2.0, 5.0], count))


def compute_strong_cost(net, data):
    """Return the least weight to remove, by trying all subsets on the flip graph with an added price axis."""
    flips = oracle.build_flip_graph({"attributes": dict(ATTRIBUTES), "rules": net.to_dict()["rules"]})
    graph = nx.cartesian_product(flips, nx.DiGraph([(2, 1), (1, 0)]))
    data = data.subset(data.is_informative).orient_labels()
    ends = [
        [(tuple("abc"[code] for code in codes), int(price)) for codes, (price,) in zip(outcomes, prices)]
        for outcomes, prices in ((data.worse, data.worse_numbers), (data.better, data.better_numbers))
    ]
    subsets = sorted(itertools.product([0, 1], repeat=len(data)), key=lambda is_kept: -data.weights @ is_kept)
    return next(
        data.weights.sum() - data.weights @ is_kept
        for is_kept in subsets
        if nx.is_directed_acyclic_graph(nx.DiGraph([*graph.edges, *itertools.compress(zip(*ends), is_kept)]))
    )


def run_branch_and_bound(problem, **options):
    state = SearchState(problem, **options)
    bounds = []
    state.on_change = lambda: bounds.append(state.lower_bound)
    BranchAndBound(LIMITS).run(state, Deadline())
    return state, bounds


def test_run_random_problem_matches_brute_force():
    tested_count = 0
    for seed in range(45):
        random_problem = generate_problem(seed).drop_options("required_edges")
        options = LearningOptions.from_keywords(random_problem.drop_options("structure", "semantics").options)
        names = random_problem.options["structure"], random_problem.options["semantics"]
        presolved = options.presolve(random_problem.data, *names)
        if not BranchAndBound(LIMITS).supports(presolved.problem):
            continue
        tested_count += 1
        ranks = {
            member.build_net(): (random_problem.compute_objective(member), len(member.graph.edges))
            for member in random_problem.list_class_members()
        }
        state, _ = run_branch_and_bound(presolved.problem)
        assert state.is_optimal
        assert state.has_min_edges
        assert ranks[state.incumbent.net] == min(ranks.values())
    assert tested_count >= 10


@pytest.mark.parametrize("semantics", ["strong", "implicative"])
@pytest.mark.parametrize("max_queue_bytes", [0, 2**20])
def test_run_context_and_numbers_matches_solver(semantics, max_queue_bytes, monkeypatch):
    monkeypatch.setattr(search, "_MAX_QUEUE_BYTES", max_queue_bytes)
    for seed in range(2):
        problem = build_problem(sample_survey(seed + max_queue_bytes, 30), "tree", semantics)
        expected = run_search(SearchState(problem), Deadline(), solver="asp").incumbent
        state, bounds = run_branch_and_bound(problem)
        assert state.is_optimal
        assert state.incumbent.rank == expected.rank
        assert evaluate_net(problem, state.incumbent.net, Deadline()).cost == expected.cost
        assert bounds == sorted(bounds)


def test_run_more_outcomes_than_one_word_matches_exhaustive_search():
    problem = build_problem(sample_uniform_pairs([3, 3, 3, 3], 150, 2), "separable", "implicative")
    expected = run_search(SearchState(problem), Deadline()).incumbent.cost
    assert run_branch_and_bound(problem)[0].lower_bound == expected


def test_run_target_cost_below_optimum_is_refuted():
    problem = build_problem(sample_survey(0, 40), "separable", "strong")
    optimum = run_branch_and_bound(problem)[0].incumbent.cost
    refuted, _ = run_branch_and_bound(problem, target_cost=optimum - 1)
    assert (refuted.solution, refuted.lower_bound) == (None, optimum)
    assert run_branch_and_bound(problem, target_cost=optimum)[0].solution is not None


def test_build_schedule_solver_without_time_ends_with_branch_and_bound():
    state = SearchState(build_problem(sample_survey(3, 40), "tree", "strong"))
    parameters = replace(DEFAULT_PARAMETERS, solver_before_branching_cap=TimeCap(0))
    run_schedule(build_schedule(state, parameters=parameters), state, Deadline())
    assert state.is_optimal
    assert "branch and bound" in state.log.methods


@pytest.mark.parametrize("limit", [{"max_graphs": 3}, {"max_net_bits": 4}, {"max_outcomes": 11}])
def test_is_applicable_beyond_limit_is_false(limit):
    state = SearchState(build_problem(sample_survey(0, 20), "tree", "strong"))
    assert BranchAndBound(LIMITS).is_applicable(state)
    assert not BranchAndBound(LIMITS._replace(**limit)).is_applicable(state)


def test_separable_annealing_small_survey_reaches_optimum():
    problem = build_problem(sample_survey(1, 80), "separable", "strong")
    state = SearchState(problem)
    SeparableAnnealing().run(state, Deadline())
    assert state.incumbent.cost == run_branch_and_bound(problem)[0].incumbent.cost


def test_submit_feedback_set_with_remaining_cycle_raises():
    state = SearchState(build_problem(sample_survey(1, 80), "separable", "strong"))
    with pytest.raises(BackendError, match="remaining cycle"):
        submit_feedback_set(state, build_initial_net(state.problem), np.zeros(len(state.problem.comparisons), bool))


def test_check_on_explicit_graph_matches_brute_force(monkeypatch):
    monkeypatch.setattr(feedback_set, "_MIN_DENSE_NODES", 0)
    monkeypatch.setattr(feedback_set, "_MIN_DENSE_CYCLES", 0)
    for seed in range(12):
        data = sample_survey(seed, 9)
        net = build_initial_net(build_problem(data, "tree", "strong", required_edges=[("day", "x"), ("x", "y")]))
        cost = check(net, data, time_limit=None).costs.detail("strong")
        assert cost.value == cost.lower_bound == compute_strong_cost(net, data)
