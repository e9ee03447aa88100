"""A parallel portfolio: each solver family runs the whole schedule in a worker process, until the first proof.

Members report each better net and lower bound, and receive those of the others. The member that finishes first then
breaks ties or minimizes its unsat core alone.
"""

import logging
import queue
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from cpsolve.backends.registry import PORTFOLIO, PORTFOLIO_MEMBERS, resolve_backend
from cpsolve.errors import BackendError, InputError
from cpsolve.learning.evaluation import EvaluatedNet
from cpsolve.learning.parameters import SearchParameters
from cpsolve.learning.preloading import list_preloads
from cpsolve.learning.problem import LearningProblem
from cpsolve.learning.state import SearchLog, SearchState
from cpsolve.learning.strategies.base import Strategy
from cpsolve.reasoning.dominance.kernel_runner import is_search_kernel_loaded
from cpsolve.runtime.deadline import Deadline, DeadlineExceededError
from cpsolve.runtime.fork_server import Preload, start_fresh_worker
from cpsolve.runtime.threads import run_in_thread
from cpsolve.runtime.worker_process import SolverCrashError, WorkerProcess

logger = logging.getLogger(__name__)

_MEMBER_HOST_PATH = "cpsolve.learning.portfolio_member:PortfolioMemberHost"
# A member that cannot take the problem, dies or overruns leaves the race. A wrong answer ends it.
_TOLERATED_ERRORS = (InputError, SolverCrashError, DeadlineExceededError, MemoryError)


@dataclass(frozen=True, kw_only=True)
class PortfolioTask:
    """The arguments of a member's `SearchState` and schedule."""

    problem: LearningProblem
    target_cost: int | None
    cutoff: float
    break_ties: bool
    minimize_core: bool
    parameters: SearchParameters


@dataclass(frozen=True, kw_only=True)
class StateSnapshot:
    """What a `SearchState` has found and proved."""

    incumbent: EvaluatedNet | None
    lower_bound: int
    core: np.ndarray | None
    is_core_minimal: bool
    has_min_edges: bool
    is_finished: bool
    log: SearchLog

    @classmethod
    def capture(cls, state: SearchState) -> StateSnapshot:
        """Return the snapshot of `state`."""
        return cls(
            incumbent=state.incumbent,
            lower_bound=state.lower_bound,
            core=state.core,
            is_core_minimal=state.is_core_minimal,
            has_min_edges=state.has_min_edges,
            is_finished=state.is_finished,
            log=state.log,
        )

    def share_with(self, state: SearchState) -> None:
        """Give `state` the lower bound, and the net if it is better."""
        if self.incumbent is not None and (state.incumbent is None or self.incumbent.rank < state.incumbent.rank):
            state.submit_evaluated(self.incumbent)
        if not state.is_decision:  # A decision is finished only with the core.
            state.raise_lower_bound(self.lower_bound)

    def adopt_as(self, state: SearchState) -> None:
        """Give `state` the answer of the winner, with its choice among ties."""
        if self.incumbent is not None:
            state.submit_evaluated(self.incumbent)
        if self.core is not None:
            state.record_core(self.core)
        state.raise_lower_bound(self.lower_bound)
        state.is_core_minimal = self.is_core_minimal
        state.has_min_edges = self.has_min_edges


type _MemberEvent = tuple[_Member, StateSnapshot | BaseException | None]  # None says that the member has ended.


class _Member:
    """The parent's handle of one solver family. A thread waits for its worker, and passes the reports to `events`."""

    def __init__(self, name: str, events: queue.SimpleQueue[_MemberEvent]) -> None:
        self.name = name
        self.snapshot: StateSnapshot | None = None
        self.error: BaseException | None = None
        self._events = events
        self._worker: WorkerProcess | None = None
        self._is_stopped = False
        self._lock = threading.Lock()

    def run(self, task: PortfolioTask, initial: StateSnapshot, preloads: Sequence[Preload], deadline: Deadline) -> None:
        try:
            worker = start_fresh_worker(preloads, deadline)
            with self._lock:
                self._worker = worker
                if self._is_stopped:
                    return
            worker.host_object(_MEMBER_HOST_PATH, task, self.name)
            self._put_event(worker.call(initial, deadline, self._put_event))
        except BaseException as error:
            self._put_event(error)
        finally:
            self._put_event(None)
            self.stop()

    def notify(self, snapshot: StateSnapshot) -> None:
        if (worker := self._worker) is not None:
            run_in_thread(lambda: worker.notify(snapshot))  # The pipe is not read while a solver holds the GIL.

    def stop(self) -> None:
        with self._lock:
            self._is_stopped = True
        if self._worker is not None:
            self._worker.kill()

    def _put_event(self, payload: StateSnapshot | BaseException | None) -> None:
        self._events.put((self, payload))


