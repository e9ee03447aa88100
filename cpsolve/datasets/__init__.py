"""Generators of random nets, comparisons and queries. `seeds` states their seed convention."""

lazy from cpsolve.datasets.planted import (
    PlantedNet,
    sample_additive_pairs,
    sample_conditional_pairs,
    sample_entailed_pairs,
)
lazy from cpsolve.datasets.sampling import CodedPairs, random_comparisons, random_queries
lazy from cpsolve.datasets.uniform_nets import count_nets, random_nets

__all__ = [
    "CodedPairs",
    "PlantedNet",
    "count_nets",
    "random_comparisons",
    "random_nets",
    "random_queries",
    "sample_additive_pairs",
    "sample_conditional_pairs",
    "sample_entailed_pairs",
]
