"""Validation of single values from documents and arguments.

Each function returns the value in a normal form, or raises an `InputError` that calls it by its `description`.
"""

import math
import reprlib
from collections.abc import Collection, Iterator, Mapping
from enum import StrEnum
from numbers import Integral, Real
from typing import Any

import numpy as np

from cpsolve.errors import InputError, build_unknown_name_error


def validate_name(value: object, description: str) -> str:
    """Return a name or value as a string. Numbers are converted, so `1` and `"1"` are the same value."""
    if isinstance(value, str | Real | np.bool_):
        return str(value)
    raise InputError(f"{description} must be text, not {reprlib.repr(value)}")


def validate_number(value: Any, description: str) -> float:
    """Return `value` as a finite float."""
    try:
        number = float(value)
    except TypeError, ValueError, OverflowError:
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f"{description} must be a finite number, not {reprlib.repr(value)}")
    return number


def validate_count(value: object, description: str, minimum: int = 0) -> int:
    """Return `value` as an integer of at least `minimum`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise InputError(f"{description} must be a whole number of at least {minimum}, not {reprlib.repr(value)}")
    return int(value)


def validate_choice[Member: StrEnum](value: object, choices: type[Member], description: str) -> Member:
    """Return the member of `choices` that `value` names, in any letter case and with `_` for `-`."""
    try:
        return choices(str(value).strip().lower().replace("_", "-"))
    except ValueError:
        raise build_unknown_name_error(description, value, map(str, choices)) from None


def validate_list(value: object, description: str) -> list[Any]:
    """Return a collection other than a string or a mapping as a list."""
    if isinstance(value, str | bytes | Mapping) or not isinstance(value, Collection):
        raise InputError(f"{description} must be a list, not {reprlib.repr(value)}")
    return list(value)


def validate_iterable(value: object, description: str) -> list[Any]:
    """Return an iterator, or anything that `validate_list` accepts, as a list."""
    return list(value) if isinstance(value, Iterator) else validate_list(value, description)


def validate_mapping(value: object, description: str, keys: Collection[str] | None = None) -> Mapping[Any, Any]:
    """Return `value` as a mapping. With `keys`, any other key is an error, since a misspelled one would be lost."""
    if not isinstance(value, Mapping):
        raise InputError(f"{description} must be a mapping, not {reprlib.repr(value)}")
    if keys is not None:
        for key in value:
            if key not in keys:
                raise build_unknown_name_error("key", key, keys)
    return value


def validate_document(value: object, format_name: str) -> Mapping[str, Any]:
    """Return a JSON document whose `format` key is `format_name` or absent."""
    document = validate_mapping(value, "the document")
    if document.get("format", format_name) != format_name:
        raise InputError(f"the format is {reprlib.repr(document['format'])}, but {format_name!r} is needed here")
    return document
