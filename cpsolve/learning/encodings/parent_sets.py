"""The CPT part for swaps, which selects among scored parent sets (net/parent_sets.lp)."""

import itertools
from collections.abc import Callable, Iterator

from cpsolve.compile.program import ProgramBuilder
from cpsolve.compile.templates import format_atom
from cpsolve.learning.encodings.answer_set import AnswerSet
from cpsolve.learning.encodings.objective import Objective
from cpsolve.learning.scored_parent_sets import CandidateParentSets, ParentSetAssignment, ScoredParentSet
from cpsolve.model import CPNet

_RULES_PER_FACT = 3


class ParentSetCpts:
    """Represents each CPT by its parent set and cost. `build_net` constructs the rows afterwards."""

    def __init__(
        self,
        program: ProgramBuilder,
        objective: Objective,
        attribute_count: int,
        candidates: CandidateParentSets,
        build_net: Callable[[ParentSetAssignment], CPNet],
    ) -> None:
        self._program = program
        self._objective = objective
        self._attribute_count = attribute_count
        self._candidates = candidates
        self._build_net = build_net
        program.include_template("net/parent_sets")
        program.watch("has_cpt", 1)
        candidate_ids = itertools.count()
        min_total_cost = 0
        for attribute, parent_sets in candidates.items():
            self._add_candidates(attribute, parent_sets, candidate_ids)
            min_total_cost += min((parent_set.cost for parent_set in parent_sets), default=0)
        objective.add_offset(min_total_cost)
        program.estimated_rule_count += _RULES_PER_FACT * program.pending_fact_count

    def decode_net(self, answer_set: AnswerSet) -> CPNet:
        """Return the net in which each attribute has its best candidate that the model permits."""
        arc_parents = answer_set.list_parent_sets(self._attribute_count)
        attributes_with_cpt = {attribute for (attribute,) in answer_set.get_arguments("has_cpt")}
        assignment = {}
        for attribute, parent_sets in self._candidates.items():
            available_parents = set(arc_parents[attribute])
            may_have_rules = attribute in attributes_with_cpt
            assignment[attribute] = next(
                parent_set
                for parent_set in parent_sets
                if available_parents.issuperset(parent_set.parents) and (may_have_rules or not parent_set.has_rules)
            )
        return self._build_net(assignment)

    def add_tie_break_facts(self) -> None:
        """Add nothing: `build_net` breaks the ties between orders."""

    def _add_candidates(self, attribute: int, parent_sets: list[ScoredParentSet], candidate_ids: Iterator[int]) -> None:
        costs = sorted({parent_set.cost for parent_set in parent_sets})
        levels = {cost: level for level, cost in enumerate(costs)}
        for level, (cost, next_cost) in enumerate(itertools.pairwise(costs)):
            self._objective.add_penalty(format_atom("level", attribute, level), next_cost - cost)
        for parent_set, candidate_id in zip(parent_sets, candidate_ids):
            self._program.add_fact("candidate", attribute, candidate_id, levels[parent_set.cost])
            for parent in parent_set.parents:
                self._program.add_fact("candidate_parent", candidate_id, parent)
            if parent_set.has_rules:
                self._program.add_fact("has_rules", candidate_id)
