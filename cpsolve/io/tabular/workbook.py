"""Conversion of one worksheet of an Excel workbook to a table."""

import datetime
import io
import itertools
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
lazy import zipfile

lazy import openpyxl

from cpsolve.errors import InputError, LimitError
from cpsolve.io.tabular.categorical_table import CategoricalTable
from cpsolve.io.tabular.column import Origin
from cpsolve.io.tabular.names import find_name
from cpsolve.io.tabular.records import (
    SAMPLE_SIZE,
    Record,
    TableBody,
    build_table,
    encode_rows,
    filter_rows,
    find_header,
)
from cpsolve.io.text import require_size_within_limit

MAX_WORKSHEET_CELLS = 2**26
_EXCEL_FLOAT_FORMAT = ".15g"  # Excel shows 15 significant digits, and hides the rounding error beyond them.


def parse_workbook(content: bytes, sheet: str | None, decimal: str | None) -> CategoricalTable:
    """Convert a worksheet to a table. Formulas give the values that were saved with them.

    Args:
        content: The bytes of an .xlsx file.
        sheet: The name of the worksheet. By default, the first visible one that holds a table.
        decimal: The decimal mark of numbers that are stored as text, if the user has stated it.
    """
    with warnings.catch_warnings():
        # openpyxl warns about styles and extensions that it would drop when saving.
        warnings.filterwarnings("ignore", module="openpyxl")
        sample, records = _find_table(_select_worksheets(content, sheet), decimal or ".")
        header = find_header(sample)
        origin = Origin("row", decimal, ".")
        notes: list[Record] = []
        body_records = (record for record in itertools.chain(sample, records) if record.line > header.line)
        rows = filter_rows(_pad_records(body_records, header.width), header, notes, origin.unit)
        columns, lines = encode_rows(rows, header.width, origin)
    return build_table(TableBody(columns, lines, [note.line for note in notes]), header, sample, origin)


@contextmanager
def _convert_parser_errors() -> Iterator[None]:
    """Report a damaged workbook. openpyxl lets the exceptions of zipfile, zlib and the XML parsers propagate."""
    try:
        yield
    except InputError, ImportError, MemoryError:
        raise
    except Exception as error:
        raise InputError(f"not a valid .xlsx workbook: {error}") from None


def _select_worksheets(content: bytes, sheet: str | None) -> list[Any]:
    with _convert_parser_errors():
        members = zipfile.ZipFile(io.BytesIO(content)).infolist()
        require_size_within_limit(sum(member.file_size for member in members), "the decompressed workbook")
        workbook = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True, keep_links=False)
    if sheet is None:
        return [worksheet for worksheet in workbook.worksheets if worksheet.sheet_state == "visible"]
    return [workbook[find_name(sheet, [worksheet.title for worksheet in workbook.worksheets], "sheet")]]


def _find_table(worksheets: list[Any], decimal: str) -> tuple[list[Record], Iterator[Record]]:
    """Return the first records and the remaining ones of the first worksheet with several columns, if there is one."""
    candidates = []
    for worksheet in worksheets:
        records = _iter_records(worksheet, decimal)
        sample = list(itertools.islice(records, SAMPLE_SIZE))
        if any(record.filled_count > 1 for record in sample):
            return sample, records
        # A single column is usually a cover page.
        if sample:
            candidates.append((sample, records))
    return candidates[0] if candidates else ([], iter(()))


def _iter_records(worksheet: Any, decimal: str) -> Iterator[Record]:
    """Yield the rows that are not blank, without their trailing blank cells."""
    # Some programs store wrong dimensions, at which openpyxl would truncate the worksheet.
    worksheet.reset_dimensions()
    cell_count = 0
    with _convert_parser_errors():
        for row_number, values in enumerate(worksheet.iter_rows(values_only=True), 1):
            cell_count += max(len(values), 1)
            if cell_count > MAX_WORKSHEET_CELLS:
                raise LimitError(f"the worksheet has more than the limit of {MAX_WORKSHEET_CELLS:,} cells")
            cells = [_format_value(value, decimal) for value in values]
            while cells and not cells[-1].strip():
                cells.pop()
            if cells:
                yield Record(row_number, row_number, cells)


def _pad_records(records: Iterator[Record], width: int) -> Iterator[Record]:
    """Extend short rows to `width` cells. A row with only a first cell stays short, and so counts as a note."""
    for record in records:
        if len(record.cells) > 1:
            record.cells.extend([""] * (width - len(record.cells)))
        yield record


def _format_value(value: object, decimal: str) -> str:
    match value:
        case None:
            return ""
        case float():
            return format(value, _EXCEL_FLOAT_FORMAT).replace(".", decimal)
        case datetime.datetime() if value.time() == datetime.time.min:
            return value.date().isoformat()
        case _:
            return str(value)
