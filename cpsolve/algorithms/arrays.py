"""Array routines: grouping of equal rows, ranking, removal of constant axes and write protection."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

_KEY_LIMIT = 2**63
_BITS_PER_COLUMN_GROUP = 32


class UniqueRows(NamedTuple):
    """The groups of equal rows in a matrix.

    Attributes:
        first_indices: Shape (group_count,). The index of each group's first row.
        group_indices: Shape (row_count,). The group of each row.
    """

    first_indices: np.ndarray
    group_indices: np.ndarray


def find_unique_rows(*blocks: np.ndarray, radices: Sequence[int] | None = None) -> UniqueRows:
    """Group the equal rows of the matrix that is formed by `blocks` side by side.

    Args:
        *blocks: Arrays of shape (row_count, column_count). Floats are compared by value, and all else by bytes.
        radices: If every entry is an integer code, an exclusive upper bound for each column of the whole matrix.
            The rows are then packed into integers, which sort faster than byte strings.

    Returns:
        The groups, in a deterministic but otherwise unspecified order.

    >>> find_unique_rows(np.array([[1, 0], [0, 0], [1, 0]]), radices=[2, 2])
    UniqueRows(first_indices=array([1, 0]), group_indices=array([1, 0, 1]))
    """
    keys = _pack_bytes(blocks) if radices is None else _pack_mixed_radix(blocks, radices)
    unique_keys, group_indices = np.unique(keys, return_inverse=True)
    # `return_index` would force a stable sort, which is several times slower.
    first_indices = np.full(len(unique_keys), len(keys))
    np.minimum.at(first_indices, group_indices, np.arange(len(keys)))
    return UniqueRows(first_indices, group_indices)


def compute_ranks(scores: np.ndarray) -> np.ndarray:
    """Return the rank of each score on the last axis: 0 for the highest, with ties in index order.

    >>> compute_ranks(np.array([0.5, 2.0, 0.5]))
    array([1, 0, 2])
    """
    return (-scores).argsort(kind="stable").argsort()


def drop_constant_axes(array: np.ndarray, axis_count: int) -> tuple[np.ndarray, list[int]]:
    """Remove those of the first `axis_count` axes along which `array` is constant.

    Returns:
        The reduced array, and the original indices of the remaining axes among the first `axis_count`.

    >>> drop_constant_axes(np.array([[1, 2], [1, 2]]), axis_count=2)
    (array([1, 2]), [1])
    """
    remaining_axes: list[int] = []
    for original_axis in range(axis_count):
        axis = len(remaining_axes)
        first_slice = array.take([0], axis=axis)
        if (array == first_slice).all():
            array = first_slice.squeeze(axis)
        else:
            remaining_axes.append(original_axis)
    return array, remaining_axes


def make_read_only(array: np.ndarray) -> np.ndarray:
    """Return a view of `array` that raises ValueError on assignment. The flags of `array` do not change."""
    view = array.view()
    view.setflags(write=False)
    return view


def _pack_bytes(blocks: Sequence[np.ndarray]) -> np.ndarray:
    # Adding 0.0 turns -0.0 into 0.0.
    normalized = [block + 0.0 if block.dtype.kind == "f" else block for block in blocks if block.size]
    if not normalized:
        return np.zeros(len(blocks[0]), np.int64)
    byte_matrix = np.hstack([np.ascontiguousarray(block).view(np.uint8) for block in normalized])
    return byte_matrix.view(f"V{byte_matrix.shape[1]}").ravel()


def _pack_mixed_radix(blocks: Sequence[np.ndarray], radices: Sequence[int]) -> np.ndarray:
    keys = np.zeros(len(blocks[0]), np.int64)
    key_bound = 1
    column_offset = 0
    for block in blocks:
        block_radices = radices[column_offset : column_offset + block.shape[1]]
        column_offset += block.shape[1]
        group_width = max(1, int(_BITS_PER_COLUMN_GROUP / math.log2(max([2, *block_radices]))))
        for start in range(0, len(block_radices), group_width):
            multipliers = np.cumprod([1, *block_radices[start : start + group_width]])
            group_bound = int(multipliers[-1])
            if key_bound * group_bound >= _KEY_LIMIT:
                keys = np.unique(keys, return_inverse=True)[1]
                key_bound = len(keys)
            keys = keys * group_bound + block[:, start : start + group_width] @ multipliers[:-1]
            key_bound *= group_bound
    return keys
