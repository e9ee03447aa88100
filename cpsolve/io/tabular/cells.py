"""Interpretation of cells as numbers, Boolean flags or missing values."""

import math
import re
import unicodedata
from typing import NamedTuple

import numpy as np

from cpsolve.io.tabular.column import Column, NumberColumn
from cpsolve.io.tabular.names import fold_text, normalize_width

_MISSING_MARKERS = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "."}
_MAX_MARKER_LENGTH = max(map(len, _MISSING_MARKERS))
_FLAG_WORDS = {
    **dict.fromkeys(("true", "t", "yes", "y", "x", "chosen", "selected"), True),
    **dict.fromkeys(("false", "f", "no", "n", "not chosen", "not selected"), False),
}
_ZERO_OR_ONE = re.compile(r"0(?:[.,]0+)?(?:e[+-]?[0-9]+)?|(?P<one>1)(?:[.,]0+)?(?:e[+-]?0+)?")
_PLAIN_CHARACTERS = re.compile(r"[0-9.eE+-]*")
_DIGIT_GROUP_SPACE = re.compile(r"(?<=[0-9])[\s'\u2019](?=[0-9]{3}(?![0-9]))")
_QUANTITY = re.compile(
    r"(?P<sign>[+-]?)\s*(?P<prefix>[^\w\s.,+-]?)\s*"
    r"(?P<digits>[+-]?[0-9.,]+(?:[eE][+-]?[0-9]+)?)\s*(?P<suffix>[^\w\s.,+-]?)"
)
_GROUP_MARKS = {".": ",", ",": "."}  # By decimal mark.
_GROUPED_INTEGERS = {  # By group mark. The groups of two digits are the Indian convention.
    mark: re.compile(rf"[+-]?[1-9][0-9]{{0,2}}(?:\{mark}[0-9]{{2}})*(?:\{mark}[0-9]{{3}})+") for mark in ".,"
}


class _Quantity(NamedTuple):
    """The sign and digits of a number, and its currency or percent sign. Both are empty for other text."""

    digits: str
    unit: str


def is_missing(text: str) -> bool:
    """Return whether `text` marks a missing number or answer. Among attribute values, only a blank is missing."""
    return len(text) <= _MAX_MARKER_LENGTH and text.casefold() in _MISSING_MARKERS


def parse_flag(text: str) -> bool | None:
    """Return the Boolean that `text` denotes, such as "1", "yes" or "FALSE", or None for other text."""
    folded = fold_text(text)
    number = _ZERO_OR_ONE.fullmatch(folded)
    return bool(number["one"]) if number else _FLAG_WORDS.get(folded)


def parse_flags(column: Column) -> np.ndarray:
    """Return the Boolean in each row, with shape (row_count,). A missing value is false."""
    for level in column.levels:
        if parse_flag(level) is None and not is_missing(level):
            raise column.build_error(level, f"expected true or false (or 1 or 0, yes or no), not {level!r}")
    return column.match_text(parse_flag)


def parse_numbers(column: Column) -> np.ndarray:
    """Return the number in each row, with shape (row_count,). A missing value is NaN."""
    if isinstance(column, NumberColumn):
        return column.values
    level_values = _parse_plain_levels(column)
    if level_values is None:
        level_values = _parse_formatted_levels(column)
    return level_values.take(column.codes)


def has_decimal_point(text: str) -> bool:
    """Return true for 1.5, but not for 15, or for 1.500, where the point may separate thousands."""
    return "." in text and bool(_PLAIN_CHARACTERS.fullmatch(text)) and not _GROUPED_INTEGERS["."].fullmatch(text)


def _parse_plain_levels(column: Column) -> np.ndarray | None:
    """Parse all levels in one call, or return None unless they are unformatted and any point is a decimal point."""
    characters = "".join(column.levels)
    if column.origin.decimal == "," or not _PLAIN_CHARACTERS.fullmatch(characters):
        return None
    if "." in characters and not any(map(has_decimal_point, column.levels)):
        return None
    try:
        values = np.array(column.levels, float)
    except ValueError:
        return None
    return values if np.isfinite(values).all() else None


def _parse_formatted_levels(column: Column) -> np.ndarray:
    """Parse levels that may have digit groups, a decimal comma or a unit."""
    quantities = {level: _split_quantity(level) for level in column.levels if not is_missing(level)}
    _require_single_unit(column, quantities)
    decimal = column.origin.decimal or _infer_decimal_mark(column, quantities)
    values = np.full(len(column.levels), np.nan)
    for code, level in enumerate(column.levels):
        if level not in quantities:
            continue
        value = _parse_digits(quantities[level].digits, decimal)
        if value is None:
            qualifier = " with a decimal comma" if decimal == "," else ""
            raise column.build_error(level, f"{level!r} is not a number{qualifier}")
        values[code] = value
    return values


def _split_quantity(text: str) -> _Quantity:
    if text.isascii() and text.replace(".", "").isdigit():
        return _Quantity(text, "")
    normalized = normalize_width(text).replace("\N{MINUS SIGN}", "-")
    parts = _QUANTITY.fullmatch(_DIGIT_GROUP_SPACE.sub("", normalized))
    if parts:
        unit = parts["prefix"] + parts["suffix"]
        if all(symbol == "%" or unicodedata.category(symbol) == "Sc" for symbol in unit):
            return _Quantity(parts["sign"] + parts["digits"], unit)
    return _Quantity("", "")


def _require_single_unit(column: Column, quantities: dict[str, _Quantity]) -> None:
    reference = next((level for level, quantity in quantities.items() if quantity.unit), None)
    if reference is None:
        return
    unit = quantities[reference].unit
    for level, quantity in quantities.items():
        if quantity.unit not in ("", unit):
            raise column.build_error(level, f"{level!r} has another unit than {reference!r}")
        if unit == "%" and not quantity.unit and level != "0":
            raise column.build_error(level, f"{level!r} is not in per cent, but {reference!r} is")


def _parse_digits(digits: str, decimal: str) -> float | None:
    """Return the finite number that `digits` denotes with the decimal mark `decimal`, or None."""
    integer_part, mark, fraction = digits.partition(decimal)
    group_mark = _GROUP_MARKS[decimal]
    if group_mark in digits:
        if group_mark in fraction or not _GROUPED_INTEGERS[group_mark].fullmatch(integer_part):
            return None
        integer_part = integer_part.replace(group_mark, "")
    try:
        value = float(f"{integer_part}.{fraction}" if mark else integer_part)
    except ValueError:
        return None
    return value if math.isfinite(value) else None


def _infer_decimal_mark(column: Column, quantities: dict[str, _Quantity]) -> str:
    """Return the decimal mark that some number in the column determines, or raise an error if all are ambiguous."""
    marked = {level: digits for level, (digits, _) in quantities.items() if "." in digits or "," in digits}
    for digits in marked.values():
        valid_marks = [mark for mark in ".," if _parse_digits(digits, mark) is not None]
        if len(valid_marks) == 1:
            return valid_marks[0]
    ambiguous = {level: digits for level, digits in marked.items() if _parse_digits(digits, ".") is not None}
    # A program that writes 2.400 for 2.4 would not write a bare 950.
    suggests_groups = len(marked) < len(quantities) and any(digits.endswith("0") for digits in ambiguous.values())
    for level, digits in ambiguous.items():
        if "," in level or column.origin.likely_decimal != "." or suggests_groups:
            first, second = sorted(f"{_parse_digits(digits, mark):g}" for mark in ".,")
            problem = f"{level!r} could be {first} or {second}; give the option decimal as '.' or ','"
            raise column.build_error(level, problem)
    return "."
