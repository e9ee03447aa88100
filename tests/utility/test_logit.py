import numpy as np
import pytest

from cpsolve import Attributes, Comparisons
from cpsolve.utility.logit import estimate_value_scores

PRICES = Attributes({"price": [10, 15, 20, 25, 30, 35, 40]})


@pytest.mark.parametrize(("domain_size", "max_mean_error"), [(4, 0.1), (300, 0.3)])
def test_estimate_value_scores_logit_data_recovers_part_worths(domain_size, max_mean_error):
    rng = np.random.default_rng(0)
    part_worths = rng.permutation(np.linspace(-1.5, 1.5, domain_size))
    first, second = rng.integers(0, domain_size, (2, 12_000, 1))
    labels = (part_worths[first] - part_worths[second]).ravel() > rng.logistic(size=len(first))
    attributes = Attributes({"item": [f"v{index}" for index in range(domain_size)]})
    (scores,) = estimate_value_scores(Comparisons.from_codes(attributes, first, second, labels))
    assert np.abs(scores - part_worths).mean() < max_mean_error


def test_estimate_value_scores_cheaper_always_wins_is_monotone():
    (scores,) = estimate_value_scores(Comparisons.from_codes(PRICES, [0, 2, 1, 3], [2, 4, 6, 5]))
    assert (np.diff(scores) < 0).all()


def test_estimate_value_scores_middle_value_wins_is_not_monotone():
    (scores,) = estimate_value_scores(Comparisons.from_codes(PRICES, [3, 3, 3, 3], [0, 1, 5, 6]))
    assert scores.argmax() == 3
