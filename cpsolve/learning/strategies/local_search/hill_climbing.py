"""Hill climbing over the complete nets of a hypothesis class, each with a fitted utility."""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress

import numpy as np

from cpsolve.algorithms.arrays import compute_ranks
from cpsolve.errors import LimitError
from cpsolve.learning.strategies.local_search.cpt_neighborhood import CptNeighborhood
from cpsolve.learning.strategies.local_search.initialization import iter_top_down_cpts
from cpsolve.model import HypothesisClass
from cpsolve.model.table import require_cpt_within_limits
from cpsolve.runtime.deadline import Deadline
from cpsolve.utility.cpt_scoring import CptScorer
from cpsolve.utility.description_length import DescriptionLength
from cpsolve.utility.logit import fit_part_worths
from cpsolve.utility.parameters import RankedCpt, UtilityFit
from cpsolve.utility.sample import ComparisonSample

REFIT_ALLOWANCE_NATS = 2.0  # A CPT that scores this much worse than the current one may still win after a refit.
MIN_PASS_IMPROVEMENT_NATS = 0.5
MIN_RELATIVE_PASS_IMPROVEMENT = 0.002
NOISE_ROUNDS_PER_PASS = 2
MAX_PERTURBED_NEIGHBORS = 3
MAX_LOG_UTILITY_RANGE = 2.5
# Over the square root of the observation count, this is about the least range at which an edge pays for itself.
DETECTABLE_UTILITY_RANGE = 16.0
MAX_WEAK_UTILITY_RANGE = 3.0  # Wider gaps are seldom widened much further.
TOP_DOWN_TIME_FRACTION = 0.3


