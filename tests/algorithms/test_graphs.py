import itertools

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cpsolve.algorithms import graphs


@pytest.fixture(params=range(12))
def graph(request):
    """A random graph on 10 vertices, acyclic for two thirds of the seeds."""
    seed = request.param
    adjacency = np.random.default_rng(seed).random((10, 10)) < 0.08 + 0.015 * seed
    np.fill_diagonal(adjacency, val=False)
    return nx.DiGraph(np.triu(adjacency) if seed % 3 else adjacency)


def list_parents(graph):
    return [sorted(graph.predecessors(vertex)) for vertex in graph]


def test_sort_topologically_random_graph_agrees_with_networkx(graph):
    order = graphs.sort_topologically(list_parents(graph))
    assert (order is not None) == nx.is_directed_acyclic_graph(graph)
    assert order is None or all(order.index(parent) < order.index(child) for parent, child in graph.edges)


def test_is_polytree_random_graph_agrees_with_networkx(graph):
    assert graphs.is_polytree(list_parents(graph)) == nx.is_forest(graph)


def test_find_ancestor_closure_random_graph_agrees_with_networkx(graph):
    assert set(graphs.find_ancestor_closure(list_parents(graph), [9])) == nx.ancestors(graph, 9) | {9}


def test_compute_transitive_closure_random_graph_agrees_with_networkx(graph):
    expected = nx.to_numpy_array(nx.transitive_closure(graph), dtype=bool)
    assert np.array_equal(graphs.compute_transitive_closure(nx.to_numpy_array(graph, dtype=bool)), expected)


@given(st.integers(1, 20), st.integers(0, 1000))
def test_compute_transitive_closure_batch_equals_reachability(size, seed):
    relations = np.random.default_rng(seed).random((2, size, size)) < 1.5 / size
    for relation, closed in zip(relations, graphs.compute_transitive_closure(relations)):
        expected = nx.transitive_closure(nx.DiGraph(relation))
        assert set(map(tuple, np.argwhere(closed).tolist())) == set(expected.edges)


def test_graph_predicates_all_graphs_of_four_agree_with_networkx():
    pairs = list(itertools.combinations(range(4), 2))
    for directions in itertools.product((0, 1, -1), repeat=len(pairs)):
        graph = nx.empty_graph(4, nx.DiGraph)
        graph.add_edges_from(pair[::direction] for pair, direction in zip(pairs, directions) if direction)
        parents = [sorted(graph.predecessors(vertex)) for vertex in range(4)]
        order = graphs.sort_topologically(parents)
        assert (order is not None) == nx.is_directed_acyclic_graph(graph)
        if order is not None:
            assert all(order.index(a) < order.index(b) for a, b in graph.edges)
            paths = max(len(list(nx.all_simple_paths(graph, *ends))) for ends in itertools.permutations(range(4), 2))
            assert graphs.is_singly_connected(parents, order) == (paths <= 1)
            assert graphs.is_polytree(parents) == nx.is_forest(graph)
