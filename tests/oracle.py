"""Brute force straight from the definitions, on plain JSON documents. It shares no code with the library.

An outcome is a tuple of values in attribute order.
"""

import functools
import itertools

import networkx as nx


def list_outcomes(document):
    return list(itertools.product(*document["attributes"].values()))


def build_flip_graph(document):
    """Return the graph with an edge from each outcome to each outcome that one improving flip gives."""
    names = list(document["attributes"])
    graph = nx.DiGraph()
    graph.add_nodes_from(list_outcomes(document))
    for outcome in list_outcomes(document):
        assignment = dict(zip(names, outcome))
        for index, name in enumerate(names):
            cpt_row = nx.DiGraph()
            cpt_row.add_node(outcome[index])
            for rule in document["rules"]:
                if rule["attribute"] == name and rule.get("when", {}).items() <= assignment.items():
                    cpt_row.add_edges_from(itertools.pairwise(rule["order"]))
            for better_value in nx.ancestors(cpt_row, outcome[index]):
                graph.add_edge(outcome, (*outcome[:index], better_value, *outcome[index + 1 :]))
    return graph


def compute_dominance(document):
    """Return all pairs (better, worse) such that better dominates worse."""
    closure = nx.transitive_closure(build_flip_graph(document), reflexive=False)
    return {(better, worse) for worse, better in closure.edges}


def is_satisfied(dominance_pairs, comparisons, semantics):
    """Return whether a net with these dominance pairs fits all entries of a comparisons document."""
    triples = [
        (tuple(comparison["better"]), tuple(comparison["worse"]), comparison.get("label", True))
        for comparison in comparisons
        if comparison["better"] != comparison["worse"]
    ]
    if semantics == "implicative":
        return all(((better, worse) in dominance_pairs) == label for better, worse, label in triples)
    stated_pairs = [(better, worse) if label else (worse, better) for better, worse, label in triples]
    if semantics == "weak":
        return not any((worse, better) in dominance_pairs for better, worse in stated_pairs)
    return nx.is_directed_acyclic_graph(nx.DiGraph([*dominance_pairs, *stated_pairs]))


def compute_cost(dominance_pairs, comparisons, semantics):
    """Return the minimum weight of comparisons to drop so that the net fits the rest."""
    violated = [entry for entry in comparisons if not is_satisfied(dominance_pairs, [entry], semantics)]
    remaining = [entry for entry in comparisons if entry not in violated]
    feedback_weight = 0
    if semantics == "strong" and not is_satisfied(dominance_pairs, remaining, semantics):
        feedback_weight = min(
            _sum_weights(itertools.compress(remaining, [not flag for flag in is_retained]))
            for is_retained in itertools.product([True, False], repeat=len(remaining))
            if is_satisfied(dominance_pairs, itertools.compress(remaining, is_retained), semantics)
        )
    return feedback_weight + _sum_weights(violated)


def sample_net(rng, sizes, max_parents=2, *, partial=False, cyclic=False):
    """Return a net document over the attributes x1, x2, ... with the values "0", "1", ...; `rng` is a random.Random."""
    attributes = _build_attributes(sizes)
    order = rng.sample(list(attributes), len(attributes))
    rules = []
    for position, name in enumerate(order):
        candidates = [other for other in order if other != name] if cyclic else order[:position]
        parents = rng.sample(candidates, rng.randint(0, min(max_parents, len(candidates))))
        for parent_values in itertools.product(*(attributes[parent] for parent in parents)):
            ranking = rng.sample(attributes[name], len(attributes[name]))
            chains = [ranking]
            if partial:
                chains = [pair for pair in itertools.combinations(ranking, 2) if rng.random() < 0.6]
            for chain in chains:
                rules.append({"attribute": name, "when": dict(zip(parents, parent_values)), "order": list(chain)})
    return {"format": "cpsolve.cpnet/1", "attributes": attributes, "rules": rules}


def sample_comparisons(rng, sizes, count, *, swaps=False, false_share=0.0, weights=(1,)):
    """Return a comparisons document over the same attributes as `sample_net`."""
    attributes = _build_attributes(sizes)
    domains = list(attributes.values())
    comparisons = []
    for _ in range(count):
        better = [rng.choice(domain) for domain in domains]
        resampled = [rng.randrange(len(sizes))] if swaps else range(len(sizes))
        worse = [rng.choice(domain) if index in resampled else better[index] for index, domain in enumerate(domains)]
        label = rng.random() >= false_share
        comparisons.append({"better": better, "worse": worse, "label": label, "weight": rng.choice(weights)})
    return {"format": "cpsolve.comparisons/1", "attributes": attributes, "comparisons": comparisons}


@functools.cache
def enumerate_nets(sizes, *, partial=False):
    """Return every acyclic net with these domain sizes, as (document, graph of its minimal form, dominance pairs)."""
    attributes = _build_attributes(sizes)
    nets = []
    for tables in itertools.product(*(_enumerate_tables(attributes, name, partial=partial) for name in attributes)):
        graph = nx.DiGraph([(parent, name) for name, (parents, _) in zip(attributes, tables) for parent in parents])
        graph.add_nodes_from(attributes)
        if nx.is_directed_acyclic_graph(graph):
            document = {"attributes": attributes, "rules": [rule for _, rules in tables for rule in rules]}
            nets.append((document, graph, compute_dominance(document)))
    return nets


def has_structure(graph, structure):
    max_in_degree = max(degree for _, degree in graph.in_degree)
    match structure:
        case "separable":
            return not graph.edges
        case "chain":
            return max_in_degree <= 1 and max(degree for _, degree in graph.out_degree) <= 1
        case "tree":
            return max_in_degree <= 1
        case "polytree":
            return nx.is_forest(graph.to_undirected())
        case "singly-connected":
            return all(len(list(nx.all_simple_paths(graph, *ends))) <= 1 for ends in itertools.permutations(graph, 2))
    assert structure == "acyclic"
    return True


def _build_attributes(sizes):
    return {f"x{number}": [str(code) for code in range(size)] for number, size in enumerate(sizes, 1)}


def _sum_weights(comparisons):
    return sum(comparison.get("weight", 1) for comparison in comparisons)


def _enumerate_tables(attributes, name, *, partial):
    """Yield the relevant parents and the rules of every CPT of `name` over all other attributes."""
    assert not partial or len(attributes[name]) == 2
    orders = [*itertools.permutations(attributes[name]), *([()] if partial else [])]
    others = [other for other in attributes if other != name]
    assignments = list(itertools.product(*(attributes[other] for other in others)))
    for row_orders in itertools.product(orders, repeat=len(assignments)):
        table = dict(zip(assignments, row_orders))
        parents = [
            other
            for index, other in enumerate(others)
            if any(table[key] != table[(*key[:index], attributes[other][0], *key[index + 1 :])] for key in assignments)
        ]
        rules = [
            {"attribute": name, "when": dict(zip(others, key)), "order": list(order)}
            for key, order in table.items()
            if order
        ]
        yield parents, rules
