"""The minimum-cost separable net, from the costs of all separable nets at once.

A query holds on a product of statements "a is preferred to b", each of which is p or 1 - p for the variable p of one
pair of values. Multiplied out, the cost is a polynomial with at most one variable of each attribute in a monomial.
One small matrix for each attribute evaluates it on all of that attribute's orders.
"""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from cpsolve.algorithms.linear_ordering import enumerate_orders
from cpsolve.learning.problem import LearningProblem
from cpsolve.learning.state import SearchState
from cpsolve.learning.strategies.base import Strategy
from cpsolve.learning.strategies.monotone_orders import match_monotone_orders
from cpsolve.learning.strategies.separable import build_separable_net, submit_relaxed_optimum
from cpsolve.model import CPNet
from cpsolve.runtime.deadline import Deadline

MAX_EVALUATED_NETS = 2**24
_MAX_DOMAIN_SIZE = 7
_MONOMIALS_PER_CHUNK = 2**22
_MAX_JOINT_MATRIX_ROWS = 32


class ExhaustiveSeparable(Strategy):
    """Evaluates all complete separable nets, if nets and monomials together are at most `max_work`."""

    name = "separable_exhaustive"

    def __init__(self, max_work: int) -> None:
        self._max_work = max_work

    def supports(self, problem: LearningProblem) -> bool:
        """Return whether the nets are separable, complete, unconstrained and few enough."""
        if not problem.is_separable or problem.is_constrained or problem.hypothesis_class.partial:
            return False
        sizes = [problem.attributes.sizes[attribute] for attribute in problem.attributes.flippable]
        if max(sizes, default=0) > _MAX_DOMAIN_SIZE:
            return False
        net_count = math.prod(map(math.factorial, sizes))
        if net_count > min(self._max_work, MAX_EVALUATED_NETS):
            return False
        relaxation, _ = problem.relax_cycle_constraints()
        if len(relaxation.comparisons) > self._max_work:
            return False
        return bool(net_count + _count_monomials(relaxation).sum() <= self._max_work)

    def run(self, state: SearchState, deadline: Deadline) -> None:
        """Submit the optimum, or in a decision with positive cost record all comparisons as the core."""
        relaxation, indices = state.problem.relax_cycle_constraints()
        deadline.check()
        state.log.record_method("direct:sweep")
        net, cost = evaluate_all_separable_nets(relaxation, deadline)
        if cost and state.is_decision:
            state.record_core(indices)
        else:
            submit_relaxed_optimum(state, net, cost, deadline)


def evaluate_all_separable_nets(problem: LearningProblem, deadline: Deadline) -> tuple[CPNet, int]:
    """Return a complete separable net of minimum cost, and that cost, for a `problem` without cycle constraints."""
    sizes = {attribute: problem.attributes.sizes[attribute] for attribute in problem.attributes.flippable}
    costs = _build_cost_polynomial(problem, sizes, deadline)
    for matrix in _iter_evaluation_matrices(list(sizes.values())):
        deadline.check()
        # This evaluates the leading axis and moves it to the end.
        costs = (costs.reshape(matrix.shape[1], -1).T @ matrix.T).ravel()
    min_cost = costs.min()
    best_index = _break_ties(problem, sizes, np.flatnonzero(costs == min_cost))
    order_indices = np.unravel_index(best_index, [math.factorial(size) for size in sizes.values()])
    orders = {
        attribute: enumerate_orders(size, partial=False)[order_index]
        for (attribute, size), order_index in zip(sizes.items(), order_indices)
    }
    return build_separable_net(problem.attributes, orders), int(min_cost)


def _build_cost_polynomial(problem: LearningProblem, sizes: dict[int, int], deadline: Deadline) -> np.ndarray:
    """Return the flat coefficients. Each attribute has an axis with index 0 for no variable, then one for each pair."""
    coefficients = np.zeros(math.prod(1 + math.comb(size, 2) for size in sizes.values()))
    coefficients[0] = problem.comparisons.weights[problem.semantics.expected_dominance].sum()
    chunk_numbers = np.cumsum(_count_monomials(problem)) // _MONOMIALS_PER_CHUNK
    for indices in np.split(np.arange(len(chunk_numbers)), np.flatnonzero(np.diff(chunk_numbers)) + 1):
        deadline.check()
        monomials, weights = _expand_monomials(problem, indices, sizes)
        coefficients += np.bincount(monomials, weights, len(coefficients))
    return coefficients


def _count_monomials(problem: LearningProblem) -> np.ndarray:
    return 2.0 ** (problem.semantics.targets > problem.semantics.sources).sum(axis=1)


def _expand_monomials(
    problem: LearningProblem, indices: np.ndarray, sizes: dict[int, int]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the flat index and the coefficient of each monomial of the comparisons at `indices`."""
    semantics = problem.semantics
    monomials = np.zeros(len(indices), np.intp)
    coefficients = np.where(semantics.expected_dominance[indices], -1, 1) * problem.comparisons.weights[indices]
    for attribute, size in sizes.items():
        pair_count = math.comb(size, 2)
        variables = np.zeros((size, size), np.intp)
        variables[np.triu_indices(size, 1)] = np.arange(pair_count) + 1
        targets = semantics.targets[indices, attribute]
        sources = semantics.sources[indices, attribute]
        offsets = monomials * (1 + pair_count)
        # A factor 1 - p keeps its monomial as it is, and adds a negated copy with the variable p.
        negated = np.flatnonzero(targets > sources)
        copies = offsets[negated] + variables[sources[negated], targets[negated]]
        monomials = np.concatenate([offsets + variables[targets, sources], copies])
        coefficients = np.concatenate([coefficients, -coefficients[negated]])
        indices = np.concatenate([indices, indices[negated]])
    return monomials, coefficients


def _iter_evaluation_matrices(sizes: list[int]) -> Iterator[np.ndarray]:
    """Yield matrices `[order, monomial]` for runs of attributes. Joining small ones saves passes over the costs."""
    joint = np.ones((1, 1))
    for size, next_size in itertools.zip_longest(sizes, sizes[1:]):
        orders = enumerate_orders(size, partial=False)
        variable_values = orders[:, *np.triu_indices(size, 1)]
        joint = np.kron(joint, np.column_stack([np.ones(len(orders)), variable_values]))
        if next_size is None or len(joint) * math.factorial(next_size) > _MAX_JOINT_MATRIX_ROWS:
            yield joint
            joint = np.ones((1, 1))


def _break_ties(problem: LearningProblem, sizes: dict[int, int], net_indices: np.ndarray) -> int:
    """Return the one of `net_indices` with the most monotone orders, and then the nearest to the evidence."""
    if len(net_indices) == 1:
        return int(net_indices[0])
    agreements = np.zeros(len(net_indices))
    monotone_counts = np.zeros(len(net_indices), np.int8)
    stride = math.prod(map(math.factorial, sizes.values()))
    for attribute, size in sizes.items():
        orders = enumerate_orders(size, partial=False)
        stride //= len(orders)
        order_indices = net_indices // stride % len(orders)
        margins = problem.value_scores[attribute][:, None] - problem.value_scores[attribute]
        agreements += (orders * margins).sum(axis=(1, 2))[order_indices]
        is_monotone = match_monotone_orders(orders, problem.attributes.domains[attribute])
        if is_monotone.any():
            monotone_counts += is_monotone[order_indices]
    agreements[monotone_counts < monotone_counts.max()] = -np.inf
    return int(net_indices[agreements.argmax()])
