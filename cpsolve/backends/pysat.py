"""The PySAT adapter: `SatSolver` is an incremental SAT solver with a deadline, and `SatBackend` the "sat" backend."""

import threading
from collections.abc import Iterable, Mapping, Sequence
from typing import Self

from pysat.solvers import Solver

from cpsolve.backends.interface import Answer, Capabilities, Report
from cpsolve.compile.formula import Formula, Term
from cpsolve.errors import InputError
from cpsolve.runtime.deadline import Deadline, DeadlineExceededError
from cpsolve.runtime.threads import run_cooperatively, run_interruptibly
lazy from cpsolve.backends.maxsat import minimize_with_rc2

CONFLICTS_PER_SLICE = 2_000
# CaDiCaL ignores `interrupt`, and Glucose may notice it seconds late.
_INTERRUPTIBLE_SOLVER = "minisat22"
_NO_BUDGET = -1
_CONFIGURABLE_SOLVERS = ("cadical153", "cadical195", "cadical300")
# CaDiCaL's defaults suit one long search. CEGAR makes many short ones, each of which ends near the last model.
_DECISION_OPTIONS = {
    "cadical195": {
        "phase": 0,  # Start from the empty graph.
        "reverse": 1,  # Branch first on the earliest variables, which describe the net.
        "lucky": 0,  # This and the next three options would overwrite the saved phases.
        "rephase": 0,
        "walk": 0,
        "target": 0,
        "stabilizeonly": 1,  # Restart rarely, since each restart propagates the assumptions again.
        "inprocessing": 0,  # The next increment would restore the eliminated variables.
        "chrono": 0,
        "bumpreason": 0,
    }
}


class SatSolver:
    """An incremental SAT solver that stops at a deadline and on Ctrl-C. Literals are as in DIMACS.

    Example:
        >>> with SatSolver([[1, 2], [-1]]) as solver:
        ...     solver.solve([], Deadline()), solver.get_model(), solver.solve([-2], Deadline()), solver.get_core()
        (True, [-1, 2], False, [-2])
    """

    def __init__(
        self,
        clauses: Iterable[Sequence[int]] = (),
        name: str = _INTERRUPTIBLE_SOLVER,
        options: Mapping[str, int] | None = None,
    ) -> None:
        """Create the PySAT solver `name`, set the CaDiCaL `options`, and add `clauses`."""
        self._name = name
        self._solver = Solver(name=name)
        configure_solver(self._solver, options or {})
        self.add_clauses(clauses)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception_info: object) -> None:
        self.close()

    def add_clause(self, literals: Sequence[int]) -> None:
        """Add the disjunction of `literals`."""
        self._solver.add_clause(literals)

    def add_clauses(self, clauses: Iterable[Sequence[int]]) -> None:
        """Add each of `clauses`."""
        self._solver.append_formula(clauses)

    def solve(self, assumptions: Sequence[int], deadline: Deadline) -> bool:
        """Return whether the clauses are satisfiable under `assumptions`, or raise `DeadlineExceededError`."""
        return solve_before_deadline(self._solver, self._name, assumptions, deadline)

    def get_model(self) -> list[int]:
        """Return the literals of the last model, up to the highest variable that the solver has seen."""
        return self._solver.get_model() or []

    def get_core(self) -> list[int]:
        """Return an unsatisfiable subset of the assumptions of the last search, which found no model."""
        return self._solver.get_core() or []

    def close(self) -> None:
        """Free the native solver."""
        self._solver.delete()


