"""Cluster-robust tests of edges.

The likelihood treats tasks as independent, but a respondent's tasks are not. So an edge stays only if its gain in
log-likelihood exceeds its description length times a design effect, as in the Rao-Scott correction. The length of the
added CPT rows stands for the mean gain from noise, and is scaled by the mean design effect over the CPT's cells. The
rest stands for the tail of that gain, and is scaled by the design effect in the direction that the edge has fitted.
"""

import math
from typing import NamedTuple

import numpy as np

from cpsolve.learning.strategies.local_search.cpt_neighborhood import CptNeighborhood
from cpsolve.model.table import compute_cpt_row_indices
from cpsolve.runtime.deadline import Deadline
from cpsolve.utility.cpt_scoring import CptScorer
from cpsolve.utility.description_length import DescriptionLength
from cpsolve.utility.parameters import UtilityFit
from cpsolve.utility.survey_design import SurveyDesign

REDUCED_FIT_ITERATIONS = 8
SMALL_SAMPLE_INFLATION = 6.0  # About half the critical chi-squared value, as in the expansion of a t quantile.
MIN_CLUSTER_COUNT = 4
MAX_LEVERAGE = 0.99


class _EdgeTest(NamedTuple):
    """The fit without an edge, and the nats that the edge saves after the correction; negative if it fails."""

    reduced_fit: UtilityFit
    net_gain: float


def prune_unsupported_edges(
    fit: UtilityFit, design: SurveyDesign, neighborhood: CptNeighborhood, score: DescriptionLength, deadline: Deadline
) -> UtilityFit:
    """Remove edges by backward elimination until all that are not required pass the test, or the deadline expires.

    Args:
        fit: Fitted to the sample of `design`.
        design: Supplies the clusters.
        neighborhood: Supplies the required parents.
        score: Gives each edge's description length.
        deadline: Edges that are untested when it expires remain.
    """
    if not fit.edge_count or design.is_simple_random_sample:
        return fit
    estimator = DesignEffectEstimator(design, fit.sample.sample_indices)

    def run_edge_test(full_fit: UtilityFit, parent: int, child: int) -> _EdgeTest:
        other_parents = tuple(other for other in full_fit.parents[child] if other != parent)
        cpt = CptScorer(full_fit, child, min_utility_range=0).find_best_cpt(other_parents)
        cpt = neighborhood.normalize_cpt(child, cpt)
        reduced_fit = full_fit.replace_cpts({child: cpt}, deadline, REDUCED_FIT_ITERATIONS)
        length = score.compute_model_length(full_fit.parents) - score.compute_model_length(reduced_fit.parents)
        rows_length = score.compute_rows_length(child, full_fit.parents[child])
        rows_length -= score.compute_rows_length(child, cpt.parents)
        directional_effect = estimator.estimate_directional_effect(full_fit, reduced_fit, parent)
        mean_effect = min(
            directional_effect, estimator.estimate_mean_effect(reduced_fit, child, full_fit.parents[child])
        )
        min_gain = rows_length * mean_effect + (length - rows_length) * directional_effect
        return _EdgeTest(reduced_fit, reduced_fit.cost - full_fit.cost - min_gain)

    while True:
        initial_edge_count = fit.edge_count
        for child in fit.sample.attributes.flippable:
            while optional_parents := sorted(set(fit.parents[child]) - set(neighborhood.required_parents[child])):
                if deadline.passed:
                    return fit
                tests = [run_edge_test(fit, parent, child) for parent in optional_parents]
                weakest = min(tests, key=lambda test: test.net_gain)
                if weakest.net_gain > 0:
                    break
                fit = weakest.reduced_fit
        if fit.edge_count == initial_edge_count:
            return fit
        fit = fit.refit_noise(deadline)


