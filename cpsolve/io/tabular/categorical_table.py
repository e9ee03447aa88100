"""The table of text cells to which every tabular source is converted."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from cpsolve.errors import InputError
from cpsolve.io.tabular.column import Column, Origin
from cpsolve.io.tabular.names import find_name
from cpsolve.model import SetAside

_BLANK_NAME = re.compile(r"|Unnamed: [0-9.]+")  # pandas gives a blank header the second form.


@dataclass
class CategoricalTable:
    """Named columns of equal length.

    Attributes:
        columns: The columns by name, in source order.
        lines: Shape (row_count,). The source line of each row.
        origin: The conventions of the source.
        set_aside: The source lines that have been excluded so far, with the reasons.
    """

    columns: dict[str, Column]
    lines: np.ndarray
    origin: Origin
    set_aside: list[SetAside] = field(default_factory=list)

    @classmethod
    def from_columns(cls, columns: Iterable[Column], lines: np.ndarray, origin: Origin) -> Self:
        """Build a table from the named columns. Unnamed ones, such as a saved index, are omitted."""
        columns_by_name: dict[str, Column] = {}
        for column in columns:
            if _BLANK_NAME.fullmatch(column.name):
                continue
            if column.name in columns_by_name:
                raise InputError(f"two columns are named {column.name!r}")
            columns_by_name[column.name] = column
        return cls(columns_by_name, lines, origin)

    def __len__(self) -> int:
        return len(self.lines)

    def get_column(self, name: str) -> Column:
        """Return the column that matches `name`, ignoring letter case and spacing."""
        return self.columns[find_name(name, self.columns)]

    def record_set_aside(self, reason: str, lines: Sequence[int] | np.ndarray) -> None:
        """Record that the source lines `lines`, if there are any, are excluded for `reason`."""
        if len(lines):
            self.set_aside.append(SetAside(reason, tuple(np.unique(lines).tolist())))

    def drop_rows(self, mask: np.ndarray, reason: str | None) -> None:
        """Remove the rows where `mask`, of shape (row_count,), is true, and record them unless `reason` is None."""
        if not mask.any():
            return
        if reason:
            self.record_set_aside(reason, self.lines[mask])
        remaining_rows = np.flatnonzero(~mask)
        self.lines = self.lines[remaining_rows]
        self.columns = {name: column.take(remaining_rows, self.lines) for name, column in self.columns.items()}

    def require_rows(self) -> None:
        """Raise an `InputError` if the table has no rows."""
        if not len(self):
            raise self.build_empty_error()

    def build_empty_error(self) -> InputError:
        """Return the error for a table with no usable rows, with the reasons for which rows were set aside."""
        reasons = "; ".join(f"{len(lines):,} set aside: {reason}" for reason, lines in self.set_aside)
        return InputError(f"it has no rows to use ({reasons})" if reasons else "it has no rows to use")
