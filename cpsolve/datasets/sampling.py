"""Sampling of dominance queries and of entailed comparisons for a given net."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cpsolve.datasets.seeds import RandomStream, create_rng
from cpsolve.errors import InputError, LimitError, reject_unknown_options
from cpsolve.model import Comparisons, CPNet, Outcome
from cpsolve.model.net import require_net
from cpsolve.model.validation import validate_count, validate_number
lazy from cpsolve.reasoning.dominance import get_engine

type FlipChooser = Callable[[np.ndarray, np.ndarray], np.ndarray]

MAX_SYNTHETIC_CELLS = 2**28
MAX_FLIPS = 1_000

_BATCH_CELLS = 2**21
_EXTRA_WALKS_PER_BATCH = 1_000
_MAX_EMPTY_BATCHES = 20


class CodedPairs(NamedTuple):
    """Pairs of outcomes, as two arrays of value codes with shape (pair_count, attribute_count)."""

    better: np.ndarray
    worse: np.ndarray

    def reverse_where(self, is_reversed: np.ndarray) -> CodedPairs:
        """Exchange the two outcomes of the pairs that the mask `is_reversed`, of shape (pair_count,), selects."""
        mask = is_reversed[:, None]
        return CodedPairs(np.where(mask, self.worse, self.better), np.where(mask, self.better, self.worse))


@reject_unknown_options
def random_queries(
    net: CPNet, count: int, differing: int | None = None, seed: int = 0
) -> list[tuple[Outcome, Outcome]]:
    """Sample uniform pairs of distinct outcomes, as queries for `dominates`.

    Args:
        net: A net with no numeric attribute. Only its attributes are used.
        count: The number of pairs.
        differing: The exact number of attributes in which the outcomes of a pair differ, or None for any number.
            Context attributes never differ.
        seed: A non-negative integer that determines the result.

    Returns:
        A list of `count` pairs of outcomes.

    Raises:
        InputError: A parameter is out of range, or `net` has a numeric attribute or no attribute that can change.
        LimitError: `count` times the number of attributes exceeds 2**28.

    Example:
        >>> from cpsolve import random_nets
        >>> [(first, second)] = random_queries(random_nets(4, 1)[0], 1, differing=2)
        >>> sum(first[name] != second[name] for name in first)
        2
    """
    _require_samplable(net, count)
    rng = create_rng(seed, RandomStream.PAIRS)
    attributes = net.attributes
    domain_sizes = np.array(attributes.sizes)
    flippable = np.array(attributes.flippable)
    if differing is not None and validate_count(differing, "differing", 1) > len(flippable):
        raise InputError(
            f"differing is {differing}, but two outcomes can differ in at most {len(flippable)} attributes"
        )
    min_shift = 0 if differing is None else 1
    queries: list[tuple[Outcome, Outcome]] = []
    while len(queries) < count:
        first = rng.integers(domain_sizes)
        shifted_attributes = rng.permutation(flippable)[:differing]
        shifts = np.zeros(len(domain_sizes), np.int64)
        shifts[shifted_attributes] = rng.integers(min_shift, domain_sizes[shifted_attributes])
        if shifts.any():
            queries.append((attributes.decode(first), attributes.decode((first + shifts) % domain_sizes)))
    return queries


@reject_unknown_options
def random_comparisons(net: CPNet, count: int, noise: float = 0.0, max_flips: int = 3, seed: int = 0) -> Comparisons:
    """Sample comparisons that `net` entails, and reverse some of them as noise.

    Each comparison joins the two ends of a random walk of improving flips from a uniform outcome.

    Args:
        net: A net with no numeric attribute.
        count: The number of comparisons.
        noise: The probability that a comparison is reversed.
        max_flips: The length of a walk is uniform from 1 to `max_flips`, at most 1,000. 1 gives swaps.
        seed: A non-negative integer that determines the result.

    Returns:
        `count` comparisons over the attributes of `net`.

    Raises:
        InputError: A parameter is out of range, or `net` has a numeric attribute or orders almost no outcomes.
        LimitError: `max_flips` exceeds its limit, or `count` times the number of attributes exceeds 2**28.

    Example:
        >>> from cpsolve import random_nets
        >>> len(random_comparisons(random_nets(4, 1)[0], 50, noise=0.1))
        50
    """
    _require_samplable(net, count)
    rng = create_rng(seed, RandomStream.COMPARISONS)
    noise = validate_number(noise, "noise")
    if not 0 <= noise <= 1:
        raise InputError(f"noise must be a probability from 0 to 1, not {noise:g}")
    if validate_count(max_flips, "max_flips", 1) > MAX_FLIPS:
        raise LimitError(f"max_flips is {max_flips:,}; the limit is {MAX_FLIPS:,}")
    pairs = _sample_walks_in_batches(rng, net, count, max_flips)
    return Comparisons.from_codes(net.attributes, *pairs.reverse_where(rng.random(count) < noise))


def walk_improving_flips(net: CPNet, starts: np.ndarray, lengths: np.ndarray, choose_flips: FlipChooser) -> CodedPairs:
    """Run random walks of improving flips, and return (end, start) for each walk that ends away from its start.

    Args:
        net: The net that defines the flips, and so entails every returned pair.
        starts: Shape (walk_count, attribute_count). The coded first outcome of each walk.
        lengths: Shape (walk_count,). A walk stops earlier if no flip improves its outcome.
        choose_flips: Called once for each step with the indices of the walks that move and their improving flips, a
            mask of shape (len(indices), sum(domain_sizes)) over the values of all attributes. Returns one true column
            for each row.
    """
    domain_sizes = net.attributes.sizes
    flip_attributes = np.repeat(range(len(domain_sizes)), domain_sizes)
    flip_values = np.concatenate([np.arange(domain_size) for domain_size in domain_sizes])
    engine = get_engine(net)
    ends = starts.copy()
    active = np.arange(len(starts))
    for step in range(lengths.max(initial=0)):
        active = active[lengths[active] > step]
        outcomes = np.asfortranarray(ends[active])
        is_improving = np.hstack([engine.mask_flips(outcomes, attribute) for attribute in range(len(domain_sizes))])
        can_move = is_improving.any(axis=1)
        active = active[can_move]
        if not len(active):
            break
        flips = choose_flips(active, is_improving[can_move])
        ends[active, flip_attributes[flips]] = flip_values[flips]
    has_moved = (ends != starts).any(axis=1)
    return CodedPairs(ends[has_moved], starts[has_moved])


def _sample_walks_in_batches(rng: np.random.Generator, net: CPNet, count: int, max_flips: int) -> CodedPairs:
    """Sample exactly `count` entailed pairs, with bounded memory for each batch of walks."""
    attributes = net.attributes
    value_count = sum(attributes.sizes)

    def choose_flips(_: np.ndarray, is_improving: np.ndarray) -> np.ndarray:
        return np.where(is_improving, rng.random(is_improving.shape, np.float32), -1).argmax(axis=1)

    better, worse = np.empty((2, count, len(attributes)), attributes.dtype)
    pair_count = 0
    batch_count = 0
    while pair_count < count:
        if pair_count == 0 and batch_count == _MAX_EMPTY_BATCHES:
            raise InputError("net orders too few outcomes to sample comparisons from")
        missing_count = count - pair_count
        walk_count = min(2 * missing_count + _EXTRA_WALKS_PER_BATCH, _BATCH_CELLS // value_count + 1)
        starts = rng.integers(attributes.sizes, size=(walk_count, len(attributes))).astype(attributes.dtype)
        lengths = rng.integers(1, max_flips + 1, walk_count)
        batch = walk_improving_flips(net, starts, lengths, choose_flips)
        destination = slice(pair_count, pair_count + len(batch.better))
        better[destination] = batch.better[:missing_count]
        worse[destination] = batch.worse[:missing_count]
        pair_count += len(batch.better)
        batch_count += 1
    return CodedPairs(better, worse)


def _require_samplable(net: CPNet, count: int) -> None:
    require_net(net)
    if net.attributes.numeric:
        raise InputError(
            f"net has the numeric attribute {next(iter(net.attributes.numeric))!r}, which cannot be sampled"
        )
    if not net.attributes.flippable:
        raise InputError("net must have an attribute that has at least two values and is not a context attribute")
    max_count = MAX_SYNTHETIC_CELLS // len(net.attributes)
    if validate_count(count, "count") > max_count:
        raise LimitError(f"count is {count:,}; the limit for this net is {max_count:,} pairs of outcomes")
