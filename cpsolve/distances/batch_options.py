"""The options that say where a batch of jobs runs."""

from typing import Any, TypedDict

from cpsolve.runtime.batch import Progress


class BatchKeywords(TypedDict, total=False):
    """The keyword arguments of `run_batch`."""

    workers: int | None
    scheduler: Any
    progress: Progress | None
