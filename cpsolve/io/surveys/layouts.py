"""Detection of a table's layout. Each layout's module then assigns the remaining roles and pairs the alternatives."""

from typing import NoReturn

import numpy as np

from cpsolve.errors import InputError
from cpsolve.io.surveys import conventions
from cpsolve.io.surveys.grouping import MAJORITY_SHARE, count_groups, has_digits, is_flag_column
from cpsolve.io.surveys.pairing import Pairing
from cpsolve.io.surveys.roles import RoleAssignment
from cpsolve.io.surveys.task_keys import MIN_VALID_SHARE, TaskKey
from cpsolve.io.surveys.wide_header import build_ids_header, find_item_header, find_pairs_header
from cpsolve.io.tabular import cells
from cpsolve.io.tabular.column import Column, NumberColumn
from cpsolve.model.schema import Role, SurveyLayout
lazy from cpsolve.io.surveys.conjoint import find_conjoint_tasks, stack_conjoint_tasks
lazy from cpsolve.io.surveys.header_selection import count_explained_answers, list_candidate_headers, select_header
lazy from cpsolve.io.surveys.long import find_task_key, pair_long_table
lazy from cpsolve.io.surveys.long_answers import (
    build_competing_choice_error,
    find_alternative_column,
    match_chosen_rows,
)
lazy from cpsolve.io.surveys.ordered import pair_ordered_columns, pair_rank_columns
lazy from cpsolve.io.surveys.repeated_tasks import find_numbered_choices, reject_partial_choice, stack_repeated_tasks
lazy from cpsolve.io.surveys.wide import find_answer_group, pair_wide_table

_ANSWER_ROLES = (Role.CHOICE, Role.RANK, Role.SCORE)
_MAX_LISTED_COLUMNS = 12
_MIN_REJECTED_SHARE = 0.25
_MAX_TASKS_PER_ROW = 0.75
_MIN_TASKS_TO_EXCLUDE_CHANCE = 10


def pair_table(roles: RoleAssignment, item_key: str | None) -> Pairing:
    """Detect the layout of `roles.table`, assign the roles that it implies, and pair the alternatives.

    Args:
        roles: The assignment with the roles that the options give.
        item_key: The name of the item table's id column, if there is an item table.
    """
    options = roles.options
    if any(map(roles.unresolved.get, _ANSWER_ROLES)):
        pairing = _pair_answer_group(roles)
        roles.require_resolved(*_ANSWER_ROLES)
        return pairing or _raise_unknown_layout(roles)
    if len(roles.get_names(Role.RANK)) > 1:
        return pair_rank_columns(roles)
    if not (options.choice or options.rank or options.score or options.ids):
        header = find_pairs_header(roles.free_columns)
        if header is not None and not (options.task and _find_answer_names(roles)):
            return pair_ordered_columns(roles, header, SurveyLayout.PAIRS)
    if options.task or options.rank or options.score or len(roles.get_names(Role.ITEM)) == 1:
        return _pair_declared_long(roles, item_key)
    if options.ids:
        return _pair_item_ids(roles)
    pairing = _pair_repeated_tasks(roles) or _pair_choice_column(roles, item_key) or _pair_unnamed(roles, item_key)
    return pairing or _raise_unknown_layout(roles)


def _find_answer_names(roles: RoleAssignment) -> list[str]:
    return conventions.find_names(roles.free_columns, conventions.RANK_NAMES | conventions.CHOICE_NAMES - {"winner"})


def _assign_choice(roles: RoleAssignment) -> Column | None:
    if not roles.get_names(*_ANSWER_ROLES):
        roles.assign_unique(roles.exclude_requested(conventions.find_choice_names(roles.free_columns)), Role.CHOICE)
    return roles.get_column(Role.CHOICE)


def _pair_declared_long(roles: RoleAssignment, item_key: str | None) -> Pairing:
    _assign_choice(roles)
    if not roles.get_names(*_ANSWER_ROLES):
        return _pair_long_without_choice(roles, item_key) or pair_long_table(roles, None, item_key)
    return pair_long_table(roles, None, item_key)


