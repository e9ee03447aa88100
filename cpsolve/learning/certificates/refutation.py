"""LRAT proofs: a DRUP proof from a PySAT solver, with the hints of each step added and the unused steps removed."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from pysat.solvers import Solver

from cpsolve.backends.pysat import solve_before_deadline
from cpsolve.errors import BackendError
from cpsolve.learning.certificates import propagation_kernel as kernel
from cpsolve.runtime import jit
from cpsolve.runtime.deadline import Deadline

_PROOF_SOLVER = "glucose4"  # Its proofs have no RAT steps.
_CLAUSES_PER_CALL = 200
_INTERPRETED_SECONDS_PER_STEP = 5e-4
_MIN_HINT_CAPACITY = 2**16


class Refutation(NamedTuple):
    """The text of an LRAT proof, and the 0-based indices of the original clauses that it uses."""

    text: str
    core: list[int]


def build_refutation(clauses: Sequence[Sequence[int]], variable_count: int, deadline: Deadline) -> Refutation:
    """Prove that `clauses`, which are not empty and repeat no variable, are unsatisfiable.

    Raises:
        DeadlineExceededError: `deadline` expired first.
        BackendError: The solver found a model, or its proof is wrong.
    """
    with Solver(name=_PROOF_SOLVER, with_proof=True) as solver:
        for batch in itertools.batched(clauses, _CLAUSES_PER_CALL, strict=False):
            deadline.check()
            solver.append_formula(batch)
        if solve_before_deadline(solver, _PROOF_SOLVER, [], deadline):
            raise BackendError(f"{_PROOF_SOLVER} found a model of the conflict's formula")
        drup_lines = solver.get_proof()
    all_clauses, deletion_times = _parse_drup(clauses, drup_lines, deadline)
    hints = _compute_hints(all_clauses, deletion_times, len(clauses), variable_count, deadline)
    all_clauses[len(hints) - 1 :] = [[]]
    is_used = np.zeros(len(hints), bool)
    is_used[-1] = True
    lines = []
    for index in reversed(range(len(clauses), len(hints))):
        if is_used[index]:
            deadline.check()
            is_used[hints[index]] = True
            numbers = [index + 1, *all_clauses[index], 0, *(hints[index][::-1] + 1).tolist(), 0]
            lines.append(" ".join(map(str, numbers)) + "\n")
    return Refutation("".join(reversed(lines)), np.flatnonzero(is_used[: len(clauses)]).tolist())


def _parse_drup(
    clauses: Sequence[Sequence[int]], drup_lines: Iterable[str], deadline: Deadline
) -> tuple[list[Sequence[int]], np.ndarray]:
    """Return the original and the derived clauses, and for each the number of clauses before its deletion.

    Deletions only speed up propagation, so those of original clauses are ignored.
    """
    all_clauses = list(clauses)
    indices_by_literals: dict[tuple[int, ...], list[int]] = defaultdict(list)
    deletions = {}
    for line in drup_lines:
        deadline.check()
        literals = sorted(set(map(int, line.removeprefix("d").split())) - {0})
        indices = indices_by_literals[tuple(literals)]
        if not line.startswith("d"):
            indices.append(len(all_clauses))
            all_clauses.append(literals)
        elif indices:
            deletions[indices.pop()] = len(all_clauses)
    deletion_times = np.full(len(all_clauses), len(all_clauses), np.int64)
    deletion_times[list(deletions)] = list(deletions.values())
    return all_clauses, deletion_times


def _compute_hints(
    clauses: Sequence[Sequence[int]],
    deletion_times: np.ndarray,
    original_count: int,
    variable_count: int,
    deadline: Deadline,
) -> list[np.ndarray]:
    """Return the reversed hints of the original clauses (none), of a prefix of the others, and of the empty clause."""
    signed = np.fromiter(itertools.chain.from_iterable(clauses), np.int64)
    literals = 2 * np.abs(signed) + (signed < 0)
    starts = np.cumsum([0, *map(len, clauses)], dtype=np.int64)
    state = _create_kernel_state(variable_count, len(clauses))
    buffer = np.zeros(_MIN_HINT_CAPACITY + 4 * variable_count, np.int64)
    hint_ends = np.zeros(len(clauses), np.int64)
    interpreted_seconds = (len(clauses) - original_count) * _INTERPRETED_SECONDS_PER_STEP
    implementation = jit.select_implementation(kernel, interpreted_seconds, deadline)
    hints: list[np.ndarray] = []
    while len(hints) < len(clauses):
        deadline.check()
        if jit.is_compiled(kernel):
            implementation = jit.get_compiled_module(kernel)
        first = len(hints)
        stop = min(first + _CLAUSES_PER_CALL, len(clauses))
        stop, status = implementation.add_clauses(
            literals, starts, deletion_times, state, first, stop, original_count, buffer, hint_ends
        )
        if status == kernel.NOT_RUP:
            break
        ends = [0, *hint_ends[first:stop].tolist()]
        new_hints = buffer[: max(ends[-1], status)].astype(np.int32)
        hints += [new_hints[start:end] for start, end in itertools.pairwise(ends)]
        if status != kernel.NONE:
            unread_originals = [new_hints[:0]] * (original_count - len(hints))
            return [*hints, *unread_originals, new_hints[ends[-1] :]]
    raise BackendError(f"the proof of {_PROOF_SOLVER} does not derive the empty clause by unit propagation")


def _create_kernel_state(variable_count: int, clause_count: int) -> tuple[np.ndarray, ...]:
    literal_count = 2 * (variable_count + 1)
    heads = np.full(literal_count, kernel.NONE, np.int64)
    links = np.full(2 * clause_count, kernel.NONE, np.int64)
    is_true = np.zeros(literal_count, np.int64)
    trail, reasons, marks = np.zeros((3, variable_count + 1), np.int64)
    trail_length = np.zeros(1, np.int64)
    return heads, links, is_true, trail, reasons, marks, trail_length
