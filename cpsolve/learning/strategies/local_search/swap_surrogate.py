"""Local search on the exact cost through a surrogate problem of swaps, for which optimal CPTs are quick to find.

If one outcome dominates another, each differing attribute improves somewhere on the flip sequence, most often in the
context of one of the two endpoints. Those flips are the surrogate's swaps.
"""

import itertools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from cpsolve.algorithms.graphs import compute_ancestor_masks
from cpsolve.algorithms.linear_ordering import ComponentTooLargeError
from cpsolve.algorithms.search_control import ConstraintWeights
from cpsolve.learning.evaluation import compute_endpoint_improvements, count_edges
from cpsolve.learning.problem import LearningProblem
from cpsolve.learning.state import SearchState, Subsearch
from cpsolve.learning.strategies.parent_sets.candidates import ParentSetEnumerator
from cpsolve.learning.strategies.parent_sets.local_scores import LocalScore
from cpsolve.learning.strategies.parent_sets.search import is_decomposable
from cpsolve.model import Comparisons, CPNet, Semantics
from cpsolve.runtime.deadline import Deadline

_MAX_SWAPS = 40_000
_MEAN_WEIGHT_UNITS = 16
_WEIGHT_DECAY = 0.9
_MEAN_BOOST = 0.5
_MAX_BOOSTED_COUNT = 10
_ROUND_TIMEOUT = 2.0
_INITIAL_MAX_PARENTS = 2
_ROUNDS_PER_EXTRA_PARENT = 20
_MAX_LEVEL_WORK = 3_000_000
_MAX_TRIED_PARENT_SETS = 4
_REDUNDANT_BLOCKER_WEIGHT = 0.15  # The relative weight of a flip that blocks a query which another flip blocks too.
_REQUIRED_SWAP_PROBABILITY = 0.5
_CONTEXT_MIXING_PROBABILITY = 0.3


