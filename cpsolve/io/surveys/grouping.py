"""Grouping of table rows by key columns, and tests on columns within those groups."""

from collections.abc import Iterable

import numpy as np

from cpsolve.io.tabular import cells
from cpsolve.io.tabular.column import Column, NumberColumn
from cpsolve.io.tabular.levels import normalize_identifiers
from cpsolve.model.limits import MAX_VALUES

MAJORITY_SHARE = 0.5


def group_rows(key_columns: Iterable[Column], row_count: int) -> np.ndarray:
    """Return, for each row, the index of the first row that has the same cells in `key_columns`."""
    keys = np.zeros(row_count, np.int64)
    for column in key_columns:
        keys = keys * len(column.levels) + column.codes
        if keys.max() >= row_count:
            keys = np.unique(keys, return_inverse=True)[1]
    first_rows = np.full(row_count, row_count)
    np.minimum.at(first_rows, keys, np.arange(row_count))
    return first_rows[keys]


def count_groups(groups: np.ndarray) -> int:
    """Return the number of groups in the result of `group_rows`."""
    return int(np.count_nonzero(groups == np.arange(len(groups))))


def count_per_group(groups: np.ndarray, mask: np.ndarray | None = None) -> np.ndarray:
    """Return, for each row, the number of rows in its group for which `mask` is true (by default, all)."""
    return np.bincount(groups if mask is None else groups[mask], minlength=len(groups))[groups]


def varies_within_groups(column: Column, groups: np.ndarray, mask: np.ndarray | None = None) -> bool:
    """Return whether two non-blank cells of one group differ in more than spelling, among the rows in `mask`."""
    if isinstance(column, NumberColumn):
        values = column.values
    else:
        column = normalize_identifiers(column) if len(column.levels) <= MAX_VALUES else column
        values = column.codes
        if "" in column.levels:
            mask = column.match_text(bool) & (True if mask is None else mask)
    if mask is None or mask.all():
        return bool((values != values[groups]).any())
    group_values = np.zeros(len(groups), values.dtype)
    group_values[groups[mask]] = values[mask]
    return bool((group_values[groups[mask]] != values[mask]).any())


def fill_group_blanks(column: Column, groups: np.ndarray) -> Column:
    """Return `column` with each blank cell replaced by a non-blank one of its group, if there is one."""
    is_empty = column.match_non_numeric(is_blank)
    if not is_empty.any():
        return column
    source_rows = np.arange(len(groups))
    source_rows[groups[~is_empty]] = np.flatnonzero(~is_empty)
    return column.take(source_rows[groups], column.lines)


def is_flag_column(column: Column) -> bool:
    """Return whether every cell is true, false or missing, and at least one is not missing."""
    if isinstance(column, NumberColumn) or all(map(cells.is_missing, column.levels)):
        return False
    return all(cells.parse_flag(level) is not None or cells.is_missing(level) for level in column.levels)


def has_digits(column: Column) -> bool:
    """Return whether any cell has a digit, so that the column may be meant as numbers."""
    return isinstance(column, NumberColumn) or any(any(map(str.isdigit, level)) for level in column.levels)


def is_contiguous(groups: np.ndarray) -> bool:
    """Return whether the rows of each group in the result of `group_rows` are adjacent."""
    return bool((groups[1:] >= groups[:-1]).all())


def match_zero(column: Column) -> np.ndarray:
    """Return whether each cell is the number 0."""
    if isinstance(column, NumberColumn):
        return column.values == 0
    return column.match_text(lambda level: level.startswith("0") and cells.parse_flag(level) is False)


def is_blank(text: str) -> bool:
    """Return whether a cell is empty. Among an attribute's values, "None" and "NA" are not missing."""
    return not text
