"""Formatting of names, values and value orders as wrapped lines of display text."""

import itertools
import textwrap
import unicodedata
from collections.abc import Iterable, Iterator, Sequence

from cpsolve.model.notation import quote_name

MAX_LINE_LENGTH = 64
MAX_CELL_LINES = 200
_TRUNCATION_NOTE = f"… (truncated after {MAX_CELL_LINES} lines)"
_RIGHT_TO_LEFT_CLASSES = ("R", "AL", "AN")


def format_name(name: str) -> str:
    """Wrap a name that is displayed alone. A blank or unprintable name is quoted and escaped."""
    return _wrap_tokens([name if name.isprintable() and name.strip() else quote_name(name)])


def format_list(values: Sequence[str], prefix: str = "") -> str:
    """Wrap `values` as a comma-separated list after `prefix`."""
    tokens = [f"{_quote_value(value)}," for value in values[:-1]] + [_quote_value(value) for value in values[-1:]]
    return _wrap_tokens([prefix, *tokens] if prefix else tokens)


def format_chains(chains: Iterable[Sequence[str]]) -> str:
    """Wrap chains of values, each from best to worst, as in "red > white; red > rose"."""
    return _wrap_tokens(_iter_chain_tokens(chains))


def _iter_chain_tokens(chains: Iterable[Sequence[str]]) -> Iterator[str]:
    for chain, next_chain in itertools.pairwise(itertools.chain(chains, [()])):
        tokens = [_quote_value(chain[0]), *(f"> {_quote_value(value)}" for value in chain[1:])]
        if next_chain:
            tokens[-1] += ";"
        yield from tokens


def _quote_value(value: str) -> str:
    """Quote a list entry that contains a delimiter."""
    text = quote_name(value)
    if text == value and ";" in value:
        text = f'"{value}"'
    if any(unicodedata.bidirectional(character) in _RIGHT_TO_LEFT_CLASSES for character in text):
        # Without the marks, the bidirectional algorithm would display the list in reverse.
        return f"\N{LEFT-TO-RIGHT MARK}{text}\N{LEFT-TO-RIGHT MARK}"
    return text


def _wrap_tokens(tokens: Iterable[str]) -> str:
    """Join `tokens` with spaces and line feeds. A token is split only if it is longer than a line."""
    lines: list[str] = []
    for token in tokens:
        if lines and len(lines[-1]) + 1 + len(token) <= MAX_LINE_LENGTH:
            lines[-1] += f" {token}"
        elif len(token) <= MAX_LINE_LENGTH:
            lines.append(token)
        else:
            lines += textwrap.wrap(token[: 2 * MAX_CELL_LINES * MAX_LINE_LENGTH], MAX_LINE_LENGTH)
        if len(lines) > MAX_CELL_LINES:
            return "\n".join([*lines[:MAX_CELL_LINES], _TRUNCATION_NOTE])
    return "\n".join(lines)
