"""The Pareto front of cost against the number of edges, by the epsilon-constraint method."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from cpsolve.errors import InfeasibleError, InputError, reject_unknown_options
from cpsolve.learning.api import learn
from cpsolve.learning.options import ConstraintFiles, LearningOptions, NamedEdges, is_auto_structure
from cpsolve.learning.result import Result
from cpsolve.model import Comparisons
from cpsolve.runtime.deadline import Deadline

_FIRST_POINT_TIME_FRACTION = 0.25
_POINT_TIME_MULTIPLIER = 2  # A later point gets this multiple of an equal share of the remaining time.


@reject_unknown_options
def edge_front(
    data: Comparisons,
    structure: str = "acyclic",
    semantics: str = "weak",
    *,
    max_parents: int | None = None,
    max_children: int | None = None,
    max_tables: int | None = None,
    max_edges: int | None = None,
    partial: bool = False,
    required_edges: NamedEdges = (),
    forbidden_edges: NamedEdges = (),
    constraints: ConstraintFiles = (),
    edge_cost: float | None = 0,
    backend: str = "auto",
    time_limit: float | None = 60,
    seed: int = 0,
) -> list[Result]:
    """Compute the Pareto front of cost against edge count: the best net for each count at which the cost falls.

    Args:
        data: The comparisons.
        structure: "separable", "chain", "tree", "polytree", "singly-connected" or "acyclic".
        semantics: "weak", "strong" or "implicative".
        max_parents: The maximum number of parents of an attribute, or None for no bound.
        max_children: The maximum number of children of an attribute, or None for no bound.
        max_tables: The maximum number of attributes with a rule, or None for no bound. It requires `partial`.
        max_edges: The maximum number of edges, or None for no bound.
        partial: Whether CPT rows may be partial orders. It requires implicative semantics.
        required_edges: The (parent, child) pairs of names that every net must have.
        forbidden_edges: The (parent, child) pairs of names that no net may have.
        constraints: The paths of ASP files that restrict the nets further.
        edge_cost: Must be 0, because the front covers every trade-off.
        backend: The solver, or "auto".
        time_limit: Seconds for all points together, or None for no limit.
        seed: The seed of the searches.

    Returns:
        Results of `learn`, by ascending edge count and descending cost. Each status refers to that result's own
        `max_edges`. After Ctrl-C, the points found so far are returned with `interrupted` set.

    Raises:
        InputError: An argument is invalid.
        InfeasibleError: The class has no net.
        UndecidedError: `time_limit` expired before a net that meets the `constraints` was found.

    Example:
        >>> data = Comparisons.from_arrays(better=[[0, 0], [1, 1]], worse=[[0, 1], [1, 0]], weights=[3, 2])
        >>> [(len(point.net.edges), point.cost) for point in edge_front(data)]
        [(0, 2), (1, 0)]
    """
    keywords: dict[str, Any] = {
        "max_parents": max_parents,
        "max_children": max_children,
        "max_tables": max_tables,
        "max_edges": max_edges,
        "partial": partial,
        "required_edges": required_edges,
        "forbidden_edges": forbidden_edges,
        "constraints": constraints,
        "edge_cost": edge_cost,
        "backend": backend,
        "seed": seed,
    }
    if LearningOptions.from_keywords(keywords).edge_cost:
        raise InputError(
            f"the front covers every trade-off between cost and edges, so it takes no edge_cost={edge_cost}"
        )
    structure = "acyclic" if is_auto_structure(structure) else structure
    deadline = Deadline(time_limit)
    point = learn(data, structure, semantics, time_limit=deadline.remaining * _FIRST_POINT_TIME_FRACTION, **keywords)
    points = [point]
    while point.edge_count > 0 and not point.interrupted:
        keywords["max_edges"] = point.edge_count - 1
        time_fraction = min(1, _POINT_TIME_MULTIPLIER / (point.edge_count + 1))
        try:
            point = learn(data, structure, semantics, time_limit=deadline.remaining * time_fraction, **keywords)
        except InfeasibleError:
            break
        points.append(point)
    if point.interrupted:
        points = [replace(result, interrupted=True) for result in points]
    return _remove_dominated_points(reversed(points))


def _remove_dominated_points(points: Iterable[Result]) -> list[Result]:
    """Return the `points`, given by ascending edge count, that cost less than all earlier ones."""
    front: list[Result] = []
    for point in points:
        if not front or (point.cost or 0) < (front[-1].cost or 0):
            front.append(point)
    return front
