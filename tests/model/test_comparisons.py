import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given

from cpsolve import Attributes, Comparisons, InputError, LimitError
from tests.model.strategies import comparisons

MENU = {"main": ["meat", "fish"], "wine": ["red", "white"]}
ROW = {"better": ["meat", "red"], "worse": ["meat", "white"]}


def test_from_dict_documented_example_round_trips():
    document = {"format": "cpsolve.comparisons/1", "attributes": MENU, "comparisons": [ROW]}
    data = Comparisons.from_dict(document)
    assert data.pair(0) == ({"main": "meat", "wine": "red"}, {"main": "meat", "wine": "white"})
    assert data.to_dict() == {**document, "comparisons": [{**ROW, "label": True, "weight": 1}]}


def test_from_dict_undeclared_domains_are_inferred():
    row = {"better": {"x": 1, "price": 3}, "worse": {"price": 2, "x": "b"}}
    data = Comparisons.from_dict({"numeric": {"price": "lower"}, "comparisons": [row]})
    assert data.attributes["x"] == ("1", "b")
    assert data.gains.tolist() == [[-1]]


def test_from_dict_no_rows_gives_empty_comparisons():
    data = Comparisons.from_dict({"attributes": MENU, "comparisons": []})
    assert len(data) == 0
    assert data.to_dict()["comparisons"] == []


@given(comparisons())
def test_to_dict_any_comparisons_round_trips(data):
    restored = Comparisons.from_dict(data.to_dict())
    assert restored.attributes == data.attributes
    for name in "better", "worse", "labels", "weights", "better_numbers", "worse_numbers", "respondents":
        assert np.array_equal(getattr(restored, name), getattr(data, name))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"better": ["meat"]}, "has 1 values, but there are 2 attributes"),
        ({"better": ["meat", "rde"]}, "unknown value of 'wine': 'rde'; did you mean 'red'"),
        ({"better": ["meat", ["red"]]}, "must be text"),
        ({"worse": None}, "'worse' must be a list"),
        ({"label": "no"}, "true or false"),
        ({"weight": 0}, "positive"),
        ({"weight": float("nan")}, "finite"),
        ({"count": 1.5}, "the count must be a whole number"),
        ({"wieght": 2}, "did you mean 'weight'"),
    ],
)
def test_from_dict_invalid_entry_is_named(change, message):
    with pytest.raises(InputError, match=f"comparison 2: .*{message}"):
        Comparisons.from_dict({"attributes": MENU, "comparisons": [ROW, ROW | change]})


@pytest.mark.parametrize("kind", [list, np.array, pd.DataFrame, lambda rows: np.array(rows, float)])
def test_from_arrays_array_like_gives_domains_and_rows(kind):
    data = Comparisons.from_arrays(kind([[0, 200], [0, 1]]), kind([[0, 0], [0, 1]]), [1, 0], pd.Series([2, 0.5]))
    assert data.attributes.sizes == (2, 201)
    assert data.pair(0) == ({"x1": "0", "x2": "200"}, {"x1": "0", "x2": "0"})
    assert data.labels.tolist() == [True, False]
    assert data.weights.tolist() == [2, 0.5]
    assert data.is_informative.tolist() == [True, False]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([0, 1], [1, 0]), "a row for each comparison"),
        (([[0, 1]], [[1]]), "shape"),
        (([[0], [0, 1]], [[1], [1]]), "differ in length"),
        (([[0], [-1]], [[1], [1]]), "row 1: .* whole number"),
        (([[0.5]], [[1]]), "whole number"),
        (([[np.nan]], [[1]]), "whole number"),
        (([["a"]], [["b"]]), "must hold numbers"),
        (([[0]], [[1]], [2]), "true or false"),
        (([[0]], [[1]], [1, 1]), "there are 1 comparisons"),
        (([[0]], [[1]], None, [-1]), "positive"),
        (([[0]], [[1]], None, [np.inf]), "positive"),
    ],
)
def test_from_arrays_invalid_array_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        Comparisons.from_arrays(*arguments)


def test_from_arrays_huge_code_raises_limit_error():
    with pytest.raises(LimitError, match="column 1 has the code 1,000,000,000,000"):
        Comparisons.from_arrays([[0, 10**12]], [[1, 0]])


