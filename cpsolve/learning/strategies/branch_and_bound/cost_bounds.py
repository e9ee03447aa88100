"""The comparisons of a problem as costs on pairs of outcomes, and as a graph for each dominance relation."""

import numpy as np

from cpsolve.learning.problem import LearningProblem
from cpsolve.learning.strategies.branch_and_bound import kernel
from cpsolve.learning.strategies.branch_and_bound.net_space import NetSpace
from cpsolve.reasoning.comparison_graph import pack_numeric_edges
from cpsolve.reasoning.feedback.graph import DenseGraph, pack_words
from cpsolve.runtime.deadline import Deadline
from cpsolve.runtime.jit import require_compiled_module

# The surrogate cost of all dominances together, as a fraction of the total weight.
_EDGE_SURROGATE_FRACTION = 0.1


class PairCosts:
    """A cost for each state of each pair of outcomes.

    Args:
        cost_if_holds: Shape (outcome_count, outcome_count). The cost if the first outcome dominates the second.
        cost_if_fails: The cost if it does not.
        deadline: The limit for loading the compiled kernel.
    """

    def __init__(self, cost_if_holds: np.ndarray, cost_if_fails: np.ndarray, deadline: Deadline) -> None:
        self._kernel = require_compiled_module(kernel, deadline)
        self._outcome_count = len(cost_if_holds)
        forward = cost_if_holds + cost_if_fails.T
        costs = np.stack([forward, forward.T, cost_if_fails + cost_if_fails.T], axis=-1)
        self._pairs = np.ascontiguousarray(np.argwhere(np.triu(costs.any(axis=-1), 1)), np.int64)
        self._costs = np.ascontiguousarray(costs[*self._pairs.T], float)

    def compute_bound(self, space: NetSpace, orders: np.ndarray) -> float:
        """Return a lower bound on the cost of the completions of `orders`."""
        return float(self._kernel.compute_bound(orders, space.flips, self._pairs, self._costs, self._outcome_count))

    def compute_child_bounds(self, space: NetSpace, orders: np.ndarray, choices: np.ndarray) -> np.ndarray:
        """Return shape (choice_count, 2): the bound after each of `choices`, and after its opposite."""
        arguments = space.flips, self._pairs, self._costs, self._outcome_count
        return np.asarray(self._kernel.compute_child_bounds(orders, *arguments, choices))


def build_query_costs(problem: LearningProblem, deadline: Deadline) -> PairCosts:
    """Return the costs of the comparisons that are violated individually."""
    relaxation, _ = problem.relax_cycle_constraints()
    semantics = relaxation.semantics
    targets = _encode_outcomes(problem, semantics.targets)
    sources = _encode_outcomes(problem, semantics.sources)
    outcome_count = problem.attributes.outcome_count
    costs = np.zeros((2, outcome_count, outcome_count))
    np.add.at(costs, (semantics.expected_dominance.astype(int), targets, sources), relaxation.comparisons.weights)
    return PairCosts(costs[0], costs[1], deadline)


class CycleGraphBuilder:
    """Builds the graph of the comparisons (see `ComparisonGraph`) from a dominance matrix, under strong semantics."""

    def __init__(self, problem: LearningProblem) -> None:
        comparisons = problem.comparisons
        self._weights = comparisons.weights
        self._better = _encode_outcomes(problem, comparisons.better)
        self._worse = _encode_outcomes(problem, comparisons.worse)
        self._outcome_count = problem.attributes.outcome_count
        self._has_no_loss = (comparisons.gains >= 0).all(axis=1)
        self._allowed_edges = pack_numeric_edges(comparisons)
        self._is_reversible = (comparisons.gains <= 0).all(axis=1)

    def build_graph(self, dominance: np.ndarray, deadline: Deadline) -> DenseGraph:
        """Return the graph for the reflexive and transitive matrix `dominance[better, worse]`."""
        adjacency = pack_words(dominance[:, self._better])[self._worse]
        adjacency &= self._allowed_edges
        is_entailed = self._has_no_loss & dominance[self._better, self._worse]
        return DenseGraph(adjacency, self._weights, deadline, is_entailed)

    def build_branching_costs(self, deadline: Deadline) -> PairCosts:
        """Return a surrogate of the strong cost: the weak cost, and a little for each edge that a dominance may add."""
        weights = self._weights
        costs = np.zeros((self._outcome_count, self._outcome_count))
        np.add.at(costs, (self._worse, self._better), weights * self._is_reversible)
        source_weights = np.bincount(self._worse, weights, self._outcome_count)
        target_weights = np.bincount(self._better, weights, self._outcome_count)
        costs += _EDGE_SURROGATE_FRACTION * np.outer(source_weights, target_weights) / weights.sum()
        return PairCosts(costs, np.zeros_like(costs), deadline)


def _encode_outcomes(problem: LearningProblem, codes: np.ndarray) -> np.ndarray:
    return np.asarray(np.ravel_multi_index(tuple(codes.T), problem.attributes.sizes))
