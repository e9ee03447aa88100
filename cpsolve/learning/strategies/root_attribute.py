"""A lower bound and a core for implicative semantics, from the fact that every acyclic net has a root.

Call an attribute varying if the outcomes of some true comparison differ in it. In every net, some varying attribute
has no varying ancestor. Its ancestors cannot flip on the way from a worse outcome to the better one, so a single CPT
row must prefer the better outcome's value. Two comparisons that agree on the other kind of attributes and order two
of its values in opposite ways are therefore not both satisfied.
"""

import numpy as np

from cpsolve.algorithms.arrays import find_unique_rows
from cpsolve.learning.problem import LearningProblem
from cpsolve.learning.state import SearchState
from cpsolve.learning.strategies.base import Strategy
from cpsolve.runtime.deadline import Deadline


class RootAttributeBound(Strategy):
    """Takes the minimum, over the candidate roots, of the weight that opposite true comparisons cost."""

    name = "root_attribute"

    def supports(self, problem: LearningProblem) -> bool:
        """Return whether some comparison requires dominance."""
        return bool(problem.semantics.expected_dominance.any())

    def run(self, state: SearchState, deadline: Deadline) -> None:
        """If every candidate has opposite comparisons, record one pair for each as the core, and the bound."""
        indices = np.flatnonzero(state.problem.semantics.expected_dominance)
        comparisons = state.problem.comparisons.subset(indices)
        is_varying = (comparisons.better != comparisons.worse).any(axis=0)
        contexts = np.zeros(len(indices), int)
        if not is_varying.all():
            contexts = find_unique_rows(comparisons.better[:, ~is_varying]).group_indices
        bounds = []
        core = []
        for attribute in np.flatnonzero(is_varying):
            deadline.check()
            better = comparisons.better[:, attribute]
            worse = comparisons.worse[:, attribute]
            value_pairs = np.column_stack([contexts, np.minimum(better, worse), np.maximum(better, worse)])
            groups = find_unique_rows(value_pairs).group_indices
            directions = (better < worse, better > worse)
            group_costs = np.minimum(*(np.bincount(groups, comparisons.weights * mask) for mask in directions))
            if not group_costs.any():
                return
            bounds.append(int(group_costs.sum()))
            is_in_group = groups == group_costs.argmax()
            core += [indices[(is_in_group & mask).argmax()] for mask in directions]
        state.log.record_method("presolve")
        state.record_core(np.unique(core))
        state.raise_lower_bound(min(bounds))
