"""Matching of names regardless of letter case, spacing and character width."""

import re
import unicodedata
from collections.abc import Collection, Iterable

from cpsolve.errors import InputError, build_unknown_name_error

WORD_PATTERN = re.compile(r"\d+|[A-Z]+(?![^\W\d_A-Z])|[^\W\d_][^\W\d_A-Z]*")
_FULL_WIDTH_OFFSET = 0xFEE0
_FULL_WIDTH_TO_ASCII = {code + _FULL_WIDTH_OFFSET: code for code in range(ord("!"), ord("~") + 1)}
_IDENTIFIER_SUFFIXES = ("", "id", "no", "nr", "num", "number")


def normalize_width(text: str) -> str:
    """Compose accents (NFC), and convert full-width characters to ASCII."""
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", text).translate(_FULL_WIDTH_TO_ASCII)


def fold_text(text: str) -> str:
    """Normalize the character width, letter case and whitespace of `text`."""
    return " ".join(normalize_width(text).casefold().split())


def compute_name_key(name: str) -> str:
    """Return a key that is equal for variants such as "User ID", "user_id" and "UserId"."""
    return re.sub(r"[ _.-]", "", fold_text(name)) or name


def split_words(name: str) -> list[str]:
    """Split `name` into case-folded words and numbers, at punctuation and at camel-case boundaries."""
    return [word.casefold() for word in WORD_PATTERN.findall(name)]


def find_conventional_name(names: Iterable[str], conventional: Collection[str]) -> str | None:
    """Return the entry of `names` that is in `conventional`, possibly with a suffix such as "id" or "no".

    Raises:
        InputError: Several entries qualify. The message calls their role by the first entry of `conventional`.
    """
    keys = {word + suffix for word in conventional for suffix in _IDENTIFIER_SUFFIXES}
    matches = [name for name in names if compute_name_key(name) in keys]
    if len(matches) > 1:
        role = next(iter(conventional))
        raise InputError(f"both {matches[0]!r} and {matches[1]!r} could be the {role}; say which by an option")
    return matches[0] if matches else None


def match_name(given: str, known: Collection[str]) -> str | None:
    """Return the entry of `known` that equals `given`, or else the only one with the same key, or else None."""
    if given in known:
        return given
    key = compute_name_key(given)
    matches = [name for name in known if compute_name_key(name) == key]
    return matches[0] if len(matches) == 1 else None


def find_name(given: str, known: Collection[str], kind: str = "column") -> str:
    """Return `match_name(given, known)`, or raise an `InputError` about an unknown `kind`."""
    name = match_name(given, known)
    if name is None:
        raise build_unknown_name_error(kind, given, known)
    return name


def select_names(given: Iterable[str], known: Collection[str], kind: str = "column") -> list[str]:
    """Expand entries such as "price", "price,time" and "price..comfort" to distinct entries of `known`."""
    names = list(known)
    selected = []
    for entry in given:
        parts = [entry] if match_name(entry, known) else filter(None, map(str.strip, entry.split(",")))
        for part in parts:
            endpoints = [part] if match_name(part, known) else part.split("..", 1)
            indices = [names.index(find_name(endpoint.strip(), known, kind)) for endpoint in endpoints]
            selected += names[min(indices) : max(indices) + 1]
    return list(dict.fromkeys(selected))
