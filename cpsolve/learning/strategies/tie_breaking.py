"""Fewer edges at the same cost, where no exact method has broken the tie."""

from collections.abc import Iterator

import numpy as np

from cpsolve.learning.evaluation import EvaluatedNet, count_edges
from cpsolve.learning.problem import LearningProblem
from cpsolve.learning.state import SearchState, Subsearch
from cpsolve.learning.strategies.base import Strategy
from cpsolve.model import ConditionalPreferenceTable, CPNet
from cpsolve.runtime.deadline import Deadline


class EdgePruning(Strategy):
    """Removes the incumbent's redundant edges."""

    name = "edge_pruning"

    def supports(self, problem: LearningProblem) -> bool:
        """Return whether nets have edges and may be edited without a solver."""
        return not (problem.is_separable or problem.is_constrained)

    def run(self, state: SearchState, deadline: Deadline) -> None:
        """Call `prune_redundant_edges`."""
        prune_redundant_edges(state, deadline)


class EdgeMinimization(Strategy):
    """Searches for nets that have the optimal incumbent's cost and fewer edges."""

    name = "edge_minimization"

    def __init__(self, search: Subsearch) -> None:
        self._search = search

    def supports(self, problem: LearningProblem) -> bool:
        """Return whether nets have edges."""
        return not problem.is_separable

    def run(self, state: SearchState, deadline: Deadline) -> None:
        """Reduce the edge count until `search` finds no net with fewer."""
        while self._find_smaller_net(state, deadline):
            if not state.problem.is_constrained:
                prune_redundant_edges(state, deadline)

    def _find_smaller_net(self, state: SearchState, deadline: Deadline) -> bool:
        """Try only the required edges, and then one edge less than the incumbent has."""
        assert state.incumbent is not None
        edge_count = count_edges(state.incumbent.net)
        required_count = len(state.problem.hypothesis_class.required_edges)
        if edge_count <= required_count:
            return False
        for max_edges in sorted({required_count, edge_count - 1}):
            subproblem = state.problem.replace_class(max_edges=max_edges)
            trial = self._search(SearchState(subproblem, target_cost=state.incumbent.cost, break_ties=False), deadline)
            if trial.incumbent is not None and state.submit_evaluated(trial.incumbent):
                return True
        return False


def prune_redundant_edges(state: SearchState, deadline: Deadline) -> None:
    """Remove each parent that can be fixed to one value while the incumbent's satisfied comparisons stay satisfied."""
    assert state.incumbent is not None
    problem = state.problem
    original = state.incumbent
    if not count_edges(original.net):
        return
    satisfied = problem
    if len(original.violated):
        satisfied = problem.select_comparisons(np.delete(np.arange(len(problem.comparisons)), original.violated))
    relaxation, _ = satisfied.relax_cycle_constraints()
    checks = [satisfied] if relaxation is satisfied else [relaxation, satisfied]  # The cheaper check comes first.
    for attribute in problem.attributes.flippable:
        for parent in original.net.parent_sets[attribute]:
            for trial in _iter_nets_without_edge(state.incumbent.net, parent, attribute):
                deadline.check()
                if trial not in problem.hypothesis_class:
                    continue
                if all(check.semantics.is_satisfied_by(trial, deadline) for check in checks):
                    state.submit_evaluated(EvaluatedNet.from_violations(problem, trial, original.violated))
                    break
    if state.incumbent is not original and len(original.violated):
        state.submit_candidate(state.incumbent.net, deadline)  # It may satisfy more comparisons now.


def _iter_nets_without_edge(net: CPNet, parent: int, attribute: int) -> Iterator[CPNet]:
    """Yield the distinct nets in which the CPT of `attribute` is restricted to one value of `parent`."""
    cpt = net.tables[attribute]
    if parent not in cpt.parents:
        return
    other_parents = tuple(other for other in cpt.parents if other != parent)
    slices = np.moveaxis(cpt.prefers, cpt.parents.index(parent), 0)
    for restricted in dict.fromkeys(ConditionalPreferenceTable(other_parents, prefers) for prefers in slices):
        yield CPNet(net.attributes, (*net.tables[:attribute], restricted, *net.tables[attribute + 1 :]))
