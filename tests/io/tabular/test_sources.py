import datetime
import gzip
import io
import sys
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from cpsolve import InputError, LimitError
from cpsolve.io import text
from cpsolve.io.tabular import workbook
from cpsolve.io.tabular.cells import parse_numbers
from cpsolve.io.tabular.sources import load_table
from tests.io.tabular.helpers import list_cells

CSV = "seat,price,count\nNone,1.125,3\nrosé,950,\n"
EXPECTED_CELLS = {"seat": ["None", "rosé"], "price": ["1.125", "950"], "count": ["3", ""]}
ROWS = [["seat", "price", "count"], ["None", 1.125, 3], ["rosé", 950, None]]


def write_workbook(path, rows_by_sheet, hidden=()):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in rows_by_sheet.items():
        worksheet = book.create_sheet(title)
        worksheet.sheet_state = "hidden" if title in hidden else "visible"
        for row in rows:
            worksheet.append(row)
    book.save(path)
    return path


def test_load_table_gzip_equals_plain_text(tmp_path):
    path = tmp_path / "DATA.TSV.GZ"
    path.write_bytes(gzip.compress(CSV.replace(",", "\t").encode("utf-16")))
    assert list_cells(load_table(path, encoding="utf-16")) == EXPECTED_CELLS


@pytest.mark.parametrize("source", ["-", Path("-")])
def test_load_table_dash_reads_standard_input(monkeypatch, source):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CSV.encode("utf-8-sig"))))
    assert list_cells(load_table(source)) == EXPECTED_CELLS


def test_load_table_closed_standard_input_raises_input_error(monkeypatch):
    monkeypatch.setattr(sys, "stdin", None)
    with pytest.raises(InputError, match="standard input is closed"):
        load_table("-")


def test_load_table_workbook_equals_csv(tmp_path):
    table = load_table(write_workbook(tmp_path / "data.xlsx", {"Sheet1": ROWS}))
    assert list_cells(table) == EXPECTED_CELLS


@pytest.mark.parametrize("decimal", [None, ".", ","])
def test_load_table_workbook_numbers_do_not_depend_on_decimal(tmp_path, decimal):
    table = load_table(write_workbook(tmp_path / "data.xlsx", {"Sheet1": ROWS}), decimal=decimal)
    assert parse_numbers(table.columns["price"]).tolist() == [1.125, 950]


def test_load_table_workbook_with_title_and_note_keeps_row_numbers(tmp_path):
    rows = [["Spring survey"], [], *([None, *row] for row in ROWS), [], ["Source: panel"]]
    table = load_table(write_workbook(tmp_path / "data.xlsx", {"Sheet1": rows}))
    assert list_cells(table) == EXPECTED_CELLS
    assert table.columns["seat"].format_location(1) == "row 5"
    assert dict(table.set_aside) == {"above the header": (1,), "a note, not a row of the table": (7,)}


def test_load_table_workbook_values_are_formatted_as_displayed(tmp_path):
    values = [0.1 + 0.2, 3.0, True, datetime.date(2026, 3, 1), "#REF!", "007"]
    table = load_table(write_workbook(tmp_path / "data.xlsx", {"Sheet1": [list("abcdef"), values]}))
    assert [cells[0] for cells in list_cells(table).values()] == ["0.3", "3", "True", "2026-03-01", "#REF!", "007"]


def test_load_table_several_worksheets_reads_first_table_or_named_sheet(tmp_path):
    sheets = {
        "Empty": [],
        "Cover": [["Spring survey"]],
        "Lookup": [["a", "b"], [1, 2]],
        "Answers": ROWS,
        "Wave 2": [["b"], [2]],
    }
    path = write_workbook(tmp_path / "data.xlsx", sheets, hidden=["Lookup"])
    assert list_cells(load_table(path)) == EXPECTED_CELLS
    assert list_cells(load_table(path, sheet="wave 2")) == {"b": ["2"]}
    with pytest.raises(InputError, match="unknown sheet 'Answer'; did you mean 'Answers'"):
        load_table(path, sheet="Answer")
    with pytest.raises(InputError, match="the file is empty"):
        load_table(path, sheet="Empty")


