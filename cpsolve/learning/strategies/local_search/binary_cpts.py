"""The exact loss of every CPT on one or two binary parents, for a binary attribute.

Write values as signs, and a CPT as the sign f(p, q) that it prefers. The attribute x then has the coefficient
(x f - x' f') / 2 in a margin, where primes mark the worse outcome. The coefficient is -1, 0 or 1, so the loss is a
quadratic in it; and f is a linear combination of 1, p, q and pq. Hence a few moments of the comparisons give the loss
of all 16 CPTs on all pairs of parents.
"""

import itertools

import numpy as np

from cpsolve.utility.cpt_scoring import MAX_PAIR_MULTIPLICATIONS, CptScorer

MIN_CHARGED_SAMPLE_SIZE = 1000  # Accounts for the work that does not depend on the sample size.

_PREFERRED_VALUES = np.array(list(itertools.product((0, 1), repeat=4))).reshape(16, 2, 2)  # [cpt_index, p, q]
_SIGN_POWERS = np.array([[1, 1], [-1, 1]])
_FOURIER_COEFFICIENTS = np.einsum("ip,kq,tpq->tik", _SIGN_POWERS, _SIGN_POWERS, 2 * _PREFERRED_VALUES - 1) / 4
_LINEAR_COEFFICIENTS = _FOURIER_COEFFICIENTS.reshape(16, 4)
_QUADRATIC_COEFFICIENTS = np.einsum("tik,tjl->tijkl", _FOURIER_COEFFICIENTS, _FOURIER_COEFFICIENTS).reshape(16, 16)


def can_enumerate_binary_cpts(scorer: CptScorer, pool: np.ndarray) -> bool:
    """Return whether the attribute and all of `pool` are binary, and the work is within the limit."""
    multiplication_count = (4 * len(pool)) ** 2 * max(len(scorer.fit.sample), MIN_CHARGED_SAMPLE_SIZE)
    if multiplication_count > MAX_PAIR_MULTIPLICATIONS:
        return False
    return all(scorer.domain_sizes[attribute] == 2 for attribute in (scorer.attribute, *pool.tolist()))


def enumerate_binary_cpts(scorer: CptScorer, pool: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the least loss and the index of its CPT, each of shape (pool_size, pool_size).

    An entry is for that pair of parents, and the diagonal is for one parent.
    """
    likelihood = scorer.fit.likelihood
    codes = scorer.fit.sample.codes
    margins = scorer.other_margins + np.array([[-1], [0], [1]]) * scorer.gaps
    loss_if_wrong, loss_if_tied, loss_if_correct = (
        -np.log(likelihood.compute_probabilities(margins)) * likelihood.weights
    )
    slope = (loss_if_correct - loss_if_wrong) / 2
    curvature = (loss_if_correct + loss_if_wrong) / 2 - loss_if_tied
    better_signs, worse_signs = 2 * codes[scorer.attribute].astype(float) - 1
    monomials = np.ones((2, 2, len(pool), len(slope)), np.float32)  # [i, j] is p**i * p'**j.
    monomials[1, 0], monomials[0, 1] = 2 * codes[pool].swapaxes(0, 1) - 1
    monomials[1, 1] = monomials[1, 0] * monomials[0, 1]
    better_moments = _compute_moments(monomials[:, 0], slope * better_signs / 2)
    worse_moments = _compute_moments(monomials[0], slope * worse_signs / 2)
    cross_moments = _compute_moments(monomials.reshape(4, len(pool), -1), -curvature * better_signs * worse_signs / 2)
    losses = (better_moments - worse_moments) @ _LINEAR_COEFFICIENTS.T + cross_moments @ _QUADRATIC_COEFFICIENTS.T
    constant_loss = (loss_if_tied + curvature / 2).sum()
    return losses.min(axis=2) + constant_loss, losses.argmin(axis=2)


def decode_binary_cpt(cpt_index: int, parent_count: int) -> np.ndarray:
    """Return the ranks, of shape (2**parent_count, 2), of a CPT that `enumerate_binary_cpts` selected."""
    preferred_values = _PREFERRED_VALUES[cpt_index]
    first_value_ranks = preferred_values.ravel() if parent_count == 2 else preferred_values.diagonal()
    return np.column_stack([first_value_ranks, 1 - first_value_ranks])


def _compute_moments(monomials: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return, at [p, q, (a, b)], the weighted sum over the comparisons of `monomials[a, p] * monomials[b, q]`."""
    monomial_count, pool_size, _ = monomials.shape
    flattened = monomials.reshape(monomial_count * pool_size, -1)
    sums = (flattened * weights.astype(np.float32)) @ flattened.T
    sums = sums.reshape(monomial_count, pool_size, monomial_count, pool_size)
    return sums.transpose(1, 3, 0, 2).reshape(pool_size, pool_size, -1)
