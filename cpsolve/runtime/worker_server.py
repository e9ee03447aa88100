"""The code that runs inside a worker process. `worker_process.py` has the parent's side."""

import os
import queue
import signal
import sys
import threading
from contextlib import suppress
from typing import Any
lazy import pkgutil

from cpsolve.runtime.cleanup import cleanup_registry
from cpsolve.runtime.deadline import Deadline
from cpsolve.runtime.worker_messages import MessageKind, ProcessContext, start_reader_thread, write_message

_is_serving = threading.Event()
_notifications: queue.SimpleQueue[Any] = queue.SimpleQueue()


def is_worker_process() -> bool:
    """Return whether this process is a worker, which its parent can already kill."""
    return _is_serving.is_set()


def take_notifications() -> list[Any]:
    """Return the payloads that the parent has passed to `WorkerProcess.notify` since the last call."""
    return [_notifications.get() for _ in range(_notifications.qsize())]


def serve_requests() -> None:
    """Run the worker's main loop on its standard input and output, until the parent closes the pipe or exits."""
    _is_serving.set()
    response_stream = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # What solvers print must not mix with the responses.
    handlers = {MessageKind.NOTIFICATION: _notifications.put, MessageKind.CLOSED: lambda _: _exit_worker()}
    inbox = start_reader_thread(sys.stdin.buffer, handlers)
    cleanup_registry.on_first_use = lambda: write_message(response_stream, MessageKind.CLEANUP_NEEDED, None)
    host_payload: Any = None
    hosted_object: Any = None

    def send_progress(progress: object) -> None:
        write_message(response_stream, MessageKind.PROGRESS, progress)

    while True:
        kind, payload = inbox.get()
        if kind is not MessageKind.CALL:
            host_payload = payload
            hosted_object = None
            continue
        request, deadline_end = payload
        try:
            if hosted_object is None:
                hosted_object = _construct_hosted_object(*host_payload)
            result = hosted_object(request, Deadline.from_end(deadline_end), send_progress)
            write_message(response_stream, MessageKind.RESULT, result)
        except Exception as error:
            write_message(response_stream, MessageKind.ERROR, error)


def _construct_hosted_object(context: ProcessContext, factory_path: str, arguments: tuple[object, ...]) -> Any:
    context.apply()
    return pkgutil.resolve_name(factory_path)(*arguments)


def _exit_worker() -> None:
    """End this worker and all processes that it started, because the parent has closed the pipe or died."""
    cleanup_registry.release_all()
    with suppress(OSError, AttributeError):  # Windows has no process groups.
        os.killpg(os.getpid(), signal.SIGKILL)
    os._exit(0)
