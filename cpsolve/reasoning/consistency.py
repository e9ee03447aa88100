"""Consistency: whether no outcome dominates itself.

Each strongly connected component of the dependency graph is examined separately: exhaustively if it is small, and
otherwise after splitting on the values of a parent outside it. Where neither applies, random walks can find a cycle
but cannot prove that there is none.
"""

import math
import random
from collections.abc import Callable, Hashable

import numpy as np

from cpsolve.algorithms.bitsets import iter_set_bits
from cpsolve.model import ConditionalPreferenceTable, CPNet
from cpsolve.model.net import require_net
from cpsolve.reasoning.dominance import get_engine
from cpsolve.reasoning.dominance.steps import StepRelation
from cpsolve.reasoning.results import Consistency
from cpsolve.runtime.deadline import Deadline, DeadlineExceededError

# The value codes of some attributes, by attribute index.
type PartialOutcome = dict[int, int]

# The size of an exhaustive search is its number of outcomes times its number of step bitsets.
_MAX_UNSPLIT_BITS = 2**22
_MAX_EXHAUSTIVE_BITS = 2**32
_INITIAL_WALK_COUNT = 3
_MAX_WALK_CELLS = 2**22  # steps times attributes
_MAX_MEMOIZED_COMPONENTS = 2**16


def is_consistent(net: CPNet, time_limit: float | None = 60) -> Consistency:
    """Decide whether no outcome dominates itself. An acyclic net is always consistent.

    Args:
        net: The net.
        time_limit: The limit in seconds, or None for no limit. A consistent net with a strongly connected component
            of more than 26 binary attributes is searched until this limit.

    Returns:
        The answer, with a `cycle` of improving flips if the net is inconsistent. Its `holds` is None at the limit.

    Raises:
        InputError: `net` is not a net, or `time_limit` is negative.

    Example:
        >>> chase = CPNet.from_rules({"cat": ["in", "out"], "mouse": ["in", "out"]}, [
        ...     ("cat", {"mouse": "in"}, ["in", "out"]), ("cat", {"mouse": "out"}, ["out", "in"]),
        ...     ("mouse", {"cat": "in"}, ["out", "in"]), ("mouse", {"cat": "out"}, ["in", "out"])])
        >>> answer = is_consistent(chase)
        >>> answer.holds, len(answer.cycle)
        (False, 5)
    """
    require_net(net)
    deadline = Deadline(time_limit)
    engine = get_engine(net)
    if engine.has_acyclic_single_flips:
        return Consistency(holds=True)
    try:
        cycle = _find_cycle(engine, deadline)
    except DeadlineExceededError:
        return Consistency(holds=None)
    if cycle is None:
        return Consistency(holds=True)
    attributes = net.attributes
    numbers = [0.0] * len(attributes.numeric)
    cycle_codes = ([outcome.get(attribute, 0) for attribute in range(len(attributes))] for outcome in cycle)
    return Consistency(holds=False, cycle=[attributes.decode(codes, numbers) for codes in cycle_codes])


def _find_cycle(steps: StepRelation, deadline: Deadline) -> list[PartialOutcome] | None:
    """Return a cycle of steps, in which omitted attributes may have any constant value, or None if there is none."""
    rng = random.Random(0)
    examined: set[Hashable] = set()
    # Each component comes with the values that were fixed by splitting.
    pending: list[tuple[StepRelation, PartialOutcome]] = [
        (component, {}) for component in steps.split_single_flip_components()
    ]
    oversized = []
    while pending:
        deadline.check()
        component, fixed = pending.pop()
        key = _build_component_key(component)
        if key in examined:
            continue
        if len(examined) < _MAX_MEMOIZED_COMPONENTS:
            examined.add(key)

        external_parents = sorted(set(_list_involved_attributes(component)) - set(component.tables))
        bit_count = _count_exhaustive_bits(component)
        cycle = None
        if bit_count > _MAX_UNSPLIT_BITS:
            walks = (_find_cycle_by_random_walk(component, rng, deadline) for _ in range(_INITIAL_WALK_COUNT))
            cycle = next(filter(None, walks), None)
        if cycle is None:
            if bit_count <= (_MAX_UNSPLIT_BITS if external_parents else _MAX_EXHAUSTIVE_BITS):
                cycle = _find_cycle_exhaustively(component, deadline)
            elif external_parents:
                parent = external_parents[0]
                for value in range(steps.domain_sizes[parent]):
                    subcomponents = component.condition_on(parent, value).split_single_flip_components()
                    pending += [(subcomponent, fixed | {parent: value}) for subcomponent in subcomponents]
            else:
                oversized.append((component, fixed))
        if cycle:
            return [fixed | outcome for outcome in cycle]

    while oversized:  # Only a cycle or the deadline ends this loop.
        component, fixed = rng.choice(oversized)
        if cycle := _find_cycle_by_random_walk(component, rng, deadline):
            return [fixed | outcome for outcome in cycle]
    return None


