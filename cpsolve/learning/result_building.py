"""Conversion of a search state, in integer units and presolved indices, to a `Result` about the user's data."""

import math
from dataclasses import replace

from cpsolve.learning.diagnostics import list_notes, mark_unobserved_rows
from cpsolve.learning.evaluation import count_edges
from cpsolve.learning.options import LearningOptions
from cpsolve.learning.presolve import PresolvedProblem
from cpsolve.learning.result import Result, Status
from cpsolve.learning.state import SearchState
from cpsolve.model import CPNet
from cpsolve.model.comparisons import simplify_number

_MAX_RELATIVE_ROUNDING_ERROR = 1e-7  # The rounding of weights that the status "optimal" tolerates.


def convert_progress(presolved: PresolvedProblem, state: SearchState) -> tuple[float | None, float]:
    """Return the incumbent's cost and the lower bound in the user's weights, including edge costs."""
    scaled = presolved.scaled_weights
    constant_cost = math.fsum(presolved.data.weights[presolved.always_violated])
    lower_bound = constant_cost + max(0.0, state.lower_bound * scaled.unit_value - scaled.max_error)
    if state.incumbent is None:
        return None, lower_bound
    return constant_cost + state.incumbent.cost * scaled.unit_value, lower_bound


def create_result(
    presolved: PresolvedProblem, state: SearchState, options: LearningOptions, *, interrupted: bool
) -> Result:
    """Return a result that says what was asked and what ran, and has no answer yet."""
    return Result(
        status=Status.UNKNOWN,
        hypothesis_class=state.problem.hypothesis_class,
        semantics=state.problem.semantics_name,
        constraints=list(options.constraints),
        edge_cost=simplify_number(options.edge_cost),
        equal_rows=presolved.equal_count,
        backend=" + ".join(state.log.methods) or "presolve",
        seconds=0.0,
        interrupted=interrupted,
        effort=state.log.statistics,
        data=presolved.data,
    )


def attach_net(result: Result, net: CPNet) -> Result:
    """Add `net`, with its unobserved CPT rows marked, and the notes on it."""
    marked_net = mark_unobserved_rows(net, result.data)
    return replace(result, net=marked_net, notes=list_notes(marked_net, result.data))


def attach_cost(result: Result, presolved: PresolvedProblem, state: SearchState) -> Result:
    """Add the status, the cost and the bound, converted from integer units to the user's weights."""
    incumbent = state.incumbent
    assert incumbent is not None
    weights = presolved.data.weights
    scaled = presolved.scaled_weights
    violated = presolved.expand_violated(incumbent.violated)
    cost = math.fsum(weights[violated])
    max_error = _MAX_RELATIVE_ROUNDING_ERROR * incumbent.cost * scaled.unit_value
    is_rounding_negligible = not incumbent.cost or scaled.max_error <= max_error
    is_optimal = state.is_optimal and is_rounding_negligible
    # Rounding can change the lightest set of comparisons to drop only under cycle constraints.
    is_rounding_harmless = is_rounding_negligible or not state.problem.semantics.has_cycle_constraints
    lower_bound = cost
    if not is_optimal:
        search_bound = max(0.0, state.lower_bound * scaled.unit_value - scaled.max_error)
        edge_costs = result.edge_cost * count_edges(incumbent.net)
        violation_bound = max(search_bound - edge_costs, _bound_by_inconsistency(presolved, state))
        lower_bound = math.fsum(weights[presolved.always_violated]) + violation_bound
    return replace(
        result,
        status=Status.OPTIMAL if is_optimal else Status.FEASIBLE,
        cost=simplify_number(cost),
        cost_exact=not len(incumbent.violated) or ((state.is_optimal or incumbent.is_exact) and is_rounding_harmless),
        lower_bound=simplify_number(max(0.0, min(cost, lower_bound))),
        gap=simplify_number(max(0.0, cost - lower_bound)),
        violated=violated.tolist(),
    )


def _bound_by_inconsistency(presolved: PresolvedProblem, state: SearchState) -> float:
    """Return the minimum weight of a comparison if every net is proved to violate one, and otherwise -inf.

    Unlike the search's bound, this one is not reduced by rounding errors or by the cost of the edges.
    """
    is_inconsistent = state.core is not None or (state.lower_bound > 0 and not state.problem.edge_cost)
    return float(presolved.data.weights[presolved.problem_indices >= 0].min()) if is_inconsistent else -math.inf
