"""Dominance between coded outcomes: the one engine behind queries, evaluation, learning and planning."""

import weakref
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from cpsolve.algorithms.graphs import find_strong_components, sort_topologically
from cpsolve.model.statements import PreferenceModel
from cpsolve.reasoning.dominance import kernel, kernel_runner, pruning
from cpsolve.reasoning.dominance.compiled_model import CompiledModel, compile_model
from cpsolve.reasoning.dominance.kernel import FAILS, FIXED, HOLDS, UNDECIDED, WORSENING
from cpsolve.reasoning.dominance.kernel_runner import PairSearchResult
from cpsolve.reasoning.dominance.steps import StepRelation
from cpsolve.runtime.deadline import Deadline, DeadlineExceededError

# Up to this many pairs, the compiled kernel is faster than the prefilter.
_MAX_UNFILTERED_PAIRS = 1000
_MIN_PREFILTER_BATCH_SIZE = 4096
# `max_undecided` ends a search only after this many rounds, which are cheap.
_MIN_SEARCH_ROUNDS = 3

# Keyed by identity, because hashing a net by value costs more than a query.
_engines: dict[int, tuple[weakref.ref[PreferenceModel], DominanceEngine]] = {}


class DominanceEngine(StepRelation):
    """Decides whether improving steps lead from one outcome to another. `get_engine` returns a model's shared engine.

    Outcomes are arrays of value codes. The verdicts HOLDS and FAILS are proofs; UNDECIDED means that the deadline or
    the memory limit ended the search. An engine may be used from several threads.

    Args:
        model: The statements. The engine keeps no reference to `model` itself.
        single_flip_pruning: Whether to use the shortcuts that are sound only if every step changes one attribute:
            the swap lookup, the prefilter, the potentials and the kernel's pruning. If false, the search is exhaustive.
    """

    def __init__(self, model: PreferenceModel, *, single_flip_pruning: bool = True) -> None:
        super().__init__(model.attributes.sizes, model.iter_statement_tables())
        self._attributes = model.attributes
        self._uses_single_flip_pruning = single_flip_pruning
        self._kernel_flags = kernel.SINGLE_FLIP_PRUNING if single_flip_pruning else 0

    @cached_property
    def has_acyclic_single_flips(self) -> bool:
        """If true, no outcome dominates itself, and a swap is a dominance exactly if it is a step."""
        return self._uses_single_flip_pruning and self._topological_order is not None

    def check_pairs(
        self,
        better: np.ndarray,
        worse: np.ndarray,
        deadline: Deadline,
        *,
        gains: np.ndarray | None = None,
        max_undecided: int = 0,
    ) -> np.ndarray:
        """Decide for each pair whether `better` dominates `worse`.

        Args:
            better: Shape (pair_count, attribute_count).
            worse: Like `better`.
            deadline: The limit for all pairs together.
            gains: Shape (pair_count, numeric_count). The advantage of `better` on each numeric attribute.
            max_undecided: The number of hardest pairs that may stay undecided before the deadline.

        Returns:
            HOLDS, FAILS or UNDECIDED for each pair, shape (pair_count,), int8.
        """
        verdicts = self._prefilter_pairs(better, worse)
        is_equal = (better == worse).all(axis=1)
        if gains is not None and gains.shape[1]:
            verdicts[is_equal] = HOLDS
            verdicts[(gains < 0).any(axis=1)] = FAILS
            is_equal &= ~(gains != 0).any(axis=1)
        verdicts[is_equal] = FAILS
        for round_count, undecided_count in enumerate(self._iter_search_rounds(better, worse, verdicts, deadline), 1):
            if round_count >= _MIN_SEARCH_ROUNDS and undecided_count <= max_undecided:
                break
        if not self.has_acyclic_single_flips:
            for pair in np.flatnonzero(is_equal):
                verdicts[pair] = UNDECIDED if deadline.passed else self._find_cycle_step(worse[pair], deadline)[0]
        return verdicts

    def find_sequence(self, better: np.ndarray, worse: np.ndarray, deadline: Deadline) -> np.ndarray | None:
        """Return outcomes from `worse` to `better`, each one step from the last, or None if there is no such sequence.

        The arguments have shape (attribute_count,), and the result has shape (step_count + 1, attribute_count).

        Raises:
            DeadlineExceededError: The deadline or the memory limit ended the search.
        """
        better = np.array(better, np.int16)
        worse = np.array(worse, np.int16)
        if (better == worse).all():
            return None if self.has_acyclic_single_flips else self._find_cycle(worse, deadline)
        flags = self._kernel_flags | kernel.TRAIL_REQUIRED
        result = kernel_runner.search_pair(self._compiled_model.arrays, better, worse, flags, deadline)
        if result.verdict == UNDECIDED:
            raise build_undecided_error(deadline)
        return self._expand_trail(better, worse, result) if result.verdict == HOLDS else None

    def find_sequence_to_any(self, candidates: np.ndarray, worse: np.ndarray, deadline: Deadline) -> np.ndarray | None:
        """Return `find_sequence` to one of `candidates`, shape (candidate_count, attribute_count), or None.

        No candidate may equal `worse`. Among the candidates that are proved first, the nearest is chosen.
        """
        verdict, index = self._find_holding_pair(candidates, np.broadcast_to(worse, candidates.shape), deadline)
        if verdict == UNDECIDED:
            raise build_undecided_error(deadline)
        return self.find_sequence(candidates[index], worse, deadline) if verdict == HOLDS else None

    def search_pair(self, better: np.ndarray, worse: np.ndarray, deadline: Deadline) -> PairSearchResult:
        """Decide one pair of different int16 outcomes with the least overhead. `build_sequence` gives the proof."""
        return kernel_runner.search_pair(self._compiled_model.arrays, better, worse, self._kernel_flags, deadline)

    def build_sequence(self, better: np.ndarray, worse: np.ndarray, result: PairSearchResult | None) -> np.ndarray:
        """Return `find_sequence` for a pair that is known to hold, reusing the `result` of `search_pair` if given."""
        if result is not None and len(result.trail):
            return self._expand_trail(better, worse, result)
        sequence = self.find_sequence(better, worse, Deadline())
        assert sequence is not None
        return sequence

    def compute_attribute_potentials(self, outcomes: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
        """Yield attributes with potentials that no step lowers (see `pruning`); none without single-flip pruning."""
        if self._uses_single_flip_pruning:
            yield from pruning.compute_attribute_potentials(self.tables, self._compiled_model, outcomes)

    @cached_property
    def _parent_sets(self) -> list[tuple[int, ...]]:
        return [table.parents for table in self.tables.values()]

    @cached_property
    def _topological_order(self) -> list[int] | None:
        return sort_topologically(self._parent_sets)

    @cached_property
    def _compiled_model(self) -> CompiledModel:
        order = self._topological_order
        if order is None:
            order = [attribute for component in find_strong_components(self._parent_sets) for attribute in component]
        return compile_model(self.tables, order)

    def _prefilter_pairs(self, better: np.ndarray, worse: np.ndarray) -> np.ndarray:
        """Return the prefilter's verdicts if it applies and is faster than the kernel, and otherwise UNDECIDED."""
        pair_count, attribute_count = better.shape
        verdicts = np.full(pair_count, UNDECIDED, np.int8)
        if self._topological_order is None or not self._uses_single_flip_pruning:
            return verdicts
        if pair_count <= _MAX_UNFILTERED_PAIRS:
            if kernel_runner.is_search_kernel_loaded():
                return verdicts
            kernel_runner.record_interpreted_visits(attribute_count)
        batch_size = max(_MIN_PREFILTER_BATCH_SIZE, kernel_runner.MAX_BATCH_CELLS // max(1, attribute_count))
        for start in range(0, pair_count, batch_size):
            batch = slice(start, start + batch_size)
            verdicts[batch] = pruning.prefilter_dominance(
                self.tables, self._topological_order, better[batch], worse[batch]
            )
        return verdicts

    def _iter_search_rounds(
        self, better: np.ndarray, worse: np.ndarray, verdicts: np.ndarray, deadline: Deadline
    ) -> Iterator[int]:
        if (verdicts == UNDECIDED).any():  # Otherwise the model need not be compiled.
            arrays = self._compiled_model.arrays
            yield from kernel_runner.iter_search_rounds(arrays, better, worse, self._kernel_flags, verdicts, deadline)

    def _find_holding_pair(self, better: np.ndarray, worse: np.ndarray, deadline: Deadline) -> tuple[int, int]:
        """Return whether any pair of different outcomes holds and, with HOLDS, the index of one with few changes."""
        verdicts = self._prefilter_pairs(better, worse)
        rounds = self._iter_search_rounds(better, worse, verdicts, deadline)
        while not (verdicts == HOLDS).any():
            if next(rounds, None) is None:
                return int(verdicts.min(initial=FAILS)), -1
        holding = np.flatnonzero(verdicts == HOLDS)
        hamming_distances = (better[holding] != worse[holding]).sum(axis=1)
        return HOLDS, holding[hamming_distances.argmin()]

    def _find_cycle_step(self, outcome: np.ndarray, deadline: Deadline) -> tuple[int, np.ndarray]:
        """Return whether `outcome` dominates itself and, with HOLDS, its successor on a cycle."""
        successors = np.array(list(self.iter_successors(outcome)), np.int16)
        if not len(successors):
            return FAILS, outcome
        verdict, index = self._find_holding_pair(np.broadcast_to(outcome, successors.shape), successors, deadline)
        return verdict, successors[index]

    def _find_cycle(self, outcome: np.ndarray, deadline: Deadline) -> np.ndarray | None:
        verdict, successor = self._find_cycle_step(outcome, deadline)
        if verdict == UNDECIDED:
            raise build_undecided_error(deadline)
        return_path = self.find_sequence(outcome, successor, deadline) if verdict == HOLDS else None
        return None if return_path is None else np.vstack([return_path[-1], return_path])

    def _expand_trail(self, better: np.ndarray, worse: np.ndarray, result: PairSearchResult) -> np.ndarray:
        """Return the outcomes along a trail, worst first, with the flips of the attributes that the search fixed."""
        order = self._compiled_model.order
        is_worsening = result.direction == WORSENING
        start = better if is_worsening else worse
        goal = (worse if is_worsening else better).tolist()
        current = start.tolist()
        free_positions = list(reversed(range(len(order))))
        flips: list[tuple[int, int]] = []
        final_flips: list[tuple[int, int]] = []  # In reverse order.
        for *state, flipped_position, flipped_value in result.trail[::-1].tolist():
            if flipped_position < len(order):
                current[order[flipped_position]] = flipped_value
                flips.append((order[flipped_position], flipped_value))
            for attribute in [order[position] for position in free_positions if state[position] == FIXED]:
                old_value = current[attribute]
                if old_value == goal[attribute]:
                    continue
                # A worsening flip is an improving flip read backward.
                current[attribute] = goal[attribute] if is_worsening else old_value
                is_step = self.is_improving_flip(current, attribute, old_value if is_worsening else goal[attribute])
                current[attribute] = goal[attribute] if is_step else old_value
                (flips if is_step else final_flips).append((attribute, goal[attribute]))
            free_positions = [position for position in free_positions if state[position] != FIXED]

        outcomes = np.empty((len(flips) + len(final_flips) + 1, len(order)), self._attributes.dtype)
        outcomes[0] = start
        for index, (attribute, value) in enumerate(flips + final_flips[::-1], 1):
            outcomes[index] = outcomes[index - 1]
            outcomes[index, attribute] = value
        return outcomes[::-1] if is_worsening else outcomes


def get_engine(model: PreferenceModel) -> DominanceEngine:
    """Return the engine of `model`, which is built on the first call and lives as long as `model` does."""
    key = id(model)
    entry = _engines.get(key)
    if entry is None:
        remove_entry = _engines.pop  # Module globals may be gone when the callback runs at exit.
        entry = _engines[key] = weakref.ref(model, lambda _: remove_entry(key, None)), DominanceEngine(model)
    return entry[1]


def build_undecided_error(deadline: Deadline) -> DeadlineExceededError:
    """Return the error for a query whose verdict is required but UNDECIDED."""
    if deadline.passed:
        return DeadlineExceededError("a dominance query is still undecided at the time limit; raise time_limit")
    mebibytes = kernel_runner.MAX_SEARCH_BYTES // 2**20
    return DeadlineExceededError(f"a dominance query is still undecided at the memory limit of {mebibytes:,} MiB")
