import functools
from fractions import Fraction

import networkx as nx
import numpy as np
import pytest

from cpsolve.reasoning.feedback.annealing import anneal_order, repair_order
from cpsolve.reasoning.feedback.cycle_lp import compute_dual_bound
from cpsolve.reasoning.feedback.graph import DenseGraph, pack_words
from cpsolve.reasoning.feedback.search import FeedbackSetSearch
from cpsolve.runtime.deadline import Deadline

WEIGHT_CHOICES = [(1,), (1, 2, 5), (0.1, 0.7, 1.3), (1, 3, 10**13)]


def sample_graph(seed, node_count, density):
    rng = np.random.default_rng(seed)
    matrix = rng.random((node_count, node_count)) < density
    np.fill_diagonal(matrix, rng.random(node_count) < 0.05)
    weights = rng.choice(WEIGHT_CHOICES[seed % len(WEIGHT_CHOICES)], node_count)
    return matrix, DenseGraph(pack_words(matrix), weights, Deadline())


def is_feedback_set(matrix, is_removed):
    return nx.is_directed_acyclic_graph(nx.DiGraph(matrix[np.ix_(~is_removed, ~is_removed)]))


def compute_min_weight(matrix, weights):
    """Return the exact optimum: a node either is removed, or has no successor among the other nodes of a subset."""
    successors = [frozenset(np.flatnonzero(row).tolist()) for row in matrix]

    @functools.cache
    def solve_subset(nodes):
        if not nodes:
            return 0
        sinks = {node for node in nodes if not successors[node] & nodes}
        if sinks:
            return solve_subset(nodes - sinks)
        return min(Fraction(weights[node]) + solve_subset(nodes - {node}) for node in nodes)

    return solve_subset(frozenset(range(len(matrix))))


def test_run_random_graph_proves_minimum():
    for seed in range(24):
        matrix, graph = sample_graph(seed, 9, 0.35)
        expected = compute_min_weight(matrix, graph.weights)
        search = FeedbackSetSearch(graph)
        search.run(Deadline())
        assert is_feedback_set(matrix, search.is_removed)
        assert Fraction(search.relaxation.lower_bound) <= expected
        assert search.cost == pytest.approx(float(expected), rel=1e-14)
        assert search.lower_bound == pytest.approx(float(expected), rel=1e-11)


def test_run_cutoff_below_minimum_ends_with_valid_set():
    matrix, graph = sample_graph(0, 150, 0.1)
    search = FeedbackSetSearch(graph, cutoff=20)
    search.run(Deadline())
    assert 20 <= search.lower_bound < search.cost
    assert is_feedback_set(matrix, search.is_removed)


def test_run_expired_deadline_gives_valid_set():
    matrix, graph = sample_graph(1, 100, 0.05)
    search = FeedbackSetSearch(graph)
    search.run(Deadline(0))
    assert not search.is_finished
    assert is_feedback_set(matrix, search.is_removed)


def test_compute_dual_bound_infeasible_multipliers_stay_below_minimum():
    for seed in range(12):
        matrix, graph = sample_graph(seed, 8, 0.4)
        cycles = graph.find_cycles(np.zeros(8), 1.0, Deadline())
        dual = np.random.default_rng(seed).exponential(graph.weights.min(), len(cycles.sizes))
        assert Fraction(compute_dual_bound(graph, cycles, dual)) <= compute_min_weight(matrix, graph.weights)


def test_anneal_order_same_seed_gives_same_improved_set():
    matrix, graph = sample_graph(1, 200, 0.03)
    start = repair_order(graph)
    first, second = (anneal_order(graph, start, np.random.default_rng(5), Deadline(), sweep_count=30) for _ in range(2))
    assert first.cost < start.cost
    assert (first.is_removed == second.is_removed).all()
    assert is_feedback_set(matrix, first.is_removed)
