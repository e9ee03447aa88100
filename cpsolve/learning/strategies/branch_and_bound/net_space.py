"""The dependency graphs of a class, and the complete nets on one graph."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from cpsolve.algorithms.graphs import compute_transitive_closure
from cpsolve.model import Attributes, ConditionalPreferenceTable, CPNet, HypothesisClass
from cpsolve.model.table import compute_cpt_row_indices

type ParentSets = tuple[tuple[int, ...], ...]


class NetSpace:
    """The nets whose edges are among those of `parent_sets`. A partial net is an `orders` array (see `kernel`).

    Attributes:
        edge_count: The number of edges of the graph.
        flips: All single-attribute changes of all outcomes, as `kernel.compute_bound` takes them.
        empty_orders: The partial net with no statement.
    """

    def __init__(self, attributes: Attributes, parent_sets: ParentSets) -> None:
        self._attributes = attributes
        self._parent_sets = parent_sets
        self.edge_count = sum(map(len, parent_sets))
        sizes = attributes.sizes
        outcomes = np.indices(sizes).reshape(len(sizes), -1).T
        self._outcome_count = len(outcomes)
        self._row_slices: dict[int, slice] = {}
        flips = []
        row_sizes: list[int] = []
        for attribute in attributes.flippable:
            shape = [sizes[parent] for parent in parent_sets[attribute]]
            cpt_rows = len(row_sizes) + compute_cpt_row_indices(outcomes, parent_sets[attribute], shape)
            self._row_slices[attribute] = slice(len(row_sizes), len(row_sizes) + math.prod(shape))
            row_sizes += [sizes[attribute]] * math.prod(shape)
            better, worse_values = np.nonzero(outcomes[:, attribute, None] != np.arange(sizes[attribute]))
            better_values = outcomes[better, attribute]
            worse = better + (worse_values - better_values) * math.prod(sizes[attribute + 1 :])
            flips.append(np.column_stack([cpt_rows[better], better_values, worse_values, better, worse]))
        self.flips = np.ascontiguousarray(np.vstack(flips), np.int64)
        values = np.arange(max(row_sizes))
        self._is_value_pair = (values[:, None] < values) & (values < np.array(row_sizes)[:, None, None])
        self.empty_orders = np.zeros_like(self._is_value_pair)

    def list_choices(self, orders: np.ndarray) -> np.ndarray:
        """Return shape (choice_count, 3): each CPT row with each pair of values that it leaves unordered."""
        return np.ascontiguousarray(np.argwhere(self._is_value_pair & ~(orders | orders.swapaxes(1, 2))), np.int64)

    def compute_dominance(self, orders: np.ndarray) -> np.ndarray:
        """Return the matrix [better, worse] of the outcomes that are equal, or ordered by every completion."""
        relation = np.eye(self._outcome_count, dtype=bool)
        cpt_rows, better_values, worse_values, better, worse = self.flips.T
        relation[better, worse] = orders[cpt_rows, better_values, worse_values]
        return compute_transitive_closure(relation)

    def build_net(self, orders: np.ndarray) -> CPNet:
        """Return the net of `orders`."""
        sizes = self._attributes.sizes
        cpts = [ConditionalPreferenceTable.empty(size) for size in sizes]
        for attribute, row_slice in self._row_slices.items():
            size = sizes[attribute]
            parents = self._parent_sets[attribute]
            prefers = orders[row_slice, :size, :size].reshape(*(sizes[parent] for parent in parents), size, size)
            cpts[attribute] = ConditionalPreferenceTable(parents, prefers.copy())
        return CPNet(self._attributes, cpts)


def iter_graphs(hypothesis_class: HypothesisClass) -> Iterator[ParentSets]:
    """Yield the dependency graphs of a class without required edges, whose subgraphs are therefore in it too."""
    edges = np.argwhere(hypothesis_class.compute_allowed_edges()).tolist()
    queue: list[tuple[ParentSets, int]] = [(((),) * len(hypothesis_class.attributes), 0)]
    yield queue[0][0]
    for parent_sets, first_edge_index in queue:
        for next_index, (parent, child) in itertools.islice(enumerate(edges, 1), first_edge_index, None):
            extended = (*parent_sets[:child], (*parent_sets[child], parent), *parent_sets[child + 1 :])
            if hypothesis_class.admits_graph(extended):
                yield extended
                queue.append((extended, next_index))


def count_net_bits(attributes: Attributes, parent_sets: ParentSets) -> float:
    """Return the base-2 logarithm of the number of complete nets on a graph."""
    sizes = attributes.sizes
    return sum(
        math.prod(sizes[parent] for parent in parent_sets[attribute]) * math.log2(math.factorial(sizes[attribute]))
        for attribute in attributes.flippable
    )
