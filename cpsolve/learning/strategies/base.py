"""The interface of a learning algorithm."""

from abc import ABC, abstractmethod

from cpsolve.learning.problem import LearningProblem
from cpsolve.learning.state import SearchState
from cpsolve.runtime.deadline import Deadline


class Strategy(ABC):
    """One algorithm that submits nets, bounds or cores to a `SearchState`.

    An instance serves one schedule, so it may keep its state between steps.
    """

    name: str
    """The name of its steps in the log."""

    def supports(self, problem: LearningProblem) -> bool:
        """Return whether the algorithm is correct for `problem`. The schedule decides whether it is worthwhile."""
        return True

    @abstractmethod
    def run(self, state: SearchState, deadline: Deadline) -> None:
        """Work on `state.problem` until `deadline`, at which it may raise DeadlineExceededError."""

    def close(self) -> None:  # noqa: B027 (most strategies hold no resources)
        """Release what was kept for later steps. It is called when the schedule ends, possibly more than once."""
