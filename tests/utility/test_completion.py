import dataclasses
import itertools
import random

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import logsumexp

from cpsolve import (
    Attributes,
    Comparisons,
    Completion,
    CPNet,
    InputError,
    LimitError,
    fit_completion,
    read_net,
    write_net,
)
from cpsolve.utility.margins import compute_margins
from tests import oracle
from tests.utility.inputs import (
    assert_completion_extends_net,
    build_task_comparisons,
    sample_from_completion,
    sample_planted_comparisons,
)


def build_ternary_chain(length):
    rules = [("x1", {}, [0, 1, 2])]
    for index, value in itertools.product(range(1, length), range(3)):
        rules.append((f"x{index + 1}", {f"x{index}": value}, [value, (value + 1) % 3, (value + 2) % 3]))
    return CPNet.from_rules(Attributes.from_sizes([3] * length), rules)


def build_separable_net(attributes):
    return CPNet.from_rules(attributes, [(name, {}, [1, 0]) for name in attributes])


def get_utility_gaps(completion):
    return [float(np.ptp(term)) for term in completion.net.completion.terms]


@pytest.mark.parametrize("seed", range(60))
def test_fit_completion_random_net_increases_on_every_improving_flip(seed):
    rng = random.Random(seed)
    sizes = [rng.choice([1, 2, 2, 3, 4]) for _ in range(rng.randint(1, 4))]
    net = CPNet.from_dict(oracle.sample_net(rng, sizes, 3, partial=seed % 2))
    document = oracle.sample_comparisons(
        rng, sizes, rng.choice([0, 1, 10, 200]), false_share=0.2, weights=(1, 0.3, 1e6)
    )
    data = Comparisons.from_dict(document)
    if seed % 3 == 0:
        data = dataclasses.replace(data, tasks=np.arange(len(data)) // 3)
    completion = fit_completion(net, data)
    assert completion.net == net
    assert net.completion is None
    assert_completion_extends_net(completion.net)


def test_fit_completion_without_data_has_no_ties():
    utility = fit_completion(CPNet.from_rules({name: ["a", "b", "c"] for name in "wxyz"}, [])).utility
    assert len({utility(dict(zip("wxyz", values))) for values in itertools.product("abc", repeat=4)}) == 81


def test_fit_completion_partial_net_orders_open_pairs_by_data():
    document = oracle.sample_net(random.Random(1), [3, 3, 2, 3], 1)
    data = sample_from_completion(document, 1500)
    partial = {**document, "rules": [{**rule, "order": rule["order"][:2]} for rule in document["rules"]]}
    assert (compute_margins(fit_completion(CPNet.from_dict(partial), data).net, data) > 0).mean() > 0.97


def test_fit_completion_numeric_attribute_recovers_tradeoff_in_context():
    attributes = Attributes({"day": ["wet", "dry"], "mode": ["bus", "bike"]}, ["day"], {"price": "lower"})
    rules = [("mode", {"day": "wet"}, ["bus", "bike"]), ("mode", {"day": "dry"}, ["bike", "bus"])]
    prices = np.linspace(100, 1000, 200)
    data = Comparisons.from_codes(attributes, [[0, 0]] * 200, [[0, 1]] * 200, prices < 400, None, prices, 0 * prices)
    completion = fit_completion(CPNet.from_rules(attributes, rules), data)
    bike_utility = completion.utility({"day": "wet", "mode": "bike", "price": 0})
    assert completion.utility({"day": "wet", "mode": "bus", "price": 380}) > bike_utility
    assert completion.utility({"day": "wet", "mode": "bus", "price": 420}) < bike_utility
    assert_completion_extends_net(completion.net)


def test_fit_completion_data_against_direction_keeps_slope_sign():
    attributes = Attributes({}, numeric={"price": "lower"})
    data = Comparisons.from_codes(attributes, [[]] * 50, [[]] * 50, None, None, [9] * 50, [1] * 50)
    utility = fit_completion(CPNet(attributes, []), data).utility
    assert utility({"price": 1}) > utility({"price": 9})


def test_fit_completion_choice_tasks_match_multinomial_logit():
    rng = np.random.default_rng(0)
    attributes = Attributes.from_sizes([2] * 3)
    profiles = rng.integers(0, 2, (3000, 5, 3))  # Many tasks have equal alternatives.
    utilities = profiles @ [2.0, 1.0, 0.5] + rng.gumbel(size=profiles.shape[:2])
    is_rejected = utilities < utilities.max(axis=1, keepdims=True)

    def compute_logit_loss(part_worths):
        return logsumexp(profiles @ part_worths, axis=1).sum() - (profiles[~is_rejected] @ part_worths).sum()

    expected = minimize(compute_logit_loss, np.zeros(3)).x
    data = build_task_comparisons(attributes, profiles, is_rejected)
    assert get_utility_gaps(fit_completion(build_separable_net(attributes), data)) == pytest.approx(expected, rel=0.06)


def test_fit_completion_scaled_sampling_weights_give_same_utility():
    data = sample_planted_comparisons(3, 30, [1, 2], 0.2)
    weights = np.random.default_rng(0).integers(500, 3000, len(data)).astype(float)
    net = build_separable_net(data.attributes)
    from_integers = fit_completion(net, dataclasses.replace(data, weights=weights))
    from_fractions = fit_completion(net, dataclasses.replace(data, weights=weights / weights.mean()))
    assert get_utility_gaps(from_integers) == pytest.approx(get_utility_gaps(from_fractions))


def test_fit_completion_counts_equal_repeated_rows():
    data = sample_planted_comparisons(3, 30, [1, 2], 0.2)
    counts = np.random.default_rng(0).integers(1, 9, len(data))
    net = build_separable_net(data.attributes)
    counted = fit_completion(net, dataclasses.replace(data, weights=counts.astype(float), counts=counts))
    repeated = fit_completion(net, data.subset(np.repeat(np.arange(len(data)), counts)))
    assert get_utility_gaps(counted) == pytest.approx(get_utility_gaps(repeated))


@pytest.mark.parametrize("length", [30, 120])
def test_utility_deep_net_keeps_flips_strict(length):
    net = build_ternary_chain(length)
    rng = np.random.default_rng(0)
    utility = fit_completion(net, Comparisons.from_arrays(*rng.integers(0, 3, (2, 100, length)))).utility
    for attribute in range(1, length):
        codes = rng.integers(0, 3, length)
        utilities = []
        for rank in range(3):
            codes[attribute] = (codes[attribute - 1] + rank) % 3
            utilities.append(utility(net.attributes.decode(codes)))
        assert utilities[0] > utilities[1] > utilities[2]


def test_fit_completion_net_too_deep_for_floats_raises():
    with pytest.raises(LimitError, match="too deep"):
        fit_completion(build_ternary_chain(500))


def test_fit_completion_cyclic_net_raises():
    rules = [(child, {parent: value}, [value, 1 - value]) for child, parent in ("ab", "ba") for value in (0, 1)]
    with pytest.raises(InputError, match="cycle"):
        fit_completion(CPNet.from_rules({"a": [0, 1], "b": [0, 1]}, rules))


def test_fit_completion_zero_time_limit_still_extends_net():
    document = oracle.sample_net(random.Random(3), [3, 2, 3], partial=True)
    data = sample_from_completion(document, 100)
    assert_completion_extends_net(fit_completion(CPNet.from_dict(document), data, time_limit=0).net)


@pytest.mark.parametrize("suffix", [".cpnet", ".json"])
def test_write_net_with_completion_round_trips_margins(tmp_path, suffix):
    document = oracle.sample_net(random.Random(2), [3, 2, 3])
    data = sample_from_completion(document, 100)
    net = fit_completion(CPNet.from_dict(document), data).net
    write_net(net, tmp_path / f"net{suffix}")
    assert np.array_equal(compute_margins(read_net(tmp_path / f"net{suffix}"), data), compute_margins(net, data))


def test_completion_edited_rules_raises():
    document = fit_completion(CPNet.from_rules({"a": [0, 1]}, [("a", {}, [0, 1])])).to_dict()
    document["rules"][0]["order"].reverse()
    with pytest.raises(InputError, match="does not follow the net on 'a'"):
        Completion(CPNet.from_dict(document))
