import itertools
import random

import pytest

from cpsolve import Comparisons, CPNet, InputError, fit_completion, parse_net, predict, random_comparisons, read_net
from tests import oracle


@pytest.mark.parametrize("seed", range(10))
def test_predict_random_net_entailment_matches_brute_force(seed):
    rng = random.Random(seed)
    document = oracle.sample_net(rng, [2, 3, 2], partial=seed % 2)
    net = CPNet.from_dict(document)
    dominance = oracle.compute_dominance(document)
    completion = fit_completion(net, Comparisons.from_dict(oracle.sample_comparisons(rng, [2, 3, 2], 30)))
    tuple_pairs = list(itertools.product(oracle.list_outcomes(document), repeat=2))
    pairs = [[dict(zip(net.attributes, outcome)) for outcome in pair] for pair in tuple_pairs]
    cases = zip(tuple_pairs, pairs, predict(completion, pairs), predict(net, pairs), strict=True)
    for (first, second), pair, with_completion, without_completion in cases:
        is_ordered = (first, second) in dominance or (second, first) in dominance
        assert with_completion.entailed == without_completion.entailed == is_ordered
        assert with_completion.preferred == (None if first == second else max(pair, key=completion.utility))
        assert without_completion.prefers_first == ((first, second) in dominance if is_ordered else None)
    assert predict(completion.net, *pairs[5]) == predict(completion, pairs)[5]


def test_predictions_accuracy_uses_labels_and_weights():
    net = parse_net("x1: 1 > 0")
    data = Comparisons.from_arrays([[1], [0], [0], [1]], [[0], [1], [1], [1]], [1, 0, 1, 1], [1, 2, 5, 9])
    assert predict(net, data).accuracy == 3 / 8
    assert predict(net, []).accuracy is None


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([{"x1": 0}], "needs two outcomes"),
        ([{"x1": 0}, {"x1": 7}], "unknown value"),
        ([[[{"x1": 0}]]], "two outcomes, not 1"),
        (["text"], "must be a list"),
        ([{}, {}], "no value for 'x1'"),
    ],
)
def test_predict_invalid_pairs_raise(arguments, message):
    with pytest.raises(InputError, match=message):
        predict(CPNet.from_rules({"x1": [0, 1]}, []), *arguments)


def test_predictions_slice_equals_sliced_list():
    net = parse_net("x1: 1 > 0\nx2: 1 > 0\nx3: 0 > 1")
    data = random_comparisons(net, 20, noise=0.1)
    predictions = predict(fit_completion(net, data), data)
    assert list(predictions[3:9:2]) == list(predictions)[3:9:2]
    assert predictions[:].accuracy == predictions.accuracy


def test_predict_different_contexts_raise():
    net = parse_net("context weather: dry, wet\nmode: bike > bus if weather = dry\nmode: bus > bike if weather = wet")
    outcome = {"weather": "dry", "mode": "bike"}
    with pytest.raises(InputError, match="the context 'weather' differs"):
        predict(fit_completion(net), outcome, outcome | {"weather": "wet"})


@pytest.fixture
def net_file(tmp_path):
    path = tmp_path / "trip.cpnet"
    path.write_text("seat: window > aisle\nprice: lower is better\n")
    return path


def test_predict_command_fits_saves_and_predicts(cli, net_file, tmp_path):
    data_file = tmp_path / "trips.csv"
    rows = ["window,10,aisle,10", "window,12,aisle,10", "window,13,aisle,10", "aisle,10,window,19"]
    data_file.write_text("\n".join(["better_seat,better_price,worse_seat,worse_price", *rows * 5]))
    fitted_file = tmp_path / "fitted.cpnet"
    pair = ["seat=aisle,price=10", "seat=window,price=11"]
    assert cli("predict", net_file, *pair).status == 3
    assert cli("predict", net_file, "--fit", data_file, "-o", fitted_file).status == 0
    assert read_net(fitted_file).completion is not None
    prediction = cli("predict", fitted_file, *pair, "--json").json
    assert prediction["preferred"] == {"seat": "window", "price": 11}
    assert prediction["entailed"] is False
    assert "The net entails this" in cli("predict", fitted_file, "seat=aisle,price=12", pair[1]).out
    predictions = cli("predict", fitted_file, data_file, "--json").json
    assert predictions["accuracy"] == 1
    assert predictions["entailed"] == [True, False, False, False] * 5
    assert "15 by the completion alone" in cli("predict", fitted_file, data_file).out
    assert "15 not predicted" in cli("predict", net_file, data_file).out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "two outcomes"),
        (["seat=aisle"], "two outcomes"),
        (["seat=aisle"] * 2, "price"),
        (["missing.csv"], "missing.csv"),
        (["--fit", "missing.csv", "-o", "net.xml"], "XML has no completion"),
    ],
)
def test_predict_command_invalid_input_names_cause(cli, net_file, arguments, message):
    output = cli("predict", net_file, *arguments)
    assert output.status == 2
    assert message in output.err
