import random

import numpy as np
import pytest

from cpsolve import CPNet
from cpsolve.runtime.deadline import Deadline
from cpsolve.utility.cpt_scoring import CptScorer
from cpsolve.utility.parameters import UtilityFit, UtilityTerm
from cpsolve.utility.sample import ComparisonSample
from tests import oracle
from tests.utility.inputs import sample_from_completion


@pytest.fixture(scope="module")
def true_fit():
    document = oracle.sample_net(random.Random(5), [3, 2, 4, 3, 2], 1)
    data = sample_from_completion(document, 1500, change_probability=0.3)
    return UtilityFit.from_net(ComparisonSample(data, data.weights), CPNet.from_dict(document), Deadline())


def test_iter_candidates_reports_exact_losses(true_fit):
    scorer = CptScorer(true_fit, 2, min_utility_range=3)
    candidates = list(scorer.iter_candidates([(), (0,), (1, 3)]))
    assert len(candidates) == 6
    for loss, cpt in candidates:
        margins = scorer.other_margins + scorer.gaps @ UtilityTerm.from_cpt(true_fit.sample, 2, cpt).coefficients
        assert loss == pytest.approx(true_fit.likelihood.compute_loss(margins))


def test_find_best_cpt_true_parents_returns_true_ranks(true_fit):
    for attribute, term in enumerate(true_fit.terms):
        assert np.array_equal(CptScorer(true_fit, attribute, 1).find_best_cpt(term.parents).ranks, term.ranks)


def test_estimate_pair_gains_ranks_true_parent_first(true_fit):
    children = [attribute for attribute, parents in enumerate(true_fit.parents) if parents]
    assert children
    for child in children:
        others = np.delete(np.arange(5), child)
        pool, gains = CptScorer(true_fit, child, 1).estimate_pair_gains((), others, np.random.default_rng(0))
        assert (pool[gains.diagonal().argmax()],) == true_fit.parents[child]
