"""Strong consistency: the cycles that comparisons form with a net's dominance, and a minimum-weight feedback set.

In a cycle, the worse outcome of each comparison equals or dominates the better outcome of the next. The comparisons
must have true labels and different outcomes, and be encoded with the net's attributes.
"""

import itertools
import math
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from cpsolve.algorithms.bitsets import pack_bitset
from cpsolve.model import Comparisons, CPNet
from cpsolve.reasoning.comparison_graph import ComparisonGraph
from cpsolve.reasoning.dominance import HOLDS, UNDECIDED, build_undecided_error, get_engine
from cpsolve.reasoning.hitting_set import approximate_hitting_set, solve_hitting_set
from cpsolve.reasoning.potentials import compute_potentials
from cpsolve.runtime.deadline import Deadline, DeadlineExceededError
from cpsolve.runtime.jit import get_compiled_module
lazy from cpsolve.reasoning.feedback import kernel
lazy from cpsolve.reasoning.feedback.graph import MAX_EDGES, MAX_NODES, DenseGraph, pack_words
lazy from cpsolve.reasoning.feedback.search import FeedbackSetSearch

_INITIAL_SAMPLE_SIZE = 2**13
_SAMPLE_GROWTH = 4
_ENTAILMENT_TIME_FRACTION = 0.3
_INITIAL_SOLVER_SECONDS = 1.0
_SOLVER_SECONDS_GROWTH = 1.3
# Relative tolerances for sums of weights. The search stops within the first, so its result is within the second.
_STOPPING_TOLERANCE = 1e-12
_OPTIMALITY_TOLERANCE = 1e-11
# Below either count, lazy verification ends before numba could be loaded and all edges verified.
_MIN_DENSE_NODES = 300
_MIN_DENSE_CYCLES = 40
_KERNEL_WAIT_FRACTION = 0.5
_DENSE_BUILD_TIME_FRACTION = 0.7

type _BoundedSet = tuple[set[int] | None, float]
"""A feedback set of nodes or None, and a lower bound."""


def find_comparison_cycles(
    net: CPNet, comparisons: Comparisons, deadline: Deadline, max_cycles: int
) -> list[list[int]]:
    """Return up to `max_cycles` cycles of comparison indices, short ones first. An empty list proves that none exists.

    Raises:
        DeadlineExceededError: A limit ended the search before the first cycle was found.
    """
    cycles: list[list[int]] = []
    try:
        for cycle in itertools.islice(_iter_cycles(_CyclePresolve(net, comparisons, deadline)), max(1, max_cycles)):
            cycles.append(cycle)
    except DeadlineExceededError:
        if not cycles:
            raise
    return cycles


def find_feedback_set(
    net: CPNet, comparisons: Comparisons, deadline: Deadline, *, cutoff: float = math.inf
) -> tuple[np.ndarray, float]:
    """Return the indices of comparisons whose removal leaves no cycle, and a lower bound on the weight of any such set.

    The weight of the set equals the bound unless a limit ended the search, or the bound has reached `cutoff`.
    """
    presolve = _CyclePresolve(net, comparisons, deadline)
    weights = comparisons.weights
    candidates = presolve.candidates
    removed = candidates[presolve.is_inverted[candidates]]
    contradicted_weight = float(weights[presolve.contradicted].sum())
    cutoff -= contradicted_weight
    lower_bound = 0.0
    if len(removed):
        with suppress(DeadlineExceededError):
            graph = presolve.build_graph(candidates)
            node_weights = np.bincount(graph.comparison_nodes, weights[candidates])
            for nodes, lower_bound in _iter_feedback_sets(graph, node_weights, cutoff):
                if nodes is not None and node_weights[list(nodes)].sum() < weights[removed].sum():
                    removed = candidates[np.isin(graph.comparison_nodes, list(nodes))]
                if weights[removed].sum() <= lower_bound * (1 + _STOPPING_TOLERANCE) or lower_bound >= cutoff:
                    break
    indices = np.union1d(presolve.contradicted, removed)
    cost = float(weights[indices].sum())
    lower_bound += contradicted_weight
    if math.isclose(cost, lower_bound, rel_tol=_OPTIMALITY_TOLERANCE):
        return indices, cost
    return indices, min(cost, lower_bound)


