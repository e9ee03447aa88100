import itertools
import pickle
import random
from pathlib import Path

import numpy as np
import pytest

from cpsolve import Attributes, Comparisons, CPNet, learn, parse_net, predict, read_comparisons, read_net, write_net
from cpsolve.learning.diagnostics import list_notes, mark_unobserved_rows
from tests import oracle

FAULTS = Path(__file__).parents[1] / "data" / "faults"
UNOBSERVED_ROW = {"attribute": "drink", "when": {"day": "rest", "sky": "rain"}}


@pytest.fixture(scope="module")
def marked_net():
    return learn(read_comparisons(FAULTS / "unseen_context.csv", context="day,sky")).net


@pytest.mark.parametrize("seed", range(10))
def test_mark_unobserved_rows_random_data_match_definition(seed):
    rng = random.Random(seed)
    net = CPNet.from_dict(oracle.sample_net(rng, [2, 3, 2, 3], max_parents=3))
    data = Comparisons.from_dict(oracle.sample_comparisons(rng, [2, 3, 2, 3], 1 + seed, swaps=seed % 2))
    pairs = [data.pair(index) for index in range(len(data))]
    expected = [
        {"attribute": rule.attribute, "when": rule.when}
        for rule in net.rules
        if not any(
            better[rule.attribute] != worse[rule.attribute] and rule.when.items() <= outcome.items()
            for better, worse in pairs
            for outcome in (better, worse)
        )
    ]
    assert mark_unobserved_rows(net, data).to_dict().get("unobserved", []) == expected


def test_mark_unobserved_rows_evidence_in_last_comparison_is_found():
    data = Comparisons.from_arrays([[1, 0]] * 5000 + [[0, 1]], [[0, 0]] * 5001)
    assert "unobserved" not in mark_unobserved_rows(parse_net("x1: 1 > 0\nx2: 1 > 0"), data).to_dict()


def test_learn_unseen_context_marks_row(marked_net):
    assert marked_net.to_dict()["unobserved"] == [UNOBSERVED_ROW]
    assert "if day = rest, sky = rain  # no data" in str(marked_net)


@pytest.mark.parametrize("suffix", [".cpnet", ".json"])
def test_write_net_marks_survive_round_trip(marked_net, tmp_path, suffix):
    write_net(marked_net, tmp_path / f"net{suffix}")
    assert read_net(tmp_path / f"net{suffix}").to_dict() == marked_net.to_dict()


def test_net_marks_survive_pickling_and_alignment(marked_net):
    domains = {name: values[::-1] for name, values in reversed(list(marked_net.attributes.items()))}
    aligned = pickle.loads(pickle.dumps(marked_net)).align_to(Attributes(domains, ["day", "sky"]))
    assert aligned.to_dict()["unobserved"] == [UNOBSERVED_ROW]


def test_parse_net_marks_in_large_table_survive_round_trip():
    names = [f"x{number}" for number in range(1, 9)]
    all_ones = dict.fromkeys(names[1:], 1)
    rules = [("x1", {name: 0}, [0, 1]) for name in names[1:]] + [("x1", all_ones, [1, 0])]
    data = Comparisons.from_arrays([[0] * 8], [[1] + [0] * 7])
    net = mark_unobserved_rows(CPNet.from_rules(data.attributes, rules), data)
    assert net.tables[0].unobserved.sum() == 127
    assert np.array_equal(parse_net(str(net)).tables[0].unobserved, net.tables[0].unobserved)


@pytest.mark.parametrize(("day", "sky"), list(itertools.product(["work", "rest"], ["sun", "rain"])))
def test_predict_unseen_context_is_flagged(marked_net, day, sky):
    context = {"day": day, "sky": sky}
    prediction = predict(marked_net, context | {"drink": "tea"}, context | {"drink": "cola"})
    expected = context == UNOBSERVED_ROW["when"]
    assert prediction.unobserved == expected
    assert ("no data" in str(prediction)) == expected
    assert ("The net entails this" in str(prediction)) != expected


def test_predict_proof_through_observed_rows_is_not_flagged():
    net = parse_net("a: 1 > 0\nb: 1 > 0 if a = 1\nb: 0 > 1 if a = 0  # no data")
    assert not predict(net, {"a": 1, "b": 1}, {"a": 0, "b": 0}).unobserved
    assert predict(net, {"a": 1, "b": 0}, {"a": 0, "b": 1}).unobserved


@pytest.mark.parametrize("structure", ["auto", "separable"])
@pytest.mark.parametrize(("option", "expected"), [("--higher", True), ("--lower", False)])
def test_learn_command_wrong_direction_is_reported(cli, structure, option, expected):
    output = cli("learn", FAULTS / "wrong_direction.csv", option, "price", "--structure", structure)
    assert ("contradict the declared direction of 'price'" in output.out) == expected


@pytest.mark.parametrize(("direction", "expected_count"), [("lower", 0), ("higher", 1)])
def test_list_notes_price_confounded_with_quality_follows_conditional_effect(direction, expected_count):
    rng = np.random.default_rng(0)
    quality = rng.integers(0, 2, (2, 600, 1))
    price = 3 * quality + rng.normal(size=quality.shape)
    utilities = 6 * quality - price + rng.gumbel(size=quality.shape)
    attributes = Attributes({"quality": [0, 1]}, numeric={"price": direction})
    labels = (utilities[0] > utilities[1]).ravel()
    data = Comparisons.from_codes(attributes, *quality, labels, better_numbers=price[0], worse_numbers=price[1])
    assert len(list_notes(CPNet.from_rules(attributes, []), data)) == expected_count
