"""The XML formats of CRISNER and GenCPnet for nets and for queries."""

import itertools
import os
import re
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple
from xml.etree import ElementTree

from cpsolve.errors import InputError, add_error_location, build_unknown_name_error
from cpsolve.io.formats.xml_tree import XmlElement, parse_xml
from cpsolve.io.text import read_bytes
from cpsolve.model import CPNet, Outcome
from cpsolve.runtime.atomic_write import PathLike, validate_path, write_atomically

_INVALID_XML_CHARACTER = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")
_NET_TAG = "PREFERENCE-SPECIFICATION"
_QUERY_TAG = "PREFERENCE-QUERY"
_NET_FILE_TAG = "PREFERENCE-SPECIFICATION-FILENAME"
_FILE_NAME_TAG = "FILE-NAME"
_DESCRIPTIONS_BY_TAG = {_NET_TAG: "a net", _QUERY_TAG: "a query"}
_QUERY_KINDS = ("dominance", "consistency")
_MAX_DELIMITER_OCCURRENCES = 100  # Bounds the quadratic work of trying each occurrence.


class Query(NamedTuple):
    """A question about a net, as stored in a CRISNER query file.

    Attributes:
        net_path: The file of the net.
        kind: "dominance" or "consistency".
        better: For a dominance query, the outcome that is claimed to dominate.
        worse: For a dominance query, the outcome that is claimed to be dominated.

    Example:
        >>> Query(Path("dinner.xml"), "consistency").better is None
        True
    """

    net_path: Path
    kind: str
    better: Outcome | None = None
    worse: Outcome | None = None


def parse_xml_net(content: bytes) -> CPNet:
    """Parse a PREFERENCE-SPECIFICATION document."""
    root = _parse_document(content, _NET_TAG)
    statements = root.find_children("PREFERENCE-STATEMENT")
    for statement in statements:
        for clause in statement.find_children("REGARDLESS-OF"):
            if clause.text:
                raise InputError(f"{clause.location}: REGARDLESS-OF makes this a CP-theory, which is not a CP-net")
    # CRISNER records in FILE-NAME the path at which it saved the document.
    root.reject_unknown_children("PREFERENCE-VARIABLE", "PREFERENCE-STATEMENT", _FILE_NAME_TAG)
    domains = _parse_domains(root)
    rules = []
    locations = []
    for statement in statements:
        statement.reject_unknown_children(
            "STATEMENT-ID", "ID", "PREFERENCE-VARIABLE", "CONDITION", "PREFERENCE", "REGARDLESS-OF"
        )
        name = statement.get_child_text("PREFERENCE-VARIABLE")
        conditions = [_split_text(child, "=", domains) for child in statement.find_children("CONDITION") if child.text]
        assignment = _build_assignment(conditions, statement)
        for preference in statement.find_children("PREFERENCE"):
            order = _split_text(preference, ":", domains.get(name, ()))
            rules.append({"attribute": name, "when": assignment, "order": order})
            locations.append(preference.location)
    return CPNet.from_dict({"attributes": domains, "rules": rules}, locations)


def format_xml_net(net: CPNet) -> str:
    """Format the attributes and rules of `net`. The format has no completion, so that is omitted."""
    attributes = net.attributes
    if attributes.context or attributes.numeric:
        kind = "context" if attributes.context else "numeric"
        raise InputError(f"CRISNER XML cannot hold {kind} attributes; write .cpnet or .json")
    root = ElementTree.Element(_NET_TAG)
    for name, values in attributes.items():
        variable = _add_child(root, "PREFERENCE-VARIABLE")
        _add_child(variable, "VARIABLE-NAME", _validate_name(name, "="))
        for value in values:
            _add_child(variable, "DOMAIN-VALUE", _validate_name(value, ":"))
    for number, rule in enumerate(net.rules, 1):
        statement = _add_child(root, "PREFERENCE-STATEMENT")
        _add_child(statement, "STATEMENT-ID", f"p{number}")
        _add_child(statement, "PREFERENCE-VARIABLE", rule.attribute)
        for parent, value in rule.when.items():
            _add_child(statement, "CONDITION", f"{parent}={value}")
        for better, worse in itertools.pairwise(rule.order):
            _add_child(statement, "PREFERENCE", f"{better}:{worse}")
    return _format_document(root)


def read_query(path: PathLike) -> Query:
    """Read a CRISNER query file.

    Args:
        path: An XML file whose root is PREFERENCE-QUERY.

    Returns:
        The query. A relative path to the net is resolved against the directory of `path`.

    Raises:
        InputError: The file cannot be read or is not a valid query.

    Example:
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as directory:
        ...     path = Path(directory, "query.xml")
        ...     write_query(Query(Path(directory, "net.xml"), "dominance", {"wine": "red"}, {"wine": "white"}), path)
        ...     read_query(path).better
        {'wine': 'red'}
    """
    with add_error_location(path):
        root = _parse_document(read_bytes(path), _QUERY_TAG)
        net_path = _resolve_net_path(root, Path(path).parent)
        kind = _validate_kind(root.get_child_text("QUERY-TYPE"))
        if kind != "dominance":
            return Query(net_path, kind)
        outcomes = root.find_children("OUTCOME")
        labels = [outcome.get_child_text("LABEL").upper() for outcome in outcomes]
        if sorted(labels) != ["BETTER", "WORSE"]:
            raise InputError("a dominance query needs one <OUTCOME> labelled BETTER and one labelled WORSE")
        outcomes_by_label = dict(zip(labels, map(_parse_outcome, outcomes)))
        return Query(net_path, kind, outcomes_by_label["BETTER"], outcomes_by_label["WORSE"])


