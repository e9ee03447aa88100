"""Hypothesis classes of nets, and the names of the three semantics of "a net fits the data"."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Self

import numpy as np

from cpsolve.algorithms import graphs
from cpsolve.errors import InputError, add_error_location
from cpsolve.model.attributes import Attributes
from cpsolve.model.net import CPNet
from cpsolve.model.validation import validate_choice, validate_count, validate_list

type Edge = tuple[int, int]
"""The attribute indices (parent, child)."""


class Semantics(StrEnum):
    """When a net fits a set of comparisons.

    Attributes:
        IMPLICATIVE: The better outcome dominates the worse in every true comparison, and in no false one.
        WEAK: In no comparison does the worse outcome dominate the better.
        STRONG: One linear order extends both the net and all comparisons.
    """

    IMPLICATIVE = "implicative"
    WEAK = "weak"
    STRONG = "strong"


class Structure(StrEnum):
    """A class of dependency graphs. Each includes those before it.

    Attributes:
        SEPARABLE: No edges.
        CHAIN: At most one parent and one child for each attribute.
        TREE: At most one parent for each attribute.
        POLYTREE: No cycle, even when directions are ignored.
        SINGLY_CONNECTED: At most one directed path between two attributes.
        ACYCLIC: No directed cycle.
    """

    SEPARABLE = "separable"
    CHAIN = "chain"
    TREE = "tree"
    POLYTREE = "polytree"
    SINGLY_CONNECTED = "singly-connected"
    ACYCLIC = "acyclic"


_IMPLIED_MAX_PARENTS = {Structure.SEPARABLE: 0, Structure.CHAIN: 1, Structure.TREE: 1}
_IMPLIED_MAX_CHILDREN = {Structure.SEPARABLE: 0, Structure.CHAIN: 1}


@dataclass(frozen=True)
class HypothesisClass:
    """A set of acyclic nets over `attributes`. `net in hypothesis_class` tests membership.

    The fields are the options of `solve` with the same names. A bound of None means no bound.
    """

    attributes: Attributes
    structure: Structure = Structure.ACYCLIC
    max_parents: int | None = None
    max_children: int | None = None
    max_tables: int | None = None
    partial: bool = False
    required_edges: frozenset[Edge] = frozenset()
    forbidden_edges: frozenset[Edge] = frozenset()
    max_edges: int | None = None

    @classmethod
    def from_options(
        cls,
        attributes: Attributes,
        structure: str = "acyclic",
        *,
        max_parents: int | None = None,
        max_children: int | None = None,
        max_tables: int | None = None,
        max_edges: int | None = None,
        partial: bool = False,
        required_edges: Any = (),
        forbidden_edges: Any = (),
    ) -> Self:
        """Validate a user's options, in which edges are pairs of attribute names."""
        if max_tables is not None and not partial:
            raise InputError("max_tables needs partial=True: in a complete net every attribute has a table")
        return cls(
            attributes,
            structure=validate_choice(structure, Structure, "structure"),
            max_parents=_validate_bound(max_parents, "max_parents"),
            max_children=_validate_bound(max_children, "max_children"),
            max_tables=_validate_bound(max_tables, "max_tables"),
            partial=bool(partial),
            required_edges=_encode_edges(attributes, required_edges, "required_edges"),
            forbidden_edges=_encode_edges(attributes, forbidden_edges, "forbidden_edges"),
            max_edges=_validate_bound(max_edges, "max_edges"),
        )

    def to_options(self) -> dict[str, Any]:
        """Return the keywords that `from_options` reads, with values in JSON form."""
        names = self.attributes.names
        return {
            "structure": self.structure,
            "max_parents": self.max_parents,
            "max_children": self.max_children,
            "max_tables": self.max_tables,
            "max_edges": self.max_edges,
            "partial": self.partial,
            "required_edges": [[names[parent], names[child]] for parent, child in sorted(self.required_edges)],
            "forbidden_edges": [[names[parent], names[child]] for parent, child in sorted(self.forbidden_edges)],
        }

    @property
    def parent_bound(self) -> int:
        """The maximum in-degree that the structure and the options together allow."""
        if self.max_children == 0 or self.max_edges == 0:
            return 0
        return self._combine_bounds(self.max_parents, _IMPLIED_MAX_PARENTS.get(self.structure))

    @property
    def child_bound(self) -> int:
        """The maximum out-degree that the structure and the options together allow."""
        return self._combine_bounds(self.max_children, _IMPLIED_MAX_CHILDREN.get(self.structure))

    def compute_allowed_edges(self) -> np.ndarray:
        """Return the Boolean matrix, indexed [parent, child], of the edges that are each allowed in isolation."""
        attribute_count = len(self.attributes)
        is_allowed = np.zeros((attribute_count, attribute_count), bool)
        if self.parent_bound:
            is_allowed[:, self.attributes.flippable] = np.array(self.attributes.sizes)[:, None] > 1
            np.fill_diagonal(is_allowed, val=False)
            for edge in self.forbidden_edges:
                is_allowed[edge] = False
        return is_allowed

    def list_required_parents(self) -> list[tuple[int, ...]]:
        """Return the required parents of each attribute, ascending."""
        parents: list[tuple[int, ...]] = [() for _ in self.attributes]
        for parent, child in sorted(self.required_edges):
            parents[child] += (parent,)
        return parents

    def admits_graph(self, parents: graphs.Parents) -> bool:
        """Return whether the dependency graph `parents` satisfies the structure, the bounds and the edge lists."""
        edges = {(parent, child) for child, parent_set in enumerate(parents) for parent in parent_set}
        if not self.required_edges <= edges or self.forbidden_edges & edges:
            return False
        if self.max_edges is not None and len(edges) > self.max_edges:
            return False
        if max(map(len, parents), default=0) > self.parent_bound:
            return False
        if max(map(len, graphs.compute_children(parents)), default=0) > self.child_bound:
            return False
        order = graphs.sort_topologically(parents)
        if order is None:
            return False
        if self.structure is Structure.POLYTREE:
            return graphs.is_polytree(parents)
        return self.structure is not Structure.SINGLY_CONNECTED or graphs.is_singly_connected(parents, order)

    def _combine_bounds(self, *bounds: int | None) -> int:
        other_attribute_count = max(len(self.attributes) - 1, 0)
        return min(bound for bound in (other_attribute_count, *bounds) if bound is not None)

    def __contains__(self, net: CPNet) -> bool:
        if self.max_tables is not None and sum(table.prefers.any() for table in net.tables) > self.max_tables:
            return False
        return (self.partial or net.is_complete) and self.admits_graph(net.parent_sets)


def _validate_bound(value: object, option_name: str) -> int | None:
    return None if value is None else validate_count(value, option_name)


def _encode_edges(attributes: Attributes, pairs: object, option_name: str) -> frozenset[Edge]:
    edges = set()
    with add_error_location(option_name):
        for pair in validate_list(() if pairs is None else pairs, "the edges"):
            names = validate_list(pair, "an edge")
            if len(names) != 2 or names[0] == names[1]:
                raise InputError(f"an edge is a pair of two attributes (parent, child), not {pair!r}")
            edges.add((attributes.get_index(names[0]), attributes.get_index(names[1])))
    return frozenset(edges)
