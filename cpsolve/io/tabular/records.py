"""Assembly of a table from rows of cells: finds the header, and sets aside titles, notes and repeated headers."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cpsolve.errors import InputError
from cpsolve.io.tabular.categorical_table import CategoricalTable
from cpsolve.io.tabular.column import Column, NumberColumn, Origin

SAMPLE_SIZE = 60
FORMULA_PATTERN = re.compile(r"'*\s*[=+\-@]")
_BLOCK_CELLS = 2**18  # Cells held as text at a time, so that memory does not grow with the file.
_MIN_BLOCK_ROWS = 64
_WIDE_ROW_FRACTION = 0.8
_MIN_WIDE_ROW_CELLS = 3
_HEADER_FILL_FRACTION = 0.7


class Record(NamedTuple):
    """The cells of one row, which occupies the source lines from `line` to `last_line`."""

    line: int
    last_line: int
    cells: list[str]

    @property
    def filled_count(self) -> int:
        """The number of cells that are not blank."""
        return sum(map(bool, map(str.strip, self.cells)))

    @property
    def width(self) -> int:
        """The number of cells up to the last one that is not blank."""
        width = len(self.cells)
        while width and not self.cells[width - 1].strip():
            width -= 1
        return width


class TableBody(NamedTuple):
    """The rows under a header, as unnamed columns, with the line of each row and the lines that hold notes."""

    columns: list[Column]
    lines: np.ndarray
    note_lines: list[int]


def find_header(sample: Sequence[Record]) -> Record:
    """Return the first of the non-blank records `sample` that is about as full as the median one."""
    if not sample:
        raise InputError("the file is empty")
    rows = [record for record in sample if record.filled_count > 1] or sample
    median_width = sorted(record.width for record in rows)[len(rows) // 2]
    wide_rows = [
        record
        for record in rows
        if record.width >= median_width
        or record.filled_count >= _WIDE_ROW_FRACTION * median_width > _MIN_WIDE_ROW_CELLS
    ]
    min_filled_count = min(median_width - 1, _HEADER_FILL_FRACTION * median_width)
    return next((record for record in wide_rows if record.filled_count >= min_filled_count), wide_rows[0])


def filter_rows(records: Iterable[Record], header: Record, notes: list[Record], unit: str) -> Iterator[Record]:
    """Yield the records that fit `header`, and append those with a single cell to `notes`.

    Raises:
        InputError: Any other record that is not blank. The message calls it a `unit`.
    """
    width = header.width
    for record in records:
        if len(record.cells) == width or record.width <= width < len(record.cells):
            yield record
        elif record.filled_count > 1 or record.width > width:
            raise InputError(
                f"{unit} {record.line} has {len(record.cells)} cells, "
                f"but the header on {unit} {header.line} has {width}"
            )
        elif record.filled_count:
            notes.append(record)


def encode_rows(rows: Iterator[Record], width: int, origin: Origin) -> tuple[list[Column], np.ndarray]:
    """Return the first `width` columns of `rows`, unnamed, and the line of each row."""
    blocks = []
    for block in itertools.batched(rows, max(_MIN_BLOCK_ROWS, _BLOCK_CELLS // width), strict=False):
        block_lines = np.array([record.line for record in block])
        cells_by_column = itertools.islice(zip(*(record.cells for record in block)), width)
        blocks.append([Column.from_cells("", cells, block_lines, origin) for cells in cells_by_column])
    if not blocks:
        no_lines = np.empty(0, int)
        return [Column.from_cells("", (), no_lines, origin)] * width, no_lines
    lines = np.concatenate([columns[0].lines for columns in blocks])
    return [Column.concatenate("", parts) for parts in zip(*blocks)], lines


def build_table(body: TableBody, header: Record, sample: Sequence[Record], origin: Origin) -> CategoricalTable:
    """Name and trim the columns of `body`, and drop blank rows and repeats of `header`.

    Args:
        body: The rows under the header.
        header: The record that names the columns.
        sample: The first non-blank records of the source. Those above the header are recorded as set aside.
        origin: The conventions of the source.
    """
    columns = (
        replace(column, name=_unescape_cell(name), lines=body.lines, origin=origin)
        for name, column in zip(header.cells, body.columns)
    )
    table = CategoricalTable.from_columns(columns, body.lines, origin)
    table.record_set_aside("a note, not a row of the table", body.note_lines)
    table.record_set_aside("above the header", [record.line for record in sample if record.line < header.line])
    table.columns = {name: _unescape_column(column) for name, column in table.columns.items()}
    table.drop_rows(_match_rows(table, itertools.repeat("")), None)
    table.drop_rows(_match_rows(table, table.columns), "a repeat of the header")
    return table


def _unescape_cell(cell: str) -> str:
    """Remove outer spaces, and the apostrophe that stops a spreadsheet from evaluating a formula."""
    text = cell.strip()
    return text[1:] if text.startswith("'") and FORMULA_PATTERN.match(text) else text


def _unescape_column(column: Column) -> Column:
    if isinstance(column, NumberColumn):
        return column
    unescape = _unescape_cell if "'" in "".join(column.levels) else str.strip
    return column.rename_levels(list(map(unescape, column.levels)))


def _match_rows(table: CategoricalTable, cells: Iterable[str]) -> np.ndarray:
    """Return the mask of the rows that equal `cells`."""
    mask = np.ones(len(table), bool)
    for column, cell in zip(table.columns.values(), cells):
        if not mask.any():
            break
        mask &= column.match_non_numeric(cell.__eq__)
    return mask
