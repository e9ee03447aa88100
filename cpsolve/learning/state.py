"""The state that all steps of a search share. It stays valid after a timeout or KeyboardInterrupt."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from cpsolve.backends.interface import SolverStatistics
from cpsolve.errors import BackendError
from cpsolve.learning.evaluation import EvaluatedNet, evaluate_net, require_class_member
from cpsolve.learning.problem import LearningProblem
from cpsolve.model import CPNet
from cpsolve.runtime.deadline import Deadline

_EVALUATION_TIME_FRACTION = 0.25
# A net that arrives at the deadline still gets this long to be checked.
_MIN_EVALUATION_SECONDS = 0.15
_OPTIMUM_CHECK_GRACE_SECONDS = 1.0

type Subsearch = Callable[[SearchState, Deadline], SearchState]
"""Runs a nested schedule on a state and returns it. Strategies receive one instead of importing the schedule."""


@dataclass
class SearchLog:
    """The methods that ran, in order, and the statistics of their solvers."""

    methods: list[str] = field(default_factory=list)
    statistics: SolverStatistics = field(default_factory=SolverStatistics)

    def record_method(self, method: str) -> None:
        """Add `method` unless it is listed already."""
        if method not in self.methods:
            self.methods.append(method)


@dataclass(frozen=True, eq=False)
class Verdict:
    """A net that satisfies all comparisons, or the indices of an unsat core, or neither if a limit ended the search."""

    net: CPNet | None = None
    core: np.ndarray | None = None

    @property
    def is_decided(self) -> bool:
        """Whether there is a net or a core."""
        return self.net is not None or self.core is not None


class SearchState:
    """The incumbent, and what is proved about all nets of the class. Costs are in the problem's integer units.

    Args:
        problem: The problem. Model selection restarts the state with a narrower class.
        target_cost: The search ends with any net of at most this cost, or with a proof that there is none.
            0 decides consistency, and None optimizes.
        break_ties: Whether to prefer fewer edges, and then the orders that the evidence favors, at equal cost.
        log: The log of an enclosing search, if the methods are to appear there.

    Attributes:
        incumbent: The best net so far.
        core: Indices of comparisons that no net satisfies together. An empty core means that the class is empty.
        is_core_minimal: Whether `core` is proved to be a minimal unsatisfiable subset (MUS).
        has_min_edges: Whether a solver has proved that no net of the incumbent's cost has fewer edges.
        selected_net: The net that model selection currently prefers, which need not have minimum cost.
        cutoff: The cost of a net from an enclosing search. A proof that no net costs less ends this search.
        overall_deadline: The deadline of the whole schedule, for work that is resumed in a later step.
        on_change: Called after the incumbent or the lower bound may have improved. It may update the state.
    """

    def __init__(
        self,
        problem: LearningProblem,
        *,
        target_cost: int | None = None,
        break_ties: bool = True,
        log: SearchLog | None = None,
    ) -> None:
        self.target_cost = target_cost
        self.break_ties = break_ties
        self.log = log or SearchLog()
        self.selected_net: CPNet | None = None
        self.cutoff: float = math.inf
        self.overall_deadline = Deadline()
        self.on_change: Callable[[], None] = lambda: None
        self.restart(problem)

    def restart(self, problem: LearningProblem) -> None:
        """Switch to `problem`, and discard the incumbent and all proofs."""
        self.problem = problem
        self.incumbent: EvaluatedNet | None = None
        self.core: np.ndarray | None = None
        self.is_core_minimal = False
        self.has_min_edges = False
        self._lower_bound = 0

    @property
    def is_decision(self) -> bool:
        """Whether the question is only if some net satisfies all comparisons."""
        return self.target_cost == 0 and not self.problem.edge_cost

    @property
    def lower_bound(self) -> int:
        """A proved lower bound on the cost of every net of the class."""
        return self._lower_bound if self.incumbent is None else min(self._lower_bound, self.incumbent.cost)

    @property
    def is_optimal(self) -> bool:
        """Whether the incumbent is proved to have minimum cost."""
        return self.incumbent is not None and self._lower_bound >= self.incumbent.cost

    @property
    def is_infeasible(self) -> bool:
        """Whether it is proved that the class has no net."""
        return self.core is not None and not len(self.core)

    @property
    def solution(self) -> CPNet | None:
        """The incumbent's net, unless its cost exceeds `target_cost`."""
        if self.incumbent is None or (self.target_cost is not None and self.incumbent.cost > self.target_cost):
            return None
        return self.incumbent.net

    @property
    def is_finished(self) -> bool:
        """Whether the question is answered with a proof."""
        if self.is_infeasible or self._lower_bound >= self.cutoff:
            return True
        if self.target_cost is None:
            return self.is_optimal
        return self._lower_bound > self.target_cost or self.solution is not None

    def raise_lower_bound(self, bound: int) -> None:
        """Record that no net that is better than the incumbent costs less than `bound`."""
        self._lower_bound = max(self._lower_bound, int(bound))
        self.on_change()

    def record_core(self, indices: np.ndarray) -> None:
        """Record that no net of the class satisfies the comparisons at `indices` together."""
        self.core = indices
        # Every net violates one of them. Weights can be large, so the lightest is a better bound than 1.
        self.raise_lower_bound(self.problem.comparisons.weights[indices].min() if len(indices) else 1)

    def record_empty_class(self) -> None:
        """Record that no net meets the restrictions of the class."""
        self.record_core(np.zeros(0, int))

    def submit_candidate(self, net: CPNet, deadline: Deadline) -> bool:
        """Evaluate `net` independently, keep it unless the incumbent is better, and return whether it improved."""
        timeout = max(deadline.remaining * _EVALUATION_TIME_FRACTION, _MIN_EVALUATION_SECONDS)
        require_class_member(self.problem.hypothesis_class, net)
        evaluated = evaluate_net(self.problem, net, Deadline(timeout), incumbent=self.incumbent)
        return evaluated is not None and self._update_incumbent(evaluated)

    def submit_evaluated(self, evaluated: EvaluatedNet) -> bool:
        """Keep a net that has been checked, unless the incumbent is better, and return whether it improved."""
        require_class_member(self.problem.hypothesis_class, evaluated.net)
        return self._update_incumbent(evaluated)

    def submit_optimum(self, net: CPNet, cost: int, deadline: Deadline) -> None:
        """Take the net that an exact method claims to be optimal at `cost`, in a problem without cycle constraints.

        Raises:
            BackendError: If the independent check finds another cost.
        """
        require_class_member(self.problem.hypothesis_class, net)
        evaluated = evaluate_net(self.problem, net, Deadline(deadline.remaining + _OPTIMUM_CHECK_GRACE_SECONDS))
        assert evaluated is not None
        if not evaluated.is_exact:  # The check timed out, so it neither confirms nor refutes the claim.
            self._update_incumbent(evaluated)
        elif evaluated.cost == cost:
            self.incumbent = evaluated
        else:
            raise BackendError(
                f"the search claimed a cost of {cost} units, but the independent check found {evaluated.cost}"
            )
        self.raise_lower_bound(cost)

    def _update_incumbent(self, evaluated: EvaluatedNet) -> bool:
        """Replace the incumbent unless it ranks better. A tie goes to the newer net, which tie-breaking relies on."""
        is_improvement = self.incumbent is None or evaluated.rank < self.incumbent.rank
        if self.incumbent is None or evaluated.rank <= self.incumbent.rank:
            self.incumbent = evaluated
        if is_improvement:
            self.on_change()
        return is_improvement
