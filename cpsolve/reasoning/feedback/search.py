"""The exact search for a minimum-weight feedback vertex set of a `DenseGraph`."""

import math
from contextlib import suppress

import numpy as np

from cpsolve.reasoning.feedback.annealing import anneal_order, repair_order
from cpsolve.reasoning.feedback.cycle_lp import CycleRelaxation, create_relaxation, round_bound, tighten_relaxation
from cpsolve.reasoning.feedback.graph import Cycles, DenseGraph
from cpsolve.reasoning.hitting_set import approximate_hitting_set, solve_hitting_set
from cpsolve.runtime.deadline import Deadline, DeadlineExceededError

_STOPPING_TOLERANCE = 1e-12  # Relative, for sums of fractional weights.
_LP_TIME_FRACTION = 0.4
_LP_RESTARTS_PER_ROUND = 3
_MAX_LP_ROUNDS = 40
_MIN_LP_PROGRESS = 0.02  # In one round, in median weights.
_MIN_FIXED_VALUE = 0.9
_ROUNDING_BIAS = 0.01
_ROUNDING_TIME_FRACTION = 0.4
_MAX_ROUNDING_SECONDS = 2.0
_SOLVER_TIME_FRACTION = 0.5
_INITIAL_SWEEP_COUNT = 20
_SWEEP_GROWTH = 3
_MAX_SWEEP_COUNT = 20_000
_INITIAL_SOLVER_SECONDS = 1.0
_SOLVER_SECONDS_GROWTH = 1.5


