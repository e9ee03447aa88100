"""Incremental grounding with clingo."""

from collections.abc import Iterable

import clingo

from cpsolve.compile.asp_text import MessageLog
from cpsolve.compile.templates import BASE_PART, Atom, Signature
from cpsolve.errors import InputError

type Assignment = Iterable[tuple[Atom, bool]]


class Grounder:
    """Grounds a program part by part, and records the program literals of the watched atoms.

    Args:
        program: ASP source. Any text from users must have passed `check_syntax` or `quote_string`.
        watched: The predicates whose atoms are recorded.
        options: clingo's command-line options.

    Attributes:
        control: The clingo control object that holds the ground program.
        literals: The program literal of each watched atom, in order of grounding.
    """

    def __init__(self, program: str, watched: Iterable[Signature], options: Iterable[str] = ()) -> None:
        self._log = MessageLog()
        self.control = clingo.Control(["--warn=none", *options], logger=self._log.record)
        self.control.enable_cleanup = False  # Cleanup reorders the atoms, and `ground` reads only the new suffix.
        self.literals: dict[Atom, int] = {}
        self._pending_source = f"#show.\n{program}"  # Naming every atom for output takes 10% of the time.
        self._recorded_counts = dict.fromkeys(watched, 0)
        self._batch_count = 0

    def ground(self, facts: str, parts: Iterable[str | int]) -> None:
        """Add `facts`, and ground `parts` with them. An integer t denotes the part `step(t)`."""
        self._batch_count += 1
        facts_part = f"facts{self._batch_count}"
        instances = [(part, []) if isinstance(part, str) else ("step", [clingo.Number(part)]) for part in parts]
        try:
            self.control.add(BASE_PART, [], self._pending_source)
            self.control.add(facts_part, [], facts)
            self.control.ground([(facts_part, []), *instances])
        except RuntimeError as error:
            raise InputError(" ".join(self._log.messages) or str(error)) from None
        self._pending_source = ""
        self._record_new_atoms()

    def add_nogood(self, assignment: Assignment) -> None:
        """Exclude the models in which all the watched atoms of `assignment` have the given truth values."""
        with self.control.backend() as backend:
            backend.add_rule([], self.convert_to_literals(assignment))

    def convert_to_literals(self, assignment: Assignment) -> list[int]:
        """Return the program literals that are true under `assignment`."""
        return [self.literals[atom] if is_true else -self.literals[atom] for atom, is_true in assignment]

    def _record_new_atoms(self) -> None:
        for (name, arity), recorded_count in self._recorded_counts.items():
            atoms = list(self.control.symbolic_atoms.by_signature(name, arity))
            self._recorded_counts[name, arity] = len(atoms)
            for atom in atoms[recorded_count:]:
                self.literals[name, *map(_convert_symbol, atom.symbol.arguments)] = atom.literal


def _convert_symbol(symbol: clingo.Symbol) -> int | str:
    return symbol.number if symbol.type is clingo.SymbolType.Number else str(symbol)
