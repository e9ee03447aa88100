"""Distributions over binary nets, on which the neural distance is trained and evaluated."""

import functools
import itertools
from collections.abc import Callable

import numpy as np

from cpsolve.algorithms.graphs import compute_ancestor_masks
from cpsolve.datasets.net_generator import build_binary_cpt, create_binary_attributes, generate_net, sample_uniform_cpt
from cpsolve.datasets.uniform_nets import random_nets
from cpsolve.model import ConditionalPreferenceTable, CPNet

type NetSampler = Callable[[np.random.Generator, int], CPNet]

_SEED_BOUND = 2**62
_IRREGULAR_MAX_PARENTS = 5
_IRREGULAR_MIN_DENSITY = 0.1
_IRREGULAR_EXCEPTION_RATES = (0.15, 0.3, 0.5)
# Cumulative probabilities of the mutations. The remainder resamples the parents and the CPT.
_REVERSE_ONE_ROW_THRESHOLD = 0.6
_REVERSE_ALL_ROWS_THRESHOLD = 0.8


def _sample_uniform_net(rng: np.random.Generator, attribute_count: int, max_parents: int | None) -> CPNet:
    return random_nets(attribute_count, 1, max_parents, seed=int(rng.integers(_SEED_BOUND)))[0]


def _sample_separable_net(rng: np.random.Generator, attribute_count: int) -> CPNet:
    parent_sets: list[list[int]] = [[] for _ in range(attribute_count)]
    return generate_net(rng, create_binary_attributes(attribute_count), enumerate(parent_sets), sample_uniform_cpt)


def _sample_chain_net(rng: np.random.Generator, attribute_count: int) -> CPNet:
    parent_sets: list[list[int]] = [[] for _ in range(attribute_count)]
    for parent, child in itertools.pairwise(rng.permutation(attribute_count).tolist()):
        parent_sets[child].append(parent)
    return generate_net(rng, create_binary_attributes(attribute_count), enumerate(parent_sets), sample_uniform_cpt)


def _sample_irregular_net(rng: np.random.Generator, attribute_count: int) -> CPNet:
    """Imitate a learned net: any number of roots, possibly hub attributes, and possibly near-constant CPTs."""
    order = rng.permutation(attribute_count).tolist()
    max_parents = rng.integers(1, _IRREGULAR_MAX_PARENTS + 1)
    hub_count = rng.choice([1, 3, attribute_count, attribute_count])
    density = rng.uniform(_IRREGULAR_MIN_DENSITY, 1)
    sample_cpt = functools.partial(_sample_skewed_cpt, exception_rate=rng.choice(_IRREGULAR_EXCEPTION_RATES))

    def sample_parents(position: int) -> list[int]:
        candidates = rng.permutation(order[: min(position, hub_count)])
        return candidates[: rng.binomial(max_parents, density)].tolist()

    parent_assignments = ((attribute, sample_parents(position)) for position, attribute in enumerate(order))
    return generate_net(rng, create_binary_attributes(attribute_count), parent_assignments, sample_cpt)


def _sample_skewed_cpt(
    rng: np.random.Generator, parents: list[int], exception_rate: float
) -> ConditionalPreferenceTable:
    """Sample a default order, which each row reverses with probability `exception_rate`."""
    is_exception = rng.random((2,) * len(parents)) < exception_rate
    default_value = rng.random() < 0.5
    return build_binary_cpt(parents, is_exception ^ default_value)


NET_FAMILIES: dict[str, NetSampler] = {
    "separable": _sample_separable_net,
    "chains": _sample_chain_net,
    "trees": functools.partial(_sample_uniform_net, max_parents=1),
    "2 parents": functools.partial(_sample_uniform_net, max_parents=2),
    "3 parents": functools.partial(_sample_uniform_net, max_parents=3),
    "5 parents": functools.partial(_sample_uniform_net, max_parents=5),
    "any parents": functools.partial(_sample_uniform_net, max_parents=None),
    "irregular": _sample_irregular_net,
}


def mutate_net(rng: np.random.Generator, net: CPNet) -> CPNet:
    """Change one CPT of an acyclic binary net: reverse one row, reverse all rows, or resample it with new parents."""
    attribute = int(rng.integers(len(net.attributes)))
    mutation_draw = rng.random()
    cpts = list(net.tables)
    cpt = cpts[attribute]
    if mutation_draw < _REVERSE_ALL_ROWS_THRESHOLD:
        rows = cpt.rows.copy()
        selection = rng.integers(len(rows)) if mutation_draw < _REVERSE_ONE_ROW_THRESHOLD else slice(None)
        rows[selection] = cpt.rows[selection].swapaxes(-1, -2)
        cpts[attribute] = ConditionalPreferenceTable(cpt.parents, rows.reshape(cpt.prefers.shape))
    else:
        ancestor_masks = compute_ancestor_masks(net.parent_sets, net.topological_order or ())
        non_descendants = [other for other, mask in enumerate(ancestor_masks) if not mask >> attribute & 1]
        candidates = rng.permutation(non_descendants)
        parent_count = rng.integers(len(cpt.parents) + 2)
        cpts[attribute] = sample_uniform_cpt(rng, candidates[:parent_count].tolist())
    return CPNet(net.attributes, cpts)
