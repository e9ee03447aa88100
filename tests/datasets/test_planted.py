import numpy as np
import pytest

from cpsolve import InputError
from cpsolve.datasets import PlantedNet, sample_conditional_pairs, sample_entailed_pairs
from cpsolve.model import HypothesisClass
from tests import oracle

STRUCTURES = ["separable", "chain", "tree", "singly-connected", "acyclic"]


@pytest.mark.parametrize("structure", STRUCTURES)
def test_planted_net_each_structure_is_in_class(structure):
    net = PlantedNet(20, structure, seed=3).net
    assert net in HypothesisClass.from_options(net.attributes, structure, max_parents=2)


def test_planted_net_unknown_structure_suggests_name():
    with pytest.raises(InputError, match="did you mean 'tree'"):
        PlantedNet(3, "trees")


@pytest.mark.parametrize("structure", STRUCTURES)
def test_compute_utility_differences_dominating_outcome_is_positive(structure):
    planted = PlantedNet(5, structure, seed=1)
    pairs = np.array(sorted(oracle.compute_dominance(planted.net.to_dict()))).astype(np.int8)
    assert (planted.compute_utility_differences(pairs[:, 0], pairs[:, 1]) > 0).all()


def test_sample_entailed_pairs_every_pair_is_entailed():
    dominance = oracle.compute_dominance(PlantedNet(6, "acyclic", seed=2).net.to_dict())
    better, worse = sample_entailed_pairs(6, 200, "acyclic", seed=2)
    assert len(better) == 200
    assert set(zip(map(tuple, better.astype(str)), map(tuple, worse.astype(str)))) <= dominance


def test_sample_conditional_pairs_noise_only_reverses_pairs():
    clean = sample_conditional_pairs(8, 2000, "acyclic", [2, 3], noise=0)
    noisy = sample_conditional_pairs(8, 2000, "acyclic", [2, 3], noise=0.2)
    is_reversed = (clean.better != noisy.better).any(axis=1)
    assert np.array_equal(noisy.reverse_where(is_reversed), clean)
    assert is_reversed.mean() == pytest.approx(0.2, abs=0.03)
    assert set((clean.better != clean.worse).sum(axis=1)) == {2, 3}
