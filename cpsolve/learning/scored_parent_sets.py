"""The types in which a problem of swaps becomes the selection of one parent set for each attribute."""

from typing import NamedTuple


class ScoredParentSet(NamedTuple):
    """A parent set with the minimum cost of a CPT over it.

    Attributes:
        cost: The integer weight of the attribute's swaps that the best CPT violates.
        parents: Attribute indices in ascending order.
        has_rules: False only for the empty CPT, which is a candidate when `max_tables` is set.
    """

    cost: int
    parents: tuple[int, ...]
    has_rules: bool = True


type CandidateParentSets = dict[int, list[ScoredParentSet]]
"""For each flippable attribute, its candidates with the best first."""

type ParentSetAssignment = dict[int, ScoredParentSet]
"""The selected candidate of each attribute."""
