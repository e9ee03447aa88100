"""The CPT that a model's flip variables describe, or the lemmas that they violate if there is none."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cpsolve.algorithms.graphs import compute_transitive_closure
from cpsolve.algorithms.linear_ordering import compute_linear_extension
from cpsolve.learning.certificates.checker.claim import Codes
from cpsolve.learning.certificates.checker.lemmas import Lemma
from cpsolve.learning.encodings.partial_cpts import build_dense_cpt, minimize_parent_set
from cpsolve.model import ConditionalPreferenceTable, HypothesisClass

_MAX_COMPARED_CONTEXTS = 256


class FlipValue(NamedTuple):
    """A model's value for the flip from `old_value` to `new_value` in `context`."""

    context: Codes
    old_value: int
    new_value: int
    is_improving: bool


class _RowFlips:
    """The contexts in which the flips of one CPT row improve, and those in which they do not, by (old, new) value."""

    def __init__(self) -> None:
        self.improving: dict[tuple[int, int], list[Codes]] = defaultdict(list)
        self.not_improving: dict[tuple[int, int], list[Codes]] = defaultdict(list)


class CandidateCpt:
    """The values of all flip variables of `attribute` in one model."""

    def __init__(self, hypothesis_class: HypothesisClass, attribute: int, flips: Sequence[FlipValue]) -> None:
        self._attributes = hypothesis_class.attributes
        self._is_partial = hypothesis_class.partial
        self._attribute = attribute
        self._flips = flips

    def iter_violated_lemmas(self, parents: Sequence[int]) -> Iterator[Lemma]:
        """Yield "order" lemmas that the flips violate. There is none exactly if a CPT over `parents` has the flips."""
        for row in self._group_by_row(parents).values():
            contradicted = [pair for pair in row.improving if pair in row.not_improving]
            for pair in contradicted:
                for contexts in _iter_nearest_pairs(row.improving[pair], row.not_improving[pair]):
                    yield self._build_lemma(pair, contexts)
            if not contradicted:
                yield from self._iter_transitivity_lemmas(row)

    def build_table(self, parents: Sequence[int]) -> ConditionalPreferenceTable:
        """Return a CPT that has the flips, over a minimal subset of `parents`, for which no lemma is violated."""
        subset = minimize_parent_set(parents, lambda subset: not any(self.iter_violated_lemmas(subset)))
        rows = ((values, self._complete_row(row)) for values, row in self._group_by_row(subset).items())
        return build_dense_cpt(self._attributes, self._attribute, subset, rows, self._complete_row(_RowFlips()))

    def _group_by_row(self, parents: Sequence[int]) -> dict[Codes, _RowFlips]:
        rows: dict[Codes, _RowFlips] = defaultdict(_RowFlips)
        for context, old_value, new_value, is_improving in self._flips:
            row = rows[tuple([context[parent] for parent in parents])]
            (row.improving if is_improving else row.not_improving)[old_value, new_value].append(context)
        return rows

    def _iter_transitivity_lemmas(self, row: _RowFlips) -> Iterator[Lemma]:
        """Yield lemmas for the paths of improving flips that are cycles, or whose direct flip does not improve."""
        contexts = {pair: pair_contexts[0] for pair, pair_contexts in row.improving.items()}
        if not self._is_partial:
            contexts |= {pair[::-1]: pair_contexts[0] for pair, pair_contexts in row.not_improving.items()}
        if len(contexts) < 2:
            return
        successors = defaultdict(list)
        for old_value, new_value in contexts:
            successors[old_value].append(new_value)
        for start in list(successors):
            for end, values in _find_shortest_paths(successors, start).items():
                path_contexts = [contexts[pair] for pair in itertools.pairwise(values)]
                if end == start:
                    yield self._build_lemma(values, [*path_contexts, path_contexts[0]])
                elif self._is_partial and (start, end) in row.not_improving:
                    yield self._build_lemma(values, [*path_contexts, row.not_improving[start, end][0]])

    def _build_lemma(self, values: Sequence[int], contexts: Sequence[Codes]) -> Lemma:
        return {"kind": "order", "attribute": self._attribute, "values": values, "contexts": contexts}

    def _complete_row(self, row: _RowFlips) -> np.ndarray:
        """Return the least partial order with the flips of `row`, or in a complete net a total order."""
        domain_size = self._attributes.sizes[self._attribute]
        prefers = np.zeros((domain_size, domain_size), bool)
        for old_value, new_value in row.improving:
            prefers[new_value, old_value] = True
        if self._is_partial:
            return compute_transitive_closure(prefers)
        for pair in row.not_improving:
            prefers[pair] = True
        ranks = compute_linear_extension(prefers, np.arange(domain_size))
        return ranks[:, None] < ranks


def _iter_nearest_pairs(firsts: list[Codes], seconds: list[Codes]) -> Iterator[tuple[Codes, Codes]]:
    """Pair each context of the shorter list with the nearest of the other, which gives the shortest clause."""
    first_array = np.array(firsts[-_MAX_COMPARED_CONTEXTS:])
    second_array = np.array(seconds[-_MAX_COMPARED_CONTEXTS:])
    distances = (first_array[:, None] != second_array).sum(axis=2)
    if len(firsts) <= len(seconds):
        second_array = second_array[distances.argmin(axis=1)]
    else:
        first_array = first_array[distances.argmin(axis=0)]
    return zip(map(tuple, first_array.tolist()), map(tuple, second_array.tolist()))


def _find_shortest_paths(successors: dict[int, list[int]], start: int) -> dict[int, list[int]]:
    """Return a shortest non-empty path from `start` to each vertex that has one, by breadth-first search."""
    paths: dict[int, list[int]] = {}
    queue = [[start]]
    for path in queue:
        for successor in successors[path[-1]]:
            if successor not in paths:
                paths[successor] = [*path, successor]
                queue.append(paths[successor])
    return paths
