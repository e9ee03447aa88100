"""Selection of the column groups of a wide header that are attributes, and their conversion to outcomes."""

import difflib
import itertools
import re

import numpy as np

from cpsolve.errors import InputError
from cpsolve.io.surveys import conventions
from cpsolve.io.surveys.grouping import count_groups, group_rows, varies_within_groups
from cpsolve.io.surveys.pairing import Pairing, SourceColumn
from cpsolve.io.surveys.roles import RoleAssignment
from cpsolve.io.surveys.wide_header import ITEM_ATTRIBUTE, ColumnGroups, WideHeader, sort_labels
from cpsolve.io.tabular.column import Column
from cpsolve.io.tabular.names import compute_name_key, split_words
from cpsolve.model.schema import Role, SurveyLayout

MIN_MISSPELLING_SIMILARITY = 0.8
_ALTERNATIVE_WORD = "|".join(sorted(conventions.ALTERNATIVE_WORDS))
_PREFIXED_STEM = re.compile(rf"(?:{_ALTERNATIVE_WORD})[ _.:-]+(.+)", re.IGNORECASE)
_SUFFIXED_STEM = re.compile(rf"(.+?)[ _.:-]+(?:{_ALTERNATIVE_WORD})", re.IGNORECASE)


def order_labels(roles: RoleAssignment, header: WideHeader, availability_columns: dict[str, str]) -> WideHeader:
    """Return `header` with its labels in the order of their positions, which follow the attribute columns."""
    if sorted_labels := sort_labels(header.labels):
        return header._replace(labels=sorted_labels)
    if roles.options.alternatives:
        return header
    flags = set(availability_columns.values())
    groups = [group for group in header.groups.values() if flags.isdisjoint(group.values())]
    groups.sort(key=len, reverse=True)
    labels = dict.fromkeys(itertools.chain(*groups, header.labels))
    return header._replace(labels=tuple(labels))


def select_attribute_groups(roles: RoleAssignment, header: WideHeader) -> WideHeader:
    """Return `header` without the columns that have another role or describe the respondent."""
    free_columns = {*roles.free_columns, *roles.get_names(Role.ITEM)}
    groups = {
        stem: {label: name for label, name in group.items() if name in free_columns}
        for stem, group in _remove_alternative_word(roles, header.groups).items()
    }
    header = header._replace(groups={stem: group for stem, group in groups.items() if group})
    if not roles.options.attributes:
        _reject_misspelled_stems(header)
    covariates = [stem for stem in header.groups if not roles.is_requested(stem) and _is_covariate(roles, header, stem)]
    return header._replace(groups={stem: group for stem, group in header.groups.items() if stem not in covariates})


def _remove_alternative_word(roles: RoleAssignment, groups: ColumnGroups) -> ColumnGroups:
    """Name the attribute of "alt1_price" and "price_alt1" "price", if all the shared stems have that form."""
    shared_stems = [stem for stem, group in groups.items() if len(group) > 1]
    if any(map(roles.is_requested, shared_stems)):
        return groups
    for pattern, min_stem_count in (_PREFIXED_STEM, 1), (_SUFFIXED_STEM, 2):
        if len(shared_stems) >= min_stem_count and all(map(pattern.fullmatch, shared_stems)):
            renamed = {match[1]: group for stem, group in groups.items() if (match := pattern.fullmatch(stem))}
            if len(renamed) >= len(shared_stems):
                return renamed
    return groups


def _reject_misspelled_stems(header: WideHeader) -> None:
    """Raise an `InputError` for groups such as "price_A" and "prise_B", which would be read as two attributes."""
    incomplete = [stem for stem, group in header.groups.items() if len(group) < len(header.labels)]
    for first, second in itertools.combinations(incomplete, 2):
        is_disjoint = header.groups[first].keys().isdisjoint(header.groups[second])
        first_key, second_key = (compute_name_key(stem).rstrip("0123456789") for stem in (first, second))
        similarity = difflib.SequenceMatcher(None, first_key, second_key).ratio()
        if is_disjoint and MIN_MISSPELLING_SIMILARITY <= similarity < 1:
            first_name, second_name = (next(iter(header.groups[stem].values())) for stem in (first, second))
            raise InputError(
                f"the columns {first_name!r} and {second_name!r} could be one attribute, misspelled, or two; "
                "spell them alike, or list the attributes in the option attributes"
            )


