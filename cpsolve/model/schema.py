"""The record of how a survey was read: its layout and the role of each column."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple


class SurveyLayout(StrEnum):
    """What one row of a survey holds."""

    PAIRS = "pairs"
    WIDE = "wide"
    LONG = "long"
    ITEM_IDS = "item ids"
    RANK_COLUMNS = "rank columns"
    REPEATED_TASKS = "several tasks per row"
    CONJOINT = "Qualtrics conjoint"
    MIXED = "mixed"


class Role(StrEnum):
    """The meaning of a column."""

    RESPONDENT = "respondent"
    TASK = "task"
    CHOICE = "choice"
    RANK = "rank"
    SCORE = "score"
    LABEL = "label"
    WEIGHT = "weight"
    COUNT = "count"
    AVAILABILITY = "availability"
    OPT_OUT = "opt-out"
    POSITION = "position"
    ITEM = "item"
    ATTRIBUTE = "attribute"
    ATTRIBUTE_NAME = "attribute name"
    CONTEXT = "context"
    FILTER = "filter"
    IGNORED = "ignored"


class ColumnRole(NamedTuple):
    """A column's name and role, with the attribute and the alternative that it describes, if any."""

    name: str
    role: Role
    attribute: str | None = None
    alternative: str | None = None


@dataclass(frozen=True)
class SurveySchema:
    """How `read_comparisons` interpreted a table.

    Attributes:
        layout: What one row holds.
        columns: The role of every column, in the order of the header.
        alternatives: The labels in a wide header, in the order of their positions.
        notes: The assumptions that the roles do not show, such as the value given to an absent attribute.

    Example:
        >>> import pandas as pd
        >>> from cpsolve import read_comparisons
        >>> frame = pd.DataFrame({"seat_A": ["aisle"], "seat_B": ["window"], "age": [30], "choice": ["B"]})
        >>> schema = read_comparisons(frame).schema
        >>> schema.get_columns("ignored"), schema.alternatives
        (['age'], ('A', 'B'))
    """

    layout: SurveyLayout
    columns: tuple[ColumnRole, ...]
    alternatives: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    def get_columns(self, role: str) -> list[str]:
        """Return the names of the columns that have `role`."""
        return [column.name for column in self.columns if column.role == role]

    def to_dict(self) -> dict[str, Any]:
        """Return the schema as JSON data."""
        columns = [
            {key: str(value) for key, value in column._asdict().items() if value is not None} for column in self.columns
        ]
        return {
            "layout": str(self.layout),
            "alternatives": list(self.alternatives),
            "columns": columns,
            "notes": list(self.notes),
        }
