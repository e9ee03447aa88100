"""Multiple importance sampling of pairs of outcomes, for the sampled Kendall tau distance.

All nets are queried on one sample. Each net's proposal contributes equally many pairs, and a pair's weight is the
reciprocal of its probability under their mixture.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cpsolve.datasets.sampling import CodedPairs
from cpsolve.distances.batch_options import BatchKeywords
from cpsolve.distances.confidence import (
    BACKWARD,
    FORWARD,
    UNORDERED,
    DistanceEstimate,
    compute_effective_sample_size,
    estimate_distance,
)
from cpsolve.distances.proposals import PairProposal
from cpsolve.errors import LimitError
from cpsolve.model import Attributes, CPNet
from cpsolve.reasoning.dominance import FAILS, HOLDS, get_engine, load_search_kernel
from cpsolve.runtime.batch import run_batch
from cpsolve.runtime.deadline import Deadline

MAX_SAMPLED_ATTRIBUTES = 1_000
MAX_SAMPLED_VALUES = 100
MAX_SAMPLES = 10**6
DEFAULT_SECONDS_PER_NET = 10.0

_MAX_REQUESTED_CELLS = 2**24
_MAX_SAMPLE_CELLS = 2**28
_MAX_OVERSAMPLING = 64
_MAX_ROUNDS = 4
_MIN_ROUND_GROWTH = 0.1
_ROUND_TIME_FRACTION = 0.5
_MIN_SECONDS_PER_PAIR = 1e-9
_PILOT_PAIRS = 256
_PILOT_TIME_FRACTION = 1 / 8
_NEGLIGIBLE_UNDECIDED_FRACTION = 0.02
_HARD_FIRST_ROUND_FACTOR = 4
_MAX_ABANDONED_FRACTION = 0.01
_MAX_SCORE_DEVIATION = 0.5


class PairSample(NamedTuple):
    """Weighted pairs of outcomes, with the relations that each net may have on them.

    Attributes:
        log_weights: Shape (pair_count,). The unnormalized log importance weights.
        relation_masks: Shape (net_count, pair_count). Bit masks of `FORWARD`, `BACKWARD` and `UNORDERED`.
    """

    log_weights: np.ndarray
    relation_masks: np.ndarray

    def estimate_distance(self, first_net: int, second_net: int, penalty: float) -> DistanceEstimate:
        """Estimate the distance between the nets with these two indices."""
        masks = self.relation_masks
        return estimate_distance(masks[first_net], masks[second_net], self.log_weights, penalty)

    def compute_undecided_fraction(self) -> float:
        """Return the fraction of undecided relations among those that are not proved unordered."""
        undecided_count = (self.relation_masks > UNORDERED).sum()
        return float(undecided_count / max((self.relation_masks != UNORDERED).sum(), 1))

    def concatenate(self, other: PairSample) -> PairSample:
        """Return the pairs of both samples."""
        log_weights = np.hstack([self.log_weights, other.log_weights])
        return PairSample(log_weights, np.hstack([self.relation_masks, other.relation_masks]))


class PairSampler:
    """Samples pairs until each net orders an effective number of about `target_size`, or the time runs out.

    Args:
        nets: Acyclic nets with equal `attributes`.
        target_size: The effective sample size to reach for each net.
        seed: The seed of all draws.
        deadline: The time limit. None allows `DEFAULT_SECONDS_PER_NET`, not counting the loading of the search kernel.
        batch: Where the queries run.
    """

    def __init__(
        self, nets: Sequence[CPNet], target_size: int, seed: int, deadline: Deadline | None, batch: BatchKeywords
    ) -> None:
        _require_within_limits(nets[0].attributes, target_size)
        self._nets = nets
        self._target_size = target_size
        self._batch = batch
        self._preloads_kernel = deadline is None
        if deadline is None:
            load_search_kernel()
            deadline = Deadline(DEFAULT_SECONDS_PER_NET * len(nets))
        self._deadline = deadline
        self._rng = np.random.default_rng(seed)
        self._proposals = [PairProposal(net, self._rng) for net in nets]

    def draw_sample(self) -> PairSample:
        """Run a pilot, then up to `_MAX_ROUNDS` rounds, each sized by the deficit and speed of those before."""
        deadline = self._deadline
        affordable_count = _MAX_SAMPLE_CELLS // (len(self._nets) + len(self._nets[0].attributes))
        max_pair_count = max(self._target_size, min(_MAX_OVERSAMPLING * self._target_size, affordable_count))
        round_size = self._choose_first_round_size()
        sample = PairSample(np.zeros(0), np.zeros((len(self._nets), 0), np.int8))
        for _ in range(_MAX_ROUNDS):
            start_seconds = deadline.elapsed
            sample = sample.concatenate(self._draw_round(round_size, deadline))
            seconds_per_pair = max((deadline.elapsed - start_seconds) / round_size, _MIN_SECONDS_PER_PAIR)
            pair_count = len(sample.log_weights)
            deficit = pair_count * (self._target_size / max(self._compute_min_effective_size(sample), 1) - 1)
            count_in_time = deadline.remaining * _ROUND_TIME_FRACTION / seconds_per_pair
            round_size = int(min(deficit, max_pair_count - pair_count, count_in_time))
            if round_size < _MIN_ROUND_GROWTH * pair_count:
                break
        return sample

    def _choose_first_round_size(self) -> int:
        """Shrink the round if a pilot shows hard queries: a few decided pairs are worth more than many undecided."""
        pilot = self._draw_round(_PILOT_PAIRS, self._deadline.take_fraction(_PILOT_TIME_FRACTION))
        undecided_fraction = pilot.compute_undecided_fraction()
        if undecided_fraction <= _NEGLIGIBLE_UNDECIDED_FRACTION:
            return self._target_size
        multiple = math.ceil(_HARD_FIRST_ROUND_FACTOR * _NEGLIGIBLE_UNDECIDED_FRACTION / undecided_fraction)
        return min(self._target_size, _PILOT_PAIRS * multiple)

    def _draw_round(self, pair_count: int, deadline: Deadline) -> PairSample:
        """Sample about `pair_count` pairs, equally many from each proposal, and give each net equal time to query."""
        proposals = self._proposals
        count_per_proposal = math.ceil(pair_count / len(proposals))
        draws = [proposal.sample_pairs(self._rng, count_per_proposal) for proposal in proposals]
        pairs = CodedPairs(*map(np.concatenate, zip(*draws)))
        # The hardest few queries would take most of the time, and remove less uncertainty than the standard error.
        abandoned_fraction = min(_MAX_SCORE_DEVIATION / math.sqrt(self._target_size), _MAX_ABANDONED_FRACTION)
        # The job is sent to workers, so it must not capture `self`.
        seconds_per_net = deadline.remaining / len(proposals)
        preloads_kernel = self._preloads_kernel

        def query_net(net_index: int) -> tuple[np.ndarray, np.ndarray]:
            if preloads_kernel:
                load_search_kernel()  # A new worker would otherwise spend its time interpreting.
            return _query_pairs(proposals[net_index], pairs, abandoned_fraction, Deadline(seconds_per_net))

        log_probabilities, relation_masks = zip(*run_batch(query_net, range(len(proposals)), **self._batch))
        return PairSample(-np.logaddexp.reduce(log_probabilities), np.array(relation_masks))

    def _compute_min_effective_size(self, sample: PairSample) -> float:
        """Return the smallest effective number of ordered pairs among the nets that have rules."""
        effective_sizes = [
            compute_effective_sample_size(sample.log_weights[masks != UNORDERED])
            for net, masks in zip(self._nets, sample.relation_masks)
            if net.size
        ]
        return min(effective_sizes, default=math.inf)


def _query_pairs(
    proposal: PairProposal, pairs: CodedPairs, abandoned_fraction: float, deadline: Deadline
) -> tuple[np.ndarray, np.ndarray]:
    """Return the proposal's log probability of each pair, in either direction, and its net's relation masks."""
    queries = CodedPairs(np.concatenate([pairs.better, pairs.worse]), np.concatenate([pairs.worse, pairs.better]))
    log_probabilities = proposal.compute_log_probabilities(queries)
    is_possible = np.isfinite(log_probabilities)
    verdicts = np.full(len(is_possible), FAILS, np.int8)
    verdicts[is_possible] = get_engine(proposal.net).check_pairs(
        queries.better[is_possible],
        queries.worse[is_possible],
        deadline,
        max_undecided=int(abandoned_fraction * is_possible.sum()),
    )
    forward, backward = verdicts.reshape(2, -1)
    may_be_unordered = (forward != HOLDS) & (backward != HOLDS)
    masks = FORWARD * (forward != FAILS) + BACKWARD * (backward != FAILS) + UNORDERED * may_be_unordered
    return np.logaddexp(*log_probabilities.reshape(2, -1)), masks.astype(np.int8)


def _require_within_limits(attributes: Attributes, target_size: int) -> None:
    if len(attributes) > MAX_SAMPLED_ATTRIBUTES or max(attributes.sizes) > MAX_SAMPLED_VALUES:
        raise LimitError(
            f"the nets have {len(attributes):,} attributes of up to {max(attributes.sizes):,} values, but "
            f"method='sampled' takes at most {MAX_SAMPLED_ATTRIBUTES:,} attributes of {MAX_SAMPLED_VALUES} values; "
            "method='icpd' approximates the distance at any size"
        )
    max_samples = min(MAX_SAMPLES, _MAX_REQUESTED_CELLS // len(attributes))
    if target_size > max_samples:
        raise LimitError(f"samples is {target_size:,}; the limit for these nets is {max_samples:,}")
