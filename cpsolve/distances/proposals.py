"""Proposal distributions for importance sampling of the pairs of outcomes that a net orders.

A large sparse net orders almost no pairs, so uniform pairs would be uninformative. A proposal samples each attribute's
two values, in topological order, among those that flips could connect, given the values that its parents may visit and
how often they can flip. Every ordered pair has positive probability; for a separable net or a binary tree, no other.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cpsolve.algorithms.arrays import find_unique_rows
from cpsolve.algorithms.graphs import compute_transitive_closure
from cpsolve.datasets.sampling import CodedPairs
from cpsolve.model import ConditionalPreferenceTable, CPNet

_TUNING_PAIRS = 64
_TUNING_ROUNDS = 3
_FLIP_LEVELS = 64  # All larger flip bounds share the weight of the last level.
_MIN_WEIGHT = 1e-200
_MAX_DISTINGUISHED_CPT_ROWS = 256
_BATCH_CELLS = 2**21
_MIN_BATCH_DOMAIN_SIZE = 16
_MAX_FLIP_BOUND = 10**6  # Effectively unbounded: no chain of descendants exhausts it.


class _FlipEnvelope(NamedTuple):
    """What an attribute can do on an improving sequence between the two outcomes of each pair.

    Attributes:
        may_visit: Shape (domain_size, pair_count). Whether it may take each value.
        max_flips: Shape (pair_count,). An upper bound on its number of flips.
    """

    may_visit: np.ndarray
    max_flips: np.ndarray


class _Traversal(NamedTuple):
    """The log probability of each pair, and the envelope of each attribute."""

    log_probabilities: np.ndarray
    envelopes: dict[int, _FlipEnvelope]


class PairProposal:
    """A distribution over pairs of outcomes that is close to uniform over those that an acyclic net may order.

    An attribute that can flip more often leaves its descendants more choices, so such values get more weight.
    `_weights[attribute, flip_bound]` is proportional to the number of those choices, exactly so for a binary tree.
    """

    def __init__(self, net: CPNet, rng: np.random.Generator) -> None:
        self.net = net
        self._order = net.topological_order or ()
        self._weights = np.ones((len(net.attributes), _FLIP_LEVELS))
        is_forest = max(map(len, net.parent_sets)) <= 1
        for _ in range(1 if is_forest else _TUNING_ROUNDS):
            self._fit_weights(self._traverse_net(self._allocate_pairs(_TUNING_PAIRS), rng).envelopes)

    def sample_pairs(self, rng: np.random.Generator, pair_count: int) -> CodedPairs:
        """Sample `pair_count` independent pairs."""
        pairs = self._allocate_pairs(pair_count)
        for batch in self._iter_batches(pairs):
            self._traverse_net(batch, rng)
        return pairs

    def compute_log_probabilities(self, pairs: CodedPairs) -> np.ndarray:
        """Return the log probability of each pair. If it is -inf, `better` does not dominate `worse`."""
        return np.concatenate([self._traverse_net(batch).log_probabilities for batch in self._iter_batches(pairs)])

    def _fit_weights(self, envelopes: dict[int, _FlipEnvelope]) -> None:
        """Count the descendants' choices, children first, assuming that co-parents flip as in `envelopes`."""
        self._weights[:] = 1
        levels = np.arange(_FLIP_LEVELS)
        for attribute in reversed(self._order):
            cpt = self.net.tables[attribute]
            domain_size = self.net.attributes.sizes[attribute]
            weights = self._weights[attribute]
            # Indexed by the parents' total flips. Improving values allow one more flip, and worsening ones one fewer.
            flip_bounds = np.minimum(levels * (domain_size - 1), _FLIP_LEVELS - 1)
            improving_weights = weights[np.minimum(flip_bounds + 1, _FLIP_LEVELS - 1)]
            worsening_weights = weights[flip_bounds - 1] * (flip_bounds > 0)
            mean_ordered_count = cpt.prefers.sum() / len(cpt.rows)
            choices = domain_size * weights[flip_bounds] + mean_ordered_count * (improving_weights + worsening_weights)
            total_parent_flips = sum(envelopes[parent].max_flips for parent in cpt.parents)
            for parent in cpt.parents:
                # Shape (level, pair).
                total_flips = levels[:, None] + total_parent_flips - envelopes[parent].max_flips
                parent_weights = self._weights[parent] * choices.take(total_flips, mode="clip").mean(axis=1)
                self._weights[parent] = (parent_weights / parent_weights[-1]).clip(min=_MIN_WEIGHT)

    def _allocate_pairs(self, pair_count: int) -> CodedPairs:
        """Return zeroed pairs in column-major order, since they are processed one attribute at a time."""
        shape = (pair_count, len(self.net.attributes))
        dtype = self.net.attributes.dtype
        return CodedPairs(np.zeros(shape, dtype, order="F"), np.zeros(shape, dtype, order="F"))

    def _iter_batches(self, pairs: CodedPairs) -> Iterator[CodedPairs]:
        batch_size = _BATCH_CELLS // max(*self.net.attributes.sizes, _MIN_BATCH_DOMAIN_SIZE) ** 2
        for start in range(0, len(pairs.better), batch_size):
            yield CodedPairs(pairs.better[start : start + batch_size], pairs.worse[start : start + batch_size])

    def _traverse_net(self, pairs: CodedPairs, rng: np.random.Generator | None = None) -> _Traversal:
        """Sum the conditional log probabilities in topological order. With `rng`, also sample `pairs` in place."""
        pair_count = len(pairs.better)
        pair_indices = np.arange(pair_count)
        log_probabilities = np.zeros(pair_count)
        envelopes: dict[int, _FlipEnvelope] = {}
        for attribute in self._order:
            cpt = self.net.tables[attribute]
            parent_envelopes = [envelopes[parent] for parent in cpt.parents]
            # These are indexed [better value, worse value, pair].
            is_reachable = _compute_reachability(cpt, parent_envelopes, pair_count)
            flip_bounds = _compute_flip_bounds(cpt, pairs, parent_envelopes)
            is_equal = np.eye(len(is_reachable), dtype=bool)[:, :, None]
            is_possible = is_equal | (is_reachable & (flip_bounds > 0))
            weights = self._weights[attribute].take(flip_bounds, mode="clip") * is_possible
            if rng is not None:
                pairs.better[:, attribute], pairs.worse[:, attribute] = _sample_value_pairs(rng, weights)
            better = pairs.better[:, attribute]
            worse = pairs.worse[:, attribute]
            with np.errstate(divide="ignore"):
                log_probabilities += np.log(weights[better, worse, pair_indices] / weights.sum(axis=(0, 1)))
            is_between = is_reachable[better, :, pair_indices].T & is_reachable[:, worse, pair_indices]
            can_flip = is_between.sum(axis=0) > 1
            max_flips = flip_bounds[better, worse, pair_indices].clip(0, _MAX_FLIP_BOUND) * can_flip
            envelopes[attribute] = _FlipEnvelope(is_between & ((max_flips > 0) | is_equal[:, worse, 0]), max_flips)
        return _Traversal(log_probabilities, envelopes)


