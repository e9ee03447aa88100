"""Tie-breaking among orders of values that are numbers: of equally good orders, the monotone one is selected."""

import numpy as np

from cpsolve.algorithms.arrays import compute_ranks
from cpsolve.learning.strategies.local_search.cpt_neighborhood import CptNeighborhood
from cpsolve.model.table import compute_cpt_row_indices
from cpsolve.runtime.deadline import Deadline
from cpsolve.utility.logit import compute_monotone_savings, compute_trend, fits_equally_well, is_monotone
from cpsolve.utility.parameters import RankedCpt, UtilityFit, UtilityTerm

MAX_SINGLE_ROW_REFITS = 8  # For each attribute.
REFIT_ITERATIONS = 8
SCREENING_FACTOR = 3  # A refit seldom recovers more than two thirds of the loss.


def prefer_monotone_orders(fit: UtilityFit, neighborhood: CptNeighborhood, deadline: Deadline) -> UtilityFit:
    """Replace CPT rows by monotone orders wherever those fit equally well. Return `fit` itself if none does."""
    attributes = fit.sample.attributes
    for attribute in attributes.flippable:
        trend = compute_trend(attributes.domains[attribute])
        if trend is not None and not deadline.passed:
            fit = _make_rows_monotone(fit, attribute, trend, neighborhood, deadline)
    return fit


def _make_rows_monotone(
    fit: UtilityFit, attribute: int, trend: np.ndarray, neighborhood: CptNeighborhood, deadline: Deadline
) -> UtilityFit:
    """Try all promising rows of one CPT together, and if that fails, one by one."""
    parents = fit.terms[attribute].parents
    ranks = fit.terms[attribute].ranks
    is_row_monotone = is_monotone(ranks, trend)
    if is_row_monotone.all():
        return fit
    is_larger_better = ranks @ compute_ranks(trend) > ranks @ compute_ranks(-trend)
    monotone_ranks = compute_ranks(np.where(is_larger_better[:, None], trend, -trend))
    loss_increases = _estimate_loss_increases(fit, attribute, RankedCpt(parents, monotone_ranks))
    max_loss_increase = SCREENING_FACTOR * compute_monotone_savings(len(trend))
    promising_rows = np.flatnonzero(~is_row_monotone & (loss_increases <= max_loss_increase))
    row_groups = [promising_rows] if len(promising_rows) else []
    if len(promising_rows) > 1:
        row_groups += list(promising_rows[loss_increases[promising_rows].argsort()[:MAX_SINGLE_ROW_REFITS], None])
    for cpt_rows in row_groups:
        candidate_ranks = ranks.copy()
        candidate_ranks[cpt_rows] = monotone_ranks[cpt_rows]
        if deadline.passed or np.array_equal(candidate_ranks, ranks):
            continue
        cpt = neighborhood.normalize_cpt(attribute, RankedCpt(parents, candidate_ranks))
        candidate = fit.replace_cpts({attribute: cpt}, deadline, REFIT_ITERATIONS)
        if fits_equally_well(fit.likelihood, candidate.margins, fit.margins, len(trend), len(cpt_rows)):
            fit = candidate
            ranks = candidate_ranks
    return fit


def _estimate_loss_increases(fit: UtilityFit, attribute: int, cpt: RankedCpt) -> np.ndarray:
    """Return the loss that each row of `cpt` adds with the gaps held fixed, of shape (cpt_row_count,)."""
    sample = fit.sample
    coefficients = UtilityTerm.from_cpt(sample, attribute, cpt).coefficients
    margins = fit.compute_margins_without(attribute) + fit.gaps[fit.blocks[attribute]] @ coefficients
    likelihood_ratios = fit.likelihood.compute_probabilities(fit.margins) / fit.likelihood.compute_probabilities(
        margins
    )
    parent_sizes = [sample.attributes.sizes[parent] for parent in cpt.parents]
    cpt_rows = compute_cpt_row_indices(sample.codes.transpose(1, 2, 0), cpt.parents, parent_sizes)
    # The two outcomes of a comparison may select different rows, so each row gets half.
    half_increases = sample.weights * np.log(likelihood_ratios) / 2
    return np.bincount(cpt_rows.ravel(), np.tile(half_increases, 2), len(cpt.ranks))
