"""Tasks, counts, opt-outs and the schema, through reading, joining and writing."""

import json

import pytest

from cpsolve import read_comparisons, write_comparisons
from tests.io.samples import LONG, PAIRS, PREFLIB, RANKS, WIDE, extract_content

SURVEY = """person,n,weight,day,price_bus,price_car,price_rail,seat_bus,seat_car,seat_rail,choice
ann,3,0.1,work,1,2,3,soft,hard,soft,car
ann,3,0.1,rest,4,5,6,bed,hard,soft,none
bob,1,1.5,work,7,8,9,hard,hard,soft,rail
cy,2,1,work,1,1,1,soft,soft,soft,neither
"""
OPTIONS = {"lower": "price", "context": "day", "count": "n"}


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        (LONG, {}, [0, 0, 1]),
        (RANKS, {}, [0, 0, 1]),
        (SURVEY, OPTIONS, [0, 0, 1, 1]),
        ("tea,cola,milk\n1,2,3\n2,1,\n", {"rank": "tea..milk"}, [0, 0, 0, 1]),
        ("winner,loser,round\na,b,7\nc,d,3\na,c,7\n", {"task": "round"}, [0, 1, 0]),
    ],
)
def test_read_comparisons_pairs_of_one_task_share_index(read_survey, text, options, expected):
    assert read_survey(text, **options).tasks.tolist() == expected


@pytest.mark.parametrize("text", [PAIRS, WIDE])
def test_to_dict_one_pair_per_task_has_no_new_keys(read_survey, text):
    document = read_survey(text).to_dict()
    assert set(document) == {"format", "attributes", "comparisons"}
    assert set(document["comparisons"][0]) <= {"better", "worse", "label", "weight", "respondent"}


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".json"])
@pytest.mark.parametrize("rows", [slice(None), [3, 0, 2, 1], [0]])
@pytest.mark.parametrize(("text", "name", "options"), [(SURVEY, "a.csv", OPTIONS), (PREFLIB + "1: 3,1\n", "a.toi", {})])
def test_write_comparisons_tasks_counts_and_opt_outs_round_trip(
    read_survey, tmp_path, suffix, rows, text, name, options
):
    data = read_survey(text, name, **options).subset(rows)
    path = tmp_path / f"output{suffix}"
    write_comparisons(data, path)
    restored = read_comparisons(path)
    assert extract_content(restored) == extract_content(data)
    assert restored.set_aside == ()


def test_read_comparisons_several_files_keep_tasks_and_opt_outs_distinct(save_file):
    paths = [save_file(SURVEY, "a.csv"), save_file(SURVEY.replace("bed", "Hard").replace("seat", "Seat"), "b.csv")]
    data = read_comparisons(paths, file_context="wave", **OPTIONS)
    assert data.tasks.tolist() == [0, 0, 1, 1, 2, 2, 3, 3]
    assert data.counts.tolist() == [3, 3, 1, 1] * 2
    assert data.opt_outs.tasks.tolist() == [task for task in range(4) for _ in range(3)]
    assert data.opt_outs.get_outcome(0) == {"wave": "a", "seat": "bed", "alternative": "bus", "day": "rest", "price": 4}
    assert data.opt_outs.get_outcome(6)["seat"] == "hard"


def test_read_comparisons_row_numbers_as_respondents_differ_between_files(save_file):
    text = "x_1_A,x_1_B,x_2_A,x_2_B,choice_1,choice_2\na,b,c,d,A,B\n"
    assert len(set(read_comparisons([save_file(text, "a.csv"), save_file(text, "b.csv")]).respondents)) == 2


def test_schema_to_dict_gives_every_column_one_role(read_survey):
    document = read_survey(SURVEY, **OPTIONS, ignore="seat").schema.to_dict()
    assert json.loads(json.dumps(document)) == document
    assert document["layout"] == "wide"
    assert [column["role"] for column in document["columns"]] == [
        *("respondent", "count", "weight", "context"),
        *["attribute"] * 3,
        *["ignored"] * 3,
        "choice",
    ]
    assert document["columns"][4] == {
        "name": "price_bus",
        "role": "attribute",
        "attribute": "price",
        "alternative": "bus",
    }


@pytest.mark.parametrize("text", [PAIRS, WIDE, LONG, RANKS])
@pytest.mark.parametrize("has_import_ids", [False, True])
def test_read_comparisons_qualtrics_header_rows_are_set_aside_in_any_layout(read_survey, text, has_import_ids):
    header, *rows = text.splitlines()
    column_count = header.count(",") + 1
    extra_rows = ["Start Date," + ",".join(f"Question {index}" for index in range(column_count))]
    if has_import_ids:
        extra_rows.append(",".join(['"{""ImportId"":""QID1""}"'] * (column_count + 1)))
    data = read_survey("\n".join([f"StartDate,{header}", *extra_rows, *(f"today,{row}" for row in rows)]))
    assert extract_content(data) == extract_content(read_survey(text))
    assert data.set_aside == (("an extra header row", (2, 3)[: len(extra_rows)]),)


def test_read_comparisons_totals_row_is_set_aside(read_lines):
    data = read_lines("person,tea,cola ann,1,2 bob,1,2 Total,2,4", rank="tea,cola")
    assert data.set_aside == (("a row of totals", (4,)),)
