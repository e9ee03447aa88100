"""Clauses that exclude outcomes which a known outcome dominates."""

import itertools

import numpy as np

from cpsolve.algorithms.graphs import compute_children
from cpsolve.model import CPNet
from cpsolve.planning.constraints import FeasibilitySolver


class DominanceNogoods:
    """Excludes, with one clause, a set of outcomes that a reference outcome equals or dominates.

    An outcome is excluded if each value in which it differs is worse than the reference value, either in its own
    context or in the reference outcome's. So the clause is a disjunction of escape literals: each implies that an
    attribute has a value that is worse in neither context.
    """

    def __init__(self, net: CPNet, solver: FeasibilitySolver) -> None:
        self._solver = solver
        self._statement_tables = list(net.iter_statement_tables())
        self._children = compute_children(net.parent_sets)
        self._escape_literals: dict[tuple[int, int, int], int] = {}
        self._added_clauses: set[frozenset[int]] = set()
        # The last clause is kept by attribute, because consecutive reference outcomes differ little.
        self._last_reference = np.full(len(self._statement_tables), -1)
        self._last_literals: dict[int, list[int]] = {}

    def exclude_dominated(self, references: np.ndarray) -> None:
        """Add the clause of each outcome, unless the clause of the preceding one subsumes it.

        Args:
            references: Value codes of shape (outcome_count, attribute_count).
        """
        previous_clause = None
        for reference in references:
            clause = self._build_clause(reference)
            is_subsumed = previous_clause is not None and previous_clause <= clause
            if not is_subsumed and clause not in self._added_clauses:
                self._added_clauses.add(clause)
                self._solver.add_clause(list(clause))
            previous_clause = clause

    def _build_clause(self, reference: np.ndarray) -> frozenset[int]:
        codes = reference.tolist()
        changed = (reference != self._last_reference).nonzero()[0].tolist()
        affected = {attribute for parent in changed for attribute in (parent, *self._children[parent])}
        for attribute in affected:
            table = self._statement_tables[attribute]
            reference_value = codes[attribute]
            context = [codes[parent] for parent in table.parents]
            is_worse_by_value = table.prefers[*context, reference_value].tolist()
            self._last_literals[attribute] = [
                self._get_escape_literal(attribute, value, reference_value)
                for value, is_worse in enumerate(is_worse_by_value)
                if value != reference_value and not is_worse
            ]
        self._last_reference = reference
        return frozenset(itertools.chain.from_iterable(self._last_literals.values()))

    def _get_escape_literal(self, attribute: int, value: int, reference_value: int) -> int:
        key = attribute, value, reference_value
        if key not in self._escape_literals:
            self._escape_literals[key] = self._define_escape_literal(attribute, value, reference_value)
        return self._escape_literals[key]

    def _define_escape_literal(self, attribute: int, value: int, reference_value: int) -> int:
        """Return a literal that implies that `attribute` has `value` where `reference_value` is not better."""
        solver = self._solver
        table = self._statement_tables[attribute]
        value_literal = solver.value_literals[attribute][value]
        is_worse_by_context = table.prefers[..., reference_value, value].ravel().tolist()
        if not any(is_worse_by_context):
            return value_literal
        escape_literal = solver.add_variable()
        solver.add_clause([-escape_literal, value_literal])
        contexts = itertools.product(*(solver.value_literals[parent] for parent in table.parents))
        for context in itertools.compress(contexts, is_worse_by_context):
            solver.add_clause([-escape_literal, *(-literal for literal in context)])
        return escape_literal
