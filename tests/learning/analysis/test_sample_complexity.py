import math

import networkx as nx
import numpy as np
import pytest

from cpsolve import Comparisons, CPNet, InputError, examples_needed, solve, vc_dimension

# All four swaps of two binary attributes.
BETTER = np.array([[0, 0], [0, 0], [1, 0], [0, 1]])
WORSE = np.array([[1, 0], [0, 1], [1, 1], [1, 1]])


def is_shattered(swap_count):
    for labels in np.ndindex((2,) * swap_count):
        data = Comparisons.from_arrays(BETTER[:swap_count], WORSE[:swap_count], labels)
        if solve(data, semantics="implicative", forbidden_edges=[("x2", "x1")]).status != "consistent":
            return False
    return True


def test_vc_dimension_one_edge_equals_largest_shattered_set():
    dimension = vc_dimension(nx.DiGraph([("x1", "x2")]))
    assert is_shattered(dimension)
    assert not is_shattered(dimension + 1)


def test_vc_dimension_net_equals_that_of_its_graph():
    net = solve(Comparisons.from_arrays(better=[[0, 0], [1, 1]], worse=[[0, 1], [1, 0]])).net
    assert vc_dimension(net) == vc_dimension(net.graph) == 3


@pytest.mark.parametrize(
    ("graph", "message"),
    [(CPNet.from_rules({"size": ["s", "m", "l"]}, []), "'size' has 3 values"), (nx.Graph(), "DiGraph, not Graph")],
)
def test_vc_dimension_unsupported_argument_raises(graph, message):
    with pytest.raises(InputError, match=message):
        vc_dimension(graph)


def test_examples_needed_valid_arguments_follows_equation():
    assert examples_needed(10, 0.25, 0.5) == math.ceil(8 * (20 * math.log(24) + math.log(4)))


@pytest.mark.parametrize(
    ("arguments", "name"), [((10, 1, 0.5), "epsilon"), ((10, 0.1, 0), "delta"), ((-1, 0.1, 0.5), "dimension")]
)
def test_examples_needed_argument_out_of_range_raises(arguments, name):
    with pytest.raises(InputError, match=name):
        examples_needed(*arguments)
