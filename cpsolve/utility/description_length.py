"""The minimum description length (MDL) score: the nats needed to encode a net, and the comparisons given the net."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cpsolve.model import Attributes, HypothesisClass
from cpsolve.utility.parameters import UtilityFit

FIRST_EDGE_PENALTY_NATS = 1.5
MAX_PENALIZED_EDGES_PER_ATTRIBUTE = 3
SELECTION_NATS_PER_VALUE = 0.75  # The rank of a value fits less than 0.5 nats of pure noise.
RELAXED_NATS_PER_VALUE = 1.25
RELAXED_REGULARIZATION_WEIGHT = 0.2


@dataclass(frozen=True)
class DescriptionLength:
    """A code for nets. Lengths are in nats, relative to a net with no edges.

    Attributes:
        attributes: The attributes of the nets.
        regularization_weight: Multiplies the length of every CPT.
        max_nats_per_value: Caps the length of a CPT row at this times (domain_size - 1). Under noise, an order of many
            values need only be approximately right, so it costs less than its exact index among all orders.
        sparsity_penalties: An extra length for each edge count; the last entry holds for all larger counts.
    """

    attributes: Attributes
    regularization_weight: float = 1.0
    max_nats_per_value: float = math.inf
    sparsity_penalties: Sequence[float] = (0.0,)

    @cached_property
    def edge_length(self) -> float:
        """The length of a parent's index."""
        return self.regularization_weight * math.log(max(len(self.attributes), 1))

    @cached_property
    def cpt_row_lengths(self) -> list[float]:
        """For each attribute, the length of one total order of its values."""
        caps = [self.max_nats_per_value * max(size - 1, 1) for size in self.attributes.sizes]
        exact_lengths = [math.lgamma(size + 1) for size in self.attributes.sizes]
        return [self.regularization_weight * min(exact, cap) for exact, cap in zip(exact_lengths, caps)]

    def compute_total_length(self, fit: UtilityFit) -> float:
        """Return the length of a net and of the sample given the net."""
        return fit.cost + self.compute_model_length(fit.parents)

    def compute_model_length(self, parent_sets: Sequence[Sequence[int]]) -> float:
        """Return the length of a net with these parents."""
        cpt_lengths = (self.compute_cpt_length(child, parents) for child, parents in enumerate(parent_sets) if parents)
        return sum(cpt_lengths) + self._get_sparsity_penalty(sum(map(len, parent_sets)))

    def compute_cpt_length(self, attribute: int, parents: Sequence[int]) -> float:
        """Return the length of a CPT's parents, and of its rows after the first."""
        return len(parents) * self.edge_length + self.compute_rows_length(attribute, parents)

    def compute_rows_length(self, attribute: int, parents: Sequence[int]) -> float:
        """Return the length of a CPT's rows after the first."""
        row_count = math.prod(self.attributes.sizes[parent] for parent in parents)
        return (row_count - 1) * self.cpt_row_lengths[attribute]

    def compute_local_length(self, fit: UtilityFit, attribute: int, parents: Sequence[int]) -> float:
        """Return the part of the model length that depends on `parents`, if the other CPTs are those of `fit`."""
        edge_count = fit.edge_count - len(fit.parents[attribute]) + len(parents)
        return self.compute_cpt_length(attribute, parents) + self._get_sparsity_penalty(edge_count)

    def _get_sparsity_penalty(self, edge_count: int) -> float:
        return self.sparsity_penalties[min(edge_count, len(self.sparsity_penalties) - 1)]


def build_selection_score(hypothesis_class: HypothesisClass) -> DescriptionLength:
    """Return the score under which noise seldom pays for an edge."""
    penalties = _compute_sparsity_penalties(hypothesis_class)
    return DescriptionLength(hypothesis_class.attributes, 1.0, SELECTION_NATS_PER_VALUE, penalties)


def build_relaxed_score(attributes: Attributes) -> DescriptionLength:
    """Return the score for minimizing errors. It still favors small CPTs, which are the likelier way to that."""
    return DescriptionLength(attributes, RELAXED_REGULARIZATION_WEIGHT, RELAXED_NATS_PER_VALUE)


def _compute_sparsity_penalties(hypothesis_class: HypothesisClass) -> list[float]:
    """Return a multiple-testing correction for each edge count. Required edges are free.

    The increments decrease: without any dependence the best of many candidate edges fits well by chance, but among
    many real edges one more is likely.
    """
    attribute_count = max(len(hypothesis_class.attributes), 1)
    edge_counts = np.arange(1, MAX_PENALIZED_EDGES_PER_ATTRIBUTE * attribute_count)
    increments = np.log(attribute_count / edge_counts) + 1
    increments[0] += FIRST_EDGE_PENALTY_NATS
    return [0.0] * (len(hypothesis_class.required_edges) + 1) + increments.clip(0).cumsum().tolist()
