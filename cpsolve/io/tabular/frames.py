"""Conversion of pandas data frames and Parquet files to tables."""

import sys
from dataclasses import replace

import numpy as np
lazy import pandas as pd
lazy import pyarrow as pa
lazy import pyarrow.parquet as pq

from cpsolve.errors import InputError
from cpsolve.io.tabular.categorical_table import CategoricalTable
from cpsolve.io.tabular.column import Column, Origin
from cpsolve.io.text import require_size_within_limit

_PANDAS_BLANK_HINT = " (pandas reads None and NA as missing, unless given keep_default_na=False)"
_BYTES_PER_VALUE = 8


def is_data_frame(source: object) -> bool:
    """Return whether `source` is a pandas data frame, without importing pandas."""
    return isinstance(source, getattr(sys.modules.get("pandas"), "DataFrame", ()))


def convert_data_frame(frame: pd.DataFrame, decimal: str | None) -> CategoricalTable:
    """Convert `frame` to a table whose rows are numbered from 0. A named index becomes a column."""
    return _build_table(frame, Origin("row", decimal, ".", _PANDAS_BLANK_HINT))


def parse_parquet(content: bytes, decimal: str | None) -> CategoricalTable:
    """Convert the bytes of a Parquet file to a table whose rows are numbered from 0."""
    try:
        metadata = pq.read_metadata(pa.BufferReader(content))
        require_size_within_limit(_estimate_decoded_size(metadata), "the decompressed table")
        # Dictionary columns keep one copy of a long text that many rows repeat.
        file = pq.ParquetFile(pa.BufferReader(content), read_dictionary=range(metadata.num_columns))
        frame = file.read().to_pandas()
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"not a valid Parquet file: {error}") from None
    return _build_table(frame, Origin("row", decimal, "."))


def _estimate_decoded_size(metadata: pq.FileMetaData) -> int:
    """Return the size in bytes after decompression, and after the expansion of run-length encoded values."""
    byte_count = 0
    for group_index in range(metadata.num_row_groups):
        for column_index in range(metadata.num_columns):
            chunk = metadata.row_group(group_index).column(column_index)
            byte_count += max(chunk.total_uncompressed_size, chunk.num_values * _BYTES_PER_VALUE)
    return byte_count


def _build_table(frame: pd.DataFrame, origin: Origin) -> CategoricalTable:
    lines = np.arange(len(frame))
    if any(frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    columns = (_convert_series(label, series, lines, origin) for label, series in frame.items())
    return CategoricalTable.from_columns(columns, lines, origin)


def _convert_series(label: object, series: pd.Series, lines: np.ndarray, origin: Origin) -> Column:
    try:
        codes, uniques = pd.factorize(series)
    except TypeError:
        raise InputError(f"column {label!r} holds something other than text and numbers") from None
    values = uniques.tolist()
    if series.dtype.kind == "f":
        origin = replace(origin, decimal=".")
        if all(value.is_integer() for value in values):
            # One missing cell makes pandas store integers as floats.
            values = list(map(int, values))
        elif series.dtype == np.float32:
            # As a Python float, the single-precision 0.1 would print as 0.10000000149011612.
            values = list(uniques.to_numpy())
    levels = [str(value).strip() for value in values]
    if codes.min(initial=0) < 0:
        codes[codes < 0] = len(levels)
        levels.append("")
    name = " ".join(map(str, label)) if isinstance(label, tuple) else str(label)
    # Distinct values can have the same text, so the levels are encoded again.
    level_column = Column.from_cells(name.strip(), levels, np.arange(len(levels)), origin)
    return level_column.take(codes, lines)
