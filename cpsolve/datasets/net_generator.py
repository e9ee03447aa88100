"""The random net generator. A distribution over nets is a sampler of parent sets combined with a sampler of CPTs."""

from collections.abc import Callable, Iterable

import numpy as np

from cpsolve.model import Attributes, ConditionalPreferenceTable, CPNet

type CptSampler = Callable[[np.random.Generator, list[int]], ConditionalPreferenceTable]
type ParentAssignments = Iterable[tuple[int, list[int]]]


def generate_net(
    rng: np.random.Generator, attributes: Attributes, parent_assignments: ParentAssignments, sample_cpt: CptSampler
) -> CPNet:
    """Sample a CPT for each attribute and return the net.

    Args:
        rng: The source of the draws of `sample_cpt`.
        attributes: The attributes of the net.
        parent_assignments: One (attribute index, parent indices) pair for each attribute, in any order. Each CPT is
            sampled before the next pair is requested, so an iterator may draw from `rng` too.
        sample_cpt: Returns a random CPT over the given parents.
    """
    cpts = {attribute: sample_cpt(rng, parents) for attribute, parents in parent_assignments}
    return CPNet(attributes, [cpts[attribute] for attribute in range(len(attributes))])


def create_binary_attributes(attribute_count: int) -> Attributes:
    """Return the attributes "x1", "x2", ... with the values "0" and "1"."""
    return Attributes.from_sizes([2] * attribute_count)


def sample_uniform_cpt(
    rng: np.random.Generator, parents: list[int], domain_size: int = 2
) -> ConditionalPreferenceTable:
    """Rejection-sample a uniform complete CPT with no redundant parent. All domains have `domain_size` values."""
    while True:
        cpt = ConditionalPreferenceTable.from_ranks(parents, rng.random((domain_size,) * (len(parents) + 1)))
        if cpt.is_complete and cpt.prune_parents() is cpt:
            return cpt


def build_binary_cpt(parents: list[int], preferred_values: np.ndarray) -> ConditionalPreferenceTable:
    """Build a complete binary CPT from `preferred_values`, a 0/1 array with one axis of length 2 for each parent."""
    return ConditionalPreferenceTable.from_ranks(parents, preferred_values[..., None] != np.arange(2))