def _sample_value_pairs(rng: np.random.Generator, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sample each pair's better and worse value in proportion to `weights[better, worse, pair]`, by inverse CDF."""
    domain_size, _, pair_count = weights.shape
    cumulative_weights = weights.reshape(-1, pair_count).cumsum(axis=0)
    thresholds = rng.random(pair_count) * cumulative_weights[-1]
    return np.divmod((cumulative_weights <= thresholds).sum(axis=0), domain_size)


def _compute_flip_bounds(
    cpt: ConditionalPreferenceTable, pairs: CodedPairs, parent_envelopes: list[_FlipEnvelope]
) -> np.ndarray:
    """Return at [a, b, pair] an upper bound on the attribute's flips on its way from value b to value a.

    Each of its own flips lowers its rank, and each flip of a parent raises the rank by less than the domain size.
    """
    domain_size = cpt.prefers.shape[-1]
    final_ranks = cpt.ranks.T.take(cpt.find_row_indices(pairs.better), axis=1)
    initial_ranks = cpt.ranks.T.take(cpt.find_row_indices(pairs.worse), axis=1)
    max_rank_increase = (domain_size - 1) * sum(envelope.max_flips for envelope in parent_envelopes)
    bounds = (initial_ranks + max_rank_increase)[None] - final_ranks[:, None]
    is_equal = np.eye(domain_size, dtype=bool)[:, :, None]
    if domain_size == 2:
        # A binary attribute flips an odd number of times if and only if its value changes.
        return bounds - ((bounds ^ ~is_equal) & 1)
    # One flip cannot return to the initial value.
    return bounds - (is_equal & (bounds == 1))


def _compute_reachability(
    cpt: ConditionalPreferenceTable, parent_envelopes: list[_FlipEnvelope], pair_count: int
) -> np.ndarray:
    """Return at [a, b, pair] whether a equals b, or the CPT rows that the parents may visit lead from b up to a."""
    domain_size = cpt.prefers.shape[-1]
    if parent_envelopes and len(cpt.rows) <= _MAX_DISTINGUISHED_CPT_ROWS:
        # Pairs whose parents may visit the same values share one closure.
        may_visit = np.vstack([envelope.may_visit for envelope in parent_envelopes])
        representatives, group_indices = find_unique_rows(may_visit.T, radices=[2] * len(may_visit))
        # Shape (group_count, cpt_row_count) at the end.
        is_row_visited = np.ones((len(representatives), 1), bool)
        for envelope in parent_envelopes:
            is_value_visited = envelope.may_visit.T[representatives]
            is_row_visited = (is_row_visited[:, :, None] & is_value_visited[:, None]).reshape(len(representatives), -1)
        unions = is_row_visited.astype(np.float32) @ cpt.rows.reshape(len(cpt.rows), -1) > 0
    else:
        group_indices = np.zeros(pair_count, np.intp)
        unions = cpt.rows.any(axis=0)
    closures = compute_transitive_closure(unions.reshape(-1, domain_size, domain_size))
    return (closures | np.eye(domain_size, dtype=bool)).transpose(1, 2, 0).take(group_indices, axis=2)
