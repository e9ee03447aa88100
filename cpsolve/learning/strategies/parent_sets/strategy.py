"""Decision and optimization for problems of swaps."""

from contextlib import suppress
from dataclasses import dataclass

from cpsolve.learning.problem import LearningProblem
from cpsolve.learning.scored_parent_sets import ParentSetAssignment
from cpsolve.learning.state import SearchState, Verdict
from cpsolve.learning.step import TimeCap
from cpsolve.learning.strategies.base import Strategy
from cpsolve.learning.strategies.parent_sets.search import ParentSetSearch, is_decomposable
from cpsolve.runtime.deadline import Deadline, DeadlineExceededError
lazy from cpsolve.learning.encodings.builders import build_parent_set_encoding
lazy from cpsolve.learning.strategies.cegar import CegarLoop
lazy from cpsolve.learning.strategies.parent_sets.dag_selection import (
    eliminate_sources,
    is_admissible,
    select_greedily,
    select_optimal_dag,
)

METHOD_NAME = "direct:swaps"


@dataclass(frozen=True, kw_only=True)
class ParentSetBudget:
    """How `ParentSetSelection` divides its step. Fractions are of the remaining time, and work is in lookups.

    Attributes:
        scoring_fraction: For scoring parent sets, in an optimization.
        interim_dag_fraction: Of the scoring time, for an optimal selection before an expensive level.
        interim_greedy_fraction: Of the scoring time, for a greedy selection if that one is not found.
        heuristic_fraction: After scoring, for unbounded source elimination, and again for a greedy selection.
        max_unchecked_work: A level of at most this much work is scored without testing whether it is needed.
        min_work_for_interim_net: Before a level of more work, a net is submitted in case time runs out.
        min_work_for_unbounded_elimination: A decision switches to parent sets of any size before a larger level.
        max_attributes_for_min_edges: Up to this many attributes, a decision returns the fewest edges.
    """

    scoring_fraction: float
    interim_dag_fraction: float
    interim_greedy_fraction: float
    heuristic_fraction: float
    max_unchecked_work: int
    min_work_for_interim_net: int
    min_work_for_unbounded_elimination: int
    max_attributes_for_min_edges: int


