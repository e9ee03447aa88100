"""Which algorithms run for a learning problem, in which order, and for how long.

`build_schedule` returns the steps, and `run_schedule` runs those whose condition holds when they are reached. By
default the condition is that the question is still open. Every threshold and time fraction is in `parameters.py`.

To add an algorithm, subclass `Strategy` in a new module of `strategies/`, and list a `Step` for it in `_StepBuilder`.
"""

import logging
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial

from cpsolve.algorithms.linear_ordering import MAX_COMPONENT_SIZE, ComponentTooLargeError
from cpsolve.backends.registry import PORTFOLIO
from cpsolve.errors import LimitError
from cpsolve.learning import step as when
from cpsolve.learning.model_selection import class_selection
from cpsolve.learning.parameters import DEFAULT_PARAMETERS, SearchParameters
from cpsolve.learning.problem import LearningProblem
from cpsolve.learning.state import SearchState, Subsearch
from cpsolve.learning.step import Step, StepCondition
from cpsolve.learning.strategies.branch_and_bound.strategy import BranchAndBound
from cpsolve.learning.strategies.cores import ContradictionCore, RelaxationCore, SwapSubsetCore
from cpsolve.learning.strategies.cpt_solver import CptSolver
from cpsolve.learning.strategies.hierarchy import ConsistencyCheck, ImplicativeFit, SubclassSearch, WeakerSemanticsBound
from cpsolve.learning.strategies.initial_net import RequiredEdgesCheck
from cpsolve.learning.strategies.local_search.coordinate_descent import DescentTieBreaking
from cpsolve.learning.strategies.local_search.driver import CandidateStream, LocalSearch
from cpsolve.learning.strategies.lower_bounds import DecompositionBound
from cpsolve.learning.strategies.monotone_orders import MonotoneTieBreaking
from cpsolve.learning.strategies.parent_sets.strategy import ParentSetSelection
from cpsolve.learning.strategies.root_attribute import RootAttributeBound
from cpsolve.learning.strategies.separable import PolynomialSeparable
from cpsolve.learning.strategies.separable_annealing import SeparableAnnealing
from cpsolve.learning.strategies.separable_exhaustive import ExhaustiveSeparable
from cpsolve.learning.strategies.tie_breaking import EdgeMinimization, EdgePruning
from cpsolve.learning.strategies.topological_search.strategy import TopologicalSearch
from cpsolve.learning.strategies.unsat_core import CoreMinimization
from cpsolve.model import Semantics
from cpsolve.runtime.deadline import Deadline, DeadlineExceededError
lazy from cpsolve.learning.strategies.portfolio import Portfolio

logger = logging.getLogger(__name__)

type SolverFactory = Callable[..., CptSolver]
"""Takes the arguments of `CptSolver`."""


def build_schedule(
    state: SearchState,
    *,
    solver: str | None = None,
    select_class: bool = False,
    minimize_core: bool = False,
    parameters: SearchParameters = DEFAULT_PARAMETERS,
    solver_factory: SolverFactory = CptSolver,
) -> list[Step]:
    """Return the steps that answer the question of `state`.

    Args:
        state: The problem and its target cost.
        solver: A backend that is to do the search itself. None selects both the algorithms and the solver.
        select_class: Whether to return the net that should predict best, as structure="auto" does.
        minimize_core: Whether a decision ends by reducing its unsat core to a MUS.
        parameters: The thresholds and budgets.
        solver_factory: Creates the strategies that call a solver, outside nested searches.
    """
    if solver == PORTFOLIO and not select_class:
        return [Step(Portfolio(run_search, parameters, minimize_core=minimize_core))]
    builder = _StepBuilder(state, solver, parameters, solver_factory)
    if select_class:
        return builder.list_supported(builder.iter_selection_steps())
    if state.is_decision:
        return builder.list_supported(builder.iter_decision_steps(minimize_core=minimize_core))
    return builder.list_supported(builder.iter_optimization_steps())


def run_schedule(
    steps: Sequence[Step], state: SearchState, deadline: Deadline, *, log_level: int = logging.INFO
) -> None:
    """Run each of `steps` whose condition holds. A timeout ends only its step. Logged costs are in integer units."""
    state.overall_deadline = deadline
    with ExitStack() as open_strategies:
        for step in steps:
            if not step.condition(state):
                continue
            strategy = open_strategies.enter_context(closing(step.strategy))
            step_deadline = step.compute_deadline(deadline)
            budget = step_deadline.remaining
            logger.log(log_level, "%s: started, budget %.3g s", strategy.name, budget)
            outcome = "ended"
            try:
                strategy.run(state, step_deadline)
            except DeadlineExceededError:
                outcome = "timed out"
            except (ComponentTooLargeError, LimitError) as error:
                if isinstance(error, LimitError) and not step.tolerates_size_limit:
                    raise
                outcome = f"exceeded a size limit ({error})"
            cost = state.incumbent and state.incumbent.cost
            message = "%s: %s after %.3g s of %.3g s, cost %s, lower bound %d"
            logger.log(
                log_level, message, strategy.name, outcome, step_deadline.elapsed, budget, cost, state.lower_bound
            )


