"""Conversion of the user's weights to integers, which solvers and exact sums require."""

import itertools
import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

MAX_SOLVER_TOTAL = 2**30  # clingo's integers have 32 bits.
MAX_EXACT_TOTAL = 2**46  # Sums are exact in doubles, and leave room for tie-breaking terms in 64 bits.
_MAX_DISTINCT_FRACTIONS = 1_000
_MAX_DENOMINATOR = 10_000
_MAX_EXACT_DOUBLE = 2**53


@dataclass(frozen=True)
class ScaledWeights:
    """Integer weights under which all sums compare as they do under the user's weights.

    Attributes:
        weights: Shape (comparison_count,). Integers, stored as floats.
        edge_cost: The integer cost of one edge.
        unit_value: A lower bound on the user's weight that one unit represents.
        max_error: If the weights were rounded, the largest error of any sum, in the user's weights.
    """

    weights: np.ndarray
    edge_cost: int
    unit_value: float = 1.0
    max_error: float = 0.0


def scale_weights(weights: np.ndarray, edge_cost: float, max_edge_count: int) -> ScaledWeights:
    """Scale `weights` and `edge_cost` to integers: exactly if the total stays below MAX_EXACT_TOTAL, else rounded."""
    total = float(weights.sum()) + edge_cost * max_edge_count
    if total < MAX_SOLVER_TOTAL and float(edge_cost).is_integer() and (weights == np.floor(weights)).all():
        return ScaledWeights(weights, int(edge_cost))
    costs = np.append(weights, edge_cost)
    distinct_costs, counts = np.unique(costs, return_counts=True)
    counts[distinct_costs.searchsorted(edge_cost)] += max_edge_count - 1
    if exact_scaling := _scale_exactly(distinct_costs, counts):
        distinct_units, unit_value = exact_scaling
        units = np.array(distinct_units, float)[distinct_costs.searchsorted(costs)]
        return ScaledWeights(units[:-1], int(units[-1]), unit_value)
    reduced_costs = _reduce_dominant_weights(distinct_costs, counts)
    if reduced_costs is not distinct_costs:
        costs = reduced_costs[distinct_costs.searchsorted(costs)]
    unit_value = float(reduced_costs @ counts) / (MAX_EXACT_TOTAL / 2)
    units = np.ceil(costs / unit_value)
    return ScaledWeights(units[:-1], int(units[-1]), unit_value, max_error=unit_value * float(counts.sum()))


def _reduce_dominant_weights(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Reduce the large integer weights that mark hard comparisons, which would leave no precision for the others.

    Args:
        values: The distinct weights in ascending order.
        counts: The multiplicity of each weight.
    """
    prefix_totals = np.cumsum(values * counts)
    reduced = values
    divisor = 0
    for index in reversed(range(1, len(values))):
        if not values[index].is_integer():
            break
        divisor = math.gcd(divisor, int(values[index]))
        lighter_total = prefix_totals[index - 1]
        if divisor > 2 * lighter_total > 0:
            reduced = np.concatenate([values[:index], values[index:] / divisor * 2 * lighter_total])
    return reduced


def _scale_exactly(values: np.ndarray, counts: np.ndarray) -> tuple[list[int], float] | None:
    """Return an integer for each ascending distinct weight and the value of one unit, or None if they are too large."""
    if len(values) > _MAX_DISTINCT_FRACTIONS and (values != np.floor(values)).any():
        return None
    fractions = [_convert_to_fraction(value) for value in values.tolist()]
    denominator = math.lcm(*(fraction.denominator for fraction in fractions))
    numerators = [int(fraction * denominator) for fraction in fractions]
    suffix_divisors = list(itertools.accumulate(reversed(numerators), math.gcd))[::-1]
    units = []
    lighter_total = 0
    lighter_units = 0
    divisor = 1
    multiplier = 1
    for numerator, count, suffix_divisor in zip(numerators, counts.tolist(), suffix_divisors):
        # Weights that each exceed the total of all lighter ones can be reduced until they exceed it by 1.
        if suffix_divisor > lighter_total:
            divisor = suffix_divisor
            multiplier = lighter_units + 1
        units.append(numerator // divisor * multiplier)
        lighter_total += numerator * count
        lighter_units += units[-1] * count
    if max(lighter_units, *units) >= MAX_EXACT_TOTAL:
        return None
    return units, float(Fraction(suffix_divisors[0], denominator))


def _convert_to_fraction(value: float) -> Fraction:
    """Return a simple fraction that rounds to `value`, such as 1/3, or else the decimal as it is written."""
    nearest = Fraction(value).limit_denominator(_MAX_DENOMINATOR)
    if float(nearest) == value and value < _MAX_EXACT_DOUBLE:
        return nearest
    return Fraction(repr(value))