def _is_covariate(roles: RoleAssignment, header: WideHeader, stem: str) -> bool:
    """Return whether a group's names contain labels by coincidence, as in "kids2", "Q1" and "owns_car"."""
    group = header.groups[stem]
    has_position_labels = all(map(conventions.is_position_label, header.labels))
    if compute_name_key(stem) in conventions.QUESTION_WORDS and len(header.list_shared_stems()) > 1:
        return True
    if not has_position_labels and conventions.OWNERSHIP_WORDS.intersection(split_words(stem)):
        return len(group) < len(header.labels) or _is_constant_per_respondent(roles, group)
    if len(group) == len(header.labels):
        return False
    is_demographic = bool(conventions.DEMOGRAPHIC_WORDS.intersection(split_words(stem)))
    if (len(group) == 1 or is_demographic) and all(map(conventions.is_position_label, group)):
        return True
    return not _is_among_attributes(roles, header, group) and _is_constant_per_respondent(roles, group)


def _is_among_attributes(roles: RoleAssignment, header: WideHeader, group: dict[str, str]) -> bool:
    """Return whether `group` lies among, or directly after, the columns of the attributes that all labels have."""
    indices = {name: index for index, name in enumerate(roles.table.columns)}
    complete_groups = [other for other in header.groups.values() if len(other) == len(header.labels)]
    span = [indices[name] for other in complete_groups for name in other.values()]
    if not span:
        return True
    group_indices = {indices[name] for other in header.groups.values() for name in other.values()}
    end = next(index for index in itertools.count(max(span)) if index not in group_indices)
    return all(min(span) <= indices[name] < end for name in group.values())


def _is_constant_per_respondent(roles: RoleAssignment, group: dict[str, str]) -> bool:
    respondent = roles.get_column(Role.RESPONDENT)
    if respondent is None:
        return False
    respondents = group_rows([respondent], len(respondent))
    if count_groups(respondents) == len(respondents):
        return False
    return not any(varies_within_groups(roles.table.columns[name], respondents) for name in group.values())


def require_complete_groups(header: WideHeader) -> None:
    """Raise an `InputError` unless every attribute has a column for every label."""
    for group in header.groups.values():
        for label in header.labels:
            if label not in group:
                raise InputError(
                    f"the column {next(iter(group.values()))!r} has no counterpart for {label!r}; "
                    "add it, or choose the attributes with the option attributes"
                )


def stack_groups(roles: RoleAssignment, header: WideHeader, layout: SurveyLayout) -> Pairing:
    """Return a pairing with no pairs yet, whose outcome `i * row_count + r` is alternative `i` of row `r`."""
    table = roles.table
    row_count = len(table)
    blank = Column("", [""], np.zeros(row_count, np.int8), table.lines, table.origin)
    spellings = dict(zip(header.labels, header.format_labels()))
    no_pairs = np.zeros(0, np.intp)
    pairing = Pairing(layout, {}, list(header.groups), no_pairs, no_pairs, alternatives=header.format_labels())
    for stem, group in header.groups.items():
        columns = [table.columns[group[label]] if label in group else blank for label in header.labels]
        pairing.columns[stem] = Column.concatenate(stem, columns)
        pairing.sources[stem] = [SourceColumn(name, spellings[label]) for label, name in group.items()]
        pairing.absent[stem] = [spellings[label] for label in header.labels if label not in group]
    if len(header.groups) == 1:
        pairing.item = next(iter(header.groups))
    elif ITEM_ATTRIBUTE in header.groups:
        pairing.item = ITEM_ATTRIBUTE
    roles.release_names(header.groups)
    return pairing
