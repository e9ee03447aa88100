"""The `ProgramSolver` contract, on every built-in solver."""

import itertools
import json
import random
from contextlib import closing
from pathlib import Path

import pytest

from cpsolve import Comparisons, InputError, learn, solve
from cpsolve.backends.interface import ProgramIncrement, SolverStatus
from cpsolve.backends.registry import load_class
from cpsolve.runtime.deadline import Deadline
from tests.backends.programs import BACKEND_FAMILIES, BACKEND_NAMES, build_config, build_literals, build_solver
from tests.compile.test_compiler import enumerate_answer_sets, generate_tight_program

CASE_LINES = (Path(__file__).parent.parent / "learning" / "cases.jsonl").read_text().splitlines()
# Proving that no such graph exists is far beyond these solvers: the Ramsey number R(4, 4) is 18.
RAMSEY_PROGRAM = r"""
vertex(1..18).
{ p(A*20+B) } :- vertex(A), vertex(B), A < B.
red(K/20, K\20) :- p(K).
blue(A,B) :- vertex(A), vertex(B), A < B, not red(A,B).
:- red(A,B), red(A,C), red(A,D), red(B,C), red(B,D), red(C,D).
:- blue(A,B), blue(A,C), blue(A,D), blue(B,C), blue(B,D), blue(C,D).
"""
on_every_solver = pytest.mark.parametrize("backend", BACKEND_NAMES)
on_every_family = pytest.mark.parametrize("backend", BACKEND_FAMILIES)


@on_every_solver
def test_learn_recorded_cases_returns_recorded_optimum(backend):
    # HiGHS takes seconds on the larger cases.
    lines = sorted(CASE_LINES, key=len)[: len(CASE_LINES) // 2] if backend == "mip:highs" else CASE_LINES
    for case in map(json.loads, random.Random(backend).sample(lines, 4)):
        comparisons = Comparisons.from_dict(case["data"])
        result = learn(comparisons, backend=backend, **case["options"])
        assert (result.status, result.cost, result.backend) == ("optimal", case["min_cost"], backend)
        assert result.effort.constraints > 0
        assert result.effort.solve_seconds > 0
        expected_status = "inconsistent" if case["min_cost"] else "consistent"
        assert solve(comparisons, backend=backend, **case["options"]).status == expected_status


@on_every_solver
def test_solve_empty_program_returns_empty_model(backend):
    result = build_solver(backend, "").solve([], Deadline())
    assert (result.status, result.atoms) == (SolverStatus.OPTIMAL, [])


@on_every_solver
@pytest.mark.parametrize("program", ["p(1). :- p(1).", "{ p(1) }. :- p(1). :- not p(1). #minimize { 1 : p(1) }."])
def test_solve_contradictory_program_stays_unsatisfiable(backend, program):
    solver = build_solver(backend, program)
    for _ in range(2):
        result = solver.solve([], Deadline())
        assert (result.status, result.atoms, result.core) == (SolverStatus.UNSATISFIABLE, None, [])


@pytest.mark.parametrize("backend", ["cpsat:core", "cpsat:lp"])
def test_solve_pseudo_boolean_constraints_matches_clingo(backend):
    compared_count = 0
    for seed in range(80):
        program = generate_tight_program(random.Random(seed))
        solver = build_solver(backend, f"{program} #minimize {{ 2**K : not p(K), K = 0..7 }}.")
        try:
            atoms = solver.solve([], Deadline()).atoms
        except InputError:  # The program is recursive.
            continue
        expected = max(enumerate_answer_sets(program), key=lambda model: sum(2**bit for bit in model), default=None)
        assert (None if atoms is None else {bit for _, bit in atoms}) == expected, program
        compared_count += 1
    assert compared_count > 40


@on_every_solver
def test_solve_failed_assumptions_returns_core_and_forgets_them(backend):
    solver = build_solver(backend, "{ p(1..4) }. :- not p(1), not p(2).")
    assumptions = build_literals([1, 2, 3], truth=False)
    assert set(assumptions[:2]) <= set(solver.solve(assumptions, Deadline()).core) <= set(assumptions)
    assert solver.solve(build_literals([1, 3, 4], truth=False), Deadline()).atoms == [("p", 2)]


@on_every_family
def test_solve_positive_assumptions_hold_in_model_and_core(backend):
    solver = build_solver(backend, "1 { p(1..3) } 1.")
    assert solver.solve(build_literals([3], truth=True), Deadline()).atoms == [("p", 3)]
    assumptions = build_literals([1, 2], truth=True)
    assert solver.solve(assumptions, Deadline()).core == assumptions


@on_every_solver
def test_extend_program_nogoods_enumerate_models_by_priority(backend):
    program = "2 { p(1..4) } 2. #minimize { K@1 : p(K), K > 2 }. #minimize { 100*(5-K)@0 : p(K) }."
    solver = build_solver(backend, program)
    pairs = []
    while atoms := solver.solve([], Deadline()).atoms:
        pair = tuple(sorted(argument for _, argument in atoms))
        pairs.append(pair)
        solver.extend_program(ProgramIncrement(nogoods=[build_literals(pair, truth=True)], total_rule_estimate=0))

    def compute_costs(pair):
        return sum(argument for argument in pair if argument > 2), -sum(pair)

    assert pairs == sorted(itertools.combinations(range(1, 5), 2), key=compute_costs)


@on_every_solver
@pytest.mark.parametrize("objective", ["", "#minimize { 1,K : p(K) }."], ids=["decision", "optimization"])
def test_solve_expiring_deadline_returns_unknown(backend, objective):
    config = build_config(backend, RAMSEY_PROGRAM + objective)
    if config.backend.is_uninterruptible:
        pytest.skip("only killing its worker process stops this solver")
    solver = load_class(config.backend.solver_class)(config)
    solver.extend_program(ProgramIncrement(parts=["base"]))
    result = solver.solve([], Deadline(0.05))
    assert (result.status, result.atoms) == (SolverStatus.UNKNOWN, None)
    assert solver.statistics.constraints > 6000


@on_every_family
def test_capabilities_recursion_matches_behavior(backend):
    program = "{ p(0) }. p(1) :- p(0). p(1) :- p(2). p(2) :- p(1)."
    solver = build_solver(backend, program)
    if solver.capabilities.recursion:
        assert solver.solve(build_literals([0], truth=False), Deadline()).atoms == []
    else:
        with pytest.raises(InputError, match="asp"):
            solver.solve([], Deadline())


@pytest.mark.parametrize(
    "backend",
    ["asp:bb --opt-strategy=usc,k heuristic=Vsids", "mip presolve=false", "cpsat:lp num_workers=2", "sat elim=0"],
)
def test_solve_valid_solver_options_returns_optimum(backend):
    solver = build_solver(backend, "2 { p(1..4) }. #minimize { K : p(K) }.")
    assert sorted(solver.solve([], Deadline()).atoms) == [("p", 1), ("p", 2)]


@pytest.mark.parametrize(
    ("backend", "message"),
    [
        ("asp --no-such-option", "clingo rejects the options"),
        ("asp --opt-mode=ignore", "must not change clingo's --opt-mode"),
        ("mip no_such_option=1", "no_such_option=1 is not a valid option"),
        ("cpsat no_such_option=1", "no_such_option"),
        ("sat elim=x", "integer"),
        ("mip presolve", "NAME=VALUE"),
        ("sat:kissat404 quiet=1", "takes no options"),
    ],
)
def test_solve_invalid_solver_options_raises_input_error(backend, message):
    with closing(build_solver(backend, "{ p(1) }.")) as solver, pytest.raises(InputError, match=message):
        solver.solve([], Deadline())
