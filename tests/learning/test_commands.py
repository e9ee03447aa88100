from pathlib import Path

import pytest

from cpsolve import read_net

EXAMPLES_DIRECTORY = Path(__file__).parents[2] / "examples"
DINNER = EXAMPLES_DIRECTORY / "dinner.csv"


def test_learn_command_with_output_prints_rules_and_writes_net(cli, tmp_path):
    run = cli("learn", DINNER, "-o", tmp_path / "net.cpnet")
    assert run.status == 0
    assert run.out.startswith("Optimal: cost 0")
    assert "wine: white > red  if main = fish" in run.out
    assert "10 comparisons: 10 entailed" in run.out
    assert read_net(tmp_path / "net.cpnet") == read_net(EXAMPLES_DIRECTORY / "dinner.cpnet")


def test_solve_command_inconsistent_data_prints_conflict_with_line_numbers(cli):
    run = cli("solve", DINNER, "--structure", "separable")
    assert run.status == 1
    assert run.out.count("\n  line ") == 2
    assert "wine=red  >  wine=white  when main=meat" in run.out
    document = cli("solve", DINNER, "--structure", "separable", "--json").json
    assert document["conflict_lines"] == [index + 2 for index in document["conflict"]]


def test_learn_command_json_includes_hypothesis_class(cli):
    document = cli("learn", DINNER, "--structure", "acyclic", "--forbidden-edges", "main->wine", "--json").json
    assert (document["status"], document["cost"], document["forbidden_edges"]) == ("optimal", 2, [["main", "wine"]])


def test_solve_command_timeout_exits_with_3(cli):
    assert cli("solve", DINNER, "--time-limit", 0, "--backend", "sat").status == 3


def test_commands_with_explain_print_shared_edges(cli):
    assert cli("solve", DINNER, "--explain", "--json").json["explanation"]["shared_edges"] == [["main", "wine"]]
    assert "Every net that fits as well has:\n  edge main -> wine" in cli("learn", DINNER, "--explain").out


def test_learn_command_with_front_lists_cost_for_each_edge_count(cli):
    assert [point["cost"] for point in cli("learn", DINNER, "--front", "--json").json["front"]] == [2, 0]


def test_solve_command_with_nets_lists_that_many(cli):
    assert len(cli("solve", DINNER, "--nets", 2, "--json").json["nets"]) == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-o", "net.txt"], "net.txt"),
        (["--required-edges", "main"], "main:wine"),
        (["--required-edges", "main:win"], "did you mean 'wine'"),
        (["--front", "--each"], "cannot be combined"),
    ],
)
def test_learn_command_invalid_option_exits_with_2(cli, arguments, message):
    run = cli("learn", DINNER, *arguments)
    assert (run.status, run.out) == (2, "")
    assert message in run.err


@pytest.mark.parametrize("command", ["solve", "learn"])
def test_commands_output_equal_to_input_is_refused(cli, tmp_path, command):
    path = tmp_path / "data.json"
    cli("convert", DINNER, path)
    original_text = path.read_text()
    assert cli(command, path, "-o", path).status == 2
    assert path.read_text() == original_text


def test_learn_command_interrupted_explanation_still_prints_net(cli, monkeypatch):
    def raise_interrupt(*arguments, **options):
        raise KeyboardInterrupt

    monkeypatch.setattr("cpsolve.learning.explain", raise_interrupt)
    run = cli("learn", DINNER, "--explain")
    assert run.status == 0
    assert "main: meat > fish" in run.out
    assert "cut short" in run.err
