"""The three semantics: what it means for a net to satisfy a set of comparisons.

Each comparison becomes one dominance query, "does `targets[i]` dominate `sources[i]`?", with an expected answer.
Strong semantics also forbids cycles of several comparisons.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple, Protocol

import numpy as np

from cpsolve.model import Comparisons, CPNet, Semantics
from cpsolve.reasoning.dominance import UNDECIDED, build_undecided_error, get_engine
from cpsolve.runtime.deadline import Deadline
lazy from cpsolve.reasoning.feedback_set import find_comparison_cycles, find_feedback_set

_PREFIX_LENGTH = 100
_FIRST_BATCH_SIZE = 4096
_BATCH_GROWTH_FACTOR = 4
# Cycle detection is expensive, so it waits until fewer comparisons than this are violated individually.
_MAX_VIOLATIONS_BEFORE_CYCLES = 10


class ConstraintBuilder(Protocol):
    """Receives the constraints that exclude a candidate net. Arguments are comparison indices."""

    def require_dominance(self, comparison: int, /) -> None:
        """Add that the comparison's target must dominate its source."""

    def forbid_dominance(self, comparison: int, /) -> None:
        """Add that the candidate's flip sequence from the comparison's source to its target must not exist."""

    def forbid_cycle(self, cycle: list[int], /) -> None:
        """Add that the candidate's flip sequences that join these comparisons to a cycle must not all exist."""


@dataclass(frozen=True)
class Violations:
    """Counterexamples to a candidate net. The object is false if there are none.

    Attributes:
        comparisons: Individually violated comparisons, by ascending Hamming distance.
        cycles: Cycles of comparisons, in which each worse outcome equals or dominates the next better outcome.
        is_truncated: Whether more individual violations were found than were requested.
    """

    comparisons: Sequence[int] = ()
    cycles: Sequence[list[int]] = ()
    is_truncated: bool = False

    def __bool__(self) -> bool:
        return bool(self.comparisons or self.cycles)


class Correction(NamedTuple):
    """Indices of comparisons without which a net satisfies the rest, and whether their weight is proved minimum."""

    indices: np.ndarray
    is_exact: bool


class Classification(NamedTuple):
    """Boolean masks of shape (comparison_count,): the comparisons that some nets satisfy, and that none does."""

    depends_on_net: np.ndarray
    is_always_violated: np.ndarray


