"""Validation of ASP text from users before clingo reads it.

clingo's Python logger terminates the process if a message is not valid UTF-8, and its lexer reports a non-ASCII
character outside a string one byte at a time. Text from users must therefore pass `check_syntax` first.
"""

import codecs
import re
from collections.abc import Iterator
from pathlib import Path

import clingo
lazy from clingo import ast

from cpsolve.errors import InputError, add_error_location
lazy from cpsolve.io.text import read_bytes, read_text

STRING_SOURCE_NAME = "<string>"  # The file name that clingo reports for parsed text.
_INVALID_TOKEN = "$"  # A lexer error everywhere but in strings and comments.
_NON_ASCII = re.compile(r"[^\0-\x7f]")
_INVALID_CHARACTER = re.compile(r"[\0\ud800-\udfff]")
_INCLUDE_PREFIX = re.compile(r"#(?=include)")
_FILE_INCLUDE = re.compile(r"#include(?!\s*<)")
_INCLUDE_CONSTANT = "_included_file"
_MESSAGE_POSITION = re.compile(rf"{STRING_SOURCE_NAME}:(\d+):(\d+)")


class MessageLog:
    """Collects clingo's messages. Pass `record` as the `logger` argument."""

    def __init__(self) -> None:
        self.messages: list[str] = []

    def record(self, code: clingo.MessageCode, message: str) -> None:
        """Append `message` to `messages`."""
        self.messages.append(message.strip())


def check_syntax(text: str, source_name: str, *, allow_include: bool = False) -> None:
    """Raise an InputError that names the source, line and cause unless clingo can parse `text`.

    Args:
        text: An ASP program without a byte-order mark.
        source_name: The path of the program's file, or a label for it.
        allow_include: Whether `#include` is accepted. Included files are then checked recursively.
    """
    if allow_include:
        _check_with_includes(text, source_name, set())
    else:
        _check_masked(text, _INCLUDE_PREFIX.sub(_INVALID_TOKEN, text), source_name)


def _check_with_includes(text: str, source_name: str, visited: set[Path]) -> None:
    # As a constant definition, a directive is parsed but its file is not opened.
    masked = _FILE_INCLUDE.sub(f"#const {_INCLUDE_CONSTANT}=", text)
    _check_masked(masked, masked, source_name)
    if masked == text:
        return
    for path in _iter_included_files(masked, Path(source_name).parent):
        if path.resolve() in visited:
            continue
        visited.add(path.resolve())
        with add_error_location(path):
            if read_bytes(path).startswith(codecs.BOM_UTF8):
                raise InputError("clingo cannot #include a file with a byte-order mark; save it without one")
            included_text = read_text(path)
        _check_with_includes(included_text, str(path), visited)


def _iter_included_files(masked: str, directory: Path) -> Iterator[Path]:
    """Yield the existing files that the directives may refer to. clingo reports the missing ones."""
    statements: list[ast.AST] = []
    ast.parse_string(masked, statements.append)
    for statement in statements:
        if statement.ast_type is not ast.ASTType.Definition or statement.name != _INCLUDE_CONSTANT:
            continue
        term = statement.value
        if term.ast_type is ast.ASTType.SymbolicTerm and term.symbol.type is clingo.SymbolType.String:
            candidates = [Path(term.symbol.string), directory / term.symbol.string]
            yield from filter(Path.is_file, candidates)


def _check_masked(text: str, masked: str, source_name: str) -> None:
    """Parse `masked`, which has the same length as `text`, with its non-ASCII characters replaced."""
    if invalid := _INVALID_CHARACTER.search(text):
        line = text.count("\n", 0, invalid.start()) + 1
        raise InputError(f"{source_name}:{line}: the character {invalid.group()!r} is not valid in an ASP program")
    log = MessageLog()
    try:
        ast.parse_string(_NON_ASCII.sub(_INVALID_TOKEN, masked), lambda _: None, logger=log.record)
    except RuntimeError as error:
        message = log.messages[0] if log.messages else str(error)
        raise InputError(_explain_message(message, text).replace(STRING_SOURCE_NAME, source_name)) from None


def _explain_message(message: str, text: str) -> str:
    """Restate a lexer error that masking caused in terms of the original `text`."""
    position = _MESSAGE_POSITION.match(message)
    if position is None or _INVALID_TOKEN not in message:
        return message
    line_number, column = map(int, position.groups())
    remainder = "".join(text.split("\n")[line_number - 1 : line_number])[column - 1 :]
    if remainder.startswith("#include"):
        return f"{position.group()}: use no #include; pass each file separately"
    if character := _NON_ASCII.search(remainder):
        return (
            f"{position.group()}: the non-ASCII character {character.group()!r} is valid only in strings and "
            "comments; put the name in double quotes"
        )
    return message
