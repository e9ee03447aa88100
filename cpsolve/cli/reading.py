"""The arguments and options of every command that reads comparisons."""

import dataclasses
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from cpsolve.cli.arguments import parse_domain
from cpsolve.cli.console import print_line
lazy from cpsolve.cli.schemas import format_listing, summarize_schema
lazy from cpsolve.io import read_comparisons
lazy from cpsolve.io.tabular.levels import is_number
lazy from cpsolve.model import Comparisons

DataFiles = Annotated[
    list[Path],
    typer.Argument(metavar="DATA...", help="Comparisons or a survey: tables, .json, .dat, PrefLib, or - for stdin."),
]
Text = str | None
Texts = list[str] | None
_MAX_LISTED_LINES = 5
_MAX_NUMERIC_LEVELS = 20


def _build_option(metavar: str, help_text: str) -> Any:
    return typer.Option(metavar=metavar, help=help_text)


@dataclasses.dataclass
class ReadOptions:
    """The keyword parameters of `read_comparisons`, as command-line options."""

    attributes: Annotated[Texts, _build_option("NAMES", "The attributes to use, as a,b or first..last.")] = None
    lower: Annotated[Texts, _build_option("NAMES", "Numeric attributes where lower is better.")] = None
    higher: Annotated[Texts, _build_option("NAMES", "Numeric attributes where higher is better.")] = None
    context: Annotated[Texts, _build_option("COLUMNS", "Possible parents with no preference of their own.")] = None
    ignore: Annotated[Texts, _build_option("NAMES", "Columns or attributes that get no role, such as weight.")] = None
    values: Annotated[Texts, _build_option("NAME=A,B", "Declare an attribute's values; may be repeated.")] = None
    dummies: Annotated[Texts, _build_option("NAME=A,B", "Join 0/1 columns into one attribute; may be repeated.")] = None
    choice: Annotated[Texts, _build_option("COLUMNS", "Names or flags the chosen alternative; one per task.")] = None
    alternatives: Annotated[Texts, _build_option("LABELS", "The alternatives in a wide header, in order.")] = None
    availability: Annotated[Texts, _build_option("COLUMNS", "Flags for the alternatives that were offered.")] = None
    opt_out: Annotated[Texts, _build_option("ANSWERS", "Answers or labels that mean none of the alternatives.")] = None
    index_base: Annotated[int | None, _build_option("0|1", "The number of the first position or best rank.")] = None
    task: Annotated[Texts, _build_option("COLUMNS", "With a row for each alternative: what identifies a task.")] = None
    task_position: Annotated[Text, _build_option("first|last", "Which number in price_1_2 is the task's.")] = None
    rank: Annotated[Texts, _build_option("COLUMNS", "Ranks a task's rows (1 is best), or one for each item.")] = None
    score: Annotated[Text, _build_option("COLUMN", "Scores a task's rows (highest is best).")] = None
    ids: Annotated[Texts, _build_option("COLUMNS", "Item ids; best first unless there is a choice column.")] = None
    item_table: Annotated[Path | None, _build_option("FILE", "A table with each item's id and attributes.")] = None
    respondent: Annotated[Text, _build_option("COLUMN", "Identifies who answered.")] = None
    weight: Annotated[Text, _build_option("COLUMN", "The sampling weight of each row.")] = None
    count: Annotated[Text, _build_option("COLUMN", "How many observations each row stands for.")] = None
    where: Annotated[Texts, _build_option("TEST", "Keep rows with, say, wave=1|2 or age>=18; may be repeated.")] = None
    file_context: Annotated[Text, _build_option("NAME", "Add a context attribute with a value for each file.")] = None
    sheet: Annotated[Text, _build_option("NAME", "The worksheet of a workbook, if it is not the first.")] = None
    separator: Annotated[Text, _build_option("CHARACTER", "The delimiter, if it is not detected.")] = None
    decimal: Annotated[Text, _build_option("MARK", "The decimal mark, where a number like 1,234 is ambiguous.")] = None
    encoding: Annotated[Text, _build_option("NAME", "The text's encoding, if it is not UTF-8.")] = None

    def read(self, paths: Sequence[Path]) -> Comparisons:
        """Read `paths`, and print the schema and the lines that were set aside to standard error."""
        keywords = {name: value for name, value in vars(self).items() if value not in (None, "", [], ())}
        for name in ("values", "dummies"):
            keywords[name] = dict(map(parse_domain, keywords.get(name, ())))
        data = read_comparisons(paths, **keywords)
        for line in _list_diagnostics(data):
            print_line(line, error=True)
        return data


def _list_diagnostics(data: Comparisons) -> list[str]:
    lines = [] if data.schema is None else summarize_schema(data.schema)
    for entry in data.set_aside:
        listing = format_listing(entry.lines, _MAX_LISTED_LINES)
        location = f"line {listing}" if len(entry.lines) == 1 else f"{len(entry.lines):,} lines ({listing})"
        lines.append(f"Set aside {location}: {entry.reason}")
    if data.opt_outs is not None:
        lines.append(f"Note: opt-out tasks ({data.opt_outs.task_count:,}) are kept, but give no comparison")
    for name in _find_undeclared_quantities(data):
        problem = f"the {len(data.attributes[name])} numbers of {name!r} are taken as names"
        lines.append(f"Note: {problem}; for a quantity, give --lower {shlex.quote(name)} or --higher")
    return lines


def _find_undeclared_quantities(data: Comparisons) -> list[str]:
    """Return the finite attributes that have many values, all of them numbers."""
    attributes = data.attributes
    names = [attributes.names[index] for index in attributes.flippable if attributes.sizes[index] > _MAX_NUMERIC_LEVELS]
    return [name for name in names if name != "item" and all(map(is_number, attributes[name]))]
