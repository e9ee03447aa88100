"""The scores of solver competitions: solved problems, PAR-2, and the virtual best solver."""

import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

VIRTUAL_BEST = "virtual best"
_PENALTY_FACTOR = 2


@dataclass(frozen=True)
class BackendScore:
    """The performance of one backend, or of the virtual best solver, on all problems.

    Attributes:
        backend: The backend's name, or "virtual best".
        solved_count: The number of problems with a proof.
        par2: The mean seconds for a problem, where an unsolved one counts as twice the time limit. It is None if
            there is an unsolved problem and no limit.
        best_count: The number of problems on which no backend was faster.
    """

    backend: str
    solved_count: int
    par2: float | None
    best_count: int


def compute_virtual_best_times(times_by_backend: Mapping[str, Sequence[float]]) -> list[float]:
    """Return for each problem the time of the fastest backend."""
    return [min(times) for times in zip(*times_by_backend.values())]


def compute_backend_scores(
    times_by_backend: Mapping[str, Sequence[float]], time_limit: float | None
) -> list[BackendScore]:
    """Return the score of each backend, and last that of the virtual best solver.

    Args:
        times_by_backend: For each backend the seconds of the same problems, infinite for those that it did not solve.
        time_limit: The seconds allowed for each run.
    """
    best_times = compute_virtual_best_times(times_by_backend)
    if not best_times:
        return []
    penalty = math.inf if time_limit is None else _PENALTY_FACTOR * time_limit
    scores = []
    for backend, times in [*times_by_backend.items(), (VIRTUAL_BEST, best_times)]:
        par2 = statistics.fmean(seconds if math.isfinite(seconds) else penalty for seconds in times)
        solved_count = sum(map(math.isfinite, times))
        best_count = sum(math.isfinite(seconds) and seconds == best for seconds, best in zip(times, best_times))
        scores.append(BackendScore(backend, solved_count, par2 if math.isfinite(par2) else None, best_count))
    return scores
