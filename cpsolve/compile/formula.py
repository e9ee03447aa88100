"""The solver-neutral form of a ground program. Literals are as in DIMACS: variable v is v, and its negation -v."""

from dataclasses import dataclass, field
from typing import NamedTuple

type Term = tuple[int, int]  # (literal, positive weight)


class AtMost(NamedTuple):
    """A pseudo-Boolean constraint: the weights of the true literals in `terms` sum to at most `bound`.

    Attributes:
        terms: (literal, positive weight) pairs.
        bound: The inclusive upper bound.
        condition: A literal that enforces the constraint when true, or None if it always holds.
    """

    terms: list[Term]
    bound: int
    condition: int | None = None


class Arc(NamedTuple):
    """An arc from vertex `tail` to vertex `head` that is present when `literal` is true."""

    literal: int
    tail: int
    head: int


@dataclass
class Formula:
    """Constraints over Boolean variables.

    Attributes:
        variables: The variable count. Variables are numbered from 1.
        clauses: Disjunctions of literals.
        limits: Pseudo-Boolean constraints.
        arcs: An acyclicity constraint: the present arcs form no cycle. Backends receive it as clauses.
    """

    variables: int = 0
    clauses: list[list[int]] = field(default_factory=list)
    limits: list[AtMost] = field(default_factory=list)
    arcs: list[Arc] = field(default_factory=list)

    def add_variable(self) -> int:
        """Return a new variable."""
        self.variables += 1
        return self.variables


def flatten_objective(terms_by_priority: dict[int, list[Term]]) -> list[Term]:
    """Convert a lexicographic objective to a weighted sum, in which each priority outweighs all lower ones."""
    terms: list[Term] = []
    for priority in sorted(terms_by_priority):
        scale = 1 + sum(weight for _, weight in terms)
        terms += [(literal, weight * scale) for literal, weight in terms_by_priority[priority]]
    return terms
