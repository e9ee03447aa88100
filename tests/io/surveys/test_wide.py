"""Wide tables as Biogeme, Apollo, mlogit and Qualtrics lay them out. In a sample, a space separates the lines."""

import itertools

import numpy as np
import pandas as pd
import pytest

from cpsolve import InputError, read_comparisons
from tests.io.samples import format_comparisons


@pytest.mark.parametrize("pattern", ["{0}_{1}", "{1}_{0}", "{0}.{1}", "{1} {0}", "{1}{0}"])
@pytest.mark.parametrize("change_case", [str.title, str.upper, str.lower])
@pytest.mark.parametrize("is_grouped_by_label", [False, True])
def test_read_comparisons_random_wide_table_matches_brute_force(pattern, change_case, is_grouped_by_label):
    change_case = str.title if pattern == "{1}{0}" else change_case
    rng = np.random.default_rng(0)
    labels = [change_case(label) for label in ("ferry", "coach", "zeppelin")]
    stems = [change_case(stem) for stem in ("minutes", "euros", "avail")]
    values = rng.integers(1, 99, (3, 3, 20))
    chosen = rng.integers(3, size=20)
    values[2] = (rng.random((3, 20)) < 0.7) | (np.arange(3)[:, None] == chosen)
    cells = sorted(itertools.product(range(3), range(3)), key=lambda cell: cell[is_grouped_by_label])
    frame = pd.DataFrame({pattern.format(stems[stem], labels[label]): values[stem, label] for stem, label in cells})
    data = read_comparisons(frame.assign(Choice=chosen + 1), lower=stems[:2])

    def format_outcome(label, row):
        return f"{labels[label]} {values[0, label, row]}.0 {values[1, label, row]}.0"

    assert format_comparisons(data) == [
        f"{format_outcome(chosen[row], row)} > {format_outcome(label, row)}"
        for row, label in itertools.product(range(20), range(3))
        if label != chosen[row] and values[2, label, row]
    ]


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        (
            "price.heinz41,price.heinz32,price.hunts32,choice 4,3,2,hunts32",
            {},
            ["2 hunts32 > 4 heinz41", "2 hunts32 > 3 heinz32"],
        ),
        ("time_car_pool,time_bus,choice 4,3,Car~pool", {}, ["4 car_pool > 3 bus"]),
        ("idcase,depvar,ic.gc,ic.hp 1,hp,8,9", {}, ["9 hp > 8 gc"]),
        ("mode,price.beach,price.pier pier,8,9", {}, ["9 pier > 8 beach"]),
        ("alt1_cost,alt2_cost,av_alt1,av_alt2,choice 8,9,1,1,2", {"lower": "cost"}, ["9.0 > 8.0"]),
        ("cost_alt1,cost_alt2,choice 8,9,alt2", {}, ["9 > 8"]),
        ("tt1,tc1,tt2,tc2,choice 1,2,3,4,2", {}, ["3 4 > 1 2"]),
        ("car_time,car_cost,bus_time,bus_cost,choice 1,2,3,4,2", {}, ["3 4 bus > 1 2 car"]),
        ("ink_hue,ink_mass,wax_hue,wax_mass,choice red,2,red,3,2", {}, ["red 3 wax > red 2 ink"]),
        ("x_A,x_B,x_mean,choice 1,3,2,B", {}, ["3 > 1"]),
        ("x_A,x_B,y_A,y_B,x_other,choice 1,3,u,v,2,B", {}, ["3 v > 1 u"]),
        ("x1,x2,Q1,Q2,Q3,choice a,b,5,6,7,2", {}, ["b > a"]),
        ("x1,x2,x3,age1,age2,choice a,b,c,30,35,2", {}, ["b > a", "b > c"]),
        ("AV_BUS,AV_CAR,BUS_TT,CAR_TT,CHOICE 1,1,5,6,2", {}, ["6 CAR > 5 BUS"]),
        ("x_A,x_B,vitamin_B,choice a,b,1,B", {}, ["b > a"]),
        ("owns_car,time_car,time_bus,choice 1,5,6,bus", {}, ["6 bus > 5 car"]),
        ("id,age_car,choice,time_car,time_bus 1,9,bus,5,6 1,9,car,5,7", {}, ["6 bus > 5 car", "5 car > 7 bus"]),
        ("StartDate,EndDate,RecordedDate,x_A,x_B,choice 1,2,3,a,b,2", {}, ["b > a"]),
        ("x_A,x_B,chosen_A,chosen_B a,b,0,1", {}, ["b > a"]),
        ("x1,x2,choice1,choice2 a,b,0,1", {}, ["b > a"]),
        ("x_A,x_B,got_A,got_B a,b,no,yes", {"choice": "got"}, ["b > a"]),
        ("x_A,x_B,x_C,ch_A,ch_B,ch_C a,b,c,2,1,-9", {"rank": "ch"}, ["b > a"]),
        ("x_A,x_B,stars_A,stars_B a,b,2,5", {"score": "stars"}, ["b > a"]),
        ("x1,x2,choice a,b,Candidate~B", {}, ["b > a"]),
        ("x_A,x_B,choice a,b,I~prefer~option~B", {}, ["b > a"]),
        ("x_A,x_B,x_C,y_A,y_B,y_C,choice a,b,NA,u,v,NA,B", {}, ["b v > a u"]),
        ("x1,x2,x3,av1,av2,av3,choice a,b,c,TRUE,TRUE,FALSE,2", {}, ["b > a"]),
        ("x1,x2,x3,av3,choice a,b,c,0,2", {}, ["b > a"]),
        ("x1,x2,x3,shown1,shown2,shown3,choice a,b,c,1,1,0,2", {"availability": "shown"}, ["b > a"]),
        ("x1,x2,x3,p,q,r,choice a,b,c,1,1,0,2", {"availability": "p..r"}, ["b > a"]),
        ("x_A,x_B,available_A,available_B,choice a,b,yes,no,B", {"attributes": "x,available"}, ["b no > a yes"]),
        ("x_A,x_B,av_A,av_B,choice a,b,1,0,B", {"ignore": "av"}, ["b > a"]),
        ("x_A,x_B,wifi_available_A,wifi_available_B,choice a,b,1,0,B", {}, ["b 0 > a 1"]),
        ("x_A,x_B,choice a,b,2 a,b,0 a,b,-99", {}, ["b > a"]),
        ("x1,x2,x3,av1,av2,av3,choice a,b,c,0,1,1,1 a,b,c,1,1,0,0", {}, ["b > c", "a > b"]),
        ("x_bus,x_car,choice a,b,1", {"alternatives": "car,bus", "ignore": "alternative"}, ["b > a"]),
        ("brand_a_1,brand_b_1,brand_a_2,brand_b_2,choice 1,0,0,1,2", {}, ["b > a"]),
    ],
)
def test_read_comparisons_wide_header_gives_expected_pairs(read_lines, text, options, expected):
    assert format_comparisons(read_lines(text, **options)) == expected


