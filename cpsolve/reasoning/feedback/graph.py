"""A directed graph with node weights, stored as a matrix of bits."""

from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from cpsolve.reasoning.feedback import kernel
from cpsolve.reasoning.feedback.kernel import WORD_BITS
from cpsolve.runtime.deadline import Deadline
from cpsolve.runtime.jit import require_compiled_module

MAX_NODES = 2**14
"""The largest graph that callers build. Its matrix takes 32 MiB."""
MAX_EDGES = 2**24
"""The most edges that callers let annealing list. They take 128 MiB."""
_MAX_EXACT_SUM = 2**53
_STARTS_PER_BATCH = 256


class Cycles(NamedTuple):
    """Sets of nodes that form cycles.

    Attributes:
        sizes: Shape (cycle_count,), int64.
        nodes: Shape (sizes.sum(),), int32. The nodes of all cycles, concatenated.
    """

    sizes: np.ndarray = np.zeros(0, np.int64)
    nodes: np.ndarray = np.zeros(0, np.int32)

    @classmethod
    def concatenate(cls, *parts: Cycles) -> Self:
        """Return the cycles of all `parts`, in order."""
        return cls(*map(np.concatenate, zip(*parts)))

    @property
    def offsets(self) -> np.ndarray:
        """Shape (cycle_count + 1,). The start of each cycle in `nodes`, and then the end of the last."""
        return np.concatenate([[0], np.cumsum(self.sizes)])

    def select(self, is_selected: np.ndarray) -> Cycles:
        """Return the cycles for which the Boolean vector `is_selected` is true."""
        return Cycles(self.sizes[is_selected], self.nodes[np.repeat(is_selected, self.sizes)])

    def sum_values(self, node_values: np.ndarray) -> np.ndarray:
        """Return the sum of `node_values` over each cycle."""
        return np.add.reduceat(node_values[self.nodes].astype(float), self.offsets[:-1])


class DenseGraph:
    """The instance of a feedback vertex set problem.

    Args:
        adjacency: Shape (node_count, word_count). Row `i` is `pack_words` of the successors of `i`. It is modified.
        weights: Shape (node_count,), positive.
        deadline: The limit for loading the compiled kernel.
        is_redundant: Shape (node_count,). Nodes whose predecessors all have edges to all their successors.

    Attributes:
        is_loop: Shape (node_count,). The nodes with an edge to themselves, which are in every feedback set.
        is_active: Shape (node_count,). The nodes that are neither loops nor redundant. Only they keep their edges.
        has_integer_costs: Whether every sum of weights is an exact integer.
        kernel: The compiled kernel module.
    """

    def __init__(
        self, adjacency: np.ndarray, weights: np.ndarray, deadline: Deadline, is_redundant: np.ndarray | None = None
    ) -> None:
        self.kernel: Any = require_compiled_module(kernel, deadline)
        self.weights = np.array(weights, float)
        self.has_integer_costs = bool((self.weights % 1 == 0).all() and self.weights.sum() < _MAX_EXACT_SUM)
        nodes = np.arange(len(weights))
        self.is_loop = (adjacency[nodes, nodes // WORD_BITS] >> nodes % WORD_BITS & 1).astype(bool)
        self.is_active = ~self.is_loop if is_redundant is None else ~(self.is_loop | is_redundant)
        adjacency &= pack_words(self.is_active)
        adjacency[~self.is_active] = 0
        self._adjacency = adjacency
        self._out_degrees = np.bitwise_count(adjacency.view(np.uint64)).sum(axis=1, dtype=np.int64)
        self.edge_count = int(self._out_degrees.sum())

    @cached_property
    def adjacency_lists(self) -> tuple[np.ndarray, np.ndarray]:
        """The successors and the predecessors of each node; see `kernel.list_edges`."""
        offsets, nodes = self.kernel.list_edges(self._adjacency, self.edge_count)
        return offsets, nodes

    def find_cycles(self, lengths: np.ndarray, max_length: float, deadline: Deadline) -> Cycles:
        """Return cycles of active nodes whose `lengths` sum to less than `max_length`.

        If there is a cycle whose `lengths` are all 0, the result is not empty.
        """
        is_usable = self.is_active & (lengths < max_length)
        remaining = pack_words(is_usable)
        # A start is removed after its search. In this order, most successors of a start are removed before it.
        starts = np.flatnonzero(is_usable)
        starts = starts[np.argsort(self._out_degrees[starts], kind="stable")]
        buffer = np.empty(min(_STARTS_PER_BATCH, len(starts)) * len(lengths), np.int32)
        parts = [Cycles()]
        for batch_start in range(0, len(starts), _STARTS_PER_BATCH):
            deadline.check()
            batch = starts[batch_start : batch_start + _STARTS_PER_BATCH]
            sizes = np.zeros(len(batch), np.int64)
            self.kernel.find_short_cycles(self._adjacency, lengths, max_length, batch, remaining, sizes, buffer)
            parts.append(Cycles(sizes[sizes > 0], buffer[: sizes.sum()].copy()))
        return Cycles.concatenate(*parts)


def pack_words(flags: np.ndarray) -> np.ndarray:
    """Pack the last axis of a Boolean array into an even number of uint32 words, lowest bit first."""
    packed = np.packbits(flags, axis=-1, bitorder="little")
    words = np.zeros((*flags.shape[:-1], 2 * -(-flags.shape[-1] // (2 * WORD_BITS))), np.uint32)
    words.view(np.uint8)[..., : packed.shape[-1]] = packed
    return words
