"""The independent check of a feedback set that a strategy has found on a graph of its own."""

import numpy as np

from cpsolve.errors import BackendError
from cpsolve.learning.evaluation import EvaluatedNet
from cpsolve.learning.state import SearchState
from cpsolve.model import CPNet
from cpsolve.reasoning.feedback_set import find_comparison_cycles
from cpsolve.runtime.deadline import Deadline

_CHECK_GRACE_SECONDS = 0.5


def submit_feedback_set(state: SearchState, net: CPNet, is_removed: np.ndarray, *, is_exact: bool = False) -> None:
    """Submit `net` once the dominance engine confirms that it satisfies the comparisons that are not removed.

    Raises:
        BackendError: If those comparisons have a cycle.
        DeadlineExceededError: If the time limit of the whole search ends the check.
    """
    problem = state.problem
    deadline = Deadline(state.overall_deadline.remaining + _CHECK_GRACE_SECONDS)
    if find_comparison_cycles(net, problem.comparisons.subset(~is_removed), deadline, 1):
        raise BackendError("the search returned a feedback set, but the independent check found a remaining cycle")
    state.submit_evaluated(EvaluatedNet.from_violations(problem, net, np.flatnonzero(is_removed), is_exact=is_exact))
