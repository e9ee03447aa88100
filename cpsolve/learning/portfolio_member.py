"""The object that runs one member of `strategies/portfolio.py` in a worker process."""

import os
import threading
from collections.abc import Callable

from cpsolve.backends.registry import PORTFOLIO_MEMBERS
from cpsolve.learning.schedule import build_schedule, run_schedule
from cpsolve.learning.state import SearchState
from cpsolve.learning.strategies.portfolio import PortfolioTask, StateSnapshot
from cpsolve.runtime.deadline import Deadline
from cpsolve.runtime.worker_server import take_notifications

_LOW_PRIORITY_NICENESS = 10


class PortfolioMemberHost:
    """Runs the schedule of `task` on `solver`, and exchanges snapshots with the parent when its state changes."""

    def __init__(self, task: PortfolioTask, solver: str) -> None:
        _set_priority(solver)
        self._task = task
        self._solver = solver
        self._state = SearchState(task.problem, target_cost=task.target_cost, break_ties=task.break_ties)
        self._state.cutoff = task.cutoff
        self._reported_progress: object = None
        # It is held while the snapshots of other members change the state. Solvers report from their own threads.
        self._exchange_lock = threading.Lock()

    def __call__(
        self, initial: StateSnapshot, deadline: Deadline, on_progress: Callable[[StateSnapshot], None]
    ) -> StateSnapshot:
        """Return the final state."""
        task = self._task
        state = self._state
        initial.share_with(state)
        state.on_change = lambda: self._exchange_snapshots(on_progress)
        steps = build_schedule(state, solver=self._solver, minimize_core=task.minimize_core, parameters=task.parameters)
        run_schedule(steps, state, deadline)
        return StateSnapshot.capture(state)

    def _exchange_snapshots(self, send_snapshot: Callable[[StateSnapshot], None]) -> None:
        state = self._state
        if not self._exchange_lock.acquire(blocking=False):
            return
        try:
            if not state.is_finished:
                for snapshot in take_notifications():
                    snapshot.share_with(state)
            progress = (state.incumbent and state.incumbent.rank, state.lower_bound, state.is_finished)
            if progress != self._reported_progress:
                self._reported_progress = progress
                send_snapshot(StateSnapshot.capture(state))
        finally:
            self._exchange_lock.release()


def _set_priority(solver: str) -> None:
    """With fewer cores than members, leave a whole core to the first member, which wins most races."""
    has_enough_cores = (os.process_cpu_count() or 1) >= len(PORTFOLIO_MEMBERS)
    if solver != PORTFOLIO_MEMBERS[0] and not has_enough_cores and hasattr(os, "nice"):
        os.nice(_LOW_PRIORITY_NICENESS)
