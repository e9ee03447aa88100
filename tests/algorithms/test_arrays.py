import numpy as np
import pytest

from cpsolve.algorithms.arrays import find_unique_rows, make_read_only


@pytest.mark.parametrize("column_count", [0, 3, 150])
@pytest.mark.parametrize("use_radices", [False, True])
def test_find_unique_rows_random_codes_map_to_first_occurrence(column_count, use_radices):
    rng = np.random.default_rng(column_count)
    matrix = rng.integers(0, 3, (20, column_count), np.int8)[rng.integers(0, 20, 100)]
    radices = [3] * column_count if use_radices else None
    first_indices, group_indices = find_unique_rows(matrix[:, :2], matrix[:, 2:], radices=radices)
    rows = matrix.tolist()
    assert first_indices[group_indices].tolist() == [rows.index(row) for row in rows]


def test_find_unique_rows_signed_zeros_are_equal():
    assert len(find_unique_rows(np.array([[0.0], [-0.0]])).first_indices) == 1


def test_make_read_only_protects_view_and_not_original():
    original = np.zeros(2)
    with pytest.raises(ValueError, match="read-only"):
        make_read_only(original)[0] = 1
    assert original.flags.writeable
