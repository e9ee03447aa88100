"""Formatting of nets and outcomes as .cpnet text. The parser is `cpsolve.io.formats.cpnet`."""

import functools
import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from cpsolve.model.comparisons import simplify_number
from cpsolve.model.rules import Rule, iter_marked_rules
lazy from cpsolve.model.net import CPNet

KEYWORDS = ("values", "context", "utility", "slope")
WORD_PATTERN = r'(?!#|(?i:if)(?![^\s:<>=,"]))[^\s:<>=,"]++'
"""One word of an unquoted name: no punctuation of the syntax, no leading `#`, and not `if`."""
UNOBSERVED_COMMENT = "# no data"
"""Follows a rule whose CPT rows a learner filled in with no data."""

_UNQUOTED_NAME = re.compile(rf"(?!(?i:{'|'.join(KEYWORDS)}) ){WORD_PATTERN}(?: {WORD_PATTERN})*")
_MIN_CASE_VARIANT_LENGTH = 3  # Textbooks write `a` and `A` for different values.


@functools.lru_cache(4096)
def quote_name(name: str) -> str:
    """Return `name` unchanged where the parser reads it back, and otherwise as a JSON string.

    >>> print(quote_name("High School"), quote_name("a > b"))
    High School "a > b"
    """
    if name.isprintable() and _UNQUOTED_NAME.fullmatch(name):
        return name
    return json.dumps(name, ensure_ascii=not name.isprintable())


def format_outcome(outcome: Mapping[str, Any], equals: str = "=") -> str:
    """Format a complete or partial outcome as `parse_outcome` reads it, with `equals` between name and value.

    >>> format_outcome({"main": "meat", "price": 12.0})
    'main=meat, price=12'
    """
    assignments = []
    for name, value in outcome.items():
        text = str(simplify_number(value) if isinstance(value, float) else value)
        assignments.append(f"{quote_name(name)}{equals}{quote_name(text)}")
    return ", ".join(assignments)


def format_net(net: CPNet, *, exact: bool = False) -> str:
    """Format the rules of `net`, with the declarations that are needed to read them back as an equal net.

    Args:
        net: The net.
        exact: Whether to keep the order of each domain and the completion too, as a file must.
    """
    attributes = net.attributes
    ambiguous_names = set(find_case_variants(attributes.names))
    lines = []
    for attribute, (name, domain) in enumerate(attributes.items()):
        table = net.tables[attribute]
        marked_rules = list(iter_marked_rules(attributes, attribute, table, table.unobserved))
        inferred_domain = tuple(infer_domain([value for rule, _ in marked_rules for value in rule.order]))
        is_inferable = inferred_domain == domain if exact else len(inferred_domain) == len(domain)
        if not is_inferable or name in ambiguous_names or find_case_variants(domain):
            keyword = "context" if name in attributes.context else "values"
            lines.append(f"{keyword} {quote_name(name)}: {', '.join(map(quote_name, domain))}")
        for rule, is_unobserved in marked_rules:
            lines.append(f"{format_rule(rule)}  {UNOBSERVED_COMMENT}" if is_unobserved else format_rule(rule))
    lines.extend(f"{quote_name(name)}: {direction} is better" for name, direction in attributes.numeric.items())
    if exact and net.completion is not None:
        lines.extend(_format_completion(net.completion.to_dict(attributes, net.tables)))
    return "\n".join(lines)


def format_rule(rule: Rule) -> str:
    """Format one rule, such as `wine: red > white  if main = meat`."""
    return f"{quote_name(rule.attribute)}: {' > '.join(map(quote_name, rule.order))}{_format_condition(rule.when)}"


def infer_domain(mentioned_values: Sequence[str]) -> list[str]:
    """Return the domain of an undeclared attribute: integers ascending, other values in order of first mention."""
    values = list(dict.fromkeys(mentioned_values))
    if all(map(str.isdecimal, values)):
        values.sort(key=lambda value: (len(value), value))
    return values


def find_case_variants(names: Sequence[str]) -> list[str]:
    """Return the names that differ from another only in letter case. Undeclared, they count as typing errors."""
    counts = Counter(name.casefold() for name in names)
    return [name for name in names if counts[name.casefold()] > 1 and len(name) >= _MIN_CASE_VARIANT_LENGTH]


def _format_condition(condition: Mapping[str, str]) -> str:
    return f"  if {format_outcome(condition, ' = ')}" if condition else ""


def _format_completion(document: Mapping[str, Any]) -> Iterator[str]:
    yield "\n# The fitted completion. After changing the rules, fit it again or delete it."
    for term in document["terms"]:
        utilities = format_outcome(term["utilities"], " = ")
        yield f"utility {quote_name(term['attribute'])}: {utilities}{_format_condition(term['when'])}"
    for name, slope in document["slopes"].items():
        yield f"slope {quote_name(name)}: {slope!r}"
