import logging
import tomllib
from pathlib import Path

import pytest

from cpsolve.cli.application import COMMAND_MODULES

ROOT = Path(__file__).parents[2]
DINNER = ROOT / "examples" / "dinner.csv"


@pytest.mark.parametrize(("time_limit", "status", "kind"), [(60, 1, "infeasible"), (0, 3, "undecided")])
def test_run_command_no_result_prints_json_document(cli, tmp_path, time_limit, status, kind):
    path = tmp_path / "cycle.cpnet"
    path.write_text("a: x > y if b = p\na: y > x if b = q\nb: q > p if a = x\nb: p > q if a = y\n")
    output = cli("best", path, "--json", "--time-limit", time_limit)
    assert (output.status, output.json["status"]) == (status, kind)


def test_run_command_version_prints_project_version(cli):
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert cli("--version")[:2] == (0, f"cpsolve {version}\n")


@pytest.mark.parametrize("name", COMMAND_MODULES)
def test_run_command_help_lists_verbose(cli, name):
    output = cli(name, "--help")
    assert output.status == 0
    assert "--verbose" in output.out


def test_run_command_misspelled_name_gets_suggestion(cli):
    output = cli("lern")
    assert output.status == 2
    assert "learn" in output.err


@pytest.mark.parametrize(
    "arguments", [("--verbose", "learn", DINNER), ("learn", DINNER, "-v")], ids=["before", "after"]
)
def test_run_command_verbose_logs_steps_to_stderr(cli, arguments):
    output = cli(*arguments, "--json")
    assert output.json["cost"] == 0
    for field in ("budget", "cost", "bound"):
        assert field in output.err
    assert not logging.getLogger("cpsolve").handlers


def test_run_command_without_verbose_logs_nothing(cli):
    assert "budget" not in cli("learn", DINNER).err
