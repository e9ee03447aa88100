"""Cost bounds for the completions of a partial net. This is a kernel module (see `cpsolve.runtime.jit`).

`orders[cpt_row, a, b]` states that value `a` is preferred to `b`. Every completion has the dominances that these
statements imply (necessary), and only dominances that follow from flips which they do not exclude (possible).
A relation between outcomes has shape (word_count, outcome_count), int64: column `u` is the bitset of those below `u`.
"""

import math

import numpy as np

WORD_BITS = 64


def close_relation(relation: np.ndarray, masks: np.ndarray) -> None:
    """Replace `relation` by its transitive closure (Warshall's algorithm). `masks` is a buffer like one of its rows."""
    word_count, outcome_count = relation.shape
    for via in range(outcome_count):
        words = relation[via // WORD_BITS]
        shift = via % WORD_BITS
        for outcome in range(outcome_count):
            masks[outcome] = -(words[outcome] >> shift & 1)
        for word_index in range(word_count):
            words = relation[word_index]
            pivot = words[via]
            for outcome in range(outcome_count):
                words[outcome] |= masks[outcome] & pivot


def is_related(relation: np.ndarray, better: int, worse: int) -> bool:
    """Return whether `relation` has the pair of outcomes."""
    return bool(relation[worse // WORD_BITS, better] >> worse % WORD_BITS & 1)


def add_preference(order: np.ndarray, better: int, worse: int) -> None:
    """Add an unordered pair of values to the strict partial `order`, with the pairs that transitivity implies."""
    for above in range(len(order)):
        if above == better or order[above, better]:
            for below in range(len(order)):
                if below == worse or order[worse, below]:
                    order[above, below] = True


def compute_bound(
    orders: np.ndarray, flips: np.ndarray, pairs: np.ndarray, pair_costs: np.ndarray, outcome_count: int
) -> float:
    """Return the sum over `pairs` of the least cost that `orders` allows. It is exact for total orders.

    Args:
        orders: Shape (cpt_row_count, max_domain_size, max_domain_size), bool.
        flips: Shape (flip_count, 5), int64. A CPT row, two of its values, and the two outcomes that have them.
        pairs: Shape (pair_count, 2), int64. Outcomes.
        pair_costs: Shape (pair_count, 3). The cost if the first outcome dominates, if the second does, and otherwise.
        outcome_count: The number of outcomes.
    """
    word_count = (outcome_count + WORD_BITS - 1) // WORD_BITS
    necessary = np.zeros((word_count, outcome_count), np.int64)
    possible = np.zeros((word_count, outcome_count), np.int64)
    for flip in range(len(flips)):
        worse = flips[flip, 4]
        bit = np.int64(1) << worse % WORD_BITS
        if orders[flips[flip, 0], flips[flip, 1], flips[flip, 2]]:
            necessary[worse // WORD_BITS, flips[flip, 3]] |= bit
        if not orders[flips[flip, 0], flips[flip, 2], flips[flip, 1]]:
            possible[worse // WORD_BITS, flips[flip, 3]] |= bit
    masks = np.zeros(outcome_count, np.int64)
    close_relation(necessary, masks)
    close_relation(possible, masks)
    bound = 0.0
    for pair in range(len(pairs)):
        first = pairs[pair, 0]
        second = pairs[pair, 1]
        if is_related(necessary, first, second):
            bound += pair_costs[pair, 0]
        elif is_related(necessary, second, first):
            bound += pair_costs[pair, 1]
        else:
            first_cost = pair_costs[pair, 0] if is_related(possible, first, second) else math.inf
            second_cost = pair_costs[pair, 1] if is_related(possible, second, first) else math.inf
            bound += min(first_cost, second_cost, pair_costs[pair, 2])
    return bound


def compute_child_bounds(
    orders: np.ndarray,
    flips: np.ndarray,
    pairs: np.ndarray,
    pair_costs: np.ndarray,
    outcome_count: int,
    choices: np.ndarray,
) -> np.ndarray:
    """Return shape (choice_count, 2): `compute_bound` after each of `choices`, and after its opposite.

    `choices` has shape (choice_count, 3), int64: a CPT row and two values that it leaves unordered.
    """
    bounds = np.zeros((len(choices), 2), np.float64)
    for choice in range(len(choices)):
        for side in range(2):
            child = orders.copy()
            add_preference(child[choices[choice, 0]], choices[choice, 1 + side], choices[choice, 2 - side])
            bounds[choice, side] = compute_bound(child, flips, pairs, pair_costs, outcome_count)
    return bounds


def warm_up() -> None:
    """Call each entry point with the argument types of real calls."""
    no_rows = np.zeros((0, 5), np.int64)
    arguments = np.zeros((1, 1, 1), bool), no_rows, no_rows, np.zeros((0, 3)), 1
    compute_bound(*arguments)
    compute_child_bounds(*arguments, no_rows)
