"""The arrays that the module `kernel` works on. Its docstring defines their representation."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from cpsolve.model import Attributes, ConditionalPreferenceTable, CPNet

WORD_BITS = 63  # The sign bit is unused, so that Python's and numpy's integers agree.
NO_ATTRIBUTE = -1


class Instance(NamedTuple):
    """The input of a search.

    Attributes:
        sources: Shape (query_count,). The outcomes that must not be dominated.
        differences: Shape (query_count,). The attributes in which the target of each query differs from its source.
        parents: Shape (set_count, slot_count). The parent sets, padded with `attribute_count`. Slot s is row bit s.
        parent_masks: Shape (set_count,). The same sets as bit masks.
        is_minimal: Shape (set_count, cpt_count). Whether the CPT depends on exactly the slots that the set uses.
        matching_sets: Shape (outcome_count, row_count, word_count). The parent sets for which an outcome is in a row.
        subsets: Shape (outcome_count, word_count). The parent sets within each set of attributes.
    """

    sources: np.ndarray
    differences: np.ndarray
    parents: np.ndarray
    parent_masks: np.ndarray
    is_minimal: np.ndarray
    matching_sets: np.ndarray
    subsets: np.ndarray


class Stack(NamedTuple):
    """The state of a search. The first axis of each array, unless stated, is the depth, of size attribute_count + 1.

    Attributes:
        counters: Shape (2,). The current depth, and the number of nodes so far.
        assigned: The set of assigned attributes.
        branches: The attribute to branch on, or `NO_ATTRIBUTE`.
        domains: Shape (depth, attribute_count, word_count). The remaining parent sets.
        forced: Shape (depth, attribute_count, 2, row_count, word_count). The sets whose row must prefer each value.
        set_indices: Shape (attribute_count,). The parent set of each assigned attribute.
        cpts: Shape (attribute_count,). Its CPT.
        ancestors: Shape (attribute_count,). Its proper ancestors.
        is_used: Shape (query_count,). Whether the query has forced a row. An exhausted search refutes these queries.
        marks: Shape (outcome_count,). Scratch space, which is zero between calls.
        queues: Shape (2, outcome_count). Scratch space.
    """

    counters: np.ndarray
    assigned: np.ndarray
    branches: np.ndarray
    domains: np.ndarray
    forced: np.ndarray
    set_indices: np.ndarray
    cpts: np.ndarray
    ancestors: np.ndarray
    is_used: np.ndarray
    marks: np.ndarray
    queues: np.ndarray


def count_table_cells(attribute_count: int, slot_count: int) -> int:
    """Return the size of `Instance.matching_sets`, the largest array."""
    set_count = sum(math.comb(attribute_count, size) for size in range(slot_count + 1))
    return 2 ** (attribute_count + slot_count) * math.ceil(set_count / WORD_BITS)


def build_instance(sources: np.ndarray, targets: np.ndarray, slot_count: int) -> Instance:
    """Forbid each target to dominate its source. Both arrays have shape (query_count, attribute_count)."""
    attribute_count = sources.shape[1]
    parent_sets = [
        parent_set
        for size in range(slot_count + 1)
        for parent_set in itertools.combinations(range(attribute_count), size)
    ]
    padding = (attribute_count,) * slot_count
    parents = np.array([(parent_set + padding)[:slot_count] for parent_set in parent_sets], np.int64)
    parent_masks = np.array([sum(1 << parent for parent in parent_set) for parent_set in parent_sets], np.int64)
    minimal_cpts = [_compute_minimal_cpts(size, slot_count) for size in range(slot_count + 1)]
    is_minimal = np.array([minimal_cpts[len(parent_set)] for parent_set in parent_sets], np.int64)

    outcomes = np.arange(2**attribute_count)
    word_count = math.ceil(len(parent_sets) / WORD_BITS)
    matching_sets = np.zeros((len(outcomes), 2**slot_count, word_count), np.int64)
    subsets = np.zeros((len(outcomes), word_count), np.int64)
    for set_index, parent_set in enumerate(parent_sets):
        word, bit = divmod(set_index, WORD_BITS)
        rows = sum((outcomes >> parent & 1) << slot for slot, parent in enumerate(parent_set))
        matching_sets[outcomes, rows, word] |= 1 << bit
        subsets[parent_masks[set_index] & ~outcomes == 0, word] |= 1 << bit

    bit_values = 1 << np.arange(attribute_count, dtype=np.int64)
    differences = (sources != targets) @ bit_values
    return Instance(sources @ bit_values, differences, parents, parent_masks, is_minimal, matching_sets, subsets)


def create_stack(instance: Instance, allowed_edges: np.ndarray) -> Stack:
    """Return the root of a search among the `allowed_edges`, a Boolean matrix indexed by [parent, child]."""
    attribute_count = len(allowed_edges)
    depth_count = attribute_count + 1
    outcome_count, row_count, word_count = instance.matching_sets.shape
    domains = np.zeros((depth_count, attribute_count, word_count), np.int64)
    domains[0] = instance.subsets[(1 << np.arange(attribute_count)) @ allowed_edges]
    return Stack(
        counters=np.zeros(2, np.int64),
        assigned=np.zeros(depth_count, np.int64),
        branches=np.full(depth_count, NO_ATTRIBUTE, np.int64),
        domains=domains,
        forced=np.zeros((depth_count, attribute_count, 2, row_count, word_count), np.int64),
        set_indices=np.zeros(attribute_count, np.int64),
        cpts=np.zeros(attribute_count, np.int64),
        ancestors=np.zeros(attribute_count, np.int64),
        is_used=np.zeros(len(instance.sources), np.int64),
        marks=np.zeros(outcome_count, np.int64),
        queues=np.zeros((2, outcome_count), np.int64),
    )


def decode_net(attributes: Attributes, instance: Instance, stack: Stack) -> CPNet:
    """Return the net of a `stack` in which every attribute is assigned."""
    tables = []
    for set_index, cpt in zip(stack.set_indices.tolist(), stack.cpts.tolist()):
        parents = [parent for parent in instance.parents[set_index].tolist() if parent < len(attributes)]
        preferred_values = (cpt >> np.arange(2 ** len(parents)) & 1).reshape((2,) * len(parents), order="F")
        tables.append(ConditionalPreferenceTable.from_ranks(parents, preferred_values[..., None] != np.arange(2)))
    return CPNet(attributes, tables)


def _compute_minimal_cpts(parent_count: int, slot_count: int) -> np.ndarray:
    """Return for each CPT of `slot_count` slots whether it has only the rows of `parent_count`, and depends on all."""
    cpts = np.arange(2**2**slot_count)[:, None]
    rows = np.arange(2**parent_count)
    is_minimal = cpts[:, 0] < 2 ** len(rows)
    for slot in range(parent_count):
        is_minimal &= ((cpts >> rows ^ cpts >> (rows ^ 1 << slot)) & 1).any(axis=1)
    return is_minimal
