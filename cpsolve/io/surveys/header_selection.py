"""Selection of one interpretation of a wide header, by the answers, the options and the cells."""

import itertools
import string
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cpsolve.errors import InputError
from cpsolve.io.surveys import conventions
from cpsolve.io.surveys.availability import match_availability_columns
from cpsolve.io.surveys.choices import find_label_index, parse_position
from cpsolve.io.surveys.options import split_entries
from cpsolve.io.surveys.roles import RoleAssignment
from cpsolve.io.surveys.wide_header import WideHeader, list_headers
from cpsolve.io.tabular import cells
from cpsolve.io.tabular.column import Column
from cpsolve.io.tabular.levels import compute_level_key, is_number
from cpsolve.io.tabular.names import compute_name_key, fold_text, match_name
from cpsolve.model.schema import Role

_MAX_SAMPLED_ANSWERS = 100
_MAX_SAMPLED_ROWS = 1000
_MIN_ROWS_TO_SEE_ALL_ANSWERS = 30
_MIN_SIMILARITY_MARGIN = 0.2


class _HeaderScore(NamedTuple):
    """The evidence for an interpretation, most decisive first."""

    exact_answer_count: int
    named_answer_count: int
    requested_attribute_count: int
    has_availability: bool
    has_plausible_labels: bool
    explained_answer_count: int
    is_structured: bool
    column_count: int


_DECISIVE_FIELD_COUNT = 6


def list_candidate_headers(roles: RoleAssignment) -> list[WideHeader]:
    """Return the interpretations of the columns that may describe alternatives."""
    names = roles.free_columns + roles.get_names(Role.AVAILABILITY)
    names = [name for name in roles.table.columns if name in names and not conventions.is_metadata_name(name)]
    labels = [fold_text(label) for label in split_entries(roles.options.alternatives)]
    return list_headers(names, labels)


def select_header(roles: RoleAssignment, headers: Sequence[WideHeader], choice: Column | None) -> WideHeader:
    """Return the entry of `headers` with the best evidence.

    Raises:
        InputError: Nothing shows which part of the column names is the label and which is the attribute.
    """
    answers = [] if choice is None else choice.levels[:_MAX_SAMPLED_ANSWERS]
    if not roles.options.alternatives:
        headers = [_drop_spurious_labels(roles, header, answers) for header in headers]
    scores = [_score_header(roles, header, answers) for header in headers]
    best_score = max(scores)
    best = headers[scores.index(best_score)]
    for header, score in zip(headers, scores):
        if score[:_DECISIVE_FIELD_COUNT] == best_score[:_DECISIVE_FIELD_COUNT] and _is_transposed(header, best):
            return _select_orientation(roles, best, header, answers)
    return best


def count_explained_answers(header: WideHeader, answers: Sequence[str]) -> int:
    """Return how many of `answers` are a label of `header` or a position among its labels."""
    return sum(_find_index(answer, header.labels) is not None for answer in answers)


def _find_index(answer: str, labels: Sequence[str]) -> int | None:
    index = find_label_index(answer, labels)
    position = parse_position(answer)
    if index is None and position is not None and 1 <= position <= len(labels):
        return position - 1
    return index


def _score_header(roles: RoleAssignment, header: WideHeader, answers: Sequence[str]) -> _HeaderScore:
    labels = header.labels
    requested = [end for entry in split_entries(roles.options.requested_attributes) for end in entry.split("..")]
    informative_stems = _list_informative_stems(header)
    text_answers = [answer for answer in answers if not is_number(answer)]
    return _HeaderScore(
        sum(match_name(answer, labels) is not None for answer in text_answers),
        sum(find_label_index(answer, labels) is not None for answer in text_answers),
        sum(match_name(name, header.groups) is not None for name in requested),
        bool(informative_stems and match_availability_columns(roles, labels)),
        _has_plausible_labels(header),
        count_explained_answers(header, answers),
        len(informative_stems) >= (1 if _has_position_labels(header) else 2),
        sum(len(header.groups[stem]) for stem in informative_stems),
    )


def _list_informative_stems(header: WideHeader) -> list[str]:
    """Return the shared stems other than those of numbered questions and availability flags."""
    stems = [stem for stem in header.list_shared_stems() if not conventions.is_availability_name(stem)]
    return [stem for stem in stems if compute_name_key(stem) not in conventions.QUESTION_WORDS]


def _has_plausible_labels(header: WideHeader) -> bool:
    """Return false if the labels look like attributes, or the attributes look like labels."""
    labels = header.labels
    if any(map(conventions.is_availability_name, labels)):
        return False
    if 2 * _count_words(labels, conventions.ATTRIBUTE_WORDS) > len(labels):
        return False
    stems = [fold_text(stem) for stem in header.list_shared_stems()]
    has_letter_labels = all(len(label) == 1 and label.isalpha() for label in labels)
    has_swapped_letters = has_letter_labels and _is_alphabet_prefix(stems) and not _is_alphabet_prefix(labels)
    return not has_swapped_letters and not all(map(str.isdecimal, stems))


