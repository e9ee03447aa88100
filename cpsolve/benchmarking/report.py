"""The report of a backend comparison: its runs, their agreement check, and their summaries and files."""

import json
import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any

lazy import pandas as pd

from cpsolve.benchmarking.run import Run, TrajectoryPoint
from cpsolve.benchmarking.scores import VIRTUAL_BEST, BackendScore, compute_backend_scores, compute_virtual_best_times
from cpsolve.errors import BackendError, require_extra
from cpsolve.io.text import get_output_suffix
from cpsolve.runtime.atomic_write import PathLike, write_atomically
from cpsolve.runtime.outputs import require_writable
lazy from cpsolve.benchmarking.plots import render_cactus_plot, render_trajectory_plot
lazy from cpsolve.io.tabular.delimited import escape_formula

_PLOT_SUFFIXES = (".png", ".svg", ".pdf")
_RELATIVE_COST_TOLERANCE = 1e-6  # Fractional weights may have been rounded.
_SUMMARY_DECIMALS = 6
_RUN_FIELDS_BY_HEADING = {
    "cost": "cost",
    "bound": "lower_bound",
    "seconds": "seconds",
    "compile": "compile_seconds",
    "solve": "solve_seconds",
    "variables": "variables",
    "constraints": "constraints",
    "peak MB": "peak_mb",
}


@dataclass(frozen=True, repr=False)
class BackendReport:
    """The result of `compare_backends`. Printing it shows the medians for each problem and backend.

    Attributes:
        runs: One run for each problem, repeat and backend.
        time_limit: The seconds allowed for each run.
        interrupted: Whether Ctrl-C prevented some runs.

    Example:
        >>> runs = [Run("tea", "solve", "sat", 0, "inconsistent", 0.1), Run("tea", "solve", "asp", 0, "unknown", 5)]
        >>> BackendReport(runs, time_limit=5).compute_proof_times()
        {'sat': [0.1], 'asp': []}
    """

    runs: list[Run]
    time_limit: float | None
    interrupted: bool = False

    @property
    def disagreements(self) -> list[str]:
        """A message for each run that failed the independent check, and each problem with contradictory runs."""
        messages = [f"{run.problem}: {run.backend} is wrong: {run.note}" for run in self.runs if run.status == "wrong"]
        for (problem,), runs in self._group_runs("problem").items():
            strongest = max(runs, key=lambda run: run.claimed_lower_bound)
            cheapest = min(runs, key=lambda run: run.claimed_upper_bound)
            if _exceeds_cost(strongest.claimed_lower_bound, cheapest.claimed_upper_bound):
                messages.append(f"{problem}: {strongest.describe()}, but {cheapest.describe()}")
        return list(dict.fromkeys(messages))

    @property
    def problem_count(self) -> int:
        """The number of problems with at least one run."""
        return len(self._group_runs("problem"))

    def summarize(self) -> list[dict[str, Any]]:
        """Return one row for each problem and backend, with the medians over its repeats."""
        rows = []
        for (problem, backend), runs in self._group_runs("problem", "backend").items():
            row = {"problem": problem, "backend": backend, "status": _format_statuses(runs)}
            for heading, field_name in _RUN_FIELDS_BY_HEADING.items():
                row[heading] = _compute_median(getattr(run, field_name) for run in runs)
            rows.append(row)
        return rows

    def compute_proof_times(self) -> dict[str, list[float]]:
        """Return for each backend the ascending median times of the problems that most of its repeats solved."""
        medians: dict[str, list[float]] = {run.backend: [] for run in self.runs}
        for (_, backend), runs in self._group_runs("problem", "backend").items():
            medians[backend].append(statistics.median(run.seconds if run.is_proved else math.inf for run in runs))
        return {backend: sorted(filter(math.isfinite, times)) for backend, times in medians.items()}

    def compute_scores(self) -> list[BackendScore]:
        """Return the PAR-2 score of each backend, and last that of the virtual best solver.

        Only the problems that every backend has run count. A proof that another run's net refutes is not a solution.
        """
        return compute_backend_scores(self._compute_median_times(), self.time_limit)

    def to_dict(self) -> dict[str, Any]:
        """Return the fields, the `disagreements` and the scores as JSON-compatible values."""
        time_limit = None if self.time_limit == math.inf else self.time_limit
        scores = list(map(asdict, self.compute_scores()))
        return asdict(self) | {"time_limit": time_limit, "disagreements": self.disagreements, "scores": scores}

    def to_frame(self) -> pd.DataFrame:
        """Return a data frame with one row for each run, and a column for each field but `trajectory`."""
        columns = [field.name for field in fields(Run) if field.name != "trajectory"]
        frame = pd.DataFrame(map(vars, self.runs), columns=columns)
        return frame.astype({"variables": "Int64", "constraints": "Int64"})

    def to_trajectory_frame(self) -> pd.DataFrame:
        """Return a data frame with one row for each improvement of a run's cost or lower bound."""
        rows = [
            [run.problem, run.backend, run.repeat, *point.values()] for run in self.runs for point in run.trajectory
        ]
        return pd.DataFrame(rows, columns=["problem", "backend", "repeat", *TrajectoryPoint.__annotations__])

    def write(self, path: PathLike) -> None:
        """Write all runs, or a cactus plot, atomically.

        Args:
            path: A `.csv` or `.json` file for the runs, or a `.png`, `.svg` or `.pdf` file for the plot.

        Raises:
            InputError: The suffix is unknown, or the file cannot be written.
            MissingExtraError: A plot is requested without the `plot` extra.
        """
        suffix = require_report_path(path)
        content: str | bytes
        if suffix in _PLOT_SUFFIXES:
            proof_times = self.compute_proof_times()
            if len(proof_times) > 1:
                best_times = compute_virtual_best_times(self._compute_median_times())
                proof_times[VIRTUAL_BEST] = sorted(filter(math.isfinite, best_times))
            content = render_cactus_plot(proof_times, self.problem_count, self.time_limit, suffix[1:])
        elif suffix == ".csv":
            content = _format_csv(self.to_frame())
        else:
            content = json.dumps(self.to_dict(), indent=1) + "\n"
        write_atomically(path, content)

    def write_trajectories(self, path: PathLike) -> None:
        """Write the cost and the lower bound over time, atomically.

        Args:
            path: A `.csv` file for all runs, or a `.png`, `.svg` or `.pdf` file for a plot of the first repeats.

        Raises:
            InputError: The suffix is unknown, or the file cannot be written.
            MissingExtraError: A plot is requested without the `plot` extra.
        """
        suffix = require_trajectory_path(path)
        if suffix == ".csv":
            write_atomically(path, _format_csv(self.to_trajectory_frame()))
        else:
            runs = [run for run in self.runs if run.trajectory and run.repeat == 0]
            write_atomically(path, render_trajectory_plot(runs, suffix[1:]))

    def _compute_median_times(self) -> dict[str, list[float]]:
        """Return for each backend its median seconds on the problems that all have run; infinite if unsolved."""
        times_by_backend: dict[str, list[float]] = {run.backend: [] for run in self.runs}
        for runs in self._group_runs("problem").values():
            min_cost = min(run.claimed_upper_bound for run in runs)
            repeats = defaultdict(list)
            for run in runs:
                is_solved = run.is_proved and not _exceeds_cost(run.claimed_lower_bound, min_cost)
                repeats[run.backend].append(run.seconds if is_solved else math.inf)
            if len(repeats) == len(times_by_backend):
                for backend, times in repeats.items():
                    times_by_backend[backend].append(statistics.median(times))
        return times_by_backend

    def _group_runs(self, *field_names: str) -> dict[tuple[Any, ...], list[Run]]:
        groups = defaultdict(list)
        for run in self.runs:
            groups[tuple(getattr(run, name) for name in field_names)].append(run)
        return dict(groups)

    def __str__(self) -> str:
        return pd.DataFrame(self.summarize()).to_string(index=False, na_rep="-", float_format="{:.6g}".format)

    def __repr__(self) -> str:
        return f"<BackendReport: {len(self.runs)} runs, {len(self.disagreements)} disagreements>"


