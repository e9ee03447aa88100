"""The long layout: one alternative on each row, with key columns that identify its task."""

import numpy as np

from cpsolve.errors import InputError
from cpsolve.io.surveys import conventions
from cpsolve.io.surveys.availability import drop_unavailable_rows
from cpsolve.io.surveys.choices import build_opt_out_matcher
from cpsolve.io.surveys.grouping import (
    MAJORITY_SHARE,
    count_groups,
    count_per_group,
    fill_group_blanks,
    group_rows,
    is_blank,
    is_flag_column,
    varies_within_groups,
)
from cpsolve.io.surveys.long_answers import (
    find_alternative_column,
    is_other_answer,
    match_chosen_rows,
    reject_competing_choice,
)
from cpsolve.io.surveys.long_opt_outs import find_opt_out_rows
from cpsolve.io.surveys.pairing import Pairing, build_ranked_pairs, require_pair_count
from cpsolve.io.surveys.roles import RoleAssignment
from cpsolve.io.surveys.task_keys import TaskKey, TaskKeySearch
from cpsolve.io.surveys.weights import drop_unweighted_rows, infer_weight
from cpsolve.io.tabular import cells
from cpsolve.io.tabular.column import Column, NumberColumn
from cpsolve.io.tabular.levels import is_number, normalize_identifiers
from cpsolve.io.tabular.names import match_name, split_words
from cpsolve.model.schema import Role, SurveyLayout
lazy from cpsolve.io.surveys.ranks import parse_ranks

_ANSWER_ROLES = (Role.CHOICE, Role.RANK, Role.SCORE)
_MAX_SAMPLED_ROWS = 10_000
_MIN_DISTINCT_POSITION_SHARE = 0.97


def find_task_key(roles: RoleAssignment, answer: Column, role: Role) -> TaskKey | None:
    """Return the best grouping of the rows into tasks if `answer` has `role`, or None if there is none."""
    if role is not Role.CHOICE:
        numbers = cells.parse_numbers(answer)
        ranks = -numbers if role is Role.SCORE else np.where(numbers < 0, np.nan, numbers)
        return TaskKeySearch(roles, ranks, is_choice=False).find_key()
    is_chosen = match_chosen_rows(roles, answer)
    if is_chosen is None:
        is_chosen = answer.match_text(cells.parse_flag)
    elif not is_flag_column(answer):
        is_empty = answer.match_text(lambda level: cells.is_missing(level) or cells.parse_flag(level) is False)
        if is_empty.mean() >= MAJORITY_SHARE:
            # The label is written on one row of each task, which need not be the chosen one.
            is_chosen = ~is_empty
    return TaskKeySearch(roles, (~is_chosen).view(np.int8), is_choice=True).find_key()


def pair_long_table(roles: RoleAssignment, key: TaskKey | None, item_key: str | None) -> Pairing:
    """Assign the remaining roles of a long table, and pair the alternatives of each task.

    Args:
        roles: An assignment in which one column has the role choice, rank or score.
        key: The grouping into tasks, if it is known already.
        item_key: The name of the item table's id column, if there is an item table.
    """
    answer_names = roles.get_names(*_ANSWER_ROLES)
    if len(answer_names) > 1:
        raise InputError(f"a file with a row for each alternative has one answer column, not {answer_names}")
    if answer_names and key is None:
        key = find_task_key(roles, roles.table.columns[answer_names[0]], Role(str(roles.get_role(answer_names[0]))))
    if key is None:
        raise InputError("a file with a row for each alternative needs the options task and choice, rank or score")
    table = _LongTable(roles, answer_names[0], key)
    table.drop_unusable_rows()
    pairing = table.pair_choices() if roles.get_names(Role.CHOICE) else table.pair_ranks()
    _identify_items(roles, pairing, item_key)
    return pairing


