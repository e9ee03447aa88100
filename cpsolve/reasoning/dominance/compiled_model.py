"""Statement tables as the flat arrays that the search kernel reads."""

import itertools
import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from cpsolve.model.statements import StatementTable
from cpsolve.reasoning.dominance.kernel import (
    ATTRIBUTE_INDEX,
    CELL_OFFSET,
    DOMAIN_SIZE,
    IMPROVING,
    RANK_OFFSET,
    WORSENING,
    ModelArrays,
)


class CompiledModel(NamedTuple):
    """The input of the search kernel, which numbers attributes by their position in `order`.

    Attributes:
        order: The attribute indices, with parents first as far as cycles allow.
        arrays: A plain tuple, for which numba dispatches fastest, of:
            `nodes`, shape (attribute_count, 6), int64: the columns ATTRIBUTE_INDEX to CELL_OFFSET of the kernel;
            `edges`, shape (edge_count, 2), int64: the columns PARENT and ROW_STRIDE, grouped by child;
            `prefers`, shape (2, cell_count), bool: by direction, at `CELL_OFFSET + (row * size + new) * size + old`,
            whether a step changes the value `old` to `new`;
            `ranks`, shape (2, rank_count), int16: by direction, at `RANK_OFFSET + row * size + old`, the number of
            values to which a step changes `old`.
    """

    order: list[int]
    arrays: ModelArrays


def compile_model(tables: Mapping[int, StatementTable], order: list[int]) -> CompiledModel:
    """Flatten `tables`, which maps each attribute index to its table, in the attribute order `order`."""
    positions = {attribute: position for position, attribute in enumerate(order)}
    nodes: list[tuple[int, ...]] = []
    edges: list[tuple[int, int]] = []
    rank_count = 0
    cell_count = 0
    for attribute in order:
        table = tables[attribute]
        *parent_sizes, domain_size, _ = table.prefers.shape
        nodes.append((attribute, domain_size, len(edges), len(edges) + len(table.parents), rank_count, cell_count))
        edges += [(positions[parent], math.prod(parent_sizes[axis + 1 :])) for axis, parent in enumerate(table.parents)]
        rank_count += table.prefers.size // domain_size
        cell_count += table.prefers.size

    prefers = np.empty((2, cell_count), bool)
    ranks = np.empty((2, rank_count), np.int16)
    # Consecutive tables with one domain size are converted together, since the time is mostly per numpy call.
    for domain_size, group in itertools.groupby(nodes, key=lambda node: node[DOMAIN_SIZE]):
        group_nodes = list(group)
        blocks = [tables[node[ATTRIBUTE_INDEX]].rows for node in group_nodes]
        group_rank_count = sum(map(len, blocks)) * domain_size
        cells = prefers[:, group_nodes[0][CELL_OFFSET] :][:, : group_rank_count * domain_size]
        group_ranks = ranks[:, group_nodes[0][RANK_OFFSET] :][:, :group_rank_count]
        rows = cells.reshape(2, -1, domain_size, domain_size, copy=False)
        np.concatenate(blocks, out=rows[IMPROVING])
        rows[WORSENING] = rows[IMPROVING].swapaxes(1, 2)
        group_ranks[...] = rows.sum(axis=2, dtype=np.int16).reshape(2, -1)
    node_array = np.array(nodes, np.int64).reshape(-1, 6)
    edge_array = np.array(edges, np.int64).reshape(-1, 2)
    return CompiledModel(order, (node_array, edge_array, prefers, ranks))