class _CyclePresolve:
    """Reduces comparisons to those that a cycle may need.

    The potential never rises along an edge. So a cycle rises only along inverted comparisons, and stays within the
    intervals of potential that those span. A comparison that the net entails can be omitted from any cycle.

    Attributes:
        is_inverted: Shape (comparison_count,). Whether the better outcome's potential is at most the worse one's.
        contradicted: The indices of the comparisons that are cycles by themselves.
        candidates: The indices of the other comparisons that a cycle may need.
    """

    def __init__(self, net: CPNet, comparisons: Comparisons, deadline: Deadline) -> None:
        self._net = net
        self._comparisons = comparisons
        self._deadline = deadline
        self._potentials = compute_potentials(net, comparisons)
        self.is_inverted = self._potentials.better <= self._potentials.worse
        engine = get_engine(net)

        inverted_indices = np.flatnonzero(self.is_inverted)
        inverted = comparisons.subset(inverted_indices)
        reverse_verdicts = engine.check_pairs(inverted.worse, inverted.better, deadline, gains=-inverted.gains)
        self.contradicted = inverted_indices[reverse_verdicts == HOLDS]
        self._undecided = inverted_indices[reverse_verdicts == UNDECIDED]

        indices = self._filter_by_intervals(np.delete(np.arange(len(comparisons)), self.contradicted))
        subset = comparisons.subset(indices)
        entailment_deadline = deadline.take_fraction(_ENTAILMENT_TIME_FRACTION)
        is_entailed = engine.check_pairs(subset.better, subset.worse, entailment_deadline, gains=subset.gains) == HOLDS
        self.candidates = self._filter_by_intervals(indices[~is_entailed | np.isin(indices, self._undecided)])

    def build_graph(self, indices: np.ndarray) -> ComparisonGraph:
        """Return the graph of the comparisons at `indices`, provided that `contradicted` is known to be complete."""
        if len(self._undecided):
            raise build_undecided_error(self._deadline)
        subset = self._comparisons.subset(indices)
        return ComparisonGraph(self._net, subset, self._potentials.select(indices), self._deadline)

    def _filter_by_intervals(self, indices: np.ndarray) -> np.ndarray:
        """Return the `indices` that are inverted, or whose midpoint is in the potential interval of an inverted one."""
        better, worse = self._potentials
        inverted = indices[self.is_inverted[indices]]
        if not len(inverted):
            return inverted
        inverted = inverted[np.argsort(better[inverted])]
        max_interval_ends = np.maximum.accumulate(worse[inverted])
        midpoints = (better[indices] + worse[indices]) / 2
        started_counts = np.searchsorted(better[inverted], midpoints, "right")
        is_covered = (started_counts > 0) & (max_interval_ends[started_counts - 1] >= midpoints)
        return indices[self.is_inverted[indices] | is_covered]


def _iter_cycles(presolve: _CyclePresolve) -> Iterator[list[int]]:
    yield from ([index] for index in presolve.contradicted.tolist())
    # Among many comparisons, a sample has a cycle long before the whole graph could be built.
    shuffled = np.random.default_rng(0).permutation(presolve.candidates)
    sample_size = _INITIAL_SAMPLE_SIZE
    has_cycle = False
    while len(shuffled) and not has_cycle:
        graph = presolve.build_graph(shuffled[:sample_size])
        for cycle in graph.iter_cycles(graph.all_nodes):
            has_cycle = True
            yield shuffled[graph.comparison_indices[cycle]].tolist()
        if sample_size >= len(shuffled):
            return
        sample_size *= _SAMPLE_GROWTH


def _iter_feedback_sets(graph: ComparisonGraph, weights: np.ndarray, cutoff: float) -> Iterator[_BoundedSet]:
    """Search the explicit graph if it has many cycles and can be built, and otherwise the lazily verified one."""
    dense_graph = _build_dense_graph(graph, weights)
    if dense_graph is None:
        yield from _iter_hitting_sets(graph, weights.tolist())
        return
    search = FeedbackSetSearch(dense_graph, cutoff)
    search.run(graph.deadline)
    yield set(np.flatnonzero(search.is_removed).tolist()), search.lower_bound


def _build_dense_graph(graph: ComparisonGraph, weights: np.ndarray) -> DenseGraph | None:
    """Return the graph with all edges verified, or None if it is too easy, too large, or not ready in time."""
    if len(weights) < _MIN_DENSE_NODES or len(weights) > MAX_NODES:
        return None
    cycles = list(itertools.islice(graph.iter_cycles(graph.all_nodes), _MIN_DENSE_CYCLES))
    if len(cycles) < _MIN_DENSE_CYCLES or graph.count_candidate_edges() > MAX_EDGES:
        return None
    if get_compiled_module(kernel, graph.deadline.remaining * _KERNEL_WAIT_FRACTION) is kernel:
        return None
    try:
        blocks = graph.iter_adjacency_blocks(graph.deadline.take_fraction(_DENSE_BUILD_TIME_FRACTION))
        return DenseGraph(np.vstack([pack_words(block) for block in blocks]), weights, graph.deadline)
    except DeadlineExceededError:  # Lazy verification avoids most of the hard dominance queries.
        return None


def _iter_hitting_sets(graph: ComparisonGraph, weights: list[float]) -> Iterator[_BoundedSet]:
    """Yield non-decreasing lower bounds without end (implicit hitting set).

    A hitting set of the known cycles either leaves no cycle or reveals more. Approximate hitting sets are used until
    one leaves no cycle, and only then is the minimum computed.
    """
    cycles: list[list[int]] = []
    hitting_set: set[int] = set()
    lower_bound = 0.0
    solver_seconds = _INITIAL_SOLVER_SECONDS
    while True:
        is_removed = np.isin(np.arange(len(weights)), list(hitting_set))
        new_cycles = list(graph.iter_cycles(graph.all_nodes ^ pack_bitset(is_removed)))
        cycles = sorted(cycles + new_cycles, key=len)
        yield hitting_set | {cycle[0] for cycle in new_cycles}, lower_bound
        if new_cycles:
            solution = approximate_hitting_set(cycles, weights)
        else:
            solution = solve_hitting_set(cycles, weights, graph.deadline.limit_to(solver_seconds))
            solver_seconds *= _SOLVER_SECONDS_GROWTH
        hitting_set = solution.elements
        lower_bound = max(lower_bound, solution.lower_bound)
        yield None, lower_bound
