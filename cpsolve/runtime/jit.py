"""Kernels that are written once, as plain Python, and run either interpreted or compiled by numba.

A kernel module does not import numba and contains only functions that numba can compile. Its `warm_up()` calls each
entry point with the argument types of real calls; no other signature is ever compiled. Small inputs use the module
itself, and so never load numba.
"""

import atexit
import importlib.util
import inspect
import math
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from functools import partial
from types import ModuleType, SimpleNamespace
from typing import Any

lazy import numba
lazy import numpy as np
lazy from numba.core import event

from cpsolve.runtime.deadline import Deadline
from cpsolve.runtime.threads import run_in_thread

# The approximate time to load numba and a cached kernel.
LOAD_SECONDS = 0.5

_MAX_WAIT_FRACTION = 0.25
_EXIT_TIMEOUT_SECONDS = 5

# These are keyed by module name.
_compilations: dict[str, Future[SimpleNamespace]] = {}
_compiled_modules: dict[str, SimpleNamespace] = {}
_request_times: dict[str, float] = {}
_interpreted_seconds: defaultdict[str, float] = defaultdict(float)

_request_lock = threading.Lock()
_compiler_lock = threading.Lock()
_exit_requested = threading.Event()


def get_compiled_module(module: ModuleType, timeout: float = math.inf) -> Any:
    """Return the compiled entry points of `module`, or `module` itself if they are not ready in `timeout` seconds.

    Compilation runs in a background thread, so time limits and Ctrl-C work during the first use after an install.
    """
    compilation = _start_compilation(module)
    if not compilation.done():
        wait([compilation], Deadline(timeout).timeout)
    return compilation.result() if compilation.done() else module


def require_compiled_module(module: ModuleType, deadline: Deadline) -> Any:
    """Return the compiled entry points of `module`, or raise DeadlineExceededError if they are not ready in time."""
    while (implementation := get_compiled_module(module, deadline.remaining)) is module:
        deadline.check()
    return implementation


def is_compiled(module: ModuleType) -> bool:
    """Return whether the compiled form of `module` is ready."""
    return module.__name__ in _compiled_modules


def is_numba_loaded() -> bool:
    """Return whether any kernel module is compiled, so that loading another costs much less than `LOAD_SECONDS`."""
    return bool(_compiled_modules)


def select_implementation(module: ModuleType, interpreted_seconds: float, deadline: Deadline) -> Any:
    """Return `module` or its compiled form, for work that would take about `interpreted_seconds` interpreted.

    Work is interpreted until its total reaches `LOAD_SECONDS`. All waits for one module together take at most a
    quarter of the time until `deadline`.
    """
    name = module.__name__
    if name in _compiled_modules:
        return _compiled_modules[name]
    if name not in _compilations and _interpreted_seconds[name] + interpreted_seconds < LOAD_SECONDS:
        _interpreted_seconds[name] += interpreted_seconds
        return module
    now = time.monotonic()
    seconds_since_request = now - _request_times.get(name, now)
    return get_compiled_module(module, max(0.0, deadline.remaining * _MAX_WAIT_FRACTION - seconds_since_request))


def _start_compilation(module: ModuleType) -> Future[SimpleNamespace]:
    with _request_lock:
        if module.__name__ not in _compilations:
            _request_times[module.__name__] = time.monotonic()
            _compilations[module.__name__] = run_in_thread(partial(_compile_module, module))
    return _compilations[module.__name__]


def _compile_module(module: ModuleType) -> SimpleNamespace:
    compiler_thread = threading.current_thread()

    class ExitListener(event.Listener):
        def on_start(self, _: object) -> None:
            if _exit_requested.is_set() and threading.current_thread() is compiler_thread:
                raise SystemExit

        def on_end(self, _: object) -> None:
            pass

    with _compiler_lock, event.install_listener("numba:run_pass", ExitListener()):
        dispatchers = _compile_with_cache_fallback(module)
    entry_points = SimpleNamespace()
    for name, dispatcher in dispatchers.items():
        if dispatcher.signatures:
            # A new signature would compile in the caller's thread, where no deadline can interrupt it.
            dispatcher.disable_compile()
            setattr(entry_points, name, partial(_call_kernel, dispatcher))
    _compiled_modules[module.__name__] = entry_points
    return entry_points


def _compile_with_cache_fallback(module: ModuleType) -> dict[str, Any]:
    """Compile with numba's file cache, else with that cache emptied, else without a cache.

    numba propagates whatever reading, unpickling or writing a cache file raises, so no narrower exception type covers
    a truncated or unwritable cache. An error in the kernel itself is raised by the last attempt.
    """
    for reset_cache in (False, True):
        with suppress(Exception):
            return _compile_functions(module, use_cache=True, reset_cache=reset_cache)
    return _compile_functions(module, use_cache=False, reset_cache=False)


def _compile_functions(module: ModuleType, *, use_cache: bool, reset_cache: bool) -> dict[str, Any]:
    """Return numba dispatchers for the functions of a fresh copy of `module`, after running its `warm_up`."""
    assert module.__spec__ is not None
    assert module.__spec__.loader is not None
    module_copy = importlib.util.module_from_spec(module.__spec__)
    module.__spec__.loader.exec_module(module_copy)
    dispatchers = {}
    for name, function in inspect.getmembers(module_copy, inspect.isfunction):
        if function.__module__ == module.__name__ and name != "warm_up":
            dispatchers[name] = numba.njit(cache=use_cache, nogil=True)(function)
            setattr(module_copy, name, dispatchers[name])
            if reset_cache:
                dispatchers[name].recompile()  # With no signature yet, this only empties the cache index.
    module_copy.warm_up()
    return dispatchers


def _call_kernel(dispatcher: Callable[..., Any], *arguments: Any) -> Any:
    try:
        try:
            return dispatcher(*arguments)
        except TypeError:  # numba gives read-only arrays a type of their own, for which there is no signature.
            return dispatcher(*map(_copy_if_read_only, arguments))
    except SystemError as error:  # numba wraps a KeyboardInterrupt that is pending when it returns an array.
        cause: BaseException = error
        while isinstance(cause, SystemError) and cause.__cause__:
            cause = cause.__cause__
        raise cause from None


def _copy_if_read_only(argument: Any) -> Any:
    if type(argument) is tuple:
        return tuple(map(_copy_if_read_only, argument))
    if isinstance(argument, np.ndarray) and not argument.flags.writeable:
        return argument.copy()
    return argument


@atexit.register
def _stop_compilation() -> None:
    """End a compilation between two compiler passes, because exiting while a thread is inside LLVM can crash.

    The finished functions are in the cache, so the next process continues from there.
    """
    _exit_requested.set()
    _compiler_lock.acquire(timeout=_EXIT_TIMEOUT_SECONDS)
