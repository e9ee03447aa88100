import io

import pandas as pd
import pytest

from cpsolve import Attributes, InputError, read_comparisons, read_outcomes
from tests.io.samples import (
    DAT,
    ID_PAIRS,
    ITEMS,
    LONG,
    PAIRS,
    PREFLIB,
    RANKS,
    WIDE,
    extract_content,
    format_comparisons,
)


def test_read_comparisons_pairs_keeps_labels_weights_and_lines(read_survey):
    data = read_survey(PAIRS)
    assert data.attributes == {"main": ["meat", "fish", "None"], "size": ["1.5", "2.5"]}
    assert format_comparisons(data) == ["meat 2.5 > fish 2.5", "fish 1.5 > fish 2.5", "None 1.5 > meat 1.5"]
    assert data.labels.tolist() == [True, False, True]
    assert data.weights.tolist() == [1, 2.5, 1200]
    assert data.place(2) == "line 4"


def test_read_comparisons_shuffled_columns_are_matched_by_name(read_survey):
    data = read_survey("worse_b,better_a,note,worse_a,better_b\n1,2,hello,3,4\n")
    assert data.pair(0) == ({"a": "2", "b": "4"}, {"a": "3", "b": "1"})


@pytest.mark.parametrize(
    "names", [["A", "a"], ["x_1", "x1", "x1_1", "x11"], ["label", "weight", "better", "item"], ["_a", "主菜", "%", "1"]]
)
def test_read_comparisons_similar_names_stay_distinct_attributes(read_survey, names):
    header = [f"{side}_{name}" for side in ("better", "worse") for name in names]
    data = read_survey(f"{','.join(header)}\n{','.join(map(str, range(len(header))))}\n")
    assert data.pair(0)[1] == {name: str(len(names) + index) for index, name in enumerate(names)}


def test_read_comparisons_attribute_named_weight_keeps_row_weights(read_survey):
    data = read_survey("better_weight,worse_weight,weight\n1,2,5\n", lower="weight")
    assert format_comparisons(data) == ["1.0 > 2.0"]
    assert data.weights.tolist() == [5]


def test_read_comparisons_id_pairs_keeps_labels_and_weights(read_survey):
    data = read_survey("winner,loser,label,weight\na,b,no,3\n")
    assert format_comparisons(data) == ["a > b"]
    assert data.labels.tolist() == [False]
    assert data.weights.tolist() == [3]


def test_read_comparisons_declared_values_define_domain(read_survey):
    data = read_survey(PAIRS, values={"main": ["tofu", "None", "fish", "meat"]})
    assert data.attributes["main"] == ("tofu", "None", "fish", "meat")
    assert format_comparisons(data) == format_comparisons(read_survey(PAIRS))


def test_read_comparisons_wide_pairs_choice_with_others(read_survey):
    data = read_survey(WIDE, lower="price")
    assert format_comparisons(data) == [
        "aisle 1200.5 > window 1400.25",
        "None 80.5 > window 99.9",
        "aisle 15.75 > aisle 2300.5",
    ]
    assert data.attributes.numeric == {"price": "lower"}
    assert data.respondents.tolist() == ["ann", "ann", "bob"]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("x_A,x_B,choice\nlose,win,B", {}),
        ("x_B,x_A,choice\nwin,lose,2", {}),
        ("x1,x2,chosen\nlose,win,Option 2", {}),
        ("left x,right x,answer\nlose,win,Right", {}),
        ("x.car,x.bus,mode\nlose,win,bus", {"choice": "mode", "attributes": "x"}),
        ("task,x_0,x_1,choice\n1,win,lose,0", {}),
        ("x_A,x_B,x_C,choice\nlose,win,,B", {}),
        ("x_A,x_B,x_mean,choice\nlose,win,3,B", {"alternatives": "A,B"}),
        ("winner,loser\nwin,lose", {}),
        ("a,b,choice\nlose,win,win", {"ids": "a,b"}),
        ("q,x,stars\n1,lose,2\n1,win,5", {"task": "q", "score": "stars"}),
        ("lose,win\n2,1", {"rank": "lose,win"}),
    ],
)
def test_read_comparisons_any_answer_form_finds_better_outcome(read_survey, text, options):
    assert format_comparisons(read_survey(text, **options)) == ["win > lose"]


