"""Anytime MaxSAT with PySAT's core-guided solver RC2."""

import math
from collections.abc import Mapping, Sequence
from typing import override

from pysat.examples.rc2 import RC2Stratified
from pysat.formula import WCNF

from cpsolve.backends.interface import Answer, Report
from cpsolve.backends.pysat import configure_solver, select_true_variables, solve_before_deadline, solve_one_slice
from cpsolve.compile.formula import Formula, Term
from cpsolve.runtime.deadline import Deadline, DeadlineExceededError
from cpsolve.runtime.threads import run_cooperatively


def minimize_with_rc2(
    formula: Formula,
    assumptions: Sequence[int],
    objective: Sequence[Term],
    solver_name: str,
    options: Mapping[str, int],
    deadline: Deadline,
    report: Report,
) -> Answer:
    """Minimize a non-empty `objective` over the clauses of `formula`, as `Backend.solve` specifies."""
    wcnf = WCNF()
    wcnf.soft = [[-literal] for literal, _ in objective]
    wcnf.wght = [weight for _, weight in objective]
    wcnf.nv = formula.variables

    def run_rc2(thread_deadline: Deadline) -> Answer:
        with _AnytimeRC2(wcnf, objective, solver_name, thread_deadline, report) as rc2:
            configure_solver(rc2.oracle, options)
            rc2.oracle.append_formula(formula.clauses + [[literal] for literal in assumptions])
            return rc2.minimize_objective()

    # One thread for the whole search saves one for each oracle call.
    return run_cooperatively(run_rc2, deadline)


class _AnytimeRC2(RC2Stratified):
    """Reports each model and bound, and stops by an exception.

    RC2's own interrupt can be mistaken for an unsatisfiable oracle call, which makes `cost` an invalid lower bound.
    """

    def __init__(
        self, wcnf: WCNF, objective: Sequence[Term], solver_name: str, deadline: Deadline, report: Report
    ) -> None:
        super().__init__(wcnf, solver=solver_name, exhaust=True, minz=True)
        self._objective = objective
        self._solver_name = solver_name
        self._deadline = deadline
        self._report = report
        self._is_minimizing_core = False
        self._best_cost = math.inf
        self._best_model: set[int] | None = None

    def minimize_objective(self) -> Answer:
        """Return the optimum or, at the deadline, the best model and bound so far."""
        try:
            # Solve the hard clauses first, because RC2 may otherwise see no model before the optimal one.
            model = self.compute() if self._call_oracle() else None
        except DeadlineExceededError:
            return Answer(finished=False, model=self._best_model, lower_bound=self.cost)
        if model is None:
            return Answer(finished=True)
        return Answer(finished=True, model=select_true_variables(model), lower_bound=self.cost)

    @override
    def minimize_core(self) -> None:
        self._is_minimizing_core = True
        super().minimize_core()
        self._is_minimizing_core = False

    @override
    def process_core(self) -> None:
        super().process_core()
        self._report(Answer(finished=False, lower_bound=self.cost))

    @override
    def _call_oracle(self, assumptions: Sequence[int] = (), expect_interrupt: bool = False) -> bool | None:
        if self._is_minimizing_core:
            return solve_one_slice(self.oracle, list(assumptions), self._deadline)
        is_satisfiable = solve_before_deadline(self.oracle, self._solver_name, list(assumptions), self._deadline)
        if is_satisfiable:
            self._record_model(select_true_variables(self.oracle.get_model() or ()))
        return is_satisfiable

    def _record_model(self, true_variables: set[int]) -> None:
        cost = sum(weight for literal, weight in self._objective if (abs(literal) in true_variables) == (literal > 0))
        if cost < self._best_cost:
            self._best_cost = cost
            self._best_model = true_variables
            self._report(Answer(finished=False, model=true_variables))
