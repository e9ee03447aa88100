"""A complete acyclic net together with a utility that extends it, fitted to a sample.

An attribute's gaps are the utility lost from a CPT row's best value to its second, from its second to its third, and
so on. Every gap is the sum of all gaps of the attribute's children plus a positive slack. So an improving flip gains
more than the children can lose, whatever the slacks are, and margins are linear in the slacks.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from cpsolve.algorithms import graphs
from cpsolve.errors import LimitError
from cpsolve.model import ConditionalPreferenceTable, CPNet, Utility
from cpsolve.model.table import compute_cpt_row_indices
from cpsolve.runtime.deadline import Deadline
from cpsolve.utility.likelihood import ChoiceLikelihood, Likelihood, PairwiseLikelihood, fit_noise
from cpsolve.utility.optimizer import compute_map_estimate
from cpsolve.utility.priors import SlackPrior
from cpsolve.utility.sample import ComparisonSample
from cpsolve.utility.survey_design import SurveyDesign

MAX_GAPS_FOR_FULL_REFIT = 48  # With more, a changed CPT refits only the attributes that it affects.
MAX_SLACK_MULTIPLIER = 1e140  # Its square must still be a float.
MIN_RESET_SLACK_RATIO = 0.1  # New children shrink a slack to no less than this fraction of its scale.
ROUNDING_ALLOWANCE = 1e-9
INITIAL_NOISE = 0.02
INITIAL_ITERATIONS = 8
REFIT_ITERATIONS = 4
MAX_NOISE_ROUNDS = 4
MIN_ROUND_IMPROVEMENT_NATS = 0.1


class RankedCpt(NamedTuple):
    """A complete CPT: ascending parents, and ranks of shape (cpt_row_count, domain_size) with 0 for the best."""

    parents: tuple[int, ...]
    ranks: np.ndarray


@dataclass(frozen=True, eq=False)
class UtilityTerm:
    """One attribute's CPT, and its contribution to the margins.

    Attributes:
        parents: In ascending order.
        ranks: Shape (cpt_row_count, domain_size).
        coefficients: Shape (gap_count, sample_size). The coefficient of each gap in each margin. A numeric attribute
            has one gap, its slope, and a context attribute has none.
    """

    parents: tuple[int, ...]
    ranks: np.ndarray
    coefficients: np.ndarray

    @classmethod
    def from_cpt(cls, sample: ComparisonSample, attribute: int, cpt: RankedCpt) -> Self:
        """Evaluate the CPT of a finite attribute on a sample."""
        parent_sizes = [sample.attributes.sizes[parent] for parent in cpt.parents]
        cpt_rows = compute_cpt_row_indices(sample.codes.transpose(1, 2, 0), cpt.parents, parent_sizes)
        is_below_gap = cpt.ranks[cpt_rows, sample.codes[attribute]][:, None] > np.arange(cpt.ranks.max())[:, None]
        return cls(cpt.parents, cpt.ranks, np.subtract(is_below_gap[1], is_below_gap[0], dtype=np.int8))

    @property
    def gap_count(self) -> int:
        """The number of parameters."""
        return len(self.coefficients)


@dataclass(frozen=True, eq=False)
class UtilityFit:
    """An immutable state of the fit.

    Attributes:
        sample: The comparisons.
        likelihood: Their weights and noise rate.
        terms: The finite attributes, and then the numeric ones.
        blocks: For each term, its slice of `slacks` and `gaps`.
        prior: The prior of all slacks.
        slacks: Shape (gap_count,).
        gaps: Shape (gap_count,).
        margins: Shape (sample_size,).
        cost: The negative log posterior given the CPTs, in nats.
    """

    sample: ComparisonSample
    likelihood: PairwiseLikelihood
    terms: tuple[UtilityTerm, ...]
    blocks: tuple[slice, ...]
    prior: SlackPrior
    slacks: np.ndarray
    gaps: np.ndarray
    margins: np.ndarray
    cost: float = np.inf

    @classmethod
    def from_cpts(cls, sample: ComparisonSample, cpts: Sequence[RankedCpt], deadline: Deadline) -> UtilityFit:
        """Fit the slacks and the noise rate, given a CPT for each finite attribute.

        Raises:
            LimitError: If the net is too deep for floats.
        """
        terms = [UtilityTerm.from_cpt(sample, attribute, cpt) for attribute, cpt in enumerate(cpts)]
        terms += [UtilityTerm((), np.zeros((1, 1), int), gains[None]) for gains in sample.gains]
        gap_counts = np.array([term.gap_count for term in terms])
        blocks = tuple(slice(end - count, end) for count, end in zip(gap_counts.tolist(), gap_counts.cumsum().tolist()))
        # The jitter prevents ties between outcomes that the data do not distinguish.
        scales = np.random.default_rng(0).uniform(1, 1.001, gap_counts.sum()) / np.repeat(gap_counts, gap_counts)
        slacks = scales / np.repeat(_compute_slack_multipliers(terms), gap_counts)
        likelihood = PairwiseLikelihood(sample.weights, INITIAL_NOISE)
        gaps = np.zeros(len(scales))
        fit = cls(sample, likelihood, tuple(terms), blocks, SlackPrior(scales), slacks, gaps, np.zeros(len(sample)))
        return fit.refit_slacks(deadline, INITIAL_ITERATIONS).refit_noise(deadline)

    @classmethod
    def from_net(cls, sample: ComparisonSample, net: CPNet, deadline: Deadline) -> UtilityFit:
        """Fit the slacks and the noise rate of a complete acyclic net."""
        return cls.from_cpts(sample, [RankedCpt(cpt.parents, cpt.ranks) for cpt in net.tables], deadline)

    @cached_property
    def parents(self) -> list[tuple[int, ...]]:
        """The parents of each term."""
        return [term.parents for term in self.terms]

    @cached_property
    def edge_count(self) -> int:
        """The number of edges."""
        return sum(map(len, self.parents))

    @cached_property
    def children(self) -> list[list[int]]:
        """The children of each term."""
        return graphs.compute_children(self.parents)

    @cached_property
    def topological_order(self) -> list[int]:
        """The terms that have gaps, parents first."""
        order = graphs.sort_topologically(self.parents)
        assert order is not None
        return [attribute for attribute in order if self.terms[attribute].gap_count]

    @cached_property
    def ancestor_masks(self) -> list[int]:
        """For each term that has gaps, the bitset of itself and its ancestors."""
        return graphs.compute_ancestor_masks(self.parents, self.topological_order)

    def compute_margins_without(self, attribute: int) -> np.ndarray:
        """Return the margins from all terms but one."""
        return self.margins - self.gaps[self.blocks[attribute]] @ self.terms[attribute].coefficients

    def replace_cpts(self, cpts: Mapping[int, RankedCpt], deadline: Deadline, max_iterations: int = 3) -> UtilityFit:
        """Return the fit with other CPTs for some attributes, and with refitted slacks."""
        terms = list(self.terms)
        margins = self.margins
        for attribute, cpt in cpts.items():
            term = UtilityTerm.from_cpt(self.sample, attribute, cpt)
            margins = margins + self.gaps[self.blocks[attribute]] @ (term.coefficients - terms[attribute].coefficients)
            terms[attribute] = term
        fit = replace(self, terms=tuple(terms), margins=margins)
        if len(self.gaps) <= MAX_GAPS_FOR_FULL_REFIT:
            return fit.refit_slacks(deadline, max_iterations)
        former_parents = [parent for attribute in cpts for parent in self.parents[attribute]]
        return fit._refit_ancestors([*cpts, *former_parents], deadline, max_iterations)

    def refit_slacks(self, deadline: Deadline, max_iterations: int = REFIT_ITERATIONS) -> UtilityFit:
        """Return the fit with all slacks refitted."""
        return self._refit(self.topological_order, slice(None), self.likelihood, deadline, max_iterations)

    def refit_noise(self, deadline: Deadline, max_rounds: int = MAX_NOISE_ROUNDS) -> UtilityFit:
        """Return the fit with the noise rate and the slacks refitted alternately."""
        fit = self
        for _ in range(max_rounds):
            if deadline.passed:
                break
            previous_cost = fit.cost
            fit = replace(fit, likelihood=fit_noise(fit.likelihood, fit.margins)).refit_slacks(deadline)
            if 0 <= previous_cost - fit.cost < MIN_ROUND_IMPROVEMENT_NATS:
                break
        return fit

    def refit_to_choice_tasks(self, design: SurveyDesign, deadline: Deadline) -> UtilityFit:
        """Return the fit with the slacks of a multinomial logit, if `design` has choices among three or more."""
        if not (design.has_multi_pair_tasks and len(self.sample)):
            return self
        if design.pair_counts[design.is_choice_task].max(initial=0) <= 1:
            return self
        fit = self
        likelihood = ChoiceLikelihood.from_design(design, self.sample, self.likelihood.noise)
        for round_index in range(MAX_NOISE_ROUNDS):
            previous_noise = likelihood.noise
            likelihood = fit_noise(likelihood, fit.margins)
            if deadline.passed or (round_index and likelihood.noise == previous_noise):
                break
            fit = fit._refit(self.topological_order, slice(None), likelihood, deadline, REFIT_ITERATIONS)
        return fit

    def build_utility(self) -> Utility:
        """Return the utility in the form that is stored with a net."""
        gaps = self.gaps.copy()
        for attribute in reversed(self.topological_order):
            block = self.blocks[attribute]
            gaps[block] = self.slacks[block] + self._sum_child_gaps(attribute, gaps) * (1 + ROUNDING_ALLOWANCE)
        attributes = self.sample.attributes
        value_utilities = []
        for block, term in zip(self.blocks[: len(attributes)], self.terms):
            rank_utilities = np.concatenate([[0], -gaps[block].cumsum()])
            value_utilities.append(rank_utilities[term.ranks])
        slopes = gaps[len(gaps) - len(attributes.numeric) :] * attributes.signs / self.sample.units
        return Utility(tuple(value_utilities), slopes)

    def build_net(self) -> CPNet:
        """Return the net with its completion. No term may have a redundant parent."""
        sizes = self.sample.attributes.sizes
        cpts = []
        for term, domain_size in zip(self.terms, sizes):
            ranks = term.ranks.reshape(*(sizes[parent] for parent in term.parents), domain_size)
            cpts.append(ConditionalPreferenceTable.from_ranks(term.parents, ranks))
        return CPNet(self.sample.attributes, cpts, self.build_utility())

    def _refit_ancestors(self, attributes: Iterable[int], deadline: Deadline, max_iterations: int) -> UtilityFit:
        """Refit the slacks of `attributes` and their ancestors, on the comparisons that those affect."""
        ancestor_mask = 0
        for attribute in attributes:
            ancestor_mask |= self.ancestor_masks[attribute]
        free = [attribute for attribute in self.topological_order if ancestor_mask >> attribute & 1]
        is_affected = np.zeros(len(self.sample), bool)
        for attribute in free:
            is_affected |= self.terms[attribute].coefficients.any(axis=0)
        return self._refit(free, is_affected, self.likelihood.select_comparisons(is_affected), deadline, max_iterations)

    def _refit(
        self,
        free: list[int],
        selection: np.ndarray | slice,
        likelihood: Likelihood,
        deadline: Deadline,
        max_iterations: int,
    ) -> UtilityFit:
        """Refit the slacks of `free`, an ancestor-closed list in topological order.

        `selection` must cover the comparisons that those slacks affect, and `likelihood` is over that selection.
        """
        if not free:
            return replace(self, cost=0.0)
        free_blocks = [self.blocks[attribute] for attribute in free]
        gap_indices = np.array([index for block in free_blocks for index in range(block.start, block.stop)])
        design_matrix = np.concatenate([self.terms[attribute].coefficients for attribute in free])
        design_matrix = design_matrix[:, selection].astype(float, order="C")
        slacks, gaps = self._restore_feasibility(free)
        initial_margins = self.margins[selection] + (gaps - self.gaps)[gap_indices] @ design_matrix
        self._convert_to_slack_coefficients(free, design_matrix)
        offset = initial_margins - slacks[gap_indices] @ design_matrix
        prior = SlackPrior(self.prior.scales[gap_indices])
        estimate = compute_map_estimate(
            design_matrix, offset, slacks[gap_indices], likelihood, prior, max_iterations, deadline
        )
        slacks[gap_indices] = estimate.parameters
        margins = self.margins.copy()
        margins[selection] = estimate.margins
        for attribute, block in zip(reversed(free), reversed(free_blocks)):
            gaps[block] = slacks[block] + self._sum_child_gaps(attribute, gaps)
        cost = float(self.likelihood.compute_loss(margins)) + self.prior.compute_cost(slacks)
        return replace(self, slacks=slacks, gaps=gaps, margins=margins, cost=cost)

    def _sum_child_gaps(self, attribute: int, gaps: np.ndarray) -> float:
        """Return the maximum utility that the children can lose when `attribute` flips."""
        return sum(sum(gaps[self.blocks[child]].tolist()) for child in self.children[attribute])

    def _restore_feasibility(self, free: list[int]) -> tuple[np.ndarray, np.ndarray]:
        """Return slacks and gaps in which a gap changes only if it must grow to exceed those of new children."""
        slacks = self.slacks.copy()
        gaps = self.gaps.copy()
        min_slacks = np.minimum(slacks, MIN_RESET_SLACK_RATIO * self.prior.scales)
        for attribute in reversed(free):
            block = self.blocks[attribute]
            child_total = self._sum_child_gaps(attribute, gaps)
            slacks[block] = np.maximum(gaps[block] - child_total, min_slacks[block])
            gaps[block] = slacks[block] + child_total
        return slacks, gaps

    def _convert_to_slack_coefficients(self, free: list[int], design_matrix: np.ndarray) -> None:
        """Convert the coefficients of gaps to those of slacks in place: a slack also adds to every ancestor's gaps."""
        totals: dict[int, np.ndarray] = {}
        start = 0
        for attribute in free:
            coefficients = design_matrix[start : start + self.terms[attribute].gap_count]
            start += len(coefficients)
            for parent in self.parents[attribute]:
                if parent in totals:
                    coefficients += totals[parent]
            totals[attribute] = coefficients[0] if len(coefficients) == 1 else coefficients.sum(axis=0)


def _compute_slack_multipliers(terms: Sequence[UtilityTerm]) -> list[float]:
    """Return, for each term, the derivative of the sum of all gaps with respect to one of its slacks."""
    multipliers = [1.0] * len(terms)
    for attribute in graphs.sort_topologically([term.parents for term in terms]) or ():
        parents = terms[attribute].parents
        multipliers[attribute] += sum(multipliers[parent] * terms[parent].gap_count for parent in parents)
    if max(multipliers) > MAX_SLACK_MULTIPLIER:
        raise LimitError(
            f"the net is too deep for a completion: its utilities would span a ratio above {MAX_SLACK_MULTIPLIER:.0e}"
        )
    return multipliers
