"""Constraints as an answer set program for clingo."""

import os
import re
import reprlib
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, override

lazy import clingo

from cpsolve.errors import BackendError, InputError, build_unknown_name_error
from cpsolve.model import Attributes
from cpsolve.model.validation import validate_iterable
from cpsolve.planning.binding import Binding, resolve_binding
from cpsolve.planning.constraints import Constraints, FeasibilitySolver
from cpsolve.runtime.deadline import Deadline, DeadlineExceededError
lazy from cpsolve.backends.clingo import ClingoSolver
lazy from cpsolve.backends.interface import SolverStatus
lazy from cpsolve.planning import asp_program

FIRST_ATTEMPT_CONFLICTS = 2_000
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,9}")
_IDENTIFIER = re.compile(r"(?!not$)_*[a-z][A-Za-z0-9_']*")


class Asp(Constraints):
    """Constraints as a clingo program. A `Choice.solution` is the sorted list of an answer set's shown symbols.

    The program's own `#minimize` chooses among the answer sets that have the outcome. The program is grounded when a
    search starts, and clingo's messages are then issued as warnings.

    Args:
        program: The program's text, the `Path` of its file, or a list of those. All rules must be in the `base` part.
        binding: `{attribute: {value: atom}}`, with each atom as text or as a `clingo.Symbol`. By default, the value
            `red` of `wine` is the atom `wine(red)`, and `Dry red` is `wine("Dry red")`.
        arguments: clingo's options, such as `["-c", "n=5"]`.

    Raises:
        InputError: `program` or `arguments` has another type.

    Example:
        >>> from cpsolve import parse_net
        >>> from cpsolve.planning import best_feasible
        >>> menu = Asp("1 { main(meat; fish) } 1. :- main(meat).")
        >>> print(*best_feasible(parse_net("main: meat > fish"), menu).solution)
        main(fish)
    """

    def __init__(
        self,
        program: asp_program.Source | Sequence[asp_program.Source],
        binding: Binding | None = None,
        arguments: Sequence[str] = (),
    ) -> None:
        self.sources: list[Any] = list(program) if isinstance(program, list | tuple) else [program]
        for source in self.sources:
            if not isinstance(source, str | os.PathLike):
                raise InputError(f"Asp takes a program's text or the Path of its file, not a {type(source).__name__}")
        self.binding = binding
        self.arguments = validate_iterable(arguments, "arguments")
        for argument in self.arguments:
            if not isinstance(argument, str) or not argument.isprintable():
                raise InputError(f"each item of arguments must be printable text, not {reprlib.repr(argument)}")

    @override
    @contextmanager
    def open_solver(
        self, attributes: Attributes, fixed_codes: Mapping[int, int], deadline: Deadline
    ) -> Iterator[FeasibilitySolver]:
        control, observer = asp_program.ground_program(self.sources, self.arguments, deadline)
        solver = _AspFeasibilitySolver(control, observer.false_externals)
        # The user's heuristics and search options would override the decision order that `DomainHeuristic` needs.
        if not (observer.has_heuristic or asp_program.has_search_options(self.arguments)):
            solver.branching = solver
        binding = self.binding
        if binding is None:
            binding = _build_default_binding(attributes, fixed_codes, {name for name, _, _ in solver.signatures})
        solver.bind_values(attributes, resolve_binding(binding, attributes, fixed_codes, solver.convert_target))
        try:
            yield solver
        finally:
            solver.branching = None  # Without the reference cycle, the ground program is freed at once.


def _build_default_binding(attributes: Attributes, fixed_codes: Mapping[int, int], predicates: set[str]) -> Binding:
    return {
        name: {value: clingo.Function(name, [_convert_value(value)]) for value in domain}
        for attribute, (name, domain) in enumerate(attributes.items())
        if name in predicates or attribute not in fixed_codes
    }


def _convert_value(value: str) -> clingo.Symbol:
    if _INTEGER.fullmatch(value) and int(value) in asp_program.INTEGER_RANGE:
        return clingo.Number(int(value))
    return clingo.Function(value) if _IDENTIFIER.fullmatch(value) else clingo.String(value)


