"""Each kind of source, through `read_comparisons` and the command line."""

import gzip
import io
import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from cpsolve import InputError, parse_net, read_comparisons, read_net, write_comparisons
from tests.io import samples

FAULTS = Path(__file__).parents[2] / "data/faults"


@pytest.mark.parametrize("layout", ["PAIRS", "WIDE", "LONG", "RANKS"])
@pytest.mark.parametrize("name", ["data.xlsx", "data.parquet", "data.csv.gz"])
def test_read_comparisons_other_container_equals_csv(tmp_path, layout, name):
    text = getattr(samples, layout)
    (tmp_path / "data.csv").write_text(text)
    frame = pd.read_csv(io.StringIO(text), keep_default_na=False)
    path = tmp_path / name
    {".gz": frame.to_csv, ".xlsx": frame.to_excel, ".parquet": frame.to_parquet}[path.suffix](path, index=False)
    assert read_comparisons(path).to_dict() == read_comparisons(tmp_path / "data.csv").to_dict()


def test_read_comparisons_sheet_option_selects_worksheet(tmp_path):
    with pd.ExcelWriter(tmp_path / "data.xlsx") as writer:
        pd.DataFrame({"notes": ["Collected in spring"]}).to_excel(writer, sheet_name="About")
        pd.DataFrame({"better_seat": ["aisle"], "worse_seat": ["window"]}).to_excel(writer, sheet_name="Answers")
    data = read_comparisons(tmp_path / "data.xlsx", sheet="Answers")
    assert data.pair(0) == ({"seat": "aisle"}, {"seat": "window"})


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("data.dat", samples.DAT),
        ("data.toi", samples.PREFLIB),
        ("data.json", json.dumps({"comparisons": [{"better": {"x": "a"}, "worse": {"x": "b"}}]})),
    ],
    ids=["dat", "preflib", "json"],
)
def test_read_comparisons_gzipped_text_format_equals_plain(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    (tmp_path / f"{name}.gz").write_bytes(gzip.compress(text.encode()))
    assert read_comparisons(tmp_path / f"{name}.gz").to_dict() == read_comparisons(tmp_path / name).to_dict()


def test_read_net_gzipped_file_equals_plain(tmp_path):
    (tmp_path / "net.cpnet.gz").write_bytes(gzip.compress(samples.NET.encode()))
    assert read_net(tmp_path / "net.cpnet.gz") == parse_net(samples.NET)


def test_write_comparisons_gzip_suffix_is_refused(tmp_path):
    (tmp_path / "data.csv").write_text(samples.PAIRS)
    with pytest.raises(InputError, match="must end in one of"):
        write_comparisons(read_comparisons(tmp_path / "data.csv"), tmp_path / "copy.csv.gz")


def test_convert_command_dash_reads_standard_input(tmp_path):
    (tmp_path / "data.csv").write_text(samples.PAIRS)
    command = [sys.executable, "-m", "cpsolve", "convert", "-", tmp_path / "data.json"]
    subprocess.run(command, input=samples.PAIRS.encode(), check=True)
    assert read_comparisons(tmp_path / "data.json").to_dict() == read_comparisons(tmp_path / "data.csv").to_dict()


def test_convert_command_utf16_text_names_encoding_option(cli):
    result = cli("convert", FAULTS / "excel_utf16.txt")
    assert result.status == 2
    assert "--encoding" in result.err
    assert cli("convert", FAULTS / "excel_utf16.txt", "--encoding", "utf-16").status == 0
