"""The combinations of parts that the CEGAR loop solves. `eager_constraints` has those that `encode` writes."""

from collections.abc import Callable

import numpy as np

from cpsolve.compile.program import ProgramBuilder
from cpsolve.learning.encodings import cpt_lazy, cpt_slots
from cpsolve.learning.encodings.comparison_constraints import ComparisonConstraints
from cpsolve.learning.encodings.cpt_lazy import LazyCpts
from cpsolve.learning.encodings.cpt_slots import SlotCpts
from cpsolve.learning.encodings.encoding import Encoding
from cpsolve.learning.encodings.endpoint_cuts import EndpointCuts
from cpsolve.learning.encodings.flips import FlipVariables
from cpsolve.learning.encodings.graph import GraphPart
from cpsolve.learning.encodings.lazy_constraints import LazyConstraints
from cpsolve.learning.encodings.objective import Objective
from cpsolve.learning.encodings.parent_sets import ParentSetCpts
from cpsolve.learning.encodings.user_predicates import add_user_constraints
from cpsolve.learning.problem import LearningProblem
from cpsolve.learning.scored_parent_sets import CandidateParentSets, ParentSetAssignment
from cpsolve.model import CPNet

# With fewer outcomes, grounding semantics/witness_rows.lp takes longer than the refinements that it saves.
MIN_OUTCOMES_FOR_WITNESS_ROWS = 128


def build_slot_encoding(problem: LearningProblem, max_slots: int, *, minimal: bool = False) -> Encoding[SlotCpts]:
    """Encode the nets of the class that have at most `max_slots` parents per attribute, with dense CPTs.

    Args:
        problem: Any problem.
        max_slots: The encoding covers the class only if this reaches the class's parent bound.
        minimal: Whether to exclude redundant arcs even if the problem does not need that. Enumeration requires it.
    """
    hypothesis_class = problem.hypothesis_class
    allowed_edges = hypothesis_class.compute_allowed_edges() & (max_slots > 0)
    layouts = cpt_slots.compute_slot_layouts(problem.attributes, allowed_edges, max_slots)
    program = ProgramBuilder()
    graph = GraphPart(program, hypothesis_class, allowed_edges)
    objective = Objective(program, problem, graph)
    rules_per_flip = cpt_slots.estimate_rules_per_flip(layouts, allowed_edges)
    flips = FlipVariables(program, hypothesis_class, allowed_edges, rules_per_flip=rules_per_flip)
    constraints = _create_lazy_constraints(program, problem, graph, flips, objective)
    has_witness_rows = bool(graph.edges) and _benefits_from_witness_rows(problem)
    # A redundant arc would meet their conditions without enabling any flip.
    cpts = SlotCpts(program, problem, graph, max_slots, minimal=minimal or has_witness_rows)
    if has_witness_rows:
        program.include_template("semantics/witness_rows")
    add_user_constraints(program, problem, graph)
    covers_class = max_slots >= hypothesis_class.parent_bound
    return Encoding(problem, program, graph, objective, cpts, constraints, covers_class)


def build_lazy_encoding(problem: LearningProblem) -> Encoding[LazyCpts]:
    """Encode all nets of the class without their CPT rows. `problem.requires_explicit_cpts` must be false."""
    hypothesis_class = problem.hypothesis_class
    allowed_edges = hypothesis_class.compute_allowed_edges()
    program = ProgramBuilder()
    graph = GraphPart(program, hypothesis_class, allowed_edges)
    objective = Objective(program, problem, graph)
    flips = FlipVariables(
        program, hypothesis_class, allowed_edges, rules_per_flip=cpt_lazy.RULES_PER_FLIP, states_outcome_values=False
    )
    constraints = _create_lazy_constraints(program, problem, graph, flips, objective)
    cpts = LazyCpts(program, problem, flips)
    return Encoding(problem, program, graph, objective, cpts, constraints, covers_class=True)


def build_parent_set_encoding(
    problem: LearningProblem,
    candidates: CandidateParentSets,
    build_net: Callable[[ParentSetAssignment], CPNet],
    *,
    covers_class: bool,
) -> Encoding[ParentSetCpts]:
    """Encode a problem of swaps as the selection of one scored parent set for each attribute.

    Args:
        problem: A problem whose comparisons are all swaps. The scores account for them.
        candidates: The scored parent sets of each flippable attribute, best first.
        build_net: Returns the net with the best CPTs for the selected parent sets.
        covers_class: Whether `candidates` include an optimal selection.
    """
    attribute_count = len(problem.attributes)
    allowed_edges = np.zeros((attribute_count, attribute_count), bool)
    for attribute, parent_sets in candidates.items():
        parents = [parent for parent_set in parent_sets for parent in parent_set.parents]
        allowed_edges[parents, attribute] = True
    program = ProgramBuilder()
    graph = GraphPart(program, problem.hypothesis_class, allowed_edges)
    objective = Objective(program, problem, graph)
    cpts = ParentSetCpts(program, objective, attribute_count, candidates, build_net)
    return Encoding(problem, program, graph, objective, cpts, lazy_constraints=None, covers_class=covers_class)


def _create_lazy_constraints(
    program: ProgramBuilder, problem: LearningProblem, graph: GraphPart, flips: FlipVariables, objective: Objective
) -> LazyConstraints:
    comparisons = ComparisonConstraints(program, objective)
    endpoint_cuts = EndpointCuts(program, flips, comparisons) if graph.edges else None
    return LazyConstraints(program, problem, graph, flips, comparisons, endpoint_cuts)


def _benefits_from_witness_rows(problem: LearningProblem) -> bool:
    has_many_outcomes = problem.attributes.outcome_count >= MIN_OUTCOMES_FOR_WITNESS_ROWS
    return has_many_outcomes and bool(problem.semantics.expected_dominance.any())
