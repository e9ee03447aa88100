"""Constraints as a propositional formula, solved with PySAT."""

import itertools
import reprlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from numbers import Integral
from typing import Any, override

lazy from pysat import formula as pysat_formula

from cpsolve.errors import InputError, LimitError, add_error_location
from cpsolve.model import Attributes
from cpsolve.model.validation import validate_count, validate_iterable, validate_list
from cpsolve.planning.binding import Binding, resolve_binding
from cpsolve.planning.constraints import Constraints, FeasibilitySolver
from cpsolve.runtime.deadline import Deadline
lazy from cpsolve.backends.pysat import SatSolver
lazy from cpsolve.compile.cardinality import lower_pseudo_boolean_constraints
lazy from cpsolve.compile.formula import AtMost, Formula

MAX_VARIABLES = 20_000_000


class Cnf(Constraints):
    """Constraints as clauses. A `Choice.solution` is a list with a literal for each variable of the formula.

    Args:
        clauses: A list of clauses in DIMACS literals, or any `pysat.formula.Formula`: a `CNF`, a `CNFPlus` with
            cardinality constraints, or a combination such as `first & ~second`.
        binding: `{attribute: {value: literal}}`.

    Raises:
        InputError: A clause or cardinality constraint is malformed, or `clauses` is a weighted formula.

    Example:
        >>> from cpsolve import parse_net
        >>> from cpsolve.planning import best_feasible
        >>> no_meat = Cnf([[-1], [1, 2]], {"main": {"meat": 1}})
        >>> best_feasible(parse_net("main: meat > fish"), no_meat)
        Choice(outcome={'main': 'fish'}, solution=[-1, 2])
    """

    def __init__(self, clauses: Iterable[Iterable[int]], binding: Binding) -> None:
        self.binding = binding
        self._at_most_constraints: list[AtMost] = []
        self._declared_variable_count = 0
        if not isinstance(clauses, list | tuple):  # A list needs no import of pysat.formula.
            clauses = self._unpack_pysat_formula(clauses)
        self.clauses = _validate_clauses(clauses)

    @override
    @contextmanager
    def open_solver(
        self, attributes: Attributes, fixed_codes: Mapping[int, int], deadline: Deadline
    ) -> Iterator[FeasibilitySolver]:
        bound_literals = resolve_binding(self.binding, attributes, fixed_codes, _validate_literal)
        user_variable_count = self._count_variables(bound_literals)
        with SatSolver(self.clauses) as sat_solver:
            variable_count = user_variable_count
            if self._at_most_constraints:
                lowered = Formula(variable_count, limits=list(self._at_most_constraints))
                lower_pseudo_boolean_constraints(lowered)
                sat_solver.add_clauses(lowered.clauses)
                variable_count = lowered.variables
            solver = SatFeasibilitySolver(sat_solver, user_variable_count, variable_count)
            solver.bind_values(attributes, bound_literals)
            yield solver

    def _unpack_pysat_formula(self, formula: Any) -> Any:
        """Return the clauses of `formula`, and store its other parts. Other objects are returned unchanged."""
        if isinstance(formula, pysat_formula.WCNF):
            raise InputError("Cnf takes hard clauses only, but got a WCNF; pass its attribute `hard`")
        if isinstance(formula, pysat_formula.CNFPlus):
            for index, constraint in enumerate(formula.atmosts):
                with add_error_location(f"cardinality constraint {index}"):
                    self._at_most_constraints.append(_validate_at_most(constraint))
        if isinstance(formula, pysat_formula.CNF):
            self._declared_variable_count = formula.nv
            return formula.clauses
        if isinstance(formula, pysat_formula.Formula):
            return _clausify_formula(formula, self.binding)
        return formula

    def _count_variables(self, bound_literals: Sequence[Mapping[int, int]]) -> int:
        literals = itertools.chain(
            itertools.chain.from_iterable(self.clauses),
            (literal for constraint in self._at_most_constraints for literal, _ in constraint.terms),
            (literal for literals_by_value in bound_literals for literal in literals_by_value.values()),
            [self._declared_variable_count],
        )
        variable_count = max(map(abs, literals))
        if variable_count > MAX_VARIABLES:
            raise LimitError(f"the formula has the variable {variable_count:,}; the limit is {MAX_VARIABLES:,}")
        return variable_count


