"""Clause encoding of cardinality and pseudo-Boolean constraints."""

from cpsolve.compile.formula import AtMost, Formula
from cpsolve.errors import LimitError

MAX_SUM_STATES = 5_000_000


def lower_pseudo_boolean_constraints(formula: Formula) -> None:
    """Replace `formula.limits` by clauses."""
    constraints = formula.limits
    formula.limits = []
    for constraint in constraints:
        _encode_sequential_counter(formula, constraint)


def _encode_sequential_counter(formula: Formula, constraint: AtMost) -> None:
    """Add a sequential weight counter, with a variable for each prefix sum that can still exceed the bound."""
    bound = constraint.bound
    disabling_literals = [] if constraint.condition is None else [-constraint.condition]
    if bound < 0:
        formula.clauses.append(disabling_literals)
        return
    initial_variable_count = formula.variables
    remaining_weight = sum(weight for _, weight in constraint.terms)
    # For each prefix sum, a clause that is false when the sum is reached. The sum 0 is always reached.
    states: dict[int, list[int]] = {0: []}
    for literal, weight in constraint.terms:
        remaining_weight -= weight
        next_states: dict[int, list[int]] = {0: []}
        for prefix_sum, unreached in states.items():
            transitions = (prefix_sum, unreached), (prefix_sum + weight, [*unreached, -literal])
            for next_sum, negated_premises in transitions:
                if next_sum > bound:
                    formula.clauses.append(negated_premises + disabling_literals)
                elif next_sum and next_sum + remaining_weight > bound:
                    if next_sum not in next_states:
                        next_states[next_sum] = [-formula.add_variable()]
                    formula.clauses.append([*negated_premises, -next_states[next_sum][0]])
        states = next_states
        if formula.variables - initial_variable_count > MAX_SUM_STATES:
            raise LimitError(
                f"the cardinality encoding needs more than MAX_SUM_STATES={MAX_SUM_STATES} auxiliary variables; "
                "use backend='cpsat' or backend='asp'"
            )
