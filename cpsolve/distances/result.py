"""The distance between two nets, with its method and uncertainty."""

from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Any

MAX_INTERVAL_WIDTH = 0.2


class DistanceMethod(StrEnum):
    """The values of the `method` option."""

    AUTO = "auto"
    EXACT = "exact"
    SAMPLED = "sampled"
    ICPD = "icpd"
    NEURAL = "neural"


@dataclass(frozen=True)
class Distance:
    """The result of `distance`. `float(result)` is its value.

    Attributes:
        value: The distance, from 0 to 1.
        method: The method that computed it; never "auto".
        p: The penalty of a pair that only one net orders.
        interval: `(value, value)` if exact, a 95% confidence interval if sampled, and otherwise None.
        alike: If exact, the number of pairs of outcomes that both nets order in the same direction. All three counts
            are None if one has more than 4,300 digits.
        inverse: If exact, the number that they order in opposite directions.
        one_only: If exact, the number that exactly one net orders.
        samples: If sampled, the number of pairs that the estimate is based on.
        undecided: If sampled, the number of those pairs whose query is undecided. They widen the interval.

    Example:
        >>> from cpsolve import distance, parse_net
        >>> print(distance(parse_net("tea: black > green"), parse_net("tea: green > black")))
        distance 1 (exact)
        pairs of outcomes: 0 ordered alike, 1 inversely, 0 by one net only
    """

    value: float
    method: DistanceMethod
    p: float
    interval: tuple[float, float] | None = None
    alike: int | None = None
    inverse: int | None = None
    one_only: int | None = None
    samples: int | None = None
    undecided: int | None = None

    @property
    def is_vague(self) -> bool:
        """Whether the interval is wider than 0.2, because too few pairs were sampled or decided."""
        return self.interval is not None and self.interval[1] - self.interval[0] > MAX_INTERVAL_WIDTH

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON-compatible document that `cpsolve distance --json` prints."""
        return asdict(self)

    def __float__(self) -> float:
        return self.value

    def __str__(self) -> str:
        return f"distance {self.value:.4g} ({self.method})\n{self._format_details()}"

    def _format_details(self) -> str:
        if self.method is DistanceMethod.EXACT:
            if self.alike is None:
                return "the pairs of outcomes are too many to print"
            counts = f"{self.alike:,} ordered alike, {self.inverse:,} inversely, {self.one_only:,} by one net only"
            return f"pairs of outcomes: {counts}"
        if self.interval is None:
            return "an approximation, with no bound on its error"
        text = f"95% interval {self.interval[0]:.4f} to {self.interval[1]:.4f}, from {self.samples:,} pairs"
        return f"{text}; {self.undecided:,} were left undecided, and widen it" if self.undecided else text
