"""The worker pools behind a batch: local processes and Dask clusters.

A worker receives the pickled job once, when it joins, and then only chunks of items.
"""

import contextvars
import functools
import logging
import multiprocessing
import os
import pickle
import secrets
import signal
import threading
import time
import weakref
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple
lazy import asyncio

lazy import distributed
lazy import loky

from cpsolve.errors import BackendError, InputError, require_extra

CONNECT_TIMEOUT_SECONDS = 5.0

_PARENT_POLL_SECONDS = 0.5
_THREAD_COUNT_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")
_LOCAL_JOB_KEY = "local"

# In a worker, by job key: a function that returns the unpickled job, and the number of workers that installed it.
# The workers of a threaded Dask cluster share this process with one another and with the caller.
_job_loaders: dict[str, Callable[[], Callable[[Any], Any]]] = {}
_install_counts: Counter[str] = Counter()
_is_running_job = contextvars.ContextVar("is_running_job", default=False)


class WorkerPool(NamedTuple):
    """Workers that have one job installed.

    Attributes:
        submit_chunk: Runs the job on a list of items in one worker. The future gives the results and their seconds.
        count_workers: Returns the number of chunks that can run at present.
    """

    submit_chunk: Callable[[list[Any]], Future[tuple[list[Any], float]]]
    count_workers: Callable[[], int]


class WorkerLostError(BackendError):
    """A worker process died, which broke its pool."""


def is_batch_worker() -> bool:
    """Return whether the caller is part of a job in a worker."""
    return _is_running_job.get() or _LOCAL_JOB_KEY in _job_loaders


def can_start_processes() -> bool:
    """Return False in a daemon process, such as a worker of the user's own `multiprocessing` pool or Dask cluster."""
    return not multiprocessing.current_process().daemon


def count_available_cores() -> int:
    """Return the number of cores that the caller may use: 1 in a worker, since other jobs use the rest."""
    return 1 if is_batch_worker() else loky.cpu_count()


@contextmanager
def open_local_pool(pickled_job: bytes, worker_count: int) -> Iterator[WorkerPool]:
    """Start worker processes. Unlike those of `multiprocessing`, loky's workers do not rerun the main script."""
    threads_per_worker = str(max(1, count_available_cores() // worker_count))
    environment = {name: os.environ.get(name, threads_per_worker) for name in _THREAD_COUNT_VARIABLES}
    executor = loky.ProcessPoolExecutor(
        worker_count,
        initializer=_initialize_local_worker,
        initargs=(pickled_job, os.getpid()),
        env=environment | {"PYTHONFAULTHANDLER": ""},
    )
    try:
        yield WorkerPool(functools.partial(executor.submit, _run_chunk, _LOCAL_JOB_KEY), lambda: worker_count)
    except BaseException as error:
        executor.shutdown(kill_workers=True)
        if isinstance(error, loky.BrokenProcessPool):
            raise WorkerLostError(
                f"a worker process keeps dying, perhaps for lack of memory; try fewer than workers={worker_count}"
            ) from error
        raise
    executor.shutdown()


@contextmanager
def open_cluster_pool(pickled_job: bytes, scheduler: Any) -> Iterator[WorkerPool]:
    """Use a Dask cluster, which itself reruns the tasks of a lost worker. A client in `scheduler` stays open."""
    with require_extra("dask", "running on a cluster"):
        import distributed
    job_key = f"cpsolve-{secrets.token_hex(8)}"

    # Unlike scattered data, a plug-in also reaches the workers that join later.
    class JobPlugin(distributed.WorkerPlugin):
        def setup(self, worker: Any) -> None:
            _install_job(job_key, pickled_job)

        def teardown(self, worker: Any) -> None:
            _uninstall_job(job_key)

    with ExitStack() as stack:
        client: Any
        if isinstance(scheduler, distributed.Client):
            client = scheduler
        else:
            client = stack.enter_context(_connect_client(scheduler))
        if client.status != "running":
            raise InputError("the Dask client in scheduler is closed")
        tasks: weakref.WeakSet[Any] = weakref.WeakSet()

        # `client.get_executor()` fails if a worker is lost between finishing a task and delivering its result.
        def submit_chunk(items: list[Any]) -> Future[tuple[list[Any], float]]:
            task = client.submit(_run_chunk, job_key, items, pure=False)
            tasks.add(task)
            return asyncio.run_coroutine_threadsafe(asyncio.wait_for(task, None), client.loop.asyncio_loop)

        try:
            try:
                client.register_plugin(JobPlugin(), name=job_key)
            except ImportError as error:
                raise BackendError(f"the Dask workers need cpsolve installed: {error}") from None
            yield WorkerPool(submit_chunk, functools.partial(_count_cluster_threads, client))
        except distributed.KilledWorker as error:
            raise BackendError("a job keeps killing its Dask worker, perhaps for lack of memory") from error
        except (CancelledError, distributed.comm.CommClosedError) as error:
            raise BackendError("the Dask scheduler was lost, or cancelled the batch") from error
        finally:
            if client.status == "running":
                client.cancel(list(tasks))
                client.unregister_worker_plugin(job_key)


def _run_chunk(job_key: str, items: list[Any]) -> tuple[list[Any], float]:
    job = _job_loaders[job_key]()
    start_time = time.perf_counter()
    with _is_running_job.set(True):
        results = [job(item) for item in items]
    return results, time.perf_counter() - start_time


def _install_job(job_key: str, pickled_job: bytes) -> None:
    _job_loaders.setdefault(job_key, functools.cache(lambda: pickle.loads(pickled_job)))
    _install_counts[job_key] += 1


def _uninstall_job(job_key: str) -> None:
    _install_counts[job_key] -= 1
    if _install_counts[job_key] <= 0:
        del _install_counts[job_key]
        _job_loaders.pop(job_key, None)


def _initialize_local_worker(pickled_job: bytes, parent_pid: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent handles Ctrl-C, and kills its workers.
    threading.Thread(target=_exit_with_parent, args=(parent_pid,), daemon=True).start()
    _install_job(_LOCAL_JOB_KEY, pickled_job)


def _exit_with_parent(parent_pid: int) -> None:
    """Exit once the process `parent_pid` has ended, so that a killed parent leaves no worker behind."""
    while os.name != "posix" or os.getppid() == parent_pid:
        time.sleep(_PARENT_POLL_SECONDS)
    os._exit(1)


def _count_cluster_threads(client: Any) -> int:
    if client.status != "running":
        raise CancelledError
    return max(1, sum(client.nthreads().values()))


@contextmanager
def _connect_client(scheduler: Any) -> Iterator[Any]:
    """Connect to `scheduler`, which is a cluster or an address."""
    address = getattr(scheduler, "scheduler_address", scheduler)
    if not isinstance(address, str) or not address.strip():
        raise InputError(f"scheduler must be a Dask client, cluster or address, not {address!r}")
    address = address.strip()
    try:
        # A client that fails on a malformed address cannot be closed. An inproc:// address has a host but no port.
        distributed.comm.get_address_host(address)
        client = distributed.Client(address, timeout=CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    try:
        yield client
    finally:
        # Closing after a lost scheduler would log a traceback for an error that is already reported.
        with distributed.utils.silence_logging_cmgr(logging.CRITICAL):
            client.close()
