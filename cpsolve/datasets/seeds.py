"""The seed convention of all generators.

An entry point takes a non-negative integer `seed` and derives its own stream from it, so one seed can serve for a net
and for the data sampled from that net. A building block takes the resulting `rng` as its first parameter.
"""

from enum import Enum

import numpy as np

from cpsolve.model.validation import validate_count


class RandomStream(Enum):
    """The entropy that is appended to the seed. Changing a value changes the data of every seed."""

    UNIFORM_NETS = ()
    PLANTED_NET = (0,)
    PAIRS = (1,)
    COMPARISONS = (2,)


def create_rng(seed: int, stream: RandomStream) -> np.random.Generator:
    """Validate `seed` and return the random number generator of its `stream`."""
    return np.random.default_rng([validate_count(seed, "seed"), *stream.value])
