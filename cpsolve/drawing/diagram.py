"""The content of a picture before layout: labeled nodes and directed edges."""

import itertools
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

import numpy as np
lazy import networkx as nx

from cpsolve.drawing.labels import format_chains, format_list, format_name
from cpsolve.errors import LimitError
from cpsolve.model import Attributes, ConditionalPreferenceTable, CPNet
from cpsolve.model.notation import format_outcome
from cpsolve.model.rules import iter_rules
lazy from cpsolve.reasoning.dominance import get_engine

MAX_DRAWN_ATTRIBUTES = 300
MAX_DRAWN_EDGES = 1_000
MAX_DRAWN_OUTCOMES = 128
MAX_DRAWN_LINES = 20_000
MAX_ATTRIBUTES_WITH_CPTS = 60
_MAX_DISPLAYED_ROWS = 16
_MAX_DISPLAYED_PARENTS = 6
_MAX_INLINE_OUTCOME_LENGTH = 14


class NodeKind(Enum):
    """The role of a node, which determines its colors."""

    PLAIN = auto()
    CONTEXT = auto()
    NUMERIC = auto()
    UNDOMINATED = auto()
    CYCLE = auto()


@dataclass(frozen=True)
class DiagramNode:
    """A box with a title, an optional table and an optional note. Displayed text may contain line feeds.

    Attributes:
        key: The unique, unformatted name of the node.
        title: The text at the top.
        kind: The role of the node.
        heading: The column headings of the table.
        rows: The cells of the table.
        note: The text at the bottom.
    """

    key: str
    title: str
    kind: NodeKind = NodeKind.PLAIN
    heading: tuple[str, ...] = ()
    rows: tuple[tuple[str, ...], ...] = ()
    note: str = ""


class Diagram(NamedTuple):
    """Nodes, edges as (source, target) indices into `nodes`, whether the edges point upward, and a caption."""

    nodes: list[DiagramNode]
    edges: list[tuple[int, int]]
    points_upward: bool = False
    caption: str = ""

    def list_texts(self) -> list[str]:
        """Return all displayed text."""
        texts = [self.caption]
        for node in self.nodes:
            texts += [node.title, *node.heading, *itertools.chain.from_iterable(node.rows), node.note]
        return texts


def build_net_diagram(net: CPNet, *, show_cpts: bool | None) -> Diagram:
    """Return the dependency graph of `net`. If `show_cpts` is None, the CPTs are shown unless the net is large."""
    attributes = net.attributes
    attribute_count = len(attributes) + len(attributes.numeric)
    edges = [(parent, child) for child, parents in enumerate(net.parent_sets) for parent in parents]
    if attribute_count > MAX_DRAWN_ATTRIBUTES or len(edges) > MAX_DRAWN_EDGES:
        raise LimitError(
            f"a picture holds at most {MAX_DRAWN_ATTRIBUTES} attributes and {MAX_DRAWN_EDGES:,} edges, "
            f"and this net has {attribute_count:,} and {len(edges):,}"
        )
    if show_cpts is None:
        show_cpts = attribute_count <= MAX_ATTRIBUTES_WITH_CPTS
    nodes = []
    line_count = 0
    for attribute, (name, domain) in enumerate(attributes.items()):
        if name in attributes.context:
            note = format_list(domain, "context:") if show_cpts else ""
            nodes.append(DiagramNode(name, format_name(name), NodeKind.CONTEXT, note=note))
        elif show_cpts:
            nodes.append(_build_cpt_node(attributes, attribute, net.tables[attribute]))
        else:
            nodes.append(DiagramNode(name, format_name(name)))
        line_count += sum(row[-1].count("\n") + 1 for row in nodes[-1].rows)
        if line_count > MAX_DRAWN_LINES:
            raise LimitError(
                f"the tables have more than the limit of {MAX_DRAWN_LINES:,} lines; "
                "omit them with --no-tables (tables=False)"
            )
    for name, direction in attributes.numeric.items():
        nodes.append(DiagramNode(name, format_name(name), NodeKind.NUMERIC, note=f"{direction} is better"))
    return Diagram(nodes, edges)


