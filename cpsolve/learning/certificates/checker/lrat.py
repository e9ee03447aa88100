"""A checker for text LRAT proofs whose steps follow by reverse unit propagation (RUP). RAT steps are rejected."""

from collections.abc import Iterable, Sequence

from cpsolve.errors import InputError, add_error_location


def check_refutation(clauses: Iterable[Sequence[int]], proof_lines: Iterable[str]) -> int:
    """Return the number of steps in which `proof_lines` derive the empty clause, or raise an `InputError`.

    A step is `ID LITERALS 0 HINTS 0`, a deletion is `ID d IDS 0`, and `clauses` have the IDs from 1.

    Example:
        >>> check_refutation([[1, 2], [1, -2], [-1]], ["4 1 0 1 2 0", "5 0 3 4 0"])
        2
    """
    database = dict(enumerate(clauses, 1))
    step_count = 0
    for line_number, line in enumerate(proof_lines, 1):
        tokens = line.split()
        if not tokens or tokens[0] == "c":
            continue
        with add_error_location(f"line {line_number}"):
            if tokens[1:2] == ["d"]:
                for clause_id in _parse_integers(tokens[2:]):
                    database.pop(clause_id, None)
                continue
            clause_id, *numbers = _parse_integers(tokens)
            if numbers.count(0) != 2 or numbers[-1] != 0 or clause_id <= 0 or clause_id in database:
                raise InputError("expected a new clause ID, literals, 0, hints and 0")
            separator = numbers.index(0)
            clause = numbers[:separator]
            _check_step(clause, numbers[separator + 1 : -1], database)
        database[clause_id] = clause
        step_count += 1
        if not clause:
            return step_count
    raise InputError("the proof does not derive the empty clause")


def _check_step(clause: Sequence[int], hints: Sequence[int], database: dict[int, Sequence[int]]) -> None:
    """Require that once `clause` is assumed false, the hints are unit clauses up to one that is false."""
    false_literals = set(clause)
    for hint in hints:
        if hint not in database:
            raise InputError(f"the hint {hint} is not the ID of a clause")
        remaining = {literal for literal in database[hint] if literal not in false_literals}
        if not remaining:
            return
        if len(remaining) > 1:
            raise InputError(f"the hint {hint} is not a unit clause")
        false_literals.add(-remaining.pop())
    raise InputError("the hints do not lead to a conflict")


def _parse_integers(tokens: Sequence[str]) -> list[int]:
    try:
        return list(map(int, tokens))
    except ValueError:
        raise InputError("expected only integers") from None
