"""Nets and assertions that the reasoning tests share."""

import itertools
import random
from typing import NamedTuple

import pytest

from cpsolve.model import Attributes, CPNet
from tests import oracle

parametrize_net_kinds = pytest.mark.parametrize(("partial", "cyclic"), list(itertools.product([False, True], repeat=2)))


class NetCase(NamedTuple):
    rng: random.Random
    document: dict
    net: CPNet
    dominance: set


def iter_net_cases(partial, cyclic, count=30):
    for seed in range(count):
        rng = random.Random(seed)
        sizes = rng.choice([[2, 2], [2, 2, 2], [2, 2, 2, 2], [3, 2, 2], [3, 3]])
        document = oracle.sample_net(rng, sizes, 2, partial=partial, cyclic=cyclic)
        yield NetCase(rng, document, CPNet.from_dict(document), oracle.compute_dominance(document))


def build_outcome(net, values):
    return dict(zip(net.attributes, values))


def get_values(outcome):
    return tuple(outcome.values())


def assert_improving_sequence(net, outcomes):
    """Check against the CPTs, and not the engine, that each step is one improving flip."""
    assert len(outcomes) > 1
    for worse, better in itertools.pairwise(map(net.attributes.encode, outcomes)):
        (attribute,) = (index for index in range(len(worse)) if worse[index] != better[index])
        parent_values = [worse[parent] for parent in net.parent_sets[attribute]]
        assert net.tables[attribute].prefers[*parent_values, better[attribute], worse[attribute]]


def build_ring_net(attribute_count, *, twisted=False):
    """Each attribute prefers the value of the previous one. If `twisted`, the first prefers to differ from the last."""
    rules = []
    for index, value in itertools.product(range(attribute_count), (0, 1)):
        order = [1 - value, value] if twisted and index == 0 else [value, 1 - value]
        rules.append((f"x{index + 1}", {f"x{(index - 1) % attribute_count + 1}": value}, order))
    return CPNet.from_rules(Attributes.from_sizes([2] * attribute_count), rules)


def build_seat_net():
    """A net with a context attribute and a numeric attribute."""
    attributes = Attributes({"day": ["mon", "sun"], "seat": ["wide", "slim"]}, ["day"], {"price": "lower"})
    return CPNet.from_rules(attributes, [("seat", {"day": "mon"}, ["wide", "slim"])])


WORSE_SEAT = {"day": "mon", "seat": "slim", "price": 9}
BETTER_SEAT = {"day": "mon", "seat": "wide", "price": 7}
