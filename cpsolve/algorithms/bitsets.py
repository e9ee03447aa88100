"""Sets of indices stored as the bits of one Python integer."""

from collections.abc import Iterator

import numpy as np

_MIN_VECTORIZED_BIT_COUNT = 16


def pack_bitset(flags: np.ndarray) -> int:
    """Return the bitset of the indices at which the Boolean vector `flags` is true."""
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")


def unpack_bitset(bitset: int) -> np.ndarray:
    """Return the indices in `bitset` as an ascending array.

    >>> unpack_bitset(pack_bitset(np.array([True, False, True])))
    array([0, 2])
    """
    if bitset.bit_count() < _MIN_VECTORIZED_BIT_COUNT:
        return np.fromiter(iter_set_bits(bitset), np.intp)
    packed = np.frombuffer(bitset.to_bytes((bitset.bit_length() + 7) // 8, "little"), np.uint8)
    return np.flatnonzero(np.unpackbits(packed, bitorder="little").view(bool))


def iter_set_bits(bitset: int) -> Iterator[int]:
    """Yield the indices in `bitset` in ascending order."""
    while bitset:
        lowest_bit = bitset & -bitset
        yield lowest_bit.bit_length() - 1
        bitset ^= lowest_bit
