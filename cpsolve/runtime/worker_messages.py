"""The protocol between a worker process and its parent: pickled (kind, payload) pairs on a pair of pipes."""

import importlib
import os
import pickle
import queue
import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from enum import Enum, auto
from pathlib import Path
from typing import IO, Any, NamedTuple, Self


class MessageKind(Enum):
    """The first element of a message."""

    # From the parent to the worker.
    HOST = auto()  # Payload: (ProcessContext, import path of a factory, its arguments), or None to drop the object.
    CALL = auto()  # Payload: (request, end of the deadline).
    NOTIFICATION = auto()  # For the running call, which polls `take_notifications`.
    # From the worker to the parent.
    CLEANUP_NEEDED = auto()  # The worker has used `cleanup_registry`, so SIGKILL alone would leak its resources.
    PROGRESS = auto()
    RESULT = auto()
    ERROR = auto()
    # From a reader thread, when its stream has ended. The parent also sends it to end a worker.
    CLOSED = auto()


class ProcessContext(NamedTuple):
    """What the parent may have changed since the worker started."""

    sys_path: list[str]
    working_directory: str | None
    environment: dict[str, str]

    @classmethod
    def capture(cls) -> Self:
        """Return the context of this process."""
        working_directory = None
        with suppress(OSError):  # It may have been deleted.
            working_directory = str(Path.cwd())
        return cls(get_absolute_sys_path(), working_directory, dict(os.environ))

    def apply(self) -> None:
        """Make this the context of this process."""
        sys.path[:] = self.sys_path
        importlib.invalidate_caches()  # A plug-in may have been installed while this worker was idle.
        os.environ.clear()
        os.environ.update(self.environment)
        if self.working_directory:
            with suppress(OSError):
                os.chdir(self.working_directory)


def get_absolute_sys_path() -> list[str]:
    """Return `sys.path` in a form that does not depend on the working directory."""
    return [str(Path(entry).absolute()) for entry in sys.path]


def write_message(stream: IO[bytes], kind: MessageKind, payload: object) -> None:
    """Write and flush one message."""
    stream.write(pickle.dumps((kind, payload)))
    stream.flush()


def start_reader_thread(
    stream: IO[bytes], handlers: Mapping[MessageKind, Callable[[Any], None]]
) -> queue.SimpleQueue[tuple[MessageKind, Any]]:
    """Return a queue that a new thread fills with the messages from `stream`, and last with `CLOSED`.

    The thread itself handles the kinds in `handlers`.
    """
    inbox: queue.SimpleQueue[tuple[MessageKind, Any]] = queue.SimpleQueue()

    def dispatch_message(kind: MessageKind, payload: object) -> None:
        if kind in handlers:
            handlers[kind](payload)
        else:
            inbox.put((kind, payload))

    def read_messages() -> None:
        with stream, suppress(Exception):
            while True:
                dispatch_message(*pickle.load(stream))
        dispatch_message(MessageKind.CLOSED, None)

    threading.Thread(target=read_messages, daemon=True).start()
    return inbox
