import numpy as np
import pytest

from cpsolve import Comparisons, CPNet, learn, solve
from cpsolve.learning.schedule import run_search
from cpsolve.learning.state import SearchState
from cpsolve.learning.strategies.monotone_orders import MonotoneTieBreaking, list_monotone_orders
from cpsolve.learning.strategies.tie_breaking import EdgeMinimization, EdgePruning
from cpsolve.runtime.deadline import Deadline
from tests.learning.brute import BACKENDS
from tests.learning.problems import CONDITIONAL_SWAPS, build_problem

PRICES = ["30", "5", "100", "12.5"]
ASCENDING_PRICES = ["5", "12.5", "30", "100"]


def run_from_net(strategy, problem, net):
    state = SearchState(problem)
    state.submit_candidate(net, Deadline())
    strategy.run(state, Deadline())
    return state.incumbent


@pytest.mark.parametrize(
    ("required_edges", "expected"), [([], [("x1", "x2")]), ([("x1", "x3")], [("x1", "x2"), ("x1", "x3")])]
)
def test_edge_pruning_removes_only_redundant_edges_that_are_not_required(required_edges, expected):
    data = Comparisons.from_arrays([[0, 0, 0], [1, 1, 0]], [[0, 1, 0], [1, 0, 0]])
    net = solve(data, required_edges=[("x1", "x3"), ("x1", "x2")]).net
    incumbent = run_from_net(EdgePruning(), build_problem(data, required_edges=required_edges), net)
    assert (incumbent.net.edges, incumbent.cost) == (expected, 0)


def test_edge_minimization_replaces_two_parents_by_one_other_parent():
    # The preferred value of x4 is x1 xor x2, which equals x3 in these swaps.
    better = np.array([[0, 0, 0, 0], [0, 1, 1, 1], [1, 0, 1, 1], [1, 1, 0, 0]])
    data = Comparisons.from_arrays(better, better ^ [0, 0, 0, 1])
    net = solve(data, forbidden_edges=[("x3", "x4")]).net
    assert len(run_from_net(EdgePruning(), build_problem(data), net).net.edges) == 2
    assert run_from_net(EdgeMinimization(run_search), build_problem(data), net).net.edges == [("x3", "x4")]


def test_edge_minimization_necessary_edge_keeps_net():
    net = solve(CONDITIONAL_SWAPS).net
    assert run_from_net(EdgeMinimization(run_search), build_problem(CONDITIONAL_SWAPS), net).net is net


@pytest.mark.parametrize(("domain", "order_count"), [(PRICES, 2), (["1", "2"], 0), (["1", "2", "many"], 0)])
def test_list_monotone_orders_requires_at_least_three_numbers(domain, order_count):
    assert len(list_monotone_orders(tuple(domain))) == order_count


def build_price_comparisons(*pairs):
    attributes = {"price": PRICES, "color": ["red", "blue"]}
    comparisons = [{"better": better.split(), "worse": worse.split()} for better, worse in pairs]
    return Comparisons.from_dict(
        {"format": "cpsolve.comparisons/1", "attributes": attributes, "comparisons": comparisons}
    )


@pytest.mark.parametrize(
    ("pairs", "expected"),
    [
        ([("5 red", "100 red")], ASCENDING_PRICES),
        ([("30 red", "5 red")], ASCENDING_PRICES[::-1]),
        ([("30 red", "5 red"), ("30 red", "100 red")], PRICES),
    ],
)
def test_monotone_tie_breaking_changes_order_only_at_equal_cost(pairs, expected):
    data = build_price_comparisons(*pairs)
    net = CPNet.from_rules(data.attributes, [("price", {}, PRICES), ("color", {}, ["red", "blue"])])
    incumbent = run_from_net(MonotoneTieBreaking(), build_problem(data), net)
    assert (incumbent.net.rules[0].order, incumbent.cost) == (expected, 0)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("structure", ["separable", "tree"])
@pytest.mark.parametrize("function", [solve, learn])
@pytest.mark.parametrize("other_color", ["red", "blue"])
def test_learn_and_solve_sparse_prices_return_monotone_order(function, structure, backend, other_color):
    pairs = [("5 red", "12.5 red"), ("30 red", "100 red"), ("30 blue", "100 blue"), ("30 red", f"100 {other_color}")]
    result = function(build_price_comparisons(*pairs), structure, backend=backend)
    assert result.net.rules[0].order == ASCENDING_PRICES


def test_learn_price_direction_depends_on_color_returns_monotone_order_in_each_row():
    result = learn(build_price_comparisons(("12.5 red", "30 red"), ("30 blue", "12.5 blue")), "tree")
    assert [rule.order for rule in result.net.rules[:2]] == [ASCENDING_PRICES, ASCENDING_PRICES[::-1]]
