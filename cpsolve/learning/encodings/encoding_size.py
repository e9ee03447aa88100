"""Estimates of the ground rules in an exported encoding. They use Python integers, which may be astronomical."""

import math
from collections.abc import Sequence

import numpy as np

from cpsolve.learning.encodings.cpt_slots import compute_slot_layouts
from cpsolve.learning.encodings.cpt_sparse import count_spare_rows
from cpsolve.learning.encodings.user_predicates import refers_to_ancestors
from cpsolve.learning.problem import LearningProblem
from cpsolve.model import Structure

RULES_PER_FACT = 4  # Writing and parsing one fact takes about as long as grounding this many rules.
_RULES_PER_EDGE = 20
_ANCESTRY_RULES_PER_ATTRIBUTE_AND_EDGE = 8
_RULES_PER_SLOT_CHOICE = 8
_SLOT_CHOICES_PER_SYMMETRY_RULE = 20
_MINIMALITY_RULES_PER_CELL = 4
_RULES_PER_PICKED_VALUE = 4
_LITERALS_PER_RULE = 4


def estimate_acyclicity_rules(vertex_count: int, arc_count: int) -> int:
    """Return the size of the binary rank encoding, which has three clauses per arc and bit."""
    return arc_count * (2 + 3 * vertex_count.bit_length())


def estimate_graph_rules(problem: LearningProblem, allowed_edges: np.ndarray, *, is_relaxed: bool) -> int:
    """Return the size of the graph part."""
    structure = problem.hypothesis_class.structure
    attribute_count = len(allowed_edges)
    edge_count = int(allowed_edges.sum())
    acyclic_graph_count = 2 if structure is Structure.POLYTREE else 1
    rule_count = acyclic_graph_count * estimate_acyclicity_rules(attribute_count, edge_count)
    rule_count += _RULES_PER_EDGE * edge_count
    has_reachability = is_relaxed and problem.semantics.expected_dominance.any()
    if structure is Structure.SINGLY_CONNECTED or refers_to_ancestors(problem) or has_reachability:
        rule_count += _ANCESTRY_RULES_PER_ATTRIBUTE_AND_EDGE * attribute_count * edge_count
    return rule_count


def estimate_slot_cpt_rules(problem: LearningProblem, allowed_edges: np.ndarray, context_counts: Sequence[int]) -> int:
    """Return the size of dense CPTs, each of which is looked up in `context_counts[attribute]` contexts."""
    hypothesis_class = problem.hypothesis_class
    is_minimal = bool(problem.user_constraints or hypothesis_class.required_edges)
    flips_per_pair = 2 if hypothesis_class.partial else 1
    layouts = compute_slot_layouts(problem.attributes, allowed_edges, hypothesis_class.parent_bound)
    rule_count = 0
    for attribute, layout in layouts.items():
        domain_size = problem.attributes.sizes[attribute]
        context_count = context_counts[attribute]
        rule_count += layout.row_count * _estimate_order_rules(domain_size)
        if is_minimal:
            rule_count += layout.row_count * layout.slot_count * _MINIMALITY_RULES_PER_CELL * domain_size**2
        choice_count = layout.slot_count * int(allowed_edges[:, attribute].sum())
        rule_count += choice_count * (_RULES_PER_SLOT_CHOICE + choice_count // _SLOT_CHOICES_PER_SYMMETRY_RULE)
        possible_flips = (context_count if layout.slot_count else 1) * math.comb(domain_size, 2) * flips_per_pair
        flip_count = min(possible_flips, max(context_count, domain_size) * domain_size)
        rule_count += flip_count * (2 * layout.row_count + RULES_PER_FACT)
        if layout.slot_count:
            rule_count += context_count * (2 * choice_count + len(allowed_edges))
    return rule_count


def estimate_sparse_cpt_rules(
    problem: LearningProblem, allowed_edges: np.ndarray, context_counts: Sequence[int]
) -> int:
    """Return the size of sparse CPTs, each of which is looked up in `context_counts[attribute]` contexts."""
    attribute_count = len(allowed_edges)
    value_count = sum(problem.attributes.sizes)
    rule_count = 0
    for attribute in problem.attributes.flippable:
        domain_size = problem.attributes.sizes[attribute]
        spare_count = count_spare_rows(problem, allowed_edges, attribute)
        row_count = 1 + spare_count
        if allowed_edges[:, attribute].any():
            row_count += context_counts[attribute]
        rule_count += row_count * (_estimate_order_rules(domain_size) + RULES_PER_FACT * attribute_count)
        rule_count += math.comb(row_count, 2) * (domain_size**2 + attribute_count // _LITERALS_PER_RULE)
        rule_count += spare_count * row_count * _RULES_PER_PICKED_VALUE * value_count
    return rule_count


def _estimate_order_rules(domain_size: int) -> int:
    return domain_size**3 // 3 + 3 * domain_size**2
