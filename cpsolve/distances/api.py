"""The public functions for distances between nets."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from cpsolve.distances.measurement import DEFAULT_SAMPLES, DistanceMeasurement
from cpsolve.distances.result import Distance
from cpsolve.errors import InputError, reject_unknown_options
from cpsolve.model import CPNet
from cpsolve.model.validation import validate_count
from cpsolve.runtime.atomic_write import PathLike
from cpsolve.runtime.batch import Progress


@reject_unknown_options
def distance(
    a: CPNet,
    b: CPNet,
    method: str = "auto",
    p: float = 0.5,
    *,
    seed: int = 0,
    samples: int = DEFAULT_SAMPLES,
    time_limit: float | None = None,
    weights: PathLike | None = None,
    workers: int | None = None,
    scheduler: Any = None,
    progress: Progress | None = None,
) -> Distance:
    """Compute the Kendall tau distance between the dominance relations of two nets.

    It is the mean score of the pairs of outcomes that either net orders: 0 if both order a pair alike, 1 if they order
    it inversely, and `p` if only one orders it.

    Args:
        a: A net with no numeric attribute.
        b: A net with the same attributes and values, which are matched by name.
        method: "exact"; "sampled", an estimate with a confidence interval; "icpd" or "neural", approximations with no
            error bound; or "auto", which is "exact" if that is cheap and otherwise "sampled".
        p: The score of a pair that only one net orders; at least 0.5 and less than 1.
        seed: For "sampled". It determines the result, unless the time limit is reached.
        samples: For "sampled", the approximate number of pairs that each net should order.
        time_limit: For "sampled", in seconds. None allows 10 for each net.
        weights: For "neural", a file from `cpsolve train` to use instead of the shipped model.
        workers: For "exact" and "sampled", the number of processes. None uses all cores if that is faster.
        scheduler: For "exact" and "sampled", a Dask address, cluster or client to run on.
        progress: Called with the numbers of finished jobs and of all jobs.

    Returns:
        The value, the method that ran, and its counts or interval.

    Raises:
        InputError: An option is invalid, the attributes differ, or the method does not accept one of the nets.
        LimitError: The nets exceed the size limit of the method.
        MissingExtraError: The method is "neural" and torch is not installed.

    Example:
        >>> from cpsolve import parse_net
        >>> meat, fish = parse_net("main: meat > fish"), parse_net("main: fish > meat")
        >>> distance(meat, fish).value, distance(meat, meat).value
        (1.0, 0.0)
    """
    return DistanceMeasurement(
        [a, b],
        method,
        p,
        seed=seed,
        samples=samples,
        time_limit=time_limit,
        weights=weights,
        workers=workers,
        scheduler=scheduler,
        progress=progress,
    ).compute_pair()


@reject_unknown_options
def distance_matrix(
    nets: Iterable[CPNet],
    method: str = "auto",
    p: float = 0.5,
    *,
    seed: int = 0,
    samples: int = DEFAULT_SAMPLES,
    time_limit: float | None = None,
    weights: PathLike | None = None,
    workers: int | None = None,
    scheduler: Any = None,
    progress: Progress | None = None,
) -> np.ndarray:
    """Compute the Kendall tau distance between each two nets.

    Args:
        nets: Up to 10,000 nets with the same attributes and values, none of them numeric.
        method: "auto", "exact", "sampled", "icpd" or "neural", as in `distance`.
        p: The score of a pair that only one net orders; at least 0.5 and less than 1.
        seed: For "sampled". It determines the result, unless the time limit is reached.
        samples: For "sampled", the approximate number of pairs that each net should order.
        time_limit: For "sampled", in seconds for the whole matrix. None allows 10 for each net.
        weights: For "neural", a file from `cpsolve train` to use instead of the shipped model.
        workers: For "exact" and "sampled", the number of processes. None uses all cores if that is faster.
        scheduler: For "exact" and "sampled", a Dask address, cluster or client to run on.
        progress: Called with the numbers of finished jobs and of all jobs.

    Returns:
        A symmetric array of shape (net_count, net_count) with a zero diagonal, as SciPy and scikit-learn expect.

    Raises:
        InputError: An option is invalid, the attributes differ, or the method does not accept one of the nets.
        LimitError: There are too many nets, or they exceed the size limit of the method.
        UndecidedError: The confidence interval of a sampled distance is wider than 0.2.
        MissingExtraError: The method is "neural" and torch is not installed.

    Example:
        >>> from cpsolve import random_nets
        >>> distance_matrix(random_nets(4, 10)).shape
        (10, 10)
    """
    return DistanceMeasurement(
        nets,
        method,
        p,
        seed=seed,
        samples=samples,
        time_limit=time_limit,
        weights=weights,
        workers=workers,
        scheduler=scheduler,
        progress=progress,
    ).compute_matrix()


@reject_unknown_options
def nearest_neighbours(matrix: np.ndarray, count: int = 1) -> np.ndarray:
    """Find the closest other nets of each net.

    Args:
        matrix: A square array of distances, as `distance_matrix` returns.
        count: The number of neighbors of each net.

    Returns:
        Net indices of shape (net_count, count), closest first, with ties in index order.

    Raises:
        InputError: `matrix` is not a square array of finite numbers, or `count` is not from 1 to net_count - 1.

    Example:
        >>> nearest_neighbours(np.array([[0, 0.1, 0.5], [0.1, 0, 0.3], [0.5, 0.3, 0]])).tolist()
        [[1], [0], [1]]
    """
    if not isinstance(matrix, np.ndarray):
        raise InputError(f"matrix must be the square array that distance_matrix returns, not {type(matrix).__name__}")
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"matrix must be a square array, not of shape {matrix.shape}")
    if matrix.dtype.kind not in "iuf" or not np.isfinite(matrix).all():
        raise InputError("matrix must contain only finite numbers")
    if validate_count(count, "count", 1) >= len(matrix):
        raise InputError(f"count={count} requires at least {count + 1} nets, but matrix has {len(matrix)}")
    off_diagonal = np.where(np.eye(len(matrix), dtype=bool), np.inf, matrix)
    return off_diagonal.argsort(axis=1, kind="stable")[:, :count]
