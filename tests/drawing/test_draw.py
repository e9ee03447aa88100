import io
import itertools
import os
import pickle
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.etree import ElementTree

import networkx as nx
import pygraphviz
import pytest
from matplotlib import image

from cpsolve import Attributes, CPNet, InputError, LimitError, draw, parse_net, read_net, write_net
from cpsolve.drawing import diagram, graphviz, labels
from cpsolve.model import ConditionalPreferenceTable
from tests import oracle

PRINTABLE_NAMES = ["$x$ & <b>", 'say "hi"', "C:\\N\\", "Цвет", "主菜", "&lt; &foo; &#65;", 'charset="x" -->']
SPECIAL_NAMES = [*PRINTABLE_NAMES, "two\nlines\x00\udc80", "", "long " * 30]
LONG_VALUES_PATH = Path(__file__).parents[1] / "data/faults/long_values.cpnet"
POINTS_PER_INCH = 72


def build_random_net(seed, sizes, *arguments, **options):
    return CPNet.from_dict(oracle.sample_net(random.Random(seed), sizes, *arguments, **options))


def build_special_net():
    domain = SPECIAL_NAMES[:3]
    rules = [(child, {parent: domain[0]}, domain) for parent, child in itertools.pairwise(SPECIAL_NAMES)]
    attributes = Attributes(dict.fromkeys(SPECIAL_NAMES, domain), SPECIAL_NAMES[:1], {"price": "lower"})
    return CPNet.from_rules(attributes, rules)


def list_svg_texts(picture, tag="text"):
    return ["".join(element.itertext()) for element in ElementTree.fromstring(picture.svg()).findall(f".//{{*}}{tag}")]


def parse_point(text):
    return tuple(map(float, text.split(",")[-2:]))


def compute_box(node):
    """Return (left, bottom, right, top), in points."""
    center_x, center_y = parse_point(node.attr["pos"])
    half_width, half_height = (float(node.attr[name]) * POINTS_PER_INCH / 2 for name in ("width", "height"))
    return center_x - half_width, center_y - half_height, center_x + half_width, center_y + half_height


def contains_point(box, point, margin):
    left, bottom, right, top = box
    return left - margin < point[0] < right + margin and bottom - margin < point[1] < top + margin


def are_disjoint(first, second):
    return first[2] < second[0] or second[2] < first[0] or first[3] < second[1] or second[3] < first[1]


def check_layout(net, picture):
    graph = pygraphviz.AGraph(string=picture.layout.source)
    keys = {f"n{index}": node.key for index, node in enumerate(picture.diagram.nodes)}
    boxes = {str(node): compute_box(node) for node in graph.nodes()}
    assert sorted((keys[source], keys[target]) for source, target in graph.edges()) == sorted(net.edges)
    assert all(itertools.starmap(are_disjoint, itertools.combinations(boxes.values(), 2)))
    canvas = (0, 0, picture.layout.width, picture.layout.height)
    assert all(contains_point(canvas, corner, margin=1) for box in boxes.values() for corner in (box[:2], box[2:]))
    for edge in graph.edges():
        arrow_tip, start, *_ = map(parse_point, edge.attr["pos"].split())
        assert contains_point(boxes[edge[0]], start, margin=2)
        assert contains_point(boxes[edge[1]], arrow_tip, margin=2)
    return graph, boxes


