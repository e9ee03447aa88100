"""Verification that an assignment from an external solver is a model."""

import itertools
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import clingo
import numpy as np

from cpsolve.compile.formula import Formula
from cpsolve.compile.grounder import Grounder
from cpsolve.compile.templates import BASE_PART, Signature, format_atom
from cpsolve.errors import InputError
from cpsolve.runtime.deadline import Deadline
from cpsolve.runtime.threads import run_interruptibly


class FormulaChecker:
    """Evaluates a formula that has no acyclicity constraint. It stores the clauses compactly, for pickling."""

    def __init__(self, formula: Formula) -> None:
        self._variable_count = formula.variables
        self._literals = np.fromiter(itertools.chain.from_iterable(formula.clauses), np.int32)
        self._clause_lengths = np.fromiter(map(len, formula.clauses), np.int32)
        self._pseudo_boolean_constraints = formula.limits

    def require_model(self, true_variables: Collection[int]) -> None:
        """Raise an InputError unless the formula holds when exactly `true_variables` are true.

        Variables beyond the formula's are ignored, because the caller may have added constraints of their own.
        """
        values = np.zeros(self._variable_count + 1, bool)
        values[[variable for variable in true_variables if variable <= self._variable_count]] = True
        # Negative indices wrap around, so this array is indexed by literal.
        is_true = np.concatenate([values, ~values[:0:-1]])
        clause_count = len(self._clause_lengths)
        clause_indices = np.repeat(np.arange(clause_count), self._clause_lengths)
        true_counts = np.bincount(clause_indices[is_true[self._literals]], minlength=clause_count)
        violation_count = int(np.count_nonzero(true_counts == 0))
        for terms, bound, condition in self._pseudo_boolean_constraints:
            if condition is None or is_true[condition]:
                violation_count += sum(weight for literal, weight in terms if is_true[literal]) > bound
        if violation_count:
            constraint_count = clause_count + len(self._pseudo_boolean_constraints)
            raise InputError(
                f"the assignment is not a model of the exported formula: with {int(values.sum()):,} of "
                f"{self._variable_count:,} variables true, it violates {violation_count:,} of {constraint_count:,} "
                "constraints; pass every true variable, including the auxiliary ones"
            )


@dataclass(frozen=True)
class AnswerSetChecker:
    """Checks shown atoms against a single-part ASP program, by grounding it and solving under assumptions."""

    source: str
    shown_signatures: Sequence[Signature]

    def require_model(self, true_atoms: Collection[str]) -> None:
        """Raise an InputError unless some answer set contains `true_atoms` and no other shown atom."""
        grounder = Grounder(self.source, self.shown_signatures)
        grounder.ground("", [BASE_PART])
        control = grounder.control
        literals = {format_atom(*atom): literal for atom, literal in grounder.literals.items()}
        # The literal 0 belongs to an atom that the grounder has shown to be false.
        assumptions = [-literal for name, literal in literals.items() if literal and name not in true_atoms]
        if any(name not in literals for name in true_atoms):
            literals |= {str(atom.symbol): atom.literal for atom in control.symbolic_atoms}
        for name in true_atoms:
            if not literals.get(name):
                raise InputError(f"the assignment is not a model of the exported program, which has no atom {name!r}")
            assumptions.append(literals[name])
        if not _is_satisfiable(control, assumptions):
            raise InputError(
                f"the assignment is not a model of the exported program: no answer set shows exactly these "
                f"{len(true_atoms):,} atoms"
            )


def _is_satisfiable(control: clingo.Control, assumptions: list[int]) -> bool:
    control.configuration.solve.opt_mode = "ignore"  # type: ignore[union-attr]
    result = run_interruptibly(lambda: control.solve(assumptions), control.interrupt, Deadline())
    return bool(result.satisfiable)