class DesignEffectEstimator:
    """Estimates design effects: the variance of a score between clusters over the variance that the likelihood assumes.

    Every estimate is at least 1.

    Args:
        design: The comparisons before merging.
        sample_indices: Their indices in the sample of the fits; -1 for equal outcomes.
    """

    def __init__(self, design: SurveyDesign, sample_indices: np.ndarray) -> None:
        is_informative = sample_indices >= 0
        self._design = design
        self._sample_indices = sample_indices[is_informative]
        self._cluster_indices = design.cluster_indices[is_informative]
        self._weights = design.weights[is_informative]
        # A comparison with a count stands for that many independent copies, whose variances add.
        self._cluster_weights = self._weights / np.sqrt(design.counts[is_informative])

    def estimate_directional_effect(self, full_fit: UtilityFit, reduced_fit: UtilityFit, parent: int) -> float:
        """Return the design effect of the change in log-odds that an edge from `parent` makes."""
        full_probabilities = self._compute_probabilities(full_fit)
        reduced_probabilities = self._compute_probabilities(reduced_fit)
        log_odds_changes = _compute_log_odds(full_probabilities) - _compute_log_odds(reduced_probabilities)
        # An edge from a respondent's own attribute can fit the respondent's taste, and hide it from the residuals.
        # Its score is therefore evaluated without the edge, which bounds its evidence by the cluster count.
        is_between_clusters = self._design.is_cluster_attribute(parent)
        probabilities = reduced_probabilities if is_between_clusters else full_probabilities
        scores = (1 - probabilities) * log_odds_changes
        assumed_variance = self._weights @ scores**2
        if not assumed_variance > 0:
            return 1.0
        cluster_scores = np.bincount(self._cluster_indices, self._cluster_weights * scores)
        if is_between_clusters:
            return max(1.0, float(cluster_scores @ cluster_scores / assumed_variance))

        information = np.bincount(self._cluster_indices, self._weights * scores * probabilities * log_odds_changes)
        leverages = information / information.sum()
        if len(leverages) < MIN_CLUSTER_COUNT or leverages.max() > MAX_LEVERAGE:
            return 1.0  # The variance between clusters cannot be estimated, so the edge describes just these clusters.
        # The bias-reduced (CR2) sandwich estimate, inflated if a few clusters clearly disagree.
        design_effect = float((cluster_scores**2 / (1 - leverages)).sum() / assumed_variance)
        degrees_of_freedom = max(1 / float(leverages @ leverages) - 1, 1)
        null_standard_error = math.sqrt(2 / degrees_of_freedom)
        excess = max(0.0, design_effect - 1 - null_standard_error)
        return max(1.0, design_effect) + excess * SMALL_SAMPLE_INFLATION / degrees_of_freedom

    def estimate_mean_effect(self, fit: UtilityFit, attribute: int, parents: tuple[int, ...]) -> float:
        """Return the mean design effect, at `fit`, of a free utility for each value of `attribute` and `parents`."""
        sample = fit.sample
        family = (*parents, attribute)
        family_sizes = [sample.attributes.sizes[member] for member in family]
        cells = compute_cpt_row_indices(sample.codes.transpose(1, 2, 0), family, family_sizes)[:, self._sample_indices]
        residuals = (1 - self._compute_probabilities(fit)) * (cells[0] != cells[1])
        assumed_variance = 2 * self._weights @ residuals**2
        if not assumed_variance > 0:
            return 1.0
        cluster_cells = self._cluster_indices * math.prod(family_sizes) + cells
        _, cluster_cell_indices = np.unique(cluster_cells.ravel(), return_inverse=True)
        signed_residuals = np.outer([1, -1], self._cluster_weights * residuals)
        cluster_scores = np.bincount(cluster_cell_indices, signed_residuals.ravel())
        return max(1.0, float(cluster_scores @ cluster_scores / assumed_variance))

    def _compute_probabilities(self, fit: UtilityFit) -> np.ndarray:
        return fit.likelihood.compute_probabilities(fit.margins)[self._sample_indices]


def _compute_log_odds(probabilities: np.ndarray) -> np.ndarray:
    return np.log(probabilities / (1 - probabilities))
