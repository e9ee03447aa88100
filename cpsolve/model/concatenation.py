"""Joining comparisons."""

from typing import Any

import numpy as np

from cpsolve.model.comparisons import Comparisons

_REQUIRED_FIELDS = ("better", "worse", "labels", "weights", "better_numbers", "worse_numbers")


def concatenate_comparisons(first: Comparisons, second: Comparisons) -> Comparisons:
    """Return the comparisons of `first` followed by those of `second`, which has the same attributes.

    The optional fields, such as lines and tasks, are omitted: their values mean nothing outside their own source.
    """
    arrays: dict[str, Any] = {
        name: np.concatenate([getattr(first, name), getattr(second, name)]) for name in _REQUIRED_FIELDS
    }
    return Comparisons(first.attributes, **arrays)
