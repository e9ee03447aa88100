"""The interface between the search and a user's constraints. Literals are non-zero integers, negated by their sign."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

from cpsolve.model import Attributes
from cpsolve.runtime.deadline import Deadline


class Constraints(ABC):
    """A user's problem, with its variables bound to attribute values. Searching never changes it."""

    @abstractmethod
    def open_solver(
        self, attributes: Attributes, fixed_codes: Mapping[int, int], deadline: Deadline
    ) -> AbstractContextManager[FeasibilitySolver]:
        """Load the problem into a new solver. The attributes in `fixed_codes` need no binding."""


class BranchingControl(Protocol):
    """Control over the order of a solver's decisions."""

    max_preferred_literals: int

    def set_preferred_literals(self, literals: Sequence[int]) -> None:
        """Decide each of `literals` as true, in order, before all others. An empty list restores the default."""

    def find_first_outcome(self, deadline: Deadline) -> list[int] | None:
        """Return the value codes of the first model that a conflict-limited search finds, or None."""


class FeasibilitySolver(ABC):
    """An incremental solver with a private copy of the user's constraints.

    Attributes:
        value_literals: `value_literals[attribute][value]` is true in the models where the attribute has that value.
        branching: None unless the solver can follow a given decision order.
    """

    value_literals: list[list[int]]
    branching: BranchingControl | None = None

    @abstractmethod
    def add_variable(self) -> int:
        """Create an unconstrained variable, and return its positive literal."""

    @abstractmethod
    def add_clause(self, literals: Sequence[int]) -> None:
        """Add the disjunction of `literals`."""

    @abstractmethod
    def solve(self, assumptions: Sequence[int], deadline: Deadline) -> bool:
        """Return whether a model satisfies `assumptions`, or raise `DeadlineExceededError`."""

    @abstractmethod
    def get_core(self) -> Sequence[int]:
        """Return an unsatisfiable subset of the assumptions of the last `solve`, which returned False."""

    @abstractmethod
    def find_solution(self, assumptions: Sequence[int], deadline: Deadline) -> Any:
        """Return the `Choice.solution` for `assumptions` that fix a feasible outcome."""

    def bind_values(self, attributes: Attributes, bound_literals: Sequence[Mapping[int, int]]) -> None:
        """Set `value_literals`, and require each attribute to have exactly one value.

        Args:
            attributes: The net's attributes.
            bound_literals: For each attribute, the user's literals by value code. Other values get new variables.
        """
        self.value_literals = []
        for domain_size, literals_by_value in zip(attributes.sizes, bound_literals):
            if domain_size == 2 and len(literals_by_value) == 1:
                ((value, literal),) = literals_by_value.items()
                literals = [literal, -literal] if value == 0 else [-literal, literal]
            else:
                literals = [literals_by_value.get(value) or self.add_variable() for value in range(domain_size)]
                self._add_exactly_one(literals)
            self.value_literals.append(literals)

    def _add_exactly_one(self, literals: Sequence[int]) -> None:
        """Add a sequential-counter encoding, in which `any_earlier` is implied by each earlier literal."""
        self.add_clause(literals)
        any_earlier = literals[0]
        for index in range(1, len(literals)):
            literal = literals[index]
            self.add_clause([-any_earlier, -literal])
            if index < len(literals) - 1:
                any_so_far = self.add_variable()
                self.add_clause([-any_earlier, any_so_far])
                self.add_clause([-literal, any_so_far])
                any_earlier = any_so_far
