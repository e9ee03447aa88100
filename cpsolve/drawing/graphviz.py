"""Layout and rendering with the Graphviz libraries that pygraphviz bundles."""

import functools
import html
import math
import os
import re
import threading
import warnings
from pathlib import Path
from typing import NamedTuple

lazy import pygraphviz

from cpsolve.drawing.diagram import Diagram
from cpsolve.drawing.dot import FONT_ATTRIBUTES, format_dot
from cpsolve.errors import LimitError
from cpsolve.model.notation import quote_name

MAX_PNG_PIXELS = 40_000_000
MAX_PNG_SIDE = 30_000
_MAX_PNG_SCALE = 2.0
_MIN_PNG_SCALE = 0.5
_POINTS_PER_INCH = 72
_PADDING_POINTS = 12
_STDERR_DESCRIPTOR = 2
_COMMON_SETTINGS = {
    "pad": _PADDING_POINTS / _POINTS_PER_INCH,
    "outputorder": "edgesfirst",
    "pack": 24,
    "packmode": "array_t",
}
_GRAPHVIZ_LOCK = threading.Lock()  # Graphviz keeps global state.


class _LayoutMethod(NamedTuple):
    max_total_edge_span: float
    engine: str
    settings: dict[str, object]


# `dot` inserts a virtual node wherever an edge crosses a layer, and its time is superlinear in their number.
# The first method that accepts a diagram takes at most about a second.
_LAYOUT_METHODS = (
    _LayoutMethod(600, "dot", {"splines": "true"}),
    _LayoutMethod(2_500, "dot", {"splines": "true", "nslimit": 0.2, "mclimit": 0.01}),
    _LayoutMethod(15_000, "dot", {"splines": "line", "nslimit": 0, "mclimit": 0.01}),
    _LayoutMethod(math.inf, "neato", {"splines": "line", "maxiter": 30, "overlap": "vpsc", "sep": "+24"}),
)


class DiagramLayout(NamedTuple):
    """A diagram with coordinates, in points.

    Attributes:
        source: DOT text with the positions of all nodes and edges. Node `i` is called `n<i>`.
        positions: The center of each node, as "x,y".
        width: The width, including the padding.
        height: The height, including the padding.
    """

    source: str
    positions: list[str]
    width: int
    height: int


def compute_layout(diagram: Diagram) -> DiagramLayout:
    """Lay out `diagram` with the best method that is fast enough for its size."""
    total_edge_span = _compute_total_edge_span(diagram)
    method = next(method for method in _LAYOUT_METHODS if total_edge_span <= method.max_total_edge_span)
    # Graphviz copies identifiers into SVG without escaping entities, so they must not be user text.
    identifiers = [f"n{index}" for index in range(len(diagram.nodes))]
    source = _run_graphviz(format_dot(diagram, identifiers, _COMMON_SETTINGS | method.settings), method.engine, "dot")
    with _GRAPHVIZ_LOCK:
        graph = pygraphviz.AGraph(string=source.decode())
        positions = [str(graph.get_node(identifier).attr["pos"]) for identifier in identifiers]
        left, bottom, right, top = map(float, graph.graph_attr["bb"].replace(",", " ").split())
        graph.close()
    width = round(right - left) + 2 * _PADDING_POINTS
    height = round(top - bottom) + 2 * _PADDING_POINTS
    return DiagramLayout(source.decode(), positions, width, height)


def render_svg(diagram: Diagram, layout: DiagramLayout) -> str:
    """Return an `<svg>` element in which each node has its key as a tooltip."""
    tooltips = {
        f"n{index}": node.key if node.key.isprintable() else quote_name(node.key)
        for index, node in enumerate(diagram.nodes)
    }

    def replace_title(title: re.Match[str]) -> str:
        return f"<title>{html.escape(tooltips[title[1]])}</title>" if title[1] in tooltips else ""

    svg = _run_graphviz(layout.source, "nop2", "svg").decode()
    svg = re.sub(r"<!--.*?-->\n?", "", svg[svg.index("<svg") :]).replace("&#45;", "-")
    # A notebook would typeset the text between two dollar signs as mathematics.
    svg = svg.replace("$", "<tspan>$</tspan>")
    return re.sub(r"<title>(.*?)</title>", replace_title, svg)


def render_png(diagram: Diagram, layout: DiagramLayout) -> bytes:
    """Rasterize `layout`, and warn if the installed fonts lack some of the text of `diagram`."""
    scale = min(
        _MAX_PNG_SCALE,
        math.sqrt(MAX_PNG_PIXELS / (layout.width * layout.height)),
        MAX_PNG_SIDE / max(layout.width, layout.height),
    )
    if scale < _MIN_PNG_SCALE:
        raise LimitError(
            f"a picture of {layout.width:,} x {layout.height:,} points is too large to be legible as PNG; "
            "write it as SVG, or leave out the tables"
        )
    if _has_missing_glyphs("".join(diagram.list_texts())):
        message = "no installed font has some of the characters, so the PNG shows their codes; SVG keeps the text"
        warnings.warn(message, stacklevel=3)
    return _run_graphviz(layout.source, "nop2", "png", f"-Gdpi={scale * _POINTS_PER_INCH}")


def _compute_total_edge_span(diagram: Diagram) -> int:
    """Return the summed length of the edges, in layers, of a longest-path layering that ignores back edges."""
    children: list[list[int]] = [[] for _ in diagram.nodes]
    for source, target in diagram.edges:
        children[source].append(target)
    heights: dict[int, int] = {}

    def compute_height(node: int) -> int:
        if node not in heights:
            heights[node] = 0  # A back edge finds this value.
            for child in children[node]:
                heights[node] = max(heights[node], compute_height(child) + 1)
        return heights[node]

    return sum(abs(compute_height(source) - compute_height(target)) for source, target in diagram.edges)


def _has_missing_glyphs(text: str) -> bool:
    """Return whether Pango draws a box for some character. Glyphs are filled, and only such boxes are stroked."""
    characters = "".join(f"&#{ord(character)}; " for character in sorted(set(text)) if character.isprintable())
    source = f"digraph {{ probe [{FONT_ATTRIBUTES}, shape=plain, label=<.{characters}>] }}"
    return re.search(rb'stroke[:=]"?rgb', _run_graphviz(source, "dot", "svg:cairo")) is not None


def _run_graphviz(source: str, engine: str, output_format: str, arguments: str = "") -> bytes:
    with _GRAPHVIZ_LOCK:
        _initialize_fonts()
        graph = pygraphviz.AGraph(string=source)
        try:
            return graph.draw(format=output_format, prog=engine, args=arguments)
        finally:
            graph.close()


@functools.cache
def _initialize_fonts() -> None:
    """Load the bundled Fontconfig silently. It prints harmless warnings about the settings of newer systems."""
    graph = pygraphviz.AGraph(string="digraph { node0 }")
    try:
        saved_descriptor = os.dup(_STDERR_DESCRIPTOR)
    except OSError:
        return  # Standard error is closed.
    try:
        with Path(os.devnull).open("wb") as sink:
            os.dup2(sink.fileno(), _STDERR_DESCRIPTOR)
            graph.draw(format="dot", prog="dot")
    finally:
        os.dup2(saved_descriptor, _STDERR_DESCRIPTOR)
        os.close(saved_descriptor)
