"""Integer weights for an exported objective."""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from cpsolve.backends.file_formats import ExportFormat
from cpsolve.errors import LimitError
from cpsolve.learning.weight_scaling import MAX_SOLVER_TOTAL

_MAX_EXACT_TOTAL = 2**52  # Solvers report their optimum as a double.
_MAX_DENOMINATOR = 10**9
_MAX_SCALE_EXPONENT = 300
_MAX_RELATIVE_ERROR = 0.01


class ExportWeights(NamedTuple):
    """Integers that are proportional to the user's weights.

    Attributes:
        comparison_weights: Shape (comparison_count,), for the data as given.
        edge_cost: The weight of one edge.
        scale: The factor that was applied.
        max_error: An upper bound on the rounding error of any cost, in the user's units.
    """

    comparison_weights: np.ndarray
    edge_cost: int
    scale: float = 1
    max_error: float = 0


def compute_export_weights(
    comparison_weights: np.ndarray, edge_cost: float, edge_count: int, export_format: ExportFormat
) -> ExportWeights:
    """Scale the weights by their common denominator, or by a power of 10 if the total would not fit the format.

    `scale_weights`, which the search uses, preserves only the order of the costs and not their proportions.

    Raises:
        LimitError: Rounding would change a weight by more than 1%.
    """
    weights = np.append(comparison_weights, edge_cost)
    multiplicities = np.append(np.ones(len(comparison_weights)), edge_count)
    total = max(float(weights @ multiplicities), edge_cost) or 1
    is_asp = export_format is ExportFormat.ASP
    # Rounding can add up to 1 per term.
    max_total = MAX_SOLVER_TOTAL - multiplicities.sum() - 1 if is_asp else _MAX_EXACT_TOTAL
    max_scale = max_total / total
    denominator = _find_common_denominator(weights, max_scale)
    if denominator is not None:
        scaled = np.rint(weights * denominator)
        return ExportWeights(scaled[:-1], int(scaled[-1]), denominator)
    scale = 10.0 ** math.floor(min(_MAX_SCALE_EXPONENT, math.log10(max_scale)))
    scaled = np.rint(weights * scale)
    errors = np.abs(scaled / scale - weights)
    if (errors > _MAX_RELATIVE_ERROR * weights).any():
        advice = "; format='wcnf' and format='cpsat' allow larger integers" if is_asp else ""
        raise LimitError(
            f"the weights, from {weights[weights > 0].min():g} to {weights.max():g}, are too far apart to be written "
            f"as integers in format='{export_format}'{advice}"
        )
    return ExportWeights(scaled[:-1], int(scaled[-1]), scale, float(errors @ multiplicities))


def _find_common_denominator(weights: np.ndarray, max_denominator: float) -> int | None:
    """Return the least common denominator of `weights`, or None if it exceeds `max_denominator`."""
    denominator = 1
    for weight in np.unique(weights[weights != np.floor(weights)]).tolist():
        fraction = Fraction(weight).limit_denominator(_MAX_DENOMINATOR)
        denominator = math.lcm(denominator, fraction.denominator)
        if float(fraction) != weight or denominator > max_denominator:
            return None
    return denominator if denominator <= max_denominator else None
