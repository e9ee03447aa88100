"""Files as people and spreadsheets save them give the same result, or a message that names the cause."""

import re
from pathlib import Path

import pandas as pd
import pytest

from cpsolve import InputError, read_comparisons
from cpsolve.io.tabular import delimited
from tests.io.samples import (
    DAT,
    ID_PAIRS,
    ITEMS,
    LONG,
    PAIRS,
    PREFLIB,
    RANKS,
    WIDE,
    extract_content,
    format_comparisons,
)


def map_lines(transform):
    return lambda text: "".join(transform(number, line) + "\n" for number, line in enumerate(text.splitlines()))


VARIANTS = {
    "semicolons": lambda text: text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "bars": lambda text: text.replace(",", "|"),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "quoted decimal commas": lambda text: re.sub(r"(\d+)\.(\d+)", r'"\1,\2"', text),
    "Windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "old Mac": lambda text: text.replace("\n", "\r"),
    "no last line end": str.rstrip,
    "capitals": str.upper,
    "capitals in the header": map_lines(lambda number, line: line if number else line.upper()),
    "capitals on one row": map_lines(lambda number, line: line.upper() if number == 2 else line),
    "spaces in the header": lambda text: text.replace("_", " "),
    "padding": lambda text: text.replace(",", " , "),
    "all quoted": map_lines(lambda _, line: '"' + line.replace(",", '","') + '"'),
    "empty lines": lambda text: "\n" + text.replace("\n", "\n\n"),
    "empty rows": map_lines(lambda _, line: line + "\n" + "," * line.count(",")),
    "empty columns": map_lines(lambda _, line: line + ",,"),
    "title": lambda text: "Spring survey\n\n" + text,
    "padded title": lambda text: "Spring survey" + "," * text.split("\n")[0].count(",") + "\n" + text,
    "separator line": lambda text: "sep=;\n" + text.replace(",", ";"),
    "footer": lambda text: text + "\nSource: our panel\n",
    "repeated header": lambda text: text + text.split("\n")[0],
    "saved index": map_lines(lambda number, line: f"{number or ''},{line}"),
}


@pytest.fixture(params=["small", "large"])
def each_parser(request, monkeypatch):
    """Small and large files are split by different code, which must agree."""
    if request.param == "large":
        monkeypatch.setattr(delimited, "_MIN_BULK_BYTES", 0)


@pytest.mark.usefixtures("each_parser")
@pytest.mark.parametrize("variant", VARIANTS)
def test_read_comparisons_table_variant_gives_same_content(read_survey, save_file, variant):
    def read_layouts(transform):
        items = {"item_table": save_file(transform(ITEMS), "items.csv"), "where": "Is Control=0"}
        files = (PAIRS, {}), (WIDE, {"lower": "price"}), (LONG, {}), (RANKS, {}), (ID_PAIRS, items)
        return [str(extract_content(read_survey(transform(text), **options))).lower() for text, options in files]

    assert read_layouts(VARIANTS[variant]) == read_layouts(str)


@pytest.mark.parametrize(
    "variant", ["semicolons", "tabs", "Windows", "capitals", "padding", "empty lines", "all quoted"]
)
def test_read_comparisons_dat_variant_gives_same_content(read_survey, variant):
    assert extract_content(read_survey(VARIANTS[variant](DAT), "a.dat")) == extract_content(read_survey(DAT, "a.dat"))


@pytest.mark.parametrize("variant", ["Windows", "old Mac", "no last line end", "padding", "empty lines"])
def test_read_comparisons_preflib_variant_gives_same_content(read_survey, variant):
    assert extract_content(read_survey(VARIANTS[variant](PREFLIB), "a.toi")) == extract_content(
        read_survey(PREFLIB, "a.toi")
    )


@pytest.mark.usefixtures("each_parser")
def test_read_comparisons_title_and_note_keep_line_numbers(read_survey):
    data = read_survey("Title\n\n" + PAIRS.replace("\nfish", "\n\nA remark\nfish"))
    assert data.lines.tolist() == [4, 7, 8]
    assert dict(data.set_aside) == {"above the header": (1,), "a note, not a row of the table": (6,)}


