"""Coordinate descent over separable nets: one attribute after another gets its best order."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cpsolve.algorithms.linear_ordering import find_optimal_ranks
from cpsolve.algorithms.search_control import ConstraintWeights, StallCounter
from cpsolve.learning.evaluation import flatten_rank
from cpsolve.learning.problem import LearningProblem
from cpsolve.learning.state import SearchState
from cpsolve.learning.strategies.base import Strategy
from cpsolve.learning.strategies.initial_net import build_initial_net
from cpsolve.learning.strategies.separable import build_separable_net
from cpsolve.model import CPNet
from cpsolve.runtime.deadline import Deadline

_PASSES_PER_ROUND = 8
_WEIGHT_DECAY = 0.9
_MEAN_BOOST = 0.5
_MEAN_BOOST_WITH_REFERENCE = 1.0
_INVERSION_PENALTY = 0.4  # For a pair of values that is inverted relative to the reference, in mean weights.
_TOLERANCE = 1e-9

_MAX_TIE_RESTARTS = 10
_ROUNDS_PER_TIE_RESTART = 15
_MAX_STALL_RESTARTS = 5
_MAX_TIE_WORK = 2 * 10**8  # Differing attributes, summed over comparisons and passes.


class DescentRank(NamedTuple):
    """The sort key of a net: its cost, then the number of pairs of values that it orders unlike the reference."""

    cost: float
    inversion_count: int


class CoordinateDescent:
    """Coordinate descent with dynamic constraint weighting, for a separable problem without cycle constraints.

    Args:
        problem: The problem, with at least one comparison.
        start: A complete separable net.
        deadline: Construction and iteration raise DeadlineExceededError at this deadline.
        reference: A separable net whose orders are preferred at equal cost.
        restart_index: Selects the random stream, together with the problem's seed.
    """

    def __init__(
        self,
        problem: LearningProblem,
        start: CPNet,
        deadline: Deadline,
        *,
        reference: CPNet | None = None,
        restart_index: int = 0,
    ) -> None:
        self._problem = problem
        self._start = start
        self._deadline = deadline
        self._rng = np.random.default_rng([problem.seed, restart_index])
        self._mean_boost = _MEAN_BOOST_WITH_REFERENCE if reference else _MEAN_BOOST
        self._weights = ConstraintWeights(problem.comparisons.weights, decay=_WEIGHT_DECAY)
        self._inversion_penalty = _INVERSION_PENALTY * problem.comparisons.weights.mean()
        self._signs = np.where(problem.semantics.expected_dominance, -1, 1)
        self._orders = {attribute: start.tables[attribute].prefers for attribute in problem.attributes.flippable}
        self._inverted_pairs: dict[int, np.ndarray] = {}
        self._differing: dict[int, np.ndarray] = {}  # The comparisons that differ in each attribute.
        self._pair_codes: dict[int, np.ndarray] = {}  # Their (target, source) values, as flat indices into an order.
        # The number of attributes that do not improve from each source to its target; the query holds at 0.
        self._blocker_counts = np.zeros(len(problem.comparisons), np.int32)
        for attribute, order in self._orders.items():
            deadline.check()
            self._inverted_pairs[attribute] = reference.tables[attribute].prefers.T if reference else order & False
            targets = problem.semantics.targets[:, attribute]
            sources = problem.semantics.sources[:, attribute]
            differing = np.flatnonzero(targets != sources)
            self._differing[attribute] = differing
            self._pair_codes[attribute] = targets[differing].astype(np.intp) * len(order) + sources[differing]
            self._blocker_counts[differing] += ~order.ravel()[self._pair_codes[attribute]]

    def iter_rounds(self) -> Iterator[tuple[DescentRank, CPNet]]:
        """Yield the best net so far, with its rank, after each round of passes over the attributes."""
        best_rank = DescentRank(math.inf, 0)
        best_net = self._start
        while self._orders:
            for _ in range(_PASSES_PER_ROUND):
                for attribute in self._rng.permutation(list(self._orders)).tolist():
                    self._deadline.check()
                    self._optimize_order(attribute)
                violated = np.flatnonzero((self._blocker_counts == 0) != self._problem.semantics.expected_dominance)
                rank = DescentRank(self._weights.base_weights[violated].sum(), self._count_inversions())
                if rank < best_rank:
                    best_rank = rank
                    best_net = build_separable_net(self._problem.attributes, self._orders)
                    if not any(rank):
                        break
                self._weights.update(violated, self._rng.exponential(self._mean_boost, len(violated)))
            yield best_rank, best_net

    def _optimize_order(self, attribute: int) -> None:
        order = self._orders[attribute]
        differing = self._differing[attribute]
        pair_codes = self._pair_codes[attribute]
        other_blocker_counts = self._blocker_counts[differing] - ~order.ravel()[pair_codes]
        is_critical = other_blocker_counts == 0  # This attribute alone decides the query.
        critical = differing[is_critical]
        signed_weights = self._signs[critical] * self._weights.current[critical]
        penalties = np.bincount(pair_codes[is_critical], signed_weights, order.size).reshape(order.shape)
        penalties = penalties + self._inversion_penalty * self._inverted_pairs[attribute]
        lower_bound = np.minimum(penalties, penalties.T).sum() / 2
        if (penalties * order).sum() > lower_bound + _TOLERANCE:
            ranks = find_optimal_ranks(penalties, order.sum(axis=0), exact=False)
            self._orders[attribute] = ranks[:, None] < ranks
            self._blocker_counts[differing] = other_blocker_counts + ~self._orders[attribute].ravel()[pair_codes]

    def _count_inversions(self) -> int:
        return sum(int((order & self._inverted_pairs[attribute]).sum()) for attribute, order in self._orders.items())


class DescentTieBreaking(Strategy):
    """Searches for a separable net of the incumbent's cost that is nearer to the orders of the evidence.

    A solver takes many times longer for this than for the cost itself.
    """

    name = "descent_tie_breaking"

    def supports(self, problem: LearningProblem) -> bool:
        """Return whether the nets are separable, complete and unconstrained, and there are no cycle constraints."""
        if not problem.is_separable or problem.is_constrained or problem.hypothesis_class.partial:
            return False
        return len(problem.comparisons) > 0 and not problem.semantics.has_cycle_constraints

    def run(self, state: SearchState, deadline: Deadline) -> None:
        """Restart the descent alternately from the evidence's net and from the incumbent."""
        problem = state.problem
        reference = build_initial_net(problem)
        assert reference is not None
        assert state.incumbent is not None
        cpt_pairs = zip(state.incumbent.net.tables, reference.tables)
        inversion_count = sum(int((cpt.prefers & other.prefers.T).sum()) for cpt, other in cpt_pairs)
        best_rank = DescentRank(state.incumbent.cost, inversion_count)
        stall_counter = StallCounter(_MAX_STALL_RESTARTS, best_cost=flatten_rank(best_rank))
        restart_work = _PASSES_PER_ROUND * _ROUNDS_PER_TIE_RESTART * int(problem.semantics.hamming_distances.sum())
        for restart_index in range(min(_MAX_TIE_RESTARTS, _MAX_TIE_WORK // (restart_work + 1))):
            if not best_rank.inversion_count or stall_counter.is_stalled:
                return
            start = state.incumbent.net if restart_index % 2 else reference
            descent = CoordinateDescent(problem, start, deadline, reference=reference, restart_index=restart_index)
            *_, (rank, net) = itertools.islice(descent.iter_rounds(), _ROUNDS_PER_TIE_RESTART)
            stall_counter.record_cost(flatten_rank(rank))
            if rank < best_rank:
                best_rank = rank
                state.submit_candidate(net, deadline)
