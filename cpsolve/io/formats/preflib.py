"""PrefLib's files of rankings, with or without ties, in the current format and in the one used before 2022."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
lazy from preflibtools.instances import OrdinalInstance

from cpsolve.errors import InputError, LimitError
from cpsolve.io.surveys.pairing import build_ranked_pairs
from cpsolve.io.tabular.categorical_table import CategoricalTable
from cpsolve.io.tabular.column import Column, Origin
from cpsolve.model.limits import MAX_DERIVED_COMPARISONS

PREFLIB_SUFFIXES = (".soc", ".soi", ".toc", ".toi")
_MAX_UNMERGED_PAIRS = 2_000_000  # With more pairs, equal ones are summed and no longer belong to a ranking.
_ORIGIN = Origin(decimal=".")
_TIE_GROUP = r"(?:[0-9]{1,9}|\{(?:[0-9]{1,9}(?:,[0-9]{1,9})*+)?\})"
_RANKING = re.compile(rf"[1-9][0-9]{{0,14}}:(?:{_TIE_GROUP}(?:,{_TIE_GROUP})*+,?)?")
_HEADER = re.compile(
    r"#\s*(?P<key>TITLE|NUMBER VOTERS|ALTERNATIVE NAME (?P<number>[0-9]{1,9}))\s*:\s*(?P<value>.*)", re.IGNORECASE
)
_VOTER_COUNT = re.compile(r"[0-9]{1,18}")
_LEGACY_ALTERNATIVE_COUNT = re.compile(r"[0-9]{1,9}")
_LEGACY_ALTERNATIVE = re.compile(r"(?P<number>[0-9]{1,9})\s*,\s*(?P<name>.*)")
_LEGACY_TOTALS = re.compile(r"[0-9]+\s*,\s*(?P<ranking_count>[0-9]+)\s*,\s*[0-9]+")


class PreflibRankings(NamedTuple):
    """The content of a PrefLib file.

    Attributes:
        title: The title in the header, or "".
        table: One row for each ordered pair, with the columns better, worse and count (the number of voters).
            Unless equal pairs were summed, the columns task and respondent identify the ranking.
        alternatives: The distinct label of every declared alternative, whether or not it is ranked.
    """

    title: str
    table: CategoricalTable
    alternatives: list[str]


class _Entries(NamedTuple):
    """One entry for each alternative in each ranking, in file order. All arrays have shape (entry_count,)."""

    rankings: np.ndarray
    ranks: np.ndarray
    alternatives: np.ndarray


def parse_preflib_rankings(text: str, voter_prefix: str, item_ids: Sequence[str] | None) -> PreflibRankings:
    """Parse rankings into pairs of alternatives.

    Args:
        text: The content of the file.
        voter_prefix: The text before the number of a ranking in the name of its respondent.
        item_ids: The identifiers in the item table, if there is one. If they are all numbers, the alternatives are
            labeled by number and not by name.
    """
    instance, lines, voter_counts = _parse_instance(text)
    labels = _label_alternatives(instance.alternatives_name, item_ids)
    entries = _list_entries(instance, lines)
    ranking_lengths = np.bincount(entries.rankings).astype(float)
    if (ranking_lengths**2).sum() / 2 > _MAX_UNMERGED_PAIRS:
        better, worse, pair_counts = _count_pairs(entries, voter_counts, len(labels))
        pair_lines = np.full(len(better), lines[0])
        columns = [Column.from_cells("count", map(str, pair_counts.tolist()), pair_lines, _ORIGIN)]
    else:
        better_entries, worse_entries = build_ranked_pairs(entries.rankings, entries.ranks.astype(float))
        better = entries.alternatives[better_entries]
        worse = entries.alternatives[worse_entries]
        pair_rankings = entries.rankings[better_entries]
        pair_lines = lines[pair_rankings]
        ranking_numbers = [str(number) for number in range(1, len(lines) + 1)]
        cells_by_name = {
            "count": [str(count) for count in voter_counts.tolist()],
            "task": ranking_numbers,
            "respondent": [voter_prefix + number for number in ranking_numbers],
        }
        columns = [_build_column(name, cells, pair_rankings, pair_lines) for name, cells in cells_by_name.items()]
    sides = [_build_column("better", labels, better, pair_lines), _build_column("worse", labels, worse, pair_lines)]
    table = CategoricalTable.from_columns([*sides, *columns], pair_lines, _ORIGIN)
    has_no_pairs = [sum(map(bool, order)) < 2 for order in instance.orders]
    table.record_set_aside("no alternative is ranked above another", lines[has_no_pairs])
    return PreflibRankings(instance.title, table, labels)


def _build_column(name: str, cells: Sequence[str], indices: np.ndarray, lines: np.ndarray) -> Column:
    """Return the column that holds `cells[index]` for each of `indices`."""
    return Column.from_cells(name, cells, np.arange(len(cells)), _ORIGIN).take(indices, lines)


def _parse_instance(text: str) -> tuple[OrdinalInstance, np.ndarray, np.ndarray]:
    """Return the parsed file, and the line and the number of voters of each ranking."""
    numbered_lines = {number: line for number, line in enumerate(map(str.strip, text.split("\n")), 1) if line}
    if _LEGACY_ALTERNATIVE_COUNT.fullmatch(next(iter(numbered_lines.values()), "")):
        numbered_lines = _convert_legacy_lines(numbered_lines)
    # preflibtools silently skips what it cannot parse, so each line is validated and normalized first.
    header_lines = []
    rankings = {}
    for number, line in numbered_lines.items():
        if line.startswith("#"):
            header_lines += _normalize_header_line(line)
            continue
        rankings[number] = re.sub(r"\s*([:,{}])\s*", r"\1", " ".join(line.split()))
        if not _RANKING.fullmatch(rankings[number]):
            raise InputError(
                f"line {number}: expected a number of voters and a ranking, such as '3: 2,{{1,4}},3' "
                "(or '3,2,{1,4},3' in a file with no # header)"
            )
    if not rankings:
        raise InputError("it has no rankings")
    instance = OrdinalInstance()
    instance.parse([*header_lines, *rankings.values()])
    voter_counts = np.array([int(ranking.partition(":")[0]) for ranking in rankings.values()])
    if voter_counts.sum() < instance.num_voters:
        raise InputError(
            f"the header promises {instance.num_voters:,} voters, but the file ends after {voter_counts.sum():,}"
        )
    return instance, np.array(list(rankings)), voter_counts


def _normalize_header_line(line: str) -> list[str]:
    """Return `line` as preflibtools expects it, or no line if it is not needed."""
    field = _HEADER.fullmatch(line)
    if not field:
        return []
    key = field["key"].upper()
    if key == "NUMBER VOTERS" and not _VOTER_COUNT.fullmatch(field["value"]):
        return []
    return [f"# {key}: {field['value'] or field['number'] or ''}"]


def _convert_legacy_lines(numbered_lines: dict[int, str]) -> dict[int, str]:
    """Rewrite the legacy format as the current one, keeping the line numbers.

    `OrdinalInstance.parse_old` is not used, since it truncates a name at a comma and ignores the declared numbers.
    """
    (_, first_line), *other_lines = numbered_lines.items()
    alternative_count = int(first_line)
    converted = {}
    for index, (number, line) in enumerate(other_lines):
        if index < alternative_count:
            alternative = _LEGACY_ALTERNATIVE.fullmatch(line)
            if not alternative:
                raise InputError(f"line {number}: expected the number and name of an alternative, such as '1,Oak'")
            converted[number] = f"# ALTERNATIVE NAME {alternative['number']}: {alternative['name']}"
        elif index == alternative_count:
            totals = _LEGACY_TOTALS.fullmatch(line)
            if not totals:
                raise InputError(
                    f"line {number}: after {alternative_count} alternatives, expected the numbers of voters, "
                    "rankings and distinct rankings, such as '8,8,2'"
                )
            converted[number] = f"# NUMBER VOTERS: {totals['ranking_count']}"
        else:
            converted[number] = line.replace(",", ":", 1)
    return converted


def _label_alternatives(names: dict[int, str], item_ids: Sequence[str] | None) -> list[str]:
    if item_ids is not None and all(map(str.isdecimal, item_ids)):
        return [str(number) for number in names]
    frequencies = Counter(name.casefold() for name in names.values())
    return [f"{name} ({number})" if frequencies[name.casefold()] > 1 else name for number, name in names.items()]


def _list_entries(instance: OrdinalInstance, lines: np.ndarray) -> _Entries:
    indices_by_number = {number: index for index, number in enumerate(instance.alternatives_name)}
    entries = []
    for ranking, (order, line) in enumerate(zip(instance.orders, lines)):
        numbers = [number for tie_group in order for number in tie_group]
        if len(indices_by_number.keys() & numbers) < len(numbers):
            raise InputError(f"line {line}: an alternative is ranked twice, or has no ALTERNATIVE NAME in the header")
        for rank, tie_group in enumerate(order):
            entries += [(ranking, rank, indices_by_number[number]) for number in tie_group]
    return _Entries(*np.array(entries, int).reshape(-1, len(_Entries._fields)).T)


def _count_pairs(
    entries: _Entries, voter_counts: np.ndarray, alternative_count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the better and worse alternative of each distinct ordered pair, and its number of voters."""
    if alternative_count**2 > MAX_DERIVED_COMPARISONS:
        raise LimitError(
            f"{alternative_count:,} alternatives give more than the limit of {MAX_DERIVED_COMPARISONS:,} pairs"
        )
    totals = np.zeros((alternative_count, alternative_count), np.int64)
    boundaries = np.flatnonzero(np.diff(entries.rankings)) + 1
    for rankings, ranks, alternatives in zip(*(np.split(array, boundaries) for array in entries)):
        totals[alternatives[:, None], alternatives] += voter_counts[rankings[0]] * (ranks[:, None] < ranks)
    better, worse = np.nonzero(totals)
    return better, worse, totals[better, worse]
