"""`select_net`, mostly through `learn` with structure="auto"."""

import dataclasses
import itertools
import random
from pathlib import Path

import numpy as np
import pytest

from benchmarks.survey_simulations import simulate_noisy_swaps
from cpsolve import Attributes, Comparisons, CPNet, check, learn, predict, read_comparisons
from cpsolve.learning.model_selection import mdl
from cpsolve.learning.model_selection.net_selection import select_net
from cpsolve.model import HypothesisClass
from cpsolve.runtime.deadline import Deadline
from tests import oracle
from tests.utility.inputs import assert_completion_extends_net, sample_from_completion, sample_planted_comparisons

REPOSITORY = Path(__file__).parents[3]
EXAMPLES = REPOSITORY / "examples"
FAULTS = REPOSITORY / "tests" / "data" / "faults"


@pytest.mark.parametrize("attribute_count", [2, 3, 6])
def test_learn_two_clean_rows_finds_edge(attribute_count):
    padding = [0] * (attribute_count - 2)
    result = learn(Comparisons.from_arrays([[0, 0, *padding], [1, 1, *padding]], [[0, 1, *padding], [1, 0, *padding]]))
    assert (result.net.edges, result.cost, result.status, result.structure) == ([("x1", "x2")], 0, "optimal", "tree")


def test_learn_clean_rows_with_numeric_attribute_finds_edge():
    attributes = Attributes({"day": ["wet", "dry"], "mode": ["bus", "bike"]}, ["day"], {"price": "lower"})
    better = [[0, 0], [1, 1]] * 2
    worse = [[0, 1], [1, 0]] * 2
    data = Comparisons.from_codes(attributes, better, worse, None, None, [3, 4, 5, 2], [2, 3, 3, 1])
    net = learn(data).net
    assert net.edges == [("day", "mode")]
    assert predict(net, data).accuracy == 1


@pytest.mark.parametrize("seed", range(8))
def test_learn_every_swap_of_small_net_recovers_it(seed):
    document = oracle.sample_net(random.Random(seed), [[2, 2, 2], [3, 2, 3]][seed % 2], 2)
    swaps = [
        {"better": list(better), "worse": list(worse)} for worse, better in oracle.build_flip_graph(document).edges
    ]
    data = Comparisons.from_dict({"attributes": document["attributes"], "comparisons": swaps})
    assert learn(data).net == CPNet.from_dict(document)


def test_learn_dinner_example_keeps_its_edge():
    assert learn(read_comparisons(EXAMPLES / "dinner.csv")).net.edges == [("main", "wine")]


def test_learn_few_rows_with_one_error_has_no_edge():
    assert learn(read_comparisons(FAULTS / "few_rows.csv")).net.edges == []


def test_learn_twelve_noisy_swaps_seldom_has_edge():
    assert sum(learn(simulate_noisy_swaps(seed)).edge_count > 0 for seed in range(20)) <= 2


@pytest.mark.parametrize("seed", range(6))
def test_learn_random_labels_has_no_edges_although_edges_would_lower_cost(seed):
    rng = np.random.default_rng(seed)
    pairs = np.array(list(itertools.combinations(rng.integers(0, [2, 2, 5, 2], (10, 4)), 2)))
    assert learn(Comparisons.from_arrays(pairs[:, 0], pairs[:, 1], rng.random(len(pairs)) < 0.5)).edge_count == 0
    assert learn(sample_planted_comparisons(10, 40, [2, 3, 4], 0.5, seed)).edge_count == 0


def test_learn_few_reversed_rows_recovers_separable_net():
    document = oracle.sample_net(random.Random(1), [3, 2, 3, 2], 0)
    data = sample_from_completion(document, 300, change_probability=0.3)
    assert learn(dataclasses.replace(data, labels=np.arange(len(data)) >= 6)).net == CPNet.from_dict(document)


