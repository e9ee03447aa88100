"""Terminal output that all commands share: results, tables, progress, log records and exit status."""

import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from enum import IntEnum
from pathlib import Path
from typing import Any, NoReturn

import typer
lazy from rich.console import Console
lazy from rich.progress import BarColumn, Progress, SpinnerColumn, TaskProgressColumn, TextColumn, TimeElapsedColumn

from cpsolve.errors import InputError

_CONTROL_CHARACTER = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_MIN_ROUNDED_MAGNITUDE = 1000


class ExitStatus(IntEnum):
    """The exit status of a command."""

    ANSWER = 0
    NO = 1
    BAD_INPUT = 2
    UNDECIDED = 3
    INTERRUPTED = 130

    @classmethod
    def from_verdict(cls, *, holds: bool | None) -> ExitStatus:
        """Return the status for a proved yes, a proved no, or (None) an undecided question."""
        if holds is None:
            return cls.UNDECIDED
        return cls.ANSWER if holds else cls.NO


def escape_control_characters(text: str) -> str:
    """Replace control characters other than the line feed, so that users' text cannot send terminal commands."""
    return _CONTROL_CHARACTER.sub(lambda match: f"\\x{ord(match[0]):02x}", text)


def write_text(text: str, *, error: bool = False) -> None:
    """Write `text` unescaped to standard output, or with `error` to standard error.

    A closed pipe, as from `head`, changes neither the work nor the exit status.

    Raises:
        InputError: If standard output fails in another way.
    """
    stream = sys.stderr if error else sys.stdout
    try:
        print(text, end="", file=stream, flush=True)
    except OSError as failure:
        # Otherwise Python would flush the rest of the buffer at exit, and fail again.
        with Path(os.devnull).open("w") as null_device:
            os.dup2(null_device.fileno(), stream.fileno())
        if not error and not isinstance(failure, BrokenPipeError):
            raise InputError(f"cannot write to standard output: {failure.strerror}") from None


def print_line(text: str, *, error: bool = False) -> None:
    """Print `text` with control characters escaped, to standard output or with `error` to standard error."""
    write_text(escape_control_characters(text) + "\n", error=error)


def print_diagnostic(message: object) -> None:
    """Print an error or warning to standard error, after the program's name."""
    print_line(f"cpsolve: {message}", error=True)


def print_json(document: object) -> None:
    """Print `document` as one line of JSON."""
    write_text(json.dumps(document, allow_nan=False) + "\n")


def exit_with_result(
    build_document: Callable[[], Any],
    format_text: Callable[[], str],
    status: ExitStatus = ExitStatus.ANSWER,
    *,
    as_json: bool,
) -> NoReturn:
    """Print a command's result as JSON or as text, and exit with `status`. Only the printed form is built."""
    if as_json:
        print_json(build_document())
    else:
        print_line(format_text())
    raise typer.Exit(int(status))


def format_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Format aligned columns. Numeric columns are right-aligned, and None is shown as `-`."""
    body = [list(row) for row in rows]
    columns = []
    for index, title in enumerate(header):
        values = [row[index] for row in body]
        cells = [title, *map(_format_cell, values)]
        width = max(map(len, cells))
        is_numeric = all(isinstance(value, int | float | None) for value in values)
        columns.append([cell.rjust(width) if is_numeric else cell.ljust(width) for cell in cells])
    return "\n".join("  ".join(cells).rstrip() for cells in zip(*columns))


def _format_cell(value: object) -> str:
    if value is None:
        return "-"
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= _MIN_ROUNDED_MAGNITUDE else f"{value:.4g}"
    return str(value)


@contextmanager
def show_progress(description: str) -> Iterator[Callable[[int, int], None]]:
    """Show a spinner on a terminal, and yield a callback of (completed, total) that turns it into a progress bar."""
    if not sys.stderr.isatty():
        yield lambda completed, total: None
        return
    label = TextColumn("{task.description}", markup=False)
    columns = SpinnerColumn(), label, BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as display:
        task = display.add_task(escape_control_characters(description), total=None)
        yield lambda completed, total: display.update(task, completed=completed, total=total)
