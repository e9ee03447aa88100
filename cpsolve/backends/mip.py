"""The "mip" backend: a 0-1 integer program for the HiGHS solver that SciPy ships."""

import itertools
import math
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, override

import numpy as np
from scipy.optimize import LinearConstraint, OptimizeWarning, milp
from scipy.sparse import coo_array

from cpsolve.backends.interface import Answer, Capabilities
from cpsolve.backends.one_shot import OneShotBackend, compute_cost
from cpsolve.compile.formula import AtMost, Formula, Term
from cpsolve.errors import InputError
from cpsolve.runtime.deadline import Deadline
from cpsolve.runtime.worker_process import SolverCrashError

# HiGHS computes in floating point. Its bound is reduced by this fraction of the total weight, so a large objective is
# proved optimal only by the exact decisions of `OneShotBackend`.
_RELATIVE_BOUND_TOLERANCE = 1e-7
_MAX_OBJECTIVE_COEFFICIENT = 2**20
_SEED_MODULUS = 2**31
_STATUS_OPTIMAL = 0
_STATUS_LIMIT_REACHED = 1
_STATUS_INFEASIBLE = 2


class MipBackend(OneShotBackend):
    """Solves clauses and pseudo-Boolean constraints as linear inequalities, by branch and cut."""

    capabilities = Capabilities(pseudo_boolean=True, incremental=False)

    def __init__(self, solver: str | None, seed: int) -> None:
        """Seed HiGHS, which is the only `solver`."""
        super().__init__("HiGHS")
        self._options: dict[str, Any] = {"mip_rel_gap": 0.0, "random_seed": seed % _SEED_MODULUS}

    def set_options(self, options: Mapping[str, str]) -> None:
        """Set options of HiGHS, or raise an `InputError` if it rejects one."""
        for name, text in options.items():
            self._options[name] = _parse_option_value(text)
            try:
                self.find_model(Formula(1, [[1]]), Deadline())
            except OptimizeWarning, AttributeError, TypeError, ValueError:
                raise InputError(f"the backend option {name}={text} is not a valid option of SciPy's HiGHS") from None

    @override
    def find_model(self, formula: Formula, deadline: Deadline) -> Answer:
        return self.find_optimum(formula, [], deadline)

    @override
    def find_optimum(self, formula: Formula, objective: Sequence[Term], deadline: Deadline) -> Answer:
        divisor = math.gcd(*(weight for _, weight in objective)) or 1
        unit = max(divisor, max((weight for _, weight in objective), default=0) // _MAX_OBJECTIVE_COEFFICIENT)
        costs = np.zeros(formula.variables)
        for literal, weight in objective:
            costs[abs(literal) - 1] += math.copysign(weight / unit, literal)
        constraints = [_convert_clauses(formula), *([_convert_limits(formula)] if formula.limits else [])]
        options = self._options | {"time_limit": deadline.remaining}
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", RuntimeWarning)  # SciPy announces each option that it passes on unchecked.
            warnings.simplefilter("error", OptimizeWarning)  # HiGHS has rejected an option.
            result = milp(costs, integrality=1, bounds=(0, 1), constraints=constraints, options=options)
        if result.status == _STATUS_INFEASIBLE:
            return Answer(finished=True)
        if result.status not in (_STATUS_OPTIMAL, _STATUS_LIMIT_REACHED):
            raise SolverCrashError(f"HiGHS failed: {result.message}")
        if result.x is None:
            return Answer(finished=False)
        model = set((np.flatnonzero(np.rint(result.x)) + 1).tolist())
        lower_bound = 0
        if result.mip_dual_bound is not None and math.isfinite(result.mip_dual_bound):
            offset = sum(weight for literal, weight in objective if literal < 0)
            tolerance = _RELATIVE_BOUND_TOLERANCE * sum(weight for _, weight in objective)
            lower_bound = max(0, math.ceil((result.mip_dual_bound * unit + offset - tolerance) / divisor) * divisor)
        cost = compute_cost(objective, model)
        return Answer(finished=lower_bound >= cost, model=model, lower_bound=min(lower_bound, cost))


def _parse_option_value(text: str) -> bool | int | float | str:
    for parse_number in (int, float):
        with suppress(ValueError):
            return parse_number(text)
    return {"true": True, "false": False}.get(text.lower(), text)


def _convert_clauses(formula: Formula) -> LinearConstraint:
    """Return for each clause the inequality that at least one of its literals is true."""
    literals = np.fromiter(itertools.chain.from_iterable(formula.clauses), np.int64)
    lengths = np.fromiter(map(len, formula.clauses), np.int64)
    matrix, constants = _build_linear_forms(literals, np.ones(len(literals)), lengths, formula.variables)
    return LinearConstraint(matrix, lb=1 - constants)


def _convert_limits(formula: Formula) -> LinearConstraint:
    constraints = list(map(_remove_condition, formula.limits))
    terms = np.array([term for constraint in constraints for term in constraint.terms], np.int64).reshape(-1, 2)
    lengths = np.array([len(constraint.terms) for constraint in constraints])
    matrix, constants = _build_linear_forms(terms[:, 0], terms[:, 1], lengths, formula.variables)
    return LinearConstraint(matrix, ub=np.array([constraint.bound for constraint in constraints]) - constants)


def _remove_condition(constraint: AtMost) -> AtMost:
    """Return the big-M form of `constraint`, whose bound is the total weight if its condition is false."""
    if constraint.condition is None:
        return constraint
    slack = max(0, sum(weight for _, weight in constraint.terms) - constraint.bound)
    return AtMost([*constraint.terms, (constraint.condition, slack)], constraint.bound + slack)


def _build_linear_forms(
    literals: np.ndarray, weights: np.ndarray, lengths: np.ndarray, variable_count: int
) -> tuple[coo_array, np.ndarray]:
    """Return weighted sums of literals as a matrix over the variables, and a constant for each sum.

    Args:
        literals: Shape (term_count,). The literals of all sums, concatenated.
        weights: Shape (term_count,).
        lengths: Shape (sum_count,). The number of terms of each sum.
        variable_count: The number of columns.
    """
    rows = np.repeat(np.arange(len(lengths)), lengths)
    matrix = coo_array((np.sign(literals) * weights, (rows, np.abs(literals) - 1)), (len(lengths), variable_count))
    return matrix, np.bincount(rows, weights * (literals < 0), len(lengths))
