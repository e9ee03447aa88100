import csv
import errno
import os
from pathlib import Path

import pytest
from hypothesis import given

from cpsolve import Comparisons, InputError, parse_net, read_comparisons, read_net, write_comparisons, write_net
from tests.io.samples import DAT, NET, PAIRS, WIDE, extract_content, format_comparisons
from tests.model.strategies import comparisons, plain_names


@given(data=comparisons())
def test_write_comparisons_json_round_trips_any_data(save_file, data):
    write_comparisons(data, path := save_file("", "out.json"))
    assert read_comparisons(path).to_dict() == data.to_dict()


@pytest.mark.parametrize("name", ["out.csv", "out.tsv"])
@given(data=comparisons(plain_names))
def test_write_comparisons_csv_round_trips_plain_names(save_file, name, data):
    write_comparisons(data, path := save_file("", name))
    assert extract_content(read_comparisons(path)) == extract_content(data)


@pytest.mark.parametrize("name", ["out.csv", "out.tsv", "out.dat"])
@given(data=comparisons())
def test_write_comparisons_any_names_round_trips_or_raises(save_file, name, data):
    try:
        write_comparisons(data, path := save_file("old", name))
    except InputError as error:
        assert ".json" in str(error)
        assert path.read_text() == "old"
    else:
        assert extract_content(read_comparisons(path)) == extract_content(data)


def test_write_comparisons_dat_round_trips(read_survey, tmp_path):
    write_comparisons(data := read_survey(DAT, "in.dat"), tmp_path / "out.dat")
    assert read_comparisons(tmp_path / "out.dat").to_dict() == data.to_dict()


def test_write_comparisons_formula_cells_are_escaped(tmp_path):
    values = ["=1+1", "@SUM(A1)", "+x", "-x", "'=x", "a;=b", "-5"]
    entries = [{"better": [value], "worse": ["-5"], "respondent": "\t=who"} for value in values]
    data = Comparisons.from_dict({"attributes": {"=name": values}, "comparisons": entries})
    write_comparisons(data, path := tmp_path / "out.csv")
    cells = {cell for row in csv.reader(path.read_text().splitlines()) for cell in row}
    assert [cell for cell in cells if cell.strip()[0] in "=+-@"] == ["-5"]
    assert extract_content(read_comparisons(path)) == extract_content(data)


@pytest.mark.parametrize("name", ["old.cpnet", "old.json", "old.csv"])
def test_writers_full_disk_keeps_old_file(read_survey, tmp_path, monkeypatch, name):
    def fail_writing(path, content):
        with path.open("wb") as file:
            file.write(content[:5])
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    write, content = (write_comparisons, read_survey(PAIRS)) if name.endswith("csv") else (write_net, parse_net(NET))
    (path := tmp_path / name).write_text("earlier work")
    monkeypatch.setattr(Path, "write_bytes", fail_writing)
    with pytest.raises(InputError, match=f"{name}: cannot write it: No space left"):
        write(content, path)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "earlier work"


@pytest.mark.parametrize(
    ("name", "message"),
    [("net.txt", "must end in"), ("absent/net.json", "no directory"), ("directory.json", "is a directory")],
)
def test_convert_invalid_output_path_names_cause(cli, save_file, tmp_path, name, message):
    (tmp_path / "directory.json").mkdir()
    output = cli("convert", save_file(NET, "net.cpnet"), "-o", tmp_path / name)
    assert output.status == 2
    assert message in output.err
    assert list(tmp_path.iterdir()) == [tmp_path / "directory.json"]


def test_convert_net_writes_other_format(cli, save_file, tmp_path):
    assert cli("convert", save_file(NET, "net.cpnet"), tmp_path / "net.json").status == 0
    assert read_net(tmp_path / "net.json") == parse_net(NET)
    assert cli("convert", tmp_path / "net.json").out == f"{parse_net(NET)}\n"
    assert cli("convert", tmp_path / "net.json", "--json").json == parse_net(NET).to_dict()
    refused = cli("convert", tmp_path / "net.json", tmp_path / "net.xml")
    assert refused.status == 2
    assert refused.out == ""
    assert "cannot hold context attributes" in refused.err


def test_convert_survey_writes_pairs_and_reports_reading(cli, read_survey, save_file, tmp_path):
    output = cli(
        "convert", save_file(WIDE), tmp_path / "out.csv", "--lower", "price", "--where", "person=ann", "--json"
    )
    assert output.err.splitlines() == [
        "Layout: wide (A, B); respondent: person; choice: choice; attribute: price, seat",
        "Set aside line 4: left out by the filter person=ann",
    ]
    expected = extract_content(read_survey(WIDE, lower="price", where="person=ann"))
    assert extract_content(read_comparisons(tmp_path / "out.csv")) == expected
    assert extract_content(Comparisons.from_dict(output.json)) == expected


def test_convert_without_output_prints_domains_and_schema(cli, save_file):
    output = cli("convert", save_file(WIDE), "--lower", "price", "--values", "seat=None, aisle,window,\x1b[2J")
    assert output.out.splitlines() == [
        "3 comparisons from 2 respondents",
        'seat: None, aisle, window, "\\u001b[2J"',
        "price: lower is better",
        "",
        "Layout: wide (A, B)",
        "column   role        attribute  alternative",
        "person   respondent",
        "choice   choice",
        "price_A  attribute   price      A",
        "price_B  attribute   price      B",
        "seat_A   attribute   seat       A",
        "seat_B   attribute   seat       B",
    ]


def test_convert_several_files_joins_them_and_keeps_inputs(cli, save_file, tmp_path):
    first, second = save_file(PAIRS, "a.csv"), save_file(PAIRS, "b.csv")
    assert cli("convert", first, second).status == 2
    assert cli("convert", first, second, "-o", second).status == 2
    assert second.read_text() == PAIRS
    assert cli("convert", first, second, "-o", tmp_path / "both.json").status == 0
    assert (
        format_comparisons(read_comparisons(tmp_path / "both.json")) == format_comparisons(read_comparisons(first)) * 2
    )


def test_convert_undeclared_quantity_prints_note(cli, save_file):
    path = save_file("better_price,worse_price\n" + "".join(f"{index},{index + 1}\n" for index in range(30)))
    assert "--lower price" in cli("convert", path).err
    assert cli("convert", path, "--lower", "price").err == "Layout: pairs; attribute: price\n"


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([], "no rows"),
        ([{"better": ["a", "work"], "worse": ["a", "rest"]}], "context 'day' differs"),
        ([{"better": ["1,5", "work"], "worse": ["1,5", "work"]}], "names and values"),
    ],
)
def test_write_comparisons_unrepresentable_csv_raises(tmp_path, rows, message):
    document = {"attributes": {"size": ["1,5", "a"], "day": ["work", "rest"]}, "context": ["day"], "comparisons": rows}
    with pytest.raises(InputError, match=message):
        write_comparisons(Comparisons.from_dict(document), tmp_path / "rows.csv")


def test_write_comparisons_longest_file_name_succeeds(tmp_path):
    path = tmp_path / ("a" * 250 + ".json")
    write_comparisons(Comparisons.from_arrays([[1]], [[0]]), path)
    assert len(read_comparisons(path)) == 1
