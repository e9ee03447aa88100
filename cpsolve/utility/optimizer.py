"""Maximum a posteriori (MAP) estimation of parameters that the margins are linear in, by damped Newton steps."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
lazy from scipy.sparse.linalg import LinearOperator, cg

from cpsolve.runtime.deadline import Deadline, DeadlineExceededError
from cpsolve.utility.likelihood import Likelihood
from cpsolve.utility.priors import Prior

MIN_IMPROVEMENT_NATS = 0.05
STEP_LENGTHS = (1, 0.4, 0.1, 0.01)
DIAGONAL_JITTER = 1e-9
MAX_DIRECT_PARAMETERS = 200  # With more, conjugate gradients are cheaper than forming the Hessian.
MAX_CG_ITERATIONS = 25
CG_RELATIVE_TOLERANCE = 0.03


class MapEstimate(NamedTuple):
    """Parameters, the margins that they give, and the negative log posterior."""

    parameters: np.ndarray
    margins: np.ndarray
    cost: float


def compute_map_estimate(
    design_matrix: np.ndarray,
    offset: np.ndarray | float,
    initial_parameters: np.ndarray,
    likelihood: Likelihood,
    prior: Prior,
    max_iterations: int,
    deadline: Deadline,
) -> MapEstimate:
    """Minimize the negative log posterior of the model `margins = parameters @ design_matrix + offset`.

    Args:
        design_matrix: Shape (parameter_count, sample_size).
        offset: Shape (sample_size,), or a scalar.
        initial_parameters: Shape (parameter_count,), in the support of `prior`.
        likelihood: The loss of the margins.
        prior: The cost of the parameters.
        max_iterations: The maximum number of Newton steps.
        deadline: Checked after each step, so the result is valid even if it has expired.
    """

    def evaluate_parameters(parameters: np.ndarray) -> MapEstimate:
        margins = parameters @ design_matrix + offset
        cost = float(likelihood.compute_loss(margins)) + prior.compute_cost(parameters)
        return MapEstimate(parameters, margins, cost)

    best = evaluate_parameters(initial_parameters)
    for _ in range(max_iterations):
        negative_gradient, hessian_factor = likelihood.approximate_loss(design_matrix, best.margins)
        prior_gradient, prior_curvature = prior.compute_derivatives(best.parameters)
        rhs = negative_gradient - prior_gradient
        if len(rhs) <= MAX_DIRECT_PARAMETERS:
            step = _solve_directly(hessian_factor, prior_curvature, rhs)
        else:
            step = _solve_by_conjugate_gradient(hessian_factor, prior_curvature, rhs, deadline)
        del hessian_factor  # It is as large as the design matrix, and the next iteration allocates another.
        for step_length in STEP_LENGTHS:
            candidate = evaluate_parameters(prior.apply_step(best.parameters, step_length * step))
            if candidate.cost < best.cost:
                break
        else:
            break
        improvement = best.cost - candidate.cost
        best = candidate
        if improvement < MIN_IMPROVEMENT_NATS or deadline.passed:
            break
    return best


def _solve_directly(hessian_factor: np.ndarray, prior_curvature: np.ndarray, rhs: np.ndarray) -> np.ndarray:
    hessian = hessian_factor @ hessian_factor.T  # numpy computes only half of a symmetric product.
    diagonal = hessian.reshape(-1)[:: len(hessian) + 1]
    diagonal += prior_curvature + DIAGONAL_JITTER * diagonal
    return np.linalg.solve(hessian, rhs)


def _solve_by_conjugate_gradient(
    hessian_factor: np.ndarray, prior_curvature: np.ndarray, rhs: np.ndarray, deadline: Deadline
) -> np.ndarray:
    """Solve the Newton system approximately. At the deadline, return the latest iterate."""
    # Scaling to a unit diagonal is Jacobi preconditioning, and also makes the tolerance independent of the units.
    scales = 1 / np.sqrt(np.einsum("pc,pc->p", hessian_factor, hessian_factor) + prior_curvature)
    solution = np.zeros(len(rhs))

    def multiply_by_hessian(vector: np.ndarray) -> np.ndarray:
        direction = scales * vector
        return scales * (hessian_factor @ (direction @ hessian_factor) + prior_curvature * direction)

    def record_iterate(iterate: np.ndarray) -> None:
        solution[:] = iterate
        deadline.check()

    if not deadline.passed:
        hessian = LinearOperator((len(rhs), len(rhs)), multiply_by_hessian, dtype=float)
        with suppress(DeadlineExceededError):
            cg(hessian, scales * rhs, rtol=CG_RELATIVE_TOLERANCE, maxiter=MAX_CG_ITERATIONS, callback=record_iterate)
    return scales * solution
