"""Long tables as mlogit, xlogit and Sawtooth lay them out. In a sample, a space separates the lines."""

import pytest

from cpsolve import InputError
from tests.io.samples import format_comparisons


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("id,alt,x,choice 1,1,a,0 1,2,b,1 2,1,c,1 2,2,d,0", {}, ["b > a", "c > d"]),
        ("id,x1,x2,choice" + "".join(f" {task},a,u,0 {task},b,v,1" for task in range(10)), {}, ["b v > a u"] * 10),
        ("ID,trip_id,x,choice 1,1,a,0 1,1,b,1 1,2,c,1 1,2,d,0", {}, ["b > a", "c > d"]),
        ("task,x,n,chosen 1,a,,0 1,b,3,1", {"count": "n"}, ["b > a"]),
        ("id,obsID,alt,x,choice 1,1,1,a,0 1,1,2,b,1 1,2,1,c,1 1,2,2,d,0", {}, ["b > a", "c > d"]),
        ("person,id,x,choice p,1,a,0 p,1,b,1 p,2,c,1 p,2,d,0", {}, ["b > a", "c > d"]),
        ("id,task,x,choice 1,1,a,0 2,1,b,1 3,2,c,1 4,2,d,0", {}, ["b > a", "c > d"]),
        ("chid,alt,x,mode 1,bus,a,FALSE 1,car,b,TRUE", {}, ["car b > bus a"]),
        ("individual,mode,x,choice 1,bus,a,no 1,car,b,yes", {}, ["car b > bus a"]),
        ("chid,alt,x,choice 1,bus,a,car 1,car,b,car", {}, ["car b > bus a"]),
        ("sys_RespNum,Task,Concept,x,Response 1,1,1,a,2 1,1,2,b, 2,1,1,c,1 2,1,2,d,", {}, ["b > a", "c > d"]),
        ("Respondent#,Version,Task,Concept,x,Response 1,3,1,1,a,0 1,3,1,2,b,1", {}, ["b > a"]),
        ("task,x,avail,chosen 1,a,1,0 1,b,1,1 1,c,0,0", {}, ["b > a"]),
        ("task,x,Is_Available,rank 1,a,yes,2 1,b,yes,1 1,c,no,3", {}, ["b > a"]),
        ("task,x,shown,chosen 1,a,1,0 1,b,1,1 1,c,0,0", {"availability": "shown"}, ["b > a"]),
        ("task,x,availability,chosen 1,a,now,0 1,b,later,1", {}, ["b later > a now"]),
        ("task,subject,chosen 1,art,0 1,art,0 1,law,1 1,law,0", {}, ["law > art", "law > art", "law > law"]),
        ("person,task,case,chosen p,1,hard,0 p,1,soft,1 q,1,hard,1 q,1,soft,0", {}, ["soft > hard", "hard > soft"]),
        ("person,task,x,chosen p,1,a,0 p,1,b,1 q,1,c,0 q,1,d,0", {}, ["b > a"]),
        ("task,scenario,chosen 1,dry,0 1,wet,1", {}, ["wet > dry"]),
        ("task,x,weight,chosen 1,a,70,0 1,b,90,1", {}, ["b 90 > a 70"]),
        ("task,x,weight,chosen 1,a,1,0 1,b,1,1 2,c,0,0 2,d,0,1", {}, ["b > a"]),
        ("task,x,chosen,chosen_again 1,a,0,1 1,b,1,0", {}, ["b > a"]),
        ("task,x,chosen,second 1,a,0,1 1,b,1,0 2,a,0, 2,b,1,", {}, ["b > a", "b > a"]),
        ("task,x,rank,chosen 1,a,2,0 1,b,1,1", {}, ["b > a"]),
        ("task,rank,x,chosen 1,7,a,0 1,3,b,1", {}, ["3 b > 7 a"]),
        ("task,organic,rank 1,1,2 1,0,1", {}, ["0 > 1"]),
        ("task,x,rank 1,a,2 1,b,1 1,c,0 1,d,0", {}, ["b > a"]),
        ("task,x,rank 1,a,2 1,b,1 1,c,99", {}, ["b > a"]),
        ("task,x,rank 1,a,1 1,b,0", {"index_base": 0}, ["b > a"]),
        ("task,brandAcme,brandZeta,chosen 1,True,False,0 1,False,True,1", {}, ["Zeta > Acme"]),
        ("task,fuel_type_gas,fuel_type_ev,fuel_card,chosen 1,1,0,1,0 1,0,1,0,1", {}, ["ev 0 > gas 1"]),
        ("task,size_s,size_m,chosen 1,1,0,0 1,0,1,0 1,-1,-1,1", {}, ["other > s", "other > m"]),
        ("task,has_wifi,has_pool,chosen 1,1,0,0 1,0,1,1", {}, ["0 1 > 1 0"]),
        ("task,free_wifi,free_bar,chosen 1,1,1,1 1,0,1,0 1,1,0,0", {}, ["1 1 > 0 1", "1 1 > 1 0"]),
        ("task,brand_a,brand_b,chosen 1,1,0,0 1,0,1,1", {"attributes": "brand_a..brand_b"}, ["0 1 > 1 0"]),
        (
            "task,tod,seas,chosen 1,1,0,0 1,0,1,0 1,0,0,1",
            {"dummies": {"rate": "tod,seas"}},
            ["other > tod", "other > seas"],
        ),
        (
            "task,alt,wait,chosen 1,bus,5,0 1,car,NA,1 2,bus,6,1 2,car,NA,0",
            {"lower": "wait"},
            ["car 0.0 > bus 5.0", "bus 6.0 > car 0.0"],
        ),
    ],
)
def test_read_comparisons_long_header_gives_expected_pairs(read_lines, text, options, expected):
    assert format_comparisons(read_lines(text, **options)) == expected


