"""Hard time limits for solvers: small programs run in this process, and all others in a killable worker process."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from cpsolve.backends.interface import (
    AtomLiteral,
    Capabilities,
    ProgramIncrement,
    ProgramSolver,
    ProgressCallback,
    SolverConfig,
    SolverResult,
    SolverStatistics,
    SolverStatus,
    ignore_progress,
)
from cpsolve.backends.registry import load_class
from cpsolve.runtime.deadline import Deadline, DeadlineExceededError
from cpsolve.runtime.worker_process import WorkerProcess, call_in_worker
from cpsolve.runtime.worker_server import is_worker_process

logger = logging.getLogger(__name__)

# Grounding and loading cannot be interrupted. Up to about this many ground rules, they take a fraction of a second.
MAX_IN_PROCESS_RULES = 30_000
_LOAD_TIMEOUT_SECONDS = 60


def run_killable[Argument, Value](
    function: Callable[[Argument], Value], argument: Argument, rule_estimate: float, deadline: Deadline
) -> Value:
    """Return `function(argument)`, from a worker process if the `rule_estimate` rules that it grounds are many.

    Raises:
        DeadlineExceededError: The worker was killed at `deadline`.
    """
    if is_worker_process() or rule_estimate <= MAX_IN_PROCESS_RULES:
        return function(argument)
    return call_in_worker(function, argument, deadline)


@dataclass(frozen=True)
class _SolveRequest:
    """The increments that the host has not seen, and the assumptions; None as assumptions requests no search."""

    increments: Sequence[ProgramIncrement]
    assumptions: Sequence[AtomLiteral] | None


@dataclass(frozen=True)
class _SolveResponse:
    """A final or intermediate result, with the solver's properties at that time."""

    result: SolverResult
    statistics: SolverStatistics
    capabilities: Capabilities


class SolverHost:
    """Runs the requests of a `SolverProcessProxy` on the real solver, in the worker process."""

    def __init__(self, config: SolverConfig) -> None:
        self._solver = _create_solver(config)

    def __call__(
        self, request: _SolveRequest, deadline: Deadline, on_progress: Callable[[_SolveResponse], None]
    ) -> _SolveResponse:
        """Extend the program and solve it."""
        for increment in request.increments:
            self._solver.extend_program(increment)
        before_search = self._build_response(SolverResult(SolverStatus.UNKNOWN))
        if request.assumptions is None:
            return before_search
        on_progress(before_search)  # The statistics of grounding survive if the search is killed.
        result = self._solver.solve(
            request.assumptions, deadline, lambda progress: on_progress(self._build_response(progress))
        )
        return self._build_response(result)

    def _build_response(self, result: SolverResult) -> _SolveResponse:
        return _SolveResponse(result, self._solver.statistics, self._solver.capabilities)


