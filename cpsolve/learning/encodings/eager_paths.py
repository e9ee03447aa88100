"""Eager constraints for comparisons that are satisfied individually: weak and implicative semantics, and swaps."""

import itertools
import math
from collections import defaultdict
from collections.abc import Hashable, Iterator
from typing import NamedTuple, Protocol

import numpy as np

from cpsolve.algorithms.arrays import find_unique_rows
from cpsolve.compile.program import ProgramBuilder
from cpsolve.learning.encodings.comparison_constraints import ComparisonConstraints, PathQuery, build_query
from cpsolve.learning.encodings.encoding_size import RULES_PER_FACT
from cpsolve.learning.encodings.flips import CodedOutcome, FlipVariables, iter_neighbors
from cpsolve.learning.encodings.graph import GraphPart
from cpsolve.learning.encodings.lazy_constraints import LazyConstraints
from cpsolve.learning.problem import LearningProblem
from cpsolve.model import Attributes
from cpsolve.runtime.deadline import Deadline

type ComponentKey = tuple[int, ...]  # The values of the attributes that are not flippable.

_FACTS_PER_COMPARISON = 4
_RULES_PER_GOAL_AND_TRANSITION = 4


class SharedParts(NamedTuple):
    """The parts of an encoding to which eager constraints are added."""

    program: ProgramBuilder
    graph: GraphPart
    flips: FlipVariables
    comparisons: ComparisonConstraints


class EagerConstraints(Protocol):
    """One method of stating a set of comparisons at once. Construction only estimates the size.

    Attributes:
        rule_count: The approximate number of ground rules, without the CPT lookups.
        context_counts: For each attribute, the number of contexts in which its CPT is looked up.
    """

    rule_count: int
    context_counts: list[int]

    def add_to(self, parts: SharedParts, deadline: Deadline) -> None:
        """Add the templates and facts."""


