"""Elicitation of a net from a function that answers swap queries."""

from collections.abc import Iterable, Mapping
from typing import Any

from cpsolve.elicitation.active_learner import Oracle
from cpsolve.elicitation.interview import Interview
from cpsolve.elicitation.result import Elicitation
from cpsolve.errors import reject_unknown_options


@reject_unknown_options
def elicit(
    attributes: Mapping[str, Iterable[Any]],
    oracle: Oracle,
    structure: str = "acyclic",
    max_parents: int | None = 2,
    *,
    checks: int = 0,
) -> Elicitation:
    """Learn a net by asking `oracle` about pairs of outcomes that differ in one attribute.

    If the answers come from a net of the assumed class, complete or partial, the result is that net.

    Args:
        attributes: The values of each attribute.
        oracle: `oracle(a, b)` returns True if outcome `a` is preferred, False if `b` is, and None if neither is. It
            receives the values as they are listed in `attributes`, so numbers stay numbers.
        structure: The class of graphs to assume, as in `learn`.
        max_parents: The maximum number of parents to assume, or None for no bound.
        checks: The number of extra random questions for each attribute. They can expose wrong answers and
            preferences outside the class.

    Returns:
        The net, the number of questions, and whether the answers identify the net within the class.

    Raises:
        InputError: An argument is invalid, or `oracle` returns something other than True, False or None.
        LimitError: There are too many attributes, checks, or contexts to ask about.

    Example:
        >>> def score_meal(meal):
        ...     is_meat = meal["main"] == "meat"
        ...     return 2 * is_meat + (is_meat == (meal["wine"] == "red"))
        >>> menu = {"main": ["meat", "fish"], "wine": ["red", "white"]}
        >>> result = elicit(menu, lambda a, b: score_meal(a) > score_meal(b))
        >>> result.net.edges, result.questions
        ([('main', 'wine')], 4)
    """
    interview = Interview(attributes, structure, max_parents, checks=checks)
    interview.query_oracle(oracle)
    return interview.result()
