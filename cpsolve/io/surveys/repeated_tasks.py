"""Tables with several tasks on each row, as in "job_1_1, job_1_2, job_2_1, job_2_2, choice_1, choice_2"."""

import itertools
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from cpsolve.errors import InputError
from cpsolve.io.surveys import conventions
from cpsolve.io.surveys.roles import RoleAssignment
from cpsolve.io.surveys.task_keys import infer_respondent
from cpsolve.io.surveys.wide_header import SEPARATORS, list_headers
from cpsolve.io.tabular.categorical_table import CategoricalTable
from cpsolve.io.tabular.column import Column
from cpsolve.io.tabular.names import split_words
from cpsolve.model.schema import Role

_NUMBERED_WORD = re.compile(r"(?P<word>[A-Z]?[a-z]*|[A-Z]+)(?P<gap>[ _.-]?)(?P<number>[0-9]{1,9})")
_NUMBER_INDICES = (0, 1, -1, -2)


class _TaskSplit(NamedTuple):
    """A reading of one of the numbers in each column name as the task's.

    Attributes:
        groups: For each name without its task number, the column of each task.
        score: Whether a word marks the number as a task's, whether it stands apart from the attribute's name, and
            the number of columns that describe alternatives.
        change_count: How often the number changes along the header.
    """

    groups: dict[str, list[str]]
    score: tuple[bool, bool, int]
    change_count: int


def find_numbered_choices(roles: RoleAssignment, choice_words: frozenset[str]) -> list[str]:
    """Return the free columns with names such as "choice_1" and "task2_chosen", in the order of their numbers.

    Args:
        roles: The assignment.
        choice_words: The words that mark a name as that of a choice.
    """
    numbers = {}
    for name in roles.exclude_requested(roles.free_columns):
        words = [word for word in split_words(name) if word not in conventions.TASK_WORDS]
        digits = [word for word in words if word.isdecimal()]
        if len(words) == 2 and len(digits) == 1 and choice_words.intersection(words):
            numbers[name] = (len(digits[0]), digits[0])
    return sorted(numbers, key=numbers.__getitem__)


def stack_repeated_tasks(roles: RoleAssignment, choice_names: Sequence[str]) -> bool:
    """Reshape the table to one row for each task, and return whether it has one task for each of `choice_names`."""
    splits = _list_splits([name for name in roles.free_columns if name not in choice_names], len(choice_names))
    if not splits:
        return False
    groups = _select_split(roles, splits).groups
    columns = {name: [roles.table.columns[source] for source in sources] for name, sources in groups.items()}
    stack_tasks(roles, choice_names, columns, groups)
    return True


def reject_partial_choice(roles: RoleAssignment, choice_name: str) -> None:
    """Raise an `InputError` if `choice_name` is the choice of only one of several tasks on each row."""
    pattern = re.sub(r"[0-9]+", "0", choice_name)
    siblings = [name for name in roles.free_columns if re.sub(r"[0-9]+", "0", name) == pattern]
    if not siblings:
        return
    splits = _list_splits([name for name in roles.free_columns if name not in siblings], len(siblings) + 1)
    if any(any(split.score[:2]) for split in splits):
        raise InputError(
            f"each row has {len(siblings) + 1} tasks, but {choice_name!r} is the choice of only one; "
            f"give the option choice as {','.join([choice_name, *siblings])!r}"
        )


def _list_splits(names: Sequence[str], task_count: int) -> list[_TaskSplit]:
    """Return the distinct splits of `names`, from the first number to the last."""
    splits: list[_TaskSplit] = []
    for number_index in _NUMBER_INDICES:
        split = _split_names(names, number_index, task_count)
        if split is not None and all(split.groups != other.groups for other in splits):
            splits.append(split)
    return splits


def _split_names(names: Sequence[str], number_index: int, task_count: int) -> _TaskSplit | None:
    matches = {}
    columns_by_task: dict[str, dict[int, str]] = defaultdict(dict)
    for name in names:
        numbered_words = list(_NUMBERED_WORD.finditer(name))
        if -len(numbered_words) <= number_index < len(numbered_words):
            match = numbered_words[number_index]
            if match["word"].casefold() not in conventions.ALTERNATIVE_WORDS:
                matches[name] = match
                columns_by_task[_remove_number(match)][int(match["number"])] = name
    groups = {
        remainder: [columns[task] for task in sorted(columns)]
        for remainder, columns in columns_by_task.items()
        if remainder and len(columns) == task_count
    }
    headers = list_headers(groups)
    if not headers:
        return None
    described = max(
        ([name for group in header.groups.values() for name in group.values()] for header in headers), key=len
    )
    sources = {source for remainder in described for source in groups[remainder]}
    used = [match for name, match in matches.items() if name in sources]
    is_marked = all(match["word"].casefold() in conventions.TASK_WORDS for match in used)
    is_apart = all(match["gap"] or not match["word"] for match in used)
    change_count = sum(first["number"] != second["number"] for first, second in itertools.pairwise(used))
    return _TaskSplit(groups, (is_marked, is_apart, len(used)), change_count)


