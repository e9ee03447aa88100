"""The strategies of structure="auto": select the net that should predict best, and narrow the class to match it."""

from dataclasses import dataclass, replace
from functools import partial

from cpsolve.learning.evaluation import count_max_parents
from cpsolve.learning.problem import LearningProblem
from cpsolve.learning.state import SearchState, Subsearch
from cpsolve.learning.strategies.base import Strategy
from cpsolve.model import CPNet, HypothesisClass, Structure
from cpsolve.runtime.deadline import Deadline
lazy from cpsolve.learning.model_selection.net_selection import select_net
lazy from cpsolve.utility.completion import fit_completion

_STRUCTURES_BY_MAX_PARENTS = {0: Structure.SEPARABLE, 1: Structure.TREE}


@dataclass(frozen=True, kw_only=True)
class SelectionBudget:
    """How `NetSelection` divides its step.

    Attributes:
        mdl_fraction: The fraction of the time for the minimum description length (MDL) search.
        noise_free_fraction: The fraction of the remaining time for a net that satisfies all comparisons.
        min_noise_free_seconds: That search is also capped at half of the elapsed time, but not below this.
    """

    mdl_fraction: float
    noise_free_fraction: float
    min_noise_free_seconds: float


class NetSelection(Strategy):
    """Sets `state.selected_net` to the complete net of minimum description length."""

    name = "net_selection"

    def __init__(self, search: Subsearch, budget: SelectionBudget) -> None:
        self._search = search
        self._budget = budget

    def run(self, state: SearchState, deadline: Deadline) -> None:
        """Record each better net, so that one is available after a KeyboardInterrupt."""

        def record_net(net: CPNet) -> None:
            state.selected_net = net

        problem = state.problem
        state.log.record_method("description length")
        can_decide = problem.semantics.has_only_swaps and not problem.is_constrained
        state.selected_net = select_net(
            problem.evidence,
            replace(problem.hypothesis_class, partial=False, max_tables=None),
            deadline,
            solve_swaps=partial(self._decide_swaps, problem) if can_decide else None,
            on_net=record_net,
            mdl_time_fraction=self._budget.mdl_fraction,
            noise_free_time_fraction=self._budget.noise_free_fraction,
            min_noise_free_seconds=self._budget.min_noise_free_seconds,
        )

    def _decide_swaps(
        self, problem: LearningProblem, hypothesis_class: HypothesisClass, deadline: Deadline
    ) -> CPNet | None:
        # The selected graph must not depend on the user's seed.
        subproblem = replace(problem, hypothesis_class=hypothesis_class, seed=0)
        return self._search(SearchState(subproblem, target_cost=0), deadline).solution


class SelectedNetAdoption(Strategy):
    """Makes the selected net the answer."""

    name = "selected_net_adoption"

    def run(self, state: SearchState, deadline: Deadline) -> None:
        """Call `adopt_selected_net`."""
        adopt_selected_net(state, deadline)


class SelectedClassBound(Strategy):
    """Bounds the minimum cost in the narrowed class. A net of that cost may predict worse, and is discarded."""

    name = "selected_class_bound"

    def __init__(self, search: Subsearch) -> None:
        self._search = search

    def run(self, state: SearchState, deadline: Deadline) -> None:
        """Take the lower bound of a separate search."""
        state.raise_lower_bound(self._search(SearchState(state.problem, break_ties=False), deadline).lower_bound)


class SelectedClassOptimization(Strategy):
    """Minimizes the cost among the nets that have no more parents than the selected net."""

    name = "selected_class_optimization"

    def __init__(self, search: Subsearch) -> None:
        self._search = search

    def run(self, state: SearchState, deadline: Deadline) -> None:
        """Allow more parents for as long as no net meets the user's constraints."""
        assert state.selected_net is not None
        problem = state.problem
        for max_parents in range(count_max_parents(state.selected_net), problem.hypothesis_class.parent_bound + 1):
            state.restart(_narrow_class(problem, max_parents))
            if not self._search(state, deadline).is_infeasible:
                return


class CompletionFit(Strategy):
    """Gives the incumbent a fitted utility, for prediction."""

    name = "completion_fit"

    def run(self, state: SearchState, deadline: Deadline) -> None:
        """Fit a completion unless the net has one."""
        assert state.incumbent is not None
        if state.incumbent.net.completion is None:
            fitted = fit_completion(state.incumbent.net, state.problem.evidence, time_limit=deadline.remaining)
            state.incumbent = replace(state.incumbent, net=fitted.net)


def adopt_selected_net(state: SearchState, deadline: Deadline) -> None:
    """Narrow the class to the in-degree of the selected net and submit it, if there is one that the class allows."""
    net = state.selected_net
    if net is not None and net in state.problem.hypothesis_class and not state.problem.is_constrained:
        state.restart(_narrow_class(state.problem, count_max_parents(net)))
        state.submit_candidate(net, deadline)


def _narrow_class(problem: LearningProblem, max_parents: int) -> LearningProblem:
    structure = _STRUCTURES_BY_MAX_PARENTS.get(max_parents, Structure.ACYCLIC)
    return problem.replace_class(structure=structure, max_parents=max_parents)
