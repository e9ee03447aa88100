"""Covering arrays: matrices in which every `strength` columns contain every combination of their values.

A function that depends on at most `strength` columns is constant if and only if it is constant on the rows.
"""

import functools
import itertools
import math
import random
from collections.abc import Sequence

import numpy as np

from cpsolve.algorithms.arrays import compute_ranks

MAX_INTERACTIONS = 10**7
MAX_JOINT_VALUES = 2**14

_MAX_DIRECT_INTERACTIONS = 5_000
_MIN_BINARY_PAIRWISE_ROWS = 4
_GREEDY_PASSES = 2


def is_array_within_limits(domain_sizes: Sequence[int], strength: int) -> bool:
    """Return whether `build_covering_array` can handle these columns in reasonable time and memory."""
    if math.prod(sorted(domain_sizes, reverse=True)[:strength]) > MAX_JOINT_VALUES:
        return False
    return _has_closed_form(domain_sizes, strength) or _count_interactions(domain_sizes, strength) <= MAX_INTERACTIONS


def build_covering_array(domain_sizes: Sequence[int], strength: int, superset_sizes: Sequence[int]) -> np.ndarray:
    """Return a covering array of shape (row_count, len(domain_sizes)) whose first row is all zeros.

    Args:
        domain_sizes: The number of values of each column.
        strength: The number of columns whose joint values are all covered.
        superset_sizes: The sizes of a superset of the columns. If the search would be slow, the result is a
            projection of the array for these, which is cached and so serves many calls.
    """
    strength = min(strength, len(domain_sizes))
    if (
        _has_closed_form(domain_sizes, strength)
        or _count_interactions(domain_sizes, strength) <= _MAX_DIRECT_INTERACTIONS
    ):
        source_sizes = list(domain_sizes)
    else:
        source_sizes = np.minimum(superset_sizes, max(domain_sizes)).tolist()
    source_array = _build_sorted_array(tuple(sorted(source_sizes, reverse=True)), strength)
    # The i-th largest column maps to the source's i-th, which has at least as many values.
    sizes = np.array(domain_sizes, int)
    return source_array[:, compute_ranks(sizes)] % sizes


def _has_closed_form(domain_sizes: Sequence[int], strength: int) -> bool:
    return strength <= 1 or strength >= len(domain_sizes) or (strength == 2 and max(domain_sizes) == 2)


def _count_interactions(domain_sizes: Sequence[int], strength: int) -> int:
    """Count the interactions to cover: the assignments of values to any `strength` columns."""
    counts_by_strength = [1] + [0] * strength
    for domain_size in domain_sizes:
        for degree in range(strength, 0, -1):
            counts_by_strength[degree] += domain_size * counts_by_strength[degree - 1]
    return counts_by_strength[strength]


@functools.lru_cache(maxsize=128)
def _build_sorted_array(domain_sizes: tuple[int, ...], strength: int) -> np.ndarray:
    if not _has_closed_form(domain_sizes, strength):
        return _build_greedy_array(domain_sizes, strength)
    if strength <= 1:
        row_count = max(domain_sizes) if strength else 1
        return np.arange(row_count)[:, None] % np.array(domain_sizes, int)
    if strength == len(domain_sizes):
        return np.array(list(np.ndindex(*domain_sizes)))
    return _build_binary_pairwise_array(len(domain_sizes))


def _build_binary_pairwise_array(column_count: int) -> np.ndarray:
    """Build Kleitman and Spencer's optimal array: a zero row, and distinct columns with ones in half of all rows."""
    row_count = _MIN_BINARY_PAIRWISE_ROWS
    while math.comb(row_count - 1, (row_count + 1) // 2) < column_count:
        row_count += 1
    array = np.zeros((row_count, column_count), int)
    row_subsets = itertools.combinations(range(1, row_count), (row_count + 1) // 2)
    for column, row_subset in zip(range(column_count), row_subsets):
        array[row_subset, column] = 1
    return array


def _build_greedy_array(domain_sizes: tuple[int, ...], strength: int) -> np.ndarray:
    """Add rows greedily: each fixes one uncovered interaction, and sets its other columns by coordinate ascent."""
    column_count = len(domain_sizes)
    combinations = itertools.combinations(range(column_count), strength)
    # These three have shape (column_set_count, strength).
    column_sets = np.fromiter(itertools.chain.from_iterable(combinations), np.int32).reshape(-1, strength)
    radices = np.array(domain_sizes, np.int32)[column_sets]
    strides = radices.cumprod(axis=1, dtype=np.int32) // radices
    # The interactions of column set s are numbered from offsets[s].
    offsets = np.concatenate([[0], radices.prod(axis=1).cumsum()])
    positions_by_column = np.split(column_sets.ravel().argsort(kind="stable"), column_count)
    sets_by_column = [positions // strength for positions in positions_by_column]
    strides_by_column = [strides.ravel()[positions] for positions in positions_by_column]

    rows = [np.zeros(column_count, np.int32)]
    is_uncovered = np.ones(offsets[-1], bool)
    is_uncovered[offsets[:-1]] = False
    # This stream is stable across Python versions, so a resumed interview asks the same questions.
    draw_fraction = random.Random(0).random
    while is_uncovered.any():
        target = int(is_uncovered.argmax())
        target_set = np.searchsorted(offsets, target, "right") - 1
        row = np.array([draw_fraction() * domain_size for domain_size in domain_sizes], np.int32)
        row[column_sets[target_set]] = (target - offsets[target_set]) // strides[target_set] % radices[target_set]
        # Shape (column_set_count,): the interaction that `row` covers in each column set.
        interactions = offsets[:-1] + (row[column_sets] * strides).sum(axis=1)
        free_columns = sorted(set(range(column_count)) - set(column_sets[target_set].tolist()))
        for column in free_columns * _GREEDY_PASSES:
            value_changes = np.arange(domain_sizes[column]) - row[column]
            candidates = interactions[sets_by_column[column]] + value_changes[:, None] * strides_by_column[column]
            row[column] = is_uncovered[candidates].sum(axis=1).argmax()
            interactions[sets_by_column[column]] = candidates[row[column]]
        is_uncovered[interactions] = False
        rows.append(row)
    return np.array(rows)
