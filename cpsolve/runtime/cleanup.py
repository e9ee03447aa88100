"""What a worker process must release before it exits: process groups and temporary files, which outlive SIGKILL."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress


class CleanupRegistry:
    """Open resources that another thread can release at any time.

    Attributes:
        on_first_use: Called before the first resource is acquired.
    """

    def __init__(self) -> None:
        self.on_first_use: Callable[[], None] = lambda: None
        self._is_used = False
        self._lock = threading.RLock()
        self._callbacks: list[Callable[[], None]] = []

    @contextmanager
    def hold[Resource](self, acquire: Callable[[ExitStack], Resource]) -> Iterator[Resource]:
        """Yield the result of `acquire`, which pushes its cleanup on the given stack, and run that afterwards."""
        stack = ExitStack()
        try:
            with self._lock:
                self.add(stack.close)
                resource = acquire(stack)
            yield resource
        finally:
            with self._lock, stack:
                self.discard(stack.close)

    def add(self, release: Callable[[], None]) -> None:
        """Have `release_all` call `release`."""
        with self._lock:
            if not self._is_used:
                self._is_used = True
                self.on_first_use()
            self._callbacks.append(release)

    def discard(self, release: Callable[[], None]) -> None:
        """Undo `add`."""
        with suppress(ValueError):
            self._callbacks.remove(release)

    def release_all(self) -> None:
        """Release every resource, and block all later acquisitions. The process must exit next."""
        self._lock.acquire()
        for release in self._callbacks[::-1]:
            with suppress(Exception):
                release()


cleanup_registry = CleanupRegistry()
