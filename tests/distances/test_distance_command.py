import csv
from pathlib import Path

import pytest

from cpsolve import distance, distance_matrix, random_nets, write_net

NETS = random_nets(4, 3)


@pytest.fixture
def net_paths(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("nets").mkdir()
    paths = [f"nets/net-{number}.cpnet" for number in (1, 2, 3)]
    for net, path in zip(NETS, paths):
        write_net(net, path)
    return paths


def read_rows(path):
    return list(csv.reader(Path(path).read_text().splitlines()))


def test_distance_two_nets_prints_counts(cli, net_paths):
    expected = distance(*NETS[:2], p=0.8)
    document = cli("distance", *net_paths[:2], "--p", 0.8, "--json").json
    assert document["value"] == expected.value
    assert document["method"] == "exact"
    assert document["alike"] == expected.alike


def test_distance_sampled_prints_interval(cli, net_paths):
    assert "95% interval" in cli("distance", *net_paths[:2], "--method", "sampled").out


def test_distance_too_few_samples_exits_undecided(cli, net_paths):
    assert cli("distance", *net_paths[:2], "--method", "sampled", "--samples", 2).status == 3


def test_distance_many_nets_gives_matrix(cli, net_paths):
    expected = distance_matrix(NETS).tolist()
    document = cli("distance", *net_paths, "--nearest", 1, "-o", "matrix.csv", "--json").json
    assert document["matrix"] == expected
    assert len(document["nearest"]) == 3
    assert [list(map(float, row[1:])) for row in read_rows("matrix.csv")[1:]] == expected
    assert f"{expected[0][2]:.3f}" in cli("distance", *net_paths).out
    assert cli("distance", "nets", "--workers", 2, "--json").json["matrix"] == expected


def test_distance_name_like_formula_is_written_as_path(cli, net_paths):
    write_net(NETS[0], "=sum.cpnet")
    assert cli("distance", "=sum.cpnet", net_paths[1], "-o", "matrix.csv").status == 0
    assert read_rows("matrix.csv")[0] == ["net", "./=sum.cpnet", net_paths[1]]


def test_distance_mismatched_attributes_names_files(cli, net_paths):
    write_net(random_nets(5, 1)[0], "five.json")
    result = cli("distance", net_paths[0], "five.json")
    assert result.status == 2
    assert f"{net_paths[0]} and five.json" in result.err
    assert "'x5'" in result.err


@pytest.mark.parametrize("input_path", ["nets/net-2.cpnet", "weights.safetensors"])
def test_distance_output_linked_to_input_is_refused(cli, net_paths, input_path):
    Path("weights.safetensors").write_text("weights")
    content = Path(input_path).read_text()
    Path("matrix.csv").symlink_to(input_path)
    result = cli("distance", "nets", "--method", "neural", "--weights", "weights.safetensors", "-o", "matrix.csv")
    assert result.status == 2
    assert "is an input already" in result.err
    assert Path(input_path).read_text() == content


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(".", "no .cpnet file"), ("one.cpnet", "at least 2"), ("a.cpnet b.cpnet -o a.cpnet", "must end in .csv")],
)
def test_distance_invalid_usage_writes_nothing(cli, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    result = cli("distance", *arguments.split())
    assert result.status == 2
    assert message in result.err
    assert not list(tmp_path.iterdir())
