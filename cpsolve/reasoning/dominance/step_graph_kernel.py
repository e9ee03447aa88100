"""Enumeration of the improving steps between all outcomes. This is a kernel module (see `cpsolve.runtime.jit`)."""

import numpy as np


def list_steps(
    domain_sizes: np.ndarray, children: np.ndarray, parents: np.ndarray, cells: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the arrays `offsets` and `targets` of a `StepGraph`.

    Args:
        domain_sizes: Shape (attribute_count,), int64.
        children: Shape (edge_count,), int64. The child of each edge of the dependency graph.
        parents: Shape (edge_count,), int64. The parent of each edge, for each child in the order of its table's axes.
        cells: Shape (cell_count,), bool. The flattened `prefers` arrays of the attributes, concatenated.
    """
    attribute_count = len(domain_sizes)
    # cell_strides[child, attribute] is the change of the child's cell index per unit of the attribute's value.
    cell_strides = np.zeros((attribute_count, attribute_count), np.int64)
    table_sizes = np.empty(attribute_count, np.int64)
    outcome_count = 1
    for attribute in range(attribute_count):
        cell_strides[attribute, attribute] = 1
        table_sizes[attribute] = domain_sizes[attribute] * domain_sizes[attribute]
        outcome_count *= domain_sizes[attribute]
    for edge in range(len(children) - 1, -1, -1):
        cell_strides[children[edge], parents[edge]] = table_sizes[children[edge]]
        table_sizes[children[edge]] *= domain_sizes[parents[edge]]

    # For each attribute, the cell that says whether the value 0 is better than its value in the current outcome.
    current_cells = np.empty(attribute_count, np.int64)
    cell_count = 0
    total_steps = 0
    for attribute in range(attribute_count):
        current_cells[attribute] = cell_count
        outcomes_per_cell = outcome_count * domain_sizes[attribute] // table_sizes[attribute]
        for cell in range(cell_count, cell_count + table_sizes[attribute]):
            total_steps += outcomes_per_cell * int(cells[cell])
        cell_count += table_sizes[attribute]

    offsets = np.zeros(outcome_count + 1, np.uint32)
    targets = np.empty(total_steps + 1, np.uint32)  # The extra entry lets the loop write without a branch.
    values = np.zeros(attribute_count, np.int64)
    step_count = 0
    for outcome in range(outcome_count):
        outcome_stride = 1
        for attribute in range(attribute_count - 1, -1, -1):
            for new_value in range(domain_sizes[attribute]):
                targets[step_count] = outcome + (new_value - values[attribute]) * outcome_stride
                step_count += int(cells[current_cells[attribute] + new_value * domain_sizes[attribute]])
            outcome_stride *= domain_sizes[attribute]
        offsets[outcome + 1] = step_count

        # Increment `values` as a mixed-radix number.
        for attribute in range(attribute_count - 1, -1, -1):
            has_carry = values[attribute] == domain_sizes[attribute] - 1
            change = -values[attribute] if has_carry else 1
            values[attribute] += change
            for child in range(attribute_count):
                current_cells[child] += change * cell_strides[child, attribute]
            if not has_carry:
                break
    return offsets, targets[:total_steps]


def warm_up() -> None:
    """Call each entry point with the argument types of real calls."""
    no_edges = np.zeros(0, np.int64)
    list_steps(np.ones(1, np.int64), no_edges, no_edges, np.zeros(1, bool))
