"""Level-wise enumeration of the parent sets that cost less than all of their subsets."""

import math
from typing import NamedTuple

import numpy as np

from cpsolve.learning.scored_parent_sets import ScoredParentSet
from cpsolve.learning.strategies.parent_sets.local_scores import LocalScore
from cpsolve.model.table import is_cpt_within_limits
from cpsolve.runtime.deadline import Deadline

_CELLS_PER_CHUNK = 2**19
_BYTES_PER_CELL = 4
_MAX_SET_KEY = 2**62
_NOT_IN_FRONTIER = -1


class _Level(NamedTuple):
    """Parent sets of one size.

    Attributes:
        sets: Shape (set_count, set_size). Ascending indices into the pool of possible parents.
        costs: Shape (set_count,).
        cells: Shape (set_count, context_count). The cell of each context under each set.
    """

    sets: np.ndarray
    costs: np.ndarray
    cells: np.ndarray

    def select_sets(self, selection: np.ndarray | slice) -> _Level:
        return _Level(self.sets[selection], self.costs[selection], self.cells[selection])


class ParentSetEnumerator:
    """Enumerates one attribute's candidate parent sets by increasing size.

    Args:
        score: The attribute's local score.
        is_allowed: Shape (attribute_count,). Whether each attribute may be a parent.
        max_parents: The largest set size.

    Attributes:
        min_cost: The cost with all allowed parents. It is a lower bound, so sets that reach it are not extended.
        candidates: The sets found so far. If the score is not exact, only those of cost 0.
        is_truncated: Whether a size limit has ended the enumeration before `max_parents`.
        next_level_work: The number of lookups that the next level takes; 0 if there is none.
    """

    def __init__(self, score: LocalScore, is_allowed: np.ndarray, max_parents: int) -> None:
        self.score = score
        self.allowed_parents: list[int] = np.flatnonzero(is_allowed).tolist()
        self.min_cost = score.compute_cost(self.allowed_parents)
        self.candidates: list[ScoredParentSet] = []
        self.is_truncated = False
        self.next_level_work = 0
        is_useful = (score.contexts != score.contexts[:1]).any(axis=0) | score.has_cpt_constraints
        pool = [parent for parent in self.allowed_parents if is_useful[parent] and parent not in score.required_parents]
        self._pool = np.array(pool, np.intp)
        self._pool_values = np.ascontiguousarray(score.contexts[:, self._pool].T)
        self._radix = max((score.domain_sizes[parent] for parent in pool), default=1)
        self._max_set_size = min(max_parents - len(score.required_parents), len(pool))
        self._cell_count = 1
        empty_set = np.zeros((1, 0), np.intp)
        cells = np.zeros((1, len(score.contexts)), np.int32)
        self._frontier = _Level(empty_set, self._score_sets(empty_set, cells, 1), cells)
        self._record_candidates(self._frontier.sets, self._frontier.costs)
        self._set_frontier(self._frontier)

    @property
    def next_level_bytes(self) -> int:
        """An estimate of the memory that the next level keeps."""
        return 0 if self._is_next_level_last else self.next_level_work * _BYTES_PER_CELL

    def expand_level(self, deadline: Deadline) -> None:
        """Score the sets with one more parent."""
        if not self.next_level_work:
            return
        extension_counts = self._count_extensions()
        # Each new set is a frontier set (its base) and one later member of the pool.
        bases = np.repeat(np.arange(len(extension_counts)), extension_counts)
        distances_to_end = np.repeat(np.cumsum(extension_counts), extension_counts) - np.arange(len(bases))
        additions = len(self._pool) - distances_to_end
        keys = self._compute_keys(self._frontier.sets)
        key_order = np.argsort(keys)
        sorted_keys = keys[key_order]
        sorted_costs = self._frontier.costs[key_order]
        cell_bound = self._cell_count * self._radix
        cell_count = min(cell_bound, len(self.score.contexts))
        cells_per_set = max(len(self.score.indices), cell_bound * self.score.domain_size**2)
        chunk_size = max(1, _CELLS_PER_CHUNK // cells_per_set)
        chunks = []
        for start in range(0, len(bases), chunk_size):
            deadline.check()
            chunk_bases = bases[start : start + chunk_size]
            sets = np.column_stack([self._frontier.sets[chunk_bases], additions[start : start + chunk_size]])
            subset_costs = self._find_min_subset_costs(sets, sorted_keys, sorted_costs)
            is_open = subset_costs != _NOT_IN_FRONTIER
            sets = sets[is_open]
            cells = self._frontier.cells[chunk_bases[is_open]] * self._radix + self._pool_values[sets[:, -1]]
            if cell_bound > cell_count:
                cells = _renumber_cells(cells, cell_bound)
            chunk = _Level(sets, self._score_sets(sets, cells, cell_count), cells)
            is_cheaper = chunk.costs < subset_costs[is_open]
            self._record_candidates(sets[is_cheaper], chunk.costs[is_cheaper])
            # An empty index array makes a copy, whereas an empty slice would keep the chunk's memory alive.
            chunks.append(chunk.select_sets(np.zeros(0, int)) if self._is_next_level_last else chunk)
        self._cell_count = cell_count
        self._set_frontier(_Level(*map(np.concatenate, zip(*chunks))))

    @property
    def _is_next_level_last(self) -> bool:
        return self._frontier.sets.shape[1] + 1 >= self._max_set_size

    def _count_extensions(self) -> np.ndarray:
        """Return for each frontier set the number of later pool members that could join it."""
        sets = self._frontier.sets
        if sets.shape[1] >= self._max_set_size:
            return np.zeros(0, np.intp)
        if not sets.shape[1]:
            return np.full(len(sets), len(self._pool))
        return len(self._pool) - 1 - sets[:, -1]

    def _set_frontier(self, level: _Level) -> None:
        self._frontier = level.select_sets(level.costs > self.min_cost)
        self.next_level_work = int(self._count_extensions().sum()) * (len(self.score.indices) + 1)
        if not self.next_level_work:
            return
        next_size = level.sets.shape[1] + 1
        required_sizes = [self.score.domain_sizes[parent] for parent in self.score.required_parents]
        is_cpt_small = is_cpt_within_limits(required_sizes + [self._radix] * next_size, self.score.domain_size)
        is_key_small = math.comb(len(self._pool), next_size) < _MAX_SET_KEY
        if not (is_cpt_small and is_key_small):
            self.next_level_work = 0
            self.is_truncated = True

    def _score_sets(self, sets: np.ndarray, cells: np.ndarray, cell_count: int) -> np.ndarray:
        if not self.score.has_cpt_constraints:
            return self.score.compute_partition_costs(cells, cell_count)
        costs = [
            self.score.compute_cost(parents) + self.score.fit_cpt(parents).constraint_cost
            for parents in self._decode_sets(sets)
        ]
        return np.array(costs, np.int64)

    def _record_candidates(self, sets: np.ndarray, costs: np.ndarray) -> None:
        if not self.score.is_exact:
            sets = sets[costs == 0]
            costs = costs[costs == 0]
        self.candidates += map(ScoredParentSet, costs.tolist(), self._decode_sets(sets))

    def _decode_sets(self, sets: np.ndarray) -> list[tuple[int, ...]]:
        return [tuple(sorted([*self.score.required_parents, *parents])) for parents in self._pool[sets].tolist()]

    def _compute_keys(self, sets: np.ndarray) -> np.ndarray:
        """Return each set's index among all sets of its size, in the combinatorial number system."""
        keys = np.zeros(len(sets), np.int64)
        binomials = np.arange(len(self._pool))
        for members in sets.T:
            keys += binomials[members]
            binomials = np.cumsum(binomials) - binomials
        return keys

    def _find_min_subset_costs(self, sets: np.ndarray, sorted_keys: np.ndarray, sorted_costs: np.ndarray) -> np.ndarray:
        """Return the minimum cost of each set's subsets with one member less, or _NOT_IN_FRONTIER if one is absent."""
        min_costs = np.full(len(sets), np.iinfo(np.int64).max)
        for omitted in range(sets.shape[1]):
            subset_keys = self._compute_keys(np.delete(sets, omitted, axis=1))
            positions = np.searchsorted(sorted_keys, subset_keys).clip(max=len(sorted_keys) - 1)
            costs = np.where(sorted_keys[positions] == subset_keys, sorted_costs[positions], _NOT_IN_FRONTIER)
            min_costs = np.minimum(min_costs, costs)
        return min_costs


def _renumber_cells(cells: np.ndarray, cell_bound: int) -> np.ndarray:
    """Return `cells`, of shape (set_count, context_count), numbered from 0 without gaps for each set."""
    flat_indices = cells + np.arange(len(cells))[:, None] * cell_bound
    is_used = np.zeros((len(cells), cell_bound), bool)
    is_used.ravel()[flat_indices] = True
    return is_used.cumsum(axis=1, dtype=np.int32).ravel()[flat_indices] - 1
