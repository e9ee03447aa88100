"""The CPT part with one row for each context that a flip refers to (net/cpt_sparse.lp)."""

from collections import defaultdict

import numpy as np

from cpsolve.algorithms.arrays import find_unique_rows
from cpsolve.compile.program import ProgramBuilder
from cpsolve.learning.encodings.answer_set import AnswerSet
from cpsolve.learning.encodings.cpt_slots import include_order_template
from cpsolve.learning.encodings.flips import EMPTY_CONTEXT_ID, FlipVariables
from cpsolve.learning.encodings.graph import GraphPart
from cpsolve.learning.encodings.partial_cpts import build_dense_cpt, minimize_parent_set
from cpsolve.learning.problem import LearningProblem
from cpsolve.model import ConditionalPreferenceTable, CPNet

# A row's ID is its context's ID. Spare rows, whose contexts the solver chooses, count down from this one.
FIRST_SPARE_ROW_ID = EMPTY_CONTEXT_ID - 1


def count_spare_rows(problem: LearningProblem, allowed_edges: np.ndarray, attribute: int) -> int:
    """Return the number of spare rows that suffices for every net of the class.

    Each witnessed parent takes two. For user constraints, each ordered value pair takes one more in which it is
    preferred, and in a partial net another in which it is not.
    """
    row_count = 2 * len(_list_witnessed_parents(problem, allowed_edges, attribute))
    if problem.user_constraints:
        domain_size = problem.attributes.sizes[attribute]
        rows_per_pair = 2 if problem.hypothesis_class.partial else 1
        row_count += rows_per_pair * domain_size * (domain_size - 1)
    return row_count


def _list_witnessed_parents(problem: LearningProblem, allowed_edges: np.ndarray, attribute: int) -> list[int]:
    """Return the parents whose arcs must not be redundant, because required edges or user constraints observe them."""
    if problem.user_constraints:
        return np.flatnonzero(allowed_edges[:, attribute]).tolist()
    return sorted(parent for parent, child in problem.hypothesis_class.required_edges if child == attribute)


class SparseCpts:
    """CPTs with any number of parents. The size is quadratic in the number of contexts.

    The template has no step part, so `program` must not be incremental.
    """

    def __init__(
        self, program: ProgramBuilder, problem: LearningProblem, graph: GraphPart, flips: FlipVariables
    ) -> None:
        self._attributes = problem.attributes
        self._flips = flips
        program.include_template("net/cpt_sparse")
        include_order_template(program, problem.hypothesis_class)
        program.watch("picks", 4)
        first_outcome = (0,) * len(problem.attributes)
        for attribute in problem.attributes.flippable:
            flips.declare_flip(first_outcome, attribute, 1)  # Every CPT needs a default row.
            spare_count = count_spare_rows(problem, graph.allowed_edges, attribute)
            spare_ids = range(FIRST_SPARE_ROW_ID, FIRST_SPARE_ROW_ID - spare_count, -1)
            for row_id in spare_ids:
                program.add_fact("spare_row", attribute, row_id)
            witnessed_parents = _list_witnessed_parents(problem, graph.allowed_edges, attribute)
            for parent, row_id, other_row_id in zip(witnessed_parents, spare_ids[::2], spare_ids[1::2]):
                program.add_fact("witness_rows", parent, attribute, row_id, other_row_id)

    def decode_net(self, answer_set: AnswerSet) -> CPNet:
        """Return the net of `answer_set`. Contexts without a row repeat the attribute's first row."""
        attributes = self._attributes
        contexts = self._collect_contexts(answer_set)
        rows = {}
        for attribute, contexts_by_id in contexts.items():
            domain_size = attributes.sizes[attribute]
            rows[attribute] = {row_id: np.zeros((domain_size, domain_size), bool) for row_id in contexts_by_id}
        for attribute, row_id, better, worse in answer_set.get_arguments("prefers"):
            if row_id in rows[attribute]:  # A spare row has no context if the attribute can have no parent.
                rows[attribute][row_id][better, worse] = True
        parent_sets = answer_set.list_parent_sets(len(attributes))
        tables = [ConditionalPreferenceTable.empty(domain_size) for domain_size in attributes.sizes]
        for attribute, contexts_by_id in contexts.items():
            context_matrix = np.array(list(contexts_by_id.values()))
            row_matrices = np.array(list(rows[attribute].values()))
            tables[attribute] = self._build_cpt(attribute, parent_sets[attribute], context_matrix, row_matrices)
        return CPNet(attributes, tables)

    def add_tie_break_facts(self) -> None:
        """Add nothing: exported programs have no tie-breaking."""

    def _collect_contexts(self, answer_set: AnswerSet) -> dict[int, dict[int, list[int]]]:
        """Return `contexts[attribute][row_id]`, a value for every attribute."""
        attribute_count = len(self._attributes)
        contexts: dict[int, dict[int, list[int]]] = defaultdict(dict)
        for (attribute, context), row_id in self._flips.context_ids.items():
            contexts[attribute][row_id] = list(context) or [0] * attribute_count
        for attribute, row_id, parent, value in answer_set.get_arguments("picks"):
            contexts[attribute].setdefault(row_id, [0] * attribute_count)[parent] = value
        return contexts

    def _build_cpt(
        self, attribute: int, arc_parents: list[int], contexts: np.ndarray, rows: np.ndarray
    ) -> ConditionalPreferenceTable:
        """Build a CPT from `contexts` (row_count, attribute_count) and `rows` (row_count, domain_size, domain_size)."""
        flat_rows = rows.reshape(len(rows), -1)

        def determines_rows(parents: list[int]) -> bool:
            groups = find_unique_rows(contexts[:, parents])
            return bool((flat_rows == flat_rows[groups.first_indices[groups.group_indices]]).all())

        parents = minimize_parent_set(arc_parents, determines_rows)
        return build_dense_cpt(self._attributes, attribute, parents, zip(contexts[:, parents].tolist(), rows), rows[0])
