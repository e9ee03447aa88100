"""The alternative to a net that was selected under a noise model: a net that orders every comparison.

A few clean comparisons cannot pay for an edge in the likelihood. So a net that fits them all is selected instead if
its extra rules are shorter to encode than the set of comparisons that the other net misorders.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from cpsolve.algorithms.arrays import find_unique_rows
from cpsolve.algorithms.graphs import sort_topologically
from cpsolve.algorithms.search_control import StallCounter
from cpsolve.errors import LimitError
from cpsolve.learning.model_selection.mdl import SELECTION_SEED
from cpsolve.learning.model_selection.monotone_orders import prefer_monotone_orders
from cpsolve.learning.strategies.local_search.cpt_neighborhood import CptNeighborhood
from cpsolve.learning.strategies.local_search.utility_search import search_by_utility
from cpsolve.model import Comparisons, CPNet, HypothesisClass
from cpsolve.runtime.deadline import Deadline
from cpsolve.utility.completion import fit_completion
from cpsolve.utility.description_length import DescriptionLength
from cpsolve.utility.logit import compute_trend
from cpsolve.utility.margins import compute_margins
from cpsolve.utility.parameters import UtilityFit
from cpsolve.utility.sample import ComparisonSample
from cpsolve.utility.survey_design import SurveyDesign, index_outcomes

type SwapSolver = Callable[[HypothesisClass, Deadline], CPNet | None]

MAX_EXACT_PARENTS = 3
MAX_SEARCHED_COMPARISONS = 1_000  # With more, the likelihood finds the edges by itself.
MAX_ERRORS_PER_ATTRIBUTE = 50  # With more, the likelihood would have detected any pattern in them.
MAX_SINGLY_PRUNED_EDGES = 3
MAX_STALL_ITERATIONS = 6
MIN_RELATIVE_IMPROVEMENT = 0.2
# A sample of at most this size was probably written by hand, so errors in it are less likely.
SMALL_SAMPLE_SIZE = 20
SMALL_SAMPLE_PENALTY_NATS = 1.5
MAX_PLAUSIBLE_NOISE = 0.25
MAX_TRUSTED_COMPARISONS = 6  # So few are taken to have no noise.


def find_noise_free_net(
    data: Comparisons,
    hypothesis_class: HypothesisClass,
    selected_net: CPNet,
    deadline: Deadline,
    solve_swaps: SwapSolver | None = None,
) -> CPNet | None:
    """Return a net whose completion orders every comparison, if one is found that is preferable to `selected_net`.

    Args:
        data: Comparisons with label True.
        hypothesis_class: A class of complete nets.
        selected_net: A net of the class, with a completion.
        deadline: At it, the best net so far is judged.
        solve_swaps: If all comparisons are swaps, a function that returns a consistent net of a class, or None.
    """
    is_small = len(data) <= MAX_SEARCHED_COMPARISONS
    if deadline.passed or not (is_small or solve_swaps):
        return None
    comparisons = data.subset(data.is_informative)
    if not 0 < _count_errors(selected_net, comparisons) <= MAX_ERRORS_PER_ATTRIBUTE * len(data.attributes):
        return None
    if is_small and _has_cycle(comparisons):
        return None
    design = SurveyDesign(comparisons)
    max_added_edges = _count_justified_edges(selected_net, design)
    hypothesis_class = _forbid_confounded_edges(hypothesis_class, selected_net, design)
    candidates: list[CPNet] = []
    if solve_swaps:
        with suppress(LimitError):  # The net may be too deep for a completion.
            candidates += _iter_exact_nets(comparisons, hypothesis_class, solve_swaps, deadline)
    if is_small and (data.attributes.numeric or not solve_swaps):
        candidates += _iter_searched_nets(comparisons, hypothesis_class, len(selected_net.edges), deadline)
    candidates = [net for net in candidates if len(net.edges) - len(selected_net.edges) <= max_added_edges]
    best_net = min([selected_net, *candidates], key=lambda net: _compute_description_length(net, design))
    if _count_errors(best_net, comparisons):
        return None
    return _break_ties_monotonically(best_net, design, hypothesis_class, deadline)


def _count_errors(net: CPNet, comparisons: Comparisons) -> int:
    return int(np.count_nonzero(compute_margins(net, comparisons) <= 0))


def _has_cycle(comparisons: Comparisons) -> bool:
    """Return whether the comparisons lead from an outcome back to it, so that no utility orders them all."""
    outcome_ids = index_outcomes(comparisons, np.zeros(len(comparisons), np.intp))
    better_outcomes: list[set[int]] = [set() for _ in range(outcome_ids.max() + 1)]
    for better_id, worse_id in outcome_ids.T.tolist():
        better_outcomes[worse_id].add(better_id)
    return sort_topologically([list(ids) for ids in better_outcomes]) is None


def _count_justified_edges(selected_net: CPNet, design: SurveyDesign) -> float:
    """Return how many edges may be added to correct the errors of `selected_net`.

    Some edge corrects almost any single error, so the edges must be fewer than the errors. That does not apply if the
    errors are too frequent to be noise, or if the data look like a specification: very few comparisons, or every swap.
    """
    is_error = compute_margins(selected_net, design.comparisons) <= 0
    error_count = float(design.counts @ is_error)
    comparison_count = design.counts.sum()
    is_specification = comparison_count <= MAX_TRUSTED_COMPARISONS or _lists_every_swap(design.comparisons)
    if is_specification or error_count > MAX_PLAUSIBLE_NOISE * comparison_count:
        return math.inf
    return error_count - 1


def _lists_every_swap(comparisons: Comparisons) -> bool:
    """Return whether the comparisons, which have no cycle, include every swap of the outcome space."""
    attributes = comparisons.attributes
    flips_per_outcome = sum(attributes.sizes[attribute] - 1 for attribute in attributes.flippable)
    swap_count = math.prod(attributes.sizes) * flips_per_outcome // 2
    if not 0 < swap_count <= len(comparisons):
        return False
    is_swap = np.count_nonzero(comparisons.better != comparisons.worse, axis=1) == 1
    distinct_swaps = find_unique_rows(comparisons.better[is_swap], comparisons.worse[is_swap])
    return len(distinct_swaps.first_indices) == swap_count


def _forbid_confounded_edges(
    hypothesis_class: HypothesisClass, selected_net: CPNet, design: SurveyDesign
) -> HypothesisClass:
    """Forbid new edges from the respondents' own attributes, since a few respondents' tastes would explain them."""
    if design.cluster_indices.max() + 1 == len(design.pair_counts):
        return hypothesis_class
    attributes = hypothesis_class.attributes
    confounded_edges = {
        (parent, child)
        for parent in filter(design.is_cluster_attribute, range(len(attributes)))
        for child in attributes.flippable
        if parent != child and parent not in selected_net.parent_sets[child]
    }
    return replace(hypothesis_class, forbidden_edges=hypothesis_class.forbidden_edges | confounded_edges)


def _iter_exact_nets(
    swaps: Comparisons, hypothesis_class: HypothesisClass, solve_swaps: SwapSolver, deadline: Deadline
) -> Iterator[CPNet]:
    """Yield a consistent net with the least `max_parents`, if there is one within MAX_EXACT_PARENTS."""
    for max_parents in range(min(hypothesis_class.parent_bound, MAX_EXACT_PARENTS) + 1):
        net = solve_swaps(replace(hypothesis_class, max_parents=max_parents), deadline)
        if net is not None:
            yield fit_completion(net, swaps, time_limit=deadline.remaining).net
            return


def _iter_searched_nets(
    comparisons: Comparisons, hypothesis_class: HypothesisClass, min_edges: int, deadline: Deadline
) -> Iterator[CPNet]:
    """Yield the net of fewest errors. While it has none, search again with fewer edges, down to `min_edges`."""
    while net := _search_fewest_errors(comparisons, hypothesis_class, deadline):
        yield net
        edge_count = len(net.edges)
        if _count_errors(net, comparisons) or edge_count <= min_edges:
            return
        max_edges = edge_count - 1 if edge_count <= min_edges + MAX_SINGLY_PRUNED_EDGES else min_edges
        hypothesis_class = replace(hypothesis_class, max_edges=max_edges)


def _search_fewest_errors(
    comparisons: Comparisons, hypothesis_class: HypothesisClass, deadline: Deadline
) -> CPNet | None:
    best_net = None
    min_error_count = math.inf
    stall_counter = StallCounter(MAX_STALL_ITERATIONS, min_relative_improvement=MIN_RELATIVE_IMPROVEMENT)
    for net in search_by_utility(comparisons, hypothesis_class, deadline, SELECTION_SEED):
        error_count = _count_errors(net, comparisons)
        if error_count < min_error_count:
            best_net = net
            min_error_count = error_count
        stall_counter.record_cost(error_count)
        if stall_counter.is_stalled:
            break
    return best_net


def _compute_description_length(net: CPNet, design: SurveyDesign) -> float:
    """Return the two-part code length, in nats, of `net` and of the comparisons that it misorders."""
    comparisons = design.comparisons
    score = DescriptionLength(net.attributes)
    # A misordered swap identifies the child of the edge that corrects it. Otherwise the child must be encoded too.
    non_swap_fraction = np.mean(np.count_nonzero(comparisons.better != comparisons.worse, axis=1) > 1)
    model_length = score.compute_model_length(net.parent_sets) + len(net.edges) * non_swap_fraction * score.edge_length
    is_error = compute_margins(net, comparisons) <= 0
    if not is_error.any():
        return float(model_length)
    # Lengths count observations, so they use the effective weights.
    error_count = design.weights @ is_error
    correct_count = design.weights @ ~is_error
    sample_size = error_count + correct_count
    subset_length = math.lgamma(sample_size + 1) - math.lgamma(error_count + 1) - math.lgamma(correct_count + 1)
    small_sample_penalty = SMALL_SAMPLE_PENALTY_NATS * min(1, SMALL_SAMPLE_SIZE / sample_size)
    return float(model_length + math.log(error_count + 1) + subset_length + small_sample_penalty)


def _break_ties_monotonically(
    net: CPNet, design: SurveyDesign, hypothesis_class: HypothesisClass, deadline: Deadline
) -> CPNet:
    """Return `net` with monotone orders of numbers, as far as it then still has no errors."""
    if all(compute_trend(domain) is None for domain in net.attributes.domains):
        return net
    fit = UtilityFit.from_net(ComparisonSample(design.comparisons, design.weights), net, deadline)
    score = DescriptionLength(net.attributes)
    neighborhood = CptNeighborhood(hypothesis_class, score, np.random.default_rng(SELECTION_SEED))
    monotone_net = prefer_monotone_orders(fit, neighborhood, deadline).build_net()
    return net if _count_errors(monotone_net, design.comparisons) else monotone_net
