"""Files that release 0.1.0 wrote open whole, and its function signatures still bind."""

import inspect
import json
import pkgutil
from pathlib import Path

import pytest

from cpsolve import read_comparisons, read_net, write_comparisons, write_net

DATA = Path(__file__).parent / "data"
RELEASED = DATA / "released"
SIGNATURES = json.loads((DATA / "released_signatures.json").read_text())


def load_document(stem):
    return json.loads((RELEASED / f"{stem}.json").read_text(encoding="utf-8"))


def list_named_rows(data):
    """Return the comparisons in a form that does not depend on the order of attributes and values."""
    respondents = [None] * len(data) if data.respondents is None else data.respondents.tolist()
    return list(zip(map(data.pair, range(len(data))), data.labels.tolist(), data.weights.tolist(), respondents))


@pytest.mark.parametrize("suffix", [".cpnet", ".json"])
@pytest.mark.parametrize("stem", ["commute", "awkward_names"])
def test_read_net_released_file_keeps_all_content(tmp_path, stem, suffix):
    net = read_net(RELEASED / f"{stem}{suffix}")
    assert net.to_dict() == load_document(stem)
    write_net(net, tmp_path / "copy.cpnet")
    assert (tmp_path / "copy.cpnet").read_bytes() == (RELEASED / f"{stem}.cpnet").read_bytes()


def test_read_net_released_xml_equals_example():
    assert read_net(RELEASED / "dinner.xml") == read_net(DATA.parents[1] / "examples" / "dinner.cpnet")


@pytest.mark.parametrize("stem", ["answers", "weighted"])
def test_read_comparisons_released_files_keep_all_content(tmp_path, stem):
    from_json = read_comparisons(RELEASED / f"{stem}.json")
    from_csv = read_comparisons(RELEASED / f"{stem}.csv")
    assert from_json.to_dict() == load_document(stem)
    assert list_named_rows(from_csv) == list_named_rows(from_json)
    assert from_csv.attributes.describe_difference(from_json.attributes) is None
    write_comparisons(from_json, tmp_path / "copy.csv")
    assert (tmp_path / "copy.csv").read_bytes() == (RELEASED / f"{stem}.csv").read_bytes()


@pytest.mark.parametrize("name", SIGNATURES)
def test_public_function_accepts_released_parameters(name):
    positional, keyword = SIGNATURES[name]["positional"], SIGNATURES[name]["keyword"]
    signature = inspect.signature(pkgutil.resolve_name(name))
    arguments = signature.bind(*positional, **dict.fromkeys(keyword)).arguments
    assert [arguments[parameter] for parameter in positional] == positional
