"""The statement that a certificate proves."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from cpsolve.errors import InputError
from cpsolve.model import Attributes, Comparisons, HypothesisClass, Semantics
from cpsolve.model.validation import validate_choice, validate_count, validate_list, validate_mapping

type Codes = tuple[int, ...]
"""The index of each finite attribute's value in its domain."""


class FullOutcome(NamedTuple):
    """An outcome. `numbers` has the numeric attributes' values, signed so that higher is better."""

    codes: Codes
    numbers: tuple[float, ...]

    def has_numbers_at_least(self, other: FullOutcome) -> bool:
        """Return whether no numeric attribute is worse than in `other`."""
        return all(own >= others for own, others in zip(self.numbers, other.numbers))


class Requirement(NamedTuple):
    """A comparison, as the statement that `target` dominates `source` (`is_expected`), or that it does not."""

    source: FullOutcome
    target: FullOutcome
    is_expected: bool


@dataclass(frozen=True)
class Claim:
    """No net of `hypothesis_class` fits `comparisons`, which are at the indices `rows` of the data."""

    hypothesis_class: HypothesisClass
    semantics: Semantics
    rows: list[int]
    comparisons: Comparisons

    @classmethod
    def from_dict(cls, document: Mapping[str, Any], data: Comparisons) -> Self:
        """Read what `to_dict` returns, or raise an `InputError` unless its attributes and comparisons are in `data`."""
        attributes = Attributes.from_dict(document)
        attributes.require_equivalent(data.attributes)
        options = validate_mapping(document.get("class"), "class", HypothesisClass(attributes).to_options())
        hypothesis_class = HypothesisClass.from_options(attributes, **options)
        semantics = validate_choice(document.get("semantics"), Semantics, "semantics")
        entries = validate_list(document.get("comparisons"), "comparisons")
        rows = [validate_count(validate_mapping(entry, "a comparison").get("row"), "row") for entry in entries]
        if rows and max(rows) >= len(data):
            raise InputError(f"it uses the comparison at index {max(rows)}, and the data have only {len(data)}")
        claim = cls(hypothesis_class, semantics, rows, data.subset(rows).align_to(attributes))
        for row, stated, actual in zip(rows, entries, claim._iter_entries()):
            if stated != actual:
                raise InputError(f"{data.place(row)} of the data differs from the comparison that the proof uses")
        return claim

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON form."""
        attributes = self.hypothesis_class.attributes
        return {**attributes.to_dict(), **self.describe_problem(), "comparisons": list(self._iter_entries())}

    def describe_problem(self) -> dict[str, Any]:
        """Return the semantics and the class, as the options of `solve`."""
        return {"semantics": self.semantics, "class": self.hypothesis_class.to_options()}

    def list_requirements(self) -> dict[int, Requirement]:
        """Return what each row requires of a net. A row whose outcomes are equal requires nothing, and is left out."""
        comparisons = self.comparisons
        signs = comparisons.attributes.signs
        requirements = {}
        for index, row in enumerate(self.rows):
            better_numbers = tuple((comparisons.better_numbers[index] * signs).tolist())
            worse_numbers = tuple((comparisons.worse_numbers[index] * signs).tolist())
            better = FullOutcome(tuple(comparisons.better[index].tolist()), better_numbers)
            worse = FullOutcome(tuple(comparisons.worse[index].tolist()), worse_numbers)
            if better == worse:
                continue
            if not comparisons.labels[index]:
                requirements[row] = Requirement(worse, better, is_expected=False)
            elif self.semantics is Semantics.IMPLICATIVE:
                requirements[row] = Requirement(worse, better, is_expected=True)
            else:
                requirements[row] = Requirement(better, worse, is_expected=False)
        return requirements

    def _iter_entries(self) -> Iterable[dict[str, Any]]:
        for index, row in enumerate(self.rows):
            better, worse = self.comparisons.pair(index)
            yield {"row": row, "better": better, "worse": worse, "label": bool(self.comparisons.labels[index])}
