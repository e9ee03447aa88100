"""Priors on the parameters of a utility."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

RIDGE_PENALTY = 0.5
SMALL_SLACK_NATS = 0.25  # The prior cost of dividing a small slack by e.
LARGE_SLACK_NATS = 0.5  # The prior cost of multiplying a large slack by e.
MIN_SLACK_STEP_RATIO = 0.2  # One Newton step shrinks a slack to no less than this fraction.


class Prior(Protocol):
    """A negative log prior density that is a sum over parameters."""

    def compute_cost(self, parameters: np.ndarray) -> float:
        """Return the negative log density, up to a constant."""

    def compute_derivatives(self, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the gradient of the cost, and a positive curvature for each parameter."""

    def apply_step(self, parameters: np.ndarray, step: np.ndarray) -> np.ndarray:
        """Return `parameters + step`, projected into the support of the prior."""


class RidgePrior:
    """An isotropic Gaussian prior."""

    def compute_cost(self, parameters: np.ndarray) -> float:
        """Return the ridge penalty."""
        return RIDGE_PENALTY * float(parameters @ parameters) / 2

    def compute_derivatives(self, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the gradient and the diagonal Hessian of the penalty."""
        return RIDGE_PENALTY * parameters, np.full(len(parameters), RIDGE_PENALTY)

    def apply_step(self, parameters: np.ndarray, step: np.ndarray) -> np.ndarray:
        """Return `parameters + step`."""
        return parameters + step


@dataclass(frozen=True)
class SlackPrior:
    """A beta prime prior: slacks are positive and near `scales` without data, but clean data can make them huge."""

    scales: np.ndarray

    def compute_cost(self, parameters: np.ndarray) -> float:
        """Return the negative log density of the slacks."""
        ratios = parameters / self.scales
        costs = (SMALL_SLACK_NATS + LARGE_SLACK_NATS) * np.log1p(ratios) - SMALL_SLACK_NATS * np.log(ratios)
        return float(costs.sum())

    def compute_derivatives(self, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the gradient of the cost, and the curvature of its convex part."""
        tail_gradient = (SMALL_SLACK_NATS + LARGE_SLACK_NATS) / (parameters + self.scales)
        barrier_gradient = SMALL_SLACK_NATS / parameters
        return tail_gradient - barrier_gradient, barrier_gradient / parameters

    def apply_step(self, parameters: np.ndarray, step: np.ndarray) -> np.ndarray:
        """Return the slacks after a step that is truncated to keep them positive."""
        return np.maximum(parameters + step, MIN_SLACK_STEP_RATIO * parameters)
