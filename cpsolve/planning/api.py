"""Undominated outcomes under hard constraints, for any solver that can solve under assumptions.

Outcomes are visited in a lexicographic order in which none comes before one that dominates it. So the first feasible
outcome is undominated, and a later one is undominated unless an earlier result dominates it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from cpsolve.errors import InfeasibleError, InputError
from cpsolve.model import CPNet, Outcome
from cpsolve.model.net import require_net
from cpsolve.model.notation import format_outcome
from cpsolve.planning.constraints import Constraints
from cpsolve.planning.dominance_nogoods import DominanceNogoods
from cpsolve.planning.lexicographic_search import LexicographicSearch
from cpsolve.reasoning.enumeration import LexicographicEnumerator
from cpsolve.runtime.deadline import Deadline
lazy from cpsolve.reasoning.dominance import get_engine

# The nogoods of consecutive outcomes in a flip sequence overlap too much to be worth a clause each.
_NOGOOD_STRIDE = 3


@dataclass(frozen=True)
class Choice:
    """An undominated feasible outcome, with a solution that has it.

    Attributes:
        outcome: The value of each attribute.
        solution: The solution in the solver's own terms; see `Cnf`, `Asp`, `CpSat` and `Planning`.

    Example:
        >>> print(Choice({"main": "fish", "wine": "white"}, solution=[-1, -2]))
        main=fish, wine=white
    """

    outcome: dict[str, str]
    solution: Any

    def __str__(self) -> str:
        return format_outcome(self.outcome)


def best_feasible(
    net: CPNet, constraints: Constraints, given: Outcome | None = None, time_limit: float | None = 60
) -> Choice:
    """Find a feasible outcome that no feasible outcome dominates.

    Args:
        net: An acyclic net with no numeric attributes.
        constraints: A `Cnf`, `Asp`, `CpSat` or `Planning`.
        given: Values that some attributes must have, as further constraints.
        time_limit: Seconds, or None for no limit.

    Returns:
        The outcome and a solution that has it.

    Raises:
        InputError: The net, the constraints or their binding is invalid.
        InfeasibleError: No outcome is feasible.
        UndecidedError: The time limit ended the search.
        BackendError: The solver or planner failed.

    Example:
        >>> from cpsolve import parse_net
        >>> from cpsolve.planning import Cnf
        >>> net = parse_net('''
        ...     main: meat > fish
        ...     wine: red > white if main = meat
        ...     wine: white > red if main = fish''')
        >>> no_meat = Cnf([[-1]], {"main": {"meat": 1}, "wine": {"red": 2}})
        >>> print(best_feasible(net, no_meat))
        main=fish, wine=white
    """
    for choice in undominated_feasible(net, constraints, given, time_limit):
        return choice
    raise InfeasibleError("the constraints have no solution that gives each attribute exactly one value")


def undominated_feasible(
    net: CPNet, constraints: Constraints, given: Outcome | None = None, time_limit: float | None = 60
) -> Iterator[Choice]:
    """Enumerate, lazily, every feasible outcome that no feasible outcome dominates.

    Args:
        net: An acyclic net with no numeric attributes.
        constraints: A `Cnf`, `Asp`, `CpSat` or `Planning`.
        given: Values that some attributes must have, as further constraints.
        time_limit: Seconds for the whole enumeration, or None. The caller's time between outcomes is not counted.

    Returns:
        An iterator that starts with the result of `best_feasible`, and is empty if no outcome is feasible.

    Raises:
        InputError: The net is invalid or, during iteration, the constraints or their binding.
        UndecidedError: During iteration, the time limit ended the search.
        BackendError: During iteration, the solver or planner failed.

    Example:
        >>> from cpsolve import parse_net
        >>> from cpsolve.planning import Cnf
        >>> net = parse_net('''
        ...     main: meat > fish
        ...     dessert: cake > fruit''')
        >>> not_both = Cnf([[-1, -2]], {"main": {"meat": 1}, "dessert": {"cake": 2}})
        >>> [str(choice) for choice in undominated_feasible(net, not_both)]
        ['main=meat, dessert=fruit', 'main=fish, dessert=cake']
    """
    require_net(net)
    if not isinstance(constraints, Constraints):
        raise InputError(
            f"constraints is a {type(constraints).__name__}; "
            "wrap the constraints in CpSat, Asp, Cnf or Planning, together with their binding"
        )
    if net.attributes.numeric:
        name = next(iter(net.attributes.numeric))
        raise InputError(f"the attribute {name!r} is numeric; only named values can be bound to a solver")
    enumerator = LexicographicEnumerator(net, net.attributes.encode_partial(given or {}), "a search under constraints")
    return _iter_undominated(enumerator, constraints, Deadline(time_limit).remaining)


def _iter_undominated(
    enumerator: LexicographicEnumerator, constraints: Constraints, remaining_seconds: float
) -> Iterator[Choice]:
    net = enumerator.net
    deadline = Deadline(remaining_seconds)
    with constraints.open_solver(net.attributes, enumerator.fixed_codes, deadline) as solver:
        for attribute, value in enumerator.fixed_codes.items():
            solver.add_clause([solver.value_literals[attribute][value]])
        search = LexicographicSearch(enumerator, solver)
        nogoods = DominanceNogoods(net, solver)
        undominated = np.empty((0, len(net.attributes.sizes)), np.int16)  # Shape (result_count, attribute_count).
        while (codes := search.find_first_feasible(deadline)) is not None:
            outcome = np.array(codes, np.int16)
            sequence = None
            if len(undominated):
                sequence = get_engine(net).find_sequence_to_any(undominated, outcome, deadline)
            if sequence is not None:
                # The sequence ends in an earlier result, whose nogood exists already.
                nogoods.exclude_dominated(sequence[:-1:_NOGOOD_STRIDE][::-1])
                continue
            solution = solver.find_solution(search.build_assumptions(codes), deadline)
            remaining_seconds = deadline.remaining
            yield Choice(net.attributes.decode(codes), solution)
            deadline = Deadline(remaining_seconds)
            undominated = np.vstack([undominated, outcome])
            nogoods.exclude_dominated(undominated[-1:])