class SwapSurrogateSearch:
    """Two neighborhoods over one surrogate, each with dynamic constraint weighting.

    Args:
        problem: A problem with at least one comparison and no cycle constraints.
        search_swaps: Optimizes a problem of swaps.
        deadline: Iteration may raise DeadlineExceededError at this deadline.
    """

    def __init__(self, problem: LearningProblem, search_swaps: Subsearch, deadline: Deadline) -> None:
        self._problem = problem
        self._search_swaps = search_swaps
        self._deadline = deadline
        self._rng = np.random.default_rng(problem.seed)
        scale = _MEAN_WEIGHT_UNITS / problem.comparisons.weights.mean()
        self._base_weights = problem.comparisons.weights * scale
        self._edge_cost = round(problem.edge_cost * scale)

    def iter_refitted_nets(self) -> Iterator[CPNet]:
        """Yield the optimal net for the surrogate of the previous one, with a growing bound on the parents."""
        problem = self._problem
        weights = self._create_weights()
        net = None
        is_violated = problem.semantics.expected_dominance
        for round_index in itertools.count():
            surrogate = self._build_surrogate(net, is_violated, weights.current)
            max_parents = _INITIAL_MAX_PARENTS + round_index // _ROUNDS_PER_EXTRA_PARENT
            surrogate = surrogate.replace_class(max_parents=min(problem.hypothesis_class.parent_bound, max_parents))
            state = SearchState(surrogate, break_ties=False)
            net = self._search_swaps(state, self._deadline.limit_to(_ROUND_TIMEOUT)).solution
            if net is None:
                return
            yield net
            is_violated = self._find_violated(net)
            self._boost_weights(weights, is_violated)

    def iter_cpt_descent(self, net: CPNet) -> Iterator[CPNet]:
        """Replace one CPT of `net` at a time, and yield the best net so far after each pass over the attributes."""
        weights = self._create_weights()
        is_violated = self._find_violated(net)
        best_net = net
        best_cost = self._compute_cost(net, is_violated, self._base_weights)
        while True:
            for attribute in self._rng.permutation(self._problem.attributes.flippable).tolist():
                self._deadline.check()
                trial = self._propose_cpt(net, attribute, is_violated, weights.current)
                if trial is None:
                    continue
                is_violated_by_trial = self._find_violated(trial)
                trial_cost = self._compute_cost(trial, is_violated_by_trial, weights.current)
                if trial_cost > self._compute_cost(net, is_violated, weights.current):
                    continue
                net = trial
                is_violated = is_violated_by_trial
                cost = self._compute_cost(net, is_violated, self._base_weights)
                if cost < best_cost:
                    best_net = net
                    best_cost = cost
            yield best_net
            self._boost_weights(weights, is_violated)

    def _create_weights(self) -> ConstraintWeights:
        return ConstraintWeights(self._base_weights, decay=_WEIGHT_DECAY, max_boosted_count=_MAX_BOOSTED_COUNT)

    def _boost_weights(self, weights: ConstraintWeights, is_violated: np.ndarray) -> None:
        boosts = self._rng.exponential(_MEAN_BOOST, len(is_violated))
        weights.update(np.flatnonzero(is_violated), boosts[is_violated])

    def _find_violated(self, net: CPNet) -> np.ndarray:
        correction = self._problem.semantics.find_violated_queries(net, self._deadline.limit_to(_ROUND_TIMEOUT))
        is_violated = np.zeros(len(self._base_weights), bool)
        is_violated[correction.indices] = True
        return is_violated

    def _compute_cost(self, net: CPNet, is_violated: np.ndarray, weights: np.ndarray) -> float:
        return weights @ is_violated + self._edge_cost * count_edges(net)

    def _propose_cpt(self, net: CPNet, attribute: int, is_violated: np.ndarray, weights: np.ndarray) -> CPNet | None:
        """Return `net` with another CPT for `attribute` that does well on the surrogate, if the class has one."""
        hypothesis_class = self._problem.hypothesis_class
        surrogate = self._build_surrogate(net, is_violated, weights, attribute)
        if not is_decomposable(surrogate):
            return None
        ancestor_masks = compute_ancestor_masks(net.parent_sets, net.topological_order or [])
        is_descendant = np.array([mask >> attribute & 1 for mask in ancestor_masks], bool)
        is_allowed = hypothesis_class.compute_allowed_edges()[:, attribute] & ~is_descendant
        max_parents = max(_INITIAL_MAX_PARENTS, len(net.parent_sets[attribute]) + 1)
        try:
            score = LocalScore(surrogate, attribute, np.arange(len(surrogate.comparisons)), exact=True)
            enumerator = ParentSetEnumerator(score, is_allowed, min(hypothesis_class.parent_bound, max_parents))
            while 0 < enumerator.next_level_work <= _MAX_LEVEL_WORK:
                enumerator.expand_level(self._deadline)
            candidates = sorted(
                enumerator.candidates, key=lambda candidate: candidate.cost + self._edge_cost * len(candidate.parents)
            )
            for candidate in candidates[:_MAX_TRIED_PARENT_SETS]:
                cpt = score.fit_cpt(candidate.parents).cpt.prune_parents()
                trial = CPNet(net.attributes, (*net.tables[:attribute], cpt, *net.tables[attribute + 1 :]))
                if cpt != net.tables[attribute] and trial in hypothesis_class:
                    return trial
        except ComponentTooLargeError:
            return None
        return None

    def _build_surrogate(
        self, net: CPNet | None, is_violated: np.ndarray, weights: np.ndarray, attribute: int | None = None
    ) -> LearningProblem:
        """Return an implicative problem of swaps for a sample of the comparisons, on one `attribute` or on all."""
        semantics = self._problem.semantics
        indices = np.arange(len(weights))
        if attribute is not None:
            indices = np.flatnonzero(semantics.targets[:, attribute] != semantics.sources[:, attribute])
        indices = self._rng.permutation(indices)[: int(_MAX_SWAPS / (2 * semantics.hamming_distances.mean()))]
        # Arrays with three axes have shape (2, sample_size, attribute_count): endpoint 0 is the target, 1 the source.
        endpoints = np.stack([semantics.targets[indices], semantics.sources[indices]])
        is_expected = semantics.expected_dominance[indices, None]
        is_violated = is_violated[indices, None]
        swap_weights = np.ceil(_weigh_swaps(net, endpoints, is_expected, is_violated) * weights[indices, None])
        if attribute is not None:
            # The swaps overstate what expected dominance needs, so each proposal uses a random part of them.
            is_used = (self._rng.random((2, len(indices), 1)) < _REQUIRED_SWAP_PROBABILITY) | ~is_expected
            swap_weights *= is_used & (np.arange(endpoints.shape[2]) == attribute)

        sides, samples, swapped_attributes = np.nonzero(swap_weights)
        contexts = endpoints[sides, samples]
        if attribute is not None:
            # A violated comparison may need its flip in a context between the endpoints.
            is_mixed = is_violated[samples] & (self._rng.random(contexts.shape) < _CONTEXT_MIXING_PROBABILITY)
            contexts = np.where(is_mixed, endpoints[1 - sides, samples], contexts)
        outcomes = np.tile(contexts, (2, 1, 1))
        outcomes[:, np.arange(len(samples)), swapped_attributes] = endpoints[:, samples, swapped_attributes]
        numbers = np.zeros((len(samples), len(self._problem.attributes.numeric)))
        swaps = Comparisons.from_codes(
            self._problem.attributes,
            outcomes[0],
            outcomes[1],
            labels=is_expected[samples, 0],
            weights=swap_weights[sides, samples, swapped_attributes],
            better_numbers=numbers,
            worse_numbers=numbers,
        )
        return replace(
            self._problem, comparisons=swaps, semantics_name=Semantics.IMPLICATIVE, edge_cost=self._edge_cost
        )


def _weigh_swaps(
    net: CPNet | None, endpoints: np.ndarray, is_expected: np.ndarray, is_violated: np.ndarray
) -> np.ndarray:
    """Return the relative weight of flipping each attribute towards the target in the context of each endpoint.

    A violated comparison asks for all of its swaps, and a satisfied one only for those that keep it satisfied.

    Args:
        net: The current net, or None in the first round.
        endpoints: Shape (2, sample_size, attribute_count), like the result. The targets and the sources.
        is_expected: Shape (sample_size, 1). Whether the query must hold.
        is_violated: Shape (sample_size, 1). Whether `net` violates the comparison.
    """
    differs = endpoints[0] != endpoints[1]
    improves = compute_endpoint_improvements(net, endpoints) if net else np.zeros(endpoints.shape, bool)
    # One flip that improves at neither endpoint is usually enough to block a query.
    is_blocker = differs & ~improves.any(axis=0)
    has_other_blocker = is_blocker.sum(axis=1, keepdims=True) > is_blocker
    blocking_weights = ~improves * np.where(has_other_blocker, _REDUNDANT_BLOCKER_WEIGHT, 1)
    satisfied_weights = np.where(is_expected, improves, blocking_weights)
    return np.where(is_violated, 1, satisfied_weights) * differs
