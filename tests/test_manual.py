"""The code in the manual, the released manual, the examples and the docstrings runs and prints what it shows.

On a page, a `cpsolve` command must exit with 0 unless it ends in a comment with "exit status N". A `text` block that
directly follows a `python` or `sh` block is its output: each line must be printed, except for timings and "...".
"""

import doctest
import importlib
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import cpsolve
from cpsolve.cli.application import COMMAND_MODULES

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
RELEASED_PAGES = sorted((ROOT / "tests" / "data" / "released_manual").iterdir())
DOCTEST_MODULES = sorted(
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for path in (ROOT / "cpsolve").rglob("*.py")
    if ">>> " in path.read_text(encoding="utf-8")
)
CODE_BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.MULTILINE | re.DOTALL)


@pytest.fixture
def working_directory(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))


def normalize_line(line):
    return " ".join(re.sub(r"[\d.,e-]+ s\b", "TIME", line).split())


def run_shell_block(code, cli, *, check_exact_status):
    printed = ""
    for line in code.replace("\\\n", " ").splitlines():
        if line.startswith("cpsolve "):
            output = cli(*shlex.split(line, comments=True)[1:])
            if "'neural' extra" in output.err:
                pytest.skip(output.err)
            stated_status = re.search(r"#.*exit status (\d)", line, re.IGNORECASE)
            expected = [int(stated_status[1]) if stated_status else 0] if check_exact_status else [0, 1]
            assert output.status in expected, f"{line}\n{output.err}"
            printed += output.err + output.out
    return printed


def run_page(page, cli, capsys, *, check_exact_status):
    namespace = {"__name__": "page"}
    for language, code, shown_output in CODE_BLOCK.findall(page.read_text(encoding="utf-8")):
        if language == "sh":
            printed = run_shell_block(code, cli, check_exact_status=check_exact_status)
        else:
            try:
                exec(compile(code, page.name, "exec"), namespace)
            except cpsolve.MissingExtraError as error:
                pytest.skip(str(error))
            printed = "".join(capsys.readouterr())
        printed_lines = set(map(normalize_line, printed.splitlines()))
        shown_lines = [normalize_line(line) for line in shown_output.splitlines() if line and "..." not in line]
        assert [line for line in shown_lines if line not in printed_lines] == [], printed


@pytest.mark.usefixtures("working_directory")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page_code_runs_and_prints_shown_output(page, cli, capsys):
    run_page(page, cli, capsys, check_exact_status=True)


@pytest.mark.usefixtures("working_directory")
@pytest.mark.parametrize("page", RELEASED_PAGES, ids=lambda page: page.stem)
def test_released_page_code_still_runs(page, cli, capsys):
    run_page(page, cli, capsys, check_exact_status=False)


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_page_links_resolve(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)(?:#([^)]*))?\)", page.read_text(encoding="utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings], target


@pytest.mark.parametrize(("page_name", "names"), [("python.md", cpsolve.__all__), ("command-line.md", COMMAND_MODULES)])
def test_reference_page_lists_every_name(page_name, names):
    listed_names = re.findall(r"`(\w+)[`(]", (ROOT / "docs" / page_name).read_text(encoding="utf-8"))
    assert set(names) - set(listed_names) == set()


@pytest.mark.usefixtures("working_directory")
@pytest.mark.parametrize("name", sorted(path.name for path in (ROOT / "examples").glob("*.py")))
def test_example_runs(name):
    process = subprocess.run([sys.executable, f"examples/{name}"], capture_output=True, text=True, input="")
    assert process.returncode == 0, process.stderr


@pytest.mark.usefixtures("working_directory")
@pytest.mark.parametrize("module_name", DOCTEST_MODULES)
def test_doctests_pass(module_name):
    if ".neural" in module_name:
        pytest.importorskip("torch")
    failed_count, attempted_count = doctest.testmod(importlib.import_module(module_name))
    assert attempted_count > 0
    assert failed_count == 0