@pytest.mark.parametrize(
    "text",
    [
        "BUS_TT,BUS_HE,AIR_TT,AIR_HE,AIR_CLASS,CAR_TT,CHOICE 1,5,2,6,first,3,3 1,5,2,6,first,3,3",
        "TT_BUS,TT_AIR,TT_CAR,HE_BUS,HE_AIR,HE_CAR,CLASS_AIR,CHOICE 1,2,3,5,6,NA,first,CAR 1,2,3,5,6,,first,CAR",
    ],
)
def test_read_comparisons_attribute_of_some_alternatives_states_absence(read_lines, text):
    data = read_lines(text, lower="TT,HE")
    assert format_comparisons(data)[:2] == [
        "absent CAR 3.0 0.0 > absent BUS 1.0 5.0",
        "absent CAR 3.0 0.0 > first AIR 2.0 6.0",
    ]
    assert "'HE' is absent for CAR, and has the value '0' there" in data.schema.notes


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("x_A,x_B,choice a,b,A c,a,None~of~these a,b,", {}),
        ("x_A,x_B,choice a,b,1 c,a,3 a,b,tie", {"opt_out": 3}),
        ("x_A,x_B,x_none,choice a,b,0,1 c,a,0,3", {}),
        ("x_A,x_B,av_A,av_B,av_optout,choice a,b,1,1,1,1 c,a,1,1,1,3", {}),
        ("x_A,x_B,chosen_A,chosen_B a,b,1,0 c,a,0,0 a,b,,", {}),
    ],
)
def test_read_comparisons_wide_opt_out_keeps_its_alternatives(read_lines, text, options):
    data = read_lines(text, **options)
    assert format_comparisons(data) == ["a > b"]
    assert data.attributes == {"x": ["a", "b"]}
    assert [data.opt_outs.get_outcome(index) for index in range(len(data.opt_outs))] == [{"x": "c"}, {"x": "a"}]


