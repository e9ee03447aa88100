"""Enumeration of the models of a formula, projected on its first variables."""

import itertools

from pysat.solvers import Solver


def list_assignments(variable_count):
    return list(itertools.product(*([variable, -variable] for variable in range(1, variable_count + 1))))


def list_projected_models(formula, variable_count):
    if not all(formula.clauses):
        return []
    with Solver(bootstrap_with=formula.clauses) as solver:
        return [assignment for assignment in list_assignments(variable_count) if solver.solve(assignment)]
