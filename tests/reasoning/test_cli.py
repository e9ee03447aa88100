import pytest

from cpsolve.io import Query, read_net, write_net, write_query

FILE_CONTENTS = {
    "dinner.cpnet": "main: meat > fish\nwine: red > white  if main = meat\nwine: white > red  if main = fish\n",
    "separable.cpnet": "main: meat > fish\nwine: red > white\n",
    "chase.cpnet": (
        "cat: in > out if mouse = in\ncat: out > in if mouse = out\n"
        "mouse: out > in if cat = in\nmouse: in > out if cat = out"
    ),
    "pairs.csv": (
        "better_main,better_wine,worse_main,worse_wine\nmeat,red,fish,red\nfish,red,fish,white\nfish,red,fish,red\n"
    ),
    "menus.csv": "name,main,wine\nharbour,fish,red\ngrill,meat,red\nbistro,fish,white\n",
}
BETTER = "main=meat, wine=white"
WORSE = "main=fish, wine=red"


@pytest.fixture(autouse=True)
def input_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILE_CONTENTS.items():
        (tmp_path / name).write_text(text)


@pytest.mark.parametrize(
    ("arguments", "expected_status"),
    [
        (["dominates", "dinner.cpnet", WORSE, BETTER], 1),
        (["consistent", "dinner.cpnet"], 0),
        (["consistent", "chase.cpnet", "--time-limit", 0], 3),
        (["consistent", "dinner.cpnet", "--same-as", "dinner.cpnet"], 0),
        (["best", "chase.cpnet"], 1),
        (["check", "dinner.cpnet", "pairs.csv", "--semantics", "weak"], 1),
        (["check", "separable.cpnet", "pairs.csv", "--semantics", "strong"], 0),
    ],
)
def test_command_exit_status_reflects_answer(cli, arguments, expected_status):
    assert cli(*arguments).status == expected_status


def test_dominates_command_json_has_proof(cli):
    result = cli("dominates", "dinner.cpnet", BETTER, WORSE, "--json")
    assert result.status == 0
    assert result.json["holds"] is True
    assert result.json["flips"][1] == {"main": "fish", "wine": "white"}


def test_dominates_command_text_counts_flips(cli):
    assert "2 improving flips" in cli("dominates", "dinner.cpnet", BETTER, WORSE).out


def test_dominates_command_both_ways_prints_relation(cli):
    assert cli("dominates", "dinner.cpnet", WORSE, BETTER, "--both-ways", "--json").json == {"relation": "worse"}


def test_dominates_command_query_file_is_answered(cli, tmp_path):
    write_net(read_net("dinner.cpnet"), "dinner.xml")
    better = {"main": "meat", "wine": "red"}
    worse = {"main": "fish", "wine": "red"}
    write_query(Query(tmp_path / "dinner.xml", "dominance", better, worse), "query.xml")
    assert cli("dominates", "query.xml", "--json").json["flips"] == [worse, better]


def test_consistent_command_inconsistent_net_prints_cycle(cli):
    result = cli("consistent", "chase.cpnet", "--json")
    assert result.status == 1
    assert len(result.json["cycle"]) == 5


def test_consistent_command_failed_subsumption_prints_counterexample(cli):
    result = cli("consistent", "dinner.cpnet", "--subsumes", "separable.cpnet", "--json")
    assert result.status == 1
    assert result.json["counterexample"]["better"] == {"main": "fish", "wine": "red"}


def test_best_command_given_keeps_the_value(cli):
    assert cli("best", "dinner.cpnet", "--given", "main=fish").out == "main=fish, wine=white\n"


def test_best_command_top_lists_outcomes_in_order(cli):
    assert cli("best", "dinner.cpnet", "--top", 2).out == "main=meat, wine=red\nmain=meat, wine=white\n"


def test_best_command_among_sorts_items_by_tier(cli):
    items = cli("best", "dinner.cpnet", "--among", "menus.csv", "--json").json["items"]
    assert [(item["tier"], item["name"]) for item in items] == [(1, "grill"), (2, "bistro"), (3, "harbour")]


def test_best_command_among_with_given_filters_items(cli):
    output = cli("best", "dinner.cpnet", "--among", "menus.csv", "--given", "main=fish").out
    assert "bistro" in output
    assert "grill" not in output


def test_check_command_json_has_indices_and_costs(cli):
    result = cli("check", "dinner.cpnet", "pairs.csv", "--json")
    assert result.status == 0
    assert [result.json[key] for key in ("entailed", "contradicted", "equal")] == [[0], [1], [2]]
    assert result.json["costs"] == {"implicative": 1, "weak": 1, "strong": 1}


def test_check_command_text_locates_contradicted_comparison(cli):
    assert "line 3: main=fish, wine=red  >  main=fish, wine=white" in cli("check", "dinner.cpnet", "pairs.csv").out


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["dominates", "dinner.cpnet", BETTER], "two outcomes"),
        (["dominates", "dinner.cpnet", BETTER, "main=fish"], "second outcome"),
        (["best", "dinner.cpnet", "--given", "main=fsh"], "did you mean 'fish'"),
        (["check", "chase.cpnet", "pairs.csv"], "do not match"),
        (["check", "dinner.cpnet", "pairs.csv", "--semantics", "week"], "did you mean 'weak'"),
    ],
)
def test_command_invalid_input_exits_with_message(cli, arguments, expected_message):
    result = cli(*arguments)
    assert result.status == 2
    assert expected_message in result.err
    assert not result.out
