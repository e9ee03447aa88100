import itertools
from collections import Counter

import networkx as nx
import numpy as np
import pytest

from cpsolve.learning.schedule import DEFAULT_PARAMETERS
from cpsolve.learning.scored_parent_sets import ScoredParentSet
from cpsolve.learning.state import SearchState
from cpsolve.learning.strategies.parent_sets.arborescence import find_min_arborescence
from cpsolve.learning.strategies.parent_sets.dag_selection import (
    eliminate_sources,
    is_admissible,
    select_greedily,
    select_optimal_dag,
)
from cpsolve.learning.strategies.parent_sets.search import ParentSetSearch
from cpsolve.learning.strategies.parent_sets.strategy import ParentSetSelection
from cpsolve.runtime.deadline import Deadline
from tests.learning.problems import build_problem, compute_cost, sample_pairs, sample_uniform_pairs


@pytest.mark.parametrize("seed", range(20))
def test_find_min_arborescence_random_graph_matches_networkx(seed):
    rng = np.random.default_rng(seed)
    node_count = int(rng.integers(2, 12))
    arcs = [(tail, head) for tail, head in itertools.permutations(range(node_count), 2) if head]
    arcs = [(tail, head) for tail, head in arcs if not tail or rng.random() < 0.7]
    tails, heads = np.array(arcs).T
    costs = rng.integers(1, 20, len(arcs)) + 30 * (tails == 0)  # Expensive root arcs force nested cycles.
    graph = nx.DiGraph([(*arc, {"weight": int(cost)}) for arc, cost in zip(arcs, costs)])
    selected = find_min_arborescence(node_count, tails, heads, costs)
    assert len(selected) == node_count - 1
    assert nx.is_arborescence(nx.DiGraph([arcs[index] for index in selected]))
    assert costs[selected].sum() == nx.minimum_spanning_arborescence(graph).size("weight")


def expand_all_levels(problem):
    search = ParentSetSearch(problem, exact=True)
    while search.expand_level(Deadline()):
        pass
    return search


def compute_local_cost(problem, attribute, parents):
    comparisons = problem.comparisons
    weights_by_context = {}
    for better, worse, weight in zip(comparisons.better, comparisons.worse, comparisons.weights):
        if better[attribute] != worse[attribute]:
            weights = weights_by_context.setdefault(tuple(better[list(parents)]), Counter())
            weights[better[attribute], worse[attribute]] += weight
    orders = list(itertools.permutations(range(problem.attributes.sizes[attribute])))
    return sum(
        min(sum(weights[low, high] for high, low in itertools.combinations(order, 2)) for order in orders)
        for weights in weights_by_context.values()
    )


@pytest.mark.parametrize("sizes", [(2, 2, 2, 2), (3, 2, 3), (6, 2)])
def test_parent_set_enumerator_lists_exactly_sets_cheaper_than_all_subsets(sizes):
    problem = build_problem(sample_uniform_pairs(sizes, 80, 1))
    search = expand_all_levels(problem)
    for attribute, candidates in search.candidates.items():
        others = [other for other in range(len(sizes)) if other != attribute]
        subsets = [subset for size in range(len(sizes)) for subset in itertools.combinations(others, size)]
        costs = {subset: compute_local_cost(problem, attribute, subset) for subset in subsets}
        expected = {
            parents: cost
            for parents, cost in costs.items()
            if all(cost < costs[subset] for subset in subsets if set(subset) < set(parents))
        }
        assert {candidate.parents: candidate.cost for candidate in candidates} == expected


def compute_rank(assignment):
    return sum(candidate.cost for candidate in assignment.values()), sum(
        len(each.parents) for each in assignment.values()
    )


@pytest.mark.parametrize("max_parents", [1, 2])
@pytest.mark.parametrize("seed", range(4))
def test_select_optimal_dag_random_swaps_matches_enumeration(seed, max_parents):
    problem = build_problem(sample_uniform_pairs([2] * 4, 60, 1, seed=seed), max_parents=max_parents)
    search = expand_all_levels(problem)
    assignments = (dict(enumerate(selection)) for selection in itertools.product(*search.candidates.values()))
    expected = min(compute_rank(each) for each in assignments if is_admissible(each, problem.hypothesis_class))
    assignment = select_optimal_dag(search.candidates, 0, Deadline())
    assert compute_rank(assignment) == expected
    assert compute_cost(problem, search.build_net(assignment)) == expected[0]


def test_select_greedily_chain_returns_admissible_assignment_cheaper_than_separable():
    problem = build_problem(sample_pairs(8, 400, "chain", [1]), "chain")
    candidates = expand_all_levels(problem).candidates
    assignment = select_greedily(candidates, problem.hypothesis_class, Deadline())
    assert is_admissible(assignment, problem.hypothesis_class)
    assert compute_rank(assignment)[0] < sum(compute_local_cost(problem, attribute, ()) for attribute in candidates) / 2


def test_eliminate_sources_cyclic_candidates_stops_unless_fallback_breaks_cycle():
    root = ScoredParentSet(0, ())
    candidates = {0: [root], 1: [ScoredParentSet(0, (2,))], 2: [ScoredParentSet(0, (1,))]}
    assert eliminate_sources(candidates) == {0: root}
    assignment = eliminate_sources(candidates, lambda attribute, unassigned: root if attribute == 2 else None)
    assert assignment == {0: root, 1: ScoredParentSet(0, (2,)), 2: root}


@pytest.mark.parametrize("target_cost", [None, 0])
@pytest.mark.parametrize("noise", [0, 0.2])
def test_parent_set_selection_direct_methods_agree_with_solver(noise, target_cost):
    problem = build_problem(sample_pairs(7, 200, distances=[1], noise=noise), max_parents=2)
    states = {}
    for use_direct_methods in (True, False):
        strategy = ParentSetSelection(
            "asp",
            DEFAULT_PARAMETERS.parent_set_budget,
            DEFAULT_PARAMETERS.tie_cap,
            use_direct_methods=use_direct_methods,
        )
        state = SearchState(problem, target_cost=target_cost)
        strategy.run(state, Deadline())
        assert state.is_finished
        states[state.log.methods[0]] = state
    assert states["direct:swaps"].lower_bound == states["asp"].lower_bound
    assert (states["asp"].lower_bound > 0) == (noise > 0)