class ObservationSemantics(ABC):
    """A semantics, bound to comparisons that `normalize_labels` has returned."""

    name: ClassVar[Semantics]
    allows_comparison_cycles: ClassVar[bool]
    """Whether a net can satisfy comparisons that contradict each other directly, such as a > b and b > a."""

    def __init__(self, comparisons: Comparisons) -> None:
        self.comparisons = comparisons

    def __str__(self) -> str:
        return self.name

    @staticmethod
    @abstractmethod
    def normalize_labels(data: Comparisons) -> Comparisons:
        """Return `data` with its false labels in the form that this semantics reads."""

    @property
    @abstractmethod
    def targets(self) -> np.ndarray:
        """Shape (comparison_count, attribute_count). The outcome that dominates, if the query holds."""

    @property
    @abstractmethod
    def sources(self) -> np.ndarray:
        """Shape (comparison_count, attribute_count). The outcome that is dominated, if the query holds."""

    @property
    @abstractmethod
    def target_gains(self) -> np.ndarray:
        """Shape (comparison_count, numeric_count). The target's advantage in each numeric attribute."""

    @cached_property
    @abstractmethod
    def expected_dominance(self) -> np.ndarray:
        """Shape (comparison_count,). The answer to each query that satisfies its comparison."""

    @cached_property
    def hamming_distances(self) -> np.ndarray:
        """Shape (comparison_count,). The number of finite attributes in which the two outcomes differ."""
        return np.count_nonzero(self.comparisons.better != self.comparisons.worse, axis=1)

    @cached_property
    def is_swap(self) -> np.ndarray:
        """Shape (comparison_count,). Whether one CPT lookup decides the comparison."""
        return self.hamming_distances == 1

    @cached_property
    def has_only_swaps(self) -> bool:
        """Whether every comparison is a swap."""
        return self.is_within_distance(1) and bool(self.is_swap.all())

    @property
    def has_cycle_constraints(self) -> bool:
        """Whether comparisons that are satisfied individually can still be violated together."""
        return False

    @cached_property
    def is_query_always_false(self) -> np.ndarray:
        """Shape (comparison_count,). Whether a numeric attribute rules the dominance out in every net."""
        return np.asarray((self.target_gains < 0).any(axis=1))

    def is_within_distance(self, max_distance: int) -> bool:
        """Return whether no Hamming distance exceeds `max_distance`."""
        # A prefix usually has a counterexample if there is one, which saves a pass over large data.
        prefix_differs = self.comparisons.better[:_PREFIX_LENGTH] != self.comparisons.worse[:_PREFIX_LENGTH]
        if (prefix_differs.sum(axis=1) > max_distance).any():
            return False
        return bool((self.hamming_distances <= max_distance).all())

    def classify_comparisons(self, differs: np.ndarray, is_informative: np.ndarray) -> Classification:
        """Find the comparisons whose query has the same answer in every net.

        Args:
            differs: Shape (comparison_count,). Whether the outcomes differ in a finite attribute.
            is_informative: Shape (comparison_count,). Whether they differ in any attribute.
        """
        # Numeric and context attributes can only rule dominance out, independently of the net.
        may_dominate = ~self.is_query_always_false & compare_contexts(self.comparisons)
        depends_on_net = may_dominate & differs
        is_always_violated = is_informative & ~depends_on_net & (may_dominate != self.expected_dominance)
        return Classification(depends_on_net, is_always_violated)

    def find_violated_queries(self, net: CPNet, deadline: Deadline) -> Correction:
        """Return the individually violated comparisons. Those undecided at `deadline` count as violated."""
        verdicts = self._check_queries(net, slice(None), deadline)
        return Correction(np.flatnonzero(verdicts != self.expected_dominance), UNDECIDED not in verdicts)

    def find_correction(self, net: CPNet, deadline: Deadline, *, cutoff: float = math.inf) -> Correction:
        """Return the comparisons that define the cost of `net`, or at `deadline` a superset by weight.

        The result may also be such a superset if the cost is at least `cutoff`.
        """
        return self.find_violated_queries(net, deadline)

    def find_violations(self, net: CPNet, indices: np.ndarray, deadline: Deadline, *, max_count: int) -> Violations:
        """Return up to `max_count` proved counterexamples of each kind among the comparisons at ascending `indices`.

        Raises:
            DeadlineExceededError: If none was found and a query is undecided.
        """
        violated = self._find_first_violated_batch(net, indices, deadline)
        distances = (self.targets[violated] != self.sources[violated]).sum(axis=1)
        nearest = violated[np.argsort(distances, kind="stable")[:max_count]]
        cycles = []
        if self.has_cycle_constraints and len(violated) < _MAX_VIOLATIONS_BEFORE_CYCLES:
            remaining = np.setdiff1d(indices, violated)
            local_cycles = find_comparison_cycles(net, self.comparisons.subset(remaining), deadline, max_count)
            cycles = [remaining[cycle].tolist() for cycle in local_cycles]
        return Violations(nearest.tolist(), cycles, is_truncated=len(violated) > max_count)

    def add_constraints(self, builder: ConstraintBuilder, violations: Violations) -> None:
        """Pass `builder` one constraint for each of `violations`."""
        for comparison in violations.comparisons:
            if self.expected_dominance[comparison]:
                builder.require_dominance(comparison)
            else:
                builder.forbid_dominance(comparison)
        for cycle in violations.cycles:
            builder.forbid_cycle(cycle)

    def is_satisfied_by(self, net: CPNet, deadline: Deadline) -> bool:
        """Return whether `net` satisfies all comparisons, or raise DeadlineExceededError if that is undecided."""
        if len(self._find_first_violated_batch(net, np.arange(len(self.comparisons)), deadline)):
            return False
        return not (self.has_cycle_constraints and find_comparison_cycles(net, self.comparisons, deadline, 1))

    def _find_first_violated_batch(self, net: CPNet, indices: np.ndarray, deadline: Deadline) -> np.ndarray:
        """Check growing batches, so that a bad net is rejected early, and return the first batch's violations."""
        start = 0
        batch_size = _FIRST_BATCH_SIZE
        while start < len(indices):
            window = slice(start, start + batch_size)
            # A slice of all comparisons is a view, which saves a copy.
            selection = window if len(indices) == len(self.comparisons) else indices[window]
            verdicts = self._check_queries(net, selection, deadline)
            is_decided = verdicts != UNDECIDED
            violated = indices[window][is_decided & (verdicts != self.expected_dominance[selection])]
            if len(violated):
                return violated
            if not is_decided.all():
                raise build_undecided_error(deadline)
            start += batch_size
            batch_size *= _BATCH_GROWTH_FACTOR
        return indices[:0]

    def _check_queries(self, net: CPNet, selection: slice | np.ndarray, deadline: Deadline) -> np.ndarray:
        """Return the engine's verdicts. Without cycle constraints, presolve has already applied the numeric gains."""
        uses_gains = self.has_cycle_constraints and self.comparisons.attributes.numeric
        gains = -self.comparisons.subset(selection).gains if uses_gains else None
        return get_engine(net).check_pairs(self.targets[selection], self.sources[selection], deadline, gains=gains)


