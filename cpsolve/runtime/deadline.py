"""Time limits."""

import math
import threading
import time
from numbers import Real

from cpsolve.errors import InputError, UndecidedError


class DeadlineExceededError(UndecidedError):
    """Raised inside a search at its deadline. The owner of the search catches it and reports what is known."""


class Deadline:
    """A point on the monotonic clock, `seconds` from now. None means never."""

    def __init__(self, seconds: float | None = None) -> None:
        if seconds is not None and not (isinstance(seconds, Real) and seconds >= 0):
            raise InputError(f"the time limit must be a number of seconds, 0 or more, not {seconds!r}")
        self.start = time.monotonic()
        self.end = self.start + (math.inf if seconds is None else seconds)

    @classmethod
    def from_end(cls, end: float) -> Deadline:
        """Rebuild a deadline from its `end`. All processes of a machine share the monotonic clock."""
        return cls(max(0.0, end - time.monotonic()))

    @property
    def elapsed(self) -> float:
        """The seconds since this deadline was created."""
        return time.monotonic() - self.start

    @property
    def remaining(self) -> float:
        """The seconds until the deadline: at least 0, and infinite if there is none."""
        return max(0.0, self.end - time.monotonic())

    @property
    def timeout(self) -> float | None:
        """`remaining` as a `timeout` argument for the standard library: None above `threading.TIMEOUT_MAX`."""
        seconds = self.remaining
        return None if seconds > threading.TIMEOUT_MAX else seconds

    @property
    def passed(self) -> bool:
        """Whether the deadline has been reached."""
        return time.monotonic() >= self.end

    def check(self) -> None:
        """Raise a `DeadlineExceededError` if the deadline has been reached."""
        if self.passed:
            raise DeadlineExceededError("the time limit ended the search; raise time_limit")

    def expire(self) -> None:
        """Move the deadline into the past, which stops the searches that poll it."""
        self.end = -math.inf

    def limit_to(self, seconds: float) -> Deadline:
        """Return the earlier of this deadline and `seconds` from now."""
        return Deadline(min(seconds, self.remaining))

    def take_fraction(self, fraction: float) -> Deadline:
        """Return a deadline after `fraction` of the remaining time."""
        return Deadline(self.remaining * fraction)