def write_query(query: Query, path: PathLike) -> None:
    """Write a CRISNER query file, which refers to the net by a path relative to its own directory.

    Args:
        query: The query to write.
        path: The output file. It is replaced atomically.

    Raises:
        InputError: The query is incomplete, has a name that XML cannot hold, or cannot be written to `path`.

    Example:
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as directory:
        ...     write_query(Query(Path(directory, "net.xml"), "consistency"), Path(directory, "query.xml"))
        ...     os.listdir(directory)
        ['query.xml']
    """
    if not isinstance(query, Query):
        raise InputError(f"expected a Query, not {type(query).__name__}")
    directory = validate_path(path).parent
    with add_error_location(path):
        kind = _validate_kind(query.kind)
        root = ElementTree.Element(_QUERY_TAG)
        _add_child(root, _NET_FILE_TAG, _validate_name(os.path.relpath(query.net_path, directory)))
        _add_child(root, "QUERY-TYPE", kind.upper())
        if kind == "dominance":
            _add_outcome(root, "BETTER", query.better)
            _add_outcome(root, "WORSE", query.worse)
    write_atomically(path, _format_document(root))


def _parse_document(content: bytes, root_tag: str) -> XmlElement:
    root = parse_xml(content)
    if root.tag != root_tag:
        description = _DESCRIPTIONS_BY_TAG.get(root.tag, f"<{root.tag}>")
        raise InputError(f"this is {description}, but {_DESCRIPTIONS_BY_TAG[root_tag]} is needed here")
    return root


def _parse_domains(root: XmlElement) -> dict[str, list[str]]:
    domains = {}
    for variable in root.find_children("PREFERENCE-VARIABLE"):
        variable.reject_unknown_children("VARIABLE-NAME", "DOMAIN-VALUE")
        name = variable.get_child_text("VARIABLE-NAME")
        if name in domains:
            raise InputError(f"{variable.location}: {name!r} is declared twice")
        domains[name] = [value.text for value in variable.find_children("DOMAIN-VALUE")]
    return domains


def _split_text(element: XmlElement, delimiter: str, left_names: Collection[str]) -> tuple[str, str]:
    """Split the element's text at `delimiter`. Of several occurrences, use the one that follows one of `left_names`."""
    text = element.text
    occurrences = itertools.islice(re.finditer(delimiter, text), _MAX_DELIMITER_OCCURRENCES)
    splits = [(text[: match.start()].strip(), text[match.end() :].strip()) for match in occurrences]
    if len(splits) > 1:
        splits = [(left, right) for left, right in splits if left in left_names]
    if len(splits) != 1:
        raise InputError(f"{element.location}: <{element.tag}> must hold two names around {delimiter!r}, not {text!r}")
    return splits[0]


def _build_assignment(pairs: Iterable[tuple[str, str]], element: XmlElement) -> dict[str, str]:
    assignment: dict[str, str] = {}
    for name, value in pairs:
        if assignment.setdefault(name, value) != value:
            raise InputError(f"{element.location}: <{element.tag}> gives {name!r} two values")
    return assignment


def _resolve_net_path(root: XmlElement, directory: Path) -> Path:
    """Return the path of a query's net. An absolute path that does not exist falls back to `directory`."""
    has_only_file_name = root.find_children(_FILE_NAME_TAG) and not root.find_children(_NET_FILE_TAG)
    stored_path = root.get_child_text(_FILE_NAME_TAG if has_only_file_name else _NET_FILE_TAG)
    windows_path = PureWindowsPath(stored_path)
    candidates = [directory / stored_path, directory / windows_path.as_posix()]
    if windows_path.anchor:
        candidates.append(directory / windows_path.name)
    return next(filter(os.path.isfile, candidates), candidates[0])


def _validate_kind(kind: str) -> str:
    if kind.lower() not in _QUERY_KINDS:
        raise build_unknown_name_error("type of query", kind, _QUERY_KINDS)
    return kind.lower()


def _parse_outcome(element: XmlElement) -> dict[str, str]:
    element.reject_unknown_children("LABEL", "ASSIGNMENT")
    pairs = [
        (assignment.get_child_text("PREFERENCE-VARIABLE"), assignment.get_child_text("VALUATION"))
        for assignment in element.find_children("ASSIGNMENT")
    ]
    return _build_assignment(pairs, element)


def _add_outcome(root: ElementTree.Element, label: str, outcome: Mapping[str, Any] | None) -> None:
    if outcome is None:
        raise InputError(f"a dominance query needs a {label.lower()} outcome")
    element = _add_child(root, "OUTCOME")
    _add_child(element, "LABEL", label)
    for name, value in outcome.items():
        assignment = _add_child(element, "ASSIGNMENT")
        _add_child(assignment, "PREFERENCE-VARIABLE", _validate_name(name))
        _add_child(assignment, "VALUATION", _validate_name(str(value)))


def _validate_name(name: str, delimiter: str | None = None) -> str:
    """Return `name` if it would be read back unchanged from a field that is split at `delimiter`."""
    if not name or name != name.strip() or _INVALID_XML_CHARACTER.search(name) or (delimiter and delimiter in name):
        raise InputError(f"CRISNER XML cannot hold the name {name!r}; write .cpnet or .json")
    return name


def _add_child(parent: ElementTree.Element, tag: str, text: str | None = None) -> ElementTree.Element:
    element = ElementTree.SubElement(parent, tag)
    element.text = text
    return element


def _format_document(root: ElementTree.Element) -> str:
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, "unicode")}\n'
