"""Survey observations that yield no comparison, and the numbering of tasks."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from cpsolve.algorithms.arrays import make_read_only
from cpsolve.model.attributes import Attributes


class SetAside(NamedTuple):
    """The lines of a file that were not used, or were used only in part, for one reason."""

    reason: str
    lines: tuple[int, ...]


class RowArrays:
    """Base of frozen dataclasses whose fields `ROW_FIELDS` are read-only arrays of equal length, or None."""

    ROW_FIELDS: ClassVar[tuple[str, ...]] = ()

    def __post_init__(self) -> None:
        for name, array in self.get_row_arrays().items():
            object.__setattr__(self, name, make_read_only(array))

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Unpickled and deep-copied arrays are writable.
        vars(self).update(state)
        self.__post_init__()

    def get_row_arrays(self) -> dict[str, Any]:
        """Return the arrays of `ROW_FIELDS` that are not None, by field name."""
        return {name: array for name in self.ROW_FIELDS if (array := getattr(self, name)) is not None}


@dataclass(frozen=True, eq=False)
class OptOuts(RowArrays):
    """The alternatives of the tasks in which the respondent chose none of them, with one row for each alternative.

    Attributes:
        attributes: The attributes of the comparisons. A domain also has the values that occur only in opt-outs.
        codes: Shape (alternative_count, finite_attribute_count), encoded with `attributes`.
        numbers: Shape (alternative_count, numeric_attribute_count).
        tasks: Shape (alternative_count,). Identifies each alternative's task, independently of `Comparisons.tasks`.
        weights: Shape (alternative_count,). The task's weight, as in `Comparisons`.
        counts: Shape (alternative_count,) or None. The task's observation count, as in `Comparisons`.
        respondents: Shape (alternative_count,) or None. The task's respondent.
    """

    ROW_FIELDS: ClassVar[tuple[str, ...]] = ("codes", "numbers", "tasks", "weights", "counts", "respondents")

    attributes: Attributes
    codes: np.ndarray
    numbers: np.ndarray
    tasks: np.ndarray
    weights: np.ndarray
    counts: np.ndarray | None = None
    respondents: np.ndarray | None = None

    @property
    def task_count(self) -> int:
        """The number of opt-out tasks."""
        return len(np.unique(self.tasks))

    def get_outcome(self, index: int) -> dict[str, Any]:
        """Return the alternative at `index` as a mapping from attribute to value."""
        return self.attributes.decode(self.codes[index], self.numbers[index])

    def select_respondents(self, respondents: np.ndarray | None) -> Self | None:
        """Return the opt-outs of `respondents`, or None if there are none. Without respondents, return all."""
        if respondents is None or self.respondents is None:
            return self
        is_selected = np.isin(self.respondents.astype(str), np.unique(respondents).astype(str))
        if not is_selected.any():
            return None
        return replace(self, **{name: array[is_selected] for name, array in self.get_row_arrays().items()})

    def __len__(self) -> int:
        return len(self.codes)


def renumber_tasks(tasks: np.ndarray) -> np.ndarray:
    """Return task indices from 0, in order of first appearance.

    >>> renumber_tasks(np.array([7, 7, 2, 7, 9]))
    array([0, 0, 1, 0, 2])
    """
    steps = np.diff(tasks, prepend=tasks[:1])
    if steps.min(initial=0) >= 0:
        return np.cumsum(steps > 0)
    _, first_indices, group_indices = np.unique(tasks, return_index=True, return_inverse=True)
    return first_indices.argsort().argsort()[group_indices]


def normalize_tasks(tasks: np.ndarray | None) -> np.ndarray | None:
    """Return the renumbered `tasks`, or None if each comparison is its own task."""
    if tasks is None or (tasks[1:] > tasks[:-1]).all():
        return None
    indices = renumber_tasks(tasks)
    return None if indices[-1] == len(indices) - 1 else indices
