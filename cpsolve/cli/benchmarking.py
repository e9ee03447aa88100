"""The command `compare`."""

from pathlib import Path
from typing import Annotated

import typer

from cpsolve.cli.arguments import split_lists
from cpsolve.cli.console import ExitStatus, exit_with_result, format_table, print_diagnostic, show_progress
from cpsolve.cli.options import AsJson
from cpsolve.cli.problem import EdgeCost, ProblemOptions, StructureName
from cpsolve.cli.reading import ReadOptions
from cpsolve.errors import InputError
lazy from cpsolve.backends.registry import COMMAND, PORTFOLIO, available_backends, parse_backend_family
lazy from cpsolve.benchmarking import FAMILIES, BackendReport, DisagreementError, Task, compare_backends, family_tasks
lazy from cpsolve.benchmarking.report import require_report_path, require_trajectory_path
lazy from cpsolve.runtime.outputs import check_outputs

_DECIMAL_PLACES = {"seconds": 3, "compile": 3, "solve": 3, "peak MB": None}


def run_compare(
    files: Annotated[list[Path] | None, typer.Argument(metavar="[DATA]...", help="Each file is a problem.")] = None,
    *,
    family: Annotated[
        list[str] | None, typer.Option(metavar="NAMES", help="Built-in families, as weak,chain, or all.")
    ] = None,
    sizes: Annotated[
        list[str] | None, typer.Option(metavar="NUMBERS", help="The families' numbers of attributes, as 6,9.")
    ] = None,
    backends: Annotated[
        list[str] | None,
        typer.Option("--backends", "--backend", metavar="NAMES", help="By default sat,cpsat,asp,auto."),
    ] = None,
    repeats: Annotated[int, typer.Option(metavar="N", help="Run each this often; the table has medians.")] = 1,
    question: Annotated[str, typer.Option(metavar="NAME", help="What to ask of the files: learn or solve.")] = "learn",
    structure: StructureName = "acyclic",
    problem: ProblemOptions,
    edge_cost: EdgeCost = 0,
    outputs: Annotated[
        list[Path] | None,
        typer.Option(
            "--output",
            "-o",
            "--plot",
            metavar="FILE",
            help="Write all runs (.csv, .json) or a cactus plot (.png, .svg, .pdf); may be repeated.",
        ),
    ] = None,
    trajectories: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write cost and bound over time (.csv, .png, .svg, .pdf).")
    ] = None,
    workers: Annotated[int, typer.Option(help="Runs at a time; more than one disturbs the timings.")] = 1,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Spread the runs over a Dask cluster.")
    ] = None,
    as_json: AsJson = False,
    reading: ReadOptions,
) -> None:
    """Run problems on several backends under one time limit. Exit status 1 says that they disagree."""
    files = files or []
    outputs = outputs or []
    family_names = split_lists(family)
    if not (files or family_names):
        raise InputError(f"give files of comparisons, or --family with any of {', '.join(FAMILIES)}, or all")
    if sizes and not family_names:
        raise InputError("--sizes goes with --family")
    trajectory_outputs = [trajectories] if trajectories else []
    check_outputs([*outputs, *trajectory_outputs], inputs=[*files, reading.item_table, *(problem.constraints or ())])
    for output in outputs:
        require_report_path(output)
    for output in trajectory_outputs:
        require_trajectory_path(output)
    tasks = []
    for file in files:
        data = reading.read([file])
        tasks.append(Task(str(file), data, question, problem.build_keywords(data.attributes)))
    for name in FAMILIES if "all" in family_names else family_names:
        tasks += family_tasks(name, _parse_sizes(sizes) or None, problem.seed)
    if trajectories and all(task.question == "solve" for task in tasks):
        raise InputError("--trajectories needs a problem whose question is learn; solve has no cost or bound")
    options = problem.build_keywords(tasks[-1].data.attributes)
    options |= {"edge_cost": edge_cost, "repeats": repeats, "workers": workers, "scheduler": scheduler}
    if backend_names := _split_backends(backends or []):
        options["backends"] = backend_names
    try:
        with show_progress("Comparing") as on_progress:
            report = compare_backends(tasks, structure, progress=on_progress, **options)
        status = ExitStatus.INTERRUPTED if report.interrupted else ExitStatus.ANSWER
    except DisagreementError as error:
        print_diagnostic(error)
        report = error.report
        status = ExitStatus.NO
    if report.runs:
        for output in outputs:
            report.write(output)
        for output in trajectory_outputs:
            report.write_trajectories(output)
    exit_with_result(report.to_dict, lambda: _format_report(report), status, as_json=as_json)


def _split_backends(texts: list[str]) -> list[str]:
    """Split `texts` at commas. In a solver's options, only a comma that precedes the name of a backend separates."""
    names: list[str] = []
    for text in texts:
        has_options = False
        for piece in text.split(","):
            family = parse_backend_family(piece.strip())
            if has_options and family not in ("auto", PORTFOLIO, COMMAND, *available_backends()):
                names[-1] += f",{piece}"
            elif piece.strip():
                names.append(piece)
                has_options = family == COMMAND or " " in piece.strip()
    return [name.strip() for name in names]


def _parse_sizes(texts: list[str] | None) -> list[int]:
    entries = split_lists(texts)
    for entry in entries:
        if not entry.isdecimal():
            raise InputError(f"--sizes takes whole numbers, not {entry!r}")
    return list(map(int, entries))


def _format_report(report: BackendReport) -> str:
    rows = report.summarize()
    if not rows:
        return "Interrupted before any run was finished."
    for row in rows:
        row |= {name: round(row[name], places) for name, places in _DECIMAL_PLACES.items() if row[name]}
    lines = [format_table(list(rows[0]), [list(row.values()) for row in rows]), ""]
    for backend, times in report.compute_proof_times().items():
        total_time = f" in {sum(times):.3g} s" if times else ""
        lines.append(f"{backend} settled {len(times)} of {report.problem_count}{total_time}.")
    score_rows = []
    for score in report.compute_scores():
        par2 = None if score.par2 is None else round(score.par2, _DECIMAL_PLACES["seconds"])
        score_rows.append([score.backend, score.solved_count, par2, score.best_count])
    if score_rows:
        lines += ["", format_table(["backend", "solved", "PAR-2", "fastest"], score_rows)]
    lines += dict.fromkeys(f"{run.problem}, {run.backend}: {run.note}" for run in report.runs if run.note)
    if report.interrupted:
        lines.append("Interrupted, so some runs are missing.")
    return "\n".join(lines)
