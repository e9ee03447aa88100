import dataclasses
import random

import numpy as np
import pytest

from cpsolve import Comparisons, CPNet
from cpsolve.datasets import PlantedNet, sample_conditional_pairs
from cpsolve.learning.model_selection.mdl import search_by_mdl
from cpsolve.model import HypothesisClass
from cpsolve.runtime.deadline import Deadline
from tests import oracle
from tests.utility.inputs import sample_from_completion, sample_planted_comparisons


def select_by_mdl(data):
    return [*search_by_mdl(data, HypothesisClass(data.attributes), Deadline())][-1]


@pytest.mark.parametrize(("hamming_distances", "respondent_count"), [([1], 1), ([1, 2, 3], 1), ([1, 2, 3], 30)])
def test_search_by_mdl_noisy_data_recovers_planted_net(hamming_distances, respondent_count):
    data = sample_planted_comparisons(8, 3000, hamming_distances, 0.1)
    data = dataclasses.replace(data, respondents=(np.arange(len(data)) % respondent_count).astype(str))
    assert select_by_mdl(data) == PlantedNet(8, "acyclic", 0).net


def test_search_by_mdl_long_chain_recovers_edge_directions():
    data = Comparisons.from_arrays(*sample_conditional_pairs(25, 4000, "chain", [1, 2, 3], 0.1, 1))
    assert select_by_mdl(data) == PlantedNet(25, "chain", 1).net


def test_search_by_mdl_extreme_weights_returns_complete_net():
    data = sample_planted_comparisons(5, 200, [1, 2], 0.05)
    assert select_by_mdl(dataclasses.replace(data, weights=np.where(np.arange(200), 1e-100, 1e200))).is_complete


@pytest.mark.parametrize("seed", range(12))
def test_search_by_mdl_random_labels_has_no_edges(seed):
    rng = random.Random(seed)
    weights = [(1,), (1000,), (0.5, 40.5, 900.5), (0.001, 0.002)][seed % 4]
    row_count = rng.choice([40, 1000])
    document = oracle.sample_comparisons(rng, [2, 3, 2, 4, 2, 2], row_count, swaps=seed % 3 == 0, weights=weights)
    assert select_by_mdl(Comparisons.from_dict(document)).edges == []


def test_search_by_mdl_context_dependence_is_recovered():
    document = {
        "attributes": {"meal": ["early", "late"], "dish": ["egg", "bun", "pie"], "cup": ["tea", "milk"]},
        "context": ["meal"],
        "rules": [
            {"attribute": "dish", "when": {"meal": "early"}, "order": ["egg", "bun", "pie"]},
            {"attribute": "dish", "when": {"meal": "late"}, "order": ["pie", "egg", "bun"]},
            {"attribute": "cup", "when": {}, "order": ["tea", "milk"]},
        ],
    }
    assert select_by_mdl(sample_from_completion(document, 300)) == CPNet.from_dict(document)


@pytest.mark.parametrize(("counts", "expected_edges"), [(None, []), (np.array([60, 20, 59, 21]), [("x1", "x2")])])
def test_search_by_mdl_only_declared_counts_add_evidence(counts, expected_edges):
    better = [[0, 0], [0, 1], [1, 1], [1, 0]]
    worse = [[0, 1], [0, 0], [1, 0], [1, 1]]
    data = Comparisons.from_arrays(better, worse, weights=[60, 20, 59, 21])
    assert select_by_mdl(dataclasses.replace(data, counts=counts)).edges == expected_edges
