"""Columns whose names suggest the wrong role, or none. In a sample, a space separates the lines."""

import numpy as np
import pandas as pd
import pytest

from cpsolve import InputError, read_comparisons
from tests.io.samples import format_comparisons


def build_long_survey(seed=0):
    """Return 20 respondents with 5 tasks of 3 alternatives, whose rating is the utility behind the choice."""
    rng = np.random.default_rng(seed)
    rows = np.arange(300)
    utilities = rng.normal(size=(100, 3))
    return pd.DataFrame(
        {
            "id": rows // 15,
            "task": rows // 3 % 5,
            "brand": rng.choice(["acme", "bolt", "cato"], len(rows)),
            "rating": np.clip(np.round(4 + utilities.ravel()), 1, 7).astype(int),
            "chosen": (utilities == utilities.max(axis=1, keepdims=True)).ravel(),
        }
    )


@pytest.mark.parametrize(
    "flag_names",
    [
        "offered_car,offered_bus,offered_rail",
        "avcar,avbus,avrail",
        "av_1,av_2,av_3",
        "CAR_AV_SP,BUS_AV,RAIL_AV_SP",
        "carInStock,busInStock,railInStock",
    ],
)
def test_read_comparisons_wide_availability_name_removes_alternatives(read_lines, flag_names):
    data = read_lines(f"{flag_names},time_car,time_bus,time_rail,choice 0,1,1,9,50,30,3 1,1,0,20,45,9,1")
    assert format_comparisons(data) == ["30 rail > 50 bus", "20 car > 45 bus"]


@pytest.mark.parametrize(
    ("name", "flags"), [("shown", "011"), ("alt_available", "011"), ("avail_flag", "011"), ("sold_out", "100")]
)
def test_read_comparisons_long_availability_name_removes_alternatives(read_lines, name, flags):
    data = read_lines(f"task,x,{name},chosen 1,a,{flags[0]},0 1,b,{flags[1]},0 1,c,{flags[2]},1")
    assert format_comparisons(data) == ["c > b"]


def test_read_comparisons_negated_wide_flag_removes_alternative(read_lines):
    data = read_lines("x_A,x_B,x_C,unavailable_A,choice a,b,c,1,C")
    assert format_comparisons(data) == ["c > b"]


def test_read_comparisons_qualified_availability_name_is_attribute(read_lines):
    data = read_lines("task,time,parking_available,chosen 1,3,0,0 1,5,1,1")
    assert format_comparisons(data) == ["5 1 > 3 0"]


def test_read_comparisons_flag_of_placeholder_rows_requires_option(read_lines):
    text = "ok_1,ok_2,ok_3,time_1,time_2,time_3,choice 0,1,1,0,50,30,3 1,1,0,20,45,0,1"
    with pytest.raises(InputError, match=r"could be an availability flag or an attribute; .* availability as 'ok'"):
        read_lines(text)
    assert len(read_lines(text, availability="ok")) == 2
    assert len(read_lines(text, attributes="ok,time")) == 4


def test_read_comparisons_rating_that_agrees_with_choice_requires_option():
    frame = build_long_survey()
    with pytest.raises(InputError, match="'rating' nearly always agrees with the choice"):
        read_comparisons(frame)
    assert list(read_comparisons(frame, ignore="rating").attributes) == ["brand"]
    assert list(read_comparisons(frame, higher="rating").attributes.numeric) == ["rating"]


def test_read_comparisons_rating_independent_of_choice_is_attribute():
    frame = build_long_survey().assign(rating=build_long_survey(seed=1)["rating"])
    assert list(read_comparisons(frame).attributes) == ["brand", "rating"]


@pytest.mark.parametrize("options", [{"ignore": "rating"}, {"ignore": "chosen", "score": "rating"}])
@pytest.mark.parametrize("respondent", ["id", "uuid"])
@pytest.mark.parametrize("attribute", ["brand", "case", "subject"])
def test_read_comparisons_respondent_is_column_that_separates_tasks(options, respondent, attribute):
    frame = build_long_survey()
    expected = read_comparisons(frame, respondent="id", **options)
    data = read_comparisons(frame.rename(columns={"id": respondent, "brand": attribute}), **options)
    assert data.schema.get_columns("respondent") == [respondent]
    assert format_comparisons(data) == format_comparisons(expected)


@pytest.mark.parametrize("name", ["position", "option"])
def test_read_comparisons_position_name_that_repeats_within_task_is_attribute(read_lines, name):
    data = read_lines(f"task,alt,{name},x,chosen 1,alt1,3,a,1 1,alt2,3,b,0 2,alt1,1,a,0 2,alt2,2,a,1")
    assert format_comparisons(data) == ["3 a > 3 b", "2 a > 1 a"]


def test_read_comparisons_sorted_attribute_with_tied_ranks_is_not_respondent(read_lines):
    data = read_lines("task,brand,size,rank 1,a,s,1 1,a,l,2 1,b,s,1 1,b,l,2")
    assert list(data.attributes) == ["brand", "size"]


@pytest.mark.parametrize(
    ("weights", "is_ambiguous"),
    [
        (np.linspace(0.5, 3, 100), True),
        ([1.5, 25, 12], True),
        ([4, 9, 6], True),
        (np.linspace(0.3, 1.9, 100), False),
        ([0.5, 3, 1.5], False),
        ([1, 40, 7], False),
    ],
)
def test_read_comparisons_weight_distribution_decides_ambiguity(weights, is_ambiguous):
    frame = pd.DataFrame({"weight": weights, "x_A": "a", "x_B": "b", "choice": "A"})
    if is_ambiguous:
        with pytest.raises(InputError, match="sampling weight or a measurement"):
            read_comparisons(frame)
    else:
        assert read_comparisons(frame).weights == pytest.approx(weights)


@pytest.mark.parametrize(
    "text",
    [
        "task,alt,x,rank,decision 1,1,a,3,2 1,2,b,1,2 2,1,a,2,1 2,2,b,7,1",
        "person,rank,x_A,x_B,decision p,1,a,b,B p,2,a,b,A",
    ],
)
def test_read_comparisons_rank_beside_chosen_label_requires_option(read_lines, text):
    with pytest.raises(InputError, match="'rank' could be the answer, or an attribute with 'decision'"):
        read_lines(text)


def test_read_comparisons_rank_without_digits_is_attribute(read_lines):
    assert format_comparisons(read_lines("task,rank,outcome 1,major,0 1,captain,1")) == ["captain > major"]


def test_read_comparisons_ambiguous_zero_rank_names_item_column(read_lines):
    with pytest.raises(InputError, match="line 2, column 'cocoa': 0 could be"):
        read_lines("tea,coffee,cocoa 1,2,0 2,1,0", rank="tea..cocoa")


@pytest.mark.parametrize("choice_names", ["response_1,response_2", "card1_choice,card2_choice"])
def test_read_comparisons_numbered_answers_are_repeated_tasks(read_lines, choice_names):
    data = read_lines(f"x_1_A,x_1_B,x_2_A,x_2_B,{choice_names} a,b,c,d,A,B")
    assert format_comparisons(data) == ["a > b", "d > c"]
