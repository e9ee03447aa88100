"""The command `elicit`: an interview in the terminal."""

from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

from cpsolve.cli.arguments import parse_domain
from cpsolve.cli.console import ExitStatus, exit_with_result
from cpsolve.cli.interactive import print_message, run_question_loop
from cpsolve.cli.options import AsJson, NetOutput
from cpsolve.errors import InputError, add_error_location
lazy from cpsolve.elicitation import Interview
lazy from cpsolve.elicitation.result import format_assumed_class
lazy from cpsolve.io.nets import NET_SUFFIXES, read_net, require_representable, write_net
lazy from cpsolve.io.text import parse_json, read_text
lazy from cpsolve.model import Attributes
lazy from cpsolve.model.validation import validate_mapping
lazy from cpsolve.runtime.outputs import check_outputs


class _AttributeSource(NamedTuple):
    """The attributes to ask about, with the file that declares them or the saved interview, if there is either."""

    attributes: "Attributes"  # noqa: UP037 (NamedTuple would evaluate it, and so import numpy for `--help`)
    declaration_path: Path | None = None
    interview_path: Path | None = None


def run_elicit(
    attributes: Annotated[
        list[str],
        typer.Argument(
            metavar="ATTRIBUTES...",
            help="NAME=VALUE,VALUE,... for each attribute; or a net, a JSON file with 'attributes', "
            "or a saved interview to resume.",
        ),
    ],
    *,
    structure: Annotated[str | None, typer.Option(help="The class of graphs to assume.  [default: acyclic]")] = None,
    max_parents: Annotated[int | None, typer.Option(help="The maximum number of parents.  [default: 2]")] = None,
    checks: Annotated[
        int | None, typer.Option(help="Extra questions on each attribute, to detect wrong answers.  [default: 0]")
    ] = None,
    save: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Save the answers here, and resume from them.  [default: OUTPUT.interview.json, or interview.json]",
        ),
    ] = None,
    output: NetOutput = None,
    as_json: AsJson = False,
) -> None:
    """Find a person's net by asking them to choose between two values at a time."""
    source = _read_attributes(attributes)
    if output:
        require_representable(source.attributes, output)
    default_session_path = output.with_suffix(".interview.json") if output else Path("interview.json")
    session_path = save or source.interview_path or default_session_path
    # A saved interview may be the session file, but never the output.
    check_outputs([output], inputs=[source.interview_path])
    check_outputs([output, session_path], inputs=[source.declaration_path])
    options = {"structure": structure, "max_parents": max_parents, "checks": checks}
    interview = _open_interview(
        source, session_path, {name: value for name, value in options.items() if value is not None}
    )
    interview.save(session_path)
    _print_introduction(interview, session_path)
    try:
        run_question_loop(interview, session_path)
        status = ExitStatus.UNDECIDED if interview.ask() else ExitStatus.ANSWER
    except KeyboardInterrupt:
        status = ExitStatus.INTERRUPTED
    result = interview.result()
    if not result.finished:
        output_note = "; no net is written yet" if output else ""
        print_message(f"\nThe answers are in {session_path}. Run the same command to resume{output_note}.")
    elif output:
        write_net(result.net, output)
    print_message("")
    exit_with_result(result.to_dict, result.__str__, status, as_json=as_json)


def _read_attributes(arguments: list[str]) -> _AttributeSource:
    path = Path(arguments[0])
    suffix = path.suffix.lower()
    if len(arguments) > 1 or ("=" in arguments[0] and suffix not in NET_SUFFIXES):
        return _AttributeSource(_parse_attributes(arguments))
    if suffix != ".json":
        return _AttributeSource(read_net(path).attributes, declaration_path=path)
    with add_error_location(path):
        document = validate_mapping(parse_json(read_text(path)), "the document")
        attributes = Attributes.from_dict(document)
    if "answers" in document:
        return _AttributeSource(attributes, interview_path=path)
    return _AttributeSource(attributes, declaration_path=path)


def _parse_attributes(arguments: list[str]) -> Attributes:
    domains = {}
    for argument in arguments:
        name, values = parse_domain(argument)
        if len(values) < 2:
            raise InputError(f"expected an attribute with two values or more, as in wine=red,white, not {argument!r}")
        if name in domains:
            raise InputError(f"attribute {name!r} is listed twice")
        domains[name] = values
    return Attributes(domains)


def _open_interview(source: _AttributeSource, session_path: Path, options: dict[str, Any]) -> Interview:
    """Start or resume. An existing `session_path` is resumed or refused, so its content is never lost."""
    saved_path = session_path if session_path.exists() else source.interview_path
    if saved_path is None:
        return Interview(source.attributes, **options)
    interview = Interview.load(saved_path, **options)
    difference = source.attributes.describe_difference(interview.attributes)
    if difference:
        raise InputError(
            f"{saved_path} holds an interview on other attributes ({difference}); name a new file with --save"
        )
    return interview


def _print_introduction(interview: Interview, session_path: Path) -> None:
    print_message(f"Class assumed: {format_assumed_class(interview.structure, interview.parent_bound)}.")
    if interview.questions:
        print_message(
            f"Resuming from {session_path} (answers so far: {interview.questions}). "
            "To restart, use another --save file."
        )
    else:
        print_message(f"Each answer is saved in {session_path}, so you can stop at any time.")