class _LongTable:
    """A long table whose task indices are kept up to date while rows are set aside."""

    def __init__(self, roles: RoleAssignment, answer_name: str, key: TaskKey) -> None:
        self._roles = roles
        self._table = roles.table
        self._answer_name = answer_name
        self._tasks = key.tasks
        for name in key.task_columns:
            roles.assign_role(name, Role.TASK)
        if key.respondent:
            roles.assign_role(key.respondent, Role.RESPONDENT)
        self._key_names = roles.get_names(Role.RESPONDENT) + roles.get_names(Role.TASK)

    @property
    def _answer(self) -> Column:
        return self._table.columns[self._answer_name]

    @property
    def tasks(self) -> np.ndarray:
        """The result of `group_rows` for the remaining rows."""
        if len(self._tasks) != len(self._table):
            self._table.require_rows()
            key_columns = [normalize_identifiers(self._table.columns[name]) for name in self._key_names]
            self._tasks = group_rows(key_columns, len(self._table))
        return self._tasks

    def drop_unusable_rows(self) -> None:
        """Set aside the rows that have no task, have no weight, or were not available."""
        for name in self._key_names:
            is_missing = self._table.columns[name].match_non_numeric(is_blank)
            self._table.drop_rows(is_missing, f"no value in the column {name!r}")
        infer_weight(self._roles, self.tasks)
        for name in self._roles.get_names(Role.WEIGHT, Role.COUNT):
            self._table.columns[name] = fill_group_blanks(self._table.columns[name], self.tasks)
        drop_unweighted_rows(self._roles)
        is_chosen = self._match_chosen_rows() if self._roles.get_names(Role.CHOICE) else None
        drop_unavailable_rows(self._roles, is_chosen, self.tasks)

    def _match_chosen_rows(self) -> np.ndarray:
        is_chosen = match_chosen_rows(self._roles, self._answer, self.tasks)
        # For a column that is neither flags nor labels, parse_flags raises the error that names the cell.
        return cells.parse_flags(self._answer) if is_chosen is None else is_chosen

    def pair_choices(self) -> Pairing:
        """Pair the chosen alternative of each task with each other one."""
        self._drop_multiple_choices()
        tasks = self.tasks
        is_chosen = self._match_chosen_rows()
        is_none_row = find_opt_out_rows(self._roles, self._list_varying_columns(), tasks)
        is_decided = count_per_group(tasks, is_chosen & ~is_none_row) > 0
        is_opt_out = self._record_undecided_tasks(is_chosen, is_none_row, is_decided)
        worse = np.flatnonzero(is_decided & ~is_chosen & ~is_none_row)
        worse = worse[np.argsort(tasks[worse], kind="stable")]
        require_pair_count(len(worse))
        chosen_rows = np.zeros(len(tasks), np.intp)
        chosen_rows[tasks[is_chosen]] = np.flatnonzero(is_chosen)
        pairing = self._build_pairing(chosen_rows[tasks[worse]], worse, is_chosen, is_none_row)
        pairing.opt_outs = np.flatnonzero(is_opt_out & ~is_none_row)
        return pairing

    def _drop_multiple_choices(self) -> None:
        tasks = self.tasks
        chosen_counts = np.bincount(tasks[self._match_chosen_rows()], minlength=len(tasks))
        has_several = chosen_counts[tasks] > 1
        if np.count_nonzero(chosen_counts > 1) > np.count_nonzero(chosen_counts == 1):
            row = int(has_several.argmax())
            raise InputError(
                f"{self._answer.format_location(row)}: this task has {chosen_counts[tasks[row]]} chosen alternatives, "
                f"and most have several. If {', '.join(self._key_names)} does not tell the tasks apart, give more "
                f"columns as the option task; if several could be chosen, give {self._answer_name!r} as the option "
                "score"
            )
        self._table.drop_rows(has_several, "several alternatives of the task were chosen")

    def _record_undecided_tasks(
        self, is_chosen: np.ndarray, is_none_row: np.ndarray, is_decided: np.ndarray
    ) -> np.ndarray:
        """Report the rows that give no pair, and return whether each row is in an opt-out task."""
        lines = self._table.lines
        self._table.record_set_aside("the alternative 'none' is not compared", lines[is_none_row & is_decided])
        if is_decided.all():
            return ~is_decided
        tasks = self.tasks
        is_opt_out_answer = self._answer.match_text(build_opt_out_matcher(self._roles.options))
        is_opt_out = ~is_decided & (count_per_group(tasks, is_chosen | is_opt_out_answer) > 0)
        self._table.record_set_aside("an opt-out: the respondent chose none of the alternatives", lines[is_opt_out])
        self._table.record_set_aside("no alternative of the task was chosen", lines[~is_decided & ~is_opt_out])
        # Without a row for "none", rejecting every alternative is the only way to opt out.
        is_rejected = self._answer.match_text(lambda level: cells.parse_flag(level) is False)
        is_all_rejected = count_per_group(tasks, ~is_rejected | is_none_row) == 0
        return is_opt_out | (is_all_rejected & (count_per_group(tasks) > 1))

    def pair_ranks(self) -> Pairing:
        """Pair all the alternatives of each task that differ in rank or score."""
        tasks = self.tasks
        if self._roles.get_names(Role.SCORE):
            ranks = -cells.parse_numbers(self._answer)
        else:
            if not self._roles.options.rank:
                reject_competing_choice(self._roles, self._answer_name, cells.parse_numbers(self._answer), tasks)
            ranks = parse_ranks(self._roles, self._answer, tasks, None)
        better, worse = build_ranked_pairs(tasks, ranks)
        return self._build_pairing(better, worse, ranks == 1, np.zeros(len(tasks), bool))

    def _list_varying_columns(self, mask: np.ndarray | None = None) -> list[str]:
        columns = self._table.columns
        return [name for name in self._roles.free_columns if varies_within_groups(columns[name], self.tasks, mask)]

    def _build_pairing(
        self, better: np.ndarray, worse: np.ndarray, is_best: np.ndarray, is_none_row: np.ndarray
    ) -> Pairing:
        roles = self._roles
        tasks = self.tasks
        columns = {name: self._table.columns[name] for name in roles.get_names(Role.ITEM) + roles.free_columns}
        default_attributes = []
        for name in self._list_varying_columns(~is_none_row):
            if _is_position(columns[name], is_none_row, tasks):
                roles.assign_role(name, Role.POSITION)
            elif not (_is_row_identifier(columns[name], tasks) or is_other_answer(columns[name], is_best, tasks)):
                default_attributes.append(name)
        pairing = Pairing(SurveyLayout.LONG, columns, default_attributes, better, worse, tasks)
        alternatives = find_alternative_column(roles)
        if alternatives is not None and _has_names(alternatives, is_none_row):
            pairing.alternative_labels = alternatives
        return pairing


