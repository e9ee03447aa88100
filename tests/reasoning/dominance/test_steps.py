import itertools
import random

import networkx as nx
import numpy as np
import pytest

from cpsolve.algorithms.bitsets import iter_set_bits
from cpsolve.model import CPNet
from cpsolve.reasoning.dominance import DominanceEngine, step_graph_kernel
from cpsolve.runtime import jit
from tests import oracle
from tests.reasoning.helpers import parametrize_net_kinds


def iter_cases(partial, cyclic):
    """Yield engines, each with its flip graph by brute force and its outcomes in lexicographic order."""
    for seed in range(6):
        rng = random.Random(seed)
        document = oracle.sample_net(
            rng, rng.choice([[2] * 4, [3, 1, 4], [2, 3, 2]]), 2, partial=partial, cyclic=cyclic
        )
        graph = nx.relabel_nodes(oracle.build_flip_graph(document), lambda outcome: tuple(map(int, outcome)))
        yield DominanceEngine(CPNet.from_dict(document)), graph, sorted(graph)


@parametrize_net_kinds
def test_iter_successors_matches_brute_force(partial, cyclic):
    for engine, graph, outcomes in iter_cases(partial, cyclic):
        for outcome in outcomes:
            assert sorted(engine.iter_successors(np.array(outcome))) == sorted(graph[outcome])
            expected = [successor for successor in sorted(graph[outcome]) if successor[0] != outcome[0]]
            assert list(engine.iter_successors(outcome, [0])) == expected


@parametrize_net_kinds
def test_flip_predicates_match_brute_force(partial, cyclic):
    for engine, graph, outcomes in iter_cases(partial, cyclic):
        for attribute, domain_size in enumerate(engine.domain_sizes):
            mask = engine.mask_flips(np.array(outcomes), attribute)
            conditions = list(engine.iter_step_conditions(attribute))
            for outcome, flags in zip(outcomes, mask.tolist()):
                flipped = [(*outcome[:attribute], value, *outcome[attribute + 1 :]) for value in range(domain_size)]
                expected = [graph.has_edge(outcome, successor) for successor in flipped]
                assert flags == expected
                assert [engine.is_improving_flip(outcome, attribute, value) for value in range(domain_size)] == expected
                assert any(set(condition) <= set(enumerate(outcome)) for condition in conditions) == any(expected)


@pytest.mark.parametrize("is_compiled", [False, True])
@parametrize_net_kinds
def test_build_step_graph_preserves_reachability(partial, cyclic, is_compiled, monkeypatch):
    implementation = jit.get_compiled_module(step_graph_kernel) if is_compiled else step_graph_kernel
    monkeypatch.setattr(jit, "select_implementation", lambda *_: implementation)
    for engine, graph, outcomes in iter_cases(partial, cyclic):
        offsets, targets = engine.build_step_graph()
        reduced = nx.DiGraph()
        for outcome, (start, end) in zip(outcomes, itertools.pairwise(offsets), strict=True):
            reduced.add_edges_from((outcome, outcomes[target]) for target in targets[start:end])
        assert len(targets) == len(reduced.edges)
        assert set(reduced.edges) <= set(graph.edges)
        assert set(nx.transitive_closure(reduced).edges) == set(nx.transitive_closure(graph).edges)


def test_build_step_graph_attribute_subset_numbers_its_own_outcomes():
    net = CPNet.from_rules({"x1": [0, 1], "x2": [0, 1, 2]}, [("x1", {}, [0, 1]), ("x2", {}, [2, 1, 0])])
    offsets, targets = DominanceEngine(net).build_step_graph([1])
    assert offsets.tolist() == [0, 1, 2, 2]
    assert targets.tolist() == [1, 2]


@parametrize_net_kinds
def test_iter_step_bitsets_matches_brute_force(partial, cyclic):
    for engine, graph, outcomes in iter_cases(partial, cyclic):
        bitsets = engine.iter_step_bitsets(range(len(engine.domain_sizes)))
        edges = {
            (outcomes[index], outcomes[index + change])
            for change, sources in bitsets
            for index in iter_set_bits(sources)
        }
        assert edges == set(graph.edges)
