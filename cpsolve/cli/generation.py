"""The command `generate`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from cpsolve.cli.console import exit_with_result, show_progress
from cpsolve.cli.options import AsJson, Overwrite, Seed
from cpsolve.errors import InputError
lazy from cpsolve.datasets import random_comparisons, random_nets, random_queries
lazy from cpsolve.io import Query, write_comparisons, write_net, write_query
lazy from cpsolve.io.nets import require_net_suffix
lazy from cpsolve.model import CPNet
lazy from cpsolve.runtime.outputs import check_outputs, create_directory

_DEFAULT_FILE_NAME = "net.cpnet"
_NET_INDEX_BITS = 32  # The samples of each net are seeded with `--seed` and, in these low bits, the net's index.


@dataclass
class SampleOptions:
    """The queries and comparisons to write beside each net."""

    queries: Annotated[int, typer.Option(min=0, help="Dominance queries for each net, as CRISNER XML.")] = 0
    differing: Annotated[int | None, typer.Option(help="A query's outcomes differ in this many attributes.")] = None
    comparisons: Annotated[int, typer.Option(min=0, help="Comparisons that each net entails, as CSV.")] = 0
    max_flips: Annotated[int, typer.Option(help="A comparison spans up to this many flips; 1 gives swaps.")] = 3
    noise: Annotated[float, typer.Option(help="The probability that a comparison is reversed.")] = 0.0


def run_generate(
    *,
    attributes: Annotated[int, typer.Option(help="The number of attributes.")],
    count: Annotated[int, typer.Option(min=1, help="The number of nets.")] = 1,
    max_parents: Annotated[int | None, typer.Option(help="By default, any number.")] = None,
    domain_size: Annotated[int, typer.Option(help="The number of values of each attribute.")] = 2,
    seed: Seed = 0,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="PATH", help="A net file, numbered if there are several, or a directory."
        ),
    ] = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
    samples: SampleOptions,
) -> None:
    """Sample acyclic nets uniformly, with queries or noisy comparisons on request."""
    if samples.noise and not samples.comparisons:
        raise InputError("--noise needs --comparisons")
    if samples.differing is not None and not samples.queries:
        raise InputError("--differing needs --queries")
    if output is None:
        if samples.queries or samples.comparisons or (count > 1 and not as_json):
            raise InputError("several nets, queries and comparisons go into files: give --output, such as a directory")
        nets = random_nets(attributes, count, max_parents, domain_size, seed)
        exit_with_result(lambda: {"nets": [net.to_dict() for net in nets]}, nets[0].__str__, as_json=as_json)

    base_path, earlier_paths = _check_output(output, count, overwrite=overwrite)
    nets = random_nets(attributes, count, max_parents, domain_size, seed)
    net_paths = [base_path] if count == 1 else _iter_numbered_paths(base_path, count)
    written_paths = []
    with show_progress("Writing") as progress:
        for index, (net, path) in enumerate(zip(nets, net_paths)):
            written_paths += _write_net_with_samples(net, path, samples, seed << _NET_INDEX_BITS | index)
            progress(index + 1, count)
    _remove_files(set(earlier_paths) - set(written_paths))
    summary = f"wrote {written_paths[0]}"
    if len(written_paths) > 1:
        summary += f" and {len(written_paths) - 1:,} more"
    exit_with_result(lambda: {"files": list(map(str, written_paths))}, lambda: summary, as_json=as_json)


def _check_output(output: Path, count: int, *, overwrite: bool) -> tuple[Path, list[Path]]:
    """Refuse to replace, or to mix the output with, files that the user did not name, unless `overwrite` is set.

    Returns:
        The path from which all file names derive, and the existing files that have such a derived name.
    """
    is_directory = output.is_dir() or not output.suffix
    base_path = output / _DEFAULT_FILE_NAME if is_directory else output
    require_net_suffix(base_path)
    is_net_named = count == 1 and not is_directory
    number_pattern = "" if is_net_named else r"(-[0-9]+)?"
    ending_pattern = rf"({re.escape(base_path.suffix)}|-query-[0-9]+\.xml|-comparisons\.csv)"
    name_pattern = re.compile(re.escape(base_path.stem) + number_pattern + ending_pattern)
    earlier_paths = sorted(path for path in base_path.parent.glob("*") if name_pattern.fullmatch(path.name))
    if is_net_named and base_path in earlier_paths:
        earlier_paths.remove(base_path)
        check_outputs([base_path], derived=earlier_paths, overwrite=overwrite)
    else:
        check_outputs(derived=[*earlier_paths, base_path], overwrite=overwrite)
    return base_path, earlier_paths


def _iter_numbered_paths(path: Path, count: int) -> Iterator[Path]:
    digit_count = len(str(count))
    for number in range(1, count + 1):
        yield path.with_stem(f"{path.stem}-{number:0{digit_count}}")


def _write_net_with_samples(net: CPNet, path: Path, samples: SampleOptions, seed: int) -> list[Path]:
    """Write `net` with its queries and comparisons, and return the paths. Invalid options fail before any write."""
    queries = random_queries(net, samples.queries, samples.differing, seed)
    comparisons = random_comparisons(net, samples.comparisons, samples.noise, samples.max_flips, seed)
    create_directory(path.parent)
    write_net(net, path)
    query_paths = list(_iter_numbered_paths(path.with_name(f"{path.stem}-query.xml"), len(queries)))
    for (better, worse), query_path in zip(queries, query_paths):
        write_query(Query(path, "dominance", better, worse), query_path)
    if not samples.comparisons:
        return [path, *query_paths]
    comparisons_path = path.with_name(f"{path.stem}-comparisons.csv")
    write_comparisons(comparisons, comparisons_path)
    return [path, *query_paths, comparisons_path]


def _remove_files(paths: set[Path]) -> None:
    for path in paths:
        try:
            path.unlink(missing_ok=True)
        except OSError as error:
            raise InputError(f"{path}: cannot remove this file of an earlier run: {error.strerror}") from None
