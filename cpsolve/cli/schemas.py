"""Text that shows how a survey was read."""

from collections.abc import Sequence

from cpsolve.cli.console import format_table
from cpsolve.model.notation import quote_name
from cpsolve.model.schema import Role, SurveyLayout, SurveySchema

_MAX_LISTED_NAMES = 20


def format_listing(entries: Sequence[object], max_count: int) -> str:
    """Join the first `max_count` of `entries` with commas, and mark any others by an ellipsis."""
    return ", ".join(map(str, entries[:max_count])) + (", ..." if len(entries) > max_count else "")


def summarize_schema(schema: SurveySchema) -> list[str]:
    """Return one line with the layout and the roles, followed by a line for each note."""
    parts = [_format_layout(schema)]
    for role in Role:
        columns = [column for column in schema.columns if column.role is role]
        names = list(dict.fromkeys(quote_name(column.attribute or column.name) for column in columns))
        if names:
            count = f" ({len(names)})" if len(names) > _MAX_LISTED_NAMES else ""
            parts.append(f"{role}{count}: {format_listing(names, _MAX_LISTED_NAMES)}")
    return ["; ".join(parts), *(f"Note: {note}" for note in schema.notes)]


def format_schema(schema: SurveySchema) -> str:
    """Return the layout and a table with the role of every column."""
    header = ["column", "role", "attribute", "alternative"]
    rows = [
        [quote_name(column.name), column.role, *(quote_name(name) if name else "" for name in column[2:])]
        for column in schema.columns
    ]
    used_indices = [index for index in range(len(header)) if any(row[index] for row in rows)]
    table = format_table([header[index] for index in used_indices], ([row[i] for i in used_indices] for row in rows))
    return f"{_format_layout(schema)}\n{table}"


def _format_layout(schema: SurveySchema) -> str:
    if not schema.alternatives or schema.layout is SurveyLayout.PAIRS:
        return f"Layout: {schema.layout}"
    labels = format_listing([quote_name(label) for label in schema.alternatives], _MAX_LISTED_NAMES)
    return f"Layout: {schema.layout} ({labels})"
