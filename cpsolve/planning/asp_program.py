"""Validation and grounding of a user's ASP program.

clingo terminates the process on some malformed input, wraps integers at 32 bits, and silently ignores whatever needs a
main loop or a propagator. This module refuses all of these before the program is solved.
"""

import os
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, override

import clingo
lazy from clingo import ast

from cpsolve.compile.asp_text import STRING_SOURCE_NAME, MessageLog, check_syntax
from cpsolve.errors import InputError, add_error_location
from cpsolve.runtime.deadline import Deadline
lazy from cpsolve.io.text import read_bytes, read_text

type Source = str | os.PathLike[str]

INTEGER_RANGE = range(-(2**31), 2**31)
_TEXT_SOURCE_NAME = "<block>"  # The file name that clingo reports for text that `Control.add` gets.
_LONG_INTEGER = re.compile(r"-?(?<![\w'])[0-9]{10,}")
_MAX_INTEGER_CHARACTERS = len(str(INTEGER_RANGE.start))
_FILE_NAME = re.compile(r"[^\n%]*\.[A-Za-z]\w*")  # A program ends in a period, a bracket or a comment.
_MULTI_SHOT_DIRECTIVE = re.compile(r"#(program|include|script)")
_FILE_INCLUDE = re.compile(r'(#include\s*)"([^"\\\n]+)"')
_SCRIPT_MAIN = re.compile(r"\b(def|function)\s+main\s*\(")
_STRING = re.compile(r'"(\\.|[^"\\])*"')
# clingo accepts unique prefixes of long options, and short options after the flag -V.
_CONSTANT_OPTION = re.compile(r"-V*c(?P<short>.*)|--const?(=(?P<long>.*))?", re.DOTALL)
_SINGLE_SHOT_OPTION = re.compile(r"--sin[a-z-]*(=.*)?")
_MISSING_FUNCTION = re.compile(r"function '.*' not found")
_OVERFLOW_MESSAGE = "Value too large"


class GroundingObserver(clingo.Observer):
    """Stops grounding at a deadline, and records the directives that affect the search.

    Attributes:
        deadline: Checked at each ground rule. The callback is also the only point at which Ctrl-C is handled.
        has_heuristic: The program has a `#heuristic` directive.
        false_externals: The program atoms of the `#external` atoms that are false.
    """

    def __init__(self, deadline: Deadline) -> None:
        self.deadline = deadline
        self.has_heuristic = False
        self.false_externals: set[int] = set()

    @override
    def rule(self, choice: bool, head: Sequence[int], body: Sequence[int]) -> None:
        self.deadline.check()

    @override
    def heuristic(self, *arguments: Any, **keywords: Any) -> None:
        self.has_heuristic = True

    @override
    def external(self, atom: int, value: clingo.TruthValue) -> None:
        if value is clingo.TruthValue.False_:
            self.false_externals.add(atom)


def ground_program(
    sources: Sequence[Source], arguments: Sequence[str], deadline: Deadline
) -> tuple[clingo.Control, GroundingObserver]:
    """Ground `sources` with the clingo options `arguments`, and issue clingo's messages as warnings.

    Raises:
        InputError: The program or an option is invalid or unsupported.
        DeadlineExceededError: `deadline` expired.
    """
    _check_arguments(arguments)
    log = MessageLog()
    observer = GroundingObserver(deadline)
    with convert_clingo_errors(log.messages):
        control = clingo.Control(arguments, logger=log.record)
        control.register_observer(observer)
        for source in sources:
            _load_source(control, source)
        control.ground()
    observer.deadline = Deadline()  # The observer also sees later clauses, whose callers check their own deadlines.
    for message in log.messages:
        if _MISSING_FUNCTION.search(message):
            raise InputError(f"the program calls an external function that no script defines: {message}")
        warnings.warn(f"clingo: {message}", stacklevel=1)
    theory_atom = next(iter(control.theory_atoms), None)
    if theory_atom is not None:
        raise InputError(f"the theory atom {theory_atom} would be ignored, because Asp runs no theory propagator")
    return control, observer


def has_search_options(arguments: Sequence[str]) -> bool:
    """Return whether `arguments` has an option that does not define a constant."""
    return any(argument.startswith("-") and not _CONSTANT_OPTION.fullmatch(argument) for argument in arguments)


def parse_atom(text: str) -> clingo.Symbol | None:
    """Return the ground term that `text` denotes, or None."""
    code = _STRING.sub('""', text)
    # clingo's term parser terminates the process on a remainder by zero, and fails to decode its own error messages.
    if not (code.isascii() and text.isprintable()) or "\\" in code or "/" in code:
        return None
    if any(map(_is_out_of_range, _LONG_INTEGER.findall(code))):
        raise InputError(f"{text!r} has a number outside clingo's 32-bit range")
    try:
        return clingo.parse_term(text, MessageLog().record)
    except RuntimeError, UnicodeError:
        return None


