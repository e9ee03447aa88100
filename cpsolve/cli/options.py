"""Options that several commands share, and groups of options."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document and nothing else.")]
TimeLimit = Annotated[float, typer.Option(metavar="SECONDS", help="Stop searching after this long.")]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Replace the files that an earlier run left in the output directory.")
]
Seed = Annotated[int, typer.Option(help="The same seed gives the same result.")]
NetFile = Annotated[Path, typer.Argument(metavar="NET", help="A net: .cpnet, .json or CRISNER .xml.")]
NetOutput = Annotated[Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write the net to this file.")]


@dataclasses.dataclass
class BatchOptions:
    """The options of every command that runs a batch of jobs."""

    workers: Annotated[int | None, typer.Option(help="Local processes; by default all cores, if faster.")] = None
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")] = None


def expand_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Let `command` take dataclasses as parameters. Each of their fields becomes a command-line option."""
    group_types: dict[str, Any] = {}
    parameters: list[inspect.Parameter] = []
    for parameter in inspect.signature(command).parameters.values():
        if dataclasses.is_dataclass(parameter.annotation):
            group_types[parameter.name] = parameter.annotation
            parameters.extend(inspect.signature(group_types[parameter.name]).parameters.values())
        else:
            parameters.append(parameter)

    @functools.wraps(command)
    def run_command(**values: Any) -> None:
        for name, group_type in group_types.items():
            values[name] = group_type(
                **{field.name: values.pop(field.name) for field in dataclasses.fields(group_type)}
            )
        command(**values)

    keyword_parameters = [parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY) for parameter in parameters]
    run_command.__signature__ = inspect.Signature(keyword_parameters)  # type: ignore[attr-defined]
    run_command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run_command
