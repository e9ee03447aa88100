"""Reading and writing nets, in the format that the file's suffix names."""

from collections.abc import Callable
from pathlib import Path

from cpsolve.errors import add_error_location
from cpsolve.io.formats.cpnet import parse_net
from cpsolve.io.formats.crisner import format_xml_net, parse_xml_net
from cpsolve.io.text import format_json, get_format_suffix, get_output_suffix, parse_json, read_bytes, read_text
from cpsolve.model import Attributes, CPNet
from cpsolve.model.net import require_net
from cpsolve.model.notation import format_net
from cpsolve.runtime.atomic_write import PathLike, write_atomically

_READERS: dict[str, Callable[[PathLike], CPNet]] = {
    ".cpnet": lambda path: parse_net(read_text(path)),
    ".json": lambda path: CPNet.from_dict(parse_json(read_text(path))),
    ".xml": lambda path: parse_xml_net(read_bytes(path)),
}
_FORMATTERS: dict[str, Callable[[CPNet], str]] = {
    ".cpnet": lambda net: format_net(net, exact=True) + "\n",
    ".json": lambda net: format_json(net.to_dict()),
    ".xml": format_xml_net,
}
NET_SUFFIXES = tuple(_READERS)


def read_net(path: PathLike) -> CPNet:
    """Read a net from a file.

    Args:
        path: A .cpnet, .json or CRISNER .xml file.

    Returns:
        The net, with its completion if the file has one.

    Raises:
        InputError: If the file cannot be read or is invalid. The message names the file and the line.

    Example:
        >>> read_net("examples/dinner.cpnet").edges
        [('main', 'wine')]
    """
    read = _READERS[get_format_suffix(path, _READERS, "a net")]
    with add_error_location(path):
        return read(path)


def write_net(net: CPNet, path: PathLike) -> None:
    """Write a net to a file, atomically.

    Args:
        net: The net.
        path: A .cpnet or .json file, which holds any net, or a CRISNER .xml file, which holds only the rules.

    Raises:
        InputError: If the file cannot be written, or is XML and the net has context or numeric attributes.

    Example:
        >>> write_net(parse_net("main: meat > fish"), "main.json")
        >>> print(read_net("main.json"))
        main: meat > fish
    """
    require_net(net)
    write_atomically(path, _format_for_path(net, path))


def require_net_suffix(path: PathLike) -> str:
    """Return the suffix of `path`, or raise an `InputError` if `write_net` has no such format."""
    return get_output_suffix(path, _FORMATTERS, "a net")


def require_representable(attributes: Attributes, path: PathLike) -> None:
    """Raise an `InputError` if the format of `path` cannot hold a net over `attributes`."""
    if require_net_suffix(path) == ".xml":
        _format_for_path(CPNet.from_rules(attributes, []), path)


def is_net_file(path: PathLike) -> bool:
    """Return whether `path` is meant as a net rather than as comparisons. A JSON file can be either."""
    suffix = Path(str(path).lower().removesuffix(".gz")).suffix
    if suffix != ".json":
        return suffix in _READERS
    with add_error_location(path):
        document = parse_json(read_text(path))
    return isinstance(document, dict) and "comparisons" not in document


def _format_for_path(net: CPNet, path: PathLike) -> str:
    format_text = _FORMATTERS[require_net_suffix(path)]
    with add_error_location(path):
        return format_text(net)
