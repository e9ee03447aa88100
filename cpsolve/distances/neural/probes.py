"""Features of a binary net on a fixed set of pairs of outcomes, the probes, computed from its CPTs with no search."""

import functools
from typing import NamedTuple

import numpy as np

from cpsolve.model import ConditionalPreferenceTable, CPNet

FEATURE_COUNT = 10

_SMALL_PROBE_COUNT = 2**13  # Enough for every pair of outcomes of up to 7 attributes.
_LARGE_PROBE_COUNT = 2**15
_MIN_LARGE_ATTRIBUTES = 17  # A sparse net of this size orders under 2% of the pairs.
_MAX_CHANGES = 12  # Bounds saturate here, so that their sums fit in int8.
_CHANGE_THRESHOLDS = (2, 4, 8, _MAX_CHANGES)
_MAX_DENSITY = 5
_DENSITY_SCALE = 8


class ProbeFeatures(NamedTuple):
    """The probes that a net may order, with their features.

    Attributes:
        probe_count: The number of all probes.
        indices: Shape (candidate_count,). The probes that the net may order.
        signs: Shape (candidate_count,). 1 if a probe's outcome 0 would be the better one, and -1 if outcome 1 would.
        features: Shape (candidate_count, FEATURE_COUNT). Counts of attributes in certain states, and the edge density.
    """

    probe_count: int
    indices: np.ndarray
    signs: np.ndarray
    features: np.ndarray


def extract_probe_features(net: CPNet) -> ProbeFeatures:
    """Bound each attribute's flips between the two outcomes of each probe, in both directions.

    A direction is impossible if some attribute cannot reach its final value. In a tree every other direction is
    possible; in other graphs the features measure the slack. None depends on the order of attributes or values.

    Args:
        net: A complete acyclic net of binary attributes.
    """
    attribute_count = len(net.attributes)
    probes = _build_probes(attribute_count)
    # All these have shape (attribute, 2 or 1, probe). Index i on the middle axis takes outcome i as the better one.
    preferred_values = np.array([_find_preferred_values(cpt, probes) for cpt in net.tables])
    ranks = (preferred_values != probes).view(np.int8)
    differs = (probes[:, :1] != probes[:, 1:]).view(np.int8)
    preference_differs = (preferred_values[:, :1] != preferred_values[:, 1:]).view(np.int8)
    rank_gains = ranks[:, ::-1] - ranks
    max_changes = _bound_preference_changes(net, rank_gains, preference_differs)
    max_flips = max_changes + rank_gains
    is_below_merge = np.array(_mark_merge_descendants(net))[:, None, None]
    # The attribute must flip though its rank worsens, so its preferred value has to change twice on the way.
    needs_two_changes = (differs > rank_gains + 1) & is_below_merge
    states = [
        *(needs_two_changes & (max_changes <= threshold) for threshold in _CHANGE_THRESHOLDS),
        max_flips == 0,
        (max_changes == 0) & (rank_gains > 0),
        rank_gains > 0,
        rank_gains < 0,
        differs & is_below_merge,
    ]
    features = np.empty((FEATURE_COUNT, *rank_gains.shape[1:]), np.int8)
    for feature, state in zip(features, states):
        feature[:] = state.view(np.int8).sum(axis=0, dtype=np.int8)
    features[-1] = _DENSITY_SCALE * min(sum(map(len, net.parent_sets)) / attribute_count, _MAX_DENSITY)
    candidates = np.flatnonzero((max_flips >= differs).all(axis=0) & differs.any(axis=0))
    directions, indices = np.divmod(candidates, probes.shape[2])
    return ProbeFeatures(
        probe_count=_get_probe_count(attribute_count),
        indices=indices.astype(np.int16),
        signs=(1 - 2 * directions).astype(np.int8),
        features=features.reshape(FEATURE_COUNT, -1).take(candidates, axis=1).T,
    )


def _get_probe_count(attribute_count: int) -> int:
    return _SMALL_PROBE_COUNT if attribute_count < _MIN_LARGE_ATTRIBUTES else _LARGE_PROBE_COUNT


@functools.cache
def _build_probes(attribute_count: int) -> np.ndarray:
    """Return the two outcomes of each probe, shape (attribute_count, 2, probe): all pairs, or a sample."""
    if 4**attribute_count <= 2 * _SMALL_PROBE_COUNT:
        packed_outcomes = np.array(np.triu_indices(2**attribute_count, 1), np.uint64)
    else:
        # numpy keeps the raw stream of a bit generator stable across versions.
        packed_outcomes = np.random.PCG64(attribute_count).random_raw((2, _get_probe_count(attribute_count)))
    shifts = np.arange(attribute_count, dtype=np.uint64)[:, None, None]
    return (packed_outcomes >> shifts & 1).astype(np.uint8)


def _find_preferred_values(cpt: ConditionalPreferenceTable, probes: np.ndarray) -> np.ndarray:
    """Return the value that `cpt` prefers in each outcome of each probe, shape (2, probe)."""
    # In the smallest integer type this is several times as fast as `cpt.find_row_indices`.
    row_indices = np.zeros(probes.shape[1:], np.min_scalar_type(len(cpt.rows) - 1))
    for parent in cpt.parents:
        row_indices += row_indices
        row_indices += probes[parent]
    return cpt.rows[:, 1, 0].view(np.uint8).take(row_indices)


def _bound_preference_changes(net: CPNet, rank_gains: np.ndarray, preference_differs: np.ndarray) -> np.ndarray:
    """Bound how often each attribute's preferred value changes: at most once for each flip of a parent.

    An attribute flips at most once for each such change, plus its rank gain.

    Args:
        net: The net.
        rank_gains: Shape (attribute, 2, probe). The rank in the worse outcome minus the rank in the better one.
        preference_differs: Shape (attribute, 1, probe). 1 if the number of changes must be odd, and 0 if even.
    """
    max_changes = np.zeros_like(rank_gains)
    saturation = np.full_like(rank_gains[0], _MAX_CHANGES)
    for attribute in net.topological_order or ():
        bound = max_changes[attribute]
        for parent in net.parent_sets[attribute]:
            bound += max_changes[parent] + rank_gains[parent]
            np.minimum(bound, saturation, out=bound)
        bound -= (bound ^ preference_differs[attribute]) & 1
    return max_changes


def _mark_merge_descendants(net: CPNet) -> list[bool]:
    """Return whether each attribute or an ancestor has several parents. For all others the flip bounds are tight."""
    is_below_merge = [False] * len(net.attributes)
    for attribute in net.topological_order or ():
        parents = net.parent_sets[attribute]
        is_below_merge[attribute] = len(parents) > 1 or any(is_below_merge[parent] for parent in parents)
    return is_below_merge
