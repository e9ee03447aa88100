"""The `ProgramSolver` for every clause-level `Backend`, built in or plug-in."""

from collections.abc import Mapping, Sequence
from typing import override

from cpsolve.backends.interface import Answer, Backend, Capabilities, Report, SolverConfig
from cpsolve.backends.program_solver import GroundingSolver, convert_solver_errors
from cpsolve.backends.registry import BackendSpec, load_backend_class
from cpsolve.compile.compiler import Compiler
from cpsolve.compile.formula import flatten_objective
from cpsolve.compile.templates import Atom
from cpsolve.errors import InputError
from cpsolve.runtime.deadline import Deadline


class CompiledSolver(GroundingSolver):
    """Translates the ground program to clauses by Clark's completion, and passes them to a `Backend`."""

    def __init__(self, config: SolverConfig) -> None:
        """Import and construct `config.backend.backend_class`."""
        spec = config.backend
        self._compiler = Compiler(config.program, config.watched)
        super().__init__(spec.backend_class, self._compiler)
        with convert_solver_errors(self._name):
            self._backend: Backend = load_backend_class(spec)(spec.variant, config.seed)
            if spec.options:
                _pass_options(self._backend, spec)
        self.capabilities = _read_capabilities(self._backend)

    @override
    def _load_increment(self, *, has_new_rules: bool) -> None:
        formula = self._compiler.take_formula(keep_limits=self.capabilities.pseudo_boolean)
        self._statistics.variables = formula.variables
        self._statistics.constraints += len(formula.clauses) + len(formula.limits)
        with convert_solver_errors(self._name):
            self._backend.add(formula)

    @override
    def _get_variables(self) -> Mapping[Atom, int]:
        return self._compiler.variables

    @override
    def _search(self, assumptions: Sequence[int], deadline: Deadline, report: Report) -> Answer:
        objective = flatten_objective(self._compiler.objective)
        if objective and not self.capabilities.objective:
            raise InputError(
                f"the backend at {self._name} declares Capabilities(objective=False), so it cannot minimize a cost; "
                "use it with solve, or choose another backend"
            )
        return self._backend.solve(assumptions, objective, deadline, report)


def _pass_options(backend: Backend, spec: BackendSpec) -> None:
    """Call the optional method `set_options` of `backend` with the NAME=VALUE words of `spec`."""
    if not hasattr(backend, "set_options"):
        raise InputError(f"the solver {spec.variant!r} takes no options, but got {' '.join(spec.options)!r}")
    options = {}
    for word in spec.options:
        name, _, value = word.removeprefix("--").partition("=")
        if not name or not value:
            raise InputError(f"an option of the solver {spec.variant!r} is written NAME=VALUE, not {word!r}")
        options[name] = value
    backend.set_options(options)


def _read_capabilities(backend: Backend) -> Capabilities:
    """Read the two optional attributes by which a `Backend` declares its capabilities."""
    default = Capabilities(pseudo_boolean=getattr(backend, "native_limits", False))
    return getattr(backend, "capabilities", default)
