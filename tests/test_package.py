"""Properties of the package as a whole: imports, layers, names and the documentation of the public functions."""

import inspect
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

import cpsolve

ROOT = Path(__file__).parent.parent
SLOW_LIBRARIES = {
    "pysat",
    "ortools",
    "clingo",
    "numba",
    "pandas",
    "torch",
    "scipy",
    "networkx",
    "matplotlib",
    "numpy",
    "pyarrow",
}
PUBLIC_FUNCTIONS = [
    getattr(module, name)
    for module in (cpsolve, cpsolve.planning)
    for name in module.__all__
    if inspect.isfunction(getattr(module, name))
]


def run_python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, cwd=ROOT)


@pytest.mark.parametrize(
    ("arguments", "allowed"),
    [
        (None, set()),
        (["--help"], set()),
        (["learn", "--help"], set()),
        (["learn", "examples/dinner.csv"], {"clingo", "numpy"}),
        (["learn", "examples/dinner.csv", "--structure", "acyclic"], {"clingo", "numpy"}),
    ],
    ids=str,
)
def test_startup_small_input_loads_no_slow_library(arguments, allowed):
    code = (
        f"from cpsolve.cli.application import run_command; run_command({arguments})" if arguments else "import cpsolve"
    )
    process = run_python(f"import sys; {code}; print(*sys.modules, file=sys.stderr)")
    assert process.returncode == 0
    assert SLOW_LIBRARIES & set(process.stderr.splitlines()[-1].split()) <= allowed


def test_public_names_resolve():
    assert [name for name in cpsolve.__all__ if not getattr(cpsolve, name)] == []


def test_imports_follow_layer_contract():
    process = run_python("import sys; from importlinter.cli import lint_imports; sys.exit(lint_imports(no_cache=True))")
    assert process.returncode == 0, process.stdout


def test_type_names_are_unique():
    sources = (path.read_text(encoding="utf-8") for path in (ROOT / "cpsolve").rglob("*.py"))
    counts = Counter(
        name for source in sources for name in re.findall(r"^(?:class|type) _?(\w+)", source, re.MULTILINE)
    )
    assert [name for name, count in counts.items() if count > 1] == []


@pytest.mark.parametrize("function", PUBLIC_FUNCTIONS, ids=lambda function: function.__name__)
def test_public_function_documents_parameters_result_and_example(function):
    docstring = inspect.getdoc(function)
    parameters = inspect.signature(function).parameters
    assert [
        name for name in parameters if not re.search(rf"^ +\**(\w+, )*{name}(, \w+)*:", docstring, re.MULTILINE)
    ] == []
    assert ">>> " in docstring
    if inspect.signature(function).return_annotation is not None:
        assert re.search(r"^(Returns|Yields):", docstring, re.MULTILINE)
    for parameter in parameters.values():
        if parameter.kind is parameter.VAR_KEYWORD:
            assert "Unpack" in str(parameter.annotation)
