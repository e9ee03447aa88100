"""Inference of the columns that identify the respondent and the task."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cpsolve.errors import InputError
from cpsolve.io.surveys import conventions
from cpsolve.io.surveys.grouping import (
    MAJORITY_SHARE,
    count_groups,
    count_per_group,
    group_rows,
    is_contiguous,
    is_flag_column,
    varies_within_groups,
)
from cpsolve.io.surveys.roles import RoleAssignment
from cpsolve.io.tabular.column import Column, NumberColumn
from cpsolve.io.tabular.levels import normalize_identifiers
from cpsolve.io.tabular.names import split_words
from cpsolve.model.schema import Role

MIN_VALID_SHARE = 0.9


class TaskKey(NamedTuple):
    """A grouping of the rows of a long table into tasks.

    Attributes:
        respondent: The respondent's column, if any.
        task_columns: The other columns that identify a task.
        tasks: The result of `group_rows`.
        valid_share: The share of rows in tasks that have several alternatives and exactly one best.
        singleton_share: The share of rows that are alone in their task.
    """

    respondent: str | None
    task_columns: Sequence[str]
    tasks: np.ndarray
    valid_share: float
    singleton_share: float


def infer_respondent(roles: RoleAssignment) -> None:
    """Assign the respondent role in a table that has a whole task on each row."""
    if roles.get_names(Role.RESPONDENT):
        return
    for candidates in _list_respondent_candidates(roles):
        columns = [roles.table.columns[name] for name in candidates if any(roles.table.columns[name].levels)]
        if conventions.find_names(candidates, conventions.GENERIC_IDENTIFIER_NAMES):
            # An id that never repeats identifies the row.
            columns = [column for column in columns if len(column.levels) < len(column)]
        if columns:
            roles.assign_role(_select_respondent(columns), Role.RESPONDENT)
            return


def _list_respondent_candidates(roles: RoleAssignment) -> list[list[str]]:
    """Return the candidates in groups of decreasing priority."""
    secondary = roles.find_candidates(conventions.SECONDARY_RESPONDENT_NAMES)
    return [
        roles.find_candidates(conventions.RESPONDENT_NAMES),
        [name for name in secondary if not _is_yes_no_answer(roles.table.columns[name])],
        roles.find_candidates(conventions.GENERIC_IDENTIFIER_NAMES),
    ]


def _is_yes_no_answer(column: Column) -> bool:
    return len(column.levels) > 1 and is_flag_column(column)


def _select_respondent(columns: Sequence[Column]) -> str:
    """Return the first name, if all of `columns` group the rows alike."""
    first, *others = columns
    for other in others:
        if not np.array_equal(group_rows([first], len(first)), group_rows([other], len(other))):
            raise InputError(
                f"both {first.name!r} and {other.name!r} could be the respondent; name one in the option respondent"
            )
    return first.name


class TaskKeySearch:
    """Selects, among the conventionally named columns of a long table, those that group its rows into valid tasks.

    Args:
        roles: The assignment, which is not changed.
        ranks: Shape (row_count,). Lower is better; NaN is unranked. A choice is 0 if chosen and 1 otherwise.
        is_choice: Whether `ranks` come from a choice.
    """

    def __init__(self, roles: RoleAssignment, ranks: np.ndarray, *, is_choice: bool) -> None:
        self._roles = roles
        self._ranks = ranks
        self._is_choice = is_choice
        self._identifiers: dict[str, Column] = {}

    def find_key(self) -> TaskKey | None:
        """Return the best key, or None if no column could identify a task."""
        keys = [self._add_respondent(task_columns) for task_columns in self._list_task_candidates()]
        keys = [key for key in keys if key.respondent or key.task_columns]
        return max(keys, key=lambda key: key.valid_share, default=None)

    def _list_task_candidates(self) -> list[list[str]]:
        roles = self._roles
        if roles.options.task:
            return [roles.get_names(Role.TASK)]
        primary = roles.find_candidates(conventions.TASK_NAMES)
        names = primary + roles.find_candidates(conventions.SECONDARY_TASK_NAMES)
        candidates = [[name] for name in names]
        if len(names) > 1:
            candidates.append(names)
        if not primary:
            candidates.append([])
            candidates += [[name] for name in roles.exclude_requested(roles.free_columns) if _is_other_identifier(name)]
            if roles.get_names(Role.RESPONDENT) or any(_list_respondent_candidates(roles)[:-1]):
                candidates += [[name] for name in roles.find_candidates(conventions.GENERIC_IDENTIFIER_NAMES)]
        return candidates

    def _add_respondent(self, task_columns: Sequence[str]) -> TaskKey:
        roles = self._roles
        for respondent in roles.get_names(Role.RESPONDENT):
            return self._add_given_respondent(respondent, task_columns)
        baseline = self._evaluate_key(None, task_columns)
        # A column such as "person" that is listed under the option task is still the respondent.
        keys_for_respondent = conventions.UNAMBIGUOUS_RESPONDENT_NAMES
        if len(task_columns) > 1:
            keys_for_respondent |= conventions.GENERIC_IDENTIFIER_NAMES
        for respondent in conventions.find_names(task_columns, keys_for_respondent)[:1]:
            return baseline._replace(respondent=respondent)
        return self._select_respondent_key(baseline)

    def _select_respondent_key(self, baseline: TaskKey) -> TaskKey:
        """Return the first key with an unambiguous respondent, or else the first with valid, contiguous tasks."""
        keys = []
        for key in self._iter_respondent_keys(baseline):
            is_unambiguous = conventions.find_names([str(key.respondent)], conventions.UNAMBIGUOUS_RESPONDENT_NAMES)
            if is_unambiguous or all(_score_key(key)):
                return key
            keys.append(key)
        return max(keys, key=_score_key, default=baseline)

    def _iter_respondent_keys(self, baseline: TaskKey) -> Iterator[TaskKey]:
        """Yield the extensions of `baseline` by a plausible respondent, in order of priority."""
        task_columns = baseline.task_columns
        for candidates in _list_respondent_candidates(self._roles):
            keys = {name: self._evaluate_key(name, task_columns) for name in candidates if name not in task_columns}
            keys = {name: key for name, key in keys.items() if _is_respondent_valid(key, baseline)}
            if keys:
                max_share = max(key.valid_share for key in keys.values())
                names = [name for name, key in keys.items() if key.valid_share == max_share]
                names = conventions.find_names(names, conventions.UNAMBIGUOUS_RESPONDENT_NAMES) or names
                yield keys[_select_respondent([self._get_identifiers(name) for name in names])]
        has_task_name = conventions.find_names(task_columns, conventions.TASK_NAMES | conventions.SECONDARY_TASK_NAMES)
        # Scores can have a single maximum even among the merged tasks of several respondents.
        may_be_merged = baseline.valid_share < MIN_VALID_SHARE or not self._is_choice
        if (has_task_name or self._roles.options.task) and may_be_merged:
            yield from self._iter_unconventional_keys(baseline)

    def _iter_unconventional_keys(self, baseline: TaskKey) -> Iterator[TaskKey]:
        """Yield the keys with a respondent of any name, whose adjacent rows separate tasks with equal numbers."""
        names = list(self._roles.table.columns)
        if is_contiguous(baseline.tasks):
            # If no task number recurs, only the column order distinguishes a respondent from a sorted attribute.
            names = names[: names.index(baseline.task_columns[0])]
        for name in self._roles.exclude_requested(self._roles.free_columns):
            column = self._roles.table.columns[name]
            if name not in names or isinstance(column, NumberColumn):
                continue
            if not is_contiguous(group_rows([column], len(column))):
                continue
            key = self._evaluate_key(name, baseline.task_columns)
            is_split = count_groups(key.tasks) > count_groups(baseline.tasks)
            # Ranks and scores may tie for the best.
            usable_share = key.valid_share if self._is_choice else 1 - key.singleton_share
            if is_split and usable_share >= MIN_VALID_SHARE and is_contiguous(key.tasks):
                yield key

    def _add_given_respondent(self, respondent: str, task_columns: Sequence[str]) -> TaskKey:
        key = self._evaluate_key(respondent, task_columns)
        if self._is_choice and task_columns and key.singleton_share > 0 and key.valid_share < MIN_VALID_SHARE:
            baseline = self._evaluate_key(None, task_columns)
            if baseline.valid_share == 1 and varies_within_groups(self._get_identifiers(respondent), baseline.tasks):
                raise InputError(
                    f"the respondent {respondent!r} varies within a task that has one choice; "
                    "name another column in the option respondent"
                )
        return key

    def _get_identifiers(self, name: str) -> Column:
        if name not in self._identifiers:
            self._identifiers[name] = normalize_identifiers(self._roles.table.columns[name])
        return self._identifiers[name]

    def _evaluate_key(self, respondent: str | None, task_columns: Sequence[str]) -> TaskKey:
        names = [respondent, *task_columns] if respondent else task_columns
        tasks = group_rows(map(self._get_identifiers, names), len(self._ranks))
        if self._is_choice:
            is_best = self._ranks == 0
        else:
            best_ranks = np.full(len(tasks), np.inf)
            np.fmin.at(best_ranks, tasks, self._ranks)
            is_best = self._ranks == best_ranks[tasks]
        sizes = np.bincount(tasks)
        best_counts = np.bincount(tasks[is_best], minlength=len(sizes))
        valid_share = sizes[(sizes > 1) & (best_counts == 1)].sum() / len(tasks)
        return TaskKey(respondent, task_columns, tasks, valid_share, np.count_nonzero(sizes == 1) / len(tasks))


def _score_key(key: TaskKey) -> tuple[bool, bool]:
    """Return whether the tasks of `key` are valid, and whether the rows of each are adjacent."""
    return key.valid_share >= MIN_VALID_SHARE, is_contiguous(key.tasks)


def _is_other_identifier(name: str) -> bool:
    """Return whether `name` is an id with no conventional role, such as "trip_id"."""
    words = split_words(name)
    return len(words) > 1 and words[-1] == "id" and not conventions.is_metadata_name(name)


def _is_respondent_valid(key: TaskKey, baseline: TaskKey) -> bool:
    """Return whether the respondent of `key` is plausible, given the `baseline` key that lacks it."""
    names = [str(key.respondent)]
    is_generic = bool(conventions.find_names(names, conventions.GENERIC_IDENTIFIER_NAMES))
    if not key.task_columns:
        return key.singleton_share < MAJORITY_SHARE or bool(conventions.find_names(names, conventions.RESPONDENT_NAMES))
    if count_groups(key.tasks) == count_groups(baseline.tasks):
        return True
    if is_generic:
        return key.valid_share >= baseline.valid_share and key.singleton_share < MAJORITY_SHARE
    splits_valid_tasks = baseline.valid_share >= MIN_VALID_SHARE and key.valid_share < baseline.valid_share
    if conventions.find_names(names, conventions.UNAMBIGUOUS_RESPONDENT_NAMES):
        # One respondent may have chosen nothing in a task whose number another respondent has too.
        return not (splits_valid_tasks and key.singleton_share > baseline.singleton_share)
    return not splits_valid_tasks


def has_one_per_task(mask: np.ndarray, tasks: np.ndarray) -> bool:
    """Return whether `mask` is true for exactly one row in nearly every task."""
    return bool(np.mean(count_per_group(tasks, mask) == 1) >= MIN_VALID_SHARE)
