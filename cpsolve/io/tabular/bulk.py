"""Parallel parsing of large delimited text with pyarrow."""

import os
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from enum import Enum, auto
from functools import partial
from typing import NamedTuple

import numpy as np
lazy import pyarrow as pa
lazy import pyarrow.compute as pc
lazy import pyarrow.csv as arrow_csv

from cpsolve.io.tabular.column import Column, NumberColumn, Origin, select_code_type

_MAX_THREADS = 6
_BLOCK_BYTES = 2**21
_NO_LINES = np.empty(0, int)
_LINE_ENDING = re.compile(rb"\r\n?|\n")
# A cell that spans lines invalidates the line numbers, and pyarrow does not recognize a quote after spaces.
_IRREGULAR_QUOTING = r'[\r\n]|^ +"'


class ColumnKind(Enum):
    """The expected content of a column. A wrong guess between TEXT and NUMBERS only costs time."""

    TEXT = auto()
    NUMBERS = auto()
    UNUSED = auto()


class BulkResult(NamedTuple):
    """Unnamed columns, the line of each row, and by line the text of each row with another number of cells."""

    columns: list[Column]
    lines: np.ndarray
    skipped_rows: dict[int, str]


class _Block(NamedTuple):
    """The columns of consecutive lines, and the skipped rows by their line offset within the block."""

    columns: list[Column]
    skipped_rows: dict[int, str]


class _IrregularTextError(Exception):
    """The text needs the `csv` module."""


def read_columns(
    content: bytes, start: int, first_line: int, separator: str, kinds: Sequence[ColumnKind]
) -> BulkResult | None:
    """Parse `content[start:]` with one row for each line, or return None if its quoting or spacing prevents that.

    Args:
        content: Delimited UTF-8 text with any line endings.
        start: The offset of the start of a line.
        first_line: The number of that line.
        separator: The delimiter.
        kinds: One entry for each cell of a row.
    """
    spans = _split_into_blocks(content, start)
    if not spans:
        return None

    def parse_span(span: slice) -> _Block:
        return _parse_block(content[span], separator, kinds)

    pool = ThreadPoolExecutor(min(os.process_cpu_count() or 1, _MAX_THREADS))
    try:
        blocks = list(pool.map(parse_span, spans))
        parts_by_column = zip(*(block.columns for block in blocks))
        columns = list(pool.map(partial(Column.concatenate, ""), parts_by_column))
    except _IrregularTextError, pa.ArrowInvalid:
        return None
    finally:
        pool.shutdown(cancel_futures=True)
    skipped_rows: dict[int, str] = {}
    next_line = first_line
    for block in blocks:
        skipped_rows |= {next_line + offset: row_text for offset, row_text in block.skipped_rows.items()}
        next_line += len(block.columns[0]) + len(block.skipped_rows)
    lines = np.delete(np.arange(first_line, next_line), [line - first_line for line in skipped_rows])
    return BulkResult(columns, lines, skipped_rows)


def _split_into_blocks(content: bytes, start: int) -> list[slice]:
    spans = []
    while start < len(content):
        line_ending = _LINE_ENDING.search(content, start + _BLOCK_BYTES)
        end = line_ending.end() if line_ending else len(content)
        spans.append(slice(start, end))
        start = end
    return spans


def _parse_block(content: bytes, separator: str, kinds: Sequence[ColumnKind]) -> _Block:
    skipped_rows = {}

    def skip_row(row: arrow_csv.InvalidRow) -> str:
        skipped_rows[row.number - 1] = row.text
        has_irregular_quoting = row.text.count('"') % 2 or ' "' in row.text or _LINE_ENDING.search(row.text.encode())
        return "error" if has_irregular_quoting else "skip"

    if separator == " " and (b"  " in content or re.search(rb"(?:^|[\r\n]) ", content)):
        raise _IrregularTextError
    # With a final line ending, a quote that is never closed gives a cell that spans lines.
    if not content.endswith((b"\n", b"\r")):
        content += b"\n"
    names = [str(index) for index in range(len(kinds))]
    table = arrow_csv.read_csv(
        pa.BufferReader(content),
        # Rows are numbered only when pyarrow itself uses no threads.
        arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=len(content) + 1),
        arrow_csv.ParseOptions(delimiter=separator, ignore_empty_lines=False, invalid_row_handler=skip_row),
        arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
    )
    has_quotes = b'"' in content
    columns = []
    for kind, chunks in zip(kinds, table.columns):
        cells = chunks.chunk(0) if chunks.num_chunks == 1 else chunks.combine_chunks()
        if has_quotes:
            _require_regular_quoting(cells)
        columns.append(_convert_cells(cells, kind))
    return _Block(columns, skipped_rows)


def _require_regular_quoting(cells: pa.StringArray) -> None:
    characters = bytes(cells.buffers()[2] or b"")
    # The substring tests are much faster than the regular expression, and nearly always fail.
    is_suspect = b'"' in characters or b"\n" in characters or b"\r" in characters
    if is_suspect and pc.any(pc.match_substring_regex(cells, _IRREGULAR_QUOTING)).as_py():
        raise _IrregularTextError


def _convert_cells(cells: pa.StringArray, kind: ColumnKind) -> Column:
    if kind is ColumnKind.UNUSED:
        return Column("", [""] if len(cells) else [], np.zeros(len(cells), np.int8), _NO_LINES, Origin())
    if kind is ColumnKind.NUMBERS:
        try:
            values = np.from_dlpack(cells.cast(pa.float64()))
        except pa.ArrowInvalid:
            return _encode_cells(cells)
        if np.isfinite(values).all():
            return NumberColumn("", _NO_LINES, Origin(), values, lambda: _encode_cells(cells))
    return _encode_cells(cells)


def _encode_cells(cells: pa.StringArray) -> Column:
    """Dictionary-encode `cells`."""
    _, offset_buffer, character_buffer = cells.buffers()
    offsets = np.frombuffer(offset_buffer, np.int32, len(cells) + 1)
    if 0 < offsets[-1] == len(cells) and (offsets[1:] != offsets[:-1]).all():
        return _encode_characters(np.frombuffer(character_buffer, np.int8, len(cells)))
    encoded = cells.dictionary_encode()
    levels = encoded.dictionary.to_pylist()
    codes = np.from_dlpack(encoded.indices).astype(select_code_type(len(levels)))
    return Column("", levels, codes, _NO_LINES, Origin())


def _encode_characters(characters: np.ndarray) -> Column:
    """Encode cells of one ASCII character each without hashing them, which halves the time to read coded data."""
    lowest = characters.min()
    levels = [chr(code) for code in range(int(lowest), int(characters.max()) + 1)]
    column = Column("", levels, characters - lowest, _NO_LINES, Origin())
    return column if len(levels) <= 2 else column.drop_unused_levels()
