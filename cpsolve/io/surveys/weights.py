"""The weight and the observation count of each task."""

import numpy as np

from cpsolve.errors import InputError
from cpsolve.io.surveys.conventions import BODY_MEASUREMENT_WORDS, OBSERVATION_COUNT_COLUMN, WEIGHT_NAMES
from cpsolve.io.surveys.grouping import has_digits, varies_within_groups
from cpsolve.io.surveys.roles import RoleAssignment
from cpsolve.io.tabular import cells
from cpsolve.io.tabular.column import Column
from cpsolve.io.tabular.names import compute_name_key, split_words
from cpsolve.model.limits import MAX_WEIGHT
from cpsolve.model.schema import Role

# Sampling weights are usually normalized around 1, and frequency weights are small whole numbers.
_MAX_SMALLEST_WEIGHT = 2
_MAX_FREQUENCY_WEIGHT = 5
_MAX_NORMALIZED_MEAN = 1.3
_STANDARD_ERROR_COUNT = 2
_MAX_SAMPLED_ROWS = 10_000


def infer_weight(roles: RoleAssignment, tasks: np.ndarray | None = None) -> None:
    """Assign the weight role in a survey, where a column called "weight" may be a measurement instead.

    Args:
        roles: The assignment to extend.
        tasks: The result of `group_rows` for a long table, or None if each row is a task.
    """
    if tasks is not None:
        for name in roles.get_names(Role.WEIGHT, Role.COUNT):
            if varies_within_groups(roles.table.columns[name], tasks):
                role = roles.get_role(name)
                raise InputError(f"the {role} {name!r} must be the same for all the alternatives of a task")
    if roles.get_names(Role.WEIGHT):
        return
    candidates = []
    for name in roles.find_candidates(WEIGHT_NAMES):
        column = roles.table.columns[name]
        # A weight that differs between the alternatives of a task is an attribute, such as a laptop's.
        if has_digits(column) and (tasks is None or not varies_within_groups(column, tasks)):
            _reject_measurement(roles, column)
            candidates.append(name)
    roles.assign_unique(candidates, Role.WEIGHT)


def _reject_measurement(roles: RoleAssignment, column: Column) -> None:
    if compute_name_key(column.name) == "weights":
        return
    advice = (
        f"give the option weight as {column.name!r} to weight the rows by it, "
        f"or the option ignore as {column.name!r} to give each row the weight 1"
    )
    try:
        values = cells.parse_numbers(column)
    except InputError as error:
        raise InputError(f"{error}; {advice}") from None
    values = values[values > 0]
    if not len(values):
        return
    has_measurements = any(BODY_MEASUREMENT_WORDS.intersection(split_words(name)) for name in roles.free_columns)
    if has_measurements or not _is_typical_weight(values):
        raise InputError(
            f"the column {column.name!r} ({values.min():g} to {values.max():g}) could be a sampling weight "
            f"or a measurement such as kilograms; {advice}"
        )


def _is_typical_weight(values: np.ndarray) -> bool:
    """Return whether the positive `values` look like frequencies, or like sampling weights with a mean of 1."""
    has_small_value = values.min() <= _MAX_SMALLEST_WEIGHT
    if (values == np.floor(values)).all():
        return bool(has_small_value or values.max() <= _MAX_FREQUENCY_WEIGHT)
    # A respondent's weight repeats, so the distinct values are the sample. Their standard deviation is at most about 1.
    standard_error = 1 / np.sqrt(len(set(values[:_MAX_SAMPLED_ROWS].tolist())))
    return bool(has_small_value and values.mean() <= _MAX_NORMALIZED_MEAN + _STANDARD_ERROR_COUNT * standard_error)


def drop_unweighted_rows(roles: RoleAssignment) -> None:
    """Set aside the rows whose weight or count is missing or 0."""
    table = roles.table
    for name in roles.get_names(Role.WEIGHT, Role.COUNT):
        table.drop_rows(table.columns[name].match_non_numeric(cells.is_missing), f"no value in the column {name!r}")
        table.require_rows()
        table.drop_rows(cells.parse_numbers(table.columns[name]) == 0, f"the {roles.get_role(name)} in {name!r} is 0")
        table.require_rows()


def parse_weights(roles: RoleAssignment, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """Return the weights, which include the counts, and the counts of the table's `rows`."""
    weight_column = roles.get_column(Role.WEIGHT)
    count_column = roles.get_column(Role.COUNT)
    weights = np.ones(len(rows))
    if weight_column is not None:
        weights = cells.parse_numbers(weight_column)[rows]
        is_valid = (weights > 0) & (weights < MAX_WEIGHT)
        _require_valid(weight_column, rows[~is_valid], "a weight must be a positive number")
    if count_column is None:
        return weights, None
    counts = cells.parse_numbers(count_column)[rows]
    is_valid = (counts > 0) & (counts < MAX_WEIGHT) & (counts == np.floor(counts))
    _require_valid(count_column, rows[~is_valid], "a count must be a positive whole number")
    # The weight column of cpsolve's own format includes the count already.
    is_included = weight_column is not None and count_column.name.casefold() == OBSERVATION_COUNT_COLUMN
    return weights if is_included else weights * counts, counts


def _require_valid(column: Column, invalid_rows: np.ndarray, requirement: str) -> None:
    if len(invalid_rows):
        text = column.get_text(invalid_rows[0])
        raise column.build_error(text, f"{requirement}, not {text!r}")