@pytest.mark.usefixtures("each_parser")
def test_read_comparisons_number_like_cells_stay_text(read_survey):
    data = read_survey('better_x,worse_x\n007,"a,""b"""\nNA,"two\nlines"\nTRUE,1e3\n')
    assert format_comparisons(data) == ['007 > a,"b"', "NA > two\nlines", "TRUE > 1e3"]
    assert format_comparisons(read_survey("better_x,worse_x\n007,08\n")) == ["007 > 08"]
    assert format_comparisons(read_survey("better_x,worse_x\na,z\n0,a\nm,0\n")) == ["a > z", "0 > a", "m > 0"]


@pytest.mark.usefixtures("each_parser")
def test_read_comparisons_mixed_cell_widths_are_split_correctly(read_survey):
    data = read_survey("better_x,worse_x,label,weight\n" + "0,1,true,2.5\n2,0,false,3\n" * 3)
    assert format_comparisons(data) == ["0 > 1", "2 > 0"] * 3
    assert data.weights.tolist() == [2.5, 3] * 3
    assert data.labels.tolist() == [True, False] * 3


@pytest.mark.usefixtures("each_parser")
def test_read_comparisons_unsorted_tasks_keep_file_order(read_survey):
    data = read_survey("task,x,chosen\n" + "".join(f"{task},a,1\n{task},b,0\n" for task in (9, 10, 2)))
    assert data.lines.tolist() == [3, 5, 7]


def build_decimals_file(unusual_cell):
    """Return a file of distinct decimals, with `unusual_cell` after the rows that the parser samples."""
    cells = [
        [f"{index / 7!r}", f"{index / 3 + 100:.2f}", "ab"[index % 2], "ba"[index % 2], f"{index / 9 + 1!r}"]
        for index in range(200)
    ]
    cells[150][0] = cells[160][4] = unusual_cell
    return "better_p,worse_p,better_x,worse_x,weight\n" + "".join(",".join(row) + "\n" for row in cells)


@pytest.mark.parametrize("options", [{"lower": "p"}, {"lower": "p", "where": "weight>3"}, {"attributes": "p"}])
@pytest.mark.parametrize("cell", ["2.50 ", "1.250", "1e-320", "-1.50", "", "NA", "inf", "1e999", "$3", "1_0", "True"])
def test_read_comparisons_decimals_agree_between_parsers(read_survey, monkeypatch, cell, options):
    def read_or_fail():
        try:
            data = read_survey(build_decimals_file(cell), **options)
        except InputError as error:
            return str(error)
        return data.to_dict(), data.lines.tolist(), data.set_aside

    expected = read_or_fail()
    monkeypatch.setattr(delimited, "_MIN_BULK_BYTES", 0)
    assert read_or_fail() == expected


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("1,200.50", "3", 1200.5),
        ("1.200,50", "3", 1200.5),
        ("1 200", "3", 1200),
        ("1,200", "2.5", 1200),
        ("1,200", "2,5", 1.2),
        ("1.125", "2.5", 1.125),
        ("$5", "$6", 5),
        ("5 %", "6 %", 5),
        ("\u22122.5E+01", "3", -25),
    ],
)
def test_read_comparisons_formatted_number_is_parsed(read_survey, first, second, expected):
    assert read_survey(f"better_p;worse_p\n{first};{second}\n", lower="p").pair(0)[0] == {"p": expected}


@pytest.mark.parametrize(("decimal", "expected"), [(".", 1.2), (",", 1200)])
def test_read_comparisons_ambiguous_number_requires_decimal(read_survey, decimal, expected):
    text = "better_p;worse_p\n1.200;950\n"
    with pytest.raises(InputError, match=r"line 2, column 'p': '1\.200' could be 1\.2 or 1200; .* decimal"):
        read_survey(text, lower="p")
    assert read_survey(text, lower="p", decimal=decimal).pair(0)[0] == {"p": expected}


