"""`solve` and `learn`."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from cpsolve.backends.registry import BackendChoice
from cpsolve.errors import InfeasibleError, UndecidedError, reject_unknown_options
from cpsolve.learning.model_selection.class_selection import adopt_selected_net
from cpsolve.learning.options import ConstraintFiles, LearningOptions, NamedEdges, is_auto_structure
from cpsolve.learning.parameters import DEFAULT_PARAMETERS, SearchParameters
from cpsolve.learning.presolve import PresolvedProblem
from cpsolve.learning.result import Result, Status
from cpsolve.learning.result_building import attach_cost, attach_net, convert_progress, create_result
from cpsolve.learning.schedule import SolverFactory, build_schedule, run_schedule
from cpsolve.learning.state import SearchState
from cpsolve.learning.strategies.cpt_solver import CptSolver
from cpsolve.learning.strategies.initial_net import initialize_incumbent
from cpsolve.model import Comparisons, CPNet
from cpsolve.runtime.atomic_write import PathLike
from cpsolve.runtime.deadline import Deadline
lazy from cpsolve.learning.certificates.writing import certify_result, check_certificate_directory

_CERTIFIED_MINIMIZATION_FRACTION = 0.5  # The rest of the time is for the certificate.


@reject_unknown_options
def solve(
    data: Comparisons,
    structure: str = "acyclic",
    semantics: str = "weak",
    *,
    max_parents: int | None = None,
    max_children: int | None = None,
    max_tables: int | None = None,
    max_edges: int | None = None,
    partial: bool = False,
    required_edges: NamedEdges = (),
    forbidden_edges: NamedEdges = (),
    constraints: ConstraintFiles = (),
    edge_cost: float | None = 0,
    backend: BackendChoice = "auto",
    time_limit: float | None = 60,
    seed: int = 0,
    certificate: PathLike | None = None,
    overwrite: bool = False,
) -> Result:
    """Decide whether any net of a class fits every comparison.

    Args:
        data: The comparisons.
        structure: "separable", "chain", "tree", "polytree", "singly-connected" or "acyclic".
        semantics: "weak", "strong" or "implicative".
        max_parents: The most parents of an attribute; None is no bound.
        max_children: The most children of an attribute; None is no bound.
        max_tables: With `partial`, the most attributes that have rules; None is no bound.
        max_edges: The most edges; None is no bound.
        partial: Whether a CPT row may be any strict partial order. It requires implicative semantics.
        required_edges: (parent, child) pairs of names that the net must have.
        forbidden_edges: (parent, child) pairs of names that the net must not have.
        constraints: One or more ASP files that restrict the nets.
        edge_cost: Has no effect on consistency. It is accepted so that one set of options serves `learn` too.
        backend: "auto", "portfolio", a name such as "asp", "sat:glucose4" or "command:cadical -q", or a class.
        time_limit: Seconds, or None for no limit.
        seed: The seed of all randomized searches.
        certificate: A directory for a proof of "inconsistent", which `verify_certificate` checks. The result's
            `certificate` says whether it was written, or why not.
        overwrite: Whether an earlier certificate in that directory may be replaced.

    Returns:
        A result with the status "consistent" and a net, or "inconsistent" and a conflict, which is minimal unless time
        ran out. The status is "unknown" if a limit or Ctrl-C ended the search.

    Raises:
        InputError: If an option is invalid, or the net would exceed a size limit.
        BackendError: If the solver crashes, or its answer fails the independent check.

    Example:
        >>> data = Comparisons.from_arrays(better=[[0, 0], [1, 1]], worse=[[0, 1], [1, 0]])
        >>> solve(data, "tree").net.edges
        [('x1', 'x2')]
        >>> solve(data, "separable").conflict
        [0, 1]
    """
    options = LearningOptions.from_keywords(
        {
            "max_parents": max_parents,
            "max_children": max_children,
            "max_tables": max_tables,
            "max_edges": max_edges,
            "partial": partial,
            "required_edges": required_edges,
            "forbidden_edges": forbidden_edges,
            "constraints": constraints,
            "edge_cost": edge_cost,
            "backend": backend,
            "time_limit": time_limit,
            "seed": seed,
        }
    )
    if certificate is None:
        return decide_consistency(data, structure, semantics, options)
    check_certificate_directory(certificate, data, options.constraints, overwrite=overwrite)
    deadline = Deadline(time_limit)
    parameters = replace(DEFAULT_PARAMETERS, core_minimization_fraction=_CERTIFIED_MINIMIZATION_FRACTION)
    result = decide_consistency(data, structure, semantics, options, parameters)
    report = certify_result(result, certificate, deadline)
    return replace(result, certificate=report, seconds=deadline.elapsed)


@reject_unknown_options
def learn(
    data: Comparisons,
    structure: str = "auto",
    semantics: str = "weak",
    *,
    max_parents: int | None = None,
    max_children: int | None = None,
    max_tables: int | None = None,
    max_edges: int | None = None,
    partial: bool = False,
    required_edges: NamedEdges = (),
    forbidden_edges: NamedEdges = (),
    constraints: ConstraintFiles = (),
    edge_cost: float | None = 0,
    backend: BackendChoice = "auto",
    time_limit: float | None = 60,
    seed: int = 0,
) -> Result:
    """Find the minimum-cost net of a class or, with structure="auto", the net that should predict best.

    Args:
        data: The comparisons.
        structure: "auto", "separable", "chain", "tree", "polytree", "singly-connected" or "acyclic".
        semantics: "weak", "strong" or "implicative".
        max_parents: The most parents of an attribute; None is no bound.
        max_children: The most children of an attribute; None is no bound.
        max_tables: With `partial`, the most attributes that have rules; None is no bound.
        max_edges: The most edges; None is no bound.
        partial: Whether a CPT row may be any strict partial order. It requires implicative semantics.
        required_edges: (parent, child) pairs of names that the net must have.
        forbidden_edges: (parent, child) pairs of names that the net must not have.
        constraints: One or more ASP files that restrict the nets.
        edge_cost: The amount that each edge adds to the objective, in the weights of `data`.
        backend: "auto", "portfolio", a name such as "asp", "sat:glucose4" or "command:cadical -q", or a class.
        time_limit: Seconds, or None for no limit.
        seed: The seed of all randomized searches.

    Returns:
        A result with a net, its cost and a lower bound. The status is "optimal" if the cost is proved minimum in the
        class. Otherwise, as after the time limit or Ctrl-C, it is "feasible".

    Raises:
        InputError: If an option is invalid, or the net would exceed a size limit.
        InfeasibleError: If no net of the class has the required edges and meets the constraints.
        UndecidedError: If the search ends before it finds a net that meets the constraints.
        BackendError: If the solver crashes, or its answer fails the independent check.

    Example:
        >>> data = Comparisons.from_arrays(better=[[0, 0], [1, 1]], worse=[[0, 1], [1, 0]], weights=[3, 2])
        >>> result = learn(data, "separable")
        >>> result.status, result.cost, result.violated
        ('optimal', 2, [1])
    """
    options = LearningOptions.from_keywords(
        {
            "max_parents": max_parents,
            "max_children": max_children,
            "max_tables": max_tables,
            "max_edges": max_edges,
            "partial": partial,
            "required_edges": required_edges,
            "forbidden_edges": forbidden_edges,
            "constraints": constraints,
            "edge_cost": edge_cost,
            "backend": backend,
            "time_limit": time_limit,
            "seed": seed,
        }
    )
    return find_best_net(data, structure, semantics, options)


def decide_consistency(
    data: Comparisons,
    structure: str,
    semantics: str,
    options: LearningOptions,
    parameters: SearchParameters = DEFAULT_PARAMETERS,
) -> Result:
    """Implement `solve`, with the schedule that `parameters` define."""
    options = replace(options, edge_cost=0)
    deadline = Deadline(options.time_limit)
    presolved = options.presolve(data, structure, semantics, minimize=False)
    return decide_presolved(presolved, options, deadline, parameters)


def decide_presolved(
    presolved: PresolvedProblem,
    options: LearningOptions,
    deadline: Deadline,
    parameters: SearchParameters = DEFAULT_PARAMETERS,
    *,
    initial_net: CPNet | None = None,
    initial_conflict: np.ndarray | None = None,
    solver_factory: SolverFactory = CptSolver,
) -> Result:
    """Decide the consistency of a `presolved` problem that has no edge cost.

    Args:
        presolved: The problem.
        options: The options that posed it.
        deadline: The time limit.
        parameters: The thresholds and budgets of the schedule.
        initial_net: A net of the class from which local search starts.
        initial_conflict: Indices into the data of a known conflict, which then only needs to be minimized.
        solver_factory: Creates the strategies that call a solver.
    """
    unsatisfiable = presolved.always_violated[:1].tolist()
    # A comparison that no net satisfies is a conflict by itself. It is minimal unless the class is empty without it.
    problem = presolved.problem.select_comparisons(np.zeros(0, int)) if unsatisfiable else presolved.problem
    state = SearchState(problem, target_cost=0, break_ties=not unsatisfiable)
    is_interrupted = False
    try:
        if initial_conflict is not None and not unsatisfiable:
            state.record_core(np.unique(presolved.problem_indices[initial_conflict]))
        elif initial_net is not None and not unsatisfiable:
            state.submit_candidate(initial_net, deadline)
        steps = build_schedule(
            state, solver=options.solver, minimize_core=True, parameters=parameters, solver_factory=solver_factory
        )
        run_schedule(steps, state, deadline)
    except KeyboardInterrupt:
        is_interrupted = True

    result = create_result(presolved, state, options, interrupted=is_interrupted)
    if state.core is not None:
        conflict = presolved.find_first_copies(state.core)
        result = replace(result, status=Status.INCONSISTENT, conflict=conflict, conflict_minimal=state.is_core_minimal)
    elif unsatisfiable:
        result = replace(result, status=Status.INCONSISTENT, conflict=unsatisfiable, conflict_minimal=state.is_finished)
    elif state.solution is not None:
        result = attach_net(result, state.solution)
        result = replace(result, status=Status.CONSISTENT, cost=0, cost_exact=True, lower_bound=0, gap=0)
    return replace(result, seconds=deadline.elapsed)


def find_best_net(
    data: Comparisons,
    structure: str,
    semantics: str,
    options: LearningOptions,
    parameters: SearchParameters = DEFAULT_PARAMETERS,
    *,
    on_progress: Callable[[float | None, float], None] | None = None,
) -> Result:
    """Implement `learn`, with the schedule that `parameters` define. `on_progress` receives the cost and the bound."""
    deadline = Deadline(options.time_limit)
    selects_class = is_auto_structure(structure)
    presolved = options.presolve(data, "acyclic" if selects_class else structure, semantics)
    state = SearchState(presolved.problem)
    if on_progress:
        state.on_change = lambda: on_progress(*convert_progress(presolved, state))
    is_interrupted = False
    try:
        steps = build_schedule(state, solver=options.solver, select_class=selects_class, parameters=parameters)
        run_schedule(steps, state, deadline)
    except KeyboardInterrupt:
        is_interrupted = True

    if state.is_infeasible:
        requirement = "meets the constraints" if state.problem.is_constrained else "has the required edges"
        raise InfeasibleError(f"no net of the class {requirement}")
    if state.incumbent is None:
        adopt_selected_net(state, Deadline(0))
        initialize_incumbent(state, deadline)
    if state.incumbent is None:
        raise UndecidedError("the search found no net that meets the constraints; set max_parents or raise time_limit")
    result = create_result(presolved, state, options, interrupted=is_interrupted)
    result = attach_cost(attach_net(result, state.incumbent.net), presolved, state)
    return replace(result, chosen=selects_class and not options.edge_cost, seconds=deadline.elapsed)
