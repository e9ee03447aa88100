"""Comparisons between outcomes, held in arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
lazy from numpy.typing import ArrayLike

from cpsolve.errors import InputError
from cpsolve.model.attributes import Attributes
from cpsolve.model.comparison_arrays import compute_domain_sizes, validate_codes, validate_labels, validate_weights
from cpsolve.model.observations import OptOuts, RowArrays, SetAside, normalize_tasks
lazy from cpsolve.model.comparison_documents import COMPARISONS_FORMAT, parse_comparisons
lazy from cpsolve.model.schema import SurveySchema

_MAX_EXACT_INTEGER = 2**53


@dataclass(frozen=True, eq=False, repr=False)
class Comparisons(RowArrays):
    """Immutable pairwise comparisons, with one row of each array for each comparison.

    Build them with `read_comparisons`, `Comparisons.from_dict` or `Comparisons.from_arrays`.

    Attributes:
        attributes: The attributes and their domains.
        better: Shape (comparison_count, finite_attribute_count). The codes of the first outcome.
        worse: The codes of the second outcome, with the same shape.
        labels: True if `better` is preferred to `worse`; False states that it is not.
        weights: The weights for costs. They include `counts`: `weights / counts` is the sampling weight.
        better_numbers: Shape (comparison_count, numeric_attribute_count). The first outcome's numeric values.
        worse_numbers: The second outcome's numeric values, with the same shape.
        respondents: Who gave each comparison, or None.
        lines: Each comparison's line in `source`, or without a source its row in a pandas frame; or None.
        source: The path of the file, or None.
        set_aside: The lines of the file that were not used, by reason.
        tasks: An integer that identifies each comparison's choice task or ranking across all respondents.
            None means that each comparison is its own task.
        counts: The declared number of independent observations that each comparison stands for. None means 1.
        opt_outs: The tasks in which the respondent chose no alternative, or None.
        schema: How the table was read, or None if the comparisons did not come from a table.
    """

    ROW_FIELDS: ClassVar[tuple[str, ...]] = (
        *("better", "worse", "labels", "weights", "better_numbers", "worse_numbers"),
        *("respondents", "lines", "tasks", "counts"),
    )

    attributes: Attributes
    better: np.ndarray
    worse: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    better_numbers: np.ndarray
    worse_numbers: np.ndarray
    respondents: np.ndarray | None = None
    lines: np.ndarray | None = None
    source: str | None = None
    set_aside: tuple[SetAside, ...] = ()
    tasks: np.ndarray | None = None
    counts: np.ndarray | None = None
    opt_outs: OptOuts | None = None
    schema: SurveySchema | None = None

    @classmethod
    def from_codes(
        cls,
        attributes: Attributes,
        better: Any,
        worse: Any,
        labels: ArrayLike | None = None,
        weights: ArrayLike | None = None,
        better_numbers: ArrayLike | None = None,
        worse_numbers: ArrayLike | None = None,
        **fields: Any,
    ) -> Self:
        """Build comparisons from codes that are known to be within the domains, without copying the codes.

        Only `labels` and `weights` are validated. `fields` are the optional fields of the class.
        """
        code_shape = (len(better), len(attributes))
        number_shape = (len(better), len(attributes.numeric))
        return cls(
            attributes,
            np.asarray(better, attributes.dtype).reshape(code_shape),
            np.asarray(worse, attributes.dtype).reshape(code_shape),
            validate_labels(labels, len(better)),
            validate_weights(weights, len(better)),
            np.asarray(() if better_numbers is None else better_numbers, float).reshape(number_shape),
            np.asarray(() if worse_numbers is None else worse_numbers, float).reshape(number_shape),
            **fields,
        )

    @classmethod
    def from_arrays(
        cls, better: ArrayLike, worse: ArrayLike, labels: ArrayLike | None = None, weights: ArrayLike | None = None
    ) -> Self:
        """Build comparisons from copies of integer codes.

        Args:
            better: Shape (comparison_count, attribute_count). The codes of each comparison's first outcome.
            worse: The codes of the second outcome, with the same shape.
            labels: Whether each first outcome is preferred. The default is true.
            weights: A positive number for each comparison. The default is 1.

        Returns:
            Comparisons over "x1", "x2", ..., with values from "0" to the column's largest code, and at least two.

        Raises:
            InputError: An array has the wrong shape or an invalid entry.
            LimitError: A code exceeds the limit on the size of a domain.

        Example:
            >>> Comparisons.from_arrays([[1, 0], [1, 2]], [[0, 0], [1, 1]]).attributes["x2"]
            ('0', '1', '2')
        """
        better = validate_codes(better, "better")
        worse = validate_codes(worse, "worse")
        attributes = Attributes.from_sizes(compute_domain_sizes(better, worse))
        return cls.from_codes(
            attributes, better.astype(attributes.dtype), worse.astype(attributes.dtype), labels, weights
        )

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> Self:
        """Build comparisons from their JSON form.

        Args:
            document: As returned by `to_dict`. An outcome is a mapping, or a list of the finite attributes' values
                followed by the numeric ones.

        Returns:
            The comparisons. If `document` declares no attributes, the domains are the values that occur.

        Raises:
            InputError: A key or value is invalid. The message names the comparison.

        Example:
            >>> Comparisons.from_dict({"comparisons": [{"better": {"wine": "red"}, "worse": {"wine": "white"}}]})
            <Comparisons: 1 rows, 1 attributes>
        """
        return cls.from_codes(**parse_comparisons(document))

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON form, which has everything but `lines`, `source`, `set_aside` and `schema`.

        Example:
            >>> Comparisons.from_arrays([[1]], [[0]]).to_dict()["comparisons"]
            [{'better': ['1'], 'worse': ['0'], 'label': True, 'weight': 1}]
        """
        columns = {
            "better": self._decode_outcomes(self.better, self.better_numbers),
            "worse": self._decode_outcomes(self.worse, self.worse_numbers),
            "label": self.labels.tolist(),
            **_list_task_fields(self),
        }
        tasks = normalize_tasks(self.tasks)
        if tasks is not None:
            columns["task"] = tasks.tolist()
        entries = [dict(zip(columns, values)) for values in zip(*columns.values())]
        document = {"format": COMPARISONS_FORMAT, **self.attributes.to_dict(), "comparisons": entries}
        if self.opt_outs is not None:
            document["opt_outs"] = _list_opt_outs(self.opt_outs)
        return document

    def _decode_outcomes(self, codes: np.ndarray, numbers: np.ndarray) -> list[Any]:
        return np.hstack([self.attributes.decode_all(codes), numbers.astype(object)]).tolist()

    def pair(self, row: int) -> tuple[dict[str, Any], dict[str, Any]]:
        """Return the outcomes (better, worse) of the comparison at index `row`, as mappings.

        Example:
            >>> Comparisons.from_arrays([[1]], [[0]]).pair(0)
            ({'x1': '1'}, {'x1': '0'})
        """
        decode = self.attributes.decode
        return decode(self.better[row], self.better_numbers[row]), decode(self.worse[row], self.worse_numbers[row])

    def place(self, row: int) -> str:
        """Return the location of the comparison at index `row` for a message, such as "line 6".

        Example:
            >>> Comparisons.from_arrays([[1]], [[0]]).place(0)
            'row 0'
        """
        if self.lines is None:
            return f"row {row}"
        unit = "row" if self.source is None else "line"
        return f"{unit} {self.lines[row]}"

    def subset(self, rows: Sequence[int] | np.ndarray | slice) -> Self:
        """Select comparisons.

        Args:
            rows: Indices, a Boolean mask or a slice.

        Returns:
            The selected comparisons, with the opt-outs of their respondents (without respondents, all opt-outs).

        Raises:
            IndexError: An index is out of range, or a mask has the wrong length.

        Example:
            >>> Comparisons.from_arrays([[1], [2]], [[0], [0]]).subset([1]).pair(0)
            ({'x1': '2'}, {'x1': '0'})
        """
        if not isinstance(rows, slice | np.ndarray):
            rows = np.asarray(rows) if len(rows) else slice(0)
        fields = {name: array[rows] for name, array in self.get_row_arrays().items()}
        if self.opt_outs is not None:
            fields["opt_outs"] = self.opt_outs.select_respondents(fields.get("respondents"))
        return replace(self, **fields)

    def orient_labels(self) -> Self:
        """Replace each false comparison (x, y) by the true one (y, x), as weak and strong consistency read it."""
        if self.labels.all():
            return self
        is_true = self.labels[:, None]
        return replace(
            self,
            better=np.where(is_true, self.better, self.worse),
            worse=np.where(is_true, self.worse, self.better),
            better_numbers=np.where(is_true, self.better_numbers, self.worse_numbers),
            worse_numbers=np.where(is_true, self.worse_numbers, self.better_numbers),
            labels=np.ones(len(self), bool),
        )

    def align_to(self, attributes: Attributes) -> Self:
        """Return the comparisons encoded with `attributes`, such as a net's. Names and values are matched by text."""
        if attributes == self.attributes:
            return self
        numeric_names = list(self.attributes.numeric)
        unmatched = set(numeric_names) ^ set(attributes.numeric)
        if unmatched:
            raise InputError(
                f"the attributes do not match: only one side has {min(unmatched)!r} as a numeric attribute"
            )
        numeric_indices = [numeric_names.index(name) for name in attributes.numeric]
        return replace(
            self,
            attributes=attributes,
            better=attributes.recode(self.better, self.attributes),
            worse=attributes.recode(self.worse, self.attributes),
            better_numbers=self.better_numbers[:, numeric_indices],
            worse_numbers=self.worse_numbers[:, numeric_indices],
        )

    @property
    def is_informative(self) -> np.ndarray:
        """Whether the two outcomes of each comparison differ."""
        return (self.better != self.worse).any(axis=1) | (self.better_numbers != self.worse_numbers).any(axis=1)

    @property
    def gains(self) -> np.ndarray:
        """Shape (comparison_count, numeric_attribute_count). The differences, positive where `better` is better."""
        return (self.better_numbers - self.worse_numbers) * self.attributes.signs

    def __len__(self) -> int:
        return len(self.better)

    def __repr__(self) -> str:
        attribute_count = len(self.attributes) + len(self.attributes.numeric)
        set_aside_count = sum(len(entry.lines) for entry in self.set_aside)
        suffix = f", {set_aside_count:,} set aside" if set_aside_count else ""
        return f"<Comparisons: {len(self):,} rows, {attribute_count} attributes{suffix}>"


