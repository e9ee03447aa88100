"""The improving steps between all outcomes of some attributes, as adjacency lists or as bitsets.

An outcome is represented by its index in the lexicographic order, in which the last attribute varies fastest.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from cpsolve.algorithms.bitsets import pack_bitset
from cpsolve.model.statements import StatementTable
from cpsolve.runtime.deadline import Deadline
lazy from cpsolve.reasoning.dominance import step_graph_kernel
lazy from cpsolve.runtime import jit

_INTERPRETED_SECONDS_PER_VALUE = 2e-6
_NO_DEADLINE = Deadline()


class StepGraph(NamedTuple):
    """A directed graph on outcomes in compressed sparse row form. Its paths are the dominance relation.

    Attributes:
        offsets: Shape (outcome_count + 1,), uint32.
        targets: Shape (step_count,), uint32. `targets[offsets[o] : offsets[o + 1]]` are the successors of outcome `o`.
    """

    offsets: np.ndarray
    targets: np.ndarray


def build_step_graph(tables: Sequence[StatementTable]) -> StepGraph:
    """Return the steps between the outcomes of the attributes of `tables`, which must include all their parents."""
    if not tables:
        return StepGraph(np.zeros(2, np.uint32), np.zeros(0, np.uint32))
    positions = {table.attribute: position for position, table in enumerate(tables)}
    domain_sizes = [table.prefers.shape[-1] for table in tables]
    children = np.array([position for position, table in enumerate(tables) for _ in table.parents], np.int64)
    parents = np.array([positions[parent] for table in tables for parent in table.parents], np.int64)
    blocks = [table.prefers if size <= 2 else _reduce_transitively(table) for table, size in zip(tables, domain_sizes)]
    cells = np.concatenate(blocks, axis=None)
    if jit.is_numba_loaded():  # This small kernel then loads in milliseconds.
        interpreted_seconds = jit.LOAD_SECONDS
    else:
        interpreted_seconds = math.prod(domain_sizes) * sum(domain_sizes) * _INTERPRETED_SECONDS_PER_VALUE
    implementation = jit.select_implementation(step_graph_kernel, interpreted_seconds, _NO_DEADLINE)
    return StepGraph(*implementation.list_steps(np.array(domain_sizes, np.int64), children, parents, cells))


def iter_step_bitsets(tables: Iterable[StatementTable], domain_sizes: Mapping[int, int]) -> Iterator[tuple[int, int]]:
    """Yield each index difference that a step makes, with the bitset of the outcomes that have such a step.

    Args:
        tables: The tables whose steps are listed.
        domain_sizes: The attributes of an outcome, ascending, with their domain sizes. Includes all parents.
    """
    attributes = list(domain_sizes)
    shape = list(domain_sizes.values())
    for table in tables:
        domain_size = domain_sizes[table.attribute]
        values = np.arange(domain_size)
        table_axes = [*table.parents, table.attribute]
        broadcast_shape = [size if attribute in table_axes else 1 for attribute, size in domain_sizes.items()]
        outcome_stride = math.prod(shape[attributes.index(table.attribute) + 1 :])
        for value_change in range(1 - domain_size, domain_size):
            new_values = values + value_change
            is_in_domain = (new_values >= 0) & (new_values < domain_size)
            improves = table.prefers[..., new_values % domain_size, values] & is_in_domain
            if improves.any():
                has_step = improves.transpose(np.argsort(table_axes)).reshape(broadcast_shape)
                yield value_change * outcome_stride, pack_bitset(np.broadcast_to(has_step, shape).ravel())


def _reduce_transitively(table: StatementTable) -> np.ndarray:
    """Return the rows of `table` without the preferences that follow from two others."""
    rows = table.rows
    adjacency = rows.astype(np.float32)
    return rows & (adjacency @ adjacency == 0)
