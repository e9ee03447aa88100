"""Nets and brute-force references that the planning tests share."""

import itertools

import networkx as nx

from cpsolve.model import Attributes, CPNet
from cpsolve.planning import undominated_feasible
from tests import oracle

DINNER = CPNet.from_rules(
    {"main": ["meat", "fish"], "wine": ["red", "white", "none"]},
    [("main", {}, ["meat", "fish"]), ("wine", {"main": "meat"}, ["red", "none", "white"])],
)


def build_ladder_net(attribute_count):
    """Each attribute prefers the conjunction of the two before it, so penalty weights grow like Fibonacci numbers."""
    rules = [("x1", {}, [1, 0]), ("x2", {}, [1, 0])]
    for index in range(3, attribute_count + 1):
        for first, second in itertools.product([0, 1], repeat=2):
            best = first & second
            rules.append((f"x{index}", {f"x{index - 1}": first, f"x{index - 2}": second}, [best, 1 - best]))
    return CPNet.from_rules(Attributes.from_sizes([2] * attribute_count), rules)


def list_undominated_by_brute_force(document, feasible):
    graph = oracle.build_flip_graph(document)
    return sorted(outcome for outcome in feasible if not nx.descendants(graph, outcome) & feasible)


def list_outcomes(choices):
    return sorted(tuple(choice.outcome.values()) for choice in choices)


def assert_matches_brute_force(document, constraints, feasible):
    choices = list(undominated_feasible(CPNet.from_dict(document), constraints))
    assert list_outcomes(choices) == list_undominated_by_brute_force(document, feasible)
    return choices
