from pathlib import Path

import pytest

from cpsolve import InputError, read_comparisons, write_comparisons
from cpsolve.io.formats.dat import is_dat_text

TABLE_PATH = Path(__file__).parents[2] / "data/faults/tab_separated.dat"


@pytest.mark.parametrize(
    "text",
    [
        "",
        "1 1 0,1 0 0\n",
        "# A comment\n\nred big\twhite small\n",
        "red,white\n",
        "1 1,1 0 0\n",
        "1 1 0 1 0 0\n",
        "#Number_of_attributes 2\na b,c d,e f\n",
    ],
)
def test_is_dat_text_pairs_of_outcomes_returns_true(text):
    assert is_dat_text(text)


@pytest.mark.parametrize(
    "text", ["ID\tTT1\tTT2\tCHOICE\n1\t2\t3\t1\n", "id tt1 tt2 choice\r\n1 2 3 1\r\n", "Better_x;Worse_x\na;b\n"]
)
def test_is_dat_text_table_with_header_returns_false(text):
    assert not is_dat_text(text)


@pytest.mark.parametrize("separator", ["\t", ",", ";", " ", "   "])
def test_read_comparisons_dat_table_equals_tsv(tmp_path, separator):
    text = TABLE_PATH.read_text()
    (tmp_path / "table.tsv").write_text(text)
    (tmp_path / "table.dat").write_text(text.replace("\t", separator))
    data = read_comparisons(tmp_path / "table.dat", lower="TT,CO")
    assert len(data) == 4
    assert data.to_dict() == read_comparisons(tmp_path / "table.tsv", lower="TT,CO").to_dict()


@pytest.mark.parametrize(
    ("extra_rows", "feature"), [("1,c,0\n", "tasks of several comparisons"), ("2,a,0\n2,b,0\n", "opt-outs")]
)
def test_write_comparisons_tasks_or_opt_outs_are_refused(tmp_path, extra_rows, feature):
    (tmp_path / "long.csv").write_text("task,x1,chosen\n1,a,1\n1,b,0\n" + extra_rows)
    with pytest.raises(InputError, match=f"cannot hold {feature}; write .csv or .json"):
        write_comparisons(read_comparisons(tmp_path / "long.csv"), tmp_path / "pairs.dat")
