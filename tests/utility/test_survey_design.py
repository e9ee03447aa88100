import dataclasses

import numpy as np
import pytest

from cpsolve import Attributes, Comparisons
from cpsolve.utility import sample
from cpsolve.utility.survey_design import SurveyDesign
from tests.utility.inputs import build_task_comparisons

ITEMS = Attributes.from_sizes([40])


def build_one_task(ranks, items=None):
    items = np.arange(len(ranks)) if items is None else np.array(items)
    return build_task_comparisons(ITEMS, items[None, :, None], np.array([ranks]))


@pytest.mark.parametrize(
    ("ranks", "items", "expected_weight"),
    [
        ([0, 1], None, 1),
        ([0, 1, 1, 1], None, 2 / 4),
        ([0, 1, 1], [0, 1, 1], 2 / 3),
        ([0, 1, 1], [0, 0, 1], 2 / 3),
        (range(16), None, 3 / 17),
        (range(8), [0, 0, 0, 0, 1, 1, 1, 1], 3 / 9),
        (range(8), [0, 1, 1, 0, 1, 0, 0, 1], 3 / 9),
        ([0] * 5 + [1] * 5, None, 2 / 10),
    ],
)
def test_weights_one_task_equal_closed_form(ranks, items, expected_weight):
    data = build_one_task(list(ranks), items)
    assert SurveyDesign(data).weights[data.is_informative] == pytest.approx(expected_weight)


@pytest.mark.parametrize("ranks", [[0, 1, 1, 1, 1], [0, 1, 2, 3, 4, 5], [0, 1, 2, 2, 2, 2, 2], [0, 0, 1, 1, 2, 2]])
def test_weights_random_answers_make_score_variance_equal_curvature(ranks):
    data = build_one_task(ranks)
    weights = SurveyDesign(data).weights
    features = np.random.default_rng(0).normal(size=(20_000, len(ranks)))
    differences = features[:, data.better[:, 0]] - features[:, data.worse[:, 0]]
    score_variance = np.var(differences @ weights / 2)
    assert score_variance == pytest.approx(np.mean(differences**2 @ weights / 4), rel=0.05)


def test_weights_sampling_weights_sum_to_effective_sample_size():
    data = Comparisons.from_arrays([[1]] * 3, [[0]] * 3, weights=[1000, 1000, 2000])
    assert SurveyDesign(data).weights == pytest.approx(np.array([1, 1, 2]) * 4 / 6)


def test_weights_declared_counts_multiply_observations():
    data = dataclasses.replace(build_one_task([0, 1, 2]), weights=np.full(3, 20.0), counts=np.full(3, 20))
    assert SurveyDesign(data).weights == pytest.approx(20 * 3 / 4)


def test_draw_survey_design_sampled_ranking_has_no_more_evidence_than_whole(monkeypatch):
    data = build_one_task(list(range(40)))
    total_weight = SurveyDesign(data).weights.sum()
    monkeypatch.setattr(sample, "MAX_SAMPLE_SIZE", 200)
    assert 0.7 * total_weight < sample.draw_survey_design(data).weights.sum() <= total_weight


@pytest.mark.parametrize(("respondents", "expected_cluster_count"), [("aaaaaa", 3), ("aaaabb", 2)])
def test_cluster_indices_follow_respondents_or_else_tasks(respondents, expected_cluster_count):
    data = Comparisons.from_arrays([[1]] * 6, [[0]] * 6)
    data = dataclasses.replace(data, tasks=np.array([7, 7, 3, 3, 9, 9]), respondents=np.array(list(respondents)))
    assert len(set(SurveyDesign(data).cluster_indices)) == expected_cluster_count


def test_is_cluster_attribute_holds_only_for_respondent_level_attribute():
    better = [[0, 0, 1], [0, 1, 1], [1, 0, 1], [1, 1, 1]]
    worse = [[0, 0, 0], [0, 1, 0], [1, 0, 0], [1, 1, 0]]
    design = SurveyDesign(
        dataclasses.replace(Comparisons.from_arrays(better, worse), respondents=np.array(list("aabb")))
    )
    assert [design.is_cluster_attribute(attribute) for attribute in range(3)] == [True, False, False]
