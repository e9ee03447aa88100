"""Helpers that run a small ASP program on a named backend."""

from dataclasses import replace

from cpsolve.backends.interface import ProgramIncrement, SolverConfig
from cpsolve.backends.process_proxy import SolverProcessProxy
from cpsolve.backends.registry import BUILT_IN_BACKENDS, resolve_backend

BACKEND_FAMILIES = [family for family, spec in BUILT_IN_BACKENDS.items() if not spec.is_isolated]
BACKEND_NAMES = [f"{family}:{variant}" for family, spec in BUILT_IN_BACKENDS.items() for variant in spec.variants]


def build_config(backend, program):
    spec = resolve_backend(backend)
    if spec.backend_class.startswith("cpsolve."):
        spec = replace(spec, is_isolated=False)  # Starting a worker takes far longer than these programs.
    return SolverConfig(spec, seed=0, program=program, watched=[("p", 1)])


def build_solver(backend, program, rule_estimate=0):
    solver = SolverProcessProxy(build_config(backend, program))
    solver.extend_program(ProgramIncrement(parts=["base"], total_rule_estimate=rule_estimate))
    return solver


def build_literals(arguments, *, truth):
    return [(("p", argument), truth) for argument in arguments]
