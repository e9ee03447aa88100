"""Dominance queries on outcomes that are given as mappings from attribute names to values."""

from collections.abc import Iterable, Sequence
from enum import StrEnum
from functools import partial

import numpy as np

from cpsolve.errors import InputError, add_error_location
from cpsolve.model import Attributes, Comparisons, CPNet, Outcome
from cpsolve.model.net import require_net
from cpsolve.model.validation import validate_iterable
from cpsolve.reasoning.dominance import FAILS, HOLDS, UNDECIDED, get_engine
from cpsolve.reasoning.dominance.kernel_runner import PairSearchResult, preload_search_kernel
from cpsolve.reasoning.results import Dominance, OutcomeSequence
from cpsolve.runtime.deadline import Deadline

_TRUTH_VALUES = {HOLDS: True, FAILS: False, UNDECIDED: None}
_MIN_OUTCOMES_TO_PRELOAD_KERNEL = 2**8


class Relation(StrEnum):
    """The relation of one outcome to another. Only an inconsistent net can order two outcomes `BOTH` ways."""

    BETTER = "better"
    WORSE = "worse"
    INCOMPARABLE = "incomparable"
    EQUAL = "equal"
    BOTH = "both"
    UNDECIDED = "undecided"


def dominates(net: CPNet, better: Outcome, worse: Outcome, time_limit: float | None = 60) -> Dominance:
    """Decide whether a non-empty sequence of improving flips leads from `worse` to `better`.

    Args:
        net: The net, which may be partial or cyclic.
        better: A value for every attribute, by name.
        worse: Like `better`.
        time_limit: The limit in seconds, or None for no limit.

    Returns:
        The answer. Its `flips` is the proof, and its `holds` is None if a limit ended the search.

    Raises:
        InputError: An outcome lacks an attribute or has an unknown name, or `time_limit` is negative.

    Example:
        >>> net = CPNet.from_rules({"main": ["meat", "fish"], "wine": ["red", "white"]}, [
        ...     ("main", {}, ["meat", "fish"]),
        ...     ("wine", {"main": "meat"}, ["red", "white"]),
        ...     ("wine", {"main": "fish"}, ["white", "red"])])
        >>> print(dominates(net, {"main": "meat", "wine": "white"}, {"main": "fish", "wine": "red"}))
        Yes, it dominates. 2 improving flips:
          from  main=fish, wine=red
          flip  wine=white
          flip  main=meat
          to    main=meat, wine=white
    """
    require_net(net)
    return query_dominance(net, better, worse, Deadline(time_limit), preload_kernel=True)


def dominates_each(
    net: CPNet, pairs: Iterable[tuple[Outcome, Outcome]], time_limit: float | None = 60
) -> list[Dominance]:
    """Decide `dominates` for many pairs. Every pair gets a small search before any gets a larger one.

    Args:
        net: The net, which may be partial or cyclic.
        pairs: The queries, each as (better, worse).
        time_limit: The limit in seconds for all pairs together, or None for no limit.

    Returns:
        One answer for each pair, in order.

    Raises:
        InputError: An item of `pairs` is not a pair of valid outcomes, or `time_limit` is negative.

    Example:
        >>> net = CPNet.from_rules({"view": ["sea", "yard"]}, [("view", {}, ["sea", "yard"])])
        >>> sea, yard = {"view": "sea"}, {"view": "yard"}
        >>> [answer.holds for answer in dominates_each(net, [(sea, yard), (yard, sea)])]
        [True, False]
    """
    require_net(net)
    deadline = Deadline(time_limit)
    pair_list = validate_iterable(pairs, "the pairs")
    for index, pair in enumerate(pair_list):
        if not isinstance(pair, Sequence) or len(pair) != 2:
            raise InputError(f"item {index} must be a pair of outcomes: (better, worse)")
    comparisons = encode_pairs(net.attributes, [pair[0] for pair in pair_list], [pair[1] for pair in pair_list])
    return _query_comparisons(net, comparisons, deadline)


def compare_outcomes(net: CPNet, first: Outcome, second: Outcome, time_limit: float | None = 60) -> Relation:
    """Decide whether `first` is better than `second`, worse, incomparable or equal.

    Args:
        net: The net, which may be partial or cyclic.
        first: A value for every attribute, by name.
        second: Like `first`.
        time_limit: The limit in seconds for both directions together, or None for no limit.

    Returns:
        The relation, which is a string. It is "undecided" if a limit ended the search, and can be "both" in an
        inconsistent net.

    Raises:
        InputError: An outcome lacks an attribute or has an unknown name, or `time_limit` is negative.

    Example:
        >>> net = CPNet.from_rules({"view": ["sea", "yard"]}, [("view", {}, ["sea", "yard"])])
        >>> print(compare_outcomes(net, {"view": "yard"}, {"view": "sea"}))
        worse
    """
    require_net(net)
    deadline = Deadline(time_limit)
    attributes = net.attributes
    if all(encode(first) == encode(second) for encode in (attributes.encode, attributes.encode_numbers)):
        return Relation.EQUAL
    forward, backward = _query_comparisons(net, encode_pairs(attributes, [first, second], [second, first]), deadline)
    if forward.holds:
        return Relation.BOTH if backward.holds else Relation.BETTER
    if backward.holds:
        return Relation.WORSE
    return Relation.UNDECIDED if forward.holds is None or backward.holds is None else Relation.INCOMPARABLE


