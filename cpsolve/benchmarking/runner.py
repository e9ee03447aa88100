"""Execution of one run in its own process, which isolates crashes and hangs and makes its memory measurable."""

import pkgutil
import re
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from cpsolve.backends import registry
from cpsolve.benchmarking.instances import Task
from cpsolve.benchmarking.run import Run, TrajectoryPoint
from cpsolve.errors import BackendError, InfeasibleError, InputError, UndecidedError
from cpsolve.learning.options import AUTO, LearningOptions
from cpsolve.learning.preloading import list_preloads
from cpsolve.runtime.deadline import Deadline, DeadlineExceededError
from cpsolve.runtime.fork_server import Preload, start_fresh_worker
from cpsolve.runtime.worker_process import SolverCrashError, call_in_worker
lazy from cpsolve.learning.api import find_best_net, solve
lazy from cpsolve.learning.parameters import DEFAULT_PARAMETERS

QUESTIONS = ("learn", "solve")
_STARTUP_TIMEOUT_SECONDS = 180  # The first start after an installation compiles kernels.
_GRACE_SECONDS = 1
_GRACE_FRACTION = 0.1
_READY_REQUEST = "ready"
_RUN_REQUEST = "run"
# The first match applies. A BackendError other than a crash is an answer that failed the independent check.
_STATUSES_BY_ERROR_TYPE = {
    SolverCrashError: "crashed",
    BackendError: "wrong",
    InfeasibleError: "infeasible",
    UndecidedError: "unknown",
    InputError: "refused",
}


def run_in_subprocess(task: Task, backend: str, repeat: int) -> Run:
    """Run `task` in a fresh process, which is killed once it exceeds the time limit by one second plus 10%."""
    trajectory: list[TrajectoryPoint] = []
    deadline = Deadline()
    try:
        with ExitStack() as cleanup:
            startup_deadline = Deadline(_STARTUP_TIMEOUT_SECONDS)
            worker = start_fresh_worker(_list_task_preloads(task), startup_deadline)
            cleanup.callback(worker.kill)
            worker.host_object(f"{__name__}:{TaskRunner.__name__}", task, backend)
            worker.call(_READY_REQUEST, startup_deadline)
            deadline = Deadline(task.options["time_limit"])
            grace_seconds = _GRACE_SECONDS + _GRACE_FRACTION * deadline.remaining
            run_fields = worker.call(_RUN_REQUEST, deadline, trajectory.append, grace_seconds)
    except DeadlineExceededError:
        run_fields = {"status": "killed", "seconds": deadline.elapsed, "note": "it did not stop at the time limit"}
    except Exception as error:
        run_fields = _describe_failure(error) | {"seconds": deadline.elapsed}
    return Run(task.name, task.question, str(backend), repeat, **run_fields, trajectory=trajectory)


class TaskRunner:
    """The object in the worker process. Its constructor loads all code, so that the timing excludes that."""

    def __init__(self, task: Task, backend: str) -> None:
        self._task = task
        self._backend = backend
        for import_path, arguments in _list_task_preloads(task):  # A forked worker has them already.
            pkgutil.resolve_name(import_path)(*arguments)
        if backend != AUTO:
            spec = registry.resolve_backend(backend)
            if spec.is_uninterruptible:  # The run reuses this worker.
                call_in_worker(registry.preload_backend, spec, Deadline(_STARTUP_TIMEOUT_SECONDS))
            else:
                registry.preload_backend(spec)

    def __call__(self, request: str, _: Deadline, on_progress: Callable[[TrajectoryPoint], None]) -> dict[str, Any]:
        """Return the measured fields of a `Run`, or nothing for the request that only awaits the constructor."""
        if request == _READY_REQUEST:
            return {}
        timer = Deadline()
        last_values = None

        def report_values(cost: float | None, lower_bound: float) -> None:
            nonlocal last_values
            if (cost, lower_bound) != last_values:
                last_values = (cost, lower_bound)
                on_progress(TrajectoryPoint(seconds=timer.elapsed, cost=cost, lower_bound=lower_bound))

        try:
            result = self._answer_question(report_values)
        except Exception as error:
            run_fields = _describe_failure(error)
        else:
            run_fields = {
                "status": str(result.status),
                "cost": result.objective,
                "lower_bound": result.objective - (result.cost - result.lower_bound) if result.net else None,
                "ran": result.backend,
                **asdict(result.effort),
            }
            if self._task.question == "learn":
                report_values(run_fields["cost"], run_fields["lower_bound"])
        return run_fields | {"seconds": timer.elapsed, "peak_mb": _measure_peak_megabytes()}

    def _answer_question(self, on_progress: Callable[[float | None, float], None]) -> Any:
        task = self._task
        keywords = {**task.options, "backend": self._backend}
        if task.question == "solve":
            return solve(task.data, **keywords)
        structure = keywords.pop("structure")
        semantics = keywords.pop("semantics")
        options = LearningOptions.from_keywords(keywords)
        return find_best_net(task.data, structure, semantics, options, on_progress=on_progress)


def _list_task_preloads(task: Task) -> list[Preload]:
    """Return the same libraries for every backend, so that no run depends on the order of the runs."""
    specs = map(registry.resolve_backend, registry.PORTFOLIO_MEMBERS)
    is_tiny = task.data.attributes.outcome_count <= DEFAULT_PARAMETERS.max_tiny_outcomes
    return [*list_preloads(specs, includes_kernel=not is_tiny), ("importlib:import_module", (__name__,))]


def _describe_failure(error: Exception) -> dict[str, Any]:
    for error_type, status in _STATUSES_BY_ERROR_TYPE.items():
        if isinstance(error, error_type):
            return {"status": status, "note": str(error)}
    return {"status": "crashed", "note": repr(error)}


def _measure_peak_megabytes() -> float | None:
    with suppress(OSError):
        # On Linux, getrusage would start from the peak of the parent process.
        peak_kilobytes = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
        if peak_kilobytes:
            return int(peak_kilobytes[1]) / 2**10
    with suppress(ImportError):
        import resource

        units_per_megabyte = 2**20 if sys.platform == "darwin" else 2**10
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / units_per_megabyte
    return None
