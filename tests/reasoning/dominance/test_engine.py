import itertools
import random
import weakref

import networkx as nx
import numpy as np
import pytest

from cpsolve import random_nets
from cpsolve.algorithms.arrays import make_read_only
from cpsolve.model import CPNet
from cpsolve.reasoning.dominance import UNDECIDED, DominanceEngine, get_engine, kernel, load_search_kernel, pruning
from cpsolve.runtime import jit
from cpsolve.runtime.deadline import Deadline
from tests import oracle
from tests.reasoning.helpers import build_ring_net, parametrize_net_kinds


def encode_outcomes(outcomes):
    return make_read_only(np.array([list(map(int, outcome)) for outcome in outcomes], np.int8))


def assert_matches_graph_search(document, rng, query_count, **options):
    engine = DominanceEngine(CPNet.from_dict(document), **options)
    graph = oracle.build_flip_graph(document)
    dominating = {
        outcome: set(graph[outcome]).union(*(nx.descendants(graph, successor) for successor in graph[outcome]))
        for outcome in rng.choices(list(graph), k=6)
    }
    pairs = rng.choices([(better, worse) for worse in dominating for better in graph], k=query_count)
    pairs += [(worse, worse) for worse in dominating]
    better_codes, worse_codes = map(encode_outcomes, zip(*pairs))
    expected = [better in dominating[worse] for better, worse in pairs]
    assert engine.check_pairs(better_codes, worse_codes, Deadline()).tolist() == expected
    for index in range(len(pairs))[-30:]:
        sequence = engine.find_sequence(better_codes[index], worse_codes[index], Deadline())
        assert (sequence is not None) == expected[index]
        if expected[index]:
            path = [tuple(map(str, outcome)) for outcome in sequence]
            assert (path[-1], path[0]) == pairs[index]
            assert len(path) > 1
            assert nx.is_path(graph, path)


@pytest.fixture
def interpreted_kernel(monkeypatch):
    monkeypatch.setattr(jit, "select_implementation", lambda module, *_: module)
    monkeypatch.setattr(jit, "is_compiled", lambda module: False)


@parametrize_net_kinds
def test_check_pairs_compiled_matches_graph_search(partial, cyclic):
    load_search_kernel()
    for seed in range(25):
        rng = random.Random(seed)
        sizes = rng.choice([[2] * 6, [2] * 7, [3, 2, 3, 2, 2], [4, 3, 3], [3, 1, 2, 5]])
        document = oracle.sample_net(rng, sizes, rng.randint(1, 3), partial=partial, cyclic=cyclic)
        assert_matches_graph_search(document, rng, rng.choice([300, 1200]))


@parametrize_net_kinds
def test_check_pairs_one_binary_parent_matches_graph_search(partial, cyclic):
    load_search_kernel()
    for seed in range(40):
        rng = random.Random(seed)
        assert_matches_graph_search(oracle.sample_net(rng, [2] * 6, 1, partial=partial, cyclic=cyclic), rng, 300)


@parametrize_net_kinds
def test_check_pairs_interpreted_matches_graph_search(partial, cyclic, interpreted_kernel):
    for seed in range(8):
        rng = random.Random(seed)
        assert_matches_graph_search(oracle.sample_net(rng, [2, 3, 2, 2], 2, partial=partial, cyclic=cyclic), rng, 40)


@parametrize_net_kinds
def test_check_pairs_without_single_flip_pruning_matches_graph_search(partial, cyclic):
    load_search_kernel()
    for seed in range(10):
        rng = random.Random(seed)
        document = oracle.sample_net(
            rng, rng.choice([[2] * 6, [3, 1, 2, 5]]), rng.randint(1, 3), partial=partial, cyclic=cyclic
        )
        assert_matches_graph_search(document, rng, 1200, single_flip_pruning=False)


def test_engine_without_single_flip_pruning_calls_no_pruning_rule(interpreted_kernel, monkeypatch):
    for name in ("bound_flip_counts", "fix_leaves", "is_binary_forest"):
        monkeypatch.delattr(kernel, name)
    for name in ("prefilter_dominance", "compute_attribute_potentials"):
        monkeypatch.delattr(pruning, name)
    rng = random.Random(0)
    document = oracle.sample_net(rng, [2] * 4, 1)
    assert_matches_graph_search(document, rng, 40, single_flip_pruning=False)
    engine = DominanceEngine(CPNet.from_dict(document), single_flip_pruning=False)
    assert list(engine.compute_attribute_potentials(np.zeros((1, 4), np.int8))) == []


def test_check_pairs_max_undecided_changes_no_other_verdict():
    load_search_kernel()
    (net,) = random_nets(24, 1, 3, seed=1)
    better, worse = np.random.default_rng(0).integers(0, 2, (2, 5000, 24), np.int8)
    expected = get_engine(net).check_pairs(better, worse, Deadline())
    verdicts = get_engine(net).check_pairs(better, worse, Deadline(), max_undecided=50)
    assert (expected != UNDECIDED).all()
    assert 0 < (verdicts == UNDECIDED).sum() <= 50
    assert ((verdicts == expected) | (verdicts == UNDECIDED)).all()


@parametrize_net_kinds
def test_find_sequence_to_any_reaches_a_dominating_candidate(partial, cyclic):
    for seed in range(20):
        rng = random.Random(seed)
        document = oracle.sample_net(rng, [2, 3, 2], 2, partial=partial, cyclic=cyclic)
        graph = oracle.build_flip_graph(document)
        worse, *candidates = rng.sample(list(graph), 4)
        engine = DominanceEngine(CPNet.from_dict(document))
        sequence = engine.find_sequence_to_any(encode_outcomes(candidates), encode_outcomes([worse])[0], Deadline())
        assert (sequence is None) == nx.descendants(graph, worse).isdisjoint(candidates)
        if sequence is not None:
            path = [tuple(map(str, outcome)) for outcome in sequence]
            assert path[0] == worse
            assert path[-1] in candidates
            assert nx.is_path(graph, path)


@parametrize_net_kinds
def test_compute_attribute_potentials_never_fall_along_a_flip(partial, cyclic):
    for seed in range(10):
        document = oracle.sample_net(random.Random(seed), [2, 3, 2, 3], 2, partial=partial, cyclic=cyclic)
        edges = list(oracle.build_flip_graph(document).edges)
        outcomes = encode_outcomes(itertools.chain.from_iterable(edges))
        potentials = dict(DominanceEngine(CPNet.from_dict(document)).compute_attribute_potentials(outcomes))
        assert cyclic or len(potentials) == 4
        for attribute, potential in potentials.items():
            is_flipped = outcomes[::2, attribute] != outcomes[1::2, attribute]
            assert (potential[1::2] - potential[::2] >= is_flipped).all()


def test_get_engine_same_model_returns_same_engine():
    net = build_ring_net(3)
    assert get_engine(net) is get_engine(net)


def test_get_engine_deleted_model_releases_engine():
    engine_reference = weakref.ref(get_engine(build_ring_net(3)))
    assert engine_reference() is None
