"""Baselines for the planted workloads of `cpsolve.datasets`: the plain PySAT scripts that a user would write."""

import itertools

import numpy as np
lazy from pysat.examples.rc2 import RC2
lazy from pysat.formula import WCNF
lazy from pysat.solvers import Solver


def build_weak_clauses(better, worse):
    """Return one clause for each pair: some attribute that differs prefers its value in `better`."""
    pair_indices, attributes = np.nonzero(better != worse)
    literals = np.where(better[pair_indices, attributes] == 1, attributes + 1, -attributes - 1).tolist()
    clause_ends = np.cumsum(np.bincount(pair_indices, minlength=len(better))).tolist()
    return [literals[start:end] for start, end in itertools.pairwise([0, *clause_ends])]


def solve_with_plain_sat(better, worse):
    """Decide with CaDiCaL whether a separable net satisfies all pairs under the weak semantics."""
    with Solver(name="cadical195", bootstrap_with=build_weak_clauses(better, worse)) as solver:
        return solver.solve()


def minimize_with_plain_rc2(better, worse):
    """Compute with RC2 the minimum number of pairs that a separable net violates under the weak semantics."""
    formula = WCNF()
    for clause in build_weak_clauses(better, worse):
        formula.append(clause, weight=1)
    with RC2(formula) as solver:
        solver.compute()
        return solver.cost
