"""The control loop of the local searches, which find good nets and prove nothing."""

import itertools
from collections.abc import Iterator, Set
from dataclasses import replace
from enum import StrEnum

import numpy as np

from cpsolve.algorithms.search_control import StallCounter
from cpsolve.learning.evaluation import flatten_rank
from cpsolve.learning.problem import LearningProblem
from cpsolve.learning.state import SearchState, Subsearch
from cpsolve.learning.strategies.base import Strategy
from cpsolve.learning.strategies.initial_net import initialize_incumbent
from cpsolve.learning.strategies.local_search.coordinate_descent import CoordinateDescent
from cpsolve.model import CPNet, Semantics
from cpsolve.runtime.deadline import Deadline
lazy from cpsolve.learning.strategies.local_search.swap_surrogate import SwapSurrogateSearch
lazy from cpsolve.learning.strategies.local_search.utility_search import search_by_utility

_WARM_START_SAMPLE_SIZE = 20_000
_MIN_COMPARISONS_FOR_WARM_START = 4 * _WARM_START_SAMPLE_SIZE
_CANDIDATES_PER_TURN = 8


class Neighborhood(StrEnum):
    """The local searches that propose candidates. benchmarks/ablations.py measures what each contributes."""

    COORDINATE_DESCENT = "coordinate_descent"
    SURROGATE_REFIT = "surrogate_refit"
    CPT_DESCENT = "cpt_descent"
    UTILITY_SEARCH = "utility_search"


class CandidateStream:
    """The interleaved candidates of the `neighborhoods`. Several steps share one, so that the search resumes."""

    def __init__(self, neighborhoods: Set[Neighborhood], search_swaps: Subsearch) -> None:
        self._neighborhoods = neighborhoods
        self._search_swaps = search_swaps
        self._candidates: Iterator[CPNet] | None = None

    def generate_candidate(self, state: SearchState) -> CPNet | None:
        """Return the next candidate for a `state` that has an incumbent, or None if there are no more."""
        if self._candidates is None:
            iter_candidates = self._iter_separable if state.problem.is_separable else self._iter_conditional
            self._candidates = iter_candidates(state)
        return next(self._candidates, None)

    def _iter_by_utility(self, state: SearchState) -> Iterator[CPNet]:
        if Neighborhood.UTILITY_SEARCH not in self._neighborhoods:
            return iter(())
        problem = state.problem
        complete_class = replace(problem.hypothesis_class, partial=False, max_tables=None)
        return search_by_utility(problem.evidence, complete_class, state.overall_deadline, problem.seed)

    def _iter_separable(self, state: SearchState) -> Iterator[CPNet]:
        if state.problem.semantics.has_cycle_constraints:
            yield from self._iter_by_utility(state)
        assert state.incumbent is not None
        problem, _ = state.problem.relax_cycle_constraints()
        start = state.incumbent.net if state.incumbent.net.is_complete else next(self._iter_by_utility(state), None)
        comparison_count = len(problem.comparisons)
        if start is None or not comparison_count or Neighborhood.COORDINATE_DESCENT not in self._neighborhoods:
            return
        if comparison_count > _MIN_COMPARISONS_FOR_WARM_START:
            sample = problem.select_comparisons(
                np.linspace(0, comparison_count - 1, _WARM_START_SAMPLE_SIZE, dtype=int)
            )
            start = next(_iter_descent_nets(sample, start, state.overall_deadline), start)
            yield start
        yield from _iter_descent_nets(problem, start, state.overall_deadline)

    def _iter_conditional(self, state: SearchState) -> Iterator[CPNet]:
        """Alternate between the searches over whole nets and the descent from the incumbent."""
        problem = state.problem
        whole_nets = self._iter_by_utility(state)
        if problem.semantics.has_cycle_constraints or not len(problem.comparisons):
            yield from whole_nets
            return
        surrogate = SwapSurrogateSearch(problem, self._search_swaps, state.overall_deadline)
        if problem.semantics_name is Semantics.IMPLICATIVE and Neighborhood.SURROGATE_REFIT in self._neighborhoods:
            whole_nets = itertools.chain(surrogate.iter_refitted_nets(), whole_nets)
        if Neighborhood.CPT_DESCENT not in self._neighborhoods:
            yield from whole_nets
            return
        cost_after_descent = None
        while True:
            yield from itertools.islice(whole_nets, _CANDIDATES_PER_TURN)
            assert state.incumbent is not None
            if state.incumbent.cost != cost_after_descent:  # Another search has improved the incumbent.
                descent = surrogate.iter_cpt_descent(state.incumbent.net)
            yield from itertools.islice(descent, _CANDIDATES_PER_TURN)
            cost_after_descent = state.incumbent.cost


class LocalSearch(Strategy):
    """Submits candidates until the search is finished or `max_stall_iterations` in a row bring no improvement."""

    name = "local_search"

    def __init__(self, stream: CandidateStream, max_stall_iterations: float) -> None:
        self._stream = stream
        self._max_stall_iterations = max_stall_iterations
        self._has_stalled = False  # A later step of this instance resumes only a search that timed out.

    def supports(self, problem: LearningProblem) -> bool:
        """Return whether membership in the hypothesis class is the only restriction on a net."""
        return not problem.is_constrained

    def run(self, state: SearchState, deadline: Deadline) -> None:
        """Start from the incumbent, or else from the initial net. A candidate that is in progress is completed."""
        initialize_incumbent(state, state.overall_deadline)
        if state.incumbent is None or self._has_stalled:
            return
        deadline.check()
        state.log.record_method("local search")
        stall_counter = StallCounter(self._max_stall_iterations, best_cost=flatten_rank(state.incumbent.rank))
        previous_net = state.incumbent.net
        while not (stall_counter.is_stalled or state.is_finished):
            deadline.check()
            net = self._stream.generate_candidate(state)
            if net is None:
                return
            if net is not previous_net and net in state.problem.hypothesis_class:
                state.submit_candidate(net, state.overall_deadline)
            previous_net = net
            stall_counter.record_cost(flatten_rank(state.incumbent.rank))
        self._has_stalled = stall_counter.is_stalled


def _iter_descent_nets(problem: LearningProblem, start: CPNet, deadline: Deadline) -> Iterator[CPNet]:
    for _, net in CoordinateDescent(problem, start, deadline).iter_rounds():
        yield net
