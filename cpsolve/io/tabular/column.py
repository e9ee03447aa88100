"""A dictionary-encoded column of text cells. Each distinct cell is stored, and later interpreted, only once."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from cpsolve.errors import InputError

_MAX_INT8 = 127
_INITIAL_PREFIX_LENGTH = 256
_PREFIX_GROWTH_FACTOR = 16


@dataclass(frozen=True)
class Origin:
    """The conventions of the source of a table.

    Attributes:
        unit: The word for a row in error messages.
        decimal: The decimal mark, if it is certain.
        likely_decimal: The decimal mark to assume for an ambiguous number such as 1.234.
        blank_hint: Text to append to a message about blank cells.
    """

    unit: str = "line"
    decimal: str | None = None
    likely_decimal: str | None = None
    blank_hint: str = ""


@dataclass(frozen=True)
class Column:
    """A column in which row `r` holds the text `levels[codes[r]]`.

    Attributes:
        name: The header cell.
        levels: The distinct cells, each used by some row. A blank cell is "".
        codes: Shape (row_count,). Indices into `levels`.
        lines: The source line of each row. Concatenated columns share one array, so row `r` is on line
            `lines[r % len(lines)]`.
        origin: The conventions of the source.
    """

    name: str
    levels: list[str]
    codes: np.ndarray
    lines: np.ndarray
    origin: Origin

    @classmethod
    def from_cells(cls, name: str, cells: Iterable[str], lines: np.ndarray, origin: Origin) -> Self:
        """Encode one cell for each entry of `lines`."""
        codes_by_level = _create_code_table()
        codes = np.fromiter(map(codes_by_level.__getitem__, cells), np.int32, len(lines))
        return cls(name, list(codes_by_level), codes.astype(select_code_type(len(codes_by_level))), lines, origin)

    @staticmethod
    def concatenate(name: str, columns: Sequence[Column]) -> Column:
        """Join `columns` end to end. The result has the `lines` and `origin` of the first."""
        first = columns[0]
        numeric = [column for column in columns if isinstance(column, NumberColumn)]
        if len(numeric) == len(columns):

            def build_text() -> Column:
                return Column.concatenate(name, [column.text_column for column in numeric])

            values = np.concatenate([column.values for column in numeric])
            return NumberColumn(name, first.lines, first.origin, values, build_text)
        codes_by_level = _create_code_table()
        codes = [column.map_codes(list(map(codes_by_level.__getitem__, column.levels))) for column in columns]
        return Column(name, list(codes_by_level), np.concatenate(codes), first.lines, first.origin)

    def __len__(self) -> int:
        return len(self.codes)

    def map_codes(self, new_codes: Sequence[int]) -> np.ndarray:
        """Return `new_codes[code]` for the code of each row."""
        if list(new_codes) == list(range(len(new_codes))):
            return self.codes
        return np.array(new_codes, select_code_type(max(new_codes))).take(self.codes)

    def rename_levels(self, levels: Sequence[str]) -> Column:
        """Return the column with new text for each level. Levels that become equal are merged."""
        if levels == self.levels:
            return self
        codes_by_level = _create_code_table()
        codes = self.map_codes(list(map(codes_by_level.__getitem__, levels)))
        return Column(self.name, list(codes_by_level), codes, self.lines, self.origin)

    def take(self, rows: np.ndarray, lines: np.ndarray | None = None) -> Self:
        """Return the rows with the indices `rows`. They keep their source lines unless `lines` is given."""
        if lines is None:
            lines = self.lines[rows % max(len(self.lines), 1)]
        return self._take_rows(rows, lines)

    def _take_rows(self, rows: np.ndarray, lines: np.ndarray) -> Self:
        return replace(self, codes=self.codes.take(rows), lines=lines).drop_unused_levels()

    def drop_unused_levels(self) -> Self:
        """Return the column without the levels that no row has."""
        is_used = np.bincount(self.codes, minlength=len(self.levels)) > 0
        if is_used.all():
            return self
        new_codes = (np.cumsum(is_used) - 1).astype(self.codes.dtype)
        return replace(self, levels=list(itertools.compress(self.levels, is_used)), codes=new_codes.take(self.codes))

    def match_text(self, predicate: Callable[[str], object]) -> np.ndarray:
        """Return the Boolean mask, of shape (row_count,), of the rows whose text satisfies `predicate`."""
        level_mask = np.fromiter(map(predicate, self.levels), bool, len(self.levels))
        return level_mask.take(self.codes) if level_mask.any() else np.zeros(len(self.codes), bool)

    def match_non_numeric(self, predicate: Callable[[str], object]) -> np.ndarray:
        """Return `match_text(predicate)` for a predicate that is false for every number."""
        return self.match_text(predicate)

    def list_codes_by_appearance(self) -> list[int]:
        """Return the codes of the levels in order of first appearance."""
        # A short prefix usually has every level, and sorting the whole column is slow.
        prefix_length = _INITIAL_PREFIX_LENGTH
        while True:
            codes, first_rows = np.unique(self.codes[:prefix_length], return_index=True)
            if len(codes) == len(self.levels) or prefix_length >= len(self.codes):
                return codes[np.argsort(first_rows)].tolist()
            prefix_length *= _PREFIX_GROWTH_FACTOR

    def get_text(self, row: int) -> str:
        """Return the cell in the row with index `row`."""
        return self.levels[self.codes[row]]

    def format_location(self, row: int) -> str:
        """Return the source location, such as "line 7", of the row with index `row`."""
        return f"{self.origin.unit} {self.lines[row % len(self.lines)]}"

    def find_first_row(self, level: str) -> int:
        """Return the index of the first row that holds `level`."""
        return int((self.codes == self.levels.index(level)).argmax())

    def build_error(self, level: str, problem: object) -> InputError:
        """Return an error that states `problem` at the first row that holds `level`."""
        return InputError(f"{self.format_location(self.find_first_row(level))}, column {self.name!r}: {problem}")


@dataclass(frozen=True)
class NumberColumn(Column):
    """A column of plain, mostly distinct numbers, whose `levels` and `codes` are built only on first use.

    Attributes:
        values: Shape (row_count,). The finite number in each row.
        build_text: Returns the same cells as an ordinary column, which costs far more than `values`.
    """

    levels: list[str] = field(init=False)
    codes: np.ndarray = field(init=False)
    values: np.ndarray
    build_text: Callable[[], Column]

    @cached_property
    def text_column(self) -> Column:
        """The cells as they are written in the source."""
        return self.build_text()

    def __getattr__(self, name: str) -> Any:
        if name in ("levels", "codes"):
            return getattr(self.text_column, name)
        return super().__getattribute__(name)

    def __len__(self) -> int:
        return len(self.values)

    def _take_rows(self, rows: np.ndarray, lines: np.ndarray) -> Self:
        def build_text() -> Column:
            return self.text_column.take(rows, lines)

        return replace(self, lines=lines, values=self.values.take(rows), build_text=build_text)

    def match_non_numeric(self, predicate: Callable[[str], object]) -> np.ndarray:
        """Return a mask of no rows, without building the text."""
        return np.zeros(len(self), bool)


def select_code_type(max_code: int) -> type[np.signedinteger]:
    """Return the integer type for codes up to `max_code`."""
    return np.int8 if max_code <= _MAX_INT8 else np.int32


def _create_code_table() -> dict[str, int]:
    """Return a mapping that assigns the next unused code to each new key."""
    return defaultdict(itertools.count().__next__)
