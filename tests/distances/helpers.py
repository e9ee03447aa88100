"""Brute-force pair counts, and nets to test distances on."""

import random

from cpsolve import CPNet
from tests import oracle


def sample_document_pair(seed, domain_sizes, **options):
    rng = random.Random(seed)
    return [oracle.sample_net(rng, domain_sizes, **options) for _ in range(2)]


def count_pairs_by_definition(first_document, second_document):
    """Return (alike, inverse, one_only) for two documents that list their attributes in the same order."""
    first = oracle.compute_dominance(first_document)
    second = oracle.compute_dominance(second_document)
    alike = len(first & second)
    inverse = len(first & {pair[::-1] for pair in second})
    return alike, inverse, len({frozenset(pair) for pair in first | second}) - alike - inverse


def shuffle_listing(net, seed=0):
    """Return the same net with its attributes, values and rules listed in another order."""
    rng = random.Random(seed)
    document = net.to_dict()
    domains = rng.sample(list(document["attributes"].items()), len(document["attributes"]))
    document["attributes"] = {name: rng.sample(values, len(values)) for name, values in domains}
    rng.shuffle(document["rules"])
    return CPNet.from_dict(document)


def build_separable_net(attribute_count, reversed_count=0):
    names = [f"x{index}" for index in range(attribute_count)]
    rules = [(name, {}, ["1", "0"] if index < reversed_count else ["0", "1"]) for index, name in enumerate(names)]
    return CPNet.from_rules({name: ["0", "1"] for name in names}, rules)
