"""No command replaces an input, or a file that the user did not name."""

import os
from pathlib import Path

import pytest

from cpsolve import InputError, learning, read_net
from cpsolve.runtime.outputs import check_outputs

PAIRS = "who,better_cup,worse_cup\nr1,tea,milk\nr2,milk,tea\nr3,tea,milk\n"
LEARN_EACH = ("learn", "pairs.csv", "--respondent", "who", "--each")


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("pairs.csv").write_text(PAIRS)
    Path("net.cpnet").write_text("cup: tea > milk\n")


@pytest.fixture
def forbid_learning(monkeypatch):
    def apply():
        for name in ("learn", "learn_each"):
            monkeypatch.setattr(learning, name, lambda *_, **__: pytest.fail("the search started"))

    return apply


def read_all_files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "command",
    [
        "solve pairs.json -o pairs.json",
        "learn pairs.json -o ./pairs.json",
        "learn pairs.json -o symlink.json",
        "learn pairs.json -o hardlink.json",
        "learn pairs.csv --item-table pairs.json -o pairs.json",
        "solve pairs.csv --constraints pairs.json -o pairs.json",
        "encode pairs.json -o out.cnf --map pairs.json",
        "encode pairs.json -o out.cnf --map out.cnf",
        "compare pairs.json -o pairs.json",
        "predict net.cpnet --fit pairs.json -o pairs.json",
        "convert pairs.json -o pairs.json",
        "draw net.cpnet -o symlink.svg",
    ],
)
def test_command_output_is_input_is_refused(cli, command):
    cli("convert", "pairs.csv", "-o", "pairs.json")
    Path("symlink.json").symlink_to("pairs.json")
    Path("symlink.svg").symlink_to("net.cpnet")
    os.link("pairs.json", "hardlink.json")
    files_before = read_all_files()
    output = cli(*command.split())
    assert output.status == 2
    assert "named twice" in output.err
    assert read_all_files() == files_before


def test_learn_each_used_directory_is_refused_before_learning(cli, forbid_learning):
    assert cli(*LEARN_EACH, "-o", "nets").status == 0
    files_before = read_all_files()
    forbid_learning()
    output = cli(*LEARN_EACH, "--where", "who=r1", "-o", "nets")
    assert output.status == 2
    assert "--overwrite" in output.err
    assert read_all_files() == files_before


def test_learn_each_overwrite_removes_only_its_own_stale_nets(cli):
    cli(*LEARN_EACH, "-o", ".", "--overwrite")
    assert cli(*LEARN_EACH, "--where", "who=r1", "-o", ".", "--overwrite").status == 0
    assert sorted(path.name for path in Path().glob("*.cpnet")) == ["net.cpnet", "r1.cpnet"]


def test_learn_each_output_is_file_is_refused_before_learning(cli, forbid_learning):
    forbid_learning()
    assert "net.cpnet is a file" in cli(*LEARN_EACH, "-o", "net.cpnet/nets").err


def test_learn_xml_output_writes_rules_and_reports_missing_completion(cli):
    output = cli("learn", "pairs.csv", "-o", "net.xml")
    assert output.status == 0
    assert "XML has no completion" in output.err
    assert read_net("net.xml") == read_net("net.cpnet")


def test_learn_xml_output_with_numeric_attribute_is_refused_before_learning(cli, forbid_learning):
    Path("prices.csv").write_text("better_price,worse_price\n1,2\n")
    forbid_learning()
    output = cli("learn", "prices.csv", "--lower", "price", "-o", "net.xml")
    assert output.status == 2
    assert "XML cannot hold" in output.err


@pytest.mark.parametrize(
    ("path", "message"), [(".", "it is a directory"), ("missing/net.cpnet", "no directory missing")]
)
def test_check_outputs_unwritable_path_names_cause(path, message):
    with pytest.raises(InputError, match=message):
        check_outputs([path])


def test_check_outputs_derived_input_is_refused_despite_overwrite():
    with pytest.raises(InputError, match="is an input already"):
        check_outputs(inputs=["net.cpnet"], derived=["net.cpnet"], overwrite=True)
