"""Availability flags, which state the alternatives that a task offered."""

from collections.abc import Sequence

import numpy as np

from cpsolve.errors import InputError
from cpsolve.io.surveys.conventions import (
    AVAILABILITY_KEYS,
    UNAVAILABILITY_KEYS,
    compute_availability_key,
    is_availability_name,
    is_position_label,
)
from cpsolve.io.surveys.grouping import MAJORITY_SHARE, count_per_group, is_flag_column
from cpsolve.io.surveys.roles import RoleAssignment
from cpsolve.io.surveys.wide_header import WideHeader
from cpsolve.io.tabular import cells
from cpsolve.io.tabular.column import Column, NumberColumn
from cpsolve.io.tabular.levels import is_number
from cpsolve.io.tabular.names import split_words
from cpsolve.model.schema import Role

_MAX_CONFLICT_SHARE = 0.05
_CONFLICT_REASON = "the chosen alternative is not available"
_ATTRIBUTE_ADVICE = (
    "if the flags are an attribute, list it in the option attributes; to skip them, in the option ignore"
)


def match_availability_columns(roles: RoleAssignment, labels: Sequence[str]) -> dict[str, str]:
    """Return, by label, the flag columns whose name is a label and a word such as "av". The roles do not change."""
    given = roles.get_names(Role.AVAILABILITY)
    if given:
        matches = {label: [name for name in given if _contains_label(name, label)] for label in labels}
        return {label: names[0] for label, names in matches.items() if len(names) == 1}
    if roles.options.availability or any(map(roles.is_requested, AVAILABILITY_KEYS)):
        return {}
    labels_by_key = {compute_availability_key(label): label for label in labels}
    if not any(map(is_position_label, labels)):
        # Flags such as "av_2" may number the alternatives that the attribute columns name.
        labels_by_key |= {str(position): label for position, label in enumerate(labels, 1)}
    columns = {}
    for name in roles.exclude_requested(roles.free_columns):
        for label_key in _list_label_keys(name):
            if label_key in labels_by_key and _holds_flags(roles.table.columns[name]):
                columns[labels_by_key[label_key]] = name
    return columns


def _list_label_keys(name: str) -> list[str]:
    """Return what remains of `name` after each removal of a leading or trailing availability key."""
    key = compute_availability_key(name)
    remainders = {key.removeprefix(affix) for affix in AVAILABILITY_KEYS}
    remainders |= {key.removesuffix(affix) for affix in AVAILABILITY_KEYS}
    return sorted(remainders - {key, ""})


def parse_availability(column: Column) -> np.ndarray:
    """Return whether each row is available. The flags of a column such as "unavailable_car" are negated."""
    key = compute_availability_key(column.name)
    is_negated = any(affix in key for affix in UNAVAILABILITY_KEYS)
    return cells.parse_flags(column) != is_negated


def _holds_flags(column: Column) -> bool:
    """Return whether `column` is meant as flags. A stray text cell is then an error, and not a level."""
    if isinstance(column, NumberColumn) or is_flag_column(column):
        return is_flag_column(column)
    other_levels = [level for level in column.levels if cells.parse_flag(level) is None]
    if any(map(is_number, other_levels)) or not {"0", "1"}.intersection(column.levels):
        return False
    return bool(column.match_text(other_levels.__contains__).mean() < MAJORITY_SHARE)


def _contains_label(name: str, label: str) -> bool:
    return f" {' '.join(split_words(label))} " in f" {' '.join(split_words(name))} "


