from dataclasses import replace

import pytest

from cpsolve import Comparisons, InfeasibleError, InputError, edge_front, learn
from cpsolve.learning.analysis import pareto
from tests.learning.brute import generate_problem

# x2 and x3 each depend on x1. Their edges save 2 and 1.
TWO_CHILDREN = Comparisons.from_arrays(
    better=[[0, 0, 0], [1, 1, 0], [0, 0, 0], [1, 0, 1]],
    worse=[[0, 1, 0], [1, 0, 0], [0, 0, 1], [1, 0, 0]],
    weights=[3, 2, 3, 1],
)


def list_points(front):
    return [(result.edge_count, result.cost) for result in front]


@pytest.mark.parametrize("seed", range(40))
def test_edge_front_random_problem_equals_brute_force(seed):
    problem = generate_problem(seed + 4000).drop_options("edge_cost", "required_edges")
    points = {(len(member.graph.edges), problem.compute_objective(member)) for member in problem.list_class_members()}

    def is_dominated(point):
        return any(other[0] <= point[0] and other[1] <= point[1] for other in points - {point})

    front = edge_front(problem.data, **problem.options)
    assert list_points(front) == sorted(point for point in points if not is_dominated(point))
    assert {result.status for result in front} == {"optimal"}


def test_edge_front_required_edges_apply_to_every_point():
    front = edge_front(TWO_CHILDREN, required_edges=[("x1", "x3")])
    assert list_points(front) == [(1, 2), (2, 0)]


def test_edge_front_no_time_limit_returns_whole_front():
    assert list_points(edge_front(TWO_CHILDREN, "auto", time_limit=None)) == [(0, 3), (1, 1), (2, 0)]


def test_edge_front_interrupted_search_marks_points_so_far(monkeypatch):
    def learn_until_interrupt(*arguments, **options):
        return replace(learn(*arguments, **options), interrupted=options["max_edges"] == 1)

    monkeypatch.setattr(pareto, "learn", learn_until_interrupt)
    front = edge_front(TWO_CHILDREN)
    assert [(result.edge_count, result.interrupted) for result in front] == [(1, True), (2, True)]


def test_edge_front_empty_class_raises():
    with pytest.raises(InfeasibleError, match="required edges"):
        edge_front(TWO_CHILDREN, "separable", required_edges=[("x1", "x2")])


@pytest.mark.parametrize(
    ("options", "message"), [({"edge_cost": 1}, "takes no edge_cost"), ({"max_edge": 1}, "did you mean 'max_edges'")]
)
def test_edge_front_invalid_option_raises(options, message):
    with pytest.raises(InputError, match=message):
        edge_front(TWO_CHILDREN, **options)
