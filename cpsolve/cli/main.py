"""The entry point of the `cpsolve` program. It imports nothing slow before Ctrl-C is handled."""

import io
import os
import signal
import sys
from typing import NoReturn

lazy from cpsolve.cli.application import run_command

_INTERRUPTED_STATUS = 130
_CRASH_STATUS = 2  # Python's own status for a crash is 1, which here means a proved no.


def main() -> NoReturn:
    """Run the command in `sys.argv`, and exit with its status."""
    interrupts: list[int] = []

    def raise_interrupt(signal_number: int, _frame: object) -> NoReturn:
        interrupts.append(signal_number)
        raise KeyboardInterrupt

    def handle_unraisable(unraisable: sys.UnraisableHookArgs) -> None:
        # Python cannot raise from a finalizer, such as those that run during an import; the command would go on.
        if issubclass(unraisable.exc_type, KeyboardInterrupt):
            os._exit(_INTERRUPTED_STATUS)
        sys.__unraisablehook__(unraisable)

    handles_interrupts = signal.getsignal(signal.SIGINT) is not signal.SIG_IGN
    try:
        if handles_interrupts:
            signal.signal(signal.SIGINT, raise_interrupt)
            sys.unraisablehook = handle_unraisable
        _configure_stdout()
        status = run_command(sys.argv[1:])
    except KeyboardInterrupt:
        status = _INTERRUPTED_STATUS
    except Exception:
        # An extension module that is interrupted while it loads raises ImportError or RuntimeError.
        status = _INTERRUPTED_STATUS if interrupts else _CRASH_STATUS
        if not interrupts:
            sys.excepthook(*sys.exc_info())
    if handles_interrupts:
        # The result is complete, so Ctrl-C only cuts the exit handlers short.
        signal.signal(signal.SIGINT, lambda *_: os._exit(status))
    sys.exit(status)


def _configure_stdout() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Redirected output is a file, and cpsolve's files are UTF-8 in every locale.
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
