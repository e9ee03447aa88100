"""Rows that hold no answers: the question texts and import ids that Qualtrics adds, and a row of totals."""

import numpy as np

from cpsolve.io.surveys.conventions import GENERIC_IDENTIFIER_NAMES, is_metadata_name
from cpsolve.io.tabular.categorical_table import CategoricalTable
from cpsolve.io.tabular.column import NumberColumn
from cpsolve.io.tabular.names import compute_name_key

_MAX_EXTRA_HEADER_ROWS = 2
_METADATA_KEYS = {
    "responseid",
    "responseset",
    "startdate",
    "enddate",
    "finished",
    "recordeddate",
    "ipaddress",
    "progress",
}
_TOTAL_KEYS = {"total", "totals", "grandtotal", "sum"}
_MIN_REPEATED_NAMES = 2


def drop_extra_headers(table: CategoricalTable) -> None:
    """Set aside the leading rows of `table` that describe its columns."""
    for row in reversed(range(min(_MAX_EXTRA_HEADER_ROWS, len(table)))):
        # A NumberColumn has no text cell, and would convert all its numbers to text.
        texts = {
            name: column.get_text(row) for name, column in table.columns.items() if not isinstance(column, NumberColumn)
        }
        if _has_import_ids(texts) or (row == 0 and _has_question_texts(texts)):
            table.drop_rows(np.arange(len(table)) <= row, "an extra header row")
            return


def drop_totals(table: CategoricalTable) -> None:
    """Set aside the last row if its first cell is an identifier that says "Total"."""
    first = next(iter(table.columns.values()), None)
    if first is None or not len(table) or isinstance(first, NumberColumn):
        return
    is_identifier = is_metadata_name(first.name) or compute_name_key(first.name) in GENERIC_IDENTIFIER_NAMES
    if is_identifier and compute_name_key(first.get_text(len(table) - 1)) in _TOTAL_KEYS:
        table.drop_rows(np.arange(len(table)) == len(table) - 1, "a row of totals")


def _has_import_ids(texts: dict[str, str]) -> bool:
    return any(text.startswith("{") and "importid" in text.casefold() for text in texts.values())


def _has_question_texts(texts: dict[str, str]) -> bool:
    """Detect the row by the columns that have no question, for which Qualtrics repeats the name."""
    keys = {name: compute_name_key(text) for name, text in texts.items()}
    if len(_METADATA_KEYS.intersection(keys.values())) >= _MIN_REPEATED_NAMES:
        return True
    repeated = [key for name, key in keys.items() if key == compute_name_key(name)]
    # Short names, as in a column "A" or "1", can be ordinary values.
    descriptive = [key for key in repeated if len(key) > 2 and not key.isdecimal()]
    is_majority = len(descriptive) >= _MIN_REPEATED_NAMES and 2 * len(descriptive) > len(texts)
    has_question = any(text.endswith("?") for text in texts.values())
    return bool(_METADATA_KEYS.intersection(repeated)) or (has_question and is_majority)
