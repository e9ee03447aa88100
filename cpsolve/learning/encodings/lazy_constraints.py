"""The semantics part for CEGAR, which states a comparison only after a candidate net has violated it."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cpsolve.algorithms.graphs import compute_ancestor_masks, sort_topologically
from cpsolve.compile.program import ProgramBuilder
from cpsolve.errors import BackendError
from cpsolve.learning.encodings.answer_set import AnswerSet
from cpsolve.learning.encodings.comparison_constraints import ComparisonConstraints, build_query
from cpsolve.learning.encodings.endpoint_cuts import EndpointCuts, violates_endpoint_cut
from cpsolve.learning.encodings.flips import FlipVariables, list_differing_attributes
from cpsolve.learning.encodings.graph import GraphPart
from cpsolve.learning.encodings.reachability import ReachabilityConstraints
from cpsolve.learning.problem import LearningProblem
from cpsolve.learning.semantics import compare_contexts
from cpsolve.model import CPNet
from cpsolve.reasoning.dominance import get_engine
from cpsolve.runtime.deadline import Deadline

FIRST_BATCH_SIZE = 50  # The violations that one refinement states. It grows by half whenever there are more.
MAX_ANTICIPATED_RULES = 200_000  # The estimated ground rules for the comparisons that one refinement anticipates.
_ADDITIONS_PER_COMPARISON = 6  # The checks and expansions of queries that one refinement adds for a violation.
_MIN_ADDITIONS_PER_REFINEMENT = 60


class LazyConstraints:
    """States comparisons over flip variables, as cuts and as reachability constraints.

    Attributes:
        endpoint_cuts: If set, it states the violations that it can, in place of a cut for one flipping sequence.
    """

    def __init__(
        self,
        program: ProgramBuilder,
        problem: LearningProblem,
        graph: GraphPart,
        flips: FlipVariables,
        comparisons: ComparisonConstraints,
        endpoint_cuts: EndpointCuts | None = None,
    ) -> None:
        self.problem = problem
        self.graph = graph
        self.flips = flips
        self.comparisons = comparisons
        self.endpoint_cuts = endpoint_cuts
        self._program = program
        self._batch_size = FIRST_BATCH_SIZE
        self._reachability: ReachabilityConstraints | None = None
        if problem.semantics.expected_dominance.any():
            self._reachability = ReachabilityConstraints(program, problem.attributes, graph, flips)

    @property
    def reachability(self) -> ReachabilityConstraints:
        """The reachability constraints, which exist if some comparison requires dominance."""
        assert self._reachability is not None
        return self._reachability

    def add_direct_constraints(self, indices: Iterable[int]) -> None:
        """State what each comparison implies for its most direct flipping sequence.

        This needs no candidate net. It is exact for swaps and for separable nets, and otherwise a relaxation.
        """
        semantics = self.problem.semantics
        for comparison in indices:
            query = build_query(semantics, comparison)
            if semantics.expected_dominance[comparison]:
                self.comparisons.declare_comparison(comparison)
                self.reachability.require_path(comparison, query)
            elif not semantics.is_query_always_false[comparison]:
                flip_literals = self.flips.declare_direct_sequence(*query)
                if flip_literals is not None:
                    self.comparisons.add_cut([comparison], flip_literals)

    def refine(
        self, net: CPNet, answer_set: AnswerSet, claimed_indices: np.ndarray, deadline: Deadline, *, anticipate: bool
    ) -> bool:
        """Return whether `net` violates a comparison at `claimed_indices`, and if so add facts that exclude it.

        With `anticipate`, more violations than one batch holds also add constraints that `net` satisfies.
        """
        semantics = self.problem.semantics
        violations = semantics.find_violations(net, claimed_indices, deadline, max_count=self._batch_size)
        if not violations:
            return False
        initial_fact_count = self._program.pending_fact_count
        addition_share = _MIN_ADDITIONS_PER_REFINEMENT // max(1, len(violations.comparisons))
        max_additions = max(_ADDITIONS_PER_COMPARISON, addition_share)
        semantics.add_constraints(_CounterexampleEncoder(self, net, answer_set, max_additions, deadline), violations)
        if self._program.pending_fact_count == initial_fact_count:
            raise BackendError("the solver returned a model that violates a constraint of its program")
        if violations.is_truncated:
            self._batch_size += self._batch_size // 2
            if anticipate:
                self._anticipate_violations(claimed_indices, deadline)
        return True

    def _anticipate_violations(self, indices: np.ndarray, deadline: Deadline) -> None:
        """Add the endpoint cuts of the nearest comparisons at `indices`, up to `MAX_ANTICIPATED_RULES`."""
        if self.endpoint_cuts is None:
            return
        semantics = self.problem.semantics
        is_cuttable = ~semantics.expected_dominance & ~semantics.is_query_always_false
        is_cuttable &= compare_contexts(semantics.comparisons) & (semantics.hamming_distances > 1)
        indices = indices[is_cuttable[indices]]
        max_rule_count = self._program.estimated_rule_count + MAX_ANTICIPATED_RULES
        for comparison in indices[np.argsort(semantics.hamming_distances[indices], kind="stable")].tolist():
            if self._program.estimated_rule_count > max_rule_count:
                return
            deadline.check()
            self.endpoint_cuts.add_cut(comparison, build_query(semantics, comparison))


@dataclass
class _CounterexampleEncoder:
    """The `ConstraintBuilder` that a semantics object calls for the violations of one candidate net."""

    constraints: LazyConstraints
    net: CPNet
    answer_set: AnswerSet
    max_additions: int
    deadline: Deadline

    def require_dominance(self, comparison: int) -> None:
        self.deadline.check()
        self.constraints.comparisons.declare_comparison(comparison)
        query = build_query(self.constraints.problem.semantics, comparison)
        engine = get_engine(self.net)
        self.constraints.reachability.refine_path(
            comparison, query, engine, self._ancestor_masks, self.max_additions, self.deadline
        )

    def forbid_dominance(self, comparison: int) -> None:
        self.deadline.check()
        semantics = self.constraints.problem.semantics
        endpoint_cuts = self.constraints.endpoint_cuts
        if endpoint_cuts is not None and semantics.hamming_distances[comparison] > 1:
            query = build_query(semantics, comparison)
            if violates_endpoint_cut(get_engine(self.net), query):
                endpoint_cuts.add_cut(comparison, query)
                return
        flip_literals = self._declare_sequence(semantics.sources[comparison], semantics.targets[comparison])
        self.constraints.comparisons.add_cut([comparison], flip_literals)

    def forbid_cycle(self, cycle: list[int]) -> None:
        comparisons = self.constraints.problem.comparisons
        flip_literals = []
        for comparison, next_comparison in itertools.pairwise([*cycle, cycle[0]]):
            flip_literals += self._declare_sequence(comparisons.better[next_comparison], comparisons.worse[comparison])
        self.constraints.comparisons.add_cut(cycle, flip_literals)

    @cached_property
    def _ancestor_masks(self) -> list[int]:
        parent_sets = self.answer_set.list_parent_sets(len(self.net.attributes))
        return compute_ancestor_masks(parent_sets, sort_topologically(parent_sets) or [])

    def _declare_sequence(self, source: np.ndarray, target: np.ndarray) -> list[int]:
        """Return the literals of the net's improving flips from `source` to `target`, which equals or dominates it."""
        flips = self.constraints.flips
        if not self.constraints.graph.edges:
            return flips.declare_direct_sequence(tuple(source.tolist()), tuple(target.tolist())) or []
        sequence = get_engine(self.net).find_sequence(target, source, self.deadline)
        outcomes = [] if sequence is None else map(tuple, sequence.tolist())
        return [
            flips.declare_flip(outcome, attribute, successor[attribute])
            for outcome, successor in itertools.pairwise(outcomes)
            for attribute in list_differing_attributes(outcome, successor)
        ]
