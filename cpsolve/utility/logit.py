"""A conditional logit: one part-worth for each value, independent of the other attributes."""

import math
from collections.abc import Sequence

import numpy as np

from cpsolve.errors import InputError
from cpsolve.model import Comparisons
from cpsolve.model.validation import validate_number
from cpsolve.runtime.deadline import Deadline
from cpsolve.utility.likelihood import PairwiseLikelihood
from cpsolve.utility.margins import compute_error_weight
from cpsolve.utility.optimizer import MapEstimate, compute_map_estimate
from cpsolve.utility.priors import RidgePrior
from cpsolve.utility.sample import ComparisonSample, draw_survey_design

NEGLIGIBLE_NOISE = 1e-9
MAX_NEWTON_ITERATIONS = 12
MAX_UNSHRUNK_VALUES = 12  # The more numbers a domain has beyond this, the less each may deviate from the trend.


def estimate_value_scores(data: Comparisons, deadline: Deadline | None = None) -> list[np.ndarray]:
    """Return the part-worths of each finite attribute's values; higher is better. Large data are sampled.

    >>> [scores.argmax().item() for scores in estimate_value_scores(Comparisons.from_arrays([[1, 0]], [[0, 1]]))]
    [1, 0]
    """
    design = draw_survey_design(data)
    return fit_part_worths(ComparisonSample(design.comparisons, design.weights), deadline or Deadline())


def fit_part_worths(sample: ComparisonSample, deadline: Deadline) -> list[np.ndarray]:
    """Return an array of shape (domain_size,) for each finite attribute.

    Values that are numbers get monotone part-worths if those fit the sample equally well.
    """
    attributes = sample.attributes
    trends = {attribute: compute_trend(attributes.domains[attribute]) for attribute in attributes.flippable}
    bases = {attribute: _build_basis(attributes.sizes[attribute], trend) for attribute, trend in trends.items()}
    block_ends = np.cumsum([len(basis) for basis in bases.values()], dtype=int)
    blocks = [slice(end - len(basis), end) for basis, end in zip(bases.values(), block_ends)]
    part_worth_count = sum(map(len, bases.values()))
    design_matrix = np.empty((part_worth_count + len(sample.gains), len(sample)))
    design_matrix[part_worth_count:] = sample.gains
    for (attribute, basis), block in zip(bases.items(), blocks):
        better, worse = sample.codes[attribute]
        np.subtract(basis.take(better, axis=1), basis.take(worse, axis=1), out=design_matrix[block])
    likelihood = PairwiseLikelihood(sample.weights, NEGLIGIBLE_NOISE)
    parameters, margins, _ = _fit_ridge_logit(design_matrix, 0.0, likelihood, deadline)

    part_worths = [np.zeros(size) for size in attributes.sizes]
    for (attribute, basis), block in zip(bases.items(), blocks):
        part_worths[attribute] = parameters[block] @ basis
        trend = trends[attribute]
        if trend is None or deadline.passed or is_monotone(part_worths[attribute], trend):
            continue
        other_margins = margins - parameters[block] @ design_matrix[block]
        linear = _fit_ridge_logit(design_matrix[block][-1:], other_margins, likelihood, deadline)
        if linear.parameters[0] and fits_equally_well(likelihood, linear.margins, margins, len(trend)):
            part_worths[attribute] = linear.parameters[0] * trend
            margins = linear.margins
    return part_worths


def compute_trend(domain: Sequence[str]) -> np.ndarray | None:
    """Return the standardized values of a domain of at least three numbers, or None for any other domain."""
    if len(domain) <= 2:
        return None
    try:
        numbers = np.array([validate_number(value, "a value") for value in domain])
    except InputError:
        return None
    numbers /= np.abs(numbers).max() or 1
    return (numbers - numbers.mean()) / (numbers.std() or 1)


def is_monotone(scores: np.ndarray, trend: np.ndarray) -> np.ndarray:
    """Return whether scores of shape (..., domain_size) only rise or only fall with `trend`."""
    differences = np.diff(scores[..., trend.argsort()])
    return (differences >= 0).all(axis=-1) | (differences <= 0).all(axis=-1)


def compute_monotone_savings(domain_size: int) -> float:
    """Return by how many nats a monotone order, one of 2, is shorter to encode than one of `domain_size`! orders."""
    return math.lgamma(domain_size + 1) - math.log(2)


def fits_equally_well(
    likelihood: PairwiseLikelihood,
    monotone_margins: np.ndarray,
    margins: np.ndarray,
    domain_size: int,
    row_count: int = 1,
) -> bool:
    """Return whether `row_count` monotone orders misorder no more weight, and lose fewer nats than they save."""
    if compute_error_weight(monotone_margins, likelihood.weights) > compute_error_weight(margins, likelihood.weights):
        return False
    loss_increase = likelihood.compute_loss(monotone_margins) - likelihood.compute_loss(margins)
    return bool(loss_increase <= row_count * compute_monotone_savings(domain_size))


def _fit_ridge_logit(
    design_matrix: np.ndarray, offset: np.ndarray | float, likelihood: PairwiseLikelihood, deadline: Deadline
) -> MapEstimate:
    zeros = np.zeros(len(design_matrix))
    return compute_map_estimate(design_matrix, offset, zeros, likelihood, RidgePrior(), MAX_NEWTON_ITERATIONS, deadline)


def _build_basis(domain_size: int, trend: np.ndarray | None) -> np.ndarray:
    """Return basis vectors of shape (basis_size, domain_size): an indicator for each value, and last the trend.

    The trend lets a rare number share evidence with its neighbors.
    """
    if domain_size == 2:
        return np.array([[-1, 1]]) / np.sqrt(2)
    if trend is None:
        return np.eye(domain_size)
    return np.vstack([np.eye(domain_size) * min(1, MAX_UNSHRUNK_VALUES / domain_size), trend])
