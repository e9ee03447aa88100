"""The command `distance`."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any
lazy import csv
lazy import io

import typer
lazy import numpy as np

from cpsolve.cli.console import ExitStatus, exit_with_result, format_table, show_progress
from cpsolve.cli.options import AsJson, BatchOptions, Seed
from cpsolve.errors import InputError
lazy from cpsolve.distances.api import nearest_neighbours
lazy from cpsolve.distances.measurement import DistanceMeasurement
lazy from cpsolve.io import read_net
lazy from cpsolve.runtime.atomic_write import write_atomically
lazy from cpsolve.runtime.outputs import check_outputs

_FORMULA_PREFIXES = ("=", "+", "-", "@", "\t", "\r")


@dataclass
class DistanceOptions:
    """The options that `distance` passes to `DistanceMeasurement`."""

    method: Annotated[str, typer.Option(help="auto, exact, sampled, icpd or neural.")] = "auto"
    p: Annotated[float, typer.Option("--p", "-p", help="The penalty of a pair that only one net orders.")] = 0.5
    seed: Seed = 0
    samples: Annotated[int, typer.Option(help="Ordered pairs to sample for each net.")] = 4000
    time_limit: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="For sampling; by default 10 for each net.")
    ] = None
    weights: Annotated[Path | None, typer.Option(metavar="FILE", help="A model from `cpsolve train`.")] = None


def run_distance(
    paths: Annotated[list[Path], typer.Argument(metavar="NET...", help="Net files, or directories of .cpnet files.")],
    *,
    nearest: Annotated[int | None, typer.Option(min=1, metavar="K", help="List each net's K closest others.")] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write the matrix as CSV.")
    ] = None,
    as_json: AsJson = False,
    options: DistanceOptions,
    batch: BatchOptions,
) -> None:
    """Measure the Kendall tau distance between two nets, or between each two of many."""
    net_paths = [net_path for path in paths for net_path in _list_net_files(path)]
    min_net_count = (nearest or 1) + 1
    if len(net_paths) < min_net_count:
        raise InputError(f"give at least {min_net_count} nets, not {len(net_paths)}")
    if output and output.suffix.lower() != ".csv":
        raise InputError(f"--output must end in .csv, not {output}")
    check_outputs([output], inputs=[*net_paths, options.weights])
    names = [str(path) for path in net_paths]
    nets = [read_net(path) for path in net_paths]
    is_single_pair = len(nets) == 2 and nearest is None and output is None
    with show_progress("Measuring") as progress:
        measurement = DistanceMeasurement(nets, **asdict(options), **asdict(batch), labels=names, progress=progress)
        result = measurement.compute_pair() if is_single_pair else measurement.compute_matrix()
    if isinstance(result, np.ndarray):
        _report_matrix(measurement, result, nearest, output, as_json=as_json)
    else:
        status = ExitStatus.UNDECIDED if result.is_vague else ExitStatus.ANSWER
        exit_with_result(result.to_dict, result.__str__, status, as_json=as_json)


def _list_net_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    net_paths = sorted(path.glob("[!.]*.cpnet"))
    if not net_paths:
        raise InputError(f"{path}: this directory has no .cpnet file")
    return net_paths


def _report_matrix(
    measurement: DistanceMeasurement, matrix: np.ndarray, nearest: int | None, output: Path | None, *, as_json: bool
) -> None:
    names = measurement.labels
    neighbors = None if nearest is None else nearest_neighbours(matrix, nearest).tolist()
    if output:
        _write_matrix(names, matrix, output)

    def build_document() -> dict[str, Any]:
        return {
            "method": measurement.method,
            "p": measurement.penalty,
            "nets": names,
            "matrix": matrix.tolist(),
            "nearest": neighbors,
        }

    def format_text() -> str:
        if neighbors:
            body = _format_neighbors(names, matrix, neighbors)
        else:
            body = f"wrote {output}" if output else _format_matrix(names, matrix)
        return f"distances ({measurement.method})\n{body}"

    exit_with_result(build_document, format_text, as_json=as_json)


def _format_neighbors(names: list[str], matrix: np.ndarray, neighbors: list[list[int]]) -> str:
    rows = (
        [names[index], names[neighbor], float(matrix[index, neighbor])]
        for index, net_neighbors in enumerate(neighbors)
        for neighbor in net_neighbors
    )
    return format_table(["net", "neighbour", "distance"], rows)


def _format_matrix(names: list[str], matrix: np.ndarray) -> str:
    numbers = range(1, len(names) + 1)
    rows = ([number, name, *(f"{value:.3f}" for value in row)] for number, name, row in zip(numbers, names, matrix))
    return format_table(["", "net", *map(str, numbers)], rows)


def _write_matrix(names: list[str], matrix: np.ndarray, path: Path) -> None:
    # The prefix names the same file, and stops a spreadsheet from evaluating the name.
    names = [f"./{name}" if name.startswith(_FORMULA_PREFIXES) else name for name in names]
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    writer.writerow(["net", *names])
    writer.writerows([name, *row.tolist()] for name, row in zip(names, matrix))
    write_atomically(path, buffer.getvalue())
