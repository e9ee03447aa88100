"""The candidate parent sets of all attributes together, and the direct methods on them."""

from collections.abc import Set

import numpy as np

from cpsolve.learning.problem import LearningProblem
from cpsolve.learning.scored_parent_sets import CandidateParentSets, ParentSetAssignment, ScoredParentSet
from cpsolve.learning.state import Verdict
from cpsolve.model import ConditionalPreferenceTable, CPNet, Structure
from cpsolve.runtime.deadline import Deadline
lazy from cpsolve.learning.strategies.parent_sets.candidates import ParentSetEnumerator
lazy from cpsolve.learning.strategies.parent_sets.dag_selection import eliminate_sources, is_admissible
lazy from cpsolve.learning.strategies.parent_sets.local_scores import LocalScore, can_enumerate_orders

MAX_LEVEL_WORK = 10**10
MAX_LEVEL_BYTES = 2**30
MAX_CANDIDATES = 200_000


def is_decomposable(problem: LearningProblem) -> bool:
    """Return whether the best CPT for each parent set can be found independently of the rest of the net."""
    if problem.user_constraints or not problem.semantics.has_only_swaps:
        return False
    required_children = {child for _, child in problem.hypothesis_class.required_edges}
    negated = {problem.negated_rule.attribute} if problem.negated_rule else set()
    if required_children & negated:
        return False
    needs_enumeration = required_children | negated
    if problem.hypothesis_class.partial and not problem.semantics.expected_dominance.all():
        needs_enumeration = set(problem.attributes.flippable)
    return all(can_enumerate_orders(problem, attribute) for attribute in needs_enumeration)


