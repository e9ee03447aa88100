"""The wide layout: one task on each row, with a column for each attribute of each alternative."""

import numpy as np

from cpsolve.io.surveys import conventions
from cpsolve.io.surveys.availability import (
    assign_wide_availability,
    find_wide_conflicts,
    match_availability_columns,
    parse_availability,
)
from cpsolve.io.surveys.choices import NO_CHOICE, OPT_OUT, ChoiceDecoder, build_opt_out_matcher
from cpsolve.io.surveys.column_groups import order_labels, select_attribute_groups, stack_groups
from cpsolve.io.surveys.grouping import is_blank, is_flag_column
from cpsolve.io.surveys.options import split_entries
from cpsolve.io.surveys.pairing import Pairing, build_ranked_pairs, require_pair_count
from cpsolve.io.surveys.roles import RoleAssignment
from cpsolve.io.surveys.task_keys import infer_respondent
from cpsolve.io.surveys.weights import drop_unweighted_rows, infer_weight
from cpsolve.io.surveys.wide_header import WideHeader
from cpsolve.io.tabular import cells
from cpsolve.io.tabular.column import Column, select_code_type
from cpsolve.io.tabular.names import match_name
from cpsolve.model.schema import Role, SurveyLayout
lazy from cpsolve.io.surveys.ranks import parse_ranks

ALTERNATIVE_ATTRIBUTE = "alternative"
_ANSWER_ROLES = (Role.CHOICE, Role.RANK, Role.SCORE)
_NOT_OFFERED_CELLS = {"", "na", "n/a", "nan"}


def find_answer_group(roles: RoleAssignment, header: WideHeader) -> tuple[Role, str] | None:
    """Return the role and the stem of a column group that holds the answers, as in "chosen_A, chosen_B"."""
    stems = [stem for stem, group in header.groups.items() if len(group) == len(header.labels)]
    for role in _ANSWER_ROLES:
        for entry in roles.unresolved.get(role, ()):
            stem = match_name(entry, stems)
            return None if stem is None else (role, stem)
    for stem in roles.exclude_requested(conventions.find_choice_names(stems)):
        if all(is_flag_column(roles.table.columns[name]) for name in header.groups[stem].values()):
            return Role.CHOICE, stem
    return None


def pair_wide_table(roles: RoleAssignment, header: WideHeader, layout: SurveyLayout) -> Pairing:
    """Assign the remaining roles of a table with one task on each row, and pair the alternatives of each task.

    The answers are in the choice column, or else in the column group that `find_answer_group` returns.
    """
    answer_group = None if roles.get_names(Role.CHOICE) else find_answer_group(roles, header)
    answer_names = {}
    if answer_group is not None:
        role, stem = answer_group
        roles.resolve_entry(role, [stem])
        answer_names = header.groups[stem]
        for label, name in answer_names.items():
            roles.assign_role(name, role, alternative=header.spellings.get(label, label))
    header = order_labels(roles, header, match_availability_columns(roles, header.labels))
    availability_columns = assign_wide_availability(roles, header)
    infer_respondent(roles)
    header = select_attribute_groups(roles, header)
    roles.release_names(header.groups)
    infer_weight(roles)
    drop_unweighted_rows(roles)
    table = _WideTable(roles, header, layout, availability_columns)
    if answer_group is None:
        table.pair_choices(table.decode_choices())
    else:
        answers = [roles.table.columns[answer_names[label]] for label in header.labels]
        table.pair_answer_group(answer_group[0], Column.concatenate(answer_group[1], answers))
    return table.pairing


def find_filled_outcomes(pairing: Pairing, header: WideHeader, row_count: int) -> np.ndarray:
    """Return whether each alternative has any cell, with shape (label_count, row_count).

    A task may offer fewer alternatives than the header has labels.
    """
    is_empty = np.full((len(header.labels), row_count), len(header.labels) > 2)
    is_missing = is_blank if len(header.groups) == 1 else lambda text: text.casefold() in _NOT_OFFERED_CELLS
    for stem in header.groups:
        if not is_empty.any():
            break
        is_empty &= pairing.columns[stem].match_non_numeric(is_missing).reshape(is_empty.shape)
    has_columns = [any(label in group for group in header.groups.values()) for label in header.labels]
    return ~is_empty | ~np.array(has_columns)[:, None]