class DisagreementError(BackendError):
    """Backends gave answers that cannot all be correct.

    Attributes:
        report: All runs, with the `disagreements`.
    """

    def __init__(self, report: BackendReport) -> None:
        super().__init__(report)
        self.report = report

    def __str__(self) -> str:
        return "THE BACKENDS DISAGREE. " + "; ".join(self.report.disagreements)


def require_report_path(path: PathLike) -> str:
    """Return the suffix of `path`, or raise the error that writing a report there would raise after the runs."""
    return _require_output_path(path, (".csv", ".json", *_PLOT_SUFFIXES), "runs")


def require_trajectory_path(path: PathLike) -> str:
    """Return the suffix of `path`, or raise the error that writing trajectories there would raise after the runs."""
    return _require_output_path(path, (".csv", *_PLOT_SUFFIXES), "trajectories")


def _require_output_path(path: PathLike, suffixes: Sequence[str], content_name: str) -> str:
    suffix = get_output_suffix(path, suffixes, content_name)
    require_writable(path)
    if suffix in _PLOT_SUFFIXES:
        with require_extra("plot", "a plot"):
            import matplotlib  # noqa: F401
    return suffix


def _format_csv(frame: pd.DataFrame) -> str:
    for name in frame.columns.intersection(["problem", "backend", "ran", "note"]):
        frame[name] = frame[name].map(escape_formula)
    return frame.to_csv(index=False, lineterminator="\n")


def _exceeds_cost(lower_bound: float, cost: float) -> bool:
    is_exact = float(lower_bound).is_integer() and float(cost).is_integer()
    return lower_bound > (cost if is_exact else cost * (1 + _RELATIVE_COST_TOLERANCE))


def _format_statuses(runs: Sequence[Run]) -> str:
    counts = Counter(run.status for run in runs)
    if len(counts) == 1:
        return runs[0].status
    return ", ".join(f"{count} {status}" for status, count in counts.items())


def _compute_median(values: Iterable[float | None]) -> float | None:
    measured = [value for value in values if value is not None]
    return round(statistics.median_high(measured), _SUMMARY_DECIMALS) if measured else None
