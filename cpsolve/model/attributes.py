"""Attributes, their domains, and the conversion between outcomes and integer codes."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import StrEnum
from functools import cached_property
from typing import Any, Self

import numpy as np

from cpsolve.errors import InputError, LimitError, build_unknown_name_error
from cpsolve.model.limits import MAX_ATTRIBUTES, MAX_VALUES
from cpsolve.model.validation import validate_choice, validate_list, validate_mapping, validate_name, validate_number

type Outcome = Mapping[str, Any]
"""A mapping from attribute name to value."""

_MAX_REPORTED_NAMES = 5
_MAX_INT8_DOMAIN_SIZE = 127


class Direction(StrEnum):
    """The preferred direction of a numeric attribute."""

    LOWER = "lower"
    HIGHER = "higher"


class Attributes(Mapping[str, tuple[str, ...]]):
    """The attributes of a net or a data set, as a mapping from each finite attribute's name to its values.

    Internally, a finite attribute is its index in `names`, and a value is its *code*, the index in its domain.
    Numeric attributes have no codes; their numbers are held in separate arrays.

    Args:
        domains: The values of each finite attribute. Numbers are converted to strings.
        context: The finite attributes that can be parents but have no preference of their own.
        numeric: The preferred direction, "lower" or "higher", of each numeric attribute.

    Raises:
        InputError: If there is no attribute, a domain is empty, or a name or value is repeated.
        LimitError: If there are too many attributes or values.

    Example:
        >>> attributes = Attributes({"wine": ["red", "white"], "meal": ["lunch"]}, ["meal"], {"price": "lower"})
        >>> attributes["wine"], attributes.outcome_count
        (('red', 'white'), 2)
    """

    def __init__(
        self,
        domains: Mapping[str, Iterable[Any]],
        context: Iterable[str] = (),
        numeric: Mapping[str, str] | None = None,
    ) -> None:
        if len(validate_mapping(domains, "attributes")) > MAX_ATTRIBUTES:
            raise LimitError(f"there are {len(domains):,} attributes; the limit is {MAX_ATTRIBUTES:,}")
        self.names = tuple(validate_name(name, "an attribute's name") for name in domains)
        self.domains = tuple(_validate_domain(name, values) for name, values in zip(self.names, domains.values()))
        self.sizes = tuple(map(len, self.domains))
        self.numeric = {
            validate_name(name, "an attribute's name"): validate_choice(direction, Direction, f"direction for {name!r}")
            for name, direction in validate_mapping({} if numeric is None else numeric, "numeric").items()
        }
        _reject_duplicates([*self.names, *self.numeric], "attribute")
        if not self.names and not self.numeric:
            raise InputError("there are no attributes")
        self._indices = {name: index for index, name in enumerate(self.names)}
        self._codes = [{value: code for code, value in enumerate(domain)} for domain in self.domains]
        self.context = frozenset(self.names[self.get_index(name)] for name in validate_list(context, "context"))

    @staticmethod
    def coerce(domains: Mapping[str, Iterable[Any]]) -> Attributes:
        """Return `domains` itself if it is an `Attributes`, and otherwise build one from it."""
        return domains if isinstance(domains, Attributes) else Attributes(domains)

    @classmethod
    def from_sizes(cls, sizes: Iterable[int]) -> Self:
        """Build the attributes "x1", "x2", ... with the values "0", "1", ... from their domain sizes."""
        return cls({f"x{number}": range(size) for number, size in enumerate(sizes, 1)})

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> Self:
        """Read the keys `attributes`, `context` and `numeric` of a JSON document."""
        if "attributes" not in document:
            raise InputError("the key 'attributes' is missing")
        return cls(document["attributes"], document.get("context", ()), document.get("numeric"))

    def to_dict(self) -> dict[str, Any]:
        """Return the keys that `from_dict` reads."""
        document: dict[str, Any] = {"attributes": {name: list(values) for name, values in self.items()}}
        if self.context:
            document["context"] = [name for name in self.names if name in self.context]
        if self.numeric:
            document["numeric"] = {name: str(direction) for name, direction in self.numeric.items()}
        return document

    @cached_property
    def flippable(self) -> tuple[int, ...]:
        """The indices of the attributes that can have a preference: not context, and with at least two values."""
        return tuple(
            index for index, name in enumerate(self.names) if name not in self.context and self.sizes[index] > 1
        )

    @cached_property
    def outcome_count(self) -> int:
        """The number of assignments to the finite attributes."""
        return math.prod(self.sizes)

    @cached_property
    def signs(self) -> np.ndarray:
        """For each numeric attribute, 1.0 if higher is better and -1.0 if lower is."""
        return np.array([1.0 if direction is Direction.HIGHER else -1.0 for direction in self.numeric.values()])

    @property
    def dtype(self) -> type[np.signedinteger]:
        """The dtype of arrays of codes."""
        return np.int8 if max(self.sizes, default=0) <= _MAX_INT8_DOMAIN_SIZE else np.int16

    def get_index(self, name: object) -> int:
        """Return the index of the finite attribute `name`, or raise an `InputError`."""
        text = validate_name(name, "an attribute's name")
        if text in self.numeric:
            raise InputError(f"{text!r} is numeric: it has a fixed direction, and neither rules nor children")
        if text not in self._indices:
            raise build_unknown_name_error("attribute", name, self.names)
        return self._indices[text]

    def get_code(self, attribute: int, value: object) -> int:
        """Return the code of `value` in the domain of the attribute with that index, or raise an `InputError`."""
        description = f"value of {self.names[attribute]!r}"
        code = self._codes[attribute].get(validate_name(value, f"a {description}"))
        if code is None:
            raise build_unknown_name_error(f"{description}:", value, self.domains[attribute])
        return code

    def encode(self, outcome: Outcome) -> list[int]:
        """Return the code of each finite attribute in a complete outcome."""
        try:
            if len(outcome) == len(self.names):
                return [codes[outcome[name]] for name, codes in zip(self.names, self._codes)]
        except KeyError, TypeError, IndexError:
            pass  # The slow path accepts numbers for strings, and reports what is wrong.
        codes = self.encode_partial(outcome)
        _reject_missing([name for index, name in enumerate(self.names) if index not in codes])
        return [codes[index] for index in range(len(self.names))]

    def encode_exact(self, values: Sequence[Any]) -> list[int] | None:
        """Return the codes of one value for each finite attribute, or None unless each is in its domain as given."""
        try:
            return list(map(dict.__getitem__, self._codes, values)) if len(values) == len(self.names) else None
        except KeyError, TypeError:
            return None

    def encode_partial(self, assignment: Outcome) -> dict[int, int]:
        """Return a mapping from attribute index to code for the finite attributes in `assignment`."""
        codes = {}
        for name, value in validate_mapping(assignment, "an outcome").items():
            if name not in self.numeric:
                attribute = self.get_index(name)
                codes[attribute] = self.get_code(attribute, value)
        return codes

    def encode_numbers(self, outcome: Outcome) -> list[float]:
        """Return the value of each numeric attribute in `outcome`."""
        _reject_missing([name for name in self.numeric if name not in outcome])
        return [validate_number(outcome[name], repr(name)) for name in self.numeric]

    def decode(self, codes: Iterable[int], numbers: Iterable[float] = ()) -> dict[str, Any]:
        """Return the outcome with these codes of the finite attributes and numbers of the numeric ones."""
        outcome: dict[str, Any] = {name: domain[code] for name, domain, code in zip(self.names, self.domains, codes)}
        outcome.update(zip(self.numeric, map(float, numbers)))
        return outcome

    def decode_partial(self, attributes: Iterable[int], codes: Iterable[int]) -> dict[str, str]:
        """Return the assignment of `codes` to the attributes with these indices."""
        return {self.names[attribute]: self.domains[attribute][code] for attribute, code in zip(attributes, codes)}

    def decode_all(self, codes: np.ndarray) -> np.ndarray:
        """Convert codes of shape (outcome_count, attribute_count) to an object array of values."""
        all_values = np.array([value for domain in self.domains for value in domain], object)
        offsets = np.cumsum([0, *self.sizes])[:-1]
        return all_values[codes + offsets]

    def recode(self, codes: np.ndarray, source: Attributes) -> np.ndarray:
        """Convert outcomes that are coded for `source` to the codes of these attributes, matching by name."""
        if source.names == self.names and source.domains == self.domains:
            return codes
        if unmatched_names := set(source.names) ^ set(self.names):
            name = min(unmatched_names)
            raise InputError(f"the attributes do not match: only one side has {name!r} with named values")
        recoded = np.empty((len(codes), len(self)), self.dtype)
        for attribute, name in enumerate(self.names):
            column = codes[:, source.get_index(name)]
            translation = np.zeros(len(source[name]), self.dtype)
            for source_code in np.unique(column):
                translation[source_code] = self.get_code(attribute, source[name][source_code])
            recoded[:, attribute] = translation[column]
        return recoded

    def describe_difference(self, other: Attributes) -> str | None:
        """Describe the first difference from `other`, or return None if only the order of listing differs."""
        for name in [*self, *self.numeric, *other, *other.numeric]:
            own_definition = self._get_definition(name)
            other_definition = other._get_definition(name)
            if own_definition is None or other_definition is None:
                return f"only one side has {name!r}"
            if own_definition != other_definition:
                return f"{name!r} has other values or another kind"
        return None

    def require_equivalent(self, other: Attributes) -> None:
        """Raise an `InputError` if `other` differs in more than the order of listing."""
        if difference := self.describe_difference(other):
            raise InputError(f"the attributes do not match: {difference}")

    def _get_definition(self, name: str) -> object:
        if name in self._indices:
            return set(self[name]), name in self.context
        return self.numeric.get(name)

    def __getitem__(self, name: str) -> tuple[str, ...]:
        return self.domains[self._indices[name]]

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Attributes):
            return isinstance(other, Mapping) and dict(self) == {name: tuple(values) for name, values in other.items()}
        return (
            self.names == other.names
            and self.domains == other.domains
            and self.context == other.context
            and list(self.numeric.items()) == list(other.numeric.items())
        )

    def __hash__(self) -> int:
        return hash((self.names, self.domains))

    def __repr__(self) -> str:
        return f"Attributes({', '.join(f'{key}={value!r}' for key, value in self.to_dict().items())})"


def _validate_domain(name: str, values: object) -> tuple[str, ...]:
    # A huge range is refused without being listed.
    sequence = values if isinstance(values, range) else validate_list(values, f"the values of {name!r}")
    if not sequence:
        raise InputError(f"attribute {name!r} has no values")
    if len(sequence) > MAX_VALUES:
        raise LimitError(
            f"attribute {name!r} has {len(sequence):,} values, and the limit is {MAX_VALUES:,}; "
            "leave it out if it is an id, or declare it numeric if it is a quantity"
        )
    domain = tuple(validate_name(value, f"a value of {name!r}") for value in sequence)
    _reject_duplicates(domain, f"in attribute {name!r}, the value")
    return domain


def _reject_duplicates(names: Sequence[str], description: str) -> None:
    if len(set(names)) < len(names):
        [(duplicate, _)] = Counter(names).most_common(1)
        raise InputError(f"{description} {duplicate!r} is listed twice")


def _reject_missing(names: Sequence[str]) -> None:
    if names:
        raise InputError(f"the outcome has no value for {', '.join(map(repr, names[:_MAX_REPORTED_NAMES]))}")