class ImplicativeSemantics(ObservationSemantics):
    """The better outcome dominates the worse one in every true comparison, and in no false one."""

    name = Semantics.IMPLICATIVE
    allows_comparison_cycles = False

    @staticmethod
    def normalize_labels(data: Comparisons) -> Comparisons:
        """Return `data` unchanged: a false label denies dominance."""
        return data

    @property
    def targets(self) -> np.ndarray:
        """The better outcomes."""
        return self.comparisons.better

    @property
    def sources(self) -> np.ndarray:
        """The worse outcomes."""
        return self.comparisons.worse

    @property
    def target_gains(self) -> np.ndarray:
        """The numeric advantages of the better outcomes."""
        return self.comparisons.gains

    @cached_property
    def expected_dominance(self) -> np.ndarray:
        """The labels."""
        return self.comparisons.labels


class WeakSemantics(ObservationSemantics):
    """In no comparison does the worse outcome dominate the better one."""

    name = Semantics.WEAK
    allows_comparison_cycles = True

    @staticmethod
    def normalize_labels(data: Comparisons) -> Comparisons:
        """Return `data` with each false comparison (a, b) replaced by the true comparison (b, a)."""
        return data.orient_labels()

    @property
    def targets(self) -> np.ndarray:
        """The worse outcomes."""
        return self.comparisons.worse

    @property
    def sources(self) -> np.ndarray:
        """The better outcomes."""
        return self.comparisons.better

    @property
    def target_gains(self) -> np.ndarray:
        """The numeric advantages of the worse outcomes."""
        return -self.comparisons.gains

    @cached_property
    def expected_dominance(self) -> np.ndarray:
        """False for every comparison."""
        return np.zeros(len(self.comparisons), bool)


class StrongSemantics(WeakSemantics):
    """One linear order extends both dominance and the comparisons: weak semantics, and no cycle through several."""

    name = Semantics.STRONG
    allows_comparison_cycles = False

    @cached_property
    def is_swap(self) -> np.ndarray:
        """Whether the outcomes differ in one flippable attribute and in nothing else."""
        has_equal_numbers = ~self.comparisons.gains.any(axis=1)
        return (self.hamming_distances == 1) & has_equal_numbers & compare_contexts(self.comparisons)

    @property
    def has_cycle_constraints(self) -> bool:
        """True unless all comparisons are swaps, which a complete net entails or contradicts."""
        return not self.has_only_swaps

    def classify_comparisons(self, differs: np.ndarray, is_informative: np.ndarray) -> Classification:
        """Keep every informative comparison, because any of them can lie on a cycle."""
        return Classification(is_informative, np.zeros_like(differs))

    def find_correction(self, net: CPNet, deadline: Deadline, *, cutoff: float = math.inf) -> Correction:
        """Return a minimum-weight feedback set of comparisons, or the best one found by `deadline`."""
        if not self.has_cycle_constraints:
            return super().find_correction(net, deadline)
        indices, lower_bound = find_feedback_set(net, self.comparisons, deadline, cutoff=cutoff)
        return Correction(indices, bool(self.comparisons.weights[indices].sum() <= lower_bound))


SEMANTICS_CLASSES: dict[Semantics, type[ObservationSemantics]] = {
    Semantics.IMPLICATIVE: ImplicativeSemantics,
    Semantics.WEAK: WeakSemantics,
    Semantics.STRONG: StrongSemantics,
}


def compare_contexts(comparisons: Comparisons) -> np.ndarray:
    """Return for each comparison whether its outcomes agree on all context attributes."""
    columns = [comparisons.attributes.get_index(name) for name in comparisons.attributes.context]
    return (comparisons.better[:, columns] == comparisons.worse[:, columns]).all(axis=1)
