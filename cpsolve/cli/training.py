"""The command `train`."""

from dataclasses import asdict, dataclass
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from cpsolve.cli.console import exit_with_result, show_progress
from cpsolve.cli.options import AsJson, BatchOptions, Seed
from cpsolve.errors import InputError
lazy from cpsolve.distances.neural.experiment import train_cpmetric
lazy from cpsolve.distances.neural.training import train_probe_model
lazy from cpsolve.model.validation import validate_choice
lazy from cpsolve.runtime.outputs import check_outputs


class NeuralModelName(StrEnum):
    """The values of `--model`."""

    PROBE = "probe"
    CPMETRIC = "cpmetric"


@dataclass
class CPMetricOptions:
    """The options that only `--model cpmetric` takes. None keeps the default of `train_cpmetric`."""

    attributes: Annotated[int | None, typer.Option(help="For cpmetric: the nets' size; by default 5.")] = None
    task: Annotated[str | None, typer.Option(help="For cpmetric: regression (default) or classification.")] = None
    autoencoder: Annotated[str | None, typer.Option(help="For cpmetric: none (default), separate or siamese.")] = None
    fold: Annotated[int | None, typer.Option(help="For cpmetric: the tenth of the nets to test on, 0 to 9.")] = None


def run_train(
    *,
    model: Annotated[str, typer.Option(help="probe, for --method neural, or cpmetric as published.")] = "probe",
    output: Annotated[Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write the weights.")] = None,
    steps: Annotated[int | None, typer.Option(help="By default 6,000 for probe and 2,000 for cpmetric.")] = None,
    seed: Seed = 0,
    device: Annotated[str, typer.Option(help="A torch device, such as cpu or cuda.")] = "cpu",
    checkpoint: Annotated[Path | None, typer.Option(metavar="FILE", help="Save progress here, and resume.")] = None,
    as_json: AsJson = False,
    cpmetric: CPMetricOptions,
    batch: BatchOptions,
) -> None:
    """Train a neural distance on generated nets, and score it on unseen ones."""
    is_probe = validate_choice(model, NeuralModelName, "model") is NeuralModelName.PROBE
    options = {name: value for name, value in asdict(cpmetric).items() if value is not None}
    if is_probe and options:
        raise InputError(f"--{min(options)} needs --model cpmetric")
    if steps is not None:
        options["steps"] = steps
    check_outputs([output, checkpoint])
    options |= {"seed": seed, "device": device, "checkpoint": checkpoint, **asdict(batch)}
    with show_progress("Training") as progress:
        options["progress"] = progress
        trained = train_probe_model(**options) if is_probe else train_cpmetric(**options)
    if output:
        trained.save(output)
    exit_with_result(trained.to_dict, trained.__str__, as_json=as_json)
