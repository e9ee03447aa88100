"""Subsumption and equivalence. A net subsumes another exactly if every step of the other is a dominance in it."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cpsolve.algorithms.graphs import find_ancestor_closure
from cpsolve.model import CPNet
from cpsolve.model.net import require_net
from cpsolve.model.statements import StatementTable
from cpsolve.reasoning.dominance import FAILS, UNDECIDED, get_engine
from cpsolve.reasoning.results import Agreement
from cpsolve.runtime.deadline import Deadline

_MAX_BATCH_CELLS = 2**16
_FIRST_DIRECTION_TIME_FRACTION = 0.5


class _ConditionalFlip(NamedTuple):
    """A preference of `better_value` over `worse_value` under `condition`, which maps attributes to value codes."""

    condition: dict[int, int]
    better_value: int
    worse_value: int


def subsumes(first: CPNet, second: CPNet, time_limit: float | None = 60) -> Agreement:
    """Decide whether every dominance in `second` also holds in `first`.

    Args:
        first: The subsuming net. If it is acyclic, no search is needed.
        second: A net with the same attributes and values, in any order.
        time_limit: The limit in seconds, or None for no limit.

    Returns:
        The answer, with a `counterexample` if it is false. Its `holds` is None if a limit ended the search.

    Raises:
        InputError: The attributes of the nets differ, or `time_limit` is negative.

    Example:
        >>> total = CPNet.from_rules({"size": ["s", "m", "l"]}, [("size", {}, ["l", "m", "s"])])
        >>> partial = CPNet.from_rules({"size": ["s", "m", "l"]}, [("size", {}, ["l", "s"])])
        >>> subsumes(total, partial).holds, subsumes(partial, total).holds
        (True, False)
    """
    require_net(first)
    require_net(second)
    return _check_subsumption(first, second.align_to(first.attributes), "second", Deadline(time_limit))


def equivalent(first: CPNet, second: CPNet, time_limit: float | None = 60) -> Agreement:
    """Decide whether two nets have the same dominance relation.

    Args:
        first: A net.
        second: A net with the same attributes and values, in any order.
        time_limit: The limit in seconds, or None for no limit.

    Returns:
        The answer. If it is false, `counterexample` is a dominance of the net `only_in` and not of the other. Its
        `holds` is None if a limit ended the search.

    Raises:
        InputError: The attributes of the nets differ, or `time_limit` is negative.

    Example:
        >>> ordered = CPNet.from_rules({"view": ["sea", "yard"]}, [("view", {}, ["sea", "yard"])])
        >>> answer = equivalent(ordered, CPNet.from_rules({"view": ["sea", "yard"]}, []))
        >>> answer.holds, answer.only_in, answer.counterexample
        (False, 'first', ({'view': 'sea'}, {'view': 'yard'}))
    """
    require_net(first)
    require_net(second)
    deadline = Deadline(time_limit)
    second = second.align_to(first.attributes)
    directions = [(first, second, "second"), (second, first, "first")]
    if second.is_acyclic and not first.is_acyclic:  # The direction that needs no search goes first.
        directions.reverse()
    forward = _check_subsumption(*directions[0], deadline.take_fraction(_FIRST_DIRECTION_TIME_FRACTION))
    if forward.holds is False:
        return forward
    backward = _check_subsumption(*directions[1], deadline)
    if backward.holds and forward.holds is None:
        return _check_subsumption(*directions[0], deadline)
    return backward


def _check_subsumption(net: CPNet, other: CPNet, other_name: str, deadline: Deadline) -> Agreement:
    """Decide whether `net` subsumes `other`, which has the same attribute order."""
    attributes = net.attributes
    batch_iterators = [_iter_unmatched_flips(net, other, attribute) for attribute in attributes.flippable]
    is_decided = True
    # The attributes take turns, so that one with many flips does not delay a counterexample in another.
    for batches in itertools.zip_longest(*batch_iterators):
        for better, worse in filter(None, batches):
            verdicts = get_engine(net).check_pairs(better, worse, deadline)
            failed = np.flatnonzero(verdicts == FAILS)
            if len(failed):
                numbers = [0.0] * len(attributes.numeric)
                pair = attributes.decode(better[failed[0]], numbers), attributes.decode(worse[failed[0]], numbers)
                return Agreement(holds=False, counterexample=pair, only_in=other_name)
            if deadline.passed:
                return Agreement(holds=None)
            is_decided &= not (verdicts == UNDECIDED).any()
    return Agreement(holds=True if is_decided else None)


def _iter_unmatched_flips(net: CPNet, other: CPNet, attribute: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield batches (better, worse) of the flips of `attribute` that are steps in `other` but not in `net`."""
    engine = get_engine(net)
    other_engine = get_engine(other)
    flip = _find_unmatched_flip(engine.tables[attribute], other_engine.tables[attribute])
    if flip is None:
        return
    sizes = net.attributes.sizes
    worse = np.zeros((1, len(sizes)), np.int16)
    worse[0, list(flip.condition)] = list(flip.condition.values())
    worse[0, attribute] = flip.worse_value
    better = worse.copy()
    better[0, attribute] = flip.better_value
    yield better, worse

    # In a cyclic net a longer sequence can replace that flip, so all values of the relevant attributes are tried.
    varied = sorted({*find_ancestor_closure(net.parent_sets, [attribute]), *other.parent_sets[attribute]})
    assignments = itertools.product(*(range(sizes[index]) for index in varied))
    batch_size = max(1, _MAX_BATCH_CELLS // (len(sizes) * sizes[attribute]))
    for batch in itertools.batched(assignments, batch_size, strict=False):
        outcomes = worse.repeat(len(batch), axis=0)
        outcomes[:, varied] = batch
        is_unmatched = other_engine.mask_flips(outcomes, attribute) & ~engine.mask_flips(outcomes, attribute)
        outcome_indices, values = np.nonzero(is_unmatched)
        successors = outcomes[outcome_indices]
        successors[:, attribute] = values
        yield successors, outcomes[outcome_indices]


def _find_unmatched_flip(table: StatementTable, other_table: StatementTable) -> _ConditionalFlip | None:
    """Return a preference that `other_table` states and `table` does not, without joining all their parents."""
    shared_parents = [parent for parent in table.parents if parent in other_table.parents]
    cell_sets = [(other_table.parents, other_table.prefers), (table.parents, ~table.prefers)]
    is_stated, is_missing = (
        cells.any(tuple(axis for axis, parent in enumerate(parents) if parent not in shared_parents))
        for parents, cells in cell_sets
    )
    is_unmatched = is_stated & is_missing
    if not is_unmatched.any():
        return None
    *shared_values, better_value, worse_value = _find_first_true(is_unmatched)
    condition = dict(zip(shared_parents, shared_values))
    for parents, cells in cell_sets:
        private_parents = [parent for parent in parents if parent not in shared_parents]
        private_cells = cells[*(condition.get(parent, slice(None)) for parent in parents), better_value, worse_value]
        condition.update(zip(private_parents, _find_first_true(private_cells)))
    return _ConditionalFlip(condition, better_value, worse_value)


def _find_first_true(flags: np.ndarray) -> list[int]:
    return [int(index) for index in np.unravel_index(flags.argmax(), flags.shape)]
