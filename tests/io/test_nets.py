import pytest
from hypothesis import given
from hypothesis import strategies as st

from cpsolve import InputError, parse_net, parse_outcome, read_net, write_net
from cpsolve.model.notation import format_outcome
from tests.io.samples import NET
from tests.model.strategies import nets, odd_names


@pytest.mark.parametrize("name", ["net.cpnet", "net.json"])
@given(net=nets())
def test_write_net_any_net_round_trips(save_file, name, net):
    path = save_file("", name)
    write_net(net, path)
    assert read_net(path).to_dict() == net.to_dict()


@given(nets())
def test_parse_net_printed_net_equals_original(net):
    assert parse_net(str(net)) == net


@given(st.dictionaries(odd_names, odd_names, max_size=3))
def test_parse_outcome_formatted_outcome_round_trips(outcome):
    assert parse_outcome(format_outcome(outcome)) == outcome


def test_parse_net_every_statement_kind_gives_expected_document():
    assert parse_net(NET).to_dict() == {
        "format": "cpsolve.cpnet/1",
        "attributes": {"day": ["work", "rest"], "wine": ["red", "white", "rosé, dry"], "main": ["meat", "fish"]},
        "context": ["day"],
        "numeric": {"price": "lower"},
        "rules": [
            {"attribute": "wine", "when": {"day": "rest", "main": "meat"}, "order": ["red", "white"]},
            {"attribute": "main", "when": {}, "order": ["meat", "fish"]},
        ],
    }


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + NET.replace("\n", "\r\n"),
        NET.replace("\n", "  # why\n\n\t"),
        NET.replace(" > ", ">").replace(" = ", "=").replace(": ", ":"),
        NET.replace(" if ", " IF ").replace("values", "Values").replace("lower", "Lower"),
        "\n".join(reversed(NET.split("\n"))),
    ],
)
def test_read_net_other_spacing_case_or_order_gives_same_net(save_file, text):
    assert read_net(save_file(text, "NET.CPNET")) == parse_net(NET)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("main meat > fish", "line 1: expected ':', but found '>'"),
        ("\nmain: meat < fish", "line 2: expected '>' between values, best first, but found '<'"),
        ("main: meat >", "line 1: expected a value, but found nothing"),
        ("main: meat > fish if day", "line 1: expected '='"),
        ("main: meat > fish if day = 1", "line 1: unknown attribute 'day'"),
        ("main: meat > fish\n\nmain: fish > meat", "line 1 and line 3 order .* both ways"),
        ("main: meat > fish\nmain: Meat > tofu", "line 2: 'Meat' is also spelled in another letter case"),
        ("values x: a, b\nx: a > c", "line 2: unknown value of 'x': 'c'"),
        ("values x: a\nvalues x: b", "line 2: 'x' is declared twice"),
        ("context x: a, b\nx: a > b", "line 2: 'x' is a context attribute"),
        ("p: lower is better\nx: a > b if p = 1", "line 2: 'p' is numeric"),
        ('x: "\\q" > b', "line 1: .* bad escape"),
        ('x: "a > b', "line 1: a quote is never closed"),
        ("x: a > b\nutility x: a = 1", "the completion lacks a utility for 'x'"),
        ("# nothing", "there are no attributes"),
    ],
)
def test_read_net_invalid_text_names_file_line_and_cause(save_file, text, message):
    with pytest.raises(InputError, match=f"net.cpnet: {message}"):
        read_net(save_file(text, "net.cpnet"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"attributes":\n {"x": [1,]}}', "line 2, column .*: not valid JSON"),
        ('{"attributes": {"x": [1], "x": [2]}, "rules": []}', "the key 'x' appears twice"),
        ('{"format": "cpsolve.comparisons/1"}', "but 'cpsolve.cpnet/1' is needed"),
        ('{"attributes": {"x": [1]}, "rule": []}', "did you mean 'rules'"),
        ("[" * 100_000, "nested too deeply"),
    ],
    ids=lambda text: text[:30],
)
def test_read_net_invalid_json_names_file_and_cause(save_file, text, message):
    with pytest.raises(InputError, match=f"net.json: .*{message}"):
        read_net(save_file(text, "net.json"))