def _is_position(column: Column, is_none_row: np.ndarray, tasks: np.ndarray) -> bool:
    """Return whether `column` numbers the alternatives, which requires distinct values within nearly every task."""
    if not conventions.find_names([column.name], conventions.POSITION_NAMES) or _has_names(column, is_none_row):
        return False
    sampled_tasks = tasks[:_MAX_SAMPLED_ROWS]
    keys = sampled_tasks * len(column.levels) + column.codes[:_MAX_SAMPLED_ROWS]
    return len(set(keys.tolist())) >= _MIN_DISTINCT_POSITION_SHARE * len(keys)


def _has_names(column: Column, is_none_row: np.ndarray) -> bool:
    return bool((column.match_non_numeric(_is_name) & ~is_none_row).any())


def _is_name(level: str) -> bool:
    """Return whether `level` is more than a number or letter, such as "2", "B" or "alt2"."""
    is_numbered = conventions.is_position_label(level) and len(split_words(level)) > 1
    return len(level) > 1 and not is_number(level) and not is_numbered


def _is_row_identifier(column: Column, tasks: np.ndarray) -> bool:
    if not conventions.find_names([column.name], conventions.ROW_IDENTIFIER_NAMES):
        return False
    return count_groups(tasks) > 1 and (isinstance(column, NumberColumn) or len(column.levels) == len(column))


def _identify_items(roles: RoleAssignment, pairing: Pairing, item_key: str | None) -> None:
    for name in roles.get_names(Role.ITEM):
        pairing.item = name
        pairing.default_attributes.insert(0, name)
        return
    if item_key:
        conventional = conventions.find_names(pairing.columns, conventions.ITEM_NAMES)
        pairing.item = match_name(item_key, pairing.columns) or next(iter(conventional), None)
