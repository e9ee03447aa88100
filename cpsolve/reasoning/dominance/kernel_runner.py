"""Calls to the search kernel: state budgets, batching, the choice of implementation, and interruption."""

import math
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from cpsolve.reasoning.dominance import kernel
from cpsolve.reasoning.dominance.kernel import BUDGET_GROWTH, UNDECIDED, ModelArrays
from cpsolve.runtime.deadline import Deadline
lazy from cpsolve.runtime import jit
lazy from cpsolve.runtime.threads import run_interruptibly

MAX_SEARCH_BYTES = 2**30
MAX_BATCH_CELLS = 2**20

_INITIAL_STATE_BUDGET = 32
# A compiled call on at most this many cells (pairs times attributes) runs the first rounds without returning.
_MAX_FUSED_CELLS = 64
_FUSED_BUDGET_GROWTH = BUDGET_GROWTH**3
# Work is measured in visits to one attribute of one state.
_INTERPRETED_SECONDS_PER_VISIT = 1e-5
_COMPILED_SECONDS_PER_VISIT = 5e-8
_EXPECTED_BUDGET_USE = 0.25
# Interpreted batches are short, so that the compiled kernel takes over as soon as it is ready.
_MAX_INTERPRETED_BATCH_VISITS = 2048
_MAX_UNINTERRUPTIBLE_SECONDS = 0.1


class PairSearchResult(NamedTuple):
    """The verdict on one pair, and the direction and trail of the search that decided it (see `kernel.decide_pair`)."""

    verdict: int
    direction: int
    trail: np.ndarray


def load_search_kernel(timeout: float = math.inf) -> None:
    """Start loading the compiled search kernel, and wait for it for at most `timeout` seconds."""
    jit.get_compiled_module(kernel, timeout)


def preload_search_kernel(deadline: Deadline) -> None:
    """Load the compiled search kernel ahead of many queries, waiting only for a part of the time until `deadline`."""
    jit.select_implementation(kernel, jit.LOAD_SECONDS, deadline)


def is_search_kernel_loaded() -> bool:
    """Return whether the compiled search kernel is ready."""
    return jit.is_compiled(kernel)


def record_interpreted_visits(visit_count: int) -> None:
    """Count work that the compiled kernel would have saved. Once it adds up, the kernel loads in the background."""
    jit.select_implementation(kernel, visit_count * _INTERPRETED_SECONDS_PER_VISIT, Deadline(0))


def search_pair(
    model: ModelArrays, better: np.ndarray, worse: np.ndarray, flags: int, deadline: Deadline
) -> PairSearchResult:
    """Search with growing budgets for steps between two different int16 outcomes of shape (attribute_count,)."""
    attribute_count = len(better)
    for min_states, max_states in _iter_state_budgets(attribute_count, pair_count=1):
        arguments = model, better, worse, flags, min_states, max_states
        result = PairSearchResult(*_call_kernel("decide_pair", arguments, max_states * attribute_count, deadline))
        if result.verdict != UNDECIDED or deadline.passed:
            break
    return result


def iter_search_rounds(
    model: ModelArrays, better: np.ndarray, worse: np.ndarray, flags: int, verdicts: np.ndarray, deadline: Deadline
) -> Iterator[int]:
    """Decide the UNDECIDED entries of `verdicts` in place, and yield how many remain after each round.

    Every pair is searched with a small budget before any pair gets a larger one. `better` and `worse` have shape
    (pair_count, attribute_count), and `verdicts` has shape (pair_count,).
    """
    attribute_count = max(1, better.shape[1])
    pending = np.flatnonzero(verdicts == UNDECIDED)
    for min_states, max_states in _iter_state_budgets(attribute_count, len(pending)):
        visits_per_pair = max_states * attribute_count
        start = 0
        while start < len(pending) and not deadline.passed:
            if jit.is_compiled(kernel):
                batch_size = MAX_BATCH_CELLS // attribute_count
            else:
                batch_size = max(1, _MAX_INTERPRETED_BATCH_VISITS // visits_per_pair)
            batch = pending[start : start + batch_size]
            batch_better = np.ascontiguousarray(better[batch], np.int16)
            batch_worse = np.ascontiguousarray(worse[batch], np.int16)
            arguments = model, batch_better, batch_worse, flags, min_states, max_states
            verdicts[batch] = _call_kernel("decide_pairs", arguments, len(batch) * visits_per_pair, deadline)
            start += batch_size
        pending = pending[verdicts[pending] == UNDECIDED]
        yield len(pending)
        if not len(pending) or deadline.passed:
            return


def _iter_state_budgets(attribute_count: int, pair_count: int) -> Iterator[tuple[int, int]]:
    """Yield the first and last state budget of each kernel call, up to the memory limit."""
    budget = _INITIAL_STATE_BUDGET
    if pair_count * attribute_count <= _MAX_FUSED_CELLS and jit.is_compiled(kernel):
        yield budget, budget * _FUSED_BUDGET_GROWTH
        budget *= _FUSED_BUDGET_GROWTH * BUDGET_GROWTH
    # The int16 values, the hash table and predecessor entries, and an estimate of the state's queue entries.
    bytes_per_state = 2 * attribute_count + 32 + 40 * math.isqrt(attribute_count)
    max_budget = min(kernel.MAX_STATES, MAX_SEARCH_BYTES // bytes_per_state)
    while budget <= max_budget:
        yield budget, budget
        budget *= BUDGET_GROWTH


def _call_kernel(function_name: str, arguments: tuple[Any, ...], visit_count: int, deadline: Deadline) -> Any:
    """Call a kernel function that makes about `visit_count` visits. Only a long call pays for a thread."""
    interpreted_seconds = visit_count * _INTERPRETED_SECONDS_PER_VISIT * _EXPECTED_BUDGET_USE
    implementation = jit.select_implementation(kernel, interpreted_seconds, deadline)
    function = getattr(implementation, function_name)
    seconds_per_visit = _INTERPRETED_SECONDS_PER_VISIT if implementation is kernel else _COMPILED_SECONDS_PER_VISIT
    max_uninterruptible_visits = int(_MAX_UNINTERRUPTIBLE_SECONDS / seconds_per_visit)
    control = np.array((0, max_uninterruptible_visits))
    if visit_count < max_uninterruptible_visits:
        result = function(*arguments, control)
        if control[kernel.REMAINING_VISITS] >= 0:
            return result
    control[kernel.REMAINING_VISITS] = sys.maxsize
    return run_interruptibly(
        lambda: function(*arguments, control), lambda: control.put(kernel.STOP_REQUESTED, 1), deadline
    )
