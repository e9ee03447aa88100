"""The backend "sat:kissat404".

PySAT's Kissat ignores assumptions, aborts the process on a second call, and cannot be interrupted. So each decision
gets a new solver, in a worker process.
"""

from typing import override

from pysat.solvers import Solver

from cpsolve.backends.interface import Answer
from cpsolve.backends.one_shot import OneShotBackend
from cpsolve.backends.pysat import select_true_variables
from cpsolve.compile.formula import Formula
from cpsolve.runtime.deadline import Deadline


class KissatBackend(OneShotBackend):
    """Decides each formula with a new Kissat solver."""

    def __init__(self, solver: str | None, seed: int) -> None:
        """Select the PySAT solver named `solver`. PySAT takes no `seed`."""
        super().__init__("Kissat")
        self._solver_name = solver

    @override
    def find_model(self, formula: Formula, deadline: Deadline) -> Answer:
        with Solver(name=self._solver_name, bootstrap_with=formula.clauses) as solver:
            model = select_true_variables(solver.get_model()) if solver.solve() else None
        return Answer(finished=True, model=model)
