"""The survey files that an earlier release misread or rejected."""

from pathlib import Path

import pytest

from cpsolve import InputError, best_outcome, learn, read_comparisons
from tests.io.samples import format_comparisons

FAULTS = Path(__file__).parents[2] / "data/faults"


def read_fault(name, **options):
    return read_comparisons(FAULTS / name, **options)


def test_read_comparisons_positions_follow_attribute_columns():
    data = read_fault("position_order.csv", attributes="time,cost", lower="time,cost")
    assert data.pair(0)[0] == {"time": 50, "cost": 30}


@pytest.mark.parametrize("name", ["label_first.csv", "tab_separated.dat"])
def test_read_comparisons_label_first_is_not_transposed(name):
    data = read_fault(name)
    assert data.schema.alternatives == ("TRAIN", "SM", "CAR")
    assert data.pair(0)[0] == {"TT": "50", "CO": "30", "alternative": "SM"}


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        (
            "availability_wide.csv",
            {"lower": "time,cost"},
            [
                "rail 30.0 2.0 > bus 50.0 3.0",
                "car 20.0 2.0 > bus 45.0 4.0",
                "rail 20.0 4.0 > car 25.0 5.0",
                "bus 30.0 2.0 > rail 35.0 6.0",
            ],
        ),
        ("qualtrics_conjoint.csv", {"choice": "Q1"}, ["nurse young > clerk young", "nurse young > nurse old"]),
        ("case_is_attribute.csv", {}, ["hard red > soft red", "hard red > hard blue", "soft red > soft blue"]),
        ("response_id.csv", {}, ["acme > bolt", "cato > dyna"]),
        ("unranked_codes.csv", {"rank": "tea..cocoa"}, ["tea > coffee"] * 3),
        ("opt_out_row.csv", {"lower": "price"}, ["acme 2.0 > zeta 4.0", "zeta 2.0 > acme 5.0"]),
        ("dummy_coding.csv", {}, ["a > other", "b > other", "a > b"]),
        ("qualtrics_headers.csv", {"lower": "price"}, ["aisle 100.0 > window 200.0", "aisle 120.0 > window 150.0"]),
        (
            "tasks_per_row.csv",
            {},
            [
                "nurse young > clerk young",
                "clerk young > clerk old",
                "nurse old > clerk old",
                "nurse young > nurse old",
            ],
        ),
        ("digit_in_covariate.csv", {}, ["3 big > 4 small", "3 big > 5 big", "2 big > 6 small", "2 big > 4 big"]),
        ("rank_is_attribute.csv", {"choice": "bought"}, ["leeds 3 low > york 1 high", "hull 9 low > york 1 high"]),
        ("rank_is_attribute.csv", {"rank": "rank", "attributes": "university"}, ["york > leeds", "york > hull"]),
    ],
)
def test_read_comparisons_fault_file_gives_expected_pairs(name, options, expected):
    assert format_comparisons(read_fault(name, **options)) == expected


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("labelled_alternatives.csv", {"lower": "price"}, {"alternative": ["acme", "zeta"]}),
        ("qualtrics_conjoint.csv", {"choice": "Q1"}, {"Job": ["nurse", "clerk"], "Age": ["young", "old"]}),
        ("repeated_answer.csv", {"respondent": "id"}, {"school": ["good", "poor"], "commute": ["short", "long"]}),
        ("similar_names.soc", {}, {"item": ["2", "2.0", "3"]}),
        ("tasks_per_row.csv", {}, {"job": ["nurse", "clerk"], "age": ["young", "old"]}),
    ],
)
def test_read_comparisons_fault_file_gives_expected_attributes(name, options, expected):
    assert read_fault(name, **options).attributes == expected


