"""A solver that outlives its schedule, so that its lazy constraints and learned clauses serve later decisions."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from cpsolve.learning.evaluation import EvaluatedNet
from cpsolve.learning.presolve import group_equal_comparisons
from cpsolve.learning.problem import LearningProblem
from cpsolve.learning.state import SearchLog, SearchState, Verdict
from cpsolve.learning.strategies.cpt_solver import CptSolver, EncodingLimits
from cpsolve.learning.strategies.unsat_core import SubsetCheck
from cpsolve.model import Comparisons
from cpsolve.model.concatenation import concatenate_comparisons
from cpsolve.runtime.deadline import Deadline
lazy from cpsolve.learning.strategies.cegar import CegarLoop

# The solver is rebuilt once its comparisons outnumber the problem's by more than both of these allow.
_MAX_POOL_RATIO = 4
_MIN_POOL_CAPACITY = 1_000


class PersistentSolver(CptSolver):
    """Decides a sequence of problems that differ only in their comparisons. It breaks no ties.

    The solver's program covers a pool of all comparisons seen so far. Every constraint is conditional on its
    comparisons, and a decision assumes only those of the current problem, so no learned clause is ever retracted.
    """

    _pool: Comparisons
    _check_subset: SubsetCheck | None = None

    def run(self, state: SearchState, deadline: Deadline) -> None:
        """Decide `state.problem`."""
        deadline.check()
        problem = state.problem
        with self._release_on_error():
            if self._loop is None or not self._can_extend_pool(problem):
                self._create_loop(state, deadline)
            check_subset = partial(self._decide_subset, self._extend_pool(problem))
        state.log.record_method(self._solver_name)
        verdict = check_subset(np.arange(len(problem.comparisons)), deadline)
        assert self._loop is not None
        state.log.statistics.merge(self._loop.statistics)
        if verdict.core is not None:
            self._check_subset = check_subset
            state.record_core(verdict.core)
        elif verdict.net is not None:
            state.submit_evaluated(EvaluatedNet.from_violations(problem, verdict.net, np.zeros(0, int)))

    def get_incremental_check(self) -> SubsetCheck | None:
        """Return the decision procedure for subsets, if this strategy has found the current problem's core."""
        return self._check_subset

    def close(self) -> None:
        """Forget the current problem, and keep the solver."""
        self._check_subset = None

    def release(self) -> None:
        """Release the solver."""
        super().close()

    @contextmanager
    def _release_on_error(self) -> Iterator[None]:
        """Discard the solver after Ctrl-C or a crash, which may leave its program half extended."""
        try:
            yield
        except BaseException:
            self.release()
            raise

    def _can_extend_pool(self, problem: LearningProblem) -> bool:
        if len(self._pool) > max(_MIN_POOL_CAPACITY, _MAX_POOL_RATIO * len(problem.comparisons)):
            return False
        # The first comparison that requires dominance needs further templates.
        return bool(self._pool.labels.any() or not problem.semantics.expected_dominance.any())

    def _create_loop(self, state: SearchState, deadline: Deadline) -> None:
        self.release()
        encoding = self._build_encoding(state.problem)
        self._encode_initial_comparisons(encoding, state, deadline)
        self._loop = CegarLoop(encoding, self._solver_name, SearchLog(), minimize=False)
        self._pool = state.problem.comparisons

    def _extend_pool(self, problem: LearningProblem) -> np.ndarray:
        """Append the comparisons that are new to the pool, and return the pool index of each of `problem`."""
        assert self._loop is not None
        pool_size = len(self._pool)
        if not len(problem.comparisons):
            return np.zeros(0, int)
        united = concatenate_comparisons(self._pool, problem.comparisons)
        first_indices, group_indices = group_equal_comparisons(united)
        kept_indices = np.union1d(np.arange(pool_size), first_indices)
        self._pool = replace(united.subset(kept_indices), weights=np.ones(len(kept_indices)))
        self._loop.extend_problem(replace(problem, comparisons=self._pool))
        return np.searchsorted(kept_indices, first_indices[group_indices[pool_size:]])

    def _decide_subset(self, pool_indices: np.ndarray, indices: np.ndarray, deadline: Deadline) -> Verdict:
        assert self._loop is not None
        assumed, first_positions = np.unique(pool_indices[indices], return_index=True)
        with self._release_on_error():
            verdict = self._loop.decide(deadline, assumed)
        if verdict.core is None:
            return verdict
        return Verdict(core=indices[first_positions[np.searchsorted(assumed, verdict.core)]])


class SolverCache:
    """Keeps one `PersistentSolver` for each bound on the parents that a schedule asks for."""

    def __init__(self) -> None:
        self._solvers: dict[int | None, PersistentSolver] = {}

    def get_solver(
        self, solver_name: str, limits: EncodingLimits, *, max_parents: int | None, **options: Any
    ) -> PersistentSolver:
        """Return the solver for `max_parents`. The arguments are those of `CptSolver`."""
        if max_parents not in self._solvers:
            self._solvers[max_parents] = PersistentSolver(solver_name, limits, max_parents=max_parents, **options)
        return self._solvers[max_parents]

    def release(self) -> None:
        """Release all solvers."""
        while self._solvers:
            _, solver = self._solvers.popitem()
            solver.release()
