"""Backends by name: the built-in ones, and the plug-ins that other packages declare as entry points.

Classes are identified by "module:name" import paths, so a solver library is imported only in the process that runs it.
"""

import functools
import os
import sys
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any
lazy import pickle
lazy import pkgutil
lazy import shlex
lazy import shutil
lazy from importlib.metadata import entry_points

lazy import cloudpickle

from cpsolve.errors import InputError, build_unknown_name_error
lazy from cpsolve.runtime.worker_process import SolverCrashError

ENTRY_POINT_GROUP = "cpsolve.backends"
COMMAND = "command"
PORTFOLIO = "portfolio"
# The schedule races these. Work that needs one incremental solver, such as enumeration, gets the first.
PORTFOLIO_MEMBERS = ("asp", "sat", "cpsat")

type BackendChoice = str | type
"""A backend name, or a class that implements `Backend`."""


@dataclass(frozen=True, kw_only=True)
class BackendSpec:
    """How to construct a solver.

    Attributes:
        solver_class: Import path of the `ProgramSolver`. The default compiles the program for `backend_class`.
        backend_class: Import path of the clause-level `Backend`, if `solver_class` uses one.
        pickled_class: The `Backend` class, serialized by cloudpickle, if the user has passed it in place of a name.
        variants: The valid texts after the colon in a backend name; the first is the default. Empty accepts any text.
        variant: The selected variant.
        options: The words after the variant, for the solver. A backend with no `variants` gets them in `variant`.
        is_isolated: The solver always runs in a worker process, because it may crash or ignore its deadline.
        is_uninterruptible: It is known to overrun its deadline, so it does not share a worker with the schedule.
    """

    solver_class: str = "cpsolve.backends.compiled_solver:CompiledSolver"
    backend_class: str = ""
    pickled_class: bytes = b""
    variants: tuple[str, ...] = ()
    variant: str | None = None
    options: tuple[str, ...] = ()
    is_isolated: bool = False
    is_uninterruptible: bool = False


class BackendClassName(str):
    """The name of a user's `Backend` class. It carries the class, so it is valid wherever a backend name is."""

    spec: BackendSpec


BUILT_IN_BACKENDS = {
    "sat": BackendSpec(
        backend_class="cpsolve.backends.pysat:SatBackend",
        variants=(
            "cadical195",
            "cadical153",
            "cadical300",
            "glucose3",
            "glucose4",
            "glucose42",
            "kissat404",
            "maplechrono",
            "minisat22",
        ),
    ),
    "cpsat": BackendSpec(backend_class="cpsolve.backends.cpsat:CpSatBackend", variants=("core", "lp", "portfolio")),
    "asp": BackendSpec(solver_class="cpsolve.backends.clingo:AspSolver", variants=("usc", "bb")),
    "mip": BackendSpec(
        backend_class="cpsolve.backends.mip:MipBackend", variants=("highs",), is_isolated=True, is_uninterruptible=True
    ),
}
# Variants that do not use the class of their family.
_VARIANT_SPECS = {
    "sat:kissat404": BackendSpec(
        backend_class="cpsolve.backends.kissat:KissatBackend", is_isolated=True, is_uninterruptible=True
    )
}
_COMMAND_SPEC = BackendSpec(backend_class="cpsolve.backends.command:CommandBackend", is_isolated=True)


def available_backends() -> list[str]:
    """List the backend names that `solve` and `learn` accept, besides "auto", "portfolio" and "command:...".

    Returns:
        The built-in names, followed by those of the installed plug-ins.

    Example:
        >>> available_backends()[:3]
        ['sat', 'cpsat', 'asp']
    """
    _discover_plug_ins.cache_clear()
    return list(BUILT_IN_BACKENDS | _discover_plug_ins())


def normalize_backend(backend: object) -> str:
    """Return a name that `resolve_backend` accepts for a user's `BackendChoice`, or raise an `InputError`."""
    if isinstance(backend, type):
        return name_backend_class(backend, backend.__name__)
    if not isinstance(backend, str):
        raise InputError(f"backend must be a name such as 'auto' or 'sat', or a class, not {backend!r}")
    resolve_backend(backend)
    return backend