class HillClimbSearch:
    """Minimizes a description length by changing one CPT at a time.

    Args:
        hypothesis_class: Every fit that the search returns has its net in this class.
        score: The objective.
        deadline: After it, methods return their best fit so far.
        seed: Seeds `rng`, the only source of randomness.
    """

    def __init__(
        self, hypothesis_class: HypothesisClass, score: DescriptionLength, deadline: Deadline, seed: int
    ) -> None:
        self.hypothesis_class = hypothesis_class
        self.attributes = hypothesis_class.attributes
        self.score = score
        self.deadline = deadline
        self.rng = np.random.default_rng(seed)
        self.neighborhood = CptNeighborhood(hypothesis_class, score, self.rng)

    def select_best(self, *fits: UtilityFit) -> UtilityFit:
        """Return the first fit of least description length."""
        return min(fits, key=self.score.compute_total_length)

    def initialize_from_logit(self, sample: ComparisonSample) -> UtilityFit:
        """Fit the net that has a conditional logit's orders, and no edges but the required ones."""
        sizes = self.attributes.sizes
        cpts = [RankedCpt((), np.zeros((1, size), np.intp)) for size in sizes]
        part_worths = fit_part_worths(sample, self.deadline)
        for attribute in self.attributes.flippable:
            parents = self.neighborhood.required_parents[attribute]
            parent_sizes = [sizes[parent] for parent in parents]
            require_cpt_within_limits(self.attributes.names[attribute], parent_sizes, sizes[attribute])
            ranks = np.tile(compute_ranks(part_worths[attribute]), (math.prod(parent_sizes), 1))
            cpts[attribute] = self.neighborhood.normalize_cpt(attribute, RankedCpt(parents, ranks))
        return UtilityFit.from_cpts(sample, cpts, self.deadline)

    def initialize_greedily(self, fit: UtilityFit) -> UtilityFit:
        """Return `fit` with the top-down CPTs that the class admits, if that improves the score."""
        cpts = [RankedCpt(term.parents, term.ranks) for term in fit.terms[: len(self.attributes)]]
        deadline = self.deadline.take_fraction(TOP_DOWN_TIME_FRACTION)
        for attribute, cpt in iter_top_down_cpts(fit.sample, self.hypothesis_class, deadline):
            if self.neighborhood.required_parents[attribute]:
                continue
            candidate = cpts.copy()
            candidate[attribute] = self.neighborhood.normalize_cpt(attribute, cpt)
            if self.hypothesis_class.admits_graph([parents for parents, _ in candidate]):
                cpts = candidate
        if sum(len(parents) for parents, _ in cpts) > fit.edge_count:
            with suppress(LimitError):  # The top-down net may be too deep for floats.
                return self.select_best(fit, UtilityFit.from_cpts(fit.sample, cpts, self.deadline))
        return fit

    def iter_passes(self, fit: UtilityFit) -> Iterator[UtilityFit]:
        """Yield the fit after each pass over the attributes, until a pass improves the score negligibly."""
        while not self.deadline.passed:
            previous_length = self.score.compute_total_length(fit)
            fit = self.run_pass(fit)
            yield fit
            min_improvement = MIN_PASS_IMPROVEMENT_NATS + MIN_RELATIVE_PASS_IMPROVEMENT * abs(previous_length)
            if self.score.compute_total_length(fit) > previous_length - min_improvement:
                return

    def find_local_optimum(self, fit: UtilityFit) -> UtilityFit:
        """Return the best fit of `iter_passes`, or `fit` itself."""
        return self.select_best(fit, *self.iter_passes(fit))

    def run_pass(self, fit: UtilityFit) -> UtilityFit:
        """Try to improve each CPT once, in random order, and then refit the noise rate."""
        fit = self._improve_cpts(fit, self.rng.permutation(self.attributes.flippable).tolist())
        return fit.refit_noise(self.deadline, NOISE_ROUNDS_PER_PASS)

    def add_weak_edges(self, fit: UtilityFit) -> UtilityFit:
        """Try to improve each CPT once, with its gaps widened only to the limit of detection.

        The wide gaps of `run_pass` favor large parent sets, which hide a weak dependence on a single parent.
        """
        for attribute in self.attributes.flippable:
            observation_count = fit.sample.weights[fit.sample.differing_indices[attribute]].sum()
            is_weak = fit.gaps[fit.blocks[attribute]].sum() < MAX_WEAK_UTILITY_RANGE
            if is_weak and observation_count >= 1 and not self.deadline.passed:
                utility_range = DETECTABLE_UTILITY_RANGE / math.sqrt(observation_count)
                fit = self._improve_cpt(CptScorer(fit, attribute, utility_range))
        return fit

    def perturb_solution(self, fit: UtilityFit) -> UtilityFit:
        """Remove the edges into a few related attributes, and optimize their CPTs again.

        This can reverse an edge, which no change to a single CPT can.
        """
        center = self._draw_attribute()
        neighbors = [other for other in (*fit.parents[center], *fit.children[center]) if fit.terms[other].gap_count]
        shuffled_neighbors = self.rng.permutation(neighbors).tolist()
        neighbor_count = self.rng.integers(1, MAX_PERTURBED_NEIGHBORS + 1)
        group = list(dict.fromkeys([*shuffled_neighbors[:neighbor_count], center, self._draw_attribute()]))
        reset_cpts = {}
        for attribute in group:
            cpt = self._build_scorer(fit, attribute).find_best_cpt(self.neighborhood.required_parents[attribute])
            reset_cpts[attribute] = self.neighborhood.normalize_cpt(attribute, cpt)
        fit = fit.replace_cpts(reset_cpts, self.deadline)
        group = self.rng.permutation(group).tolist()
        return self._improve_cpts(fit, group + group[:-1])

    def _draw_attribute(self) -> int:
        flippable = self.attributes.flippable
        return flippable[self.rng.integers(len(flippable))]

    def _build_scorer(self, fit: UtilityFit, attribute: int) -> CptScorer:
        # The range is random, since a wrong CPT makes an attribute's gaps too small by an unknown factor.
        return CptScorer(fit, attribute, math.exp(self.rng.uniform(0, MAX_LOG_UTILITY_RANGE)))

    def _improve_cpts(self, fit: UtilityFit, attributes: Iterable[int]) -> UtilityFit:
        for attribute in attributes:
            if self.deadline.passed:
                break
            if len(fit.sample.differing_indices[attribute]):
                fit = self._improve_cpt(self._build_scorer(fit, attribute))
        return fit

    def _improve_cpt(self, scorer: CptScorer) -> UtilityFit:
        """Refit with the best-scoring other CPT, and accept it if the description length decreases."""
        fit = scorer.fit
        attribute = scorer.attribute

        def add_model_length(loss: float, parents: tuple[int, ...]) -> float:
            return loss + self.score.compute_local_length(fit, attribute, parents)

        current = fit.terms[attribute]
        candidates = self.neighborhood.list_candidates(scorer)
        scored_cpts = [(add_model_length(loss, cpt.parents), cpt) for loss, cpt in candidates]
        max_length = add_model_length(scorer.compute_current_loss(), current.parents) + REFIT_ALLOWANCE_NATS
        for length, raw_cpt in sorted(scored_cpts, key=lambda scored_cpt: scored_cpt[0]):
            if length > max_length:
                break
            cpt = self.neighborhood.normalize_cpt(attribute, raw_cpt)
            if cpt.parents == current.parents and np.array_equal(cpt.ranks, current.ranks):
                continue
            candidate = fit.replace_cpts({attribute: cpt}, self.deadline)
            is_shorter = add_model_length(candidate.cost, cpt.parents) < add_model_length(fit.cost, current.parents)
            return candidate if is_shorter else fit
        return fit
