"""Model enumeration: all nets of a class that satisfy the comparisons."""

from collections.abc import Iterator

from cpsolve.errors import LimitError, UndecidedError, reject_unknown_options
from cpsolve.learning.encodings.builders import build_slot_encoding
from cpsolve.learning.evaluation import count_max_parents, require_class_member
from cpsolve.learning.options import ConstraintFiles, LearningOptions, NamedEdges
from cpsolve.learning.parameters import DEFAULT_PARAMETERS
from cpsolve.learning.problem import LearningProblem
from cpsolve.learning.schedule import run_search
from cpsolve.learning.state import SearchLog, SearchState
from cpsolve.learning.strategies.cegar import CegarLoop
from cpsolve.model import Comparisons, CPNet
from cpsolve.runtime.deadline import Deadline


@reject_unknown_options
def fitting_nets(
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
    backend: str = "auto",
    time_limit: float | None = 60,
    seed: int = 0,
) -> Iterator[CPNet]:
    """Enumerate lazily, once each, the nets of a class that satisfy all comparisons.

    Args:
        data: The comparisons.
        structure: "separable", "chain", "tree", "polytree", "singly-connected" or "acyclic".
        semantics: "weak", "strong" or "implicative".
        max_parents: The maximum number of parents of an attribute, or None for no bound.
        max_children: The maximum number of children of an attribute, or None for no bound.
        max_tables: The maximum number of attributes with a rule, or None for no bound. It requires `partial`.
        max_edges: The maximum number of edges, or None for no bound.
        partial: Whether CPT rows may be partial orders. It requires implicative semantics.
        required_edges: The (parent, child) pairs of names that every net must have.
        forbidden_edges: The (parent, child) pairs of names that no net may have.
        constraints: The paths of ASP files that restrict the nets further.
        edge_cost: Accepted so that the options of `learn` can be reused. It has no effect.
        backend: The solver, or "auto".
        time_limit: Seconds for each net, or None for no limit.
        seed: The seed of the searches. It affects only the order.

    Returns:
        An iterator that starts with the net of `solve`. If it ends without an error, the enumeration is complete.

    Raises:
        InputError: An argument is invalid.
        UndecidedError: During iteration, if `time_limit` expires before the next net.
        LimitError: During iteration, if the remaining nets have CPTs that are too large to encode.

    Example:
        >>> data = Comparisons.from_arrays(better=[[0, 0]], worse=[[0, 1]])
        >>> len(list(fitting_nets(data, "separable"))), len(list(fitting_nets(data, "tree")))
        (2, 6)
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
    presolved = options.presolve(data, structure, semantics, minimize=False)
    if len(presolved.always_violated):
        return iter(())
    return _iter_nets(presolved.problem, options)


def _iter_nets(problem: LearningProblem, options: LearningOptions) -> Iterator[CPNet]:
    """Yield the net of `solve`, then the others with at most as many parents, then the rest by parent count."""
    state = run_search(SearchState(problem, target_cost=0), Deadline(options.time_limit), solver=options.solver)
    if not state.is_finished:
        raise _build_timeout_error(options)
    first_net = state.solution
    if first_net is None:
        return
    yield first_net
    first_parent_count = count_max_parents(first_net)
    for net in _iter_bounded_nets(problem, first_parent_count, options):
        if net.tables != first_net.tables:
            yield net
    for parent_count in range(first_parent_count + 1, problem.hypothesis_class.parent_bound + 1):
        for net in _iter_bounded_nets(problem, parent_count, options):
            if count_max_parents(net) == parent_count:
                yield net


def _iter_bounded_nets(problem: LearningProblem, max_parents: int, options: LearningOptions) -> Iterator[CPNet]:
    """Yield the satisfying nets with at most `max_parents` parents, by adding a blocking clause for each."""
    if max_parents > DEFAULT_PARAMETERS.count_affordable_slots(problem):
        raise LimitError(f"the CPTs of nets with {max_parents} parents are too large to enumerate; set max_parents")
    encoding = build_slot_encoding(problem.replace_class(max_parents=max_parents), max_parents, minimal=True)
    # clingo slows down with each blocking clause, but only it supports recursive user constraints.
    solver = options.solver or ("asp" if problem.user_constraints else "sat")
    with CegarLoop(encoding, solver, SearchLog(), minimize=False) as loop:
        while True:
            verdict = loop.decide(Deadline(options.time_limit))
            if not verdict.is_decided:
                raise _build_timeout_error(options)
            if verdict.net is None:
                return
            require_class_member(problem.hypothesis_class, verdict.net)
            yield verdict.net
            loop.forbid(encoding.cpts.encode_net(verdict.net))


def _build_timeout_error(options: LearningOptions) -> UndecidedError:
    return UndecidedError(
        f"the search for the next net reached time_limit={options.time_limit} or a size limit; "
        "set max_parents or raise time_limit"
    )
