"""Formatting of a diagram in the DOT language."""

import html
import json
from collections.abc import Mapping, Sequence

from cpsolve.drawing.diagram import Diagram, DiagramNode, NodeKind

FONT_ATTRIBUTES = 'fontname="DejaVu Sans,Verdana,sans-serif", fontsize=12'
_TEXT_COLOR = "#1c2733"
_MUTED_COLOR = "#5b6877"
_EDGE_COLOR = "#66758a"
_FILL_AND_BORDER_COLORS = {
    NodeKind.PLAIN: ("#e3edfa", "#5580b8"),
    NodeKind.CONTEXT: ("#eceef1", "#8b95a1"),
    NodeKind.NUMERIC: ("#fdf1d8", "#c29330"),
    NodeKind.UNDOMINATED: ("#dcf3e1", "#3f9457"),
    NodeKind.CYCLE: ("#fbe3e1", "#c4554d"),
}


def format_dot(
    diagram: Diagram,
    identifiers: Sequence[str],
    graph_attributes: Mapping[str, object],
    positions: Sequence[str] | None = None,
) -> str:
    """Format `diagram` with HTML-like labels.

    Args:
        diagram: The nodes and edges.
        identifiers: A valid DOT identifier for each node.
        graph_attributes: Layout settings. They must not come from user input.
        positions: The `pos` attribute of each node, if a layout is known.
    """
    settings = [FONT_ATTRIBUTES, f"rankdir={'BT' if diagram.points_upward else 'TB'}"]
    settings += [f'{name}="{value}"' for name, value in graph_attributes.items()]
    if diagram.caption:
        settings.append(f"label=<{_format_text(diagram.caption, _MUTED_COLOR)}>")
    statements = [
        f"graph [{', '.join(settings)}]",
        f'node [{FONT_ATTRIBUTES}, shape=plain, fontcolor="{_TEXT_COLOR}"]',
        f'edge [color="{_EDGE_COLOR}", arrowsize=0.7]',
    ]
    for index, node in enumerate(diagram.nodes):
        position = f'pos="{positions[index]}", ' if positions else ""
        statements.append(f"{identifiers[index]} [{position}label=<{_format_label(node)}>]")
    statements += [f"{identifiers[source]} -> {identifiers[target]}" for source, target in diagram.edges]
    return "digraph {\n" + "".join(f"  {statement};\n" for statement in statements) + "}\n"


def quote_identifier(key: str) -> str:
    """Return a DOT identifier that is distinct for each `key`."""
    return json.dumps(key, ensure_ascii=not key.isprintable())


def _format_label(node: DiagramNode) -> str:
    fill_color, border_color = _FILL_AND_BORDER_COLORS[node.kind]
    span = f'colspan="{len(node.rows[0]) if node.rows else 1}"'
    rows = [f'<td {span} bgcolor="{fill_color}" cellpadding="6"><b>{_format_text(node.title)}</b></td>']
    if node.heading:
        rows.append(_format_cells(node.heading, _MUTED_COLOR, f' border="1" sides="b" color="{fill_color}"'))
    rows += [_format_cells(cells) for cells in node.rows]
    if node.note:
        rows.append(f"<td {span}>{_format_text(node.note, _MUTED_COLOR)}</td>")
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    style = f'color="{border_color}" bgcolor="white" cellborder="0" cellspacing="0" cellpadding="4"'
    return f"<table {style}>{body}</table>"


def _format_cells(cells: Sequence[str], color: str | None = None, style: str = "") -> str:
    return "".join(f'<td align="left" balign="left"{style}>{_format_text(cell, color)}</td>' for cell in cells)


def _format_text(text: str, color: str | None = None) -> str:
    # Graphviz interprets backslashes even in HTML-like labels, and rejects an element with no text.
    escaped = html.escape(text).replace("\\", "\\\\").replace("\n", "<br/>") or " "
    return f'<font color="{color}">{escaped}</font>' if color else escaped
