import itertools
import math

import numpy as np
import pytest
from scipy.spatial.distance import squareform

from cpsolve import CPNet, LimitError, UndecidedError, distance, distance_matrix, random_nets
from cpsolve.datasets import CodedPairs
from cpsolve.datasets.net_families import NET_FAMILIES, mutate_net
from cpsolve.distances.proposals import PairProposal
from cpsolve.reasoning.dominance import UNDECIDED, DominanceEngine
from tests import oracle
from tests.distances.helpers import build_separable_net, sample_document_pair, shuffle_listing


def leave_queries_undecided(monkeypatch, fraction):
    check_pairs = DominanceEngine.check_pairs

    def check_some_pairs(*arguments, **options):
        verdicts = check_pairs(*arguments, **options)
        return np.where(np.random.default_rng(0).random(len(verdicts)) < fraction, UNDECIDED, verdicts)

    monkeypatch.setattr(DominanceEngine, "check_pairs", check_some_pairs)


@pytest.mark.parametrize("partial", [False, True])
@pytest.mark.parametrize("domain_sizes", [(2,) * 6, (3, 2, 4, 1), (3, 3, 3)])
def test_compute_log_probabilities_all_pairs_sum_to_one_and_cover_dominance(domain_sizes, partial):
    pairs = np.array(list(itertools.product(np.ndindex(domain_sizes), repeat=2)), np.int8)
    documents = sample_document_pair(0, domain_sizes, partial=partial)
    documents += sample_document_pair(1, domain_sizes, partial=partial, max_parents=1)
    for document in documents:
        proposal = PairProposal(CPNet.from_dict(document), np.random.default_rng(0))
        probabilities = np.exp(proposal.compute_log_probabilities(CodedPairs(pairs[:, 0], pairs[:, 1])))
        support = {tuple(map(tuple, pair)) for pair in pairs[probabilities > 0].astype(str).tolist()}
        assert probabilities.sum() == pytest.approx(1)
        assert oracle.compute_dominance(document) <= support


@pytest.mark.parametrize("family", ["separable", "trees", "2 parents", "irregular"])
def test_distance_sampled_intervals_cover_exact_value(family):
    rng = np.random.default_rng(0)
    covered_count = 0
    for seed in range(20):
        first = NET_FAMILIES[family](rng, 8)
        second = mutate_net(rng, first) if seed % 2 else NET_FAMILIES[family](rng, 8)
        low, high = distance(first, second, "sampled", 0.7, seed=seed, samples=500).interval
        covered_count += low <= distance(first, second, "exact", 0.7).value <= high
        assert high - low < 0.1
    assert covered_count >= 17


def test_distance_sampled_very_sparse_nets_is_accurate():
    nets = build_separable_net(80), build_separable_net(80, 1)
    result = distance(*nets, "sampled")
    assert result.value == pytest.approx(distance(*nets, "exact").value, abs=0.015)
    assert result.interval[1] - result.interval[0] < 0.03


def test_distance_matrix_sampled_partial_and_empty_nets_is_accurate():
    first, second = map(CPNet.from_dict, sample_document_pair(2, (3, 4, 2, 3, 2), partial=True))
    empty = CPNet.from_rules(first.attributes, [])
    nets = [first, second, empty, shuffle_listing(first)]
    matrix = distance_matrix(nets, "sampled")
    assert squareform(matrix) == pytest.approx(squareform(distance_matrix(nets)), abs=0.02)
    assert matrix[0, 3] == 0
    assert distance(empty, empty, "sampled").value == 0


def test_distance_large_nets_are_sampled_reproducibly():
    nets = random_nets(24, 2, 1)
    result = distance(*nets, samples=300, seed=5)
    assert result.method == "sampled"
    assert result.undecided == 0
    assert distance(*map(shuffle_listing, nets), samples=300, seed=5) == result
    assert distance(*nets, samples=300, seed=6) != result


def test_distance_matrix_sampled_is_independent_of_workers():
    nets = random_nets(6, 3, 2)
    # Under a time limit, the sample size would depend on how fast the workers start.
    options = {"samples": 100, "time_limit": math.inf}
    serial, parallel = (distance_matrix(nets, "sampled", workers=workers, **options) for workers in (1, 2))
    assert np.array_equal(serial, parallel)


@pytest.mark.parametrize("fraction", [0.1, 1.0])
def test_distance_undecided_queries_widen_interval(monkeypatch, fraction):
    nets = random_nets(8, 2, 2)
    decided_low, decided_high = distance(*nets, "sampled").interval
    leave_queries_undecided(monkeypatch, fraction)
    result = distance(*nets, "sampled", workers=1)
    assert result.undecided > 0
    assert result.interval[0] < decided_low < distance(*nets).value < decided_high < result.interval[1]


def test_distance_matrix_no_decided_query_raises_undecided_error(monkeypatch):
    nets = random_nets(8, 2, 2)
    leave_queries_undecided(monkeypatch, 1.0)
    assert distance(*nets, "sampled", workers=1).interval == (0, 1)
    with pytest.raises(UndecidedError, match=r"net 1 and net 2.*time_limit"):
        distance_matrix(nets, "sampled", workers=1)


@pytest.mark.parametrize(
    ("domain_size", "samples", "message"), [(101, 10, "up to 101 values"), (2, 10**6 + 1, "samples is 1,000,001")]
)
def test_distance_sampled_oversized_request_raises_limit_error(domain_size, samples, message):
    with pytest.raises(LimitError, match=message):
        distance(*random_nets(4, 2, 0, domain_size), "sampled", samples=samples)
