"""PySAT, CP-SAT and clingo, called directly on the text of an exported file."""

from typing import NamedTuple

import clingo
from ortools.sat.python import cp_model
from pysat.examples.rc2 import RC2
from pysat.formula import CNF, WCNF
from pysat.solvers import Solver

from cpsolve import Comparisons

WEIGHTED_FORMATS = ["wcnf", "cpsat", "asp"]
FORMATS = ["cnf", *WEIGHTED_FORMATS]
DINNER = Comparisons.from_dict(
    {
        "attributes": {"main": ["meat", "fish"], "wine": ["red", "white"]},
        "comparisons": [
            {"better": ["meat", "red"], "worse": ["meat", "white"], "weight": 3},
            {"better": ["fish", "white"], "worse": ["fish", "red"]},
            {"better": ["fish", "white"], "worse": ["fish", "red"]},
        ],
    }
)


class Optimum(NamedTuple):
    cost: int
    model: list


def solve_cnf(text):
    with Solver(bootstrap_with=CNF(from_string=text)) as solver:
        return Optimum(0, solver.get_model()) if solver.solve() else None


def solve_wcnf(text):
    with RC2(WCNF(from_string=text)) as solver:
        model = solver.compute()
        return None if model is None else Optimum(solver.cost, model)


def run_cpsat(text):
    model = cp_model.CpModel()
    assert model.proto.parse_text_format(text)
    solver = cp_model.CpSolver()
    solver.parameters.num_workers = 1
    solver.parameters.catch_sigint_signal = False
    solver.parameters.optimize_with_core = True
    solver.parameters.linearization_level = 0
    solver.solve(model)
    return solver.response_proto


def solve_cpsat(text):
    response = run_cpsat(text)
    if response.status == cp_model.INFEASIBLE:
        return None
    assert response.status == cp_model.OPTIMAL
    return Optimum(round(response.objective_value), [index for index, value in enumerate(response.solution) if value])


def solve_asp(text):
    control = clingo.Control(["--warn=none", "--opt-strategy=usc"])
    control.add(text)
    control.ground()
    models = [None]
    control.solve(on_model=lambda model: models.append(Optimum(sum(model.cost), list(model.symbols(shown=True)))))
    return models[-1]


def solve_externally(text, export_format):
    """Return the optimum, or None if there is no model."""
    return {"cnf": solve_cnf, "wcnf": solve_wcnf, "cpsat": solve_cpsat, "asp": solve_asp}[export_format](text)
