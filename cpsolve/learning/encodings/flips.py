"""Flip variables: the interface between the CPT part and the semantics part of an encoding."""

from collections.abc import Iterator

import numpy as np

from cpsolve.compile.program import ProgramBuilder
from cpsolve.model import Attributes, HypothesisClass

type CodedOutcome = tuple[int, ...]
type FlipKey = tuple[int, CodedOutcome, int, int]  # (attribute, context, better value, worse value)

EMPTY_CONTEXT_ID = -1  # The context of an attribute that can have no parent.


class FlipVariables:
    """Declares improves/1 atoms on demand. `improves(literal)` is true when the flip `literal` is improving.

    In a complete net, a flip and its reverse share one positive ID, and the reverse has the negated literal.

    Args:
        program: Receives the facts.
        hypothesis_class: The class of the encoded nets.
        allowed_edges: Boolean matrix of shape (attribute_count, attribute_count), indexed by [parent, child].
        rules_per_flip: An estimate of the ground rules that the CPT part has for each flip.
        states_outcome_values: Whether the CPT part reads outcome_value/3.

    Attributes:
        flip_ids: The ID of each flip, from 1. A context is an outcome with the flipped attribute set to 0, or the
            empty tuple if the attribute can have no parent.
        outcome_ids: The ID, from 0, of each outcome that represents a context.
        context_ids: For each (attribute, context), the ID of its representative outcome, or `EMPTY_CONTEXT_ID`.
    """

    def __init__(
        self,
        program: ProgramBuilder,
        hypothesis_class: HypothesisClass,
        allowed_edges: np.ndarray,
        *,
        rules_per_flip: int = 0,
        states_outcome_values: bool = True,
    ) -> None:
        self.flip_ids: dict[FlipKey, int] = {}
        self.outcome_ids: dict[CodedOutcome, int] = {}
        self.context_ids: dict[tuple[int, CodedOutcome], int] = {}
        self._program = program
        self._is_partial = hypothesis_class.partial
        self._flippable = frozenset(hypothesis_class.attributes.flippable)
        self._may_have_parents: list[bool] = allowed_edges.any(axis=0).tolist()
        self._rules_per_flip = rules_per_flip
        self._states_outcome_values = states_outcome_values

    def declare_flip(self, outcome: CodedOutcome, attribute: int, value: int) -> int:
        """Return the literal of the flip that sets `attribute` of `outcome` to `value`."""
        return self.declare_preference(outcome, attribute, value, outcome[attribute])

    def declare_preference(self, outcome: CodedOutcome, attribute: int, better: int, worse: int) -> int:
        """Return the literal of the flip of `attribute` from `worse` to `better`, in the context of `outcome`."""
        context = (*outcome[:attribute], 0, *outcome[attribute + 1 :]) if self._may_have_parents[attribute] else ()
        if better > worse and not self._is_partial:
            return -self._declare_key((attribute, context, worse, better), outcome)
        return self._declare_key((attribute, context, better, worse), outcome)

    def declare_direct_sequence(self, source: CodedOutcome, target: CodedOutcome) -> list[int] | None:
        """Return the literals of the flips that change each differing attribute once, in attribute order.

        Returns:
            None if the outcomes differ in an attribute that is not flippable.
        """
        differing = list_differing_attributes(source, target)
        if not self._flippable.issuperset(differing):
            return None
        return [
            self.declare_flip(target[:attribute] + source[attribute:], attribute, target[attribute])
            for attribute in differing
        ]

    def _declare_key(self, key: FlipKey, outcome: CodedOutcome) -> int:
        if key not in self.flip_ids:
            attribute, context, better, worse = key
            context_id = self._declare_context(attribute, context, outcome)
            self.flip_ids[key] = len(self.flip_ids) + 1
            self._program.add_step_fact("flip", self.flip_ids[key], attribute, context_id, better, worse)
            self._program.estimated_rule_count += self._rules_per_flip
        return self.flip_ids[key]

    def _declare_context(self, attribute: int, context: CodedOutcome, outcome: CodedOutcome) -> int:
        key = attribute, context
        if key not in self.context_ids:
            self.context_ids[key] = self._declare_outcome(outcome) if context else EMPTY_CONTEXT_ID
            self._program.add_step_fact("context", attribute, self.context_ids[key])
        return self.context_ids[key]

    def _declare_outcome(self, outcome: CodedOutcome) -> int:
        if outcome not in self.outcome_ids:
            outcome_id = len(self.outcome_ids)
            self.outcome_ids[outcome] = outcome_id
            if self._states_outcome_values:
                for attribute, value in enumerate(outcome):
                    self._program.add_fact("outcome_value", outcome_id, attribute, value)
        return self.outcome_ids[outcome]


def list_differing_attributes(first: CodedOutcome, second: CodedOutcome) -> list[int]:
    """Return the ascending indices at which two outcomes differ."""
    return [attribute for attribute, value in enumerate(first) if value != second[attribute]]


def iter_neighbors(attributes: Attributes, outcome: CodedOutcome) -> Iterator[tuple[int, CodedOutcome]]:
    """Yield (flipped attribute, resulting outcome) for every flip of `outcome`, whether improving or not."""
    for attribute in attributes.flippable:
        for value in range(attributes.sizes[attribute]):
            if value != outcome[attribute]:
                yield attribute, (*outcome[:attribute], value, *outcome[attribute + 1 :])