def test_read_comparisons_exponent_notation_gives_same_content(read_survey):
    text = LONG.replace(",0\n", ",0E-01\n").replace(",1\n", ",1.0E+00\n").replace("best,2.5", "best,2.5E+00")
    assert extract_content(read_survey(text)) == extract_content(read_survey(LONG))


def test_read_comparisons_other_encoding_requires_option(read_survey):
    content = "better_x,worse_x\nred,rosé\n".encode("cp1252")
    with pytest.raises(InputError, match="line 2: the text is not in the encoding utf-8"):
        read_survey(content)
    assert format_comparisons(read_survey(content, encoding="cp1252")) == ["red > rosé"]


@pytest.mark.usefixtures("each_parser")
@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "the file is empty"),
        ("better_x,worse_x\n", {}, "it has no rows to use"),
        ("better_x,worse_x\na,\n", {}, r"it has no rows to use \(1 set aside: no value for 'x'\)"),
        ("a,b\n1,2\n", {}, "the columns 'a', 'b' fit no known layout"),
        ("better_x,better_x,worse_x\n1,2,3\n", {}, "two columns are named 'better_x'"),
        ("better_x,better_y,worse_x\n1,2,3\n", {}, "the column 'better_y' has no counterpart for 'worse'"),
        (PAIRS.replace("weight", "wieght"), {}, "unknown column 'wieght'; did you mean 'weight'"),
        (PAIRS + "a,b,c\n", {}, "line 5 has 3 cells, but the header on line 1 has 6"),
        (PAIRS + "a,1,c,1,true,1,more\n", {}, "line 5 has 7 cells"),
        (PAIRS + "a;1;c;1;true;1\n", {}, "line 5 is separated by ';'"),
        (PAIRS + '"a,1,c,1,true,1\n', {}, "line 5: a quote is never closed"),
        (PAIRS.replace("false", "maybe"), {}, "line 3, column 'label': expected true or false"),
        (PAIRS.replace("1200", "-1"), {}, "line 4, column 'weight': a weight must be a positive number"),
        (PAIRS.replace("None", "#REF!"), {}, "line 4, column 'main': '#REF!' is a spreadsheet's error"),
        (PAIRS, {"values": {"main": ["meat", "fish"]}}, "line 4, column 'main': unknown value 'None'"),
        (PAIRS, {"context": "main"}, "line 2: the context 'main' differs"),
        ("better_x,worse_x\n1.1,1.10\n", {}, r"line 2, column 'x': is '1\.10' the same value as '1\.1'"),
        ("better_x,worse_x\na,A\n", {}, "line 2, column 'x': is 'A' the same value as 'a'"),
        (WIDE.replace("ann,B", "ann,C"), {}, "line 3, column 'choice': unknown alternative 'C'"),
        (WIDE.replace("99.9", "cheap"), {"lower": "price"}, "line 3, column 'price': 'cheap' is not a number"),
        ("better_p,worse_p\n$5,€6\n", {"lower": "p"}, "line 2, column 'p': '€6' has another unit"),
        (WIDE, {"lower": "prize"}, "unknown attribute 'prize'; did you mean 'price'"),
        (WIDE, {"lower": "price", "higher": "price"}, "'price' is listed under both"),
        (WIDE, {"where": "person=anne"}, "unknown value of 'person' in the filter: 'anne'; did you mean 'ann'"),
        (WIDE, {"where": "person"}, "a filter is written like"),
        (LONG, {"ignore": "person"}, "line 2: this task has 2 chosen alternatives"),
        ("q,JobA,JobB,chosen\n1,a,b,1\n1,b,b,0\n", {}, "line 3.* give the option task"),
    ],
    ids=lambda value: value[-25:] if isinstance(value, str) else "",
)
def test_read_comparisons_invalid_table_names_file_line_and_cause(read_survey, text, options, message):
    with pytest.raises(InputError, match=f"data.csv: {message}"):
        read_survey(text, **options)


