"""Builders of the problems and states that the tests of the learner's parts take."""

import numpy as np

from cpsolve import Comparisons
from cpsolve.datasets import PlantedNet, sample_conditional_pairs, sample_entailed_pairs
from cpsolve.learning.evaluation import evaluate_net
from cpsolve.learning.options import LearningOptions
from cpsolve.runtime.deadline import Deadline

# The order of x2 depends on x1, so these two swaps need an edge.
CONDITIONAL_SWAPS = Comparisons.from_arrays(better=[[0, 0], [1, 1]], worse=[[0, 1], [1, 0]])


def build_problem(data, structure="acyclic", semantics="weak", **options):
    return LearningOptions.from_keywords(options).presolve(data, structure, semantics).problem


def sample_pairs(attribute_count, pair_count, structure="acyclic", distances=(2, 3), noise=0, seed=0):
    pairs = sample_conditional_pairs(attribute_count, pair_count, structure, distances, noise, seed)
    return Comparisons.from_arrays(*pairs)


def sample_entailed(attribute_count, pair_count, structure="acyclic", seed=0):
    return Comparisons.from_arrays(*sample_entailed_pairs(attribute_count, pair_count, structure, seed))


def sample_uniform_pairs(sizes, pair_count, distance, labels=None, seed=0):
    rng = np.random.default_rng(seed)
    better = rng.integers(0, sizes, (pair_count, len(sizes)))
    is_changed = rng.random(better.shape).argsort(axis=1) < distance
    worse = (better + is_changed * rng.integers(1, sizes, better.shape)) % sizes
    return Comparisons.from_arrays(better, worse, labels)


def compute_cost(problem, net):
    return evaluate_net(problem, net, Deadline()).cost


def compute_planted_cost(problem, structure, seed=0):
    return compute_cost(problem, PlantedNet(len(problem.attributes), structure, seed).net.align_to(problem.attributes))
