"""The VC dimension and the PAC sample complexity of binary nets, for swaps."""

import math

lazy import networkx as nx

from cpsolve.errors import InputError
from cpsolve.model import CPNet
from cpsolve.model.validation import validate_count, validate_number


def vc_dimension(graph: nx.DiGraph | CPNet) -> int:
    """Return the VC dimension, for swaps, of the binary nets on a graph and its subgraphs.

    It equals the number of CPT rows (Proposition 2 of the learning paper; see docs/papers.md).

    Args:
        graph: A directed graph over attributes, or a net whose graph is used.

    Returns:
        The sum over all attributes, except context attributes, of 2 to the power of the parent count.

    Raises:
        InputError: `graph` has another type, or is a net with an attribute of more than two values.

    Example:
        >>> import networkx as nx
        >>> vc_dimension(nx.DiGraph([("main", "wine"), ("season", "wine")]))
        6
    """
    if isinstance(graph, CPNet):
        for name, domain in graph.attributes.items():
            if len(domain) > 2:
                raise InputError(
                    f"the VC dimension is known for binary attributes only, but {name!r} has {len(domain)} values"
                )
        return sum(2 ** len(graph.parent_sets[attribute]) for attribute in graph.attributes.flippable)
    if not hasattr(graph, "in_degree"):  # An isinstance test would import networkx.
        raise InputError(f"graph must be a net or a networkx DiGraph, not {type(graph).__name__}")
    return sum(2**parent_count for _, parent_count in graph.in_degree)


def examples_needed(dimension: int, epsilon: float, delta: float) -> int:
    """Return the PAC sample complexity of a class (equation 1 of the learning paper; see docs/papers.md).

    Args:
        dimension: The VC dimension of the class.
        epsilon: The acceptable error rate, strictly between 0 and 1.
        delta: The acceptable probability of a larger error rate, strictly between 0 and 1.

    Returns:
        A number of independent random examples after which, with probability at least 1 - `delta`, every net of the
        class that entails them all has an error rate of at most `epsilon`.

    Raises:
        InputError: An argument is out of range.

    Example:
        >>> examples_needed(6, epsilon=0.1, delta=0.05)
        773
    """
    dimension = validate_count(dimension, "dimension")
    epsilon = _validate_probability(epsilon, "epsilon")
    delta = _validate_probability(delta, "delta")
    capacity_term = 2 * dimension * math.log(6 / epsilon)
    confidence_term = math.log(2 / delta)
    return math.ceil((capacity_term + confidence_term) / (epsilon * (1 - math.sqrt(epsilon))))


def _validate_probability(value: float, name: str) -> float:
    probability = validate_number(value, name)
    if not 0 < probability < 1:
        raise InputError(f"{name} must lie strictly between 0 and 1, not {value!r}")
    return probability
