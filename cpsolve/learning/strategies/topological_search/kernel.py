"""Backtracking over binary nets in topological order. This is a kernel module (see `cpsolve.runtime.jit`).

The search assigns a CPT to one attribute at a time, with parents among the assigned attributes. A flipping sequence
between two outcomes that agree on the other attributes never needs to flip those. So consider a forbidden dominance
with exactly one unassigned differing attribute: if that attribute could improve at any outcome on a flipping sequence
of the assigned ones, the dominance would hold. Each such outcome therefore forces one row of each candidate CPT,
and a parent set is eliminated once a row is forced to both values (forward checking).

Outcomes and sets of attributes are bit masks. A CPT is a bit mask too, whose bit r is the preferred value in row r. A
set of parent sets is a bitset of `word_count` words. All arrays are int64.
"""

import numpy as np

from cpsolve.learning.strategies.topological_search.arrays import NO_ATTRIBUTE, WORD_BITS, Instance, Stack

PAUSED, FOUND_NET, EXHAUSTED = range(3)


def search_nets(instance: Instance, stack: Stack, max_nodes: int) -> int:
    """Continue for up to `max_nodes` nodes. After `FOUND_NET`, `stack` has the net, and the search can continue."""
    attribute_count = len(stack.cpts)
    if not stack.counters[1]:
        _force_swaps(instance, stack)
    depth = stack.counters[0]
    last_node = stack.counters[1] + max_nodes
    while depth >= 0 and stack.counters[1] < last_node:
        attribute = stack.branches[depth]
        if attribute == NO_ATTRIBUTE:
            attribute = _select_attribute(instance, stack, depth)
            if attribute == NO_ATTRIBUTE:
                depth -= 1
                continue
            stack.branches[depth] = attribute
            stack.set_indices[attribute] = 0
            stack.cpts[attribute] = -1
        if not _advance_cpt(instance, stack, depth, attribute):
            # The attribute has a parent that is not assigned yet. So each net is visited in one order only.
            stack.branches[depth] = NO_ATTRIBUTE
            for word in range(stack.domains.shape[2]):
                stack.domains[depth, attribute, word] &= ~instance.subsets[stack.assigned[depth], word]
            continue
        stack.counters[1] += 1
        if depth + 1 == attribute_count:
            stack.counters[0] = depth
            return FOUND_NET
        if _assign_attribute(instance, stack, depth + 1, attribute):
            depth += 1
    stack.counters[0] = depth
    return PAUSED if depth >= 0 else EXHAUSTED


def _force_swaps(instance: Instance, stack: Stack) -> None:
    """Apply the queries with one differing attribute to the root."""
    for query in range(len(instance.sources)):
        difference = instance.differences[query]
        if not difference & (difference - 1):
            _force_rows(instance, stack, 0, query, 0)


def _select_attribute(instance: Instance, stack: Stack, depth: int) -> int:
    """Return the attribute with the fewest parent sets that are available now, or `NO_ATTRIBUTE` at a dead end."""
    assigned = stack.assigned[depth]
    best_attribute = NO_ATTRIBUTE
    best_count = len(instance.parents) + 1
    for attribute in range(len(stack.cpts)):
        if assigned >> attribute & 1:
            continue
        remaining = 0
        available_count = 0
        for word in range(stack.domains.shape[2]):
            remaining |= stack.domains[depth, attribute, word]
            available = stack.domains[depth, attribute, word] & instance.subsets[assigned, word]
            while available:
                available &= available - 1
                available_count += 1
        if not remaining:
            return NO_ATTRIBUTE
        if 0 < available_count < best_count:
            best_attribute = attribute
            best_count = available_count
    return best_attribute


def _advance_cpt(instance: Instance, stack: Stack, depth: int, attribute: int) -> bool:
    """Move `attribute` to its next available parent set and minimal CPT that has the forced rows, if there is one."""
    first_cpt = stack.cpts[attribute] + 1
    for set_index in range(stack.set_indices[attribute], len(instance.parents)):
        word = set_index // WORD_BITS
        bit = set_index % WORD_BITS
        if (stack.domains[depth, attribute, word] & instance.subsets[stack.assigned[depth], word]) >> bit & 1:
            zero_rows = 0
            one_rows = 0
            for row in range(stack.forced.shape[3]):
                zero_rows |= (stack.forced[depth, attribute, 0, row, word] >> bit & 1) << row
                one_rows |= (stack.forced[depth, attribute, 1, row, word] >> bit & 1) << row
            for cpt in range(first_cpt, instance.is_minimal.shape[1]):
                if cpt & (zero_rows | one_rows) == one_rows and instance.is_minimal[set_index, cpt]:
                    stack.set_indices[attribute] = set_index
                    stack.cpts[attribute] = cpt
                    return True
        first_cpt = 0
    return False


