"""Validation of a distance request, selection of its method, and dispatch to that method."""

import itertools
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from cpsolve.distances.batch_options import BatchKeywords
from cpsolve.distances.exact import count_ordered_pairs, find_components
from cpsolve.distances.result import MAX_INTERVAL_WIDTH, Distance, DistanceMethod
from cpsolve.errors import InputError, LimitError, UndecidedError, add_error_location
from cpsolve.model import Attributes, CPNet
from cpsolve.model.net import require_net
from cpsolve.model.validation import validate_choice, validate_count, validate_number
from cpsolve.runtime.atomic_write import PathLike
from cpsolve.runtime.batch import Progress
from cpsolve.runtime.deadline import Deadline
lazy from cpsolve.distances.icpd import compute_icpd_matrix
lazy from cpsolve.distances.neural.model import load_probe_model
lazy from cpsolve.distances.sampled import PairSample, PairSampler

MAX_NETS = 10_000
NEURAL_ATTRIBUTE_COUNTS = range(2, 21)
DEFAULT_SAMPLES = 4000

# The thresholds of method="auto", on the outcomes of the largest component.
_MAX_ALWAYS_EXACT_OUTCOMES = 2**12  # Up to here an exact pair is cheaper than a sampled one, for any number of nets.
_MAX_AUTO_EXACT_OUTCOMES = 2**16
_MAX_AUTO_EXACT_WORK = 1e11  # 18 nets of 16 binary attributes, or 128 of 14.
_MIN_UNPRINTABLE_COUNT = 10**sys.int_info.default_max_str_digits  # Python refuses to convert it to or from text.


class DistanceMeasurement:
    """A validated request for the distances between nets. The parameters are those of `distance_matrix`.

    Attributes:
        method: The method that runs, with "auto" resolved.
        penalty: The validated `p`.
        labels: The name of each net in error messages; by default "net 1", "net 2", ...
    """

    def __init__(
        self,
        nets: Iterable[CPNet],
        method: str = "auto",
        p: float = 0.5,
        *,
        seed: int = 0,
        samples: int = DEFAULT_SAMPLES,
        time_limit: float | None = None,
        weights: PathLike | None = None,
        workers: int | None = None,
        scheduler: Any = None,
        progress: Progress | None = None,
        labels: Sequence[str] = (),
    ) -> None:
        self.method = validate_choice(method, DistanceMethod, "method")
        self.penalty = validate_number(p, "p")
        if not 0.5 <= self.penalty < 1:
            raise InputError(f"p must be at least 0.5 and less than 1, not {p!r}")
        if weights is not None and self.method is not DistanceMethod.NEURAL:
            raise InputError(f"weights requires method='neural', not method='{self.method}'")
        self._weights = weights
        self._seed = validate_count(seed, "seed")
        self._samples = validate_count(samples, "samples", 1)
        if workers is not None:
            workers = validate_count(workers, "workers", 1)
        self._batch = BatchKeywords(workers=workers, scheduler=scheduler, progress=progress)
        self._nets = _collect_nets(nets)
        self.labels = list(labels) or [f"net {number}" for number in range(1, len(self._nets) + 1)]
        self._deadline = None if time_limit is None else Deadline(time_limit)
        for net, label in zip(self._nets, self.labels):
            self._validate_net(net, label)
        if self._nets:
            self._align_nets(self._nets[0].attributes)
        if self.method is DistanceMethod.AUTO:
            self.method = _select_method(self._nets)
        if self._nets and self.method in (DistanceMethod.SAMPLED, DistanceMethod.NEURAL):
            # Their draws and rounding would otherwise depend on the order in which the first net is listed.
            self._align_nets(_sort_attributes(self._nets[0].attributes))

    def compute_pair(self) -> Distance:
        """Return the distance between the two nets of the request, with its counts or interval."""
        if self.method is DistanceMethod.EXACT:
            return self._compute_exact_pair()
        if self.method is not DistanceMethod.SAMPLED:
            return Distance(float(self.compute_matrix()[0, 1]), self.method, self.penalty)
        first, second = self._nets
        if first == second and first.is_acyclic:
            return Distance(0.0, self.method, self.penalty, (0.0, 0.0), samples=0, undecided=0)
        return self._estimate_pair(self._draw_sample(self._nets), 0, 1)

    def compute_matrix(self) -> np.ndarray:
        """Return the distance between each two nets, shape (net_count, net_count)."""
        if not self._nets:
            return np.zeros((0, 0))
        match self.method:
            case DistanceMethod.EXACT:
                return count_ordered_pairs(self._nets, self.labels, **self._batch).compute_distances(self.penalty)
            case DistanceMethod.ICPD:
                return compute_icpd_matrix(self._nets)
            case DistanceMethod.SAMPLED:
                return self._compute_sampled_matrix()
            case _:
                return load_probe_model(self._weights).compute_matrix(self._nets, self.penalty)

    def _validate_net(self, net: CPNet, label: str) -> None:
        with add_error_location(label):
            require_net(net)
        if net.attributes.numeric:
            name = next(iter(net.attributes.numeric))
            raise InputError(f"{label}: {name!r} is numeric, so the pairs of outcomes cannot be counted")
        reference = self._nets[0].attributes
        if net.attributes is not reference and net.attributes != reference:
            with add_error_location(f"{self.labels[0]} and {label}"):
                reference.require_equivalent(net.attributes)
        if self.method is DistanceMethod.NEURAL and (reason := _describe_neural_violation(net)):
            raise InputError(
                f"{label} {reason}, but method='neural' is validated only for complete acyclic nets of "
                f"{NEURAL_ATTRIBUTE_COUNTS[0]} to {NEURAL_ATTRIBUTE_COUNTS[-1]} binary attributes; "
                "use method='sampled' or method='exact'"
            )

    def _align_nets(self, attributes: Attributes) -> None:
        self._nets = [net if net.attributes is attributes else net.align_to(attributes) for net in self._nets]

    def _compute_exact_pair(self) -> Distance:
        counts = count_ordered_pairs(self._nets, self.labels, **self._batch)
        value = float(counts.compute_distances(self.penalty)[0, 1])
        alike, inverse, one_only = (int(matrix[0, 1]) for matrix in counts)
        if max(alike, inverse, one_only) >= _MIN_UNPRINTABLE_COUNT:
            return Distance(value, self.method, self.penalty, (value, value))
        return Distance(value, self.method, self.penalty, (value, value), alike, inverse, one_only)

    def _draw_sample(self, distinct_nets: Sequence[CPNet]) -> PairSample:
        for net, label in zip(self._nets, self.labels):
            if not net.is_acyclic:
                raise InputError(f"{label} is cyclic; use method='exact' or method='icpd'")
        return PairSampler(distinct_nets, self._samples, self._seed, self._deadline, self._batch).draw_sample()

    def _estimate_pair(self, sample: PairSample, first_net: int, second_net: int) -> Distance:
        value, interval, sample_count, undecided_count = sample.estimate_distance(first_net, second_net, self.penalty)
        return Distance(value, self.method, self.penalty, interval, samples=sample_count, undecided=undecided_count)

    def _compute_sampled_matrix(self) -> np.ndarray:
        distinct_nets: dict[CPNet, int] = {}
        distinct_indices = [distinct_nets.setdefault(net, len(distinct_nets)) for net in self._nets]
        sample = self._draw_sample(list(distinct_nets))
        distances = np.zeros((len(distinct_nets), len(distinct_nets)))
        for first, second in itertools.combinations(range(len(distinct_nets)), 2):
            estimate = self._estimate_pair(sample, first, second)
            if estimate.is_vague:
                first_label, second_label = (self.labels[distinct_indices.index(index)] for index in (first, second))
                raise UndecidedError(
                    f"the confidence interval of the distance between {first_label} and {second_label} is wider than "
                    f"{MAX_INTERVAL_WIDTH}; raise time_limit or samples, or use method='icpd'"
                )
            distances[first, second] = distances[second, first] = estimate.value
        return distances[np.ix_(distinct_indices, distinct_indices)]


