"""Preference rules, and the conversion between rules and CPTs."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
lazy import networkx as nx

from cpsolve.algorithms.graphs import compute_transitive_closure
from cpsolve.errors import InputError, LimitError, add_error_location
from cpsolve.model.attributes import Attributes
from cpsolve.model.limits import MAX_NET_CELLS
from cpsolve.model.table import ConditionalPreferenceTable, require_cpt_within_limits
from cpsolve.model.validation import validate_list, validate_mapping

MAX_UNMERGED_ROWS = 64
"""A larger CPT is written with one rule for each block of equal rows."""


class Rule(NamedTuple):
    """A conditional order over some values of one attribute.

    Attributes:
        attribute: The name of the attribute.
        when: The condition, as values of other attributes.
        order: Values of `attribute`, best first.
    """

    attribute: str
    when: Mapping[str, str]
    order: Sequence[str]


class _CodedRule(NamedTuple):
    location: str
    attribute: int
    condition: dict[int, int]
    order: list[int]


def build_cpts(
    attributes: Attributes, rules: Sequence[Any], locations: Sequence[str] | None = None
) -> list[ConditionalPreferenceTable]:
    """Return one CPT for each finite attribute, in which each row is the closure of the rules that apply to it.

    Args:
        attributes: The attributes that the rules refer to.
        rules: `Rule` tuples, or mappings with the same fields.
        locations: What an error message calls each rule, such as "line 3". By default, rules are numbered.

    Raises:
        InputError: If a rule is invalid, or a row orders two values both ways.
        LimitError: If the tables would be too large.
    """
    rules_by_attribute: list[list[_CodedRule]] = [[] for _ in attributes]
    for index, rule in enumerate(rules):
        location = locations[index] if locations else f"rule {index + 1}"
        with add_error_location(location):
            coded_rule = _encode_rule(attributes, rule, location)
        rules_by_attribute[coded_rule.attribute].append(coded_rule)
    parent_sets = [_collect_parents(attributes, own_rules) for own_rules in rules_by_attribute]
    _require_size_limits(attributes, parent_sets)
    return [
        _build_cpt(attributes, attribute, parent_sets[attribute], own_rules)
        for attribute, own_rules in enumerate(rules_by_attribute)
    ]


def iter_rules(attributes: Attributes, attribute: int, table: ConditionalPreferenceTable) -> Iterator[Rule]:
    """Yield rules from which `build_cpts` rebuilds `table`, the CPT of the attribute with that index."""
    return (rule for rule, _ in iter_marked_rules(attributes, attribute, table, unobserved=None))


def iter_marked_rules(
    attributes: Attributes, attribute: int, table: ConditionalPreferenceTable, unobserved: np.ndarray | None
) -> Iterator[tuple[Rule, bool]]:
    """Yield the rules of `table`, each with whether its rows are set in `unobserved`, an array of `table.shape`."""
    arrays = [table.prefers] if unobserved is None else [table.prefers, unobserved]
    for codes, (row, *marks) in _iter_row_blocks(table, arrays):
        condition = attributes.decode_partial(table.parents, codes)
        for chain in _cover_with_chains(row):
            order = [attributes.domains[attribute][code] for code in chain]
            yield Rule(attributes.names[attribute], dict(condition), order), any(marks)


def describe_unobserved_rows(attributes: Attributes, tables: Sequence[ConditionalPreferenceTable]) -> list[Any]:
    """Return the JSON form of the CPT rows with no data: an `attribute` and a condition `when` for each block."""
    return [
        {"attribute": name, "when": attributes.decode_partial(table.parents, codes)}
        for name, table in zip(attributes.names, tables)
        if table.unobserved is not None
        for codes, (is_unobserved,) in _iter_row_blocks(table, [table.unobserved])
        if is_unobserved
    ]


def apply_unobserved_rows(
    attributes: Attributes, tables: Sequence[ConditionalPreferenceTable], entries: object
) -> list[ConditionalPreferenceTable]:
    """Return `tables` with the rows marked that `entries`, the result of `describe_unobserved_rows`, lists."""
    masks: dict[int, np.ndarray] = {}
    for number, entry in enumerate(validate_list(entries, "'unobserved'"), 1):
        with add_error_location(f"entry {number} of 'unobserved'"):
            fields = validate_mapping(entry, "an entry", ("attribute", "when"))
            attribute = attributes.get_index(fields.get("attribute"))
            condition = attributes.encode_partial(fields.get("when", {}))
        table = tables[attribute]
        if attribute not in masks:
            masks[attribute] = np.zeros(table.shape, bool)
        masks[attribute][_index_rows(table.parents, condition)] = True
    return [
        replace(table, unobserved=masks[attribute]) if attribute in masks else table
        for attribute, table in enumerate(tables)
    ]


def _encode_rule(attributes: Attributes, rule: Any, location: str) -> _CodedRule:
    fields = validate_mapping(rule._asdict() if isinstance(rule, Rule) else rule, "a rule", Rule._fields)
    if "attribute" not in fields or "order" not in fields:
        raise InputError("a rule needs an 'attribute' and an 'order'")
    attribute = attributes.get_index(fields["attribute"])
    name = attributes.names[attribute]
    if name in attributes.context:
        raise InputError(f"{name!r} is a context attribute, so it has no preferences")
    condition = {}
    for parent_name, value in validate_mapping(fields.get("when", {}), "'when'").items():
        parent = attributes.get_index(parent_name)
        if parent == attribute:
            raise InputError(f"a rule for {name!r} cannot have a condition on {name!r} itself")
        condition[parent] = attributes.get_code(parent, value)
    order = [attributes.get_code(attribute, value) for value in validate_list(fields["order"], "'order'")]
    if len(set(order)) < len(order):
        raise InputError(f"the order lists a value of {name!r} twice")
    return _CodedRule(location, attribute, condition, order)


def _collect_parents(attributes: Attributes, rules: list[_CodedRule]) -> tuple[int, ...]:
    return tuple(sorted({parent for rule in rules for parent in rule.condition if attributes.sizes[parent] > 1}))


def _require_size_limits(attributes: Attributes, parent_sets: list[tuple[int, ...]]) -> None:
    cell_count = 0
    for name, domain_size, parents in zip(attributes.names, attributes.sizes, parent_sets):
        shape = [attributes.sizes[parent] for parent in parents]
        require_cpt_within_limits(name, shape, domain_size)
        cell_count += math.prod(shape) * domain_size**2
    if cell_count > MAX_NET_CELLS:
        raise LimitError(f"the tables together have more than the limit of {MAX_NET_CELLS:,} cells")


def _index_rows(parents: Sequence[int], condition: Mapping[int, int]) -> tuple[int | slice, ...]:
    """Return the numpy index of the CPT rows that satisfy `condition`."""
    return tuple(condition.get(parent, slice(None)) for parent in parents)


def _build_cpt(
    attributes: Attributes, attribute: int, parents: tuple[int, ...], rules: list[_CodedRule]
) -> ConditionalPreferenceTable:
    domain_size = attributes.sizes[attribute]
    shape = [attributes.sizes[parent] for parent in parents]
    stated = np.zeros((*shape, domain_size, domain_size), bool)
    for rule in rules:
        rows = stated[_index_rows(parents, rule.condition)]
        for better, worse in itertools.pairwise(rule.order):
            rows[..., better, worse] = True
    prefers = compute_transitive_closure(stated)
    is_on_cycle = prefers.diagonal(axis1=-2, axis2=-1)
    if is_on_cycle.any():
        assignment = dict(zip(parents, np.argwhere(is_on_cycle)[0].tolist()))
        raise _build_contradiction_error(attributes, attribute, assignment, rules)
    return ConditionalPreferenceTable(parents, prefers)


def _build_contradiction_error(
    attributes: Attributes, attribute: int, assignment: dict[int, int], rules: list[_CodedRule]
) -> InputError:
    """Name the rules that form a cycle in the CPT row of the parents' `assignment`."""
    stated: nx.DiGraph = nx.DiGraph()
    for rule in rules:
        if all(assignment.get(parent, code) == code for parent, code in rule.condition.items()):
            stated.add_edges_from(itertools.pairwise(rule.order), location=rule.location)
    cycle = nx.find_cycle(stated)
    cycle_locations = {stated.edges[edge]["location"] for edge in cycle}
    locations = " and ".join(dict.fromkeys(rule.location for rule in rules if rule.location in cycle_locations))
    first, second = (attributes.domains[attribute][code] for code in cycle[0])
    message = f"{locations} order {first!r} and {second!r} of {attributes.names[attribute]!r} both ways"
    if assignment:
        condition = attributes.decode_partial(assignment, assignment.values())
        message += " when " + ", ".join(f"{name} = {value}" for name, value in condition.items())
    return InputError(message)


