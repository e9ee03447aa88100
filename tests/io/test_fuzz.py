"""For any input, a reader returns a valid result or raises a CpsolveError."""

import json
import re
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cpsolve
from cpsolve import Comparisons, CPNet, CpsolveError, InputError
from cpsolve.io.tabular import delimited
from tests.io import samples
from tests.model.strategies import comparisons, nets, odd_names

FUZZ = settings(max_examples=2 * settings.default.max_examples)
NOISE_TOKENS = st.sampled_from(
    [
        *',;\t|"\n\r #:>={}\\<&_-.0129Aa',
        "",
        "1e999",
        "9" * 30,
        "nan",
        "²",
        "٣",
        "İ",
        " if ",
        "(context)",
        "(lower)",
        "\x0c",
    ]
) | st.text(max_size=3)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | odd_names,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(odd_names, inner, max_size=3),
    max_leaves=4,
)
COLUMNS = st.sampled_from(
    ["person", "task", "alt", "age", "brand", "size", "chosen", "choice", "price", "rank", "item"]
)
COLUMNS |= st.sampled_from(
    ["seat", "main", "weight", "price_A,price_B", "seat_A..seat_B", "age..size", "drink", "", ","]
)
OPTIONS = st.dictionaries(
    st.sampled_from(
        [
            *("attributes", "lower", "higher", "context", "choice", "alternatives", "task", "rank", "score", "ids"),
            *("respondent", "weight", "file_context"),
        ]
    ),
    COLUMNS,
    max_size=3,
) | st.dictionaries(
    st.sampled_from(["where", "values", "separator", "decimal", "encoding", "ids", "choice"]),
    JSON | st.sampled_from(["size>2", "person=ann", "age<x", ";", ",", " ", "utf-16", "punycode"]),
    max_size=2,
)
QUERY = """<PREFERENCE-QUERY><PREFERENCE-SPECIFICATION-FILENAME>a</PREFERENCE-SPECIFICATION-FILENAME>
<QUERY-TYPE>DOMINANCE</QUERY-TYPE><OUTCOME><LABEL>WORSE</LABEL></OUTCOME><OUTCOME><LABEL>BETTER</LABEL>
<ASSIGNMENT><PREFERENCE-VARIABLE>x</PREFERENCE-VARIABLE><VALUATION>1</VALUATION></ASSIGNMENT></OUTCOME></PREFERENCE-QUERY>"""
NET_WITH_COMPLETION = "x: a > b\np: lower is better\nutility x: a = 1, b = 0\nslope p: -1\n"
LEGACY_PREFLIB = "3\n1,tea\n2,coffee\n3,juice\n5,5,2\n3,1,{2,3}\n2,2,1\n"
TABLES = samples.PAIRS, samples.WIDE, samples.LONG, samples.RANKS, samples.ID_PAIRS
CODED_TABLES = "better_x,worse_x\n" + "0,1\n2,a\n" * 3, "better_x,worse_x,weight\n" + "0,1,2.5\n2,a,10\n" * 3


@st.composite
def mutate_text(draw, *texts):
    """Draw one of `texts`, with some runs of its tokens replaced by other tokens or by noise."""
    tokens = re.findall(r"</?[A-Z-]+>|\w+|\W", draw(st.sampled_from(texts)))
    for _ in range(draw(st.integers(0, 4))):
        start = draw(st.integers(0, len(tokens)))
        length = draw(st.sampled_from([0, 1, 1, 1, 3, 20]))
        tokens[start : start + length] = [draw(NOISE_TOKENS | st.sampled_from(tokens))]
    return "".join(tokens)


@st.composite
def mutate_document(draw, source):
    """Draw the JSON of a valid document with one part replaced or removed."""
    wrapper = {"root": draw(source).to_dict()}
    parent = wrapper
    key = "root"
    while isinstance(parent[key], dict | list) and parent[key] and draw(st.integers(0, 5)):
        parent = parent[key]
        key = draw(st.sampled_from(list(parent) if isinstance(parent, dict) else range(len(parent))))
    if parent is wrapper or draw(st.booleans()):
        parent[key] = draw(JSON)
    else:
        del parent[key]
    return json.dumps(wrapper["root"])


