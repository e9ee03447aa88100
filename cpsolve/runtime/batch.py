"""Batches of independent jobs, run in this process, on all local cores or on a Dask cluster."""

import functools
import io
import itertools
import operator
import pickle
import time
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import AbstractContextManager, suppress
from numbers import Integral
from types import LazyImportType
from typing import Any

lazy import cloudpickle

from cpsolve.errors import InputError
from cpsolve.runtime.pools import (
    WorkerLostError,
    WorkerPool,
    can_start_processes,
    count_available_cores,
    is_batch_worker,
    open_cluster_pool,
    open_local_pool,
)

# A callback that receives the number of completed items and the total number.
type Progress = Callable[[int, int], None]

# An upper estimate of the time to start worker processes and import in them.
POOL_STARTUP_SECONDS = 1.5
# Up to this much of the first job's time may be imports and kernel loading.
WARM_UP_SECONDS = 2.0
# A shorter measurement is too noisy to extrapolate from.
MIN_SAMPLE_SECONDS = 0.05
TARGET_CHUNK_SECONDS = 0.2
# A few fast jobs do not show that all are fast.
MAX_CHUNK_GROWTH = 8
CHUNKS_PER_WORKER = 2
MAX_POOL_ATTEMPTS = 3


def run_batch[Item, Value](
    job: Callable[[Item], Value],
    items: Iterable[Item],
    *,
    workers: int | None = None,
    scheduler: Any = None,
    progress: Progress | None = None,
) -> list[Value]:
    """Return `[job(item) for item in items]`, computed in parallel where that is faster.

    A batch that is started by a job in a worker runs serially in that worker.

    Args:
        job: A function of one item, which may be a closure. It is sent once to each worker, so data that all jobs
            share belong in it and not in the items. It may run twice for an item if a worker dies.
        items: The arguments of the jobs.
        workers: The number of local processes; 1 means this process. None starts in this process, and moves to all
            cores once the measured job times show that this is faster.
        scheduler: A Dask client, cluster or scheduler address. If it is given, `workers` is unused.
        progress: Called with the number of completed items and the total number, as results arrive.

    Returns:
        The results, in the order of `items`. An exception in a job stops the batch and is raised as it is.

    Raises:
        InputError: `workers` or `scheduler` is invalid, the scheduler is unreachable, or `job` cannot be pickled
            although other processes were requested.
        BackendError: A job repeatedly kills its worker, or the connection to the scheduler is lost.

    Example:
        >>> run_batch(lambda number: number * number, range(4))
        [0, 1, 4, 9]
    """
    if workers is not None and (isinstance(workers, bool) or not isinstance(workers, Integral) or workers < 1):
        raise InputError(f"workers must be a whole number of at least 1, not {workers!r}")
    batch = _Batch(job, list(items), progress)
    if batch.pending and not is_batch_worker():
        if scheduler is not None:
            batch.run_in_pool(functools.partial(open_cluster_pool, scheduler=scheduler))
        elif can_start_processes():
            if workers is None:
                _run_adaptively(batch)
            elif min(workers, len(batch.pending)) > 1:
                batch.run_in_local_pool(workers)
    while batch.pending:
        batch.run_next_in_process()
    return batch.results


class _UnpicklableJobError(InputError):
    """The job cannot be sent to another process."""


