"""Lower bounds from the LP relaxation of "remove a node of every cycle", by cutting planes.

The LP is solved only approximately. The bound is the Lagrangian value of the dual iterate, which is valid for any
non-negative multipliers, less a bound on its rounding error.
"""

import math
from typing import NamedTuple

import numpy as np

from cpsolve.reasoning.feedback.graph import Cycles, DenseGraph
from cpsolve.runtime.deadline import Deadline

_STEPS_PER_RESTART = 30
_MAX_CUT_LENGTH = 0.97  # A cycle is added if the primal solution sums to less than this on it.
_MAX_RETAINED_LENGTH = 1.2  # A cycle with no multiplier is dropped above this sum.
_MIN_RELATIVE_MULTIPLIER = 1e-6


class CycleRelaxation(NamedTuple):
    """The state of the cutting plane method. It stays valid when edges are added to the graph.

    Attributes:
        cycles: The constraints.
        primal: Shape (node_count,). The fraction of each node that is removed.
        dual: Shape (cycle_count,). The multipliers, which approximate a fractional cycle packing.
        lower_bound: A proved lower bound on the weight of every feedback set, loops included.
    """

    cycles: Cycles
    primal: np.ndarray
    dual: np.ndarray
    lower_bound: float


def create_relaxation(node_count: int) -> CycleRelaxation:
    """Return the relaxation with no constraint."""
    return CycleRelaxation(Cycles(), np.zeros(node_count), np.zeros(0), 0.0)


def tighten_relaxation(
    graph: DenseGraph, relaxation: CycleRelaxation, deadline: Deadline, *, restart_count: int
) -> CycleRelaxation:
    """Run one round: drop slack cycles, add violated ones, and restart the LP solver `restart_count` times."""
    cycles, primal, dual, lower_bound = relaxation
    is_retained = dual > _MIN_RELATIVE_MULTIPLIER * graph.weights.min()
    is_retained |= cycles.sum_values(primal) < _MAX_RETAINED_LENGTH
    is_retained &= cycles.sum_values(graph.is_loop) == 0
    cuts = graph.find_cycles(primal, _MAX_CUT_LENGTH, deadline)
    cycles = Cycles.concatenate(cycles.select(is_retained), cuts)
    dual = np.concatenate([dual[is_retained], np.zeros(len(cuts.sizes))])
    primal = primal.copy()
    offsets = cycles.offsets
    for _ in range(restart_count):
        deadline.check()
        graph.kernel.run_primal_dual(offsets, cycles.nodes, graph.weights, primal, dual, _STEPS_PER_RESTART)
    return CycleRelaxation(cycles, primal, dual, max(lower_bound, compute_dual_bound(graph, cycles, dual)))


def compute_dual_bound(graph: DenseGraph, cycles: Cycles, dual: np.ndarray) -> float:
    """Return the bound that any non-negative `dual` proves, for `cycles` that contain no loop."""
    loads = np.bincount(cycles.nodes, np.repeat(dual, cycles.sizes), len(graph.weights))
    loop_weight = graph.weights[graph.is_loop].sum()
    bound = loop_weight + dual.sum() - np.maximum(loads - graph.weights, 0).sum()
    # No sum has more terms than this, and no term is negative.
    term_count = len(dual) + len(loads) + 2
    return float(bound - 2 * term_count * np.finfo(float).eps * (loop_weight + loads.sum()))


def round_bound(lower_bound: float, graph: DenseGraph) -> float:
    """Return `lower_bound`, rounded up to an integer if every cost in `graph` is one."""
    return float(math.ceil(lower_bound)) if graph.has_integer_costs else lower_bound
