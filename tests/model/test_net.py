import pickle

import numpy as np
import pytest
from hypothesis import given

from cpsolve import Attributes, CPNet, InputError, LimitError, parse_net
from cpsolve.model.table import ConditionalPreferenceTable
from tests.model.strategies import nets

MENU = {"main": ["meat", "fish"], "wine": ["red", "white", "rosé"], "day": ["work", "rest"]}


def test_from_dict_documented_example_round_trips():
    document = {
        "format": "cpsolve.cpnet/1",
        "attributes": {"main": ["meat", "fish"], "wine": ["red", "white"]},
        "rules": [
            {"attribute": "main", "when": {}, "order": ["meat", "fish"]},
            {"attribute": "wine", "when": {"main": "meat"}, "order": ["red", "white"]},
            {"attribute": "wine", "when": {"main": "fish"}, "order": ["white", "red"]},
        ],
    }
    net = CPNet.from_dict(document)
    assert net.to_dict() == document
    assert str(net) == "main: meat > fish\nwine: red > white  if main = meat\nwine: white > red  if main = fish"
    assert list(net.graph.edges) == [("main", "wine")]
    assert (net.size, net.is_complete, net.is_acyclic) == (3, True, True)


def test_from_rules_overlapping_rules_are_closed_transitively():
    net = CPNet.from_rules(MENU, [("wine", {}, ["red", "white"]), ("wine", {"main": "meat"}, ["white", "rosé"])])
    assert [(rule.when, rule.order) for rule in net.rules] == [
        ({"main": "meat"}, ["red", "white", "rosé"]),
        ({"main": "fish"}, ["red", "white"]),
    ]
    assert net.tables[1].prefers[0, 0, 2]
    assert not net.is_complete


def test_from_rules_redundant_parent_is_pruned():
    rules = [("main", {"day": day}, ["meat", "fish"]) for day in MENU["day"]]
    net = CPNet.from_rules(MENU, rules)
    assert (net.edges, net.size) == ([], 1)


def test_parse_net_cyclic_graph_is_accepted():
    net = parse_net("a: 1 > 0 if b = 1\na: 0 > 1 if b = 0\nb: 1 > 0 if a = 0\nb: 0 > 1 if a = 1")
    assert not net.is_acyclic
    assert sorted(net.edges) == [("a", "b"), ("b", "a")]


def test_is_complete_context_attribute_is_exempt():
    net = parse_net("context day: work, rest\nprice: lower is better\nx: a > b if day = work\nx: b > a if day = rest")
    assert net.is_complete
    assert (net.parents("x"), net.parents("price")) == (("day",), ())
    assert set(net.graph) == {"day", "price", "x"}


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        (
            [
                ("main", {"day": "work"}, ["meat", "fish"]),
                ("day", {}, ["rest", "work"]),
                ("main", {}, ["fish", "meat"]),
            ],
            "rule 1 and rule 3 order .* both ways when day = work",
        ),
        ([("wine", {}, ["red", "white", "rosé"]), ("wine", {}, ["rosé", "red"])], "rule 1 and rule 2"),
        ([("wien", {}, ["red", "white"])], "rule 1: unknown attribute 'wien'; did you mean 'wine'"),
        ([("wine", {"main": "fsh"}, ["red", "white"])], "did you mean 'fish'"),
        ([("wine", {"wine": "red"}, ["red", "white"])], "itself"),
        ([("wine", {}, ["red", "red"])], "twice"),
        ([("wine", {}, "red")], "must be a list"),
        ([("wine", ["red", "white"])], "triple"),
    ],
)
def test_from_rules_invalid_rule_names_cause(rules, message):
    with pytest.raises(InputError, match=message):
        CPNet.from_rules(MENU, rules)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (({},), "no attributes"),
        (({"x": []},), "no values"),
        (({"x": [1, "1"]},), "'1' is listed twice"),
        (({"x": "ab"},), "must be a list"),
        (({"x": [None]},), "must be text"),
        (({"x": [1]}, ["y"]), "unknown attribute 'y'"),
        (({"x": [1]}, [], {"x": "lower"}), "'x' is listed twice"),
        (({"x": [1]}, [], {"p": "less"}), "unknown direction"),
    ],
)
def test_attributes_invalid_argument_names_cause(arguments, message):
    with pytest.raises(InputError, match=message):
        Attributes(*arguments)


def test_encode_numbers_for_strings_are_accepted():
    attributes = Attributes({"x": [0, 1], "y": ["a", "b"]}, numeric={"price": "lower"})
    outcome = {"y": "b", "x": 0, "price": "2.5"}
    assert attributes.decode(attributes.encode(outcome), attributes.encode_numbers(outcome)) == {
        "x": "0",
        "y": "b",
        "price": 2.5,
    }
    with pytest.raises(InputError, match="no value for 'y'"):
        attributes.encode({"x": 0})


@given(nets())
def test_net_dict_and_pickle_round_trip(net):
    for copy in CPNet.from_dict(net.to_dict()), pickle.loads(pickle.dumps(net)):
        assert copy == net
        assert copy.to_dict() == net.to_dict()


@given(nets())
def test_net_equality_ignores_listing_order(net):
    document = net.to_dict()
    domains = {name: values[::-1] for name, values in reversed(document["attributes"].items())}
    other = CPNet.from_dict({**document, "attributes": domains, "rules": document["rules"][::-1]})
    assert other == net
    assert hash(other) == hash(net)
    if document["rules"]:
        assert CPNet.from_dict({**document, "rules": document["rules"][1:], "completion": None}) != net


def test_rules_large_table_merges_equal_rows():
    ranks = np.zeros((2,) * 9, int)
    ranks[..., 1] = 1
    ranks[(1,) * 8] = 1, 0
    net = CPNet(
        Attributes.from_sizes([2] * 9),
        [*[ConditionalPreferenceTable.empty(2)] * 8, ConditionalPreferenceTable.from_ranks(range(8), ranks)],
    )
    assert (net.size, len(net.rules)) == (256, 9)
    assert parse_net(str(net)) == net


@pytest.mark.parametrize(
    "copy", [lambda net: net, lambda net: pickle.loads(pickle.dumps(net))], ids=["new", "unpickled"]
)
def test_net_mutation_raises(copy):
    net = copy(parse_net("x: a > b\nutility x: a = 1, b = 0"))
    for name in ("completion", "tables", "attributes"):
        with pytest.raises(AttributeError, match="no setter"):
            setattr(net, name, None)
    for array in (net.tables[0].prefers, net.tables[0].rows, net.completion.terms[0]):
        with pytest.raises(ValueError, match="read-only"):
            array[0, 0] = 1


def test_from_rules_forty_parents_exceed_limit():
    domains = {f"x{index}": [0, 1] for index in range(41)}
    with pytest.raises(LimitError, match=r"with 40 parents, the table of 'x40' .* fewer parents"):
        CPNet.from_rules(domains, [("x40", {f"x{index}": 0}, [0, 1]) for index in range(40)])


def test_size_limits_are_checked_before_allocation():
    with pytest.raises(LimitError, match="1,000,000,000,000 values, and the limit is 1,000"):
        Attributes({"x": range(10**12)})
    with pytest.raises(LimitError, match="10,001 attributes"):
        Attributes.from_sizes([2] * 10_001)
    domains = {f"x{index}": [0, 1] for index in range(300)}
    rules = [(f"x{index}", {f"x{p}": 0 for p in range(20)}, [0, 1]) for index in range(20, 300)]
    with pytest.raises(LimitError, match="tables together"):
        CPNet.from_rules(domains, rules)
