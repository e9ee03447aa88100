import itertools

import pytest

from cpsolve.compile import acyclicity
from cpsolve.compile.formula import Arc, Formula
from tests.compile.projection import list_projected_models

DEFAULT_MAX_CLAUSES = acyclicity.MAX_ELIMINATION_CLAUSES


def count_acyclic_subgraphs(endpoints):
    arcs = [Arc(literal, tail, head) for literal, (tail, head) in enumerate(endpoints, 1)]
    formula = Formula(len(arcs), arcs=arcs)
    acyclicity.lower_acyclicity(formula)
    return len(list_projected_models(formula, len(arcs)))


@pytest.mark.parametrize("max_clauses", [DEFAULT_MAX_CLAUSES, 10, 0], ids=["elimination", "fallback", "ranks"])
@pytest.mark.parametrize(("vertex_count", "expected"), [(2, 3), (3, 25), (4, 543)])
def test_lower_acyclicity_complete_digraph_has_one_model_per_dag(max_clauses, vertex_count, expected, monkeypatch):
    monkeypatch.setattr(acyclicity, "MAX_ELIMINATION_CLAUSES", max_clauses)
    assert count_acyclic_subgraphs(itertools.permutations(range(vertex_count), 2)) == expected


@pytest.mark.parametrize("max_clauses", [DEFAULT_MAX_CLAUSES, -1], ids=["elimination", "ranks"])
def test_lower_acyclicity_ring_with_self_loop_and_parallel_arc_excludes_cycles(max_clauses, monkeypatch):
    monkeypatch.setattr(acyclicity, "MAX_ELIMINATION_CLAUSES", max_clauses)
    ring = [(vertex, (vertex + 1) % 8) for vertex in range(8)]
    assert count_acyclic_subgraphs([*ring, (0, 1), (3, 3)]) == 2**9 - 3
