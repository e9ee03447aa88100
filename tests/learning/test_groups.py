import dataclasses
import json

import numpy as np
import pytest

from cpsolve import Comparisons, Completion, InputError, held_out_accuracy, learn, learn_each, read_net
from cpsolve.datasets import sample_conditional_pairs
from cpsolve.learning import groups


def sample_data(attribute_count, pair_count, noise, seed=0):
    pairs = sample_conditional_pairs(attribute_count, pair_count, "tree", [1, 2], noise, seed)
    return Comparisons.from_arrays(pairs.better, pairs.worse)


def build_survey(names, pair_count=60):
    """Return interleaved comparisons from a different net for each respondent, and each respondent's own."""
    parts = [sample_data(4, pair_count, 0.1, seed) for seed in range(len(names))]
    better = np.stack([part.better for part in parts], axis=1).reshape(-1, 4)
    worse = np.stack([part.worse for part in parts], axis=1).reshape(-1, 4)
    return dataclasses.replace(Comparisons.from_arrays(better, worse), respondents=np.tile(names, pair_count)), parts


@pytest.mark.parametrize(("structure", "workers"), [("auto", None), ("separable", 2)])
def test_learn_each_interleaved_respondents_match_separate_runs(structure, workers):
    data, parts = build_survey(["z", "a", "10"])
    progress_calls = []
    segments = learn_each(data, structure, workers=workers, progress=lambda *counts: progress_calls.append(counts))
    expected = [learn(part, structure) for part in parts]
    assert list(segments) == ["z", "a", "10"]
    assert progress_calls[-1] == (3, 3)
    assert [result.net for result in segments.values()] == [result.net for result in expected]
    assert [result.violated for result in segments.values()] == [result.violated for result in expected]
    assert segments.to_frame()["cost"].to_dict() == {name: result.cost for name, result in zip(segments, expected)}
    assert json.loads(json.dumps(segments.to_dict()))["cost"] == sum(result.cost for result in expected)
    assert str(segments).splitlines()[1].split()[:3] == ["z", "60", str(expected[0].cost)]


def test_learn_each_folds_validate_respondents_with_two_tasks():
    data, parts = build_survey(["a", "b"])
    tasks = np.r_[np.arange(60), 60, 60]
    data = dataclasses.replace(data.subset([*range(0, 120, 2), 1, 3]), tasks=tasks)
    segments = learn_each(data, "separable", folds=3)
    expected = held_out_accuracy(parts[0], "separable", folds=3).accuracy
    assert list(segments.held_out) == ["a"]
    assert segments.to_dict()["accuracy"] == expected
    assert [line.split()[-1] for line in str(segments).splitlines()[:3]] == ["accuracy", f"{expected:.1%}", "-"]


def test_learn_each_iterator_option_applies_to_every_net():
    segments = learn_each(build_survey(["a", "b"])[0], required_edges=zip(["x1"], ["x2"]))
    assert [("x1", "x2") in result.net.edges for result in segments.values()] == [True, True]


def test_segments_write_unsafe_names_get_distinct_files_in_directory(tmp_path):
    names = ["a/b", "a_b", "A_B", "../up", "", "nul", "x" * 400, "x" * 401, "café"]
    segments = learn_each(build_survey(names, 10)[0], "separable")
    directory = tmp_path / "new" / "nets"
    paths = segments.write(directory, completion=True)
    assert set(paths.values()) == set(tmp_path.rglob("*.cpnet")) == set(directory.iterdir())
    assert len({path.name.casefold() for path in paths.values()}) == len(names)
    assert (paths["a_b"].stem, paths["café"].stem) == ("a_b", "café")
    for name, path in paths.items():
        assert Completion(read_net(path)).net == segments[name].net
    with pytest.raises(InputError, match="cannot create this directory"):
        segments.write(paths["a_b"])


def test_segments_write_stale_nets_need_overwrite(tmp_path):
    segments = learn_each(build_survey(["a", "b"], 10)[0], "separable")
    assert segments.write(tmp_path) == segments.write(tmp_path)
    fewer_segments = learn_each(build_survey(["a"], 10)[0], "separable")
    with pytest.raises(InputError, match=r"b\.cpnet.*overwrite=True"):
        fewer_segments.write(tmp_path)
    fewer_segments.write(tmp_path, overwrite=True)
    assert [path.name for path in tmp_path.iterdir()] == ["a.cpnet"]


@pytest.mark.parametrize("function", [learn_each, held_out_accuracy])
def test_batch_interrupted_job_stops_batch(monkeypatch, function):
    calls = []

    def learn_interrupted(*arguments):
        calls.append(arguments)
        return dataclasses.replace(learn(*arguments), interrupted=True)

    monkeypatch.setattr(groups, "learn", learn_interrupted)
    with pytest.raises(KeyboardInterrupt):
        function(build_survey(["a", "b", "c"])[0], workers=1)
    assert len(calls) == 1


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (sample_data(3, 5, 0), {}, "no respondents"),
        ([], {}, "Comparisons"),
        (build_survey(["a"])[0], {"sed": 1}, "seed"),
    ],
)
def test_learn_each_invalid_arguments_raise(data, options, message):
    with pytest.raises(InputError, match=message):
        learn_each(data, **options)


def test_held_out_accuracy_conditional_data_favor_edges():
    data = sample_data(6, 800, 0.05)
    selected, separable = (held_out_accuracy(data, structure, folds=3) for structure in ("auto", "separable"))
    assert len(selected.fold_accuracies) == 3
    assert not selected.by_respondent
    assert 0.97 > selected.accuracy > 0.9 > separable.accuracy


def test_learn_command_each_and_folds_use_respondents(cli, tmp_path):
    path = tmp_path / "cups.csv"
    path.write_text("who,better_cup,worse_cup\n" + "r1,tea,milk\nr2,milk,tea\nr3,tea,milk\n" * 3)
    output = cli("learn", path, "--respondent", "who", "--each", "-o", tmp_path / "nets", "--json")
    assert list(output.json["segments"]) == ["r1", "r2", "r3"]
    assert read_net(tmp_path / "nets" / "r2.cpnet").rules[0].order == ["milk", "tea"]
    held_out = cli("learn", path, "--respondent", "who", "--folds", "3", "--json").json["held_out"]
    assert held_out["by_respondent"]
    assert min(held_out["fold_accuracies"]) == 0
