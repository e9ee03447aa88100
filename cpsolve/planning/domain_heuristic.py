"""The lexicographically first feasible outcome, found in one call to a solver that follows a decision order."""

import itertools
import math

from cpsolve.planning.constraints import BranchingControl, FeasibilitySolver
from cpsolve.reasoning.enumeration import LexicographicEnumerator
from cpsolve.runtime.deadline import Deadline

CLAUSES_PER_SOLVER_CALL = 4  # Adding this many clauses takes about as long as one call to the solver.


class DomainHeuristic:
    """Makes the solver branch in enumeration order, so that its first model is the first feasible outcome.

    A preferred literal implies that an attribute has the value of one rank in its active CPT row. The solver falsifies
    such a literal only if the earlier ones rule it out. A fixed decision order is slow on hard problems, so the
    heuristic is disabled after the first search that reaches its conflict limit.
    """

    def __init__(
        self, enumerator: LexicographicEnumerator, solver: FeasibilitySolver, branching: BranchingControl
    ) -> None:
        self._enumerator = enumerator
        self._solver = solver
        self._branching = branching
        domain_sizes = enumerator.net.attributes.sizes
        parent_sets = enumerator.net.parent_sets
        # The last rank needs no literal.
        self._literal_counts = {
            attribute: domain_sizes[attribute] - 1
            for attribute in enumerator.order
            if attribute not in enumerator.fixed_codes
        }
        self._clause_count = sum(
            literal_count * math.prod(domain_sizes[parent] for parent in parent_sets[attribute])
            for attribute, literal_count in self._literal_counts.items()
        )
        self._is_installed = False
        self._is_enabled = 0 < sum(self._literal_counts.values()) <= branching.max_preferred_literals

    def find_first_feasible(self, solver_call_count: int, deadline: Deadline) -> list[int] | None:
        """Return the value codes of the first feasible outcome, or None if the heuristic does not find it.

        It is installed only once the `solver_call_count` calls without it have cost as much as its clauses will.
        """
        if not self._is_enabled or solver_call_count * CLAUSES_PER_SOLVER_CALL < self._clause_count:
            return None
        if not self._is_installed:
            preferred_literals = []
            for attribute in self._literal_counts:
                preferred_literals += self._add_preferred_literals(attribute, deadline)
            self._branching.set_preferred_literals(preferred_literals)
            self._is_installed = True
        codes = self._branching.find_first_outcome(deadline)
        if codes is None:
            self._branching.set_preferred_literals([])
            self._is_enabled = False
        return codes

    def _add_preferred_literals(self, attribute: int, deadline: Deadline) -> list[int]:
        """Define and return the preferred literals of `attribute`, best rank first."""
        solver = self._solver
        preferred_literals = [solver.add_variable() for _ in range(self._literal_counts[attribute])]
        parents = self._enumerator.net.parent_sets[attribute]
        contexts = itertools.product(*(solver.value_literals[parent] for parent in parents))
        for cpt_row, context in enumerate(contexts):
            deadline.check()
            negated_context = [-literal for literal in context]
            for preferred, value in zip(preferred_literals, self._enumerator.get_value_order(attribute, cpt_row)):
                solver.add_clause([-preferred, *negated_context, solver.value_literals[attribute][value]])
        return preferred_literals
