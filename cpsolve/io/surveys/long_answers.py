"""The answer in a long table: a choice flag, the label of the chosen alternative, a rank or a score."""

import numpy as np

from cpsolve.errors import InputError
from cpsolve.io.surveys import conventions
from cpsolve.io.surveys.grouping import MAJORITY_SHARE, count_per_group, is_flag_column, varies_within_groups
from cpsolve.io.surveys.roles import RoleAssignment
from cpsolve.io.surveys.task_keys import MIN_VALID_SHARE, has_one_per_task
from cpsolve.io.tabular import cells
from cpsolve.io.tabular.column import Column, NumberColumn
from cpsolve.io.tabular.levels import compute_level_key
from cpsolve.io.tabular.names import split_words
from cpsolve.model.schema import Role

_ANSWER_WORDS = conventions.CHOICE_NAMES | conventions.SECONDARY_CHOICE_NAMES
_REPETITION_WORDS = {"repeat", "repeated", "retest"}


def find_alternative_column(roles: RoleAssignment) -> Column | None:
    """Return the column that numbers or names the alternative on each row, if there is one."""
    names = conventions.find_names(roles.table.columns, conventions.POSITION_NAMES)
    return roles.table.columns[names[0]] if names else None


def match_chosen_rows(roles: RoleAssignment, choice: Column, tasks: np.ndarray | None = None) -> np.ndarray | None:
    """Return whether each row was chosen, or None if `choice` holds neither flags nor labels of alternatives.

    Args:
        roles: The assignment.
        choice: The choice column.
        tasks: The result of `group_rows`, if known. A label then need only be on one row of its task.
    """
    alternatives = find_alternative_column(roles)
    if is_flag_column(choice):
        is_chosen = cells.parse_flags(choice)
        # With two alternatives 0 and 1, or if all chose alternative 1, labels look like flags.
        if alternatives is None or tasks is None or is_chosen.all() == is_chosen.any():
            return is_chosen
        if varies_within_groups(choice, tasks) or has_one_per_task(is_chosen, tasks):
            return is_chosen
    if alternatives is None:
        return None
    codes_by_key = {compute_level_key(level): code for code, level in enumerate(alternatives.levels)}
    chosen_codes = np.array([codes_by_key.get(compute_level_key(level), -1) for level in choice.levels])[choice.codes]
    if chosen_codes.max() < 0:
        return None
    if tasks is not None:
        is_label = chosen_codes >= 0
        task_codes = np.full(len(tasks), -1)
        task_codes[tasks[is_label]] = chosen_codes[is_label]
        if (task_codes[tasks] != chosen_codes)[is_label].any():
            return None
        chosen_codes = task_codes[tasks]
    return chosen_codes == alternatives.codes


def find_flag_answers(roles: RoleAssignment, tasks: np.ndarray) -> list[str]:
    """Return the free columns that flag exactly one row of each task, as a choice does."""
    names = []
    for name in roles.exclude_requested(roles.free_columns):
        column = roles.table.columns[name]
        if is_flag_column(column) and has_one_per_task(cells.parse_flags(column), tasks):
            names.append(name)
    return names


def reject_competing_choice(roles: RoleAssignment, rank_name: str, ranks: np.ndarray, tasks: np.ndarray) -> None:
    """Raise an `InputError` if a column that was taken for the rank by its name could be an attribute instead."""
    is_ranking = _is_ranking(ranks, tasks)
    last_name = list(roles.table.columns)[-1]
    for name in find_flag_answers(roles, tasks):
        is_flagged = cells.parse_flags(roles.table.columns[name])
        words = split_words(name)
        is_answer_name = bool(_ANSWER_WORDS.intersection(words))
        if is_ranking and np.array_equal(is_flagged, ranks == 1):
            if is_answer_name:
                roles.assign_role(name, Role.IGNORED)
        elif not is_ranking or is_answer_name or name == last_name or "".join(words).endswith("ed"):
            raise build_competing_choice_error(rank_name, name)
    for name in roles.find_candidates(conventions.SECONDARY_CHOICE_NAMES):
        column = roles.table.columns[name]
        is_chosen = None if is_flag_column(column) else match_chosen_rows(roles, column, tasks)
        if is_chosen is not None and has_one_per_task(is_chosen, tasks) and not np.array_equal(is_chosen, ranks == 1):
            raise build_competing_choice_error(rank_name, name)


def build_competing_choice_error(rank_name: str, choice_name: str) -> InputError:
    """Return the error for a table whose answer could be in either of two columns."""
    return InputError(
        f"{rank_name!r} could be the answer, or an attribute with {choice_name!r} as the choice; "
        f"give the option rank as {rank_name!r}, or the option choice as {choice_name!r}"
    )


def _is_ranking(ranks: np.ndarray, tasks: np.ndarray) -> bool:
    """Return whether no rank exceeds the size of its task, and nearly every task has a rank 1."""
    if (ranks > count_per_group(tasks)).any():
        return False
    return bool(np.mean(count_per_group(tasks, ranks == 1) > 0) >= MIN_VALID_SHARE)


def is_other_answer(column: Column, is_best: np.ndarray, tasks: np.ndarray) -> bool:
    """Return whether `column` is a second answer to the task, such as a retest, and hence not an attribute."""
    if isinstance(column, NumberColumn):
        return False
    words = set(split_words(column.name))
    if conventions.RANK_NAMES & words and all(level.isdecimal() for level in column.levels):
        ranks = cells.parse_numbers(column)
        return _is_ranking(ranks, tasks) and np.array_equal(ranks == 1, is_best)
    has_answer_name = bool(words & (conventions.CHOICE_NAMES | _REPETITION_WORDS))
    if not (has_answer_name or any(map(cells.is_missing, column.levels))) or not is_flag_column(column):
        return False
    is_answered = count_per_group(tasks, ~column.match_text(cells.is_missing)) > 0
    flag_counts = count_per_group(tasks, cells.parse_flags(column))
    if has_answer_name:
        return bool((flag_counts <= 1).all() and np.mean(flag_counts[is_answered] == 1) > MAJORITY_SHARE)
    # A retest is asked in few tasks, whereas an attribute has values in most.
    return bool((flag_counts[is_answered] == 1).all() and is_answered.mean() <= MAJORITY_SHARE)
