"""The layouts whose columns state the order: pairs, item ids from best to worst, and a rank column for each item."""

import difflib

import numpy as np

from cpsolve.errors import InputError, build_unknown_name_error
from cpsolve.io.surveys import conventions
from cpsolve.io.surveys.column_groups import MIN_MISSPELLING_SIMILARITY, require_complete_groups, stack_groups
from cpsolve.io.surveys.grouping import group_rows, is_blank
from cpsolve.io.surveys.pairing import Pairing, build_ranked_pairs
from cpsolve.io.surveys.roles import RoleAssignment
from cpsolve.io.surveys.task_keys import infer_respondent
from cpsolve.io.surveys.weights import drop_unweighted_rows, infer_weight
from cpsolve.io.surveys.wide_header import ITEM_ATTRIBUTE, WideHeader
from cpsolve.io.tabular import cells
from cpsolve.io.tabular.column import Column
from cpsolve.io.tabular.levels import normalize_identifiers
from cpsolve.io.tabular.names import compute_name_key, split_words
from cpsolve.model.schema import Role, SurveyLayout
lazy from cpsolve.io.surveys.ranks import parse_ranks
lazy from cpsolve.io.surveys.wide import find_filled_outcomes

_CHOICE_OPTIONS = ("availability", "opt_out", "task_position")
_OWN_FORMAT_ROLES = {
    conventions.TASK_INDEX_COLUMN: Role.TASK,
    conventions.OBSERVATION_COUNT_COLUMN: Role.COUNT,
    conventions.OPT_OUT_COLUMN: Role.OPT_OUT,
}


def pair_ordered_columns(roles: RoleAssignment, header: WideHeader, layout: SurveyLayout) -> Pairing:
    """Pair the alternatives of a table in which the labels of `header` are in order of preference."""
    roles.options.reject_options(_CHOICE_OPTIONS, "a file with no choice column")
    if roles.options.attributes:
        groups = {stem: group for stem, group in header.groups.items() if len(group) == len(header.labels)}
        header = header._replace(groups=groups)
    require_complete_groups(header)
    roles.release_names(header.groups)
    is_pair = len(header.labels) == 2
    infer_respondent(roles)
    if is_pair:
        _assign_pair_roles(roles)
    else:
        infer_weight(roles)
    drop_unweighted_rows(roles)
    if not roles.options.attributes:
        _reject_misspelled_columns(roles, header)
    pairing = stack_groups(roles, header, layout)
    rows = np.arange(len(roles.table))
    if is_pair:
        _pair_rows(roles, pairing, rows)
    else:
        ranks = np.where(
            find_filled_outcomes(pairing, header, len(rows)), np.arange(len(header.labels))[:, None], np.nan
        )
        pairing.better, pairing.worse = build_ranked_pairs(np.tile(rows, len(header.labels)), ranks.ravel())
    return pairing


def _assign_pair_roles(roles: RoleAssignment) -> None:
    """Assign the roles of cpsolve's own format, in which a column "weight" is always the weight."""
    table = roles.table
    roles.assign_unique(roles.find_candidates(conventions.LABEL_NAMES), Role.LABEL)
    if not roles.get_names(Role.WEIGHT):
        roles.assign_unique(roles.find_candidates(conventions.WEIGHT_NAMES), Role.WEIGHT)
    for name, role in _OWN_FORMAT_ROLES.items():
        if not roles.get_names(role):
            roles.assign_unique(roles.find_candidates(frozenset({compute_name_key(name)})), role)
    for name in roles.get_names(Role.LABEL, Role.TASK):
        is_missing = cells.is_missing if roles.get_role(name) is Role.LABEL else is_blank
        table.drop_rows(table.columns[name].match_non_numeric(is_missing), f"no value in the column {name!r}")
        table.require_rows()


def _pair_rows(roles: RoleAssignment, pairing: Pairing, rows: np.ndarray) -> None:
    if roles.get_names(Role.TASK):
        key_columns = [roles.table.columns[name] for name in roles.get_names(Role.RESPONDENT, Role.TASK)]
        pairing.tasks = group_rows(map(normalize_identifiers, key_columns), len(rows))
    opt_out_flags = roles.get_column(Role.OPT_OUT)
    is_opt_out = np.zeros(len(rows), bool) if opt_out_flags is None else cells.parse_flags(opt_out_flags)
    pairing.better = rows[~is_opt_out]
    pairing.worse = pairing.better + len(rows)
    pairing.opt_outs = rows[is_opt_out] + len(rows)


def _reject_misspelled_columns(roles: RoleAssignment, header: WideHeader) -> None:
    """Raise an `InputError` for a column such as "wieght", since ignoring it would change the data."""
    used_names = {name for group in header.groups.values() for name in group.values()}
    for name in roles.free_columns:
        key = compute_name_key(name)
        if name in used_names or key == "height":
            continue
        first_word = "".join(split_words(name)[:1])
        for text, expected in (key, "label"), (key, "weight"), (first_word, "better"), (first_word, "worse"):
            if text != expected and difflib.SequenceMatcher(None, text, expected).ratio() >= MIN_MISSPELLING_SIMILARITY:
                advice = "To ignore it, list it in the option ignore"
                raise InputError(f"{build_unknown_name_error('column', name, [expected])} {advice}")


def pair_rank_columns(roles: RoleAssignment) -> Pairing:
    """Pair the items of a table in which each rank column is an item, and each row is a ranking."""
    roles.options.reject_options(_CHOICE_OPTIONS, "a file with a rank column for each item")
    infer_respondent(roles)
    infer_weight(roles)
    drop_unweighted_rows(roles)
    table = roles.table
    names = roles.get_names(Role.RANK)
    for name in names:
        cells.parse_numbers(table.columns[name])  # An invalid cell is then reported under its own column.
    items = Column(ITEM_ATTRIBUTE, names, np.repeat(np.arange(len(names)), len(table)), table.lines, table.origin)
    tasks = np.tile(np.arange(len(table)), len(names))
    ranks = parse_ranks(roles, Column.concatenate("rank", [table.columns[name] for name in names]), tasks, items)
    better, worse = build_ranked_pairs(tasks, ranks)
    return Pairing(
        SurveyLayout.RANK_COLUMNS,
        {ITEM_ATTRIBUTE: items},
        [ITEM_ATTRIBUTE],
        better,
        worse,
        item=ITEM_ATTRIBUTE,
        sources={ITEM_ATTRIBUTE: []},
    )
