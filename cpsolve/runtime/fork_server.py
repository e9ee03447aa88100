"""Fresh worker processes in milliseconds: forks of one server process, which imports the libraries once.

The server never runs a job, so each fork starts from the same state. `multiprocessing`'s fork server is not used
because it imports the user's script again. Forking after these imports is safe only on Linux; elsewhere each worker
is a new interpreter.
"""

import atexit
import gc
import os
import pickle
import pkgutil
import select
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

from cpsolve.runtime.deadline import Deadline, DeadlineExceededError
from cpsolve.runtime.worker_process import SolverCrashError, WorkerProcess, build_python_command
from cpsolve.runtime.worker_server import serve_requests

CAN_FORK = sys.platform == "linux"
_MAX_MESSAGE_BYTES = 2**16
_DESCRIPTOR_COUNT = 3  # The worker's standard input and output, and the socket for its process id and exit status.
_UNKNOWN_EXIT_STATUS = -1

type Preload = tuple[str, tuple[object, ...]]
"""The import path of a function that the server calls once before it forks, and its hashable arguments."""


class _ForkedProcess:
    """A child of the server, with the part of the interface of `subprocess.Popen` that `WorkerProcess` uses."""

    def __init__(self, control_socket: socket.socket, preloads: Sequence[Preload], deadline: Deadline) -> None:
        child_stdin, parent_stdin = os.pipe()
        parent_stdout, child_stdout = os.pipe()
        self.stdin = os.fdopen(parent_stdin, "wb")
        self.stdout = os.fdopen(parent_stdout, "rb")
        self.returncode: int | None = None
        self._lock = threading.Lock()
        self._status_socket, server_socket = _create_socket_pair()
        try:
            descriptors = [child_stdin, child_stdout, server_socket.detach()]
            try:
                socket.send_fds(control_socket, [pickle.dumps(preloads)], descriptors)
            finally:
                _close_descriptors(descriptors)
            self._status_socket.settimeout(deadline.timeout)
            self.pid = int(self._status_socket.recv(_MAX_MESSAGE_BYTES))
        except BaseException:
            for resource in (self.stdin, self.stdout, self._status_socket):
                resource.close()  # A worker that is forked later exits at the end of its input.
            raise

    def poll(self) -> int | None:
        with suppress(subprocess.TimeoutExpired):
            self.wait(0)
        return self.returncode

    def wait(self, timeout: float | None = None) -> int:
        with self._lock:
            if self.returncode is None:
                self._status_socket.settimeout(timeout)
                try:
                    self.returncode = int(self._status_socket.recv(_MAX_MESSAGE_BYTES) or _UNKNOWN_EXIT_STATUS)
                except TimeoutError, BlockingIOError:
                    raise subprocess.TimeoutExpired("worker", timeout or 0) from None
                self._status_socket.close()
            return self.returncode

    def kill(self) -> None:
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGKILL)


class _ServerConnection:
    """The socket on which this process requests forks. A forked worker inherits one to the same server."""

    def __init__(self) -> None:
        self.control_socket: socket.socket | None = None
        self._server: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()

    def get_socket(self) -> socket.socket:
        """Return the socket, after starting a server if there is none or it has died."""
        with self._lock:
            if self.control_socket is None or (self._server is not None and self._server.poll() is not None):
                self.stop_server()
                self.control_socket, server_socket = _create_socket_pair()
                with server_socket:
                    descriptors = (server_socket.fileno(), self.control_socket.fileno())
                    self._server = subprocess.Popen(
                        build_python_command(__name__, f"serve_forks{descriptors}"),
                        stdin=subprocess.PIPE,
                        stdout=subprocess.DEVNULL,
                        stderr=subprocess.DEVNULL,
                        pass_fds=descriptors,
                        start_new_session=True,
                    )
            return self.control_socket

    def stop_server(self) -> None:
        """Kill the server if this process has started it."""
        if self._server is not None:
            with self._server:
                self._server.kill()
        if self.control_socket is not None:
            self.control_socket.close()
        self.reset()

    def reset(self) -> None:
        """Forget the server, which after a fork belongs to the parent."""
        self.control_socket = None
        self._server = None


_connection = _ServerConnection()
atexit.register(_connection.stop_server)
if CAN_FORK:
    os.register_at_fork(after_in_child=_connection.reset)


