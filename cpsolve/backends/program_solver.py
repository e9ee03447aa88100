"""The base class of the solvers that ground their program in this process."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from cpsolve.backends.interface import (
    Answer,
    AtomLiteral,
    Capabilities,
    ProgramIncrement,
    ProgressCallback,
    Report,
    SolverResult,
    SolverStatistics,
    SolverStatus,
    ignore_progress,
)
from cpsolve.compile.grounder import Grounder
from cpsolve.compile.templates import Atom
from cpsolve.errors import CpsolveError
from cpsolve.runtime.deadline import Deadline
lazy from cpsolve.compile.compiler import pause_garbage_collection
lazy from cpsolve.runtime.worker_process import SolverCrashError


class GroundingSolver(ABC):
    """A `ProgramSolver` that grounds increments, keeps statistics, and translates between atoms and integer literals.

    A subclass supplies the search. Grounding ignores the deadline; `SolverProcessProxy` enforces it.
    """

    capabilities: Capabilities

    def __init__(self, name: str, grounder: Grounder) -> None:
        """Use `grounder` for the program, and `name` to identify the solver in errors."""
        self._statistics = SolverStatistics()
        self._name = name
        self._grounder = grounder

    @property
    def statistics(self) -> SolverStatistics:
        """The totals over all calls so far."""
        return self._statistics

    def extend_program(self, increment: ProgramIncrement) -> None:
        """Ground `increment`, and load the new rules into the solver."""
        start_time = time.perf_counter()
        # A step part derives nothing without the facts of its step.
        has_new_rules = bool(increment.facts) or any(isinstance(part, str) for part in increment.parts)
        with pause_garbage_collection():
            if has_new_rules:
                self._grounder.ground(increment.facts, increment.parts)
            for nogood in increment.nogoods:
                self._grounder.add_nogood(nogood)
            self._load_increment(has_new_rules=has_new_rules)
        self._statistics.compile_seconds += time.perf_counter() - start_time

    def solve(
        self, assumptions: Sequence[AtomLiteral], deadline: Deadline, on_progress: ProgressCallback = ignore_progress
    ) -> SolverResult:
        """Search under `assumptions`, as `ProgramSolver.solve` specifies."""
        start_time = time.perf_counter()
        variables = self._get_variables()
        literals = [_encode_literal(literal, variables) for literal in assumptions]

        def report_answer(answer: Answer) -> None:
            on_progress(self._decode_answer(answer, assumptions))

        with convert_solver_errors(self._name):
            answer = self._search(literals, deadline, report_answer)
            self._statistics.solve_seconds += time.perf_counter() - start_time
            return self._decode_answer(answer, assumptions)

    def close(self) -> None:  # noqa: B027
        """Do nothing: the garbage collector frees an in-process solver."""

    @abstractmethod
    def _load_increment(self, *, has_new_rules: bool) -> None:
        """Pass the grounder's new output to the solver. Without `has_new_rules`, that is at most some nogoods."""

    @abstractmethod
    def _get_variables(self) -> Mapping[Atom, int]:
        """Return the solver's variable for each watched atom."""

    @abstractmethod
    def _search(self, assumptions: Sequence[int], deadline: Deadline, report: Report) -> Answer:
        """Search over the solver's variables, as `Backend.solve` does, with the program's objective."""

    def _decode_answer(self, answer: Answer, assumptions: Sequence[AtomLiteral]) -> SolverResult:
        variables = self._get_variables()
        if answer.model is not None:
            true_variables = set(answer.model)
            atoms = [atom for atom, variable in variables.items() if variable in true_variables]
            return SolverResult(answer.status, atoms, answer.lower_bound)
        if answer.status is SolverStatus.UNKNOWN:
            return SolverResult(answer.status, lower_bound=answer.lower_bound)
        core = list(assumptions)
        if answer.core is not None:
            failed = set(answer.core)
            core = [literal for literal in assumptions if _encode_literal(literal, variables) in failed]
        return SolverResult(answer.status, lower_bound=answer.lower_bound, core=core)


@contextmanager
def convert_solver_errors(name: str) -> Iterator[None]:
    """Convert an unexpected exception in the block to a `SolverCrashError` about the solver `name`."""
    try:
        yield
    except CpsolveError, MemoryError:
        raise
    except Exception as error:
        raise SolverCrashError(f"the solver at {name} failed: {error!r}") from error


def _encode_literal(literal: AtomLiteral, variables: Mapping[Atom, int]) -> int:
    atom, truth = literal
    return variables[atom] if truth else -variables[atom]
