"""Conversion of a column's levels to the domain of an attribute, merging variant spellings of one value."""

import re
from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal

import numpy as np

from cpsolve.errors import InputError, LimitError, build_unknown_name_error
from cpsolve.io.tabular.cells import parse_flag
from cpsolve.io.tabular.column import Column
from cpsolve.io.tabular.names import fold_text, normalize_width, split_words
from cpsolve.model.limits import MAX_VALUES

_NUMBER = re.compile(r"[+-]?[0-9]{1,30}(?:[.,][0-9]{1,30})?(?:[eE][+-][0-9]{2})?")
_COMMA_GROUPED_INTEGER = re.compile(r"[+-]?[1-9][0-9]{0,2},[0-9]{3}")
_INTEGER_AS_FLOAT = re.compile(r"^([0-9]+)[.,]0$")
_CANONICAL_INTEGERS = re.compile(r"(?:(?:0|[1-9][0-9]*)\0)*+")  # Each is followed by a NUL.
_ZERO_FRACTION = re.compile(r"\.0+$")
_SPREADSHEET_ERRORS = {"#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"}
_MIN_IDENTIFIER_LEVELS = 50
_MIN_IDENTIFIER_DISTINCT_FRACTION = 0.9
_MAX_SYMBOL_LETTERS = 2


def compute_level_key(text: str) -> str | Decimal:
    """Return a key that is equal for spellings of one value: "Red" and "red"; "2.5", "2,5" and "2.50"."""
    folded = fold_text(text)
    if _NUMBER.fullmatch(folded) and not _COMMA_GROUPED_INTEGER.fullmatch(folded):
        return Decimal(folded.replace(",", "."))
    return folded.removesuffix(".") or folded


def is_number(text: str) -> bool:
    """Return whether `text` is an unambiguous number without a unit."""
    return isinstance(compute_level_key(text), Decimal)


def encode_domain(column: Column, declared: Sequence[str] | None = None) -> tuple[list[str], np.ndarray]:
    """Return the domain of an attribute, and the index in it of each row's value, with shape (row_count,).

    Unless the domain is `declared`, numbers are in ascending order and other values in order of appearance.
    """
    if declared is not None:
        return list(declared), find_indices(column, declared, "value")
    for level in column.levels:
        if level in _SPREADSHEET_ERRORS:
            problem = f"{level!r} is a spreadsheet's error; correct the cell, or clear it to skip the row"
            raise column.build_error(level, problem)
    column = _merge_spellings(_convert_decimal_commas(column), reject_ambiguous=True)
    domain = [column.levels[code] for code in column.list_codes_by_appearance()]
    if all(map(is_number, domain)):
        domain.sort(key=compute_level_key)
    return domain, find_indices(column, domain, "value")


def normalize_identifiers(column: Column) -> Column:
    """Return a column of respondent or task identifiers with a single spelling for each."""
    if _has_only_canonical_integers(column):
        return column
    column = column.rename_levels([_INTEGER_AS_FLOAT.sub(r"\1", level) for level in column.levels])
    return _merge_spellings(column, reject_ambiguous=False)


def find_indices(column: Column, known: Sequence[str], kind: str) -> np.ndarray:
    """Return each row's index in `known`, by its exact text or else by the only entry with the same key.

    Raises:
        InputError: A cell has no such entry. The message calls it an unknown `kind`.
    """
    indices_by_text = {value: index for index, value in enumerate(known)}
    indices_by_key = defaultdict(list)
    for index, value in enumerate(known):
        indices_by_key[compute_level_key(value)].append(index)
    level_indices = []
    for level in column.levels:
        matches = [indices_by_text[level]] if level in indices_by_text else indices_by_key[compute_level_key(level)]
        if len(matches) != 1:
            raise column.build_error(level, build_unknown_name_error(kind, level, known))
        level_indices.append(matches[0])
    return column.map_codes(level_indices)


def reject_identifier_column(column: Column, *, is_requested: bool) -> None:
    """Reject a column with too many values, or one that resembles an identifier unless it `is_requested` by name."""
    level_count = len(column.levels)
    summary = f"{column.name!r} has {level_count:,} different values"
    advice = "if it is an id, leave it out with the option attributes; if a quantity, list it under lower or higher"
    if level_count > MAX_VALUES:
        raise LimitError(f"{summary}, and the limit is {MAX_VALUES:,}; {advice}")
    if is_requested or level_count < _MIN_IDENTIFIER_LEVELS:
        return
    if level_count >= _MIN_IDENTIFIER_DISTINCT_FRACTION * len(column) or split_words(column.name)[-1:] == ["id"]:
        raise InputError(f"{summary}; {advice}; to keep it, list it in attributes")


def _has_only_canonical_integers(column: Column) -> bool:
    """Return whether every level is an integer with no sign or leading zero, so that no two can be one value."""
    return bool(_CANONICAL_INTEGERS.fullmatch("\0".join([*column.levels, ""])))


def _convert_decimal_commas(column: Column) -> Column:
    """Write numbers with decimal points, so that the domain does not depend on the locale that saved the file."""
    comma_levels = [level for level in column.levels if "," in level]
    if not comma_levels or column.origin.decimal == "." or not all(map(_NUMBER.fullmatch, column.levels)):
        return column
    if column.origin.decimal is None and all(map(_COMMA_GROUPED_INTEGER.fullmatch, comma_levels)):
        return column
    return column.rename_levels([level.replace(",", ".") for level in column.levels])


def _merge_spellings(column: Column, *, reject_ambiguous: bool) -> Column:
    """Give each value its most frequent spelling. Spellings that may be different values are rejected or kept apart."""
    if _has_only_canonical_integers(column):
        return column
    codes_by_key = defaultdict(list)
    for code in column.list_codes_by_appearance():
        codes_by_key[compute_level_key(column.levels[code])].append(code)
    if len(codes_by_key) == len(column.levels):
        return column
    frequencies = np.bincount(column.codes)
    levels = list(column.levels)
    for codes in codes_by_key.values():
        canonical = column.levels[max(codes, key=frequencies.__getitem__)]
        for code in codes:
            level = column.levels[code]
            if not _may_be_different_values(level, canonical):
                levels[code] = canonical
            elif reject_ambiguous:
                problem = f"is {level!r} the same value as {canonical!r}? Spell them alike, or declare both values"
                raise column.build_error(level, problem)
    return column.rename_levels(levels)


def _may_be_different_values(first: str, second: str) -> bool:
    """Test two spellings with equal keys. Case matters in symbols (Mb, MB), and zeros in codes (1.1, 1.10; 1, 01)."""
    if is_number(first):
        if "e" in fold_text(first + second):
            return False
        return _strip_zero_fraction(first) != _strip_zero_fraction(second)
    is_symbol = sum(map(str.isalpha, first)) <= _MAX_SYMBOL_LETTERS and parse_flag(first) is None
    return is_symbol and normalize_width(first).split() != normalize_width(second).split()


def _strip_zero_fraction(number: str) -> str:
    return _ZERO_FRACTION.sub("", fold_text(number).replace(",", "."))
