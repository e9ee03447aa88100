"""Enumeration of the outcomes of an acyclic net in an order that extends dominance."""

from collections.abc import Iterator, Mapping
from typing import Any

from cpsolve.errors import InputError
from cpsolve.model import Attributes, CPNet, Outcome
from cpsolve.model.net import require_net
from cpsolve.model.validation import validate_number

_MAX_LISTED_VALUES = 12


def ordered_outcomes(net: CPNet, given: Outcome | None = None) -> Iterator[dict[str, Any]]:
    """Enumerate the outcomes that match `given`, lazily, so that none comes before one that dominates it.

    Args:
        net: An acyclic net.
        given: Values for some attributes, including every context attribute that is a parent. A numeric attribute
            appears in the outcomes only if it is given.

    Returns:
        An iterator over the outcomes, the first of which is `best_outcome(net, given)`.

    Raises:
        InputError: `net` is cyclic, or `given` has an unknown name or lacks a context attribute that is a parent.

    Example:
        >>> net = CPNet.from_rules({"view": ["yard", "sea"]}, [("view", {}, ["sea", "yard"])])
        >>> list(ordered_outcomes(net))
        [{'view': 'sea'}, {'view': 'yard'}]
    """
    require_net(net)
    fixed_codes, numbers = encode_given(net.attributes, given)
    enumerator = LexicographicEnumerator(net, fixed_codes, "listing outcomes in order")
    require_context(net, fixed_codes)
    return (net.attributes.decode(codes) | numbers for codes in enumerator)


class LexicographicEnumerator:
    """A cursor over outcomes: parents vary slowest, and each attribute runs through its CPT row from the best value.

    In a sequence of single flips, the topologically first attribute that changes only improves. So no outcome comes
    before one that dominates it.

    Args:
        net: An acyclic net.
        fixed_codes: The value codes of the attributes that do not vary, by attribute index.
        operation_name: What the error for a cyclic net calls the operation.

    Attributes:
        order: The attribute indices, parents first. A position is an index into this list.
        codes: The current outcome, by attribute index. It is modified in place.
    """

    def __init__(self, net: CPNet, fixed_codes: Mapping[int, int], operation_name: str) -> None:
        if net.topological_order is None:
            raise InputError(f"{operation_name} needs an acyclic net, but the dependency graph has a cycle")
        self.net = net
        self.order = net.topological_order
        self.fixed_codes = fixed_codes
        self.codes = [0] * len(self.order)
        self._tables = net.tables
        self._domain_sizes = net.attributes.sizes
        self._advanced_attributes: set[int] = set()  # Those that are past their first value.
        self._value_orders: dict[tuple[int, int], list[int]] = {}
        for attribute in self.order:
            self.codes[attribute] = self._get_current_value_order(attribute)[0]

    def __iter__(self) -> Iterator[list[int]]:
        yield self.codes
        while self.advance(len(self.order) - 1):
            yield self.codes

    def is_last_value(self, position: int) -> bool:
        """Return whether the attribute at `position` has the last value of its current order."""
        attribute = self.order[position]
        return self.codes[attribute] == self._get_current_value_order(attribute)[-1]

    def advance(self, position: int) -> bool:
        """Skip every outcome that agrees with the current one up to `position`. Return False if none remains."""
        while position >= 0 and self.is_last_value(position):
            position -= 1
        if position < 0:
            return False
        codes = self.codes
        advanced_attributes = self._advanced_attributes
        parent_sets = self.net.parent_sets
        attribute = self.order[position]
        value_order = self._get_current_value_order(attribute)
        codes[attribute] = value_order[value_order.index(codes[attribute]) + 1]
        advanced_attributes.add(attribute)
        changed = {attribute}
        for later in self.order[position + 1 :]:
            if later in advanced_attributes or not changed.isdisjoint(parent_sets[later]):
                advanced_attributes.discard(later)
                first_value = self._get_current_value_order(later)[0]
                if first_value != codes[later]:
                    codes[later] = first_value
                    changed.add(later)
        return True

    def get_value_order(self, attribute: int, cpt_row: int) -> list[int]:
        """Return the values that `attribute` runs through, best first, in the row `cpt_row` of its CPT."""
        if attribute in self.fixed_codes:
            return [self.fixed_codes[attribute]]
        value_order = self._value_orders.get((attribute, cpt_row))
        if value_order is None:
            ranks = self._tables[attribute].rows[cpt_row].sum(axis=0).tolist()
            value_order = sorted(range(len(ranks)), key=ranks.__getitem__)
            self._value_orders[attribute, cpt_row] = value_order
        return value_order

    def _get_current_value_order(self, attribute: int) -> list[int]:
        cpt_row = 0
        for parent in self._tables[attribute].parents:
            cpt_row = cpt_row * self._domain_sizes[parent] + self.codes[parent]
        return self.get_value_order(attribute, cpt_row)


def encode_given(attributes: Attributes, given: Outcome | None) -> tuple[dict[int, int], dict[str, float]]:
    """Return the value codes of the finite attributes in `given`, by index, and its numeric values, by name."""
    given = {} if given is None else given
    fixed_codes = attributes.encode_partial(given)
    numbers = {name: validate_number(given[name], repr(name)) for name in attributes.numeric if name in given}
    return fixed_codes, numbers


def require_context(net: CPNet, fixed_codes: Mapping[int, int]) -> None:
    """Raise `InputError` unless `fixed_codes` has every context attribute that is a parent."""
    for name in sorted(net.attributes.context):
        attribute = net.attributes.get_index(name)
        if attribute not in fixed_codes and any(attribute in parents for parents in net.parent_sets):
            values = ", ".join(map(repr, net.attributes[name][:_MAX_LISTED_VALUES]))
            raise InputError(f"the best outcome depends on the context {name!r}; set it in given to one of {values}")