@pytest.mark.parametrize(
    ("text", "name", "message"),
    [
        (DAT + "1 1,1 0\n", "a.dat", "line 4: expected two outcomes of 3 values"),
        (PREFLIB + "1: 1,9\n", "a.toi", "line 8: an alternative is ranked twice, or has no ALTERNATIVE NAME"),
        (PREFLIB + "1: 1;2\n", "a.toi", "line 8: expected a number of voters and a ranking"),
        (PREFLIB.replace("2: 2,1", ""), "a.toi", "the header promises 5 voters"),
        (PAIRS, "a.docx", "the name of a file of comparisons must end in one of .csv"),
    ],
)
def test_read_comparisons_invalid_file_names_cause(read_survey, text, name, message):
    with pytest.raises(InputError, match=f"{name}: {message}"):
        read_survey(text, name)


def test_read_comparisons_invalid_item_ids_name_their_file(read_survey, save_file):
    with pytest.raises(InputError, match=r"data\.csv: line 4, column .*: unknown item '9'"):
        read_survey(ID_PAIRS.replace("8,3", "8,9"), item_table=save_file(ITEMS, "items.csv"))
    with pytest.raises(InputError, match=r"items\.csv: line 2, column 'id': the id '1' is used again"):
        read_survey(ID_PAIRS, item_table=save_file(ITEMS.replace("3,", "1,"), "items.csv"))


def test_read_comparisons_invalid_argument_raises_input_error(read_survey, tmp_path):
    with pytest.raises(InputError, match=r"absent\.csv: cannot read it: No such file"):
        read_comparisons(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="expected the path of a CSV file or a pandas frame, not list"):
        read_survey(ID_PAIRS, item_table=[])
    with pytest.raises(InputError, match="unknown option 'choise'; did you mean 'choice'"):
        read_survey(WIDE, choise="choice")
    with pytest.raises(InputError, match="the option where does not apply to a JSON file"):
        read_survey("{}", "a.json", where="a=1")
    with pytest.raises(InputError, match="cannot read it in the encoding 'klingon'"):
        read_survey(WIDE, encoding="klingon")


SEATS = "task,seat,chosen\n1,aisle,1\n1,window,0\n2,window,1\n2,middle,0\n"


def test_read_comparisons_saved_pandas_index_is_ignored(tmp_path):
    path = tmp_path / "long.csv"
    path.write_text(SEATS)
    clean = read_comparisons(path).to_dict()
    for _ in range(3):
        pd.read_csv(path).to_csv(path)
        assert read_comparisons(path).to_dict() == clean
        assert read_comparisons(pd.read_csv(path)).to_dict() == clean


def test_read_comparisons_concatenated_files_drop_byte_order_marks(tmp_path):
    path = tmp_path / "joined.csv"
    path.write_bytes("better_seat,worse_seat\naisle,window\n".encode("utf-8-sig") * 2)
    data = read_comparisons(path)
    assert dict(data.attributes) == {"seat": ("aisle", "window")}
    assert len(data) == 2


DINNER_HEADER, *DINNER_ROWS = (Path(__file__).parents[3] / "examples/dinner.csv").read_text().splitlines()


def test_read_comparisons_unmarked_question_row_is_rejected(tmp_path):
    questions = ",".join(f"Which {name.replace('_', ' ')}?" for name in DINNER_HEADER.split(","))
    (path := tmp_path / "export.csv").write_text("\n".join([DINNER_HEADER, questions, *DINNER_ROWS]))
    with pytest.raises(InputError, match=r"export\.csv: line 2: .* second header"):
        read_comparisons(path)


def test_read_comparisons_rare_values_in_first_row_are_kept(tmp_path):
    (path := tmp_path / "rare.csv").write_text("\n".join([DINNER_HEADER, "tofu,rose,cake,egg,port,cake", *DINNER_ROWS]))
    assert len(read_comparisons(path)) == len(DINNER_ROWS) + 1