class SolverProcessProxy:
    """The `ProgramSolver` that callers construct: it runs any other one where its deadline can be enforced.

    It logs all increments, and replays them when the program outgrows this process or the worker has been killed.
    Its progress callbacks and results combine the best model and the best bound of the current search. Nothing is
    imported, grounded or started before the first search.
    """

    def __init__(self, config: SolverConfig) -> None:
        self._config = config
        self._statistics = SolverStatistics()
        self._capabilities: Capabilities | None = None
        self._increments: list[ProgramIncrement] = []
        self._sent_increment_count = 0
        self._local_solver: ProgramSolver | None = None
        self._worker: WorkerProcess | None = None

    @property
    def statistics(self) -> SolverStatistics:
        """The statistics of the real solver, as last received if it is in a worker."""
        return self._local_solver.statistics if self._local_solver else self._statistics

    @property
    def capabilities(self) -> Capabilities:
        """The capabilities of the real solver. Before the first search, reading them constructs it."""
        if self._capabilities is None:
            if self._can_run_in_process():
                return self._get_local_solver().capabilities
            response: _SolveResponse = self._get_worker().call(_SolveRequest([], None), Deadline(_LOAD_TIMEOUT_SECONDS))
            self._capabilities = response.capabilities
        return self._capabilities

    def extend_program(self, increment: ProgramIncrement) -> None:
        """Queue `increment` for the next search, whose deadline then also limits grounding."""
        self._increments.append(increment)

    def solve(
        self, assumptions: Sequence[AtomLiteral], deadline: Deadline, on_progress: ProgressCallback = ignore_progress
    ) -> SolverResult:
        """Search as `ProgramSolver.solve` specifies. If the worker is killed, return what it had reported."""
        best_result = SolverResult(SolverStatus.UNKNOWN)

        def record_progress(progress: SolverResult) -> None:
            nonlocal best_result
            best_result = _merge_results(best_result, progress)
            on_progress(best_result)

        run_search = self._solve_in_process if self._can_run_in_process() else self._solve_in_worker
        try:
            deadline.check()
            final_result = run_search(assumptions, deadline, record_progress)
        except DeadlineExceededError:
            return best_result
        return _merge_results(best_result, final_result)

    def close(self) -> None:
        """Drop the solver, and return its worker process to the idle pool."""
        self._close_local_solver()
        if self._worker:
            self._worker.release()
            self._worker = None

    def _can_run_in_process(self) -> bool:
        if is_worker_process():
            return not self._config.backend.is_uninterruptible
        if self._worker or self._config.backend.is_isolated:
            return False
        return not self._increments or self._increments[-1].total_rule_estimate <= MAX_IN_PROCESS_RULES

    def _solve_in_process(
        self, assumptions: Sequence[AtomLiteral], deadline: Deadline, on_progress: ProgressCallback
    ) -> SolverResult:
        solver = self._get_local_solver()
        for increment in self._take_unsent_increments():
            solver.extend_program(increment)
        return solver.solve(assumptions, deadline, on_progress)

    def _solve_in_worker(
        self, assumptions: Sequence[AtomLiteral], deadline: Deadline, on_progress: ProgressCallback
    ) -> SolverResult:
        search_timer: Deadline | None = None

        def unpack_response(response: _SolveResponse) -> SolverResult:
            nonlocal search_timer
            search_timer = search_timer or Deadline()  # The first response precedes the search.
            self._statistics = response.statistics
            self._capabilities = response.capabilities
            return response.result

        worker = self._get_worker()
        request = _SolveRequest(self._take_unsent_increments(), assumptions)
        try:
            response = worker.call(request, deadline, lambda progress: on_progress(unpack_response(progress)))
        except DeadlineExceededError:
            if search_timer is not None:  # The killed solver could not report the time of this search.
                self._statistics.solve_seconds += search_timer.elapsed
            raise
        return unpack_response(response)

    def _take_unsent_increments(self) -> list[ProgramIncrement]:
        increments = self._increments[self._sent_increment_count :]
        self._sent_increment_count = len(self._increments)
        return increments

    def _get_local_solver(self) -> ProgramSolver:
        if self._local_solver is None:
            self._local_solver = _create_solver(self._config)
            self._sent_increment_count = 0
        return self._local_solver

    def _get_worker(self) -> WorkerProcess:
        if self._worker is None or self._worker.is_killed:
            logger.debug("starting the solver in a worker process, with %d program increments", len(self._increments))
            self._close_local_solver()
            self._worker = WorkerProcess.acquire(f"{__name__}:SolverHost", self._config)
            self._sent_increment_count = 0
        return self._worker

    def _close_local_solver(self) -> None:
        if self._local_solver:
            self._statistics = self._local_solver.statistics
            self._local_solver.close()
            self._local_solver = None


def _create_solver(config: SolverConfig) -> ProgramSolver:
    return load_class(config.backend.solver_class)(config)


def _merge_results(earlier: SolverResult, later: SolverResult) -> SolverResult:
    """Return `later` with the better lower bound, and with the model of `earlier` if it only reports a bound."""
    lower_bound = max(earlier.lower_bound, later.lower_bound)
    if later.status is SolverStatus.UNKNOWN and earlier.status.has_model:
        return SolverResult(SolverStatus.FEASIBLE, earlier.atoms, lower_bound)
    return replace(later, lower_bound=lower_bound)
