"""The linear ordering problem (minimum feedback arc set) over the values of one attribute.

`penalties[a, b]` is the cost of ranking value `a` before value `b`. Rank 0 is the first, and most preferred.
"""

import functools
import itertools

import numpy as np

from cpsolve.algorithms.arrays import compute_ranks
from cpsolve.algorithms.graphs import compute_transitive_closure
from cpsolve.errors import UndecidedError

MAX_ENUMERATED_DOMAIN_SIZE = {False: 5, True: 4}
"""The largest domain for which callers try every order, keyed by whether the orders are partial."""
MAX_COMPONENT_SIZE = 16
"""The largest strongly connected set of values that dynamic programming orders."""
_MAX_QUICK_COMPONENT_SIZE = 8
_HEURISTIC_PASS_COUNT = 3


class ComponentTooLargeError(UndecidedError):
    """More than `MAX_COMPONENT_SIZE` values lie on cycles, which is too many for the exact method."""


@functools.cache
def enumerate_orders(size: int, *, partial: bool) -> np.ndarray:
    """Return every total order or, with `partial`, every strict partial order by ascending number of pairs.

    Returns:
        Boolean array of shape (order_count, size, size), indexed by order, better value and worse value.
    """
    ranks = np.array(list(itertools.permutations(range(size))))
    orders = ranks[:, :, None] < ranks[:, None, :]
    if not partial:
        return orders
    # Up to five values, every partial order is the intersection of two total orders.
    intersections = (orders[:, None] & orders[None, :]).reshape(-1, size, size)
    orders = np.unique(intersections, axis=0)
    return orders[np.argsort(orders.sum(axis=(1, 2)), kind="stable")]


@functools.cache
def list_subsets_by_size(size: int) -> list[np.ndarray]:
    """Return the bitsets of all non-empty subsets of `size` elements, grouped by ascending cardinality."""
    cardinalities = np.bitwise_count(np.arange(1 << size))
    return [np.flatnonzero(cardinalities == cardinality) for cardinality in range(1, size + 1)]


def compute_min_penalties(penalties: np.ndarray, *, exact: bool = True) -> np.ndarray:
    """Return the cost of an optimal total order for each penalty matrix.

    Args:
        penalties: Shape (matrix_count, domain_size, domain_size).
        exact: If false, cycles add 1 in place of their cost, so only a cost of zero is reliable.

    Raises:
        ComponentTooLargeError: If `exact` is true and too many values lie on cycles.
    """
    unavoidable = np.minimum(penalties, penalties.swapaxes(1, 2))
    avoidable = penalties - unavoidable
    costs = unavoidable.sum(axis=(1, 2)) / 2
    cyclic_cores = _find_cyclic_cores(avoidable > 0)
    for index in np.flatnonzero(cyclic_cores.any(axis=1)):
        block = np.ix_(cyclic_cores[index], cyclic_cores[index])
        costs[index] += _solve_by_dynamic_programming(avoidable[index][block])[0] if exact else 1
    return costs


def find_optimal_ranks(penalties: np.ndarray, reference_ranks: np.ndarray, *, exact: bool = True) -> np.ndarray:
    """Return the rank of each value in a total order of minimum cost.

    Args:
        penalties: Shape (domain_size, domain_size).
        reference_ranks: Shape (domain_size,). The order to follow where the penalties leave a choice.
        exact: If false, a large strongly connected component gets a local optimum.

    Raises:
        ComponentTooLargeError: If `exact` is true and too many values lie on cycles.
    """
    avoidable = penalties - np.minimum(penalties, penalties.T)
    precedes = avoidable.T > 0
    if _find_cyclic_cores(precedes[None]).any():
        reaches = compute_transitive_closure(precedes)
        components = np.unique((reaches & reaches.T)[reaches.diagonal()], axis=0)
        for is_member in components:
            block = np.ix_(is_member, is_member)
            ranks = _rank_component(avoidable[block], reference_ranks[is_member], exact=exact)
            precedes[block] &= ranks[:, None] < ranks[None, :]
    return compute_linear_extension(precedes, reference_ranks)