def check_reader(reader, *arguments, **options):
    """Assert that `reader` raises a CpsolveError or returns a value whose document can be loaded again."""
    try:
        result = reader(*arguments, **options)
    except CpsolveError:
        return
    if isinstance(result, CPNet | Comparisons):
        assert type(result).from_dict(result.to_dict()).to_dict() == result.to_dict()


def test_check_reader_result_that_cannot_be_loaded_fails(read_survey):
    with (
        mock.patch.object(Comparisons, "from_dict", side_effect=InputError("invalid document")),
        pytest.raises(InputError, match="invalid document"),
    ):
        check_reader(read_survey, samples.PAIRS)


@pytest.mark.parametrize(
    ("name", "reader", "texts"),
    [
        ("a.cpnet", cpsolve.read_net, mutate_text(samples.NET, NET_WITH_COMPLETION)),
        ("a.xml", cpsolve.read_net, mutate_text(samples.XML)),
        ("query.xml", cpsolve.read_query, mutate_text(QUERY)),
        ("net.json", cpsolve.read_net, mutate_document(nets())),
        ("data.json", cpsolve.read_comparisons, mutate_document(comparisons())),
        ("a.csv", cpsolve.read_comparisons, mutate_text(*TABLES)),
        ("a.dat", cpsolve.read_comparisons, mutate_text(samples.DAT)),
        ("legacy.toi", cpsolve.read_comparisons, mutate_text(LEGACY_PREFLIB)),
        ("a.toi", cpsolve.read_comparisons, mutate_text(samples.PREFLIB)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@FUZZ
@given(data=st.data())
def test_reader_mutated_file_returns_valid_result_or_input_error(save_file, name, reader, texts, data):
    check_reader(reader, save_file(data.draw(texts), name))


@given(content=st.binary(max_size=40))
def test_reader_arbitrary_bytes_returns_valid_result_or_input_error(read_survey, save_file, content):
    for suffix in "csv", "json", "dat", "soc", "csv.gz", "xlsx", "parquet":
        check_reader(read_survey, content, f"a.{suffix}")
    for suffix in "cpnet", "json", "xml":
        check_reader(cpsolve.read_net, save_file(content, f"a.{suffix}"))


@FUZZ
@given(text=st.sampled_from(TABLES) | mutate_text(*TABLES), options=OPTIONS)
def test_read_comparisons_arbitrary_options_returns_valid_result_or_input_error(read_survey, text, options):
    check_reader(read_survey, text, **options)


@FUZZ
@given(text=mutate_text(samples.ID_PAIRS), items=mutate_text(samples.ITEMS), lower=st.sampled_from([None, "litres"]))
def test_reader_mutated_item_table_returns_valid_result_or_input_error(read_survey, save_file, text, items, lower):
    path = save_file(items, "items.csv")
    check_reader(read_survey, text, item_table=path, lower=lower)
    check_reader(read_survey, samples.PREFLIB, "a.toi", item_table=path, lower=lower)
    check_reader(cpsolve.read_outcomes, path, cpsolve.Attributes({"body": ["van", "saloon"]}, [], {"litres": "lower"}))


@FUZZ
@given(mutate_text('main=meat, wine="red, dry"'))
def test_parse_outcome_mutated_text_returns_outcome_or_input_error(text):
    check_reader(cpsolve.parse_outcome, text)


@FUZZ
@given(text=mutate_text(*TABLES) | mutate_text(*CODED_TABLES))
def test_read_comparisons_mutated_table_bulk_reader_equals_csv_module(read_survey, text):
    def describe_result():
        try:
            data = read_survey(text)
        except CpsolveError:
            return None
        return data.to_dict(), data.lines.tolist(), data.set_aside

    expected = describe_result()
    with mock.patch.object(delimited, "_MIN_BULK_BYTES", 0):
        assert describe_result() == expected