class _Batch:
    """The state of one batch: the indices of the pending items, and the results so far."""

    def __init__(self, job: Callable[[Any], Any], items: list[Any], progress: Progress | None) -> None:
        self.results: list[Any] = [None] * len(items)
        self.pending = deque(range(len(items)))
        self.completed_count = 0
        self._job = job
        self._items = items
        self._progress = progress
        self._chunk_size = 1

    def run_next_in_process(self) -> None:
        """Run the first pending item in this process."""
        index = self.pending.popleft()
        self.results[index] = self._job(self._items[index])
        self._report_progress(1)

    def run_in_local_pool(self, max_workers: int) -> None:
        """Run all pending items in at most `max_workers` new processes."""
        self.run_in_pool(functools.partial(open_local_pool, worker_count=min(max_workers, len(self.pending))))

    def run_in_pool(self, open_pool: Callable[[bytes], AbstractContextManager[WorkerPool]]) -> None:
        """Run all pending items in the pool that `open_pool` returns for the pickled job, reopening it if it breaks."""
        pickled_job = _pickle_job(self._job)
        failures_without_progress = 0
        while self.pending:
            completed_before = self.completed_count
            try:
                with open_pool(pickled_job) as pool:
                    self._dispatch_chunks(pool)
            except WorkerLostError:
                if self.completed_count > completed_before:
                    failures_without_progress = 0
                failures_without_progress += 1
                if failures_without_progress == MAX_POOL_ATTEMPTS:
                    raise

    def _dispatch_chunks(self, pool: WorkerPool) -> None:
        """Keep `CHUNKS_PER_WORKER` chunks submitted per worker. After an error, their items are pending again."""
        submitted: dict[Future[tuple[list[Any], float]], list[int]] = {}
        try:
            while self.pending or submitted:
                max_submitted = CHUNKS_PER_WORKER * pool.count_workers()
                while self.pending and len(submitted) < max_submitted:
                    chunk_size = max(1, min(self._chunk_size, len(self.pending) // max_submitted))
                    chunk = list(itertools.islice(self.pending, chunk_size))
                    submitted[pool.submit_chunk([self._items[index] for index in chunk])] = chunk
                    for _ in chunk:
                        self.pending.popleft()
                for future in wait(submitted, return_when=FIRST_COMPLETED).done:
                    results, seconds = future.result()
                    self._record_chunk(submitted.pop(future), results, seconds)
        finally:
            self.pending.extendleft(sorted(itertools.chain(*submitted.values()), reverse=True))

    def _record_chunk(self, chunk: list[int], results: list[Any], seconds: float) -> None:
        for index, result in zip(chunk, results):
            self.results[index] = result
        growth = TARGET_CHUNK_SECONDS / max(seconds, TARGET_CHUNK_SECONDS / MAX_CHUNK_GROWTH)
        self._chunk_size = int(len(chunk) * growth)
        self._report_progress(len(chunk))

    def _report_progress(self, item_count: int) -> None:
        self.completed_count += item_count
        if self._progress:
            self._progress(self.completed_count, len(self._items))


def _run_adaptively(batch: _Batch) -> None:
    """Run and time jobs in this process, until local workers would save more time than they take to start."""
    get_core_count = functools.cache(count_available_cores)  # Counting imports loky, so it is deferred.
    start_time = time.perf_counter()
    batch.run_next_in_process()
    warm_time = time.perf_counter()
    seconds_per_job = warm_time - start_time - WARM_UP_SECONDS
    while len(batch.pending) > 1:
        serial_seconds = seconds_per_job * len(batch.pending)
        if serial_seconds > POOL_STARTUP_SECONDS:
            parallel_seconds = serial_seconds / min(get_core_count(), len(batch.pending))
            if serial_seconds - parallel_seconds > POOL_STARTUP_SECONDS:
                # Workers were not requested, so what cannot be pickled or imported there runs in this process.
                with suppress(_UnpicklableJobError, pickle.PicklingError, ImportError):
                    batch.run_in_local_pool(get_core_count())
                return
        batch.run_next_in_process()
        sample_seconds = time.perf_counter() - warm_time
        seconds_per_job = sample_seconds / (batch.completed_count - 1) if sample_seconds >= MIN_SAMPLE_SECONDS else 0


def _pickle_job(job: Callable[[Any], Any]) -> bytes:
    class LazyImportPickler(cloudpickle.Pickler):
        def reducer_override(self, value: Any) -> Any:
            # A function's globals hold a lazily imported name as a placeholder until its first use.
            if isinstance(value, LazyImportType):
                return operator.getitem, ((value.resolve(),), 0)
            return super().reducer_override(value)

    stream = io.BytesIO()
    try:
        LazyImportPickler(stream).dump(job)
    except (pickle.PicklingError, TypeError, ValueError, RuntimeError, ImportError) as error:
        raise _UnpicklableJobError(f"the job cannot be sent to other processes ({error}); use workers=1") from None
    return stream.getvalue()
