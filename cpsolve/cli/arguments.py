"""Parsing of argument values that several commands take."""

import csv

from cpsolve.errors import InputError


def parse_domain(text: str) -> tuple[str, list[str]]:
    """Parse an attribute with its values. A value that contains a comma is quoted.

    >>> parse_domain('wine = red, "white, dry"')
    ('wine', ['red', 'white, dry'])
    """
    name, _, value_list = (part.strip() for part in text.partition("="))
    if not name or len(value_list.splitlines()) != 1:
        raise InputError(f"an attribute with its values is written like main=meat,fish, not {text!r}")
    values = next(csv.reader([value_list], skipinitialspace=True))
    return name, [value.strip() for value in values if value.strip()]


def split_lists(texts: list[str] | None) -> list[str]:
    """Return the entries of a repeatable option whose values are comma-separated lists."""
    return [entry.strip() for text in texts or () for entry in text.split(",") if entry.strip()]
