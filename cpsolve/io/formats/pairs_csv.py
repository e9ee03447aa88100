"""Writing comparisons as CSV, with a column for each attribute of the better and of the worse outcome."""

import contextlib
import itertools
from collections.abc import Iterable

import numpy as np

from cpsolve.errors import InputError
from cpsolve.io.surveys.assemble import convert_table
from cpsolve.io.surveys.conventions import OBSERVATION_COUNT_COLUMN, OPT_OUT_COLUMN, TASK_INDEX_COLUMN
from cpsolve.io.surveys.options import SurveyOptions
from cpsolve.io.tabular.delimited import format_cell, parse_delimited
from cpsolve.model import Attributes, Comparisons
from cpsolve.model.comparisons import simplify_number
from cpsolve.model.observations import OptOuts, normalize_tasks, renumber_tasks

type _CellsByHeader = dict[str, list[str]]


def format_pairs(data: Comparisons, separator: str) -> str:
    """Return the text of the table, or raise an `InputError` if it would not read back as `data`."""
    if not len(data):
        raise InputError("CSV cannot hold attributes with no rows; write .json")
    for name in sorted(data.attributes.context):
        attribute = data.attributes.get_index(name)
        for row in np.flatnonzero(data.better[:, attribute] != data.worse[:, attribute])[:1]:
            raise InputError(f"CSV cannot hold {data.place(row)}, where the context {name!r} differs; write .json")
    _require_round_trip(_drop_unused_values(data.attributes, data.better, data.worse), separator)
    if data.opt_outs is not None:
        _require_round_trip(_drop_unused_values(data.opt_outs.attributes, data.opt_outs.codes), separator)
    return _format_table(data, separator)


def _format_table(data: Comparisons, separator: str) -> str:
    columns = _format_outcomes("better", data.attributes, data.better, data.better_numbers, separator)
    columns |= _format_outcomes("worse", data.attributes, data.worse, data.worse_numbers, separator)
    columns["label"] = _format_levels(("false", "true"), data.labels.astype(np.int8))
    columns |= _format_task_fields(data, separator)
    tasks = normalize_tasks(data.tasks)
    if tasks is not None or data.opt_outs is not None:
        tasks = np.arange(len(data)) if tasks is None else tasks
        columns[TASK_INDEX_COLUMN] = list(map(str, tasks.tolist()))
        if data.opt_outs is not None:
            _append_opt_outs(columns, data.opt_outs, int(tasks.max()) + 1, separator)
    rows = map(separator.join, zip(*columns.values()))
    return "\n".join([separator.join(map(format_cell, columns)), *rows, ""])


def _append_opt_outs(columns: _CellsByHeader, opt_outs: OptOuts, first_task: int, separator: str) -> None:
    """Append a row for each alternative of an opt-out task, with the alternative as worse and a blank better."""
    columns[OPT_OUT_COLUMN] = ["false"] * len(columns["label"])
    cells = _format_outcomes("worse", opt_outs.attributes, opt_outs.codes, opt_outs.numbers, separator)
    cells |= _format_task_fields(opt_outs, separator)
    cells[TASK_INDEX_COLUMN] = list(map(str, (renumber_tasks(opt_outs.tasks) + first_task).tolist()))
    defaults = {"label": "true", OPT_OUT_COLUMN: "true", OBSERVATION_COUNT_COLUMN: "1"}
    if OBSERVATION_COUNT_COLUMN in cells:
        columns.setdefault(OBSERVATION_COUNT_COLUMN, ["1"] * len(columns["label"]))
    for header, column in columns.items():
        column += cells.get(header, [defaults.get(header, "")] * len(opt_outs))


def _format_outcomes(
    side: str, attributes: Attributes, codes: np.ndarray, numbers: np.ndarray, separator: str
) -> _CellsByHeader:
    columns = {}
    for index, (name, domain) in enumerate(attributes.items()):
        annotation = " (context)" if name in attributes.context else ""
        columns[f"{side}_{name}{annotation}"] = _format_levels(domain, codes[:, index])
    for index, (name, direction) in enumerate(attributes.numeric.items()):
        columns[f"{side}_{name} ({direction} is better)"] = _format_numbers(numbers[:, index], separator)
    return columns


def _format_task_fields(rows: Comparisons | OptOuts, separator: str) -> _CellsByHeader:
    columns = {"weight": _format_numbers(rows.weights, separator)}
    if rows.respondents is not None:
        respondents, codes = np.unique(rows.respondents, return_inverse=True)
        columns["respondent"] = _format_levels(map(str, respondents.tolist()), codes)
    if rows.counts is not None:
        columns[OBSERVATION_COUNT_COLUMN] = _format_numbers(rows.counts, separator)
    return columns


def _format_levels(levels: Iterable[str], codes: np.ndarray) -> list[str]:
    return np.array([format_cell(level) for level in levels], object).take(codes).tolist()


def _format_numbers(numbers: np.ndarray, separator: str) -> list[str]:
    distinct, codes = np.unique(numbers, return_inverse=True)
    texts = [str(simplify_number(number)) for number in distinct.tolist()]
    if separator != ",":
        # With another delimiter, 1.125 could be read as 1125. A fourth decimal rules that out.
        texts = [text + "0" if text[-4:-3] == "." else text for text in texts]
    return _format_levels(texts, codes)


def _drop_unused_values(attributes: Attributes, *code_matrices: np.ndarray) -> Attributes:
    """Keep only the values that occur, since how a cell is read can depend on the others in its column."""
    domains = {}
    for index, (name, domain) in enumerate(attributes.items()):
        is_used = np.zeros(len(domain), bool)
        for codes in code_matrices:
            is_used[codes[:, index]] = True
        domains[name] = list(itertools.compress(domain, is_used))
    return Attributes(domains, attributes.context, attributes.numeric)


def _require_round_trip(attributes: Attributes, separator: str) -> None:
    """Write and read a small table with every name and value, since reading normalizes spaces and letter case."""
    row_count = max(attributes.sizes, default=1)
    codes = np.arange(row_count)[:, None] % np.array(attributes.sizes, int)
    numbers = np.ones((row_count, len(attributes.numeric)))
    sample = Comparisons.from_codes(attributes, codes, codes, better_numbers=numbers, worse_numbers=numbers)
    problem = "its names or values"
    with contextlib.suppress(InputError, UnicodeError):
        text = _format_table(sample, separator).encode().decode().replace("\r", "\n").replace("\0", "")
        restored = convert_table(parse_delimited(text), SurveyOptions(attributes=[*attributes, *attributes.numeric]))
        difference = attributes.describe_difference(restored.attributes)
        if difference is None:
            return
        problem = f"its names and values ({difference} when read back)"
    raise InputError(f"CSV cannot keep {problem}: blank ones, outer spaces and letter case do not count; write .json")
