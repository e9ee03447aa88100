"""Every net of a class with its cost, by the oracle, and small random problems."""

import random
from typing import NamedTuple

import networkx as nx

from cpsolve import Comparisons, CPNet
from tests import oracle

BACKENDS = ("auto", "sat", "cpsat", "asp")
STRUCTURES = ("separable", "chain", "tree", "polytree", "singly-connected", "acyclic")
BOUND_NAMES = ("max_parents", "max_children", "max_edges", "max_tables")


class ClassMember(NamedTuple):
    document: dict
    graph: nx.DiGraph
    dominance_pairs: set

    def build_net(self):
        return CPNet.from_dict({"format": "cpsolve.cpnet/1", **self.document})


class RandomProblem(NamedTuple):
    sizes: tuple
    document: dict
    options: dict

    @property
    def data(self):
        return Comparisons.from_dict(self.document)

    @property
    def comparisons(self):
        return self.document["comparisons"]

    def drop_options(self, *names):
        return self._replace(options={name: value for name, value in self.options.items() if name not in names})

    def list_class_members(self):
        bounds = {name: self.options.get(name, 99) for name in BOUND_NAMES}
        return [
            ClassMember(document, graph, dominance_pairs)
            for document, graph, dominance_pairs in oracle.enumerate_nets(self.sizes, partial=self.options["partial"])
            if max(degree for _, degree in graph.in_degree) <= bounds["max_parents"]
            and max(degree for _, degree in graph.out_degree) <= bounds["max_children"]
            and len(graph.edges) <= bounds["max_edges"]
            and len({rule["attribute"] for rule in document["rules"]}) <= bounds["max_tables"]
            and all(graph.has_edge(*edge) for edge in self.options.get("required_edges", ()))
            and not any(graph.has_edge(*edge) for edge in self.options.get("forbidden_edges", ()))
            and oracle.has_structure(graph, self.options["structure"])
        ]

    def compute_objective(self, member):
        cost = oracle.compute_cost(member.dominance_pairs, self.comparisons, self.options["semantics"])
        return cost + self.options.get("edge_cost", 0) * len(member.graph.edges)

    def is_satisfied(self, dominance_pairs, indices):
        return oracle.is_satisfied(
            dominance_pairs, [self.comparisons[index] for index in indices], self.options["semantics"]
        )


def generate_problem(seed):
    """Return a problem with a random class, semantics, labels and weights."""
    rng = random.Random(seed)
    semantics = rng.choice(["implicative", "weak", "strong"])
    partial = semantics == "implicative" and rng.random() < 0.3
    sizes = (2, 2) if partial else rng.choice([(2, 2, 2), (2, 2, 2), (3, 2), (2, 3)])
    weights = rng.choice([(1,), (1, 2, 5), (0.25, 0.5, 1.5), (1, 10**12)])
    count = rng.randint(0, 5 if semantics == "strong" else 8)
    document = oracle.sample_comparisons(
        rng, sizes, count, swaps=rng.random() < 0.4, false_share=rng.choice([0, 0.3]), weights=weights
    )
    options = {"structure": rng.choice([*STRUCTURES, "acyclic"]), "semantics": semantics, "partial": partial}
    rare_options = {
        "max_parents": rng.randint(0, 2),
        "max_children": 1,
        "max_edges": rng.randint(0, 2),
        "required_edges": [tuple(rng.sample(list(document["attributes"]), 2))],
        "forbidden_edges": [tuple(rng.sample(list(document["attributes"]), 2))],
        "edge_cost": rng.choice([0.5, 1, 2]),
    }
    if partial:
        rare_options["max_tables"] = rng.randint(0, 1)
    options |= {name: value for name, value in rare_options.items() if rng.random() < 0.2}
    return RandomProblem(sizes, document, options)
