"""Upper bounds by simulated annealing over a topological order of the nodes that are kept."""

from typing import NamedTuple

import numpy as np

from cpsolve.reasoning.feedback.graph import DenseGraph
from cpsolve.runtime.deadline import Deadline

# Temperatures are in units of the median weight.
DEFAULT_TEMPERATURES = (0.5, 0.1)
_MOVES_PER_NODE = 2  # In one sweep.


class NodeOrder(NamedTuple):
    """A feedback set, with the proof that it is one.

    Attributes:
        labels: Shape (node_count,). They increase along every edge, and are NaN for the nodes that are not kept.
        is_removed: Shape (node_count,). The feedback set.
        cost: Its weight.
    """

    labels: np.ndarray
    is_removed: np.ndarray
    cost: float


def repair_order(graph: DenseGraph, labels: np.ndarray | None = None) -> NodeOrder:
    """Return the order that remains of arbitrary `labels` when the nodes in conflict are removed.

    By default the nodes ascend by in-degree minus out-degree.
    """
    offsets, nodes = graph.adjacency_lists
    if labels is None:
        out_degrees, in_degrees = np.diff(offsets).reshape(2, -1)
        labels = np.log1p(in_degrees) - np.log1p(out_degrees)
    labels = _normalize_labels(np.where(graph.is_active, labels, np.nan))
    graph.kernel.remove_conflicts(offsets, nodes, labels)
    return _build_order(graph, labels)


def anneal_order(
    graph: DenseGraph,
    start: NodeOrder,
    rng: np.random.Generator,
    deadline: Deadline,
    *,
    sweep_count: int,
    temperatures: tuple[float, float] = DEFAULT_TEMPERATURES,
    target_cost: float = 0.0,
) -> NodeOrder:
    """Return the best order of a run that cools geometrically, and ends early at `target_cost` or `deadline`."""
    offsets, nodes = graph.adjacency_lists
    node_count = len(graph.weights)
    move_count = _MOVES_PER_NODE * int(graph.is_active.sum())
    removed = np.zeros(node_count, np.int64)
    best = start
    labels = start.labels
    for temperature in np.geomspace(*temperatures, sweep_count) * np.median(graph.weights):
        if best.cost <= target_cost or deadline.passed:
            break
        labels = _normalize_labels(labels)
        # Insertions alone would never reorder the nodes that stay.
        graph.kernel.resample_labels(offsets, nodes, labels, rng.random(node_count))
        insertable = np.flatnonzero(np.isnan(labels) & graph.is_active)
        removed[: len(insertable)] = insertable
        thresholds = rng.exponential(temperature, move_count)
        uniforms = rng.random(move_count)
        graph.kernel.run_moves(offsets, nodes, graph.weights, labels, removed, len(insertable), uniforms, thresholds)
        order = _build_order(graph, labels)
        if order.cost <= best.cost:
            best = order
    return best


def _build_order(graph: DenseGraph, labels: np.ndarray) -> NodeOrder:
    is_removed = graph.is_loop | (graph.is_active & np.isnan(labels))
    return NodeOrder(labels, is_removed, float(graph.weights[is_removed].sum()))


def _normalize_labels(labels: np.ndarray) -> np.ndarray:
    """Return evenly spaced labels in (0, 1) in the same order, since repeated bisection exhausts their precision."""
    kept = np.flatnonzero(~np.isnan(labels))
    normalized = np.full(len(labels), np.nan)
    normalized[kept[np.argsort(labels[kept])]] = np.arange(1, len(kept) + 1) / (len(kept) + 1)
    return normalized
