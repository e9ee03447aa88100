"""The graph of comparisons, with an edge from i to j if the worse outcome of i equals or dominates the better of j.

Sets of nodes are bitsets. Candidate edges come from necessary conditions whose memory is linear in the number of
comparisons. The dominance engine verifies a candidate only when a result depends on it.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cpsolve.algorithms.arrays import find_unique_rows
from cpsolve.algorithms.bitsets import iter_set_bits, pack_bitset, unpack_bitset
from cpsolve.model import Comparisons, CPNet
from cpsolve.reasoning.dominance import FAILS, HOLDS, UNDECIDED, build_undecided_error, get_engine
from cpsolve.reasoning.potentials import Potentials
from cpsolve.runtime.deadline import Deadline
lazy from cpsolve.reasoning.feedback.graph import pack_words

_MAX_FILTER_BITS = 2**31
_MAX_FILTER_LEVELS = 256  # A level is stored as a uint8.
_MAX_CACHED_NODES = 2**14  # In a larger graph, candidate edges are recomputed on each use.
# Cycles are sought with each length limit up to this one, and then without a limit.
_MAX_SHORT_CYCLE_LENGTH = 4
_SOURCES_PER_BLOCK = 256


class _EdgeFilter(NamedTuple):
    """A necessary condition for an edge.

    Attributes:
        source_levels: Shape (node_count,), uint8. The level of each node as the source of an edge.
        target_sets: For each level, the bitset of the possible targets.
    """

    source_levels: np.ndarray
    target_sets: list[int]


class ComparisonGraph:
    """A lazily verified graph. Equal comparisons share a node, and nodes ascend by the worse outcome's potential.

    Attributes:
        comparisons: One comparison for each node.
        comparison_indices: Shape (node_count,). For each node, the index of one of its given comparisons.
        comparison_nodes: Shape (comparison_count,). The node of each given comparison.
        all_nodes: The bitset of all nodes.
        deadline: The limit for all operations, which raise `DeadlineExceededError` after it.
    """

    def __init__(self, net: CPNet, comparisons: Comparisons, potentials: Potentials, deadline: Deadline) -> None:
        deadline.check()
        first_indices, group_indices = find_unique_rows(
            comparisons.better, comparisons.worse, comparisons.better_numbers, comparisons.worse_numbers
        )
        node_order = np.argsort(potentials.worse[first_indices], kind="stable")
        self.comparison_indices = first_indices[node_order]
        self.comparison_nodes = np.argsort(node_order)[group_indices]
        self.comparisons = comparisons.subset(self.comparison_indices)
        self._node_count = len(node_order)
        self.all_nodes = (1 << self._node_count) - 1
        self.deadline = deadline
        self._engine = get_engine(net)

        affordable_levels = _MAX_FILTER_BITS // (self._node_count * (len(net.attributes) + 1))
        self._max_levels = min(_MAX_FILTER_LEVELS, max(2, affordable_levels))
        filters = list(self._iter_filters(potentials.select(self.comparison_indices)))
        self._filter_target_sets = [edge_filter.target_sets for edge_filter in filters]
        self._filter_levels = np.array([edge_filter.source_levels for edge_filter in filters]).T
        self._cached_candidates: dict[int, int] = {}
        self._refuted_targets: dict[int, list[int]] = {}
        self._verified_edges: set[tuple[int, int]] = set()

    def find_successors(self, source: int, nodes: int) -> int:
        """Return the bitset of the verified successors of `source` among `nodes`."""
        targets = unpack_bitset(self._get_candidates(source) & nodes)
        if len(targets):
            self._verify_edges(np.full(len(targets), source), targets)
        return self._get_candidates(source) & nodes

    def count_candidate_edges(self) -> int:
        """Return an upper bound on the number of edges."""
        return sum(self._get_candidates(source).bit_count() for source in range(self._node_count))

    def iter_adjacency_blocks(self, deadline: Deadline) -> Iterator[np.ndarray]:
        """Verify all edges, and yield the Boolean adjacency matrix in blocks of consecutive rows."""
        comparisons = self.comparisons
        _, better_ids = find_unique_rows(comparisons.better)
        _, worse_ids = find_unique_rows(comparisons.worse)
        for start in range(0, self._node_count, _SOURCES_PER_BLOCK):
            stop = min(start + _SOURCES_PER_BLOCK, self._node_count)
            block = np.zeros((stop - start, self._node_count), bool)
            for source in range(start, stop):
                block[source - start, unpack_bitset(self._get_candidates(source))] = True
            block &= _compare_numbers(comparisons, slice(start, stop))
            rows, targets = np.nonzero(block)
            # Comparisons that differ only in numbers share their dominance queries.
            pair_ids = worse_ids[start + rows] * self._node_count + better_ids[targets]
            _, first_indices, group_indices = np.unique(pair_ids, return_index=True, return_inverse=True)
            better = comparisons.worse[start + rows[first_indices]]
            worse = comparisons.better[targets[first_indices]]
            verdicts = self._engine.check_pairs(better, worse, deadline)
            if deadline.passed or (verdicts == UNDECIDED).any():
                raise build_undecided_error(deadline)
            block[rows, targets] = ((verdicts == HOLDS) | (better == worse).all(axis=1))[group_indices]
            yield block

    def iter_cycles(self, nodes: int) -> Iterator[list[int]]:
        """Yield verified cycles among `nodes`, shorter ones first as a rule. Yielding none proves that there is none.

        The first node of a cycle is in no later cycle, and removing all those first nodes leaves no cycle.
        """
        components = self._find_strong_components(nodes)
        max_length = 2
        while components:
            remaining_components = []
            for component in components:
                for node in unpack_bitset(component)[::-1].tolist():
                    cycle = self._find_verified_cycle(node, component, max_length)
                    if cycle is not None:
                        component ^= 1 << node
                    if cycle:
                        yield cycle
                remaining_components += self._find_strong_components(component)
            components = remaining_components
            max_length = max_length + 1 if max_length < _MAX_SHORT_CYCLE_LENGTH else self._node_count

    def _get_candidates(self, source: int) -> int:
        """Return the bitset of the targets of the unrefuted candidate edges from `source`."""
        candidates = self._cached_candidates.get(source)
        if candidates is None:
            self.deadline.check()
            candidates = self.all_nodes
            for target_sets, level in zip(self._filter_target_sets, self._filter_levels[source].tolist()):
                candidates &= target_sets[level]
            for target in self._refuted_targets.get(source, ()):
                candidates ^= 1 << target
            if self._node_count <= _MAX_CACHED_NODES:
                self._cached_candidates[source] = candidates
        return candidates

    def _find_strong_components(self, nodes: int) -> list[int]:
        """Return the components of two or more `nodes` under the candidate edges (Gabow's path-based algorithm)."""
        components = []
        unvisited = nodes
        unassigned = 0  # The visited nodes that are in no finished component.
        path: list[tuple[int, int]] = []  # Each node of the depth-first path, with its candidates.
        roots: list[tuple[int, int]] = []  # The first node of each unfinished component, with `unassigned` before it.
        while unvisited or path:
            next_nodes = path[-1][1] & unvisited if path else unvisited
            if next_nodes:
                node_bit = next_nodes & -next_nodes
                node = node_bit.bit_length() - 1
                candidates = self._get_candidates(node)
                roots.append((node, unassigned))
                path.append((node, candidates))
                unvisited ^= node_bit
                unassigned |= node_bit
                while candidates & roots[-1][1]:
                    roots.pop()
            elif path.pop()[0] == roots[-1][0]:
                _, unassigned_before = roots.pop()
                component = unassigned ^ unassigned_before
                unassigned = unassigned_before
                if component.bit_count() > 1:
                    components.append(component)
        return components

    def _find_verified_cycle(self, start: int, nodes: int, max_length: int) -> list[int] | None:
        """Return a shortest cycle through `start`; [] if there is none, or None if any is longer than `max_length`."""
        while cycle := self._find_candidate_cycle(start, nodes, max_length):
            unverified = [edge for edge in zip(cycle, cycle[1:] + cycle[:1]) if edge not in self._verified_edges]
            if not unverified or self._verify_edges(*np.array(unverified).T):
                self._verified_edges.update(unverified)
                break
        return cycle

    def _find_candidate_cycle(self, start: int, nodes: int, max_length: int) -> list[int] | None:
        """Like `_find_verified_cycle`, on candidate edges (breadth-first search)."""
        self.deadline.check()
        start_bit = 1 << start
        unvisited = nodes & ~start_bit
        layers = [self._get_candidates(start) & unvisited]
        while layers[-1]:
            if len(layers) >= max_length:
                return None
            unvisited &= ~layers[-1]
            reached = 0
            for node in unpack_bitset(layers[-1]).tolist():
                reached |= self._get_candidates(node)
                if reached & start_bit:
                    return [start, *self._trace_path(layers[:-1], node)]
            layers.append(reached & unvisited)
        return []

    def _trace_path(self, layers: list[int], last_node: int) -> list[int]:
        """Return a path of candidate edges through one node of each breadth-first layer to `last_node`."""
        path = [last_node]
        for layer in reversed(layers):
            path.append(next(node for node in iter_set_bits(layer) if self._get_candidates(node) >> path[-1] & 1))
        return path[::-1]

    def _verify_edges(self, sources: np.ndarray, targets: np.ndarray) -> bool:
        """Remove the candidate edges from `sources[i]` to `targets[i]` that are false. Return whether all are true."""
        comparisons = self.comparisons
        better = comparisons.worse[sources]
        worse = comparisons.better[targets]
        differences = comparisons.worse_numbers[sources] - comparisons.better_numbers[targets]
        gains = differences * comparisons.attributes.signs
        differs = (better != worse).any(axis=1) | gains.any(axis=1)
        verdicts = np.full(len(sources), HOLDS, np.int8)
        verdicts[differs] = self._engine.check_pairs(
            better[differs], worse[differs], self.deadline, gains=gains[differs]
        )
        if (verdicts == UNDECIDED).any():
            raise build_undecided_error(self.deadline)
        is_refuted = verdicts == FAILS
        for source, target in zip(sources[is_refuted].tolist(), targets[is_refuted].tolist()):
            if source in self._cached_candidates:
                self._cached_candidates[source] &= ~(1 << target)
            else:
                self._refuted_targets.setdefault(source, []).append(target)
        return not is_refuted.any()

    def _iter_filters(self, potentials: Potentials) -> Iterator[_EdgeFilter]:
        comparisons = self.comparisons
        yield self._build_threshold_filter(potentials.better, potentials.worse)
        for column, sign in enumerate(comparisons.attributes.signs):
            yield self._build_threshold_filter(
                comparisons.better_numbers[:, column] * sign, comparisons.worse_numbers[:, column] * sign
            )
        outcomes = np.asfortranarray(np.vstack([comparisons.better, comparisons.worse]))
        for attribute, potential in self._engine.compute_attribute_potentials(outcomes):
            self.deadline.check()
            table = self._engine.tables[attribute]
            if table.parents or len(table.prefers) > self._max_levels:
                yield self._build_threshold_filter(potential[: self._node_count], potential[self._node_count :])
            else:  # The order of a root attribute is a stronger condition than its potential.
                is_at_least = table.prefers | np.eye(len(table.prefers), dtype=bool)
                target_sets = [pack_bitset(row[comparisons.better[:, attribute]]) for row in is_at_least]
                yield _EdgeFilter(comparisons.worse[:, attribute].astype(np.uint8), target_sets)

    def _build_threshold_filter(self, better: np.ndarray, worse: np.ndarray) -> _EdgeFilter:
        """Return the condition `better[target] <= worse[source]`, with the right side rounded up to a threshold."""
        distinct_values = np.unique(worse)
        stride = 1 + (len(distinct_values) - 1) // self._max_levels
        thresholds = distinct_values[::-stride][::-1]  # Ascending, and including the maximum.
        target_sets = [pack_bitset(better <= threshold) for threshold in thresholds]
        return _EdgeFilter(np.searchsorted(thresholds, worse).astype(np.uint8), target_sets)


def pack_numeric_edges(comparisons: Comparisons) -> np.ndarray:
    """Return the edges between `comparisons` that the numeric attributes allow, as `DenseGraph` takes them."""
    blocks = (slice(start, start + _SOURCES_PER_BLOCK) for start in range(0, len(comparisons), _SOURCES_PER_BLOCK))
    return np.vstack([pack_words(_compare_numbers(comparisons, block)) for block in blocks])


def _compare_numbers(comparisons: Comparisons, sources: slice) -> np.ndarray:
    """Return whether the numeric attributes allow each edge from `sources`, with shape (source_count, node_count)."""
    signs = comparisons.attributes.signs
    source_numbers = comparisons.worse_numbers[sources] * signs
    is_allowed = np.ones((len(source_numbers), len(comparisons)), bool)
    for source_column, target_column in zip(source_numbers.T, (comparisons.better_numbers * signs).T):
        is_allowed &= source_column[:, None] >= target_column
    return is_allowed
