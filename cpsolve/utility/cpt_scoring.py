"""Candidate CPTs for one attribute, given the other terms of a fit.

Each comparison in which the attribute differs votes for its better value, with the log-likelihood that depends on the
attribute there. One matrix product counts the votes for every pair of parents; the best few parent sets then get CPTs
and an exact loss.
"""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cpsolve.algorithms.arrays import compute_ranks
from cpsolve.algorithms.linear_ordering import improve_ranks_by_insertion
from cpsolve.model.table import compute_cpt_row_indices
from cpsolve.utility.parameters import RankedCpt, UtilityFit

MAX_PAIR_MULTIPLICATIONS = 3e8  # In one count over pairs of parents.
MAX_PAIRED_VALUES = 200
MAX_INSERTION_DOMAIN_SIZE = 24  # Larger domains are ordered by rating alone.
MAX_CPT_CELLS = 2**20
MIN_CPT_ROW_LIMIT = 4  # A CPT may have this many rows more than there are observations.
POOLED_VOTE_FRACTION = 1e-3
RATING_ITERATIONS = 6
RATING_SHRINKAGE = 0.1


class CptCandidate(NamedTuple):
    """A CPT, and the loss that it gives while all gaps are held fixed."""

    loss: float
    cpt: RankedCpt


class CptScorer:
    """Scores CPTs for one attribute.

    Args:
        fit: Supplies the other terms.
        attribute: A flippable attribute.
        min_utility_range: The attribute's gaps are widened to at least this sum, so that its votes are not negligible.
    """

    def __init__(self, fit: UtilityFit, attribute: int, min_utility_range: float) -> None:
        self.fit = fit
        self.attribute = attribute
        self.domain_sizes = fit.sample.attributes.sizes
        self.domain_size = self.domain_sizes[attribute]
        self._voter_indices = fit.sample.differing_indices[attribute]
        # Shape (2, voter_count): the better and the worse value.
        self._voted_values = fit.sample.codes[attribute].take(self._voter_indices, axis=1).astype(np.intp)
        observation_count = fit.sample.weights[self._voter_indices].sum()
        self.max_cpt_rows = min(MAX_CPT_CELLS // self.domain_size**2, MIN_CPT_ROW_LIMIT + observation_count)
        self.other_margins = fit.compute_margins_without(attribute)
        gaps = fit.gaps[fit.blocks[attribute]]
        self.gaps = gaps + max(0, min_utility_range - gaps.sum()) / len(gaps)
        mean_value_distance = self.gaps.sum() * (self.domain_size + 1) / (3 * self.domain_size - 3)
        shifts = np.array([[mean_value_distance], [-mean_value_distance]])
        if_correct, if_wrong = fit.likelihood.compute_probabilities(self.other_margins[self._voter_indices] + shifts)
        self._votes = fit.likelihood.weights[self._voter_indices] * np.log(if_correct / if_wrong) / 4

    def compute_current_loss(self) -> float:
        """Return the loss of the attribute's current CPT, with the widened gaps."""
        margins = self.other_margins + self.gaps @ self.fit.terms[self.attribute].coefficients
        return float(self.fit.likelihood.compute_loss(margins))

    def find_best_cpt(self, parents: tuple[int, ...]) -> RankedCpt:
        """Return the candidate of least loss for one parent set."""
        return min(self.iter_candidates([parents]), key=lambda candidate: candidate.loss).cpt

    def iter_candidates(self, parent_sets: Sequence[tuple[int, ...]]) -> Iterator[CptCandidate]:
        """Yield one or two CPTs for each parent set, with the orders that the votes favor."""
        row_counts = [math.prod(self.domain_sizes[parent] for parent in parents) for parents in parent_sets]
        row_starts = np.cumsum([0, *row_counts])
        # A CPT can change the margin only of a comparison in which the attribute or a parent differs.
        involved = sorted({self.attribute}.union(*parent_sets))
        codes = self.fit.sample.codes[involved]
        is_affected = (codes[:, 0] != codes[:, 1]).any(axis=0)
        outcomes = codes.compress(is_affected, axis=2).transpose(1, 2, 0)
        # Shape (parent_set_count, 2, affected_count). The rows of all CPTs are numbered consecutively.
        cpt_rows = np.empty((len(parent_sets), *outcomes.shape[:2]), np.intp)
        for index, parents in enumerate(parent_sets):
            columns = [involved.index(parent) for parent in parents]
            parent_sizes = [self.domain_sizes[parent] for parent in parents]
            cpt_rows[index] = row_starts[index] + compute_cpt_row_indices(outcomes, columns, parent_sizes)
        values = outcomes[..., involved.index(self.attribute)]
        cells = cpt_rows * self.domain_size + values
        rank_penalties = np.concatenate([[0], self.gaps.cumsum()])
        likelihood = self.fit.likelihood.select_comparisons(is_affected)
        other_margins = self.other_margins[is_affected]
        fixed_loss = self.fit.likelihood.select_comparisons(~is_affected).compute_loss(self.other_margins[~is_affected])
        wins = self._count_wins(cpt_rows.compress(values[0] != values[1], axis=2), row_counts)
        for ranks in _iter_rankings(wins):
            penalties = rank_penalties.take(ranks).take(cells)
            losses = fixed_loss + likelihood.compute_loss(other_margins + penalties[:, 1] - penalties[:, 0])
            for loss, parents, start, end in zip(losses.tolist(), parent_sets, row_starts, row_starts[1:]):
                yield CptCandidate(loss, RankedCpt(parents, ranks[start:end]))

    def estimate_pair_gains(
        self, base_parents: tuple[int, ...], pool: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Count the votes that a CPT wins with `base_parents` and one or two more parents from `pool`.

        Returns:
            The part of `pool` that fits the work limits, and a square matrix over it. The diagonal is for one parent.
        """
        signed_votes = self._split_votes(base_parents)
        vote_share = 1 if self.domain_size == 2 else 0.5
        pool_sizes = np.array(self.domain_sizes)[pool]
        indicators, starts = self._encode_one_hot(pool, pool_sizes)
        max_values = min(MAX_PAIRED_VALUES, math.sqrt(MAX_PAIR_MULTIPLICATIONS / signed_votes.size))
        if len(indicators) > max_values:
            single_gains = np.add.reduceat(np.abs(indicators @ signed_votes.T).sum(axis=1), starts) * vote_share
            # Two parents may matter only together, so the screening is randomized.
            is_current_parent = np.isin(pool, self.fit.parents[self.attribute])
            bonuses = single_gains.std() * rng.random(len(pool)) + is_current_parent * single_gains.max()
            order = np.argsort(-single_gains - bonuses)
            retained_count = max(1, (pool_sizes[order].cumsum() <= max_values).sum())
            retained = np.sort(order[:retained_count])
            pool = pool[retained]
            if retained_count == 1:
                return pool, single_gains[retained, None]
            indicators, starts = self._encode_one_hot(pool, pool_sizes[retained])
        value_pair_gains = sum(np.abs((indicators * votes) @ indicators.T) for votes in signed_votes)
        return pool, np.add.reduceat(np.add.reduceat(value_pair_gains, starts), starts, axis=1) * vote_share

    @cached_property
    def _voter_codes(self) -> np.ndarray:
        """Shape (attribute_count, 2, voter_count)."""
        return self.fit.sample.codes.take(self._voter_indices, axis=2)

    def _split_votes(self, parents: tuple[int, ...]) -> np.ndarray:
        """Return the votes for and against each (CPT row, value), with a column for each (side, voter)."""
        voter_count = len(self._voter_indices)
        parent_sizes = [self.domain_sizes[parent] for parent in parents]
        cpt_rows = compute_cpt_row_indices(self._voter_codes.transpose(1, 2, 0), parents, parent_sizes)
        signed_votes = np.zeros((math.prod(parent_sizes), self.domain_size, 2, voter_count), np.float32)
        sides = np.arange(2)[:, None]
        voters = np.arange(voter_count)
        signed_votes[cpt_rows, self._voted_values[0], sides, voters] = self._votes
        signed_votes[cpt_rows, self._voted_values[1], sides, voters] = -self._votes
        # The votes on the second of two values are the negation of those on the first.
        value_count = 1 if self.domain_size == 2 else self.domain_size
        return signed_votes[:, :value_count].reshape(-1, 2 * voter_count)

    def _encode_one_hot(self, pool: np.ndarray, pool_sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return indicators of shape (pool_value_count, 2 * voter_count), and each attribute's first row in them."""
        starts = pool_sizes.cumsum() - pool_sizes
        values = (np.arange(pool_sizes.sum()) - starts.repeat(pool_sizes)).astype(self.fit.sample.codes.dtype)
        codes = self._voter_codes[pool.repeat(pool_sizes)].reshape(len(values), -1)
        return (codes == values[:, None]).astype(np.float32), starts

    def _count_wins(self, cpt_rows: np.ndarray, row_counts: list[int]) -> np.ndarray:
        """Sum the votes by (CPT row, winner, loser). `cpt_rows` has shape (parent_set_count, 2, voter_count)."""
        size = self.domain_size
        cells = (cpt_rows * size + self._voted_values[0]) * size + self._voted_values[1]
        votes = np.tile(self._votes, 2 * len(row_counts))
        wins = np.bincount(cells.ravel(), votes, sum(row_counts) * size**2).reshape(-1, size, size)
        # A CPT row with few votes tends to the order over all rows.
        pooled_wins = wins[: row_counts[0]].sum(axis=0)
        return wins + POOLED_VOTE_FRACTION * pooled_wins / np.repeat(row_counts, row_counts)[:, None, None]


def _iter_rankings(wins: np.ndarray) -> Iterator[np.ndarray]:
    """Yield ranks for each `wins[cpt_row, winner, loser]`: by rating, which suits noise, and by fewest violations."""
    net_wins = wins - wins.swapaxes(1, 2)
    domain_size = wins.shape[1]
    if domain_size == 2:
        is_second_better = net_wins[:, 0, 1:] < 0
        yield (is_second_better ^ [False, True]).astype(np.intp)
        return
    ranks = compute_ranks(_compute_massey_ratings(wins, net_wins))
    yield ranks
    if domain_size <= MAX_INSERTION_DOMAIN_SIZE:
        yield improve_ranks_by_insertion(net_wins, ranks)


def _compute_massey_ratings(wins: np.ndarray, net_wins: np.ndarray) -> np.ndarray:
    """Approximate the least-squares ratings, of shape (cpt_row_count, domain_size), by damped Jacobi iteration."""
    pair_totals = wins + wins.swapaxes(1, 2)
    value_totals = pair_totals.sum(axis=2)
    value_totals += RATING_SHRINKAGE * value_totals.mean(axis=1, keepdims=True) + 1e-300
    value_net_wins = net_wins.sum(axis=2)
    ratings = np.zeros(value_totals.shape)
    for _ in range(RATING_ITERATIONS):
        opponent_ratings = (pair_totals @ ratings[..., None])[..., 0]
        ratings = (ratings + (value_net_wins + opponent_ratings) / value_totals) / 2
    return ratings
