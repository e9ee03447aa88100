"""Execution of a program on one input file, with no shell, in a process group that never outlives the call."""

import os
import signal
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from cpsolve.runtime.cleanup import cleanup_registry
from cpsolve.runtime.deadline import Deadline

MAX_OUTPUT_BYTES = 2**27
_TERMINATION_GRACE_SECONDS = 0.15  # Less than the grace period of a worker process.
_POLL_SECONDS = 0.02


class OutputLimitError(OSError):
    """A program has written more than `MAX_OUTPUT_BYTES`."""


@dataclass(frozen=True)
class CommandOutput:
    """What a program has written, and its exit status, which is None if it was stopped at the deadline.

    The random path of the input is replaced by "FILE", so that messages are reproducible.
    """

    stdout: str
    stderr: str
    exit_status: int | None


def run_on_file(arguments: Sequence[str], file_name: str, content: str, deadline: Deadline) -> CommandOutput:
    """Run `arguments` on a temporary file with `content`, which is both the last argument and the standard input.

    At `deadline` the process group gets SIGTERM, on which an anytime solver prints its best model, and then SIGKILL.

    Raises:
        OSError: The program cannot be started, or its output is too long.
    """
    with cleanup_registry.hold(_create_directory) as directory:
        input_path = directory / file_name
        output_paths = [directory / "stdout", directory / "stderr"]
        input_path.write_text(content, encoding="ascii")
        with cleanup_registry.hold(partial(_start_process, arguments, input_path, output_paths)) as process:
            exit_status = _wait_for_exit(process, output_paths, deadline)
            if exit_status is None:
                _signal_group(process, signal.SIGTERM)
                _wait_for_exit(process, output_paths, Deadline(_TERMINATION_GRACE_SECONDS))
        stdout, stderr = (path.read_text(encoding="utf-8", errors="replace") for path in output_paths)
    return CommandOutput(stdout.replace(str(input_path), "FILE"), stderr.replace(str(input_path), "FILE"), exit_status)


def _create_directory(cleanup: ExitStack) -> Path:
    return Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="cpsolve-", ignore_cleanup_errors=True)))


def _start_process(
    arguments: Sequence[str], input_path: Path, output_paths: Sequence[Path], cleanup: ExitStack
) -> subprocess.Popen[bytes]:
    stdout_path, stderr_path = output_paths
    with input_path.open("rb") as stdin, stdout_path.open("wb") as stdout, stderr_path.open("wb") as stderr:
        process = subprocess.Popen(
            [*arguments, input_path], stdin=stdin, stdout=stdout, stderr=stderr, start_new_session=True
        )
    cleanup.callback(_kill_group, process)
    return process


def _wait_for_exit(process: subprocess.Popen[bytes], output_paths: Sequence[Path], deadline: Deadline) -> int | None:
    while True:
        with suppress(subprocess.TimeoutExpired):
            process.wait(min(_POLL_SECONDS, deadline.remaining))
        if sum(path.stat().st_size for path in output_paths) > MAX_OUTPUT_BYTES:
            raise OutputLimitError(f"its output exceeds {MAX_OUTPUT_BYTES:,} bytes")
        if process.returncode is not None or deadline.passed:
            return process.returncode


def _signal_group(process: subprocess.Popen[bytes], signal_number: int) -> None:
    with suppress(OSError, AttributeError):  # Windows has no process groups.
        os.killpg(process.pid, signal_number)


def _kill_group(process: subprocess.Popen[bytes]) -> None:
    _signal_group(process, getattr(signal, "SIGKILL", signal.SIGTERM))
    process.kill()
    process.wait()
