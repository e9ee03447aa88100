"""Compilation of a planning problem's object fluents to Boolean fluents.

The fluent `f(arguments)` becomes `f(arguments, value)`, which is true for exactly one value. unified-planning's own
`UsertypeFluentsRemover` is not used: it confuses the values of two occurrences of one fluent, as in
`position := successor(position)`, and a planner then proves reachable goals unreachable.
"""

from collections import OrderedDict
from collections.abc import Iterable, Iterator
from typing import Any

from unified_planning.model import Effect, Fluent, FNode, InstantaneousAction, Parameter, Problem
from unified_planning.model.problem_kind import FEATURES

# Problems with these features have parts that the compiled problem would lose.
_UNSUPPORTED_CATEGORIES = ("PROBLEM_CLASS", "TIME", "CONSTRAINTS_KIND", "SIMULATED_ENTITIES", "INITIAL_STATE")
_UNSUPPORTED_FEATURES = {feature for name in _UNSUPPORTED_CATEGORIES for feature in FEATURES[name]} - {"ACTION_BASED"}


def can_remove_object_fluents(problem: Problem) -> bool:
    """Return whether `problem` has object fluents, and only features that `remove_object_fluents` preserves."""
    kind: Any = problem.kind
    return kind.has_object_fluents() and _UNSUPPORTED_FEATURES.isdisjoint(kind.features)


def remove_object_fluents(problem: Problem) -> Problem:
    """Return a problem with the same plans and action names, no object fluents and no quality metric."""
    return _ObjectFluentCompiler(problem).compile_problem()


class _ObjectFluentCompiler:
    """Replaces each term that reads an object fluent by a case distinction over its values, innermost first."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._environment = problem.environment
        self._expressions = problem.environment.expression_manager
        self._boolean_fluents = {
            fluent: self._create_boolean_fluent(fluent) for fluent in problem.fluents if fluent.type.is_user_type()
        }

    def compile_problem(self) -> Problem:
        compiled = Problem(self._problem.name, self._environment)
        compiled.add_objects(self._problem.all_objects)
        for fluent in self._problem.fluents:
            if fluent in self._boolean_fluents:
                compiled.add_fluent(self._boolean_fluents[fluent], default_initial_value=False)
            else:
                compiled.add_fluent(fluent)
        for term, value in self._problem.initial_values.items():
            if self._is_object_fluent(term):
                compiled.set_initial_value(self._build_value_test(term, value), value=True)
            else:
                compiled.set_initial_value(term, value)
        for action in self._problem.instantaneous_actions:
            compiled.add_action(self._compile_action(action))
        for goal in self._problem.goals:
            compiled.add_goal(self._compile_condition(goal))
        return compiled

    def _create_boolean_fluent(self, fluent: Fluent) -> Fluent:
        # The name is longer than that of any other parameter.
        value_name = "_".join([*(parameter.name for parameter in fluent.signature), "value"])
        signature = [*fluent.signature, Parameter(value_name, fluent.type, self._environment)]
        return Fluent(fluent.name, self._environment.type_manager.BoolType(), signature, self._environment)

    def _compile_action(self, action: InstantaneousAction) -> InstantaneousAction:
        parameters = OrderedDict((parameter.name, parameter.type) for parameter in action.parameters)
        compiled = InstantaneousAction(action.name, parameters, self._environment)
        for precondition in action.preconditions:
            compiled.add_precondition(self._compile_condition(precondition))
        for effect in action.effects:
            condition = self._compile_condition(effect.condition)
            value = self._compile_condition(effect.value) if effect.value.type.is_bool_type() else effect.value
            for case_target, case_value, case_condition in self._iter_assignments(effect.fluent, value, condition):
                simplified = case_condition.simplify()
                if not simplified.is_false():
                    # The public methods would need one call for each kind of effect.
                    compiled._add_effect_instance(
                        Effect(case_target, case_value, simplified, effect.kind, effect.forall)
                    )
        return compiled

    def _iter_assignments(self, target: FNode, value: FNode, condition: FNode) -> Iterator[tuple[FNode, FNode, FNode]]:
        """Yield the (target, value, condition) triples, with no object fluent, that replace one effect."""
        expressions = self._expressions
        term = self._find_innermost_object_fluent([*target.args, value])
        if term is not None:
            for constant in self._list_values(term):
                arguments = [argument.substitute({term: constant}) for argument in target.args]
                yield from self._iter_assignments(
                    expressions.FluentExp(target.fluent(), arguments),
                    value.substitute({term: constant}),
                    expressions.And(condition, self._build_value_test(term, constant)),
                )
        elif self._is_object_fluent(target):
            for constant in self._list_values(target):
                test = self._build_value_test(target, constant)
                is_assigned = expressions.Equals(value, constant)
                yield test, expressions.TRUE(), expressions.And(condition, is_assigned)
                yield test, expressions.FALSE(), expressions.And(condition, expressions.Not(is_assigned))
        else:
            yield target, value, condition

    def _compile_condition(self, node: FNode) -> FNode:
        expressions = self._expressions
        term = self._find_innermost_object_fluent([node])
        if term is None:
            return node
        if node.is_exists() or node.is_forall():
            quantify = expressions.Exists if node.is_exists() else expressions.Forall
            return quantify(self._compile_condition(node.arg(0)), *node.variables())
        if node.is_and() or node.is_or() or node.is_not() or node.is_implies() or node.is_iff():
            return expressions.create_node(node.node_type, tuple(map(self._compile_condition, node.args)))
        if node.is_equals() and term in node.args:
            other = node.arg(1) if node.arg(0) == term else node.arg(0)
            if not other.is_fluent_exp() and term.type.is_compatible(other.type):  # It needs no disjunction.
                return self._build_value_test(term, other)
        return expressions.Or(
            expressions.And(
                self._build_value_test(term, constant), self._compile_condition(node.substitute({term: constant}))
            )
            for constant in self._list_values(term)
        )

    def _find_innermost_object_fluent(self, nodes: Iterable[FNode]) -> FNode | None:
        for node in nodes:
            term = self._find_innermost_object_fluent(node.args)
            if term is not None:
                return term
            if self._is_object_fluent(node):
                return node
        return None

    def _is_object_fluent(self, node: FNode) -> bool:
        return node.is_fluent_exp() and node.fluent() in self._boolean_fluents

    def _list_values(self, term: FNode) -> list[FNode]:
        return [self._expressions.ObjectExp(value) for value in self._problem.objects(term.type)]

    def _build_value_test(self, term: FNode, value: FNode) -> FNode:
        """Return the Boolean fluent expression which states that the object fluent `term` has `value`."""
        return self._expressions.FluentExp(self._boolean_fluents[term.fluent()], (*term.args, value))
