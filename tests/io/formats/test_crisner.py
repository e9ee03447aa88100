import pytest
from hypothesis import given

from cpsolve import CPNet, InputError, Query, parse_net, read_net, read_query, write_net, write_query
from tests.io.samples import XML
from tests.model.strategies import nets, plain_names

QUERY_TEMPLATE = "<PREFERENCE-QUERY>{}<QUERY-TYPE>CONSISTENCY</QUERY-TYPE></PREFERENCE-QUERY>"


@given(net=nets(plain_names, extras=False))
def test_write_net_partial_or_cyclic_net_round_trips(save_file, net):
    path = save_file("", "net.xml")
    write_net(net, path)
    assert read_net(path).to_dict() == net.to_dict()


@given(net=nets())
def test_write_net_any_net_keeps_rules_or_keeps_old_file(save_file, net):
    path = save_file("old", "net.xml")
    try:
        write_net(net, path)
    except InputError as error:
        assert "CRISNER XML cannot hold" in str(error)
        assert path.read_text() == "old"
    else:
        assert read_net(path).to_dict() == CPNet(net.attributes, net.tables).to_dict()


def test_write_net_with_completion_writes_rules(tmp_path):
    net = parse_net("x: a > b\nutility x: a = 1, b = 0")
    assert net.completion is not None
    write_net(net, tmp_path / "net.xml")
    assert read_net(tmp_path / "net.xml").to_dict() == parse_net("x: a > b").to_dict()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_read_net_overlapping_statements_are_united(save_file, encoding):
    net = read_net(save_file(XML.encode(encoding), "net.xml"))
    assert net == parse_net("values main: meat, fish\nwine: white > none\nwine: red > white if main = meat")


def test_read_net_file_name_element_is_ignored(save_file):
    text = XML.replace("\n", "\n<FILE-NAME>D:\\nets\\dinner.xml</FILE-NAME>", 1)
    assert read_net(save_file(text, "net.xml")) == read_net(save_file(XML, "net.xml"))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("<CONDITION>", "<REGARDLESS-OF>main</REGARDLESS-OF><CONDITION>", "line 9: .* CP-theory"),
        ("CONDITION>", "CONDITON>", "line 9: unknown element 'CONDITON'; did you mean 'CONDITION'"),
        ("red:white", "red white", "line 10: <PREFERENCE> must hold two names"),
        ("red:white", "none:white", "line 8 and line 10 order"),
        ("<PREFERENCE-SPECIFICATION>", '<!DOCTYPE a [<!ENTITY b "c">]><PREFERENCE-SPECIFICATION>', "line 1: a DOCTYPE"),
        ("PREFERENCE-SPECIFICATION", "PREFERENCE-QUERY", "this is a query, but a net is needed"),
        ("</PREFERENCE-SPECIFICATION>", "", "not valid XML"),
    ],
)
def test_read_net_invalid_xml_names_file_and_cause(save_file, old, new, message):
    with pytest.raises(InputError, match=f"net.xml: {message}"):
        read_net(save_file(XML.replace(old, new), "net.xml"))


@pytest.mark.parametrize("question", [("dominance", {"a<b": "1&2"}, {"a<b": "3"}), ("consistency",)])
def test_write_query_any_kind_round_trips(tmp_path, question):
    query = Query(tmp_path / "nets" / "net.xml", *question)
    write_query(query, tmp_path / "query.xml")
    assert read_query(tmp_path / "query.xml") == query


@pytest.mark.parametrize(
    "elements",
    [
        "<FILE-NAME>net.xml</FILE-NAME>",
        "<FILE-NAME>D:\\Research\\net.xml</FILE-NAME>",
        "<FILE-NAME>query.xml</FILE-NAME><PREFERENCE-SPECIFICATION-FILENAME>net.xml</PREFERENCE-SPECIFICATION-FILENAME>",
        "<PREFERENCE-SPECIFICATION-FILENAME>.\\net.xml</PREFERENCE-SPECIFICATION-FILENAME>",
    ],
)
def test_read_query_file_name_variants_find_net(tmp_path, elements):
    (tmp_path / "net.xml").write_text(XML)
    (tmp_path / "query.xml").write_text(QUERY_TEMPLATE.format(elements))
    assert read_query(tmp_path / "query.xml") == Query(tmp_path / "net.xml", "consistency")


def test_read_query_without_net_names_element(tmp_path):
    (tmp_path / "query.xml").write_text(QUERY_TEMPLATE.format(""))
    with pytest.raises(InputError, match="needs one <PREFERENCE-SPECIFICATION-FILENAME>, and has 0"):
        read_query(tmp_path / "query.xml")
