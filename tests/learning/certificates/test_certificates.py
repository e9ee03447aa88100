import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from cpsolve import Attributes, Comparisons, InputError, solve, verify_certificate
from cpsolve.learning.certificates import writing
from cpsolve.learning.certificates.checker import class_formula
from cpsolve.runtime.deadline import DeadlineExceededError
from tests.learning.brute import BACKENDS, generate_problem
from tests.learning.problems import CONDITIONAL_SWAPS

# x2 depends on x1 and x1 on x2, so no acyclic net fits.
CYCLIC_SWAPS = Comparisons.from_arrays(better=[[0, 0], [1, 1], [0, 0], [1, 1]], worse=[[0, 1], [1, 0], [1, 0], [0, 1]])
SURVEY = "task,chosen,cup,price\n1,1,tea,2\n1,0,milk,2\n2,0,tea,3\n2,1,milk,3\n"
SURVEY_OPTIONS = ("--task", "task", "--choice", "chosen", "--lower", "price")


@pytest.fixture
def directory(tmp_path):
    solve(CYCLIC_SWAPS, "tree", certificate=tmp_path / "proof")
    assert verify_certificate(tmp_path / "proof", CYCLIC_SWAPS)
    return tmp_path / "proof"


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


@pytest.mark.parametrize("backend", BACKENDS)
def test_solve_random_problems_writes_valid_certificate_if_inconsistent(backend, tmp_path):
    certified_semantics = set()
    for seed in range(BACKENDS.index(backend), 80, len(BACKENDS)):
        problem = generate_problem(seed)
        result = solve(problem.data, backend=backend, certificate=tmp_path / str(seed), **problem.options)
        assert result.certificate.is_written == (result.status == "inconsistent") == (tmp_path / str(seed)).exists()
        if result.certificate.is_written:
            claim = verify_certificate(tmp_path / str(seed), problem.data).claim
            assert (claim.hypothesis_class, claim.semantics) == (result.hypothesis_class, result.semantics)
            assert claim.rows == result.conflict
            certified_semantics.add(result.semantics)
    assert len(certified_semantics) > 1


def test_verify_certificate_changed_row_is_rejected(directory):
    for row in range(len(CYCLIC_SWAPS)):
        labels = CYCLIC_SWAPS.labels.copy()
        labels[row] = False
        assert (
            f"row {row} of the data differs"
            in verify_certificate(directory, replace(CYCLIC_SWAPS, labels=labels)).reason
        )
    assert "have only 3" in verify_certificate(directory, CYCLIC_SWAPS.subset([0, 1, 2])).reason
    assert "differs" in verify_certificate(directory, CYCLIC_SWAPS.subset([1, 0, 2, 3])).reason


@pytest.mark.parametrize(
    "attributes", [Attributes.from_sizes([2, 3]), Attributes({"x1": [0, 1], "x2": [0, 1]}, context=["x1"])], ids=repr
)
def test_verify_certificate_other_attributes_is_rejected(directory, attributes):
    assert "do not match" in verify_certificate(directory, replace(CYCLIC_SWAPS, attributes=attributes)).reason


def test_verify_certificate_reordered_attributes_is_valid(directory):
    assert verify_certificate(directory, CYCLIC_SWAPS.align_to(Attributes({"x2": [1, 0], "x1": [0, 1]})))


@pytest.mark.parametrize("name", ["formula.cnf", "proof.lrat"])
def test_verify_certificate_changed_or_removed_line_is_rejected(directory, name):
    lines = (directory / name).read_text().splitlines()
    for index, line in enumerate(lines):
        *tokens, last, terminator = line.split()
        for replacement in ([], [" ".join([*tokens, terminator])], [" ".join([*tokens, f"1{last}", terminator])]):
            (directory / name).write_text("\n".join([*lines[:index], *replacement, *lines[index + 1 :]]))
            assert name in verify_certificate(directory, CYCLIC_SWAPS).reason


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"tree"', '"acyclic"', "formula.cnf: line 1"),
        ('"weak"', '"implicative"', "do not imply it"),
        ('"max_edges": null', '"max_edges": "x"', "max_edges must be"),
        ("[[0, 0], [0, 1]]", "[[0, 0], [1, 1]]", "does not join"),
        ("[[0, 0], [0, 1]]", "[[0, 0], [1, 1], [0, 1]]", "exactly one attribute"),
        ("[[0, 0], [0, 1]]", "[[0, 0], [0, -1], [0, 1]]", "an index below 2"),
        ("[[0, 0], [0, 1]]", "[[0, 0], [1, 0], [1, 1], [0, 1]]", "formula.cnf"),
        ('"order"', '"axiom"', "unknown kind"),
        ('"lemmas"', '"lemma"', "lemmas must be a list"),
        ("certificate/1", "certificate/2", "the format is"),
        ("{", "", "not valid JSON"),
    ],
)
def test_verify_certificate_changed_document_is_rejected(directory, old, new, message):
    path = directory / "certificate.json"
    path.write_text(path.read_text().replace(old, new, 1))
    assert message in verify_certificate(directory, CYCLIC_SWAPS).reason