def query_dominance(
    net: CPNet, better: Outcome, worse: Outcome, deadline: Deadline, *, preload_kernel: bool
) -> Dominance:
    """Answer one query. Set `preload_kernel` if more queries are expected, so that loading numba early pays off."""
    attributes = net.attributes
    better_codes = attributes.encode(better)
    worse_codes = attributes.encode(worse)
    if better_codes == worse_codes or attributes.numeric:
        return _query_comparisons(net, encode_pairs(attributes, [better], [worse]), deadline)[0]
    engine = get_engine(net)
    differing = [attribute for attribute, code in enumerate(better_codes) if code != worse_codes[attribute]]
    if len(differing) == 1 and engine.has_acyclic_single_flips:
        holds = engine.is_improving_flip(worse_codes, differing[0], better_codes[differing[0]])
        return Dominance(holds, partial(_decode_outcomes, attributes, [worse_codes, better_codes]))
    if preload_kernel and attributes.outcome_count >= _MIN_OUTCOMES_TO_PRELOAD_KERNEL:
        preload_search_kernel(deadline)
    better_array = np.array(better_codes, np.int16)
    worse_array = np.array(worse_codes, np.int16)
    result = engine.search_pair(better_array, worse_array, deadline)
    return Dominance(_TRUTH_VALUES[result.verdict], partial(_prove_pair, net, better_array, worse_array, result))


def encode_pairs(attributes: Attributes, better: Sequence[Outcome], worse: Sequence[Outcome]) -> Comparisons:
    """Return the comparisons of each outcome in `better` with the outcome at the same index in `worse`."""
    better_codes, better_numbers = _encode_outcomes(attributes, better)
    if worse is better:
        worse_codes, worse_numbers = better_codes, better_numbers
    else:
        worse_codes, worse_numbers = _encode_outcomes(attributes, worse)
    return Comparisons.from_codes(
        attributes, better_codes, worse_codes, better_numbers=better_numbers, worse_numbers=worse_numbers
    )


def _encode_outcomes(attributes: Attributes, outcomes: Sequence[Outcome]) -> tuple[list[list[int]], list[list[float]]]:
    """Return the value codes and the numeric values of each outcome."""
    codes: list[list[int]] = []
    numbers: list[list[float]] = []
    try:
        for outcome in outcomes:
            codes.append(attributes.encode(outcome))
            numbers.append(attributes.encode_numbers(outcome) if attributes.numeric else [])
    except InputError:
        if len(outcomes) == 1:
            raise
        with add_error_location(f"item {len(numbers)}"):
            raise
    return codes, numbers


def _decode_outcomes(attributes: Attributes, outcomes: list[list[int]]) -> OutcomeSequence:
    return [attributes.decode(codes) for codes in outcomes]


def _query_comparisons(net: CPNet, comparisons: Comparisons, deadline: Deadline) -> list[Dominance]:
    verdicts = get_engine(net).check_pairs(comparisons.better, comparisons.worse, deadline, gains=comparisons.gains)
    return [
        Dominance(_TRUTH_VALUES[verdict], partial(_prove_comparison, net, comparisons, index))
        for index, verdict in enumerate(verdicts.tolist())
    ]


def _prove_pair(net: CPNet, better: np.ndarray, worse: np.ndarray, result: PairSearchResult | None) -> OutcomeSequence:
    return _decode_outcomes(net.attributes, get_engine(net).build_sequence(better, worse, result).tolist())


def _prove_comparison(net: CPNet, comparisons: Comparisons, index: int) -> OutcomeSequence:
    """Return the proof of a comparison that holds: the finite flips, then one flip for each numeric attribute."""
    better, worse = comparisons.pair(index)
    better_codes = comparisons.better[index]
    worse_codes = comparisons.worse[index]
    differing_numeric = [name for name in net.attributes.numeric if better[name] != worse[name]]
    outcomes = [worse]
    if not differing_numeric or (better_codes != worse_codes).any():
        outcomes = [worse | outcome for outcome in _prove_pair(net, better_codes, worse_codes, None)]
    for name in differing_numeric:
        outcomes.append(outcomes[-1] | {name: better[name]})
    return outcomes
