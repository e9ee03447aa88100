"""Backends that another package declares as entry points."""

import re
import sys
import time
from contextlib import closing, suppress
from pathlib import Path
from threading import Lock
from types import ModuleType

import pytest

from cpsolve import BackendError, Comparisons, InputError, learn, solve
from cpsolve.backends import Capabilities, available_backends
from cpsolve.backends.registry import BUILT_IN_BACKENDS, BackendSpec
from cpsolve.runtime.deadline import Deadline
from tests.backends.plug_ins import installed_plug_ins, write_plug_in_package  # noqa: F401
from tests.backends.programs import build_solver

pytestmark = pytest.mark.usefixtures("installed_plug_ins")

MANUAL_PATH = Path(__file__).parents[2] / "docs" / "backends.md"
# The first two comparisons need an edge, and the last two contradict each other.
COMPARISONS = Comparisons.from_arrays(
    [[0, 0], [1, 1], [0, 0], [1, 1]], [[0, 1], [1, 0], [1, 1], [0, 0]], weights=[3, 2, 4, 5]
)
CONSISTENT_COMPARISONS = COMPARISONS.subset([0, 1])


def assert_learns_optimum(backend, structure):
    result = learn(COMPARISONS, structure, "strong", backend=backend)
    expected = learn(COMPARISONS, structure, "strong")
    assert (result.status, result.cost, result.backend) == ("optimal", expected.cost, backend)
    assert result.effort.constraints > 0


def test_available_backends_lists_built_ins_and_plug_ins():
    assert {"sat", "plain"} <= set(available_backends())


@pytest.mark.parametrize("structure", ["separable", "tree"])
def test_learn_plug_in_returns_optimum(structure):
    assert_learns_optimum("plain", structure)


def test_solve_plug_in_with_any_variant_returns_conflict():
    assert solve(COMPARISONS, "separable", backend="plain:any-solver").conflict == [0, 1]


def test_learn_plug_in_from_manual_returns_optimum(tmp_path):
    code_blocks = re.findall(r"```python\n(.*?)```", MANUAL_PATH.read_text(), re.DOTALL)
    module_source = next(block for block in code_blocks if "class Descent" in block)
    write_plug_in_package(tmp_path, "descent_solver", module_source, {"descent": "Descent"})
    assert_learns_optimum("descent:minisat22", "tree")


def test_learn_backend_added_to_registry_returns_optimum(monkeypatch):
    monkeypatch.setitem(BUILT_IN_BACKENDS, "rc2", BackendSpec(backend_class="tests.backends.plug_ins:MaxSatBackend"))
    assert_learns_optimum("rc2", "tree")


@pytest.mark.parametrize(
    ("backend", "expected"),
    [
        ("plain", Capabilities()),
        ("decision", Capabilities(objective=False)),
        ("limits", Capabilities(pseudo_boolean=True)),
    ],
)
def test_capabilities_plug_in_match_its_declaration(backend, expected):
    with closing(build_solver(backend, "")) as solver:
        assert solver.capabilities == expected


def test_solve_native_limits_receives_pseudo_boolean_constraints():
    with closing(build_solver("limits", "{ p(1..6) }. :- 3 { p(K) }.")) as solver:
        assert solver.solve([], Deadline()).lower_bound > 0


@pytest.mark.parametrize("backend", ["decision", "undeclared"])
def test_solve_plug_in_without_objective_answers(backend):
    # With a comparison that is not a swap, `solve` breaks ties by an objective if it can.
    result = solve(COMPARISONS.subset([0, 1, 2]), "tree", backend=backend)
    assert (result.status, len(result.net.edges)) == ("consistent", 1)
    assert result.effort.constraints > 0
    assert solve(COMPARISONS, "separable", backend=backend).conflict == [0, 1]


def test_learn_plug_in_without_objective_raises_input_error():
    with pytest.raises(InputError, match=r"Capabilities\(objective=False\), so it cannot minimize"):
        learn(COMPARISONS, "tree", "strong", backend="decision")


@pytest.mark.parametrize(
    ("backend", "message"),
    [
        ("raises", "other_solvers:RaisingBackend failed: KeyError"),
        ("dies", r"process died \(status -9\)"),
        ("absent", "cannot be loaded"),
        ("denies", "claims that no net"),
        ("affirms", "violates a constraint"),
    ],
)
def test_learn_faulty_plug_in_raises_and_later_calls_work(backend, message):
    with pytest.raises(BackendError, match=message):
        learn(COMPARISONS, "tree", "strong", backend=backend)
    assert solve(CONSISTENT_COMPARISONS, "tree", backend="plain").status == "consistent"


def test_solve_hanging_plug_in_returns_unknown():
    assert solve(COMPARISONS, "tree", backend="hangs", time_limit=0.3).status == "unknown"


def test_learn_ctrl_c_keeps_reported_bound():
    result = learn(COMPARISONS, "tree", "strong", backend="reports")
    assert (result.interrupted, result.status, result.lower_bound) == (True, "feasible", 3)


def test_solve_dying_plug_in_kills_its_subprocess(tmp_path):
    psutil = pytest.importorskip("psutil")
    process_id_path = tmp_path / "pid"
    with pytest.raises(BackendError, match="died"):
        solve(COMPARISONS, "tree", backend=f"spawns:{process_id_path}")
    deadline = Deadline(10)
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(int(process_id_path.read_text()))
        while process.status() != psutil.STATUS_ZOMBIE and not deadline.passed:
            time.sleep(0.05)
        assert process.status() == psutil.STATUS_ZOMBIE


@pytest.mark.parametrize(
    ("backend", "message"), [("plian", "did you mean 'plain'"), ("sat:lingeling", "unknown sat solver"), (3, "a name")]
)
def test_solve_unknown_backend_raises_input_error(backend, message):
    with pytest.raises(InputError, match=message):
        solve(COMPARISONS, backend=backend)


@pytest.mark.parametrize("module_name", ["__main__", "loaded_from_a_path"])
def test_learn_class_that_worker_cannot_import_returns_optimum(module_name, monkeypatch):
    monkeypatch.setitem(sys.modules, module_name, ModuleType(module_name))
    namespace = vars(sys.modules[module_name])
    code_blocks = re.findall(r"```python\n(.*?)```", MANUAL_PATH.read_text(), re.DOTALL)
    exec(next(block for block in code_blocks if "class Descent" in block), namespace)
    result = learn(COMPARISONS, "tree", "strong", backend=namespace["Descent"])
    assert (result.status, result.cost, result.backend) == ("optimal", 4, "Descent")


@pytest.mark.parametrize(
    ("members", "message"),
    [({"add": print}, "no method 'solve'"), ({"add": print, "solve": print, "lock": Lock()}, "cannot be sent")],
)
def test_solve_invalid_class_raises_input_error(members, message):
    with pytest.raises(InputError, match=message):
        solve(COMPARISONS, backend=type("Invalid", (), members))
