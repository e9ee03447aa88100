"""The strategy that runs branch and bound where the class is small enough."""

from typing import NamedTuple

from cpsolve.learning.problem import LearningProblem
from cpsolve.learning.state import SearchState
from cpsolve.learning.strategies.base import Strategy
from cpsolve.learning.strategies.initial_net import initialize_incumbent
from cpsolve.model import Semantics
from cpsolve.runtime.deadline import Deadline
lazy from cpsolve.learning.strategies.branch_and_bound.net_space import count_net_bits, iter_graphs
lazy from cpsolve.learning.strategies.branch_and_bound.search import BranchAndBoundSearch


class BranchingLimits(NamedTuple):
    """The largest problem for branch and bound.

    Attributes:
        max_outcomes: Over the finite attributes.
        max_graphs: The number of dependency graphs in the class.
        max_net_bits: The base-2 logarithm of the number of nets on any one graph.
        max_cycle_comparisons: The number of comparisons, under strong semantics.
    """

    max_outcomes: int
    max_graphs: int
    max_net_bits: float
    max_cycle_comparisons: int


class BranchAndBound(Strategy):
    """Proves strong and implicative best fits, with a lower bound that rises as it runs."""

    name = "branch_and_bound"

    def __init__(self, limits: BranchingLimits) -> None:
        self._limits = limits

    def supports(self, problem: LearningProblem) -> bool:
        """Return whether nets are complete and unconstrained, and the outcomes and comparisons within the limits."""
        hypothesis_class = problem.hypothesis_class
        if problem.semantics_name is Semantics.WEAK or hypothesis_class.partial or problem.requires_explicit_cpts:
            return False
        if not (problem.attributes.flippable and len(problem.comparisons)) or problem.semantics.has_only_swaps:
            return False
        if problem.semantics.has_cycle_constraints and len(problem.comparisons) > self._limits.max_cycle_comparisons:
            return False
        return problem.attributes.outcome_count <= self._limits.max_outcomes

    def is_applicable(self, state: SearchState) -> bool:
        """Return whether the question is open, and the graphs and nets of the class are within the limits."""
        problem = state.problem
        if state.is_finished or not self.supports(problem):
            return False
        for graph_count, graph in enumerate(iter_graphs(problem.hypothesis_class), 1):
            has_too_many_nets = count_net_bits(problem.attributes, graph) > self._limits.max_net_bits
            if has_too_many_nets or graph_count > self._limits.max_graphs:
                return False
        return True

    def run(self, state: SearchState, deadline: Deadline) -> None:
        """Submit nets and lower bounds until the optimum is proved."""
        if state.incumbent is None and not state.problem.semantics.has_cycle_constraints:
            initialize_incumbent(state, deadline)
        state.log.record_method("branch and bound")
        graphs = list(iter_graphs(state.problem.hypothesis_class))
        BranchAndBoundSearch(state, graphs, deadline).run(deadline)
