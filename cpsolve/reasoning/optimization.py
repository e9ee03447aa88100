"""The best outcome of a net."""

import itertools
from array import array
from collections import deque
from collections.abc import Mapping
from typing import Any

from cpsolve.algorithms.graphs import find_ancestor_closure
from cpsolve.errors import InfeasibleError, UndecidedError
from cpsolve.model import CPNet, Outcome
from cpsolve.model.net import require_net
from cpsolve.reasoning.dominance import get_engine
from cpsolve.reasoning.dominance.kernel_runner import MAX_SEARCH_BYTES
from cpsolve.reasoning.enumeration import encode_given, ordered_outcomes, require_context
from cpsolve.runtime.deadline import Deadline
lazy from cpsolve.backends.pysat import SatSolver

_OVERHEAD_BYTES_PER_OUTCOME = 256


def best_outcome(net: CPNet, given: Outcome | None = None, time_limit: float | None = 60) -> dict[str, Any]:
    """Return an outcome that matches `given` and that no other such outcome dominates.

    Args:
        net: The net. Only a cyclic net needs a search.
        given: Values for some attributes, including every context attribute that is a parent. A numeric attribute has
            no best value, so it appears in the result only if it is given.
        time_limit: The limit in seconds, or None for no limit.

    Returns:
        A value for each attribute, by name.

    Raises:
        InputError: `given` has an unknown name or lacks a context attribute that is a parent.
        InfeasibleError: The net is cyclic, and every outcome that matches `given` is dominated.
        UndecidedError: The time or memory limit ended the search.

    Example:
        >>> net = CPNet.from_rules({"main": ["meat", "fish"], "wine": ["red", "white"]}, [
        ...     ("main", {}, ["meat", "fish"]),
        ...     ("wine", {"main": "meat"}, ["red", "white"]),
        ...     ("wine", {"main": "fish"}, ["white", "red"])])
        >>> best_outcome(net, {"main": "fish"})
        {'main': 'fish', 'wine': 'white'}
    """
    require_net(net)
    deadline = Deadline(time_limit)
    if net.is_acyclic:
        return next(ordered_outcomes(net, given))
    fixed_codes, numbers = encode_given(net.attributes, given)
    require_context(net, fixed_codes)
    return net.attributes.decode(_find_undominated_by_sat(net, fixed_codes, deadline)) | numbers


def _find_undominated_by_sat(net: CPNet, fixed_codes: Mapping[int, int], deadline: Deadline) -> list[int]:
    """Enumerate the outcomes in which no free attribute can improve, and return the first that is undominated."""
    # The variable `first_variables[attribute] + value` says that the attribute has the value.
    first_variables = list(itertools.accumulate(net.attributes.sizes, initial=1))
    allowed_values = [
        [fixed_codes[attribute]] if attribute in fixed_codes else range(domain_size)
        for attribute, domain_size in enumerate(net.attributes.sizes)
    ]
    with SatSolver() as solver:
        for attribute, values in enumerate(allowed_values):
            solver.add_clause([first_variables[attribute] + value for value in values])
            if attribute not in fixed_codes:
                for condition in get_engine(net).iter_step_conditions(attribute):
                    solver.add_clause([-(first_variables[other] + value) for other, value in condition])
        while solver.solve([], deadline):
            model = set(solver.get_model())
            codes = [
                next(value for value in values if first_variable + value in model)
                for first_variable, values in zip(first_variables, allowed_values)
            ]
            if not _can_return_to_fixed_values(net, codes, fixed_codes, deadline):
                return codes
            solver.add_clause([-(first_variable + value) for first_variable, value in zip(first_variables, codes)])
    restriction = " with the given values" if fixed_codes else ""
    raise InfeasibleError(f"in this cyclic net every outcome{restriction} is dominated")


def _can_return_to_fixed_values(
    net: CPNet, codes: list[int], fixed_codes: Mapping[int, int], deadline: Deadline
) -> bool:
    """Return whether improving steps lead from `codes` to an outcome that matches `fixed_codes` (breadth-first)."""
    engine = get_engine(net)
    relevant_attributes = find_ancestor_closure(net.parent_sets, fixed_codes)
    max_outcomes = MAX_SEARCH_BYTES // (2 * len(codes) + _OVERHEAD_BYTES_PER_OUTCOME)
    # Outcomes are stored as the bytes of int16 arrays, which take a quarter of the memory of tuples.
    queue = deque([array("h", codes).tobytes()])
    visited = set(queue)
    while queue:
        deadline.check()
        for successor in engine.iter_successors(array("h", queue.popleft()), relevant_attributes):
            if all(successor[attribute] == value for attribute, value in fixed_codes.items()):
                return True
            packed = array("h", successor).tobytes()
            if packed not in visited:
                visited.add(packed)
                queue.append(packed)
        if len(visited) > max_outcomes:
            raise UndecidedError(
                f"the search for a best outcome of this cyclic net reached the memory limit of "
                f"{MAX_SEARCH_BYTES // 2**20:,} MiB"
            )
    return False
