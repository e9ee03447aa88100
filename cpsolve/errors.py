"""The public exception hierarchy, and helpers that build error messages."""

import functools
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
lazy import difflib

_MAX_LISTED_NAMES = 12


class CpsolveError(Exception):
    """The base class of all cpsolve errors. Its message is written for the user."""


class InputError(CpsolveError, ValueError):
    """A file, value or option is invalid."""


class LimitError(InputError):
    """The input exceeds a documented size limit."""


class InfeasibleError(CpsolveError):
    """It is proved that nothing satisfies the request."""


class UndecidedError(CpsolveError):
    """A time or memory limit ended a search whose definite answer was required."""


class BackendError(CpsolveError):
    """A solver crashed, or returned an answer that failed the independent check."""


class MissingExtraError(CpsolveError, ImportError):
    """An optional dependency is not installed."""


@contextmanager
def add_error_location(location: object) -> Iterator[None]:
    """Prefix each `InputError` raised in the block with `location`, such as a file, line or rule."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{location}: {error}") from None


@contextmanager
def require_extra(extra: str, feature: str) -> Iterator[None]:
    """Convert a failed import in the block to a `MissingExtraError` that names the `extra` which `feature` needs."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"{feature} needs {error.name}: install cpsolve's '{extra}' extra "
            f"(in its source directory: pip install '.[{extra}]')"
        ) from None


def build_unknown_name_error(kind: str, given: object, known: Iterable[str]) -> InputError:
    """Return an error for the name `given`, which is not in `known`, with the closest match as a suggestion."""
    names = list(known)
    names_by_folded = {name.casefold(): name for name in names}
    matches = difflib.get_close_matches(str(given).casefold(), names_by_folded, n=1)
    if matches:
        return InputError(f"unknown {kind} {given!r}; did you mean {names_by_folded[matches[0]]!r}?")
    listing = ", ".join(map(repr, names[:_MAX_LISTED_NAMES]))
    if len(names) > _MAX_LISTED_NAMES:
        listing += ", ..."
    return InputError(f"unknown {kind} {given!r}; expected one of {listing}")


def reject_unknown_options[**Parameters, Value](function: Callable[Parameters, Value]) -> Callable[Parameters, Value]:
    """Make `function` raise an `InputError` with a suggestion, not a `TypeError`, for an unknown keyword argument."""
    code = function.__code__
    # `inspect.signature` would evaluate the annotations, and so resolve lazy imports.
    names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]

    @functools.wraps(function)
    def call_checked(*arguments: Parameters.args, **options: Parameters.kwargs) -> Value:
        for name in options:
            if name not in names:
                raise build_unknown_name_error("option", name, (known for known in names if known != "self"))
        return function(*arguments, **options)

    return call_checked