class ParentSetSelection(Strategy):
    """Scores parent sets by increasing size, and selects one for each attribute.

    Args:
        solver_name: The backend that selects where no direct algorithm does.
        budget: The division of the step's time.
        tie_cap: The time in which the solver may break ties.
        use_direct_methods: If false, the solver always selects.
    """

    name = "parent_sets"

    def __init__(
        self, solver_name: str, budget: ParentSetBudget, tie_cap: TimeCap, *, use_direct_methods: bool
    ) -> None:
        self._solver_name = solver_name
        self._budget = budget
        self._tie_cap = tie_cap
        self._uses_direct_methods = use_direct_methods

    def supports(self, problem: LearningProblem) -> bool:
        """Return whether the cost decomposes by attribute."""
        return is_decomposable(problem)

    def run(self, state: SearchState, deadline: Deadline) -> None:
        """Decide or optimize. A finished search has broken its own ties."""
        search = ParentSetSearch(state.problem, exact=not state.is_decision)
        try:
            if not state.is_decision:
                self._optimize(search, state, deadline)
                return
            verdict = self._decide(search, state, deadline)
            if verdict.core is not None:
                state.record_core(verdict.core)
            elif verdict.net is not None:
                state.submit_optimum(verdict.net, 0, deadline)
        finally:
            if state.is_finished:
                state.break_ties = False

    def _decide(self, search: ParentSetSearch, state: SearchState, deadline: Deadline) -> Verdict:
        self._record_direct_method(state)
        while True:
            unsatisfiable = search.list_unsatisfiable_attributes()
            work = search.next_level_work
            is_last_level = bool(unsatisfiable) or not work
            if is_last_level or all(search.candidates.values()):
                verdict = self._decide_among_candidates(search, state, deadline)
                if verdict.core is None:
                    return verdict
                if unsatisfiable:
                    return Verdict(core=min((search.find_core(child, set()) for child in unsatisfiable), key=len))
                if is_last_level and not search.is_truncated:
                    return verdict
            is_level_expensive = work > self._budget.min_work_for_unbounded_elimination
            if self._uses_direct_methods and search.admits_any_parents and (is_last_level or is_level_expensive):
                return search.build_verdict(search.eliminate_sources_unbounded(search.candidates, deadline))
            if not search.expand_level(deadline):
                return Verdict()

    def _decide_among_candidates(self, search: ParentSetSearch, state: SearchState, deadline: Deadline) -> Verdict:
        candidates = search.candidates
        hypothesis_class = state.problem.hypothesis_class
        if self._uses_direct_methods:
            assignment = eliminate_sources(candidates)
            if len(assignment) < len(candidates):
                return search.build_verdict(assignment)
            if search.admits_every_dag or is_admissible(assignment, hypothesis_class):
                if len(candidates) <= self._budget.max_attributes_for_min_edges:
                    sparsest = select_optimal_dag(candidates, 0, deadline)
                    if sparsest and is_admissible(sparsest, hypothesis_class):
                        assignment = sparsest
                return search.build_verdict(assignment)
        encoding = build_parent_set_encoding(state.problem, candidates, search.build_net, covers_class=True)
        with CegarLoop(encoding, self._solver_name, state.log, minimize=False) as loop:
            return loop.decide(deadline)

    def _optimize(self, search: ParentSetSearch, state: SearchState, deadline: Deadline) -> None:
        state.raise_lower_bound(sum(enumerator.min_cost for enumerator in search.enumerators.values()))
        with suppress(DeadlineExceededError):  # The selection then uses the sets that are scored.
            self._score_parent_sets(search, state, deadline.take_fraction(self._budget.scoring_fraction))
        candidates = search.candidates
        covers_class = not (search.is_truncated or search.next_level_work) or search.reaches_lower_bound()
        if covers_class:
            state.raise_lower_bound(sum(search.compute_objective(group[0]) for group in candidates.values()))
        assignment = self._select_directly(search, deadline, covers_class=covers_class)
        if assignment is None:
            greedy_deadline = deadline.take_fraction(self._budget.heuristic_fraction)
            _submit_assignment(
                search, state, select_greedily(candidates, state.problem.hypothesis_class, greedy_deadline)
            )
            self._select_by_solver(search, state, deadline, covers_class=covers_class)
            return
        self._record_direct_method(state)
        if covers_class:
            cost = sum(map(search.compute_objective, assignment.values()))
            state.submit_optimum(search.build_net(assignment), cost, deadline)
        else:
            _submit_assignment(search, state, assignment)

    def _score_parent_sets(self, search: ParentSetSearch, state: SearchState, deadline: Deadline) -> None:
        budget = self._budget
        while search.next_level_work <= budget.max_unchecked_work or not search.reaches_lower_bound():
            if search.next_level_work > budget.min_work_for_interim_net:
                _submit_assignment(search, state, self._select_interim(search, deadline))
            deadline.check()
            self._record_direct_method(state)
            if not search.expand_level(deadline):
                return

    def _select_interim(self, search: ParentSetSearch, deadline: Deadline) -> ParentSetAssignment:
        problem = search.problem
        if self._uses_direct_methods and search.admits_every_dag:
            dag_deadline = deadline.take_fraction(self._budget.interim_dag_fraction)
            with suppress(DeadlineExceededError):
                if assignment := select_optimal_dag(search.candidates, problem.edge_cost, dag_deadline):
                    return assignment
        greedy_deadline = deadline.take_fraction(self._budget.interim_greedy_fraction)
        return select_greedily(search.candidates, problem.hypothesis_class, greedy_deadline)

    def _select_directly(
        self, search: ParentSetSearch, deadline: Deadline, *, covers_class: bool
    ) -> ParentSetAssignment | None:
        """Return an assignment in the class that is optimal among the candidates, if a direct algorithm finds one."""
        if not self._uses_direct_methods:
            return None
        problem = search.problem
        assignment = None
        if not covers_class and search.admits_any_parents and not problem.edge_cost:
            elimination_deadline = deadline.take_fraction(self._budget.heuristic_fraction)
            assignment = search.eliminate_sources_unbounded(search.select_min_cost_candidates(), elimination_deadline)
        if assignment is None or len(assignment) < len(search.candidates):
            assignment = select_optimal_dag(search.candidates, problem.edge_cost, deadline)
        if assignment is None and search.reaches_lower_bound():
            assignment = eliminate_sources(search.select_min_cost_candidates())
        return assignment if assignment is not None and is_admissible(assignment, problem.hypothesis_class) else None

    def _select_by_solver(
        self, search: ParentSetSearch, state: SearchState, deadline: Deadline, *, covers_class: bool
    ) -> None:
        encoding = build_parent_set_encoding(
            state.problem, search.candidates, search.build_net, covers_class=covers_class
        )
        with CegarLoop(encoding, self._solver_name, state.log, minimize=True) as loop:
            loop.minimize_cost(state, deadline)
            if state.break_ties and state.is_optimal and not state.problem.is_separable:
                loop.break_ties(state, deadline, self._tie_cap)

    def _record_direct_method(self, state: SearchState) -> None:
        if self._uses_direct_methods:
            state.log.record_method(METHOD_NAME)


def _submit_assignment(search: ParentSetSearch, state: SearchState, assignment: ParentSetAssignment) -> None:
    if is_admissible(assignment, state.problem.hypothesis_class):
        state.submit_candidate(search.build_net(assignment), state.overall_deadline)
