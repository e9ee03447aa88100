"""A killable child process that hosts one callable object at a time; only a process can be stopped in any state.

It is a plain subprocess, so a user's script needs no main guard. This module is the parent's side, and
`worker_server.py` the child's. Idle workers are pooled for reuse.
"""

import atexit
import json
import os
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Self

from cpsolve.errors import BackendError
from cpsolve.runtime.cleanup import cleanup_registry
from cpsolve.runtime.deadline import Deadline, DeadlineExceededError
from cpsolve.runtime.worker_messages import (
    MessageKind,
    ProcessContext,
    get_absolute_sys_path,
    start_reader_thread,
    write_message,
)
from cpsolve.runtime.worker_server import is_worker_process

GRACE_SECONDS = 0.3
MAX_IDLE_WORKERS = 2
_CLEANUP_TIMEOUT_SECONDS = 2
_idle_workers: list[WorkerProcess] = []


class SolverCrashError(BackendError):
    """A solver raised an exception, or its process died."""


class WorkerProcess:
    """The parent's handle of a worker, which calls its hosted object as `hosted(request, deadline, on_progress)`."""

    def __init__(self, process: Any = None) -> None:
        """Start a new worker, unless `process` is one with the interface of `Popen`. `acquire` reuses an idle one."""
        self._process = process or subprocess.Popen(
            build_python_command("cpsolve.runtime.worker_server", "serve_requests()"),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # Only the parent receives Ctrl-C.
        )
        assert self._process.stdin is not None and self._process.stdout is not None
        self._request_stream = self._process.stdin
        self._send_lock = threading.Lock()
        self._kill_lock = threading.Lock()
        self._needs_cleanup = threading.Event()
        self._inbox = start_reader_thread(
            self._process.stdout, {MessageKind.CLEANUP_NEEDED: lambda _: self._needs_cleanup.set()}
        )
        self.is_killed = False
        if is_worker_process():
            cleanup_registry.add(self.kill)

    @classmethod
    def acquire(cls, factory_path: str, *arguments: object) -> WorkerProcess:
        """Return an idle or new worker, after calling `host_object` on it."""
        worker = _pop_idle_worker() or cls()
        return worker.host_object(factory_path, *arguments)

    @property
    def is_alive(self) -> bool:
        """Whether the process is running."""
        return self._process.poll() is None

    def host_object(self, factory_path: str, *arguments: object) -> Self:
        """Host `factory(*arguments)`, for the factory at "module:name". The first `call` constructs it."""
        self._send_message(MessageKind.HOST, (ProcessContext.capture(), factory_path, arguments))
        return self

    def call(
        self,
        request: object,
        deadline: Deadline,
        on_progress: Callable[[Any], None] = lambda _: None,
        grace_seconds: float = GRACE_SECONDS,
    ) -> Any:
        """Return the hosted object's result for `request`, or raise its exception. Ctrl-C kills the worker.

        Raises:
            DeadlineExceededError: The worker was killed, `grace_seconds` after `deadline`.
            SolverCrashError: The worker died.
        """
        kill_deadline = Deadline(deadline.remaining + grace_seconds)
        try:
            self._send_message(MessageKind.CALL, (request, deadline.end))
            kind, payload = self._wait_for_response(kill_deadline, on_progress)
        except BaseException:
            self.kill()
            raise
        if kind is MessageKind.CLOSED:
            self.kill()
            raise SolverCrashError(f"the solver's process died (status {self._process.returncode}); it may lack memory")
        if kind is MessageKind.ERROR:
            raise payload
        return payload

    def notify(self, payload: object) -> None:
        """Send `payload` to the running call, from any thread."""
        self._send_message(MessageKind.NOTIFICATION, payload)

    def release(self) -> None:
        """Drop the hosted object and return the worker to the idle pool, or kill it if the pool is full."""
        if self.is_alive and len(_idle_workers) < MAX_IDLE_WORKERS:
            self._send_message(MessageKind.HOST, None)
            _idle_workers.append(self)
        else:
            self.kill()

    def kill(self) -> None:
        """Kill the worker and the processes that it started, such as a plug-in's solver executable."""
        with self._kill_lock:
            if self._needs_cleanup.is_set() and not self.is_killed:
                self._send_message(MessageKind.CLOSED, None)  # The worker then cleans up and exits.
                with suppress(subprocess.TimeoutExpired):
                    self._process.wait(_CLEANUP_TIMEOUT_SECONDS)
            if not self.is_killed:
                with suppress(OSError, AttributeError):  # Windows has no process groups.
                    os.killpg(self._process.pid, signal.SIGKILL)
            self.is_killed = True
            self._process.kill()
            self._process.wait()
            with suppress(OSError):
                self._request_stream.close()
        cleanup_registry.discard(self.kill)

    def _send_message(self, kind: MessageKind, payload: object) -> None:
        with self._send_lock, suppress(OSError, ValueError):  # The reader thread reports a dead worker.
            write_message(self._request_stream, kind, payload)

    def _wait_for_response(self, deadline: Deadline, on_progress: Callable[[Any], None]) -> tuple[MessageKind, Any]:
        while True:
            try:
                kind, payload = self._inbox.get(timeout=deadline.timeout)
            except queue.Empty:
                raise DeadlineExceededError("the solver was stopped at the time limit; raise time_limit") from None
            if kind is not MessageKind.PROGRESS:
                return kind, payload
            on_progress(payload)
            deadline.check()


class FunctionHost:
    """Adapts a function of one argument to the calling convention of a hosted object."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        """Wrap `function`."""
        self._function = function

    def __call__(self, request: object, deadline: Deadline, on_progress: Callable[[Any], None]) -> Any:
        """Return `function(request)`."""
        return self._function(request)


def call_in_worker[Argument, Value](
    function: Callable[[Argument], Value], argument: Argument, deadline: Deadline
) -> Value:
    """Return `function(argument)` from a pooled worker, which is killed at `deadline`. Both must be picklable."""
    worker = WorkerProcess.acquire(f"{__name__}:FunctionHost", function)
    try:
        return worker.call(argument, deadline)
    finally:
        worker.release()


def build_python_command(module_name: str, call: str) -> list[str]:
    """Return the command of an interpreter that has this `sys.path`, and evaluates `call` in a module."""
    code = f"import json, sys; sys.path[:] = json.loads(sys.argv[1]); import {module_name} as module; module.{call}"
    return [sys.executable, "-P", "-c", code, json.dumps(get_absolute_sys_path())]


def _pop_idle_worker() -> WorkerProcess | None:
    while True:
        try:
            worker = _idle_workers.pop()  # Atomic, unlike a test for emptiness followed by a pop.
        except IndexError:
            return None
        if worker.is_alive:
            return worker
        worker.kill()


@atexit.register
def _kill_idle_workers() -> None:
    while _idle_workers:
        _idle_workers.pop().kill()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle_workers.clear)
