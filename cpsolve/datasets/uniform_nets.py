"""Counting and uniform sampling of complete acyclic nets in minimal form."""

import functools
import math
from typing import NamedTuple

from cpsolve.datasets.dagcodes import DagcodeSampler
from cpsolve.datasets.net_generator import generate_net, sample_uniform_cpt
from cpsolve.datasets.seeds import RandomStream, create_rng
from cpsolve.errors import LimitError, reject_unknown_options
from cpsolve.model import Attributes, CPNet
from cpsolve.model.limits import MAX_NET_CELLS, MAX_VALUES
from cpsolve.model.table import is_cpt_within_limits
from cpsolve.model.validation import validate_count

MAX_GENERATED_ATTRIBUTES = 2_000
MAX_GENERATED_CELLS = 2**32
MAX_GENERATED_TABLES = 10**7
MAX_COUNT_BITS = 2**22
MAX_COUNT_WORK = 2**46  # The number of attributes times the squared bit length of the count.


class _NetDimensions(NamedTuple):
    """The validated parameters of a class of nets, with `max_parents` below `attribute_count`."""

    attribute_count: int
    max_parents: int
    domain_size: int

    def count_max_cpt_rows(self) -> int:
        """Return the number of CPT rows in the densest net."""
        return sum(self.domain_size ** min(position, self.max_parents) for position in range(self.attribute_count))

    def __str__(self) -> str:
        return f"attributes={self.attribute_count}, max_parents={self.max_parents} and domain_size={self.domain_size}"


@reject_unknown_options
def count_nets(attributes: int, max_parents: int | None = None, domain_size: int = 2) -> int:
    """Count the complete acyclic nets in minimal form.

    Args:
        attributes: The number of attributes, from 1 to 2,000.
        max_parents: The maximum number of parents of an attribute, or None for no bound.
        domain_size: The number of values of every attribute, at least 2.

    Returns:
        The exact count.

    Raises:
        InputError: A parameter is not an integer in its range.
        LimitError: The count has too many digits to compute.

    Example:
        >>> count_nets(3), count_nets(10, max_parents=1)
        (488, 2414538435584)
    """
    dimensions = _validate_dimensions(attributes, max_parents, domain_size)
    _require_countable(dimensions)
    cpt_counts = [_count_cpts(size, dimensions.domain_size) for size in range(dimensions.max_parents + 1)]
    # For each number of candidate parents, the choices of one attribute's parent set and CPT.
    choice_counts = [
        sum(math.comb(candidate_count, size) * cpt_count for size, cpt_count in enumerate(cpt_counts))
        for candidate_count in range(dimensions.attribute_count)
    ]
    # Inclusion-exclusion over sets of sinks. Term i counts the nets on i attributes, extended by all other attributes
    # as sinks with parents among those i.
    net_count = 1
    terms: list[int] = []
    for total in range(1, dimensions.attribute_count + 1):
        terms.append(-net_count)
        terms = [term * (-choice_counts[index] * total) // (total - index) for index, term in enumerate(terms)]
        net_count = sum(terms)
    return net_count


@reject_unknown_options
def random_nets(
    attributes: int, count: int, max_parents: int | None = None, domain_size: int = 2, seed: int = 0
) -> list[CPNet]:
    """Sample nets independently and uniformly from those that `count_nets` counts.

    Args:
        attributes: The number of attributes, from 1 to 2,000. They are named "x1", "x2", ...
        count: The number of nets. A larger count with the same seed extends the list.
        max_parents: The maximum number of parents of an attribute, or None for no bound.
        domain_size: The number of values of every attribute, at least 2. They are named "0", "1", ...
        seed: A non-negative integer that determines the result.

    Returns:
        A list of `count` complete acyclic nets.

    Raises:
        InputError: A parameter is not an integer in its range.
        LimitError: One net, or all nets together, could exceed the size limits of CPTs.

    Example:
        >>> [net.is_complete and net.is_acyclic for net in random_nets(5, 2, max_parents=2)]
        [True, True]
    """
    dimensions = _validate_dimensions(attributes, max_parents, domain_size)
    _require_samplable(dimensions, validate_count(count, "count"))
    rng = create_rng(seed, RandomStream.UNIFORM_NETS)
    graph_sampler = DagcodeSampler(*dimensions)
    net_attributes = Attributes.from_sizes([dimensions.domain_size] * dimensions.attribute_count)
    sample_cpt = functools.partial(sample_uniform_cpt, domain_size=dimensions.domain_size)
    return [
        generate_net(rng, net_attributes, enumerate(graph_sampler.sample_parent_sets(rng)), sample_cpt)
        for _ in range(count)
    ]


def _count_cpts(parent_count: int, domain_size: int) -> int:
    """Count the complete CPTs with no redundant parent, by inclusion-exclusion over parent subsets."""
    order_count = math.factorial(domain_size)
    return sum(
        (-1) ** (parent_count - size) * math.comb(parent_count, size) * order_count ** (domain_size**size)
        for size in range(parent_count + 1)
    )


def _validate_dimensions(attributes: int, max_parents: int | None, domain_size: int) -> _NetDimensions:
    attribute_count = validate_count(attributes, "attributes", 1)
    domain_size = validate_count(domain_size, "domain_size", 2)
    if attribute_count > MAX_GENERATED_ATTRIBUTES:
        raise LimitError(f"attributes is {attribute_count:,}; the limit is {MAX_GENERATED_ATTRIBUTES:,}")
    if domain_size > MAX_VALUES:
        raise LimitError(f"domain_size is {domain_size:,}; the limit is {MAX_VALUES:,}")
    parent_bound = attribute_count - 1
    if max_parents is not None:
        parent_bound = min(parent_bound, validate_count(max_parents, "max_parents"))
    return _NetDimensions(attribute_count, parent_bound, domain_size)


def _require_countable(dimensions: _NetDimensions) -> None:
    attribute_count, max_parents, domain_size = dimensions
    cpt_bits = dimensions.count_max_cpt_rows() * math.factorial(domain_size).bit_length()
    graph_bits = attribute_count * max_parents * attribute_count.bit_length()
    bit_length = cpt_bits + graph_bits
    if bit_length > MAX_COUNT_BITS or attribute_count * bit_length**2 > MAX_COUNT_WORK:
        raise LimitError(f"the number of nets with {dimensions} has too many digits to compute; lower one of them")


def _require_samplable(dimensions: _NetDimensions, count: int) -> None:
    attribute_count, max_parents, domain_size = dimensions
    cell_count = dimensions.count_max_cpt_rows() * domain_size**2
    if not is_cpt_within_limits([domain_size] * max_parents, domain_size) or cell_count > MAX_NET_CELLS:
        raise LimitError(f"a net with {dimensions} would exceed the size limits of CPTs; set a lower max_parents")
    max_count = min(MAX_GENERATED_CELLS // cell_count, MAX_GENERATED_TABLES // attribute_count)
    if count > max_count:
        raise LimitError(
            f"count is {count:,}; the limit for nets of this size is {max_count:,}, so use several calls and seeds"
        )
