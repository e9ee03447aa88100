"""Evaluation of a net on comparisons."""

import math
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from cpsolve.model import Comparisons, CPNet, Semantics
from cpsolve.model.comparisons import require_comparisons, simplify_number
from cpsolve.model.net import require_net
from cpsolve.model.validation import validate_choice
from cpsolve.reasoning.consistency import is_consistent
from cpsolve.reasoning.dominance import FAILS, HOLDS, UNDECIDED, get_engine
from cpsolve.reasoning.feedback_set import find_feedback_set
from cpsolve.runtime.deadline import Deadline

# The limit on the search for the strong cost when a result is only printed or serialized.
_SUMMARY_TIMEOUT_SECONDS = 2.0
_FORWARD_TIME_FRACTION = 0.5


class Cost(NamedTuple):
    """The cost of a net under one semantics.

    Attributes:
        value: The total weight of the `violated` comparisons.
        lower_bound: A proved lower bound on the minimum cost.
        violated: The indices of comparisons without which the net fits the rest.
    """

    value: float
    lower_bound: float
    violated: list[int]

    @property
    def exact(self) -> bool:
        """Whether `value` is proved to be the minimum."""
        return self.value == self.lower_bound


class Costs(Mapping[str, float]):
    """The cost of a net by semantics name, in the weights of the comparisons.

    The strong cost needs a search, which runs when that cost is first read, in the time that `check` left unused.
    Reading a cost that is only an upper bound gives a warning.
    """

    def __init__(self, net: CPNet, comparisons: Comparisons, known_costs: dict[str, Cost], timeout: float) -> None:
        self._net = net
        self._comparisons = comparisons
        self._known_costs = known_costs
        self._max_timeout = timeout
        self._last_timeout = -math.inf  # Of the last search for the strong cost.

    def detail(self, semantics: str, seconds: float = math.inf) -> Cost:
        """Return a cost with its lower bound and its violated comparisons.

        Args:
            semantics: "implicative", "weak" or "strong".
            seconds: A further limit on the search for the strong cost.

        Returns:
            The cost, which is `exact` unless a limit ended a search.

        Raises:
            InputError: `semantics` is unknown.

        Example:
            >>> net = CPNet.from_rules({"x1": [0, 1]}, [("x1", {}, [1, 0])])
            >>> check(net, Comparisons.from_arrays([[1], [0]], [[0], [1]])).costs.detail("strong")
            Cost(value=1, lower_bound=1, violated=[1])
        """
        chosen = validate_choice(semantics, Semantics, "semantics")
        timeout = min(seconds, self._max_timeout)
        is_exact = chosen in self._known_costs and self._known_costs[chosen].exact
        if chosen is Semantics.STRONG and not is_exact and timeout > self._last_timeout:
            self._known_costs[chosen] = _compute_strong_cost(self._net, self._comparisons, Deadline(timeout))
            self._last_timeout = timeout
        return self._known_costs[chosen]

    def __getitem__(self, semantics: str) -> float:
        if semantics not in self:
            raise KeyError(semantics)
        cost = self.detail(semantics)
        if not cost.exact:
            warnings.warn(f"a limit ended the search, so the {semantics} cost is {_format_cost(cost)}", stacklevel=2)
        return cost.value

    def __contains__(self, semantics: object) -> bool:
        return semantics in list(self)

    def __iter__(self) -> Iterator[str]:
        return map(str, Semantics)

    def __len__(self) -> int:
        return len(Semantics)

    def __repr__(self) -> str:
        entries = (
            f"{name!r}: {self._known_costs[name].value if name in self._known_costs else '...'}" for name in self
        )
        return "{" + ", ".join(entries) + "}"