def improve_ranks_by_insertion(margins: np.ndarray, ranks: np.ndarray, *, pass_count: int = 2) -> np.ndarray:
    """Move each value in turn to its best rank among the others, in a batch of linear ordering problems.

    Args:
        margins: Shape (problem_count, domain_size, domain_size), antisymmetric on the last two axes.
            `margins[:, a, b]` is the gain from ranking `a` before `b` and not after it.
        ranks: Shape (problem_count, domain_size). The initial orders.
        pass_count: How often each value is moved.

    Returns:
        Ranks of the same shape, whose cost is at most that of `ranks`.
    """
    problem_count, domain_size = ranks.shape
    problems = np.arange(problem_count)
    # slot_costs[:, slot] is the cost of inserting the value just before the value that has rank `slot`.
    slot_costs = np.zeros((problem_count, domain_size + 1))
    for _, value in itertools.product(range(pass_count), range(domain_size)):
        slot_costs[:, 1:] = margins[problems[:, None], value, ranks.argsort()].cumsum(axis=1)
        best_slots = slot_costs.argmin(axis=1)
        is_improved = slot_costs[problems, best_slots] < slot_costs[problems, ranks[:, value]]
        if is_improved.any():
            sort_keys = ranks.astype(float)
            sort_keys[is_improved, value] = best_slots[is_improved] - 0.5
            ranks = compute_ranks(-sort_keys)
    return ranks


def compute_linear_extension(precedes: np.ndarray, tie_break_ranks: np.ndarray) -> np.ndarray:
    """Return the rank of each value in a total order that extends a partial order.

    Args:
        precedes: Acyclic Boolean matrix of shape (domain_size, domain_size).
            `precedes[a, b]` requires value `a` to rank before value `b`.
        tie_break_ranks: Shape (domain_size,). Among values of in-degree 0, the lowest entry ranks first.
    """
    ranks = np.full(len(precedes), -1)
    in_degrees = precedes.sum(axis=0)
    for rank in range(len(precedes)):
        is_source = (in_degrees == 0) & (ranks < 0)
        value = np.where(is_source, tie_break_ranks, np.inf).argmin()
        ranks[value] = rank
        in_degrees -= precedes[value]
    return ranks


def _rank_component(penalties: np.ndarray, reference_ranks: np.ndarray, *, exact: bool) -> np.ndarray:
    if exact or len(penalties) <= _MAX_QUICK_COMPONENT_SIZE:
        return np.argsort(_solve_by_dynamic_programming(penalties)[1])
    margins = penalties.T - penalties
    initial_ranks = compute_ranks(-reference_ranks)
    return improve_ranks_by_insertion(margins[None], initial_ranks[None], pass_count=_HEURISTIC_PASS_COUNT)[0]


def _find_cyclic_cores(arcs: np.ndarray) -> np.ndarray:
    """Return which vertices remain when sources and sinks are removed repeatedly, for a batch of adjacency matrices."""
    remains = np.ones(arcs.shape[:2], bool)
    while True:
        arcs = arcs & remains[:, :, None] & remains[:, None, :]
        is_interior = arcs.any(axis=1) & arcs.any(axis=2)
        if (is_interior == remains).all():
            return remains
        remains = is_interior


def _solve_by_dynamic_programming(penalties: np.ndarray) -> tuple[float, list[int]]:
    """Return the minimum cost and an optimal order, first value first, by dynamic programming over subsets."""
    size = len(penalties)
    if size > MAX_COMPONENT_SIZE:
        raise ComponentTooLargeError(
            f"{size} values of one attribute lie on cycles; exact ordering handles at most {MAX_COMPONENT_SIZE}"
        )
    # append_costs[subset, value] is the cost of ranking `value` after all values in `subset`.
    append_costs = np.zeros((1, size))
    for penalty_row in penalties:
        append_costs = np.vstack([append_costs, append_costs + penalty_row])
    bits = 1 << np.arange(size)
    last_values = np.zeros(1 << size, int)
    costs = np.full(1 << size, np.inf)
    costs[0] = 0
    for subsets in list_subsets_by_size(size):
        # A bit that is not in the subset leads to a superset, whose cost is still infinite.
        totals = costs[subsets[:, None] ^ bits] + append_costs[subsets]
        costs[subsets] = totals.min(axis=1)
        last_values[subsets] = totals.argmin(axis=1)
    reversed_order = []
    subset = (1 << size) - 1
    while subset:
        value = int(last_values[subset])
        reversed_order.append(value)
        subset ^= 1 << value
    return float(costs[-1]), reversed_order[::-1]
