"""The conversion of a table to comparisons: infer the schema, drop incomplete pairs, and encode the rest."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from cpsolve.errors import InputError
from cpsolve.io.surveys.ambiguous_attributes import reject_ambiguous_attributes
from cpsolve.io.surveys.attribute_selection import AttributeKind, fill_absent_values, rename_columns, select_attributes
from cpsolve.io.surveys.dummies import merge_dummies
from cpsolve.io.surveys.extra_rows import drop_extra_headers, drop_totals
from cpsolve.io.surveys.filters import apply_filters
from cpsolve.io.surveys.layouts import pair_table
from cpsolve.io.surveys.options import SurveyOptions
from cpsolve.io.surveys.pairing import Pairing, SourceColumn
from cpsolve.io.surveys.roles import RoleAssignment
from cpsolve.io.surveys.weights import parse_weights
from cpsolve.io.tabular import cells
from cpsolve.io.tabular.categorical_table import CategoricalTable
from cpsolve.io.tabular.column import Column
from cpsolve.io.tabular.levels import encode_domain, normalize_identifiers, reject_identifier_column
from cpsolve.io.tabular.names import find_name
from cpsolve.model import Attributes, Comparisons
from cpsolve.model.observations import OptOuts, normalize_tasks, renumber_tasks
from cpsolve.model.schema import Role
lazy from cpsolve.io.surveys.items import ItemTable
lazy from cpsolve.io.surveys.opt_outs import encode_opt_out_values

_MIN_ROWS_TO_DETECT_HEADER = 6
_MAX_FIXED_WIDTH_CHARACTERS = 64
_TRANSPOSE_BLOCK_ROWS = 2**14  # A block of this size stays in the processor's cache.


def convert_table(table: CategoricalTable, options: SurveyOptions, items: ItemTable | None = None) -> Comparisons:
    """Return the comparisons in `table`, with their schema. The rows that are set aside are dropped from `table`."""
    drop_extra_headers(table)
    drop_totals(table)
    table.require_rows()
    roles = RoleAssignment(table, options, apply_filters(table, options.where))
    pairing = pair_table(roles, None if items is None else items.key.name)
    builder = _ComparisonBuilder(roles, pairing)
    if items is not None:
        builder.join_items(items)
    merge_dummies(roles, pairing)
    kinds = select_attributes(roles, pairing, builder.outcome_rows)
    reject_ambiguous_attributes(roles, pairing, kinds)
    fill_absent_values(roles, pairing, kinds)
    for key, kind in kinds.items():
        builder.drop_incomplete_pairs(key, kind)
    return builder.build_comparisons(rename_columns(pairing, kinds))


class _ComparisonBuilder:
    """Drops the unusable pairs of a pairing, and encodes the remaining ones."""

    def __init__(self, roles: RoleAssignment, pairing: Pairing) -> None:
        self._roles = roles
        self._table = roles.table
        self._pairing = pairing
        outcome_count = max(map(len, pairing.columns.values()), default=len(self._table))
        self.outcome_rows = np.tile(np.arange(len(self._table)), outcome_count // len(self._table))
        self._has_dropped_pairs = False
        self._record_unpaired_rows("no alternative is ranked above another")

    def _mark_paired_outcomes(self) -> np.ndarray:
        is_paired = np.zeros(len(self.outcome_rows), bool)
        is_paired[self._pairing.better] = True
        is_paired[self._pairing.worse] = True
        return is_paired

    def _record_unpaired_rows(self, reason: str) -> None:
        """Report the rows that are in no pair and no opt-out, unless they are reported already."""
        is_used = self._mark_paired_outcomes()
        is_used[self._pairing.opt_outs] = True
        lines = self._table.lines[~is_used.reshape(-1, len(self._table)).any(axis=0)]
        if len(lines):
            reported = list(itertools.chain.from_iterable(entry.lines for entry in self._table.set_aside))
            self._table.record_set_aside(reason, lines[~np.isin(lines, reported)])

    def drop_incomplete_pairs(self, key: str, kind: AttributeKind) -> None:
        """Set aside the pairs in which either outcome lacks a value in the column `key`."""
        pairing = self._pairing
        column = pairing.columns[key]
        is_missing = kind.match_missing(column)
        if not is_missing.any():
            return
        lines = self._table.lines[self.outcome_rows[is_missing & self._mark_paired_outcomes()]]
        self._table.record_set_aside(f"no value for {key!r}{column.origin.blank_hint}", lines)
        is_complete = ~(is_missing[pairing.better] | is_missing[pairing.worse])
        pairing.better = pairing.better[is_complete]
        pairing.worse = pairing.worse[is_complete]
        pairing.opt_outs = pairing.opt_outs[~is_missing[pairing.opt_outs]]
        self._has_dropped_pairs = True

    def join_items(self, items: ItemTable) -> None:
        """Describe each outcome by the attributes of its item."""
        pairing = self._pairing
        if pairing.item is None or pairing.item not in pairing.columns:
            raise InputError("say which columns hold the item table's ids with the option ids")
        self.drop_incomplete_pairs(pairing.item, AttributeKind.FINITE)
        self._require_pairs()
        # An unused outcome may have any id, so it borrows that of a used one.
        is_used = self._mark_paired_outcomes()
        is_used[pairing.opt_outs] = True
        outcomes = np.where(is_used, np.arange(len(is_used)), pairing.better[0])
        described = items.describe_items(pairing.columns[pairing.item].take(outcomes))
        for source in pairing.sources.get(pairing.item, [SourceColumn(pairing.item)]):
            self._roles.assign_role(source.name, Role.ITEM, alternative=source.alternative)
        own_attributes = [name for name in pairing.default_attributes if name != pairing.item and name not in described]
        pairing.default_attributes = items.default_attributes + own_attributes
        pairing.columns |= described
        pairing.sources |= {name: [] for name in described}

    def _require_pairs(self) -> None:
        if not len(self._pairing.better):
            raise self._table.build_empty_error()

    def build_comparisons(self, columns: Sequence[tuple[Column, AttributeKind]]) -> Comparisons:
        """Encode the pairs over the attributes in `columns`. Only the outcomes in a pair contribute to a domain."""
        self._require_pairs()
        if self._has_dropped_pairs:
            self._record_unpaired_rows("every alternative that it is compared with lacks a value")
        pairing = self._pairing
        is_paired = self._mark_paired_outcomes()
        finite = [(column, kind) for column, kind in columns if not kind.is_numeric]
        numbers = self._parse_numbers([column for column, kind in columns if kind.is_numeric], is_paired)
        better, worse, outcome_rows = pairing.better, pairing.worse, self.outcome_rows
        if not is_paired.all():
            outcomes = np.flatnonzero(is_paired)
            new_indices = np.cumsum(is_paired) - 1
            better, worse, outcome_rows = new_indices[better], new_indices[worse], outcome_rows[outcomes]
            lines = self._table.lines[outcome_rows]
            finite = [
                (column.take(outcomes, self._get_lines(column, outcomes, lines)), kind) for column, kind in finite
            ]
        domains, code_columns = self._encode_domains(finite, better, worse)
        context = [column.name for column, kind in finite if kind is AttributeKind.CONTEXT]
        attributes = Attributes(domains, context, {column.name: kind for column, kind in columns if kind.is_numeric})
        codes = _stack_columns(code_columns, len(outcome_rows), attributes.dtype)
        if not self._roles.options.values:
            self._reject_second_header(codes, outcome_rows)
        rows = outcome_rows[better]
        labels = self._roles.get_column(Role.LABEL)
        return Comparisons.from_codes(
            attributes,
            codes.take(better, axis=0),
            codes.take(worse, axis=0),
            labels=None if labels is None else cells.parse_flags(labels.take(rows)),
            better_numbers=numbers.take(pairing.better, axis=0),
            worse_numbers=numbers.take(pairing.worse, axis=0),
            lines=self._table.lines[outcome_rows[worse]],
            tasks=normalize_tasks(self._get_tasks(rows)),
            opt_outs=self._build_opt_outs(attributes, columns, numbers),
            set_aside=tuple(self._table.set_aside),
            schema=self._roles.build_schema(pairing.layout, pairing.alternatives),
            **self._parse_task_fields(rows),
        )

    def _get_lines(self, column: Column, outcomes: np.ndarray, table_lines: np.ndarray) -> np.ndarray:
        """Return the source lines of `outcomes`, which for an item's attribute are those of the item table."""
        return table_lines if column.lines is self._table.lines else column.lines[outcomes % len(column.lines)]

    def _parse_numbers(self, columns: Sequence[Column], is_paired: np.ndarray) -> np.ndarray:
        """Return shape (outcome_count, numeric_attribute_count). The cells of unused outcomes are not parsed."""
        is_used = is_paired.copy()
        is_used[self._pairing.opt_outs] = True
        if is_used.all() or not columns:
            return _stack_columns([cells.parse_numbers(column) for column in columns], len(is_used), np.float64)
        outcomes = np.flatnonzero(is_used)
        numbers = np.zeros((len(is_used), len(columns)))
        for index, column in enumerate(columns):
            numbers[outcomes, index] = cells.parse_numbers(column.take(outcomes))
        return numbers

    def _encode_domains(
        self, columns: Sequence[tuple[Column, AttributeKind]], better: np.ndarray, worse: np.ndarray
    ) -> tuple[dict[str, list[str]], list[np.ndarray]]:
        options = self._roles.options
        names = [column.name for column, _ in columns]
        declared = {find_name(name, names, "attribute"): values for name, values in options.values.items()}
        domains = {}
        code_columns = []
        for column, kind in columns:
            is_context = kind is AttributeKind.CONTEXT
            if column.name not in declared:
                is_requested = bool(options.attributes) or is_context or column.name == self._pairing.item
                reject_identifier_column(column, is_requested=is_requested)
            domains[column.name], codes = encode_domain(column, declared.get(column.name))
            if is_context:
                for outcome in worse[codes[better] != codes[worse]][:1]:
                    location = column.format_location(outcome)
                    raise InputError(f"{location}: the context {column.name!r} differs between the alternatives")
            code_columns.append(codes)
        return domains, code_columns

    def _reject_second_header(self, codes: np.ndarray, outcome_rows: np.ndarray) -> None:
        """Raise an `InputError` if the first row looks like question texts, which would be read as values."""
        first_outcomes = np.flatnonzero(outcome_rows == 0)
        if len(self._table) < _MIN_ROWS_TO_DETECT_HEADER or codes.shape[1] < 2 or not len(first_outcomes):
            return
        for column in codes.T:
            first_codes = column[first_outcomes]
            if np.count_nonzero(column == first_codes[0]) > len(first_codes):
                return  # The usual case, which needs no histogram.
            other_counts = np.bincount(np.delete(column, first_outcomes), minlength=int(column.max()) + 1)
            if other_counts[first_codes].any() or (other_counts == 1).any():
                return
        raise InputError(
            f"line {self._table.lines[0]}: no other row has any of its values, so it looks like a second header; "
            "delete it, or declare an attribute's values with the option values"
        )

    def _get_tasks(self, rows: np.ndarray) -> np.ndarray:
        return rows if self._pairing.tasks is None else self._pairing.tasks[rows]

    def _parse_task_fields(self, rows: np.ndarray) -> dict[str, Any]:
        weights, counts = parse_weights(self._roles, rows)
        respondents = self._roles.get_column(Role.RESPONDENT)
        return {
            "weights": weights,
            "counts": counts,
            "respondents": None if respondents is None else _decode_respondents(respondents, rows),
        }

    def _build_opt_outs(
        self, attributes: Attributes, columns: Sequence[tuple[Column, AttributeKind]], numbers: np.ndarray
    ) -> OptOuts | None:
        outcomes = self._pairing.opt_outs
        if not len(outcomes):
            return None
        outcomes = outcomes[np.argsort(self._get_tasks(self.outcome_rows[outcomes]), kind="stable")]
        tasks = renumber_tasks(self._get_tasks(self.outcome_rows[outcomes]))
        finite = {column.name: column.take(outcomes) for column, kind in columns if not kind.is_numeric}
        extended, codes = encode_opt_out_values(attributes, finite, len(outcomes))
        fields = self._parse_task_fields(self.outcome_rows[outcomes])
        return OptOuts(extended, codes, numbers[outcomes], tasks, **fields)


def _stack_columns(columns: Sequence[np.ndarray], row_count: int, dtype: type) -> np.ndarray:
    """Return `columns` side by side, in shape (row_count, column_count)."""
    matrix: np.ndarray = np.empty((row_count, len(columns)), dtype)
    for start in range(0, row_count, _TRANSPOSE_BLOCK_ROWS):
        block = slice(start, start + _TRANSPOSE_BLOCK_ROWS)
        for index, column in enumerate(columns):
            matrix[block, index] = column[block]
    return matrix


def _decode_respondents(column: Column, rows: np.ndarray) -> np.ndarray:
    column = normalize_identifiers(column)
    # A fixed-width array would give every row the size of the longest name.
    dtype = object if max(map(len, column.levels)) > _MAX_FIXED_WIDTH_CHARACTERS else None
    return np.array(column.levels, dtype).take(column.codes[rows])
