from pathlib import Path

import pytest

from cpsolve import CPNet, check, parse_net, random_nets, read_comparisons, read_net
from cpsolve.io import read_query


@pytest.fixture
def run_generate(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda options: cli("generate", "--attributes", 4, *options.split())


def read_files():
    return {path.as_posix(): path.read_text() for path in Path().rglob("*") if path.is_file()}


def test_generate_without_output_prints_net(run_generate):
    assert parse_net(run_generate("--seed 2").out) == random_nets(4, 1, seed=2)[0]


def test_generate_json_prints_all_nets(run_generate):
    documents = run_generate("--count 2 --domain-size 3 --json").json["nets"]
    assert [CPNet.from_dict(document) for document in documents] == random_nets(4, 2, domain_size=3)


@pytest.mark.parametrize("suffix", ["cpnet", "json", "xml"])
def test_generate_queries_and_comparisons_are_written_beside_each_net(run_generate, suffix):
    result = run_generate(f"--count 2 --queries 2 --differing 3 --comparisons 60 -o new/n.{suffix} --json")
    assert result.status == 0
    assert len(read_files()) == 8
    assert set(result.json["files"]) == read_files().keys()
    net = read_net(read_query("new/n-2-query-1.xml").net_path)
    assert net == random_nets(4, 2)[1]
    assert len(check(net, read_comparisons("new/n-2-comparisons.csv")).entailed) == 60


@pytest.mark.parametrize(
    ("existing_name", "options"),
    [
        ("net.cpnet", "-o ."),
        ("net-2.cpnet", "--count 3 -o ."),
        ("net-07.cpnet", "--count 3 -o ."),
        ("net-3.cpnet", "-o ."),
        ("net-1-query-4.xml", "--count 2 -o ."),
        ("a+b-2.json", "--count 2 -o a+b.json"),
        ("n-comparisons.csv", "--comparisons 5 -o n.cpnet"),
        ("n-query-1.xml", "-o n.cpnet"),
    ],
)
def test_generate_unnamed_existing_file_is_refused(run_generate, existing_name, options):
    Path(existing_name).write_text("the user's")
    result = run_generate(options)
    assert result.status == 2
    assert existing_name in result.err
    assert "--overwrite" in result.err
    assert read_files() == {existing_name: "the user's"}


def test_generate_named_file_is_replaced_and_numbered_files_are_kept(run_generate):
    Path("net.cpnet").write_text("old")
    Path("net-1.cpnet").write_text("other")
    assert run_generate("-o net.cpnet").status == 0
    assert read_net("net.cpnet") == random_nets(4, 1)[0]
    assert Path("net-1.cpnet").read_text() == "other"


def test_generate_overwrite_removes_only_stale_files(run_generate):
    assert run_generate("--count 3 --queries 2 --comparisons 5 -o nets").status == 0
    Path("nets/net-final.cpnet").write_text("other")
    assert run_generate("--count 2 --seed 1 -o nets --overwrite").status == 0
    assert read_files().keys() == {"nets/net-1.cpnet", "nets/net-2.cpnet", "nets/net-final.cpnet"}
    assert read_net("nets/net-2.cpnet") == random_nets(4, 2, seed=1)[1]


def test_generate_overwrite_with_invalid_option_keeps_earlier_run(run_generate):
    run_generate("--count 3 -o nets")
    expected = read_files()
    assert run_generate("--seed 1 --comparisons 5 --noise 2 -o nets --overwrite").status == 2
    assert read_files() == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--count 2", "--output"),
        ("--noise 0.1", "--comparisons"),
        ("--differing 1", "--queries"),
        ("--comparisons 5 --noise 2 -o n.cpnet", "probability"),
        ("-o n.txt", ".cpnet"),
        ("-o new/n.txt", ".cpnet"),
        ("--queries 1 --differing 5 -o new", "at most 4"),
        ("--attributes 50", "max_parents"),
    ],
)
def test_generate_invalid_usage_writes_nothing(run_generate, options, message):
    result = run_generate(options)
    assert result.status == 2
    assert message in result.err
    assert not list(Path().iterdir())
