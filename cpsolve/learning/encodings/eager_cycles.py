"""Eager constraints for strong semantics: the comparisons and the improving sequences form an acyclic graph."""

import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from cpsolve.learning.encodings.eager_paths import OutcomeSpace, SharedParts, count_unique_rows, create_id_table
from cpsolve.learning.encodings.encoding_size import RULES_PER_FACT, estimate_acyclicity_rules
from cpsolve.learning.encodings.flips import CodedOutcome, FlipVariables, iter_neighbors
from cpsolve.learning.problem import LearningProblem
from cpsolve.model import Comparisons
from cpsolve.runtime.deadline import Deadline


class _Vertex(NamedTuple):
    """An outcome. Its numeric values are signed so that higher is better."""

    codes: CodedOutcome
    numbers: tuple[float, ...]

    def has_numbers_at_least(self, numbers: tuple[float, ...]) -> bool:
        return all(own >= other for own, other in zip(self.numbers, numbers))


type _FlipSequence = tuple[_Vertex, _Vertex, list[int]]  # (start, goal, the flips that make the goal dominate)


class FlipGraphAcyclicity:
    """Uses the explicit flip graph, with one layer of outcomes for each numeric vector of a better outcome."""

    def __init__(self, problem: LearningProblem) -> None:
        comparisons = problem.comparisons
        self._comparisons = comparisons
        self._space = OutcomeSpace(problem.attributes, comparisons.better)
        worse_count = count_unique_rows(comparisons.worse, comparisons.worse_numbers)
        layer_count = count_unique_rows(comparisons.better[:, self._space.fixed_attributes], comparisons.better_numbers)
        numeric_steps_per_layer = worse_count // 2 if problem.attributes.numeric else 0
        arc_count = layer_count * (self._space.transition_count + numeric_steps_per_layer) + len(comparisons)
        vertex_count = layer_count * self._space.component_size + worse_count
        self.rule_count = 2 * RULES_PER_FACT * arc_count + estimate_acyclicity_rules(vertex_count, arc_count)
        self.context_counts = self._space.context_counts

    def add_to(self, parts: SharedParts, deadline: Deadline) -> None:
        """Add an arc for each comparison, each flip, and each numeric improvement to a worse outcome."""
        better, worse = _list_vertices(self._comparisons)
        _add_graph(parts, better, worse, self._iter_sequences(better, worse, parts.flips, deadline))

    def _iter_sequences(
        self, better: list[_Vertex], worse: list[_Vertex], flips: FlipVariables, deadline: Deadline
    ) -> Iterator[_FlipSequence]:
        space = self._space
        goal_components = {vertex: space.get_component(vertex.codes) for vertex in worse}
        layers = dict.fromkeys((space.get_component(vertex.codes), vertex.numbers) for vertex in better)
        for component, numbers in layers:
            for outcome in space.iter_outcomes(component, deadline):
                start = _Vertex(outcome, numbers)
                for attribute, neighbor in iter_neighbors(self._comparisons.attributes, outcome):
                    literal = flips.declare_flip(outcome, attribute, neighbor[attribute])
                    yield start, _Vertex(neighbor, numbers), [literal]
            for goal, goal_component in goal_components.items():
                if goal_component == component and goal.numbers != numbers and goal.has_numbers_at_least(numbers):
                    yield _Vertex(goal.codes, numbers), goal, []


class ComparisonGraphAcyclicity:
    """For separable nets, in which the direct sequence decides dominance. The size is quadratic in the comparisons."""

    def __init__(self, problem: LearningProblem) -> None:
        comparisons = problem.comparisons
        self._comparisons = comparisons
        better_count = count_unique_rows(comparisons.better, comparisons.better_numbers)
        worse_count = count_unique_rows(comparisons.worse, comparisons.worse_numbers)
        arc_count = better_count * worse_count + len(comparisons)
        fact_count = arc_count * (1 + len(problem.attributes) // 2)
        self.rule_count = RULES_PER_FACT * fact_count + estimate_acyclicity_rules(better_count + worse_count, arc_count)
        self.context_counts = [domain_size**2 for domain_size in problem.attributes.sizes]

    def add_to(self, parts: SharedParts, deadline: Deadline) -> None:
        """Add an arc for each comparison, and for the direct sequence from each better to each worse outcome."""
        better, worse = _list_vertices(self._comparisons)
        _add_graph(parts, better, worse, self._iter_sequences(better, worse, parts.flips, deadline))

    @staticmethod
    def _iter_sequences(
        better: list[_Vertex], worse: list[_Vertex], flips: FlipVariables, deadline: Deadline
    ) -> Iterator[_FlipSequence]:
        for start, goal in itertools.product(dict.fromkeys(better), dict.fromkeys(worse)):
            deadline.check()
            flip_literals = flips.declare_direct_sequence(start.codes, goal.codes)
            if start != goal and flip_literals is not None and goal.has_numbers_at_least(start.numbers):
                yield start, goal, flip_literals


def _list_vertices(comparisons: Comparisons) -> tuple[list[_Vertex], list[_Vertex]]:
    """Return the better and the worse outcome of each comparison."""

    def convert_outcomes(codes: np.ndarray, numbers: np.ndarray) -> list[_Vertex]:
        signed_numbers = numbers * comparisons.attributes.signs
        return list(map(_Vertex, map(tuple, codes.tolist()), map(tuple, signed_numbers.tolist())))

    better = convert_outcomes(comparisons.better, comparisons.better_numbers)
    worse = convert_outcomes(comparisons.worse, comparisons.worse_numbers)
    return better, worse


def _add_graph(
    parts: SharedParts, better: list[_Vertex], worse: list[_Vertex], sequences: Iterable[_FlipSequence]
) -> None:
    program = parts.program
    program.include_template("semantics/strong")
    vertex_ids = create_id_table()
    for comparison, (better_vertex, worse_vertex) in enumerate(zip(better, worse)):
        parts.comparisons.declare_comparison(comparison)
        program.add_fact("comparison_arc", comparison, vertex_ids[better_vertex], vertex_ids[worse_vertex])
    for sequence_id, (start, goal, flip_literals) in enumerate(sequences):
        program.add_fact("sequence", sequence_id, vertex_ids[start], vertex_ids[goal])
        for literal in flip_literals:
            program.add_fact("sequence_flip", sequence_id, literal)
