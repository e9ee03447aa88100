"""One entry of a schedule: a strategy, its time budget, and the condition under which it runs."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import NamedTuple

import numpy as np

from cpsolve.learning.state import SearchState
from cpsolve.learning.strategies.base import Strategy
from cpsolve.learning.strategies.initial_net import build_initial_net
from cpsolve.runtime.deadline import Deadline

_SAMPLE_SIZE = 2_000

type StepCondition = Callable[[SearchState], bool]


def is_unfinished(state: SearchState) -> bool:
    """Return whether the question is still open."""
    return not state.is_finished


def is_unfinished_with_zero_bound(state: SearchState) -> bool:
    """Return whether the question is still open, and a net of cost 0 may exist."""
    return not state.is_finished and state.lower_bound == 0


def is_unfinished_with_positive_bound(state: SearchState) -> bool:
    """Return whether the question is still open, and the comparisons are known to be inconsistent."""
    return not state.is_finished and state.lower_bound > 0


def is_nearly_separable(state: SearchState, *, max_violated_fraction: float) -> bool:
    """Return whether a net of cost 0 may exist, and the initial net violates at most this fraction of a sample."""
    net = build_initial_net(state.problem) if is_unfinished_with_zero_bound(state) else None
    if net is None:
        return False
    comparison_count = len(state.problem.comparisons)
    sample = state.problem.select_comparisons(np.arange(0, comparison_count, comparison_count // _SAMPLE_SIZE + 1))
    violated = sample.semantics.find_violated_queries(net, state.overall_deadline).indices
    return len(violated) <= max_violated_fraction * len(sample.comparisons)


def has_incumbent(state: SearchState) -> bool:
    """Return whether there is a net."""
    return state.incumbent is not None


def has_core(state: SearchState) -> bool:
    """Return whether there is an unsat core."""
    return state.core is not None


def has_ties(state: SearchState) -> bool:
    """Return whether there is a solution, and no direct method has chosen among the nets of its cost."""
    return state.break_ties and state.solution is not None


def has_unsolved_ties(state: SearchState) -> bool:
    """Return whether `has_ties` holds, and no solver has broken the ties either."""
    return has_ties(state) and not state.has_min_edges


def has_unsolved_ties_at_optimum(state: SearchState) -> bool:
    """Return whether `has_unsolved_ties` holds, and the cost is proved minimum."""
    return has_unsolved_ties(state) and state.is_optimal


class TimeCap(NamedTuple):
    """A limit for optional work: `min_seconds`, or `elapsed_fraction` of the time spent so far if that is more."""

    min_seconds: float
    elapsed_fraction: float = 0.0

    def apply_to(self, deadline: Deadline, elapsed: float) -> Deadline:
        """Return `deadline`, shortened to the cap after `elapsed` seconds."""
        return deadline.limit_to(max(self.min_seconds, self.elapsed_fraction * elapsed))


@dataclass(frozen=True)
class Step:
    """A strategy with its budget.

    Attributes:
        strategy: The algorithm.
        time_fraction: Its budget, as a fraction of the time that remains when it starts.
        condition: The step is skipped unless this holds when it is reached.
        time_cap: A further limit on the budget.
        tolerates_size_limit: Whether a LimitError, such as a CPT that is too large, ends only this step.
    """

    strategy: Strategy
    time_fraction: float = 1.0
    _: KW_ONLY
    condition: StepCondition = is_unfinished
    time_cap: TimeCap | None = None
    tolerates_size_limit: bool = False

    def compute_deadline(self, overall_deadline: Deadline) -> Deadline:
        """Return the deadline of this step if it starts now."""
        deadline = overall_deadline.take_fraction(self.time_fraction)
        return deadline if self.time_cap is None else self.time_cap.apply_to(deadline, overall_deadline.elapsed)
