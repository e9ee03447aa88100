import numpy as np
import pytest
from scipy.spatial.distance import squareform
from sklearn.metrics import cohen_kappa_score, f1_score

from cpsolve.distances.scores import score_distances


def test_score_distances_worked_example_matches():
    scores = score_distances(squareform([0.15, 0.35, 0.31]), squareform([0.15, 0.25, 0.35]))
    expected = {"mae": 0.14 / 3, "interval_mae": 1 / 3, "f_score": (1 + 0 + 2 / 3) / 3, "kappa": 0.5, "closer": 2 / 3}
    assert scores.to_dict() == pytest.approx(expected)


@pytest.mark.parametrize(("max_distance", "noise"), [(1, 0.02), (1, 0.3), (0.3, 0.2)])
def test_score_distances_random_errors_match_scikit_learn(max_distance, noise):
    rng = np.random.default_rng(0)
    exact = rng.uniform(0, max_distance, 20 * 19 // 2)
    estimated = (exact + rng.normal(0, noise, len(exact))).clip(0, 1)
    true_intervals, predicted_intervals = np.digitize([exact, estimated], np.arange(1, 10) / 10)
    scores = score_distances(squareform(estimated), squareform(exact))
    assert scores.f_score == pytest.approx(f1_score(true_intervals, predicted_intervals, average="weighted"))
    assert scores.kappa == pytest.approx(cohen_kappa_score(true_intervals, predicted_intervals))


def test_score_distances_constant_equal_matrices_score_perfectly():
    matrix = squareform([0.5, 0.5, 0.5])
    assert score_distances(matrix, matrix).to_dict() == {
        "mae": 0,
        "interval_mae": 0,
        "f_score": 1,
        "kappa": 1,
        "closer": 1,
    }