class ParentSetSearch:
    """One `ParentSetEnumerator` for each flippable attribute of a decomposable problem.

    Args:
        problem: The problem.
        exact: Whether positive costs are needed, as in optimization.

    Attributes:
        admits_every_dag: Whether every acyclic assignment of candidates is in the class.
        admits_any_parents: Whether, in addition, neither the parent sets nor the CPTs are restricted.
    """

    def __init__(self, problem: LearningProblem, *, exact: bool) -> None:
        self.problem = problem
        self._is_exact = exact
        self._candidates: CandidateParentSets | None = None
        hypothesis_class = problem.hypothesis_class
        is_allowed = hypothesis_class.compute_allowed_edges()
        differs = problem.semantics.targets != problem.semantics.sources
        swapped_attributes = differs.argmax(axis=1) if len(differs) else np.zeros(0, int)
        self.enumerators: dict[int, ParentSetEnumerator] = {}
        for attribute in problem.attributes.flippable:
            score = LocalScore(problem, attribute, np.flatnonzero(swapped_attributes == attribute), exact=exact)
            self.enumerators[attribute] = ParentSetEnumerator(
                score, is_allowed[:, attribute], hypothesis_class.parent_bound
            )
        other_count = len(problem.attributes) - 1
        self.admits_every_dag = (
            (hypothesis_class.structure is Structure.ACYCLIC or hypothesis_class.parent_bound <= 1)
            and (hypothesis_class.child_bound >= other_count or problem.is_separable)
            and hypothesis_class.max_tables is None
            and hypothesis_class.max_edges is None
        )
        self.admits_any_parents = (
            self.admits_every_dag
            and hypothesis_class.parent_bound >= other_count
            and not problem.requires_explicit_cpts
        )

    @property
    def candidates(self) -> CandidateParentSets:
        """The candidates so far, sorted by objective and then by size."""
        if self._candidates is None:
            self._candidates = {
                attribute: self._sort_candidates(enumerator) for attribute, enumerator in self.enumerators.items()
            }
        return self._candidates

    @property
    def next_level_work(self) -> int:
        """The number of lookups that the next level takes; 0 if there is none."""
        return sum(enumerator.next_level_work for enumerator in self.enumerators.values())

    @property
    def is_truncated(self) -> bool:
        """Whether a size limit has ended the enumeration for some attribute."""
        return any(enumerator.is_truncated for enumerator in self.enumerators.values())

    def expand_level(self, deadline: Deadline) -> bool:
        """Score the sets with one more parent. Return False if there are none, or if they exceed a size limit."""
        enumerators = self.enumerators.values()
        if (
            not 0 < self.next_level_work <= MAX_LEVEL_WORK
            or sum(enumerator.next_level_bytes for enumerator in enumerators) > MAX_LEVEL_BYTES
            or sum(len(enumerator.candidates) for enumerator in enumerators) > MAX_CANDIDATES
        ):
            return False
        self._candidates = None
        for enumerator in enumerators:
            enumerator.expand_level(deadline)
        return True

    def compute_objective(self, candidate: ScoredParentSet) -> int:
        """Return the cost of `candidate` with the cost of its edges."""
        return candidate.cost + self.problem.edge_cost * len(candidate.parents)

    def select_min_cost_candidates(self) -> CandidateParentSets:
        """Return only the candidates that reach their attribute's lower bound."""
        return {
            attribute: [candidate for candidate in group if candidate.cost == self.enumerators[attribute].min_cost]
            for attribute, group in self.candidates.items()
        }

    def reaches_lower_bound(self) -> bool:
        """Return whether the candidates so far form a net that larger parent sets cannot improve."""
        if self.problem.edge_cost:
            return False
        assignment = eliminate_sources(self.select_min_cost_candidates())
        return len(assignment) == len(self.enumerators) and is_admissible(assignment, self.problem.hypothesis_class)

    def eliminate_sources_unbounded(self, candidates: CandidateParentSets, deadline: Deadline) -> ParentSetAssignment:
        """Eliminate sources with parent sets of any size, which is exact if `admits_any_parents`.

        An attribute can be assigned exactly if all assigned attributes together reach its lower bound.
        """

        def find_fallback_parents(attribute: int, unassigned: set[int]) -> ScoredParentSet | None:
            enumerator = self.enumerators[attribute]
            parents = [parent for parent in enumerator.allowed_parents if parent not in unassigned]
            if enumerator.score.compute_cost(parents) > enumerator.min_cost:
                return None
            for removed in parents[::-1]:
                deadline.check()
                fewer_parents = [parent for parent in parents if parent != removed]
                if enumerator.score.compute_cost(fewer_parents) == enumerator.min_cost:
                    parents = fewer_parents
            return ScoredParentSet(enumerator.min_cost, tuple(parents))

        return eliminate_sources(candidates, find_fallback_parents)

    def build_net(self, assignment: ParentSetAssignment) -> CPNet:
        """Return the net with the best CPT for each assigned parent set."""
        cpts = [ConditionalPreferenceTable.empty(size) for size in self.problem.attributes.sizes]
        for attribute, candidate in assignment.items():
            if candidate.has_rules:
                cpts[attribute] = self.enumerators[attribute].score.fit_cpt(candidate.parents).cpt
        return CPNet(self.problem.attributes, cpts)

    def build_verdict(self, assignment: ParentSetAssignment) -> Verdict:
        """Return the net of a complete `assignment`, or the core on which source elimination has stopped."""
        unassigned = self.enumerators.keys() - assignment.keys()
        if not unassigned:
            return Verdict(self.build_net(assignment))
        return Verdict(core=np.concatenate([self.find_core(attribute, unassigned) for attribute in sorted(unassigned)]))

    def list_unsatisfiable_attributes(self) -> list[int]:
        """Return the attributes whose swaps have positive cost under every parent set of the class."""
        return [
            attribute
            for attribute, enumerator in self.enumerators.items()
            if enumerator.min_cost
            or not (enumerator.candidates or enumerator.next_level_work or enumerator.is_truncated)
        ]

    def find_core(self, attribute: int, excluded_parents: Set[int]) -> np.ndarray:
        """Return swaps of `attribute` that no CPT of the class satisfies without one of `excluded_parents`."""
        enumerator = self.enumerators[attribute]
        parents = [parent for parent in enumerator.allowed_parents if parent not in excluded_parents]
        score = enumerator.score
        return score.find_core(parents) if score.compute_cost(parents) else score.indices

    def _sort_candidates(self, enumerator: ParentSetEnumerator) -> list[ScoredParentSet]:
        group = list(enumerator.candidates)
        score = enumerator.score
        may_omit_cpt = self.problem.hypothesis_class.max_tables is not None and not score.required_parents
        if may_omit_cpt and (self._is_exact or not score.empty_cpt_cost):
            group.append(ScoredParentSet(score.empty_cpt_cost, (), has_rules=False))
        group.sort(
            key=lambda candidate: (self.compute_objective(candidate), len(candidate.parents), candidate.has_rules)
        )
        return group