@dataclass(frozen=True)
class Check:
    """The result of `check`. The lists hold 0-based comparison indices, and count a false (x, y) as a true (y, x).

    Attributes:
        entailed: The comparisons whose better outcome dominates the worse one.
        contradicted: Those whose worse outcome dominates the better one. Only an inconsistent net also entails them.
        undecided: Those that are in neither list.
        equal: Those whose outcomes are equal. They are in no other list.
        timed_out: Those with a query that the time or memory limit ended.
        costs: The minimum weight of comparisons to remove so that the net fits the rest, by semantics.
    """

    entailed: list[int]
    contradicted: list[int]
    undecided: list[int]
    equal: list[int]
    timed_out: list[int]
    costs: Costs

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON form, in which an infinite cost is None. The strong cost gets at most two more seconds."""
        costs = {name: self.costs.detail(name, _SUMMARY_TIMEOUT_SECONDS) for name in self.costs}
        return {
            "entailed": self.entailed,
            "contradicted": self.contradicted,
            "undecided": self.undecided,
            "equal": self.equal,
            "timed_out": self.timed_out,
            "costs": {name: _replace_infinity(cost.value) for name, cost in costs.items()},
            "lower_bounds": {name: _replace_infinity(cost.lower_bound) for name, cost in costs.items()},
            "exact": {name: cost.exact for name, cost in costs.items()},
        }

    def format_counts(self) -> str:
        """Return the numbers of comparisons in each list as text, without the costs."""
        total = len({*self.entailed, *self.contradicted}) + len(self.undecided)
        noun = "comparison" if total == 1 else "comparisons"
        lines = [
            f"{total:,} {noun}: {len(self.entailed):,} entailed, {len(self.undecided):,} undecided, "
            f"{len(self.contradicted):,} contradicted"
        ]
        if self.equal:
            lines.append(f"Set aside, since both outcomes are equal: {len(self.equal):,}")
        if self.timed_out:
            lines.append(f"Not settled within the limits of time and memory: {len(self.timed_out):,}")
        return "\n".join(lines)

    def __str__(self) -> str:
        lines = [self.format_counts(), "Cost, the least weight of rows to drop so that the net fits the rest:"]
        for name in self.costs:
            lines.append(f"  {name:<12}{_format_cost(self.costs.detail(name, _SUMMARY_TIMEOUT_SECONDS))}")
        return "\n".join(lines)


def check(net: CPNet, data: Comparisons, time_limit: float | None = 60) -> Check:
    """Classify each comparison as entailed, contradicted or undecided, and compute the cost under each semantics.

    Args:
        net: The net.
        data: The comparisons. Their attributes and values are matched to the net's by name.
        time_limit: The limit in seconds, or None for no limit. At the limit, the unfinished comparisons are listed in
            `timed_out` and the costs are upper bounds.

    Returns:
        The indices of the comparisons of each kind, and the costs.

    Raises:
        InputError: The attributes of `data` do not match those of `net`, or `time_limit` is negative.

    Example:
        >>> net = CPNet.from_rules({"x1": [0, 1], "x2": [0, 1]}, [("x1", {}, [1, 0]), ("x2", {}, [1, 0])])
        >>> result = check(net, Comparisons.from_arrays([[1, 1], [1, 0], [0, 0]], [[0, 0], [0, 1], [0, 1]]))
        >>> result.entailed, result.undecided, result.contradicted, dict(result.costs)
        ([0], [1], [2], {'implicative': 2, 'weak': 1, 'strong': 1})
    """
    require_net(net)
    require_comparisons(data)
    deadline = Deadline(time_limit)
    data = data.align_to(net.attributes)
    indices, oriented = _orient_informative(data)
    forward, backward = _check_both_directions(net, oriented, deadline)

    def build_cost(may_be_violated: np.ndarray, is_violated: np.ndarray) -> Cost:
        upper_bound = simplify_number(oriented.weights[may_be_violated].sum())
        lower_bound = simplify_number(oriented.weights[is_violated].sum())
        return Cost(upper_bound, lower_bound, indices[may_be_violated].tolist())

    labels = data.labels[indices]
    known_costs: dict[str, Cost] = {
        Semantics.IMPLICATIVE: build_cost(
            np.where(labels, forward != HOLDS, backward != FAILS), np.where(labels, forward == FAILS, backward == HOLDS)
        ),
        Semantics.WEAK: build_cost(backward != FAILS, backward == HOLDS),
    }
    return Check(
        entailed=indices[forward == HOLDS].tolist(),
        contradicted=indices[backward == HOLDS].tolist(),
        undecided=indices[(forward != HOLDS) & (backward != HOLDS)].tolist(),
        equal=np.delete(np.arange(len(data)), indices).tolist(),
        timed_out=indices[(forward == UNDECIDED) | (backward == UNDECIDED)].tolist(),
        costs=Costs(net, data, known_costs, deadline.remaining),
    )


def _orient_informative(comparisons: Comparisons) -> tuple[np.ndarray, Comparisons]:
    """Return the indices of the comparisons with different outcomes, and those comparisons with true labels."""
    indices = np.flatnonzero(comparisons.is_informative)
    informative = comparisons if len(indices) == len(comparisons) else comparisons.subset(indices)
    return indices, informative.orient_labels()


def _check_both_directions(net: CPNet, comparisons: Comparisons, deadline: Deadline) -> tuple[np.ndarray, np.ndarray]:
    """Return the verdicts on "better dominates worse" and on "worse dominates better"."""
    engine = get_engine(net)
    better = comparisons.better
    worse = comparisons.worse
    gains = comparisons.gains
    is_asymmetric = engine.has_acyclic_single_flips
    forward = engine.check_pairs(better, worse, deadline.take_fraction(_FORWARD_TIME_FRACTION), gains=gains)
    backward = np.full(len(comparisons), FAILS, np.int8)
    pending = forward != HOLDS if is_asymmetric else np.ones(len(comparisons), bool)
    backward[pending] = engine.check_pairs(worse[pending], better[pending], deadline, gains=-gains[pending])
    if is_asymmetric:
        forward[backward == HOLDS] = FAILS
    pending = forward == UNDECIDED
    forward[pending] = engine.check_pairs(better[pending], worse[pending], deadline, gains=gains[pending])
    return forward, backward


def _compute_strong_cost(net: CPNet, comparisons: Comparisons, deadline: Deadline) -> Cost:
    """Return the strong cost. It is infinite for an inconsistent net, whose cycle no removal can break."""
    consistency = is_consistent(net, deadline.remaining)
    if not consistency.holds:
        return Cost(math.inf, 0 if consistency.holds is None else math.inf, [])
    indices, oriented = _orient_informative(comparisons)
    removed, lower_bound = find_feedback_set(net, oriented, deadline)
    cost = simplify_number(oriented.weights[removed].sum())
    return Cost(cost, simplify_number(lower_bound), indices[removed].tolist())


def _replace_infinity(number: float) -> float | None:
    return number if math.isfinite(number) else None


def _format_cost(cost: Cost) -> str:
    if math.isinf(cost.value):
        return "infinite: the net is inconsistent" if cost.exact else "unknown: the net may be inconsistent"
    if cost.exact:
        return f"{cost.value:,.12g}"
    return f"at most {cost.value:,.12g}, and at least {cost.lower_bound:,.12g}"
