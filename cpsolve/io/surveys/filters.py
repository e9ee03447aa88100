"""The option `where`, which selects the rows of a table."""

import operator
import re
from collections.abc import Sequence

import numpy as np

from cpsolve.errors import InputError, build_unknown_name_error
from cpsolve.io.surveys.options import ValueFilter
from cpsolve.io.tabular import cells
from cpsolve.io.tabular.categorical_table import CategoricalTable
from cpsolve.io.tabular.column import Column
from cpsolve.io.tabular.levels import compute_level_key
from cpsolve.model.validation import validate_number

_CONDITION_PATTERN = re.compile(r"(.+?)(==|!=|<=|>=|=|<|>)(.*)", re.DOTALL)
_INEQUALITIES = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def apply_filters(table: CategoricalTable, filters: Sequence[str | ValueFilter]) -> list[str]:
    """Set aside the rows that fail one of `filters`, and return the names of the tested columns."""
    column_names = []
    for row_filter in filters:
        name, relation, values = _parse_filter(row_filter)
        column = table.get_column(name)
        reason = f"left out by the filter {column.name}{relation}{'|'.join(values)}"
        table.drop_rows(~_evaluate_filter(column, relation, values), reason)
        table.require_rows()
        column_names.append(column.name)
    return column_names


def _parse_filter(row_filter: str | ValueFilter) -> tuple[str, str, list[str]]:
    """Return the column name, the relational operator and the values."""
    if isinstance(row_filter, ValueFilter):
        return row_filter.column, "=", row_filter.values
    match = _CONDITION_PATTERN.fullmatch(row_filter)
    if not match:
        raise InputError(f"a filter is written like 'wave=1|2', 'choice!=none' or 'age>=18', not {row_filter!r}")
    return match[1].strip(), match[2], [value.strip() for value in match[3].split("|")]


def _evaluate_filter(column: Column, relation: str, values: list[str]) -> np.ndarray:
    if relation in _INEQUALITIES:
        bound = validate_number("|".join(values), f"the bound on {column.name!r}")
        return _INEQUALITIES[relation](cells.parse_numbers(column), bound)
    is_listed = np.zeros(len(column), bool)
    for value in values:
        is_equal = _match_value(column, value)
        if relation != "!=" and not is_equal.any():
            raise build_unknown_name_error(f"value of {column.name!r} in the filter:", value, column.levels)
        is_listed |= is_equal
    return ~is_listed if relation == "!=" else is_listed


def _match_value(column: Column, value: str) -> np.ndarray:
    flag = cells.parse_flag(value)
    if flag is not None and all(cells.parse_flag(level) is not None for level in column.levels if level):
        return column.match_text(lambda level: cells.parse_flag(level) is flag)
    key = compute_level_key(value)
    return column.match_text(lambda level: compute_level_key(level) == key)
