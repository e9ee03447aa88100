"""The CP-net."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
lazy import networkx as nx

from cpsolve.algorithms.graphs import sort_topologically
from cpsolve.errors import InputError
from cpsolve.hooks import net_renderers
from cpsolve.model.attributes import Attributes
from cpsolve.model.rules import Rule, apply_unobserved_rows, build_cpts, describe_unobserved_rows, iter_rules
from cpsolve.model.statements import StatementTable
from cpsolve.model.table import ConditionalPreferenceTable
from cpsolve.model.utility import Utility
from cpsolve.model.validation import validate_document, validate_list, validate_mapping
lazy from cpsolve.model.notation import format_net

NET_FORMAT = "cpsolve.cpnet/1"
_DOCUMENT_KEYS = ("format", "attributes", "context", "numeric", "rules", "unobserved", "completion")


class CPNet:
    """A conditional preference network: immutable, and always in minimal form.

    Two nets are equal when they state the same preferences, in whatever order attributes, values and rules are listed.
    Build one with `from_rules`, `from_dict`, `parse_net` or `read_net`.

    Args:
        attributes: The attributes and their domains.
        tables: The CPT of each finite attribute. That of a context attribute is empty.
        completion: A fitted utility that extends the net.

    Example:
        >>> net = CPNet.from_rules({"main": ["meat", "fish"], "wine": ["red", "white"]}, [
        ...     ("main", {}, ["meat", "fish"]),
        ...     ("wine", {"main": "meat"}, ["red", "white"]),
        ...     ("wine", {"main": "fish"}, ["white", "red"])])
        >>> net.edges, net.size, net.is_complete
        ([('main', 'wine')], 3, True)
    """

    def __init__(
        self, attributes: Attributes, tables: Iterable[ConditionalPreferenceTable], completion: Utility | None = None
    ) -> None:
        self._attributes = attributes
        self._tables = tuple(table.prune_parents() for table in tables)
        self._completion = completion

    @classmethod
    def from_rules(cls, attributes: Mapping[str, Iterable[Any]], rules: Iterable[tuple[str, Any, Any]]) -> Self:
        """Build a net from rules.

        Args:
            attributes: The values of each attribute, or an `Attributes`.
            rules: Triples (attribute, condition, values from best to worst).

        Returns:
            The net in minimal form.

        Raises:
            InputError: If a rule is invalid, or two rules order a pair of values both ways.

        Example:
            >>> print(CPNet.from_rules({"main": ["meat", "fish"]}, [("main", {}, ["fish", "meat"])]))
            main: fish > meat
        """
        attributes = Attributes.coerce(attributes)
        try:
            triples = [Rule(*rule) for rule in rules]
        except TypeError:
            raise InputError("each rule must be a triple (attribute, conditions, values from best to worst)") from None
        return cls(attributes, build_cpts(attributes, triples))

    @classmethod
    def from_dict(cls, document: Mapping[str, Any], locations: Sequence[str] | None = None) -> Self:
        """Build a net from its JSON form, `cpsolve.cpnet/1`.

        Args:
            document: What `to_dict` returns. The key `format` is optional.
            locations: What an error message calls each rule, such as "line 3". By default, rules are numbered.

        Returns:
            The net, with the document's completion if it has one.

        Raises:
            InputError: If the document is invalid, or two rules order a pair of values both ways.

        Example:
            >>> rule = {"attribute": "main", "order": ["fish", "meat"]}
            >>> CPNet.from_dict({"attributes": {"main": ["meat", "fish"]}, "rules": [rule]})
            <CPNet: 1 attributes, 0 edges, 1 rows>
        """
        validate_mapping(validate_document(document, NET_FORMAT), "the document", _DOCUMENT_KEYS)
        attributes = Attributes.from_dict(document)
        tables = build_cpts(attributes, validate_list(document.get("rules"), "'rules'"), locations)
        net = cls(attributes, apply_unobserved_rows(attributes, tables, document.get("unobserved", ())))
        if document.get("completion") is not None:
            net._completion = Utility.from_dict(document["completion"], attributes, net.tables)
        return net

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON form, which `from_dict` reads."""
        document = {"format": NET_FORMAT, **self.attributes.to_dict(), "rules": [rule._asdict() for rule in self.rules]}
        if unobserved := describe_unobserved_rows(self.attributes, self.tables):
            document["unobserved"] = unobserved
        if self.completion is not None:
            document["completion"] = self.completion.to_dict(self.attributes, self.tables)
        return document

    @property
    def attributes(self) -> Attributes:
        """The attributes and their domains."""
        return self._attributes

    @property
    def tables(self) -> tuple[ConditionalPreferenceTable, ...]:
        """The CPT of each finite attribute."""
        return self._tables

    @property
    def completion(self) -> Utility | None:
        """The fitted utility that extends the net, if any."""
        return self._completion

    @property
    def rules(self) -> list[Rule]:
        """Rules that define the net."""
        return [
            rule
            for attribute, table in enumerate(self.tables)
            for rule in iter_rules(self.attributes, attribute, table)
        ]

    @cached_property
    def parent_sets(self) -> tuple[tuple[int, ...], ...]:
        """The indices of each finite attribute's parents."""
        return tuple(table.parents for table in self.tables)

    @cached_property
    def topological_order(self) -> list[int] | None:
        """The attribute indices with parents before children, or None for a cyclic net."""
        return sort_topologically(self.parent_sets)

    @property
    def edges(self) -> list[tuple[str, str]]:
        """The (parent, child) pairs of the dependency graph."""
        return [(parent, child) for child in self.attributes for parent in self.parents(child)]

    @property
    def graph(self) -> nx.DiGraph:
        """The dependency graph, as a new NetworkX graph."""
        graph: nx.DiGraph = nx.DiGraph()
        graph.add_nodes_from([*self.attributes, *self.attributes.numeric])
        graph.add_edges_from(self.edges)
        return graph

    @property
    def size(self) -> int:
        """The number of CPT rows that order at least one pair of values."""
        return sum(int(table.rows.any(axis=(1, 2)).sum()) for table in self.tables)

    @property
    def is_acyclic(self) -> bool:
        """Whether the dependency graph has no directed cycle."""
        return self.topological_order is not None

    @cached_property
    def is_complete(self) -> bool:
        """Whether every CPT row is a total order. Context attributes are exempt."""
        return all(self.tables[attribute].is_complete for attribute in self.attributes.flippable)

    def parents(self, attribute: str) -> tuple[str, ...]:
        """Return the names of the parents of `attribute`.

        Raises:
            InputError: If the net has no such attribute.
        """
        if attribute in self.attributes.numeric:
            return ()
        parent_indices = self.parent_sets[self.attributes.get_index(attribute)]
        return tuple(self.attributes.names[parent] for parent in parent_indices)

    def iter_statement_tables(self) -> Iterator[StatementTable]:
        """Yield one statement table for each finite attribute, in attribute order."""
        for attribute, table in enumerate(self.tables):
            yield StatementTable(attribute, table.parents, table.prefers)

    def align_to(self, attributes: Attributes) -> CPNet:
        """Return the same preferences over `attributes`, which has the same names and values in any order."""
        if attributes == self.attributes:
            return self
        self.attributes.require_equivalent(attributes)
        return CPNet(attributes, (self._align_table(attributes, name) for name in attributes))

    def _align_table(self, attributes: Attributes, name: str) -> ConditionalPreferenceTable:
        table = self.tables[self.attributes.get_index(name)]
        old_parents = self.parents(name)
        new_parents = sorted(old_parents, key=attributes.get_index)

        def reorder_axes(array: np.ndarray) -> np.ndarray:
            array = array.transpose([*map(old_parents.index, new_parents), *range(len(old_parents), array.ndim)])
            for axis, axis_name in enumerate([*new_parents, name, name][: array.ndim]):
                attribute = self.attributes.get_index(axis_name)
                array = array.take(
                    [self.attributes.get_code(attribute, value) for value in attributes[axis_name]], axis
                )
            return array

        parents = tuple(map(attributes.get_index, new_parents))
        unobserved = None if table.unobserved is None else reorder_axes(table.unobserved)
        return ConditionalPreferenceTable(parents, reorder_axes(table.prefers), unobserved)

    @cached_property
    def _hash(self) -> int:
        sorted_domains = {name: sorted(self.attributes[name]) for name in sorted(self.attributes)}
        canonical_attributes = Attributes(sorted_domains, self.attributes.context, self.attributes.numeric)
        return hash(self.align_to(canonical_attributes).tables)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, CPNet):
            return NotImplemented
        if self.attributes.describe_difference(other.attributes):
            return False
        return self.tables == other.align_to(self.attributes).tables

    def __hash__(self) -> int:
        return self._hash

    def __reduce__(self) -> tuple[Any, ...]:
        return CPNet, (self.attributes, self.tables, self.completion)

    def __str__(self) -> str:
        return format_net(self)

    def __repr__(self) -> str:
        attribute_count = len(self.attributes) + len(self.attributes.numeric)
        return f"<CPNet: {attribute_count} attributes, {len(self.edges)} edges, {self.size} rows>"

    def _repr_svg_(self) -> str | None:
        """Return the picture that a notebook shows."""
        return net_renderers["svg"](self)


def require_net(net: object) -> None:
    """Raise an `InputError` unless `net` is a `CPNet`."""
    if not isinstance(net, CPNet):
        advice = "a result's .net" if hasattr(net, "net") else "what read_net or CPNet.from_dict returns"
        raise InputError(f"expected a net, not {type(net).__name__}; pass {advice}")
