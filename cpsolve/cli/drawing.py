"""The command `draw`."""

import warnings
from pathlib import Path
from typing import Annotated

import typer

from cpsolve.cli.console import exit_with_result, print_diagnostic
from cpsolve.cli.options import AsJson, NetFile
lazy from cpsolve.drawing import draw
lazy from cpsolve.io import read_net
lazy from cpsolve.runtime.outputs import check_outputs


def run_draw(
    net_file: NetFile,
    *,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="A .svg, .png or .dot file; without it, SVG is printed."),
    ] = None,
    outcomes: Annotated[bool, typer.Option("--outcomes", help="Draw the order of outcomes, for a small net.")] = False,
    tables: Annotated[
        bool | None, typer.Option("--tables/--no-tables", help="Show the tables.  [default: unless the net is large]")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Draw a net's graph with its tables, or the order of its outcomes."""
    check_outputs([output], inputs=[net_file])
    with warnings.catch_warnings(record=True) as recorded_warnings:
        picture = draw(read_net(net_file), output, outcomes=outcomes, tables=tables)
    for warning in recorded_warnings:
        print_diagnostic(warning.message)
    if output:
        exit_with_result(
            lambda: picture.to_dict() | {"output": str(output)}, lambda: f"Wrote {output}.", as_json=as_json
        )
    exit_with_result(
        lambda: picture.to_dict() | {"svg": picture.svg()}, lambda: picture.svg().rstrip(), as_json=as_json
    )
