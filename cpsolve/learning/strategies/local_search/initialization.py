"""Greedy top-down construction of an initial net, from its most important attribute to its least.

An edge has nearly the same likelihood in both directions, so hill climbing can reverse a whole deep net. Here the next
attribute is always the one whose best CPT, on parents that are already placed, best predicts its open comparisons:
those in which it differs and no placed attribute does.
"""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from cpsolve.algorithms.arrays import compute_ranks
from cpsolve.model import HypothesisClass
from cpsolve.model.table import compute_cpt_row_indices
from cpsolve.runtime.deadline import Deadline
from cpsolve.utility.cpt_scoring import MAX_CPT_CELLS
from cpsolve.utility.description_length import DescriptionLength
from cpsolve.utility.parameters import RankedCpt
from cpsolve.utility.sample import ComparisonSample

MAX_TRIED_PARENT_PAIRS = 20_000
MAX_TOP_DOWN_ATTRIBUTES = 300  # The work is quadratic in the attribute count.


class _GreedyCpt(NamedTuple):
    """A CPT, the nats that it saves on the open comparisons net of its own length, and their total weight."""

    cpt: RankedCpt
    gain: float
    total_weight: float

    @property
    def gain_per_observation(self) -> float:
        return self.gain / (self.total_weight + 1)


def iter_top_down_cpts(
    sample: ComparisonSample, hypothesis_class: HypothesisClass, deadline: Deadline
) -> Iterator[tuple[int, RankedCpt]]:
    """Yield the attributes that need parents, each with a CPT on at most two. Together they form no cycle."""
    attributes = sample.attributes
    max_parents = hypothesis_class.parent_bound
    if not max_parents or not 0 < len(attributes.flippable) <= MAX_TOP_DOWN_ATTRIBUTES:
        return
    is_edge_allowed = hypothesis_class.compute_allowed_edges()
    score = DescriptionLength(attributes)
    # The unplaced attributes, each with its best parents so far.
    best_parents: dict[int, tuple[int, ...]] = dict.fromkeys(attributes.flippable, ())
    newly_placed = [attribute for attribute in range(len(attributes)) if attribute not in best_parents]
    placed = newly_placed.copy()
    is_open = np.ones(len(sample), bool)
    # Two parents may matter only together, so a new one is also paired with this many of the latest.
    partner_count = 2 * MAX_TRIED_PARENT_PAIRS // len(attributes) ** 2 + 1
    while best_parents:
        candidates = {}
        for attribute, current_parents in best_parents.items():
            if deadline.passed:
                return
            differing_indices = sample.differing_indices[attribute]
            open_indices = differing_indices[is_open[differing_indices]]
            parent_sets = [(), current_parents]
            if len(open_indices):
                partners = (*current_parents, *placed[-partner_count:])
                pairs = {tuple(sorted({parent, partner})) for parent in newly_placed for partner in (parent, *partners)}
                parent_sets += [
                    parents
                    for parents in pairs
                    if len(parents) <= max_parents and all(is_edge_allowed[parent, attribute] for parent in parents)
                ]
            greedy_cpts = _iter_greedy_cpts(sample, score, attribute, open_indices, dict.fromkeys(parent_sets))
            candidates[attribute] = max(greedy_cpts, key=lambda candidate: candidate.gain)
        selected = max(candidates, key=lambda attribute: candidates[attribute].gain_per_observation)
        cpt = candidates.pop(selected).cpt
        if cpt.parents:
            yield selected, cpt
        best_parents = {attribute: candidate.cpt.parents for attribute, candidate in candidates.items()}
        newly_placed = [selected]
        placed.append(selected)
        is_open[sample.differing_indices[selected]] = False


def _iter_greedy_cpts(
    sample: ComparisonSample,
    score: DescriptionLength,
    attribute: int,
    open_indices: np.ndarray,
    parent_sets: Iterable[tuple[int, ...]],
) -> Iterator[_GreedyCpt]:
    """Yield a CPT for each affordable parent set, with each row ordered by net wins (Borda count)."""
    sizes = sample.attributes.sizes
    domain_size = sizes[attribute]
    weights = sample.weights[open_indices]
    total_weight = float(weights.sum())
    outcomes = sample.codes[:, 0, open_indices].T
    better_values, worse_values = sample.codes[attribute][:, open_indices].astype(np.intp)
    for parents in parent_sets:
        parent_sizes = [sizes[parent] for parent in parents]
        cell_count = math.prod(parent_sizes) * domain_size
        cpt_length = score.cpt_row_lengths[attribute] + score.compute_cpt_length(attribute, parents)
        if parents and (cpt_length > total_weight or cell_count * domain_size > MAX_CPT_CELLS):
            continue
        row_starts = compute_cpt_row_indices(outcomes, parents, parent_sizes) * domain_size
        better_cells = row_starts + better_values
        worse_cells = row_starts + worse_values
        net_wins = np.bincount(better_cells, weights, cell_count) - np.bincount(worse_cells, weights, cell_count)
        ranks = compute_ranks(net_wins.reshape(-1, domain_size))
        correct_weight = float(weights @ (ranks.take(better_cells) < ranks.take(worse_cells)))
        accuracy = (correct_weight + 1) / (total_weight + 2)
        # The log-likelihood ratio against a fair coin.
        gain = correct_weight * math.log(2 * accuracy) + (total_weight - correct_weight) * math.log(2 - 2 * accuracy)
        yield _GreedyCpt(RankedCpt(parents, ranks), gain - cpt_length, total_weight)
