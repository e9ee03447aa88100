"""The CPT part without CPT rows (net/cpt_lazy.lp), for classes whose dense CPTs are too large."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cpsolve.algorithms.arrays import compute_ranks
from cpsolve.algorithms.graphs import compute_transitive_closure
from cpsolve.algorithms.linear_ordering import compute_linear_extension
from cpsolve.compile.program import ProgramBuilder
from cpsolve.learning.encodings.answer_set import AnswerSet
from cpsolve.learning.encodings.flips import CodedOutcome, FlipVariables
from cpsolve.learning.encodings.partial_cpts import build_dense_cpt, minimize_parent_set
from cpsolve.learning.problem import LearningProblem
from cpsolve.model import ConditionalPreferenceTable, CPNet

RULES_PER_FLIP = 4


class _FlipClaim(NamedTuple):
    """What a model says through one flip variable: in `context`, `better` is or is not preferred to `worse`."""

    context: CodedOutcome
    better: int
    worse: int
    is_preferred: bool
    flip_id: int
    is_flip_true: bool


type _PreferenceGraph = dict[int, dict[int, _FlipClaim]]  # graph[better][worse]


class LazyCpts:
    """Leaves the flips unconstrained, and adds a nogood whenever a model's flips fit no CPT over its graph.

    Arcs may be redundant, so this part supports neither required edges nor user constraints.
    """

    def __init__(self, program: ProgramBuilder, problem: LearningProblem, flips: FlipVariables) -> None:
        self._program = program
        self._problem = problem
        self._flips = flips
        self._nogood_count = 0
        program.include_template("net/cpt_lazy")
        program.watch("improves", 1)

    def decode_net(self, answer_set: AnswerSet) -> CPNet | None:
        """Return a net that agrees with the model's flips. If there is none, add nogoods and return None."""
        attributes = self._problem.attributes
        claims_by_attribute = self._collect_claims(answer_set)
        parent_sets = answer_set.list_parent_sets(len(attributes))
        initial_nogood_count = self._nogood_count
        for attribute, claims in claims_by_attribute.items():
            for conflict in _iter_conflicts(claims, parent_sets[attribute]):
                self._add_nogood(attribute, conflict)
        if self._nogood_count > initial_nogood_count:
            return None
        tables = [ConditionalPreferenceTable.empty(domain_size) for domain_size in attributes.sizes]
        for attribute in attributes.flippable:
            tables[attribute] = self._build_cpt(attribute, parent_sets[attribute], claims_by_attribute[attribute])
        return CPNet(attributes, tables)

    def add_tie_break_facts(self) -> None:
        """Add nothing: `decode_net` completes the rows by the value scores."""

    def _collect_claims(self, answer_set: AnswerSet) -> dict[int, list[_FlipClaim]]:
        true_flip_ids = {flip_id for (flip_id,) in answer_set.get_arguments("improves")}
        is_partial = self._problem.hypothesis_class.partial
        claims = defaultdict(list)
        for (attribute, context, better, worse), flip_id in self._flips.flip_ids.items():
            is_true = flip_id in true_flip_ids
            if is_true or is_partial:
                claim = _FlipClaim(context, better, worse, is_true, flip_id, is_true)
            else:  # A total order prefers the other value.
                claim = _FlipClaim(context, worse, better, is_preferred=True, flip_id=flip_id, is_flip_true=False)
            claims[attribute].append(claim)
        return claims

    def _add_nogood(self, attribute: int, conflict: list[_FlipClaim]) -> None:
        program = self._program
        self._nogood_count += 1
        nogood_id = self._nogood_count
        program.add_step_fact("nogood", nogood_id, attribute)
        for claim in conflict:
            program.add_fact("nogood_positive" if claim.is_flip_true else "nogood_negative", nogood_id, claim.flip_id)
        contexts = [claim.context for claim in conflict]
        for parent, values in enumerate(zip(*contexts)):
            if len(set(values)) > 1:
                program.add_fact("distinguishing_parent", nogood_id, parent)
        program.estimated_rule_count += len(self._problem.attributes)

    def _build_cpt(
        self, attribute: int, arc_parents: list[int], claims: list[_FlipClaim]
    ) -> ConditionalPreferenceTable:
        parents = minimize_parent_set(arc_parents, lambda subset: not any(_iter_conflicts(claims, subset)))
        reference_ranks = compute_ranks(self._problem.value_scores[attribute])
        known_rows = (
            (parent_values, self._complete_row(row_claims, reference_ranks))
            for parent_values, row_claims in _group_by_row(claims, parents).items()
        )
        default_row = self._complete_row([], reference_ranks)
        return build_dense_cpt(self._problem.attributes, attribute, parents, known_rows, default_row)

    def _complete_row(self, claims: list[_FlipClaim], reference_ranks: np.ndarray) -> np.ndarray:
        """Return the least partial order with `claims`, or in a complete net a total order near `reference_ranks`."""
        domain_size = len(reference_ranks)
        precedes = np.zeros((domain_size, domain_size), bool)
        for claim in claims:
            precedes[claim.better, claim.worse] |= claim.is_preferred
        if self._problem.hypothesis_class.partial:
            return compute_transitive_closure(precedes)
        ranks = compute_linear_extension(precedes, reference_ranks)
        return ranks[:, None] < ranks


def _group_by_row(claims: list[_FlipClaim], parents: Sequence[int]) -> dict[tuple[int, ...], list[_FlipClaim]]:
    groups = defaultdict(list)
    for claim in claims:
        groups[tuple(claim.context[parent] for parent in parents)].append(claim)
    return groups


def _iter_conflicts(claims: list[_FlipClaim], parents: Sequence[int]) -> Iterator[list[_FlipClaim]]:
    """Yield sets of claims about one CPT row that no order satisfies: a cycle, or a path and its denial."""
    for row_claims in _group_by_row(claims, parents).values():
        graph: _PreferenceGraph = defaultdict(dict)
        # Denials come last, when the graph has all preferences.
        for claim in sorted(row_claims, key=lambda claim: not claim.is_preferred):
            if claim.is_preferred:
                path = _find_path(graph, claim.worse, claim.better)
            else:
                path = _find_path(graph, claim.better, claim.worse)
            if path:
                yield [claim, *path]
            elif claim.is_preferred:
                graph[claim.better][claim.worse] = claim


def _find_path(graph: _PreferenceGraph, source: int, target: int) -> list[_FlipClaim] | None:
    """Return the claims on a shortest path, by breadth-first search."""
    paths: dict[int, list[_FlipClaim]] = {source: []}
    queue = [source]
    for value in queue:
        for successor, claim in graph[value].items():
            if successor not in paths:
                paths[successor] = [*paths[value], claim]
                queue.append(successor)
    return paths.get(target)
