"""Hill climbing, with its neighborhood and initialization."""

import itertools

import numpy as np
import pytest

from cpsolve import Attributes, Comparisons
from cpsolve.datasets import PlantedNet, sample_conditional_pairs
from cpsolve.learning.strategies.local_search.binary_cpts import decode_binary_cpt, enumerate_binary_cpts
from cpsolve.learning.strategies.local_search.hill_climbing import HillClimbSearch
from cpsolve.learning.strategies.local_search.initialization import iter_top_down_cpts
from cpsolve.model import HypothesisClass
from cpsolve.runtime.deadline import Deadline
from cpsolve.utility.cpt_scoring import CptScorer
from cpsolve.utility.description_length import DescriptionLength
from cpsolve.utility.parameters import RankedCpt, UtilityFit, UtilityTerm
from cpsolve.utility.sample import ComparisonSample
from tests.utility.inputs import sample_planted_comparisons


def build_search(attributes, regularization_weight=1.0, **class_options):
    hypothesis_class = HypothesisClass.from_options(attributes, **class_options)
    return HillClimbSearch(hypothesis_class, DescriptionLength(attributes, regularization_weight), Deadline(), seed=0)


def build_sample(data):
    return ComparisonSample(data, data.weights)


def test_enumerate_binary_cpts_matches_brute_force():
    data = sample_planted_comparisons(5, 200, [1, 2, 3], 0.1)
    fit = build_search(data.attributes).initialize_from_logit(build_sample(data))
    scorer = CptScorer(fit, 4, min_utility_range=3)
    losses, cpt_indices = enumerate_binary_cpts(scorer, np.arange(4))

    def compute_loss(parents, cpt_index):
        term = UtilityTerm.from_cpt(fit.sample, 4, RankedCpt(parents, decode_binary_cpt(cpt_index, len(parents))))
        return fit.likelihood.compute_loss(scorer.other_margins + scorer.gaps @ term.coefficients)

    for pair in itertools.combinations_with_replacement(range(4), 2):
        expected_losses = [compute_loss(tuple(sorted(set(pair))), cpt_index) for cpt_index in range(16)]
        assert losses[pair] == pytest.approx(min(expected_losses), rel=1e-4)
        assert losses[pair] == pytest.approx(expected_losses[cpt_indices[pair]], rel=1e-4)


def test_normalize_cpt_redundant_parent_is_removed():
    neighborhood = build_search(Attributes.from_sizes([2, 2, 2])).neighborhood
    cpt = neighborhood.normalize_cpt(2, RankedCpt((0, 1), np.array([[0, 1], [1, 0], [0, 1], [1, 0]])))
    assert cpt.parents == (1,)
    assert cpt.ranks.tolist() == [[0, 1], [1, 0]]


def test_normalize_cpt_redundant_required_parent_changes_one_row():
    neighborhood = build_search(Attributes.from_sizes([2, 2, 2]), required_edges=[("x1", "x3")]).neighborhood
    ranks = np.array([[0, 1], [1, 0], [0, 1], [1, 0]])
    cpt = neighborhood.normalize_cpt(2, RankedCpt((0, 1), ranks))
    assert cpt.parents == (0, 1)
    assert np.count_nonzero((cpt.ranks != ranks).any(axis=1)) == 1


def test_iter_top_down_cpts_planted_chain_finds_its_edges():
    data = Comparisons.from_arrays(*sample_conditional_pairs(10, 2000, "chain", [1, 2, 3], 0.05, 1))
    cpts = dict(iter_top_down_cpts(build_sample(data), HypothesisClass(data.attributes, max_parents=1), Deadline()))
    expected = {child: parents for child, parents in enumerate(PlantedNet(10, "chain", 1).net.parent_sets) if parents}
    assert {child: cpt.parents for child, cpt in cpts.items()} == expected


@pytest.mark.parametrize(("regularization_weight", "expects_edges"), [(1, True), (1000, False)])
def test_find_local_optimum_follows_injected_score(regularization_weight, expects_edges):
    data = sample_planted_comparisons(6, 600, [1, 2], 0.05)
    search = build_search(data.attributes, regularization_weight)
    initial_fit = search.initialize_from_logit(build_sample(data))
    fit = search.find_local_optimum(initial_fit)
    assert bool(fit.edge_count) == expects_edges
    assert search.score.compute_total_length(fit) <= search.score.compute_total_length(initial_fit)


def test_perturb_solution_reversed_edge_is_corrected():
    better = [[0, 0], [1, 1], [0, 0], [0, 1]] * 20
    worse = [[0, 1], [1, 0], [1, 0], [1, 1]] * 20
    data = Comparisons.from_arrays(better, worse)
    search = build_search(data.attributes)
    reversed_cpts = [RankedCpt((1,), np.array([[0, 1], [1, 0]])), RankedCpt((), np.array([[0, 1]]))]
    fit = UtilityFit.from_cpts(build_sample(data), reversed_cpts, Deadline())
    assert search.select_best(*(search.perturb_solution(fit) for _ in range(4))).parents == [(), (0,)]
