"""The command `predict`."""

import dataclasses
import os
from pathlib import Path
from typing import Annotated

import typer

from cpsolve.cli.console import ExitStatus, exit_with_result, show_progress
from cpsolve.cli.options import AsJson, NetFile, TimeLimit
from cpsolve.cli.reading import ReadOptions
from cpsolve.errors import InputError, add_error_location
lazy from cpsolve import io, utility
lazy from cpsolve.io.nets import require_net_suffix
lazy from cpsolve.model import Comparisons, CPNet
lazy from cpsolve.runtime.outputs import check_outputs


def run_predict(
    net_file: NetFile,
    pairs: Annotated[
        list[str] | None,
        typer.Argument(metavar="[FIRST SECOND | DATA...]", help="Two outcomes like main=meat,wine=red, or data files."),
    ] = None,
    *,
    fit: Annotated[
        list[Path] | None, typer.Option(metavar="DATA", help="First fit a completion to this file; may be repeated.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write the net and its completion.")
    ] = None,
    time_limit: TimeLimit = 60,
    as_json: AsJson = False,
    reading: ReadOptions,
) -> None:
    """Say which of two outcomes is preferred, or predict every row of a file and give the accuracy."""
    pairs = pairs or []
    data_files = [Path(text) for text in pairs if not _is_outcome(text)]
    if output:
        if require_net_suffix(output) == ".xml":
            raise InputError(f"{output}: XML has no completion; write .cpnet or .json")
        # The net's own file may be replaced, since that only adds the completion.
        check_outputs([output], inputs=[*(fit or ()), *data_files, reading.item_table])
    net = io.read_net(net_file)
    if not pairs and not (fit and output):
        raise InputError("give two outcomes or a data file to predict, or --fit DATA -o FILE to save a completion")
    if fit:
        net = utility.fit_completion(net, _read_data_for_net(fit, net, reading), time_limit=time_limit).net
    if output:
        io.write_net(net, output)
    if not pairs:
        exit_with_result(net.to_dict, lambda: f"Wrote the net and its completion to {output}", as_json=as_json)
    if len(data_files) == len(pairs):
        data = _read_data_for_net(data_files, net, reading)
        with show_progress("Predicting"):
            predictions = utility.predict(net, data, time_limit=time_limit)
        exit_with_result(predictions.to_dict, predictions.__str__, as_json=as_json)
    if len(pairs) != 2:
        raise InputError(f"a pair has two outcomes, not {len(pairs)}; put quotes around an outcome that has spaces")
    first, second = map(io.parse_outcome, pairs)
    prediction = utility.predict(net, first, second, time_limit=time_limit)
    status = ExitStatus.ANSWER if prediction.entailed or prediction.margin is not None else ExitStatus.UNDECIDED
    exit_with_result(prediction.to_dict, prediction.__str__, status, as_json=as_json)


def _is_outcome(text: str) -> bool:
    return "=" in text and not os.path.exists(text)  # noqa: PTH110 (Path.exists raises on a long text)


def _read_data_for_net(paths: list[Path], net: CPNet, reading: ReadOptions) -> Comparisons:
    """Read comparisons coded for `net`, whose numeric attributes are the default of --lower and --higher."""
    declares_directions = any(path.name.lower().endswith((".json", ".json.gz")) for path in paths)
    if not (reading.lower or reading.higher or declares_directions):
        directions = net.attributes.numeric
        reading = dataclasses.replace(
            reading,
            lower=[name for name, direction in directions.items() if direction == "lower"],
            higher=[name for name, direction in directions.items() if direction == "higher"],
        )
    data = reading.read(paths)
    with add_error_location(", ".join(map(str, paths))):
        return data.align_to(net.attributes)
