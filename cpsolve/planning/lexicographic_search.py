"""The lexicographically first feasible outcome, found by solving under assumptions."""

from collections.abc import Sequence

from cpsolve.planning.constraints import FeasibilitySolver
from cpsolve.planning.domain_heuristic import DomainHeuristic
from cpsolve.reasoning.enumeration import LexicographicEnumerator
from cpsolve.runtime.deadline import Deadline


class LexicographicSearch:
    """Advances an enumerator to the next feasible outcome. Clauses may be added to the solver between searches.

    Invariant: no outcome before the enumerator's current one is feasible. The core of an infeasible outcome gives an
    infeasible prefix of it, which the enumerator skips. When that exhausts an attribute's values, the shortest
    infeasible prefix is found by bisection, which keeps the number of solver calls polynomial.
    """

    def __init__(self, enumerator: LexicographicEnumerator, solver: FeasibilitySolver) -> None:
        self._enumerator = enumerator
        self._solver = solver
        self._heuristic = DomainHeuristic(enumerator, solver, solver.branching) if solver.branching else None
        self._solver_call_count = 0

    def find_first_feasible(self, deadline: Deadline) -> list[int] | None:
        """Return the value codes of the first feasible outcome, or None if there is none."""
        if self._heuristic:
            codes = self._heuristic.find_first_feasible(self._solver_call_count, deadline)
            if codes is not None:
                return codes  # The enumerator stays behind, which preserves the invariant.
        return self._enumerator.codes if self._advance_to_feasible(deadline) else None

    def build_assumptions(self, codes: Sequence[int], prefix: Sequence[int] = ()) -> list[int]:
        """Return the literals of the outcome `codes` in enumeration order, reusing the known first ones, `prefix`."""
        value_literals = self._solver.value_literals
        remaining_attributes = self._enumerator.order[len(prefix) :]
        return [*prefix, *[value_literals[attribute][codes[attribute]] for attribute in remaining_attributes]]

    def _advance_to_feasible(self, deadline: Deadline) -> bool:
        """Advance the enumerator until its outcome is feasible, and return False if no outcome is."""
        feasible_length = -1  # The length of a prefix that is known to be feasible.
        assumptions = self.build_assumptions(self._enumerator.codes)
        while True:
            infeasible_length = self._find_infeasible_prefix(assumptions, deadline)
            if infeasible_length is None:
                return True
            if infeasible_length and self._enumerator.is_last_value(infeasible_length - 1):
                infeasible_length = self._minimize_prefix(assumptions, feasible_length, infeasible_length, deadline)
                feasible_length = infeasible_length - 1
            if infeasible_length == 0:
                return False
            self._enumerator.advance(infeasible_length - 1)
            assumptions = self.build_assumptions(self._enumerator.codes, assumptions[: infeasible_length - 1])

    def _find_infeasible_prefix(self, assumptions: list[int], deadline: Deadline) -> int | None:
        """Return the length of the shortest prefix that contains the solver's core, or None if there is a model."""
        self._solver_call_count += 1
        if self._solver.solve(assumptions, deadline):
            return None
        uncovered = set(self._solver.get_core())
        length = 0
        while uncovered:
            uncovered.discard(assumptions[length])
            length += 1
        return length

    def _minimize_prefix(
        self, assumptions: list[int], feasible_length: int, infeasible_length: int, deadline: Deadline
    ) -> int:
        """Return the length of the shortest infeasible prefix, by bisection between the two known lengths."""
        probe_length = infeasible_length - 1
        while infeasible_length - feasible_length > 1:
            core_length = self._find_infeasible_prefix(assumptions[:probe_length], deadline)
            if core_length is None:
                feasible_length = probe_length
            else:
                infeasible_length = core_length
            # A core that is shorter than the probe is often minimal, so test that before bisecting further.
            has_backjumped = infeasible_length < probe_length
            probe_length = infeasible_length - 1 if has_backjumped else (feasible_length + infeasible_length) // 2
        return infeasible_length
