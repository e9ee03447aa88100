"""The edges that the default `learn` selects in surveys with weights, tasks and respondents."""

import dataclasses

import numpy as np
import pytest

from benchmarks import survey_simulations
from cpsolve import Attributes, Comparisons, learn
from cpsolve.utility import sample


def build_opposed_groups(respondent_count):
    """Return 40 answers, one of them reversed, of each respondent. The group decides the preferred dish."""
    attributes = Attributes({"group": ["x", "y"], "dish": ["egg", "pie"]}, ["group"])
    respondents = np.repeat(np.arange(respondent_count), 40)
    groups = respondents % 2
    dishes = groups ^ (np.arange(len(groups)) % 40 == 0)
    better = np.column_stack([groups, dishes])
    worse = np.column_stack([groups, 1 - dishes])
    return Comparisons.from_codes(attributes, better, worse, respondents=respondents.astype(str))


@pytest.mark.parametrize(
    "simulate",
    [
        survey_simulations.simulate_sampling_weights,
        survey_simulations.simulate_long_rankings,
        survey_simulations.simulate_personal_tastes,
        survey_simulations.simulate_few_respondents,
        survey_simulations.simulate_repeated_answers,
    ],
)
def test_learn_survey_without_dependence_has_no_edges(simulate):
    assert [learn(simulate(seed)).net.edges for seed in range(4)] == [[]] * 4


@pytest.mark.parametrize("seed", [0, 8])
def test_learn_weak_reversal_finds_exactly_its_edge(seed):
    assert learn(survey_simulations.simulate_reversal(seed)).net.edges == [("group", "a")]


def test_learn_few_agreeing_respondents_keeps_their_edge():
    assert learn(survey_simulations.simulate_shared_dependence(0)).net.edges == [("a", "b")]


@pytest.mark.parametrize(("respondent_count", "expected_edges"), [(2, []), (4, []), (20, [("group", "dish")])])
def test_learn_edge_from_respondent_attribute_needs_many_respondents(respondent_count, expected_edges):
    assert learn(build_opposed_groups(respondent_count)).net.edges == expected_edges


def test_learn_same_answers_from_one_respondent_has_edge():
    assert learn(dataclasses.replace(build_opposed_groups(2), respondents=None)).net.edges == [("group", "dish")]


def test_learn_noise_free_answers_of_two_respondents_has_no_edge():
    data = build_opposed_groups(2)
    assert learn(data.subset(np.arange(len(data)) % 40 > 0)).net.edges == []


def test_learn_required_edge_without_evidence_is_kept():
    result = learn(build_opposed_groups(2), required_edges=[("group", "dish")])
    assert result.net.edges == [("group", "dish")]


def test_learn_sampled_data_gives_same_net_for_every_seed(monkeypatch):
    monkeypatch.setattr(sample, "MAX_SAMPLE_SIZE", 1600)  # Half of the data, so that the edge is borderline.
    data = survey_simulations.simulate_reversal(0)
    documents = [learn(data, seed=seed).net.to_dict() for seed in range(3)]
    assert documents[1:] == documents[:-1]
