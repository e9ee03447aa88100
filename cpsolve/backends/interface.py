"""The two levels of the solver interface.

`ProgramSolver` solves an incrementally grounded ASP program, and is all that the learning algorithms call.
`Backend` solves clauses, and is all that a plug-in implements. `CompiledSolver` adapts the second to the first.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from enum import StrEnum, auto
from math import inf
from typing import Protocol

from cpsolve.backends.registry import BackendSpec
from cpsolve.compile.formula import Formula, Term
from cpsolve.compile.templates import Atom
from cpsolve.runtime.deadline import Deadline

type AtomLiteral = tuple[Atom, bool]  # A watched atom and its truth value.


class SolverStatus(StrEnum):
    """The outcome of one search. `OPTIMAL` and `UNSATISFIABLE` are proofs; the others mean that it was stopped."""

    OPTIMAL = auto()  # Without an objective, every model is optimal.
    FEASIBLE = auto()
    UNSATISFIABLE = auto()
    UNKNOWN = auto()

    @property
    def is_complete(self) -> bool:
        """Whether the search ran to its end."""
        return self in (SolverStatus.OPTIMAL, SolverStatus.UNSATISFIABLE)

    @property
    def has_model(self) -> bool:
        """Whether the search found a model."""
        return self in (SolverStatus.OPTIMAL, SolverStatus.FEASIBLE)


@dataclass(frozen=True, kw_only=True)
class Capabilities:
    """The optional features that a solver supports.

    Attributes:
        objective: It minimizes an objective. A solver that does not can answer `solve`, but not `learn`.
        pseudo_boolean: It takes pseudo-Boolean constraints (`Formula.limits`) that are not lowered to clauses.
        recursion: It takes programs with positive recursion, which Clark's completion cannot translate to clauses.
        incremental: It keeps what it has learned between calls. A solver that does not gets more constraints per call.

    Example:
        >>> Capabilities(objective=False)
        Capabilities(objective=False, pseudo_boolean=False, recursion=False, incremental=True)
    """

    objective: bool = True
    pseudo_boolean: bool = False
    recursion: bool = False
    incremental: bool = True


@dataclass(frozen=True)
class SolverConfig:
    """The constructor argument of every `ProgramSolver`.

    Attributes:
        backend: The solver, from `resolve_backend`.
        seed: Seed for the solver's random choices.
        program: ASP source. Nothing is grounded until an increment names its part.
        watched: The (name, arity) of each predicate that assumptions, nogoods and models may contain.
    """

    backend: BackendSpec
    seed: int
    program: str
    watched: Sequence[tuple[str, int]]


@dataclass(frozen=True)
class ProgramIncrement:
    """A permanent addition to the program.

    Attributes:
        facts: ASP facts.
        parts: Program parts to ground with the facts. An integer t stands for the part `step(t)`.
        nogoods: Conjunctions of literals that no model may satisfy.
        total_rule_estimate: Estimated number of ground rules of the whole program, including this increment.
    """

    facts: str = ""
    parts: Sequence[str | int] = ()
    nogoods: Sequence[Sequence[AtomLiteral]] = ()
    total_rule_estimate: float = inf


@dataclass
class SolverStatistics:
    """The time that solvers took, and the size of the largest program that one was given.

    Attributes:
        compile_seconds: Time for grounding, translating to clauses and loading.
        solve_seconds: Time for searching.
        variables: Number of variables, or of atoms for clingo.
        constraints: Number of clauses and pseudo-Boolean constraints, or of rules for clingo.
    """

    compile_seconds: float = 0.0
    solve_seconds: float = 0.0
    variables: int = 0
    constraints: int = 0

    def merge(self, other: SolverStatistics) -> None:
        """Add the times of `other`, and keep the larger of each size."""
        self.compile_seconds += other.compile_seconds
        self.solve_seconds += other.solve_seconds
        self.variables = max(self.variables, other.variables)
        self.constraints = max(self.constraints, other.constraints)


@dataclass(frozen=True)
class SolverResult:
    """The result of `ProgramSolver.solve`.

    Attributes:
        status: What was found or proved.
        atoms: The true watched atoms of the best model, or None if `status` has no model.
        lower_bound: A proved lower bound on the objective. It need not be tight when `status` is `OPTIMAL`.
        core: When `status` is `UNSATISFIABLE`, a subset of the assumptions that is unsatisfiable; otherwise empty.
    """

    status: SolverStatus
    atoms: list[Atom] | None = None
    lower_bound: int = 0
    core: list[AtomLiteral] = field(default_factory=list)

    @property
    def is_complete(self) -> bool:
        """Whether the search ran to its end."""
        return self.status.is_complete


type ProgressCallback = Callable[[SolverResult], None]


def ignore_progress(progress: SolverResult) -> None:
    """Discard `progress`; the default `ProgressCallback`."""


class ProgramSolver(Protocol):
    """An incremental solver for an ASP program, constructed from a `SolverConfig`."""

    @property
    def capabilities(self) -> Capabilities:
        """The optional features that this solver supports."""

    @property
    def statistics(self) -> SolverStatistics:
        """The totals over all calls so far."""

    def extend_program(self, increment: ProgramIncrement) -> None:
        """Add `increment` to the program. Its errors may be deferred to the next `solve`."""

    def solve(
        self, assumptions: Sequence[AtomLiteral], deadline: Deadline, on_progress: ProgressCallback = ignore_progress
    ) -> SolverResult:
        """Find a model that satisfies `assumptions` and minimizes the program's objective.

        Args:
            assumptions: Literals that hold for this call only.
            deadline: When it expires, the result has the status `FEASIBLE` or `UNKNOWN`; nothing is raised.
            on_progress: Called with an incomplete result for each better model or lower bound.

        Raises:
            InputError: The program is invalid, or needs a feature that is not in `capabilities`.
            SolverCrashError: The solver raised an exception, or its process died.
        """

    def close(self) -> None:
        """Release the solver's resources. `statistics` stays valid."""


