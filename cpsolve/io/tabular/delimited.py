"""Parsing of delimited text as spreadsheets and people write it, and escaping of cells for output."""

import codecs
import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from cpsolve.errors import InputError
from cpsolve.io.tabular.bulk import ColumnKind, read_columns
from cpsolve.io.tabular.categorical_table import CategoricalTable
from cpsolve.io.tabular.cells import has_decimal_point
from cpsolve.io.tabular.column import Origin
from cpsolve.io.tabular.records import (
    FORMULA_PATTERN,
    SAMPLE_SIZE,
    Record,
    TableBody,
    build_table,
    encode_rows,
    filter_rows,
    find_header,
)
from cpsolve.io.text import normalize_newlines

_SEPARATORS = (",", ";", "\t", "|")
_SAMPLE_BYTES = 2**21
_SAMPLE_LINES = 10 * SAMPLE_SIZE
_MIN_BULK_BYTES = 2**22  # Below this size, importing pyarrow takes longer than it saves.
_MIN_SPACE_SEPARATED_WIDTH = 3
_MIN_DISTINCT_FRACTION = 0.9
_END_MARKER = "\0"
_LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_PLAIN_NUMBER = re.compile(r"[+-]?[0-9.]+(e[+-]?[0-9]+)?")
_NEEDS_QUOTES = re.compile(r'[",;\t|\r\n]')


def parse_delimited(text: str | bytes, separator: str | None = None, decimal: str | None = None) -> CategoricalTable:
    """Parse the table in `text`. Titles above it, notes below it and repeated headers are set aside.

    Args:
        text: Delimited text with any line endings, as a string or as valid UTF-8.
        separator: The delimiter. By default, the one that gives the most rows of equal length.
        decimal: The decimal mark, if the user has stated it.
    """
    content = text.encode(errors="replace") if isinstance(text, str) else text
    # Concatenated files keep their byte-order marks. A search for one byte is much faster than for three.
    if codecs.BOM_UTF8[0] in content:
        content = content.replace(b"\n" + codecs.BOM_UTF8, b"\n").replace(b"\r" + codecs.BOM_UTF8, b"\r")
    head = normalize_newlines(content[:_SAMPLE_BYTES].decode(errors="ignore"))
    head = "\n".join(head.split("\n", _SAMPLE_LINES)[:_SAMPLE_LINES])
    separator = separator or _detect_separator(head)
    sample = _sample_records(head, separator)
    header = find_header(sample)
    origin = Origin("line", decimal, "." if separator == "," else None)
    body = None
    if len(content) > _MIN_BULK_BYTES:
        body = _parse_body_in_bulk(content, separator, header, _infer_column_kinds(sample, header, decimal))
    if body is None:
        body = _parse_body(normalize_newlines(content.decode()), separator, header, origin)
    return build_table(body, header, sample, origin)


def escape_formula(text: str) -> str:
    """Prefix text that a spreadsheet would evaluate with an apostrophe, which parsing removes."""
    if FORMULA_PATTERN.match(text) and not _PLAIN_NUMBER.fullmatch(text):
        return f"'{text}"
    return text


def format_cell(text: str) -> str:
    """Escape and quote `text` as a CSV cell."""
    text = escape_formula(text)
    if _NEEDS_QUOTES.search(text):
        return '"' + text.replace('"', '""') + '"'
    return text


def _iter_records(text: str, separator: str, first_line: int = 1) -> Iterator[Record]:
    """Yield the non-empty records of `text`, whose lines end in line feeds and are numbered from `first_line`."""
    lines = (match[0] for match in re.finditer(r".*\n|.+", text))
    # An open quote absorbs the end marker. Strict mode would detect that too, but it also rejects `"a" ,b`.
    reader = csv.reader(itertools.chain(lines, [_END_MARKER]), delimiter=separator, skipinitialspace=True)
    line = first_line
    try:
        for cells in reader:
            next_line = first_line + reader.line_num
            if cells and not cells[-1].endswith(_END_MARKER):
                yield Record(line, next_line - 1, cells)
            elif cells and cells != [_END_MARKER]:
                raise InputError(f"line {line}: a quote is never closed")
            line = next_line
    except csv.Error:
        raise InputError(f"line {line}: a cell is too long; is a quote never closed?") from None


