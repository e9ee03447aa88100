import csv
import json

import pytest

from cpsolve.benchmarking import BackendReport, Run

MATH_BACKEND = "a$\\x$"
QUOTED_PROBLEM = 'x,"y"'


def build_run(backend, status, cost=None, lower_bound=None, problem="p", seconds=1.0):
    return Run(problem, "learn", backend, 0, status, seconds, cost, lower_bound)


def read_csv_rows(path):
    with path.open() as file:
        return list(csv.DictReader(file))


@pytest.fixture
def report():
    repeats = [build_run(MATH_BACKEND, "optimal", 3, 3, QUOTED_PROBLEM, seconds) for seconds in (9, 2, 1)]
    return BackendReport([*repeats, build_run("b", "killed")], 10)


@pytest.mark.parametrize(
    ("first", "second", "expected_count"),
    [
        (("optimal", 3, 3), ("optimal", 3, 3), 0),
        (("optimal", 0.1 + 0.2, 0.1 + 0.2), ("optimal", 0.3, 0.3), 0),
        (("optimal", 3, 3), ("optimal", 4, 4), 1),
        (("optimal", 10**9, 10**9), ("optimal", 10**9 + 1, 10**9 + 1), 1),
        (("optimal", 3, 3), ("feasible", 5, 2), 0),
        (("optimal", 3, 3), ("feasible", 2, 0), 1),
        (("feasible", 9, 6), ("feasible", 5, 0), 1),
        (("inconsistent",), ("unknown",), 0),
        (("inconsistent",), ("inconsistent",), 0),
        (("infeasible",), ("feasible", 5, 0), 1),
        (("consistent", 0, 0), ("crashed",), 0),
    ],
)
def test_disagreements_two_runs_lists_only_contradictions(first, second, expected_count):
    runs = [build_run("a", *first), build_run("b", *second), build_run("a", "optimal", 7, 7, problem="other")]
    assert len(BackendReport(runs, 1).disagreements) == expected_count


def test_compute_proof_times_repeats_returns_medians(report):
    assert report.compute_proof_times() == {MATH_BACKEND: [2], "b": []}


def test_write_csv_has_one_row_per_run(report, tmp_path):
    report.write(tmp_path / "runs.csv")
    rows = [(row["problem"], row["cost"]) for row in read_csv_rows(tmp_path / "runs.csv")]
    assert rows == [(QUOTED_PROBLEM, "3.0")] * 3 + [("p", "")]


def test_write_csv_escapes_formulas(tmp_path):
    BackendReport([build_run("a", "unknown", problem="=1+1")], 1).write(tmp_path / "runs.csv")
    assert read_csv_rows(tmp_path / "runs.csv")[0]["problem"] == "'=1+1"


def test_write_json_round_trips_runs(report, tmp_path):
    report.write(tmp_path / "runs.json")
    assert [Run(**fields) for fields in json.loads((tmp_path / "runs.json").read_text())["runs"]] == report.runs


@pytest.mark.parametrize(("name", "expected"), [("plot.png", b"\x89PNG"), ("plot.svg", b"b (0 of 2)")])
def test_write_image_renders_cactus_plot(report, tmp_path, name, expected):
    report.write(tmp_path / name)
    assert expected in (tmp_path / name).read_bytes()


def test_write_image_without_solved_problems_renders_plot(tmp_path):
    BackendReport([build_run("b", "killed")], None).write(tmp_path / "empty.pdf")
    assert (tmp_path / "empty.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize(("time_limit", "expected_par2"), [(10, [14, 8, 8]), (None, [None, None, None])])
def test_compute_scores_penalizes_unsolved_and_refuted_runs(time_limit, expected_par2):
    runs = [
        build_run("a", "optimal", 3, 3, "p", seconds=2),
        build_run("b", "optimal", 3, 3, "p", seconds=1),
        build_run("a", "inconsistent", problem="q", seconds=0.1),
        build_run("b", "consistent", 0, 0, "q", seconds=3),
        build_run("a", "crashed", problem="r"),
        build_run("b", "feasible", 3, 1, "r"),
        build_run("a", "optimal", 3, 3, "interrupted"),
    ]
    scores = BackendReport(runs, time_limit).to_dict()["scores"]
    assert [(score["backend"], score["solved_count"], score["best_count"]) for score in scores] == [
        ("a", 1, 0),
        ("b", 2, 2),
        ("virtual best", 2, 2),
    ]
    assert [score["par2"] for score in scores] == expected_par2


def test_compute_scores_virtual_best_takes_fastest_backend_of_each_problem():
    times = {("a", "p"): 1, ("b", "p"): 5, ("a", "q"): 7, ("b", "q"): 3}
    runs = [build_run(backend, "optimal", 0, 0, problem, seconds) for (backend, problem), seconds in times.items()]
    assert [score.par2 for score in BackendReport(runs, 10).compute_scores()] == [4, 4, 2]


def test_write_trajectories_writes_rows_and_plot(tmp_path):
    points = [{"seconds": 0.1, "cost": None, "lower_bound": 1}, {"seconds": 0.5, "cost": 3, "lower_bound": 2}]
    report = BackendReport([Run("=$\\x$", "learn", MATH_BACKEND, 0, "feasible", 1, 3, 2, trajectory=points)], 1)
    report.write_trajectories(tmp_path / "points.csv")
    rows = [(row["problem"], row["cost"], row["lower_bound"]) for row in read_csv_rows(tmp_path / "points.csv")]
    assert rows == [("'=$\\x$", "", "1"), ("'=$\\x$", "3.0", "2")]
    report.write_trajectories(tmp_path / "points.svg")
    assert b"lower bound" in (tmp_path / "points.svg").read_bytes()
