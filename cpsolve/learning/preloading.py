"""What a process loads before it runs a search, so that the search's time excludes imports."""

import importlib
import pkgutil
from collections.abc import Iterable

from cpsolve.backends.registry import BackendSpec
from cpsolve.runtime.fork_server import Preload

_PRELOADED_PACKAGES = ("learning", "utility", "reasoning", "compile")


def list_preloads(specs: Iterable[BackendSpec], *, includes_kernel: bool) -> list[Preload]:
    """Return the calls that load the learner, the built-in solvers among `specs`, and optionally the search kernel."""
    preloads: list[Preload] = [(f"{__name__}:{import_learner_modules.__name__}", ())]
    for spec in specs:
        for import_path in (spec.solver_class, spec.backend_class):
            if import_path.startswith("cpsolve."):  # Another package may start threads, or be edited between runs.
                preloads.append(("cpsolve.backends.registry:load_class", (import_path,)))
    if includes_kernel:
        preloads.append(("cpsolve.reasoning.dominance:load_search_kernel", ()))
    return preloads


def import_learner_modules() -> None:
    """Import every module of cpsolve that a search may need."""
    for package in _PRELOADED_PACKAGES:
        search_path = importlib.import_module(f"cpsolve.{package}").__path__
        for module in pkgutil.walk_packages(search_path, f"cpsolve.{package}."):
            importlib.import_module(module.name)
    importlib.import_module("cpsolve.backends.program_solver")