def test_read_comparisons_id_column_is_respondent_only_if_repeated(read_survey):
    assert read_survey("id,x_A,x_B,choice\n5,a,b,A\n5,b,c,A\n").respondents.tolist() == ["5", "5"]
    assert read_survey("id,x_A,x_B,choice\n5,a,b,A\n6,b,c,A\n").respondents is None


def test_read_comparisons_long_accepts_tasks_of_any_size(read_survey):
    data = read_survey(LONG)
    assert format_comparisons(data) == ["best 2.5 > acme 1.5", "best 2.5 > NA 2.5", "acme 2.5 > best 1.5"]
    assert data.lines.tolist() == [2, 4, 6]
    assert data.respondents.tolist() == ["ann", "ann", "bob"]


def test_read_comparisons_long_groups_scattered_rows(read_survey):
    text = "a,b,x,y,z,got\n1,1,p,1,u,no\n1,2,q,2,v,yes\n1,1,r,3,v,yes\n1,2,s,4,u,no\n"
    data = read_survey(text, task=["a", "b"], choice="got", attributes="x..y", higher="y", respondent="a")
    assert format_comparisons(data) == ["r 3.0 > p 1.0", "q 2.0 > s 4.0"]


def test_read_comparisons_context_is_shared_by_both_outcomes(read_survey):
    data = read_survey(LONG, context="age", attributes="brand")
    assert data.attributes.context == {"age"}
    assert format_comparisons(data)[2] == "acme young > best young"


def test_read_comparisons_rankings_skips_ties(read_survey):
    expected = ["tea > coffee", "tea > juice", "coffee > tea"]
    assert format_comparisons(read_survey(RANKS)) == expected
    assert (
        format_comparisons(read_survey("person,tea,coffee,juice\nann,1,2,2\nbob,2,1,\n", rank="tea..juice")) == expected
    )
    assert format_comparisons(read_survey("gold,silver,bronze\na,b,c\n", ids="gold..bronze")) == [
        "a > b",
        "a > c",
        "b > c",
    ]


def test_read_comparisons_item_table_supplies_attributes(read_survey, save_file):
    data = read_survey(ID_PAIRS, item_table=save_file(ITEMS, "items.csv"), where="Is Control=0")
    assert format_comparisons(data) == ["van 2.5 > saloon 1.5", "van 1.5 > van 2.5"]
    assert data.respondents.tolist() == ["7", "8"]
    assert data.set_aside == (("left out by the filter Is Control=0", (3,)),)


@pytest.mark.parametrize(
    ("where", "lines"),
    [({"person": "ANN"}, [2, 3]), ("person!=ann", [4]), ("price_A>=99.9", [2, 3]), (["choice=A|B", "price_A<50"], [4])],
)
def test_read_comparisons_where_keeps_matching_lines(read_survey, where, lines):
    assert read_survey(WIDE, where=where).lines.tolist() == lines


def test_read_comparisons_unusable_rows_are_set_aside(read_survey):
    data = read_survey(WIDE + "bob,none,1,2,aisle,aisle\nbob,A,n/a,2,aisle,aisle\nbob,A,1,2,,aisle\n", lower="price")
    assert dict(data.set_aside) == {
        "no choice in the column 'choice'": (5,),
        "no value for 'price'": (6,),
        "no value for 'seat'": (7,),
    }
    assert repr(data) == "<Comparisons: 3 rows, 2 attributes, 3 set aside>"
    data = read_survey(LONG + "".join(f"cy,{task},1,old,acme,1.5,{task}\n" for task in (0, 0, 1, 1)))
    assert dict(data.set_aside) == {
        "no alternative of the task was chosen": (7, 8),
        "several alternatives of the task were chosen": (9, 10),
    }


def test_read_comparisons_preflib_weights_pairs_by_voters(read_survey):
    data = read_survey(PREFLIB, "drinks.toi")
    assert format_comparisons(data) == ["tea > coffee", "tea > juice", "coffee > tea"]
    assert data.weights.tolist() == [3, 3, 2]