def test_load_table_sheet_for_other_source_raises_input_error():
    with pytest.raises(InputError, match=r"sheet \('a'\) applies only to an \.xlsx"):
        load_table("data.csv", sheet="a")


def test_load_table_parquet_keeps_text_and_named_index(tmp_path):
    frame = pd.DataFrame({"seat": ["None", None], "price": np.float32([0.1, 2.5]), "count": [3, None]})
    frame.rename_axis("person").to_parquet(tmp_path / "data.parquet")
    expected = {"person": ["0", "1"], "seat": ["None", ""], "price": ["0.1", "2.5"], "count": ["3", ""]}
    assert list_cells(load_table(tmp_path / "data.parquet")) == expected


def test_load_table_parquet_with_nested_column_names_column(tmp_path):
    pd.DataFrame({"tags": [["a"], ["b"]]}).to_parquet(tmp_path / "data.parquet")
    with pytest.raises(InputError, match="column 'tags' holds something other than text and numbers"):
        load_table(tmp_path / "data.parquet")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("data.xlsx", CSV.encode(), r"not a valid \.xlsx workbook"),
        ("data.parquet", CSV.encode(), "not a valid Parquet file"),
        ("data.parquet", b"", "not a valid Parquet file"),
        ("data.csv.gz", CSV.encode(), "Not a gzipped file"),
        ("data.csv.gz", gzip.compress(CSV.encode(), mtime=0)[:-12], "ended before the end-of-stream marker"),
        ("data.csv.gz", gzip.compress(CSV.encode(), mtime=0)[:10] + b"\xff" * 30, "cannot read it: .*decompress"),
    ],
    ids=["xlsx", "parquet", "empty parquet", "not gzip", "truncated gzip", "corrupt gzip"],
)
def test_load_table_damaged_file_names_cause(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        load_table(tmp_path / name)


def test_load_table_damaged_worksheet_raises_input_error(tmp_path):
    path = tmp_path / "damaged.xlsx"
    source_path = write_workbook(tmp_path / "data.xlsx", {"Sheet1": ROWS})
    with zipfile.ZipFile(source_path) as source, zipfile.ZipFile(path, "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(b"</sheetData>", b""))
    with pytest.raises(InputError, match=r"not a valid \.xlsx workbook"):
        load_table(path)


@pytest.mark.parametrize("name", ["data.csv.gz", "data.xlsx", "data.parquet"])
def test_load_table_decompressed_size_above_limit_raises_limit_error(tmp_path, monkeypatch, name):
    path = tmp_path / name
    frame = pd.DataFrame({"seat": ["aisle" * 10] * 300, "count": 1})
    {".gz": frame.to_csv, ".xlsx": frame.to_excel, ".parquet": frame.to_parquet}[path.suffix](path, index=False)
    monkeypatch.setattr(text, "MAX_FILE_BYTES", path.stat().st_size)
    with pytest.raises(LimitError, match=r"the decompressed \w+ is larger than the limit"):
        load_table(path)


def test_load_table_standard_input_above_limit_raises_limit_error(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CSV.encode())))
    monkeypatch.setattr(text, "MAX_FILE_BYTES", 10)
    with pytest.raises(LimitError, match="standard input is larger than the limit"):
        load_table("-")


def test_load_table_worksheet_above_cell_limit_raises_limit_error(tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "MAX_WORKSHEET_CELLS", 5)
    with pytest.raises(LimitError, match="more than the limit of 5 cells"):
        load_table(write_workbook(tmp_path / "data.xlsx", {"Sheet1": ROWS}))


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
def test_load_table_other_encoding_names_option(tmp_path, encoding):
    path = tmp_path / "data.txt"
    path.write_bytes(CSV.encode(encoding))
    with pytest.raises(InputError, match="--encoding"):
        load_table(path, encoding="utf-8")
    assert list_cells(load_table(path, encoding=encoding)) == EXPECTED_CELLS
