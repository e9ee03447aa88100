"""Recompute the `min_cost` of each line of cases.jsonl by trying every net of its class.

Run `python -m tests.learning.case_oracle` to check the file, and add `--write` to fill in the cost of a new case.
It shares no code with the library. Relations on outcomes are bit masks, because a class has up to 481,776 nets.
"""

import argparse
import functools
import itertools
import json
import math
from pathlib import Path

import networkx as nx
import numpy as np

from tests import oracle

CASES_PATH = Path(__file__).with_name("cases.jsonl")


def read_cases():
    return [json.loads(line) for line in CASES_PATH.read_text().splitlines()]


def compute_min_cost(case):
    domains = list(case["data"]["attributes"].values())
    options = dict(case["options"])
    semantics = options.pop("semantics")
    dominators = list_dominance_relations(tuple(map(len, domains)), **options)
    indices = {outcome: index for index, outcome in enumerate(itertools.product(*domains))}
    costs = np.zeros(len(dominators))
    preferences = []
    for comparison in case["data"]["comparisons"]:
        better = indices[tuple(comparison["better"])]
        worse = indices[tuple(comparison["worse"])]
        if better == worse:
            continue
        if semantics == "implicative":
            costs += comparison["weight"] * (get_bit(dominators[:, worse], better) != comparison["label"])
        else:
            preferences.append((*((better, worse) if comparison["label"] else (worse, better)), comparison["weight"]))
    if semantics == "strong":
        return search_feedback_sets(dominators, preferences, cost=0, upper_bound=math.inf)
    return (costs + compute_contradicted_weights(dominators, preferences)).min()


def get_bit(masks, index):
    return masks >> index & 1


def compute_contradicted_weights(dominators, preferences):
    zeros = np.zeros(len(dominators))
    return sum((weight * get_bit(dominators[:, better], worse) for better, worse, weight in preferences), zeros)


def search_feedback_sets(dominators, preferences, cost, upper_bound):
    """Branch on keeping or dropping each preference, for all nets at once, and return the new upper bound."""
    dominators = dominators[cost + compute_contradicted_weights(dominators, preferences) < upper_bound]
    if not len(dominators):
        return upper_bound
    if not preferences:
        return cost
    (better, worse, weight), *remaining = preferences
    extended = dominators[get_bit(dominators[:, better], worse) == 0]
    is_below = get_bit(extended, worse)
    is_below[:, worse] = 1
    extended |= is_below * (extended[:, [better]] | 1 << better)
    upper_bound = search_feedback_sets(extended, remaining, cost, upper_bound)
    not_entailing = dominators[get_bit(dominators[:, worse], better) == 0]
    return search_feedback_sets(not_entailing, remaining, cost + weight, upper_bound)


@functools.lru_cache(maxsize=8)
def list_dominance_relations(sizes, structure, max_parents=99, max_children=99, max_tables=99, *, partial=False):
    """Return shape (net_count, outcome_count): for each net and outcome, the mask of the outcomes that dominate it."""
    attributes = range(len(sizes))
    parent_sets = [list(iter_subsets([other for other in attributes if other != child])) for child in attributes]
    relations = []
    for parents in itertools.product(*parent_sets):
        graph = nx.DiGraph(dict(enumerate(parents))).reverse()
        if not nx.is_directed_acyclic_graph(graph) or not oracle.has_structure(graph, structure):
            continue
        if any(graph.in_degree[node] > max_parents or graph.out_degree[node] > max_children for node in graph):
            continue
        flips = np.zeros((1, math.prod(sizes)), np.uint16)
        table_counts = np.zeros(1, int)
        for attribute in attributes:
            cpt_flips = list_cpt_flips(sizes, attribute, parents[attribute], partial)
            flips = (flips[:, None] | cpt_flips).reshape(-1, flips.shape[1])
            table_counts = (table_counts[:, None] + cpt_flips.any(axis=1)).ravel()
        relations.append(flips[table_counts <= max_tables])
    dominators = np.concatenate(relations)
    for via in range(dominators.shape[1]):
        dominators |= get_bit(dominators, via) * dominators[:, [via]]
    return dominators


@functools.cache
def list_cpt_flips(sizes, attribute, parents, partial):
    """Return shape (cpt_count, outcome_count): the improving flips of each CPT in which all `parents` matter."""
    outcomes = list(itertools.product(*map(range, sizes)))
    parent_sizes = [sizes[parent] for parent in parents]
    orders = list_orders(sizes[attribute], partial)
    all_flips = []
    for order_indices in itertools.product(range(len(orders)), repeat=math.prod(parent_sizes)):
        cpt = np.reshape(order_indices, parent_sizes)
        if any((cpt == cpt.take([0], axis)).all() for axis in range(len(parents))):
            continue
        flips = [0] * len(outcomes)
        for index, outcome in enumerate(outcomes):
            for better, worse in orders[cpt[tuple(outcome[parent] for parent in parents)]]:
                if worse == outcome[attribute]:
                    flips[index] |= 1 << outcomes.index((*outcome[:attribute], better, *outcome[attribute + 1 :]))
        all_flips.append(flips)
    return np.array(all_flips, np.uint16)


def list_orders(size, partial):
    """Return each strict order as a set of (better, worse) pairs."""
    relations = map(set, iter_subsets(list(itertools.permutations(range(size), 2))))
    return [
        pairs
        for pairs in relations
        if all((top, bottom) in pairs for top, middle in pairs for other, bottom in pairs if middle == other)
        and (partial or len(pairs) == math.comb(size, 2))
    ]


def iter_subsets(items):
    return itertools.chain.from_iterable(itertools.combinations(items, size) for size in range(len(items) + 1))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true", help="store the recomputed costs")
    should_write = parser.parse_args().write
    cases = read_cases()
    mismatch_count = 0
    # Cases of one class are adjacent in this order, so that its nets are enumerated once.
    for case in sorted(cases, key=lambda case: str((case["data"]["attributes"], case["options"]))):
        min_cost = compute_min_cost(case)
        if min_cost != case.get("min_cost"):
            print(f"case {case['id']}: recorded {case.get('min_cost')}, recomputed {min_cost:g}")
            case["min_cost"] = int(min_cost) if float(min_cost).is_integer() else float(min_cost)
            mismatch_count += 1
    print(f"{len(cases) - mismatch_count} of {len(cases)} recorded costs are confirmed")
    if should_write:
        CASES_PATH.write_text("".join(json.dumps(case, separators=(",", ":")) + "\n" for case in cases))
    return 1 if mismatch_count and not should_write else 0


if __name__ == "__main__":
    raise SystemExit(main())
