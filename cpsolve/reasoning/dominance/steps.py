"""The definition of an improving step, for single outcomes, batches and whole outcome spaces."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from cpsolve.algorithms.graphs import compute_transitive_closure, find_strong_components
from cpsolve.model import ConditionalPreferenceTable
from cpsolve.model.statements import StatementTable
from cpsolve.reasoning.dominance import step_graph

# The value codes of an outcome, by attribute index.
type OutcomeCodes = Sequence[int] | Mapping[int, int] | np.ndarray
# The new value code of each attribute that a step changes.
type ImprovingStep = dict[int, int]


class StepRelation:
    """The improving steps that a set of statement tables defines.

    A step sets the attribute of one table to a value that the applicable row prefers to the current value.

    Attributes:
        domain_sizes: The domain size of every finite attribute, including those without a table.
        tables: The tables, by attribute index.
    """

    def __init__(self, domain_sizes: Sequence[int], tables: Iterable[StatementTable]) -> None:
        self.domain_sizes = domain_sizes
        self.tables = {table.attribute: table for table in tables}

    def is_improving_flip(self, outcome: OutcomeCodes, attribute: int, value: int) -> bool:
        """Return whether setting `attribute` of `outcome` to `value`, and changing nothing else, is a step."""
        table = self.tables[attribute]
        return bool(table.prefers[*[outcome[parent] for parent in table.parents], value, outcome[attribute]])

    def iter_steps(self, outcome: OutcomeCodes, attributes: Iterable[int] | None = None) -> Iterator[ImprovingStep]:
        """Yield the steps from `outcome` that improve one of `attributes` (default: any), by attribute and value."""
        for attribute in self.tables if attributes is None else attributes:
            table = self.tables[attribute]
            is_better = table.prefers[*[outcome[parent] for parent in table.parents], :, outcome[attribute]]
            for value in is_better.nonzero()[0].tolist():
                yield {attribute: value}

    def iter_successors(
        self, outcome: Sequence[int] | np.ndarray, attributes: Iterable[int] | None = None
    ) -> Iterator[tuple[int, ...]]:
        """Yield the outcome that each step of `iter_steps` leads to."""
        codes = outcome.tolist() if isinstance(outcome, np.ndarray) else list(outcome)
        for step in self.iter_steps(codes, attributes):
            successor = codes.copy()
            for attribute, value in step.items():
                successor[attribute] = value
            yield tuple(successor)

    def iter_step_conditions(self, attribute: int) -> Iterator[list[tuple[int, int]]]:
        """Yield each conjunction of (attribute, value) pairs under which a step improves `attribute`."""
        table = self.tables[attribute]
        for values in np.argwhere(table.prefers.any(axis=-2)).tolist():
            yield list(zip((*table.parents, attribute), values))

    def mask_flips(self, outcomes: np.ndarray, attribute: int) -> np.ndarray:
        """Return `is_improving_flip` for each of `outcomes` and each value, shape (outcome_count, domain_size)."""
        table = self.tables[attribute]
        return table.rows[table.find_row_indices(outcomes), :, outcomes[:, attribute]]

    def build_step_graph(self, attributes: Iterable[int] | None = None) -> step_graph.StepGraph:
        """Return the steps between all outcomes of `attributes` (default: all), which must include their parents.

        A step that equals two steps of the same attribute is omitted, which leaves reachability unchanged.
        """
        selected = self.tables if attributes is None else attributes
        return step_graph.build_step_graph([self.tables[attribute] for attribute in selected])

    def iter_step_bitsets(self, attributes: Sequence[int]) -> Iterator[tuple[int, int]]:
        """Yield each change of the outcome index that a step makes, with the bitset of the outcomes that have it.

        `attributes`, ascending, span the outcomes. They must include the attribute and the parents of every table.
        """
        domain_sizes = {attribute: self.domain_sizes[attribute] for attribute in attributes}
        return step_graph.iter_step_bitsets(self.tables.values(), domain_sizes)

    def condition_on(self, attribute: int, value: int) -> StepRelation:
        """Return the steps in the outcomes where `attribute`, which has no table here, equals `value`."""
        tables = []
        for table in self.tables.values():
            if attribute in table.parents:
                other_parents = tuple(parent for parent in table.parents if parent != attribute)
                prefers = np.moveaxis(table.prefers, table.parents.index(attribute), 0)[value].copy()
                pruned = ConditionalPreferenceTable(other_parents, prefers).prune_parents()
                tables.append(StatementTable(table.attribute, pruned.parents, pruned.prefers))
            else:
                tables.append(table)
        return StepRelation(self.domain_sizes, tables)

    def split_single_flip_components(self) -> list[StepRelation]:
        """Return subsets of the steps, one of which has a cycle if this relation has one. Assumes single flips.

        In a cycle, the flips of the topologically first strongly connected component that changes form a cycle by
        themselves. Only attributes that can return to a previous value take part.
        """
        recurrent = {
            attribute
            for attribute, table in self.tables.items()
            if compute_transitive_closure(table.rows.max(axis=0)).diagonal().any()
        }
        parent_sets: list[list[int]] = [[] for _ in self.domain_sizes]
        for attribute in recurrent:
            parent_sets[attribute] = [parent for parent in self.tables[attribute].parents if parent in recurrent]
        return [
            StepRelation(self.domain_sizes, (self.tables[attribute] for attribute in component))
            for component in find_strong_components(parent_sets)
            if len(component) > 1
        ]
