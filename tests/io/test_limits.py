import os
import subprocess
import sys

import numpy as np
import pytest

from cpsolve import InputError, LimitError, read_comparisons, read_net
from cpsolve.io.tabular import delimited
from cpsolve.model.limits import MAX_FILE_BYTES
from tests.io.samples import DAT, LONG, NET, PAIRS, PREFLIB, WIDE, XML


def build_long_with_ids(count):
    return "task,stamp,brand,chosen\n" + "".join(
        f"{index // 2},t{index},{'ab'[index % 2]},{index % 2}\n" for index in range(count)
    )


@pytest.mark.parametrize(("count", "error"), [(200, InputError), (5000, LimitError)])
def test_read_comparisons_identifier_column_is_rejected(read_survey, count, error):
    with pytest.raises(error, match=f"'stamp' has {count:,} different values.* if it is an id, leave it out"):
        read_survey(build_long_with_ids(count))
    assert read_survey(build_long_with_ids(count), attributes="brand").attributes.names == ("brand",)


def test_read_comparisons_repeated_identifier_is_rejected_by_name(read_survey):
    text = "better_car_id,better_x,worse_car_id,worse_x\n" + "".join(f"{index % 60},a,0,b\n" for index in range(600))
    with pytest.raises(InputError, match="'car_id' has 60 different values"):
        read_survey(text)
    assert read_survey(text, attributes="car_id,x").attributes.sizes == (60, 2)


def test_read_net_forty_parents_raises_limit_error(save_file):
    text = "".join(f"x{index}: a > b\ny: a > b if x{index} = a\n" for index in range(40))
    with pytest.raises(LimitError, match=r"net\.cpnet: with 40 parents"):
        read_net(save_file(text, "net.cpnet"))


def test_read_net_huge_domain_raises_limit_error(save_file):
    with pytest.raises(LimitError, match="50,000 values, and the limit is 1,000"):
        read_net(save_file("x: " + " > ".join(map(str, range(50_000))), "net.cpnet"))


def test_read_comparisons_too_many_pairs_raises_limit_error(read_survey):
    with pytest.raises(LimitError, match=r"49,995,000 pairs.* check that the option task"):
        read_survey("task,x,rank\n" + "".join(f"1,{index % 2},{index}\n" for index in range(10_000)))


@pytest.mark.parametrize(("name", "reader"), [("a.csv", read_comparisons), ("a.xml", read_net)])
def test_readers_huge_file_raises_limit_error(tmp_path, name, reader):
    (path := tmp_path / name).touch()
    os.truncate(path, MAX_FILE_BYTES + 1)  # Sparse, so it uses no disk space.
    with pytest.raises(LimitError, match="larger than the limit of 2 GiB"):
        reader(path)
    path.unlink()


@pytest.mark.parametrize("values", [["0", "1", "2"], ["basic", "plus", '"très, très"']])
def test_read_comparisons_large_file_keeps_every_cell(read_survey, values):
    codes = np.random.default_rng(0).integers(3, size=(1000, 40))
    header = ",".join(f"{side}_x{x}" for side in ("better", "worse") for x in range(20))
    block = "".join(",".join(row) + "\n" for row in np.array(values)[codes].tolist())
    repeats = delimited._MIN_BULK_BYTES // len(block) + 1
    data = read_survey(f"{header}\n{block * repeats}")
    expected = np.tile(np.array([value.strip('"') for value in values], object)[codes], (repeats, 1))
    assert np.array_equal(np.hstack([*map(data.attributes.decode_all, (data.better, data.worse))]), expected)


def test_convert_small_files_imports_neither_pandas_nor_numba(save_file):
    files = {"a.csv": PAIRS, "b.csv": WIDE, "c.csv": LONG, "d.dat": DAT, "e.toi": PREFLIB, "f.cpnet": NET, "g.xml": XML}
    script = (
        "import sys; from cpsolve.cli.application import run_command\n"
        "assert not any(run_command(['convert', path]) for path in sys.argv[1:])\n"
        "assert not {'pandas', 'numba'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, *(save_file(text, name) for name, text in files.items())], check=True)
