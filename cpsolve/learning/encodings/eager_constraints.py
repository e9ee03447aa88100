"""Encodings that state every comparison at once, for an external solver that cannot request more constraints."""

import numpy as np

from cpsolve.compile.program import ProgramBuilder
from cpsolve.learning.encodings import encoding_size
from cpsolve.learning.encodings.comparison_constraints import ComparisonConstraints
from cpsolve.learning.encodings.cpt_slots import SlotCpts
from cpsolve.learning.encodings.cpt_sparse import SparseCpts
from cpsolve.learning.encodings.eager_cycles import ComparisonGraphAcyclicity, FlipGraphAcyclicity
from cpsolve.learning.encodings.eager_paths import (
    DirectConstraints,
    EagerConstraints,
    PathConstraints,
    RelaxedConstraints,
    SharedParts,
)
from cpsolve.learning.encodings.encoding import Encoding
from cpsolve.learning.encodings.flips import FlipVariables
from cpsolve.learning.encodings.graph import GraphPart
from cpsolve.learning.encodings.objective import Objective
from cpsolve.learning.encodings.user_predicates import add_user_constraints
from cpsolve.learning.problem import LearningProblem
from cpsolve.runtime.deadline import Deadline

type EagerEncoding = Encoding[SlotCpts | SparseCpts]


class EagerEncodingBuilder:
    """Selects the smallest CPT part and semantics part for `problem`. Only `build_encoding` allocates them.

    Args:
        problem: The problem to encode.
        relax: Whether to use a relaxation of polynomial size if the direct constraints are not exact.

    Attributes:
        is_complete: False if the encoding is a relaxation.
        rule_count: The approximate number of ground rules.
    """

    def __init__(self, problem: LearningProblem, *, relax: bool) -> None:
        self._problem = problem
        self._allowed_edges = problem.hypothesis_class.compute_allowed_edges()
        is_direct = self._find_direct_comparisons()
        self.is_complete = not relax or bool(is_direct.all())
        self._constraints = self._select_constraints(is_direct) if self.is_complete else [RelaxedConstraints(problem)]
        context_counts = [sum(counts) for counts in zip(*(part.context_counts for part in self._constraints))]
        slot_rule_count = encoding_size.estimate_slot_cpt_rules(problem, self._allowed_edges, context_counts)
        sparse_rule_count = encoding_size.estimate_sparse_cpt_rules(problem, self._allowed_edges, context_counts)
        self._uses_sparse_cpts = sparse_rule_count < slot_rule_count and bool(self._allowed_edges.any())
        self.rule_count = (
            encoding_size.estimate_graph_rules(problem, self._allowed_edges, is_relaxed=not self.is_complete)
            + min(slot_rule_count, sparse_rule_count)
            + sum(part.rule_count for part in self._constraints)
        )

    def build_encoding(self, deadline: Deadline) -> tuple[EagerEncoding, FlipVariables]:
        """Return the encoding, whose program has a single part and no objective yet, and its flip variables."""
        problem = self._problem
        hypothesis_class = problem.hypothesis_class
        program = ProgramBuilder(incremental=False)
        graph = GraphPart(program, hypothesis_class, self._allowed_edges)
        objective = Objective(program, problem, graph)
        flips = FlipVariables(program, hypothesis_class, self._allowed_edges)
        comparisons = ComparisonConstraints(program, objective)
        cpts: SlotCpts | SparseCpts
        if self._uses_sparse_cpts:
            cpts = SparseCpts(program, problem, graph, flips)
        else:
            cpts = SlotCpts(program, problem, graph, hypothesis_class.parent_bound, minimal=False)
            program.watch("improves", 1)  # For the variable map. In sparse CPTs, prefers/4 has the same meaning.
        add_user_constraints(program, problem, graph)
        for constraints in self._constraints:
            constraints.add_to(SharedParts(program, graph, flips, comparisons), deadline)
        return Encoding(problem, program, graph, objective, cpts, lazy_constraints=None, covers_class=True), flips

    def _find_direct_comparisons(self) -> np.ndarray:
        """Return for each comparison whether its direct flipping sequence decides it."""
        semantics = self._problem.semantics
        if semantics.has_cycle_constraints:
            return np.zeros(len(self._problem.comparisons), bool)
        return semantics.is_swap | (not self._allowed_edges.any())

    def _select_constraints(self, is_direct: np.ndarray) -> list[EagerConstraints]:
        problem = self._problem
        if problem.semantics.has_cycle_constraints:
            methods: list[EagerConstraints] = [FlipGraphAcyclicity(problem)]
            if not self._allowed_edges.any():
                methods.append(ComparisonGraphAcyclicity(problem))
            return [min(methods, key=lambda method: method.rule_count)]
        constraints: list[EagerConstraints] = [DirectConstraints(problem, np.flatnonzero(is_direct))]
        if not is_direct.all():
            constraints.append(PathConstraints(problem, np.flatnonzero(~is_direct)))
        return constraints
