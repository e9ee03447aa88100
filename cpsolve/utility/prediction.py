"""Prediction of which of two outcomes is preferred, and of what the prediction rests on."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, overload

import numpy as np

from cpsolve.errors import InputError, add_error_location
from cpsolve.model import Attributes, Comparisons, ConditionalPreferenceTable, CPNet, Outcome
from cpsolve.model.notation import format_outcome
from cpsolve.model.validation import validate_list
from cpsolve.reasoning.dominance import FAILS, HOLDS, UNDECIDED, get_engine
from cpsolve.runtime.deadline import Deadline
from cpsolve.utility.completion import Completion, fit_completion
from cpsolve.utility.margins import compute_accuracy, compute_margins

_ENTAILED_BY_VERDICT = {HOLDS: True, FAILS: False, UNDECIDED: None}
_JUSTIFICATIONS = {
    True: "The net entails this.",
    False: "Only the completion says so: the net leaves this pair open.",
    None: "The completion says so; whether the net entails it was not decided in time.",
}
_UNOBSERVED_JUSTIFICATION = "This is a guess: it rests on a table row that had no data (marked '# no data' in the net)."


@dataclass(frozen=True)
class Prediction:
    """The predicted order of one pair. A net without a completion predicts only what it entails.

    Attributes:
        first: The first outcome.
        second: The second outcome.
        prefers_first: Whether the first outcome is preferred, or None if neither is.
        entailed: Whether the preferred outcome dominates the other, or None if the time limit left that open.
        margin: The utility of the first outcome minus that of the second, or None without a completion.
        unobserved: Whether the prediction rests on a CPT row for which the learner had no data.
    """

    first: dict[str, Any]
    second: dict[str, Any]
    prefers_first: bool | None
    entailed: bool | None
    margin: float | None
    unobserved: bool = False

    @property
    def preferred(self) -> dict[str, Any] | None:
        """The preferred outcome, or None if neither is."""
        if self.prefers_first is None:
            return None
        return self.first if self.prefers_first else self.second

    def to_dict(self) -> dict[str, Any]:
        """Return the document that `--json` prints."""
        return {**vars(self), "preferred": self.preferred}

    def __str__(self) -> str:
        if self.preferred is not None:
            side = "first" if self.prefers_first else "second"
            justification = _UNOBSERVED_JUSTIFICATION if self.unobserved else _JUSTIFICATIONS[self.entailed]
            return f"The {side} is preferred: {format_outcome(self.preferred)}\n{justification}"
        if self.margin is not None or self.first == self.second:
            text = "Neither is preferred: their utilities are equal."
            return f"{text}\n{_UNOBSERVED_JUSTIFICATION}" if self.unobserved else text
        state = "leaves this pair open" if self.entailed is False else "was not shown in time to order this pair"
        return f"No prediction: the net {state}, and it has no completion. Fit one to data."


@dataclass(frozen=True, eq=False)
class Predictions:
    """The predictions for many pairs, as arrays. Indexing and iteration give a `Prediction` for each pair.

    Attributes:
        pairs: The pairs, with the first outcome as `better`.
        sides: 1 where the first outcome is preferred, -1 where the second is, and 0 where neither is.
        verdicts: 1 where the net entails the prediction, 0 where it does not, and -1 where that is undecided.
        margins: The utility of the first outcome minus that of the second, or None without a completion.
        unobserved: Where the prediction rests on a CPT row for which the learner had no data.
    """

    pairs: Comparisons
    sides: np.ndarray
    verdicts: np.ndarray
    margins: np.ndarray | None
    unobserved: np.ndarray

    @property
    def entailed(self) -> np.ndarray:
        """Where the net is proved to entail the prediction."""
        return self.verdicts == HOLDS

    @property
    def accuracy(self) -> float | None:
        """The share of weight predicted as labeled. No prediction counts half, and equal outcomes do not count."""
        return compute_accuracy(self.sides, self.pairs) if self.pairs.is_informative.any() else None

    def to_dict(self) -> dict[str, Any]:
        """Return the document that `--json` prints."""
        return {
            "accuracy": self.accuracy,
            "prefers_first": [side > 0 if side else None for side in self.sides.tolist()],
            "entailed": [_ENTAILED_BY_VERDICT[verdict] for verdict in self.verdicts.tolist()],
            "margins": None if self.margins is None else self.margins.tolist(),
            "unobserved": self.unobserved.tolist(),
        }

    def __len__(self) -> int:
        return len(self.sides)

    @overload
    def __getitem__(self, index: int) -> Prediction: ...
    @overload
    def __getitem__(self, index: slice) -> Predictions: ...
    def __getitem__(self, index: int | slice) -> Prediction | Predictions:
        if isinstance(index, slice):
            margins = None if self.margins is None else self.margins[index]
            pairs = self.pairs.subset(index)
            return Predictions(pairs, self.sides[index], self.verdicts[index], margins, self.unobserved[index])
        return Prediction(
            *self.pairs.pair(index),
            prefers_first=bool(self.sides[index] > 0) if self.sides[index] else None,
            entailed=_ENTAILED_BY_VERDICT[self.verdicts[index]],
            margin=None if self.margins is None else float(self.margins[index]),
            unobserved=bool(self.unobserved[index]),
        )

    def __iter__(self) -> Iterator[Prediction]:
        return map(self.__getitem__, range(len(self)))

    def __str__(self) -> str:
        if self.accuracy is None:
            return "There are no pairs of different outcomes."
        is_informative = self.pairs.is_informative
        is_predicted = self.sides != 0
        is_supported = is_predicted & ~self.unobserved
        groups = {
            "entailed by the net": is_supported & self.entailed,
            "by the completion alone": is_supported & (self.verdicts == FAILS),
            "by the completion, with entailment not decided in time": is_supported & (self.verdicts == UNDECIDED),
            "guessed from table rows that had no data": is_predicted & self.unobserved,
        }
        lines = [f"Accuracy: {self.accuracy:.1%} of {is_informative.sum():,} rows"]
        for description, is_member in groups.items():
            if is_member.any():
                accuracy = compute_accuracy(self.sides[is_member], self.pairs.subset(is_member))
                lines.append(f"  {is_member.sum():,} {description}, {accuracy:.1%} of them right")
        if unpredicted_count := np.count_nonzero(is_informative & ~is_predicted):
            reason = "; the net has no completion" if self.margins is None else ""
            lines.append(f"  {unpredicted_count:,} not predicted{reason}")
        if not is_informative.all():
            lines.append(f"Set aside, since both outcomes are equal: {np.count_nonzero(~is_informative):,}")
        return "\n".join(lines)


type _Pairs = Comparisons | Sequence[Sequence[Outcome]]


@overload
def predict(
    net: CPNet | Completion, first: Outcome, second: Outcome, *, time_limit: float | None = 60
) -> Prediction: ...
@overload
def predict(net: CPNet | Completion, first: _Pairs, *, time_limit: float | None = 60) -> Predictions: ...
def predict(
    net: CPNet | Completion, first: Outcome | _Pairs, second: Outcome | None = None, *, time_limit: float | None = 60
) -> Prediction | Predictions:
    """Predict one pair, as `predict(net, a, b)`, or many, as `predict(net, data)` or `predict(net, [(a, b), ...])`.

    Args:
        net: A `Completion`, or an acyclic net with or without one.
        first: The first outcome, or comparisons, or a list of pairs of outcomes.
        second: The second outcome of a single pair.
        time_limit: Seconds for deciding which predictions the net entails. None means no limit.

    Returns:
        A `Prediction` for a single pair, and otherwise `Predictions`.

    Raises:
        InputError: If an outcome is incomplete or invalid, or the outcomes of a pair differ in a context attribute.

    Example:
        >>> net = CPNet.from_rules({"x1": [0, 1], "x2": [0, 1]}, [("x1", {}, [1, 0]), ("x2", {}, [1, 0])])
        >>> completion = fit_completion(net, Comparisons.from_arrays([[0, 1]], [[1, 0]]))
        >>> print(predict(completion, {"x1": 1, "x2": 0}, {"x1": 0, "x2": 1}))
        The second is preferred: x1=0, x2=1
        Only the completion says so: the net leaves this pair open.
    """
    deadline = Deadline(time_limit)
    is_fitted = isinstance(net, Completion) or getattr(net, "completion", None) is not None
    if not isinstance(net, Completion):
        # Even an unfitted completion tells in which direction the net could order a pair.
        net = Completion(net) if is_fitted else fit_completion(net)
    attributes = net.net.attributes
    if second is not None:
        return _predict_pairs(net.net, _encode_pairs(attributes, [(first, second)]), deadline, is_fitted=is_fitted)[0]
    if isinstance(first, Mapping):
        raise InputError("predict needs two outcomes, a list of pairs, or comparisons")
    pairs = first.align_to(attributes) if isinstance(first, Comparisons) else _encode_pairs(attributes, first)
    return _predict_pairs(net.net, pairs, deadline, is_fitted=is_fitted)


def _predict_pairs(net: CPNet, pairs: Comparisons, deadline: Deadline, *, is_fitted: bool) -> Predictions:
    margins = compute_margins(net, pairs)
    sides = np.sign(margins).astype(np.int8)
    prefers_first = sides[:, None] >= 0
    winners = np.where(prefers_first, pairs.better, pairs.worse)
    losers = np.where(prefers_first, pairs.worse, pairs.better)
    gains = np.where(prefers_first, pairs.gains, -pairs.gains)
    verdicts = get_engine(net).check_pairs(winners, losers, deadline, gains=gains)
    unobserved = _find_unobserved_dependencies(net, winners, losers, verdicts == HOLDS, deadline)
    if is_fitted:
        return Predictions(pairs, sides, verdicts, margins, unobserved)
    return Predictions(pairs, sides * (verdicts == HOLDS), verdicts, None, unobserved & (verdicts == HOLDS))


def _find_unobserved_dependencies(
    net: CPNet, winners: np.ndarray, losers: np.ndarray, is_entailed: np.ndarray, deadline: Deadline
) -> np.ndarray:
    """Return whether the prediction for each pair rests on a CPT row with no data.

    An entailed prediction does if the net without those rows no longer entails it. Any other does if an attribute
    that differs has such a row in either outcome.
    """
    depends = np.zeros(len(winners), bool)
    if all(table.unobserved is None for table in net.tables):
        return depends
    differs = winners != losers
    observed_tables = list(net.tables)
    for attribute, table in enumerate(net.tables):
        if table.unobserved is not None:
            row_indices = table.find_row_indices(np.stack([winners, losers]))
            depends |= differs[:, attribute] & table.unobserved.ravel()[row_indices].any(axis=0)
            observed_prefers = table.prefers & ~table.unobserved[..., None, None]
            observed_tables[attribute] = ConditionalPreferenceTable(table.parents, observed_prefers)
    indices = np.flatnonzero(is_entailed & differs.any(axis=1))
    observed_net = CPNet(net.attributes, observed_tables)
    verdicts = get_engine(observed_net).check_pairs(winners[indices], losers[indices], deadline)
    depends[indices] = np.where(verdicts == UNDECIDED, depends[indices], verdicts == FAILS)
    return depends


def _encode_pairs(attributes: Attributes, pairs: object) -> Comparisons:
    pair_list = validate_list(pairs, "the pairs")
    context_attributes = sorted(map(attributes.get_index, attributes.context))
    codes: list[list[int]] = []
    numbers: list[list[float]] = []
    for number, pair in enumerate(pair_list, 1):
        with add_error_location(f"pair {number}" if len(pair_list) > 1 else "the pair"):
            outcomes = validate_list(pair, "a pair")
            if len(outcomes) != 2:
                raise InputError(f"a pair has two outcomes, not {len(outcomes)}")
            first_codes, second_codes = map(attributes.encode, outcomes)
            for attribute in context_attributes:
                if first_codes[attribute] != second_codes[attribute]:
                    name = attributes.names[attribute]
                    raise InputError(f"the context {name!r} differs, so the outcomes cannot be compared")
            codes += first_codes, second_codes
            numbers += map(attributes.encode_numbers, outcomes)
    return Comparisons.from_codes(
        attributes, codes[::2], codes[1::2], better_numbers=numbers[::2], worse_numbers=numbers[1::2]
    )
