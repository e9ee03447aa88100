"""The command `verify`."""

from pathlib import Path
from typing import Annotated

import typer

from cpsolve.cli.console import ExitStatus, exit_with_result, show_progress
from cpsolve.cli.options import AsJson
from cpsolve.cli.reading import DataFiles, ReadOptions
lazy from cpsolve.learning import verify_certificate


def run_verify(
    directory: Annotated[Path, typer.Argument(metavar="DIRECTORY", help="What `solve --certificate` wrote.")],
    files: DataFiles,
    *,
    as_json: AsJson = False,
    reading: ReadOptions,
) -> None:
    """Check a certificate of inconsistency against the data, without searching."""
    data = reading.read(files)
    with show_progress("Verifying"):
        verification = verify_certificate(directory, data)
    status = ExitStatus.from_verdict(holds=verification.is_valid)
    exit_with_result(verification.to_dict, verification.__str__, status, as_json=as_json)
