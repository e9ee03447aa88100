"""The plots of a backend comparison: problems solved within a given time, and cost and bound over time."""

import io
import itertools
import math
from collections.abc import Mapping, Sequence

from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FormatStrFormatter, MaxNLocator, NullFormatter

from cpsolve.benchmarking.run import Run

_MARKERS = "os^DvPX*"
_FIGURE_INCHES = (7.5, 4.2)
_DOTS_PER_INCH = 150
_LOWER_MARGIN_FACTOR = 0.9
_UPPER_MARGIN_FACTOR = 2
_PANEL_INCHES = (4.2, 3.0)
_LEGEND_INCHES = 2
_MIN_PANEL_COLUMNS = 3


def render_cactus_plot(
    proof_times: Mapping[str, Sequence[float]], problem_count: int, time_limit: float | None, image_format: str
) -> bytes:
    """Return the content of an image file.

    Args:
        proof_times: For each backend, the seconds of the problems that it solved, ascending.
        problem_count: The number of problems, solved or not.
        time_limit: The seconds allowed for each run, drawn as a line.
        image_format: "png", "svg" or "pdf".
    """
    figure = Figure(figsize=_FIGURE_INCHES, layout="constrained")
    axes = figure.add_subplot(xlabel="Problems solved", ylabel="Seconds for each")
    for (backend, times), marker in zip(proof_times.items(), itertools.cycle(_MARKERS)):
        label = f"{backend} ({len(times)} of {problem_count})"
        axes.plot(range(1, len(times) + 1), times, marker=marker, fillstyle="none", label=label)
    plotted_times = list(itertools.chain.from_iterable(proof_times.values()))
    if time_limit and math.isfinite(time_limit):
        axes.axhline(time_limit, color="grey", linestyle="--", label="time limit")
        plotted_times.append(time_limit)
    lowest_exponent = math.floor(math.log10(_LOWER_MARGIN_FACTOR * min(plotted_times, default=1)))
    axes.set_xlim(0.5, max(problem_count, 1) + 0.5)
    axes.set_ylim(10**lowest_exponent, _UPPER_MARGIN_FACTOR * max(plotted_times, default=1))
    axes.set_yscale("log")
    axes.yaxis.set(major_formatter=FormatStrFormatter("%g"), minor_formatter=NullFormatter())
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.grid(alpha=0.3)
    return _render_figure(figure, list(axes.get_lines()), image_format)


def render_trajectory_plot(runs: Sequence[Run], image_format: str) -> bytes:
    """Return an image with a panel for each problem, in which costs are solid lines and lower bounds dashed ones."""
    problems = list(dict.fromkeys(run.problem for run in runs))
    colors = {backend: f"C{index}" for index, backend in enumerate(dict.fromkeys(run.backend for run in runs))}
    panel_count = max(1, len(problems))
    column_count = min(panel_count, max(_MIN_PANEL_COLUMNS, math.isqrt(panel_count)))
    row_count = math.ceil(panel_count / column_count)
    panel_width, panel_height = _PANEL_INCHES
    figure = Figure((column_count * panel_width + _LEGEND_INCHES, row_count * panel_height), layout="constrained")
    panels = {}
    for number, problem in enumerate(problems, 1):
        panels[problem] = figure.add_subplot(row_count, column_count, number, xlabel="Seconds", ylabel="Cost")
        panels[problem].set_title(problem, parse_math=False)
        panels[problem].grid(alpha=0.3)
    for run in runs:
        points = [*run.trajectory, run.trajectory[-1]]
        times = [*(point["seconds"] for point in run.trajectory), run.seconds]
        costs = [math.nan if point["cost"] is None else point["cost"] for point in points]
        bounds = [point["lower_bound"] for point in points]
        color = colors[run.backend]
        panels[run.problem].step(times, costs, where="post", color=color, marker="o", markevery=[-1])
        panels[run.problem].step(times, bounds, where="post", color=color, linestyle="--")
    legend_lines = [Line2D([], [], color=color, label=backend) for backend, color in colors.items()]
    legend_lines.append(Line2D([], [], color="grey", linestyle="--", label="lower bound"))
    return _render_figure(figure, legend_lines, image_format)


def _render_figure(figure: Figure, legend_lines: Sequence[Line2D], image_format: str) -> bytes:
    for text in figure.legend(handles=legend_lines, loc="outside right upper", frameon=False).get_texts():
        text.set_parse_math(False)
    image = io.BytesIO()
    figure.savefig(image, format=image_format, dpi=_DOTS_PER_INCH)
    return image.getvalue()