def test_read_comparisons_rare_unavailable_choice_is_set_aside(read_lines):
    data = read_lines("x1,x2,av1,av2,choice a,b,0,1,1" + " a,b,1,1,1" * 30)
    assert data.set_aside == (("the chosen alternative is not available", (2,)),)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (
            "x_bus,x_car,av_bus,av_car,choice a,b,0,1,1",
            {},
            "line 2: .*'bus' is not available .*'av_bus'.* alternatives",
        ),
        (
            "time_bus,time_car,cost_car,cost_bus,choice 1,2,3,4,1",
            {},
            "could follow bus,car, or car,bus .* alternatives",
        ),
        ("aa_foo,aa_bar,bb_foo,bb_bar,choice 5,5,5,5,1", {}, "could be foo,bar or aa,bb; .* option alternatives"),
        ("x_A,x_B,price_A,prise_B,choice a,b,1,2,A", {}, "'price_A' and 'prise_B' could be one attribute"),
        ("x1,x2,choice a,b,1 a,b,3", {}, "line 3, column 'choice': unknown alternative '3'.* option opt_out"),
        ("x1,x2,choice a,b,1 a,b,0", {}, "0 could be the first alternative"),
        ("person,x_A,x_B,choice p,a,b,1 p,c,d,0", {}, "0 could be the first alternative"),
        ("x1,x2,av1,av2,choice a,b,1,1,1 a,b,1,1,1 a,b,1,?,1", {}, "line 4, column 'av2': expected true or false"),
        ("x_1_A,x_1_B,x_2_A,x_2_B,choice1,choice2 a,b,c,d,A,B", {"alternatives": "A,C"}, "no attribute has a column"),
        ("p,q,choice a,b,a", {"ids": "p,q", "respondent": "q"}, "'q' is given as both item and respondent"),
        ("x1,x2,height,weight,choice a,b,0.5,1.5,1", {}, "could be a sampling weight or a measurement"),
        ("x1,x2,Weight,choice a,b,154.5,1", {}, "could be a sampling weight or a measurement"),
        ("x1,x2,n,choice a,b,1.5,1", {"count": "n"}, "line 2, column 'n': a count must be a positive whole number"),
        ("x1,x2,choice a,b,1", {"ignore": "wieght"}, "unknown column 'wieght'"),
        ("x1,x2,choice a,b,1", {"choice": "choise"}, "unknown column 'choise'; did you mean 'choice'"),
        ("x1,x2,p,choice a,b,1,1", {"availability": "p"}, "availability needs one column for each of 1, 2"),
        ("x1,x2,choice a,b,1", {"index_base": 2}, "index_base must be 0 or 1, not 2"),
        ("x1,x2,w,choice a,b,1,1", {"weight": "w", "ignore": "w"}, "'w' is given as both weight and ignored"),
        ("x1,x2,user,person,choice a,b,1,1,1 a,b,1,2,1", {}, "both 'user' and 'person' could be the respondent"),
        ("x_1_1,x_1_2,x_2_1,x_2_2,Q1,Q2 a,b,c,d,1,2", {"choice": "Q1"}, "each row has 2 tasks, .* as 'Q1,Q2'"),
        ("x_1_1,x_2_1,x_1_2,x_2_2,choice1,choice2 a,b,c,d,1,2", {}, "could be the task or .* task_position"),
        ("F-1-1,F-1-1-1,F-1-2-1,vote J,a,b,1", {}, "describe 1 task; give the option choice"),
        ("F-1-1,F-1-2,F-1-1-1,F-1-2-1,Q1 J,J,a,b,1", {}, "line 2, column 'F-1-2': the attribute 'J' is named twice"),
    ],
)
def test_read_comparisons_ambiguous_or_invalid_wide_table_raises(read_lines, text, options, message):
    with pytest.raises(InputError, match=message):
        read_lines(text, **options)


