"""Lower bounds on the cost from disjoint parts of the problem."""

import numpy as np

from cpsolve.learning.presolve import find_contradictory_pairs
from cpsolve.learning.state import SearchState, Subsearch
from cpsolve.learning.strategies.base import Strategy
from cpsolve.runtime.deadline import Deadline


class DecompositionBound(Strategy):
    """Adds the minimum cost of the swaps alone to the lighter weight of each contradictory pair among the rest."""

    name = "decomposition_bound"

    def __init__(self, search_swaps: Subsearch) -> None:
        self._search_swaps = search_swaps

    def run(self, state: SearchState, deadline: Deadline) -> None:
        """Raise the lower bound to that sum."""
        problem = state.problem.relax_constraints()
        is_swap = problem.semantics.is_swap
        swaps = SearchState(problem.select_comparisons(np.flatnonzero(is_swap)), break_ties=False)
        if is_swap.any():
            self._search_swaps(swaps, deadline)
        others = problem.select_comparisons(np.flatnonzero(~is_swap))
        pair_weights = others.comparisons.weights[find_contradictory_pairs(others)]
        state.raise_lower_bound(swaps.lower_bound + int(pair_weights.min(axis=1).sum()))
