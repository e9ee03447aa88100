"""Deciding consistency repeatedly, while comparisons are added and withdrawn."""

import weakref
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Self, Unpack

import numpy as np

from cpsolve.backends.interface import SolverStatistics
from cpsolve.errors import InputError
from cpsolve.learning.api import decide_presolved
from cpsolve.learning.diagnostics import list_notes, mark_unobserved_rows, unmark_observed_rows
from cpsolve.learning.options import LearningKeywords, LearningOptions
from cpsolve.learning.presolve import PresolvedProblem, presolve
from cpsolve.learning.result import Result, Status
from cpsolve.learning.strategies.persistent_solver import SolverCache
from cpsolve.model import Comparisons, CPNet, Semantics
from cpsolve.model.comparisons import require_comparisons
from cpsolve.model.concatenation import concatenate_comparisons
from cpsolve.model.validation import validate_count, validate_iterable
from cpsolve.runtime.deadline import Deadline, DeadlineExceededError

_NET_CHECK_TIME_FRACTION = 0.25


class IncrementalSolver:
    """Answers `solve` for a changing list of comparisons, from the previous net, conflict and learned clauses.

    As a context manager it calls `close`. An instance serves one thread at a time.

    Args:
        data: The initial comparisons, possibly none. They fix the attributes and their domains.
        structure: As in `solve`.
        semantics: As in `solve`.
        **options: The options of `solve` that define the class and the search. `time_limit` applies to each call.

    Raises:
        InputError: If an option is invalid.

    Example:
        >>> solver = IncrementalSolver(Comparisons.from_arrays([[0, 0]], [[0, 1]]), "separable")
        >>> solver.solve().status
        'consistent'
        >>> solver.add_comparisons(Comparisons.from_arrays([[1, 1]], [[1, 0]]))
        range(1, 2)
        >>> solver.solve().conflict
        [0, 1]
        >>> solver.withdraw_comparisons([0])
        >>> solver.solve().status
        'consistent'
    """

    def __init__(
        self,
        data: Comparisons,
        structure: str = "acyclic",
        semantics: str = "weak",
        **options: Unpack[LearningKeywords],
    ) -> None:
        self._options = replace(LearningOptions.from_keywords(options), edge_cost=0)
        Deadline(self._options.time_limit)  # Validates it.
        require_comparisons(data)
        self._empty_problem = self._options.presolve(data.subset([]), structure, semantics).problem
        self._data = data
        self._solvers = SolverCache()
        weakref.finalize(self, self._solvers.release)
        # The last consistent result. Its net satisfies the first `_satisfied_count` comparisons.
        self._consistent_result: Result | None = None
        self._satisfied_count = 0
        self._are_marks_stale = False
        # The last inconsistent result, for as long as all comparisons of its conflict remain.
        self._inconsistent_result: Result | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def data(self) -> Comparisons:
        """The current comparisons, in the order of their addition. All indices refer to these."""
        return self._data

    def add_comparisons(self, comparisons: Comparisons) -> range:
        """Append `comparisons`, whose attributes and values are matched by name, and return their indices.

        Raises:
            InputError: If an attribute is missing or unknown, or a value is not in its attribute's domain.
        """
        require_comparisons(comparisons)
        start = len(self._data)
        self._data = concatenate_comparisons(self._data, comparisons.align_to(self._data.attributes))
        return range(start, len(self._data))

    def withdraw_comparisons(self, indices: Iterable[int]) -> None:
        """Remove the comparisons at `indices` from `data`. As in a list, later comparisons move up.

        Raises:
            InputError: If an index is out of range. Nothing is removed then.
        """
        is_kept = np.ones(len(self._data), bool)
        for index in validate_iterable(indices, "indices"):
            if validate_count(index, "each of indices") >= len(is_kept):
                raise InputError(f"index {index} is out of range: there are {len(is_kept):,} comparisons")
            is_kept[index] = False
        self._data = self._data.subset(is_kept)
        self._satisfied_count = int(is_kept[: self._satisfied_count].sum())
        self._are_marks_stale = True
        if self._inconsistent_result is not None:
            conflict = np.array(self._inconsistent_result.conflict, int)
            moved = replace(self._inconsistent_result, conflict=(np.cumsum(is_kept) - 1)[conflict].tolist())
            self._inconsistent_result = moved if is_kept[conflict].all() else None

    def solve(self) -> Result:
        """Return what `solve` returns for `data`. Where several nets or conflicts exist, it may be another one.

        Raises:
            BackendError: If the solver crashes, or its answer fails the independent check.
        """
        deadline = Deadline(self._options.time_limit)
        result = self._reuse_conflict() or self._reuse_net(deadline) or self._search(deadline)
        if result.status is Status.CONSISTENT:
            self._consistent_result = result
            self._satisfied_count = len(self._data)
            self._are_marks_stale = False
        elif result.status is Status.INCONSISTENT:
            self._inconsistent_result = replace(result, conflict=list(result.conflict or ()))  # The caller may edit it.
        return replace(result, seconds=deadline.elapsed)

    def close(self) -> None:
        """Release the solver and its worker process. A later `solve` starts a new one."""
        self._solvers.release()

    def _reuse_conflict(self) -> Result | None:
        result = self._inconsistent_result
        return self._update_result(result, "previous conflict") if result and result.conflict_minimal else None

    def _reuse_net(self, deadline: Deadline) -> Result | None:
        result = self._consistent_result
        if result is None or self._inconsistent_result is not None:
            return None
        assert result.net is not None
        added = self._data.subset(slice(self._satisfied_count, None))
        with suppress(DeadlineExceededError):
            if self._is_still_satisfied(result.net, added, deadline.take_fraction(_NET_CHECK_TIME_FRACTION)):
                if self._are_marks_stale:
                    net = mark_unobserved_rows(result.net, self._data)
                else:
                    net = unmark_observed_rows(result.net, added)
                return replace(self._update_result(result, "previous net"), net=net, notes=list_notes(net, self._data))
        return None

    def _is_still_satisfied(self, net: CPNet, added: Comparisons, deadline: Deadline) -> bool:
        """Return whether `net` satisfies all comparisons, given that it satisfies those before `added`."""
        semantics_name = self._empty_problem.semantics_name
        if semantics_name is not Semantics.STRONG:
            return _is_satisfied(net, self._presolve(added, semantics_name), deadline)
        # A comparison that the net entails closes no new cycle. Any other may close one with earlier comparisons.
        if _is_satisfied(net, self._presolve(added.orient_labels(), Semantics.IMPLICATIVE), deadline):
            return True
        return _is_satisfied(net, self._presolve(self._data, semantics_name), deadline)

    def _search(self, deadline: Deadline) -> Result:
        previous = self._inconsistent_result
        return decide_presolved(
            self._presolve(self._data, self._empty_problem.semantics_name, merge_duplicates=True),
            self._options,
            deadline,
            initial_net=self._consistent_result.net if self._consistent_result else None,
            initial_conflict=np.array(previous.conflict, int) if previous else None,
            solver_factory=self._solvers.get_solver,
        )

    def _presolve(
        self, data: Comparisons, semantics_name: Semantics, *, merge_duplicates: bool = False
    ) -> PresolvedProblem:
        problem = self._empty_problem
        return presolve(
            data,
            problem.hypothesis_class,
            semantics_name,
            seed=problem.seed,
            user_constraints=problem.user_constraints,
            merge_duplicates=merge_duplicates,
        )

    def _update_result(self, result: Result, method: str) -> Result:
        """Return the claim of an earlier `result` as one about `data`, which `method` reached without a search."""
        return replace(
            result,
            data=self._data,
            equal_rows=int(np.count_nonzero(~self._data.is_informative)),
            backend=method,
            interrupted=False,
            effort=SolverStatistics(),
        )


def _is_satisfied(net: CPNet, presolved: PresolvedProblem, deadline: Deadline) -> bool:
    return not len(presolved.always_violated) and presolved.problem.semantics.is_satisfied_by(net, deadline)