def start_fresh_worker(preloads: Sequence[Preload], deadline: Deadline) -> WorkerProcess:
    """Return a worker that has run no job. The `preloads` are an optimization, which the job must not rely on.

    Raises:
        DeadlineExceededError: The server was still preloading at `deadline`.
        SolverCrashError: The server died.
    """
    if not CAN_FORK:
        return WorkerProcess()
    try:
        return WorkerProcess(_ForkedProcess(_connection.get_socket(), preloads, deadline))
    except TimeoutError, BlockingIOError:
        raise DeadlineExceededError("the time limit ended the start of a worker process; raise time_limit") from None
    except OSError, ValueError:
        raise SolverCrashError("the process that starts the workers died; it may lack memory") from None


def serve_forks(server_descriptor: int, client_descriptor: int) -> None:
    """Run the server's main loop, until its standard input ends because the parent has exited."""
    request_socket = socket.socket(fileno=server_descriptor)
    wakeup_reader, wakeup_writer = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.set_wakeup_fd(wakeup_writer)
    completed_preloads: set[Preload] = set()
    status_descriptors: dict[int, int] = {}  # By process id.
    while True:
        # poll has no limit on descriptor numbers, unlike select.
        poller = select.poll()
        for descriptor in (sys.stdin.fileno(), server_descriptor, wakeup_reader):
            poller.register(descriptor, select.POLLIN)
        ready = {descriptor for descriptor, _ in poller.poll()}
        if sys.stdin.fileno() in ready:
            os._exit(0)
        if wakeup_reader in ready:
            os.read(wakeup_reader, _MAX_MESSAGE_BYTES)
            _report_exited_workers(status_descriptors)
        if server_descriptor in ready:
            message, descriptors, _, _ = socket.recv_fds(request_socket, _MAX_MESSAGE_BYTES, _DESCRIPTOR_COUNT)
            _run_preloads(pickle.loads(message), completed_preloads)
            stdin, stdout, status_descriptor = descriptors
            process_id = os.fork()
            if process_id == 0:
                inherited = [request_socket.detach(), wakeup_reader, wakeup_writer, *status_descriptors.values()]
                _become_worker(stdin, stdout, client_descriptor, [*inherited, *descriptors])
            _close_descriptors([stdin, stdout])
            status_descriptors[process_id] = status_descriptor
            _send_number(status_descriptor, process_id)


def _run_preloads(preloads: Sequence[Preload], completed_preloads: set[Preload]) -> None:
    for preload in preloads:
        if preload not in completed_preloads:
            completed_preloads.add(preload)
            import_path, arguments = preload
            with suppress(Exception):  # The job that needs the library reports the error.
                pkgutil.resolve_name(import_path)(*arguments)
    for thread in threading.enumerate():  # A fork would copy the locks that another thread holds.
        if thread is not threading.current_thread():
            thread.join()
    gc.freeze()  # A collection in a worker would copy every page of the libraries' objects.


def _become_worker(stdin: int, stdout: int, client_descriptor: int, unused_descriptors: Sequence[int]) -> NoReturn:
    try:
        os.setpgid(0, 0)  # Not a new session: Linux's autogroup scheduling ignores niceness between sessions.
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        os.dup2(stdin, sys.stdin.fileno())
        os.dup2(stdout, sys.stdout.fileno())
        _close_descriptors(unused_descriptors)
        os.set_inheritable(client_descriptor, False)  # noqa: FBT003 (the parameter is positional-only)
        _connection.control_socket = socket.socket(fileno=client_descriptor)
        serve_requests()
    finally:
        os._exit(1)


def _report_exited_workers(status_descriptors: dict[int, int]) -> None:
    for process_id in list(status_descriptors):
        exited_id, wait_status = os.waitpid(process_id, os.WNOHANG)
        if exited_id:
            descriptor = status_descriptors.pop(process_id)
            _send_number(descriptor, os.waitstatus_to_exitcode(wait_status))
            os.close(descriptor)


def _send_number(descriptor: int, number: int) -> None:
    with suppress(OSError):  # The client has stopped waiting.
        os.write(descriptor, str(number).encode())


def _create_socket_pair() -> tuple[socket.socket, socket.socket]:
    """Return connected sockets that preserve message boundaries, so that threads and processes can share one."""
    return socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)


def _close_descriptors(descriptors: Sequence[int]) -> None:
    for descriptor in descriptors:
        os.close(descriptor)
