"""The net that needs no search: the required edges, and the value orders of a conditional logit."""

import numpy as np

from cpsolve.algorithms.arrays import compute_ranks
from cpsolve.learning.problem import LearningProblem
from cpsolve.learning.state import SearchState
from cpsolve.learning.strategies.base import Strategy
from cpsolve.model import ConditionalPreferenceTable, CPNet
from cpsolve.model.table import require_cpt_within_limits
from cpsolve.runtime.deadline import Deadline


class RequiredEdgesCheck(Strategy):
    """Detects required edges that no net of the class has."""

    name = "required_edges"

    def supports(self, problem: LearningProblem) -> bool:
        """Return whether there are required edges."""
        return bool(problem.hypothesis_class.required_edges)

    def run(self, state: SearchState, deadline: Deadline) -> None:
        """Record an empty class if the required edges alone violate it."""
        if build_initial_net(state.problem) is None:
            state.record_empty_class()


def initialize_incumbent(state: SearchState, deadline: Deadline) -> None:
    """Submit the initial net if `state` has no incumbent and no solver is needed to tell which nets are allowed."""
    if state.incumbent is not None or state.problem.is_constrained:
        return
    net = build_initial_net(state.problem)
    if net is not None:
        state.submit_candidate(net, deadline)


def build_initial_net(problem: LearningProblem) -> CPNet | None:
    """Return a net with only the required edges and the orders that the evidence favors; None if the class is empty."""
    attributes = problem.attributes
    hypothesis_class = problem.hypothesis_class
    if hypothesis_class.required_edges:
        is_allowed = hypothesis_class.compute_allowed_edges()
        if not all(is_allowed[edge] for edge in hypothesis_class.required_edges):
            return None
    required_parents = hypothesis_class.list_required_parents()
    cpts = [ConditionalPreferenceTable.empty(size) for size in attributes.sizes]
    for attribute in attributes.flippable:
        parents = required_parents[attribute]
        if parents or not hypothesis_class.partial:
            shape = [attributes.sizes[parent] for parent in parents]
            require_cpt_within_limits(attributes.names[attribute], shape, attributes.sizes[attribute])
            ranks = np.tile(compute_ranks(problem.value_scores[attribute]), (*shape, 1))
            if parents:
                ranks[(-1,) * len(parents)] *= -1  # One reversed CPT row makes every parent relevant.
            cpts[attribute] = ConditionalPreferenceTable.from_ranks(parents, ranks)
    net = CPNet(attributes, cpts)
    return net if net in hypothesis_class else None