class _WideTable:
    """The alternatives of a wide table. Its masks have shape (label_count, row_count)."""

    def __init__(
        self, roles: RoleAssignment, header: WideHeader, layout: SurveyLayout, availability_columns: dict[str, str]
    ) -> None:
        self._roles = roles
        self._table = roles.table
        self._header = header
        self._availability_columns = availability_columns
        self.pairing = stack_groups(roles, header, layout)
        is_opt_out = build_opt_out_matcher(roles.options)
        self._is_opt_out_label = np.array([is_opt_out(label) for label in header.labels])
        self._is_available = self._parse_availability()
        self._is_offered = find_filled_outcomes(self.pairing, header, len(self._table))
        self._is_offered[self._is_opt_out_label] = False
        if self._is_available is not None:
            self._is_offered &= self._is_available
        self._add_labels()

    def _parse_availability(self) -> np.ndarray | None:
        if not self._availability_columns:
            return None
        is_available = np.ones((len(self._header.labels), len(self._table)), bool)
        for label, name in self._availability_columns.items():
            is_available[self._header.labels.index(label)] = parse_availability(self._table.columns[name])
        unavailable_count = np.count_nonzero(~is_available[~self._is_opt_out_label])
        if unavailable_count:
            self._roles.notes.append(f"unavailable alternatives ({unavailable_count:,}) are not compared")
        return is_available

    def _add_labels(self) -> None:
        """Record each outcome's label, and make it an attribute if the labels are names."""
        pairing = self.pairing
        labels = self._header.format_labels()
        codes = np.repeat(np.arange(len(labels), dtype=select_code_type(len(labels))), len(self._table))
        pairing.alternative_labels = Column(ALTERNATIVE_ATTRIBUTE, labels, codes, self._table.lines, self._table.origin)
        if pairing.layout is SurveyLayout.ITEM_IDS or match_name(ALTERNATIVE_ATTRIBUTE, pairing.columns):
            return
        pairing.columns[ALTERNATIVE_ATTRIBUTE] = pairing.alternative_labels
        pairing.sources[ALTERNATIVE_ATTRIBUTE] = []
        names = [label for label, is_opt_out in zip(labels, self._is_opt_out_label) if not is_opt_out]
        if self._roles.options.item_table is None and not all(map(conventions.is_position_label, names)):
            pairing.default_attributes.append(ALTERNATIVE_ATTRIBUTE)

    def decode_choices(self) -> np.ndarray:
        """Return each row's result of `ChoiceDecoder`, and report the rows with no choice."""
        choice = self._table.columns[self._roles.get_names(Role.CHOICE)[0]]
        item = self.pairing.item
        quantities = split_entries([*self._roles.options.lower, *self._roles.options.higher])
        items = None if item is None or match_name(item, quantities) else self.pairing.columns[item]
        chosen = ChoiceDecoder(self._roles, choice, self._header, self._is_available).decode_rows(items)
        self._table.record_set_aside(f"no choice in the column {choice.name!r}", self._table.lines[chosen < 0])
        return chosen

    def pair_choices(self, chosen: np.ndarray) -> None:
        """Pair each row's `chosen` alternative with each other one that was offered."""
        row_count = len(self._table)
        is_decided = (chosen >= 0) & self._is_offered[np.maximum(chosen, 0), np.arange(row_count)]
        if self._is_available is not None:
            is_decided &= ~find_wide_conflicts(
                self._roles, self._header, self._availability_columns, self._is_available, chosen
            )
        is_rejected = self._is_offered & is_decided & (np.arange(len(self._header.labels))[:, None] != chosen)
        require_pair_count(int(is_rejected.sum()))
        rows, label_indices = np.divmod(np.flatnonzero(is_rejected.T), len(self._header.labels))
        self.pairing.better = chosen[rows].astype(np.intp) * row_count + rows
        self.pairing.worse = label_indices * row_count + rows
        self.pairing.opt_outs = np.flatnonzero(self._is_offered & (chosen == OPT_OUT))

    def pair_answer_group(self, role: Role, answers: Column) -> None:
        """Pair the alternatives by `answers`, which has a flag, a rank or a score for each outcome."""
        if role is Role.CHOICE:
            self.pair_choices(self._decode_flags(answers))
            return
        tasks = np.tile(np.arange(len(self._table)), len(self._header.labels))
        ranks = -cells.parse_numbers(answers) if role is Role.SCORE else parse_ranks(self._roles, answers, tasks, None)
        ranks = np.where(self._is_offered.ravel(), ranks, np.nan)
        self.pairing.better, self.pairing.worse = build_ranked_pairs(tasks, ranks)

    def _decode_flags(self, answers: Column) -> np.ndarray:
        is_chosen = cells.parse_flags(answers).reshape(self._is_offered.shape)
        chosen_counts = is_chosen.sum(axis=0)
        chosen = is_chosen.argmax(axis=0)
        is_answered = ~answers.match_text(cells.is_missing).reshape(is_chosen.shape).all(axis=0)
        chosen[np.where(chosen_counts == 0, is_answered, self._is_opt_out_label[chosen])] = OPT_OUT
        chosen[~is_answered | (chosen_counts > 1)] = NO_CHOICE
        lines = self._table.lines
        self._table.record_set_aside("no alternative of the task was chosen", lines[(chosen < 0) & (chosen_counts < 2)])
        self._table.record_set_aside("several alternatives of the task were chosen", lines[chosen_counts > 1])
        return chosen