@pytest.mark.parametrize(
    "text",
    [
        "task,x,y,NoChoice,chosen 1,1,2,0,1 1,2,1,0,0 1,0,0,1,0 2,3,1,0,0 2,1,1,0,0 2,0,0,1,1",
        "task,alt,x,y,chosen 1,1,1,2,1 1,2,2,1,0 1,none,0,0,0 2,1,3,1,0 2,2,1,1,0 2,none,0,0,1",
        "task,x,y,chosen 1,1,2,1 1,2,1,0 1,none,0,0 2,3,1,0 2,1,1,0 2,none,0,1",
        "task,x,y,chosen 1,1,2,1 1,2,1,0 1,,,0 2,3,1,0 2,1,1,0 2,,,1",
        "task,x,y,chosen 1,1,2,1 1,2,1,0 1,None,NA,0 2,3,1,0 2,1,1,0 2,None,NA,1",
        "Task,Concept,x,y,Response 1,1,1,2,1 1,2,2,1,0 1,3,0,0,0 2,1,3,1,0 2,2,1,1,0 2,3,0,0,1",
        "task,x,y,chosen 1,1,2,1 1,2,1,0 2,3,1,0 2,1,1,0 3,4,4, 3,5,5,",
    ],
)
def test_read_comparisons_long_opt_out_keeps_its_alternatives(read_lines, text):
    data = read_lines(text)
    assert format_comparisons(data) == ["1 2 > 2 1"]
    assert data.opt_outs.task_count == 1
    assert [data.opt_outs.get_outcome(index) for index in range(2)] == [{"x": "3", "y": "1"}, {"x": "1", "y": "1"}]


def test_read_comparisons_incomplete_choice_reports_whole_task(read_lines):
    data = read_lines("task,x,y,chosen 1,a,,1 1,b,u,0 2,a,u,1 2,b,v,0")
    assert [line for entry in data.set_aside for line in entry.lines] == [2, 3]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (
            "task,x,available,chosen 1,a,0,1 1,b,1,0",
            {},
            "line 2: the chosen alternative is not available .* attributes",
        ),
        ("task,x,y,chosen 1,a,p,1 1,b,q,0", {"respondent": "y"}, "the respondent 'y' varies within a task"),
        ("task,x,enrolled,Ranking 1,a,yes,2 1,b,no,1", {}, "'Ranking' could be the answer, .* 'enrolled'"),
        ("task,x,rank 1,a,1 1,b,0", {}, "line 3, column 'rank': 0 could be the best rank .* index_base"),
        ("task,x,weight,chosen 1,a,70,0 1,b,70,1", {}, "could be a sampling weight or a measurement"),
        ("task,x,n,chosen 1,a,1,0 1,b,2,1", {"count": "n"}, "the count 'n' must be the same for all"),
        ("task,p,q,chosen 1,1,1,0 1,0,1,1", {"dummies": {"r": "p,q"}}, "line 2: at most one of the dummies"),
        ("task,p,q,chosen 1,1,7,0 1,0,1,1", {"dummies": {"r": "p,q"}}, "line 2, column 'q': .* must hold 0 or 1"),
    ],
)
def test_read_comparisons_ambiguous_or_invalid_long_table_raises(read_lines, text, options, message):
    with pytest.raises(InputError, match=message):
        read_lines(text, **options)
