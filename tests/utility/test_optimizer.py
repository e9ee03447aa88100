"""The likelihoods and the Newton optimizer, against SciPy and finite differences."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime, minimize

from cpsolve.runtime.deadline import Deadline
from cpsolve.utility import optimizer
from cpsolve.utility.likelihood import ChoiceLikelihood, PairwiseLikelihood, fit_noise
from cpsolve.utility.optimizer import compute_map_estimate
from cpsolve.utility.priors import RidgePrior, SlackPrior

PARAMETER_COUNT = 6
SAMPLE_SIZE = 300


def build_problem(kind, noise, seed=0):
    """Return a design matrix and a likelihood."""
    rng = np.random.default_rng(seed)
    design_matrix = rng.normal(size=(PARAMETER_COUNT, SAMPLE_SIZE))
    design_matrix *= np.sign(np.linspace(0.2, 1, PARAMETER_COUNT) @ design_matrix + rng.logistic(size=SAMPLE_SIZE))
    if kind == "pairwise":
        return design_matrix, PairwiseLikelihood(rng.uniform(0.5, 2, SAMPLE_SIZE), noise)
    set_sizes = np.tile([1, 2, 3, 4], SAMPLE_SIZE // 10)
    sample_indices = np.where(rng.random(SAMPLE_SIZE) < 0.1, -1, rng.permutation(SAMPLE_SIZE))
    weights = rng.uniform(0.5, 2, len(set_sizes))
    return design_matrix, ChoiceLikelihood(sample_indices, set_sizes.cumsum() - set_sizes, set_sizes, weights, noise)


@pytest.mark.parametrize("kind", ["pairwise", "choice"])
def test_approximate_loss_gradient_matches_finite_differences(kind):
    design_matrix, likelihood = build_problem(kind, noise=0.1)
    parameters = np.linspace(-1, 1, PARAMETER_COUNT)
    expected = approx_fprime(parameters, lambda point: likelihood.compute_loss(point @ design_matrix))
    model = likelihood.approximate_loss(design_matrix, parameters @ design_matrix)
    assert -model.negative_gradient == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("kind", ["pairwise", "choice"])
def test_approximate_loss_without_noise_has_exact_hessian(kind):
    design_matrix, likelihood = build_problem(kind, noise=0)
    parameters = np.linspace(-1, 1, PARAMETER_COUNT)

    def compute_gradient(point):
        return -likelihood.approximate_loss(design_matrix, point @ design_matrix).negative_gradient

    factor = likelihood.approximate_loss(design_matrix, parameters @ design_matrix).hessian_factor
    assert factor @ factor.T == pytest.approx(approx_fprime(parameters, compute_gradient), abs=1e-3)


@pytest.mark.parametrize("kind", ["pairwise", "choice"])
def test_compute_loss_huge_margins_is_finite(kind):
    _, likelihood = build_problem(kind, noise=0.01)
    assert np.isfinite(likelihood.compute_loss(np.resize([1e100, -1e100, 0], SAMPLE_SIZE)))


def test_fit_noise_repeated_finds_reversed_fraction():
    margins = np.where(np.arange(1000) < 100, -50.0, 50.0)
    likelihood = PairwiseLikelihood(np.ones(1000), 0.02)
    for _ in range(4):
        likelihood = fit_noise(likelihood, margins)
    assert likelihood.noise == pytest.approx(0.1, rel=0.12)


@pytest.mark.parametrize("max_direct_parameters", [200, 0])
@pytest.mark.parametrize("prior", [RidgePrior(), SlackPrior(np.ones(PARAMETER_COUNT))], ids=["ridge", "slack"])
@pytest.mark.parametrize("kind", ["pairwise", "choice"])
def test_compute_map_estimate_matches_scipy(monkeypatch, kind, prior, max_direct_parameters):
    monkeypatch.setattr(optimizer, "MAX_DIRECT_PARAMETERS", max_direct_parameters)
    design_matrix, likelihood = build_problem(kind, noise=0.02)
    initial_parameters = np.full(PARAMETER_COUNT, 0.1)

    def compute_cost(parameters):
        return likelihood.compute_loss(parameters @ design_matrix + 0.1) + prior.compute_cost(parameters)

    lower_bound = 1e-9 if isinstance(prior, SlackPrior) else None
    expected = minimize(compute_cost, initial_parameters, bounds=[(lower_bound, None)] * PARAMETER_COUNT)
    estimate = compute_map_estimate(design_matrix, 0.1, initial_parameters, likelihood, prior, 20, Deadline())
    assert estimate.cost == pytest.approx(expected.fun, abs=optimizer.MIN_IMPROVEMENT_NATS)
    assert estimate.parameters == pytest.approx(expected.x, abs=0.05)
    assert estimate.cost == pytest.approx(compute_cost(estimate.parameters))


def test_compute_map_estimate_deadline_during_conjugate_gradient_keeps_progress(monkeypatch, fake_clock):
    monkeypatch.setattr(optimizer, "MAX_DIRECT_PARAMETERS", 0)
    design_matrix, likelihood = build_problem("pairwise", noise=0.02)
    deadline = Deadline(1.5)
    fake_clock.seconds_per_reading = 1
    estimate = compute_map_estimate(design_matrix, 0, np.zeros(PARAMETER_COUNT), likelihood, RidgePrior(), 9, deadline)
    assert estimate.cost < likelihood.compute_loss(np.zeros(SAMPLE_SIZE))
