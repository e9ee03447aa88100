"""The accuracy of estimated distances, by the metrics of the CPMetric paper."""

from dataclasses import asdict, dataclass

import numpy as np

INTERVAL_COUNT = 10

_BOUNDARY_TOLERANCE = 1e-9


@dataclass(frozen=True)
class DistanceScores:
    """The agreement between estimated and exact distances, over all pairs of different nets.

    Attributes:
        mae: The mean absolute error.
        interval_mae: The mean absolute error in the index among ten equal intervals of [0, 1].
        f_score: The F1 score of the intervals, averaged with the weight of each interval's true pairs.
        kappa: Cohen's kappa of the intervals.
        closer: The accuracy on the question "which of two nets is closer to a third?".
    """

    mae: float
    interval_mae: float
    f_score: float
    kappa: float
    closer: float

    def to_dict(self) -> dict[str, float]:
        """Return the scores by name."""
        return asdict(self)


def compute_interval_indices(distances: np.ndarray) -> np.ndarray:
    """Return the index of each distance among `INTERVAL_COUNT` equal intervals of [0, 1]."""
    return np.minimum(distances * INTERVAL_COUNT + _BOUNDARY_TOLERANCE, INTERVAL_COUNT - 1).astype(np.int64)


def score_distances(estimated: np.ndarray, exact: np.ndarray) -> DistanceScores:
    """Compare two distance matrices of shape (net_count, net_count), apart from their diagonals."""
    estimated = _drop_diagonal(estimated)
    exact = _drop_diagonal(exact)
    predicted_intervals = compute_interval_indices(estimated).ravel()
    true_intervals = compute_interval_indices(exact).ravel()
    cell_counts = np.bincount(true_intervals * INTERVAL_COUNT + predicted_intervals, minlength=INTERVAL_COUNT**2)
    confusion = cell_counts.reshape(INTERVAL_COUNT, INTERVAL_COUNT) / len(true_intervals)
    return DistanceScores(
        mae=float(np.abs(estimated - exact).mean()),
        interval_mae=float(np.abs(predicted_intervals - true_intervals).mean()),
        f_score=_compute_weighted_f_score(confusion),
        kappa=_compute_kappa(confusion),
        closer=_compute_triplet_accuracy(estimated, exact),
    )


def _drop_diagonal(matrix: np.ndarray) -> np.ndarray:
    return matrix[~np.eye(len(matrix), dtype=bool)].reshape(len(matrix), -1)


def _compute_weighted_f_score(confusion: np.ndarray) -> float:
    """Return the F1 score weighted by support. `confusion[true, predicted]` sums to 1."""
    support = confusion.sum(axis=1)
    f_scores = 2 * confusion.diagonal() / np.maximum(support + confusion.sum(axis=0), np.finfo(float).tiny)
    return float(support @ f_scores)


def _compute_kappa(confusion: np.ndarray) -> float:
    """Return Cohen's kappa, or 1 if both sides use one and the same class. `confusion` sums to 1."""
    chance_agreement = confusion.sum(axis=1) @ confusion.sum(axis=0)
    if chance_agreement >= 1:
        return 1.0
    return float((confusion.trace() - chance_agreement) / (1 - chance_agreement))


def _compute_triplet_accuracy(estimated: np.ndarray, exact: np.ndarray) -> float:
    """Score the triplets whose two exact distances differ. A tie in the estimates counts as half correct."""
    correct_count = 0.0
    triplet_count = 0
    for estimated_row, exact_row in zip(estimated, exact):
        is_closer = exact_row[:, None] < exact_row
        estimated_signs = np.sign(estimated_row - estimated_row[:, None])[is_closer]
        correct_count += float((estimated_signs + 1).sum()) / 2
        triplet_count += len(estimated_signs)
    return correct_count / triplet_count if triplet_count else 1.0
