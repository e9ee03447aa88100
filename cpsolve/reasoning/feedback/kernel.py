"""The inner loops of the feedback set search. This is a kernel module (see `cpsolve.runtime.jit`).

`adjacency` has shape (node_count, word_count), uint32: bit `j % 32` of word `j // 32` in row `i` is the edge i -> j.
Adjacency lists and cycles are in CSR form: list `i` is `nodes[offsets[i] : offsets[i + 1]]`, int64 and int32.
`labels` has shape (node_count,): numbers that increase along every edge, and NaN for the removed nodes.
"""

import math

import numpy as np

WORD_BITS = 32
# Added to the length of each node, so that among cycles of equal length one with few nodes is found.
HOP_LENGTH = 1e-3


def find_lowest_bit(word: np.int64) -> int:
    """Return the index of the lowest set bit of a positive `word`."""
    return math.frexp(float(word & -word))[1] - 1


def list_edges(adjacency: np.ndarray, edge_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the successors of node `i` as list `i`, and its predecessors as list `node_count + i`."""
    node_count, word_count = adjacency.shape
    offsets = np.zeros(2 * node_count + 1, np.int64)
    nodes = np.zeros(2 * edge_count, np.int32)
    cursors = np.zeros(node_count, np.int64)
    end = 0
    for source in range(node_count):
        for word_index in range(word_count):
            word = np.int64(adjacency[source, word_index])
            while word:
                target = word_index * WORD_BITS + find_lowest_bit(word)
                word &= word - 1
                nodes[end] = target
                cursors[target] += 1
                end += 1
        offsets[source + 1] = end
    for target in range(node_count):
        offsets[node_count + target + 1] = offsets[node_count + target] + cursors[target]
        cursors[target] = offsets[node_count + target]
    for source in range(node_count):
        for index in range(offsets[source], offsets[source + 1]):
            nodes[cursors[nodes[index]]] = source
            cursors[nodes[index]] += 1
    return offsets, nodes


def push_heap(heap: np.ndarray, size: int, keys: np.ndarray, node: int) -> None:
    """Add `node` to the binary min-heap `heap[:size]`."""
    index = size
    while index and keys[heap[(index - 1) // 2]] > keys[node]:
        heap[index] = heap[(index - 1) // 2]
        index = (index - 1) // 2
    heap[index] = node


def pop_heap(heap: np.ndarray, size: int, keys: np.ndarray) -> None:
    """Remove `heap[0]` from the binary min-heap `heap[: size + 1]`."""
    node = heap[size]
    index = 0
    while 2 * index + 1 < size:
        child = 2 * index + 1
        if child + 1 < size and keys[heap[child + 1]] < keys[heap[child]]:
            child += 1
        if keys[heap[child]] >= keys[node]:
            break
        heap[index] = heap[child]
        index = child
    heap[index] = node


def find_short_cycles(
    adjacency: np.ndarray,
    lengths: np.ndarray,
    max_length: float,
    starts: np.ndarray,
    remaining: np.ndarray,
    cycle_sizes: np.ndarray,
    cycle_nodes: np.ndarray,
) -> None:
    """For each of `starts`, find a cycle shorter than `max_length` among `remaining` nodes, and remove the start.

    Lengths are on nodes, so Dijkstra's algorithm reaches each node once, and scans a row of bits for each.

    Args:
        adjacency: The graph.
        lengths: Shape (node_count,), non-negative.
        max_length: The exclusive limit on the sum of `lengths` in a cycle.
        starts: Shape (start_count,), int64.
        remaining: Shape (word_count,), uint32. A bitset, from which `starts` are cleared.
        cycle_sizes: Shape (start_count,), int64, zeros. Receives the number of nodes of each cycle.
        cycle_nodes: Shape (start_count * node_count,), int32. Receives the cycles, concatenated.
    """
    node_count, word_count = adjacency.shape
    distances = np.zeros(node_count, np.float64)
    keys = np.zeros(node_count, np.float64)
    predecessors = np.zeros(node_count, np.int64)
    heap = np.zeros(node_count, np.int64)
    unvisited = np.zeros(word_count, np.uint32)
    end = 0
    for start_index in range(len(starts)):
        start = starts[start_index]
        start_word = start // WORD_BITS
        start_bit = 1 << (start % WORD_BITS)
        remaining[start_word] -= remaining[start_word] & start_bit
        for word_index in range(word_count):
            unvisited[word_index] = remaining[word_index]
        distances[start] = lengths[start]
        keys[start] = 0.0
        heap[0] = start
        heap_size = 1
        while heap_size:
            node = heap[0]
            heap_size -= 1
            pop_heap(heap, heap_size, keys)
            if adjacency[node, start_word] & start_bit:
                cycle_start = end
                while node != start:
                    cycle_nodes[end] = node
                    end += 1
                    node = predecessors[node]
                cycle_nodes[end] = start
                end += 1
                cycle_sizes[start_index] = end - cycle_start
                break
            for word_index in range(word_count):
                word = np.int64(adjacency[node, word_index] & unvisited[word_index])
                if word:
                    unvisited[word_index] ^= word
                while word:
                    target = word_index * WORD_BITS + find_lowest_bit(word)
                    word &= word - 1
                    distances[target] = distances[node] + lengths[target]
                    if distances[target] < max_length:
                        keys[target] = keys[node] + lengths[target] + HOP_LENGTH
                        predecessors[target] = node
                        push_heap(heap, heap_size, keys, target)
                        heap_size += 1


def run_primal_dual(
    offsets: np.ndarray, nodes: np.ndarray, weights: np.ndarray, primal: np.ndarray, dual: np.ndarray, step_count: int
) -> None:
    """Improve solutions of the LP "minimize weights @ x, where x sums to at least 1 on each cycle" and of its dual.

    This is the primal-dual hybrid gradient method with diagonal preconditioning (Pock and Chambolle). `primal`, of
    shape (node_count,), and `dual`, of shape (cycle_count,), are replaced by the means of `step_count` iterates.
    """
    node_count = len(weights)
    cycle_count = len(dual)
    primal_steps = np.zeros(node_count, np.float64)
    dual_steps = np.zeros(cycle_count, np.float64)
    loads = np.zeros(node_count, np.float64)
    for cycle in range(cycle_count):
        capacity = math.inf
        for index in range(offsets[cycle], offsets[cycle + 1]):
            capacity = min(capacity, weights[nodes[index]])
        dual_steps[cycle] = capacity / (offsets[cycle + 1] - offsets[cycle])
        for index in range(offsets[cycle], offsets[cycle + 1]):
            primal_steps[nodes[index]] += capacity
            loads[nodes[index]] += dual[cycle]
    for node in range(node_count):
        primal_steps[node] = 1 / (primal_steps[node] if primal_steps[node] else weights[node])

    extrapolated = np.zeros(node_count, np.float64)
    primal_sums = np.zeros(node_count, np.float64)
    dual_sums = np.zeros(cycle_count, np.float64)
    for _ in range(step_count):
        for node in range(node_count):
            value = max(0.0, min(1.0, primal[node] + primal_steps[node] * (loads[node] - weights[node])))
            extrapolated[node] = 2 * value - primal[node]
            primal[node] = value
            primal_sums[node] += value
            loads[node] = 0.0
        for cycle in range(cycle_count):
            violation = 1.0
            for index in range(offsets[cycle], offsets[cycle + 1]):
                violation -= extrapolated[nodes[index]]
            dual[cycle] = max(0.0, dual[cycle] + dual_steps[cycle] * violation)
            dual_sums[cycle] += dual[cycle]
            for index in range(offsets[cycle], offsets[cycle + 1]):
                loads[nodes[index]] += dual[cycle]
    for node in range(node_count):
        primal[node] = primal_sums[node] / step_count
    for cycle in range(cycle_count):
        dual[cycle] = dual_sums[cycle] / step_count


def remove_conflicts(offsets: np.ndarray, nodes: np.ndarray, labels: np.ndarray) -> None:
    """Set labels to NaN until the others increase along every edge."""
    for node in range(len(labels)):
        for index in range(offsets[node], offsets[node + 1]):
            if labels[nodes[index]] <= labels[node]:
                labels[node] = math.nan
                break


def resample_labels(offsets: np.ndarray, nodes: np.ndarray, labels: np.ndarray, uniforms: np.ndarray) -> None:
    """Move each label, in (0, 1), to the fraction `uniforms[node]` of the interval that its neighbors leave."""
    node_count = len(labels)
    for node in range(node_count):
        if math.isnan(labels[node]):
            continue
        low = 0.0
        high = 1.0
        for index in range(offsets[node], offsets[node + 1]):
            high = labels[nodes[index]] if labels[nodes[index]] < high else high
        for index in range(offsets[node_count + node], offsets[node_count + node + 1]):
            low = labels[nodes[index]] if labels[nodes[index]] > low else low
        label = low + (high - low) * uniforms[node]
        if low < label < high:
            labels[node] = label


def run_moves(
    offsets: np.ndarray,
    nodes: np.ndarray,
    weights: np.ndarray,
    labels: np.ndarray,
    removed: np.ndarray,
    removed_count: int,
    uniforms: np.ndarray,
    thresholds: np.ndarray,
) -> None:
    """Run Metropolis moves on a topological order (Galinier, Lemamou and Bouzidi).

    A move inserts a removed node after its last predecessor or before its first successor, and removes the neighbors
    that are then out of order.

    Args:
        offsets: With `nodes`, the result of `list_edges`.
        nodes: See `offsets`.
        weights: Shape (node_count,).
        labels: In (0, 1). Updated.
        removed: Shape (node_count,), int64. Starts with the `removed_count` nodes that may be inserted.
        removed_count: See `removed`.
        uniforms: Shape (move_count,), in [0, 1). Selects each move.
        thresholds: Shape (move_count,). The largest increase in weight that each move may cause.
    """
    node_count = len(labels)
    for move in range(len(uniforms)):
        if not removed_count:
            return
        choice = int(uniforms[move] * 2 * removed_count)
        node = removed[choice // 2]
        # With negated labels and reversed edges, the second kind of move is the first.
        is_reversed = choice % 2
        sign = -1.0 if is_reversed else 1.0
        earlier = node if is_reversed else node_count + node
        later = node_count + node if is_reversed else node
        low = -1.0 if is_reversed else 0.0
        high = low + 1
        for index in range(offsets[earlier], offsets[earlier + 1]):
            label = sign * labels[nodes[index]]
            low = label if label > low else low
        slack = thresholds[move] + weights[node]
        for index in range(offsets[later], offsets[later + 1]):
            label = sign * labels[nodes[index]]
            if label <= low:
                slack -= weights[nodes[index]]
                if slack < 0:
                    break
            elif label < high:
                high = label
        midpoint = (low + high) / 2
        if slack < 0 or not low < midpoint < high:
            continue
        labels[node] = sign * midpoint
        removed_count -= 1
        removed[choice // 2] = removed[removed_count]
        for index in range(offsets[later], offsets[later + 1]):
            if sign * labels[nodes[index]] <= low:
                labels[nodes[index]] = math.nan
                removed[removed_count] = nodes[index]
                removed_count += 1


def warm_up() -> None:
    """Call each entry point with the argument types of real calls."""
    adjacency = np.zeros((1, 1), np.uint32)
    numbers = np.ones(1)
    indices = np.zeros(1, np.int64)
    offsets, nodes = list_edges(adjacency, 0)
    find_short_cycles(adjacency, numbers, 1.0, indices, adjacency[0], indices, np.zeros(1, np.int32))
    run_primal_dual(offsets, nodes, numbers, numbers.copy(), np.zeros(0), 1)
    remove_conflicts(offsets, nodes, numbers)
    resample_labels(offsets, nodes, numbers, numbers)
    run_moves(offsets, nodes, numbers, numbers, indices, 0, numbers, numbers)