@dataclass(frozen=True)
class Answer:
    """The result of `Backend.solve`.

    Attributes:
        finished: The search ran to its end, which proves that `model` is optimal or, if it is None, that none exists.
        model: The true variables of the best model found, or None.
        lower_bound: A proved lower bound on the objective.
        core: If no model exists, optionally a subset of the assumptions that is unsatisfiable.

    Example:
        >>> print(Answer(finished=True, model={1, 3}).status, Answer(finished=False).status)
        optimal unknown
    """

    finished: bool
    model: Collection[int] | None = None
    lower_bound: int = 0
    core: Sequence[int] | None = None

    @property
    def status(self) -> SolverStatus:
        """The status that `finished` and `model` encode."""
        if self.model is None:
            return SolverStatus.UNSATISFIABLE if self.finished else SolverStatus.UNKNOWN
        return SolverStatus.OPTIMAL if self.finished else SolverStatus.FEASIBLE


type Report = Callable[[Answer], None]


class Backend(Protocol):
    """An incremental solver for clauses, with literals as in DIMACS.

    A class may set the attribute `capabilities` to a `Capabilities`. Without it, the solver gets an objective and only
    clauses, unless it sets `native_limits = True`, which stands for `Capabilities(pseudo_boolean=True)`.
    """

    def __init__(self, solver: str | None, seed: int) -> None:
        """Create an empty solver.

        Args:
            solver: The text after the colon in a backend name such as "sat:glucose4", or None.
            seed: Seed for the solver's random choices.
        """

    def add(self, formula: Formula) -> None:
        """Add the constraints of `formula` to the earlier ones."""

    def solve(
        self, assumptions: Sequence[int], objective: Sequence[Term], deadline: Deadline, report: Report
    ) -> Answer:
        """Find a model that satisfies `assumptions` and minimizes `objective`.

        Args:
            assumptions: Literals that hold for this call only.
            objective: Pairs of a literal and a positive weight, which is the cost of making the literal true.
            deadline: A solver that has not returned shortly after it is killed.
            report: Takes an unfinished `Answer` with a better model or bound, which is kept if the solver is killed.

        Returns:
            The best model and bound found.
        """