def _iter_row_blocks(
    table: ConditionalPreferenceTable, arrays: list[np.ndarray], prefix: tuple[int, ...] = ()
) -> Iterator[tuple[tuple[int, ...], list[np.ndarray]]]:
    """Split the rows of `table` into blocks on which all `arrays` are constant. In a small table, a block is a row.

    Args:
        table: The CPT.
        arrays: Arrays whose leading axes are the parents that come after `prefix`.
        prefix: The codes of the first parents.

    Yields:
        The codes of the first parents that define a block, and the entry of each array in that block.
    """
    free_axis_count = len(table.parents) - len(prefix)
    first_entries = [array[(0,) * free_axis_count] for array in arrays]
    can_merge = len(table.rows) > MAX_UNMERGED_ROWS
    if not free_axis_count or (
        can_merge and all((array == first).all() for array, first in zip(arrays, first_entries))
    ):
        yield prefix, first_entries
        return
    for code in range(len(arrays[0])):
        yield from _iter_row_blocks(table, [array[code] for array in arrays], (*prefix, code))


def _cover_with_chains(row: np.ndarray) -> Iterator[list[int]]:
    """Cover the Hasse diagram of the partial order `row` with chains. A total order is one chain."""
    linear_extension = np.argsort(row.sum(axis=0), kind="stable").tolist()
    if len(row) > 1 and np.count_nonzero(row) == math.comb(len(row), 2):
        yield linear_extension
        return
    is_transitive_pair = row.astype(np.float32) @ row > 0
    uncovered = row & ~is_transitive_pair
    for start in linear_extension:
        while uncovered[start].any():
            chain = [start]
            while uncovered[chain[-1]].any():
                chain.append(int(uncovered[chain[-1]].argmax()))
                uncovered[chain[-2], chain[-1]] = False
            yield chain
