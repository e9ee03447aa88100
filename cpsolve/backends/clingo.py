"""The clingo adapter: `ClingoSolver` searches a ground program, and `AspSolver` is the "asp" backend."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, override

import clingo

from cpsolve.backends.interface import (
    Answer,
    Capabilities,
    ProgramIncrement,
    Report,
    SolverConfig,
    SolverStatistics,
    SolverStatus,
)
from cpsolve.backends.program_solver import GroundingSolver
from cpsolve.compile.grounder import Grounder
from cpsolve.compile.templates import Atom
from cpsolve.errors import InputError
from cpsolve.runtime.deadline import Deadline

_OPTIONS_BY_VARIANT = {
    "usc": ["--opt-strategy=usc,oll,stratify", "--opt-usc-shrink=bin"],
    "bb": ["--opt-strategy=bb,hier"],
}
_RESERVED_SETTINGS = ("opt_mode", "opt_stop", "enum_mode", "models", "project")
_SEED_MODULUS = 2**31
_POLL_SECONDS = 0.05


class ClingoSolver:
    """Runs searches on a `clingo.Control` that stop at a deadline and on Ctrl-C. Literals are program literals."""

    def __init__(self, control: clingo.Control) -> None:
        """Wrap `control`, which the caller grounds and configures."""
        self._control = control
        self._solve_options: Any = control.configuration.solve
        self._conflict_limit: int | None = None
        self._core: list[int] = []

    def solve(
        self,
        assumptions: Sequence[int],
        deadline: Deadline,
        *,
        max_conflicts: int | None = None,
        on_model: Callable[[clingo.Model], None] | None = None,
        on_lower_bound: Callable[[Sequence[int]], None] | None = None,
    ) -> SolverStatus:
        """Search for an optimal answer set under `assumptions`.

        Args:
            assumptions: Literals that hold for this call only.
            deadline: Cancels a search that has no `max_conflicts`.
            max_conflicts: Stop after this many conflicts. Such a search saves the cost of a thread by running in the
                calling one, where it cannot be interrupted, so the limit must be small.
            on_model: Called with each improving model, possibly from another thread.
            on_lower_bound: Called with each improved lower bound, which has one entry for each priority level.
        """
        has_objective = False

        def handle_model(model: clingo.Model) -> None:
            nonlocal has_objective
            has_objective = bool(model.cost)
            if on_model:
                on_model(model)

        self._set_conflict_limit(max_conflicts)
        self._core = []
        if max_conflicts is None:
            result = self._solve_in_background(assumptions, deadline, handle_model, on_lower_bound)
        else:
            result = self._control.solve(assumptions, handle_model, on_lower_bound, on_core=self._core.extend)
        if result.satisfiable:
            return SolverStatus.OPTIMAL if result.exhausted or not has_objective else SolverStatus.FEASIBLE
        return SolverStatus.UNSATISFIABLE if result.unsatisfiable else SolverStatus.UNKNOWN

    def get_core(self) -> list[int]:
        """Return an unsatisfiable subset of the assumptions of the last search, which was `UNSATISFIABLE`."""
        return self._core

    def _set_conflict_limit(self, max_conflicts: int | None) -> None:
        if max_conflicts != self._conflict_limit:
            self._solve_options.solve_limit = "umax" if max_conflicts is None else str(max_conflicts)
            self._conflict_limit = max_conflicts

    def _solve_in_background(
        self,
        assumptions: Sequence[int],
        deadline: Deadline,
        on_model: Callable[[clingo.Model], None],
        on_lower_bound: Callable[[Sequence[int]], None] | None,
    ) -> clingo.SolveResult:
        with self._control.solve(assumptions, on_model, on_lower_bound, async_=True) as handle:
            # Poll, because Python handles Ctrl-C only between waits. Leaving the block cancels the search.
            while not handle.wait(min(_POLL_SECONDS, deadline.remaining)):
                if deadline.passed:
                    handle.cancel()
            result = handle.get()
            if result.unsatisfiable:
                self._core = handle.core()  # `on_core` is not called in an asynchronous search.
            return result


class AspSolver(GroundingSolver):
    """The `ProgramSolver` that passes the ground program to clingo's own solver, with no translation."""

    capabilities = Capabilities(pseudo_boolean=True, recursion=True)

    def __init__(self, config: SolverConfig) -> None:
        """Configure clingo for the variant and the options of `config.backend`."""
        defaults = [*_OPTIONS_BY_VARIANT[config.backend.variant or "usc"], f"--seed={config.seed % _SEED_MODULUS}"]
        options = _merge_options(defaults, config.backend.options)
        try:
            grounder = Grounder(config.program, config.watched, options)
        except RuntimeError as error:
            raise InputError(f"clingo rejects the options {' '.join(config.backend.options)!r}: {error}") from None
        super().__init__(config.backend.solver_class, grounder)
        _require_exact_search(grounder.control, config.backend.options)
        self._solver = ClingoSolver(self._grounder.control)
        self._is_size_stale = False
        self._is_step_solved = False  # clingo has statistics only between a search and the next increment.

    @property
    @override
    def statistics(self) -> SolverStatistics:
        # The size is read on demand, because converting clingo's statistics takes longer than an easy search.
        if self._is_size_stale and self._is_step_solved:
            program_statistics = self._grounder.control.statistics["problem"]["lp"]
            self._statistics.variables = int(program_statistics["atoms"])
            self._statistics.constraints = int(program_statistics["rules"])
            self._is_size_stale = False
        return self._statistics

    @override
    def extend_program(self, increment: ProgramIncrement) -> None:
        self._is_step_solved = False
        super().extend_program(increment)

    @override
    def _load_increment(self, *, has_new_rules: bool) -> None:
        self._is_size_stale |= has_new_rules

    @override
    def _get_variables(self) -> Mapping[Atom, int]:
        return self._grounder.literals

    @override
    def _search(self, assumptions: Sequence[int], deadline: Deadline, report: Report) -> Answer:
        watched_variables = self._get_variables().values()
        best_model: set[int] | None = None
        lower_bound = 0

        def record_model(model: clingo.Model) -> None:
            nonlocal best_model
            best_model = {variable for variable in watched_variables if model.is_true(variable)}
            if model.cost:
                report(Answer(finished=False, model=best_model, lower_bound=lower_bound))

        def record_lower_bound(bounds: Sequence[int]) -> None:
            nonlocal lower_bound
            lower_bound = max(lower_bound, bounds[0])
            report(Answer(finished=False, lower_bound=lower_bound))

        self._is_step_solved = False
        status = self._solver.solve(assumptions, deadline, on_model=record_model, on_lower_bound=record_lower_bound)
        self._is_step_solved = True
        if status is SolverStatus.UNSATISFIABLE:
            return Answer(finished=True, core=self._solver.get_core())
        return Answer(finished=status.is_complete, model=best_model, lower_bound=lower_bound)


def _merge_options(defaults: Sequence[str], user_options: Sequence[str]) -> list[str]:
    """Return `user_options`, and the `defaults` that they do not override. NAME=VALUE stands for --NAME=VALUE."""
    options = [word if word.startswith("-") or "=" not in word else f"--{word}" for word in user_options]
    names = {option.partition("=")[0] for option in options}
    return [*(option for option in defaults if option.partition("=")[0] not in names), *options]


def _require_exact_search(control: clingo.Control, user_options: Sequence[str]) -> None:
    """Reject options under which the end of a search would not prove its last model optimal, or that there is none."""
    if not user_options:
        return
    actual: Any = control.configuration.solve
    default_control = clingo.Control()
    for name in _RESERVED_SETTINGS:
        if getattr(actual, name, None) != getattr(default_control.configuration.solve, name, None):
            raise InputError(f"the backend's options must not change clingo's --{name.replace('_', '-')}")
