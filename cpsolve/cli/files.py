"""The command `convert`."""

from pathlib import Path
from typing import Annotated, NoReturn

import typer

from cpsolve.cli.console import exit_with_result
from cpsolve.cli.options import AsJson
from cpsolve.cli.reading import ReadOptions
from cpsolve.errors import InputError
lazy from cpsolve.cli.schemas import format_schema
lazy from cpsolve.io import read_net, write_comparisons, write_net
lazy from cpsolve.io.nets import is_net_file
lazy from cpsolve.model import Comparisons
lazy from cpsolve.model.notation import quote_name
lazy from cpsolve.runtime.outputs import check_outputs


def run_convert(
    files: Annotated[list[Path], typer.Argument(metavar="INPUT... [OUTPUT]", help="A net, or files of comparisons.")],
    *,
    output: Annotated[Path | None, typer.Option("--output", "-o", metavar="FILE", help="The file to write.")] = None,
    as_json: AsJson = False,
    reading: ReadOptions,
) -> None:
    """Write a net or comparisons in another format, or show how a file is read.

    The suffixes name the formats. Of two files, the second is the output; to join several, use -o.
    """
    if output is None and len(files) == 2:
        *files, output = files
        # It may be a second input, as from a pattern like *.csv.
        if output.suffix == files[0].suffix and output.exists():
            raise InputError(f"{output} exists; to replace it, give it after -o")
    check_outputs([output], inputs=[*files, reading.item_table])
    if is_net_file(files[0]):
        if len(files) > 1 or reading != ReadOptions():
            raise InputError("a net is converted alone, without the options for surveys")
        _convert_net(files[0], output, as_json=as_json)
    data = reading.read(files)
    if output is not None:
        write_comparisons(data, output)
    exit_with_result(data.to_dict, lambda: _describe_comparisons(data, output), as_json=as_json)


def _convert_net(path: Path, output: Path | None, *, as_json: bool) -> NoReturn:
    net = read_net(path)
    if output is not None:
        write_net(net, output)
    exit_with_result(net.to_dict, lambda: f"Wrote the net to {output}" if output else str(net), as_json=as_json)


def _describe_comparisons(data: Comparisons, output: Path | None) -> str:
    if output is not None:
        return f"Wrote {len(data):,} comparisons to {output}"
    heading = f"{len(data):,} comparison{'' if len(data) == 1 else 's'}"
    if data.respondents is not None:
        heading += f" from {len(set(data.respondents.tolist())):,} respondents"
    lines = [heading]
    for name, domain in data.attributes.items():
        annotation = " (context)" if name in data.attributes.context else ""
        lines.append(f"{quote_name(name)}{annotation}: {', '.join(map(quote_name, domain))}")
    lines += [f"{quote_name(name)}: {direction} is better" for name, direction in data.attributes.numeric.items()]
    if data.schema is not None:
        lines += ["", format_schema(data.schema)]
    return "\n".join(lines)
