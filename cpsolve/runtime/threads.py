"""Threads that keep time limits and Ctrl-C working while native code runs."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait

from cpsolve.runtime.deadline import Deadline

_STOP_RETRY_SECONDS = 0.02


def run_in_thread[Value](function: Callable[[], Value]) -> Future[Value]:
    """Start `function` in a daemon thread, which does not delay the exit of the program."""
    future: Future[Value] = Future()

    def resolve_future() -> None:
        try:
            future.set_result(function())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=resolve_future, daemon=True).start()
    return future


def run_interruptibly[Value](function: Callable[[], Value], stop: Callable[[], object], deadline: Deadline) -> Value:
    """Return `function()`, computed in a thread. At `deadline` or on Ctrl-C, call `stop` and wait for the thread.

    `stop` is called repeatedly, because a solver ignores a request that arrives before its search has started.
    """
    future = run_in_thread(function)
    try:
        wait([future], deadline.timeout)
    finally:
        while not future.done():
            stop()
            wait([future], _STOP_RETRY_SECONDS)
    return future.result()


def run_cooperatively[Value](function: Callable[[Deadline], Value], deadline: Deadline) -> Value:
    """Run `function` in a thread, and pass it a copy of `deadline` to poll, which also expires on Ctrl-C."""
    thread_deadline = Deadline(deadline.remaining)
    return run_interruptibly(lambda: function(thread_deadline), thread_deadline.expire, deadline)
