"""The OR-Tools CP-SAT adapter: searches that stop at a deadline, the text format, and the "cpsat" backend.

CP-SAT numbers variables from 0 and negates variable i as -i - 1, so only positive DIMACS literals change.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence

# The module cp_model adds only a modeling layer to this one, and imports pandas for it.
from ortools.sat.python.cp_model_helper import (
    CpModelProto,
    CpSolverResponse,
    CpSolverStatus,
    SatParameters,
    SolveWrapper,
)
lazy from ortools.sat.python.cp_model import CpModel, CpSolver

from cpsolve.backends.interface import Answer, Capabilities, Report, SolverStatus
from cpsolve.compile.formula import AtMost, Formula, Term
from cpsolve.errors import InputError
from cpsolve.runtime.deadline import Deadline
from cpsolve.runtime.threads import run_interruptibly

# CP-SAT is not incremental, and callers solve many related models, so preprocessing has to be brief.
NO_PROBING_PARAMETERS = "cp_model_probing_level: 0 symmetry_level: 0"
_PARAMETERS_BY_VARIANT = {
    "core": "num_workers: 1 optimize_with_core: true linearization_level: 0 cp_model_presolve: false "
    "use_sat_inprocessing: false",
    "lp": "num_workers: 1 linearization_level: 2 max_presolve_iterations: 1",
    "portfolio": "num_workers: 8 interleave_search: true max_presolve_iterations: 1",
}
_STATUSES = {
    CpSolverStatus.OPTIMAL: SolverStatus.OPTIMAL,
    CpSolverStatus.FEASIBLE: SolverStatus.FEASIBLE,
    CpSolverStatus.INFEASIBLE: SolverStatus.UNSATISFIABLE,
    CpSolverStatus.UNKNOWN: SolverStatus.UNKNOWN,
}
_SEED_MODULUS = 2**31
_MAX_OBJECTIVE_WEIGHT = 2**61  # CP-SAT rejects an objective that may overflow its 64-bit integers.
_MIN_LINEAR_VALUE = -(2**62)
_BOUND_TOLERANCE = 1e-6


def solve_proto(
    model: CpModelProto, parameters_text: str, deadline: Deadline, on_lower_bound: Callable[[int], None] | None = None
) -> tuple[SolverStatus, CpSolverResponse]:
    """Solve `model` with the `SatParameters` in `parameters_text`, until `deadline` or Ctrl-C.

    Raises:
        InputError: CP-SAT rejects the model.
    """
    parameters = SatParameters()
    _configure_search(parameters, parameters_text, deadline)
    solver = SolveWrapper()
    solver.set_parameters(parameters)
    if on_lower_bound:
        solver.add_best_bound_callback(lambda bound: on_lower_bound(_round_lower_bound(bound)))
    response = run_interruptibly(lambda: solver.solve(model), solver.stop_search, deadline)
    return _read_status(response), response


def solve_model(model: CpModel, parameters_text: str, deadline: Deadline) -> tuple[SolverStatus, CpSolver]:
    """Solve like `solve_proto`, but return a `CpSolver`, which evaluates the expressions of the modeling layer."""
    solver = CpSolver()
    _configure_search(solver.parameters, parameters_text, deadline)
    run_interruptibly(lambda: solver.solve(model), solver.stop_search, deadline)
    return _read_status(solver.response_proto), solver


def validate_model(model: CpModel) -> None:
    """Raise an `InputError` with CP-SAT's reason if its validator rejects `model`."""
    reason = model.validate()
    if reason:
        raise _build_invalid_model_error(reason)


def _build_invalid_model_error(reason: str) -> InputError:
    return InputError(f"the CP-SAT model is invalid: {reason}")


def _configure_search(parameters: SatParameters, parameters_text: str, deadline: Deadline) -> None:
    parameters.merge_text_format(parameters_text)  # Unlike parsing, merging lets a field be repeated.
    parameters.max_time_in_seconds = deadline.remaining
    # CP-SAT's own handler would remove Python's, and abort the process on Ctrl-C outside the main thread.
    parameters.catch_sigint_signal = False


def _read_status(response: CpSolverResponse) -> SolverStatus:
    if response.status == CpSolverStatus.MODEL_INVALID:
        raise _build_invalid_model_error(response.solution_info)
    return _STATUSES[response.status]


