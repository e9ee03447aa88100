"""Margins: by how much a net's completion prefers one outcome to another."""

import numpy as np

from cpsolve.model import Comparisons, CPNet

MIN_CORRECT_MARGIN = 1e-7  # Fitted margins carry rounding errors, so a smaller one may be a tie.


def compute_margins(net: CPNet, pairs: Comparisons) -> np.ndarray:
    """Return the utility of each pair's first outcome minus that of its second.

    Terms are subtracted one by one, so that equal large terms cancel exactly and the small ones are not lost.

    Args:
        net: A net with a completion.
        pairs: Encoded with `net.attributes`.
    """
    assert net.completion is not None
    margins = (pairs.better_numbers - pairs.worse_numbers) @ net.completion.slopes
    first = np.asfortranarray(pairs.better)
    second = np.asfortranarray(pairs.worse)
    for attribute in net.attributes.flippable:
        cpt = net.tables[attribute]
        term = net.completion.terms[attribute]
        first_utilities = term[cpt.find_row_indices(first), first[:, attribute]]
        second_utilities = term[cpt.find_row_indices(second), second[:, attribute]]
        margins += first_utilities - second_utilities
    return margins


def compute_accuracy(margins: np.ndarray, comparisons: Comparisons) -> float:
    """Return the fraction of the informative comparisons' weight whose margin matches the label; a tie counts half."""
    credits = (1 + np.sign(margins) * np.where(comparisons.labels, 1, -1)) / 2
    return float(np.average(credits, weights=comparisons.weights * comparisons.is_informative))


def compute_error_weight(margins: np.ndarray, weights: np.ndarray) -> float:
    """Return the total weight of the true comparisons that fitted margins misorder or tie."""
    return float(weights @ (margins <= MIN_CORRECT_MARGIN))
