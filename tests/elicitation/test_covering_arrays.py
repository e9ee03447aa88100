import itertools
import math

import pytest

from cpsolve.elicitation.covering_arrays import build_covering_array, is_array_within_limits


@pytest.mark.parametrize(
    ("domain_sizes", "strength"),
    [([2] * 11, 2), ([2] * 36, 2), ([3, 2, 5], 1), ([2, 4, 3, 2, 3], 2), ([2] * 9, 3), ([3, 2], 4), ([3, 2] * 25, 2)],
)
def test_build_covering_array_each_construction_covers_all_interactions(domain_sizes, strength):
    array = build_covering_array(domain_sizes, strength, [*domain_sizes, 4])
    assert not array[0].any()
    assert (array < domain_sizes).all()
    for columns in itertools.combinations(range(len(domain_sizes)), min(strength, len(domain_sizes))):
        assert len(set(map(tuple, array[:, columns]))) == math.prod(domain_sizes[column] for column in columns)


@pytest.mark.parametrize(("max_attribute_count", "strength"), [(197, 3), (64, 4)])
def test_is_array_within_limits_binary_columns_matches_documented_limit(max_attribute_count, strength):
    assert is_array_within_limits([2] * (max_attribute_count - 1), strength)
    assert not is_array_within_limits([2] * max_attribute_count, strength)
