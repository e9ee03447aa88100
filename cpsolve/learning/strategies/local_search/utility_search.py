"""Iterated local search for nets of low cost, guided by the likelihood of a utility that extends them."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from cpsolve.algorithms.search_control import ConstraintWeights, StallCounter
from cpsolve.learning.strategies.local_search.hill_climbing import HillClimbSearch
from cpsolve.model import Comparisons, CPNet, HypothesisClass
from cpsolve.runtime.deadline import Deadline
from cpsolve.utility.description_length import build_relaxed_score
from cpsolve.utility.margins import MIN_CORRECT_MARGIN, compute_error_weight, compute_margins
from cpsolve.utility.parameters import UtilityFit
from cpsolve.utility.sample import ComparisonSample, draw_sample_indices
from cpsolve.utility.survey_design import SurveyDesign

PERTURBATIONS_PER_ROUND = 6
BASE_STALL_ROUNDS = 4
ERROR_TOLERANCE = 1.03  # The caller's exact cost may favor a net that misorders this much more than the best.
WEIGHT_DECAY = 0.8
MAX_BOOSTED_COMPARISONS = 10
MAX_CHUNK_CELLS = 2**22
MIN_CHUNK_COLUMNS = 16
MAX_RESAMPLED_FRACTION = 0.1
MAX_REPETITION_WEIGHT = 2**31


def search_by_utility(
    data: Comparisons, hypothesis_class: HypothesisClass, deadline: Deadline, seed: int = 0, start: CPNet | None = None
) -> Iterator[CPNet]:
    """Yield complete nets of the class, each with a completion; none if the class has no complete net.

    The search ends at the deadline, or with a net whose completion orders every comparison, which proves strong
    consistency. An iteration that finds no new net yields the previous object again, so that the caller can detect
    a stall.

    Args:
        data: The comparisons. Tasks and respondents are ignored, as they are in costs.
        hypothesis_class: The class to search.
        deadline: Only truncates the sequence.
        seed: Determines the sequence.
        start: A complete net of the class to search from.
    """
    score = build_relaxed_score(hypothesis_class.attributes)
    search = HillClimbSearch(hypothesis_class, score, deadline, seed)
    if not search.neighborhood.has_complete_net:
        return
    sample_indices = draw_sample_indices(data, search.rng)
    yielded_cpts = set()
    while True:
        sample = _build_cost_sample(data.subset(sample_indices))
        min_error_weight = np.inf
        for fit in _iter_restarts(search, sample, start):
            error_weight = compute_error_weight(fit.margins, sample.weights)
            if error_weight <= ERROR_TOLERANCE * min_error_weight:
                min_error_weight = min(min_error_weight, error_weight)
                start = fit.build_net()
                if not error_weight or start.tables not in yielded_cpts:
                    yielded_cpts.add(start.tables)
                    latest_net = start
            yield latest_net
            if not error_weight:
                break
        if min_error_weight or start is None:
            return
        # The net orders the whole sample. Comparisons outside it that it misorders replace a part of the sample.
        max_count = int(len(sample_indices) * MAX_RESAMPLED_FRACTION) + 1
        misordered_indices = _find_misordered_indices(start, data, max_count, deadline)
        if not len(misordered_indices):
            return
        sample_indices = np.concatenate([misordered_indices, sample_indices])[: len(sample_indices)]


def _build_cost_sample(data: Comparisons) -> ComparisonSample:
    """Weight the comparisons in proportion to their costs. Integer weights count as repetitions."""
    comparisons = data.subset(data.is_informative).orient_labels()
    weights = comparisons.weights
    if len(weights) and weights.max() < MAX_REPETITION_WEIGHT and (weights == weights.round()).all():
        return ComparisonSample(comparisons, weights / np.gcd.reduce(weights.astype(np.int64)))
    return ComparisonSample(comparisons, SurveyDesign(replace(comparisons, tasks=None, counts=None)).weights)


def _find_misordered_indices(net: CPNet, data: Comparisons, max_count: int, deadline: Deadline) -> np.ndarray:
    """Return at most `max_count` indices of comparisons that the completion misorders; none after the deadline."""
    indices: list[int] = []
    chunk_size = MAX_CHUNK_CELLS // max(len(data.attributes), MIN_CHUNK_COLUMNS)
    for chunk_start in range(0, len(data), chunk_size):
        if deadline.passed or len(indices) >= max_count:
            break
        chunk = data.subset(slice(chunk_start, chunk_start + chunk_size)).orient_labels()
        indices.extend(chunk_start + np.flatnonzero((compute_margins(net, chunk) <= 0) & chunk.is_informative))
    return np.array([] if deadline.passed else indices[:max_count], np.intp)


def _iter_restarts(search: HillClimbSearch, sample: ComparisonSample, start: CPNet | None) -> Iterator[UtilityFit]:
    """Yield the fits of one run from `start` or the top-down net, and then of runs from the logit's net."""
    if start is None:
        logit_fit = search.initialize_from_logit(sample)
        yield logit_fit
        initial_fit = search.initialize_greedily(logit_fit)
    else:
        initial_fit = UtilityFit.from_net(sample, start, search.deadline)
    yield initial_fit
    for run_number in itertools.count(1):
        if search.deadline.passed or not search.attributes.flippable:
            return
        if run_number == 2:
            initial_fit = logit_fit if start is None else search.initialize_from_logit(sample)
        # The ruler sequence 1, 2, 1, 4, 1, 2, 1, 8, ... balances many short runs against few long ones.
        run_length = run_number & -run_number
        yield from _iter_run(search, initial_fit, BASE_STALL_ROUNDS * run_length)


def _iter_run(search: HillClimbSearch, initial_fit: UtilityFit, max_stall_rounds: int) -> Iterator[UtilityFit]:
    """Climb to a local optimum, then alternate perturbation and climbing under dynamic constraint weights."""
    fit = initial_fit
    for fit in search.iter_passes(initial_fit):
        yield fit
    base_weights = fit.sample.weights
    dynamic_weights = ConstraintWeights(base_weights, decay=WEIGHT_DECAY, max_boosted_count=MAX_BOOSTED_COMPARISONS)
    stall_counter = StallCounter(max_stall_rounds)
    while not (stall_counter.is_stalled or search.deadline.passed):
        stall_counter.record_cost(compute_error_weight(fit.margins, base_weights))
        weights = dynamic_weights.update(np.flatnonzero(fit.margins <= MIN_CORRECT_MARGIN))
        fit = replace(fit, likelihood=replace(fit.likelihood, weights=weights)).refit_slacks(search.deadline)
        for _ in range(PERTURBATIONS_PER_ROUND):
            candidate = search.perturb_solution(fit)
            length_increase = search.score.compute_total_length(candidate) - search.score.compute_total_length(fit)
            if length_increase < search.rng.exponential():  # Metropolis acceptance at a temperature of 1 nat.
                fit = candidate
        fit = search.run_pass(fit)
        yield fit
