"""The moves of hill climbing: other CPTs for one attribute that keep the net in its hypothesis class."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from cpsolve.algorithms.arrays import drop_constant_axes
from cpsolve.learning.strategies.local_search.binary_cpts import (
    can_enumerate_binary_cpts,
    decode_binary_cpt,
    enumerate_binary_cpts,
)
from cpsolve.model import HypothesisClass, Structure
from cpsolve.utility.cpt_scoring import CptCandidate, CptScorer
from cpsolve.utility.description_length import DescriptionLength
from cpsolve.utility.parameters import RankedCpt, UtilityFit

MAX_NEW_PARENT_SETS = 6  # In one neighborhood.
MAX_SCREENED_PARENT_SETS = 60
MAX_SEARCHED_PARENTS = 6  # Applies where the class allows more, unless they are required.


class CptNeighborhood:
    """Generates candidate CPTs.

    Args:
        hypothesis_class: Constrains the graph.
        score: Ranks parent sets of different sizes during screening.
        rng: Randomizes the screening.
    """

    def __init__(self, hypothesis_class: HypothesisClass, score: DescriptionLength, rng: np.random.Generator) -> None:
        self.hypothesis_class = hypothesis_class
        self.required_parents = hypothesis_class.list_required_parents()
        self._score = score
        self._rng = rng
        self._domain_sizes = np.array(hypothesis_class.attributes.sizes)
        self._is_edge_allowed = hypothesis_class.compute_allowed_edges()

    @property
    def has_complete_net(self) -> bool:
        """Whether the class contains a complete net."""
        hypothesis_class = self.hypothesis_class
        max_tables = hypothesis_class.max_tables
        if max_tables is not None and max_tables < len(hypothesis_class.attributes.flippable):
            return False
        if not all(self._is_edge_allowed[edge] for edge in hypothesis_class.required_edges):
            return False
        return hypothesis_class.admits_graph(self.required_parents)

    def list_candidates(self, scorer: CptScorer) -> list[CptCandidate]:
        """Return CPTs on the current parents, on subsets of them, and on the best-scoring other parent sets."""
        current = scorer.fit.parents[scorer.attribute]
        required = self.required_parents[scorer.attribute]
        optional = [parent for parent in current if parent not in required]
        parent_sets = [current, required]
        parent_sets += [tuple(parent for parent in current if parent != removed) for removed in optional]
        # A new set is a base plus one or two parents. Where more than two fit, the base keeps some current parents.
        free_slots = self._count_parent_slots(scorer.fit, scorer.attribute) - len(required)
        retained_count = int(self._rng.integers(min(len(optional), free_slots - 2) + 1)) if free_slots > 2 else 0
        base = (*required, *self._rng.permutation(optional).tolist()[:retained_count])
        pool = self._find_eligible_parents(scorer, base) if free_slots > 0 else np.zeros(0)
        binary_candidates = []
        if len(pool) and not base and can_enumerate_binary_cpts(scorer, pool):
            losses, cpt_indices = enumerate_binary_cpts(scorer, pool)
            for pair, parents in self._iter_best_pairs(scorer, base, pool, losses, free_slots):
                ranks = decode_binary_cpt(cpt_indices[pair], len(parents))
                binary_candidates.append(CptCandidate(losses[pair], RankedCpt(parents, ranks)))
        elif len(pool):
            pool, gains = scorer.estimate_pair_gains(base, pool, self._rng)
            parent_sets += [parents for _, parents in self._iter_best_pairs(scorer, base, pool, -gains, free_slots)]
        return [*scorer.iter_candidates(list(dict.fromkeys(parent_sets))), *binary_candidates]

    def normalize_cpt(self, attribute: int, cpt: RankedCpt) -> RankedCpt:
        """Remove redundant parents. If a required parent is redundant, change one row so that it is not."""
        domain_size = cpt.ranks.shape[1]
        ranks = cpt.ranks.reshape(*self._domain_sizes[list(cpt.parents)], domain_size)
        pruned_ranks, relevant_axes = drop_constant_axes(ranks, len(cpt.parents))
        relevant_parents = tuple(cpt.parents[axis] for axis in relevant_axes)
        parents = tuple(sorted({*relevant_parents, *self.required_parents[attribute]}))
        if parents == relevant_parents:
            return RankedCpt(parents, pruned_ranks.reshape(-1, domain_size))
        redundant_axes = tuple(axis for axis, parent in enumerate(parents) if parent not in relevant_parents)
        shape = (*self._domain_sizes[list(parents)], domain_size)
        rows = np.broadcast_to(np.expand_dims(pruned_ranks, redundant_axes), shape).copy().reshape(-1, domain_size)
        changed_row = rows[self._rng.integers(len(rows))]
        two_worst_values = changed_row.argsort()[-2:]
        changed_row[two_worst_values] = changed_row[two_worst_values[::-1]]
        return RankedCpt(parents, rows)

    def _count_parent_slots(self, fit: UtilityFit, attribute: int) -> int:
        """Return the maximum parent count of `attribute`, given the other CPTs."""
        max_parents = min(self.hypothesis_class.parent_bound, MAX_SEARCHED_PARENTS)
        max_edges = self.hypothesis_class.max_edges
        if max_edges is None:
            return max_parents
        return min(max_parents, max_edges - fit.edge_count + len(fit.parents[attribute]))

    def _find_eligible_parents(self, scorer: CptScorer, base: tuple[int, ...]) -> np.ndarray:
        """Return the attributes that could each be added to the parents `base`."""
        fit = scorer.fit
        child = scorer.attribute
        attribute_count = len(self._domain_sizes)
        row_counts = self._domain_sizes * math.prod(scorer.domain_sizes[parent] for parent in base)
        is_eligible = self._is_edge_allowed[:, child] & (row_counts <= scorer.max_cpt_rows)
        is_eligible[list(base)] = False
        if fit.children[child]:
            descendants = [other for other in fit.topological_order if fit.ancestor_masks[other] >> child & 1]
            is_eligible[descendants] = False
        max_children = self.hypothesis_class.child_bound
        if max_children < attribute_count - 1:
            is_eligible &= [
                len(fit.children[parent]) < max_children or parent in fit.parents[child]
                for parent in range(attribute_count)
            ]
        return np.flatnonzero(is_eligible)

    def _iter_best_pairs(
        self, scorer: CptScorer, base: tuple[int, ...], pool: np.ndarray, losses: np.ndarray, free_slots: int
    ) -> Iterator[tuple[tuple[int, int], tuple[int, ...]]]:
        """Yield the best admissible indices into `losses`, of shape (pool_size, pool_size), with their parent sets."""
        pool_sizes = self._domain_sizes[pool]
        row_counts = np.outer(pool_sizes, pool_sizes)
        np.fill_diagonal(row_counts, pool_sizes)
        row_counts *= math.prod(scorer.domain_sizes[parent] for parent in base)
        added_counts = 2 - np.eye(len(pool))
        row_length = self._score.cpt_row_lengths[scorer.attribute]
        lengths = losses + row_counts * row_length + added_counts * self._score.edge_length
        first, second = np.nonzero(np.triu((row_counts <= scorer.max_cpt_rows) & (added_counts <= free_slots)))
        lengths = lengths[first, second]
        best = np.argpartition(lengths, min(MAX_SCREENED_PARENT_SETS, len(lengths) - 1))[:MAX_SCREENED_PARENT_SETS]
        best = best[lengths[best].argsort(kind="stable")]
        pairs = zip(first[best].tolist(), second[best].tolist())
        screened = ((pair, tuple(sorted({*base, *pool.take(pair).tolist()}))) for pair in pairs)
        admissible = ((pair, parents) for pair, parents in screened if self._admits_parents(scorer, parents))
        return itertools.islice(admissible, MAX_NEW_PARENT_SETS)

    def _admits_parents(self, scorer: CptScorer, parents: tuple[int, ...]) -> bool:
        """Check the two structures that restrict more than degrees and directed cycles, which hold already."""
        if self.hypothesis_class.structure not in (Structure.POLYTREE, Structure.SINGLY_CONNECTED):
            return True
        parent_sets = scorer.fit.parents[: len(self._domain_sizes)]
        parent_sets[scorer.attribute] = parents
        return self.hypothesis_class.admits_graph(parent_sets)
