"""The exact Kendall tau distance, from the nets' dominance relations as bit matrices, a block of columns at a time."""

import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Unpack

import numpy as np

from cpsolve.algorithms.bitsets import iter_set_bits
from cpsolve.distances import kernels
from cpsolve.distances.batch_options import BatchKeywords
from cpsolve.distances.kernels import WORD_BITS
from cpsolve.errors import InputError, LimitError
from cpsolve.model import CPNet
from cpsolve.reasoning.dominance import get_engine
from cpsolve.runtime.batch import run_batch
from cpsolve.runtime.deadline import Deadline
from cpsolve.runtime.jit import select_implementation

MAX_EXACT_OUTCOMES = 2**20

_MAX_INT64_OUTCOMES = 2**31  # From here on, a count of pairs can overflow int64.
_MAX_JOB_BYTES = 2**30
_MAX_GROUP_NETS = 1024
_CLOSURE_WORD_BYTES = 16  # A uint64 for each of the two directions.
# A wider block costs less for each pair, and more memory.
_MIN_BLOCK_WORDS = 8
_MAX_BLOCK_WORDS = 64
_MIN_JOB_BLOCKS = 16  # Each job rebuilds its step graphs, which is cheap beside this many blocks.
# Work is counted in operations on 64-bit words.
_TARGET_JOB_WORK = 2e10
_MIN_DISTRIBUTED_WORK = 1e6
_CLOSURE_WORK_PER_ATTRIBUTE = 4
_SORT_WORK_PER_ATTRIBUTE = 8
_INTERPRETED_SECONDS_PER_OPERATION = 5e-7


class PairCounts(NamedTuple):
    """Counts of unordered pairs of outcomes for each two nets, as arrays of shape (net_count, net_count).

    Attributes:
        alike: The pairs that both nets order in the same direction.
        inverse: The pairs that they order in opposite directions.
        one_only: The pairs that exactly one of them orders.
    """

    alike: np.ndarray
    inverse: np.ndarray
    one_only: np.ndarray

    def compute_fractions(self) -> tuple[np.ndarray, np.ndarray]:
        """Return `inverse` and `one_only` as fractions of the pairs that either net orders."""
        ordered_counts = self.alike + self.inverse
        ordered_counts += self.one_only
        np.maximum(ordered_counts, 1, out=ordered_counts)
        return np.asarray(self.inverse / ordered_counts, float), np.asarray(self.one_only / ordered_counts, float)

    def compute_distances(self, penalty: float) -> np.ndarray:
        """Return the distance matrix in which a pair that only one net orders counts `penalty`."""
        distances, one_only_fractions = self.compute_fractions()
        one_only_fractions *= penalty
        distances += one_only_fractions
        return distances


class AttributeComponent(NamedTuple):
    """A connected component of the union of several nets' graphs."""

    attributes: list[int]
    outcome_count: int

    def estimate_work(self, net_count: int) -> int:
        """Estimate the word operations that it takes to build the closures of `net_count` nets and compare them."""
        closure_words = self.outcome_count * math.ceil(self.outcome_count / WORD_BITS)
        return closure_words * net_count * (net_count + _CLOSURE_WORK_PER_ATTRIBUTE * len(self.attributes))


class _SortedStepGraph(NamedTuple):
    """The first three arguments of `kernels.compute_closure_block`."""

    order: np.ndarray
    offsets: np.ndarray
    targets: np.ndarray


class _BlockJob(NamedTuple):
    """The comparison of two groups of nets, equal or disjoint, on the blocks that start at `first_columns`."""

    row_nets: range
    column_nets: range
    first_columns: range
    word_count: int


def count_ordered_pairs(
    nets: Sequence[CPNet], labels: Sequence[str] = (), **batch: Unpack[BatchKeywords]
) -> PairCounts:
    """Count the pairs of outcomes that each two nets order alike, inversely, or only in one.

    Args:
        nets: At least one net, all with equal `attributes`.
        labels: The name of each net in error messages.
        **batch: Where the jobs run.

    Raises:
        InputError: A net is inconsistent.
        LimitError: A component has more than `MAX_EXACT_OUTCOMES` outcomes.
    """
    components = find_components(nets)
    largest = max(components, key=lambda component: component.outcome_count)
    if largest.outcome_count > MAX_EXACT_OUTCOMES:
        raise LimitError(
            f"edges connect {len(largest.attributes):,} attributes that have more than {MAX_EXACT_OUTCOMES:,} outcomes "
            "(20 binary attributes), the limit of method='exact'; use method='sampled'"
        )
    outcome_count = nets[0].attributes.outcome_count
    # If each outcome counts as ordered against itself, the counts of the components multiply.
    counts = np.ones((2, 1, 1), np.int64 if outcome_count < _MAX_INT64_OUTCOMES else object)
    for component in components:
        # Dispatching each of many small components to workers would cost more than computing it.
        is_distributed = len(components) == 1 or component.estimate_work(len(nets)) > _MIN_DISTRIBUTED_WORK
        component_counts = _count_in_component(nets, labels, component, batch if is_distributed else {})
        component_counts = component_counts.astype(counts.dtype, copy=False)
        counts = np.multiply(counts, component_counts, out=component_counts)
    counts -= outcome_count
    alike, inverse = counts
    ordered_counts = alike.diagonal()
    # Each net's own count, less the pairs that both order. In-place arithmetic spares large matrices their copies.
    one_only = alike + inverse
    one_only *= -2
    one_only += ordered_counts[:, None]
    one_only += ordered_counts
    return PairCounts(alike, inverse, one_only)


