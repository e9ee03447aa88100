"""An encoding: a graph part, a CPT part and a semantics part on one program."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np

from cpsolve.compile.program import ProgramBuilder
from cpsolve.learning.encodings.answer_set import AnswerSet
from cpsolve.learning.encodings.graph import GraphPart
from cpsolve.learning.encodings.lazy_constraints import LazyConstraints
from cpsolve.learning.encodings.objective import Objective
from cpsolve.learning.problem import LearningProblem
from cpsolve.model import CPNet
from cpsolve.runtime.deadline import Deadline

TIE_BREAK_PART = "ties"  # The program part in objective/tie_break.lp.


class CptPart(Protocol):
    """A representation of the CPTs in a program."""

    def decode_net(self, answer_set: AnswerSet) -> CPNet | None:
        """Return the net of `answer_set`. If it describes none, add facts that exclude it and return None."""

    def add_tie_break_facts(self) -> None:
        """Add tie_break_weight/4, if the program represents the CPT rows."""


@dataclass(frozen=True, eq=False)
class Encoding[Cpts: CptPart = CptPart]:
    """A program whose answer sets describe nets. The module `builders` creates instances.

    Attributes:
        problem: The encoded problem.
        program: The templates, and the facts that the solver has not yet received.
        graph: The graph part.
        objective: The weights of the objective.
        cpts: The CPT part.
        lazy_constraints: The semantics part, or None if the program already accounts for every comparison.
        covers_class: Whether every net of the class is encoded. If not, unsatisfiability and optima prove nothing.
    """

    problem: LearningProblem
    program: ProgramBuilder
    graph: GraphPart
    objective: Objective
    cpts: Cpts
    lazy_constraints: LazyConstraints | None
    covers_class: bool

    @property
    def droppable_comparisons(self) -> list[int] | None:
        """The indices whose dropped/1 atoms a search may assume, or None if there is no lazy semantics part."""
        if self.lazy_constraints is None:
            return None
        return self.lazy_constraints.comparisons.list_declared_comparisons()

    def prepare_search(self, *, minimize: bool) -> None:
        """Make the comparisons droppable and add the objectives. Call it before `program.format_source`."""
        self.program.add_fact("droppable")
        if minimize:
            self.program.include_template("objective/cost")
        self.program.watch("penalized", 1)
        self.program.include_template("objective/tie_break")

    def extend_problem(self, problem: LearningProblem) -> Self:
        """Return this encoding, on the same program, for decisions of a `problem` that has comparisons appended.

        They may require dominance only if an earlier comparison does, because the templates are fixed.
        """
        assert self.lazy_constraints is not None
        self.lazy_constraints.problem = problem
        self.objective.weights = problem.comparisons.weights
        return replace(self, problem=problem)

    def add_tie_break_facts(self) -> None:
        """Add the facts that `TIE_BREAK_PART` reads."""
        self.cpts.add_tie_break_facts()

    def add_direct_constraints(self, indices: Iterable[int]) -> None:
        """State the comparisons at `indices` as far as that is possible without a candidate net."""
        if self.lazy_constraints is not None:
            self.lazy_constraints.add_direct_constraints(indices)

    def decode_net(self, answer_set: AnswerSet) -> CPNet | None:
        """Return the net of `answer_set`. If it describes none, add facts that exclude it and return None."""
        return self.cpts.decode_net(answer_set)

    def refine(
        self,
        net: CPNet,
        answer_set: AnswerSet,
        claimed_indices: np.ndarray,
        deadline: Deadline,
        *,
        anticipate: bool = False,
    ) -> bool:
        """Check `net` and add constraints, as `LazyConstraints.refine` does."""
        if self.lazy_constraints is None:
            return False
        return self.lazy_constraints.refine(net, answer_set, claimed_indices, deadline, anticipate=anticipate)
