"""Clark's completion: the translation of a tight ground program to a formula with the same models."""

import graphlib
import itertools
from collections import defaultdict
from collections.abc import Callable, Sequence
from operator import neg
from typing import NamedTuple

import clingo

from cpsolve.compile.formula import Arc, AtMost, Formula, Term
from cpsolve.errors import InputError


class _WeightRule(NamedTuple):
    is_choice: bool
    head: Sequence[int]
    lower_bound: int
    body: Sequence[Term]


class _LiteralMap(dict[int, int]):
    """Maps program literals to formula literals. An atom gets its variable on first use."""

    def __init__(self, declare_atom: Callable[[int], int]) -> None:
        self._declare_atom = declare_atom

    def __missing__(self, literal: int) -> int:
        atom = abs(literal)
        variable = self._declare_atom(atom)
        self[atom] = variable
        self[-atom] = -variable
        return self[literal]


class ClarkCompletion(clingo.Observer):
    """Observes a grounder, and translates its rules one grounding step at a time.

    The completion preserves the models only of a tight program, in which no atom depends positively on itself.
    `take_formula` checks this. The names and signatures of the observer methods are clingo's.

    Attributes:
        formula: The constraints of the current step so far.
        literals: The formula literal for each program literal.
        objective: The terms of the `#minimize` statements, by priority.
    """

    def __init__(self) -> None:
        self.formula = Formula()
        self.literals = _LiteralMap(self._declare_atom)
        self.objective: dict[int, list[Term]] = defaultdict(list)
        self._translate_literal = self.literals.__getitem__
        self._facts: set[int] = set()
        self._start_step()

    def _start_step(self) -> None:
        self._new_atoms: list[int] = []
        self._weight_rules: list[_WeightRule] = []
        # The remaining fields hold formula literals, not program literals.
        self._bodies: dict[int, list[list[int]]] = defaultdict(list)
        self._aggregate_inputs: dict[int, list[int]] = {}
        self._body_literals: set[int] = set()
        self._derived_after_use: set[int] = set()

    def rule(self, choice: bool, head: Sequence[int], body: Sequence[int]) -> None:  # noqa: FBT001
        """Translate a fact, a normal, choice or disjunctive rule, or an integrity constraint."""
        if len(head) == 1 and not body and not choice:
            self._facts.add(head[0])
        elif head:
            self._add_rule(head, list(map(self._translate_literal, body)), is_choice=choice)
        elif not choice:
            self.formula.clauses.append(list(map(self._translate_literal, map(neg, body))))

    def weight_rule(
        self,
        choice: bool,  # noqa: FBT001
        head: Sequence[int],
        lower_bound: int,
        body: Sequence[Term],
    ) -> None:
        """Defer a weight rule to the end of the step, when it is known whether its head is constrained to false."""
        self._weight_rules.append(_WeightRule(choice, head, lower_bound, body))

    def minimize(self, priority: int, literals: Sequence[Term]) -> None:
        """Add terms to the objective."""
        self.objective[priority] += [(self.literals[literal], weight) for literal, weight in literals if weight]

    def acyc_edge(self, node_u: int, node_v: int, condition: Sequence[int]) -> None:
        """Add an arc to the acyclicity constraint."""
        literal = self._define_conjunction(list(map(self._translate_literal, condition)))
        self.formula.arcs.append(Arc(literal, node_u, node_v))

    def take_formula(self) -> Formula:
        """Complete the atoms of the current step, and return the step's constraints.

        Raises:
            InputError: The program is not tight.
        """
        self._translate_weight_rules()
        self._require_tight()
        for atom in self._new_atoms:
            variable = self.literals[atom]
            if atom in self._facts:
                self.formula.clauses.append([variable])
                continue
            bodies = self._bodies.get(variable, [])
            if all(bodies):  # An empty body always supports its head.
                self._add_support_clauses(variable, bodies)
        self._start_step()
        completed = self.formula
        self.formula = Formula(completed.variables)
        return completed

    def _declare_atom(self, atom: int) -> int:
        self._new_atoms.append(atom)
        return self.formula.add_variable()

    def _translate_weight_rules(self) -> None:
        if not self._weight_rules:
            return
        false_literals = {-clause[0] for clause in self.formula.clauses if len(clause) == 1}
        for is_choice, head, lower_bound, body in self._weight_rules:
            is_constraint = not is_choice and all(self.literals[atom] in false_literals for atom in head)
            aggregate = self._define_aggregate(body, lower_bound, is_constraint=is_constraint)
            self._add_rule(head, [aggregate], is_choice=is_choice)

    def _add_rule(self, head: Sequence[int], body: list[int], *, is_choice: bool) -> None:
        """Add a rule whose `head` has program atoms and whose `body` has formula literals."""
        self._body_literals.update(body)
        if not is_choice and len(head) > 1:
            # Shifting: in a tight program, a disjunction derives each of its atoms when the others are false.
            for atom in head:
                others_false = [self.literals[-other] for other in head if other != atom]
                self._add_rule([atom], body + others_false, is_choice=False)
            return
        for variable in map(self._translate_literal, head):
            self._bodies[variable].append(body)
            if variable in self._body_literals:
                self._derived_after_use.add(variable)
            if not is_choice:
                self.formula.clauses.append([variable, *map(neg, body)])

    def _add_support_clauses(self, variable: int, bodies: list[list[int]]) -> None:
        """State that `variable` implies one of `bodies`."""
        if len(bodies) == 1:
            self.formula.clauses += [[-variable, literal] for literal in bodies[0]]
        else:
            self.formula.clauses.append([-variable, *map(self._define_conjunction, bodies)])

    def _define_conjunction(self, literals: list[int]) -> int:
        """Return a literal that is equivalent to the conjunction of `literals` (Tseitin encoding)."""
        if len(literals) == 1:
            return literals[0]
        variable = self.formula.add_variable()
        self.formula.clauses += [[-variable, literal] for literal in literals]
        self.formula.clauses.append([variable, *map(neg, literals)])
        return variable

    def _define_aggregate(self, body: Sequence[Term], lower_bound: int, *, is_constraint: bool) -> int:
        """Return a variable that is true exactly when the weights of the true literals reach `lower_bound`.

        If `is_constraint`, the variable is known to be false, and one unconditional constraint suffices.
        """
        terms = [(self.literals[literal], weight) for literal, weight in body if weight]
        variable = self.formula.add_variable()
        inputs = [literal for literal, _ in terms]
        self._aggregate_inputs[variable] = inputs
        self._body_literals.update(inputs)
        if is_constraint:
            self.formula.limits.append(AtMost(terms, lower_bound - 1))
            return variable
        slack = sum(weight for _, weight in terms) - lower_bound
        negated_terms = [(-literal, weight) for literal, weight in terms]
        self.formula.limits.append(AtMost(terms, lower_bound - 1, condition=-variable))
        self.formula.limits.append(AtMost(negated_terms, slack, condition=variable))
        return variable

    def _require_tight(self) -> None:
        """Raise an InputError if the positive dependency graph has a cycle.

        Every cycle contains an atom that was derived after it was used. The grounder emits few such atoms, so the
        search starts only from them.
        """
        sorter: graphlib.TopologicalSorter[int] = graphlib.TopologicalSorter()
        visited = set(self._derived_after_use)
        stack = list(visited)
        while stack:
            variable = stack.pop()
            inputs = self._aggregate_inputs.get(variable) or itertools.chain(*self._bodies.get(variable, ()))
            derived = {literal for literal in inputs if literal in self._bodies or literal in self._aggregate_inputs}
            sorter.add(variable, *derived)
            stack += derived - visited
            visited |= derived
        try:
            sorter.prepare()
        except graphlib.CycleError:
            raise InputError(
                "a predicate is defined by positive recursion, which cannot be translated to clauses; "
                "use ancestor/2, a choice rule with constraints, or backend='asp'"
            ) from None