def _round_lower_bound(bound: float) -> int:
    return max(0, math.floor(bound + _BOUND_TOLERANCE)) if math.isfinite(bound) else 0


class CpSatBackend:
    """The `Backend` that solves the accumulated model from scratch with CP-SAT on each call."""

    capabilities = Capabilities(pseudo_boolean=True, incremental=False)

    def __init__(self, solver: str | None, seed: int) -> None:
        """Select the parameters of the variant `solver`."""
        variant_parameters = _PARAMETERS_BY_VARIANT[solver or "core"]
        self._parameters_text = f"{variant_parameters} {NO_PROBING_PARAMETERS} random_seed: {seed % _SEED_MODULUS}"
        self._model = CpModelProto()
        self._variable_count = 0

    def set_options(self, options: Mapping[str, str]) -> None:
        """Override fields of `SatParameters`."""
        for name, value in options.items():
            if not SatParameters().parse_text_format(f"{name}: {value}"):
                raise InputError(f"the backend option {name}={value} is not a valid field of CP-SAT's SatParameters")
            self._parameters_text += f" {name}: {value}"

    def add(self, formula: Formula) -> None:
        """Append `formula` to the model."""
        self._model.merge_text_format(format_model(formula, self._variable_count))
        self._variable_count = formula.variables

    def solve(
        self, assumptions: Sequence[int], objective: Sequence[Term], deadline: Deadline, report: Report
    ) -> Answer:
        """Search as `Backend.solve` specifies."""
        if deadline.passed or sum(weight for _, weight in objective) >= _MAX_OBJECTIVE_WEIGHT:
            return Answer(finished=False)
        model = CpModelProto()
        model.copy_from(self._model)
        # Fixed literals propagate once, whereas CP-SAT's assumptions are decided again after every restart.
        model.merge_text_format(f"constraints {{ bool_and {{ literals: {encode_literals(assumptions)} }} }}")
        model.merge_text_format(format_objective(objective))
        status, response = solve_proto(
            model, self._parameters_text, deadline, lambda bound: report(Answer(finished=False, lower_bound=bound))
        )
        if not status.has_model:
            return Answer(finished=status.is_complete)
        true_variables = {variable for variable, value in enumerate(response.solution, start=1) if value}
        return Answer(status.is_complete, true_variables, _round_lower_bound(response.best_objective_bound))


def encode_literals(literals: Iterable[int]) -> list[int]:
    """Convert DIMACS literals to CP-SAT's."""
    return [literal - 1 if literal > 0 else literal for literal in literals]


def decode_literal(literal: int) -> int:
    """Convert a CP-SAT literal to a DIMACS literal."""
    return literal + 1 if literal >= 0 else literal


def format_model(formula: Formula, declared_variable_count: int = 0) -> str:
    """Return `formula` as a `CpModelProto` in text format, which is also the fastest way to load one.

    Args:
        formula: The clauses and pseudo-Boolean constraints.
        declared_variable_count: Number of variables that the receiving model has already.
    """
    variables = ["variables { domain: [0, 1] }"] * (formula.variables - declared_variable_count)
    clauses = [f"constraints{{bool_or{{literals:{encode_literals(clause)}}}}}" for clause in formula.clauses]
    return "\n".join([*variables, *clauses, *map(_format_at_most, formula.limits), ""])


def format_objective(objective: Sequence[Term]) -> str:
    """Return the `objective` field of a `CpModelProto` in text format, or "" if `objective` is empty."""
    if not objective:
        return ""
    expression, offset = _format_linear_expression(objective)
    return f"objective {{ {expression} offset: {offset} }}\n"


def _format_at_most(constraint: AtMost) -> str:
    expression, offset = _format_linear_expression(constraint.terms)
    condition = constraint.condition
    enforcement = "" if condition is None else f"enforcement_literal: {encode_literals([condition])}"
    domain = [_MIN_LINEAR_VALUE, constraint.bound - offset]
    return f"constraints {{ {enforcement} linear {{ {expression} domain: {domain} }} }}"


def _format_linear_expression(terms: Sequence[Term]) -> tuple[str, int]:
    """Return a weighted sum of literals as the text of a weighted sum of variables, and a constant offset."""
    variables = [abs(literal) - 1 for literal, _ in terms]
    coefficients = [weight if literal > 0 else -weight for literal, weight in terms]
    offset = sum(weight for literal, weight in terms if literal < 0)
    return f"vars: {variables} coeffs: {coefficients}", offset
