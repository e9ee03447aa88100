"""Benchmarks and the shipped weights depend on these streams. The digests were recorded with version 0.1.0."""

import hashlib
import json

import numpy as np
import pytest

from cpsolve import datasets
from cpsolve.datasets.net_families import NET_FAMILIES, mutate_net

SEED = 5


def compute_digest(value):
    return hashlib.sha256(json.dumps(value, default=np.ndarray.tolist).encode()).hexdigest()[:16]


@pytest.fixture
def nets():
    return datasets.random_nets(6, 5, 2, 3, seed=SEED)


def test_random_nets_fixed_seed_matches_release(nets):
    assert compute_digest([net.rules for net in nets]) == "19f61f320ee0f4b5"


def test_random_queries_fixed_seed_matches_release(nets):
    assert compute_digest(datasets.random_queries(nets[0], 20, seed=SEED)) == "106be40879709232"


def test_random_comparisons_fixed_seed_matches_release(nets):
    comparisons = datasets.random_comparisons(nets[0], 200, 0.1, seed=SEED)
    assert compute_digest([comparisons.better, comparisons.worse]) == "ec82477e11ee822e"


@pytest.mark.parametrize(
    ("sample", "arguments", "expected"),
    [
        (datasets.sample_conditional_pairs, ("singly-connected", [1, 2, 3], 0.1), "6b0b45c0ce54e792"),
        (datasets.sample_additive_pairs, (0.1,), "c95f7b30417215e3"),
        (datasets.sample_entailed_pairs, ("acyclic",), "3a48466325214e26"),
    ],
)
def test_planted_samplers_fixed_seed_match_release(sample, arguments, expected):
    assert compute_digest(sample(12, 200, *arguments, seed=SEED)) == expected


def test_net_families_fixed_seed_match_release():
    rng = np.random.default_rng(SEED)
    rules = [mutate_net(rng, sample_net(rng, 6)).rules for sample_net in NET_FAMILIES.values()]
    assert compute_digest(rules) == "8b23556f4bd513f8"
