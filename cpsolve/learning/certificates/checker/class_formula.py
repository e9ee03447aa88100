"""Variables that describe a net, and clauses that hold for every net of a hypothesis class.

Each variable has a key that states its meaning, so that a net determines the value of every variable. The graph of a
net is that of its minimal form.
"""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any

from cpsolve.errors import LimitError
from cpsolve.learning.certificates.checker.claim import Codes
from cpsolve.model import HypothesisClass

MAX_CLAUSES = 5_000_000
TRUE = 1
FALSE = -TRUE


class ClassFormula:
    """A CNF that starts with the bounds of `hypothesis_class`. A `declare_` method returns a literal.

    Attributes:
        variables: The DIMACS variable of each key.
        clauses: The clauses, none of which is empty, is a tautology or repeats a literal.
        edges: The variable of each (parent, child) pair that the class allows.
    """

    def __init__(self, hypothesis_class: HypothesisClass) -> None:
        self.hypothesis_class = hypothesis_class
        self.attributes = hypothesis_class.attributes
        self.variables: dict[tuple[Any, ...], int] = {("true",): TRUE}
        self.clauses = [[TRUE]]
        self._is_edge_allowed = hypothesis_class.compute_allowed_edges()
        if self._is_edge_allowed.sum() > MAX_CLAUSES:
            raise LimitError(f"the class allows more than {MAX_CLAUSES:,} edges")
        self._allowed_parents = [column.nonzero()[0].tolist() for column in self._is_edge_allowed.T]
        self.edges = {
            (parent, child): self.declare_variable("edge", parent, child)
            for child, parents in enumerate(self._allowed_parents)
            for parent in parents
        }
        self._closed_sources: set[int] = set()
        self._add_bounds()

    def declare_variable(self, *key: Any) -> int:
        """Return the variable of `key`. Variables are numbered in the order of their first use."""
        return self.variables.setdefault(key, len(self.variables) + 1)

    def add_clause(self, literals: Iterable[int]) -> None:
        """Add the disjunction of `literals`, unless it is always true."""
        clause = dict.fromkeys(literal for literal in literals if literal != FALSE)
        if TRUE not in clause and not any(-literal in clause for literal in clause):
            self.clauses.append(list(clause) or [FALSE])
        if len(self.clauses) > MAX_CLAUSES:
            raise LimitError(f"the formula has more than {MAX_CLAUSES:,} clauses")

    def get_edge(self, parent: int, child: int) -> int:
        """Return the literal that is true if the net has this edge."""
        return self.edges.get((parent, child), FALSE)

    def declare_flip(self, context: Codes, attribute: int, old_value: int, new_value: int) -> int:
        """Return the literal that is true if `attribute` prefers `new_value` to `old_value` in `context`."""
        if old_value == new_value or attribute not in self.attributes.flippable:
            return FALSE
        if old_value > new_value and not self.hypothesis_class.partial:
            return -self.declare_flip(context, attribute, new_value, old_value)
        parent_values = [0] * len(context)
        for parent in self._allowed_parents[attribute]:
            parent_values[parent] = context[parent]
        key = ("flip", tuple(parent_values), attribute, old_value, new_value)
        if key not in self.variables and self.hypothesis_class.max_tables is not None:
            self.add_clause([-self.declare_variable(*key), self.declare_variable("has rules", attribute)])
        return self.declare_variable(*key)

    def declare_path(self, source: int, target: int) -> int:
        """Return the literal that is true if a directed path of one or more edges leads from `source` to `target`."""
        if source not in self._closed_sources:
            self._closed_sources.add(source)
            self._add_path_clauses(source)
        return self._declare_path_variable(source, target)

    def _declare_path_variable(self, source: int, target: int) -> int:
        is_possible = source != target and self._allowed_parents[target]  # Every class is acyclic.
        return self.declare_variable("path", source, target) if is_possible else FALSE

    def _add_path_clauses(self, source: int) -> None:
        """Add that a path from `source` is an edge, or a path and then an edge."""
        for target, parents in enumerate(self._allowed_parents):
            last_edges = []
            path = self._declare_path_variable(source, target)
            for parent in parents:
                prefix = TRUE if parent == source else self._declare_path_variable(source, parent)
                edge = self.edges[parent, target]
                self.add_clause([-prefix, -edge, path])
                if path != FALSE:
                    last_edges.append(self.declare_conjunction(prefix, edge))
            self.add_clause([-path, *last_edges])

    def declare_conjunction(self, *literals: int) -> int:
        """Return a literal that is true if all `literals` are. Only the implications from it are added."""
        key = ("and", *literals)
        if key not in self.variables:
            for literal in literals:
                self.add_clause([-self.declare_variable(*key), literal])
        return self.variables[key]

    def _add_bounds(self) -> None:
        hypothesis_class = self.hypothesis_class
        for edge in sorted(hypothesis_class.required_edges):
            self.add_clause([self.get_edge(*edge)])
        for attribute, parents in enumerate(self._allowed_parents):
            incoming = [self.edges[parent, attribute] for parent in parents]
            self._add_at_most(("parents", attribute), incoming, hypothesis_class.parent_bound)
            outgoing = [self.edges[attribute, child] for child in self._is_edge_allowed[attribute].nonzero()[0]]
            self._add_at_most(("children", attribute), outgoing, hypothesis_class.child_bound)
        if hypothesis_class.max_edges is not None:
            self._add_at_most(("edges",), list(self.edges.values()), hypothesis_class.max_edges)
        if hypothesis_class.max_tables is not None:
            tables = [self.declare_variable("has rules", attribute) for attribute in self.attributes.flippable]
            self._add_at_most(("tables",), tables, hypothesis_class.max_tables)

    def _add_at_most(self, name: tuple[Any, ...], literals: Sequence[int], bound: int) -> None:
        """Add a sequential counter. `at_least[count]` is true if `count` or more of the literals so far are."""
        if len(literals) <= bound:
            return
        at_least = [TRUE] + [FALSE] * bound
        for index, literal in enumerate(literals):
            self.add_clause([-at_least[bound], -literal])
            next_at_least = [TRUE]
            for count, (one_fewer, as_many) in enumerate(itertools.pairwise(at_least), 1):
                counter = self.declare_variable("count", name, index, count)
                self.add_clause([-as_many, counter])
                self.add_clause([-one_fewer, -literal, counter])
                next_at_least.append(counter)
            at_least = next_at_least
