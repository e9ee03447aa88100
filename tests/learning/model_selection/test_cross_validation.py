import dataclasses

import numpy as np
import pytest

from cpsolve import Attributes, CPNet, InputError, cross_validate, learn
from cpsolve.learning.model_selection.cross_validation import can_cross_validate
from tests.utility.inputs import build_task_comparisons, sample_planted_comparisons


def learn_default_net(data):
    return learn(data).net


def build_empty_net(data):
    return CPNet.from_rules(data.attributes, [])


def sample_random_rankings(task_count):
    """Return rankings of 12 items each. No item is in two rankings, so no ranking predicts another."""
    items = np.random.default_rng(0).permutation(12 * task_count).reshape(task_count, 12, 1)
    attributes = Attributes({"item": [f"v{index}" for index in range(items.size)]})
    return build_task_comparisons(attributes, items, np.tile(np.arange(12), (task_count, 1)))


def test_cross_validate_respondents_stay_in_one_fold():
    data = sample_planted_comparisons(5, 600, [1, 2], 0.1)
    data = dataclasses.replace(data, respondents=(np.arange(600) % 12).astype(str))
    held_out_respondents = []

    def record_and_learn(training):
        held_out_respondents.extend(set(data.respondents) - set(training.respondents))
        return learn_default_net(training)

    result = cross_validate(data, record_and_learn, 4, workers=1)
    assert sorted(held_out_respondents) == sorted(set(data.respondents))
    assert result.by_respondent
    assert len(result.fold_accuracies) == 4
    clean_fraction = (data.better == sample_planted_comparisons(5, 600, [1, 2], 0).better).all(axis=1).mean()
    assert result.to_dict()["accuracy"] == pytest.approx(clean_fraction, abs=0.03)


@pytest.mark.parametrize("respondent", [None, "only"])
def test_cross_validate_rankings_without_respondents_stay_in_one_fold(respondent):
    data = sample_random_rankings(6)
    data = dataclasses.replace(data, respondents=respondent and np.full(len(data), respondent))
    held_out_tasks = []

    def record_and_learn(training):
        held_out_tasks.extend(set(data.tasks) - set(training.tasks))
        return build_empty_net(training)

    result = cross_validate(data, record_and_learn, 3, workers=1)
    assert sorted(held_out_tasks) == list(range(6))
    assert result.accuracy < 0.65  # Folds by row give over 0.85.
    assert "3 folds by task" in str(result)
    assert not result.by_respondent


def test_cross_validate_pure_noise_is_at_chance():
    result = cross_validate(sample_planted_comparisons(5, 600, [2], 0.5), build_empty_net, workers=1)
    assert result.accuracy == pytest.approx(0.5, abs=0.07)
    assert "5 folds by row" in str(result)


def test_cross_validate_single_task_raises():
    with pytest.raises(InputError, match="at least two tasks, but all 66 rows"):
        cross_validate(sample_random_rankings(1), build_empty_net)


@pytest.mark.parametrize(("task_count", "expected"), [(1, False), (2, True)])
def test_can_cross_validate_needs_two_tasks(task_count, expected):
    assert can_cross_validate(sample_random_rankings(task_count)) == expected


@pytest.mark.parametrize(("row_count", "folds", "message"), [(1, 5, "at least two rows"), (10, 1, "folds")])
def test_cross_validate_too_few_rows_or_folds_raises(row_count, folds, message):
    with pytest.raises(InputError, match=message):
        cross_validate(sample_planted_comparisons(3, row_count, [1], 0), learn_default_net, folds)


@pytest.mark.parametrize(("learner", "cause"), [(learn, r"result's \.net"), (print, "NoneType"), ("tree", "function")])
def test_cross_validate_learner_without_net_raises(learner, cause):
    with pytest.raises(InputError, match=cause):
        cross_validate(sample_planted_comparisons(3, 10, [1], 0), learner)
