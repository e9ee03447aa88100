"""Polynomial algorithms for separable nets, in which dominance holds exactly if every differing attribute improves.

They solve the relaxation that takes the comparisons individually, from which presolve has removed the effect of
numeric and context attributes.
"""

from collections.abc import Mapping

import numpy as np

from cpsolve.algorithms.arrays import compute_ranks
from cpsolve.algorithms.graphs import compute_transitive_closure
from cpsolve.algorithms.linear_ordering import enumerate_orders, find_optimal_ranks
from cpsolve.learning.evaluation import EvaluatedNet
from cpsolve.learning.problem import LearningProblem
from cpsolve.learning.state import SearchState, Verdict
from cpsolve.learning.strategies.base import Strategy
from cpsolve.learning.strategies.monotone_orders import prefer_monotone_order
from cpsolve.model import Attributes, ConditionalPreferenceTable, CPNet
from cpsolve.runtime.deadline import Deadline

type _Literal = tuple[int, int]  # A binary attribute and its preferred value.


class PolynomialSeparable(Strategy):
    """Decides consistency by transitive closure or by 2-SAT."""

    name = "separable_polynomial"

    def supports(self, problem: LearningProblem) -> bool:
        """Return whether nets are partial, all queries must hold, or binary outcomes differ in at most 2 attributes."""
        if not problem.is_separable or problem.is_constrained:
            return False
        relaxation, _ = problem.relax_cycle_constraints()
        is_binary = max(problem.attributes.sizes, default=0) <= 2
        return _is_closure_sufficient(relaxation) or (is_binary and relaxation.semantics.is_within_distance(2))

    def run(self, state: SearchState, deadline: Deadline) -> None:
        """Submit a net of cost 0, or record a core."""
        relaxation, indices = state.problem.relax_cycle_constraints()
        decide = _decide_by_closure if _is_closure_sufficient(relaxation) else _decide_by_two_sat
        verdict = decide(relaxation)
        state.log.record_method("direct:separable")
        if verdict.net is not None:
            submit_relaxed_optimum(state, verdict.net, 0, deadline)
        else:
            state.record_core(indices[verdict.core])


def submit_relaxed_optimum(state: SearchState, net: CPNet, cost: int, deadline: Deadline) -> None:
    """Submit an optimum, with its ties broken, of the relaxation that has no cycle constraints."""
    semantics = state.problem.semantics
    if not semantics.has_cycle_constraints:
        state.submit_optimum(net, cost, deadline)
    elif not state.is_decision:
        state.raise_lower_bound(cost)
        state.submit_candidate(net, deadline)
    elif semantics.is_satisfied_by(net, deadline):
        state.submit_evaluated(EvaluatedNet.from_violations(state.problem, net, np.zeros(0, int), is_exact=True))
    if state.is_finished:
        state.break_ties = False


def build_separable_net(attributes: Attributes, orders: Mapping[int, np.ndarray]) -> CPNet:
    """Return the net with the order `orders[attribute][better, worse]`, and an empty CPT for the other attributes."""
    cpts = [ConditionalPreferenceTable.empty(size) for size in attributes.sizes]
    for attribute, order in orders.items():
        cpts[attribute] = ConditionalPreferenceTable((), order)
    return CPNet(attributes, cpts)


def _is_closure_sufficient(problem: LearningProblem) -> bool:
    return problem.hypothesis_class.partial or bool(problem.semantics.expected_dominance.all())


def _decide_by_closure(problem: LearningProblem) -> Verdict:
    """Test the smallest net: every solution has the pairs that expected dominance needs, and dominance is monotone."""
    semantics = problem.semantics
    expected = semantics.expected_dominance
    selection = slice(None) if expected.all() else expected
    required_targets = semantics.targets[selection]
    required_sources = semantics.sources[selection]
    orders = {}
    for attribute in problem.attributes.flippable:
        size = problem.attributes.sizes[attribute]
        pair_codes = required_targets[:, attribute].astype(np.intp) * size + required_sources[:, attribute]
        is_required = np.bincount(pair_codes, minlength=size**2).reshape(size, size) > 0
        np.fill_diagonal(is_required, val=False)
        order = compute_transitive_closure(is_required)
        if order.diagonal().any():
            _, first_indices = np.unique(pair_codes, return_index=True)
            return Verdict(core=np.flatnonzero(expected)[first_indices])
        orders[attribute] = order if problem.hypothesis_class.partial else _extend_order(problem, attribute, order)
    dominates = np.ones(len(expected), bool)
    for attribute, order in orders.items():
        targets = semantics.targets[:, attribute]
        sources = semantics.sources[:, attribute]
        dominates &= (targets == sources) | order[targets, sources]
    net = build_separable_net(problem.attributes, orders)
    if net in problem.hypothesis_class and (dominates == expected).all():
        return Verdict(net)
    return Verdict(core=np.arange(len(expected)))


def _extend_order(problem: LearningProblem, attribute: int, order: np.ndarray) -> np.ndarray:
    """Return a linear extension of `order`: a monotone one, or else the nearest to the evidence."""
    penalties = order.T.astype(float)
    ranks = find_optimal_ranks(penalties, compute_ranks(problem.value_scores[attribute]))
    return prefer_monotone_order(ranks[:, None] < ranks, penalties, problem.attributes.domains[attribute])


def _decide_by_two_sat(problem: LearningProblem) -> Verdict:
    """Solve 2-SAT by limited backtracking (Even, Itai and Shamir), trying the evidence's value first."""
    implications = _build_implications(problem)
    assignment: dict[int, int] = {}
    for attribute in problem.attributes.flippable:
        first_value = int(problem.value_scores[attribute].argmax())
        implied = _propagate_literal((attribute, first_value), implications, assignment)
        if implied is None:
            implied = _propagate_literal((attribute, 1 - first_value), implications, assignment)
        if implied is None:
            return Verdict(core=np.arange(len(problem.comparisons)))
        assignment |= implied
    binary_orders = enumerate_orders(2, partial=False)
    orders = {
        attribute: binary_orders[value]
        for attribute, value in assignment.items()
        if problem.attributes.sizes[attribute] == 2
    }
    return Verdict(build_separable_net(problem.attributes, orders))


def _build_implications(problem: LearningProblem) -> dict[_Literal, list[_Literal]]:
    semantics = problem.semantics
    implications: dict[_Literal, list[_Literal]] = {}
    for target, source, is_expected in zip(semantics.targets, semantics.sources, semantics.expected_dominance):
        # The query holds exactly if all of these one or two literals do.
        literals = [(attribute, int(target[attribute])) for attribute in np.flatnonzero(target != source).tolist()]
        for literal, other_literal in zip(literals, reversed(literals)):
            if is_expected:
                implications.setdefault(_negate_literal(literal), []).append(literal)
            else:
                implications.setdefault(literal, []).append(_negate_literal(other_literal))
    return implications


def _negate_literal(literal: _Literal) -> _Literal:
    attribute, value = literal
    return attribute, 1 - value


def _propagate_literal(
    literal: _Literal, implications: dict[_Literal, list[_Literal]], assignment: dict[int, int]
) -> dict[int, int] | None:
    """Return the values that unit propagation of `literal` adds to `assignment`, or None on a conflict."""
    implied: dict[int, int] = {}
    queue = [literal]
    for attribute, value in queue:
        current_value = assignment.get(attribute, implied.get(attribute))
        if current_value is None:
            implied[attribute] = value
            queue += implications.get((attribute, value), ())
        elif current_value != value:
            return None
    return implied