@pytest.mark.parametrize(
    ("name", "role", "expected"),
    [
        ("response_id.csv", "respondent", ["ResponseId"]),
        ("respondent_id.csv", "respondent", ["id"]),
        ("case_is_attribute.csv", "respondent", []),
        ("digit_in_covariate.csv", "ignored", ["kids2"]),
        ("repeated_answer.csv", "ignored", ["selected_repeated"]),
    ],
)
def test_read_comparisons_fault_file_assigns_role(name, role, expected):
    assert read_fault(name).schema.get_columns(role) == expected


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        (
            "weight_is_covariate.csv",
            {},
            "'weight' .* sampling weight or a measurement.* option weight .* option ignore",
        ),
        ("rank_is_attribute.csv", {}, "'rank' could be the answer, .* 'bought' as the choice; give the option rank"),
        ("zero_based_choice.csv", {"lower": "price"}, "'choice': 0 could be the first .* or no choice; .* index_base"),
        ("zero_based_choice.csv", {}, "0 could be the first"),
    ],
)
def test_read_comparisons_ambiguous_file_names_readings_and_option(name, options, message):
    with pytest.raises(InputError, match=message):
        read_fault(name, **options)


@pytest.mark.parametrize(("options", "expected"), [({"ignore": "weight"}, "pill"), ({"weight": "weight"}, "shot")])
def test_learn_weight_option_decides_best_drug(options, expected):
    net = learn(read_fault("weight_is_covariate.csv", **options), "separable").net
    assert best_outcome(net) == {"drug": expected}


@pytest.mark.parametrize(("index_base", "expected"), [(0, ["bus", "car", "rail"]), (1, ["bus", "car"])])
def test_read_comparisons_index_base_selects_reading(index_base, expected):
    data = read_fault("zero_based_choice.csv", lower="price", index_base=index_base)
    assert [data.pair(index)[0]["alternative"] for index in range(0, len(data), 2)] == expected


@pytest.mark.parametrize(
    ("name", "options", "reason", "lines"),
    [
        ("opt_out_row.csv", {"lower": "price"}, "opt-out", [2, 3, 4]),
        ("unranked_codes.csv", {"rank": "tea..cocoa"}, "'cocoa' means unranked", [2, 3, 4]),
        ("qualtrics_headers.csv", {}, "header", [2, 3]),
    ],
)
def test_read_comparisons_fault_file_reports_lines(name, options, reason, lines):
    entries = read_fault(name, **options).set_aside
    assert sorted(line for entry in entries if reason in entry.reason for line in entry.lines) == lines


def test_learn_dummy_coding_gives_one_best_brand():
    assert best_outcome(learn(read_fault("dummy_coding.csv"), "separable").net) == {"brand": "a"}


def test_read_comparisons_legacy_preflib_counts_voters():
    data = read_fault("preflib_legacy.soc")
    assert data.counts.tolist() == [5, 5, 5, 3, 3, 3]
    assert data.weights.tolist() == [5, 5, 5, 3, 3, 3]
    assert data.tasks.tolist() == [0, 0, 0, 1, 1, 1]


def test_learn_command_prints_schema_with_ignored_columns(cli):
    output = cli("learn", FAULTS / "digit_in_covariate.csv", "--structure", "separable", "--json")
    assert (
        output.err.splitlines()[0] == "Layout: wide (1, 2, 3); choice: choice; attribute: price, size; ignored: kids2"
    )


@pytest.mark.parametrize(
    "arguments",
    [
        ["weight_is_covariate.csv", "--ignore", "weight", "--count", "age"],
        ["zero_based_choice.csv", "--index-base", "0"],
        ["zero_based_choice.csv", "--opt-out", "0"],
        ["availability_wide.csv", "--availability", "av_car..av_rail"],
        ["dummy_coding.csv", "--dummies", "maker=brand_a,brand_b"],
        ["tasks_per_row.csv", "--choice", "choice_1,choice_2", "--task-position", "last"],
    ],
)
def test_convert_option_has_same_effect_as_keyword(cli, arguments):
    name, *flags = arguments
    options = {flag[2:].replace("-", "_"): value for flag, value in zip(flags[::2], flags[1::2])}
    if "index_base" in options:
        options["index_base"] = 0
    if "dummies" in options:
        options["dummies"] = {"maker": "brand_a,brand_b"}
    assert cli("convert", FAULTS / name, *flags, "--json").json == read_fault(name, **options).to_dict()
