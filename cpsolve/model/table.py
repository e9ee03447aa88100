"""The conditional preference table (CPT) of one attribute."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from cpsolve.algorithms.arrays import drop_constant_axes, make_read_only
from cpsolve.errors import LimitError
from cpsolve.model.limits import MAX_TABLE_CELLS, MAX_TABLE_ROWS


@dataclass(frozen=True, eq=False)
class ConditionalPreferenceTable:
    """One strict, transitively closed partial order of an attribute's values for each assignment to its parents.

    Attributes:
        parents: The parents' attribute indices, ascending.
        prefers: Boolean, of shape (*parent_domain_sizes, domain_size, domain_size). `prefers[u1, ..., uk, a, b]`
            states that value `a` is better than value `b` when the parents have the values `u1, ..., uk`.
        unobserved: Boolean, of shape parent_domain_sizes: the rows that a learner filled in with no data. None means
            that there is no such row. It does not affect equality or dominance.
    """

    parents: tuple[int, ...]
    prefers: np.ndarray
    unobserved: np.ndarray | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "prefers", make_read_only(self.prefers))
        if self.unobserved is not None:
            unobserved = make_read_only(np.asarray(self.unobserved)) if self.unobserved.any() else None
            object.__setattr__(self, "unobserved", unobserved)

    @classmethod
    def empty(cls, size: int) -> Self:
        """Return the table that orders no pair of `size` values."""
        return cls((), np.zeros((size, size), bool))

    @classmethod
    def from_ranks(cls, parents: Sequence[int], ranks: np.ndarray) -> Self:
        """Build a table from the rank of each value in each row.

        Args:
            parents: The parents' attribute indices, in any order.
            ranks: Shape (*parent_domain_sizes, domain_size). Lower is better, and equal ranks stay unordered.
        """
        axes = sorted(range(len(parents)), key=parents.__getitem__)
        ranks = np.asarray(ranks).transpose(*axes, len(axes))
        return cls(tuple(int(parents[axis]) for axis in axes), ranks[..., :, None] < ranks[..., None, :])

    @property
    def shape(self) -> tuple[int, ...]:
        """The parents' domain sizes."""
        return self.prefers.shape[:-2]

    @cached_property
    def rows(self) -> np.ndarray:
        """`prefers` with shape (row_count, domain_size, domain_size). The last parent varies fastest."""
        return make_read_only(self.prefers.reshape(-1, *self.prefers.shape[-2:]))

    @cached_property
    def ranks(self) -> np.ndarray:
        """The number of better values, with shape (row_count, domain_size)."""
        return self.rows.sum(axis=1)

    @cached_property
    def is_complete(self) -> bool:
        """Whether every row is a total order."""
        row_count, domain_size, _ = self.rows.shape
        return int(np.count_nonzero(self.prefers)) == row_count * math.comb(domain_size, 2)

    def find_row_indices(self, outcomes: np.ndarray) -> np.ndarray:
        """Return the index of the row that applies to each outcome in an array of shape (..., attribute_count)."""
        return compute_cpt_row_indices(outcomes, self.parents, self.shape)

    def prune_parents(self) -> ConditionalPreferenceTable:
        """Return the same preferences without the parents that change no row."""
        if not self.parents:
            return self
        prefers, relevant_axes = drop_constant_axes(self.prefers, len(self.parents))
        if len(relevant_axes) == len(self.parents):
            return self
        redundant_axes = tuple(axis for axis in range(len(self.parents)) if axis not in relevant_axes)
        unobserved = None if self.unobserved is None else np.asarray(self.unobserved.all(axis=redundant_axes))
        return ConditionalPreferenceTable(tuple(self.parents[axis] for axis in relevant_axes), prefers, unobserved)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, ConditionalPreferenceTable):
            return NotImplemented
        return self.parents == other.parents and np.array_equal(self.prefers, other.prefers)

    def __hash__(self) -> int:
        return hash((self.parents, self.prefers.tobytes()))

    def __reduce__(self) -> tuple[Any, ...]:
        # The constructor restores the write protection, which pickle drops.
        return ConditionalPreferenceTable, (self.parents, self.prefers, self.unobserved)


def compute_cpt_row_indices(outcomes: np.ndarray, parents: Sequence[int], shape: Sequence[int]) -> np.ndarray:
    """Return the mixed-radix index of the parents' values in each outcome, with the last parent varying fastest.

    Args:
        outcomes: Value codes of shape (..., attribute_count).
        parents: The parents' attribute indices.
        shape: The parents' domain sizes.
    """
    indices = np.zeros(outcomes.shape[:-1], np.intp)
    for parent, domain_size in zip(parents, shape):
        indices = indices * domain_size + outcomes[..., parent]
    return indices


def is_cpt_within_limits(shape: Sequence[int], domain_size: int) -> bool:
    """Return whether a CPT whose parents have the domain sizes `shape` is within the size limits."""
    return math.prod(shape) <= _compute_max_row_count(domain_size)


def require_cpt_within_limits(name: str, shape: Sequence[int], domain_size: int) -> None:
    """Raise a `LimitError` if the CPT of the attribute `name` would exceed the size limits."""
    if not is_cpt_within_limits(shape, domain_size):
        raise LimitError(
            f"with {len(shape)} parents, the table of {name!r} would have more than the limit of "
            f"{_compute_max_row_count(domain_size):,} rows; give it fewer parents"
        )


def _compute_max_row_count(domain_size: int) -> int:
    return min(MAX_TABLE_ROWS, MAX_TABLE_CELLS // domain_size**2)
