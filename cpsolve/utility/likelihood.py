"""Likelihoods of comparisons given their margins: the utility of the better outcome minus that of the worse.

Both are logits with a lapse rate: a fraction `2 * noise` of the answers is uniformly random, so that a fraction
`noise` of the pairs is reversed whatever the margin. Without it, one error on an important attribute would outweigh
hundreds of correct comparisons.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol, Self

import numpy as np

from cpsolve.utility.sample import ComparisonSample
from cpsolve.utility.survey_design import SurveyDesign

MIN_NOISE = 1e-3
MAX_NOISE = 0.4
NOISE_STEP_FACTORS = np.array([1, 0.5, 0.8, 1.25, 2, 4])


class QuadraticModel(NamedTuple):
    """The second-order approximation of a loss in the parameters.

    Attributes:
        negative_gradient: Shape (parameter_count,).
        hessian_factor: Shape (parameter_count, column_count). Times its transpose, it is the Gauss-Newton Hessian.
    """

    negative_gradient: np.ndarray
    hessian_factor: np.ndarray


class Likelihood(Protocol):
    """A negative log-likelihood as a function of margins of shape (sample_size,)."""

    @property
    def noise(self) -> float:
        """Half the lapse rate."""

    def replace_noise(self, noise: float) -> Self:
        """Return the same likelihood with another noise rate."""

    def compute_loss(self, margins: np.ndarray) -> np.ndarray:
        """Return the negative log-likelihood in nats."""

    def compute_losses_by_noise(self, margins: np.ndarray, noise_rates: np.ndarray) -> np.ndarray:
        """Return the loss under each of several noise rates."""

    def approximate_loss(self, design_matrix: np.ndarray, margins: np.ndarray) -> QuadraticModel:
        """Expand the loss at `margins`, whose Jacobian `design_matrix` has shape (parameter_count, sample_size)."""


def fit_noise[AnyLikelihood: Likelihood](likelihood: AnyLikelihood, margins: np.ndarray) -> AnyLikelihood:
    """Take one step of a grid search over the noise rate."""
    noise_rates = np.clip(likelihood.noise * NOISE_STEP_FACTORS, MIN_NOISE, MAX_NOISE)
    return likelihood.replace_noise(noise_rates[likelihood.compute_losses_by_noise(margins, noise_rates).argmin()])


@dataclass(frozen=True)
class PairwiseLikelihood:
    """A weighted binary logit. The loss is a sum over comparisons, which the structure search relies on.

    With the weights of a `SurveyDesign`, it is an adjusted composite likelihood for choice tasks and rankings.
    """

    weights: np.ndarray
    noise: float

    def replace_noise(self, noise: float) -> Self:
        """Return the same likelihood with another noise rate."""
        return replace(self, noise=noise)

    def select_comparisons(self, selection: np.ndarray | slice) -> PairwiseLikelihood:
        """Return the likelihood of the comparisons that a mask or a slice selects."""
        return PairwiseLikelihood(self.weights[selection], self.noise)

    def compute_probabilities(self, margins: np.ndarray) -> np.ndarray:
        """Return the probability that each comparison is answered as observed."""
        return 0.5 + (0.5 - self.noise) * np.tanh(0.5 * margins)

    def compute_loss(self, margins: np.ndarray) -> np.ndarray:
        """Return the negative log-likelihood of margins of shape (..., sample_size)."""
        return -(np.log(self.compute_probabilities(margins)) @ self.weights)

    def compute_losses_by_noise(self, margins: np.ndarray, noise_rates: np.ndarray) -> np.ndarray:
        """Return the loss under each of several noise rates."""
        tanh = np.tanh(0.5 * margins)
        return np.array([-(np.log(0.5 + (0.5 - noise) * tanh) @ self.weights) for noise in noise_rates])

    def approximate_loss(self, design_matrix: np.ndarray, margins: np.ndarray) -> QuadraticModel:
        """Expand the loss at `margins`, with the Fisher information as the curvature."""
        tanh = np.tanh(0.5 * margins)
        probabilities = 0.5 + (0.5 - self.noise) * tanh
        probability_slopes = (0.25 - 0.5 * self.noise) * (1 - tanh * tanh)
        negative_gradient = self.weights * probability_slopes / probabilities
        curvature = negative_gradient * probability_slopes / (1 - probabilities)
        return QuadraticModel(design_matrix @ negative_gradient, design_matrix * np.sqrt(curvature))


@dataclass(frozen=True)
class ChoiceLikelihood:
    """A multinomial logit over choice sets. A set consists of the pairs of its chosen alternative with the others.

    Attributes:
        sample_indices: Shape (pair_count,), sorted by set. Each pair's index in the sample; -1 for equal outcomes.
        set_starts: Shape (set_count,). The index of each set's first pair.
        set_sizes: Shape (set_count,). The number of pairs in each set.
        weights: Shape (set_count,).
        noise: Half the lapse rate.
    """

    sample_indices: np.ndarray
    set_starts: np.ndarray
    set_sizes: np.ndarray
    weights: np.ndarray
    noise: float

    @classmethod
    def from_design(cls, design: SurveyDesign, sample: ComparisonSample, noise: float) -> Self:
        """Make a set of each choice task. Each pair of a ranking is a set by itself, with its adjusted weight."""
        is_choice = design.is_choice_task[design.task_indices]
        set_keys = np.where(is_choice, design.task_indices, -1 - np.arange(len(is_choice)))
        order = np.argsort(set_keys, kind="stable")
        _, set_starts, set_sizes = np.unique(set_keys[order], return_index=True, return_counts=True)
        pair_weights = np.where(is_choice, design.task_weights, design.weights)
        weights = np.maximum.reduceat(pair_weights[order], set_starts)  # A pair of equal outcomes has weight 0.
        return cls(sample.sample_indices[order], set_starts, set_sizes, weights, noise)

    def replace_noise(self, noise: float) -> Self:
        """Return the same likelihood with another noise rate."""
        return replace(self, noise=noise)

    def compute_loss(self, margins: np.ndarray) -> np.ndarray:
        """Return the negative log-likelihood of margins of shape (sample_size,)."""
        return self.compute_losses_by_noise(margins, np.array([self.noise]))[0]

    def compute_losses_by_noise(self, margins: np.ndarray, noise_rates: np.ndarray) -> np.ndarray:
        """Return the loss under each of several noise rates."""
        chosen_shares, _ = self._compute_logit_shares(margins)
        return -(np.log(self._add_lapses(chosen_shares, noise_rates[:, None])) @ self.weights)

    def approximate_loss(self, design_matrix: np.ndarray, margins: np.ndarray) -> QuadraticModel:
        """Expand the loss at `margins`, with each set weighted by the posterior probability that it is no lapse."""
        chosen_shares, rejected_shares = self._compute_logit_shares(margins)
        set_weights = self.weights * (1 - 2 * self.noise) * chosen_shares / self._add_lapses(chosen_shares, self.noise)
        differences = design_matrix[:, self.sample_indices] * (self.sample_indices >= 0)
        mean_differences = np.add.reduceat(differences * rejected_shares, self.set_starts, axis=1)
        # The Hessian is the covariance of the differences. Centering them partly accounts for the chosen
        # alternative, whose difference is 0 and has no column.
        differences -= np.repeat(mean_differences / (1 + np.sqrt(chosen_shares)), self.set_sizes, axis=1)
        differences *= np.sqrt(rejected_shares * np.repeat(set_weights, self.set_sizes))
        return QuadraticModel(mean_differences @ set_weights, differences)

    def _compute_logit_shares(self, margins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the softmax probabilities of each set's chosen alternative and of each pair's rejected one."""
        rejected_utilities = -np.append(margins, 0.0)[self.sample_indices]
        max_utilities = np.maximum.reduceat(rejected_utilities, self.set_starts).clip(min=0)
        chosen_odds = np.exp(-max_utilities)
        rejected_odds = np.exp(rejected_utilities - np.repeat(max_utilities, self.set_sizes))
        totals = chosen_odds + np.add.reduceat(rejected_odds, self.set_starts)
        return chosen_odds / totals, rejected_odds / np.repeat(totals, self.set_sizes)

    def _add_lapses(self, chosen_shares: np.ndarray, noise: np.ndarray | float) -> np.ndarray:
        return (1 - 2 * noise) * chosen_shares + 2 * noise / (self.set_sizes + 1)
