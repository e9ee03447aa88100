"""The table of commands, the global options, and the mapping from errors to exit statuses."""

import importlib
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from typing import Annotated
lazy from importlib import metadata

import typer

from cpsolve.cli.console import ExitStatus, print_diagnostic, print_json, print_line
from cpsolve.cli.options import expand_option_groups
from cpsolve.errors import CpsolveError, InfeasibleError, UndecidedError
lazy from cpsolve.cli.verbose import print_log_records

COMMAND_MODULES = {
    "solve": "learning",
    "learn": "learning",
    "verify": "certificates",
    "encode": "encoding",
    "decode": "encoding",
    "compare": "benchmarking",
    "check": "reasoning",
    "dominates": "reasoning",
    "consistent": "reasoning",
    "best": "reasoning",
    "predict": "prediction",
    "elicit": "elicitation",
    "distance": "distances",
    "generate": "generation",
    "train": "training",
    "convert": "files",
    "draw": "drawing",
}
"""For each command NAME, the module in `cpsolve.cli` that defines its function, `run_NAME`."""

_VERBOSE_FLAGS = ("--verbose", "-v")
_VERBOSE_HELP = "Log each step, with its budget, time, cost and bound, to standard error."


def run_command(arguments: list[str]) -> int:
    """Run one command line, without the program's name, and return its exit status."""
    arguments, is_verbose = _extract_verbose_flag(arguments)
    # Building only the requested command halves the start-up time.
    names = arguments[:1] if arguments and arguments[0] in COMMAND_MODULES else COMMAND_MODULES
    as_json = "--json" in arguments
    try:
        with print_log_records() if is_verbose else nullcontext():
            _build_application(names)(arguments, prog_name="cpsolve")
    except SystemExit as exit_request:
        return int(exit_request.code or 0)
    except InfeasibleError as error:
        return _report_no_result("infeasible", str(error), ExitStatus.NO, as_json=as_json)
    except UndecidedError as error:
        return _report_no_result("undecided", str(error), ExitStatus.UNDECIDED, as_json=as_json)
    except MemoryError:
        reason = "out of memory; use a smaller input or a narrower class"
        return _report_no_result("undecided", reason, ExitStatus.UNDECIDED, as_json=as_json)
    except CpsolveError as error:
        print_diagnostic(error)
        return ExitStatus.BAD_INPUT
    return ExitStatus.ANSWER


def _extract_verbose_flag(arguments: list[str]) -> tuple[list[str], bool]:
    """Remove `--verbose`, which every command takes, from before or after the command's name."""
    options_end = arguments.index("--") if "--" in arguments else len(arguments)
    options = [argument for argument in arguments[:options_end] if argument not in _VERBOSE_FLAGS]
    return options + arguments[options_end:], len(options) < options_end


def _build_application(command_names: Iterable[str]) -> typer.Typer:
    application = typer.Typer(
        help="Learn CP-nets from comparisons, reason with them, and measure distances between them.",
        epilog="Exit status: 0 an answer, 1 a proved no, 2 bad input or usage, 3 undecided within the limits.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    application.callback()(_declare_global_options)
    for name in command_names:
        application.command(name, epilog=f"--verbose, -v: {_VERBOSE_HELP}")(_load_command(name))
    return application


def _load_command(name: str) -> Callable[..., None]:
    module = importlib.import_module(f"cpsolve.cli.{COMMAND_MODULES[name]}")
    return expand_option_groups(getattr(module, f"run_{name}"))


def _print_version(is_requested: bool) -> None:  # noqa: FBT001 (Typer passes the value by position)
    if is_requested:
        print_line(f"cpsolve {metadata.version('cpsolve')}")
        raise typer.Exit


def _declare_global_options(
    *,
    verbose: Annotated[bool, typer.Option(*_VERBOSE_FLAGS, help=_VERBOSE_HELP)] = False,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version and exit.")
    ] = False,
) -> None:
    pass


def _report_no_result(kind: str, reason: str, status: ExitStatus, *, as_json: bool) -> ExitStatus:
    """Report valid input that gave no result. A program that asked for JSON still gets a document."""
    print_diagnostic(reason)
    if as_json:
        print_json({"status": kind, "reason": reason})
    return status
