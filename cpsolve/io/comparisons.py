"""Reading and writing comparisons, in the format that a file's suffix names."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

lazy import pandas as pd

from cpsolve.errors import InputError, add_error_location, reject_unknown_options
from cpsolve.io.formats.preflib import PREFLIB_SUFFIXES, parse_preflib_rankings
from cpsolve.io.surveys.options import SurveyOptions
from cpsolve.io.tabular.categorical_table import CategoricalTable
from cpsolve.io.tabular.delimited import parse_delimited
from cpsolve.io.tabular.levels import compute_level_key, is_number
from cpsolve.io.tabular.sources import TABLE_SUFFIXES, is_data_frame, load_table
from cpsolve.io.text import format_json, get_format_suffix, get_output_suffix, get_stem, parse_json, read_text
from cpsolve.model.comparisons import Comparisons, require_comparisons
from cpsolve.model.validation import validate_list
from cpsolve.runtime.atomic_write import PathLike, write_atomically
lazy from cpsolve.io.formats.dat import format_dat, get_binary_domains, is_dat_text, parse_dat
lazy from cpsolve.io.formats.pairs_csv import format_pairs
lazy from cpsolve.io.surveys.assemble import convert_table
lazy from cpsolve.io.surveys.combine import add_file_context, combine_comparisons
lazy from cpsolve.io.surveys.items import ItemTable
lazy from cpsolve.io.surveys.wide_header import ITEM_ATTRIBUTE

type ColumnNames = str | Sequence[str]

_INPUT_SUFFIXES = (*TABLE_SUFFIXES, ".json", ".dat", *PREFLIB_SUFFIXES)
_JSON_OPTIONS = ("encoding", "file_context")
_PREFLIB_OPTIONS = (*_JSON_OPTIONS, "attributes", "lower", "higher", "values", "dummies", "item_table", "decimal")
_FORMATTERS: dict[str, Callable[[Comparisons], str]] = {
    ".csv": lambda data: format_pairs(data, ","),
    ".tsv": lambda data: format_pairs(data, "\t"),
    ".json": lambda data: format_json(data.to_dict()),
    ".dat": lambda data: format_dat(data),
}


class _FileContent(NamedTuple):
    comparisons: Comparisons
    title: str = ""


@reject_unknown_options
def read_comparisons(
    path: PathLike | Sequence[PathLike] | pd.DataFrame,
    *,
    attributes: ColumnNames | None = None,
    lower: ColumnNames | None = None,
    higher: ColumnNames | None = None,
    context: ColumnNames | None = None,
    ignore: ColumnNames | None = None,
    values: Mapping[str, Sequence[Any]] | None = None,
    dummies: Mapping[str, ColumnNames] | None = None,
    choice: ColumnNames | None = None,
    alternatives: ColumnNames | None = None,
    availability: ColumnNames | None = None,
    opt_out: str | int | Sequence[str | int] | None = None,
    index_base: int | None = None,
    task: ColumnNames | None = None,
    task_position: str | None = None,
    rank: ColumnNames | None = None,
    score: str | None = None,
    ids: ColumnNames | None = None,
    item_table: PathLike | pd.DataFrame | None = None,
    respondent: str | None = None,
    weight: str | None = None,
    count: str | None = None,
    where: str | Sequence[str] | Mapping[str, Any] | None = None,
    file_context: str | None = None,
    sheet: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> Comparisons:
    """Read comparisons from a survey or from a file of pairs or rankings.

    The layout and the role of each column are inferred, and the options state what the file cannot.
    A list of columns may be written "a,b" or "first..last".

    Args:
        path: A file (a table, .json, .dat or PrefLib), "-" for standard input, a list of files, or a pandas frame.
        attributes: The attributes to use.
        lower: The numeric attributes on which lower is better.
        higher: The numeric attributes on which higher is better.
        context: The columns that can be parents but have no preference of their own.
        ignore: The columns or attributes that get no role, whatever their names suggest.
        values: The domain of each listed attribute. The default is the values that occur.
        dummies: For each new attribute, the mutually exclusive 0/1 columns that are its values.
        choice: The column that names the chosen alternative or flags its row; with several tasks on each row, one
            column for each task.
        alternatives: The labels in a wide header, in the order of their positions.
        availability: The flag columns that state whether each alternative was offered, or their common stem.
        opt_out: The answers or labels that mean "none of the alternatives".
        index_base: 0 if the first position or the best rank is 0; 1 if 0 means no choice or unranked.
        task: The columns that identify a task, in a table with a row for each alternative or pair.
        task_position: In a header such as `price_1_2`, whether the task's number is the "first" or the "last".
        rank: The column that ranks a task's rows (1 is best), or a rank column for each item.
        score: The column that scores a task's rows (highest is best).
        ids: The columns of item ids, best first unless there is a choice column.
        item_table: A table or frame with each item's id and attributes.
        respondent: The column that identifies who answered.
        weight: The column of sampling weights.
        count: The column that states how many independent observations each row stands for.
        where: The rows to keep, as `{"wave": [1, 2]}` or as conditions such as "age>=18" and "choice!=none".
        file_context: The name of a new context attribute that has one value for each file.
        sheet: The worksheet of a workbook. The default is the first that is not empty.
        separator: The delimiter of a text table. The default is to detect it.
        decimal: The decimal mark, "." or ",". The default is to infer it for each column.
        encoding: The encoding of a text file. The default is UTF-8.

    Returns:
        The comparisons. Their `schema` has the layout and the roles, and `set_aside` the lines that were not used.

    Raises:
        InputError: A file or option is invalid, or a table has two plausible readings. The message then names the
            option that selects one.
        LimitError: The data exceed a size limit.

    Example:
        >>> import pandas as pd
        >>> frame = pd.DataFrame({"price_A": [9, 7], "price_B": [8, 9], "choice": ["B", "A"]})
        >>> read_comparisons(frame, lower="price").pair(0)
        ({'price': 8.0}, {'price': 9.0})
    """
    keywords = {name: value for name, value in locals().items() if name != "path"}
    options = SurveyOptions.from_keywords(**keywords)
    items = None if options.item_table is None else ItemTable.load(options)
    if is_data_frame(path):
        options.reject_options(["file_context"], "a frame")
        return _read_table(path, options, items)
    paths = [path] if isinstance(path, str | os.PathLike) else validate_list(path, "the files to read")
    if not paths:
        raise InputError("there are no files to read")
    contents = [_read_file(file_path, options, items, is_one_of_several=len(paths) > 1) for file_path in paths]
    parts = [replace(content.comparisons, source=str(file_path)) for content, file_path in zip(contents, paths)]
    if options.file_context:
        names = _name_files(paths, [content.title for content in contents])
        parts = [add_file_context(part, options.file_context, name) for part, name in zip(parts, names)]
    return parts[0] if len(parts) == 1 else combine_comparisons(parts)


def _name_files(paths: Sequence[PathLike], titles: list[str]) -> list[str]:
    """Return the titles if they are distinct, or else the stems if those are, or else the paths."""
    for names in titles, [get_stem(path) for path in paths]:
        if all(names) and len({name.casefold() for name in names}) == len(paths):
            return names
    return [str(path) for path in paths]


def _read_file(
    path: PathLike, options: SurveyOptions, items: ItemTable | None, *, is_one_of_several: bool
) -> _FileContent:
    suffix = get_format_suffix(path, _INPUT_SUFFIXES, "comparisons")
    with add_error_location(path):
        if suffix == ".json":
            options.reject_other_options(_JSON_OPTIONS, "a JSON file")
            return _FileContent(Comparisons.from_dict(parse_json(read_text(path, options.encoding))))
        if suffix == ".dat":
            return _FileContent(_read_dat(path, options, items))
        if suffix in PREFLIB_SUFFIXES:
            return _read_preflib(path, options, items, f"{get_stem(path)}/" if is_one_of_several else "")
        return _FileContent(_read_table(path, options, items))


def _read_table(source: Any, options: SurveyOptions, items: ItemTable | None) -> Comparisons:
    table = load_table(
        source, separator=options.separator, decimal=options.decimal, encoding=options.encoding, sheet=options.sheet
    )
    return convert_table(table, options, items)


def _read_dat(path: PathLike, options: SurveyOptions, items: ItemTable | None) -> Comparisons:
    """Read either the pairs of Labernia et al. or a delimited table, as Biogeme uses."""
    options.reject_options(["sheet"], "a .dat file")
    text = read_text(path, options.encoding)
    if not is_dat_text(text):
        return convert_table(parse_delimited(text, options.separator, options.decimal), options, items)
    table = parse_dat(text)
    if not (options.values or options.requested_attributes or options.ignore):
        options = replace(options, values=get_binary_domains(table))
    return replace(convert_table(table, options, items), schema=None)


def _read_preflib(path: PathLike, options: SurveyOptions, items: ItemTable | None, voter_prefix: str) -> _FileContent:
    options.reject_other_options(_PREFLIB_OPTIONS, "a PrefLib file")
    text = read_text(path, options.encoding)
    title, table, alternatives = parse_preflib_rankings(text, voter_prefix, None if items is None else items.ids)
    options = replace(options, count="count", task=["task"] if "task" in table.columns else [])
    if items is None and not (options.values or options.lower or options.higher):
        options = replace(options, values={ITEM_ATTRIBUTE: _order_alternatives(table, alternatives)})
    return _FileContent(replace(convert_table(table, options, items), schema=None), title)


def _order_alternatives(table: CategoricalTable, alternatives: list[str]) -> list[str]:
    """Order PrefLib's alternatives like any other domain: numbers ascending, and names by first appearance."""
    if all(map(is_number, alternatives)):
        return sorted(alternatives, key=compute_level_key)
    columns = [table.columns[side] for side in ("better", "worse")]
    ranked = [column.levels[code] for column in columns for code in column.list_codes_by_appearance()]
    return list(dict.fromkeys([*ranked, *alternatives]))


def write_comparisons(data: Comparisons, path: PathLike) -> None:
    """Write comparisons atomically, in the format that the suffix names.

    Args:
        data: The comparisons.
        path: A .json, .csv, .tsv or .dat file. Only JSON keeps the order of values, and values that no row has.

    Raises:
        InputError: The format cannot hold `data`, or the file cannot be written.

    Example:
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as directory:
        ...     write_comparisons(Comparisons.from_arrays([[1]], [[0]]), f"{directory}/pairs.csv")
        ...     read_comparisons(f"{directory}/pairs.csv").pair(0)
        ({'x1': '1'}, {'x1': '0'})
    """
    require_comparisons(data)
    format_text = _FORMATTERS[get_output_suffix(path, _FORMATTERS, "comparisons")]
    with add_error_location(path):
        text = format_text(data)
    write_atomically(path, text)