class SatBackend:
    """The `Backend` that runs a CDCL solver, and RC2 on top of it if there is an objective."""

    capabilities = Capabilities()

    def __init__(self, solver: str | None, seed: int) -> None:
        """Select the PySAT solver named `solver`. PySAT takes no `seed`."""
        self._solver_name = solver or _INTERRUPTIBLE_SOLVER
        self._solver: SatSolver | None = None
        self._formula = Formula()
        self._loaded_clause_count = 0
        self._options: dict[str, int] = {}

    def set_options(self, options: Mapping[str, str]) -> None:
        """Set options of CaDiCaL, whose values are integers."""
        if self._solver_name not in _CONFIGURABLE_SOLVERS:
            raise InputError(f"{self._solver_name} takes no options; only {', '.join(_CONFIGURABLE_SOLVERS)} do")
        for name, value in options.items():
            try:
                self._options[name] = int(value)
            except ValueError:
                raise InputError(f"the backend option {name} must be an integer, not {value!r}") from None

    def add(self, formula: Formula) -> None:
        """Store the clauses of `formula` for the next search."""
        self._formula.clauses += formula.clauses
        self._formula.variables = formula.variables

    def solve(
        self, assumptions: Sequence[int], objective: Sequence[Term], deadline: Deadline, report: Report
    ) -> Answer:
        """Search as `Backend.solve` specifies."""
        if not all(self._formula.clauses[self._loaded_clause_count :]):  # Some PySAT solvers fail on an empty clause.
            return Answer(finished=True, core=[])
        if objective:
            return minimize_with_rc2(
                self._formula, assumptions, objective, self._solver_name, self._options, deadline, report
            )
        try:
            return self._find_model(assumptions, deadline)
        except DeadlineExceededError:
            return Answer(finished=False)

    def _find_model(self, assumptions: Sequence[int], deadline: Deadline) -> Answer:
        if self._solver is None:
            self._solver = SatSolver(
                name=self._solver_name, options=_DECISION_OPTIONS.get(self._solver_name, {}) | self._options
            )
        self._solver.add_clauses(self._formula.clauses[self._loaded_clause_count :])
        self._loaded_clause_count = len(self._formula.clauses)
        if self._solver.solve(assumptions, deadline):
            return Answer(finished=True, model=select_true_variables(self._solver.get_model()))
        return Answer(finished=True, core=self._solver.get_core())


def configure_solver(solver: Solver, options: Mapping[str, int]) -> None:
    """Set CaDiCaL's `options` on a `solver` that has no clause yet. CaDiCaL ignores unknown names."""
    if options:
        solver.configure(dict(options))


def solve_before_deadline(solver: Solver, name: str, assumptions: Sequence[int], deadline: Deadline) -> bool:
    """Return whether `solver`, the PySAT solver `name`, has a model under `assumptions`.

    Raises:
        DeadlineExceededError: `deadline` expired first. The solver can be used again.
    """
    if name == _INTERRUPTIBLE_SOLVER:
        return _solve_with_interrupt(solver, assumptions, deadline)
    if threading.current_thread() is not threading.main_thread():
        return _solve_in_slices(solver, assumptions, deadline)
    # On the main thread, PySAT would take over SIGINT and leave it blocked after Ctrl-C.
    return run_cooperatively(lambda thread_deadline: _solve_in_slices(solver, assumptions, thread_deadline), deadline)


def solve_one_slice(solver: Solver, assumptions: Sequence[int], deadline: Deadline) -> bool | None:
    """Search for `CONFLICTS_PER_SLICE` conflicts, and return None if that does not decide the formula."""
    deadline.check()
    solver.conf_budget(CONFLICTS_PER_SLICE)
    return solver.solve_limited(assumptions, expect_interrupt=True)  # `expect_interrupt` releases the GIL.


def select_true_variables(model: Iterable[int]) -> set[int]:
    """Return the variables of the positive literals in `model`."""
    return {literal for literal in model if literal > 0}


def _solve_in_slices(solver: Solver, assumptions: Sequence[int], deadline: Deadline) -> bool:
    while True:
        is_satisfiable = solve_one_slice(solver, assumptions, deadline)
        if is_satisfiable is not None:
            return is_satisfiable


def _solve_with_interrupt(solver: Solver, assumptions: Sequence[int], deadline: Deadline) -> bool:
    """Search without slices, each of which would reset the restart schedule."""
    is_satisfiable = solve_one_slice(solver, assumptions, deadline)  # Most searches end here, and need no thread.
    if is_satisfiable is None:
        solver.conf_budget(_NO_BUDGET)
        is_satisfiable = run_interruptibly(
            lambda: solver.solve_limited(assumptions, expect_interrupt=True), solver.interrupt, deadline
        )
        solver.clear_interrupt()
    if is_satisfiable is None:
        raise DeadlineExceededError("the time limit ended the SAT solver's search; raise time_limit")
    return is_satisfiable
