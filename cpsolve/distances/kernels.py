"""The inner loops of the exact distance, compiled on demand by `cpsolve.runtime.jit`.

`offsets` and `targets` are the dominance engine's step graph in CSR form: the improving steps from outcome `o` lead to
`targets[offsets[o] : offsets[o + 1]]`. Both are uint32.
"""

import numpy as np

WORD_BITS = 64
ABOVE = 0
BELOW = 1
ALIKE = 0
INVERSE = 1

_TILE_WORDS = 512  # The words of each net that are compared at a time, so that many nets fit in the cache together.
_ONE = np.uint64(1)
_TWO = np.uint64(2)
_FOUR = np.uint64(4)
_TOP_BYTE_SHIFT = np.uint64(56)
_ALTERNATE_BITS = np.uint64(0x5555555555555555)
_ALTERNATE_BIT_PAIRS = np.uint64(0x3333333333333333)
_ALTERNATE_NIBBLES = np.uint64(0x0F0F0F0F0F0F0F0F)
_BYTE_SUM_MULTIPLIER = np.uint64(0x0101010101010101)


def sort_outcomes(offsets: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Sort the outcomes topologically, worst first (Kahn's algorithm). Omit those reachable from a cycle."""
    outcome_count = len(offsets) - 1
    in_degrees = np.zeros(outcome_count, np.int32)
    for edge in range(offsets[outcome_count]):
        in_degrees[targets[edge]] += 1
    sources = np.empty(outcome_count, np.uint32)
    source_count = 0
    for outcome in range(outcome_count):
        if in_degrees[outcome] == 0:
            sources[source_count] = outcome
            source_count += 1
    order = np.empty(outcome_count, np.uint32)
    sorted_count = 0
    while source_count:
        source_count -= 1
        source = sources[source_count]
        order[sorted_count] = source
        sorted_count += 1
        for edge in range(offsets[source], offsets[source + 1]):
            target = targets[edge]
            in_degrees[target] -= 1
            if in_degrees[target] == 0:
                sources[source_count] = target
                source_count += 1
    return order[:sorted_count]


def compute_closure_block(
    order: np.ndarray, offsets: np.ndarray, targets: np.ndarray, first_column: int, closure: np.ndarray
) -> None:
    """Compute a block of columns of the reflexive transitive closure of the step graph, in both directions.

    Args:
        order: Shape (outcome_count,). All outcomes in topological order, worst first.
        offsets: Shape (outcome_count + 1,).
        targets: Shape (edge_count,).
        first_column: The outcome that bit 0 stands for.
        closure: The uint64 output, of shape (2, outcome_count, word_count). Bit `k` of `closure[ABOVE, o]` is set if
            outcome `first_column + k` equals or dominates `o`, and of `closure[BELOW, o]` if it equals `o` or `o`
            dominates it.
    """
    above = closure[ABOVE]
    below = closure[BELOW]
    word_count = closure.shape[2]
    closure[:] = 0
    for column in range(min(WORD_BITS * word_count, len(order) - first_column)):
        bit = _ONE << np.uint64(column % WORD_BITS)
        above[first_column + column, column // WORD_BITS] = bit
        below[first_column + column, column // WORD_BITS] = bit
    for outcome in order[::-1]:
        for edge in range(offsets[outcome], offsets[outcome + 1]):
            successor = targets[edge]
            for word in range(word_count):
                above[outcome, word] |= above[successor, word]
    for outcome in order:
        for edge in range(offsets[outcome], offsets[outcome + 1]):
            successor = targets[edge]
            for word in range(word_count):
                below[successor, word] |= below[outcome, word]


def count_common_pairs(closures: np.ndarray, column_offset: int, counts: np.ndarray) -> None:
    """Count the pairs of outcomes that two nets order alike and inversely, for each two nets.

    Args:
        closures: Shape (net_count, 2, outcome_count * word_count). Each net's block from `compute_closure_block`.
        column_offset: The index in `closures` of the net that is column 0 of `counts`. Row 0 is net 0.
        counts: Shape (2, row_count, column_count), indexed by `ALIKE` or `INVERSE`. It is incremented in place, and
            only where the row's net does not come after the column's.
    """
    for start in range(0, closures.shape[2], _TILE_WORDS):
        end = start + _TILE_WORDS
        for first_net in range(counts.shape[1]):
            first_above = closures[first_net, ABOVE, start:end]
            for second_net in range(max(first_net, column_offset), len(closures)):
                second_above = closures[second_net, ABOVE, start:end]
                second_below = closures[second_net, BELOW, start:end]
                alike_count = np.uint64(0)
                inverse_count = np.uint64(0)
                for word in range(len(first_above)):
                    alike_count += _count_bits(first_above[word] & second_above[word])
                    inverse_count += _count_bits(first_above[word] & second_below[word])
                counts[ALIKE, first_net, second_net - column_offset] += np.int64(alike_count)
                counts[INVERSE, first_net, second_net - column_offset] += np.int64(inverse_count)


def _count_bits(word: np.uint64) -> np.uint64:
    """Return the population count. LLVM recognizes this idiom and emits the processor's instruction."""
    pair_counts = word - ((word >> _ONE) & _ALTERNATE_BITS)
    nibble_counts = (pair_counts & _ALTERNATE_BIT_PAIRS) + ((pair_counts >> _TWO) & _ALTERNATE_BIT_PAIRS)
    byte_counts = (nibble_counts + (nibble_counts >> _FOUR)) & _ALTERNATE_NIBBLES
    return (byte_counts * _BYTE_SUM_MULTIPLIER) >> _TOP_BYTE_SHIFT


def warm_up() -> None:
    """Call each entry point with its argument types, on a graph of one outcome."""
    offsets = np.zeros(2, np.uint32)
    targets = np.zeros(1, np.uint32)
    closures = np.zeros((1, 2, 1, 1), np.uint64)
    compute_closure_block(sort_outcomes(offsets, targets), offsets, targets, 0, closures[0])
    count_common_pairs(closures.reshape(1, 2, -1), 0, np.zeros((2, 1, 1), np.int64))
