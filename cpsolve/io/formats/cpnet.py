"""The parser of .cpnet text. `cpsolve.model.notation` writes it."""

import json
import re
from collections import defaultdict
from typing import Any

from cpsolve.errors import InputError, add_error_location
from cpsolve.model import CPNet
from cpsolve.model.notation import KEYWORDS, UNOBSERVED_COMMENT, WORD_PATTERN, find_case_variants, infer_domain
from cpsolve.model.validation import validate_number

# The groups are an unquoted name, a quoted name and a symbol.
_TOKEN = re.compile(rf'\s*(?:({WORD_PATTERN}(?:\s+{WORD_PATTERN})*)|("(?:[^"\\]|\\.)*")|((?i:if)|\S))')
_KEYWORD = re.compile(rf"\s*({'|'.join(KEYWORDS)})\s+(?=[^\s:])", re.IGNORECASE)
_NAME_PREFIX = " "  # No symbol is whitespace.
_DIRECTIONS = {"lower is better": "lower", "higher is better": "higher"}


def parse_net(text: str) -> CPNet:
    r"""Parse a net from .cpnet text, such as `print(net)` shows.

    Args:
        text: One rule or declaration on each line.

    Returns:
        The net, with its completion if the text has one.

    Raises:
        InputError: If a line is invalid, or two rules order a pair of values both ways. The message names the lines.

    Example:
        >>> parse_net("main: meat > fish\nwine: red > white  if main = meat").edges
        [('main', 'wine')]
    """
    if not isinstance(text, str):
        raise InputError(f"expected a net's text, not {type(text).__name__}; read_net takes a path")
    builder = _NetBuilder()
    for line_number, line in enumerate(text.split("\n"), 1):
        location = f"line {line_number}"
        with add_error_location(location):
            builder.parse_line(line, location)
    return builder.build_net()


def parse_outcome(text: str) -> dict[str, str]:
    """Parse a complete or partial outcome.

    Args:
        text: Comma-separated `name=value` pairs. Names and values with punctuation are quoted as in a .cpnet file.

    Returns:
        A mapping from attribute to value.

    Raises:
        InputError: If the syntax is wrong, or an attribute is given twice.

    Example:
        >>> parse_outcome('main=meat, wine="red, dry"')
        {'main': 'meat', 'wine': 'red, dry'}
    """
    with add_error_location(f"""the outcome {text!r} is not written like 'main=meat, time="10:30"'"""):
        tokens = _TokenStream(text, allow_comment=False)
        outcome = {} if tokens.is_exhausted else tokens.parse_assignments()
        tokens.expect_end()
    return outcome


class _TokenStream:
    """The names and symbols of one line, for recursive descent."""

    def __init__(self, line: str, *, allow_comment: bool = True) -> None:
        self.comment = ""
        self._stack: list[str] = []  # The tokens, last first. A name has a prefix, and a symbol has none.
        for match in _TOKEN.finditer(line.rstrip()):
            unquoted, quoted, symbol = match.groups()
            if symbol == "#" and allow_comment:
                self.comment = line[match.start() :].strip()
                break
            if symbol == '"':
                raise InputError("a quote is never closed")
            if symbol:
                self._stack.append(symbol.lower())
            else:
                name = " ".join(unquoted.split()) if unquoted else _unquote_name(quoted)
                self._stack.append(_NAME_PREFIX + name)
        self._stack.reverse()

    @property
    def is_exhausted(self) -> bool:
        return not self._stack

    def accept_symbol(self, symbol: str) -> bool:
        if self._stack and self._stack[-1] == symbol:
            self._stack.pop()
            return True
        return False

    def expect_symbol(self, symbol: str) -> None:
        if not self.accept_symbol(symbol):
            raise self.build_error(repr(symbol))

    def expect_end(self) -> None:
        if self._stack:
            raise self.build_error("the end of the line")

    def parse_name(self, description: str) -> str:
        if not self._stack or self._stack[-1][0] != _NAME_PREFIX:
            raise self.build_error(description)
        return self._stack.pop()[1:]

    def parse_values(self, separator: str) -> list[str]:
        values = [self.parse_name("a value")]
        while self.accept_symbol(separator):
            values.append(self.parse_name("a value"))
        return values

    def parse_assignments(self) -> dict[str, str]:
        assignments: dict[str, str] = {}
        while not assignments or self.accept_symbol(","):
            name = self.parse_name("a name")
            self.expect_symbol("=")
            if name in assignments:
                raise InputError(f"{name!r} is given twice")
            assignments[name] = self.parse_name("a value")
        return assignments

    def parse_condition(self) -> dict[str, str]:
        return self.parse_assignments() if self.accept_symbol("if") else {}

    def build_error(self, expected: str) -> InputError:
        found = repr(self._stack[-1].removeprefix(_NAME_PREFIX)) if self._stack else "nothing"
        return InputError(f"expected {expected}, but found {found}")


