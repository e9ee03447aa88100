"""The commands that query a net: `check`, `dominates`, `consistent` and `best`."""

import itertools
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer

from cpsolve.cli.console import ExitStatus, exit_with_result, format_table, show_progress
from cpsolve.cli.options import AsJson, NetFile, TimeLimit
from cpsolve.cli.reading import DataFiles, ReadOptions
from cpsolve.errors import InputError, add_error_location
lazy from cpsolve import io, reasoning
lazy from cpsolve.model import Comparisons, CPNet
lazy from cpsolve.model.notation import format_outcome
lazy from cpsolve.reasoning.enumeration import encode_given
lazy from cpsolve.reasoning.queries import query_dominance
lazy from cpsolve.runtime.deadline import Deadline

_MAX_PRINTED_COMPARISONS = 5
_MAX_LISTED_OUTCOMES = 1_000_000
_RELATION_SENTENCES = {
    "better": "The first outcome is better.",
    "worse": "The first outcome is worse.",
    "incomparable": "The outcomes are incomparable: neither dominates the other.",
    "equal": "The outcomes are equal.",
    "both": "Each outcome dominates the other, so the net is inconsistent.",
    "undecided": "Undecided within the limits of time and memory.",
}


def run_check(
    net_file: NetFile,
    files: DataFiles,
    *,
    semantics: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="implicative, weak or strong: give this cost the whole time limit, and exit with 1 unless it is 0.",
        ),
    ] = None,
    time_limit: TimeLimit = 60,
    as_json: AsJson = False,
    reading: ReadOptions,
) -> None:
    """Count the comparisons that a net entails and contradicts."""
    net = io.read_net(net_file)
    data = reading.read(files)
    with show_progress("Checking"):
        with add_error_location(f"{net_file} and {files[0]}"):
            data = data.align_to(net.attributes)
        result = reasoning.check(net, data, time_limit)
        status = ExitStatus.UNDECIDED if result.timed_out else ExitStatus.ANSWER
        if semantics is not None:
            cost = result.costs.detail(semantics)
            if cost.lower_bound:
                status = ExitStatus.NO
            elif cost.value:
                status = ExitStatus.UNDECIDED
            else:
                status = ExitStatus.ANSWER
        document = result.to_dict()  # This computes the remaining costs.
    exit_with_result(lambda: document, lambda: _format_check(result, data), status, as_json=as_json)


def run_dominates(
    file: Annotated[Path, typer.Argument(metavar="NET", help="A net; or, with no outcomes, a CRISNER query file.")],
    better: Annotated[str | None, typer.Argument(metavar="BETTER", help="An outcome: 'main=meat, wine=red'.")] = None,
    worse: Annotated[str | None, typer.Argument(metavar="WORSE", help="Another outcome.")] = None,
    *,
    both_ways: Annotated[bool, typer.Option("--both-ways", help="Say better, worse, incomparable or equal.")] = False,
    time_limit: TimeLimit = 60,
    as_json: AsJson = False,
) -> None:
    """Decide whether one outcome dominates another, with proof."""
    if better is not None and worse is not None:
        query = io.Query(file, "dominance", io.parse_outcome(better), io.parse_outcome(worse))
    elif better is None and file.suffix.lower() == ".xml":
        query = io.read_query(file)
    else:
        raise InputError("give two outcomes, the better one first: 'main=meat, wine=red' 'main=fish, wine=red'")
    net = io.read_net(query.net_path)
    if query.better is None or query.worse is None:
        _exit_with_answer(reasoning.is_consistent(net, time_limit), as_json=as_json)
    for ordinal, outcome in (("first", query.better), ("second", query.worse)):
        with add_error_location(f"the {ordinal} outcome"):
            net.attributes.encode(outcome)
    if both_ways:
        with show_progress("Searching"):
            relation = reasoning.compare_outcomes(net, query.better, query.worse, time_limit)
        status = ExitStatus.UNDECIDED if relation is reasoning.Relation.UNDECIDED else ExitStatus.ANSWER
        exit_with_result(lambda: {"relation": relation}, lambda: _RELATION_SENTENCES[relation], status, as_json=as_json)
    with show_progress("Searching"):
        answer = query_dominance(net, query.better, query.worse, Deadline(time_limit), preload_kernel=False)
    _exit_with_answer(answer, as_json=as_json)