def _assign_attribute(instance: Instance, stack: Stack, depth: int, attribute: int) -> bool:
    """Create the node at `depth`, in which `attribute` is newly assigned, and return whether no domain is empty."""
    attribute_count = len(stack.cpts)
    assigned = stack.assigned[depth - 1] | 1 << attribute
    stack.assigned[depth] = assigned
    stack.branches[depth] = NO_ATTRIBUTE
    for other in range(attribute_count):
        for word in range(stack.domains.shape[2]):
            stack.domains[depth, other, word] = stack.domains[depth - 1, other, word]
            for row in range(stack.forced.shape[3]):
                for value in range(2):
                    stack.forced[depth, other, value, row, word] = stack.forced[depth - 1, other, value, row, word]
    ancestors = instance.parent_masks[stack.set_indices[attribute]]
    for parent in instance.parents[stack.set_indices[attribute]]:
        if parent < attribute_count:
            ancestors |= stack.ancestors[parent]
    stack.ancestors[attribute] = ancestors

    # First the queries in which the attribute differs, then those in which it can flip and flip back.
    attribute_mask = 1 << attribute
    for required, excluded in ((attribute_mask, 0), (ancestors, attribute_mask)):
        for query in range(len(instance.sources)):
            difference = instance.differences[query]
            unassigned = difference & ~assigned
            is_unit = unassigned and not unassigned & (unassigned - 1)
            is_affected = difference & required and not difference & excluded
            if is_unit and is_affected and not _force_rows(instance, stack, depth, query, assigned):
                return False
    return True


def _force_rows(instance: Instance, stack: Stack, depth: int, query: int, assigned: int) -> bool:
    """Apply `query` to its only unassigned differing attribute, and return whether that has a parent set left."""
    source = instance.sources[query]
    difference = instance.differences[query]
    outcome_count = _list_intermediate_outcomes(instance, stack, source, difference & assigned, assigned)
    if not outcome_count:
        return True
    stack.is_used[query] = 1
    attribute = 0
    while not (difference & ~assigned) >> attribute & 1:
        attribute += 1
    value = source >> attribute & 1
    remaining = 0
    for word in range(stack.domains.shape[2]):
        for row in range(stack.forced.shape[3]):
            matching = stack.forced[depth, attribute, value, row, word]
            for index in range(outcome_count):
                matching |= instance.matching_sets[stack.queues[1, index], row, word]
            stack.forced[depth, attribute, value, row, word] = matching
            stack.domains[depth, attribute, word] &= ~(matching & stack.forced[depth, attribute, 1 - value, row, word])
        remaining |= stack.domains[depth, attribute, word]
    return remaining != 0


def _list_intermediate_outcomes(instance: Instance, stack: Stack, source: int, difference: int, assigned: int) -> int:
    """Put the outcomes on the flipping sequences from `source` to `source ^ difference` in `stack.queues[1]`.

    Returns:
        Their number, which is 0 if there is no such sequence over the `assigned` attributes.
    """
    attribute_count = len(stack.cpts)
    movable = difference
    for attribute in range(attribute_count):
        if assigned >> attribute & 1:
            if stack.ancestors[attribute] & difference:
                movable |= 1 << attribute
            elif difference >> attribute & 1 and _has_preferred_value(instance, stack, source, attribute):
                return 0

    # Breadth-first search forwards from the source (mark 0 becomes 1), then backwards from the target (1 becomes 2).
    counts = 0, 0
    for direction in range(2):
        start = source ^ difference * direction
        count = 0
        if stack.marks[start] == direction:
            stack.marks[start] += 1
            stack.queues[direction, 0] = start
            count = 1
        index = 0
        while index < count:
            outcome = stack.queues[direction, index]
            index += 1
            for attribute in range(attribute_count):
                neighbor = outcome ^ 1 << attribute
                is_candidate = movable >> attribute & 1 and stack.marks[neighbor] == direction
                if is_candidate and _has_preferred_value(instance, stack, outcome, attribute) == direction:
                    stack.marks[neighbor] += 1
                    stack.queues[direction, count] = neighbor
                    count += 1
        counts = counts[1], count
    for index in range(counts[0]):
        stack.marks[stack.queues[0, index]] = 0
    return counts[1]


def _has_preferred_value(instance: Instance, stack: Stack, outcome: int, attribute: int) -> bool:
    row = 0
    for slot in range(instance.parents.shape[1]):
        row |= (outcome >> instance.parents[stack.set_indices[attribute], slot] & 1) << slot
    return bool((stack.cpts[attribute] >> row ^ outcome >> attribute) & 1 == 0)


def warm_up() -> None:
    """Call each entry point with the argument types of real calls."""
    instance = Instance(*(np.zeros((0,) * rank, np.int64) for rank in (1, 1, 2, 1, 2, 3, 2)))
    stack = Stack(*(np.zeros((2,) * rank, np.int64) for rank in (1, 1, 1, 3, 5, 1, 1, 1, 1, 1, 2)))
    search_nets(instance, stack, 0)