@pytest.mark.parametrize("seed", range(24))
def test_draw_random_net_connects_disjoint_nodes(seed):
    net = build_random_net(seed, [2, 3] * (1 + seed // 2), 3, partial=seed % 3 == 0, cyclic=seed % 2)
    graph, boxes = check_layout(net, draw(net))
    for edge in graph.edges():
        # Every third control point of a Bezier spline lies on the curve.
        curve_points = list(map(parse_point, edge.attr["pos"].split()))[1::3]
        assert not any(contains_point(box, point, margin=-2) for point in curve_points for box in boxes.values())
    if net.is_acyclic:
        assert all(boxes[source][1] > boxes[target][3] for source, target in graph.edges())


@pytest.mark.parametrize("method_index", [1, 2, 3])
def test_draw_cheaper_layout_method_connects_disjoint_nodes(monkeypatch, method_index):
    monkeypatch.setattr(graphviz, "_LAYOUT_METHODS", graphviz._LAYOUT_METHODS[method_index:])
    net = build_random_net(0, [2] * 20, 3)
    picture = draw(net)
    check_layout(net, picture)
    assert set(net.attributes) <= set(list_svg_texts(picture))


def test_draw_deep_net_at_size_limit_shows_every_attribute():
    rng = random.Random(0)
    attributes = Attributes.from_sizes([2] * 300)
    names = attributes.names
    rules = [
        (names[child], dict.fromkeys([names[child - 1], *rng.sample(names[:child], 2)], "1"), ["0", "1"])
        for child in range(2, len(names))
    ]
    assert sorted(list_svg_texts(draw(CPNet.from_rules(attributes, rules)))) == sorted(names)


@pytest.mark.parametrize("seed", range(12))
def test_draw_outcomes_gives_hasse_diagram_of_dominance(seed):
    document = oracle.sample_net(random.Random(seed), [2, 3, 2], partial=seed % 3 == 0, cyclic=seed % 2)
    nodes, edges, *_ = draw(CPNet.from_dict(document), outcomes=True).diagram
    members = [
        [tuple(assignment.split("=")[1] for assignment in outcome.split(", ")) for outcome in node.key.split("; ")]
        for node in nodes
    ]
    graph = nx.DiGraph(edges)
    assert set(nx.transitive_reduction(graph).edges) == set(edges)
    cycles = [(index, index) for index, outcomes in enumerate(members) if len(outcomes) > 1]
    drawn_dominance = {
        (better, worse)
        for source, target in [*nx.transitive_closure(graph).edges, *cycles]
        for better, worse in itertools.product(members[target], members[source])
    }
    assert drawn_dominance == oracle.compute_dominance(document)
    undominated = {index for index in range(len(nodes)) if nodes[index].kind is diagram.NodeKind.UNDOMINATED}
    assert undominated == set(range(len(nodes))) - {source for source, _ in [*edges, *cycles]}


def test_draw_partial_cpt_shows_chains():
    rules = [("wine", {"main": "meat"}, ["red", "white"]), ("wine", {"main": "meat"}, ["red", "rose"])]
    net = CPNet.from_rules({"main": ["meat", "fish"], "wine": ["red", "white", "rose"]}, rules)
    assert draw(net).diagram.nodes[1].rows == (("meat", "red > white; red > rose"), ("fish", "no preference"))
    assert list_svg_texts(draw(net, tables=False)) == ["main", "wine"]


def test_draw_unobserved_row_is_marked():
    net = parse_net("main: meat > fish\nwine: red > white if main = meat\nwine: white > red if main = fish")
    cpt = net.tables[1]
    marked_cpt = ConditionalPreferenceTable(cpt.parents, cpt.prefers, cpt.prefers[:, 1, 0])
    rows = draw(CPNet(net.attributes, [net.tables[0], marked_cpt])).diagram.nodes[1].rows
    assert rows == (("meat", "red > white"), ("fish", "white > red (no data)"))


def test_draw_long_values_wraps_between_values():
    assert list_svg_texts(draw(read_net(LONG_VALUES_PATH))) == [
        "home",
        "Quiet village with a school > Busy suburb with many shops",
        "> Remote farm with no neighbours > City centre with nightlife",
    ]


@pytest.mark.parametrize("values", [[f"level {index}" for index in range(100)], ["a" * 150 + "1", "word " * 40 + "2"]])
@pytest.mark.parametrize("outcomes", [False, True])
def test_draw_many_or_long_values_shows_every_value(values, outcomes):
    net = CPNet.from_rules({"x": values}, [("x", {}, values)])
    lines = list_svg_texts(draw(net, outcomes=outcomes))
    assert max(map(len, lines)) <= labels.MAX_LINE_LENGTH
    text = "".join(lines).replace(" ", "")
    assert [value for value in values if value.replace(" ", "") not in text] == []


def test_draw_huge_name_is_truncated_with_note():
    name = "x" * 100_000
    picture = draw(CPNet.from_rules({name: ["a", "b"]}, []))
    assert "… (truncated after 200 lines)" in list_svg_texts(picture)
    assert list_svg_texts(picture, "title") == [name]


def test_svg_special_names_stay_text():
    picture = draw(build_special_net())
    assert {*PRINTABLE_NAMES, "lower is better"} <= set(list_svg_texts(picture))
    assert set(PRINTABLE_NAMES) <= set(list_svg_texts(picture, "title"))
    assert "<tspan>$</tspan>x<tspan>$</tspan>" in picture.svg()


def test_dot_special_names_stay_text():
    net = build_special_net()
    source = draw(net).dot()
    assert '"say \\"hi\\"" -> "C:\\\\N\\\\";' in source
    assert "$x$ &amp; &lt;b&gt;" in source
    graph = pygraphviz.AGraph(string=source)
    assert graph.number_of_nodes() == len(SPECIAL_NAMES) + 1
    assert graph.number_of_edges() == len(net.edges)
    for label in (line.partition("label=<")[2][:-3] for line in source.splitlines() if "pos=" in line):
        assert ElementTree.fromstring(label).tag == "table"


def test_dot_rendered_with_fixed_positions_keeps_layout():
    picture = draw(parse_net("main: meat > fish\nwine: red > white if main = meat\ntea: black > green if main = meat"))
    graph = pygraphviz.AGraph(string=picture.dot())
    graph.layout("nop")
    positions = [parse_point(graph.get_node(node.key).attr["pos"]) for node in picture.diagram.nodes]
    assert positions == [pytest.approx(parse_point(position), abs=1) for position in picture.layout.positions]


@pytest.mark.filterwarnings("error")
def test_png_small_net_has_two_pixels_per_point():
    picture = draw(build_random_net(0, [2, 2, 3]))
    pixels = image.imread(io.BytesIO(picture.png()))
    assert pixels.shape[:2] == pytest.approx((2 * picture.layout.height, 2 * picture.layout.width), abs=2)
    assert pixels[..., 0].min() < 0.3


@pytest.mark.filterwarnings("ignore:no installed font")
def test_png_special_names_renders():
    assert draw(build_special_net()).png().startswith(b"\x89PNG")


def test_png_missing_glyph_warns():
    picture = draw(CPNet.from_rules({"\N{TANGUT COMPONENT-001}\N{NUSHU CHARACTER-1B170}": ["a", "b"]}, []))
    with pytest.warns(UserWarning, match="no installed font"):
        picture.png()


def test_png_above_pixel_limit_is_scaled_down_or_refused(monkeypatch):
    picture = draw(build_random_net(0, [2, 2, 3]))
    monkeypatch.setattr(graphviz, "MAX_PNG_SIDE", max(picture.layout.width, picture.layout.height))
    assert image.imread(io.BytesIO(picture.png())).shape[0] == pytest.approx(picture.layout.height, abs=2)
    monkeypatch.setattr(graphviz, "MAX_PNG_PIXELS", 100)
    with pytest.raises(LimitError, match="too large to be legible"):
        picture.png()


def test_draw_large_cpts_are_summarized():
    rules = [
        (child, {f"x{parent}": "1" for parent in range(1, parent_count + 1)}, ["0", "1"])
        for child, parent_count in (("x8", 5), ("x9", 7))
    ]
    net = CPNet.from_rules(Attributes.from_sizes([2] * 9), rules)
    assert {"… and 24 more rows", "128 rows over 7 parents"} <= set(list_svg_texts(draw(net)))


def test_draw_above_size_limits_raises_limit_error(monkeypatch):
    with pytest.raises(LimitError, match="at most 128"):
        draw(build_random_net(0, [2] * 8), outcomes=True)
    with pytest.raises(LimitError, match="at most 300"):
        draw(build_random_net(0, [2] * 301, 0))
    monkeypatch.setattr(diagram, "MAX_DRAWN_LINES", 2)
    with pytest.raises(LimitError, match=r"limit of 2 lines.*--no-tables"):
        draw(build_random_net(0, [2] * 3))


def test_draw_many_attributes_omits_cpts_and_notebook_picture():
    net = build_random_net(0, [2] * 61)
    assert len(list_svg_texts(draw(net))) == 61
    assert net._repr_svg_() is None


def test_repr_svg_small_net_equals_picture():
    net = build_random_net(0, [2] * 3)
    assert net._repr_svg_() == draw(net)._repr_svg_()


def test_draw_only_numeric_attributes_lists_them():
    net = CPNet(Attributes({}, numeric={"price": "lower"}), [])
    assert "price" in list_svg_texts(draw(net))
    assert "Held fixed: price" in list_svg_texts(draw(net, outcomes=True))


def test_draw_from_threads_or_unpickled_gives_same_svg():
    net = build_random_net(0, [2] * 5)
    expected = pickle.loads(pickle.dumps(draw(net))).svg()
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: draw(net).svg(), range(8))) == {expected}


