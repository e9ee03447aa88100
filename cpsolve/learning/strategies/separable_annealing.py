"""A local search over separable nets under strong semantics, which carries a feedback set from net to net.

Solving each candidate's feedback set problem anew would cost far more than the differences between candidates allow.
"""

import numpy as np

from cpsolve.algorithms.search_control import StallCounter
from cpsolve.learning.problem import LearningProblem
from cpsolve.learning.state import SearchState
from cpsolve.learning.strategies.base import Strategy
from cpsolve.learning.strategies.initial_net import build_initial_net
from cpsolve.learning.strategies.separable import build_separable_net
from cpsolve.runtime.deadline import Deadline
lazy from cpsolve.learning.strategies.feedback_sets import submit_feedback_set
lazy from cpsolve.reasoning.comparison_graph import pack_numeric_edges
lazy from cpsolve.reasoning.feedback.annealing import NodeOrder, anneal_order, repair_order
lazy from cpsolve.reasoning.feedback.graph import MAX_EDGES, MAX_NODES, DenseGraph, pack_words

_INITIAL_SWEEPS = 40
_TRIAL_SWEEPS = 4
_TRIAL_TEMPERATURES = (0.15, 0.1)
_SWEEPS_PER_PASS = 250
_MAX_STALL_PASSES = 2
_MAX_VALUES = 256  # Of one attribute, whose edges take a row of bits for each value.

type _Ranks = dict[int, np.ndarray]
"""For each flippable attribute, the rank of each value. The best has rank 0."""


class SeparableAnnealing(Strategy):
    """Tries each swap of two adjacent values, and anneals the feedback set after each pass over the swaps."""

    name = "separable_annealing"

    def supports(self, problem: LearningProblem) -> bool:
        """Return whether the class has all separable nets, and the graph of the comparisons fits in memory."""
        if not problem.semantics.has_cycle_constraints or problem.requires_explicit_cpts:
            return False
        return len(problem.comparisons) <= MAX_NODES and max(problem.attributes.sizes, default=0) <= _MAX_VALUES

    def run(self, state: SearchState, deadline: Deadline) -> None:
        """Start from the orders of the evidence, and submit the best net of each pass."""
        problem = state.problem
        start = build_initial_net(problem)
        assert start is not None
        state.log.record_method("local search")
        ranks = {attribute: start.tables[attribute].ranks[0] for attribute in problem.attributes.flippable}
        builder = _GraphBuilder(problem)
        graph = builder.build_graph(ranks, deadline)
        if graph.edge_count > MAX_EDGES:
            return
        rng = np.random.default_rng(problem.seed)
        order = anneal_order(graph, repair_order(graph), rng, deadline, sweep_count=_INITIAL_SWEEPS)
        stall_counter = StallCounter(_MAX_STALL_PASSES)
        while True:
            _submit_order(state, ranks, order)
            stall_counter.record_cost(order.cost)
            if state.is_finished or stall_counter.is_stalled or deadline.passed:
                return
            order = anneal_order(graph, order, rng, deadline, sweep_count=_SWEEPS_PER_PASS)
            swaps = [(attribute, rank) for attribute in ranks for rank in range(len(ranks[attribute]) - 1)]
            for attribute, rank in rng.permutation(swaps).tolist():
                if deadline.passed:
                    break
                trial_ranks = ranks | {attribute: _swap_ranks(ranks[attribute], rank)}
                trial_graph = builder.build_graph(trial_ranks, deadline)
                if trial_graph.edge_count > MAX_EDGES:
                    continue
                trial = anneal_order(
                    trial_graph,
                    repair_order(trial_graph, order.labels),
                    rng,
                    deadline,
                    sweep_count=_TRIAL_SWEEPS,
                    temperatures=_TRIAL_TEMPERATURES,
                )
                if trial.cost <= order.cost:
                    ranks = trial_ranks
                    graph = trial_graph
                    order = trial


class _GraphBuilder:
    """Builds the graph of the comparisons. In a separable net, an edge is a condition on each attribute alone."""

    def __init__(self, problem: LearningProblem) -> None:
        self._comparisons = problem.comparisons
        self._numeric_edges = pack_numeric_edges(problem.comparisons)

    def build_graph(self, ranks: _Ranks, deadline: Deadline) -> DenseGraph:
        comparisons = self._comparisons
        adjacency = self._numeric_edges.copy()
        for attribute, size in enumerate(comparisons.attributes.sizes):
            is_at_least = np.eye(size, dtype=bool)
            if attribute in ranks:
                is_at_least |= ranks[attribute][:, None] < ranks[attribute]
            adjacency &= pack_words(is_at_least[:, comparisons.better[:, attribute]])[comparisons.worse[:, attribute]]
        return DenseGraph(adjacency, comparisons.weights, deadline)


def _swap_ranks(ranks: np.ndarray, rank: int) -> np.ndarray:
    """Return `ranks` with the values of `rank` and `rank + 1` exchanged."""
    return np.asarray(ranks + (ranks == rank) - (ranks == rank + 1))


def _submit_order(state: SearchState, ranks: _Ranks, order: NodeOrder) -> None:
    if state.incumbent is None or order.cost < state.incumbent.cost:
        orders = {attribute: value_ranks[:, None] < value_ranks for attribute, value_ranks in ranks.items()}
        submit_feedback_set(state, build_separable_net(state.problem.attributes, orders), order.is_removed)
