"""Lazy constraints that require a flipping sequence, for true comparisons under implicative semantics."""

import functools
import operator
from collections import deque
from collections.abc import Sequence

from cpsolve.algorithms.bitsets import iter_set_bits
from cpsolve.compile.program import ProgramBuilder
from cpsolve.learning.encodings.comparison_constraints import PathQuery
from cpsolve.learning.encodings.flips import CodedOutcome, FlipVariables, iter_neighbors, list_differing_attributes
from cpsolve.learning.encodings.graph import GraphPart
from cpsolve.model import Attributes
from cpsolve.reasoning.dominance import DominanceEngine
from cpsolve.runtime.deadline import Deadline

_RULES_PER_SUCCESSOR = 10
_RULES_PER_DIFFERENCE = 3


class ReachabilityConstraints:
    """Adds the facts of semantics/reachable.lp.

    A query is first *checked*, which states a necessary condition, and later *expanded*, which makes it depend on the
    queries that are one flip further. Methods that return a Boolean return whether they added a fact.
    """

    def __init__(self, program: ProgramBuilder, attributes: Attributes, graph: GraphPart, flips: FlipVariables) -> None:
        self._program = program
        self._attributes = attributes
        self._flips = flips
        self._query_ids: dict[PathQuery, int] = {}
        self._required_comparisons: set[int] = set()
        self._checked_ids: set[int] = set()
        self._expanded_ids: set[int] = set()
        program.include_template("semantics/reachable")
        graph.include_ancestry()

    def require_path(self, comparison: int, query: PathQuery) -> bool:
        """Require that `query` is reachable unless the declared `comparison` is dropped, and check the query."""
        is_new = comparison not in self._required_comparisons
        if is_new:
            self._required_comparisons.add(comparison)
            self._program.add_step_fact("requires_path", comparison, self._declare_query(query))
        return self._check_query(query) or is_new

    def refine_path(
        self,
        comparison: int,
        query: PathQuery,
        engine: DominanceEngine,
        ancestor_masks: Sequence[int],
        max_additions: int,
        deadline: Deadline,
    ) -> None:
        """Search the candidate net breadth-first from the query's source, and add the queries that it visits.

        Args:
            comparison: The index of a declared comparison that the candidate violates.
            query: Its dominance query, which is false in the candidate.
            engine: The candidate's dominance engine.
            ancestor_masks: For each attribute, the bit mask of itself and its ancestors in the solver's graph. The
                search must prune exactly as the template does, so redundant arcs count.
            max_additions: The number of checks and expansions after which the search stops.
            deadline: The time limit.
        """
        source, target = query
        addition_count = int(self.require_path(comparison, query))
        visited = {source}
        queue = deque([source])
        while queue and addition_count < max_additions:
            deadline.check()
            outcome = queue.popleft()
            addition_count += self._check_query((outcome, target))
            if not _meets_necessary_condition(outcome, target, engine, ancestor_masks):
                continue
            addition_count += self._expand_query((outcome, target))
            for successor in engine.iter_successors(
                outcome, _list_relevant_attributes(outcome, target, ancestor_masks)
            ):
                if successor not in visited:
                    visited.add(successor)
                    queue.append(successor)

    def _declare_query(self, query: PathQuery) -> int:
        if query not in self._query_ids:
            self._query_ids[query] = len(self._query_ids)
            self._program.add_step_fact("query", self._query_ids[query])
        return self._query_ids[query]

    def _check_query(self, query: PathQuery) -> bool:
        query_id = self._declare_query(query)
        if query_id in self._checked_ids:
            return False
        self._checked_ids.add(query_id)
        self._program.add_step_fact("checked", query_id)
        source, target = query
        for attribute in list_differing_attributes(source, target):
            literal = self._flips.declare_flip(source, attribute, target[attribute])
            self._program.add_fact("differs", query_id, attribute, literal)
            self._program.estimated_rule_count += _RULES_PER_DIFFERENCE
        return True

    def _expand_query(self, checked_query: PathQuery) -> bool:
        query_id = self._query_ids[checked_query]
        if query_id in self._expanded_ids:
            return False
        self._expanded_ids.add(query_id)
        self._program.add_step_fact("expanded", query_id)
        source, target = checked_query
        for attribute, neighbor in iter_neighbors(self._attributes, source):
            literal = self._flips.declare_flip(source, attribute, neighbor[attribute])
            self._program.add_fact("successor", query_id, attribute, literal, self._declare_query((neighbor, target)))
            self._program.estimated_rule_count += _RULES_PER_SUCCESSOR
        return True


def _meets_necessary_condition(
    outcome: CodedOutcome, target: CodedOutcome, engine: DominanceEngine, ancestor_masks: Sequence[int]
) -> bool:
    """Return whether each differing attribute without a differing ancestor improves by taking its target value."""
    differing = list_differing_attributes(outcome, target)
    differing_mask = sum(1 << attribute for attribute in differing)
    return all(
        engine.is_improving_flip(outcome, attribute, target[attribute])
        for attribute in differing
        if ancestor_masks[attribute] & differing_mask == 1 << attribute
    )


def _list_relevant_attributes(outcome: CodedOutcome, target: CodedOutcome, ancestor_masks: Sequence[int]) -> list[int]:
    """Return the attributes that differ, or that have both a differing ancestor and a differing descendant."""
    differing = list_differing_attributes(outcome, target)
    differing_mask = sum(1 << attribute for attribute in differing)
    ancestors = functools.reduce(operator.or_, (ancestor_masks[attribute] for attribute in differing), 0)
    return [attribute for attribute in iter_set_bits(ancestors) if ancestor_masks[attribute] & differing_mask]
