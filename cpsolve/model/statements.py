"""The statements of a preference model, in the form that the dominance engine compiles."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from cpsolve.model.attributes import Attributes
from cpsolve.model.table import compute_cpt_row_indices


class StatementTable(NamedTuple):
    """The preference statements about one attribute.

    Attributes:
        attribute: The index of the attribute whose value a step improves.
        parents: The indices of the attributes in the conditions, ascending.
        prefers: Shape (*parent_domain_sizes, domain_size, domain_size). `prefers[..., a, b]` states that value `a`
            is better than value `b`. Each row is a transitively closed strict partial order.
    """

    attribute: int
    parents: tuple[int, ...]
    prefers: NDArray[np.bool_]

    @property
    def rows(self) -> NDArray[np.bool_]:
        """`prefers` with shape (row_count, domain_size, domain_size). The last parent varies fastest."""
        domain_size = self.prefers.shape[-1]
        return self.prefers.reshape(-1, domain_size, domain_size)

    def find_row_indices(self, outcomes: np.ndarray) -> np.ndarray:
        """Return the index in `rows` that applies to each outcome; `outcomes` has shape (..., attribute_count)."""
        return compute_cpt_row_indices(outcomes, self.parents, self.prefers.shape[:-2])


class PreferenceModel(Protocol):
    """An immutable set of preference statements over attributes. `CPNet` implements it."""

    @property
    def attributes(self) -> Attributes:
        """The attributes that the statements index."""

    def iter_statement_tables(self) -> Iterator[StatementTable]:
        """Yield one statement table for each finite attribute, in attribute order."""
