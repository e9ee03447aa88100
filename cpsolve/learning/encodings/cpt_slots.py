"""The CPT part with dense CPTs over parent slots (net/cpt_slots.lp)."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cpsolve.compile.program import ProgramBuilder
from cpsolve.compile.templates import Atom
from cpsolve.learning.encodings.answer_set import AnswerSet
from cpsolve.learning.encodings.graph import GraphPart
from cpsolve.learning.problem import LearningProblem, NegatedRule
from cpsolve.model import Attributes, ConditionalPreferenceTable, CPNet, HypothesisClass

_MAX_TIE_BREAK_WEIGHT = 20
_SCORE_TOLERANCE = 1e-9
_RULES_PER_SLOT_AND_EDGE = 4
_BASE_RULES_PER_FLIP = 4


class SlotLayout(NamedTuple):
    """A CPT row index has `slot_count` digits in base `radix`, with the first slot as the least significant."""

    slot_count: int
    radix: int

    @property
    def row_count(self) -> int:
        """The number of row indices, including those that no parent set uses."""
        return self.radix**self.slot_count

    def list_digits(self, row_index: int) -> list[int]:
        """Return the value of each slot in the row at `row_index`."""
        return [row_index // self.radix**slot % self.radix for slot in range(self.slot_count)]


def compute_slot_layouts(attributes: Attributes, allowed_edges: np.ndarray, max_slots: int) -> dict[int, SlotLayout]:
    """Return the layout of each flippable attribute. The radix is the largest domain size of an allowed parent."""
    domain_sizes = np.array(attributes.sizes)
    layouts = {}
    for attribute in attributes.flippable:
        parent_sizes = domain_sizes[allowed_edges[:, attribute]]
        layouts[attribute] = SlotLayout(min(max_slots, len(parent_sizes)), int(parent_sizes.max(initial=1)))
    return layouts


def estimate_cpt_rules(problem: LearningProblem, max_slots: int) -> int:
    """Return the approximate number of ground rules for the CPT rows, without any flips."""
    layouts = compute_slot_layouts(problem.attributes, problem.hypothesis_class.compute_allowed_edges(), max_slots)
    return _estimate_row_rules(problem.attributes, layouts)


def estimate_rules_per_flip(layouts: dict[int, SlotLayout], allowed_edges: np.ndarray) -> int:
    """Return the approximate number of ground rules for one lookup in the largest CPT."""
    parent_counts = allowed_edges.sum(axis=0).tolist()
    rule_counts = [
        2 * layout.row_count + (layout.slot_count + 1) * parent_counts[attribute]
        for attribute, layout in layouts.items()
    ]
    return _BASE_RULES_PER_FLIP + max(rule_counts, default=0)


def include_order_template(program: ProgramBuilder, hypothesis_class: HypothesisClass) -> None:
    """Add prefers/4, which orders the values in each cpt_row/2."""
    program.include_template("net/partial_order" if hypothesis_class.partial else "net/total_order")
    program.watch("prefers", 4)


def _estimate_row_rules(attributes: Attributes, layouts: dict[int, SlotLayout]) -> int:
    rule_count = 0
    for attribute, layout in layouts.items():
        domain_size = attributes.sizes[attribute]
        rule_count += layout.row_count * (domain_size**3 // 3 + 2 * domain_size**2)
    return rule_count


class SlotCpts:
    """Dense CPTs with at most `max_slots` parents. The size is exponential in `max_slots`.

    Redundant arcs are excluded if `minimal` is true, or if required edges or user constraints could observe them.

    Attributes:
        layouts: The slot layout of each flippable attribute.
    """

    def __init__(
        self, program: ProgramBuilder, problem: LearningProblem, graph: GraphPart, max_slots: int, *, minimal: bool
    ) -> None:
        self._program = program
        self._problem = problem
        self._graph = graph
        self.layouts = compute_slot_layouts(problem.attributes, graph.allowed_edges, max_slots)
        program.include_template("net/cpt_slots")
        include_order_template(program, problem.hypothesis_class)
        for attribute, layout in self.layouts.items():
            program.add_fact("slot_layout", attribute, *layout)
        row_rule_count = _estimate_row_rules(problem.attributes, self.layouts)
        program.estimated_rule_count += row_rule_count + _RULES_PER_SLOT_AND_EDGE * max_slots * len(graph.edges)
        if minimal or problem.hypothesis_class.required_edges or problem.user_constraints:
            program.include_template("net/minimal")
            program.estimated_rule_count += max_slots * row_rule_count
        if problem.negated_rule is not None:
            self._add_negated_rule(problem.negated_rule)

    def decode_net(self, answer_set: AnswerSet) -> CPNet:
        """Return the net of `answer_set`."""
        attributes = self._problem.attributes
        rows_by_attribute = {}  # Each has the shape (row_count, domain_size, domain_size).
        for attribute, layout in self.layouts.items():
            domain_size = attributes.sizes[attribute]
            rows_by_attribute[attribute] = np.zeros((layout.row_count, domain_size, domain_size), bool)
        for attribute, row_index, better, worse in answer_set.get_arguments("prefers"):
            rows_by_attribute[attribute][row_index, better, worse] = True
        parent_sets = answer_set.list_parent_sets(len(attributes))
        tables = [ConditionalPreferenceTable.empty(domain_size) for domain_size in attributes.sizes]
        for attribute, rows in rows_by_attribute.items():
            parents = tuple(parent_sets[attribute])
            tables[attribute] = ConditionalPreferenceTable(parents, rows[self._compute_row_indices(attribute, parents)])
        return CPNet(attributes, tables)

    def encode_net(self, net: CPNet) -> list[tuple[Atom, bool]]:
        """Return the assignment to arc/2 and prefers/4 that identifies `net` in a minimal encoding."""
        assignment: list[tuple[Atom, bool]] = [
            (("arc", parent, child), parent in net.parent_sets[child]) for parent, child in self._graph.edges
        ]
        iter_pairs = itertools.permutations if self._problem.hypothesis_class.partial else itertools.combinations
        for attribute in self.layouts:
            table = net.tables[attribute]
            value_pairs = list(iter_pairs(range(net.attributes.sizes[attribute]), 2))
            row_indices = self._compute_row_indices(attribute, table.parents).ravel().tolist()
            for row_index, prefers in zip(row_indices, table.rows.tolist()):
                assignment += [
                    (("prefers", attribute, row_index, better, worse), prefers[better][worse])
                    for better, worse in value_pairs
                ]
        return assignment

    def add_tie_break_facts(self) -> None:
        """Weight each value pair by the difference of its scores."""
        value_scores = self._problem.value_scores
        max_difference = max((float(np.ptp(value_scores[attribute])) for attribute in self.layouts), default=0.0)
        for attribute in self.layouts:
            scores = value_scores[attribute]
            for better, worse in np.argwhere(scores[:, None] > scores + _SCORE_TOLERANCE).tolist():
                # Weights vary by at most a factor of 2, so that agreement on many pairs outweighs one strong pair.
                weight = _MAX_TIE_BREAK_WEIGHT * (1 + (scores[better] - scores[worse]) / max_difference) / 2
                self._program.add_fact("tie_break_weight", attribute, better, worse, math.ceil(weight))

    def _add_negated_rule(self, rule: NegatedRule) -> None:
        self._program.include_template("net/negated_rule")
        self._program.add_fact("negated_rule", rule.attribute, rule.better, rule.worse)
        for parent, value in rule.when:
            self._program.add_fact("rule_condition", parent, value)

    def _compute_row_indices(self, attribute: int, parents: Sequence[int]) -> np.ndarray:
        """Return the template's row index for each context, as an array of shape `parent_domain_sizes`."""
        radix = self.layouts[attribute].radix
        parent_sizes = [self._problem.attributes.sizes[parent] for parent in parents]
        row_indices = np.zeros((), int)
        for slot, digits in enumerate(np.indices(parent_sizes, sparse=True)):
            row_indices = row_indices + digits * radix**slot
        return row_indices
