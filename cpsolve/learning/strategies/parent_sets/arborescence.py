"""The minimum spanning arborescence, by the algorithm of Chu, Liu and Edmonds."""

import numpy as np

ROOT = 0


def find_min_arborescence(node_count: int, tails: np.ndarray, heads: np.ndarray, costs: np.ndarray) -> list[int]:
    """Return the indices of the arcs of a minimum-cost spanning arborescence that is rooted at node 0.

    Each node takes its cheapest entering arc. A cycle is contracted to a new node, numbered from `node_count`.

    Args:
        node_count: The number of nodes, with the root. Every node must be reachable from the root.
        tails: Shape (arc_count,). The node that each arc leaves.
        heads: Shape (arc_count,). The node that each arc enters, which is not its tail.
        costs: Shape (arc_count,). Integers.
    """
    reduced_costs = costs.copy()
    entering_arcs = {node: np.flatnonzero(heads == node) for node in range(1, node_count)}
    representatives = np.arange(node_count)  # The outermost contracted node that contains each original node.
    contracted_into: dict[int, int] = {}
    selected_arcs: dict[int, int] = {}
    for start in range(1, node_count):
        path: list[int] = []
        node = int(representatives[start])
        while node != ROOT and (node not in selected_arcs or node in path):
            if node in path:
                cycle = path[path.index(node) :]
                del path[-len(cycle) :]
                node = len(entering_arcs) + 1
                representatives[np.isin(representatives, cycle)] = node
                cycle_arcs = np.concatenate([entering_arcs[member] for member in cycle])
                entering_arcs[node] = cycle_arcs[representatives[tails[cycle_arcs]] != node]
                contracted_into.update(dict.fromkeys(cycle, node))
            arcs = entering_arcs[node]
            cheapest_arc = int(arcs[reduced_costs[arcs].argmin()])
            selected_arcs[node] = cheapest_arc
            reduced_costs[arcs] -= reduced_costs[cheapest_arc]
            path.append(node)
            node = int(representatives[tails[cheapest_arc]])
    return _expand_contractions(selected_arcs, contracted_into, heads)


def _expand_contractions(
    selected_arcs: dict[int, int], contracted_into: dict[int, int], heads: np.ndarray
) -> list[int]:
    """Expand the cycles, outermost first. An arc into a cycle replaces the arc of the member that it enters."""
    arcs = []
    replaced = set()
    for node in sorted(selected_arcs, reverse=True):
        if node in replaced:
            continue
        arcs.append(selected_arcs[node])
        member = int(heads[selected_arcs[node]])
        while member != node:
            replaced.add(member)
            member = contracted_into[member]
    return arcs
