"""Detection of inferred attributes whose cells suggest another role: an availability flag or a second answer."""

from collections.abc import Mapping, Sequence

import numpy as np

from cpsolve.errors import InputError
from cpsolve.io.surveys.attribute_selection import AttributeKind
from cpsolve.io.surveys.conventions import EVALUATION_WORDS
from cpsolve.io.surveys.grouping import is_flag_column, match_zero
from cpsolve.io.surveys.pairing import Pairing
from cpsolve.io.surveys.roles import RoleAssignment
from cpsolve.io.tabular import cells
from cpsolve.io.tabular.column import Column, NumberColumn
from cpsolve.io.tabular.levels import is_number
from cpsolve.io.tabular.names import split_words
from cpsolve.model.schema import Role

_MIN_UNTIED_PAIR_COUNT = 10
_MIN_AGREEMENT_SHARE = 0.9


def reject_ambiguous_attributes(roles: RoleAssignment, pairing: Pairing, kinds: Mapping[str, AttributeKind]) -> None:
    """Raise an `InputError` if an attribute of a choice survey that no option declares could have another role.

    Args:
        roles: The assignment.
        pairing: The pairing.
        kinds: The result of `select_attributes`.
    """
    if roles.options.attributes or not roles.get_names(Role.CHOICE):
        return
    columns = {key: pairing.columns[key] for key, kind in kinds.items() if kind is not AttributeKind.CONTEXT}
    for key, column in columns.items():
        # The attributes of an item table have no source columns in the survey.
        if kinds[key] is not AttributeKind.FINITE or pairing.sources.get(key) == []:
            continue
        if EVALUATION_WORDS.intersection(split_words(key)) and _agrees_with_choice(pairing, column):
            raise InputError(
                f"{key!r} nearly always agrees with the choice, so it could be a second answer or an attribute; "
                f"give the option ignore as {key!r}, or list the attributes in the option attributes"
            )
        if is_flag_column(column) and _marks_placeholders(pairing, column, list(columns.values())):
            raise InputError(
                f"where {key!r} is false, an alternative is never chosen and its numbers are 0 or blank, so it could "
                f"be an availability flag or an attribute; give the option availability as {key!r}, or list the "
                "attributes in the option attributes"
            )


def _agrees_with_choice(pairing: Pairing, column: Column) -> bool:
    """Return whether the numbers in `column` order nearly all the untied pairs in one direction."""
    if not _is_numeric(column):
        return False
    values = cells.parse_numbers(column)
    differences = values[pairing.better] - values[pairing.worse]
    counts = [np.count_nonzero(differences > 0), np.count_nonzero(differences < 0)]
    return bool(sum(counts) >= _MIN_UNTIED_PAIR_COUNT and max(counts) >= _MIN_AGREEMENT_SHARE * sum(counts))


def _marks_placeholders(pairing: Pairing, flag: Column, columns: Sequence[Column]) -> bool:
    """Return whether `flag` is false only for rejected alternatives, and exactly those have no nonzero number."""
    is_false = ~cells.parse_flags(flag)
    if is_false[pairing.better].any() or not is_false[pairing.worse].any():
        return False
    quantities = [column for column in columns if _is_numeric(column) and not is_flag_column(column)]
    is_empty = [match_zero(column) | column.match_non_numeric(cells.is_missing) for column in quantities]
    return bool(quantities) and np.array_equal(np.all(is_empty, axis=0)[pairing.worse], is_false[pairing.worse])


def _is_numeric(column: Column) -> bool:
    if isinstance(column, NumberColumn):
        return True
    levels = [level for level in column.levels if not cells.is_missing(level)]
    return bool(levels) and all(map(is_number, levels))
