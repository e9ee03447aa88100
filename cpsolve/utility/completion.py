"""A utility that extends a net, and so orders the pairs that the net leaves unordered."""

import math
from fractions import Fraction
from typing import Any

import numpy as np

from cpsolve.algorithms.arrays import compute_ranks
from cpsolve.errors import InputError
from cpsolve.model import Comparisons, ConditionalPreferenceTable, CPNet, Outcome
from cpsolve.model.comparisons import require_comparisons
from cpsolve.model.net import require_net
from cpsolve.runtime.deadline import Deadline
from cpsolve.utility.cpt_scoring import MAX_CPT_CELLS, CptScorer
from cpsolve.utility.logit import fit_part_worths
from cpsolve.utility.parameters import RankedCpt, UtilityFit
from cpsolve.utility.sample import ComparisonSample, draw_survey_design

EXTENSION_PASS_COUNT = 2
EXTENSION_UTILITY_RANGE = 2.0
MIN_FLIP_GAIN_ULPS = 4  # A smaller gain could be lost in the rounding of a sum of floats.


class Completion:
    """The utility that is attached to a net. It increases on every improving flip, and `write_net` saves it.

    Args:
        net: An acyclic net that has a completion, such as the default `learn(data).net`.

    Attributes:
        net: The net, which carries the utility.

    Raises:
        InputError: If `net` is cyclic, has no completion, or has rules that were edited after the fit.

    Example:
        >>> net = CPNet.from_rules({"size": ["large", "small"]}, [("size", {}, ["large", "small"])])
        >>> completion = Completion(fit_completion(net).net)
        >>> completion.net == net
        True
    """

    def __init__(self, net: CPNet) -> None:
        _require_acyclic(net)
        if net.completion is None:
            raise InputError("the net has no completion; fit one with fit_completion, or with `learn --completion`")
        self.net = net
        self._utility = net.completion
        max_magnitude = sum(float(np.abs(term).max()) for term in self._utility.terms)
        self._is_float_sufficient = _compute_min_flip_gain(net) > MIN_FLIP_GAIN_ULPS * math.ulp(max_magnitude)

    def utility(self, outcome: Outcome) -> float | Fraction:
        """Return the utility of an outcome; higher is better.

        Args:
            outcome: A value for every attribute, by name.

        Returns:
            A float, or a `Fraction` if the net is so deep that floats could not distinguish some flips.

        Raises:
            InputError: If `outcome` lacks an attribute, or has an unknown attribute or value.

        Example:
            >>> net = CPNet.from_rules({"size": ["large", "small"]}, [("size", {}, ["large", "small"])])
            >>> completion = fit_completion(net)
            >>> completion.utility({"size": "large"}) > completion.utility({"size": "small"})
            True
        """
        attributes = self.net.attributes
        codes = attributes.encode(outcome)
        numbers = attributes.encode_numbers(outcome)
        summands = [slope * number for slope, number in zip(self._utility.slopes.tolist(), numbers)]
        for cpt, term, code in zip(self.net.tables, self._utility.terms, codes):
            cpt_row = 0
            for parent in cpt.parents:
                cpt_row = cpt_row * attributes.sizes[parent] + codes[parent]
            summands.append(term.item(cpt_row, code))
        return math.fsum(summands) if self._is_float_sufficient else sum(map(Fraction, summands))

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON form of the net, which includes the completion."""
        return self.net.to_dict()

    def __str__(self) -> str:
        return str(self.net)

    def __repr__(self) -> str:
        return f"<Completion of {self.net!r}>"


def fit_completion(net: CPNet, data: Comparisons | None = None, *, time_limit: float | None = 60) -> Completion:
    """Fit a utility that extends an acyclic net.

    A choice task counts as one observation of a multinomial logit, and the pairs of a ranking are weighted to count
    as one ranking. Sampling weights are relative. A false row counts as the opposite true row.

    Args:
        net: An acyclic net. A partial net is first extended to the complete net that fits `data` best.
        data: The comparisons to fit. Without them, the utility still extends the net.
        time_limit: Seconds, or None for no limit. At the limit, the utility still extends the net.

    Returns:
        A completion whose `net` is a copy of `net` that carries the utility.

    Raises:
        InputError: If `net` is cyclic, or its attributes do not match those of `data`.
        LimitError: If `net` is so deep that its utilities exceed the range of floats.

    Example:
        >>> net = CPNet.from_rules({"x1": [0, 1], "x2": [0, 1]}, [("x1", {}, [1, 0]), ("x2", {}, [1, 0])])
        >>> completion = fit_completion(net, Comparisons.from_arrays([[0, 1]], [[1, 0]]))
        >>> completion.utility({"x1": 0, "x2": 1}) > completion.utility({"x1": 1, "x2": 0})
        True
    """
    deadline = Deadline(time_limit)
    _require_acyclic(net)
    if data is None:
        data = Comparisons.from_codes(net.attributes, [], [])
    require_comparisons(data)
    design = draw_survey_design(data)
    sample = ComparisonSample(design.comparisons.align_to(net.attributes), design.weights)
    fit = _fit_complete_extension(net, sample, deadline).refit_noise(deadline).refit_to_choice_tasks(design, deadline)
    return Completion(CPNet(net.attributes, net.tables, fit.build_utility()))


def _require_acyclic(net: CPNet) -> None:
    require_net(net)
    if not net.is_acyclic:
        raise InputError("the net's graph has a cycle, and only an acyclic net can have a completion")


def _fit_complete_extension(net: CPNet, sample: ComparisonSample, deadline: Deadline) -> UtilityFit:
    """Extend partial CPTs by the part-worths of a logit, and then row by row where that fits better."""
    partial_attributes = [attribute for attribute in net.attributes.flippable if not net.tables[attribute].is_complete]
    cpts = [RankedCpt(cpt.parents, cpt.ranks) for cpt in net.tables]
    if partial_attributes:
        part_worths = fit_part_worths(sample, deadline)
        for attribute in partial_attributes:
            cpts[attribute] = _extend_cpt(net.tables[attribute], compute_ranks(part_worths[attribute]))
    fit = UtilityFit.from_cpts(sample, cpts, deadline)
    for attribute in partial_attributes * EXTENSION_PASS_COUNT:
        cpt = net.tables[attribute]
        if deadline.passed or not len(sample.differing_indices[attribute]) or cpt.rows.size > MAX_CPT_CELLS:
            continue
        unconstrained = CptScorer(fit, attribute, EXTENSION_UTILITY_RANGE).find_best_cpt(cpt.parents)
        extension = _extend_cpt(cpt, unconstrained.ranks)
        if not np.array_equal(extension.ranks, fit.terms[attribute].ranks):
            fit = min(fit, fit.replace_cpts({attribute: extension}, deadline), key=lambda candidate: candidate.cost)
    return fit


def _extend_cpt(cpt: ConditionalPreferenceTable, reference_ranks: np.ndarray) -> RankedCpt:
    """Return a linear extension of each CPT row that follows `reference_ranks` where the row leaves a choice.

    `reference_ranks` has shape (domain_size,) or (cpt_row_count, domain_size).
    """
    domain_size = cpt.ranks.shape[1]
    scores = np.broadcast_to(-reference_ranks, cpt.ranks.shape)
    other_scores = np.broadcast_to(scores[:, None], cpt.rows.shape)
    max_score_below = other_scores.max(axis=2, where=cpt.rows, initial=-domain_size)
    min_score_above = other_scores.min(axis=2, where=cpt.rows.swapaxes(1, 2), initial=0)
    # Both bounds decrease along every chain of a row, and the count of better values breaks their ties.
    bound_sums = np.maximum(scores, max_score_below) + np.minimum(scores, min_score_above)
    return RankedCpt(cpt.parents, compute_ranks(bound_sums * domain_size - cpt.ranks))


def _compute_min_flip_gain(net: CPNet) -> float:
    """Return a positive lower bound on the utility that an improving flip of a finite attribute gains.

    Raises:
        InputError: If there is no such bound, because the rules were edited after the fit.
    """
    assert net.completion is not None
    attributes = net.attributes
    min_gains = np.full(len(attributes), np.inf)
    for attribute, (cpt, term) in enumerate(zip(net.tables, net.completion.terms)):
        min_gains[attribute] = (term[:, :, None] - term[:, None]).min(where=cpt.rows, initial=np.inf)
    for cpt, term in zip(net.tables, net.completion.terms):
        for axis, parent in enumerate(cpt.parents):
            min_gains[parent] -= np.ptp(term.reshape(*cpt.shape, -1), axis=axis).max()
    numeric_gains = net.completion.slopes * attributes.signs
    for name, gain in zip([*attributes, *attributes.numeric], [*min_gains, *numeric_gains]):
        if not gain > 0:
            raise InputError(f"the completion does not follow the net on {name!r}; fit it again after changing the net")
    return float(min_gains.min(initial=np.inf))
