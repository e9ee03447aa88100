"""The general exact method: CEGAR on an encoding of the CPTs, for any comparisons."""

from dataclasses import dataclass

import numpy as np

from cpsolve.learning.evaluation import EvaluatedNet
from cpsolve.learning.problem import LearningProblem
from cpsolve.learning.state import SearchState, Verdict
from cpsolve.learning.step import TimeCap
from cpsolve.learning.strategies.base import Strategy
from cpsolve.learning.strategies.initial_net import initialize_incumbent
from cpsolve.learning.strategies.unsat_core import SubsetCheck
from cpsolve.runtime.deadline import Deadline
lazy from cpsolve.learning.encodings.builders import build_lazy_encoding, build_slot_encoding
lazy from cpsolve.learning.encodings.cpt_slots import estimate_cpt_rules
lazy from cpsolve.learning.encodings.encoding import Encoding
lazy from cpsolve.learning.strategies.cegar import CegarLoop

_MAX_SCANNED_COMPARISONS = 50_000


@dataclass(frozen=True, kw_only=True)
class EncodingLimits:
    """The size limits of an encoding.

    Attributes:
        max_cpt_rows: Every flip looks up every row of its CPT, so explicit CPTs pay only up to this length.
        max_cpt_rules: The most ground rules for explicit CPTs.
        max_initial_for_decision: The most comparisons that are encoded before the first solver call of a decision.
        max_initial_for_optimization: The same for an optimization.
        max_initial_cells: A further limit on those comparisons, times the number of attributes.
    """

    max_cpt_rows: int
    max_cpt_rules: int
    max_initial_for_decision: int
    max_initial_for_optimization: int
    max_initial_cells: int

    def count_affordable_slots(self, problem: LearningProblem) -> int:
        """Return the most parents, up to the bound of the class, for which CPTs can be explicit."""
        max_domain_size = max(problem.attributes.sizes, default=1)
        for slot_count in range(1, problem.hypothesis_class.parent_bound + 1):
            is_too_long = slot_count > 1 and max_domain_size**slot_count > self.max_cpt_rows
            if is_too_long or estimate_cpt_rules(problem, slot_count) > self.max_cpt_rules:
                return slot_count - 1
        return problem.hypothesis_class.parent_bound


class CptSolver(Strategy):
    """Runs a `CegarLoop` over explicit CPTs if they are within `limits`, and otherwise over lazy CPTs.

    Args:
        solver_name: The backend.
        limits: The size limits of the encoding.
        max_parents: If set, only nets with this many parents are searched, so that nothing is proved about the class.
        tie_cap: The time for breaking ties with the same solver; None leaves the ties to later steps.
        encode_all_initially: Whether comparisons whose first encoding is only a relaxation are encoded initially too.
    """

    def __init__(
        self,
        solver_name: str,
        limits: EncodingLimits,
        *,
        max_parents: int | None = None,
        tie_cap: TimeCap | None = None,
        encode_all_initially: bool = False,
    ) -> None:
        self.name = f"cegar[{solver_name}]" if max_parents is None else f"cegar[{solver_name}, parents<={max_parents}]"
        self._solver_name = solver_name
        self._limits = limits
        self._max_parents = max_parents
        self._tie_cap = tie_cap
        self._encodes_all_initially = encode_all_initially
        self._loop: CegarLoop | None = None

    def run(self, state: SearchState, deadline: Deadline) -> None:
        """Decide or optimize. After a core the solver stays open, for `get_incremental_check`."""
        if not state.is_decision:
            initialize_incumbent(state, state.overall_deadline)
        deadline.check()
        encoding = self._build_encoding(state.problem)
        self._encode_initial_comparisons(encoding, state, deadline)
        self._loop = CegarLoop(encoding, self._solver_name, state.log, minimize=not state.is_decision)
        try:
            if state.is_decision:
                _record_verdict(state, self._loop.decide(deadline))
            else:
                self._loop.minimize_cost(state, deadline)
            if self._tie_cap and state.break_ties and state.is_finished and state.solution is not None:
                self._loop.break_ties(state, state.overall_deadline if state.is_decision else deadline, self._tie_cap)
        finally:
            if not (state.is_decision and state.core is not None):
                self.close()

    def get_incremental_check(self) -> SubsetCheck | None:
        """Return the decision procedure for subsets of the comparisons, if this strategy has found a core."""
        loop = self._loop
        return None if loop is None else lambda indices, deadline: loop.decide(deadline, indices)

    def close(self) -> None:
        """Release the solver."""
        if self._loop is not None:
            self._loop.close()
            self._loop = None

    def _build_encoding(self, problem: LearningProblem) -> Encoding:
        if self._max_parents is not None:
            return build_slot_encoding(problem, self._max_parents)
        slot_count = self._limits.count_affordable_slots(problem)
        covers_class = slot_count == problem.hypothesis_class.parent_bound
        is_affordable = covers_class and estimate_cpt_rules(problem, slot_count) <= self._limits.max_cpt_rules
        if is_affordable or problem.requires_explicit_cpts:
            return build_slot_encoding(problem, slot_count)
        return build_lazy_encoding(problem)

    def _encode_initial_comparisons(self, encoding: Encoding, state: SearchState, deadline: Deadline) -> None:
        """Encode the nearest comparisons that need no search to be stated, which saves refinements."""
        problem = state.problem
        limits = self._limits
        semantics = problem.semantics
        if len(problem.comparisons) > _MAX_SCANNED_COMPARISONS:
            semantics = problem.select_comparisons(np.arange(_MAX_SCANNED_COMPARISONS)).semantics
        encodes_all = problem.is_separable or self._encodes_all_initially
        indices = np.flatnonzero(semantics.is_swap | semantics.expected_dominance | encodes_all)
        indices = indices[np.argsort(semantics.hamming_distances[indices], kind="stable")]
        max_count = limits.max_initial_for_decision if state.is_decision else limits.max_initial_for_optimization
        max_count = min(max_count, limits.max_initial_cells // max(1, len(problem.attributes)))
        for index in indices[:max_count].tolist():
            deadline.check()
            encoding.add_direct_constraints([index])


def _record_verdict(state: SearchState, verdict: Verdict) -> None:
    if verdict.core is not None:
        state.record_core(verdict.core)
    elif verdict.net is not None:
        state.submit_evaluated(EvaluatedNet.from_violations(state.problem, verdict.net, np.zeros(0, int)))
