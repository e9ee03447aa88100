import json

import pandas as pd
import pytest

from cpsolve import Comparisons, InputError, write_comparisons
from cpsolve.benchmarking import DisagreementError, Run, compare, compare_backends, family_tasks
from tests.backends.plug_ins import MaxSatBackend, installed_plug_ins  # noqa: F401

DATA = Comparisons.from_arrays([[0, 0], [1, 1]], [[0, 1], [1, 0]], weights=[3, 2.5])


@pytest.fixture
def data_path(tmp_path):
    write_comparisons(DATA, tmp_path / "data.csv")
    return tmp_path / "data.csv"


def test_compare_backends_default_backends_measures_each():
    report = compare_backends(DATA, "separable")
    expected = [(backend, "optimal", 2.5) for backend in ("sat", "cpsat", "asp", "auto")]
    assert [(run.backend, run.status, run.cost) for run in report.runs] == expected
    for run in report.runs[:3]:
        assert run.ran == run.backend
        assert run.variables > 0
        assert run.constraints > 0
        assert run.peak_mb > 10
        assert 0 < run.compile_seconds + run.solve_seconds < run.seconds
    assert str(report).splitlines()[1].split()[:5] == ["problem", "1", "sat", "optimal", "2.5"]


def test_compare_backends_workers_and_repeats_keeps_order():
    problems = {"both": DATA, "one": DATA.subset([0])}
    report = compare_backends(problems, "separable", question="solve", backends="asp", repeats=2, workers=2)
    assert [(run.problem, run.repeat) for run in report.runs] == [("both", 0), ("both", 1), ("one", 0), ("one", 1)]
    assert [row["status"] for row in report.summarize()] == ["inconsistent", "consistent"]


@pytest.mark.usefixtures("installed_plug_ins")
def test_compare_backends_crash_or_hang_reports_run():
    report = compare_backends(DATA, "tree", question="solve", backends=["dies", "absent", "hangs"], time_limit=0.5)
    assert [run.status for run in report.runs] == ["crashed", "crashed", "killed"]
    assert all(run.note for run in report.runs)
    assert report.compute_proof_times() == {"dies": [], "absent": [], "hangs": []}


@pytest.mark.usefixtures("installed_plug_ins")
def test_compare_backends_failed_independent_check_raises_disagreement():
    data = Comparisons.from_arrays([[0, 0], [0, 1]], [[0, 1], [0, 0]])
    with pytest.raises(DisagreementError, match="denies is wrong") as caught:
        compare_backends(data, "tree", "strong", backends="denies", required_edges=iter([("x2", "x1")]), max_edges=1)
    assert caught.value.report.runs[0].status == "wrong"


def test_compare_backends_interrupted_keeps_finished_runs_with_distinct_names(monkeypatch):
    def run_until_third_task(task, backend, repeat):
        if task.name.endswith("(3)"):
            raise KeyboardInterrupt
        return Run(task.name, task.question, backend, repeat, "unknown", 1.0)

    monkeypatch.setattr(compare, "run_in_subprocess", run_until_third_task)
    report = compare_backends(family_tasks("tree", [3, 3, 3]), backends="sat")
    assert report.interrupted
    assert [run.problem for run in report.runs] == ["tree-3", "tree-3 (2)"]


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ("data.csv", {}, "data must be a list"),
        (["data.csv"], {}, "problem 1: expected Comparisons, not str"),
        ([], {}, "must not be empty, but have 0 and 4 entries"),
        (DATA, {"backends": []}, "must not be empty, but have 1 and 0 entries"),
        (DATA, {"backend": "sat"}, "unknown option 'backend'; did you mean 'backends'"),
        (DATA, {"required_edges": [("x1", "x9")]}, "problem 1: .*'x9'"),
    ],
)
def test_compare_backends_invalid_argument_names_cause(data, options, message):
    with pytest.raises(InputError, match=message):
        compare_backends(data, **options)


@pytest.mark.usefixtures("installed_plug_ins")
def test_compare_command_contradictory_backends_exits_with_status_1(cli, data_path, tmp_path):
    result = cli("compare", data_path, "--question", "solve", "--backends", "denies,asp", "-o", tmp_path / "runs.json")
    assert result.status == 1
    assert "DISAGREE" in result.err
    assert "denies says inconsistent, but asp says consistent" in result.err
    assert len(json.loads((tmp_path / "runs.json").read_text())["disagreements"]) == 1


def test_compare_command_file_and_family_prints_table(cli, data_path):
    arguments = ["--family", "chain", "--sizes", "4", "--backends", "sat:glucose4", "--edge-cost", "1"]
    result = cli("compare", data_path, *arguments)
    header, file_row, family_row, *_ = (line.split() for line in result.out.splitlines())
    assert result.status == 0
    assert header[:4] == ["problem", "backend", "status", "cost"]
    assert file_row[1:4] == ["sat:glucose4", "optimal", "1"]
    assert family_row[1:4] == ["sat:glucose4", "consistent", "0"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "give files"),
        (["--family", "waek"], "did you mean 'weak'"),
        (["--family", "weak", "--sizes", "x"], "whole number"),
        (["--family", "weak", "--sizes", "99999"], "limit is 1,000"),
        (["--family", "weak", "--backends", "sat,aps"], "did you mean 'asp'"),
        (["--family", "weak", "--repeats", "0"], "repeats"),
        (["--family", "weak", "--time-limit", "-1"], "time limit"),
        (["--family", "weak", "-o", "runs.txt"], "must end in"),
        (["--family", "weak", "-o", "nowhere/runs.csv"], "no directory"),
        (["FILE", "-o", "FILE"], "named twice"),
        (["FILE", "--structure", "auto"], "unknown structure"),
        (["FILE", "--question", "check"], "unknown question"),
    ],
)
def test_compare_command_invalid_argument_fails_before_any_run(arguments, message, cli, data_path, monkeypatch):
    monkeypatch.setattr(compare, "run_in_subprocess", None)
    result = cli("compare", *(data_path if argument == "FILE" else argument for argument in arguments))
    assert result.status == 2
    assert message in result.err


def test_compare_backends_classes_with_one_name_and_faulty_command_report_separate_runs():
    first, second = (type("Mine", (MaxSatBackend,), {}) for _ in range(2))
    report = compare_backends(DATA, "separable", backends=[first, second, "command:false", "portfolio"])
    assert [(run.backend, run.status) for run in report.runs] == [
        ("Mine", "optimal"),
        ("Mine (2)", "optimal"),
        ("command:false", "crashed"),
        ("portfolio", "optimal"),
    ]
    assert "exited with status 1" in report.runs[2].note


def test_compare_command_options_with_commas_prints_scores_and_writes_trajectories(cli, data_path, tmp_path):
    backends = "asp --opt-strategy=usc,k,auto"
    path = tmp_path / "points.csv"
    result = cli("compare", data_path, "--structure", "separable", "--backends", backends, "--trajectories", path)
    assert "virtual best" in result.out
    points = pd.read_csv(path).groupby("backend", sort=False).last()
    assert points.index.tolist() == ["asp --opt-strategy=usc,k", "auto"]
    assert points.cost.tolist() == points.lower_bound.tolist() == [2.5, 2.5]