def _collect_nets(nets: Iterable[CPNet]) -> list[CPNet]:
    if not isinstance(nets, Iterable) or isinstance(nets, Mapping):
        raise InputError(f"nets must be a list of nets, not {type(nets).__name__}")
    collected = list(itertools.islice(nets, MAX_NETS + 1))
    if len(collected) > MAX_NETS:
        raise LimitError(f"nets has more than {MAX_NETS:,} items, the limit for one matrix")
    return collected


def _sort_attributes(attributes: Attributes) -> Attributes:
    return Attributes({name: sorted(attributes[name]) for name in sorted(attributes)}, attributes.context)


def _select_method(nets: Sequence[CPNet]) -> DistanceMethod:
    """Resolve method="auto" for nets with equal `attributes`: exact if that is cheap or sampling is impossible."""
    if not nets or nets[0].attributes.outcome_count <= _MAX_ALWAYS_EXACT_OUTCOMES:
        return DistanceMethod.EXACT
    components = find_components(nets)
    outcome_count = max(component.outcome_count for component in components)
    if outcome_count <= _MAX_ALWAYS_EXACT_OUTCOMES or not all(net.is_acyclic for net in nets):
        return DistanceMethod.EXACT
    if outcome_count > _MAX_AUTO_EXACT_OUTCOMES:
        return DistanceMethod.SAMPLED
    work = sum(component.estimate_work(len(nets)) for component in components)
    return DistanceMethod.EXACT if work <= _MAX_AUTO_EXACT_WORK else DistanceMethod.SAMPLED


def _describe_neural_violation(net: CPNet) -> str | None:
    """Return why `net` is outside the range of the neural distance, or None if it is inside."""
    if len(net.attributes) not in NEURAL_ATTRIBUTE_COUNTS:
        return f"has {len(net.attributes)} attributes"
    if set(net.attributes.sizes) != {2}:
        return "is not binary"
    if net.attributes.context:
        return "has context attributes"
    if not net.is_complete:
        return "is partial"
    return None if net.is_acyclic else "is cyclic"
