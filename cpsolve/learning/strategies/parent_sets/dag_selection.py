"""Direct algorithms that select one candidate parent set for each attribute so that the graph is acyclic."""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from cpsolve.algorithms.linear_ordering import list_subsets_by_size
from cpsolve.learning.scored_parent_sets import CandidateParentSets, ParentSetAssignment, ScoredParentSet
from cpsolve.learning.strategies.parent_sets.arborescence import ROOT, find_min_arborescence
from cpsolve.model import HypothesisClass
from cpsolve.runtime.deadline import Deadline

MAX_DYNAMIC_PROGRAMMING_ATTRIBUTES = 21
_MAX_GREEDY_CANDIDATES_PER_SIZE = 30
_INFINITE_SCORE = 2**61

type FallbackSearch = Callable[[int, set[int]], ScoredParentSet | None]
"""Given an attribute and the unassigned attributes, returns a parent set that avoids them, or None."""


def eliminate_sources(
    candidates: CandidateParentSets, find_fallback_parents: FallbackSearch | None = None
) -> ParentSetAssignment:
    """Repeatedly assign an attribute its first candidate whose parents are all assigned.

    An assignment never blocks another attribute, so the result is complete if any acyclic assignment exists.
    `find_fallback_parents` is called only when no listed candidate applies.
    """
    assignment: ParentSetAssignment = {}
    unassigned = set(candidates)
    while unassigned:
        previous_count = len(unassigned)
        for attribute in sorted(unassigned):
            for candidate in candidates[attribute]:
                if unassigned.isdisjoint(candidate.parents):
                    assignment[attribute] = candidate
                    unassigned.remove(attribute)
                    break
        if len(unassigned) == previous_count and find_fallback_parents is not None:
            for attribute in sorted(unassigned):
                fallback = find_fallback_parents(attribute, unassigned)
                if fallback is not None:
                    assignment[attribute] = fallback
                    unassigned.remove(attribute)
                    break
        if len(unassigned) == previous_count:
            break
    return assignment


def select_optimal_dag(
    candidates: CandidateParentSets, edge_cost: int, deadline: Deadline
) -> ParentSetAssignment | None:
    """Return the acyclic assignment of minimum cost, then of fewest edges; None if too many attributes conflict."""
    max_parents = max((len(candidate.parents) for group in candidates.values() for candidate in group), default=0)
    edge_count_bound = 1 + max_parents * len(candidates)

    def compute_score(candidate: ScoredParentSet) -> int:
        return (candidate.cost + edge_cost * len(candidate.parents)) * edge_count_bound + len(candidate.parents)

    # An attribute whose best candidate closes no cycle needs no search.
    assignment = eliminate_sources({attribute: group[:1] for attribute, group in candidates.items()})
    conflicting = {attribute: group for attribute, group in candidates.items() if attribute not in assignment}
    if max_parents <= 1:
        return assignment | _select_by_arborescence(conflicting, compute_score)
    if len(conflicting) <= MAX_DYNAMIC_PROGRAMMING_ATTRIBUTES:
        return assignment | _select_by_dynamic_programming(conflicting, compute_score, deadline)
    return None


def select_greedily(
    candidates: CandidateParentSets, hypothesis_class: HypothesisClass, deadline: Deadline
) -> ParentSetAssignment:
    """Start from the smallest candidates, and take the largest savings that `hypothesis_class` admits.

    Small parent sets are tried first, because large ones exclude most topological orders.
    """
    assignment = {
        attribute: min(group, key=lambda candidate: (candidate.has_rules, len(candidate.parents)))
        for attribute, group in candidates.items()
    }
    moves = []
    for attribute, group in candidates.items():
        counts_by_size = Counter[int]()
        for candidate in group:
            size = len(candidate.parents)
            counts_by_size[size] += 1
            if counts_by_size[size] <= _MAX_GREEDY_CANDIDATES_PER_SIZE:
                moves.append((max(2, size), candidate.cost - assignment[attribute].cost, attribute, candidate))
    for _, _, attribute, candidate in sorted(moves):
        if deadline.passed:
            break
        is_cheaper = candidate.cost < assignment[attribute].cost
        if is_cheaper and is_admissible(assignment | {attribute: candidate}, hypothesis_class):
            assignment[attribute] = candidate
    return assignment