def _remove_number(match: re.Match[str]) -> str:
    start = match.start() if match["word"].casefold() in conventions.TASK_WORDS else match.start("gap")
    prefix = match.string[:start].rstrip(SEPARATORS)
    suffix = match.string[match.end() :].lstrip(SEPARATORS)
    return "_".join(filter(None, (prefix, suffix)))


def _select_split(roles: RoleAssignment, splits: Sequence[_TaskSplit]) -> _TaskSplit:
    if roles.options.task_position:
        return splits[0 if roles.options.task_position == "first" else -1]
    # In "price1_2", a number that is attached to the name is the task's or the alternative's like any other.
    best_score = max((split.score[0], split.score[2]) for split in splits)
    candidates = [split for split in splits if (split.score[0], split.score[2]) == best_score]
    if len(candidates) > 2 or (len(candidates) == 2 and _has_numbered_attributes(candidates)):
        candidates = [split for split in candidates if split.score[1]] or candidates
    first, *others = candidates
    example = next(iter(first.groups.values()))[-1]
    # By convention the task comes first, and its columns are adjacent.
    if any(other.change_count < first.change_count for other in others):
        raise InputError(
            f"in columns such as {example!r}, the first number could be the task or the alternative; "
            "give the option task_position as 'first' or 'last'"
        )
    if others:
        roles.notes.append(f"in columns such as {example!r}, the task's number comes before the alternative's")
    return first


def _has_numbered_attributes(splits: Sequence[_TaskSplit]) -> bool:
    """Return whether the names have a label besides two numbers, as "x1_2_A" has, so that one is the attribute's."""
    return all(len(split_words(name)) > 2 for split in splits for name in split.groups)


def stack_tasks(
    roles: RoleAssignment,
    choice_names: Sequence[str],
    columns: Mapping[str, Sequence[Column]],
    sources: Mapping[str, Sequence[str]],
) -> None:
    """Replace the table by one with a row for each task of each row, and assign the choice and respondent roles.

    Args:
        roles: The assignment.
        choice_names: The choice column of each task.
        columns: For each new column, its cells in each task.
        sources: For each new column, the table columns that it replaces.
    """
    infer_respondent(roles)
    table = roles.table
    task_count = len(choice_names)
    if task_count > 1 and not roles.get_names(Role.RESPONDENT):
        roles.assign_unique(roles.find_candidates(conventions.GENERIC_IDENTIFIER_NAMES), Role.RESPONDENT)
    rows = np.repeat(np.arange(len(table)), task_count)
    stacked_rows = rows + np.tile(np.arange(task_count) * len(table), len(table))
    lines = table.lines[rows]
    choice_name = choice_names[0] if task_count == 1 else f"{choice_names[0]}..{choice_names[-1]}"
    columns = {**columns, choice_name: [table.columns[name] for name in choice_names]}
    sources = {**sources, choice_name: choice_names}
    replaced = set(itertools.chain.from_iterable(sources.values()))
    stacked = {name: column.take(rows, lines) for name, column in table.columns.items() if name not in replaced}
    for name, parts in columns.items():
        # A per-task "time_1, time_2" must not replace a column "time".
        if name not in stacked:
            stacked[name] = Column.concatenate(name, parts).take(stacked_rows, lines)
            roles.sources[name] = list(sources[name])
    if task_count > 1 and not roles.get_names(Role.RESPONDENT):
        name = "(row number)"
        stacked[name] = Column(name, [str(row + 1) for row in range(len(table))], rows, lines, table.origin)
        roles.assign_role(name, Role.RESPONDENT)
        roles.notes.append("each row is one respondent")
    roles.table = CategoricalTable(stacked, lines, table.origin, table.set_aside)
    roles.assign_role(choice_name, Role.CHOICE)
