"""The candidate interpretations of a header as attributes of labeled alternatives, from the names alone."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from cpsolve.io.surveys.conventions import ALTERNATIVE_WORDS, SIDE_LABELS
from cpsolve.io.tabular.names import WORD_PATTERN, compute_name_key, fold_text, split_words

ITEM_ATTRIBUTE = "item"
SEPARATORS = " _.-:/"
_MAX_WORDS = 20
# Labels of several words, such as "heinz41" in "price.heinz41", are delimited by one of the separators.
_SPLIT_PATTERNS = tuple(
    re.compile(pattern)
    for pattern in (
        r"(?P<stem>.+)\.(?P<label>[^.]+)",
        r"(?P<stem>.+)[ _.:-](?P<label>[^ _.:-]+)",
        r"(?P<label>[^ _.:-]+)[ _.:-](?P<stem>.+)",
        r"(?P<stem>[^ _.:-]+)[ _.:-](?P<label>.+)",
        r"(?P<label>.+)[ _.:-](?P<stem>[^ _.:-]+)",
    )
)
_LAST_WORD_RULE, _FIRST_WORD_RULE, _INNER_WORD_RULE = range(3)
_WORD_RULE_COUNT = 3

type ColumnGroups = dict[str, dict[str, str]]


class WideHeader(NamedTuple):
    """An interpretation of a header.

    Attributes:
        labels: The case-folded labels of the alternatives.
        groups: For each attribute, the column of each label that has one.
        spellings: The labels as they are written in the header.
    """

    labels: tuple[str, ...]
    groups: ColumnGroups
    spellings: dict[str, str]

    def format_labels(self) -> list[str]:
        """Return the labels as they are written in the header."""
        return [self.spellings.get(label, label) for label in self.labels]

    def select_labels(self, labels: Sequence[str]) -> WideHeader:
        """Return the interpretation with only `labels`, in that order."""
        groups = {
            stem: {label: name for label, name in group.items() if label in labels}
            for stem, group in self.groups.items()
        }
        return WideHeader(tuple(labels), {stem: group for stem, group in groups.items() if group}, self.spellings)

    def list_shared_stems(self) -> list[str]:
        """Return the attributes that have a column for at least two alternatives."""
        return [stem for stem, group in self.groups.items() if len(group) > 1]


def list_headers(names: Collection[str], labels: Sequence[str] = ()) -> list[WideHeader]:
    """Return the interpretations of the column `names`, those with the label last first.

    Args:
        names: The column names.
        labels: The case-folded labels, if they are known.
    """
    headers: list[WideHeader] = []
    for groups, spellings in _group_columns(names):
        label_sets = {frozenset(group): tuple(group) for stem, group in groups.items() if stem and len(group) > 1}
        for candidate in [tuple(labels)] if labels else label_sets.values():
            # A column that is only a label, such as "car", belongs to an alternative only if all have one.
            members = {
                stem or ITEM_ATTRIBUTE: group
                for stem, group in groups.items()
                if stem or group.keys() >= set(candidate)
            }
            header = WideHeader(candidate, members, spellings).select_labels(candidate)
            has_all_labels = any(len(group) == len(candidate) for group in header.groups.values())
            if has_all_labels and all(header[:2] != other[:2] for other in headers):
                headers.append(header)
    return headers


def find_pairs_header(names: Collection[str]) -> WideHeader | None:
    """Return the interpretation with the labels better and worse, or winner and loser, if there is one."""
    words = {word for name in names for word in split_words(name)}
    sides = [labels for labels in SIDE_LABELS if words.issuperset(labels)]
    headers = [header for labels in sides for header in list_headers(names, labels)]
    return max(headers, key=lambda header: len(header.list_shared_stems()), default=None)


def build_ids_header(names: Sequence[str]) -> WideHeader:
    """Interpret columns that each hold an item id. Their labels are the words that differ, or the whole names."""
    for header in list_headers(names):
        if len(header.groups) == 1 and len(header.labels) == len(names):
            return header._replace(groups={ITEM_ATTRIBUTE: next(iter(header.groups.values()))})
    labels = tuple(map(fold_text, names))
    return WideHeader(labels, {ITEM_ATTRIBUTE: dict(zip(labels, names))}, dict(zip(labels, names)))


def find_item_header(names: Collection[str], item_key: str) -> WideHeader | None:
    """Find numbered columns that are named after items or the item table's key, such as "Item1 ID, Item2 ID"."""
    item_stems = {ITEM_ATTRIBUTE, compute_name_key(item_key).removesuffix("id")}
    for header in list_headers(names):
        for stem, group in header.groups.items():
            if compute_name_key(stem).removesuffix("id") in item_stems and len(group) == len(header.labels):
                return WideHeader(sort_labels(header.labels) or header.labels, {stem: group}, header.spellings)
    return None


