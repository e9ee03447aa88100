"""Learning workloads: pairs of binary outcomes that are ordered by a planted net.

One seed gives the same planted net and the same unordered pairs at every noise level.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from cpsolve.datasets.net_generator import build_binary_cpt, create_binary_attributes, generate_net
from cpsolve.datasets.sampling import CodedPairs, walk_improving_flips
from cpsolve.datasets.seeds import RandomStream, create_rng
from cpsolve.errors import build_unknown_name_error
from cpsolve.model import ConditionalPreferenceTable, CPNet

_MAX_PARENTS_BY_STRUCTURE = {"separable": 0, "chain": 1, "tree": 1, "singly-connected": 2, "acyclic": 2}
_ATTRIBUTES_PER_ROOT = 4  # In a singly connected net.
_MIN_WEIGHT = 0.01
_ADDITIVE_HAMMING_DISTANCES = (3, 4, 5, 6)
_MAX_WALK_LENGTH = 6


class PlantedNet:
    """A random complete binary net with at most two parents for each attribute, and a utility that extends it.

    Args:
        attribute_count: The number of attributes.
        structure: "separable", "chain", "tree", "singly-connected" or "acyclic".
        seed: The seed. The samplers of this module use the net of their own `seed`.

    Attributes:
        net: The net.
        weights: Shape (attribute_count,). The utility that an attribute adds when it has its preferred value.

    Example:
        >>> len(PlantedNet(5, "chain", seed=0).net.edges)
        4
    """

    def __init__(self, attribute_count: int, structure: str, seed: int = 0) -> None:
        if structure not in _MAX_PARENTS_BY_STRUCTURE:
            raise build_unknown_name_error("structure", structure, _MAX_PARENTS_BY_STRUCTURE)
        rng = create_rng(seed, RandomStream.PLANTED_NET)
        # In topological order, and with the redundant parents that `net` omits.
        parent_sets: dict[int, list[int]] = {}

        def record_parent_assignments() -> Iterator[tuple[int, list[int]]]:
            for attribute, parents in _sample_parent_assignments(rng, attribute_count, structure):
                parent_sets[attribute] = parents
                yield attribute, parents

        attributes = create_binary_attributes(attribute_count)
        self.net: CPNet = generate_net(rng, attributes, record_parent_assignments(), _sample_nonconstant_cpt)
        # An attribute outweighs all its children together, so every improving flip raises the utility.
        self.weights = rng.exponential(size=attribute_count) + _MIN_WEIGHT
        for attribute, parents in reversed(parent_sets.items()):
            self.weights[parents] += self.weights[attribute]

    def compute_utility_differences(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Return utility(first) - utility(second) for two arrays of shape (pair_count, attribute_count)."""
        rank_differences = np.empty(first.shape, np.int8, order="F")
        first = np.asfortranarray(first)
        second = np.asfortranarray(second)
        for attribute, cpt in enumerate(self.net.tables):
            preferred_values = cpt.ranks[:, 0].astype(np.int8)
            first_ranks = first[:, attribute] ^ preferred_values[cpt.find_row_indices(first)]
            second_ranks = second[:, attribute] ^ preferred_values[cpt.find_row_indices(second)]
            rank_differences[:, attribute] = second_ranks - first_ranks
        # Unlike `@`, `einsum` does not copy the whole matrix to floats.
        return np.einsum("pa,a->p", rank_differences, self.weights)