@pytest.mark.parametrize("header", ["x1,x2,weight,choice", "better_x,worse_x,weight,other"])
def test_read_comparisons_zero_weight_sets_row_aside(read_lines, header):
    data = read_lines(f"{header} a,b,0.5,1 c,d,0,1")
    assert data.weights.tolist() == [0.5]
    assert data.set_aside == (("the weight in 'weight' is 0", (3,)),)


def test_read_comparisons_count_multiplies_weight(read_lines):
    data = read_lines("x1,x2,weight,n,choice a,b,0.5,3,1 a,b,2,1,2 a,b,1,0,1", count="n")
    assert data.counts.tolist() == [3, 1]
    assert data.weights.tolist() == [1.5, 2]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("x_1_1,x_1_2,x_2_1,x_2_2,choice_1,choice_2 a,b,c,d,1,2", {}),
        ("choice2,choice1,x_2_B,x_1_A,x_1_B,x_2_A B,A,d,a,b,c", {}),
        ("x_A_1,x_A_2,x_B_1,x_B_2,Chosen.1,Chosen.2 a,c,b,d,A,B", {}),
        ("t1_x_1,t1_x_2,t1_choice,t2_x_1,t2_x_2,t2_choice a,b,1,c,d,2", {}),
        ("x_1_task1,x_1_task2,x_2_task1,x_2_task2,choice_task1,choice_task2 a,c,b,d,1,2", {}),
        ("task1_alt1_x,task1_alt2_x,task2_alt1_x,task2_alt2_x,Q7,Q8 a,b,c,d,1,2", {"choice": "Q7..Q8"}),
        ("job1_1,job1_2,job2_1,job2_2,choice1,choice2 a,b,c,d,1,2", {}),
        ("x1A,x1B,x2A,x2B,kids2,choice1,choice2 a,b,c,d,0,A,B", {}),
        ("x_1_1,x_2_1,x_1_2,x_2_2,choice1,choice2 a,b,c,d,1,2", {"task_position": "last"}),
        ("x_1_1,x_1_2,x_2_1,x_2_2,x_3_1,x_3_2,choice_1,choice_2,choice_3 a,b,c,d,,,1,2,", {}),
        ("K.1.1,K.1.1.1,K.1.2.1,K.2.1.1,K.2.2.1,Q1,Q2 x,a,b,c,d,1,2", {}),
    ],
)
def test_read_comparisons_several_tasks_per_row_gives_each_task(read_lines, text, options):
    data = read_lines(text, **options)
    assert format_comparisons(data) == ["a > b", "d > c"]
    assert data.respondents.tolist() == ["1", "1"]


def test_read_comparisons_numbered_attributes_are_not_tasks(read_lines):
    header = ",".join(f"x{x}_{task}_{side}" for task in (1, 2) for x in (1, 2) for side in "AB")
    data = read_lines(f"{header},choice_1,choice_2 a,b,c,d,e,f,g,h,A,B")
    assert format_comparisons(data) == ["a c > b d", "f h > e g"]


@pytest.mark.parametrize("letter", ["F", "g", "Cj"])
def test_read_comparisons_shuffled_conjoint_matches_brute_force(letter):
    rng = np.random.default_rng(1)
    names = ["Job", "Home town", "Age"]
    records = []
    expected = []
    for respondent in range(4):
        record = {"ResponseId": f"R_{respondent}"}
        for task in range(1, 13):
            profiles = [{name: f"{name} {rng.integers(3)}" for name in names} for _ in range(2)]
            chosen = rng.integers(2)
            record[f"Q{task}"] = f"Candidate {chosen + 1}"
            expected.append((profiles[chosen], profiles[1 - chosen]))
            for position, name in enumerate(rng.permutation(names).tolist(), 1):
                record[f"{letter}-{task}-{position}"] = name
                record |= {f"{letter}-{task}-{index + 1}-{position}": profiles[index][name] for index in range(2)}
        records.append(record)
    data = read_comparisons(pd.DataFrame(records).sort_index(axis=1))
    assert [data.pair(index) for index in range(len(data))] == expected
    assert data.respondents.tolist() == [f"R_{index // 12}" for index in range(48)]
