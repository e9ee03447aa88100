"""The dominance engine, which alone defines an improving step."""

from cpsolve.reasoning.dominance.engine import DominanceEngine, build_undecided_error, get_engine
from cpsolve.reasoning.dominance.kernel import FAILS, HOLDS, UNDECIDED
from cpsolve.reasoning.dominance.kernel_runner import load_search_kernel
from cpsolve.reasoning.dominance.step_graph import StepGraph

__all__ = [
    "FAILS",
    "HOLDS",
    "UNDECIDED",
    "DominanceEngine",
    "StepGraph",
    "build_undecided_error",
    "get_engine",
    "load_search_kernel",
]
