import json
import shutil
import subprocess
from pathlib import Path

import pytest

from cpsolve import CPNet, check, read_net, write_comparisons
from tests.learning.encodings.external_solvers import DINNER, FORMATS, solve_externally


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_comparisons(DINNER, "dinner.csv")


def encode_and_solve(cli, export_format, *options):
    text = cli("encode", "dinner.csv", "--format", export_format, "--map", "map.json", *options).out
    Path("model.txt").write_text("\n".join(map(str, solve_externally(text, export_format).model)))


@pytest.mark.parametrize("export_format", FORMATS)
def test_decode_command_each_format_needs_only_map_and_output(cli, export_format):
    Path("rules.lp").write_text(":- not always(main, fish, meat).")
    encode_and_solve(cli, export_format, "--constraints", "rules.lp", "--edge-cost", "0.5", "--max-parents", "1")
    Path("rules.lp").unlink()
    Path("dinner.csv").unlink()
    net = CPNet.from_dict(cli("decode", "model.txt", "--map", "map.json", "--json").json["net"])
    assert check(net, DINNER).costs["weak"] == 0
    assert "main: fish > meat" in str(net)


@pytest.mark.skipif(not shutil.which("cadical"), reason="cadical is not installed")
@pytest.mark.parametrize(("structure", "expected_status"), [("tree", 0), ("separable", 2)])
def test_decode_command_cadical_output_gives_net_or_status(cli, structure, expected_status):
    cli("encode", "dinner.csv", "--structure", structure, "-o", "dinner.cnf", "--map", "map.json")
    Path("output.txt").write_bytes(subprocess.run(["cadical", "dinner.cnf"], capture_output=True).stdout)
    output = cli("decode", "output.txt", "--map", "map.json", "-o", "net.cpnet")
    assert output.status == expected_status
    if expected_status:
        assert "output.txt: the solver's output has no model: its status is UNSATISFIABLE" in output.err
    else:
        assert check(read_net("net.cpnet"), DINNER).costs["weak"] == 0


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"options": {"format": "cnf", "structure": "separable"}}, "map.json: its problem now gives another encoding"),
        ({"options": {"output": "other.cnf"}}, "map.json: unknown key 'output'"),
        ({"constraint_texts": None}, "map.json: constraint_texts must be a list"),
    ],
)
def test_decode_command_edited_map_is_refused(cli, changes, message):
    encode_and_solve(cli, "cnf")
    Path("map.json").write_text(json.dumps(json.loads(Path("map.json").read_text()) | changes))
    output = cli("decode", "model.txt", "--map", "map.json")
    assert (output.status, output.out) == (2, "")
    assert message in output.err


def test_decode_command_wrong_files_are_refused(cli):
    encode_and_solve(cli, "cnf")
    assert "named twice" in cli("decode", "model.txt", "--map", "map.json", "-o", "map.json").err
    Path("other.json").write_text("{}")
    assert "does not state an encoded problem" in cli("decode", "model.txt", "--map", "other.json").err
    Path("model.txt").write_text("s SATISFIABLE\nv -1 0\n")
    assert "not a model" in cli("decode", "model.txt", "--map", "map.json").err


def test_encode_command_no_wcnf_header_marks_hard_clauses(cli):
    text = cli("encode", "dinner.csv", "--structure", "separable", "--format", "wcnf", "--no-wcnf-header").out
    prefixes = {line.split()[0] for line in text.splitlines()}
    assert "h" in prefixes
    assert "p" not in prefixes
    assert solve_externally(text, "wcnf").cost == 2
    assert cli("encode", "dinner.csv", "--format", "cnf", "--no-wcnf-header").status == 2