def _is_alphabet_prefix(names: Sequence[str]) -> bool:
    return len(names) > 1 and sorted(names) == list(string.ascii_lowercase[: len(names)])


def _count_words(labels: Sequence[str], words: frozenset[str]) -> int:
    return sum(label in words for label in labels)


def _has_position_labels(header: WideHeader) -> bool:
    return all(map(conventions.is_position_label, header.labels))


def _drop_spurious_labels(roles: RoleAssignment, header: WideHeader, answers: Sequence[str]) -> WideHeader:
    """Drop labels that were never chosen and come from other columns, such as "price_mean" or "Q3" to "Q9"."""
    chosen_indices = {_find_index(answer, header.labels) for answer in answers}
    available = match_availability_columns(roles, header.labels)
    stems = _list_informative_stems(header)
    spurious = set()
    isolated = []
    for index, label in enumerate(header.labels):
        stem_count = sum(label in header.groups[stem] for stem in stems)
        if label in available or find_label_index(label, answers) is not None:
            continue
        if label in conventions.SUMMARY_WORDS or (stems and not stem_count):
            spurious.add(label)
        elif index not in chosen_indices and stem_count == 1 < len(stems):
            isolated.append(label)
    others = [label for label in header.labels if label not in spurious and label not in isolated]
    if all(map(conventions.is_position_label, others)):
        # One more position with a single attribute is an alternative, such as a status quo with only a cost.
        is_alternative = len(isolated) == 1 and conventions.is_position_label(isolated[0])
        spurious.update([] if is_alternative else isolated)
    labels = [label for label in header.labels if label not in spurious]
    return header.select_labels(labels) if len(labels) > 1 else header


def _is_transposed(first: WideHeader, second: WideHeader) -> bool:
    """Return whether the labels of each interpretation are attributes of the other."""

    def count_labels_among_stems(header: WideHeader, other: WideHeader) -> int:
        return len(set(map(compute_name_key, header.labels)) & set(map(compute_name_key, other.groups)))

    is_same = set(first.labels) == set(second.labels)
    return not is_same and min(count_labels_among_stems(first, second), count_labels_among_stems(second, first)) > 1


def _select_orientation(
    roles: RoleAssignment, first: WideHeader, second: WideHeader, answers: Sequence[str]
) -> WideHeader:
    for header in (first, second):
        if _has_position_labels(header):
            return header

    def score_vocabulary(header: WideHeader) -> int:
        mode_count = _count_words(header.labels, conventions.TRAVEL_MODE_WORDS)
        return mode_count - _count_words(header.labels, conventions.ATTRIBUTE_WORDS)

    def has_only_chosen_labels(header: WideHeader) -> bool:
        has_enough_rows = len(roles.table) >= _MIN_ROWS_TO_SEE_ALL_ANSWERS
        return has_enough_rows and count_explained_answers(header, answers) == len(header.labels)

    for score_header in (score_vocabulary, has_only_chosen_labels):
        if score_header(first) != score_header(second):
            return max(first, second, key=score_header)
    margin = _compute_group_similarity(roles, first) - _compute_group_similarity(roles, second)
    if abs(margin) >= _MIN_SIMILARITY_MARGIN:
        return first if margin > 0 else second
    example = next(iter(first.groups[first.list_shared_stems()[0]].values()))
    raise InputError(
        f"in columns such as {example!r}, the alternatives could be {','.join(first.format_labels())} or "
        f"{','.join(second.format_labels())}; list them in the option alternatives"
    )


def _compute_group_similarity(roles: RoleAssignment, header: WideHeader) -> float:
    """Return the mean similarity, from 0 to 1, of the cells in neighboring columns of one attribute."""
    rows = np.arange(min(len(roles.table), _MAX_SAMPLED_ROWS))
    similarities: list[float] = []
    for group in header.groups.values():
        columns = [roles.table.columns[name].take(rows) for name in group.values()]
        similarities += itertools.starmap(_compute_similarity, itertools.pairwise(columns))
    return float(np.mean(similarities))


def _compute_similarity(first: Column, second: Column) -> float:
    """Return the ratio of the largest magnitudes for numbers, and the Jaccard index of the levels for text."""
    first_levels, second_levels = (
        set(itertools.filterfalse(cells.is_missing, column.levels)) for column in (first, second)
    )
    if not first_levels or not second_levels:
        return 0.0
    if all(map(is_number, first_levels | second_levels)):
        low, high = sorted(
            max(abs(float(compute_level_key(level))) for level in levels) for levels in (first_levels, second_levels)
        )
        return low / high if high else 1.0
    return len(first_levels & second_levels) / len(first_levels | second_levels)
