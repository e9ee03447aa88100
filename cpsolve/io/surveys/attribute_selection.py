"""Selection of the columns of a pairing that become attributes, and of the kind of each."""

import re
from collections.abc import Collection
from dataclasses import replace
from enum import StrEnum

import numpy as np

from cpsolve.errors import InputError
from cpsolve.io.surveys.conventions import is_position_label
from cpsolve.io.surveys.grouping import is_blank
from cpsolve.io.surveys.pairing import Pairing, SourceColumn
from cpsolve.io.surveys.roles import RoleAssignment
from cpsolve.io.tabular import cells
from cpsolve.io.tabular.column import Column
from cpsolve.io.tabular.names import select_names
from cpsolve.model.schema import Role

ABSENT_LEVEL = "absent"
_ANNOTATED_HEADER = re.compile(r"(.*?\S)\s*\((context|lower|higher)(?: is better)?\)", re.IGNORECASE | re.DOTALL)


class AttributeKind(StrEnum):
    """How an attribute's cells are interpreted. The values are the names of the options."""

    FINITE = "attributes"
    CONTEXT = "context"
    LOWER = "lower"
    HIGHER = "higher"

    @property
    def is_numeric(self) -> bool:
        """Whether the cells are numbers with a direction."""
        return self in (AttributeKind.LOWER, AttributeKind.HIGHER)

    def match_missing(self, column: Column) -> np.ndarray:
        """Return whether each cell of `column` lacks a value."""
        return column.match_non_numeric(cells.is_missing if self.is_numeric else is_blank)


def split_annotation(header: str) -> tuple[str, AttributeKind]:
    """Return the name and the kind in a header such as "price (lower is better)" or "meal (context)"."""
    match = _ANNOTATED_HEADER.fullmatch(header)
    return (match[1], AttributeKind(match[2].lower())) if match else (header, AttributeKind.FINITE)


def select_attributes(roles: RoleAssignment, pairing: Pairing, outcome_rows: np.ndarray) -> dict[str, AttributeKind]:
    """Return the kind of each key of `pairing.columns` that is an attribute, and assign the roles of its sources.

    Args:
        roles: The assignment.
        pairing: The pairing. Its `columns` gain the context columns of the table.
        outcome_rows: The table row of each outcome.
    """
    options = roles.options
    sources = {source.name for entries in pairing.sources.values() for source in entries}
    annotated = [
        name
        for name in roles.free_columns
        if name not in sources and split_annotation(name)[1] is AttributeKind.CONTEXT
    ]
    context = select_names([*options.context, *annotated], {**roles.table.columns, **pairing.columns})
    for name in context:
        if name not in pairing.columns:
            pairing.columns[name] = roles.table.columns[name].take(outcome_rows)
    keys_by_name = {split_annotation(key)[0]: key for key in pairing.columns}

    def select_keys(entries: Collection[str]) -> list[str]:
        return [keys_by_name[name] for name in select_names(entries, keys_by_name, "attribute")]

    ignored = [keys_by_name[name] for name in roles.resolve_entry(Role.IGNORED, keys_by_name)]
    roles.require_resolved(Role.IGNORED)
    selected = select_keys(options.attributes) or pairing.default_attributes
    kinds = {key: split_annotation(key)[1] for key in [*annotated, *selected] if key not in ignored}
    declared = [(key, AttributeKind.CONTEXT) for key in context]
    declared += [(key, AttributeKind.LOWER) for key in select_keys(options.lower)]
    declared += [(key, AttributeKind.HIGHER) for key in select_keys(options.higher)]
    kinds.update(declared)
    for key, kind in declared:
        if kinds[key] is not kind:
            raise InputError(f"{key!r} is listed under both {kind} and {kinds[key]}")
    if set(kinds.values()) <= {AttributeKind.CONTEXT}:
        raise InputError("no column differs between the alternatives; choose some with the option attributes")
    _assign_attribute_roles(roles, pairing, kinds)
    return kinds


def _assign_attribute_roles(roles: RoleAssignment, pairing: Pairing, kinds: dict[str, AttributeKind]) -> None:
    for key, kind in kinds.items():
        role = Role.CONTEXT if kind is AttributeKind.CONTEXT else Role.ATTRIBUTE
        for source in pairing.sources.get(key, [SourceColumn(key)]):
            if roles.get_role(source.name) in (None, Role.POSITION):
                roles.assign_role(source.name, role, split_annotation(key)[0], source.alternative)
        if pairing.columns[key] is pairing.alternative_labels and not pairing.sources.get(key, True):
            roles.notes.append(f"the labels are the values of the attribute {key!r}")


def fill_absent_values(roles: RoleAssignment, pairing: Pairing, kinds: dict[str, AttributeKind]) -> None:
    """Give a value to each attribute in the alternatives that never have it, such as a car's headway."""
    labels = pairing.alternative_labels
    if labels is None:
        return
    has_names = not all(map(is_position_label, labels.levels))
    for key, kind in kinds.items():
        column = pairing.columns[key]
        absent_labels = pairing.absent.get(key, [])
        if has_names and kind is not AttributeKind.CONTEXT:
            absent_labels = list(dict.fromkeys(absent_labels + _find_empty_labels(pairing, labels, column, kind)))
        if not absent_labels:
            continue
        # A numeric term of 0 leaves the attribute out of the alternative's utility, as in a logit model.
        value = "0" if kind.is_numeric else ABSENT_LEVEL
        codes = np.where(labels.match_text(absent_labels.__contains__), len(column.levels), column.codes)
        extended = Column(column.name, [*column.levels, ""], codes, column.lines, column.origin)
        pairing.columns[key] = extended.rename_levels([*column.levels, value]).drop_unused_levels()
        roles.notes.append(f"{key!r} is absent for {', '.join(absent_labels)}, and has the value {value!r} there")


def _find_empty_labels(pairing: Pairing, labels: Column, column: Column, kind: AttributeKind) -> list[str]:
    """Return the labels that are compared more than once, and whose cell in `column` is always missing."""
    is_missing = kind.match_missing(column)
    if not is_missing.any():
        return []
    outcomes = np.union1d(pairing.better, pairing.worse)
    outcome_counts = np.bincount(labels.codes[outcomes], minlength=len(labels.levels))
    missing_counts = np.bincount(labels.codes[outcomes[is_missing[outcomes]]], minlength=len(labels.levels))
    if np.array_equal(missing_counts, outcome_counts):
        return []
    return [labels.levels[code] for code in np.flatnonzero((missing_counts == outcome_counts) & (outcome_counts > 1))]


def rename_columns(pairing: Pairing, kinds: dict[str, AttributeKind]) -> list[tuple[Column, AttributeKind]]:
    """Return the attributes' columns, named without their annotations, with their kinds."""
    columns = [(replace(pairing.columns[key], name=split_annotation(key)[0]), kind) for key, kind in kinds.items()]
    if len({column.name for column, _ in columns}) < len(columns):
        raise InputError("two columns describe one attribute as different kinds")
    return columns