@contextmanager
def convert_clingo_errors(messages: Sequence[str] = ()) -> Iterator[None]:
    """Convert an error of clingo in the block to an `InputError`, whose cause is in the logged `messages` if any."""
    try:
        yield
    except (RuntimeError, UnicodeError) as error:
        if _OVERFLOW_MESSAGE in str(error):
            raise InputError(
                "the weights of a #minimize or #sum in the program add up to more than clingo's 32-bit limit of "
                f"{INTEGER_RANGE[-1]}; scale them down"
            ) from None
        cause = "\n".join([message for message in messages if ": error:" in message] or [str(error)])
        raise InputError(f"clingo refused the program: {cause}") from None


def _check_arguments(arguments: Sequence[str]) -> None:
    for index, argument in enumerate(arguments):
        if _SINGLE_SHOT_OPTION.fullmatch(argument):
            raise InputError(f"arguments has {argument!r}, but the search calls clingo many times; remove it")
        option = _CONSTANT_OPTION.fullmatch(argument)
        if option:
            next_argument = "".join(arguments[index + 1 : index + 2])
            _check_constant(option["short"] or option["long"] or next_argument)


def _check_constant(definition: str) -> None:
    """Refuse a malformed `-c` value, on which clingo's lexer reads past the end of its buffer."""
    text = f"#const {definition}\n."
    statements: list[ast.AST] = []
    try:
        check_syntax(text, definition)
        ast.parse_string(text, statements.append)
    except InputError:
        statements.clear()
    if [statement.ast_type for statement in statements] != [ast.ASTType.Program, ast.ASTType.Definition]:
        raise InputError(
            f"arguments defines the constant {definition!r}; write name=term, with non-ASCII text in double quotes"
        )
    _check_integers(text, f"the constant {definition!r} in arguments")


def _load_source(control: clingo.Control, source: Source) -> None:
    if isinstance(source, str):
        if _FILE_NAME.fullmatch(source.strip()):
            raise InputError(f"the program {source!r} looks like a file name; pass pathlib.Path({source!r}) to read it")
        _check_text(source, _TEXT_SOURCE_NAME)
        _check_single_shot(source, _TEXT_SOURCE_NAME)
        control.add(source)
        return
    path = Path(source)
    with add_error_location(path):
        text = read_text(path)
        is_plain_file = path.is_file() and read_bytes(path) == text.encode()
    _check_text(text, str(path))
    text = _resolve_includes(text, path.parent)
    _check_single_shot(text, str(path))
    if is_plain_file:
        control.load(str(path))  # Then clingo's messages name the file.
    else:
        control.add(text)


def _check_text(text: str, source_name: str) -> None:
    # Other text cannot put invalid UTF-8 in a message, so it is spared a second parse.
    if not text.isascii() or "\0" in text or _MULTI_SHOT_DIRECTIVE.search(text):
        check_syntax(text, source_name, allow_include=True)
    _check_integers(text, source_name)


def _check_integers(text: str, source_name: str) -> None:
    """Refuse an integer literal that clingo would wrap."""
    # "$" is a lexer error everywhere but in strings and comments.
    masked = _LONG_INTEGER.sub(lambda number: "$" if _is_out_of_range(number[0]) else number[0], text)
    if masked == text:
        return
    check_syntax(text, source_name, allow_include=True)
    try:
        check_syntax(masked, source_name, allow_include=True)
    except InputError as error:
        line = str(error).removeprefix(f"{source_name}:").partition(":")[0]
        raise InputError(
            f"{source_name}: line {line} has a number outside clingo's 32-bit range, "
            f"{INTEGER_RANGE[0]} to {INTEGER_RANGE[-1]}"
        ) from None


def _is_out_of_range(digits: str) -> bool:
    return len(digits) > _MAX_INTEGER_CHARACTERS or int(digits) not in INTEGER_RANGE


def _resolve_includes(text: str, directory: Path) -> str:
    """Give included files the paths by which clingo finds them when it reads `text` from a file in `directory`."""

    def resolve_include(directive: re.Match[str]) -> str:
        keyword, name = directive.groups()
        if Path(name).exists() or not (directory / name).exists():
            return directive[0]
        return f"{keyword}{clingo.String(str(directory / name))}"

    return _FILE_INCLUDE.sub(resolve_include, text)


def _check_single_shot(text: str, source_name: str) -> None:
    """Refuse the statements that only a main loop would ground or run, in `text` and the files that it includes."""
    if not _MULTI_SHOT_DIRECTIVE.search(text):
        return
    statements: list[ast.AST] = []
    log = MessageLog()
    with convert_clingo_errors(log.messages):
        ast.parse_string(text, statements.append, logger=log.record)
    for statement in statements:
        if statement.ast_type is ast.ASTType.Program and (statement.name != "base" or statement.parameters):
            construct = f"the part {str(statement)!r}"
        elif statement.ast_type is ast.ASTType.Script and _SCRIPT_MAIN.search(statement.code):
            construct = "a script's main function"
        else:
            continue
        begin = statement.location.begin
        file_name = source_name if begin.filename == STRING_SOURCE_NAME else begin.filename
        raise InputError(
            f"{file_name}: line {begin.line}: {construct} needs multi-shot solving, as with #include <incmode>, but "
            "Asp grounds only the base part; put all rules there, with a fixed horizon such as step(1..n)"
        )