def run_search(
    state: SearchState,
    deadline: Deadline,
    *,
    solver: str | None = None,
    parameters: SearchParameters = DEFAULT_PARAMETERS,
    log_level: int = logging.DEBUG,
) -> SearchState:
    """Build and run the schedule for `state`, and return `state`. This is how other algorithms decide or optimize."""
    run_schedule(build_schedule(state, solver=solver, parameters=parameters), state, deadline, log_level=log_level)
    return state


def select_solver(problem: LearningProblem, *, minimize: bool) -> str:
    """Return the backend that measures best in docs/benchmarks.md, for a user who names none."""
    if problem.user_constraints:  # They may be recursive, which only clingo supports.
        return "asp"
    if minimize and max(problem.attributes.sizes, default=0) > MAX_COMPONENT_SIZE and problem.semantics.has_only_swaps:
        return "cpsat:lp"  # The linear relaxation of a long order is nearly exact.
    return "asp"


class _StepBuilder:
    """The steps for one problem. `list_supported` then drops those whose strategy does not support the problem."""

    def __init__(
        self, state: SearchState, solver: str | None, parameters: SearchParameters, solver_factory: SolverFactory
    ) -> None:
        problem = state.problem
        self._solver_factory = solver_factory
        self._problem = problem
        self._requested_solver = solver
        self._parameters = parameters
        self._is_decision = state.is_decision
        self._selects_algorithms = solver is None
        self._uses_heuristics = self._selects_algorithms and not problem.is_constrained
        self._solver_name = solver or select_solver(problem, minimize=not state.is_decision)
        self._is_tiny = parameters.is_tiny(problem)
        self._is_small = parameters.is_small(problem)
        self._uses_hierarchy = parameters.uses_hierarchy
        self._candidates = CandidateStream(parameters.neighborhoods, self._bind_steps(_StepBuilder.iter_swap_steps))

    def list_supported(self, steps: Iterable[Step]) -> list[Step]:
        return [step for step in steps if step.strategy.supports(self._problem)]

    def iter_decision_steps(self, *, minimize_core: bool) -> Iterator[Step]:
        parameters = self._parameters
        yield from self._iter_direct_decision_steps()
        yield from self._iter_separable_first_steps()
        solver = self._create_solver()
        if self._uses_heuristics and not self._is_tiny:
            yield Step(self._create_first_local_search(), parameters.decision_local_search_fraction)
            yield from self._iter_bounded_topological_steps()
            yield Step(solver, parameters.solver_after_local_search_fraction)
            yield Step(TopologicalSearch(), parameters.topological_search_fraction)
            yield from self._iter_subclass_steps(parameters.subclass_parent_counts)
            yield from self._iter_other_semantics_steps()
            yield Step(LocalSearch(self._candidates, math.inf))
        else:
            yield from self._iter_restricted_solver_steps(1.0)
            yield Step(solver)
        yield Step(EdgePruning(), condition=when.has_unsolved_ties)
        yield Step(MonotoneTieBreaking(), condition=when.has_ties, time_cap=parameters.tie_cap)
        if minimize_core:
            search = self._bind_search(self._requested_solver)
            minimization = CoreMinimization(search, solver.get_incremental_check, parameters.core_check_fraction)
            yield Step(minimization, parameters.core_minimization_fraction, condition=when.has_core)

    def iter_optimization_steps(self) -> Iterator[Step]:
        parameters = self._parameters
        yield Step(RequiredEdgesCheck())
        yield from self.iter_direct_steps(parameters.direct_fraction)
        if not self._problem.semantics.has_cycle_constraints:  # Otherwise annealing uses the time better.
            yield from self._iter_separable_first_steps()
        yield from self._iter_branching_steps()
        if self._problem.is_constrained:
            yield from self._iter_restricted_solver_steps(1.0)
            yield Step(self._create_solver())
        elif self._is_tiny or not self._selects_algorithms:
            yield from self._iter_solver_first_steps(when.is_unfinished)
            yield from self._iter_late_hierarchy_steps()
        elif self._is_small:  # Local search cannot end a search whose optimum is positive, and the solver is fast.
            yield from self._iter_solver_first_steps(when.is_unfinished_with_positive_bound)
            yield from self._iter_local_search_first_steps(when.is_unfinished_with_zero_bound)
            yield from self._iter_late_hierarchy_steps()
        else:
            yield from self._iter_local_search_first_steps(when.is_unfinished)
            yield from self._iter_subclass_steps(count for count in parameters.subclass_parent_counts if count)
        yield from self._iter_other_semantics_steps()
        yield Step(LocalSearch(self._candidates, math.inf), parameters.last_local_search_fraction)

        if self._has_descent_tie_breaking():
            yield Step(DescentTieBreaking(), condition=when.has_unsolved_ties)
        yield Step(EdgePruning(), condition=when.has_unsolved_ties)
        if self._is_small or self._problem.is_constrained:
            minimization = EdgeMinimization(self._bind_search(None))
            yield Step(
                minimization, condition=when.has_unsolved_ties_at_optimum, time_cap=parameters.edge_minimization_cap
            )
        else:
            minimization = EdgeMinimization(self._bind_steps(_StepBuilder.iter_edge_search_steps))
            yield Step(minimization, condition=when.has_unsolved_ties_at_optimum)
        yield Step(MonotoneTieBreaking(), condition=when.has_ties, time_cap=parameters.tie_cap)

    def iter_selection_steps(self) -> Iterator[Step]:
        parameters = self._parameters
        problem = self._problem
        if problem.edge_cost:  # The user's edge cost replaces the description length.
            yield from self.iter_optimization_steps()
        else:
            yield Step(class_selection.NetSelection(self._bind_search(None), parameters.selection_budget))
            is_implicative = problem.semantics_name is Semantics.IMPLICATIVE
            if is_implicative or problem.is_constrained or not self._selects_algorithms:
                search: Subsearch = partial(
                    run_search, solver=self._requested_solver, parameters=parameters, log_level=logging.INFO
                )
                yield Step(class_selection.SelectedClassOptimization(search))
            else:
                yield Step(class_selection.SelectedNetAdoption())
                search = self._bind_search(None) if self._is_tiny else self._bind_steps(_StepBuilder.iter_direct_steps)
                yield Step(class_selection.SelectedClassBound(search), time_cap=parameters.selected_class_bound_cap)
        yield Step(class_selection.CompletionFit(), condition=when.has_incumbent, tolerates_size_limit=True)

    def iter_direct_steps(self, time_fraction: float = 1.0) -> Iterator[Step]:
        """Yield the exact methods of optimization for special cases, and a lower bound for the other cases."""
        parameters = self._parameters
        if swap_steps := self.list_supported(self.iter_swap_steps(time_fraction)):
            yield from swap_steps
            return
        if self._selects_algorithms:
            exhaustive = ExhaustiveSeparable(parameters.max_exhaustive_optimization_work)
            yield Step(exhaustive if exhaustive.supports(self._problem) else PolynomialSeparable(), time_fraction)
        if not self._is_tiny and len(self._problem.comparisons) <= parameters.max_bound_comparisons:
            yield Step(DecompositionBound(self._bind_steps(_StepBuilder.iter_swap_steps)), parameters.bound_fraction)
            yield Step(RootAttributeBound(), parameters.bound_fraction)

    def iter_swap_steps(self, time_fraction: float = 1.0) -> Iterator[Step]:
        strategy = ParentSetSelection(
            self._solver_name,
            self._parameters.parent_set_budget,
            self._parameters.tie_cap,
            use_direct_methods=self._selects_algorithms,
        )
        yield Step(strategy, time_fraction, tolerates_size_limit=not self._is_decision)

    def iter_edge_search_steps(self) -> Iterator[Step]:
        yield Step(LocalSearch(self._candidates, self._parameters.max_stall_iterations_for_edges))

    def iter_proof_steps(self) -> Iterator[Step]:
        """Yield the steps of a decision that can prove inconsistency."""
        yield from self._iter_direct_decision_steps()
        yield from self._iter_bounded_topological_steps()
        yield Step(self._create_solver())

    def _iter_bounded_topological_steps(self) -> Iterator[Step]:
        if self._uses_heuristics and not self._is_small:
            search = TopologicalSearch(self._parameters.max_topological_work_before_solver)
            yield Step(search, self._parameters.topological_search_fraction)

    def _iter_direct_decision_steps(self) -> Iterator[Step]:
        """Yield the exact methods of decision for special cases, and the searches for cheap cores."""
        parameters = self._parameters
        problem = self._problem
        yield Step(RequiredEdgesCheck())
        if self._selects_algorithms or not problem.is_separable:
            yield from self.iter_swap_steps()
        if not self._is_tiny:
            yield Step(ContradictionCore(parameters.max_contradiction_comparisons))
            yield Step(RelaxationCore(self._bind_search(self._requested_solver)), parameters.relaxation_fraction)
        if not self._uses_heuristics:
            return
        polynomial = PolynomialSeparable()
        is_polynomial = polynomial.supports(problem)
        yield Step(polynomial if is_polynomial else ExhaustiveSeparable(parameters.max_exhaustive_decision_work))
        if not (self._is_tiny or problem.is_separable):
            yield Step(SwapSubsetCore(self._bind_steps(_StepBuilder.iter_swap_steps)), parameters.swap_subset_fraction)
            yield Step(RootAttributeBound(), parameters.bound_fraction)

    def _iter_branching_steps(self) -> Iterator[Step]:
        """Yield branch and bound, and before it a short run of the solver, which is faster at low costs."""
        parameters = self._parameters
        branching = BranchAndBound(parameters.branching_limits)
        if not (self._selects_algorithms and branching.supports(self._problem)):
            return

        def may_have_low_cost(state: SearchState) -> bool:
            return (self._is_tiny or not self._has_large_feedback_set(state)) and branching.is_applicable(state)

        yield Step(
            self._create_solver(),
            parameters.solver_before_branching_fraction,
            condition=may_have_low_cost,
            time_cap=parameters.solver_before_branching_cap,
            tolerates_size_limit=True,
        )
        yield Step(branching, parameters.branching_fraction, condition=branching.is_applicable)

    def _iter_first_local_search_steps(self, condition: StepCondition) -> Iterator[Step]:
        """Yield local search. If its start leaves a large feedback set, annealing over separable nets may take over."""
        parameters = self._parameters
        annealing = SeparableAnnealing()
        step = Step(self._create_first_local_search(), parameters.first_local_search_fraction, condition=condition)
        if not annealing.supports(self._problem):
            yield step
            return

        def prefers_annealing(state: SearchState) -> bool:
            if not (condition(state) and self._has_large_feedback_set(state)):
                return False
            fraction = parameters.max_violated_fraction_if_separable
            return state.problem.is_separable or when.is_nearly_separable(state, max_violated_fraction=fraction)

        def prefers_local_search(state: SearchState) -> bool:
            return condition(state) and not prefers_annealing(state)

        cap = parameters.local_search_before_annealing_cap
        yield replace(step, time_fraction=parameters.probe_fraction, time_cap=cap)
        yield Step(annealing, parameters.annealing_fraction, condition=prefers_annealing)
        yield replace(step, condition=prefers_local_search)

    def _has_large_feedback_set(self, state: SearchState) -> bool:
        if state.incumbent is None or not self._problem.semantics.has_cycle_constraints:
            return False
        return len(state.incumbent.violated) >= self._parameters.min_large_feedback_set

    def _iter_solver_first_steps(self, condition: StepCondition) -> Iterator[Step]:
        fraction = self._parameters.solver_first_fraction
        for step in (*self._iter_restricted_solver_steps(fraction), Step(self._create_solver(), fraction)):
            yield replace(step, condition=condition, tolerates_size_limit=True)

    def _iter_local_search_first_steps(self, condition: StepCondition) -> Iterator[Step]:
        parameters = self._parameters
        yield from self._iter_first_local_search_steps(condition)
        if not self._is_small:  # Separable nets have faster methods than the solver.
            yield from self._iter_subclass_steps([0])
        fraction = parameters.solver_after_local_search_fraction
        solver_step = Step(self._create_solver(), fraction, condition=condition, tolerates_size_limit=True)
        if self._uses_hierarchy and not (self._is_small or self._problem.edge_cost):
            # While the bound is 0, a decision is all that the solver can achieve, and its encoding is smaller.
            yield from self._iter_consistency_steps(fraction)
            solver_step = replace(solver_step, condition=when.is_unfinished_with_positive_bound)
        yield solver_step

    def _iter_separable_first_steps(self) -> Iterator[Step]:
        """Yield a decision of the separable subclass, for comparisons that the initial net nearly satisfies."""
        parameters = self._parameters
        if self._uses_hierarchy and not self._is_small:
            fraction = parameters.max_violated_fraction_if_separable
            has_local_search = self._uses_heuristics
            yield Step(
                SubclassSearch(self._bind_search(self._requested_solver), 0, is_decision=True),
                parameters.separable_first_fraction if has_local_search else parameters.separable_first_solver_fraction,
                condition=partial(when.is_nearly_separable, max_violated_fraction=fraction),
                time_cap=parameters.separable_first_cap,
                tolerates_size_limit=True,
            )

    def _iter_late_hierarchy_steps(self) -> Iterator[Step]:
        """Yield the steps for an optimization that the solver was expected to finish, but has not."""
        yield from self._iter_consistency_steps(self._parameters.last_consistency_fraction)
        yield from self._iter_subclass_steps(self._parameters.subclass_parent_counts)

    def _iter_subclass_steps(self, parent_counts: Iterable[int]) -> Iterator[Step]:
        """Yield a short probe of each subclass, and a longer search of those that keep up with the incumbent."""
        parameters = self._parameters
        for max_parents in parent_counts if self._uses_hierarchy else ():
            subclass = SubclassSearch(self._bind_search(self._requested_solver), max_parents)
            step = partial(Step, subclass, tolerates_size_limit=True)
            is_competitive = partial(subclass.is_competitive, max_cost_ratio=parameters.max_competitive_cost_ratio)
            yield step(parameters.probe_fraction, time_cap=parameters.probe_cap)
            yield step(parameters.competitive_fraction, condition=is_competitive, time_cap=parameters.competitive_cap)

    def _iter_consistency_steps(self, time_fraction: float) -> Iterator[Step]:
        """Yield a decision within an optimization, so that an inconsistent problem gets a positive lower bound."""
        if self._uses_hierarchy:
            check = ConsistencyCheck(self._bind_steps(_StepBuilder.iter_proof_steps, self._requested_solver))
            yield Step(check, time_fraction, condition=when.is_unfinished_with_zero_bound, tolerates_size_limit=True)

    def _iter_other_semantics_steps(self) -> Iterator[Step]:
        """Yield searches for bounds under the weaker semantics, and for a net of cost 0 under the strongest."""
        if self._uses_hierarchy:
            search = self._bind_search(self._requested_solver)
            step = partial(Step, time_fraction=self._parameters.other_semantics_fraction, tolerates_size_limit=True)
            yield step(WeakerSemanticsBound(search, Semantics.WEAK))
            yield step(WeakerSemanticsBound(search, Semantics.STRONG))
            yield step(ImplicativeFit(search), condition=when.is_unfinished_with_zero_bound)

    def _iter_restricted_solver_steps(self, solver_fraction: float) -> Iterator[Step]:
        """Yield solver steps for nets with few parents, if the CPTs of the class are long."""
        parameters = self._parameters
        parent_bound = self._problem.hypothesis_class.parent_bound
        slot_count = parameters.count_affordable_slots(self._problem)
        if slot_count < parent_bound or (parent_bound > parameters.max_unrestricted_parents and not self._is_tiny):
            for max_parents in parameters.restricted_parent_counts:
                if max_parents <= slot_count and max_parents < parent_bound:
                    yield Step(self._create_solver(max_parents), solver_fraction * parameters.restricted_share)

    def _create_solver(self, max_parents: int | None = None) -> CptSolver:
        breaks_ties = self._is_tiny if self._is_decision else not self._has_descent_tie_breaking()
        return self._solver_factory(
            self._solver_name,
            self._parameters.encoding_limits,
            max_parents=max_parents,
            tie_cap=self._parameters.tie_cap if breaks_ties else None,
            encode_all_initially=self._is_tiny,
        )

    def _create_first_local_search(self) -> LocalSearch:
        if self._is_small:
            return LocalSearch(self._candidates, self._parameters.max_stall_iterations_if_small)
        if self._problem.semantics.expected_dominance.any():
            return LocalSearch(self._candidates, self._parameters.max_stall_iterations_if_implicative)
        return LocalSearch(self._candidates, self._parameters.max_stall_iterations)

    def _has_descent_tie_breaking(self) -> bool:
        return not self._is_tiny and DescentTieBreaking().supports(self._problem)

    def _bind_search(self, solver: str | None) -> Subsearch:
        """Return a subsearch that runs a whole schedule, without the steps of the hierarchies."""
        return partial(run_search, solver=solver, parameters=replace(self._parameters, uses_hierarchy=False))

    def _bind_steps(self, iter_steps: Callable[[_StepBuilder], Iterator[Step]], solver: str | None = None) -> Subsearch:
        """Return a subsearch that runs only `iter_steps`. Without `solver`, it selects the algorithms itself."""
        parameters = self._parameters

        def run_steps(state: SearchState, deadline: Deadline) -> SearchState:
            builder = _StepBuilder(state, solver, parameters, CptSolver)
            run_schedule(builder.list_supported(iter_steps(builder)), state, deadline, log_level=logging.DEBUG)
            return state

        return run_steps