def _sample_records(head: str, separator: str) -> list[Record]:
    """Return the first non-blank records. An error after the first record is left for the full parse to report."""
    sample: list[Record] = []
    try:
        records = (record for record in _iter_records(head, separator) if record.filled_count)
        sample.extend(itertools.islice(records, SAMPLE_SIZE))
    except InputError:
        if not sample and separator == ",":
            raise
    return sample


def _detect_separator(head: str) -> str:
    scores = {separator: _score_regularity(_sample_records(head, separator)) for separator in _SEPARATORS}
    separator = max(scores, key=scores.__getitem__)
    if scores[separator] != (0, 0):
        return separator
    # Spaces also occur within the cells of a single column, so they separate only a perfectly regular table.
    widths = [record.width for record in _sample_records(head, " ")]
    is_space_separated = len(widths) > 1 and min(widths) == max(widths) >= _MIN_SPACE_SEPARATED_WIDTH
    return " " if is_space_separated else separator


def _score_regularity(sample: Sequence[Record]) -> tuple[int, int]:
    """Return the frequency of the most common cell count above one, and that cell count."""
    frequencies = Counter(len(record.cells) for record in sample if len(record.cells) > 1)
    return max(((frequency, cell_count) for cell_count, frequency in frequencies.items()), default=(0, 0))


def _parse_body(text: str, separator: str, header: Record, origin: Origin) -> TableBody:
    notes: list[Record] = []
    records = (record for record in _iter_records(text, separator) if record.line > header.line)
    columns, lines = encode_rows(filter_rows(records, header, notes, origin.unit), header.width, origin)
    return TableBody(columns, lines, _validate_notes(notes, separator))


def _parse_body_in_bulk(
    content: bytes, separator: str, header: Record, kinds: Sequence[ColumnKind]
) -> TableBody | None:
    """Return the same as `_parse_body`, or None if the text is too irregular for the bulk reader."""
    body_start = max(line.end() for line in itertools.islice(_LINE.finditer(content), header.last_line))
    result = read_columns(content, body_start, header.last_line + 1, separator, kinds)
    if result is None:
        return None
    if any(level.strip() for column in result.columns[header.width :] for level in column.levels):
        return None
    notes: list[Record] = []
    for line, row_text in result.skipped_rows.items():
        try:
            records = list(_iter_records(row_text, separator, line))
        except InputError:
            return None  # The quote may close in the next block.
        if any(filter_rows(iter(records), header, notes, "line")):
            return None
    return TableBody(result.columns, result.lines, _validate_notes(notes, separator))


def _validate_notes(notes: Sequence[Record], separator: str) -> list[int]:
    """Return the lines of `notes`, after checking that none is a row with a different separator."""
    for note in notes:
        for other in _SEPARATORS:
            if other != separator and note.cells[0].count(other) > 1:
                raise InputError(f"line {note.line} is separated by {other!r}, but the header by {separator!r}")
    return [note.line for note in notes]


def _infer_column_kinds(sample: Sequence[Record], header: Record, decimal: str | None) -> list[ColumnKind]:
    """Return a kind for each cell of a typical row, which may have blank cells beyond the header."""
    rows = [record.cells for record in sample if record.line > header.line and len(record.cells) >= header.width]
    cell_counts = Counter(map(len, rows))
    kinds = [ColumnKind.TEXT] * max(cell_counts, key=cell_counts.__getitem__, default=header.width)
    for index, name in enumerate(header.cells[: header.width]):
        distinct_cells = {cells[index] for cells in rows}
        is_mostly_distinct = len(distinct_cells) > _MIN_DISTINCT_FRACTION * len(rows)
        has_decimals = decimal != "," and any(map(has_decimal_point, distinct_cells))
        if not name.strip():
            kinds[index] = ColumnKind.UNUSED
        # Under a numeric name, a repeat of the header would be parsed as a number and go undetected.
        elif is_mostly_distinct and has_decimals and name[0].isalpha():
            kinds[index] = ColumnKind.NUMBERS
    return kinds