def test_verify_certificate_missing_file_is_rejected(directory):
    (directory / "proof.lrat").unlink()
    assert "proof.lrat: cannot read it" in verify_certificate(directory, CYCLIC_SWAPS).reason


def test_verify_certificate_windows_line_endings_is_valid(directory):
    for path in directory.iterdir():
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert verify_certificate(directory, CYCLIC_SWAPS)


def test_verify_certificate_loads_no_search_code(directory):
    code = (
        f"import sys, cpsolve; data = cpsolve.Comparisons.from_dict({CYCLIC_SWAPS.to_dict()}); "
        f"assert cpsolve.verify_certificate({str(directory)!r}, data); print(*sys.modules)"
    )
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    untrusted = ("pysat", "clingo", "cpsolve.reasoning", "cpsolve.compile", "cpsolve.backends", "cpsolve.learning.enc")
    assert [module for module in modules if module.startswith(untrusted)] == []


@pytest.mark.skipif(not shutil.which("cadical"), reason="cadical is not installed")
def test_solve_certificate_formula_is_unsatisfiable_for_cadical(directory):
    process = subprocess.run(["cadical", "-q", directory / "formula.cnf"], capture_output=True, text=True)
    assert process.stdout.split() == ["s", "UNSATISFIABLE"]


def test_solve_existing_certificate_requires_overwrite(directory):
    files = read_files(directory)
    with pytest.raises(InputError, match="overwrite=True"):
        solve(CONDITIONAL_SWAPS, "separable", certificate=directory)
    assert read_files(directory) == files
    solve(CONDITIONAL_SWAPS, "separable", certificate=directory, overwrite=True)
    assert verify_certificate(directory, CONDITIONAL_SWAPS)


def test_solve_failed_write_keeps_result_and_earlier_certificate(directory, monkeypatch):
    files = read_files(directory)
    write_bytes = Path.write_bytes

    def fail_for_proof(path, content):
        if path.suffix == ".lrat":
            raise OSError("no space left")
        return write_bytes(path, content)

    monkeypatch.setattr(Path, "write_bytes", fail_for_proof)
    result = solve(CONDITIONAL_SWAPS, "separable", certificate=directory, overwrite=True)
    assert result.conflict == [0, 1]
    assert "no space left" in result.certificate.reason
    assert read_files(directory) == files


@pytest.mark.parametrize(("error", "message"), [(DeadlineExceededError, "time limit"), (KeyboardInterrupt, "Ctrl-C")])
def test_solve_interrupted_proof_keeps_result(tmp_path, monkeypatch, error, message):
    def interrupt(*_):
        raise error

    monkeypatch.setattr(writing, "find_lemmas", interrupt)
    result = solve(CONDITIONAL_SWAPS, "separable", certificate=tmp_path / "proof")
    assert (result.status, result.conflict) == ("inconsistent", [0, 1])
    assert message in result.to_dict()["certificate"]["reason"]
    assert "No certificate was written" in str(result)
    assert not (tmp_path / "proof").exists()


def test_solve_formula_above_size_limit_keeps_result(tmp_path, monkeypatch):
    monkeypatch.setattr(class_formula, "MAX_CLAUSES", 2)
    result = solve(CYCLIC_SWAPS, certificate=tmp_path)
    assert result.status == "inconsistent"
    assert "size limit" in result.certificate.reason


def test_solve_user_constraints_are_certified_only_if_unnecessary(tmp_path):
    constraints = tmp_path / "no_edges.lp"
    constraints.write_text(":- edge(_, _).")
    result = solve(CONDITIONAL_SWAPS, constraints=constraints, certificate=tmp_path)
    assert result.status == "inconsistent"
    assert "depends on the constraints" in result.certificate.reason
    assert solve(CONDITIONAL_SWAPS, "separable", constraints=constraints, certificate=tmp_path).certificate.is_written


def test_verify_command_survey_reports_verdict_and_status(cli, tmp_path):
    survey = tmp_path / "survey.csv"
    survey.write_text(SURVEY)
    solved = cli("solve", survey, *SURVEY_OPTIONS, "--certificate", tmp_path / "proof", "--json")
    assert (solved.status, solved.json["certificate"]["is_written"]) == (1, True)
    verified = cli("verify", tmp_path / "proof", survey, *SURVEY_OPTIONS, "--json")
    assert (verified.status, verified.json["status"], verified.json["conflict"]) == (0, "valid", [0, 1])
    assert cli("solve", survey, *SURVEY_OPTIONS, "--certificate", tmp_path / "proof").status == 2
    assert cli("solve", survey, *SURVEY_OPTIONS, "--certificate", survey).status == 2
    assert cli("verify", tmp_path / "missing", survey, *SURVEY_OPTIONS).status == 2
    survey.write_text(SURVEY.replace("milk,3", "milk,1"))
    rejected = cli("verify", tmp_path / "proof", survey, *SURVEY_OPTIONS)
    assert rejected.status == 1
    assert "of the data differs" in rejected.out