def sample_conditional_pairs(
    attribute_count: int,
    pair_count: int,
    structure: str,
    hamming_distances: Sequence[int],
    noise: float,
    seed: int = 0,
) -> CodedPairs:
    """Sample pairs of outcomes and order them by the utility of `PlantedNet(attribute_count, structure, seed)`.

    Args:
        attribute_count: The number of binary attributes.
        pair_count: The number of pairs.
        structure: The structure of the planted net.
        hamming_distances: Each pair differs in a number of attributes drawn from these. `[1]` gives swaps.
        noise: The probability that a pair is reversed.
        seed: The seed of the net and of the pairs.

    Example:
        >>> sample_conditional_pairs(5, 100, "tree", [1], noise=0.1).better.shape
        (100, 5)
    """
    rng = create_rng(seed, RandomStream.PAIRS)
    shape = (pair_count, attribute_count)
    first = rng.integers(0, 2, shape, dtype=np.int8)
    is_different = rng.random(shape, dtype=np.float32).argsort(axis=1) < rng.choice(hamming_distances, (pair_count, 1))
    second = first ^ is_different
    is_first_better = PlantedNet(attribute_count, structure, seed).compute_utility_differences(first, second) > 0
    is_noisy = rng.random(pair_count) < noise
    return CodedPairs(first, second).reverse_where(is_first_better == is_noisy)


def sample_additive_pairs(attribute_count: int, pair_count: int, noise: float, seed: int = 0) -> CodedPairs:
    """Call `sample_conditional_pairs` for a separable net and pairs that differ in 3 to 6 attributes."""
    return sample_conditional_pairs(attribute_count, pair_count, "separable", _ADDITIVE_HAMMING_DISTANCES, noise, seed)


def sample_entailed_pairs(attribute_count: int, pair_count: int, structure: str, seed: int = 0) -> CodedPairs:
    """Sample up to `pair_count` pairs that the planted net entails: the ends of walks of 1 to 6 improving flips.

    Twice as many walks are run, since those that start at the best outcome give no pair.
    """
    rng = create_rng(seed, RandomStream.PAIRS)
    net = PlantedNet(attribute_count, structure, seed).net
    starts = rng.integers(0, 2, (2 * pair_count, attribute_count), dtype=np.int8)
    lengths = rng.integers(1, _MAX_WALK_LENGTH + 1, len(starts))

    def choose_flips(walk_indices: np.ndarray, is_improving: np.ndarray) -> np.ndarray:
        # The stream has one draw for each attribute of each walk, moving or not.
        priorities = rng.random(starts.shape)[walk_indices]
        improves_to_one = is_improving[:, 1::2]
        priorities *= is_improving[:, ::2] | improves_to_one
        attributes = priorities.argmax(axis=1)
        return 2 * attributes + improves_to_one[np.arange(len(attributes)), attributes]

    better, worse = walk_improving_flips(net, starts, lengths, choose_flips)
    return CodedPairs(better[:pair_count], worse[:pair_count])


def _sample_parent_assignments(
    rng: np.random.Generator, attribute_count: int, structure: str
) -> Iterator[tuple[int, list[int]]]:
    """Yield (attribute, parents) in a random topological order, with as many parents as `structure` allows."""
    order = rng.permutation(attribute_count).tolist()
    ancestor_sets: dict[int, set[int]] = {}
    for position, attribute in enumerate(order):
        if structure == "chain":
            parents = order[max(0, position - 1) : position]
        else:
            parents = rng.permutation(order[:position])[: _MAX_PARENTS_BY_STRUCTURE[structure]].tolist()
        if structure == "singly-connected":
            if position < attribute_count // _ATTRIBUTES_PER_ROOT:
                parents = []
            elif len(parents) == 2 and ancestor_sets[parents[0]] & ancestor_sets[parents[1]]:
                parents.pop()
            ancestor_sets[attribute] = {attribute}.union(*(ancestor_sets[parent] for parent in parents))
        yield attribute, parents


def _sample_nonconstant_cpt(rng: np.random.Generator, parents: list[int]) -> ConditionalPreferenceTable:
    """Sample a binary CPT that depends on at least one of its parents, if it has any."""
    while True:
        preferred_values = rng.integers(0, 2, 2 ** len(parents))
        if not parents or preferred_values.min() < preferred_values.max():
            return build_binary_cpt(parents, preferred_values.reshape((2,) * len(parents), order="F"))
