"""The minimum-weight hitting set problem. Elements are indices into a sequence of positive weights."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
lazy from scipy.optimize import LinearConstraint, milp
lazy from scipy.sparse import csr_array

from cpsolve.runtime.deadline import Deadline
lazy from cpsolve.runtime.threads import run_in_thread

type SetFamily = Sequence[Sequence[int]]

# The total number of sets over all nodes of the branch and bound, after which the MILP solver takes over.
_MAX_BRANCHING_SETS = 20_000
_MIN_RELATIVE_COST_UNIT = 1e-9
_DUAL_BOUND_TOLERANCE = 1e-6


class HittingSet(NamedTuple):
    """Elements that intersect every set, and a lower bound on the weight of any hitting set."""

    elements: set[int]
    lower_bound: float


def approximate_hitting_set(sets: SetFamily, weights: Sequence[float]) -> HittingSet:
    """Return a minimal hitting set by the local-ratio algorithm, with the value of its dual solution as the bound."""
    residual_weights: dict[int, float] = {}
    lower_bound = 0.0
    for members in sets:
        dual_value = min(residual_weights.setdefault(element, weights[element]) for element in members)
        lower_bound += dual_value
        for element in members:
            residual_weights[element] -= dual_value

    # The elements with no residual weight are a hitting set. Remove the redundant ones, least cost-effective first.
    set_indices: dict[int, list[int]] = {element: [] for element, weight in residual_weights.items() if weight <= 0}
    hit_counts = [0] * len(sets)
    for index, members in enumerate(sets):
        for element in members:
            if element in set_indices:
                set_indices[element].append(index)
                hit_counts[index] += 1
    for element in sorted(set_indices, key=lambda element: len(set_indices[element]) / weights[element]):
        if all(hit_counts[index] > 1 for index in set_indices[element]):
            for index in set_indices.pop(element):
                hit_counts[index] -= 1
    return HittingSet(set(set_indices), lower_bound)


def solve_hitting_set(sets: SetFamily, weights: Sequence[float], deadline: Deadline) -> HittingSet:
    """Return a minimum-weight hitting set, or the best set and bound at `deadline`.

    Small instances use branch and bound, because importing SciPy would nearly double the time of `cpsolve check`.
    """
    return _solve_by_branch_and_bound(sets, weights) or _solve_by_milp(sets, weights, deadline)


def _solve_by_branch_and_bound(sets: SetFamily, weights: Sequence[float]) -> HittingSet | None:
    """Return the optimum, or None if the search exceeds `_MAX_BRANCHING_SETS`."""
    best_elements: set[int] = set()
    best_cost = math.inf
    processed_set_count = 0
    stack: list[tuple[set[int], SetFamily]] = [(set(), sets)]
    while stack:
        included, remaining_sets = stack.pop()
        processed_set_count += len(remaining_sets)
        if processed_set_count > _MAX_BRANCHING_SETS:
            return None
        approximation = approximate_hitting_set(remaining_sets, weights)
        included_cost = sum(weights[element] for element in included)
        cost = included_cost + sum(weights[element] for element in approximation.elements)
        if cost < best_cost:
            best_elements = included | approximation.elements
            best_cost = cost
        if remaining_sets and included_cost + approximation.lower_bound < best_cost:
            pivot = min(remaining_sets, key=len)[0]
            sets_without_pivot = [[element for element in members if element != pivot] for members in remaining_sets]
            if all(sets_without_pivot):
                stack.append((included, sorted(sets_without_pivot, key=len)))
            stack.append((included | {pivot}, [members for members in remaining_sets if pivot not in members]))
    return HittingSet(best_elements, best_cost)


def _solve_by_milp(sets: SetFamily, weights: Sequence[float], deadline: Deadline) -> HittingSet:
    deadline.check()
    elements, columns = np.unique(np.concatenate(sets), return_inverse=True)
    incidence = csr_array((np.ones(len(columns)), columns, np.cumsum([0, *map(len, sets)])))
    costs = np.asarray(weights)[elements]
    cost_unit = max(costs.min(), costs.max() * _MIN_RELATIVE_COST_UNIT)
    options = {"time_limit": deadline.remaining, "mip_rel_gap": 0}
    constraints = LinearConstraint(incidence, lb=1)
    # The thread keeps the caller responsive to Ctrl-C.
    future = run_in_thread(
        lambda: milp(costs / cost_unit, integrality=1, bounds=(0, 1), constraints=constraints, options=options)
    )
    result = future.result()
    if result.x is None:
        return approximate_hitting_set(sets, weights)
    is_chosen = result.x > 0.5
    if result.success:
        lower_bound = costs[is_chosen].sum()
    else:
        lower_bound = (result.mip_dual_bound - _DUAL_BOUND_TOLERANCE) * cost_unit
    return HittingSet(set(elements[is_chosen].tolist()), max(0.0, float(lower_bound)))
