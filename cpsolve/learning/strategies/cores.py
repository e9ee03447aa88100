"""Unsat cores from a part or a relaxation of the problem, where they are cheap to find."""

import numpy as np

from cpsolve.learning.presolve import find_comparison_cycle, find_contradictory_pairs
from cpsolve.learning.problem import LearningProblem
from cpsolve.learning.state import SearchState, Subsearch
from cpsolve.learning.strategies.base import Strategy
from cpsolve.learning.strategies.parent_sets.strategy import METHOD_NAME
from cpsolve.runtime.deadline import Deadline


class ContradictionCore(Strategy):
    """Finds comparisons that contradict each other in every net, among the first `max_comparisons`."""

    name = "contradiction"

    def __init__(self, max_comparisons: int) -> None:
        self._max_comparisons = max_comparisons

    def supports(self, problem: LearningProblem) -> bool:
        """Return whether the semantics forbids cycles of comparisons."""
        return not problem.semantics.allows_comparison_cycles

    def run(self, state: SearchState, deadline: Deadline) -> None:
        """Record a contradictory pair or a cycle as the core, if there is one."""
        prefix_length = min(len(state.problem.comparisons), self._max_comparisons)
        prefix = state.problem.select_comparisons(np.arange(prefix_length))
        pairs = find_contradictory_pairs(prefix)
        core = pairs[0] if len(pairs) else np.array(find_comparison_cycle(prefix.comparisons), int)
        if len(core):
            state.log.record_method("presolve")
            state.record_core(core)


class RelaxationCore(Strategy):
    """Decides the problem without the restrictions that require explicit CPTs. Its cores hold with them too."""

    name = "relaxation"

    def __init__(self, search: Subsearch) -> None:
        self._search = search

    def supports(self, problem: LearningProblem) -> bool:
        """Return whether there is a restriction to relax."""
        return problem.requires_explicit_cpts

    def run(self, state: SearchState, deadline: Deadline) -> None:
        """Record the relaxation's core, if it has one."""
        relaxation = SearchState(state.problem.relax_constraints(), target_cost=0, break_ties=False, log=state.log)
        self._search(relaxation, deadline)
        if relaxation.core is not None:
            state.record_core(relaxation.core)


class SwapSubsetCore(Strategy):
    """Decides the swaps alone, among which noisy data are usually inconsistent already."""

    name = "swap_subset"

    def __init__(self, search_swaps: Subsearch) -> None:
        self._search_swaps = search_swaps

    def supports(self, problem: LearningProblem) -> bool:
        """Return whether some comparisons, but not all, are swaps."""
        return not problem.semantics.has_only_swaps and bool(problem.semantics.is_swap.any())

    def run(self, state: SearchState, deadline: Deadline) -> None:
        """Record the core of the swaps, if they have one."""
        swap_indices = np.flatnonzero(state.problem.semantics.is_swap)
        swaps = SearchState(state.problem.select_comparisons(swap_indices), target_cost=0, break_ties=False)
        self._search_swaps(swaps, deadline)
        if swaps.core is not None:
            state.log.record_method(METHOD_NAME)
            state.record_core(swap_indices[swaps.core])
