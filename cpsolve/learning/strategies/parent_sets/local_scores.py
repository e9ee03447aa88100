"""The cost of one attribute's swaps as a function of its parent set."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cpsolve.algorithms.arrays import compute_ranks, find_unique_rows
from cpsolve.algorithms.graphs import compute_transitive_closure
from cpsolve.algorithms.linear_ordering import (
    MAX_ENUMERATED_DOMAIN_SIZE,
    compute_min_penalties,
    enumerate_orders,
    find_optimal_ranks,
)
from cpsolve.learning.problem import LearningProblem
from cpsolve.learning.strategies.monotone_orders import (
    list_monotone_orders,
    match_monotone_orders,
    prefer_monotone_order,
)
from cpsolve.model import ConditionalPreferenceTable
from cpsolve.model.table import compute_cpt_row_indices, require_cpt_within_limits


class FittedCpt(NamedTuple):
    """The best CPT for a parent set, and the cost that its required parents or its negated rule add."""

    cpt: ConditionalPreferenceTable
    constraint_cost: int


def can_enumerate_orders(problem: LearningProblem, attribute: int) -> bool:
    """Return whether the domain of `attribute` is small enough to try every order in a CPT row."""
    return problem.attributes.sizes[attribute] <= MAX_ENUMERATED_DOMAIN_SIZE[problem.hypothesis_class.partial]


class LocalScore:
    """The swaps of one attribute, as penalties for preferring one value to another in each distinct context.

    A cell is a set of contexts that agree on the parents, and therefore one CPT row.

    Args:
        problem: A problem of swaps.
        attribute: The attribute.
        indices: The comparisons that swap `attribute`.
        exact: If false, a cost is only guaranteed to be 0 exactly when the true cost is.

    Attributes:
        contexts: Shape (context_count, attribute_count). The distinct contexts, with 0 for `attribute`.
        empty_cpt_cost: The cost of having no rules.
    """

    def __init__(self, problem: LearningProblem, attribute: int, indices: np.ndarray, *, exact: bool) -> None:
        self.indices = indices
        self.is_exact = exact
        self.domain_sizes = problem.attributes.sizes
        self.domain_size = self.domain_sizes[attribute]
        required_edges = problem.hypothesis_class.required_edges
        self.required_parents = tuple(sorted(parent for parent, child in required_edges if child == attribute))
        self._name = problem.attributes.names[attribute]
        self._domain = problem.attributes.domains[attribute]
        self._is_partial = problem.hypothesis_class.partial
        rule = problem.negated_rule
        self._negated_rule = rule if rule and rule.attribute == attribute else None
        self._orders = None
        if can_enumerate_orders(problem, attribute):
            self._orders = enumerate_orders(self.domain_size, partial=self._is_partial)

        contexts = problem.semantics.targets[indices]
        target_values = contexts[:, attribute].astype(np.intp)
        source_values = problem.semantics.sources[indices, attribute].astype(np.intp)
        contexts[:, attribute] = 0
        first_indices, self._context_indices = find_unique_rows(contexts, radices=self.domain_sizes)
        self.contexts = contexts[first_indices]

        expected = problem.semantics.expected_dominance[indices]
        weights = problem.comparisons.weights[indices]
        self.empty_cpt_cost = int(weights[expected].sum())
        # Each swap adds `_penalties[i]` to the cost of an order that has the pair `_pair_codes[i]`.
        self._pair_codes = target_values * self.domain_size + source_values
        if self._is_partial and self._orders is not None:
            self._base_cost = self.empty_cpt_cost
            self._penalties = np.where(expected, -weights, weights)
        else:
            self._base_cost = 0
            self._penalties = weights
            self._pair_codes = np.where(expected, source_values * self.domain_size + target_values, self._pair_codes)

    @property
    def has_cpt_constraints(self) -> bool:
        """Whether the CPT has required parents or a negated rule."""
        return bool(self.required_parents or self._negated_rule)

    def compute_partition_costs(self, cells: np.ndarray, cell_count: int) -> np.ndarray:
        """Return the minimum cost of each partition of the contexts, ignoring the CPT constraints.

        Args:
            cells: Shape (partition_count, context_count). The cell of each context, below `cell_count`.
            cell_count: An upper bound on the number of cells.
        """
        return (self._compute_cell_costs(cells, cell_count).sum(axis=1) + self._base_cost).astype(np.int64)

    def compute_cost(self, parents: Sequence[int]) -> int:
        """Return the minimum cost with any number of `parents`, ignoring the CPT constraints."""
        return int(self.compute_partition_costs(*self._partition_contexts(parents))[0])

    def find_core(self, parents: Sequence[int]) -> np.ndarray:
        """Return a few comparisons of one cell that no order satisfies, for `parents` of positive cost."""
        cells, cell_count = self._partition_contexts(parents)
        swap_cells = cells[0, self._context_indices]
        base_costs = np.bincount(swap_cells, np.maximum(0, -self._penalties), cell_count)
        worst_cell = (self._compute_cell_costs(cells, cell_count)[0] + base_costs).argmax()
        members = np.flatnonzero(swap_cells == worst_cell)
        signed_pairs = 2 * self._pair_codes[members] + (self._penalties[members] < 0)
        _, first_positions = np.unique(signed_pairs, return_index=True)
        return self.indices[members[first_positions]]

    def fit_cpt(self, parents: tuple[int, ...]) -> FittedCpt:
        """Return the minimum-cost CPT over `parents` that meets the CPT constraints."""
        shape = [self.domain_sizes[parent] for parent in parents]
        require_cpt_within_limits(self._name, shape, self.domain_size)
        cpt_shape = (*shape, self.domain_size, self.domain_size)
        observed_rows, cells = np.unique(compute_cpt_row_indices(self.contexts, parents, shape), return_inverse=True)
        penalties = self._sum_penalties(cells[None], len(observed_rows))
        total_penalties = penalties.sum(axis=1).reshape(self.domain_size, self.domain_size)
        if self._orders is None:
            cpt_rows = self._solve_cpt_rows(math.prod(shape), observed_rows, penalties, total_penalties)
            return FittedCpt(ConditionalPreferenceTable(parents, cpt_rows.reshape(cpt_shape)), 0)

        orders = self._sort_orders(self._orders, total_penalties)
        costs = np.zeros((math.prod(shape), len(orders)))
        costs[observed_rows] = (orders.reshape(len(orders), -1) @ penalties).T
        order_indices = costs.argmin(axis=1)
        cpt = ConditionalPreferenceTable(parents, orders[order_indices].reshape(cpt_shape))
        repairs = self._find_repairs(cpt, orders, order_indices)
        if repairs is None:
            return FittedCpt(cpt, 0)
        regrets = np.where(repairs, costs - costs.min(axis=1, keepdims=True), np.inf)
        row_index, order_index = np.unravel_index(regrets.argmin(), regrets.shape)
        order_indices[row_index] = order_index
        cpt = ConditionalPreferenceTable(parents, orders[order_indices].reshape(cpt_shape))
        return FittedCpt(cpt, int(regrets[row_index, order_index]))

    def _sort_orders(self, orders: np.ndarray, total_penalties: np.ndarray) -> np.ndarray:
        """Sort for tie-breaking: monotone orders first, then by cost over all cells. Partial orders stay by size."""
        if self._is_partial:
            return orders
        orders = orders[np.argsort((orders * total_penalties).sum(axis=(1, 2)), kind="stable")]
        if not len(list_monotone_orders(self._domain)):
            return orders
        return orders[np.argsort(~match_monotone_orders(orders, self._domain), kind="stable")]

    def _find_repairs(
        self, cpt: ConditionalPreferenceTable, orders: np.ndarray, order_indices: np.ndarray
    ) -> np.ndarray | None:
        """Return the mask `[cpt_row, order]` of single changes that meet the CPT constraints; None if they are met."""
        rule = self._negated_rule
        if rule:
            matches = np.ones(cpt.shape, bool)
            for parent, value in rule.when:
                if parent in cpt.parents:
                    matches &= np.indices(cpt.shape)[cpt.parents.index(parent)] == value
            return matches.reshape(-1, 1) & ~orders[:, rule.better, rule.worse]
        if not self.required_parents or set(self.required_parents) <= set(cpt.prune_parents().parents):
            return None
        # A redundant parent means that the CPT repeats itself, so any one change makes all parents relevant.
        return np.arange(len(orders)) != order_indices[:, None]

    def _solve_cpt_rows(
        self, row_count: int, observed_rows: np.ndarray, penalties: np.ndarray, total_penalties: np.ndarray
    ) -> np.ndarray:
        """Solve a linear ordering problem for each observed CPT row. Returns (row_count, domain_size, domain_size)."""
        reference_ranks = compute_ranks(total_penalties.sum(axis=0) - total_penalties.sum(axis=1))
        cpt_rows = np.zeros((row_count, self.domain_size, self.domain_size), bool)
        if not self._is_partial:
            reference_order = reference_ranks[:, None] < reference_ranks
            cpt_rows[:] = prefer_monotone_order(reference_order, np.zeros_like(total_penalties), self._domain)
        for row_index, row_penalties in zip(observed_rows, penalties.T.reshape(-1, *total_penalties.shape)):
            ranks = find_optimal_ranks(row_penalties, reference_ranks)
            order = ranks[:, None] < ranks
            if self._is_partial:
                cpt_rows[row_index] = compute_transitive_closure(order & (row_penalties.T > 0))
            else:
                cpt_rows[row_index] = prefer_monotone_order(order, row_penalties, self._domain)
        return cpt_rows

    def _partition_contexts(self, parents: Sequence[int]) -> tuple[np.ndarray, int]:
        """Return the cells of shape (1, context_count) that `parents` define, and their number."""
        groups = find_unique_rows(self.contexts[:, parents], radices=[self.domain_sizes[parent] for parent in parents])
        return groups.group_indices[None], len(groups.first_indices)

    def _compute_cell_costs(self, cells: np.ndarray, cell_count: int) -> np.ndarray:
        """Return the minimum penalty of an order, with shape (partition_count, cell_count)."""
        penalties = self._sum_penalties(cells, cell_count)
        if self._orders is None:
            matrices = penalties.T.reshape(-1, self.domain_size, self.domain_size)
            costs = compute_min_penalties(matrices, exact=self.is_exact)
        else:
            costs = (self._orders.reshape(len(self._orders), -1) @ penalties).min(axis=0)
        return costs.reshape(len(cells), cell_count)

    def _sum_penalties(self, cells: np.ndarray, cell_count: int) -> np.ndarray:
        """Return the total penalties, with shape (domain_size**2, partition_count * cell_count)."""
        column_count = len(cells) * cell_count
        bins = cells[:, self._context_indices] + np.arange(len(cells))[:, None] * cell_count
        bins += self._pair_codes * column_count
        weights = self._penalties[None].repeat(len(cells), axis=0)
        totals = np.bincount(bins.ravel(), weights.ravel(), self.domain_size**2 * column_count)
        return totals.reshape(self.domain_size**2, column_count)
