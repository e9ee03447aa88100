"""Working and faulty backends of another package, and a fixture that installs them through a real entry point."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from pysat.examples.rc2 import RC2
from pysat.formula import WCNF

from cpsolve.backends import Answer, Capabilities, available_backends

CLASS_NAMES = {
    "plain": "MaxSatBackend",
    "raises": "RaisingBackend",
    "dies": "DyingBackend",
    "hangs": "HangingBackend",
    "denies": "AlwaysUnsatisfiableBackend",
    "affirms": "AlwaysSatisfiableBackend",
    "absent": "MissingBackend",
    "reports": "InterruptingBackend",
    "spawns": "SpawningBackend",
    "decision": "DecisionBackend",
    "undeclared": "UndeclaredDecisionBackend",
    "limits": "NativeLimitsBackend",
}
FOREVER_SECONDS = 600


class MaxSatBackend:
    def __init__(self, solver, seed):
        self.variant = solver
        self.clauses = []

    def add(self, formula):
        print("Output of a solver must not corrupt the worker's responses.")
        self.clauses += formula.clauses

    def solve(self, assumptions, objective, deadline, report):
        formula = WCNF()
        formula.extend([*self.clauses, *([literal] for literal in assumptions)])
        for literal, weight in objective:
            formula.append([-literal], weight)
        with RC2(formula) as solver:
            return Answer(finished=True, model=solver.compute())


class UndeclaredDecisionBackend(MaxSatBackend):
    def solve(self, assumptions, objective, deadline, report):
        if objective:
            raise NotImplementedError("no objective")
        return super().solve(assumptions, objective, deadline, report)


class DecisionBackend(UndeclaredDecisionBackend):
    capabilities = Capabilities(objective=False)


class NativeLimitsBackend(MaxSatBackend):
    """Returns the number of pseudo-Boolean constraints that it received as its lower bound."""

    native_limits = True

    def add(self, formula):
        self.limit_count = len(formula.limits)

    def solve(self, *_):
        return Answer(finished=False, lower_bound=self.limit_count)


class RaisingBackend(MaxSatBackend):
    def add(self, formula):
        raise KeyError("a bug")


class DyingBackend(MaxSatBackend):
    def solve(self, *_):
        os.kill(os.getpid(), signal.SIGKILL)


class HangingBackend(MaxSatBackend):
    def solve(self, *_):
        time.sleep(FOREVER_SECONDS)


class AlwaysUnsatisfiableBackend(MaxSatBackend):
    def solve(self, *_):
        return Answer(finished=True)


class AlwaysSatisfiableBackend(MaxSatBackend):
    def solve(self, *_):
        return Answer(finished=True, model=[])


class InterruptingBackend(MaxSatBackend):
    """Reports a bound, and then sends Ctrl-C to the test process that waits for it."""

    def solve(self, assumptions, objective, deadline, report):
        report(Answer(finished=False, lower_bound=3))
        time.sleep(0.2)
        os.kill(os.getppid(), signal.SIGINT)
        time.sleep(FOREVER_SECONDS)


class SpawningBackend(MaxSatBackend):
    """Starts a subprocess, as a wrapper of a solver executable would, writes its process id to a file, and dies."""

    def solve(self, *_):
        process = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"])
        Path(self.variant).write_text(str(process.pid))
        os._exit(3)


@pytest.fixture
def installed_plug_ins(tmp_path, monkeypatch):
    module_source = Path(__file__).read_text().replace("import pytest", "").split("@pytest")[0]
    with monkeypatch.context() as patch:
        write_plug_in_package(tmp_path, "other_solvers", module_source, CLASS_NAMES)
        patch.syspath_prepend(tmp_path)
        yield
    available_backends()  # Scans the entry points again.


def write_plug_in_package(directory, module_name, module_source, class_names):
    metadata_directory = directory / f"{module_name}-1.0.dist-info"
    metadata_directory.mkdir()
    (metadata_directory / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {module_name}\nVersion: 1.0\n")
    entries = "".join(f"{name} = {module_name}:{class_name}\n" for name, class_name in class_names.items())
    (metadata_directory / "entry_points.txt").write_text(f"[cpsolve.backends]\n{entries}")
    (directory / f"{module_name}.py").write_text(module_source)