def test_read_comparisons_preflib_with_item_table_uses_item_attributes(read_survey, save_file):
    items = save_file("item,hot\ntea,yes\ncoffee,yes\njuice,no\n", "items.csv")
    assert format_comparisons(read_survey(PREFLIB, "drinks.toi", item_table=items)) == [
        "yes > yes",
        "yes > no",
        "yes > yes",
    ]


def test_read_comparisons_file_context_takes_titles(save_file):
    evening = PREFLIB.replace("Morning", "Evening").replace("juice", "wine").replace("1,{2,3}", "3,1")
    data = read_comparisons([save_file(PREFLIB, "a.toi"), save_file(evening, "b.toi")], file_context="time")
    assert data.attributes.context == {"time"}
    assert format_comparisons(data)[2:4] == ["Morning coffee > Morning tea", "Evening wine > Evening tea"]
    assert len(set(data.respondents)) == 4


def test_read_comparisons_several_files_are_joined_by_name(save_file):
    other = save_file("worse_SIZE,worse_Main,better_SIZE,better_Main\n9,MEAT,1.5,tofu\n", "b.csv")
    assert format_comparisons(read_comparisons([save_file(PAIRS, "a.csv"), other]))[3] == "tofu 1.5 > meat 9"
    with pytest.raises(InputError, match=r"b\.csv: its attributes differ from those of .*a\.csv"):
        read_comparisons([save_file(PAIRS, "a.csv"), save_file(WIDE, "b.csv")])


def test_read_comparisons_dat_has_binary_domains(read_survey):
    data = read_survey(DAT, "swaps.dat")
    assert data.attributes == Attributes.from_sizes([2] * 3)
    assert format_comparisons(data) == ["1 1 0 > 1 0 0", "0 1 0 > 1 1 0"]


@pytest.mark.parametrize(("text", "options"), [(PAIRS, {}), (WIDE, {"lower": "price"}), (LONG, {}), (RANKS, {})])
@pytest.mark.parametrize("dtype", [None, str, "category"])
def test_read_comparisons_frame_equals_its_file(read_survey, text, options, dtype):
    frame = pd.read_csv(io.StringIO(text), keep_default_na=False, dtype=dtype)
    before = frame.copy()
    assert extract_content(read_comparisons(frame, **options)) == extract_content(read_survey(text, **options))
    assert frame.equals(before)


def test_read_comparisons_frame_accepts_gaps_indexes_and_header_levels():
    data = read_comparisons(pd.DataFrame({"better_x": [1, None], "worse_x": [2, 1]}))
    assert format_comparisons(data) == ["1 > 2"]
    assert data.place(0) == "row 0"
    assert data.set_aside[0].lines == (1,)
    assert "keep_default_na" in data.set_aside[0].reason
    long = pd.read_csv(io.StringIO(RANKS))
    assert extract_content(read_comparisons(long.set_index("person"))) == extract_content(read_comparisons(long))
    assert read_comparisons(pd.DataFrame({("better", "x"): ["a"], ("worse", "x"): ["b"]})).pair(0)[0] == {"x": "a"}
    items = pd.DataFrame({"id": [1, 2], "x": ["a", "b"]})
    assert format_comparisons(read_comparisons(pd.DataFrame({"winner": [2], "loser": [1]}), item_table=items)) == [
        "b > a"
    ]


def test_read_outcomes_item_table_gives_names_and_outcomes(save_file):
    attributes = Attributes({"body": ["saloon", "van"]}, numeric={"litres": "lower"})
    names, outcomes = read_outcomes(save_file(ITEMS.replace("saloon", "Saloon")), attributes)
    assert names == ["Alpha", "Beta", "Gamma"]
    assert outcomes[1] == {"body": "saloon", "litres": 1.5}
    with pytest.raises(InputError, match="line 3, column 'body': unknown value 'coupé'"):
        read_outcomes(save_file(ITEMS.replace("saloon", "coupé")), attributes)
