"""The base class of backends whose solver takes one formula and answers once, with no assumptions or unsat cores."""

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Sequence

from cpsolve.backends.interface import Answer, Capabilities, Report, SolverStatus
from cpsolve.compile.adder import encode_sum_bound
from cpsolve.compile.cardinality import lower_pseudo_boolean_constraints
from cpsolve.compile.formula import AtMost, Formula, Term
from cpsolve.compile.model_checking import FormulaChecker
from cpsolve.errors import BackendError, InputError
from cpsolve.runtime.deadline import Deadline

# A counter has up to (term count * bound) variables. Past this many, the objective is bounded by an adder.
MAX_COUNTER_VARIABLES = 200_000


class OneShotBackend(ABC):
    """A `Backend` that solves the whole formula on each call, and checks each model.

    A subclass implements `find_model`, and `find_optimum` if its solver minimizes. Otherwise, or if that proves
    nothing, the objective is minimized by a sequence of decisions with a bound on it.

    Attributes:
        description: The solver, as error messages name it.
    """

    capabilities = Capabilities(incremental=False)

    def __init__(self, description: str) -> None:
        self.description = description
        self._formula = Formula()
        self._last_assumptions: set[int] = set()
        self._last_weights = Counter[int]()
        self._last_lower_bound = 0

    def add(self, formula: Formula) -> None:
        """Store the constraints of `formula`."""
        self._formula.variables = formula.variables
        self._formula.clauses += formula.clauses
        self._formula.limits += formula.limits

    def solve(
        self, assumptions: Sequence[int], objective: Sequence[Term], deadline: Deadline, report: Report
    ) -> Answer:
        """Search as `Backend.solve` specifies."""
        formula = _copy_formula(self._formula)
        formula.clauses += [[literal] for literal in assumptions]
        if not all(formula.clauses):
            return Answer(finished=True)
        formula.clauses.append([formula.add_variable()])  # Many solvers fail on a formula with no clause.
        if not objective:
            return self.check_answer(formula, self.find_model(formula, deadline))
        weights = Counter[int]()
        for literal, weight in objective:
            weights[literal] += weight
        # Constraints are never removed, so the last bound holds unless an assumption or a weight has been.
        is_bound_valid = self._last_assumptions <= set(assumptions) and self._last_weights <= weights
        lower_bound = self._last_lower_bound if is_bound_valid else 0
        answer = self._minimize_objective(formula, list(weights.items()), lower_bound, deadline, report)
        self._last_assumptions = set(assumptions)
        self._last_weights = weights
        self._last_lower_bound = answer.lower_bound
        return answer

    @abstractmethod
    def find_model(self, formula: Formula, deadline: Deadline) -> Answer:
        """Decide `formula`, which has at least one clause and no empty one."""

    def find_optimum(self, formula: Formula, objective: Sequence[Term], deadline: Deadline) -> Answer:
        """Minimize `objective` in one call. The default finds nothing."""
        return Answer(finished=False)

    def check_answer(self, formula: Formula, answer: Answer) -> Answer:
        """Return `answer`, or raise a `BackendError` if its model violates `formula`."""
        if answer.model is not None:
            try:
                FormulaChecker(formula).require_model(answer.model)
            except InputError:
                raise BackendError(f"{self.description} returned an assignment that violates a constraint") from None
        return answer

    def _minimize_objective(
        self, formula: Formula, objective: Sequence[Term], lower_bound: int, deadline: Deadline, report: Report
    ) -> Answer:
        """Try bounds at doubling distances above `lower_bound` until there is a model, and then bisect."""
        first_answer = self.check_answer(formula, self.find_optimum(formula, objective, deadline))
        if first_answer.finished:
            return first_answer
        best_model = first_answer.model
        lower_bound = max(lower_bound, first_answer.lower_bound)
        total_weight = sum(weight for _, weight in objective)
        best_cost = total_weight + 1 if best_model is None else compute_cost(objective, best_model)
        min_weight = min(weight for _, weight in objective)
        distance = 0
        tests_optimality = best_model is not None
        while lower_bound < best_cost:
            report(Answer(finished=False, model=best_model, lower_bound=lower_bound))
            bound = best_cost - 1 if tests_optimality else min(lower_bound + distance, (lower_bound + best_cost) // 2)
            answer = self._find_bounded_model(formula, objective, bound, deadline)
            if answer.model is not None:
                best_model = answer.model
                best_cost = compute_cost(objective, best_model)
            elif answer.status is SolverStatus.UNSATISFIABLE:
                lower_bound = bound + 1
                distance = max(2 * distance, min_weight - 1, 1)
            else:
                return Answer(finished=False, model=best_model, lower_bound=lower_bound)
            # Costs are sparse if weights are large, and bisection alone would take a call for each bit of the gap.
            tests_optimality = answer.model is not None and not tests_optimality
        return Answer(finished=True, model=best_model, lower_bound=0 if best_model is None else best_cost)

    def _find_bounded_model(
        self, formula: Formula, objective: Sequence[Term], bound: int, deadline: Deadline
    ) -> Answer:
        if deadline.passed:
            return Answer(finished=False)
        bounded = _copy_formula(formula)
        _add_objective_bound(bounded, objective, bound)
        return self.check_answer(bounded, self.find_model(bounded, deadline))


def compute_cost(objective: Sequence[Term], true_variables: Collection[int]) -> int:
    """Return the total weight of the literals of `objective` that are true."""
    return sum(weight for literal, weight in objective if (abs(literal) in true_variables) == (literal > 0))


def _copy_formula(formula: Formula) -> Formula:
    return Formula(formula.variables, list(formula.clauses), list(formula.limits))


def _add_objective_bound(formula: Formula, objective: Sequence[Term], bound: int) -> None:
    """Add clauses that limit the cost of `objective` to `bound`."""
    formula.clauses += [[-literal] for literal, weight in objective if weight > bound]
    terms = [(literal, weight) for literal, weight in objective if weight <= bound]
    if sum(weight for _, weight in terms) <= bound:
        return
    divisor = math.gcd(*(weight for _, weight in terms))
    terms = [(literal, weight // divisor) for literal, weight in terms]
    bound //= divisor
    if len(terms) * bound > MAX_COUNTER_VARIABLES:
        encode_sum_bound(formula, terms, bound)
        return
    counter = Formula(formula.variables, limits=[AtMost(terms, bound)])
    lower_pseudo_boolean_constraints(counter)
    formula.variables = counter.variables
    formula.clauses += counter.clauses
