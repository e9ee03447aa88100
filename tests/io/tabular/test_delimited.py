from unittest import mock

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from cpsolve import InputError
from cpsolve.io.tabular import bulk, delimited, records
from cpsolve.io.tabular.cells import parse_numbers
from cpsolve.io.tabular.column import NumberColumn
from cpsolve.io.tabular.delimited import format_cell, parse_delimited
from tests.io.tabular.helpers import describe_parse_result, list_cells

CELLS = ["0", "1", "z", "", " ", "2.5", "0.125", "é", "long", '"a,b"', ' "q"', '"x""y"', '"', '"a\nb"', 'i"n', "a;b;c"]
ROWS = st.lists(st.sampled_from(CELLS), min_size=3, max_size=3) | st.lists(st.sampled_from(CELLS), max_size=4)


@pytest.fixture
def bulk_only(monkeypatch):
    """Use the bulk reader with many blocks, and fail if it falls back to the csv module."""
    monkeypatch.setattr(delimited, "_MIN_BULK_BYTES", 0)
    monkeypatch.setattr(bulk, "_BLOCK_BYTES", 16)
    monkeypatch.setattr(delimited, "_parse_body", lambda *_: pytest.fail("the bulk reader was not used"))


@settings(max_examples=4 * settings.default.max_examples)
@example(
    rows=[["0", "0", "0", '"'], ['"a\nb"', '"'], ["0", '"a,b"', "0"]],
    separator=",",
    line_ending="\n",
    has_final_ending=False,
    block_bytes=1,
)
@given(
    rows=st.lists(ROWS, max_size=6),
    separator=st.sampled_from(",\t "),
    line_ending=st.sampled_from(["\n", "\r\n", "\r"]),
    has_final_ending=st.booleans(),
    block_bytes=st.sampled_from([1, 12, 1000]),
)
def test_parse_delimited_any_rows_bulk_reader_equals_csv_module(
    rows, separator, line_ending, has_final_ending, block_bytes
):
    text = line_ending.join(map(separator.join, [["a", "b", "c"], *rows])) + line_ending * has_final_ending
    expected = describe_parse_result(text, separator)
    with (
        mock.patch.object(delimited, "_MIN_BULK_BYTES", 0),
        mock.patch.object(bulk, "_BLOCK_BYTES", block_bytes),
    ):
        assert describe_parse_result(text, separator) == expected


@pytest.mark.usefixtures("bulk_only")
@pytest.mark.parametrize("line_ending", ["\n", "\r\n", "\r"])
def test_parse_delimited_large_text_with_notes_keeps_line_numbers(line_ending):
    lines = ["Title", ",a,b,,", *['1,0,"x,y"'] * 5, "", "A remark", *["2,7,z"] * 5, '"Source: panel, 2026"']
    table = parse_delimited(line_ending.join(lines))
    assert list_cells(table) == {"a": ["0"] * 5 + ["7"] * 5, "b": ["x,y"] * 5 + ["z"] * 5}
    assert table.lines.tolist() == [*range(3, 8), *range(10, 15)]
    assert dict(table.set_aside) == {"above the header": (1,), "a note, not a row of the table": (9, 15)}


@pytest.mark.usefixtures("bulk_only")
def test_parse_delimited_large_column_of_decimals_builds_text_only_on_use():
    values = [index / 7 for index in range(200)]
    column = parse_delimited("price,code\n" + "".join(f"{value!r},a\n" for value in values)).columns["price"]
    assert isinstance(column, NumberColumn)
    assert parse_numbers(column).tolist() == values
    assert "text_column" not in vars(column)
    assert column.get_text(1) == repr(values[1])


def test_parse_delimited_many_blocks_keeps_row_order(monkeypatch):
    monkeypatch.setattr(records, "_BLOCK_CELLS", 1)
    table = parse_delimited("a,b\n" + "".join(f"{index},{index % 2}\n" for index in range(300)))
    assert list_cells(table) == {"a": list(map(str, range(300))), "b": ["0", "1"] * 150}
    assert table.lines.tolist() == list(range(2, 302))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("id  time cost\n 1    10    2 \n", {"id": ["1"], "time": ["10"], "cost": ["2"]}),
        ("home type\nsmall flat\nlarge town house\n", {"home type": ["small flat", "large town house"]}),
    ],
)
def test_parse_delimited_spaces_separate_only_regular_table(text, expected):
    assert list_cells(parse_delimited(text)) == expected


@pytest.mark.parametrize("cell", ["=1+1", "'=a", "@home", "-5", "-a", 'say "hi"', "a;b", "two\nlines"])
def test_format_cell_special_text_round_trips(cell):
    assert list_cells(parse_delimited(f"a,b\n{format_cell(cell)},1\n"))["a"] == [cell]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b,c\n1,2,3\n1,2,3\n1,2\n", "line 4 has 2 cells, but the header on line 1 has 3"),
        ("a,b,c\n1,2,3\n1,2,3\n1;2;3\n", "line 4 is separated by ';'"),
    ],
)
@pytest.mark.usefixtures("bulk_only")
def test_parse_delimited_large_text_with_bad_row_names_line(text, message):
    with pytest.raises(InputError, match=message):
        parse_delimited(text)