def _unquote_name(quoted: str) -> str:
    try:
        return json.loads(quoted, strict=False)
    except ValueError:
        raise InputError(f"{quoted} has a bad escape; write a backslash as \\\\") from None


class _NetBuilder:
    """Collects the statements of a text into the net's JSON form."""

    def __init__(self) -> None:
        self._mentioned_values: dict[str, list[str]] = defaultdict(list)
        self._declared_domains: dict[str, list[str]] = {}
        self._context: list[str] = []
        self._numeric: dict[str, str] = {}
        self._rules: list[dict[str, Any]] = []
        self._rule_locations: list[str] = []
        self._unobserved: list[dict[str, Any]] = []
        self._terms: list[dict[str, Any]] = []
        self._slopes: dict[str, float] = {}

    def parse_line(self, line: str, location: str) -> None:
        match = _KEYWORD.match(line)
        keyword = match[1].lower() if match else None
        tokens = _TokenStream(line[match.end() :] if match else line)
        if keyword is None and tokens.is_exhausted:
            return
        name = tokens.parse_name("an attribute")
        tokens.expect_symbol(":")
        match keyword:
            case "utility":
                self._parse_term(name, tokens)
            case "slope":
                self._slopes[name] = validate_number(tokens.parse_name("a number"), "a slope")
            case "values":
                self._parse_domain(name, tokens)
            case "context":
                self._parse_domain(name, tokens)
                self._context.append(name)
            case _:
                self._parse_preference(name, tokens, location)
        tokens.expect_end()

    def build_net(self) -> CPNet:
        domains = {
            name: self._declared_domains.get(name) or infer_domain(values)
            for name, values in self._mentioned_values.items()
        }
        self._reject_case_variants(domains)
        document = {
            "attributes": domains,
            "context": self._context,
            "numeric": self._numeric,
            "rules": self._rules,
            "unobserved": self._unobserved,
            "completion": {"terms": self._terms, "slopes": self._slopes} if self._terms or self._slopes else None,
        }
        return CPNet.from_dict(document, self._rule_locations)

    def _parse_term(self, name: str, tokens: _TokenStream) -> None:
        utilities = {value: validate_number(text, "a utility") for value, text in tokens.parse_assignments().items()}
        self._terms.append({"attribute": name, "utilities": utilities, "when": tokens.parse_condition()})

    def _parse_domain(self, name: str, tokens: _TokenStream) -> None:
        values = tokens.parse_values(",")
        self._require_undeclared(name)
        self._declared_domains[name] = values
        self._mentioned_values.setdefault(name, [])

    def _parse_preference(self, name: str, tokens: _TokenStream, location: str) -> None:
        """Parse a rule, or the direction of a numeric attribute."""
        order = tokens.parse_values(">")
        if len(order) > 1:
            condition = tokens.parse_condition()
            self._mentioned_values[name] += order
            self._rules.append({"attribute": name, "order": order, "when": condition})
            self._rule_locations.append(location)
            if tokens.comment == UNOBSERVED_COMMENT:
                self._unobserved.append({"attribute": name, "when": condition})
        elif order[0].lower() in _DIRECTIONS:
            self._require_undeclared(name)
            self._numeric[name] = _DIRECTIONS[order[0].lower()]
        else:
            raise tokens.build_error("'>' between values, best first")

    def _require_undeclared(self, name: str) -> None:
        if name in self._declared_domains or name in self._numeric:
            raise InputError(f"{name!r} is declared twice")

    def _reject_case_variants(self, domains: dict[str, list[str]]) -> None:
        for name in reversed(find_case_variants(list(domains))):
            if name not in self._declared_domains:
                raise self._build_case_error(name, name)
        for name, domain in domains.items():
            if name not in self._declared_domains and (variants := find_case_variants(domain)):
                raise self._build_case_error(name, variants[-1])

    def _build_case_error(self, name: str, variant: str) -> InputError:
        location = next(
            location
            for location, rule in zip(self._rule_locations, self._rules)
            if rule["attribute"] == name and variant in (name, *rule["order"])
        )
        return InputError(
            f"{location}: {variant!r} is also spelled in another letter case; spell them alike, "
            f"or if they do differ, add the line 'values {name}: ...'"
        )