def resolve_backend(name: str) -> BackendSpec:
    """Return the spec for a name such as "sat", "sat:glucose4" or "cpsat:lp num_workers=2", with no solver import.

    Raises:
        InputError: The family or the variant is unknown, or a command is not executable.
    """
    if not isinstance(name, str):
        raise InputError(f"backend must be a name such as 'sat', not {name!r}")
    if isinstance(name, BackendClassName):
        return name.spec
    family = parse_backend_family(name)
    suffix = name.removeprefix(family)
    if family == PORTFOLIO:
        if suffix:
            raise InputError(f"backend 'portfolio' takes no variant or options, but got {suffix[1:]!r}")
        return resolve_backend(PORTFOLIO_MEMBERS[0])
    if family == COMMAND:
        return _resolve_command(suffix[1:])
    spec = BUILT_IN_BACKENDS.get(family) or _find_plug_in(family)
    if not spec.variants:
        return replace(spec, variant=suffix[1:] or None)
    options = _split_words(suffix[1:])
    variant = options.pop(0) if options and suffix.startswith(":") else spec.variants[0]
    if variant not in spec.variants:
        raise build_unknown_name_error(f"{family} solver", variant, spec.variants)
    return replace(_VARIANT_SPECS.get(f"{family}:{variant}", spec), variant=variant, options=tuple(options))


def parse_backend_family(name: str) -> str:
    """Return the part of `name` before its variant and options."""
    return name.partition(":")[0].partition(" ")[0]


def load_backend_class(spec: BackendSpec) -> Any:
    """Return the `Backend` class of `spec`, and raise `SolverCrashError` if it cannot be loaded."""
    if not spec.pickled_class:
        return load_class(spec.backend_class)
    try:
        return pickle.loads(spec.pickled_class)
    except Exception as error:
        raise SolverCrashError(f"the backend at {spec.backend_class} cannot be loaded: {error}") from error


def load_class(import_path: str) -> Any:
    """Import the class at "module:name", and raise `SolverCrashError` if that fails."""
    try:
        return pkgutil.resolve_name(import_path)
    except Exception as error:
        raise SolverCrashError(f"the backend at {import_path} cannot be loaded: {error}") from error


def preload_backend(spec: BackendSpec) -> None:
    """Import the classes of `spec`, so that a later timing excludes the imports."""
    load_class(spec.solver_class)
    if spec.backend_class:
        load_backend_class(spec)


def name_backend_class(backend_class: type, label: str) -> BackendClassName:
    """Return a backend name with the text `label` that resolves to `backend_class`."""
    name = BackendClassName(label)
    for method_name in ("add", "solve"):
        if not callable(getattr(backend_class, method_name, None)):
            raise InputError(f"the backend class {name} has no method {method_name!r}; see cpsolve.backends.Backend")
    try:
        pickled_class = _pickle_class(backend_class)
    except Exception as error:
        raise InputError(
            f"the backend class {name} cannot be sent to a worker process: {error}; create that object in __init__"
        ) from None
    import_path = f"{backend_class.__module__}:{backend_class.__qualname__}"
    name.spec = BackendSpec(backend_class=import_path, pickled_class=pickled_class, is_isolated=True)
    return name


def _pickle_class(backend_class: type) -> bytes:
    """Serialize by value if possible: a worker may be unable to import the module, or have an older version of it."""
    module = sys.modules.get(backend_class.__module__)
    if module is not None and module.__name__ not in cloudpickle.list_registry_pickle_by_value():
        cloudpickle.register_pickle_by_value(module)
        try:
            with suppress(Exception):  # A global of the module cannot be pickled, so the worker has to import it.
                return cloudpickle.dumps(backend_class)
        finally:
            cloudpickle.unregister_pickle_by_value(module)
    return cloudpickle.dumps(backend_class)


def _resolve_command(command_line: str) -> BackendSpec:
    arguments = _split_words(command_line)
    if not arguments:
        raise InputError("backend 'command' needs a command line after a colon, as in 'command:cadical -q'")
    arguments[0] = os.path.expanduser(arguments[0])  # noqa: PTH111 (`Path` would drop a leading "./")
    if shutil.which(arguments[0]) is None:
        raise InputError(f"the backend's command {arguments[0]!r} is not an executable file, or is not on PATH")
    return replace(_COMMAND_SPEC, variant=shlex.join(arguments))


def _split_words(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError as error:
        raise InputError(f"the backend's arguments {text!r} cannot be split into words: {error}") from None


def _find_plug_in(family: str) -> BackendSpec:
    if family not in _discover_plug_ins():
        families = available_backends()  # Scans again: the plug-in may have been installed since the last scan.
        if family not in families:
            raise build_unknown_name_error("backend", family, ["auto", PORTFOLIO, COMMAND, *families])
    return _discover_plug_ins()[family]


@functools.cache
def _discover_plug_ins() -> dict[str, BackendSpec]:
    return {
        entry_point.name: BackendSpec(backend_class=entry_point.value, is_isolated=True)
        for entry_point in entry_points(group=ENTRY_POINT_GROUP)
    }
