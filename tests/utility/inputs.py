"""Small inputs, and the brute-force check of a completion."""

import numpy as np

from cpsolve import Comparisons, Completion, CPNet, fit_completion
from cpsolve.datasets import sample_conditional_pairs
from cpsolve.utility.margins import compute_margins
from tests import oracle


def assert_completion_extends_net(net):
    """Assert that every improving flip increases the utility."""
    utility = Completion(net).utility
    names = net.attributes.names
    numbers = dict.fromkeys(net.attributes.numeric, 3)
    for worse, better in oracle.build_flip_graph(net.to_dict()).edges:
        assert utility(dict(zip(names, better)) | numbers) > utility(dict(zip(names, worse)) | numbers)


def sample_planted_comparisons(attribute_count, pair_count, hamming_distances, noise, seed=0):
    pairs = sample_conditional_pairs(attribute_count, pair_count, "acyclic", hamming_distances, noise, seed)
    return Comparisons.from_arrays(*pairs)


def sample_from_completion(document, pair_count, seed=0, change_probability=0.5):
    """Return random pairs, ordered by a completion of the net."""
    net = fit_completion(CPNet.from_dict(document)).net
    attributes = net.attributes
    rng = np.random.default_rng(seed)
    first, other = rng.integers(0, attributes.sizes, (2, pair_count, len(attributes)))
    is_changed = (rng.random(first.shape) < change_probability) & np.isin(range(len(attributes)), attributes.flippable)
    pairs = Comparisons.from_codes(attributes, first, np.where(is_changed, other, first))
    pairs = pairs.subset(pairs.is_informative)
    labels = compute_margins(net, pairs) > 0
    return Comparisons.from_codes(attributes, pairs.better, pairs.worse, labels).orient_labels()


def build_task_comparisons(attributes, profiles, ranks):
    """Return every ordered pair within each task.

    `profiles` has shape (task, alternative, attribute), and `ranks` the first two of those axes.
    """
    tasks, better, worse = np.nonzero(ranks[:, :, None] < ranks[:, None])
    return Comparisons.from_codes(attributes, profiles[tasks, better], profiles[tasks, worse], tasks=tasks)
