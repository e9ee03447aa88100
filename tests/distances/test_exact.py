import json

import numpy as np
import pytest

from cpsolve import CPNet, InputError, LimitError, distance, distance_matrix, random_nets
from cpsolve.distances import exact
from tests import oracle
from tests.distances.helpers import (
    build_separable_net,
    count_pairs_by_definition,
    sample_document_pair,
    shuffle_listing,
)


def get_counts(result):
    return result.alike, result.inverse, result.one_only


@pytest.mark.parametrize("partial", [False, True])
@pytest.mark.parametrize("domain_sizes", [(2,), (2, 2, 2), (3, 2, 1, 4), (2,) * 6, (5, 5, 3)])
def test_distance_acyclic_nets_match_definition(domain_sizes, partial):
    for seed in range(3):
        documents = sample_document_pair(seed, domain_sizes, partial=partial, max_parents=1 + seed)
        first, second = map(CPNet.from_dict, documents)
        alike, inverse, one_only = count_pairs_by_definition(*documents)
        result = distance(first, shuffle_listing(second), p=0.75)
        assert result.method == "exact"
        assert get_counts(result) == (alike, inverse, one_only)
        assert result.value == pytest.approx((inverse + 0.75 * one_only) / max(alike + inverse + one_only, 1))


def test_distance_cyclic_nets_are_measured_only_if_consistent():
    cases = set()
    for seed in range(60):
        documents = sample_document_pair(seed, (2, 2, 2), cyclic=True)
        nets = [CPNet.from_dict(document) for document in documents]
        if any(better == worse for document in documents for better, worse in oracle.compute_dominance(document)):
            with pytest.raises(InputError, match="inconsistent"):
                distance(*nets)
            cases.add("inconsistent")
        elif not nets[0].is_acyclic:
            assert get_counts(distance(*nets)) == count_pairs_by_definition(*documents)
            cases.add("consistent")
    assert cases == {"consistent", "inconsistent"}


def test_distance_context_attribute_matches_definition():
    documents = sample_document_pair(3, (2, 3, 2))
    for document in documents:
        document["context"] = ["x1"]
        document["rules"] = [rule for rule in document["rules"] if rule["attribute"] != "x1"]
    assert get_counts(distance(*map(CPNet.from_dict, documents))) == count_pairs_by_definition(*documents)


def test_distance_matrix_split_into_jobs_is_unchanged(monkeypatch):
    nets = random_nets(11, 7, 3)
    expected = distance_matrix(nets)
    monkeypatch.setattr(exact, "_MIN_BLOCK_WORDS", 1)
    monkeypatch.setattr(exact, "_MAX_BLOCK_WORDS", 1)
    monkeypatch.setattr(exact, "_MAX_GROUP_NETS", 3)
    monkeypatch.setattr(exact, "_TARGET_JOB_WORK", 1)
    job_counts = set()
    matrix = distance_matrix(nets, workers=1, progress=lambda _, total: job_counts.add(total))
    assert job_counts == {12}  # Six pairs of groups, each in two shards.
    assert np.array_equal(matrix, expected)
    assert np.array_equal(distance_matrix(nets, workers=2), expected)
    assert distance(nets[5], nets[2]).value == expected[2, 5]


def test_distance_large_separable_nets_is_exact():
    result = distance(build_separable_net(200), build_separable_net(200, 3))
    assert result.method == "exact"
    assert result.alike == 3**197 * 2**3 - 2**200
    assert result.inverse == 2**197 * 3**3 - 2**200


def test_distance_counts_with_too_many_digits_are_omitted():
    attributes = {f"x{index}": range(12) for index in range(2400)}
    nets = [
        CPNet.from_rules(attributes, [(name, {}, list(order)) for name in attributes])
        for order in (range(12), range(11, -1, -1))
    ]
    result = distance(*nets)
    assert result.value == 1
    assert "too many" in str(result)
    assert "inverse=None" in repr(result)
    assert json.loads(json.dumps(result.to_dict()))["method"] == "exact"


def test_distance_oversized_component_raises_limit_error():
    with pytest.raises(LimitError, match=r"connect 30 attributes.*sampled"):
        distance(*random_nets(30, 2, 2), "exact")
