"""Dummy coding: mutually exclusive 0/1 columns that are the levels of one attribute."""

import itertools
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from cpsolve.errors import InputError
from cpsolve.io.surveys.pairing import Pairing, SourceColumn
from cpsolve.io.surveys.roles import RoleAssignment
from cpsolve.io.surveys.wide_header import SEPARATORS
from cpsolve.io.tabular import cells
from cpsolve.io.tabular.column import Column, NumberColumn
from cpsolve.io.tabular.levels import compute_level_key
from cpsolve.io.tabular.names import WORD_PATTERN, compute_name_key, match_name, select_names
from cpsolve.model.schema import SurveyLayout

REFERENCE_LEVEL = "other"
_EFFECTS_CODE = -1
_CODES = {compute_level_key(str(code)): code for code in (0, 1, _EFFECTS_CODE)} | {"false": 0, "true": 1}
# Columns such as "x1, x2" or "has_wifi, has_pool" are separate attributes even if no row has both.
_GENERIC_STEMS = {"x", "v", "f", "a", "d", "var", "att", "attr", "attribute", "feature", "has", "is", "with", "dummy"}


def merge_dummies(roles: RoleAssignment, pairing: Pairing) -> None:
    """Replace each group of dummy columns of `pairing` by one column that holds the name of the level."""
    for attribute, entries in roles.options.dummies.items():
        names = select_names(entries, pairing.columns, "attribute")
        if attribute in pairing.columns and attribute not in names:
            raise InputError(f"the option dummies must give a new name, but {attribute!r} is an attribute already")
        _merge_columns(roles, pairing, attribute, names, _parse_declared_codes(pairing, names))
    # A file of pairs is cpsolve's own format, which must read back as it was written.
    if pairing.layout is not SurveyLayout.PAIRS:
        _merge_by_stem(roles, pairing)


def _merge_by_stem(roles: RoleAssignment, pairing: Pairing) -> None:
    options = roles.options
    named = {*map(compute_name_key, options.values), *map(compute_name_key, options.context)}
    for entry in options.requested_attributes:
        if ".." in entry and all(match_name(end.strip(), pairing.columns) for end in entry.split("..", 1)):
            named.update(map(compute_name_key, select_names([entry], pairing.columns)))
    names_by_stem = defaultdict(list)
    for name, column in pairing.columns.items():
        if not roles.is_requested(name) and compute_name_key(name) not in named and _has_dummy_levels(column):
            for word in list(WORD_PATTERN.finditer(name))[1:]:
                names_by_stem[compute_name_key(name[: word.start()])].append(name)
    for stem_key in sorted(names_by_stem, key=len):
        names = [name for name in names_by_stem[stem_key] if name in pairing.columns]
        if len(names) < 2 or not any(name in pairing.default_attributes for name in names):
            continue
        stem = _find_common_stem(names)
        if not stem or compute_name_key(stem) in _GENERIC_STEMS or match_name(stem, pairing.columns):
            continue
        codes = _parse_codes(pairing, names)
        if _find_invalid_outcome(pairing, codes) is None and (codes == 1).any(axis=1).all():
            _merge_columns(roles, pairing, stem, names, codes)


def _has_dummy_levels(column: Column) -> bool:
    if isinstance(column, NumberColumn):
        return False
    return all(compute_level_key(level) in _CODES or cells.is_missing(level) for level in column.levels)


def _find_common_stem(names: Sequence[str]) -> str:
    """Return the leading words that all of `names` share, leaving each at least one word."""
    words = [[word.casefold() for word in WORD_PATTERN.findall(name)][:-1] for name in names]
    common_words = list(itertools.takewhile(lambda column: len(set(column)) == 1, zip(*words)))
    return _split_after_words(names[0], len(common_words))[0]


def _split_after_words(name: str, word_count: int) -> tuple[str, str]:
    if not word_count:
        return "", name
    end = list(WORD_PATTERN.finditer(name))[word_count - 1].end()
    return name[:end], name[end:].lstrip(SEPARATORS + "=")


def _parse_codes(pairing: Pairing, names: Sequence[str]) -> np.ndarray:
    """Return the codes, with NaN for a missing cell, in shape (column_count, outcome_count)."""
    columns = [pairing.columns[name] for name in names]
    codes = np.array([_parse_column(column) for column in columns])
    for index, name in enumerate(names):
        if pairing.absent.get(name) and pairing.alternative_labels is not None:
            codes[index, pairing.alternative_labels.match_text(pairing.absent[name].__contains__)] = 0
    return codes


def _parse_column(column: Column) -> np.ndarray:
    flags = [cells.parse_flag(level) for level in column.levels]
    codes = [
        _CODES.get(compute_level_key(level), np.nan if flag is None else flag)
        for level, flag in zip(column.levels, flags)
    ]
    return np.array(codes, np.float32).take(column.codes)


def _parse_declared_codes(pairing: Pairing, names: Sequence[str]) -> np.ndarray:
    for name in names:
        column = pairing.columns[name]
        for level in column.levels:
            if (
                compute_level_key(level) not in _CODES
                and cells.parse_flag(level) is None
                and not cells.is_missing(level)
            ):
                raise column.build_error(level, f"a column in the option dummies must hold 0 or 1, not {level!r}")
    codes = _parse_codes(pairing, names)
    outcome = _find_invalid_outcome(pairing, codes)
    if outcome is not None:
        location = pairing.columns[names[0]].format_location(outcome)
        raise InputError(f"{location}: at most one of the dummies {', '.join(map(repr, names))} may be 1")
    return codes


def _find_invalid_outcome(pairing: Pairing, codes: np.ndarray) -> int | None:
    """Return a compared outcome that has several levels, or only some of the -1 codes of effects coding."""
    is_effects_code = codes == _EFFECTS_CODE
    is_invalid = ((codes == 1).sum(axis=0) > 1) | (is_effects_code.any(axis=0) != is_effects_code.all(axis=0))
    invalid = [outcomes[is_invalid[outcomes]] for outcomes in (pairing.better, pairing.worse)]
    return min((int(outcomes.min()) for outcomes in invalid if len(outcomes)), default=None)


def _merge_columns(
    roles: RoleAssignment, pairing: Pairing, attribute: str, names: Sequence[str], codes: np.ndarray
) -> None:
    stem_word_count = len(WORD_PATTERN.findall(_find_common_stem(names))) if len(names) > 1 else 0
    levels = [_split_after_words(name, stem_word_count)[1] for name in names]
    reference = REFERENCE_LEVEL if match_name(REFERENCE_LEVEL, levels) is None else "none of these"
    has_level = codes == 1
    indices = np.where(has_level.any(axis=0), has_level.argmax(axis=0), len(levels))
    indices[np.isnan(codes).any(axis=0)] = len(levels) + 1
    first = pairing.columns[names[0]]
    merged = Column(attribute, [*levels, reference, ""], indices, first.lines, first.origin).drop_unused_levels()
    pairing.sources[attribute] = [
        source for name in names for source in pairing.sources.get(name, [SourceColumn(name)])
    ]
    pairing.absent.pop(attribute, None)

    def rename(name: str) -> str:
        return attribute if name in names else name

    pairing.columns = {rename(name): merged if name in names else column for name, column in pairing.columns.items()}
    pairing.default_attributes = list(dict.fromkeys(map(rename, pairing.default_attributes)))
    note = f"the dummies {', '.join(names)} are the attribute {attribute!r}"
    roles.notes.append(note + (f", which is {reference!r} where none is 1" if reference in merged.levels else ""))