def _build_component_key(component: StepRelation) -> Hashable:
    """Return a key that compares the tables by value without copying them."""
    tables = component.tables.values()
    return frozenset((table.attribute, ConditionalPreferenceTable(table.parents, table.prefers)) for table in tables)


def _list_involved_attributes(component: StepRelation) -> list[int]:
    """Return the attributes of the component's tables and their parents, ascending."""
    return sorted({*component.tables, *(parent for table in component.tables.values() for parent in table.parents)})


def _count_exhaustive_bits(component: StepRelation) -> int:
    sizes = component.domain_sizes
    outcome_count = math.prod(sizes[attribute] for attribute in _list_involved_attributes(component))
    return outcome_count * sum(2 * (sizes[attribute] - 1) for attribute in component.tables)


def _find_cycle_exhaustively(component: StepRelation, deadline: Deadline) -> list[PartialOutcome] | None:
    """Repeatedly remove the outcomes without a successor from a bitset. Each remaining outcome leads into a cycle."""
    attributes = _list_involved_attributes(component)
    shape = [component.domain_sizes[attribute] for attribute in attributes]
    step_bitsets = []
    for step_bitset in component.iter_step_bitsets(attributes):
        deadline.check()
        step_bitsets.append(step_bitset)

    remaining = (1 << math.prod(shape)) - 1
    previous = 0
    while remaining and remaining != previous:
        deadline.check()
        previous = remaining
        remaining = 0
        for index_change, sources in step_bitsets:
            remaining |= sources & (previous >> index_change if index_change > 0 else previous << -index_change)
    if not remaining:
        return None

    def is_remaining(outcome: PartialOutcome) -> bool:
        index = int(np.ravel_multi_index([outcome[attribute] for attribute in attributes], shape))
        return bool(remaining >> index & 1)

    start = dict(zip(attributes, map(int, np.unravel_index(next(iter_set_bits(remaining)), shape))))
    return _walk_to_cycle(component, start, list(component.tables), is_remaining, remaining.bit_count() + 1, deadline)


def _find_cycle_by_random_walk(
    component: StepRelation, rng: random.Random, deadline: Deadline
) -> list[PartialOutcome] | None:
    sizes = component.domain_sizes
    start = {attribute: rng.randrange(sizes[attribute]) for attribute in _list_involved_attributes(component)}
    attribute_queue = rng.sample(list(component.tables), len(component.tables))
    return _walk_to_cycle(component, start, attribute_queue, lambda _: True, _MAX_WALK_CELLS // len(start), deadline)


def _walk_to_cycle(
    component: StepRelation,
    outcome: PartialOutcome,
    attribute_queue: list[int],
    is_allowed: Callable[[PartialOutcome], bool],
    max_steps: int,
    deadline: Deadline,
) -> list[PartialOutcome] | None:
    """Step from `outcome` until an outcome repeats, always improving the attribute that changed least recently.

    `attribute_queue` is the initial order of the attributes, and is modified.
    """
    visit_indices: dict[tuple[int, ...], int] = {}
    for index in range(max_steps):
        deadline.check()
        codes = tuple(outcome.values())
        first_index = visit_indices.setdefault(codes, index)
        if first_index < index:
            return [dict(zip(outcome, visited)) for visited in [*list(visit_indices)[first_index:], codes]]
        for step in component.iter_steps(outcome, attribute_queue):
            successor = outcome | step
            if is_allowed(successor):
                break
        else:
            return None
        outcome = successor
        for attribute in step:
            attribute_queue.remove(attribute)
            attribute_queue.append(attribute)
    return None
