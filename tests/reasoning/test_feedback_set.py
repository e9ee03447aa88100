import itertools
import random

import numpy as np
import pytest

from cpsolve.model import Attributes, Comparisons, CPNet, Utility
from cpsolve.reasoning import comparison_graph, feedback_set, hitting_set
from cpsolve.reasoning.feedback_set import find_comparison_cycles, find_feedback_set
from cpsolve.reasoning.potentials import has_monotone_completion
from cpsolve.runtime.deadline import Deadline
from tests import oracle


def build_case(seed, comparison_count):
    """Return a net, comparisons, the net's dominance pairs, and the comparisons in JSON form."""
    rng = random.Random(seed)
    sizes = rng.choice([[2, 2, 2], [2, 2, 2, 2], [3, 2, 2], [3, 3]])
    net_document = oracle.sample_net(rng, sizes, rng.randint(0, 2), partial=seed % 3 == 0)
    document = oracle.sample_comparisons(rng, sizes, comparison_count, weights=(1, 1, 2.5, 7))
    records = [record for record in document["comparisons"] if record["better"] != record["worse"]]
    comparisons = Comparisons.from_dict(document | {"comparisons": records})
    return CPNet.from_dict(net_document), comparisons, oracle.compute_dominance(net_document), records


def remove_records(records, indices):
    return [record for index, record in enumerate(records) if index not in indices]


@pytest.mark.parametrize("minimal_memory", [False, True])
def test_find_comparison_cycles_is_sound_and_complete(minimal_memory, monkeypatch):
    if minimal_memory:
        monkeypatch.setattr(comparison_graph, "_MAX_CACHED_NODES", 0)
        monkeypatch.setattr(comparison_graph, "_MAX_FILTER_BITS", 0)
        monkeypatch.setattr(feedback_set, "_INITIAL_SAMPLE_SIZE", 2)
    cycle_lengths = set()
    for seed in range(150):
        net, comparisons, dominance, records = build_case(seed, 12)
        indices = [
            index
            for index, record in enumerate(records)
            if seed % 10 == 0 or oracle.is_satisfied(dominance, [record], "weak")
        ]
        records = [records[index] for index in indices]
        cycles = find_comparison_cycles(net, comparisons.subset(indices), Deadline(), 3)
        assert len(cycles) <= 3
        assert (not cycles) == oracle.is_satisfied(dominance, records, "strong")
        for cycle in cycles:
            cycle_lengths.add(len(cycle))
            for source, target in itertools.pairwise([*cycle, cycle[0]]):
                edge = tuple(records[source]["worse"]), tuple(records[target]["better"])
                assert edge[0] == edge[1] or edge in dominance
    assert cycle_lengths >= {1, 2, 3}


@pytest.mark.parametrize("force_milp", [False, True])
def test_find_feedback_set_has_minimum_weight(force_milp, monkeypatch):
    if force_milp:
        monkeypatch.setattr(hitting_set, "_MAX_BRANCHING_SETS", 0)
    for seed in range(50):
        net, comparisons, dominance, records = build_case(seed, 9)
        indices, lower_bound = find_feedback_set(net, comparisons, Deadline())
        assert lower_bound == oracle.compute_cost(dominance, records, "strong")
        assert comparisons.weights[indices].sum() == lower_bound
        assert oracle.is_satisfied(dominance, remove_records(records, indices), "strong")


def test_find_feedback_set_expired_deadline_gives_valid_set_and_bound():
    for seed in range(40):
        net, comparisons, dominance, records = build_case(seed, 30)
        indices, lower_bound = find_feedback_set(net, comparisons, Deadline(0))
        _, optimum = find_feedback_set(net, comparisons, Deadline())
        assert oracle.is_satisfied(dominance, remove_records(records, indices), "strong")
        assert lower_bound <= optimum <= comparisons.weights[indices].sum()


def test_find_comparison_cycles_uses_completion_only_if_monotone():
    monotone_count = 0
    for seed in range(120):
        net, comparisons, dominance, records = build_case(seed, 8)
        rng = np.random.default_rng(seed)
        scales = dict(zip(net.topological_order, rng.choice([1.0, 4.0]) ** -np.arange(4)))
        terms = tuple(
            (rng.random(table.ranks.shape) / 2 - table.ranks) * scales[attribute]
            for attribute, table in enumerate(net.tables)
        )
        net = CPNet(net.attributes, net.tables, Utility(terms, np.zeros(0)))
        if has_monotone_completion(net) and dominance:
            monotone_count += 1
            pairs = np.array(list(dominance)).astype(int)
            utilities = net.completion.evaluate(net.tables, pairs, np.zeros((len(pairs), 2, 0)))
            assert (utilities[:, 0] >= utilities[:, 1]).all()
        cycles = find_comparison_cycles(net, comparisons, Deadline(), 1)
        assert (not cycles) == oracle.is_satisfied(dominance, records, "strong")
    assert 20 < monotone_count < 115


@pytest.mark.parametrize(("price", "day", "expected"), [(10, 0, True), (11, 0, True), (9, 0, False), (10, 1, False)])
def test_find_comparison_cycles_respects_numbers_and_context(price, day, expected):
    attributes = Attributes({"day": ["mon", "sun"], "seat": ["wide", "slim"]}, ["day"], {"price": "lower"})
    net = CPNet.from_rules(attributes, [("seat", {}, ["wide", "slim"])])
    comparisons = Comparisons.from_codes(
        attributes, [[0, 0], [day, 1]], [[0, 1], [day, 0]], better_numbers=[20, price], worse_numbers=[10, 20]
    )
    assert bool(find_comparison_cycles(net, comparisons, Deadline(), 5)) == expected