def _build_cpt_node(attributes: Attributes, attribute: int, cpt: ConditionalPreferenceTable) -> DiagramNode:
    name = attributes.names[attribute]
    row_count = len(cpt.rows)
    if len(cpt.parents) > _MAX_DISPLAYED_PARENTS:
        return DiagramNode(name, format_name(name), note=f"{row_count:,} rows over {len(cpt.parents)} parents")
    displayed_count = row_count if row_count <= _MAX_DISPLAYED_ROWS else _MAX_DISPLAYED_ROWS // 2
    assignments = itertools.product(*(attributes.domains[parent] for parent in cpt.parents))
    rows = []
    for index, assignment in enumerate(itertools.islice(assignments, displayed_count)):
        order = _format_cpt_row(attributes, attribute, cpt.rows[index])
        if cpt.unobserved is not None and cpt.unobserved.flat[index]:
            order += " (no data)"
        rows.append((*map(format_name, assignment), order))
    heading = (*(format_name(attributes.names[parent]) for parent in cpt.parents), "order") if cpt.parents else ()
    note = f"… and {row_count - displayed_count:,} more rows" if displayed_count < row_count else ""
    return DiagramNode(name, format_name(name), heading=heading, rows=tuple(rows), note=note)


def _format_cpt_row(attributes: Attributes, attribute: int, prefers: np.ndarray) -> str:
    """Format the partial order `prefers`, of shape (domain_size, domain_size), as chains."""
    rules = iter_rules(attributes, attribute, ConditionalPreferenceTable((), prefers))
    return format_chains(rule.order for rule in rules) or "no preference"


def build_outcome_diagram(net: CPNet) -> Diagram:
    """Return the Hasse diagram of dominance, with one node for each strongly connected set of outcomes."""
    attributes = net.attributes
    if attributes.outcome_count > MAX_DRAWN_OUTCOMES:
        raise LimitError(
            f"the order of outcomes is drawn for at most {MAX_DRAWN_OUTCOMES} of them, and this net has more"
        )
    engine = get_engine(net)
    improving_steps: nx.DiGraph = nx.DiGraph()
    for outcome in itertools.product(*map(range, attributes.sizes)):
        improving_steps.add_node(outcome)
        improving_steps.add_edges_from((outcome, successor) for successor in engine.iter_successors(outcome))
    components = sorted(map(sorted, nx.strongly_connected_components(improving_steps)))
    hasse_diagram = nx.transitive_reduction(nx.condensation(improving_steps, map(set, components)))
    nodes = [
        _build_outcome_node(attributes, component, is_undominated=not hasse_diagram.out_degree(index))
        for index, component in enumerate(components)
    ]
    caption_lines = [
        "Arrows point to better outcomes; nothing dominates a green one.",
        format_list(attributes.names, "Values of:"),
    ]
    if attributes.numeric:
        caption_lines.append(format_list(list(attributes.numeric), "Held fixed:"))
    return Diagram(nodes, sorted(hasse_diagram.edges), points_upward=True, caption="\n".join(caption_lines))


def _build_outcome_node(
    attributes: Attributes, component: list[tuple[int, ...]], *, is_undominated: bool
) -> DiagramNode:
    outcomes = [attributes.decode(codes) for codes in component]
    key = "; ".join(map(format_outcome, outcomes))
    title = "\n".join(format_list(list(outcome.values())) for outcome in outcomes[:_MAX_DISPLAYED_ROWS])
    if len(outcomes) > 1:
        return DiagramNode(key, title, NodeKind.CYCLE, note=f"{len(outcomes)} outcomes that dominate each other")
    max_outcome_length = sum(max(map(len, domain)) for domain in attributes.domains)
    if max_outcome_length > _MAX_INLINE_OUTCOME_LENGTH and len(attributes) <= _MAX_DISPLAYED_ROWS:
        # One value on each line keeps the layers narrow.
        title = "\n".join(map(format_name, outcomes[0].values()))
    return DiagramNode(key, title, NodeKind.UNDOMINATED if is_undominated else NodeKind.PLAIN)