def _pair_item_ids(roles: RoleAssignment) -> Pairing:
    header = build_ids_header(roles.get_names(Role.ITEM))
    if _assign_choice(roles) is None:
        return pair_ordered_columns(roles, header, SurveyLayout.ITEM_IDS)
    return pair_wide_table(roles, header, SurveyLayout.ITEM_IDS)


def _pair_repeated_tasks(roles: RoleAssignment) -> Pairing | None:
    """Pair a table with several tasks on each row, or return None if it has another layout."""
    conjoint_tasks = find_conjoint_tasks(roles)
    if conjoint_tasks:
        return pair_wide_table(roles, stack_conjoint_tasks(roles, conjoint_tasks), SurveyLayout.CONJOINT)
    choice_names = roles.get_names(Role.CHOICE)
    if len(choice_names) == 1:
        reject_partial_choice(roles, choice_names[0])
        return None
    if not choice_names and not conventions.find_names(roles.free_columns, conventions.CHOICE_NAMES):
        choice_names = find_numbered_choices(roles, conventions.CHOICE_NAMES)
    pairing = _pair_stacked_tasks(roles, choice_names)
    if pairing is not None:
        return pairing
    if roles.options.choice:
        raise InputError(
            f"the option choice lists {len(choice_names)} columns, but the header does not number "
            f"{len(choice_names)} tasks, as in price_1_A and price_2_A. For a flag column for each alternative, "
            "such as chosen_A and chosen_B, give their common part"
        )
    return None if conventions.find_names(roles.free_columns, conventions.CHOICE_NAMES) else _pair_answer_group(roles)


def _pair_stacked_tasks(roles: RoleAssignment, choice_names: list[str]) -> Pairing | None:
    """Pair a table whose header numbers one task for each of `choice_names`, or return None if it does not."""
    if not choice_names or not stack_repeated_tasks(roles, choice_names):
        return None
    headers = list_candidate_headers(roles) or _raise_unknown_layout(roles)
    header = select_header(roles, headers, roles.get_column(Role.CHOICE))
    return pair_wide_table(roles, header, SurveyLayout.REPEATED_TASKS)


def _pair_answer_group(roles: RoleAssignment) -> Pairing | None:
    headers = [header for header in list_candidate_headers(roles) if find_answer_group(roles, header)]
    return pair_wide_table(roles, select_header(roles, headers, None), SurveyLayout.WIDE) if headers else None


def _pair_choice_column(roles: RoleAssignment, item_key: str | None) -> Pairing | None:
    """Pair a long or wide table whose choice column is given or has a conventional name."""
    choice = _assign_choice(roles)
    if choice is None:
        return None
    headers = list_candidate_headers(roles)
    key = _find_long_key(roles, choice)
    if key is not None and (not headers or _is_long_despite_header(roles, choice, key)):
        return pair_long_table(roles, key, item_key)
    if not headers:
        _raise_unknown_layout(roles)
    return pair_wide_table(roles, select_header(roles, headers, choice), SurveyLayout.WIDE)


def _is_long_despite_header(roles: RoleAssignment, choice: Column, key: TaskKey) -> bool:
    """Return whether a table is long, although names such as "x1, x2" could also be read as wide."""
    if conventions.find_names(key.task_columns, conventions.TASK_NAMES) and is_flag_column(choice):
        return True
    if find_alternative_column(roles) is not None:
        return key.valid_share >= MAJORITY_SHARE
    # In a wide table with the choices 0 and 1, a few respondents may each have a single 1 by chance.
    return key.valid_share >= MIN_VALID_SHARE and count_groups(key.tasks) >= _MIN_TASKS_TO_EXCLUDE_CHANCE


def _find_long_key(roles: RoleAssignment, choice: Column) -> TaskKey | None:
    """Return the grouping into tasks, if `choice` rejects many rows and the tasks have several rows each."""
    if roles.options.alternatives or isinstance(choice, NumberColumn):
        return None
    is_chosen = match_chosen_rows(roles, choice)
    is_rejected = choice.match_text(lambda level: cells.parse_flag(level) is False) if is_chosen is None else ~is_chosen
    if np.mean(is_rejected) <= _MIN_REJECTED_SHARE:
        return None
    key = find_task_key(roles, choice, Role.CHOICE)
    return key if key is not None and count_groups(key.tasks) < _MAX_TASKS_PER_ROW * len(key.tasks) else None


