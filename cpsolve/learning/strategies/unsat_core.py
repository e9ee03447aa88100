"""Reduction of an unsat core to a minimal unsatisfiable subset (MUS)."""

from collections.abc import Callable
from functools import partial

import numpy as np

from cpsolve.learning.state import SearchState, Subsearch, Verdict
from cpsolve.learning.strategies.base import Strategy
from cpsolve.runtime.deadline import Deadline

type SubsetCheck = Callable[[np.ndarray, Deadline], Verdict]
"""Decides whether a net of the class satisfies the comparisons at the given indices."""


class UnsatCore:
    """Indices of comparisons that no net satisfies together."""

    def __init__(self, indices: np.ndarray) -> None:
        self.indices = indices
        self.is_minimal = False

    def minimize(self, check_subset: SubsetCheck, deadline: Deadline, *, check_time_fraction: float) -> None:
        """Reduce `self.indices` to a MUS by block deletion with core refinement.

        `self.indices` stays unsatisfiable throughout, so it is valid after a timeout or KeyboardInterrupt.
        `self.is_minimal` becomes true only if every comparison was proved necessary.

        Args:
            check_subset: The decision procedure.
            deadline: Limit for the whole call.
            check_time_fraction: The fraction of the remaining time that each check gets.
        """
        necessary: list[int] = []
        candidates: list[int] = self.indices.tolist()
        block_size = len(candidates)
        all_checks_decided = True
        while candidates:
            if deadline.passed:
                return
            block_size = max(1, min(block_size, len(candidates) // 2))
            retained = candidates[:-block_size]
            verdict = check_subset(np.array(necessary + retained, int), deadline.take_fraction(check_time_fraction))
            if verdict.core is not None:
                core = set(verdict.core.tolist())
                candidates = [index for index in retained if index in core]
                self.indices = np.array(necessary + candidates, int)
                block_size *= 2
            elif block_size > 1:
                block_size //= 2
            else:
                necessary.append(candidates.pop())
                all_checks_decided &= verdict.is_decided
        self.is_minimal = all_checks_decided


class CoreMinimization(Strategy):
    """Minimizes the state's core.

    Args:
        search: Decides a subset from scratch.
        get_incremental_check: Returns the check of the solver that found the core, with what it has learned, if any.
        check_time_fraction: The fraction of the remaining time that each subset gets.
    """

    name = "core_minimization"

    def __init__(
        self, search: Subsearch, get_incremental_check: Callable[[], SubsetCheck | None], check_time_fraction: float
    ) -> None:
        self._search = search
        self._get_incremental_check = get_incremental_check
        self._check_time_fraction = check_time_fraction

    def run(self, state: SearchState, deadline: Deadline) -> None:
        """Replace `state.core` by the smallest core found, also on KeyboardInterrupt."""
        assert state.core is not None
        core = UnsatCore(state.core)
        check_subset = self._get_incremental_check() or partial(self._check_from_scratch, state)
        try:
            core.minimize(check_subset, deadline, check_time_fraction=self._check_time_fraction)
        finally:
            state.record_core(core.indices)
            state.is_core_minimal = core.is_minimal

    def _check_from_scratch(self, state: SearchState, indices: np.ndarray, deadline: Deadline) -> Verdict:
        subset = SearchState(state.problem.select_comparisons(indices), target_cost=0, break_ties=False, log=state.log)
        self._search(subset, deadline)
        return Verdict(subset.solution) if subset.core is None else Verdict(core=indices[subset.core])
