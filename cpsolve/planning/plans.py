"""Constraints as a planning problem in unified-planning.

A planner takes only a conjunction of goals. So the search's clauses stay in a SAT solver, which proposes outcomes and
learns a nogood from each set of goals that the planner proves unreachable.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, override

lazy from unified_planning.exceptions import UPException
lazy from unified_planning.model import FNode, Problem
lazy from unified_planning.model.walkers import StateEvaluator
lazy from unified_planning.plans import SequentialPlan

from cpsolve.errors import BackendError, InputError, require_extra
from cpsolve.model import Attributes
from cpsolve.planning.binding import Binding, resolve_binding
from cpsolve.planning.cnf import SatFeasibilitySolver
from cpsolve.planning.constraints import Constraints, FeasibilitySolver
from cpsolve.runtime.deadline import Deadline
lazy from cpsolve.backends.pysat import SatSolver
lazy from cpsolve.planning.planner import create_fast_downward, find_plan, simulate_plan


class Planning(Constraints):
    """Constraints as a unified-planning `Problem`. A `Choice.solution` is a sequential plan.

    An outcome is feasible if a plan reaches the problem's goals and ends in that outcome.

    Args:
        problem: The problem.
        binding: `{attribute: {value: condition}}`, where a condition is a ground Boolean expression over its fluents.
        planner: An open one-shot planner that proves unsolvability. The default is Fast Downward.

    Raises:
        InputError: `problem` is not a `Problem`.
        MissingExtraError: The `planning` extra is not installed.

    Example:
        >>> from cpsolve import parse_net
        >>> from cpsolve.planning import best_feasible
        >>> problem = Problem("no_switch")
        >>> lit = problem.add_fluent("lit", default_initial_value=False)
        >>> print(best_feasible(parse_net("light: on > off"), Planning(problem, {"light": {"on": lit}})))
        light=off
    """

    def __init__(self, problem: Problem, binding: Binding, planner: Any = None) -> None:
        with require_extra("planning", "Planning"):
            from unified_planning import model

        if not isinstance(problem, model.Problem):
            raise InputError(f"Planning takes a unified-planning Problem, not a {type(problem).__name__}")
        self.problem = problem
        self.binding = binding
        self.planner = planner

    @override
    @contextmanager
    def open_solver(
        self, attributes: Attributes, fixed_codes: Mapping[int, int], deadline: Deadline
    ) -> Iterator[FeasibilitySolver]:
        bound_conditions = resolve_binding(self.binding, attributes, fixed_codes, self._validate_condition)
        with ExitStack() as stack:
            planner = self.planner or stack.enter_context(create_fast_downward())
            solver = _PlanFeasibilitySolver(stack.enter_context(SatSolver()), self.problem, planner)
            solver.bind_conditions(attributes, bound_conditions, fixed_codes)
            yield solver

    def _validate_condition(self, target: Any) -> FNode:
        environment = self.problem.environment
        try:
            (condition,) = environment.expression_manager.auto_promote(target)
            fluents = {node.fluent() for node in environment.free_vars_extractor.get(condition)}
            is_valid = condition.type.is_bool_type() and fluents <= set(self.problem.fluents)
        except UPException, AssertionError, TypeError, ValueError, RecursionError:
            is_valid = False
        if not is_valid:
            raise InputError(f"{target!r} is not a Boolean expression over this problem's fluents")
        self._require_ground(condition)
        return condition

    def _require_ground(self, condition: FNode) -> None:
        """Refuse free variables, action parameters and objects of other problems, which no state can evaluate."""
        if self.problem.environment.free_vars_oracle.get_free_variables(condition):
            raise InputError(f"the condition {condition} has a free variable")
        pending = [condition]
        while pending:
            node = pending.pop()
            if node.is_parameter_exp() or (node.is_object_exp() and node.object() not in self.problem.all_objects):
                raise InputError(f"{node} in the condition {condition} is not an object of this problem")
            pending += node.args


class _PlanFeasibilitySolver(SatFeasibilitySolver):
    """A SAT solver whose models count only once the planner has reached their outcome."""

    def __init__(self, sat_solver: SatSolver, problem: Problem, planner: Any) -> None:
        super().__init__(sat_solver)
        self._problem = problem
        self._planner = planner
        self._goals_by_literal: dict[int, list[FNode]] = {}
        self._plans: dict[frozenset[int], SequentialPlan] = {}  # By the value literals of the final state.

    def bind_conditions(
        self, attributes: Attributes, bound_conditions: Sequence[Mapping[int, FNode]], fixed_codes: Mapping[int, int]
    ) -> None:
        """Give each value a literal, whose goals are its own condition and the negations of the other values'."""
        self.bind_values(attributes, [{} for _ in bound_conditions])
        negate = self._problem.environment.expression_manager.Not
        for attribute, conditions in enumerate(bound_conditions):
            for value, literal in enumerate(self.value_literals[attribute]):
                # An attribute with no conditions has its fixed or only value in every state.
                if conditions or value == fixed_codes.get(attribute, 0):
                    self._goals_by_literal[literal] = [
                        condition if other_value == value else negate(condition)
                        for other_value, condition in conditions.items()
                    ]

    @override
    def solve(self, assumptions: Sequence[int], deadline: Deadline) -> bool:
        """Plan for the assumptions alone and, if the clauses reject the final state, for whole proposed outcomes."""
        is_first_attempt = True
        while super().solve(assumptions, deadline):
            true_literals = set(self._sat_solver.get_model())
            if self._has_valid_plan(assumptions, deadline):
                return True
            if is_first_attempt:
                goals = list(assumptions)
            else:
                goals = [
                    literal for literals in self.value_literals for literal in literals if literal in true_literals
                ]
            if not self._is_reachable(goals, deadline):
                unreachable = goals if is_first_attempt else self._minimize_unreachable(goals, deadline)
                self.add_clause([-literal for literal in unreachable])
            is_first_attempt = False
        return False

    @override
    def find_solution(self, assumptions: Sequence[int], deadline: Deadline) -> Any:
        return self._plans[frozenset(assumptions)]

    def _has_valid_plan(self, assumptions: Sequence[int], deadline: Deadline) -> bool:
        """Return whether a known plan ends in a complete outcome that satisfies `assumptions` and the clauses."""
        return any(
            len(final_literals) == len(self.value_literals)
            and final_literals.issuperset(assumptions)
            and self._sat_solver.solve(sorted(final_literals), deadline)
            for final_literals in self._plans
        )

    def _minimize_unreachable(self, literals: list[int], deadline: Deadline) -> list[int]:
        """Return a minimal unreachable subset of `literals`, by deletion."""
        for literal in literals[::-1]:
            remaining = [other for other in literals if other != literal]
            if not self._is_reachable(remaining, deadline):
                literals = remaining
        return literals

    def _is_reachable(self, literals: list[int], deadline: Deadline) -> bool:
        """Return whether a plan ends in a state with all of `literals`, and store that plan."""
        if any(final_literals.issuperset(literals) for final_literals in self._plans):
            return True
        goals = [goal for literal in literals for goal in self._goals_by_literal[literal]]
        plan = find_plan(self._planner, self._problem, goals, deadline)
        if plan is None:
            return False
        final_literals = self._compute_final_literals(plan)
        if not final_literals.issuperset(literals):
            raise BackendError(f"the plan from {self._planner.name} does not reach its goals")
        self._plans[final_literals] = plan
        return True

    def _compute_final_literals(self, plan: SequentialPlan) -> frozenset[int]:
        state = simulate_plan(self._problem, plan, self._planner.name)
        evaluator = StateEvaluator(self._problem)
        return frozenset(
            literal
            for literal, goals in self._goals_by_literal.items()
            if all(evaluator.evaluate(goal, state).is_true() for goal in goals)
        )
