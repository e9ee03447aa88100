"""Conjoint exports from Qualtrics, in which the order of the attributes differs between respondents.

The column `F-t-a` names the attribute that task `t` showed in position `a`, and `F-t-p-a` holds that attribute's value
in profile `p`. Any letters may take the place of F.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from cpsolve.errors import InputError
from cpsolve.io.surveys import conventions
from cpsolve.io.surveys.repeated_tasks import stack_tasks
from cpsolve.io.surveys.roles import RoleAssignment
from cpsolve.io.surveys.wide_header import WideHeader
from cpsolve.io.tabular import cells
from cpsolve.io.tabular.column import Column
from cpsolve.io.tabular.names import fold_text, split_words
from cpsolve.model.schema import Role

# R replaces the hyphens by points, and other tools by underscores.
_COLUMN_PATTERN = re.compile(
    r"(?P<prefix>[^\W\d_]+)[-._ ](?P<task>[0-9]{1,9})(?:[-._ ](?P<profile>[0-9]{1,9}))?[-._ ](?P<position>[0-9]{1,9})"
)


@dataclass
class ConjointTask:
    """The columns of one task.

    Attributes:
        name_columns: By position, the column that names the attribute.
        value_columns: By profile and position, the column that holds the value.
    """

    name_columns: dict[int, str] = field(default_factory=dict)
    value_columns: dict[int, dict[int, str]] = field(default_factory=lambda: defaultdict(dict))


def find_conjoint_tasks(roles: RoleAssignment) -> list[ConjointTask]:
    """Return the conjoint tasks among the free columns, in order; none if the table has another layout."""
    tasks_by_prefix: dict[str, dict[int, ConjointTask]] = defaultdict(lambda: defaultdict(ConjointTask))
    for match in filter(None, map(_COLUMN_PATTERN.fullmatch, roles.free_columns)):
        task = tasks_by_prefix[match["prefix"].casefold()][int(match["task"])]
        if match["profile"] is None:
            task.name_columns[int(match["position"])] = match.string
        else:
            task.value_columns[int(match["profile"])][int(match["position"])] = match.string
    conjoint_tasks = []
    for tasks_by_number in tasks_by_prefix.values():
        tasks = [task for _, task in sorted(tasks_by_number.items()) if len(task.value_columns) > 1]
        if tasks and tasks[0].name_columns:
            for task in tasks:
                # Some exports name the attributes once, since their order is the same in all of a respondent's tasks.
                task.name_columns = task.name_columns or tasks[0].name_columns
            conjoint_tasks += tasks
    return conjoint_tasks


def stack_conjoint_tasks(roles: RoleAssignment, tasks: Sequence[ConjointTask]) -> WideHeader:
    """Reshape the table to one row for each task, with a column for each attribute of each profile."""
    choice_names = roles.get_names(Role.CHOICE) or _infer_choices(roles, len(tasks))
    if len(choice_names) != len(tasks):
        raise InputError(
            f"the conjoint columns, such as {next(iter(tasks[0].name_columns.values()))!r}, describe {len(tasks)} "
            f"task{'s' if len(tasks) > 1 else ''}; give the option choice with one column for each task, in order, "
            "as in 'Q1,Q2' or 'Q1..Q5'"
        )
    attribute_names = _list_attribute_names(roles, tasks)
    profiles = sorted({profile for task in tasks for profile in task.value_columns})
    groups = {name: {str(profile): f"{name} (profile {profile})" for profile in profiles} for name in attribute_names}
    columns = defaultdict(list)
    for task in tasks:
        positions = _find_positions(roles, task, attribute_names)
        for profile in profiles:
            values = _concatenate_values(roles, task, profile)
            for name, own_positions in zip(attribute_names, positions):
                indices = own_positions * len(roles.table) + np.arange(len(roles.table))
                columns[groups[name][str(profile)]].append(values.take(indices, roles.table.lines))
    for task in tasks:
        for name in task.name_columns.values():
            roles.assign_role(name, Role.ATTRIBUTE_NAME)
        for profile, value_columns in task.value_columns.items():
            for name in value_columns.values():
                roles.assign_role(name, Role.ATTRIBUTE, alternative=str(profile))
    roles.notes.append(f"the attributes named in the cells are {', '.join(attribute_names)}")
    stack_tasks(roles, choice_names, columns, dict.fromkeys(columns, ()))
    return WideHeader(tuple(map(str, profiles)), groups, {})


def _infer_choices(roles: RoleAssignment, task_count: int) -> list[str]:
    """Return the only series of columns, such as "Q1" to "Q5" or "choice1" to "choice5", with one for each task."""
    series = defaultdict(list)
    for name in roles.exclude_requested(roles.free_columns):
        words = [word for word in split_words(name) if not word.isdecimal()]
        if words and set(words) <= conventions.CHOICE_NAMES | conventions.QUESTION_WORDS | conventions.TASK_WORDS:
            series[" ".join(words)].append(name)
    choice_series = [names for words, names in series.items() if conventions.CHOICE_NAMES.intersection(words.split())]
    candidates = choice_series or list(series.values())
    if len(candidates) != 1 or len(candidates[0]) != task_count:
        return []
    return sorted(candidates[0], key=lambda name: [int(number) for number in re.findall(r"[0-9]{1,9}", name)])


def _list_attribute_names(roles: RoleAssignment, tasks: Sequence[ConjointTask]) -> list[str]:
    """Return each attribute in its first spelling, in order of appearance."""
    names: dict[str, str] = {}
    for task in tasks:
        columns = [roles.table.columns[name] for _, name in sorted(task.name_columns.items())]
        for name in [column.get_text(0) for column in columns] + [level for c in columns for level in c.levels]:
            if not cells.is_missing(name):
                names.setdefault(fold_text(name), name)
    if not names:
        raise InputError(f"the column {next(iter(tasks[0].name_columns.values()))!r} names no attribute")
    return list(names.values())


def _find_positions(roles: RoleAssignment, task: ConjointTask, attribute_names: Sequence[str]) -> np.ndarray:
    """Return the index into `task.name_columns` of each attribute, with shape (attribute_count, row_count).

    An attribute that a row did not show has the index `len(task.name_columns)`.
    """
    indices = {fold_text(name): index for index, name in enumerate(attribute_names)}
    not_shown = len(task.name_columns)
    positions = np.full((len(attribute_names), len(roles.table)), not_shown)
    for position, column_name in enumerate(task.name_columns.values()):
        column = roles.table.columns[column_name]
        attributes = np.array([indices.get(fold_text(level), -1) for level in column.levels])[column.codes]
        rows = np.flatnonzero(attributes >= 0)
        for row in rows[positions[attributes[rows], rows] != not_shown][:1]:
            raise InputError(
                f"{column.format_location(row)}, column {column_name!r}: "
                f"the attribute {column.get_text(row)!r} is named twice in one task"
            )
        positions[attributes[rows], rows] = position
    return positions


def _concatenate_values(roles: RoleAssignment, task: ConjointTask, profile: int) -> Column:
    """Return a profile's value columns in the order of `task.name_columns`, followed by a blank one."""
    table = roles.table
    blank = Column("", [""], np.zeros(len(table), np.int8), table.lines, table.origin)
    names = task.value_columns.get(profile, {})
    columns = [table.columns[names[position]] if position in names else blank for position in task.name_columns]
    return Column.concatenate("", [*columns, blank])
