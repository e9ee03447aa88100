"""backend="portfolio", and the fork server that starts its members."""

import json
import os
import random
import signal

import pytest

from cpsolve import BackendError, Comparisons, InputError, learn, solve
from cpsolve.backends.registry import PORTFOLIO_MEMBERS
from cpsolve.learning.options import LearningOptions
from cpsolve.learning.parameters import DEFAULT_PARAMETERS
from cpsolve.learning.schedule import run_search
from cpsolve.learning.state import SearchState
from cpsolve.learning.strategies import portfolio
from cpsolve.learning.strategies.initial_net import initialize_incumbent
from cpsolve.learning.strategies.portfolio import Portfolio, StateSnapshot
from cpsolve.runtime import fork_server
from cpsolve.runtime.deadline import Deadline
from cpsolve.runtime.worker_process import SolverCrashError
from cpsolve.runtime.worker_server import take_notifications
from tests.backends.test_command import wait_until
from tests.backends.test_solvers import CASE_LINES

COMPARISONS = Comparisons.from_arrays([[0, 0], [1, 1]], [[0, 1], [1, 0]], weights=[3, 2])


class CooperatingHost:
    """One member dies, "sat" finds the optimal net, and "cpsat" proves the bound once it has received that net."""

    lower_bound = 2

    def __init__(self, task, solver):
        self.state = SearchState(task.problem)
        self.solver = solver

    def __call__(self, initial, deadline, on_progress):
        if self.solver == "asp":
            os._exit(1)
        self.state.log.record_method(self.solver)
        if self.solver == "sat":
            initialize_incumbent(self.state, deadline)
        else:
            wait_until(self.receive_net)
            self.state.raise_lower_bound(self.lower_bound)
        on_progress(StateSnapshot.capture(self.state))
        signal.pause()

    def receive_net(self):
        self.notifications = [*getattr(self, "notifications", ()), *take_notifications()]
        return any(snapshot.incumbent for snapshot in self.notifications)


class OverclaimingHost(CooperatingHost):
    lower_bound = 3


@pytest.fixture
def workers(monkeypatch):
    started_workers = []

    def start_and_record(*arguments):
        worker = fork_server.start_fresh_worker(*arguments)
        started_workers.append(worker)
        return worker

    monkeypatch.setattr(portfolio, "start_fresh_worker", start_and_record)
    return started_workers


def run_race(host_class, monkeypatch):
    monkeypatch.setattr(portfolio, "_MEMBER_HOST_PATH", f"tests.backends.test_portfolio:{host_class.__name__}")
    state = SearchState(LearningOptions().presolve(COMPARISONS, "separable", "weak").problem)
    Portfolio(run_search, DEFAULT_PARAMETERS, minimize_core=False).run(state, Deadline())
    return state


def test_portfolio_recorded_cases_returns_recorded_optimum_and_names_winner(workers):
    for case in map(json.loads, random.Random(0).sample(CASE_LINES, 3)):
        comparisons = Comparisons.from_dict(case["data"])
        result = learn(comparisons, backend="portfolio", **case["options"])
        assert (result.status, result.cost) == ("optimal", case["min_cost"])
        assert result.backend in PORTFOLIO_MEMBERS
    wait_until(lambda: not any(worker.is_alive for worker in workers))


def test_portfolio_inconsistent_data_returns_minimal_conflict():
    result = solve(COMPARISONS.subset([0, 1, 0]), "separable", backend="portfolio")
    assert (result.status, result.conflict, result.conflict_minimal) == ("inconsistent", [0, 1], True)


def test_portfolio_recursive_constraints_are_won_by_asp(tmp_path):
    path = tmp_path / "recursive.lp"
    path.write_text("a :- edge(x1,x2). a :- b. b :- a. :- not a.")
    assert solve(COMPARISONS, constraints=path, backend="portfolio").backend == "asp"


def test_portfolio_net_and_bound_of_different_members_prove_optimum(monkeypatch):
    state = run_race(CooperatingHost, monkeypatch)
    assert (state.is_optimal, state.incumbent.cost, state.log.methods[0]) == (True, 2, "cpsat")


def test_portfolio_bound_above_checked_net_raises_backend_error(monkeypatch):
    with pytest.raises(BackendError, match="disagrees with another member"):
        run_race(OverclaimingHost, monkeypatch)


def test_portfolio_time_limit_kills_members(tmp_path, workers):
    path = tmp_path / "endless.lp"
    path.write_text("n(1..5000). :- n(A), n(B), n(C), A*B*C = -1.")
    assert solve(COMPARISONS, constraints=path, backend="portfolio", time_limit=0.1).status == "unknown"
    assert not any(worker.is_alive for worker in workers)


def test_portfolio_variant_raises_input_error():
    with pytest.raises(InputError, match="takes no variant"):
        solve(COMPARISONS, backend="portfolio:sat")


@pytest.mark.parametrize("can_fork", sorted({False, fork_server.CAN_FORK}))
def test_start_fresh_worker_keeps_no_state_and_reports_exit_status(can_fork, monkeypatch):
    monkeypatch.setattr(fork_server, "CAN_FORK", can_fork)
    for _ in range(2):
        worker = fork_server.start_fresh_worker([], Deadline())
        worker.host_object("cpsolve.runtime.worker_process:FunctionHost", eval)
        assert worker.call("vars(__import__('os')).setdefault('marker', [])", Deadline()) == []
        worker.call("__import__('os').marker.append(1)", Deadline())
        with pytest.raises(SolverCrashError, match=r"status 7\b"):
            worker.call("__import__('os')._exit(7)", Deadline())
