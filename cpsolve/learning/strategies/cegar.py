"""Counterexample-guided abstraction refinement (CEGAR), the one loop that all backends share.

The solver gets a relaxation of the problem. Its net is checked by the dominance engine, and the constraints that the
net violates are added lazily.
"""

import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import numpy as np

from cpsolve.backends.interface import (
    AtomLiteral,
    ProgramIncrement,
    ProgressCallback,
    SolverConfig,
    SolverResult,
    SolverStatistics,
    SolverStatus,
    ignore_progress,
)
from cpsolve.backends.process_proxy import SolverProcessProxy
from cpsolve.backends.registry import resolve_backend
from cpsolve.errors import BackendError, InputError
from cpsolve.learning.encodings.answer_set import AnswerSet
from cpsolve.learning.encodings.encoding import TIE_BREAK_PART, Encoding
from cpsolve.learning.evaluation import EvaluatedNet
from cpsolve.learning.problem import LearningProblem
from cpsolve.learning.state import SearchLog, SearchState, Verdict
from cpsolve.learning.step import TimeCap
from cpsolve.model import CPNet
from cpsolve.runtime.deadline import Deadline, DeadlineExceededError

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Iteration:
    """One solver call. `is_verified` says that `net` satisfies all comparisons that the model does not drop."""

    result: SolverResult
    answer_set: AnswerSet
    net: CPNet | None
    is_verified: bool