def _pair_unnamed(roles: RoleAssignment, item_key: str | None) -> Pairing | None:
    """Pair a table in which no column has one of the usual names of a choice."""
    pairing = _pair_long_without_choice(roles, item_key)
    if pairing is not None:
        return pairing
    item_header = find_item_header(roles.free_columns, item_key) if item_key else None
    if item_header is not None:
        return pair_ordered_columns(roles, item_header, SurveyLayout.ITEM_IDS)
    roles.assign_unique(_find_wide_choices(roles), Role.CHOICE)
    numbered_choices = find_numbered_choices(roles, conventions.SECONDARY_CHOICE_NAMES)
    return _pair_choice_column(roles, item_key) or _pair_stacked_tasks(roles, numbered_choices)


def _find_wide_choices(roles: RoleAssignment) -> list[str]:
    """Return the free columns with a name such as "bought" whose answers are the alternatives of a wide header."""
    headers = list_candidate_headers(roles)
    candidates = []
    for name in roles.find_candidates(conventions.SECONDARY_CHOICE_NAMES):
        levels = roles.table.columns[name].levels
        answers = [text for text in levels if not (cells.is_missing(text) or conventions.is_opt_out_text(text))]
        if answers and any(count_explained_answers(header, answers) == len(answers) for header in headers):
            candidates.append(name)
    return candidates


def _pair_long_without_choice(roles: RoleAssignment, item_key: str | None) -> Pairing | None:
    """Pair a long table by a column "rank", or by a flag such as "response" that marks one row of each task."""
    rank_names = roles.find_candidates(conventions.RANK_NAMES)
    rank_names = [name for name in rank_names if has_digits(roles.table.columns[name])]
    roles.assign_unique(rank_names, Role.RANK)
    if rank_names:
        # A flag may be an attribute of a long table, which `reject_competing_choice` decides by the tasks.
        wide_choices = [name for name in _find_wide_choices(roles) if not is_flag_column(roles.table.columns[name])]
        if wide_choices:
            raise build_competing_choice_error(rank_names[0], wide_choices[0])
        return pair_long_table(roles, None, item_key)
    keys = {}
    for name in roles.find_candidates(conventions.SECONDARY_CHOICE_NAMES):
        column = roles.table.columns[name]
        key = _find_long_key(roles, column)
        is_chosen = None if key is None else match_chosen_rows(roles, column, key.tasks)
        if key is not None and is_chosen is not None and _is_single_choice(is_chosen, key.tasks):
            keys[name] = key
    roles.assign_unique(list(keys), Role.CHOICE)
    return pair_long_table(roles, next(iter(keys.values())), item_key) if keys else None


def _is_single_choice(is_chosen: np.ndarray, tasks: np.ndarray) -> bool:
    """Return whether at least half of the tasks have a chosen row, and nearly none has several."""
    chosen_counts = np.bincount(tasks[is_chosen])
    single_count = np.count_nonzero(chosen_counts == 1)
    return bool(single_count >= max(count_groups(tasks) / 2, MIN_VALID_SHARE * np.count_nonzero(chosen_counts)))


def _raise_unknown_layout(roles: RoleAssignment) -> NoReturn:
    if roles.options.alternatives and not list_candidate_headers(roles):
        labels = ",".join(roles.options.alternatives)
        raise InputError(f"no attribute has a column for each label in the option alternatives ({labels})")
    names = list(roles.table.columns)
    listing = ", ".join(map(repr, names[:_MAX_LISTED_COLUMNS])) + (", ..." if len(names) > _MAX_LISTED_COLUMNS else "")
    raise InputError(
        f"the columns {listing} fit no known layout. Use columns better_NAME and worse_NAME; or NAME_A, NAME_B "
        "and the option choice; or a row for each alternative and the options task and choice (or rank); "
        "or the option ids for columns of item ids"
    )
