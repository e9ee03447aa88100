"""The validated options of `read_comparisons`."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple, Self

from cpsolve.errors import InputError
from cpsolve.model.validation import validate_list, validate_mapping, validate_name

_LIST_OPTIONS = (
    *("attributes", "lower", "higher", "context", "ignore", "choice", "alternatives", "availability", "opt_out"),
    *("task", "rank", "ids"),
)
_TEXT_OPTIONS = (
    *("score", "task_position", "respondent", "weight", "count", "file_context"),
    *("sheet", "separator", "decimal", "encoding"),
)
_MAPPING_OPTIONS = ("values", "dummies")
_SEPARATORS = tuple(",;\t|: ~^")


class ValueFilter(NamedTuple):
    """The filter that keeps the rows in which `column` has one of `values`."""

    column: str
    values: list[str]


@dataclass(frozen=True)
class SurveyOptions:
    """The options of `read_comparisons`, which documents them. A list entry may be "a,b" or "first..last"."""

    attributes: Sequence[str] = ()
    lower: Sequence[str] = ()
    higher: Sequence[str] = ()
    context: Sequence[str] = ()
    ignore: Sequence[str] = ()
    values: Mapping[str, Sequence[str]] = field(default_factory=dict)
    dummies: Mapping[str, Sequence[str]] = field(default_factory=dict)
    choice: Sequence[str] = ()
    alternatives: Sequence[str] = ()
    availability: Sequence[str] = ()
    opt_out: Sequence[str] = ()
    index_base: int | None = None
    task: Sequence[str] = ()
    task_position: str | None = None
    rank: Sequence[str] = ()
    score: str | None = None
    ids: Sequence[str] = ()
    item_table: Any = None
    respondent: str | None = None
    weight: str | None = None
    count: str | None = None
    where: Sequence[str | ValueFilter] = ()
    file_context: str | None = None
    sheet: str | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8"

    @classmethod
    def from_keywords(cls, **keywords: Any) -> Self:
        """Validate and normalize the keyword arguments of `read_comparisons`. None selects the default."""
        return cls(**{name: _normalize_option(name, value) for name, value in keywords.items() if value is not None})

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"decimal must be '.' or ',', not {self.decimal!r}")
        if self.separator not in (None, *_SEPARATORS):
            raise InputError(f"separator must be a comma, a tab, a space or one of ; | : ~ ^, not {self.separator!r}")
        if self.index_base not in (None, 0, 1):
            raise InputError(f"index_base must be 0 or 1, not {self.index_base!r}")
        if self.task_position not in (None, "first", "last"):
            raise InputError(f"task_position must be 'first' or 'last', not {self.task_position!r}")
        if sum(map(bool, (self.choice, self.rank, self.score))) > 1:
            raise InputError("give only one of choice, rank and score")

    @property
    def requested_attributes(self) -> list[str]:
        """The entries that the user declared to be attributes of the alternatives."""
        dummy_columns = [entry for entries in self.dummies.values() for entry in entries]
        return [*self.attributes, *self.lower, *self.higher, *dummy_columns]

    def reject_options(self, names: Collection[str], source_description: str) -> None:
        """Raise an `InputError` if one of the options `names` is set, since it would have no effect."""
        defaults = SurveyOptions()
        for name in names:
            value = getattr(self, name)
            default = getattr(defaults, name)
            is_set = value is not None if default is None else bool(value) and value != default
            if is_set:
                raise InputError(f"the option {name} does not apply to {source_description}")

    def reject_other_options(self, allowed: Collection[str], source_description: str) -> None:
        """Raise an `InputError` if an option that is not in `allowed` is set."""
        self.reject_options([option.name for option in fields(self) if option.name not in allowed], source_description)


def split_entries(entries: Sequence[str]) -> list[str]:
    """Return the parts of comma-separated `entries`.

    >>> split_entries(["A, B", "C"])
    ['A', 'B', 'C']
    """
    return [part.strip() for entry in entries for part in entry.split(",") if part.strip()]


def _normalize_option(name: str, value: Any) -> Any:
    if name == "where" and isinstance(value, Mapping):
        return [ValueFilter(*entry) for entry in _validate_lists_by_name(value, name).items()]
    if name in (*_LIST_OPTIONS, "where"):
        return _validate_texts(value, name)
    if name in _MAPPING_OPTIONS:
        return _validate_lists_by_name(value, name)
    if name in _TEXT_OPTIONS:
        text = validate_name(value, name)
        return "\t" if name == "separator" and text in ("tab", "\\t") else text
    return value


def _validate_lists_by_name(value: object, option: str) -> dict[str, list[str]]:
    entries = validate_mapping(value, option).items()
    return {validate_name(name, option): _validate_texts(texts, option) for name, texts in entries}


def _validate_texts(value: object, option: str) -> list[str]:
    entries = [value] if isinstance(value, str | int | float) else validate_list(value, option)
    return [validate_name(entry, f"an entry of {option}") for entry in entries]