def test_learn_few_prices_orders_them_monotonically():
    assert "price: 10 > 15 > 20 > 25 > 30 > 35 > 40" in str(learn(read_comparisons(FAULTS / "few_prices.csv")).net)


@pytest.mark.parametrize("seed", range(6))
def test_learn_larger_number_always_wins_orders_monotonically(seed):
    rng = np.random.default_rng(seed)
    sizes = rng.permutation([1.5, 2, 8, 16, 32, 100])
    attributes = Attributes({"size": sizes.tolist(), "color": ["red", "blue"]})
    first, second = rng.integers(0, attributes.sizes, (2, 8, 2))
    data = Comparisons.from_codes(attributes, first, second, sizes[first[:, 0]] > sizes[second[:, 0]])
    net = learn(data.subset(first[:, 0] != second[:, 0])).net
    assert net.tables[0].ranks.tolist() == [(-sizes).argsort().argsort().tolist()]


def test_learn_numbers_with_direction_by_context_are_monotone_in_each_row():
    attributes = Attributes({"season": ["summer", "winter"], "heat": [1, 2, 3, 4, 5]}, ["season"])
    lower = [0, 2, 1] * 6
    higher = [2, 4, 3] * 6
    better = [[0, value] for value in lower] + [[1, value] for value in higher]
    worse = [[0, value] for value in higher] + [[1, value] for value in lower]
    ranks = learn(Comparisons.from_codes(attributes, better, worse)).net.tables[1].ranks
    assert ranks.tolist() == [[0, 1, 2, 3, 4], [4, 3, 2, 1, 0]]


def test_learn_middle_number_always_wins_stays_first():
    data = Comparisons.from_codes(Attributes({"sugar": [0, 1, 2]}), [1, 1, 0], [0, 2, 2])
    assert learn(data).net.tables[0].ranks.tolist() == [[1, 0, 2]]


@pytest.mark.parametrize("seed", range(24))
def test_learn_random_options_returns_class_member_with_true_bounds(seed):
    rng = random.Random(seed)
    semantics = ["weak", "strong", "implicative"][seed % 3]
    data = sample_from_completion(oracle.sample_net(rng, [2, 3, 2], 2), 30, seed)
    data = dataclasses.replace(data, labels=np.arange(len(data)) >= seed % 2 * 3)
    options = rng.choice([{}, {"max_edges": 1}, {"max_children": 1}, {"required_edges": [("x3", "x1")]}])
    result = learn(data, semantics=semantics, **options)
    assert result.net in HypothesisClass.from_options(data.attributes, result.structure, **options)
    assert_completion_extends_net(result.net)
    assert result.cost == check(result.net, data).costs[semantics]
    min_cost = learn(data, result.structure, semantics, **result.options).cost
    assert result.lower_bound <= min_cost <= result.cost
    if result.status == "optimal":
        assert result.cost == min_cost


def test_learn_interrupted_selection_keeps_best_net(monkeypatch):
    def raise_interrupt(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr(mdl, "_perturb_until_stalled", raise_interrupt)
    result = learn(sample_planted_comparisons(6, 1000, [1, 2], 0.1))
    assert result.interrupted
    assert result.edge_count > 0
    assert result.net.completion is not None


def test_select_net_expired_deadline_returns_net_with_completion():
    data = sample_planted_comparisons(4, 50, [1, 2], 0.1)
    assert_completion_extends_net(select_net(data, HypothesisClass(data.attributes), Deadline(0)))


@pytest.mark.parametrize("respondent", ["person", "group"])
def test_learn_synthetic_commutes_recovers_generating_edges(respondent):
    data = read_comparisons(
        EXAMPLES / "synthetic_commutes.csv",
        task="person,question",
        choice="chosen",
        attributes="mode..fare",
        context="weather",
        lower="fare",
        respondent=respondent,
    )
    assert learn(data).net.edges == [("weather", "mode"), ("mode", "departure")]
