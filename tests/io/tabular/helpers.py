"""Conversion of tables to plain values for assertions."""

from cpsolve import InputError
from cpsolve.io.tabular.delimited import parse_delimited


def list_cells(table):
    return {name: [column.get_text(row) for row in range(len(table))] for name, column in table.columns.items()}


def describe_parse_result(text, separator=None):
    """Return the cells, lines and set-aside lines of `text`, or the error message."""
    try:
        table = parse_delimited(text, separator)
    except InputError as error:
        return str(error)
    return list_cells(table), table.lines.tolist(), table.set_aside
