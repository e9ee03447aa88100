"""Every backend obeys user constraints, and invalid files raise errors with the file, line and cause."""

import functools
import random

import networkx as nx
import pytest

from cpsolve import Comparisons, InfeasibleError, InputError, learn, solve
from tests import oracle

BACKENDS = ["sat", "cpsat", "asp"]
DOCUMENT = oracle.sample_comparisons(random.Random(3), (2, 2, 2), 16, weights=(1, 2, 5))
DINNER = Comparisons.from_dict(
    {
        "attributes": {"main": ["meat", "fish"], "wine": ["red", "white"], "Side dish": ["1", "2"]},
        "comparisons": [{"better": ["meat", "red", "1"], "worse": ["meat", "white", "1"]}],
    }
)


def collect_orders(document, name):
    return {tuple(rule["order"]) for rule in document["rules"] if rule["attribute"] == name}


PREDICATES_BY_RULES = {
    ":- not edge(x1,x2).": lambda net, graph: graph.has_edge("x1", "x2"),
    "not edge(x1,x2). not not edge(x3,x2).": lambda net, graph: list(graph.predecessors("x2")) == ["x3"],
    "#const k=1. :- #count { P,X : edge(P,X) } != k.": lambda net, graph: len(graph.edges) == 1,
    ":- not ancestor(x3,x1). :- edge(x3,x1).": lambda net, graph: (
        nx.has_path(graph, "x3", "x1") and not graph.has_edge("x3", "x1")
    ),
    ":- attribute(X), not always(X,1,0).": lambda net, graph: all(
        collect_orders(net, name) == {("1", "0")} for name in graph
    ),
    ":- value(x2,V), not sometimes(x2,V,_). :- edge(x1,_).": lambda net, graph: (
        len(collect_orders(net, "x2")) == 2 and not graph.out_degree("x1")
    ),
    # The user's own predicates may have the names of the templates'.
    "arc(X) :- edge(_,X). dropped(0..20). :- arc(x1). :- arc(x3).": lambda net, graph: (
        not graph.in_degree("x1") and not graph.in_degree("x3")
    ),
    "1 { hub(X) : attribute(X) } 1. :- hub(H), attribute(X), X != H, not edge(H,X).": lambda net, graph: any(
        degree == 2 for _, degree in graph.out_degree
    ),
}


@pytest.fixture
def save_file(tmp_path):
    def save(text, name="mine.lp"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return save


@functools.cache
def compute_min_cost(rules):
    nets = [pairs for net, graph, pairs in oracle.enumerate_nets((2, 2, 2)) if PREDICATES_BY_RULES[rules](net, graph)]
    return min(oracle.compute_cost(pairs, DOCUMENT["comparisons"], "weak") for pairs in nets)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("rules", PREDICATES_BY_RULES)
def test_learn_constraints_returns_cheapest_admissible_net(rules, backend, save_file):
    result = learn(Comparisons.from_dict(DOCUMENT), "acyclic", constraints=save_file(rules), backend=backend)
    graph = nx.DiGraph(result.net.edges)
    graph.add_nodes_from(DOCUMENT["attributes"])
    assert PREDICATES_BY_RULES[rules](result.net.to_dict(), graph)
    assert (result.status, result.cost) == ("optimal", compute_min_cost(rules))


@pytest.mark.parametrize("backend", BACKENDS)
def test_search_unsatisfiable_constraints_reports_empty_class(backend, save_file):
    path = save_file(":- not edge(main,wine). :- not edge(wine,main).")
    assert solve(DINNER, constraints=path, backend=backend).status == "inconsistent"
    with pytest.raises(InfeasibleError, match="no net"):
        learn(DINNER, "acyclic", constraints=path, backend=backend)


def test_solve_several_files_with_byte_order_mark_and_crlf_obeys_all(save_file):
    first = save_file('\ufeff% côté\r\nexpected("Side dish").\r\n#show expected/1.\r\n', "first.lp")
    second = save_file(":- expected(X), not edge(main,X).\n:- not always(main,fish,meat). % no newline", "second.lp")
    net = solve(DINNER, constraints=[first, second]).net
    assert net.edges == [("main", "Side dish")]
    assert collect_orders(net.to_dict(), "main") == {("fish", "meat")}


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ('pick(main;wine). :- pick(X), not edge(X,"Side dish").', {("main", "Side dish"), ("wine", "Side dish")}),
        ("#const boss=main. :- not edge(boss,wine).", {("main", "wine")}),
        (':- not edge(main,(wine;"Side dish")).', {("main", "wine"), ("main", "Side dish")}),
        (':- value("Side dish",V), V = "1", not edge(wine,main).', {("wine", "main")}),
    ],
)
def test_solve_name_in_any_notation_is_resolved(rules, expected, save_file):
    assert set(solve(DINNER, constraints=save_file(rules)).net.edges) == expected


