"""The function `draw`, and the picture that it returns."""

from collections.abc import Callable
from dataclasses import dataclass

from cpsolve.drawing.diagram import MAX_ATTRIBUTES_WITH_CPTS, Diagram, build_net_diagram, build_outcome_diagram
from cpsolve.drawing.dot import format_dot, quote_identifier
from cpsolve.drawing.graphviz import DiagramLayout, compute_layout, render_png, render_svg
from cpsolve.errors import LimitError
from cpsolve.io.text import get_output_suffix
from cpsolve.model import CPNet
from cpsolve.model.net import require_net
from cpsolve.runtime.atomic_write import PathLike, write_atomically


@dataclass(frozen=True, repr=False)
class Picture:
    """A diagram with a layout, which can be rendered in several formats. A notebook shows it inline.

    Attributes:
        diagram: The nodes and edges.
        layout: Their coordinates.

    Example:
        >>> net = CPNet.from_rules({"tea": ["black", "green"]}, [("tea", {}, ["green", "black"])])
        >>> picture = draw(net)
        >>> picture.svg()[:4], picture.dot()[:7], picture.png()[1:4]
        ('<svg', 'digraph', b'PNG')
    """

    diagram: Diagram
    layout: DiagramLayout

    def svg(self) -> str:
        """Render the picture as SVG.

        Returns:
            An `<svg>` element, in which names and values are text.
        """
        return render_svg(self.diagram, self.layout)

    def dot(self) -> str:
        """Format the picture in the DOT language.

        Returns:
            A graph that `dot` lays out again, and for which `neato -n` keeps the positions of the nodes.
        """
        identifiers = [quote_identifier(node.key) for node in self.diagram.nodes]
        return format_dot(self.diagram, identifiers, {"splines": "true"}, self.layout.positions)

    def png(self) -> bytes:
        """Render the picture as PNG. A warning is issued if the installed fonts lack a character.

        Returns:
            The content of a PNG file, at two pixels per point unless the picture is very large.

        Raises:
            LimitError: The text would be illegible within the limit of 40 million pixels.
        """
        return render_png(self.diagram, self.layout)

    def save(self, path: PathLike) -> None:
        """Write the picture atomically.

        Args:
            path: A file whose suffix, `.svg`, `.png`, `.dot` or `.gv`, selects the format.

        Raises:
            InputError: The suffix is unknown, or the file cannot be written.
            LimitError: The picture is too large for PNG.
        """
        renderers: dict[str, Callable[[], str | bytes]] = {
            ".svg": self.svg,
            ".png": self.png,
            ".dot": self.dot,
            ".gv": self.dot,
        }
        render = renderers[get_output_suffix(path, renderers, "a picture")]
        write_atomically(path, render())

    def to_dict(self) -> dict[str, int]:
        """Summarize the picture.

        Returns:
            The numbers of `nodes` and `edges`, and the `width` and `height` in points.
        """
        return {
            "nodes": len(self.diagram.nodes),
            "edges": len(self.diagram.edges),
            "width": self.layout.width,
            "height": self.layout.height,
        }

    def _repr_svg_(self) -> str:
        return self.svg()

    def __repr__(self) -> str:
        return "<Picture: {nodes} nodes, {edges} edges, {width} x {height}>".format(**self.to_dict())


def draw(net: CPNet, path: PathLike | None = None, *, outcomes: bool = False, tables: bool | None = None) -> Picture:
    """Draw the dependency graph of a net with its CPTs, or the dominance order of its outcomes.

    Args:
        net: The net to draw.
        path: If given, the `.svg`, `.png`, `.dot` or `.gv` file to write.
        outcomes: Whether to draw the Hasse diagram of dominance instead of the dependency graph.
        tables: Whether to show the CPTs. By default, they are shown for up to 60 attributes.

    Returns:
        The picture.

    Raises:
        InputError: `net` is not a net, or `path` has an unknown suffix or cannot be written.
        LimitError: The net has more than 300 attributes or 1,000 edges, or with `outcomes` more than 128 outcomes.

    Example:
        >>> net = CPNet.from_rules({"tea": ["black", "green"]}, [("tea", {}, ["green", "black"])])
        >>> "green &gt; black" in draw(net).svg()
        True
    """
    require_net(net)
    diagram = build_outcome_diagram(net) if outcomes else build_net_diagram(net, show_cpts=tables)
    picture = Picture(diagram, compute_layout(diagram))
    if path is not None:
        picture.save(path)
    return picture


def render_notebook_svg(net: CPNet) -> str | None:
    """Return the SVG that a notebook shows for `net`, or None, which selects plain text, if the net is large."""
    if len(net.attributes) > MAX_ATTRIBUTES_WITH_CPTS:
        return None
    try:
        return draw(net).svg()
    except LimitError:
        return None
