"""Construction of a dense CPT from rows that are known only in some contexts."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from cpsolve.model import Attributes, ConditionalPreferenceTable
from cpsolve.model.table import require_cpt_within_limits


def minimize_parent_set(parents: Sequence[int], is_sufficient: Callable[[list[int]], bool]) -> list[int]:
    """Return a subset-minimal list of `parents` that `is_sufficient` accepts, by deleting each in turn.

    `ConditionalPreferenceTable.prune_parents` cannot replace this. The dense CPT over all of a solver's arcs may exceed
    the size limit, and its default rows would make the unnecessary parents relevant.
    """
    retained = list(parents)
    for parent in parents:
        remaining = [other for other in retained if other != parent]
        if is_sufficient(remaining):
            retained = remaining
    return retained


def build_dense_cpt(
    attributes: Attributes,
    attribute: int,
    parents: Sequence[int],
    known_rows: Iterable[tuple[Sequence[int], np.ndarray]],
    default_row: np.ndarray,
) -> ConditionalPreferenceTable:
    """Return the CPT that has `known_rows`, given as (parent values, row), and `default_row` in all other contexts.

    Each row is a Boolean matrix of shape (domain_size, domain_size).

    Raises:
        LimitError: The CPT is too large.
    """
    parent_sizes = [attributes.sizes[parent] for parent in parents]
    require_cpt_within_limits(attributes.names[attribute], parent_sizes, attributes.sizes[attribute])
    prefers = np.tile(default_row, (*parent_sizes, 1, 1))
    for parent_values, row in known_rows:
        prefers[tuple(parent_values)] = row
    return ConditionalPreferenceTable(tuple(parents), prefers)