class _AspFeasibilitySolver(FeasibilitySolver):
    """A `FeasibilitySolver` and `BranchingControl` over clingo's program literals.

    Args:
        control: The ground program.
        false_externals: The program atoms of its `#external` atoms that are false.
    """

    max_preferred_literals = 2**15 - 1  # clingo stores a heuristic level in 16 bits.

    def __init__(self, control: clingo.Control, false_externals: set[int]) -> None:
        self.signatures = set(control.symbolic_atoms.signatures)
        self._control = control
        self._false_externals = false_externals
        self._solver = ClingoSolver(control)
        configuration: Any = control.configuration
        self._solve_options = configuration.solve
        self._search_options = configuration.solver
        self._default_heuristic = self._search_options.heuristic
        # The user's enumeration options would change what a search means.
        self._solve_options.enum_mode = "auto"
        self._solve_options.project = "no"
        self._solve_options.opt_stop = "no"
        self._solve_options.solve_limit = "umax"
        self._set_optimization(is_enabled=False)
        # The backend stays open until the next search, because each opening starts a new solving step.
        self._backend_context = ExitStack()
        self._backend: clingo.Backend | None = None
        self._assumptions: Sequence[int] = []

    def convert_target(self, target: Any) -> int:
        """Return the literal of an atom that is given as text or as a symbol."""
        symbol = asp_program.parse_atom(target) if isinstance(target, str) else target
        if not isinstance(symbol, clingo.Symbol) or symbol.type != clingo.SymbolType.Function:
            raise InputError(f"{target!r} is not a ground atom")
        arity = len(symbol.arguments)
        if (symbol.name, arity, symbol.positive) not in self.signatures:
            predicates = sorted(f"{name}/{known_arity}" for name, known_arity, _ in self.signatures)
            raise build_unknown_name_error("predicate", f"{symbol.name}/{arity}", predicates)
        atom = self._control.symbolic_atoms[symbol]
        literal = 0 if atom is None else atom.literal
        if literal in self._false_externals:
            warnings.warn(f"the #external atom {symbol} is false unless it is declared [free]", stacklevel=1)
        if not literal:
            warnings.warn(f"the program cannot derive {symbol}, so that value is infeasible", stacklevel=1)
            literal = self.add_variable()
            self.add_clause([-literal])
        return literal

    @override
    def add_variable(self) -> int:
        backend = self._open_backend()
        atom = backend.add_atom()
        backend.add_rule([atom], choice=True)
        return atom

    @override
    def add_clause(self, literals: Sequence[int]) -> None:
        self._open_backend().add_rule([], [-literal for literal in literals])

    @override
    def solve(self, assumptions: Sequence[int], deadline: Deadline) -> bool:
        self._assumptions = assumptions
        return self._solve_to_completion(assumptions, deadline).has_model

    @override
    def get_core(self) -> Sequence[int]:
        return list(set(self._solver.get_core()).intersection(self._assumptions))

    @override
    def find_solution(self, assumptions: Sequence[int], deadline: Deadline) -> Any:
        shown_symbols: Sequence[clingo.Symbol] = []

        def record_model(model: clingo.Model) -> None:
            nonlocal shown_symbols
            shown_symbols = model.symbols(shown=True)

        self._set_optimization(is_enabled=True)
        status = self._solve_to_completion(assumptions, deadline, record_model)
        self._set_optimization(is_enabled=False)
        if not status.has_model:
            raise BackendError("clingo found no answer set for an outcome that it had found feasible")
        return sorted(shown_symbols)

    def set_preferred_literals(self, literals: Sequence[int]) -> None:
        """Give each literal its own level in clingo's domain heuristic, as `BranchingControl` specifies."""
        self._search_options.heuristic = "Domain" if literals else self._default_heuristic
        for level, literal in enumerate(reversed(literals), start=1):
            self._open_backend().add_heuristic(literal, clingo.HeuristicType.True_, level, 0, [])

    def find_first_outcome(self, deadline: Deadline) -> list[int] | None:
        """Search as `BranchingControl` specifies."""
        codes: list[int] = []

        def record_outcome(model: clingo.Model) -> None:
            for literals in self.value_literals:
                codes.append(next(value for value, literal in enumerate(literals) if model.is_true(literal)))

        status = self._run_search([], deadline, FIRST_ATTEMPT_CONFLICTS, record_outcome)
        return codes if status.has_model else None

    def _set_optimization(self, *, is_enabled: bool) -> None:
        self._solve_options.opt_mode = "opt" if is_enabled else "ignore"
        self._solve_options.models = "-1" if is_enabled else "1"  # -1 is all improving models, or one if no objective.

    def _open_backend(self) -> clingo.Backend:
        if self._backend is None:
            self._backend = self._backend_context.enter_context(self._control.backend())
        return self._backend

    def _solve_to_completion(
        self, assumptions: Sequence[int], deadline: Deadline, on_model: Callable[[clingo.Model], None] | None = None
    ) -> SolverStatus:
        """Search under a conflict limit, which most searches meet, and only then in an interruptible thread."""
        status = self._run_search(assumptions, deadline, FIRST_ATTEMPT_CONFLICTS, on_model)
        if not status.is_complete:
            status = self._run_search(assumptions, deadline, None, on_model)
        if not status.is_complete:
            raise DeadlineExceededError("the time limit ended clingo's search; raise time_limit")
        return status

    def _run_search(
        self,
        assumptions: Sequence[int],
        deadline: Deadline,
        max_conflicts: int | None,
        on_model: Callable[[clingo.Model], None] | None,
    ) -> SolverStatus:
        deadline.check()
        with asp_program.convert_clingo_errors():
            if self._backend is not None:
                self._backend_context.close()
                self._backend = None
            return self._solver.solve(assumptions, deadline, max_conflicts=max_conflicts, on_model=on_model)