def sort_labels(labels: Sequence[str]) -> tuple[str, ...] | None:
    """Return numbers and letters in their natural order, or None for labels that have no order of their own.

    >>> sort_labels(["10", "9"]), sort_labels(["alt2", "alt1"]), sort_labels(["car", "bus"])
    (('9', '10'), ('alt1', 'alt2'), None)
    """
    keys = {label: "".join(word for word in split_words(label) if word not in ALTERNATIVE_WORDS) for label in labels}
    if not all(len(key) == 1 or key.isdecimal() for key in keys.values()):
        return None
    return tuple(sorted(labels, key=lambda label: (len(keys[label]), keys[label])))


def _group_columns(names: Collection[str]) -> list[tuple[ColumnGroups, dict[str, str]]]:
    """Return the column groups and the spellings of the labels under each rule for splitting a name."""
    rule_count = _WORD_RULE_COUNT + len(_SPLIT_PATTERNS)
    groups_by_rule: list[ColumnGroups] = [defaultdict(dict) for _ in range(rule_count)]
    spellings_by_rule: list[dict[str, str]] = [{} for _ in range(rule_count)]
    for name in names:
        for rule, stem, spelling in _iter_splits(name):
            label = fold_text(spelling)
            spellings_by_rule[rule].setdefault(label, spelling)
            if groups_by_rule[rule][stem].setdefault(label, name) != name:
                groups_by_rule[rule][f"{stem} ({name})"][label] = name
    return list(zip(map(_merge_similar_stems, groups_by_rule), spellings_by_rule))


def _iter_splits(name: str) -> Iterator[tuple[int, str, str]]:
    """Yield (rule, stem, label) for each way to split `name`."""
    words = list(WORD_PATTERN.finditer(name))[:_MAX_WORDS]
    for word in words:
        prefix = name[: word.start()].rstrip(SEPARATORS + "([")
        suffix = name[word.end() :].lstrip(")]")
        if not prefix:
            # In "better__a", the second underscore belongs to the attribute's name.
            suffix = suffix[1:] if suffix.startswith("_") else suffix.lstrip(SEPARATORS)
        stem = prefix + suffix
        if word is words[-1]:
            yield _LAST_WORD_RULE, stem, word[0]
        if word is words[0]:
            yield _FIRST_WORD_RULE, stem, word[0]
        elif word is not words[-1]:
            yield _INNER_WORD_RULE, stem, word[0]
    for rule, pattern in enumerate(_SPLIT_PATTERNS, _WORD_RULE_COUNT):
        match = pattern.fullmatch(name)
        if match and match["label"][0].isalnum() and match["label"][-1].isalnum():
            yield rule, match["stem"].strip(SEPARATORS), match["label"]


def _merge_similar_stems(groups: ColumnGroups) -> ColumnGroups:
    """Merge stems that differ only in spelling, as in "Price_A, price_B", unless they share a label."""
    merged: ColumnGroups = {}
    first_stems: dict[str, str] = {}
    for stem, group in groups.items():
        first_stem = first_stems.setdefault(compute_name_key(stem), stem)
        target = first_stem if group.keys().isdisjoint(merged.get(first_stem, ())) else stem
        merged.setdefault(target, {}).update(group)
    return merged