class SatFeasibilitySolver(FeasibilitySolver):
    """A `FeasibilitySolver` on a `SatSolver`.

    Args:
        sat_solver: The solver, with the user's clauses.
        user_variable_count: The number of variables in a solution.
        variable_count: The highest variable in use, including auxiliary ones.
    """

    def __init__(self, sat_solver: SatSolver, user_variable_count: int = 0, variable_count: int = 0) -> None:
        self._sat_solver = sat_solver
        self._user_variable_count = user_variable_count
        self._variable_count = variable_count

    @override
    def add_variable(self) -> int:
        self._variable_count += 1
        return self._variable_count

    @override
    def add_clause(self, literals: Sequence[int]) -> None:
        self._sat_solver.add_clause(literals)

    @override
    def solve(self, assumptions: Sequence[int], deadline: Deadline) -> bool:
        return self._sat_solver.solve(assumptions, deadline)

    @override
    def get_core(self) -> Sequence[int]:
        return self._sat_solver.get_core()

    @override
    def find_solution(self, assumptions: Sequence[int], deadline: Deadline) -> Any:
        self._sat_solver.solve(assumptions, deadline)
        model = self._sat_solver.get_model()[: self._user_variable_count]
        unused_variables = range(len(model) + 1, self._user_variable_count + 1)
        return model + [-variable for variable in unused_variables]


def _clausify_formula(formula: Any, binding: Binding) -> list[list[int]]:
    """Return PySAT's Tseitin encoding of a compound formula, which only iteration yields completely."""
    try:
        # PySAT numbers its auxiliary variables from a global pool, which knows neither the variables that only the
        # binding has nor those that `CNF.append` added.
        atoms = formula.atoms()
        reserved = [atom for atom in atoms if isinstance(atom, int)]
        # Reserving more would change the numbers that the pool has yet to give to named atoms.
        if all(isinstance(atom, int) or atom.name for atom in atoms):
            reserved += _list_bound_variables(binding)
        pysat_formula.Formula.export_vpool().occupy(1, max(reserved, default=0))
        return list(formula)
    except (pysat_formula.FormulaError, IndexError, RecursionError) as error:
        raise InputError(f"PySAT cannot convert the {type(formula).__name__} formula to clauses: {error!r}") from None


def _list_bound_variables(binding: Binding) -> list[int]:
    """Return the variables in `binding`, skipping the malformed entries that `resolve_binding` reports later."""
    entries = binding.values() if isinstance(binding, Mapping) else ()
    targets = [target for entry in entries if isinstance(entry, Mapping) for target in entry.values()]
    variables = [abs(int(target)) for target in targets if isinstance(target, Integral)]
    return [variable for variable in variables if variable <= MAX_VARIABLES]


def _validate_clauses(clauses: object) -> list[list[int]]:
    validated = []
    for index, clause in enumerate(validate_iterable(clauses, "the CNF")):
        try:
            validated.append([_validate_literal(literal) for literal in clause])
        except InputError as error:
            raise InputError(f"clause {index}: {error}") from None
        except TypeError:
            raise InputError(f"clause {index}: a clause must be a list, not {reprlib.repr(clause)}") from None
    return validated


def _validate_at_most(constraint: object) -> AtMost:
    """Convert an entry of `CNFPlus.atmosts`, which is [literals, bound] or [literals, bound, weights]."""
    fields = validate_list(constraint, "it")
    if len(fields) not in (2, 3) or not isinstance(fields[1], Integral):
        raise InputError(f"it must be [literals, bound] or [literals, bound, weights], not {reprlib.repr(constraint)}")
    literals = [_validate_literal(literal) for literal in validate_list(fields[0], "its literals")]
    weights = validate_list(fields[2], "its weights") if len(fields) == 3 else []
    weights = [validate_count(weight, "a weight") for weight in weights] or [1] * len(literals)
    if len(weights) != len(literals):
        raise InputError(f"it has {len(literals)} literals but {len(weights)} weights")
    return AtMost(list(zip(literals, weights)), int(fields[1]))


def _validate_literal(literal: Any) -> int:
    if type(literal) is int and literal:  # The abstract type test is ten times slower.
        return literal
    if isinstance(literal, bool) or not isinstance(literal, Integral) or not literal:
        raise InputError(f"a literal must be a whole number other than 0, not {reprlib.repr(literal)}")
    return int(literal)
