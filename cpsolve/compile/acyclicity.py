"""Clause encodings of the acyclicity constraint."""

import heapq
import itertools
from collections import defaultdict

from cpsolve.compile.formula import Arc, Formula

# Vertex elimination propagates much better than binary ranks, but its fill-in is cubic in a dense graph.
MAX_ELIMINATION_CLAUSES = 1_500_000
# Fill-in shrinks with the graph, so the remaining vertices are expected to cost a quarter of the current one each.
_FILL_IN_DISCOUNT = 4


def lower_acyclicity(formula: Formula) -> None:
    """Replace `formula.arcs` by clauses, using vertex elimination if it is small enough and binary ranks if not."""
    arcs = formula.arcs
    formula.arcs = []
    variable_count = formula.variables
    clause_count = len(formula.clauses)
    if not _encode_by_vertex_elimination(formula, arcs):
        formula.variables = variable_count
        del formula.clauses[clause_count:]
        _encode_by_binary_ranks(formula, arcs)


class _EliminationGraph:
    """The graph that remains during vertex elimination. The paths that an arc replaces imply its variable."""

    def __init__(self, formula: Formula) -> None:
        self._clauses = formula.clauses
        self._arc_variables: dict[tuple[int, int], int] = defaultdict(formula.add_variable)
        self._predecessors: dict[int, set[int]] = defaultdict(set)
        self.successors: dict[int, set[int]] = defaultdict(set)

    def add_arc(self, tail: int, head: int, *premises: int) -> None:
        """State that `premises` together imply the arc. A self-loop is a cycle, so its premises are forbidden."""
        negated_premises = [-premise for premise in premises]
        if tail == head:
            self._clauses.append(negated_premises)
            return
        self._clauses.append([self._arc_variables[tail, head], *negated_premises])
        self.successors[tail].add(head)
        self._predecessors[head].add(tail)

    def count_fill_in(self, vertex: int) -> int:
        """Return the number of clauses that eliminating `vertex` adds."""
        return len(self._predecessors[vertex]) * len(self.successors[vertex])

    def eliminate_vertex(self, vertex: int) -> None:
        """Connect each predecessor of `vertex` to each successor, and remove it."""
        for tail, head in itertools.product(self._predecessors[vertex], self.successors[vertex]):
            self.add_arc(tail, head, self._arc_variables[tail, vertex], self._arc_variables[vertex, head])
        for tail in self._predecessors[vertex]:
            self.successors[tail].remove(vertex)
        for head in self.successors[vertex]:
            self._predecessors[head].remove(vertex)


def _encode_by_vertex_elimination(formula: Formula, arcs: list[Arc]) -> bool:
    """Eliminate the vertices in minimum fill-in order (Rankooh and Rintanen, 2022).

    Returns:
        False, leaving a partial encoding, if the clause count is expected to exceed `MAX_ELIMINATION_CLAUSES`.
    """
    graph = _EliminationGraph(formula)
    for literal, tail, head in arcs:
        graph.add_arc(tail, head, literal)
    heap = sorted((graph.count_fill_in(vertex), vertex) for vertex in list(graph.successors))
    remaining_clauses = MAX_ELIMINATION_CLAUSES
    while heap:
        queued_fill_in, vertex = heapq.heappop(heap)
        fill_in = graph.count_fill_in(vertex)
        if fill_in > queued_fill_in:
            heapq.heappush(heap, (fill_in, vertex))
            continue
        remaining_clauses -= fill_in
        if remaining_clauses < fill_in * len(heap) // _FILL_IN_DISCOUNT:
            return False
        graph.eliminate_vertex(vertex)
    return True


def _encode_by_binary_ranks(formula: Formula, arcs: list[Arc]) -> None:
    """Give each vertex a binary number, most significant bit first, that increases along every present arc."""
    vertices = {arc.tail for arc in arcs} | {arc.head for arc in arcs}
    bit_count = len(vertices).bit_length()
    rank_bits: dict[int, list[int]] = defaultdict(lambda: [formula.add_variable() for _ in range(bit_count)])
    for literal, tail, head in arcs:
        is_less = literal  # Implies that the tail's remaining bits are less than the head's.
        for tail_bit, head_bit in zip(rank_bits[tail], rank_bits[head]):
            is_suffix_less = formula.add_variable()
            formula.clauses += [
                [-is_less, -tail_bit, head_bit],
                [-is_less, -tail_bit, is_suffix_less],
                [-is_less, head_bit, is_suffix_less],
            ]
            is_less = is_suffix_less
        formula.clauses.append([-is_less])
