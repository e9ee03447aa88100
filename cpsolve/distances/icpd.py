"""I-CPD, the polynomial approximation of the Kendall tau distance that compares CPTs instead of outcomes."""

import itertools
import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cpsolve.algorithms.arrays import find_unique_rows
from cpsolve.model import ConditionalPreferenceTable, CPNet


class _CptGroup(NamedTuple):
    """The CPTs of one attribute that have the same parents.

    Attributes:
        parents: Those parents.
        net_indices: The net of each CPT.
        order_ids: Shape (cpt_count, *parent_domain_sizes). Equal CPT rows have equal ids, also across groups.
    """

    parents: tuple[int, ...]
    net_indices: list[int]
    order_ids: np.ndarray


def compute_icpd_matrix(nets: Sequence[CPNet]) -> np.ndarray:
    """Return the I-CPD between each two of `nets`, which have equal `attributes`.

    It is the weighted mean, over attributes, of the fraction of contexts in which the two CPT rows differ. An
    attribute's weight is 2 to the power of its number of children in the union of the two graphs.
    """
    net_count = len(nets)
    # At [parent][child], the indices of the nets that have that edge.
    nets_by_edge: list[dict[int, list[int]]] = [defaultdict(list) for _ in nets[0].attributes]
    for net_index, net in enumerate(nets):
        for child, parents in enumerate(net.parent_sets):
            for parent in parents:
                nets_by_edge[parent][child].append(net_index)
    # The weights can overflow, so this is a running mean with their sum kept as a base-2 logarithm.
    mean = np.zeros((net_count, net_count))
    log_weight_sum = np.full((net_count, net_count), -np.inf)
    for attribute in nets[0].attributes.flippable:
        child_counts = _count_union_children(list(nets_by_edge[attribute].values()), net_count)
        log_weight_sum = np.logaddexp2(log_weight_sum, child_counts)
        differing_fractions = _compute_differing_fractions([net.tables[attribute] for net in nets])
        mean += (differing_fractions - mean) * np.exp2(child_counts - log_weight_sum)
    return mean


def _count_union_children(nets_by_child: list[list[int]], net_count: int) -> np.ndarray:
    """Return the number of children that an attribute has in either of two nets, shape (net_count, net_count)."""
    has_child = np.zeros((len(nets_by_child), net_count))
    for child_row, net_indices in zip(has_child, nets_by_child):
        child_row[net_indices] = 1
    child_counts = has_child.sum(axis=0)
    return child_counts[:, None] + child_counts - has_child.T @ has_child


def _compute_differing_fractions(cpts: list[ConditionalPreferenceTable]) -> np.ndarray:
    """Return the fraction of contexts in which each two CPTs of one attribute differ, shape (cpt_count, cpt_count).

    Only the contexts of the common parents are enumerated, since those of the union can be exponentially more.
    """
    groups, order_count = _group_by_parents(cpts)
    fractions = np.empty((len(cpts), len(cpts)))
    for first, second in itertools.combinations_with_replacement(groups, 2):
        first_keys = _compute_row_keys(first, second.parents, order_count)
        second_keys = _compute_row_keys(second, first.parents, order_count)
        vocabulary = np.unique(first_keys)
        equal_counts = _count_keys(first_keys, vocabulary) @ _count_keys(second_keys, vocabulary).T
        union_context_count = first_keys[0].size * second_keys.shape[2]
        block = 1 - equal_counts / union_context_count
        fractions[np.ix_(first.net_indices, second.net_indices)] = block
        fractions[np.ix_(second.net_indices, first.net_indices)] = block.T
    return fractions


def _group_by_parents(cpts: list[ConditionalPreferenceTable]) -> tuple[list[_CptGroup], int]:
    """Return the groups of `cpts`, and the number of distinct orders in their rows."""
    packed_rows = np.concatenate([np.packbits(cpt.rows.reshape(len(cpt.rows), -1), axis=1) for cpt in cpts])
    first_indices, order_ids = find_unique_rows(packed_rows)
    offsets = [0, *itertools.accumulate(len(cpt.rows) for cpt in cpts)]
    indices_by_parents: dict[tuple[int, ...], list[int]] = defaultdict(list)
    for index, cpt in enumerate(cpts):
        indices_by_parents[cpt.parents].append(index)
    groups = []
    for parents, indices in indices_by_parents.items():
        stacked_ids = np.array([order_ids[offsets[index] : offsets[index + 1]] for index in indices])
        groups.append(_CptGroup(parents, indices, stacked_ids.reshape(len(indices), *cpts[indices[0]].shape)))
    return groups, len(first_indices)


def _compute_row_keys(group: _CptGroup, other_parents: tuple[int, ...], order_count: int) -> np.ndarray:
    """Encode each CPT row's order together with its values of the parents that are also in `other_parents`.

    Returns:
        Integers of shape (cpt_count, common_context_count, remaining_context_count).
    """
    common_axes = [axis for axis, parent in enumerate(group.parents, start=1) if parent in other_parents]
    common_context_count = math.prod(group.order_ids.shape[axis] for axis in common_axes)
    order_ids = np.moveaxis(group.order_ids, common_axes, range(1, len(common_axes) + 1))
    order_ids = order_ids.reshape(len(order_ids), common_context_count, -1)
    return order_ids + order_count * np.arange(common_context_count)[:, None]


def _count_keys(keys: np.ndarray, vocabulary: np.ndarray) -> np.ndarray:
    """Return how often each CPT has each key of the sorted `vocabulary`, as floats of shape (cpt_count, key_count)."""
    key_indices = np.searchsorted(vocabulary, keys).clip(max=len(vocabulary) - 1)
    bins = key_indices + len(vocabulary) * np.arange(len(keys))[:, None, None]
    counts = np.bincount(bins[vocabulary[key_indices] == keys], minlength=len(keys) * len(vocabulary))
    return counts.reshape(len(keys), -1).astype(float)
