"""The commands `encode` and `decode`."""

from pathlib import Path
from typing import Annotated

import typer

from cpsolve.cli.console import exit_with_result, print_diagnostic, print_json, show_progress, write_text
from cpsolve.cli.nets import write_output_net
from cpsolve.cli.options import AsJson, NetOutput
from cpsolve.cli.problem import EdgeCost, ProblemOptions, StructureName
from cpsolve.cli.reading import DataFiles, ReadOptions
from cpsolve.errors import add_error_location
lazy from cpsolve.io.nets import require_net_suffix
lazy from cpsolve.io.text import read_bytes
lazy from cpsolve.learning import Export, encode, read_export
lazy from cpsolve.runtime.outputs import check_outputs


def run_encode(
    files: DataFiles,
    *,
    structure: StructureName = "acyclic",
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="A .cnf, .wcnf, .pbtxt (CP-SAT) or .lp file.")
    ] = None,
    format: Annotated[
        str | None, typer.Option(metavar="NAME", help="cnf, wcnf, cpsat or asp; without -o it is printed.")
    ] = None,
    question: Annotated[str | None, typer.Option(metavar="NAME", help="For cpsat and asp: learn, or solve.")] = None,
    map_file: Annotated[
        Path | None, typer.Option("--map", metavar="FILE", help="Also write the variables' meanings, for `decode`.")
    ] = None,
    relax: Annotated[bool, typer.Option("--relax", help="Write a smaller relaxation, not the whole problem.")] = False,
    max_rules: Annotated[int | None, typer.Option(metavar="N", help="Raise the limit of size.")] = None,
    wcnf_header: Annotated[
        bool, typer.Option(help="Write WCNF with a `p` line, or in the MaxSAT Evaluation 2022 format.")
    ] = True,
    problem: ProblemOptions,
    edge_cost: EdgeCost = 0,
    as_json: AsJson = False,
    reading: ReadOptions,
) -> None:
    """Write a learning problem as DIMACS CNF or WCNF, a CP-SAT model or ASP, for a solver of your own."""
    check_outputs([output, map_file], inputs=[*files, reading.item_table, *(problem.constraints or ())])
    data = reading.read(files)
    options = problem.build_keywords(data.attributes)
    options |= {"edge_cost": edge_cost, "relax": relax, "wcnf_header": wcnf_header}
    if max_rules is not None:
        options["max_rules"] = max_rules
    with show_progress("Encoding"):
        export = encode(data, structure, output=output, format=format, question=question, **options)
    if map_file:
        export.write_map(map_file)
    if output:
        exit_with_result(export.to_dict, lambda: _format_summary(export, output), as_json=as_json)
    if as_json:
        print_json(export.to_dict() | {"text": export.text})
    else:
        write_text(export.text)  # Escaping for the terminal would change the file.


def run_decode(
    solver_output: Annotated[
        Path, typer.Argument(metavar="SOLVER_OUTPUT", help="What the solver printed, or - for stdin.")
    ],
    *,
    map_file: Annotated[Path, typer.Option("--map", metavar="FILE", help="What `encode --map` wrote.")],
    output: NetOutput = None,
    as_json: AsJson = False,
) -> None:
    """Check that a solver's output has a model of an encoded problem, and turn it into a net."""
    if output:
        require_net_suffix(output)
        check_outputs([output], inputs=[solver_output, map_file])
    with add_error_location(solver_output):
        answer = read_bytes(solver_output)
    with show_progress("Decoding"):
        export = read_export(map_file)
        with add_error_location(solver_output):
            net = export.decode(answer)
    if not export.complete:
        print_diagnostic("the encoding is a relaxation, so this net may violate comparisons; run `cpsolve check`")
    if output:
        write_output_net(net, output)
    exit_with_result(lambda: {"net": net.to_dict(), "complete": export.complete}, net.__str__, as_json=as_json)


def _format_summary(export: Export, output: Path) -> str:
    size = "" if export.variables is None else f": {export.variables:,} variables, {export.constraints:,} constraints"
    return "\n".join([f"Wrote {output}{size}.", *export.notes])
