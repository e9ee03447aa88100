"""Ranks, and the codes that survey tools write for an unranked alternative."""

import numpy as np

from cpsolve.errors import InputError
from cpsolve.io.surveys.grouping import count_per_group
from cpsolve.io.surveys.roles import RoleAssignment
from cpsolve.io.tabular import cells
from cpsolve.io.tabular.column import Column

_MISSING_VALUE_CODES = (77, 88, 97, 98, 99, 777, 888, 997, 998, 999, 9999)
# A survey may ask for the best 3 of 4 alternatives, but not for the best 9 of 10.
_MAX_PARTIAL_RANKING_LENGTH = 5


def parse_ranks(roles: RoleAssignment, column: Column, tasks: np.ndarray, cell_names: Column | None) -> np.ndarray:
    """Return the rank of each outcome, with NaN for the unranked ones, and report the cells that hold a code.

    Args:
        roles: The assignment, whose table receives the report.
        column: The rank of each outcome.
        tasks: For each outcome, an index below the outcome count that identifies its task.
        cell_names: The table column that each rank came from, or None if that is `column` itself.
    """
    ranks = cells.parse_numbers(column)
    present = ranks[~np.isnan(ranks)]
    if not (present > 0).any() or (present != np.floor(present)).any():
        return ranks  # These are scores on which lower is better.
    is_code = (ranks < 0) | _find_large_codes(ranks, tasks)
    if not _is_zero_a_rank(roles, column, ranks, tasks, cell_names):
        is_code |= ranks == 0
    if not is_code.any():
        return ranks
    lines = np.resize(roles.table.lines, len(ranks))
    for code in np.unique(ranks[is_code]):
        outcomes = np.flatnonzero(ranks == code)
        names = [column.name] if cell_names is None else cell_names.take(outcomes).levels
        reason = f"{code:g} in {', '.join(map(repr, names))} means unranked, so that alternative is not compared"
        roles.table.record_set_aside(reason, lines[outcomes])
    return np.where(is_code, np.nan, ranks)


def _find_large_codes(ranks: np.ndarray, tasks: np.ndarray) -> np.ndarray:
    """Mark codes such as 99, if all the other ranks fit the size of a task and the code does not."""
    is_code = np.isin(ranks, _MISSING_VALUE_CODES)
    if not is_code.any():
        return is_code
    max_task_size = np.bincount(tasks).max()
    is_code &= ranks > max_task_size
    return is_code & ~(ranks[~is_code] > max_task_size).any()


def _is_zero_a_rank(
    roles: RoleAssignment, column: Column, ranks: np.ndarray, tasks: np.ndarray, cell_names: Column | None
) -> bool:
    if roles.options.index_base is not None:
        return roles.options.index_base == 0
    is_zero = ranks == 0
    if not is_zero.any():
        return False
    # A ranking from 0 has exactly one 0, unless the cell of its best alternative is blank.
    zero_counts = count_per_group(tasks, is_zero)
    has_blank = count_per_group(tasks, np.isnan(ranks)) > 0
    if ((zero_counts == 1) | ((zero_counts == 0) & has_blank)).all():
        max_rank = np.nanmax(ranks)
        if max_rank > _MAX_PARTIAL_RANKING_LENGTH:
            roles.notes.append(f"the ranks run from 0 (best) to {max_rank:g}")
            return True
        outcome = int(is_zero.argmax())
        name = column.name if cell_names is None else cell_names.get_text(outcome)
        raise InputError(
            f"{column.format_location(outcome)}, column {name!r}: 0 could be the best rank or a "
            "code for an unranked alternative; give the option index_base as 0 (best rank) or 1 (unranked)"
        )
    return False
