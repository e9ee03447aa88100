import io
import json
import subprocess
import sys
from pathlib import Path

import pytest

from cpsolve import read_net

DINNER = ("main=meat,fish", "wine=red, white")
TEA = {"attributes": {"tea": ["black", "green"]}}
INPUT_FILES = {
    "attributes.json": json.dumps(TEA),
    "saved.json": json.dumps(TEA | {"answers": []}),
    "interview.json": json.dumps(TEA),
    "net.cpnet": "tea: black > green\n",
}


@pytest.fixture
def run_elicit(cli, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run_with_input(input_lines, *arguments):
        monkeypatch.setattr(sys, "stdin", io.StringIO("".join(f"{line}\n" for line in input_lines)))
        return cli("elicit", *arguments)

    return run_with_input


def test_elicit_typos_and_undo_writes_net(run_elicit):
    result = run_elicit(["u", "2", "undo", " Meat ", "what?", "", "1", "red", "2"], *DINNER, "-o", "dinner.cpnet")
    assert result.status == 0
    assert "Class assumed: acyclic, at most 2 parents each" in result.out
    assert "Taken back: main: fish > meat" in result.err
    net = read_net("dinner.cpnet")
    assert net.edges == [("main", "wine")]
    assert net.rules[0].order == ["meat", "fish"]


def test_elicit_end_of_input_saves_answers_and_no_net(run_elicit):
    stopped = run_elicit(["1", "1", "1"], *DINNER, "-o", "dinner.cpnet", "--json")
    assert stopped.status == 3
    assert stopped.json["finished"] is False
    assert stopped.json["identified"] is False
    assert not Path("dinner.cpnet").exists()
    resumed = run_elicit(["n"], "dinner.interview.json", "--json")
    assert resumed.status == 0
    assert resumed.json["questions"] == 4
    assert resumed.json["identified"] is True


def test_elicit_killed_process_loses_no_answer(run_elicit):
    command = [sys.executable, "-m", "cpsolve", "elicit", *DINNER]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        print("1\n1", file=process.stdin, flush=True)
        next(line for line in process.stderr if line.startswith("Question 3"))
        process.kill()
    assert run_elicit(["1", "2"], *DINNER, "--json").json["identified"]


def test_elicit_contradictions_are_shown_then_overruled(run_elicit):
    result = run_elicit(["1", "2", "2", "1", "1", "1", "1", "1"], *DINNER, "--structure", "separable", "--checks", "9")
    assert result.status == 0
    assert "do not fit together" in result.err
    assert "Answers overruled" in result.out
    assert "No other net" not in result.out


def test_elicit_values_that_equal_keys_select_values(run_elicit):
    result = run_elicit(["1", "s", "skip"], "rooms=2,1", "size=S,M", "fit=S,L", "--max-parents", "0", "--json")
    assert [rule["order"] for rule in result.json["net"]["rules"]] == [["1", "2"], ["S", "M"]]
    assert result.json["skipped"] == 1
    assert not result.json["identified"]


@pytest.mark.parametrize("content", ["{", "{}", INPUT_FILES["saved.json"]], ids=["invalid", "empty", "other"])
@pytest.mark.parametrize(
    ("name", "options"), [("interview.json", []), ("dinner.interview.json", ["-o", "dinner.cpnet"])]
)
def test_elicit_foreign_default_session_file_is_kept(run_elicit, content, name, options):
    Path(name).write_text(content)
    result = run_elicit(["1"], *DINNER, *options)
    assert result.status == 2
    assert name in result.err
    assert Path(name).read_text() == content


@pytest.mark.parametrize(
    "command",
    [
        "attributes.json -o attributes.json",
        "attributes.json -o link.json",
        "attributes.json --save attributes.json",
        "net.cpnet -o net.cpnet",
        "net.cpnet --save net.cpnet",
        "saved.json -o saved.json",
        "saved.json --save new.json -o saved.json",
        "interview.json",
    ],
)
def test_elicit_output_that_is_an_input_is_refused(run_elicit, command):
    for name, content in INPUT_FILES.items():
        Path(name).write_text(content)
    Path("link.json").symlink_to("attributes.json")
    result = run_elicit(["2"], *command.split())
    assert result.status == 2
    assert "is an input already" in result.err
    assert {path.name: path.read_text() for path in Path().iterdir() if not path.is_symlink()} == INPUT_FILES


def test_elicit_named_output_is_replaced(run_elicit):
    Path("net.cpnet").write_text(INPUT_FILES["net.cpnet"])
    assert run_elicit(["2"], "tea=black,green", "-o", "net.cpnet").status == 0
    assert str(read_net("net.cpnet")) == "tea: green > black"


def test_elicit_xml_output_with_context_is_refused_before_questions(run_elicit):
    document = {"attributes": {"tea": ["black", "green"], "time": ["am", "pm"]}, "context": ["time"]}
    Path("attributes.json").write_text(json.dumps(document))
    result = run_elicit(["1", "1"], "attributes.json", "-o", "net.xml")
    assert result.status == 2
    assert "net.xml" in result.err
    assert "Question" not in result.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["main=meat"], "two values or more"),
        (["missing.cpnet"], "missing.cpnet"),
        ([*DINNER, "main=a,b"], "listed twice"),
        ([*DINNER, "-o", "net.txt"], ".cpnet"),
        ([*DINNER, "--save", "missing/answers.json"], "cannot write"),
        ([*DINNER, "--save", "same.json", "-o", "same.json"], "named twice"),
        ([*DINNER, "--structure", "round"], "unknown structure"),
    ],
)
def test_elicit_invalid_usage_is_refused_before_questions(run_elicit, arguments, message):
    result = run_elicit(["1"] * 4, *arguments)
    assert result.status == 2
    assert message in result.err
    assert "Question" not in result.err
    assert not list(Path().iterdir())
