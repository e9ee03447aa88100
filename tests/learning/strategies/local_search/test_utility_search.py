import dataclasses
import itertools
import random

import numpy as np
import pytest

from cpsolve import Attributes, Comparisons, InfeasibleError
from cpsolve.datasets import PlantedNet
from cpsolve.learning.model_selection.mdl import search_by_mdl
from cpsolve.learning.strategies.local_search.utility_search import search_by_utility
from cpsolve.model import HypothesisClass, Structure
from cpsolve.runtime.deadline import Deadline
from cpsolve.utility import sample
from cpsolve.utility.margins import compute_margins
from tests import oracle
from tests.utility.inputs import assert_completion_extends_net, sample_from_completion, sample_planted_comparisons


@pytest.fixture(autouse=True)
def count_clock_readings(fake_clock):
    """Measure time in deadline checks, so that a test does the same work on any machine."""
    fake_clock.seconds_per_reading = 1


def run_search(data, max_checks=100_000, seed=0, start=None, **class_options):
    hypothesis_class = HypothesisClass.from_options(data.attributes, **class_options)
    return list(search_by_utility(data, hypothesis_class, Deadline(max_checks), seed, start))


@pytest.mark.parametrize("seed", range(4))
def test_search_by_utility_clean_binary_data_orders_every_comparison(seed):
    data = sample_planted_comparisons(12, 500, [2, 3, 4], 0, seed)
    assert (compute_margins(run_search(data, max_parents=2)[-1], data) > 0).all()


@pytest.mark.parametrize(("sizes", "max_parents"), [([3, 2, 4, 3, 2], 1), ([3, 3, 2, 3], 2), ([2] * 6, 3)])
def test_search_by_utility_many_values_or_parents_orders_every_comparison(sizes, max_parents):
    data = sample_from_completion(oracle.sample_net(random.Random(5), sizes, max_parents), 600)
    assert (compute_margins(run_search(data)[-1], data) > 0).all()


def test_search_by_utility_sampled_data_orders_comparisons_outside_sample(monkeypatch):
    monkeypatch.setattr(sample, "MAX_SAMPLE_SIZE", 200)
    data = sample_planted_comparisons(8, 3000, [1, 2, 3], 0)
    assert (compute_margins(run_search(data, max_parents=2)[-1], data) > 0).all()


@pytest.mark.parametrize("seed", range(48))
def test_searches_random_class_yield_members_with_valid_completions(seed):
    rng = random.Random(seed)
    sizes = [rng.choice([2, 2, 3]) for _ in range(4)] + [rng.choice([1, 2])]
    data = sample_from_completion(oracle.sample_net(rng, sizes, 3), rng.choice([5, 300]))
    data = dataclasses.replace(data, attributes=Attributes(data.attributes, context=["x1"] * (seed % 5 == 0)))
    if seed % 4 == 1:
        data = dataclasses.replace(data, respondents=(np.arange(len(data)) % 3).astype(str))
    edges = rng.sample(list(itertools.permutations(data.attributes, 2)), 5)
    hypothesis_class = HypothesisClass.from_options(
        data.attributes,
        list(Structure)[seed % 6],
        max_parents=rng.choice([None, None, 1, 2]),
        max_children=rng.choice([None, None, 1, 2]),
        max_edges=rng.choice([None, 0, 1, 2, 3]),
        required_edges=edges[: rng.choice([0, 0, 1, 2])],
        forbidden_edges=edges[2 : rng.choice([2, 5])],
    )
    nets = list(search_by_utility(data, hypothesis_class, Deadline(250), seed))
    if not nets:
        assert hypothesis_class.required_edges
        with pytest.raises(InfeasibleError, match="required edges"):
            next(search_by_mdl(data, hypothesis_class, Deadline()))
        return
    nets += search_by_mdl(data, hypothesis_class, Deadline(400))
    for net in {id(net): net for net in nets}.values():
        assert net in hypothesis_class
        assert_completion_extends_net(net)


def test_search_by_utility_later_deadline_only_extends_sequence():
    data = sample_planted_comparisons(8, 400, [1, 2, 3], 0.1)
    short_sequence = run_search(data, 500, seed=3)[:-1]
    assert len(short_sequence) > 1
    assert short_sequence == run_search(data, 1000, seed=3)[: len(short_sequence)]


def test_search_by_utility_expired_deadline_yields_only_start():
    planted_net = PlantedNet(8, "acyclic", 0).net
    assert run_search(sample_planted_comparisons(8, 400, [1, 2, 3], 0.1), 0, start=planted_net) == [planted_net]


@pytest.mark.parametrize("domains", [{}, {"only": ["value"]}, {"a": [0, 1]}])
@pytest.mark.parametrize("row_count", [0, 2])
def test_searches_degenerate_data_yield_complete_nets(domains, row_count):
    attributes = Attributes(domains, numeric={"price": "lower"})
    codes = np.zeros((row_count, len(domains)))
    data = Comparisons.from_codes(attributes, codes, codes, None, None, [1, 2][:row_count], [2, 1][:row_count])
    for net in [*run_search(data, 200), *search_by_mdl(data, HypothesisClass(attributes), Deadline())]:
        assert net.is_complete
        assert net.completion.slopes[0] < 0
