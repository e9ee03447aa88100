"""The .dat format of Labernia et al.: lines of `better,worse`, with spaces between the values of an outcome."""

import re

import numpy as np

from cpsolve.errors import InputError
from cpsolve.io.tabular.categorical_table import CategoricalTable
from cpsolve.io.tabular.column import Column, Origin
from cpsolve.model import Comparisons
from cpsolve.model.observations import normalize_tasks

_SEPARATORS = ";|,\t"
_SIDES = ("better", "worse")
_BINARY_DOMAIN = ("0", "1")
_MAX_QUOTED_CHARACTERS = 60
_DECLARED_WIDTH = re.compile(r"^# *Number_of_attributes +([0-9]{1,9})\b", re.IGNORECASE | re.MULTILINE)
_PAIR_HEADER = re.compile(r"better|worse|winner|loser", re.IGNORECASE)


def is_dat_text(text: str) -> bool:
    """Return whether a .dat file holds pairs of outcomes. Biogeme uses the same suffix for tables with a header."""
    for match in re.finditer(r"[^\r\n]+", text):
        line = _strip_line(match[0])
        if _DECLARED_WIDTH.match(line):
            return True
        if line and not line.startswith("#"):
            sides = _split_sides(line)
            if len(sides) == len(_SIDES):
                return not all(side and _PAIR_HEADER.match(side[0]) for side in sides)
            return not any(map(str.isalpha, line))
    return True


def parse_dat(text: str) -> CategoricalTable:
    """Parse `text` as a table with the columns better_x1, better_x2, ..., worse_x1, worse_x2, ..."""
    numbered_lines = enumerate(map(_strip_line, text.split("\n")), 1)
    data_lines = {number: line for number, line in numbered_lines if line and not line.startswith("#")}
    lines = np.array(list(data_lines), int)
    origin = Origin(likely_decimal=".")
    # Each distinct line is split only once.
    rows = Column.from_cells("", data_lines.values(), lines, origin)
    declaration = _DECLARED_WIDTH.search(text)
    distinct_rows = _split_distinct_rows(rows, int(declaration[1]) if declaration else None)
    attribute_count = len(distinct_rows[0]) // len(_SIDES) if distinct_rows else 0
    names = [f"{side}_{name}" for side in _SIDES for name in _list_attribute_names(attribute_count)]
    columns = [
        Column.from_cells(name, cells, lines[: len(distinct_rows)], origin).take(rows.codes, lines)
        for name, cells in zip(names, zip(*distinct_rows))
    ]
    return CategoricalTable.from_columns(columns, lines, origin)


def get_binary_domains(table: CategoricalTable) -> dict[str, list[str]]:
    """Return both values for each attribute if the result of `parse_dat` has only zeros and ones, and otherwise {}."""
    if any(level not in _BINARY_DOMAIN for column in table.columns.values() for level in column.levels):
        return {}
    return {name: list(_BINARY_DOMAIN) for name in _list_attribute_names(len(table.columns) // len(_SIDES))}


def format_dat(data: Comparisons) -> str:
    """Format `data` as a .dat file, or raise an `InputError` if the format would lose part of it."""
    attributes = data.attributes
    unsupported_features = {
        "attribute names other than x1, x2, ...": list(attributes) != _list_attribute_names(len(attributes)),
        "context or numeric attributes": attributes.context or attributes.numeric,
        "values other than letters and digits": not all(all(map(str.isalnum, domain)) for domain in attributes.domains),
        "false labels": not data.labels.all(),
        "weights": (data.weights != 1).any(),
        "respondents": data.respondents is not None,
        "counts": data.counts is not None and (data.counts != 1).any(),
        "tasks of several comparisons": normalize_tasks(data.tasks) is not None,
        "opt-outs": data.opt_outs is not None,
    }
    for feature, is_present in unsupported_features.items():
        if is_present:
            raise InputError(f"a .dat file cannot hold {feature}; write .csv or .json")
    header = f"#Number_of_attributes {len(attributes)}\n#Number_of_comparisons {len(data)}\n#Number_of_users Unknown\n"
    pairs = zip(attributes.decode_all(data.better).tolist(), attributes.decode_all(data.worse).tolist())
    return header + "".join(f"{' '.join(better)},{' '.join(worse)}\n" for better, worse in pairs)


def _list_attribute_names(attribute_count: int) -> list[str]:
    return [f"x{number}" for number in range(1, attribute_count + 1)]


def _strip_line(line: str) -> str:
    """Remove the quotes and trailing separators that a spreadsheet adds."""
    return line.replace('"', "").strip().rstrip(_SEPARATORS)


def _split_sides(line: str) -> list[list[str]]:
    separator = next((candidate for candidate in _SEPARATORS if candidate in line), ",")
    return [side.split() for side in line.split(separator)]


def _split_distinct_rows(rows: Column, attribute_count: int | None) -> list[list[str]]:
    """Return the values of both outcomes for each level of `rows`. The first line gives a missing `attribute_count`."""
    distinct_rows = []
    for line in rows.levels:
        sides = _split_sides(line)
        attribute_count = attribute_count or len(sides[0])
        if not attribute_count or [len(side) for side in sides] != [attribute_count] * len(_SIDES):
            raise InputError(
                f"{rows.format_location(rows.find_first_row(line))}: expected two outcomes of {attribute_count} values "
                f"each around one comma, or a comment that starts with #, but found {line[:_MAX_QUOTED_CHARACTERS]!r}"
            )
        distinct_rows.append(sides[0] + sides[1])
    return distinct_rows
