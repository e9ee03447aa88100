"""The commands `solve` and `learn`."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer

from cpsolve.cli.console import ExitStatus, exit_with_result, format_table, print_diagnostic, show_progress
from cpsolve.cli.nets import write_output_net
from cpsolve.cli.options import AsJson, BatchOptions, NetOutput, Overwrite
from cpsolve.cli.problem import BackendName, EdgeCost, ProblemOptions, StructureName, StructureOrAuto
from cpsolve.cli.reading import DataFiles, ReadOptions
from cpsolve.errors import InputError, LimitError, UndecidedError
lazy from cpsolve import learning
lazy from cpsolve.io.net_directory import NetDirectory
lazy from cpsolve.io.nets import require_net_suffix, require_representable
lazy from cpsolve.learning import Result
lazy from cpsolve.learning.certificates.writing import list_certificate_files
lazy from cpsolve.learning.groups import list_respondents
lazy from cpsolve.model import Comparisons, CPNet
lazy from cpsolve.runtime.outputs import check_outputs
lazy from cpsolve.utility import fit_completion

Explain = Annotated[bool, typer.Option("--explain", help="Say what all best nets share, and what is left open.")]
_EXIT_STATUSES = {"inconsistent": ExitStatus.NO, "unknown": ExitStatus.UNDECIDED}


class _LearningReport:
    """A result, with the optional analyses by JSON key and the enumerated nets."""

    # A dataclass would evaluate its annotations, and so import the library for `--help`.
    def __init__(self, result: Result) -> None:
        self.result = result
        self.analyses: dict[str, Any] = {}
        self.nets: list[CPNet] = []

    def to_dict(self) -> dict[str, Any]:
        document = self.result.to_dict() | {key: analysis.to_dict() for key, analysis in self.analyses.items()}
        if self.nets:
            document["nets"] = [net.to_dict() for net in self.nets]
        return document

    def __str__(self) -> str:
        net_sections = [f"Net {number}:\n{net}" for number, net in enumerate(self.nets, 1)]
        return "\n\n".join(map(str, [self.result, *self.analyses.values(), *net_sections]))


def run_solve(
    files: DataFiles,
    *,
    structure: StructureName = "acyclic",
    problem: ProblemOptions,
    backend: BackendName = "auto",
    explain: Explain = False,
    nets: Annotated[int | None, typer.Option(metavar="N", min=1, help="List up to N nets that fit.")] = None,
    output: NetOutput = None,
    certificate: Annotated[
        Path | None, typer.Option(metavar="DIRECTORY", help="If no net fits, write a proof for `cpsolve verify`.")
    ] = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
    reading: ReadOptions,
) -> None:
    """Decide whether any net of a class fits every row; if none does, show rows that conflict."""
    inputs = [*files, reading.item_table, *(problem.constraints or ())]
    if certificate:
        check_outputs([output], inputs=inputs, derived=list_certificate_files(certificate), overwrite=overwrite)
    data = _read_data_for_output(files, reading, output, inputs)
    options: dict[str, Any] = {"structure": structure, "backend": backend, **problem.build_keywords(data.attributes)}
    with show_progress("Solving"):
        result = learning.solve(data, certificate=certificate, overwrite=overwrite, **options)
        report = _LearningReport(result)
        if nets and result.net:
            with _tolerate_interruption("the list of nets"):
                report.nets.extend(itertools.islice(learning.fitting_nets(data, **options), nets))
        if explain and result.net:
            _add_explanation(report, backend, problem.time_limit)
    _exit_with_report(report, output, as_json=as_json)


def run_learn(
    files: DataFiles,
    *,
    structure: StructureOrAuto = "auto",
    problem: ProblemOptions,
    edge_cost: EdgeCost = 0,
    backend: BackendName = "auto",
    explain: Explain = False,
    completion: Annotated[
        bool, typer.Option("--completion", help="Fit a utility for `predict`; structure auto always does.")
    ] = False,
    folds: Annotated[int | None, typer.Option(metavar="K", help="Give the accuracy on K held-out folds.")] = None,
    front: Annotated[bool, typer.Option("--front", help="List the least cost for each number of edges.")] = False,
    each: Annotated[bool, typer.Option("--each", help="One net for each --respondent; -o names a directory.")] = False,
    output: NetOutput = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
    reading: ReadOptions,
    batch: BatchOptions,
) -> None:
    """Learn the net that predicts best or, with --structure, the net of that class with the least cost."""
    if (each and explain) or (front and (explain or folds is not None or each or output or completion)):
        raise InputError("--front and --each give several nets, and cannot be combined with options about one")
    inputs = [*files, reading.item_table, *(problem.constraints or ())]
    data = _read_data_for_output(files, reading, None if each else output, inputs)
    options: dict[str, Any] = {"structure": structure, "backend": backend, "edge_cost": edge_cost}
    options |= problem.build_keywords(data.attributes)
    if front:
        _exit_with_front(data, options, as_json=as_json)
    if each:
        if output:
            NetDirectory(output, list_respondents(data)).check_empty(inputs=inputs, overwrite=overwrite)
        with show_progress("Learning") as on_progress:
            segments = learning.learn_each(data, folds=folds, progress=on_progress, **vars(batch), **options)
        try:
            if output:
                segments.write(output, completion=completion, overwrite=overwrite)
        except InputError as error:  # The results are still printed, so that the search is not lost.
            print_diagnostic(error)
            exit_with_result(segments.to_dict, segments.__str__, ExitStatus.BAD_INPUT, as_json=as_json)
        exit_with_result(segments.to_dict, segments.__str__, as_json=as_json)
    with show_progress("Learning") as on_progress:
        result = learning.learn(data, **options)
        if completion and result.net and result.net.completion is None:
            result = replace(result, net=fit_completion(result.net, data, time_limit=problem.time_limit).net)
        report = _LearningReport(result)
        if explain and not result.interrupted:
            _add_explanation(report, backend, problem.time_limit)
        if folds is not None and not result.interrupted:
            with _tolerate_interruption("cross-validation"):
                report.analyses["held_out"] = learning.held_out_accuracy(
                    data, folds=folds, progress=on_progress, **vars(batch), **options
                )
    _exit_with_report(report, output, as_json=as_json)


def _read_data_for_output(
    files: list[Path], reading: ReadOptions, output: Path | None, inputs: list[Path | None]
) -> Comparisons:
    """Read the data, and make sure before the search that its net can be written to `output`."""
    if output:
        require_net_suffix(output)
        check_outputs([output], inputs=inputs)
    data = reading.read(files)
    if output:
        require_representable(data.attributes, output)
    return data


@contextmanager
def _tolerate_interruption(description: str) -> Iterator[None]:
    """Report an optional analysis that a limit or Ctrl-C ended, so that the main result is still printed."""
    try:
        yield
    except (UndecidedError, LimitError, KeyboardInterrupt) as error:
        print_diagnostic(f"{description} was cut short: {str(error) or 'Ctrl-C'}")


def _add_explanation(report: _LearningReport, backend: str, time_limit: float) -> None:
    with _tolerate_interruption("the explanation"):
        report.analyses["explanation"] = learning.explain(report.result, backend=backend, time_limit=time_limit)


def _exit_with_report(report: _LearningReport, output: Path | None, *, as_json: bool) -> NoReturn:
    status = _EXIT_STATUSES.get(report.result.status, ExitStatus.ANSWER)
    if output and report.result.net:
        try:
            write_output_net(report.result.net, output)
        except InputError as error:  # The result is still printed, so that the search is not lost.
            print_diagnostic(error)
            status = ExitStatus.BAD_INPUT
    exit_with_result(report.to_dict, report.__str__, status, as_json=as_json)


def _exit_with_front(data: Comparisons, options: dict[str, Any], *, as_json: bool) -> NoReturn:
    with show_progress("Learning"):
        points = learning.edge_front(data, **options)
    if any(point.interrupted for point in points):
        print_diagnostic("the front was cut short: Ctrl-C")
    rows = ([point.edge_count, point.cost, point.lower_bound, point.status] for point in points)
    exit_with_result(
        lambda: {"front": [point.to_dict() for point in points]},
        lambda: format_table(["edges", "cost", "lower bound", "status"], rows),
        as_json=as_json,
    )
