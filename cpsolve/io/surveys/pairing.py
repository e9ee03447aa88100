"""The form that every layout is reduced to: outcomes, and the pairs among them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from cpsolve.errors import LimitError
from cpsolve.io.tabular.column import Column
from cpsolve.model.limits import MAX_DERIVED_COMPARISONS
from cpsolve.model.schema import SurveyLayout


class SourceColumn(NamedTuple):
    """A table column that supplies an attribute, with the label of its alternative in a wide layout."""

    name: str
    alternative: str | None = None


@dataclass
class Pairing:
    """The outcomes of a table and their order. Outcome `i` comes from the table's row `i % row_count`.

    Attributes:
        layout: The table's layout.
        columns: Every potential attribute, with one entry for each outcome.
        default_attributes: The keys of `columns` that are used unless the option `attributes` is given.
        better: Shape (pair_count,). The index of each pair's preferred outcome.
        worse: Shape (pair_count,). The index of each pair's other outcome.
        tasks: Shape (row_count,). The task of each table row, or None if each row is a task.
        opt_outs: The indices of the outcomes that were offered in opt-out tasks.
        item: The key of `columns` that holds item ids, if any.
        sources: The table columns behind each key of `columns`. The default is the column of that name.
        alternatives: The labels in a wide header.
        alternative_labels: Each outcome's label, if the table has labels.
        absent: For an attribute that some alternatives lack, the labels of those alternatives.
    """

    layout: SurveyLayout
    columns: dict[str, Column]
    default_attributes: list[str]
    better: np.ndarray
    worse: np.ndarray
    tasks: np.ndarray | None = None
    opt_outs: np.ndarray = field(default_factory=lambda: np.zeros(0, np.intp))
    item: str | None = None
    sources: dict[str, list[SourceColumn]] = field(default_factory=dict)
    alternatives: Sequence[str] = ()
    alternative_labels: Column | None = None
    absent: dict[str, list[str]] = field(default_factory=dict)


def build_ranked_pairs(tasks: np.ndarray, ranks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the indices (better, worse) of all pairs within a task in which the first has the lower rank.

    Args:
        tasks: Shape (outcome_count,). The task of each outcome. The pairs are sorted by it.
        ranks: Shape (outcome_count,). NaN marks an outcome that is in no pair.

    >>> build_ranked_pairs(np.array([0, 0, 0, 1, 1]), np.array([2, 1, 2, 1, np.nan]))
    (array([1, 1]), array([0, 2]))
    """
    ranked = np.flatnonzero(~np.isnan(ranks))
    if not len(ranked):
        return ranked, ranked
    order = ranked[np.lexsort((ranks[ranked], tasks[ranked]))]
    is_task_boundary = np.diff(tasks[order]) != 0
    task_ends = _find_run_ends(is_task_boundary)
    tie_ends = _find_run_ends(is_task_boundary | (np.diff(ranks[order]) != 0))
    worse_counts = task_ends - tie_ends
    pair_count = int(worse_counts.sum())
    require_pair_count(pair_count)
    pair_offsets = np.cumsum(worse_counts) - worse_counts
    worse_positions = np.arange(pair_count) + np.repeat(tie_ends - pair_offsets, worse_counts)
    return np.repeat(order, worse_counts), order[worse_positions]


def require_pair_count(pair_count: int) -> None:
    """Raise a `LimitError` if a file's tasks give more than `MAX_DERIVED_COMPARISONS` pairs."""
    if pair_count > MAX_DERIVED_COMPARISONS:
        raise LimitError(
            f"the tasks give {pair_count:,} pairs, and the limit is {MAX_DERIVED_COMPARISONS:,}; check that the option "
            "task tells them apart, or keep only the top of each ranking with the option where"
        )


def _find_run_ends(is_boundary: np.ndarray) -> np.ndarray:
    """Return the exclusive end of each element's run, where `is_boundary[i]` separates elements i and i + 1."""
    ends = np.append(np.flatnonzero(is_boundary) + 1, len(is_boundary) + 1)
    return np.repeat(ends, np.diff(ends, prepend=0))