class CegarLoop:
    """An encoding with its incremental solver. As a context manager, it closes the solver.

    Args:
        encoding: A fresh encoding.
        solver_name: A backend name, such as "sat:glucose4".
        log: Receives the solver's name and statistics.
        minimize: Whether `minimize_cost` will be called, rather than `decide`.
    """

    def __init__(self, encoding: Encoding, solver_name: str, log: SearchLog, *, minimize: bool) -> None:
        self._encoding = encoding
        self._problem = encoding.problem
        self._solver_name = solver_name
        self._log = log
        self._is_minimizing = minimize
        encoding.prepare_search(minimize=minimize)
        program = encoding.program
        self._backend = resolve_backend(solver_name)
        config = SolverConfig(self._backend, self._problem.seed, program.format_source(), program.watched_signatures)
        self._solver = SolverProcessProxy(config)
        self._pending_parts = ["base"]
        self._pending_nogoods: list[Sequence[AtomLiteral]] = []
        self._stopwatch = Deadline()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Release the solver, and add its statistics to the log."""
        self._log.statistics.merge(self._solver.statistics)
        self._solver.close()

    @property
    def statistics(self) -> SolverStatistics:
        """The solver's statistics over all calls so far."""
        return self._solver.statistics

    def extend_problem(self, problem: LearningProblem) -> None:
        """Switch to `problem` as `Encoding.extend_problem` does. The solver keeps its learned clauses."""
        self._encoding = self._encoding.extend_problem(problem)
        self._problem = problem

    def forbid(self, assignment: Sequence[AtomLiteral]) -> None:
        """Exclude the models that have all of these truth values from later searches."""
        self._pending_nogoods.append(assignment)

    def decide(self, deadline: Deadline, indices: np.ndarray | None = None) -> Verdict:
        """Decide whether a net satisfies the comparisons at `indices`, by default all. Later calls are incremental."""
        with suppress(DeadlineExceededError):
            for iteration in self._iter_refinements(deadline, indices):
                if iteration.is_verified:
                    return Verdict(iteration.net)
                if iteration.result.status is SolverStatus.UNSATISFIABLE and self._encoding.covers_class:
                    if self._encoding.droppable_comparisons is None:
                        return Verdict(core=np.arange(len(self._problem.comparisons)))
                    return Verdict(core=np.array([index for (_, index), _ in iteration.result.core], int))
        return Verdict()

    def minimize_cost(self, state: SearchState, deadline: Deadline) -> None:
        """Improve `state` until it is finished, the encoded nets are exhausted, or `deadline` expires."""
        while True:
            optimum = self._find_optimum(state, deadline)
            if optimum is None or state.is_finished or not self._encoding.objective.shift:
                return
            # The solver saw rounded penalties, so the next best solutions must be evaluated too.
            self.forbid([(atom, True) for atom in optimum.answer_set.list_penalty_atoms()])

    def break_ties(self, state: SearchState, deadline: Deadline, time_cap: TimeCap) -> None:
        """Submit the net of the solution's cost that objective/tie_break.lp prefers, if it is found in time."""
        if not self._solver.capabilities.objective or (self._is_minimizing and self._encoding.objective.shift):
            return
        self._encoding.add_tie_break_facts()
        self._pending_parts.append(TIE_BREAK_PART)
        try:
            for iteration in self._iter_refinements(time_cap.apply_to(deadline, self._stopwatch.elapsed)):
                if iteration.is_verified and iteration.result.is_complete:
                    self._submit_net(state, iteration, deadline)
                    # A plug-in that serves only decisions may ignore the objective.
                    state.has_min_edges = self._is_minimizing or not self._backend.is_isolated
                    return
        except (BackendError, InputError) as error:
            if self._is_minimizing:
                raise
            # This is the first objective that the solver gets, and a plug-in need not declare that it takes none.
            logger.info("backend %r did not break ties: %s", self._solver_name, error)

    def _find_optimum(self, state: SearchState, deadline: Deadline) -> _Iteration | None:
        """Refine until the solver's optimum is verified, and return it; None if the search has ended otherwise."""

        def record_progress(progress: SolverResult) -> None:
            self._raise_lower_bound(state, progress.lower_bound)

        for iteration in self._iter_refinements(deadline, on_progress=record_progress):
            result = iteration.result
            if result.status is SolverStatus.UNSATISFIABLE:
                if state.incumbent is not None:  # Only the nogoods of `minimize_cost` can exclude the incumbent.
                    self._raise_lower_bound(state, state.incumbent.cost + 1)
                elif self._encoding.covers_class:
                    state.record_empty_class()
                return None
            if result.is_complete:
                self._raise_lower_bound(state, self._encoding.objective.compute_penalty(iteration.answer_set))
            else:
                self._raise_lower_bound(state, result.lower_bound)
            self._submit_net(state, iteration, deadline)
            if iteration.is_verified or state.is_finished:
                return iteration if result.is_complete else None
        return None

    def _submit_net(self, state: SearchState, iteration: _Iteration, deadline: Deadline) -> None:
        if iteration.net is None:
            return
        # Under cycle constraints an evaluation is a search, which the dropped comparisons of a verified net save.
        is_evaluation_cheap = self._is_minimizing and not self._problem.semantics.has_cycle_constraints
        if iteration.is_verified and not is_evaluation_cheap:
            dropped = iteration.answer_set.list_dropped_comparisons()
            state.submit_evaluated(EvaluatedNet.from_violations(self._problem, iteration.net, dropped))
        elif is_evaluation_cheap or state.incumbent is None:
            state.submit_candidate(iteration.net, deadline)

    def _raise_lower_bound(self, state: SearchState, solver_bound: int) -> None:
        if not self._encoding.covers_class:
            return
        shift = self._encoding.objective.shift
        if state.incumbent is not None and solver_bound > state.incumbent.cost and not shift:
            raise BackendError(
                f"backend {self._solver_name!r} claims that no net costs less than {solver_bound} units, "
                f"but a net of cost {state.incumbent.cost} has passed the independent check"
            )
        state.raise_lower_bound(solver_bound << shift)

    def _iter_refinements(
        self, deadline: Deadline, indices: np.ndarray | None = None, on_progress: ProgressCallback = ignore_progress
    ) -> Iterator[_Iteration]:
        """Solve, check and refine for the comparisons at `indices`, until there is no model or the solver stops."""
        is_active = np.zeros(len(self._problem.comparisons), bool)
        is_active[slice(None) if indices is None else indices] = True
        deadline.check()
        self._log.record_method(self._solver_name)
        while True:
            result = self._call_solver(is_active, deadline, on_progress)
            answer_set = AnswerSet(result.atoms or ())
            net = None if result.atoms is None else self._encoding.decode_net(answer_set)
            is_verified = False
            if net is not None and (result.is_complete or not self._is_minimizing):
                is_claimed = is_active.copy()
                is_claimed[answer_set.list_dropped_comparisons()] = False
                # A solver that starts each call from scratch is faster with few large refinements.
                anticipate = not self._solver.capabilities.incremental
                claimed = np.flatnonzero(is_claimed)
                is_verified = not self._encoding.refine(net, answer_set, claimed, deadline, anticipate=anticipate)
            yield _Iteration(result, answer_set, net, is_verified)
            if result.status is not SolverStatus.OPTIMAL:
                return

    def _call_solver(self, is_active: np.ndarray, deadline: Deadline, on_progress: ProgressCallback) -> SolverResult:
        program = self._encoding.program
        parts: list[str | int] = [*self._pending_parts, program.step]
        increment = ProgramIncrement(program.take_facts(), parts, self._pending_nogoods, program.estimated_rule_count)
        self._solver.extend_program(increment)
        self._pending_parts = []
        self._pending_nogoods = []
        assumptions: list[AtomLiteral] = []
        if not self._is_minimizing:
            droppable = self._encoding.droppable_comparisons or ()
            assumptions = [(("dropped", index), False) for index in droppable if is_active[index]]
        return self._solver.solve(assumptions, deadline, on_progress)
