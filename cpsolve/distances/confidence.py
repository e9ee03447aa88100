"""The self-normalized importance sampling estimate of a distance, and its 95% confidence interval."""

import itertools
import math
from typing import NamedTuple

import numpy as np

# The relations that a net may have on a pair, as bits. An undecided query leaves UNORDERED and one direction: no
# proposal allows both directions.
FORWARD = 1
BACKWARD = 2
UNORDERED = 4

_RELATIONS = (FORWARD, BACKWARD, UNORDERED)
_MASK_COUNT = 8
_Z_SCORE = 1.959964
_MEAN_TOLERANCE = 1e-12


class DistanceEstimate(NamedTuple):
    """An estimated distance.

    Attributes:
        value: The point estimate.
        interval: The 95% confidence interval.
        sample_count: The number of pairs that either net may order.
        undecided_count: The number of those with an undecided query.
    """

    value: float
    interval: tuple[float, float]
    sample_count: int
    undecided_count: int


def estimate_distance(
    first_masks: np.ndarray, second_masks: np.ndarray, log_weights: np.ndarray, penalty: float
) -> DistanceEstimate:
    """Estimate the distance between two nets from weighted pairs of outcomes.

    The interval is valid for every outcome of the undecided queries. The point estimate assumes that they hold, as
    most do that resist refutation.

    Args:
        first_masks: Shape (pair_count,). The first net's possible relations on each pair.
        second_masks: The same for the second net.
        log_weights: Shape (pair_count,). The unnormalized log importance weights.
        penalty: The score of a pair that only one net orders.
    """
    is_ordered = (first_masks != UNORDERED) | (second_masks != UNORDERED)
    if not is_ordered.any():
        return DistanceEstimate(penalty, (0.0, 1.0), 0, 0)
    weights = _exponentiate_weights(log_weights[is_ordered])
    # A category is a combination of two masks. All later arrays have one entry for each category that occurs.
    categories = _MASK_COUNT * first_masks[is_ordered] + second_masks[is_ordered]
    pair_counts = np.bincount(categories)
    occurring = np.flatnonzero(pair_counts)
    weight_sums = np.bincount(categories, weights)[occurring]
    squared_weight_sums = np.bincount(categories, weights**2)[occurring]
    possible_scores = [_list_possible_scores(category, penalty) for category in occurring.tolist()]
    complements = [[None if score is None else 1 - score for score in scores] for scores in possible_scores]
    likeliest_scores = np.array([scores[0] for scores in possible_scores])
    lower_limit = _compute_lower_limit(possible_scores, weight_sums, squared_weight_sums)
    upper_limit = 1 - _compute_lower_limit(complements, weight_sums, squared_weight_sums)
    is_undecided = np.array([len(scores) > 1 for scores in possible_scores])
    return DistanceEstimate(
        value=float(likeliest_scores @ weight_sums / weight_sums.sum()),
        interval=(lower_limit, upper_limit),
        sample_count=len(categories),
        undecided_count=int(pair_counts[occurring][is_undecided].sum()),
    )


def compute_effective_sample_size(log_weights: np.ndarray) -> float:
    """Return Kish's effective sample size: the number of equally weighted draws with the same variance."""
    weights = _exponentiate_weights(log_weights)
    return float(weights.sum() ** 2 / (weights @ weights)) if len(weights) else 0.0


def _exponentiate_weights(log_weights: np.ndarray) -> np.ndarray:
    return np.exp(log_weights - log_weights.max(initial=-np.inf))


def _list_possible_scores(category: int, penalty: float) -> list[float | None]:
    """List the scores that a pair of this category may have, likeliest first. None means that neither net orders it."""
    first_mask, second_mask = divmod(category, _MASK_COUNT)
    return [
        _score_relations(first, second, penalty)
        for first, second in itertools.product(_RELATIONS, repeat=2)
        if first & first_mask and second & second_mask
    ]


def _score_relations(first: int, second: int, penalty: float) -> float | None:
    if first == second:
        return None if first == UNORDERED else 0.0
    return penalty if UNORDERED in (first, second) else 1.0


def _compute_lower_limit(
    possible_scores: list[list[float | None]], weight_sums: np.ndarray, squared_weight_sums: np.ndarray
) -> float:
    """Return the lower confidence limit of the minimum weighted mean that `possible_scores` allow.

    Each category takes its lowest score. One that may be unordered is excluded if it would raise the mean.
    """
    min_scores = np.array([min(score for score in scores if score is not None) for scores in possible_scores])
    is_optional = np.array([None in scores for scores in possible_scores], bool)
    is_included = np.ones(len(possible_scores), bool)
    while weight_sums[is_included].any():
        total_weight = weight_sums[is_included].sum()
        mean = float(min_scores[is_included] @ weight_sums[is_included] / total_weight)
        raises_mean = is_included & is_optional & (min_scores > mean + _MEAN_TOLERANCE)
        if not raises_mean.any():
            variance = (min_scores[is_included] - mean) ** 2 @ squared_weight_sums[is_included] / total_weight**2
            # As in Wilson's interval, this allows for scores of 0 that are too rare to have been sampled.
            correction = _Z_SCORE**2 / 2 * mean * squared_weight_sums[is_included].sum() / total_weight**2
            return max(0.0, float(mean - correction - math.sqrt(_Z_SCORE**2 * variance + correction**2)))
        is_included &= ~raises_mean
    return 0.0