def is_admissible(assignment: ParentSetAssignment, hypothesis_class: HypothesisClass) -> bool:
    """Return whether the graph and the number of CPTs of `assignment` are within `hypothesis_class`."""
    max_tables = hypothesis_class.max_tables
    if max_tables is not None and sum(candidate.has_rules for candidate in assignment.values()) > max_tables:
        return False
    parent_sets: list[tuple[int, ...]] = [()] * len(hypothesis_class.attributes)
    for attribute, candidate in assignment.items():
        parent_sets[attribute] = candidate.parents
    return hypothesis_class.admits_graph(parent_sets)


def _select_by_arborescence(
    candidates: CandidateParentSets, compute_score: Callable[[ScoredParentSet], int]
) -> ParentSetAssignment:
    """Solve the case of at most one parent. The root stands for no parent, and for the assigned attributes."""
    nodes = {attribute: node for node, attribute in enumerate(candidates, 1)}
    arcs = [(attribute, candidate) for attribute, group in candidates.items() for candidate in group]
    tails = [nodes.get(candidate.parents[0], ROOT) if candidate.parents else ROOT for _, candidate in arcs]
    heads = [nodes[attribute] for attribute, _ in arcs]
    scores = np.array([compute_score(candidate) for _, candidate in arcs], np.int64)
    selected = find_min_arborescence(len(nodes) + 1, np.array(tails, int), np.array(heads, int), scores)
    return dict(arcs[index] for index in selected)


def _select_by_dynamic_programming(
    candidates: CandidateParentSets, compute_score: Callable[[ScoredParentSet], int], deadline: Deadline
) -> ParentSetAssignment:
    """Find the best topological order by dynamic programming over its prefixes (Silander and Myllymäki)."""
    bits = {attribute: 1 << position for position, attribute in enumerate(candidates)}
    scores = {}
    best_within = {}  # For each attribute and each subset, the index of its best candidate within the subset.
    for attribute, group in candidates.items():
        deadline.check()
        scores[attribute] = np.array([*map(compute_score, group), _INFINITE_SCORE])
        parent_masks = [sum(bits.get(parent, 0) for parent in candidate.parents) for candidate in group]
        best_within[attribute] = _find_first_submasks(parent_masks, len(bits))
    totals = np.full(1 << len(bits), _INFINITE_SCORE)
    totals[0] = 0
    for subsets in list_subsets_by_size(len(bits)):
        best_totals = np.full(len(subsets), _INFINITE_SCORE)
        for attribute, bit in bits.items():
            deadline.check()
            # If the attribute is not in the subset, `subsets ^ bit` is larger, and its total is still infinite.
            last_scores = scores[attribute][best_within[attribute][subsets]]
            np.minimum(best_totals, totals[subsets ^ bit] + last_scores, out=best_totals)
        totals[subsets] = best_totals

    assignment = {}
    subset = len(totals) - 1
    while subset:
        last = next(
            attribute
            for attribute, bit in bits.items()
            if subset & bit
            and totals[subset ^ bit] + scores[attribute][best_within[attribute][subset]] == totals[subset]
        )
        assignment[last] = candidates[last][best_within[last][subset]]
        subset ^= bits[last]
    return assignment


def _find_first_submasks(masks: Sequence[int], bit_count: int) -> np.ndarray:
    """Return for each subset of the bits the index of the first mask within it, or `len(masks)` if there is none."""
    first_indices = np.full(1 << bit_count, len(masks), np.min_scalar_type(len(masks)))
    np.minimum.at(first_indices, np.array(masks), np.arange(len(masks), dtype=first_indices.dtype))
    for _ in range(bit_count):
        # Fold the top bit in and rotate it to the bottom, which keeps numpy's inner loops long.
        without_bit, with_bit = first_indices.reshape(2, -1)
        first_indices = np.column_stack([without_bit, np.minimum(without_bit, with_bit)]).ravel()
    return first_indices
