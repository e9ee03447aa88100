"""The graph part of an encoding: arcs, the structure, and the bounds of the hypothesis class."""

import numpy as np

from cpsolve.compile.program import ProgramBuilder
from cpsolve.model import HypothesisClass, Structure

_STRUCTURE_TEMPLATES = {
    Structure.SEPARABLE: ["separable"],
    Structure.CHAIN: ["acyclic", "tree", "chain"],
    Structure.TREE: ["acyclic", "tree"],
    Structure.POLYTREE: ["acyclic", "polytree"],
    Structure.SINGLY_CONNECTED: ["acyclic", "singly-connected"],
    Structure.ACYCLIC: ["acyclic"],
}
_ANCESTRY_TEMPLATE = "net/ancestry"
_ANCESTRY_RULES_PER_ATTRIBUTE_AND_EDGE = 6


class GraphPart:
    """Adds arc/2 to `program`, restricted to the graphs of `hypothesis_class` within `allowed_edges`.

    Attributes:
        allowed_edges: Boolean matrix of shape (attribute_count, attribute_count), indexed by [parent, child].
        edges: The allowed (parent, child) pairs in lexicographic order.
    """

    def __init__(self, program: ProgramBuilder, hypothesis_class: HypothesisClass, allowed_edges: np.ndarray) -> None:
        self._program = program
        self.allowed_edges = allowed_edges
        self.edges: list[list[int]] = np.argwhere(allowed_edges).tolist()
        program.include_template("net/graph")
        for name in _STRUCTURE_TEMPLATES[hypothesis_class.structure]:
            program.include_template(f"structure/{name}")
        program.watch("arc", 2)
        mean_degree = len(self.edges) // max(1, len(allowed_edges))
        program.estimated_rule_count += len(self.edges) * (2 + mean_degree // 2)
        self._add_class_facts(hypothesis_class)
        if hypothesis_class.structure is Structure.SINGLY_CONNECTED:
            self.include_ancestry()

    def include_ancestry(self) -> None:
        """Add reaches/2, the transitive closure of arc/2."""
        if not self._program.has_template(_ANCESTRY_TEMPLATE):
            self._program.include_template(_ANCESTRY_TEMPLATE)
            pair_count = len(self.allowed_edges) * len(self.edges)
            self._program.estimated_rule_count += _ANCESTRY_RULES_PER_ATTRIBUTE_AND_EDGE * pair_count

    def _add_class_facts(self, hypothesis_class: HypothesisClass) -> None:
        program = self._program
        attributes = hypothesis_class.attributes
        for attribute, domain_size in enumerate(attributes.sizes):
            program.add_fact("domain_size", attribute, domain_size)
        for attribute in attributes.flippable:
            program.add_fact("flippable", attribute)
        for edge in self.edges:
            program.add_fact("allowed_arc", *edge)
        for required_edge in sorted(hypothesis_class.required_edges):
            program.add_fact("required_arc", *required_edge)
        for name, bound in collect_bounds(hypothesis_class).items():
            program.add_fact(name, min(bound, len(attributes) ** 2))  # clingo's integers have 32 bits.
        if not hypothesis_class.partial:
            program.add_fact("complete")


def collect_bounds(hypothesis_class: HypothesisClass) -> dict[str, int]:
    """Return the numeric bounds that are set, by option name."""
    bounds = {
        "max_parents": hypothesis_class.max_parents,
        "max_children": hypothesis_class.max_children,
        "max_edges": hypothesis_class.max_edges,
        "max_tables": hypothesis_class.max_tables,
    }
    return {name: bound for name, bound in bounds.items() if bound is not None}
