"""Potentials: numbers that no improving step lowers. They refute dominance for many pairs at once."""

from typing import NamedTuple

import numpy as np

from cpsolve.algorithms.graphs import compute_children
from cpsolve.model import Comparisons, CPNet, Utility
from cpsolve.reasoning.dominance import get_engine

_BATCH_SIZE = 2**15
_SLOPE_SAMPLE_SIZE = 1000


class Potentials(NamedTuple):
    """One potential function on the outcomes of comparisons. Each array has shape (comparison_count,).

    Attributes:
        better: The potential of each better outcome, lowered by a bound on the rounding error.
        worse: The potential of each worse outcome, raised by that bound.
    """

    better: np.ndarray
    worse: np.ndarray

    def select(self, indices: np.ndarray) -> Potentials:
        """Return the potentials of the comparisons at `indices`."""
        return Potentials(self.better[indices], self.worse[indices])


def compute_potentials(net: CPNet, comparisons: Comparisons) -> Potentials:
    """Evaluate the completion of `net` if that is a potential, and otherwise the sum of the attribute potentials."""
    if not len(comparisons):
        return Potentials(np.zeros(0), np.zeros(0))
    utility = net.completion if has_monotone_completion(net) else None
    slopes = _estimate_slopes(comparisons) if utility is None else utility.slopes
    better = _evaluate_potential(net, utility, slopes, comparisons.better, comparisons.better_numbers)
    worse = _evaluate_potential(net, utility, slopes, comparisons.worse, comparisons.worse_numbers)

    magnitude = max(np.abs(better).max(), np.abs(worse).max())
    if utility is not None:
        magnitude += sum(np.abs(term).max() for term in utility.terms)
    for numbers in (comparisons.better_numbers, comparisons.worse_numbers):
        magnitude += np.abs(numbers * slopes).sum(axis=1).max()
    rounding_error = magnitude * np.finfo(float).eps * (len(net.tables) + len(slopes) + 1)
    return Potentials(better - rounding_error, worse + rounding_error)


def has_monotone_completion(net: CPNet) -> bool:
    """Return whether `net` has a completion in which every flip gains at least what the children's terms can lose."""
    utility = net.completion
    if utility is None or (utility.slopes * net.attributes.signs < 0).any():
        return False
    if any(term.shape != table.rows.shape[:2] for term, table in zip(utility.terms, net.tables)):
        return False
    children = compute_children(net.parent_sets)
    for attribute in net.attributes.flippable:
        table = net.tables[attribute]
        own_term = utility.terms[attribute].reshape(*table.shape, -1)
        for old_value in range(net.attributes.sizes[attribute]):
            gains = own_term - own_term[..., old_value, None]
            for child in children[attribute]:
                gains = gains + _compute_min_child_gain(net, attribute, old_value, child, utility.terms[child])
            if not (gains[table.prefers[..., old_value]] >= 0).all():
                return False
    return True


def _evaluate_potential(
    net: CPNet, utility: Utility | None, slopes: np.ndarray, codes: np.ndarray, numbers: np.ndarray
) -> np.ndarray:
    engine = get_engine(net)
    totals = np.zeros(len(codes))
    for start in range(0, len(codes), _BATCH_SIZE):
        batch = slice(start, start + _BATCH_SIZE)
        outcomes = np.asfortranarray(codes[batch])
        if utility is None:
            finite_total = sum(potential for _, potential in engine.compute_attribute_potentials(outcomes))
            totals[batch] = finite_total + numbers[batch] @ slopes
        else:
            totals[batch] = utility.evaluate(net.tables, outcomes, numbers[batch])
    return totals


def _estimate_slopes(comparisons: Comparisons) -> np.ndarray:
    """Return slopes under which the mean difference in each numeric attribute counts as much as one flip."""
    differences = comparisons.better_numbers[:_SLOPE_SAMPLE_SIZE] - comparisons.worse_numbers[:_SLOPE_SAMPLE_SIZE]
    mean_differences = np.abs(differences).mean(axis=0)
    return comparisons.attributes.signs / np.where(mean_differences > 0, mean_differences, 1)


def _compute_min_child_gain(net: CPNet, attribute: int, old_value: int, child: int, term: np.ndarray) -> np.ndarray:
    """Return the minimum change in the utility `term` of `child` when `attribute` leaves `old_value`.

    The result broadcasts to (*parent_domain_sizes, domain_size) of `attribute`, with the new value on the last axis.
    """
    child_table = net.tables[child]
    parents = net.tables[attribute].parents
    term = np.moveaxis(term.reshape(*child_table.shape, -1), child_table.parents.index(attribute), -1)
    other_parents = [parent for parent in child_table.parents if parent != attribute]
    unshared_axes = [axis for axis, parent in enumerate(other_parents) if parent not in parents]
    child_value_axis = len(other_parents)
    min_gains = (term - term[..., old_value, None]).min((*unshared_axes, child_value_axis))
    shape = [net.attributes.sizes[parent] if parent in other_parents else 1 for parent in parents]
    return min_gains.reshape(*shape, -1)
