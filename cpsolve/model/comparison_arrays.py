"""Validation of the arrays that `Comparisons` is built from."""

import numpy as np
lazy from numpy.typing import ArrayLike

from cpsolve.errors import InputError, LimitError
from cpsolve.model.limits import MAX_VALUES, MAX_WEIGHT

_MIN_DOMAIN_SIZE = 2


def validate_codes(values: ArrayLike, parameter: str) -> np.ndarray:
    """Return `values` as a matrix of non-negative whole numbers."""
    codes = _convert_to_numbers(values, parameter)
    if codes.ndim != 2:
        raise InputError(f"{parameter} must have a row for each comparison and a column for each attribute")
    if codes.dtype.kind == "f" or codes.min(initial=0) < 0:
        is_invalid = ~np.isfinite(codes) | (codes < 0) | (codes != np.floor(codes))
        _reject_first_invalid(is_invalid, codes, f"a code in {parameter} must be a whole number of at least 0")
    return codes


def compute_domain_sizes(better: np.ndarray, worse: np.ndarray) -> list[int]:
    """Return, for each column of two code matrices, the size of the smallest domain that holds its codes."""
    if better.shape != worse.shape:
        raise InputError(f"better has shape {better.shape}, but worse has shape {worse.shape}")
    # A maximum over the whole matrix is several times faster than one for each column.
    if max(better.max(initial=0), worse.max(initial=0)) < _MIN_DOMAIN_SIZE:
        return [_MIN_DOMAIN_SIZE] * better.shape[1]
    max_codes = np.maximum(better.max(axis=0), worse.max(axis=0))
    sizes = [max(_MIN_DOMAIN_SIZE, int(code) + 1) for code in max_codes]
    if max(sizes) > MAX_VALUES:
        raise LimitError(f"column {np.argmax(sizes)} has the code {max(sizes) - 1:,}; the limit is {MAX_VALUES - 1:,}")
    return sizes


def validate_labels(values: ArrayLike | None, comparison_count: int) -> np.ndarray:
    """Return a new Boolean array of labels; None means that all are true."""
    if values is None:
        return np.ones(comparison_count, bool)
    labels = _validate_vector(values, comparison_count, "labels")
    _reject_first_invalid((labels != 0) & (labels != 1), labels, "a label must be true or false")
    return labels.astype(bool)


def validate_weights(values: ArrayLike | None, comparison_count: int) -> np.ndarray:
    """Return a new float array of weights; None means that all are 1."""
    if values is None:
        return np.ones(comparison_count)
    weights = _validate_vector(values, comparison_count, "weights").astype(float)
    is_valid = (weights > 0) & (weights < MAX_WEIGHT)
    _reject_first_invalid(~is_valid, weights, "a weight must be a positive number")
    return weights


def _convert_to_numbers(values: ArrayLike, parameter: str) -> np.ndarray:
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(f"the rows of {parameter} differ in length") from None
    if array.dtype.kind not in "biuf":
        raise InputError(f"{parameter} must hold numbers")
    return array


def _validate_vector(values: ArrayLike, comparison_count: int, parameter: str) -> np.ndarray:
    vector = _convert_to_numbers(values, parameter)
    if vector.shape != (comparison_count,):
        raise InputError(f"there are {comparison_count} comparisons, but {parameter} has shape {vector.shape}")
    return vector


def _reject_first_invalid(is_invalid: np.ndarray, values: np.ndarray, requirement: str) -> None:
    if is_invalid.any():
        index = tuple(np.argwhere(is_invalid)[0])
        raise InputError(f"row {index[0]}: {requirement}, not {values[index]}")
