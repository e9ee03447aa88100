"""The strategy that decides weak or strong consistency by backtracking in topological order."""

import logging
import math

import numpy as np

from cpsolve.learning.evaluation import EvaluatedNet
from cpsolve.learning.problem import LearningProblem
from cpsolve.learning.state import SearchState
from cpsolve.learning.strategies.base import Strategy
from cpsolve.runtime.deadline import Deadline
lazy from cpsolve.learning.strategies.topological_search import arrays, kernel
lazy from cpsolve.runtime.jit import select_implementation

logger = logging.getLogger(__name__)

MAX_PARENTS = 3  # Every CPT of a parent set is enumerated, and four parents have 65,536.
MAX_TABLE_CELLS = 2**21
MAX_COMPARISONS = 20_000  # Each node scans all queries, so only the nearest are used.
MAX_REJECTED_NETS = 30
_COMPILED_WORK_PER_CALL = 2_000_000
_INTERPRETED_WORK_PER_CALL = 10_000


class TopologicalSearch(Strategy):
    """Enumerates the binary nets that satisfy each comparison individually, as the module `kernel` describes.

    It refutes noisy comparisons without swaps, on which clause learning stalls. The kernel knows only the allowed edges
    and the parent bound, and no cycles of comparisons, so its nets are checked. The strategy gives up if many fail.

    Args:
        max_work: It also gives up once the number of nodes times the number of comparisons exceeds this.
    """

    name = "topological_search"

    def __init__(self, max_work: float = math.inf) -> None:
        self._max_work = max_work
        self._last_call_seconds = 0.0

    def supports(self, problem: LearningProblem) -> bool:
        """Return whether all comparisons forbid dominance, in a class of small binary nets with few parents."""
        attributes = problem.attributes
        parent_bound = problem.hypothesis_class.parent_bound
        return (
            0 < parent_bound <= MAX_PARENTS
            and set(attributes.sizes) == {2}
            and not (attributes.context or problem.hypothesis_class.partial or problem.is_constrained)
            and not problem.semantics.expected_dominance.any()
            and arrays.count_table_cells(len(attributes), parent_bound) <= MAX_TABLE_CELLS
        )

    def run(self, state: SearchState, deadline: Deadline) -> None:
        """Submit a net that satisfies all comparisons, or record a core."""
        problem = state.problem
        semantics = problem.semantics
        indices = np.flatnonzero(~semantics.is_query_always_false & (semantics.hamming_distances > 0))
        indices = indices[np.argsort(semantics.hamming_distances[indices], kind="stable")[:MAX_COMPARISONS]]
        parent_bound = problem.hypothesis_class.parent_bound
        instance = arrays.build_instance(semantics.sources[indices], semantics.targets[indices], parent_bound)
        stack = arrays.create_stack(instance, problem.hypothesis_class.compute_allowed_edges())
        state.log.record_method(self.name)
        try:
            for rejected_count in range(MAX_REJECTED_NETS):
                status = self._find_next_net(instance, stack, deadline)
                if status == kernel.PAUSED:
                    return
                if status == kernel.EXHAUSTED:
                    # A net may have been rejected because of any comparison.
                    all_indices = np.arange(len(problem.comparisons))
                    state.record_core(all_indices if rejected_count else np.sort(indices[stack.is_used > 0]))
                    return
                net = arrays.decode_net(problem.attributes, instance, stack)
                if net in problem.hypothesis_class and semantics.is_satisfied_by(net, deadline):
                    state.submit_evaluated(EvaluatedNet.from_violations(problem, net, np.zeros(0, int)))
                    return
        finally:
            logger.debug("%s visited %d nodes", self.name, stack.counters[1])

    def _find_next_net(self, instance: arrays.Instance, stack: arrays.Stack, deadline: Deadline) -> int:
        """Search in calls that are short enough for `deadline` and Ctrl-C, and return the kernel's last status."""
        query_count = max(1, len(instance.sources))
        status = kernel.PAUSED
        while status == kernel.PAUSED and stack.counters[1] * query_count <= self._max_work:
            deadline.check()
            # The length of the search is unknown, so the last call stands in for the estimate.
            implementation = select_implementation(kernel, self._last_call_seconds, deadline)
            work = _INTERPRETED_WORK_PER_CALL if implementation is kernel else _COMPILED_WORK_PER_CALL
            stopwatch = Deadline()
            status = implementation.search_nets(instance, stack, 1 + work // query_count)
            self._last_call_seconds = stopwatch.elapsed
        return status
