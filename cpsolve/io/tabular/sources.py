"""The entry point that loads any tabular source."""

import os
from typing import Any

from cpsolve.errors import InputError
from cpsolve.io.tabular.categorical_table import CategoricalTable
from cpsolve.io.tabular.delimited import parse_delimited
from cpsolve.io.tabular.frames import convert_data_frame, is_data_frame, parse_parquet
from cpsolve.io.text import convert_to_utf8, get_uncompressed_path, read_bytes
lazy from cpsolve.io.tabular.workbook import parse_workbook

__all__ = ["TABLE_SUFFIXES", "is_data_frame", "load_table"]

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", "", ".xlsx", ".parquet")


def load_table(
    source: Any,
    *,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> CategoricalTable:
    """Load a table. The caller adds the name of `source` to error messages.

    Args:
        source: A pandas data frame, "-" for standard input, or a path, which may end in `.gz`.
            Any file other than `.xlsx` and `.parquet` is delimited text.
        separator: The delimiter of text. It is detected by default.
        decimal: The decimal mark. It is inferred for each column by default.
        encoding: The encoding of text; UTF-8 by default. If it is given, a decoding error mentions the option.
        sheet: The worksheet of a workbook; by default, the first that holds a table.
    """
    is_path = isinstance(source, str | os.PathLike)
    if not is_path and not is_data_frame(source):
        raise InputError(f"expected the path of a CSV file or a pandas frame, not {type(source).__name__}")
    suffix = get_uncompressed_path(source).suffix.lower() if is_path else None
    if suffix == ".xlsx":
        return parse_workbook(read_bytes(source), sheet, decimal)
    if sheet is not None:
        raise InputError(f"the option sheet ({sheet!r}) applies only to an .xlsx workbook")
    if not is_path:
        return convert_data_frame(source, decimal)
    if suffix == ".parquet":
        return parse_parquet(read_bytes(source), decimal)
    return parse_delimited(convert_to_utf8(read_bytes(source), encoding), separator, decimal)
