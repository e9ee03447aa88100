"""The stored form of a completion: a utility function that is a sum of one term for each CPT."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from cpsolve.algorithms.arrays import make_read_only
from cpsolve.errors import InputError, add_error_location
from cpsolve.model.attributes import Attributes
from cpsolve.model.table import ConditionalPreferenceTable
from cpsolve.model.validation import validate_list, validate_mapping, validate_number

type _Tables = Sequence[ConditionalPreferenceTable]


@dataclass(frozen=True, eq=False)
class Utility:
    """A generalized additive utility over the CPTs of a net.

    Attributes:
        terms: For each finite attribute, part-worths of shape (cpt_row_count, domain_size).
        slopes: Shape (numeric_count,). The utility of one unit of each numeric attribute.
    """

    terms: tuple[np.ndarray, ...]
    slopes: np.ndarray

    def __post_init__(self) -> None:
        object.__setattr__(self, "terms", tuple(map(make_read_only, self.terms)))
        object.__setattr__(self, "slopes", make_read_only(self.slopes))

    def evaluate(self, tables: _Tables, codes: np.ndarray, numbers: np.ndarray) -> np.ndarray:
        """Return the utility of each outcome.

        Args:
            tables: The net's CPTs.
            codes: Shape (..., attribute_count).
            numbers: Shape (..., numeric_count).
        """
        total = numbers @ self.slopes
        for attribute, (table, term) in enumerate(zip(tables, self.terms)):
            total = total + term[table.find_row_indices(codes), codes[..., attribute]]
        return total

    def to_dict(self, attributes: Attributes, tables: _Tables) -> dict[str, Any]:
        """Return the JSON form, with one term for each CPT row."""
        terms = [
            {
                "attribute": attributes.names[attribute],
                "when": attributes.decode_partial(tables[attribute].parents, parent_codes),
                "utilities": dict(zip(attributes.domains[attribute], part_worths)),
            }
            for attribute in attributes.flippable
            for parent_codes, part_worths in zip(np.ndindex(tables[attribute].shape), self.terms[attribute].tolist())
        ]
        return {"terms": terms, "slopes": dict(zip(attributes.numeric, self.slopes.tolist()))}

    @classmethod
    def from_dict(cls, document: object, attributes: Attributes, tables: _Tables) -> Self:
        """Read the JSON form, which must give every part-worth and slope of the net."""
        fields = validate_mapping(document, "the completion", ("terms", "slopes"))
        terms = [np.zeros(table.ranks.shape) for table in tables]
        for attribute in attributes.flippable:
            terms[attribute][:] = np.nan
        for number, entry in enumerate(validate_list(fields.get("terms", []), "the completion's terms"), 1):
            with add_error_location(f"term {number} of the completion"):
                term_fields = validate_mapping(entry, "a term", ("attribute", "when", "utilities"))
                _read_term(term_fields, attributes, tables, terms)
        slopes_by_name = validate_mapping(fields.get("slopes", {}), "the completion's slopes", attributes.numeric)
        for name, term in zip(attributes.names, terms):
            if np.isnan(term).any():
                raise InputError(f"the completion lacks a utility for {name!r}; fit it again after changing the rules")
        slopes = [validate_number(slopes_by_name.get(name), f"the slope of {name!r}") for name in attributes.numeric]
        return cls(tuple(terms), np.array(slopes))

    def __reduce__(self) -> tuple[Any, ...]:
        # The constructor restores the write protection, which pickle drops.
        return Utility, (self.terms, self.slopes)


def _read_term(fields: Mapping[str, Any], attributes: Attributes, tables: _Tables, terms: list[np.ndarray]) -> None:
    """Store the part-worths of one CPT row in `terms`."""
    attribute = attributes.get_index(fields.get("attribute"))
    table = tables[attribute]
    condition = attributes.encode_partial(fields.get("when", {}))
    if set(condition) != set(table.parents):
        raise InputError("its conditions are not the attribute's parents; fit it again after changing the rules")
    parent_codes = tuple(condition[parent] for parent in table.parents)
    part_worths = terms[attribute].reshape(*table.shape, -1)[parent_codes]
    for value, number in validate_mapping(fields.get("utilities"), "'utilities'").items():
        part_worths[attributes.get_code(attribute, value)] = validate_number(number, "a utility")