def assign_wide_availability(roles: RoleAssignment, header: WideHeader) -> dict[str, str]:
    """Assign the availability role in a wide table, and return the flag column of each label that has one."""
    columns = match_availability_columns(roles, header.labels)
    given = roles.get_names(Role.AVAILABILITY)
    if len(set(columns.values())) < len(given):
        if len(given) != len(header.labels):
            raise InputError(
                f"the option availability needs one column for each of {', '.join(header.format_labels())}, or "
                f"columns whose names contain those labels, not {', '.join(map(repr, given))}"
            )
        columns = dict(zip(header.labels, given))
    for stem in roles.resolve_entry(Role.AVAILABILITY, header.groups):
        columns |= header.groups[stem]
    roles.require_resolved(Role.AVAILABILITY)
    for stem in roles.resolve_entry(Role.IGNORED, [stem for stem in header.groups if is_availability_name(stem)]):
        for name in header.groups[stem].values():
            roles.assign_role(name, Role.IGNORED)
        columns = {}
    for label, name in columns.items():
        roles.assign_role(name, Role.AVAILABILITY, alternative=header.spellings.get(label, label))
    return columns


def find_wide_conflicts(
    roles: RoleAssignment, header: WideHeader, columns: dict[str, str], is_available: np.ndarray, chosen: np.ndarray
) -> np.ndarray:
    """Report and return the rows whose chosen alternative is not available.

    Args:
        roles: The assignment.
        header: The header.
        columns: The flag column of each label.
        is_available: Shape (label_count, row_count).
        chosen: Shape (row_count,). The index of the chosen label, or a negative number.

    Raises:
        InputError: There are too many such rows for them to be recording errors.
    """
    is_conflict = (chosen >= 0) & ~is_available[np.maximum(chosen, 0), np.arange(len(chosen))]
    if is_conflict.mean() > _MAX_CONFLICT_SHARE:
        row = int(is_conflict.argmax())
        flag = roles.table.columns[columns[header.labels[chosen[row]]]]
        raise InputError(
            f"{flag.format_location(row)}: the chosen alternative {header.format_labels()[chosen[row]]!r} is not "
            f"available according to the column {flag.name!r} ({np.count_nonzero(is_conflict):,} of {len(chosen):,} "
            f"tasks). If the choice codes do not follow {','.join(header.format_labels())}, list the labels in order "
            f"in the option alternatives; {_ATTRIBUTE_ADVICE}"
        )
    roles.table.record_set_aside(_CONFLICT_REASON, roles.table.lines[is_conflict])
    return is_conflict


def drop_unavailable_rows(roles: RoleAssignment, is_chosen: np.ndarray | None, tasks: np.ndarray) -> None:
    """Assign the availability role in a long table, and set aside the alternatives that were not offered.

    Args:
        roles: The assignment.
        is_chosen: Whether each row was chosen, or None if the answers are ranks or scores.
        tasks: The result of `group_rows`.
    """
    table = roles.table
    roles.require_resolved(Role.AVAILABILITY)
    if not roles.options.availability:
        names = [name for name in roles.exclude_requested(roles.free_columns) if is_availability_name(name)]
        roles.assign_unique([name for name in names if _holds_flags(table.columns[name])], Role.AVAILABILITY)
    names = roles.get_names(Role.AVAILABILITY)
    if not names:
        return
    if len(names) > 1:
        raise InputError(f"a file with a row for each alternative has one availability column, not {names}")
    flag = table.columns[names[0]]
    is_unavailable = ~parse_availability(flag)
    is_conflict = np.zeros(len(table), bool)
    if is_chosen is not None:
        is_conflict = count_per_group(tasks, is_chosen & is_unavailable) > 0
        if is_conflict.mean() > _MAX_CONFLICT_SHARE:
            location = flag.format_location(int((is_chosen & is_unavailable).argmax()))
            raise InputError(
                f"{location}: {_CONFLICT_REASON} according to the column {flag.name!r}; {_ATTRIBUTE_ADVICE}"
            )
    table.record_set_aside(_CONFLICT_REASON, table.lines[is_conflict])
    table.record_set_aside(f"not available according to {flag.name!r}", table.lines[is_unavailable & ~is_conflict])
    table.drop_rows(is_conflict | is_unavailable, None)
