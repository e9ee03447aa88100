import random

import networkx as nx
import pytest

from cpsolve.model import CPNet
from cpsolve.reasoning import consistency, is_consistent
from tests import oracle
from tests.reasoning.helpers import assert_improving_sequence, build_ring_net


@pytest.mark.parametrize("force_splitting", [False, True])
@pytest.mark.parametrize("partial", [False, True])
def test_is_consistent_random_nets_match_brute_force(partial, force_splitting, monkeypatch):
    if force_splitting:
        monkeypatch.setattr(consistency, "_MAX_UNSPLIT_BITS", 0)
        monkeypatch.setattr(consistency, "_INITIAL_WALK_COUNT", 0)
    observed_kinds = set()
    for seed in range(120):
        rng = random.Random(seed)
        document = oracle.sample_net(rng, rng.choice([[2] * 5, [3, 2, 3], [2, 4]]), 3, partial=partial, cyclic=True)
        net = CPNet.from_dict(document)
        answer = is_consistent(net)
        assert answer.holds == nx.is_directed_acyclic_graph(oracle.build_flip_graph(document))
        if not answer:
            assert answer.cycle[0] == answer.cycle[-1]
            assert_improving_sequence(net, answer.cycle)
        observed_kinds.add((net.is_acyclic, answer.holds))
    assert observed_kinds == {(True, True), (False, True), (False, False)}


@pytest.mark.parametrize("twisted", [False, True])
def test_is_consistent_large_ring_finds_cycle(twisted):
    net = build_ring_net(60, twisted=twisted)
    cycle = is_consistent(net).cycle
    assert cycle[0] == cycle[-1]
    assert_improving_sequence(net, cycle)


@pytest.mark.parametrize("twisted", [False, True])
def test_is_consistent_zero_time_limit_is_undecided(twisted):
    assert is_consistent(build_ring_net(60, twisted=twisted), time_limit=0).holds is None