class FeedbackSetSearch:
    """Closes the gap between the cycle LP and annealing with implicit hitting sets.

    Args:
        graph: The instance.
        cutoff: The search also ends once `lower_bound` reaches this weight.
        relaxation: That of a subgraph on the same nodes, to start from.

    Attributes:
        is_removed: Shape (node_count,). The best feedback set so far.
        cost: Its weight.
        lower_bound: A proved lower bound on the weight of every feedback set.
    """

    def __init__(self, graph: DenseGraph, cutoff: float = math.inf, relaxation: CycleRelaxation | None = None) -> None:
        self._graph = graph
        self._cutoff = cutoff
        self.relaxation = relaxation or create_relaxation(len(graph.weights))
        self.is_removed = graph.is_active | graph.is_loop
        self.cost = float(graph.weights[self.is_removed].sum())
        self.lower_bound = round_bound(self.relaxation.lower_bound, graph)

    @property
    def is_finished(self) -> bool:
        """Whether `cost` is proved to be the minimum, or the minimum to be at least the cutoff."""
        tolerance = 0 if self._graph.has_integer_costs else _STOPPING_TOLERANCE
        return self.cost <= self.lower_bound * (1 + tolerance) or self.lower_bound >= self._cutoff

    def run(self, deadline: Deadline, seed: int = 0) -> None:
        """Search until `is_finished` or `deadline`."""
        with suppress(DeadlineExceededError):
            self.raise_lp_bound(deadline.take_fraction(_LP_TIME_FRACTION))
            self.round_lp_solution(deadline)
        cycles = _list_cycles(self.relaxation.cycles)
        rng = np.random.default_rng(seed)
        sweep_count = _INITIAL_SWEEP_COUNT
        solver_seconds = _INITIAL_SOLVER_SECONDS
        order = None
        while not self.is_finished:  # Even at the deadline, the initial order is a better set than all nodes.
            order = anneal_order(
                self._graph,
                order or repair_order(self._graph),
                rng,
                deadline,
                sweep_count=sweep_count,
                target_cost=self.lower_bound,
            )
            self._submit_set(order.is_removed)
            if deadline.passed:
                return
            with suppress(DeadlineExceededError):
                self._run_hitting_sets(cycles, deadline.take_fraction(_SOLVER_TIME_FRACTION).limit_to(solver_seconds))
            sweep_count = min(sweep_count * _SWEEP_GROWTH, _MAX_SWEEP_COUNT)
            solver_seconds *= _SOLVER_SECONDS_GROWTH

    def raise_lp_bound(
        self, deadline: Deadline, *, max_round_count: int = _MAX_LP_ROUNDS, min_gap_fraction: float = 0.0
    ) -> None:
        """Add cutting planes until a round gains very little, or less than `min_gap_fraction` of the cutoff's gap."""
        min_progress = _MIN_LP_PROGRESS * float(np.median(self._graph.weights))
        for round_index in range(max_round_count):
            if self.is_finished:
                return
            previous_bound = self.relaxation.lower_bound
            self.relaxation = tighten_relaxation(
                self._graph, self.relaxation, deadline, restart_count=_LP_RESTARTS_PER_ROUND
            )
            bound = self.relaxation.lower_bound
            self.lower_bound = max(self.lower_bound, round_bound(bound, self._graph))
            gap = min(self._cutoff, self.cost) - bound
            if round_index and bound - previous_bound < max(min_progress, min_gap_fraction * gap):
                return

    def round_lp_solution(self, deadline: Deadline) -> None:
        """Search the sets that contain the nodes which the LP removes whole. That is quick if few are fractional."""
        graph = self._graph
        cycles, primal, _, _ = self.relaxation
        is_fixed = graph.is_loop | (primal > _MIN_FIXED_VALUE)
        open_cycles = _list_cycles(cycles.select(cycles.sum_values(is_fixed) == 0))
        # The LP has seen more cycles than it has kept, so its values break ties.
        weights = (graph.weights * (1 + _ROUNDING_BIAS * (1 - primal))).tolist()
        deadline = deadline.take_fraction(_ROUNDING_TIME_FRACTION).limit_to(_MAX_ROUNDING_SECONDS)
        with suppress(DeadlineExceededError):
            while not self.is_finished:
                is_removed = is_fixed.copy()
                is_removed[list(solve_hitting_set(open_cycles, weights, deadline).elements)] = True
                missed = self._complete_set(is_removed, weights, deadline)
                if not missed:
                    return
                open_cycles += missed

    def _run_hitting_sets(self, cycles: list[list[int]], deadline: Deadline) -> None:
        """Alternate minimum hitting sets of `cycles` with adding the cycles that they miss."""
        graph = self._graph
        weights = graph.weights.tolist()
        loop_weight = float(graph.weights[graph.is_loop].sum())
        while not self.is_finished:
            deadline.check()
            solution = solve_hitting_set(cycles, weights, deadline)
            self.lower_bound = max(self.lower_bound, round_bound(loop_weight + solution.lower_bound, graph))
            is_removed = graph.is_loop.copy()
            is_removed[list(solution.elements)] = True
            cycles += self._complete_set(is_removed, weights, deadline)

    def _complete_set(self, is_removed: np.ndarray, weights: list[float], deadline: Deadline) -> list[list[int]]:
        """Extend `is_removed` greedily to a feedback set, submit that, and return the cycles that it had missed."""
        all_missed = []
        while missed := _list_cycles(self._graph.find_cycles(is_removed.astype(float), 1.0, deadline)):
            all_missed += missed
            is_removed[list(approximate_hitting_set(missed, weights).elements)] = True
        self._submit_set(is_removed)
        return all_missed

    def _submit_set(self, is_removed: np.ndarray) -> None:
        cost = float(self._graph.weights[is_removed].sum())
        if cost < self.cost:
            self.cost = cost
            self.is_removed = is_removed


def _list_cycles(cycles: Cycles) -> list[list[int]]:
    """Return each distinct set of nodes once, smallest first."""
    node_sets = {tuple(sorted(nodes.tolist())) for nodes in np.split(cycles.nodes, cycles.offsets[1:-1]) if len(nodes)}
    return sorted(map(list, node_sets), key=len)
