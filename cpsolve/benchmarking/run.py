"""The measurements of one problem on one backend."""

import math
from dataclasses import dataclass, field
from typing import TypedDict


class TrajectoryPoint(TypedDict):
    """The best cost, or None before the first net, and the lower bound, at `seconds` after the start of a run."""

    seconds: float
    cost: float | None
    lower_bound: float


@dataclass(frozen=True)
class Run:
    """The measurements of one problem on one backend.

    Attributes:
        problem: The name of the task.
        question: "learn" or "solve".
        backend: The requested backend.
        repeat: The index of the repetition.
        status: The status from `solve` or `learn`, or "infeasible", "refused", "crashed", "killed" or "wrong".
        seconds: The duration of the whole call.
        cost: The cost of the net, including any edge cost.
        lower_bound: The proved lower bound on `cost`.
        compile_seconds: The time for grounding, translating and loading.
        solve_seconds: The time for searching.
        variables: The number of variables or atoms in the largest program that a solver received.
        constraints: The number of constraints or rules in that program.
        peak_mb: The peak memory of the process, in megabytes.
        ran: The methods that were used.
        note: The cause of a failure.
        trajectory: For "learn", a point for each improvement of the cost or the lower bound.

    Example:
        >>> Run("dinner", "learn", "sat", 0, "optimal", seconds=0.1, cost=2, lower_bound=2).describe()
        'sat says optimal with cost 2'
    """

    problem: str
    question: str
    backend: str
    repeat: int
    status: str
    seconds: float
    cost: float | None = None
    lower_bound: float | None = None
    compile_seconds: float | None = None
    solve_seconds: float | None = None
    variables: int | None = None
    constraints: int | None = None
    peak_mb: float | None = None
    ran: str = ""
    note: str = ""
    trajectory: list[TrajectoryPoint] = field(default_factory=list, repr=False, hash=False)

    @property
    def is_proved(self) -> bool:
        """Whether the run ended with a definite answer."""
        return self.status in ("consistent", "inconsistent", "optimal", "infeasible")

    @property
    def claimed_lower_bound(self) -> float:
        """The lower bound on the optimal cost that this run implies; infinite if it claims that there is no net."""
        return math.inf if self.status in ("inconsistent", "infeasible") else self.lower_bound or 0

    @property
    def claimed_upper_bound(self) -> float:
        """The upper bound on the optimal cost that this run implies; infinite if it found no net."""
        return math.inf if self.cost is None or self.claimed_lower_bound == math.inf else self.cost

    def describe(self) -> str:
        """Return the backend, the status and the costs as a clause."""
        description = f"{self.backend} says {self.status}"
        if self.status in ("optimal", "feasible"):
            description += f" with cost {self.cost}"
        if self.status == "feasible":
            description += f" and lower bound {self.lower_bound}"
        return description