def test_solve_positive_recursion_works_only_on_asp(save_file):
    path = save_file("near(A,B) :- edge(A,B). near(A,B) :- near(B,A). :- not near(main,wine).")
    assert len(solve(DINNER, constraints=path, backend="asp").net.edges) == 1
    assert len(solve(DINNER, constraints=path).net.edges) == 1
    with pytest.raises(InputError, match=r"positive recursion.*backend='asp'"):
        solve(DINNER, constraints=path, backend="sat")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n:- edge(main,wine)\n:- edge(wine,main).", r"mine\.lp:3.*syntax error"),
        ("\n:- edge(mian,wine).", r"mine\.lp: line 2: unknown attribute 'mian'; did you mean 'main'"),
        (":- edge(main,(wine;wnie)).", "unknown attribute 'wnie'"),
        (":- always(wine,red,whit).", "did you mean 'white'"),
        (":- always(X,red,whit), attribute(X).", "did you mean 'white'"),
        ("#const boss=mian.\n:- edge(boss,wine).", "unknown attribute 'mian'"),
        ("#const k=k+1.\n:- k { edge(P,X) }.", "line 2: the constant k is defined by itself"),
        ("#const k=1.\n#const k=2.", "line 2: the constant k is defined twice"),
        ('#include "other.lp".', "use no #include"),
        (":- egde(main,wine).", "did you mean 'edge/2'"),
        (":- edge(main).", "unknown predicate 'edge/1'"),
        ("edge(main,wine).", "cannot be derived"),
        (":- not edge(X,wine).", r"mine\.lp:1.*unsafe"),
        ("#minimize { 1,X : edge(X,wine) }.", "the cost of a net is fixed"),
        (":- -edge(main,wine).", "classical negation"),
        ("#script (python)\nx = 1\n#end.", "only rules"),
        (":- edge(main,wine), @f(1) = 1.", "external function"),
        (":- edge(café,wine).", r"mine\.lp:1.*quot"),
        (":- edge(main,\N{NO-BREAK SPACE}wine).", r"mine\.lp:1:14: the non-ASCII character '\\xa0'"),
        (":- edge(main,wine).\n\ufeff:- edge(wine,main).", r"mine\.lp:2:1: the non-ASCII"),
        (':- not edge(X,wine), "é中" != X.', r"mine\.lp:1.*unsafe.*é中"),
        (':- edge("rosé",wine).', "unknown attribute 'rosé'"),
        (':- edge("rosé,wine).', r"mine\.lp:1"),
        ("% café".encode("latin-1"), "save it as UTF-8"),
        (":- edge(main,wine).\0:- edge(wine,main).", "NUL"),
        (":- edge(main,wine).".encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_solve_invalid_constraints_raises_with_cause(text, message, save_file):
    with pytest.raises(InputError, match=message):
        solve(DINNER, constraints=save_file(text))


def test_solve_missing_constraint_file_raises():
    with pytest.raises(InputError, match=r"nowhere\.lp: cannot read it"):
        solve(DINNER, constraints="nowhere.lp")


@pytest.mark.parametrize("backend", BACKENDS)
def test_solve_non_ascii_names_with_undefined_arithmetic_obeys_constraints(backend, save_file):
    data = Comparisons.from_dict({"attributes": {"café": ["é", "中"], "thé": ["ü", "ñ"]}, "comparisons": []})
    path = save_file(':- not edge("café","thé"). :- not always("café","中","é"). n("é"+1). :- n(_).', "règles.lp")
    net = solve(data, constraints=path, backend=backend).net
    assert net.edges == [("café", "thé")]
    assert collect_orders(net.to_dict(), "café") == {("中", "é")}


def test_solve_undecodable_file_name_raises_with_location(save_file):
    with pytest.raises(InputError, match=r"caf\\udce9\.lp:1.*unsafe"):
        solve(DINNER, constraints=save_file(":- not edge(X,wine).", "caf\udce9.lp"))