def require_comparisons(data: object) -> None:
    """Raise an `InputError` unless `data` is a `Comparisons`."""
    if not isinstance(data, Comparisons):
        advice = "pass what read_comparisons or Comparisons.from_dict returns"
        raise InputError(f"expected Comparisons, not {type(data).__name__}; {advice}")


def simplify_number(number: float) -> int | float:
    """Return a whole number as an int, so that it prints as 54 and not as 54.0."""
    return int(number) if float(number).is_integer() and abs(number) < _MAX_EXACT_INTEGER else float(number)


def _list_task_fields(rows: Comparisons | OptOuts) -> dict[str, list[Any]]:
    """Return the JSON values of the weights, and of the respondents and counts if there are any."""
    columns: dict[str, list[Any]] = {"weight": list(map(simplify_number, rows.weights.tolist()))}
    if rows.respondents is not None:
        columns["respondent"] = list(map(str, rows.respondents.tolist()))
    if rows.counts is not None:
        columns["count"] = list(map(simplify_number, rows.counts.tolist()))
    return columns


def _list_opt_outs(opt_outs: OptOuts) -> list[dict[str, Any]]:
    columns = _list_task_fields(opt_outs)
    entries: dict[int, dict[str, Any]] = {}
    for index, task in enumerate(opt_outs.tasks.tolist()):
        if task not in entries:
            entries[task] = {"alternatives": [], **{key: values[index] for key, values in columns.items()}}
        entries[task]["alternatives"].append(opt_outs.get_outcome(index))
    return list(entries.values())
