"""The "command" backend, on CaDiCaL, on a MaxSAT solver, and on faulty executables."""

import json
import os
import random
import shlex
import shutil
import signal
import sys
import time
from pathlib import Path

import pytest

from cpsolve import BackendError, Comparisons, InputError, learn, solve
from cpsolve.backends import Formula, command
from cpsolve.backends.command import CommandBackend
from cpsolve.runtime import external_command
from cpsolve.runtime.deadline import Deadline
from cpsolve.runtime.threads import run_in_thread
from cpsolve.runtime.worker_process import SolverCrashError
from tests.backends.test_solvers import CASE_LINES

COMPARISONS = Comparisons.from_arrays([[0, 0], [1, 1]], [[0, 1], [1, 0]], weights=[3, 2])
requires_cadical = pytest.mark.skipif(not shutil.which("cadical"), reason="cadical is not installed")
# A MaxSAT solver for tiny formulas in the format of 2022, which rejects a header.
MAXSAT_SOURCE = """
import itertools, sys
lines = [line.split() for line in open(sys.argv[1])]
clauses = [(10**9 if weight == "h" else int(weight), set(map(int, literals))) for weight, *literals, _ in lines]
variable_count = max(abs(literal) for _, literals in clauses for literal in literals)
assignments = itertools.product(*((-variable, variable) for variable in range(1, variable_count + 1)))
cost, best = min((sum(w for w, literals in clauses if literals.isdisjoint(values)), values) for values in assignments)
bits = "".join("01"[literal > 0] for literal in best)
print("s UNSATISFIABLE" if cost >= 10**9 else f"o {cost}\\ns OPTIMUM FOUND\\nv {bits}")
"""


@pytest.fixture
def write_script(tmp_path):
    def write(body):
        path = tmp_path / "my solver"
        path.write_text(f"#!/bin/sh\n{body}\n")
        path.chmod(0o755)
        return shlex.quote(str(path))

    return write


def solve_clauses(command_line, clauses, objective=(), timeout=None):
    backend = CommandBackend(command_line, 0)
    backend.add(Formula(3, clauses))
    return backend.solve([], objective, Deadline(timeout), lambda _: None)


def wait_until(condition):
    deadline = Deadline(30)
    while not condition() and not deadline.passed:
        time.sleep(0.01)
    assert condition()


def has_exited(process_id):
    psutil = pytest.importorskip("psutil")
    try:
        return psutil.Process(process_id).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@requires_cadical
def test_learn_cadical_on_recorded_cases_returns_recorded_optimum():
    backend = "command:cadical -q"
    for case in map(json.loads, random.Random(0).sample(CASE_LINES, 6)):
        comparisons = Comparisons.from_dict(case["data"])
        result = learn(comparisons, backend=backend, **case["options"])
        assert (result.status, result.cost, result.backend) == ("optimal", case["min_cost"], backend)
        expected_status = "inconsistent" if case["min_cost"] else "consistent"
        assert solve(comparisons, backend=backend, **case["options"]).status == expected_status


@requires_cadical
def test_solve_relative_path_runs_in_current_directory_without_shell(write_script, tmp_path, monkeypatch):
    write_script('printf %s "$1" > argument; exec cadical "$2"')
    monkeypatch.chdir(tmp_path)
    assert solve(COMPARISONS, "separable", backend="command:'./my solver' $HOME;>x").conflict == [0, 1]
    assert (tmp_path / "argument").read_text() == "$HOME;>x"


def test_solve_maxsat_executable_minimizes_and_decides():
    command_line = shlex.join([sys.executable, "-IS", "-c", MAXSAT_SOURCE])
    answer = solve_clauses(command_line, [[1, 2], [-2, 3]], [(1, 5), (2, 1), (3, 3)])
    assert (answer.finished, answer.lower_bound, answer.model & {1, 2, 3}) == (True, 4, {2, 3})
    assert solve_clauses(command_line, [[1], [-1]]).status == "unsatisfiable"


def test_solve_maxsat_executable_that_takes_cnf_as_soft_gets_hard_clauses():
    assert solve_clauses(shlex.join([sys.executable, "-m", "pysat.examples.rc2", "-vv"]), [[1], [-1]]).model is None


@pytest.mark.parametrize(
    ("body", "error_type", "message"),
    [
        ("kill -SEGV $$", SolverCrashError, "killed by signal 11"),
        ("echo out of memory >&2; exit 3", SolverCrashError, "status 3 .* 'out of memory'"),
        (r"printf '\033[2J\377'", SolverCrashError, r"no line such as 's SATISFIABLE'.*\\x1b"),
        ("echo s UNSATISFIABLE; exit 10", SolverCrashError, "status 10 after printing"),
        ("echo s UNSATISFIABLE; echo s SATISFIABLE", SolverCrashError, "status 0 after printing"),
        ("echo s SATISFIABLE", SolverCrashError, "no model"),
        ("echo s SATISFIABLE; echo v one 0", SolverCrashError, "'one' in the model"),
        ("echo s UNKNOWN", SolverCrashError, "answers 's UNKNOWN'"),
        ("yes", SolverCrashError, "output exceeds"),
        ("echo s SATISFIABLE; echo v 1 2 3 0", BackendError, "violates a constraint"),
        ("echo s UNSATISFIABLE", BackendError, "satisfiable formula is unsatisfiable"),
        ("echo s SATISFIABLE; echo v 1 -2 3 0", BackendError, "violates a constraint"),
    ],
)
def test_solve_faulty_executable_names_cause(body, error_type, message, write_script, monkeypatch):
    monkeypatch.setattr(external_command, "MAX_OUTPUT_BYTES", 10_000)
    with pytest.raises(BackendError, match=message) as caught:
        solve_clauses(write_script(body), [[-1]])
    assert type(caught.value) is error_type


def test_solve_executable_hanging_on_probe_raises_backend_error(write_script, monkeypatch):
    monkeypatch.setattr(command, "PROBE_TIMEOUT_SECONDS", 0.05)
    with pytest.raises(BackendError, match="did not solve a formula of 3 variables"):
        solve_clauses(write_script("sleep 600"), [[1]])


def test_run_on_file_deadline_keeps_output_and_kills_process_group(write_script):
    script = write_script("(trap '' TERM; exec sleep 600) & echo $!; wait")
    output = external_command.run_on_file(shlex.split(script), "input.cnf", "", Deadline(0.5))
    assert output.exit_status is None
    wait_until(lambda: has_exited(int(output.stdout)))


def test_solve_ctrl_c_kills_process_group_and_removes_input(write_script, tmp_path):
    record_path = tmp_path / "record"
    script = write_script(f'sleep 600 & echo $! "$1" > {record_path}.new; mv {record_path}.new {record_path}; wait')

    def interrupt_when_started():
        wait_until(record_path.exists)
        os.kill(os.getpid(), signal.SIGINT)

    run_in_thread(interrupt_when_started)
    result = solve(COMPARISONS, "separable", backend=f"command:{script}", time_limit=None)
    assert (result.status, result.interrupted) == ("unknown", True)
    process_id, input_path = record_path.read_text().split(maxsplit=1)
    wait_until(lambda: has_exited(int(process_id)))
    assert not Path(input_path).parent.exists()


@pytest.mark.parametrize(
    ("backend", "message"),
    [
        ("command", "needs a command line"),
        ("command:no-such-solver -q", "'no-such-solver' is not an executable file"),
        ("command:sh 'unclosed", "cannot be split into words"),
    ],
)
def test_solve_invalid_command_raises_input_error(backend, message):
    with pytest.raises(InputError, match=message):
        solve(COMPARISONS, backend=backend)
