import itertools

import numpy as np
import pytest
from scipy.spatial.distance import squareform

from cpsolve import CPNet, distance_matrix
from tests.distances.helpers import sample_document_pair, shuffle_listing


def compute_icpd_by_definition(first, second):
    outcomes = np.array(list(np.ndindex(first.attributes.sizes)))
    fractions = []
    weights = []
    for name, *cpts in zip(first.attributes, first.tables, second.tables):
        first_rows, second_rows = (cpt.rows[cpt.find_row_indices(outcomes)] for cpt in cpts)
        fractions.append((first_rows != second_rows).any(axis=(1, 2)).mean())
        weights.append(2 ** len({child for parent, child in first.edges + second.edges if parent == name}))
    return np.average(fractions, weights=weights)


@pytest.mark.parametrize("partial", [False, True])
def test_distance_matrix_icpd_matches_definition(partial):
    nets = [
        CPNet.from_dict(document)
        for seed in range(4)
        for document in sample_document_pair(seed, (2, 3, 2, 4), max_parents=3, partial=partial)
    ]
    matrix = distance_matrix([shuffle_listing(net, seed) for seed, net in enumerate(nets)], "icpd")
    expected = [compute_icpd_by_definition(*pair) for pair in itertools.combinations(nets, 2)]
    assert squareform(matrix) == pytest.approx(expected)
