"""Searches of related problems, whose nets or bounds hold for the problem itself.

A net of a subclass belongs to the class, and a lower bound for the class holds for its subclasses. On true comparisons,
a net's weak cost is at most its strong cost, which is at most its implicative cost.
"""

from dataclasses import replace

import numpy as np

from cpsolve.learning.evaluation import EvaluatedNet
from cpsolve.learning.problem import LearningProblem
from cpsolve.learning.state import SearchState, Subsearch
from cpsolve.learning.strategies.base import Strategy
from cpsolve.model import Semantics
from cpsolve.runtime.deadline import Deadline

_SEMANTICS_BY_STRENGTH = (Semantics.WEAK, Semantics.STRONG, Semantics.IMPLICATIVE)


class SubclassSearch(Strategy):
    """Searches the nets with at most `max_parents` parents for one that beats the incumbent.

    A later step of the same instance continues from the subclass's best net and lower bound.

    Args:
        search: Runs the schedule of the subclass.
        max_parents: The bound that defines the subclass.
        is_decision: Whether to search only for a net that satisfies all comparisons, even in an optimization.
    """

    def __init__(self, search: Subsearch, max_parents: int, *, is_decision: bool = False) -> None:
        self.name = f"subclass[parents<={max_parents}]"
        self._search = search
        self._max_parents = max_parents
        self._is_decision = is_decision
        self._substate: SearchState | None = None

    def supports(self, problem: LearningProblem) -> bool:
        """Return whether the subclass is a proper one, and admits the required edges."""
        hypothesis_class = problem.hypothesis_class
        required_parent_count = max(map(len, hypothesis_class.list_required_parents()), default=0)
        return required_parent_count <= self._max_parents < hypothesis_class.parent_bound

    def is_competitive(self, state: SearchState, *, max_cost_ratio: float) -> bool:
        """Return whether both searches are open, and the subclass is within `max_cost_ratio` of the incumbent."""
        substate = self._substate
        if state.is_finished or substate is None or substate.is_finished:
            return False
        if substate.incumbent is None or state.incumbent is None:
            return state.incumbent is None
        return substate.incumbent.cost <= max_cost_ratio * state.incumbent.cost

    def run(self, state: SearchState, deadline: Deadline) -> None:
        """Submit the subclass's best net, also on KeyboardInterrupt."""
        deadline.check()
        if self._substate is None:
            subproblem = state.problem.replace_class(max_parents=self._max_parents)
            target_cost = 0 if self._is_decision else state.target_cost
            self._substate = SearchState(subproblem, target_cost=target_cost, break_ties=False, log=state.log)
        substate = self._substate
        substate.raise_lower_bound(state.lower_bound)
        if state.incumbent is not None:
            substate.cutoff = state.incumbent.cost
            if state.incumbent.net in substate.problem.hypothesis_class:
                substate.submit_evaluated(state.incumbent)
        try:
            self._search(substate, deadline)
        finally:
            if substate.incumbent is not None:
                state.submit_evaluated(substate.incumbent)


class WeakerSemanticsBound(Strategy):
    """Takes the lower bound or the core of the true comparisons under the weaker semantics `semantics_name`."""

    def __init__(self, search: Subsearch, semantics_name: Semantics) -> None:
        self.name = f"weaker_semantics[{semantics_name}]"
        self._search = search
        self._semantics_name = semantics_name

    def supports(self, problem: LearningProblem) -> bool:
        """Return whether the semantics of `problem` is stronger and, on complete nets, differs."""
        if problem.hypothesis_class.partial or problem.semantics.has_only_swaps:
            return False
        return _SEMANTICS_BY_STRENGTH.index(self._semantics_name) < _SEMANTICS_BY_STRENGTH.index(problem.semantics_name)

    def run(self, state: SearchState, deadline: Deadline) -> None:
        """Search the relaxation, unless the incumbent shows that its optimum is no better a bound."""
        deadline.check()
        conversion = state.problem.convert_semantics(self._semantics_name)
        offset = int(state.problem.comparisons.weights[conversion.always_violated].sum())
        target_cost = 0 if state.is_decision else None
        relaxation = SearchState(conversion.problem, target_cost=target_cost, break_ties=False, log=state.log)
        if state.incumbent is not None:
            relaxation.submit_candidate(state.incumbent.net, deadline)
        if relaxation.incumbent is not None and relaxation.incumbent.cost + offset <= state.lower_bound:
            return
        try:
            self._search(relaxation, deadline)
        finally:
            if relaxation.core is not None:
                state.record_core(conversion.indices[relaxation.core])
            elif len(conversion.always_violated):
                state.record_core(conversion.always_violated[:1])
            state.raise_lower_bound(relaxation.lower_bound + offset)
        if relaxation.incumbent is not None and not state.is_finished:
            state.submit_candidate(relaxation.incumbent.net, deadline)


class ImplicativeFit(Strategy):
    """Searches for a net that entails the comparisons, which then satisfies them weakly and strongly too."""

    name = "implicative_fit"

    def __init__(self, search: Subsearch) -> None:
        self._search = search

    def supports(self, problem: LearningProblem) -> bool:
        """Return whether the semantics of `problem` is weaker and, on its comparisons, differs."""
        return problem.semantics_name is not Semantics.IMPLICATIVE and not problem.semantics.has_only_swaps

    def run(self, state: SearchState, deadline: Deadline) -> None:
        """Submit the best net of that search, unless no net can entail some comparison."""
        deadline.check()
        conversion = state.problem.convert_semantics(Semantics.IMPLICATIVE)
        if len(conversion.always_violated):
            return
        restriction = _decide(self._search, conversion.problem, state, deadline)
        if restriction.incumbent is not None:
            state.submit_candidate(restriction.incumbent.net, state.overall_deadline)


class ConsistencyCheck(Strategy):
    """Decides consistency within an optimization, which gives a net without violations or a positive lower bound."""

    name = "consistency_check"

    def __init__(self, search: Subsearch) -> None:
        self._search = search

    def run(self, state: SearchState, deadline: Deadline) -> None:
        """Record the core or the net of the decision."""
        deadline.check()
        decision = _decide(self._search, state.problem, state, deadline)
        if decision.core is not None:
            state.record_core(decision.core)
        elif decision.solution is not None:
            state.submit_evaluated(EvaluatedNet.from_violations(state.problem, decision.solution, np.zeros(0, int)))


def _decide(search: Subsearch, problem: LearningProblem, state: SearchState, deadline: Deadline) -> SearchState:
    """Return the state of a decision of `problem` without edge costs, which logs its methods to `state`."""
    decision = SearchState(replace(problem, edge_cost=0), target_cost=0, break_ties=False, log=state.log)
    return search(decision, deadline)
