"""Target nets and simulated respondents, built from net documents without cpsolve."""

import itertools

import networkx as nx


def build_swap_oracle(document):
    def answer_swap(first, second):
        (name,) = (name for name in first if first[name] != second[name])
        order = nx.DiGraph()
        order.add_nodes_from(document["attributes"][name])
        for rule in document["rules"]:
            if rule["attribute"] == name and rule["when"].items() <= first.items():
                order.add_edges_from(itertools.pairwise(rule["order"]))
        if nx.has_path(order, first[name], second[name]):
            return True
        return False if nx.has_path(order, second[name], first[name]) else None

    return answer_swap


def answer_question(swap_oracle, question):
    return swap_oracle(*({**question.given, question.attribute: value} for value in question.values))


def compute_parity(attribute, parent_values):
    return (attribute + sum(parent_values)) % 2


def build_binary_net(attribute_count, parent_sets, get_preferred_value=compute_parity):
    """`parent_sets` maps indices to lists of indices. `get_preferred_value` returns 0, 1, or None for an empty row."""
    rules = []
    for attribute in range(attribute_count):
        parents = parent_sets.get(attribute, ())
        for parent_values in itertools.product((0, 1), repeat=len(parents)):
            preferred = get_preferred_value(attribute, parent_values)
            if preferred is not None:
                conditions = {f"x{parent + 1}": str(value) for parent, value in zip(parents, parent_values)}
                order = [str(preferred), str(1 - preferred)]
                rules.append({"attribute": f"x{attribute + 1}", "when": conditions, "order": order})
    return {"attributes": {f"x{attribute + 1}": ["0", "1"] for attribute in range(attribute_count)}, "rules": rules}


def sample_dense_parity_net(rng, attribute_count, max_parents):
    """Give every attribute as many parents as a random topological order allows."""
    order = rng.sample(range(attribute_count), attribute_count)
    parent_sets = {
        attribute: rng.sample(order[:position], min(position, max_parents)) for position, attribute in enumerate(order)
    }
    return build_binary_net(attribute_count, parent_sets)
