"""Ranking a list of outcomes by dominance (non-dominated sorting)."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from cpsolve.algorithms.bitsets import pack_bitset, unpack_bitset
from cpsolve.errors import InputError
from cpsolve.model import CPNet, Outcome
from cpsolve.model.net import require_net
from cpsolve.model.validation import validate_iterable
from cpsolve.reasoning.comparison_graph import ComparisonGraph
from cpsolve.reasoning.dominance import HOLDS, UNDECIDED, build_undecided_error, get_engine
from cpsolve.reasoning.potentials import compute_potentials
from cpsolve.reasoning.queries import encode_pairs
from cpsolve.runtime.deadline import Deadline


def rank_outcomes(net: CPNet, items: Iterable[Outcome], time_limit: float | None = 60) -> list[int]:
    """Return the tier of each item: 1 if no item dominates it, 2 if only items of tier 1 do, and so on.

    Args:
        net: The net.
        items: The outcomes to rank. The number of queries grows almost quadratically with their number.
        time_limit: The limit in seconds, or None for no limit.

    Returns:
        One tier for each item, in order.

    Raises:
        InputError: An item is not a valid outcome, or it is on or below a cycle of an inconsistent net.
        UndecidedError: The time or memory limit ended the search.

    Example:
        >>> net = CPNet.from_rules({"size": ["big", "small"], "view": ["sea", "yard"]}, [
        ...     ("size", {}, ["big", "small"]), ("view", {}, ["sea", "yard"])])
        >>> rank_outcomes(net, [
        ...     {"size": "small", "view": "yard"}, {"size": "big", "view": "yard"}, {"size": "small", "view": "sea"}])
        [2, 1, 1]
    """
    require_net(net)
    outcomes = validate_iterable(items, "the items")
    tiers = np.zeros(len(outcomes), int)
    for tier, indices in enumerate(_iter_tiers(net, outcomes, Deadline(time_limit)), 1):
        tiers[indices] = tier
    if not tiers.all():
        raise InputError(f"the net is inconsistent: item {tiers.argmin()} is on or below a cycle, so it has no rank")
    return tiers.tolist()


def undominated[Item: Outcome](net: CPNet, items: Iterable[Item], time_limit: float | None = 60) -> list[Item]:
    """Return the items that no item dominates.

    Args:
        net: The net.
        items: The outcomes to filter.
        time_limit: The limit in seconds, or None for no limit.

    Returns:
        The undominated items themselves, in the given order.

    Raises:
        InputError: An item is not a valid outcome.
        UndecidedError: The time or memory limit ended the search.

    Example:
        >>> net = CPNet.from_rules({"view": ["sea", "yard"]}, [("view", {}, ["sea", "yard"])])
        >>> undominated(net, [{"view": "yard"}, {"view": "sea"}])
        [{'view': 'sea'}]
    """
    require_net(net)
    outcomes = validate_iterable(items, "the items")
    first_tier = next(_iter_tiers(net, outcomes, Deadline(time_limit)), ())
    return [outcomes[index] for index in first_tier]


def _iter_tiers(net: CPNet, outcomes: Sequence[Outcome], deadline: Deadline) -> Iterator[np.ndarray]:
    """Yield the indices of the outcomes in each tier. Outcomes on or below a cycle are in none."""
    if not outcomes:
        return
    # Each node compares an outcome with itself, so an edge says that one outcome dominates another.
    comparisons = encode_pairs(net.attributes, outcomes, outcomes)
    graph = ComparisonGraph(net, comparisons, compute_potentials(net, comparisons), deadline)
    self_verdicts = get_engine(net).check_pairs(graph.comparisons.better, graph.comparisons.worse, deadline)
    if (self_verdicts == UNDECIDED).any():
        raise build_undecided_error(deadline)
    on_cycle = pack_bitset(self_verdicts == HOLDS)
    # For each node, the nodes that it is known not to dominate. No node below it dominates them either.
    non_successors = [0] * len(graph.comparisons)
    unranked = graph.all_nodes
    while unranked:
        tier = unranked & ~on_cycle
        for node in unpack_bitset(unranked)[::-1].tolist():
            if (tier | on_cycle) >> node & 1:
                queried = tier & ~non_successors[node] & ~(1 << node)
                dominated = graph.find_successors(node, queried)
                tier &= ~dominated
                non_successors[node] |= queried & ~dominated
                for successor in unpack_bitset(dominated).tolist():
                    non_successors[successor] |= non_successors[node]
        if not tier:
            return
        yield np.flatnonzero(np.isin(graph.comparison_nodes, unpack_bitset(tier)))
        unranked ^= tier
