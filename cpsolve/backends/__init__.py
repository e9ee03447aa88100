"""The solver interface, the registry of backends, and one adapter for each solver library.

The names exported here are all that a plug-in needs; see docs/backends.md. No module in this package knows CP-nets.
"""

from cpsolve.backends.interface import Answer, Backend, Capabilities, Report
from cpsolve.backends.registry import available_backends
from cpsolve.compile.formula import AtMost, Formula, Term

__all__ = ["Answer", "AtMost", "Backend", "Capabilities", "Formula", "Report", "Term", "available_backends"]
