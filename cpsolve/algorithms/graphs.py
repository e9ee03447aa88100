"""Algorithms on directed graphs. Those that run for every candidate net avoid NetworkX, which is slow to import."""

from collections.abc import Iterable, Sequence

import numpy as np
lazy import networkx as nx

type Parents = Sequence[Sequence[int]]
"""A directed graph, as the parents of each vertex."""


def compute_children(parents: Parents) -> list[list[int]]:
    """Return the children of each vertex, in ascending order."""
    children: list[list[int]] = [[] for _ in parents]
    for child, parent_set in enumerate(parents):
        for parent in parent_set:
            children[parent].append(child)
    return children


def sort_topologically(parents: Parents) -> list[int] | None:
    """Return the vertices with each after its parents (Kahn's algorithm), or None if the graph has a cycle."""
    children = compute_children(parents)
    in_degrees = [len(parent_set) for parent_set in parents]
    order = [vertex for vertex, in_degree in enumerate(in_degrees) if not in_degree]
    for vertex in order:  # The list is also the queue.
        for child in children[vertex]:
            in_degrees[child] -= 1
            if not in_degrees[child]:
                order.append(child)
    return order if len(order) == len(parents) else None


def compute_ancestor_masks(parents: Parents, order: Sequence[int]) -> list[int]:
    """Return the bitset of each vertex and its ancestors, given a topological `order`."""
    masks = [1 << vertex for vertex in range(len(parents))]
    for vertex in order:
        for parent in parents[vertex]:
            masks[vertex] |= masks[parent]
    return masks


def is_singly_connected(parents: Parents, order: Sequence[int]) -> bool:
    """Return whether at most one directed path joins any two vertices, given a topological `order`."""
    ancestor_counts = [mask.bit_count() for mask in compute_ancestor_masks(parents, order)]
    # Two directed paths meet exactly where the ancestor sets of two parents overlap.
    return all(
        ancestor_counts[vertex] == 1 + sum(ancestor_counts[parent] for parent in parent_set)
        for vertex, parent_set in enumerate(parents)
    )


def is_polytree(parents: Parents) -> bool:
    """Return whether the graph has no undirected cycle, by union-find with path halving."""
    links = list(range(len(parents)))

    def find_root(vertex: int) -> int:
        while links[vertex] != vertex:
            links[vertex] = links[links[vertex]]
            vertex = links[vertex]
        return vertex

    for child, parent_set in enumerate(parents):
        for parent in parent_set:
            child_root = find_root(child)
            parent_root = find_root(parent)
            if child_root == parent_root:
                return False
            links[child_root] = parent_root
    return True


def find_ancestor_closure(parents: Parents, vertices: Iterable[int]) -> list[int]:
    """Return `vertices` and their ancestors in breadth-first order. Given children, it returns the descendants."""
    closure = list(vertices)
    visited = set(closure)
    for vertex in closure:  # The list is also the queue.
        closure += [parent for parent in parents[vertex] if parent not in visited]
        visited.update(parents[vertex])
    return closure


def find_strong_components(parents: Parents) -> list[list[int]]:
    """Return the strongly connected components, each after the components that contain its parents."""
    reversed_graph: nx.DiGraph = nx.DiGraph({vertex: list(parent_set) for vertex, parent_set in enumerate(parents)})
    condensation = nx.condensation(reversed_graph)
    components = [sorted(condensation.nodes[node]["members"]) for node in nx.topological_sort(condensation)]
    return components[::-1]


def compute_transitive_closure(relations: np.ndarray) -> np.ndarray:
    """Return the transitive closure of each Boolean matrix on the last two axes (Warshall's algorithm on bytes)."""
    size = relations.shape[-1]
    packed_rows = np.packbits(relations, axis=-1, bitorder="little")
    for via in range(size):
        byte_index, bit_index = divmod(via, 8)
        reaches_via = packed_rows[..., :, byte_index, None] >> bit_index & 1
        packed_rows |= reaches_via * packed_rows[..., None, via, :]
    return np.unpackbits(packed_rows, axis=-1, count=size, bitorder="little").view(bool)
