"""Vectorized tests that decide or refute dominance without search. All assume that every step is a single flip."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from cpsolve.algorithms.graphs import compute_children
from cpsolve.model.statements import StatementTable
from cpsolve.reasoning.dominance.compiled_model import CompiledModel
from cpsolve.reasoning.dominance.kernel import FAILS, HOLDS, IMPROVING, RANK_OFFSET, UNDECIDED

_MAX_EXACT_FLOAT = 2.0**52
_NO_VALUE = -1


def prefilter_dominance(
    tables: Mapping[int, StatementTable], topological_order: Sequence[int], better: np.ndarray, worse: np.ndarray
) -> np.ndarray:
    """Decide whether `better` equals or dominates `worse` in an acyclic model, where table lookups suffice.

    It does if each differing attribute improves in the context of one of the two outcomes. It does not if a differing
    attribute without a differing ancestor fails to improve.

    Args:
        tables: The statement table of each attribute.
        topological_order: The attribute indices, parents first.
        better: Shape (pair_count, attribute_count).
        worse: Like `better`.

    Returns:
        HOLDS, FAILS or UNDECIDED for each pair, shape (pair_count,), int8.
    """
    if all(table.prefers.shape == (2, 2) for table in tables.values()):
        best_values = np.array([_find_best_binary_value(table) for table in tables.values()], np.int8)
        is_refuted = ((better != worse) & (better != best_values)).any(axis=1)
        return np.where(is_refuted, FAILS, HOLDS).astype(np.int8)

    better = np.asfortranarray(better)
    worse = np.asfortranarray(worse)
    # A column is first true where the attribute differs and, once it is processed, also where an ancestor differs.
    may_flip = better != worse
    is_refuted = np.zeros(len(better), bool)
    needs_search = np.zeros(len(better), bool)
    for attribute in topological_order:
        table = tables[attribute]
        domain_size = table.prefers.shape[-1]
        cells = table.prefers.ravel()
        cell_in_row = better[:, attribute] * np.int32(domain_size) + worse[:, attribute]
        if not table.parents:
            is_refuted |= may_flip[:, attribute] & ~cells.take(cell_in_row)
            continue
        improves_first = cells.take(table.find_row_indices(worse) * domain_size**2 + cell_in_row)
        improves_last = cells.take(table.find_row_indices(better) * domain_size**2 + cell_in_row)
        is_blocked = may_flip[:, attribute] & ~(improves_first | improves_last)
        ancestor_differs = may_flip[:, table.parents].any(axis=1)
        may_flip[:, attribute] |= ancestor_differs
        is_refuted |= is_blocked & ~ancestor_differs
        needs_search |= is_blocked
    return np.where(is_refuted, FAILS, np.where(needs_search, UNDECIDED, HOLDS)).astype(np.int8)


def compute_attribute_potentials(
    tables: Mapping[int, StatementTable], model: CompiledModel, outcomes: np.ndarray
) -> Iterator[tuple[int, np.ndarray]]:
    """Yield attributes, each with a potential that its own improving flips raise and no improving flip lowers.

    Attributes on or below a cycle are omitted, as are those whose potential is too large for an exact float.

    Args:
        tables: The statement table of each attribute.
        model: The compiled form of `tables`.
        outcomes: Shape (outcome_count, attribute_count). Each potential has shape (outcome_count,).
    """
    nodes, _, _, ranks = model.arrays
    potentials: dict[int, np.ndarray] = {}  # Of the attributes that have unprocessed children.
    children = compute_children([table.parents for table in tables.values()])
    remaining_child_counts = [len(group) for group in children]
    for attribute, rank_offset in zip(model.order, nodes[:, RANK_OFFSET].tolist()):
        table = tables[attribute]
        if all(parent in potentials for parent in table.parents):
            domain_size = table.prefers.shape[-1]
            rank_indices = table.find_row_indices(outcomes) * domain_size + outcomes[:, attribute]
            # A parent's flip raises the rank by at most `domain_size - 1`, and the parent's potential by at least 1.
            inherited = sum(potentials[parent] for parent in table.parents) * np.float64(domain_size - 1)
            potential = inherited - ranks[IMPROVING, rank_offset:].take(rank_indices)
            if potential.min(initial=0) > -_MAX_EXACT_FLOAT:
                yield attribute, potential
                if remaining_child_counts[attribute]:
                    potentials[attribute] = potential
        for parent in table.parents:
            remaining_child_counts[parent] -= 1
            if not remaining_child_counts[parent]:
                potentials.pop(parent, None)


def _find_best_binary_value(table: StatementTable) -> int:
    if table.prefers[0, 1]:
        return 0
    return 1 if table.prefers[1, 0] else _NO_VALUE
