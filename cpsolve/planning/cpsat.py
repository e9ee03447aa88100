"""Constraints as an OR-Tools CP-SAT model."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from numbers import Integral
from typing import Any, override

lazy from ortools.sat.python import cp_model

from cpsolve.errors import BackendError, InputError
from cpsolve.model import Attributes
from cpsolve.planning.binding import Binding, resolve_binding
from cpsolve.planning.constraints import Constraints, FeasibilitySolver
from cpsolve.runtime.deadline import Deadline, DeadlineExceededError
lazy from cpsolve.backends import cpsat as cpsat_adapter
lazy from cpsolve.backends.interface import SolverStatus

FIRST_ATTEMPT_DETERMINISTIC_SECONDS = 0.5


class CpSat(Constraints):
    """Constraints as a `CpModel`. A `Choice.solution` is a `CpSolver`, whose `value` reads the model's variables.

    The model's own objective, if it has one, chooses among the solutions that have the outcome.

    Args:
        model: The model. Its assumptions are treated as constraints.
        binding: For each attribute, either `{value: literal}`, or `(integer_variable, {value: number})`, or an integer
            variable alone if the attribute's values are whole numbers.

    Raises:
        InputError: `model` is not a `CpModel`.

    Example:
        >>> from cpsolve import parse_net
        >>> from cpsolve.planning import best_feasible
        >>> model = cp_model.CpModel()
        >>> days = model.new_int_var(1, 2, "days")
        >>> best_feasible(parse_net("days: 3 > 2 > 1"), CpSat(model, {"days": days})).solution.value(days)
        2
    """

    def __init__(self, model: cp_model.CpModel, binding: Binding) -> None:
        if not isinstance(model, cp_model.CpModel):
            raise InputError(f"CpSat takes a CpModel as its model, not a {type(model).__name__}")
        self.model = model
        self.binding = binding

    @override
    @contextmanager
    def open_solver(
        self, attributes: Attributes, fixed_codes: Mapping[int, int], deadline: Deadline
    ) -> Iterator[FeasibilitySolver]:
        cpsat_adapter.validate_model(self.model)
        solver = _CpSatFeasibilitySolver(self.model)
        bound_literals = resolve_binding(self.binding, attributes, fixed_codes, solver.convert_target, _expand_entry)
        solver.bind_values(attributes, bound_literals)
        yield solver


def _expand_entry(entry: Any, domain: Sequence[str]) -> Any:
    """Convert the two shorthands for an integer variable to `{value: (variable, number)}`."""
    if isinstance(entry, Mapping):
        return entry
    if isinstance(entry, tuple | list) and len(entry) == 2 and isinstance(entry[1], Mapping):
        variable, numbers_by_value = entry
        return {value: (variable, number) for value, number in numbers_by_value.items()}
    try:
        return {value: (entry, int(value)) for value in domain}
    except ValueError:
        raise InputError("write {value: literal} or (variable, {value: number}), to say what each value is") from None


class _CpSatFeasibilitySolver(FeasibilitySolver):
    """Solves a copy of the user's model from scratch on each call, because CP-SAT is not incremental."""

    def __init__(self, user_model: cp_model.CpModel) -> None:
        self._user_model = user_model
        self._model = user_model.clone()
        for literal in user_model.proto.assumptions:
            self._model.proto.constraints.add().bool_or.literals.append(literal)
        self._model.clear_assumptions()
        self._core: Sequence[int] = []

    def convert_target(self, target: Any) -> int:
        """Return the literal for a Boolean literal of the user's model, or for a pair of a variable and a number."""
        is_equality = isinstance(target, tuple) and len(target) == 2
        operand = target[0] if is_equality else target
        is_negated = isinstance(operand, cp_model.NotBooleanVariable)
        variable = ~operand if is_negated else operand
        if not isinstance(variable, cp_model.IntVar) or variable.model_proto is not self._user_model.proto:
            raise InputError(f"{operand!r} is not a variable of this model")
        if not is_equality:
            if not variable.is_boolean:
                raise InputError(f"{variable.name!r} is not Boolean; write (variable, {{value: number}})")
            return cpsat_adapter.decode_literal(operand.index)
        number = target[1]
        if not isinstance(number, Integral):
            raise InputError(f"the value of {variable.name!r} must be a whole number, not {number!r}")
        return self._reify_equality(variable.index, 1 - int(number) if is_negated else int(number))

    @override
    def add_variable(self) -> int:
        return cpsat_adapter.decode_literal(self._model.new_bool_var("").index)

    @override
    def add_clause(self, literals: Sequence[int]) -> None:
        self._model.proto.constraints.add().bool_or.literals.extend(cpsat_adapter.encode_literals(literals))

    @override
    def solve(self, assumptions: Sequence[int], deadline: Deadline) -> bool:
        # Only a single worker returns a core, and most calls are faster than presolving would be.
        parameters = (
            f"num_workers: 1 cp_model_presolve: false {cpsat_adapter.NO_PROBING_PARAMETERS} "
            f"max_deterministic_time: {FIRST_ATTEMPT_DETERMINISTIC_SECONDS}"
        )
        deadline.check()
        model = self._model.clone()
        model.clear_objective()
        model.proto.assumptions.extend(cpsat_adapter.encode_literals(assumptions))
        status, response = cpsat_adapter.solve_proto(model.proto, parameters, deadline)
        self._core = list(map(cpsat_adapter.decode_literal, response.sufficient_assumptions_for_infeasibility))
        if status is SolverStatus.UNKNOWN:
            model = self._fix_literals(assumptions)
            model.clear_objective()
            status, _ = _solve_to_completion(model, deadline)
            self._core = assumptions
        return status.has_model

    @override
    def get_core(self) -> Sequence[int]:
        return self._core

    @override
    def find_solution(self, assumptions: Sequence[int], deadline: Deadline) -> Any:
        status, solver = _solve_to_completion(self._fix_literals(assumptions), deadline)
        if not status.has_model:
            raise BackendError("CP-SAT returned INFEASIBLE for an outcome that it had found feasible")
        return solver

    def _reify_equality(self, variable_index: int, number: int) -> int:
        variable = self._model.get_int_var_from_proto_index(variable_index)
        indicator = self._model.new_bool_var("")
        domain_bounds = list(variable.proto.domain)
        if domain_bounds[0] <= number <= domain_bounds[-1]:
            self._model.add(variable == number).only_enforce_if(indicator)
            self._model.add(variable != number).only_enforce_if(~indicator)
        else:  # The number may not even fit CP-SAT's 64 bits.
            self._model.add_bool_or([~indicator])
        return cpsat_adapter.decode_literal(indicator.index)

    def _fix_literals(self, literals: Sequence[int]) -> cp_model.CpModel:
        """Return a copy of the model in which `literals` are true."""
        model = self._model.clone()
        model.proto.constraints.add().bool_and.literals.extend(cpsat_adapter.encode_literals(literals))
        return model


def _solve_to_completion(model: cp_model.CpModel, deadline: Deadline) -> tuple[SolverStatus, cp_model.CpSolver]:
    """Solve with CP-SAT's default parameters, which use all cores, or raise `DeadlineExceededError`."""
    deadline.check()
    status, solver = cpsat_adapter.solve_model(model, "", deadline)
    if not status.is_complete:
        raise DeadlineExceededError(
            f"CP-SAT stopped at a time or memory limit with the status {status.name}; raise time_limit"
        )
    return status, solver
