"""Time limits and Ctrl-C end work that would take hours. benchmarks/backends.py measures how promptly."""

import math
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from cpsolve import BackendError, Comparisons, solve
from cpsolve.backends import process_proxy
from cpsolve.backends.interface import ProgramIncrement, SolverStatus
from cpsolve.backends.process_proxy import run_killable
from cpsolve.runtime import worker_process
from cpsolve.runtime.deadline import Deadline
from cpsolve.runtime.worker_process import WorkerProcess, call_in_worker
from tests.backends.programs import BACKEND_FAMILIES, build_literals, build_solver
from tests.backends.test_solvers import RAMSEY_PROGRAM

COMPARISONS = Comparisons.from_arrays([[0, 0]], [[0, 1]])
on_every_family = pytest.mark.parametrize("backend", BACKEND_FAMILIES)


@pytest.fixture
def endless_constraints(tmp_path):
    path = tmp_path / "endless.lp"
    path.write_text("n(1..5000). :- n(A), n(B), n(C), A*B*C = -1.")
    return path


def schedule_during_call(monkeypatch, action):
    """Run `action(worker)` shortly after each call to a worker begins, and return the list of called workers."""
    original_call = WorkerProcess.call
    workers = []

    def call_with_timer(worker, *arguments):
        workers.append(worker)
        threading.Timer(0.3, action, [worker]).start()
        return original_call(worker, *arguments)

    monkeypatch.setattr(WorkerProcess, "call", call_with_timer)
    return workers


@on_every_family
def test_solve_time_limit_in_thread_ends_grounding(backend, endless_constraints):
    with ThreadPoolExecutor() as pool:
        future = pool.submit(solve, COMPARISONS, constraints=endless_constraints, backend=backend, time_limit=0.3)
        assert future.result().status == "unknown"


@on_every_family
def test_solve_ctrl_c_ends_grounding(backend, endless_constraints, monkeypatch):
    workers = schedule_during_call(monkeypatch, lambda _: os.kill(os.getpid(), signal.SIGINT))
    result = solve(COMPARISONS, constraints=endless_constraints, backend=backend, time_limit=None)
    assert (result.status, result.interrupted) == ("unknown", True)
    assert not workers[0].is_alive


def test_solve_killed_worker_raises_backend_error(endless_constraints, monkeypatch):
    schedule_during_call(monkeypatch, lambda worker: worker._process.kill())
    with pytest.raises(BackendError, match="process died"):
        solve(COMPARISONS, constraints=endless_constraints)


@on_every_family
def test_solve_small_problem_starts_no_worker(backend, monkeypatch):
    monkeypatch.setattr(WorkerProcess, "acquire", None)
    result = solve(COMPARISONS, backend=backend)
    assert result.status == "consistent"
    assert result.effort.constraints > 0


@on_every_family
def test_proxy_growing_program_replays_increments_in_worker(backend):
    solver = build_solver(backend, "1 { p(1..4) } 1. #minimize { K : p(K) }.")

    def solve_without(argument, rule_estimate):
        nogood = build_literals([argument], truth=True)
        solver.extend_program(ProgramIncrement(nogoods=[nogood], total_rule_estimate=rule_estimate))
        return solver.solve([], Deadline()).atoms

    assert solve_without(1, rule_estimate=0) == [("p", 2)]
    assert solver._worker is None
    assert solve_without(2, rule_estimate=math.inf) == [("p", 3)]
    solver._worker.kill()
    assert solve_without(3, rule_estimate=math.inf) == [("p", 4)]
    solver.close()


def test_proxy_uninterruptible_solver_in_worker_gets_own_worker(monkeypatch):
    monkeypatch.setattr(process_proxy, "is_worker_process", lambda: True)
    solver = build_solver("sat:kissat404", RAMSEY_PROGRAM)
    assert solver.solve([], Deadline(0.05)).status is SolverStatus.UNKNOWN
    assert solver._local_solver is None
    solver.close()


def test_proxy_expired_deadline_runs_nothing():
    solver = build_solver("asp", "{ p(1) }.")
    assert solver.solve([], Deadline(0)).status is SolverStatus.UNKNOWN
    assert solver.statistics.compile_seconds == 0


@on_every_family
def test_proxy_progress_has_monotone_valid_bounds(backend):
    solver = build_solver(backend, "3 { p(1..6) }. #minimize { K : p(K) }.")
    progress = []
    result = solver.solve([], Deadline(), progress.append)
    assert sorted(result.atoms) == [("p", 1), ("p", 2), ("p", 3)]
    lower_bounds = [entry.lower_bound for entry in progress]
    assert lower_bounds == sorted(lower_bounds)
    assert 0 < lower_bounds[-1] <= 6
    assert not any(entry.is_complete for entry in progress)


@pytest.mark.parametrize(("rule_estimate", "expected_in_process"), [(0, True), (math.inf, False)])
def test_run_killable_rule_estimate_selects_process(rule_estimate, expected_in_process):
    process_id = run_killable(eval, "__import__('os').getpid()", rule_estimate, Deadline())
    assert (process_id == os.getpid()) == expected_in_process


def test_call_in_worker_dead_idle_worker_is_replaced():
    assert call_in_worker(abs, -2, Deadline(60)) == 2
    dead_workers = list(worker_process._idle_workers)
    for worker in dead_workers:
        worker._process.kill()
        worker._process.wait()
    assert call_in_worker(abs, -3, Deadline(60)) == 3
    assert set(worker_process._idle_workers).isdisjoint(dead_workers)


def test_solve_script_without_main_guard_runs_once(tmp_path):
    (tmp_path / "constraints.lp").write_text(":- not edge(x1,x2).")
    (tmp_path / "script.py").write_text(
        "import cpsolve\n"
        "print('start')\n"
        "data = cpsolve.Comparisons.from_arrays([[0, 0]], [[0, 1]])\n"
        "print(cpsolve.solve(data, constraints='constraints.lp').net.edges)\n"
    )
    process = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True)
    assert (process.stdout, process.stderr) == ("start\n[('x1', 'x2')]\n", "")