def test_orient_labels_false_row_is_reversed():
    data = Comparisons.from_arrays([[1], [1]], [[0], [0]], [True, False]).orient_labels()
    assert data.better.tolist() == [[1], [0]]
    assert data.worse.tolist() == [[0], [1]]
    assert data.labels.all()


@pytest.mark.parametrize("rows", [[1], np.array([False, True]), slice(1, None)])
def test_subset_any_selector_selects_rows(rows):
    data = Comparisons.from_arrays([[1], [2]], [[0], [0]], weights=[3, 4])
    assert data.subset(rows).better.tolist() == [[2]]
    assert data.subset(rows).weights.tolist() == [4]
    assert len(data.subset([])) == 0


def test_align_to_other_order_matches_by_name():
    data = Comparisons.from_dict({"attributes": MENU, "comparisons": [ROW]})
    aligned = data.align_to(Attributes({"wine": ["rosé", "white", "red"], "main": ["meat"]}))
    assert aligned.pair(0) == data.pair(0)
    assert aligned.better.tolist() == [[2, 0]]
    with pytest.raises(InputError, match="unknown value of 'wine': 'white'"):
        data.align_to(Attributes({"wine": ["red"], "main": ["meat"]}))
    with pytest.raises(InputError, match="only one side has 'main'"):
        data.align_to(Attributes({"wine": ["red", "white"]}))


def test_from_arrays_callers_arrays_are_neither_shared_nor_frozen():
    arrays = [np.ones((1, 1), np.int8), np.zeros((1, 1), np.int8), np.ones(1, bool), np.full(1, 2.0)]
    data = Comparisons.from_arrays(*arrays)
    expected = data.to_dict()
    for array in arrays:
        array[...] = np.logical_not(array)
    assert data.to_dict() == expected


SURVEY = {
    "attributes": MENU,
    "comparisons": [
        ROW | {"respondent": "ann", "task": "first", "count": 3},
        ROW | {"respondent": "bob", "task": "first"},
        ROW | {"respondent": "ann", "task": "first", "count": 3, "weight": 1.5},
        ROW | {"respondent": "bob"},
    ],
    "opt_outs": [
        {"alternatives": [{"main": "tofu", "wine": "red"}, {"main": "fish", "wine": "red"}], "respondent": "bob"}
    ],
}


def test_from_dict_tasks_are_identified_within_each_respondent():
    assert Comparisons.from_dict(SURVEY).tasks.tolist() == [0, 1, 0, 2]


def test_from_dict_count_is_the_default_weight():
    data = Comparisons.from_dict(SURVEY)
    assert data.counts.tolist() == [3, 1, 3, 1]
    assert data.weights.tolist() == [3, 1, 1.5, 1]


def test_from_dict_opt_out_values_leave_domains_unchanged():
    data = Comparisons.from_dict(SURVEY)
    assert data.attributes == MENU
    assert data.opt_outs.get_outcome(0) == {"main": "tofu", "wine": "red"}


def test_from_dict_incomplete_opt_out_raises():
    with pytest.raises(InputError, match="'opt_outs': the outcome has no value for 'wine'"):
        Comparisons.from_dict(SURVEY | {"opt_outs": [{"alternatives": [{"main": "fish"}]}]})


def test_subset_keeps_tasks_counts_and_opt_outs_of_selected_respondents():
    data = Comparisons.from_dict(SURVEY)
    assert data.subset([0, 2]).tasks.tolist() == [0, 0]
    assert data.subset([0, 2]).counts.tolist() == [3, 3]
    assert data.subset([0, 2]).opt_outs is None
    assert data.subset([1]).opt_outs.respondents.tolist() == ["bob", "bob"]


@pytest.mark.parametrize(
    "duplicate", [lambda data: data, copy.deepcopy, lambda data: pickle.loads(pickle.dumps(data, 4))]
)
def test_comparisons_any_copy_is_read_only(duplicate):
    data = duplicate(Comparisons.from_dict(SURVEY))
    for array in [*data.get_row_arrays().values(), *data.opt_outs.get_row_arrays().values()]:
        with pytest.raises(ValueError, match="read-only"):
            array[...] = 0