def run_consistent(
    net_file: NetFile,
    *,
    same_as: Annotated[
        Path | None, typer.Option(metavar="NET", help="Ask instead whether this net has the same dominance.")
    ] = None,
    subsumes: Annotated[
        Path | None,
        typer.Option(metavar="NET", help="Ask instead whether all this net's dominance holds in the first."),
    ] = None,
    time_limit: TimeLimit = 60,
    as_json: AsJson = False,
) -> None:
    """Decide whether a net is free of cycles, or agrees with another."""
    if same_as and subsumes:
        raise InputError("give either --same-as or --subsumes")
    net = io.read_net(net_file)
    answer: reasoning.Agreement | reasoning.Consistency
    with show_progress("Searching"):
        if same_as:
            answer = reasoning.equivalent(net, io.read_net(same_as), time_limit)
        elif subsumes:
            answer = reasoning.subsumes(net, io.read_net(subsumes), time_limit)
        else:
            answer = reasoning.is_consistent(net, time_limit)
    _exit_with_answer(answer, as_json=as_json)


def run_best(
    net_file: NetFile,
    *,
    given: Annotated[
        list[str] | None, typer.Option(metavar="VALUES", help="Values to keep, as 'main=fish'; may be repeated.")
    ] = None,
    top: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, max=_MAX_LISTED_OUTCOMES, help="List this many, from the best down."),
    ] = None,
    among: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Rank the items in this CSV file; tier 1 is undominated.")
    ] = None,
    time_limit: TimeLimit = 60,
    as_json: AsJson = False,
) -> None:
    """Find the best outcome, list the best few, or rank given items."""
    net = io.read_net(net_file)
    given_values = io.parse_outcome(", ".join(filter(None, given or ())))
    if among is not None:
        items = _rank_items(net, among, given_values, time_limit)[:top]
        rows = ([item["tier"], item["name"], format_outcome(item["outcome"])] for item in items)
        header = ["tier", "item", "outcome"]
        exit_with_result(lambda: {"items": items}, lambda: format_table(header, rows), as_json=as_json)
    if top is not None:
        outcomes = list(itertools.islice(reasoning.ordered_outcomes(net, given_values), top))
        lines = map(format_outcome, outcomes)
        exit_with_result(lambda: {"outcomes": outcomes}, lambda: "\n".join(lines), as_json=as_json)
    outcome = reasoning.best_outcome(net, given_values, time_limit)
    exit_with_result(lambda: {"outcome": outcome}, lambda: format_outcome(outcome), as_json=as_json)


def _format_check(result: reasoning.Check, data: Comparisons) -> str:
    lines = [str(result)]
    if result.contradicted:
        lines.append("Contradicted:")
    for index in result.contradicted[:_MAX_PRINTED_COMPARISONS]:
        better, worse = map(format_outcome, data.pair(index))
        operator = ">" if data.labels[index] else "not >"
        lines.append(f"  {data.place(index)}: {better}  {operator}  {worse}")
    omitted_count = len(result.contradicted) - _MAX_PRINTED_COMPARISONS
    if omitted_count > 0:
        lines.append(f"  and {omitted_count:,} more; --json lists them all")
    return "\n".join(lines)


def _rank_items(net: CPNet, path: Path, given: dict[str, str], time_limit: float) -> list[dict[str, Any]]:
    """Return the items in the file that match `given`, by ascending tier."""
    codes, numbers = encode_given(net.attributes, given)
    required_values = net.attributes.decode_partial(codes, codes.values()) | numbers
    all_items = zip(*io.read_outcomes(path, net.attributes))
    items: list[dict[str, Any]] = [
        {"name": name, "outcome": outcome} for name, outcome in all_items if required_values.items() <= outcome.items()
    ]
    with show_progress("Ranking"):
        tiers = reasoning.rank_outcomes(net, [item["outcome"] for item in items], time_limit)
    return sorted(({"tier": tier, **item} for tier, item in zip(tiers, items)), key=lambda item: item["tier"])


def _exit_with_answer(
    answer: reasoning.Agreement | reasoning.Consistency | reasoning.Dominance, *, as_json: bool
) -> NoReturn:
    exit_with_result(answer.to_dict, answer.__str__, ExitStatus.from_verdict(holds=answer.holds), as_json=as_json)
