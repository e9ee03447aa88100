"""Unit propagation that finds the hints of RUP steps. This is a kernel module (see `cpsolve.runtime.jit`).

Variable v has the literals 2v and 2v + 1 (negated). Clause c is `literals[starts[c]:starts[c + 1]]` and watches its
first two literals. A watch, 2c + position, is a node of its literal's linked list. All arrays are int64.
"""

import numpy as np

NONE = -1
NOT_RUP = -2
_ASSUMED = -2


def add_clauses(
    literals: np.ndarray,
    starts: np.ndarray,
    deletion_times: np.ndarray,
    state: tuple[np.ndarray, ...],
    first: int,
    stop: int,
    original_count: int,
    hints: np.ndarray,
    hint_ends: np.ndarray,
) -> tuple[int, int]:
    """Add the clauses from `first` on, until `stop`, a conflict, or too little space in `hints`.

    Args:
        literals: The literals of all clauses. Each clause is permuted in place.
        starts: Shape (clause_count + 1,).
        deletion_times: Shape (clause_count,). The first clause whose derivation does not use this one.
        state: The first watch and the truth of each literal (`heads`, `is_true`), the next watch of each watch
            (`links`), the `trail` and its length, and each variable's reason and mark.
        first: The first clause that has not been added.
        stop: The end of the range.
        original_count: The clauses from this index on are derived, and get hints.
        hints: Receives the hints of this call's clauses, each clause's in reverse order.
        hint_ends: Shape (clause_count,). Receives the end of each added clause's entries in `hints`.

    Returns:
        The first clause that was not added, and NONE, NOT_RUP, or the number of `hints` once the empty clause follows.
        Its hints are those after the last clause's.
    """
    heads, links, is_true, trail, reasons, _, trail_length = state
    hint_count = 0
    for clause in range(first, stop):
        if hint_count + 2 * (len(trail) + 1) > len(hints):
            return clause, NONE
        start = starts[clause]
        free_count = _move_free_literals_first(literals, start, starts[clause + 1], is_true)
        if free_count != NONE and clause >= original_count:
            hint_count = _derive_clause(literals, starts, deletion_times, state, clause, hints, hint_count)
            if hint_count == NOT_RUP:
                return clause, NOT_RUP
        hint_ends[clause] = hint_count
        conflict = clause if free_count == 0 else NONE
        if free_count == 1:
            _assign(literals[start], clause, is_true, trail, reasons, trail_length)
            conflict = _propagate(literals, starts, deletion_times, state, trail_length[0] - 1, clause)
        elif free_count > 1:
            for position in range(2):
                links[2 * clause + position] = heads[literals[start + position]]
                heads[literals[start + position]] = 2 * clause + position
        if conflict != NONE:
            return clause + 1, _collect_hints(literals, starts, state, conflict, hints, hint_count)
    return stop, NONE


def _move_free_literals_first(literals: np.ndarray, start: int, end: int, is_true: np.ndarray) -> int:
    """Return the number of unassigned literals, or NONE if the clause is satisfied and so can never be a hint."""
    free_count = 0
    for index in range(start, end):
        literal = literals[index]
        if is_true[literal]:
            return NONE
        if not is_true[literal ^ 1]:
            literals[index] = literals[start + free_count]
            literals[start + free_count] = literal
            free_count += 1
    return free_count


def _assign(
    literal: int, reason: int, is_true: np.ndarray, trail: np.ndarray, reasons: np.ndarray, trail_length: np.ndarray
) -> None:
    is_true[literal] = 1
    reasons[literal >> 1] = reason
    trail[trail_length[0]] = literal
    trail_length[0] += 1


def _derive_clause(
    literals: np.ndarray,
    starts: np.ndarray,
    deletion_times: np.ndarray,
    state: tuple[np.ndarray, ...],
    clause: int,
    hints: np.ndarray,
    hint_count: int,
) -> int:
    """Assume that `clause` is false, append the hints of the conflict, and backtrack. Return the new `hint_count`."""
    _, _, is_true, trail, reasons, marks, trail_length = state
    root_length = trail_length[0]
    for index in range(starts[clause], starts[clause + 1]):
        marks[literals[index] >> 1] = _ASSUMED
        if not is_true[literals[index] ^ 1]:
            _assign(literals[index] ^ 1, NONE, is_true, trail, reasons, trail_length)
    conflict = _propagate(literals, starts, deletion_times, state, root_length, clause)
    hint_count = NOT_RUP if conflict == NONE else _collect_hints(literals, starts, state, conflict, hints, hint_count)
    for index in range(starts[clause], starts[clause + 1]):
        marks[literals[index] >> 1] = 0
    for index in range(root_length, trail_length[0]):
        is_true[trail[index]] = 0
    trail_length[0] = root_length
    return hint_count


def _propagate(
    literals: np.ndarray,
    starts: np.ndarray,
    deletion_times: np.ndarray,
    state: tuple[np.ndarray, ...],
    trail_index: int,
    time: int,
) -> int:
    """Propagate the trail from `trail_index` on, and return a falsified clause or NONE."""
    heads, links, is_true, trail, reasons, _, trail_length = state
    while trail_index < trail_length[0]:
        false_literal = trail[trail_index] ^ 1
        trail_index += 1
        previous = NONE
        watch = heads[false_literal]
        while watch != NONE:
            following = links[watch]
            clause = watch >> 1
            start = starts[clause]
            other = literals[start + 1 - (watch & 1)]
            is_unlinked = deletion_times[clause] <= time
            if not is_unlinked and not is_true[other]:
                for index in range(start + 2, starts[clause + 1]):
                    literal = literals[index]
                    if not is_true[literal ^ 1]:
                        literals[index] = false_literal
                        literals[start + (watch & 1)] = literal
                        links[watch] = heads[literal]
                        heads[literal] = watch
                        is_unlinked = True
                        break
                if not is_unlinked:
                    if is_true[other ^ 1]:
                        return clause
                    _assign(other, clause, is_true, trail, reasons, trail_length)
            if not is_unlinked:
                previous = watch
            elif previous == NONE:
                heads[false_literal] = following
            else:
                links[previous] = following
            watch = following
    return NONE


def _collect_hints(
    literals: np.ndarray,
    starts: np.ndarray,
    state: tuple[np.ndarray, ...],
    conflict: int,
    hints: np.ndarray,
    hint_count: int,
) -> int:
    """Append `conflict` and the reasons that it depends on, latest first, and return the new `hint_count`."""
    _, _, _, trail, reasons, marks, trail_length = state
    trail_index = trail_length[0]
    pending_count = 0
    clause = conflict
    implied_variable = NONE
    while True:
        hints[hint_count] = clause
        hint_count += 1
        for index in range(starts[clause], starts[clause + 1]):
            variable = literals[index] >> 1
            if variable != implied_variable and marks[variable] == 0:
                marks[variable] = 1
                pending_count += 1
        if pending_count == 0:
            return hint_count
        trail_index -= 1
        while marks[trail[trail_index] >> 1] != 1:
            trail_index -= 1
        implied_variable = trail[trail_index] >> 1
        marks[implied_variable] = 0
        pending_count -= 1
        clause = reasons[implied_variable]


def warm_up() -> None:
    """Call the entry point with the argument types of real calls."""
    empty = np.zeros(1, np.int64)
    add_clauses(empty, empty, empty, (empty,) * 7, 0, 0, 0, empty, empty)
