"""Incremental compilation of an ASP program to a formula."""

import gc
import itertools
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from cpsolve.compile.acyclicity import lower_acyclicity
from cpsolve.compile.cardinality import lower_pseudo_boolean_constraints
from cpsolve.compile.clark_completion import ClarkCompletion
from cpsolve.compile.formula import Formula
from cpsolve.compile.grounder import Assignment, Grounder
from cpsolve.compile.templates import Atom, Signature


class Compiler(Grounder):
    """A grounder whose rules are translated to clauses instead of being passed to clingo's solver.

    Attributes:
        objective: The terms of the `#minimize` statements, by priority.
        variables: The formula's variable for each watched atom, as of the last `take_formula`.
    """

    def __init__(self, program: str, watched: Iterable[Signature]) -> None:
        super().__init__(program, watched)
        self._completion = ClarkCompletion()
        self.control.register_observer(self._completion, replace=True)
        self.objective = self._completion.objective
        self.variables: dict[Atom, int] = {}

    def add_nogood(self, assignment: Assignment) -> None:
        """Add a clause that excludes `assignment` to the next formula."""
        self._completion.rule(choice=False, head=[], body=self.convert_to_literals(assignment))

    def take_formula(self, *, keep_limits: bool = False) -> Formula:
        """Return the constraints for the rules that were grounded since the last call.

        Args:
            keep_limits: Whether pseudo-Boolean constraints stay in `Formula.limits` instead of becoming clauses.
        """
        completion = self._completion
        for atom, literal in itertools.islice(self.literals.items(), len(self.variables), None):
            self.variables[atom] = completion.literals[literal]
        formula = completion.take_formula()
        lower_acyclicity(formula)
        if not keep_limits:
            lower_pseudo_boolean_constraints(formula)
        completion.formula.variables = formula.variables
        return formula


@contextmanager
def pause_garbage_collection() -> Iterator[None]:
    """Disable the cycle collector in the block. Scanning millions of clause lists would double the compile time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
