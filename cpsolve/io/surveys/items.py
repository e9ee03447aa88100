"""Tables with one item on each row."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
lazy import pandas as pd

from cpsolve.errors import InputError, add_error_location
from cpsolve.io.surveys.grouping import is_blank
from cpsolve.io.surveys.options import SurveyOptions
from cpsolve.io.tabular import cells
from cpsolve.io.tabular.categorical_table import CategoricalTable
from cpsolve.io.tabular.column import Column
from cpsolve.io.tabular.levels import find_indices
from cpsolve.io.tabular.names import find_conventional_name, match_name
from cpsolve.io.tabular.sources import is_data_frame, load_table
from cpsolve.model import Attributes
from cpsolve.runtime.atomic_write import PathLike

_NAME_COLUMNS = ("name", "itemname", "title")
_REMARK_COLUMNS = ("description", "note", "notes", "comment", "comments", "remark", "remarks")


class Outcomes(NamedTuple):
    """The names of items and their outcomes, in the order of the table."""

    names: list[str]
    outcomes: list[dict[str, Any]]


def read_outcomes(path: PathLike | pd.DataFrame, attributes: Mapping[str, Iterable[Any]]) -> Outcomes:
    """Read a table with one item on each row.

    Args:
        path: The path of a table, or a pandas frame, with a column for each attribute.
        attributes: The attributes and their domains, such as `net.attributes`.

    Returns:
        The names and the outcomes. An item's name is in the column `name`, or else in the first column that is not
        an attribute; without one it is the item's line.

    Raises:
        InputError: The table cannot be read, lacks an attribute, or has a value outside a domain.

    Example:
        >>> import pandas as pd
        >>> read_outcomes(pd.DataFrame({"name": ["Swift"], "frame": ["steel"]}), {"frame": ["steel", "carbon"]})
        Outcomes(names=['Swift'], outcomes=[{'frame': 'steel'}])
    """
    attributes = Attributes.coerce(attributes)
    with add_error_location("the frame" if is_data_frame(path) else path):
        table = load_table(path)
        table.require_rows()
        columns = {name: _get_attribute_column(table, name) for name in (*attributes, *attributes.numeric)}
        values = [
            np.array(domain, object)[find_indices(columns[name], domain, "value")]
            for name, domain in attributes.items()
        ]
        values += [_parse_complete_numbers(columns[name]) for name in attributes.numeric]
        attribute_columns = {column.name for column in columns.values()}
        other_columns = [name for name in table.columns if name not in attribute_columns]
        name_column = find_conventional_name(other_columns, _NAME_COLUMNS) or next(iter(other_columns), None)
    names = []
    for row, line in enumerate(table.lines.tolist()):
        name = table.columns[name_column].get_text(row) if name_column else ""
        names.append(name or f"{table.origin.unit} {line}")
    return Outcomes(names, [dict(zip(columns, row)) for row in zip(*(column.tolist() for column in values))])


def _get_attribute_column(table: CategoricalTable, attribute: str) -> Column:
    name = match_name(attribute, table.columns)
    if name is None:
        raise InputError(f"there is no column for the attribute {attribute!r}")
    return table.columns[name]


def _parse_complete_numbers(column: Column) -> np.ndarray:
    for level in filter(cells.is_missing, column.levels):
        raise column.build_error(level, "the number is missing")
    return cells.parse_numbers(column)


@dataclass(frozen=True)
class ItemTable:
    """The attributes of the items that answers refer to by id.

    Attributes:
        key: The column of distinct ids.
        columns: The other columns, by name.
    """

    key: Column
    columns: dict[str, Column]

    @classmethod
    def load(cls, options: SurveyOptions) -> Self:
        """Load `options.item_table`. The ids are in the column `id` or `item`, or else in the first column."""
        location = "the item table" if is_data_frame(options.item_table) else options.item_table
        with add_error_location(location):
            table = load_table(options.item_table, decimal=options.decimal, encoding=options.encoding)
            table.require_rows()
            key_name = match_name("id", table.columns) or find_conventional_name(table.columns, ["item"])
            key_name = key_name or next(iter(table.columns))
            table.drop_rows(table.columns[key_name].match_text(is_blank), None)
            key = table.columns[key_name]
            for code in np.flatnonzero(np.bincount(key.codes) > 1)[:1]:
                raise key.build_error(key.levels[code], f"the id {key.levels[code]!r} is used again further down")
        # Errors about these cells arise while the answers are read, and must still name the item table.
        unit = f"{location}, {table.origin.unit}"
        columns = {
            name: replace(column, origin=replace(column.origin, unit=unit)) for name, column in table.columns.items()
        }
        return cls(columns.pop(key_name), columns)

    @property
    def ids(self) -> list[str]:
        """The id on each row."""
        return [self.key.levels[code] for code in self.key.codes.tolist()]

    @property
    def default_attributes(self) -> list[str]:
        """The columns other than names and remarks."""
        excluded = (*_NAME_COLUMNS, *_REMARK_COLUMNS)
        return [name for name in self.columns if not find_conventional_name([name], excluded)]

    def describe_items(self, ids: Column) -> dict[str, Column]:
        """Return the attributes of the item on each row of `ids`."""
        rows = find_indices(ids, self.ids, "item").astype(np.intp)
        lines = self.key.lines[rows]
        return {name: column.take(rows, lines) for name, column in self.columns.items()}