def test_draw_invalid_argument_writes_nothing(tmp_path):
    with pytest.raises(InputError, match="expected a net"):
        draw("dinner.cpnet")
    for name in ("net.jpg", "net.svg.gz"):
        with pytest.raises(InputError, match=r"must end in one of \.svg"):
            draw(build_special_net(), tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_draw_without_executables_or_matplotlib_writes_png_silently(tmp_path):
    script = (
        "import sys; sys.modules['matplotlib'] = None; import cpsolve\n"
        "cpsolve.draw(cpsolve.read_net(sys.argv[1]), sys.argv[2])"
    )
    command = [sys.executable, "-c", script, LONG_VALUES_PATH, tmp_path / "net.png"]
    process = subprocess.run(command, env=os.environ | {"PATH": ""}, capture_output=True, check=True)
    assert process.stderr == b""
    assert (tmp_path / "net.png").read_bytes().startswith(b"\x89PNG")


def test_draw_command_prints_or_writes_picture(cli, tmp_path):
    net = build_random_net(1, [2, 2, 2])
    path = tmp_path / "net.json"
    write_net(net, path)
    assert cli("draw", path).out == draw(net).svg()
    assert cli("draw", path, "--outcomes", "-o", tmp_path / "order.DOT", "--json").json["nodes"] == 8
    assert (tmp_path / "order.DOT").read_text() == draw(net, outcomes=True).dot()
    assert cli("draw", path, "-o", tmp_path / "missing" / "net.svg").status == 2