class Portfolio(Strategy):
    """Races `PORTFOLIO_MEMBERS`, and logs the methods and statistics of the winner.

    Args:
        run_search: `schedule.run_search`, which breaks ties if one member's bound proves another's net optimal.
        parameters: The parameters of each member's schedule.
        minimize_core: Whether the winner of a decision reduces its unsat core to a MUS.
    """

    name = PORTFOLIO

    def __init__(
        self, run_search: Callable[..., SearchState], parameters: SearchParameters, *, minimize_core: bool
    ) -> None:
        self._run_search = run_search
        self._parameters = parameters
        self._minimizes_core = minimize_core

    def run(self, state: SearchState, deadline: Deadline) -> None:
        """Run the race."""
        deadline.check()
        race = _Race(state)
        try:
            race.start(self._create_task(state), deadline)
            race.wait_for_members()
        finally:
            race.stop()
        leader = race.get_leader()
        if state.is_finished and race.winner is None and leader is not None:
            self._run_search(state, deadline, solver=leader.name, parameters=self._parameters)

    def _create_task(self, state: SearchState) -> PortfolioTask:
        return PortfolioTask(
            problem=replace(state.problem),  # The copy has no cached properties.
            target_cost=state.target_cost,
            cutoff=state.cutoff,
            break_ties=state.break_ties,
            minimize_core=self._minimizes_core,
            parameters=self._parameters,
        )


class _Race:
    """One run of the portfolio. `winner` is the first member whose own state is finished."""

    def __init__(self, state: SearchState) -> None:
        self.winner: _Member | None = None
        self._state = state
        self._events: queue.SimpleQueue[_MemberEvent] = queue.SimpleQueue()
        self._members = [_Member(name, self._events) for name in PORTFOLIO_MEMBERS]
        self._running = set(self._members)
        self._net_finder: _Member | None = None
        self._bound_prover: _Member | None = None

    def start(self, task: PortfolioTask, deadline: Deadline) -> None:
        # If this process has the kernel, it is in numba's cache. Otherwise compiling it could outlast the deadline.
        preloads = list_preloads(map(resolve_backend, PORTFOLIO_MEMBERS), includes_kernel=is_search_kernel_loaded())
        initial = StateSnapshot.capture(self._state)
        for member in self._members:
            run_in_thread(partial(member.run, task, initial, preloads, deadline))

    def wait_for_members(self) -> None:
        """Process events until the winner or all members have ended, or the shared net and bound are a proof."""
        while self._running and (self.winner is not None or not self._state.is_finished):
            member, payload = self._events.get()
            if member not in self._running:
                continue
            if payload is None:
                self._running.remove(member)
            elif isinstance(payload, StateSnapshot):
                self._process_snapshot(member, payload)
            elif isinstance(payload, _TOLERATED_ERRORS):
                logger.info("portfolio: %s has left the race: %s", member.name, payload)
                member.error = payload
            else:
                raise payload
        first_error = self._members[0].error
        if first_error is not None and not self._state.is_finished and all(member.error for member in self._members):
            raise first_error

    def stop(self) -> None:
        """Kill all members, and log the work of the leader."""
        for member in self._members:
            member.stop()
        leader = self.get_leader()
        if leader is None or leader.snapshot is None:
            self._state.log.record_method(PORTFOLIO)
            return
        for method in leader.snapshot.log.methods:
            self._state.log.record_method(method)
        self._state.log.statistics.merge(leader.snapshot.log.statistics)

    def get_leader(self) -> _Member | None:
        """Return the member that has proved the answer or, with no proof, the one that has found the best net."""
        return self.winner or (self._bound_prover if self._state.is_finished else None) or self._net_finder

    def _process_snapshot(self, member: _Member, snapshot: StateSnapshot) -> None:
        state = self._state
        member.snapshot = snapshot
        self._require_agreement(member, snapshot)
        if snapshot.is_finished:
            self.winner = member
            snapshot.adopt_as(state)
            for loser in self._running - {member}:
                loser.stop()
            self._running = {member}
            return
        previous = StateSnapshot.capture(state)
        snapshot.share_with(state)
        if state.incumbent is not previous.incumbent:
            self._net_finder = member
        if state.lower_bound > previous.lower_bound:
            self._bound_prover = member
        if state.incumbent is not previous.incumbent or state.lower_bound > previous.lower_bound:
            for other in self._running - {member}:
                other.notify(StateSnapshot.capture(state))

    def _require_agreement(self, member: _Member, snapshot: StateSnapshot) -> None:
        lower_bound = max(snapshot.lower_bound, self._state.lower_bound)
        for incumbent in (snapshot.incumbent, self._state.incumbent):
            if incumbent is not None and incumbent.cost < lower_bound:
                raise BackendError(
                    f"backend {member.name!r} disagrees with another member of the portfolio: the lower bound is "
                    f"{lower_bound} units, but a net of cost {incumbent.cost} has passed the independent check"
                )