class OutcomeSpace:
    """The components of the flip graph that contain `outcomes`, an array of shape (outcome_count, attribute_count).

    Attributes:
        fixed_attributes: The attributes that are not flippable. Their values identify a component.
        component_count: The number of components.
        component_size: The number of outcomes in one component.
        transition_count: The number of flips in one component.
        context_counts: For each attribute, its number of contexts in all components.
    """

    def __init__(self, attributes: Attributes, outcomes: np.ndarray) -> None:
        self._attributes = attributes
        self.fixed_attributes = sorted(set(range(len(attributes))) - set(attributes.flippable))
        flippable_sizes = [attributes.sizes[attribute] for attribute in attributes.flippable]
        self.component_count = count_unique_rows(outcomes[:, self.fixed_attributes])
        self.component_size = math.prod(flippable_sizes)
        self.transition_count = self.component_size * sum(size - 1 for size in flippable_sizes)
        self.context_counts = [self.component_count * self.component_size // size for size in attributes.sizes]

    def get_component(self, outcome: CodedOutcome) -> ComponentKey:
        """Return the key of the component that contains `outcome`."""
        return tuple(outcome[attribute] for attribute in self.fixed_attributes)

    def iter_outcomes(self, component: ComponentKey, deadline: Deadline) -> Iterator[CodedOutcome]:
        """Yield the outcomes of `component` in lexicographic order."""
        domains = [range(domain_size) for domain_size in self._attributes.sizes]
        for attribute, value in zip(self.fixed_attributes, component):
            domains[attribute] = range(value, value + 1)
        for outcome in itertools.product(*domains):
            deadline.check()
            yield outcome


class DirectConstraints:
    """For swaps and for separable nets, in which one CPT lookup per differing attribute decides a comparison."""

    def __init__(self, problem: LearningProblem, indices: np.ndarray) -> None:
        self._problem = problem
        self._indices = indices
        self.rule_count, self.context_counts = _estimate_direct_size(problem, indices)

    def add_to(self, parts: SharedParts, deadline: Deadline) -> None:
        """Require or forbid each comparison's direct flipping sequence."""
        parts.program.include_template("semantics/required_paths")
        for comparison, query in _iter_queries(self._problem, self._indices, deadline):
            flip_literals = parts.flips.declare_direct_sequence(*query) or []
            if not self._problem.semantics.expected_dominance[comparison]:
                parts.comparisons.add_cut([comparison], flip_literals)
                continue
            for literal in flip_literals:
                parts.comparisons.declare_comparison(comparison)
                parts.program.add_fact("required_flip", comparison, literal)


class RelaxedConstraints:
    """A relaxation of polynomial size: for every comparison, the constraints with which CEGAR starts."""

    def __init__(self, problem: LearningProblem) -> None:
        self._problem = problem
        self.rule_count, self.context_counts = _estimate_direct_size(problem, np.arange(len(problem.comparisons)))

    def add_to(self, parts: SharedParts, deadline: Deadline) -> None:
        """Add what each comparison implies for its most direct flipping sequence."""
        constraints = LazyConstraints(parts.program, self._problem, parts.graph, parts.flips, parts.comparisons)
        for comparison in range(len(self._problem.comparisons)):
            deadline.check()
            constraints.add_direct_constraints([comparison])


class PathConstraints:
    """Reachability in the explicit flip graph. The size is exponential in the number of attributes."""

    def __init__(self, problem: LearningProblem, indices: np.ndarray) -> None:
        self._problem = problem
        self._indices = indices
        semantics = problem.semantics
        self._space = OutcomeSpace(problem.attributes, semantics.sources[indices])
        is_required = semantics.expected_dominance[indices]
        goal_count = count_unique_rows(semantics.targets[indices[is_required]])
        start_count = count_unique_rows(semantics.sources[indices[~is_required]])
        rules_per_transition = (
            _RULES_PER_GOAL_AND_TRANSITION * goal_count + start_count + RULES_PER_FACT * self._space.component_count
        )
        comparison_rule_count = RULES_PER_FACT * _FACTS_PER_COMPARISON * len(indices)
        self.rule_count = self._space.transition_count * rules_per_transition + comparison_rule_count
        self.context_counts = self._space.context_counts

    def add_to(self, parts: SharedParts, deadline: Deadline) -> None:
        """Add the flip graph, and require or forbid a path for each comparison."""
        program = parts.program
        program.include_template("semantics/required_paths")
        program.include_template("semantics/forbidden_paths")
        outcome_ids = create_id_table()
        queries = dict(_iter_queries(self._problem, self._indices, deadline))
        components = dict.fromkeys(self._space.get_component(source) for source, _ in queries.values())
        for component_id, component in enumerate(components):
            for outcome in self._space.iter_outcomes(component, deadline):
                program.add_fact("outcome", outcome_ids[outcome], component_id)
                for attribute, neighbor in iter_neighbors(self._problem.attributes, outcome):
                    literal = parts.flips.declare_flip(outcome, attribute, neighbor[attribute])
                    program.add_fact("transition", outcome_ids[outcome], literal, outcome_ids[neighbor])
        for comparison, (source, target) in queries.items():
            deadline.check()
            parts.comparisons.declare_comparison(comparison)
            predicate = "required_path" if self._problem.semantics.expected_dominance[comparison] else "forbidden_path"
            program.add_fact(predicate, comparison, outcome_ids[source], outcome_ids[target])


def count_unique_rows(*blocks: np.ndarray) -> int:
    """Return the number of distinct rows in the matrix that is formed by `blocks` side by side."""
    return len(find_unique_rows(*blocks).first_indices)


def create_id_table() -> dict[Hashable, int]:
    """Return a mapping that assigns consecutive IDs to keys on first lookup."""
    return defaultdict(itertools.count().__next__)


def _iter_queries(problem: LearningProblem, indices: np.ndarray, deadline: Deadline) -> Iterator[tuple[int, PathQuery]]:
    for comparison in indices.tolist():
        deadline.check()
        yield comparison, build_query(problem.semantics, comparison)


def _estimate_direct_size(problem: LearningProblem, indices: np.ndarray) -> tuple[int, list[int]]:
    """Return (rule_count, context_counts) for one direct flipping sequence per comparison."""
    attributes = problem.attributes
    flip_counts = (problem.semantics.targets != problem.semantics.sources)[indices].sum(axis=0).tolist()
    context_counts = [
        min(flip_count, attributes.outcome_count // domain_size)
        for flip_count, domain_size in zip(flip_counts, attributes.sizes)
    ]
    return RULES_PER_FACT * (_FACTS_PER_COMPARISON * len(indices) + sum(flip_counts)), context_counts
