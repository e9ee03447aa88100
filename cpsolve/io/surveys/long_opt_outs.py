"""Detection of the rows of a long table that stand for the alternative "none of these"."""

from collections.abc import Sequence

import numpy as np

from cpsolve.io.surveys import conventions
from cpsolve.io.surveys.choices import build_opt_out_matcher
from cpsolve.io.surveys.grouping import MAJORITY_SHARE, count_groups, count_per_group, is_flag_column, match_zero
from cpsolve.io.surveys.long_answers import find_alternative_column
from cpsolve.io.surveys.roles import RoleAssignment
from cpsolve.io.tabular import cells
from cpsolve.io.tabular.column import Column
from cpsolve.io.tabular.names import split_words
from cpsolve.model.schema import Role

_INDICATOR_WORDS = {"asc", "is", "dummy", "flag"}
_MIN_ATTRIBUTE_COUNT = 2


def find_opt_out_rows(roles: RoleAssignment, attribute_names: Sequence[str], tasks: np.ndarray) -> np.ndarray:
    """Return whether each row is the opt-out alternative, and assign the opt-out role to a column that flags it.

    Args:
        roles: The assignment.
        attribute_names: The columns that may describe the alternatives.
        tasks: The result of `group_rows`.
    """
    table = roles.table
    for name in roles.exclude_requested(roles.free_columns):
        if _is_opt_out_indicator(table.columns[name], tasks):
            roles.assign_role(name, Role.OPT_OUT)
            return cells.parse_flags(table.columns[name])
    alternatives = find_alternative_column(roles)
    if alternatives is not None:
        is_opt_out = alternatives.match_text(build_opt_out_matcher(roles.options))
        if is_opt_out.any():
            return is_opt_out
    columns = [table.columns[name] for name in attribute_names if table.columns[name] is not alternatives]
    if len(columns) >= _MIN_ATTRIBUTE_COUNT:
        is_opt_out = _find_empty_rows(columns)
        if not is_opt_out.any() and _is_sawtooth(alternatives):
            is_opt_out = _find_zero_concepts(columns, tasks)
        if not is_opt_out.any():
            is_opt_out = _find_named_zero_rows(columns, tasks)
        # An empty row in only a few tasks is missing data.
        if is_opt_out.any() and np.mean(count_per_group(tasks, is_opt_out) == 1) >= MAJORITY_SHARE:
            return is_opt_out
    return np.zeros(len(table), bool)


def _is_opt_out_indicator(column: Column, tasks: np.ndarray) -> bool:
    name = " ".join(word for word in split_words(column.name) if word not in _INDICATOR_WORDS)
    if not conventions.is_opt_out_text(name) or not is_flag_column(column):
        return False
    return count_per_group(tasks, cells.parse_flags(column)).max() == 1


def _find_empty_rows(columns: Sequence[Column]) -> np.ndarray:
    """Mark the rows whose cells are all missing or "none". "None" alone can be a level of every attribute."""
    is_empty = np.ones(len(columns[0]), bool)
    has_missing = np.zeros(len(columns[0]), bool)
    for column in columns:
        is_none = column.match_non_numeric(conventions.is_opt_out_text)
        is_missing = column.match_non_numeric(cells.is_missing) & ~is_none
        is_empty &= is_none | is_missing
        if not is_empty.any():
            break
        has_missing |= is_missing
    return is_empty & has_missing


def _is_sawtooth(alternatives: Column | None) -> bool:
    names = [] if alternatives is None else [alternatives.name]
    return bool(conventions.find_names(names, conventions.SAWTOOTH_POSITION_NAMES))


def _find_zero_concepts(columns: Sequence[Column], tasks: np.ndarray) -> np.ndarray:
    """Mark Sawtooth's None concept, which has the code 0 for every attribute. Real levels count from 1."""
    is_zero = np.all([match_zero(column) for column in columns], axis=0)
    return is_zero if (count_per_group(tasks, is_zero) == 1).all() else np.zeros(len(tasks), bool)


def _find_named_zero_rows(columns: Sequence[Column], tasks: np.ndarray) -> np.ndarray:
    """Mark the one row of each task whose brand, say, is "none", if only that row has 0 for all the rest."""
    for name_column in columns:
        is_none = name_column.match_non_numeric(conventions.is_opt_out_text)
        if not is_none.any() or count_groups(tasks) == 1 or np.count_nonzero(is_none) != count_groups(tasks):
            continue
        others = [column for column in columns if column is not name_column]
        is_empty = [match_zero(column) | column.match_non_numeric(cells.is_missing) for column in others]
        if all(mask[is_none].all() for mask in is_empty) and any(not mask[~is_none].any() for mask in is_empty):
            return is_none
    return np.zeros(len(tasks), bool)