def find_components(nets: Sequence[CPNet]) -> list[AttributeComponent]:
    """Partition the attributes into the sets that the edges of all `nets` together connect."""
    domain_sizes = nets[0].attributes.sizes
    families = {(child, parents) for net in nets for child, parents in enumerate(net.parent_sets) if parents}
    component_masks = [1 << attribute for attribute in range(len(domain_sizes))]
    for child, parents in families:
        merged_mask = component_masks[child]
        for parent in parents:
            merged_mask |= component_masks[parent]
        if merged_mask != component_masks[child]:
            for attribute in iter_set_bits(merged_mask):
                component_masks[attribute] = merged_mask
    components = []
    for mask in dict.fromkeys(component_masks):
        attributes = list(iter_set_bits(mask))
        components.append(AttributeComponent(attributes, math.prod(domain_sizes[index] for index in attributes)))
    return components


def _count_in_component(
    nets: Sequence[CPNet], labels: Sequence[str], component: AttributeComponent, batch: BatchKeywords
) -> np.ndarray:
    """Return the reflexive alike and inverse counts within `component`, shape (2, net_count, net_count)."""
    sort_work = _SORT_WORK_PER_ATTRIBUTE * component.outcome_count * len(component.attributes) * len(nets)
    interpreted_seconds = (component.estimate_work(len(nets)) + sort_work) * _INTERPRETED_SECONDS_PER_OPERATION

    def run_job(job: _BlockJob) -> np.ndarray:
        implementation = select_implementation(kernels, interpreted_seconds, Deadline())
        graphs = [
            _build_sorted_graph(implementation, nets[index], component, labels[index] if labels else "a net")
            for index in dict.fromkeys([*job.row_nets, *job.column_nets])
        ]
        return _count_in_blocks(implementation, graphs, job)

    jobs = _plan_jobs(len(nets), component)
    job_results = run_batch(run_job, jobs, **batch)
    counts = np.zeros((2, len(nets), len(nets)), np.int64)
    for job, job_counts in zip(jobs, job_results):
        counts[:, job.row_nets.start : job.row_nets.stop, job.column_nets.start : job.column_nets.stop] += job_counts
    return np.maximum(counts, counts.transpose(0, 2, 1))


def _plan_jobs(net_count: int, component: AttributeComponent) -> list[_BlockJob]:
    """Split the nets into groups and the columns into blocks, so that each job fits in `_MAX_JOB_BYTES`."""
    outcome_count = component.outcome_count
    word_count = _choose_block_width(net_count, outcome_count)
    # A uint32 for each outcome's offset and position in the order, and for the flips of about half its attributes.
    graph_bytes_per_outcome = 2 * outcome_count.bit_length() + 8
    net_bytes = outcome_count * (_CLOSURE_WORD_BYTES * word_count + graph_bytes_per_outcome)
    max_job_nets = max(2, _MAX_JOB_BYTES // net_bytes)
    group_size = min(net_count if net_count <= max_job_nets else max_job_nets // 2, _MAX_GROUP_NETS)
    groups = [range(start, min(start + group_size, net_count)) for start in range(0, net_count, group_size)]
    first_columns = range(0, outcome_count, WORD_BITS * word_count)
    work_per_group_pair = component.estimate_work(net_count) / len(groups) ** 2
    shard_count = max(1, min(len(first_columns) // _MIN_JOB_BLOCKS, int(work_per_group_pair / _TARGET_JOB_WORK)))
    return [
        _BlockJob(row_nets, column_nets, first_columns[shard::shard_count], word_count)
        for row_nets, column_nets in itertools.combinations_with_replacement(groups, 2)
        for shard in range(shard_count)
    ]


def _choose_block_width(net_count: int, outcome_count: int) -> int:
    """Return the words in a block: if possible, few enough that the blocks of all nets fill half a job's memory."""
    affordable_words = _MAX_JOB_BYTES // 2 // (_CLOSURE_WORD_BYTES * outcome_count * net_count)
    aligned_words = max(1, affordable_words // _MIN_BLOCK_WORDS) * _MIN_BLOCK_WORDS
    return min(math.ceil(outcome_count / WORD_BITS), _MAX_BLOCK_WORDS, aligned_words)


def _build_sorted_graph(implementation: Any, net: CPNet, component: AttributeComponent, label: str) -> _SortedStepGraph:
    offsets, targets = get_engine(net).build_step_graph(component.attributes)
    order = implementation.sort_outcomes(offsets, targets)
    if len(order) < component.outcome_count:
        raise InputError(f"{label} is inconsistent: an outcome dominates itself, so the distance is undefined")
    return _SortedStepGraph(order, offsets, targets)


def _count_in_blocks(implementation: Any, graphs: list[_SortedStepGraph], job: _BlockJob) -> np.ndarray:
    closures = np.empty((len(graphs), 2, len(graphs[0].order), job.word_count), np.uint64)
    counts = np.zeros((2, len(job.row_nets), len(job.column_nets)), np.int64)
    column_offset = len(graphs) - len(job.column_nets)
    for first_column in job.first_columns:
        for graph, closure in zip(graphs, closures):
            implementation.compute_closure_block(*graph, first_column, closure)
        with np.errstate(over="ignore"):  # The population count relies on wraparound.
            implementation.count_common_pairs(closures.reshape(len(graphs), 2, -1), column_offset, counts)
    return counts
