"""Search for the net of minimum description length (MDL): it has an edge only where that compresses the data."""

from collections.abc import Iterator

from cpsolve.algorithms.search_control import StallCounter
from cpsolve.errors import InfeasibleError
from cpsolve.learning.model_selection.edge_tests import prune_unsupported_edges
from cpsolve.learning.model_selection.monotone_orders import prefer_monotone_orders
from cpsolve.learning.strategies.local_search.hill_climbing import HillClimbSearch
from cpsolve.model import Comparisons, CPNet, HypothesisClass
from cpsolve.runtime.deadline import Deadline
from cpsolve.utility.description_length import build_relaxed_score, build_selection_score
from cpsolve.utility.parameters import UtilityFit
from cpsolve.utility.sample import ComparisonSample, draw_survey_design

SELECTION_SEED = 0  # Fixed, so that the selected graph depends on the data alone.
CLUSTERED_SEARCH_TIME_FRACTION = 0.8  # The rest is reserved for the tests of the edges.
RELAXED_STALLS_PER_EDGE = 0.5
STALLS_PER_EDGE = 2
MIN_STALL_LIMIT = 14  # A few edges are easily misdirected, and cheap to perturb.
MIN_IMPROVEMENT_NATS = 1.0
MAX_PERTURBED_CELLS = 1e7  # Sample size times gap count, summed over the perturbations.
MIN_CHARGED_SAMPLE_SIZE = 2000


def search_by_mdl(data: Comparisons, hypothesis_class: HypothesisClass, deadline: Deadline) -> Iterator[CPNet]:
    """Yield at least one complete net of the class, each with a completion. The last is the selected net.

    The search ends by itself. Unless the deadline comes first, its nets depend only on the data and the class.

    Raises:
        InfeasibleError: If the class has no complete net.
    """
    design = draw_survey_design(data)
    score = build_selection_score(hypothesis_class)
    time_fraction = 1.0 if design.is_simple_random_sample else CLUSTERED_SEARCH_TIME_FRACTION
    search = HillClimbSearch(hypothesis_class, score, deadline.take_fraction(time_fraction), SELECTION_SEED)
    if not search.neighborhood.has_complete_net:
        raise InfeasibleError("no net of the class has all the required edges")
    for fit in _iter_improving_fits(search, ComparisonSample(design.comparisons, design.weights)):
        yield fit.build_net()
    fit = prune_unsupported_edges(fit, design, search.neighborhood, score, deadline)
    fit = prefer_monotone_orders(fit, search.neighborhood, deadline)
    yield fit.refit_to_choice_tasks(design, deadline).build_net()


def _iter_improving_fits(search: HillClimbSearch, sample: ComparisonSample) -> Iterator[UtilityFit]:
    """Yield at least one fit, in order of non-increasing description length."""
    best = search.initialize_from_logit(sample)
    yield best
    best = search.initialize_greedily(best)
    for fit in search.iter_passes(best):
        best = search.select_best(best, fit)
        yield best
    greedy_parents = best.parents
    best = search.add_weak_edges(best)
    # Some edges improve the score only together, so one attempt adds edges under a weaker penalty and then prunes.
    relaxed_score = build_relaxed_score(search.attributes)
    relaxed_search = HillClimbSearch(search.hypothesis_class, relaxed_score, search.deadline, SELECTION_SEED)
    overfit = _perturb_until_stalled(relaxed_search, relaxed_search.find_local_optimum(best), RELAXED_STALLS_PER_EDGE)
    # A graph that hill climbing has already converged on needs no further pass.
    best = search.select_best(
        best, overfit if overfit.parents == greedy_parents else search.find_local_optimum(overfit)
    )
    yield best
    best = _perturb_until_stalled(search, best, STALLS_PER_EDGE)
    yield best if best.parents == greedy_parents else search.find_local_optimum(best)


def _perturb_until_stalled(search: HillClimbSearch, fit: UtilityFit, stalls_per_edge: float) -> UtilityFit:
    """Run iterated local search, which corrects edges that greedy moves have misdirected."""
    cells_per_perturbation = 1 + len(fit.gaps) * max(len(fit.sample), MIN_CHARGED_SAMPLE_SIZE)
    stall_counter = StallCounter(0)
    for _ in range(int(MAX_PERTURBED_CELLS / cells_per_perturbation)):
        min_stall_limit = min(STALLS_PER_EDGE * fit.edge_count, MIN_STALL_LIMIT)
        stall_counter.max_stall_iterations = max(stalls_per_edge * fit.edge_count, min_stall_limit)
        if search.deadline.passed or stall_counter.is_stalled:
            break
        candidate = search.perturb_solution(fit)
        stall_counter.best_cost = search.score.compute_total_length(fit)
        stall_counter.record_cost(search.score.compute_total_length(candidate) + MIN_IMPROVEMENT_NATS)
        fit = search.select_best(fit, candidate)
    return fit
