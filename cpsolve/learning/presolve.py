"""Reduction of the user's data to a `LearningProblem`, and conflicts that do not depend on the net."""

import itertools
from dataclasses import dataclass, replace

import numpy as np
lazy import networkx as nx

from cpsolve.algorithms.arrays import UniqueRows, find_unique_rows
from cpsolve.algorithms.graphs import sort_topologically
from cpsolve.learning.problem import LearningProblem
from cpsolve.learning.semantics import SEMANTICS_CLASSES
from cpsolve.learning.weight_scaling import ScaledWeights, scale_weights
from cpsolve.model import Comparisons, HypothesisClass, Semantics


@dataclass(frozen=True, eq=False)
class PresolvedProblem:
    """A problem with the mapping back to the user's data.

    Attributes:
        problem: The reduced problem.
        data: The comparisons as the user gave them.
        problem_indices: Shape (len(data),). Each comparison's index in `problem`, or -1 if it was removed.
        always_violated: Indices into `data` of the comparisons that no net satisfies.
        equal_count: The number of comparisons that were removed because their outcomes are equal.
        scaled_weights: The integer weights of `data`, and the value of their unit.
    """

    problem: LearningProblem
    data: Comparisons
    problem_indices: np.ndarray
    always_violated: np.ndarray
    equal_count: int
    scaled_weights: ScaledWeights

    def expand_violated(self, violated: np.ndarray) -> np.ndarray:
        """Return the indices into `data` of all copies of the `violated` comparisons, and `always_violated`."""
        is_violated = np.zeros(len(self.problem.comparisons) + 1, bool)  # The extra entry serves index -1.
        is_violated[violated] = True
        return np.union1d(np.flatnonzero(is_violated[self.problem_indices]), self.always_violated)

    def find_first_copies(self, indices: np.ndarray) -> list[int]:
        """Return, in ascending order, the first index into `data` of each of these comparisons of the problem."""
        copies = np.flatnonzero(np.isin(self.problem_indices, indices))
        _, first_positions = np.unique(self.problem_indices[copies], return_index=True)
        return sorted(copies[first_positions].tolist())


def presolve(
    data: Comparisons,
    hypothesis_class: HypothesisClass,
    semantics_name: Semantics,
    *,
    seed: int = 0,
    edge_cost: float = 0.0,
    user_constraints: str = "",
    merge_duplicates: bool = True,
) -> PresolvedProblem:
    """Remove the comparisons that every net or no net satisfies, scale the weights, and merge duplicates."""
    semantics_class = SEMANTICS_CLASSES[semantics_name]
    normalized = semantics_class.normalize_labels(data)
    evidence = normalized if normalized.labels.all() else normalized.subset(normalized.labels)
    differs = (normalized.better != normalized.worse).any(axis=1)
    is_informative = differs | normalized.gains.any(axis=1)
    depends_on_net, is_always_violated = semantics_class(normalized).classify_comparisons(differs, is_informative)

    scaled = scale_weights(data.weights, edge_cost, len(data.attributes) * hypothesis_class.parent_bound)
    comparisons = replace(normalized, weights=scaled.weights, respondents=None, lines=None, tasks=None, counts=None)
    if not depends_on_net.all():
        comparisons = comparisons.subset(depends_on_net)
    group_indices = np.arange(len(comparisons))
    if merge_duplicates and len(comparisons):
        first_indices, group_indices = group_equal_comparisons(comparisons)
        merged_weights = np.bincount(group_indices, comparisons.weights)
        comparisons = replace(comparisons.subset(first_indices), weights=merged_weights)
    problem_indices = np.full(len(data), -1)
    problem_indices[depends_on_net] = group_indices

    return PresolvedProblem(
        LearningProblem(
            comparisons, evidence, hypothesis_class, semantics_name, seed, scaled.edge_cost, user_constraints
        ),
        data,
        problem_indices,
        always_violated=np.flatnonzero(is_always_violated),
        equal_count=int(np.count_nonzero(~is_informative)),
        scaled_weights=scaled,
    )


def find_contradictory_pairs(problem: LearningProblem) -> np.ndarray:
    """Return disjoint pairs of comparisons of which no net satisfies both, with shape (pair_count, 2).

    A true comparison contradicts its reverse, and its copy with the label false.
    """
    comparisons = problem.comparisons
    if problem.semantics.allows_comparison_cycles or not len(comparisons):
        return np.zeros((0, 2), int)
    better_ids, worse_ids = _compute_outcome_ids(comparisons)
    id_bound = 2 * len(comparisons)
    keys = better_ids * id_bound + worse_ids
    reversed_keys = worse_ids * id_bound + better_ids
    # The second condition keeps one of the two ways to list a pair.
    is_reverse_candidate = comparisons.labels & (better_ids < worse_ids)
    unpaired = np.flatnonzero(comparisons.labels)
    pairs = []
    for candidate_keys, is_candidate in ((reversed_keys, is_reverse_candidate), (keys, ~comparisons.labels)):
        _, first, second = np.intersect1d(keys[unpaired], candidate_keys[is_candidate], return_indices=True)
        pairs.append(np.column_stack([unpaired[first], np.flatnonzero(is_candidate)[second]]))
        unpaired = np.setdiff1d(unpaired, pairs[-1])
    return np.vstack(pairs)


def find_comparison_cycle(comparisons: Comparisons) -> list[int]:
    """Return the indices of true comparisons that lead from an outcome back to it, or [] if there is no cycle."""
    if not len(comparisons):
        return []
    true_indices = np.flatnonzero(comparisons.labels)
    better_ids, worse_ids = _compute_outcome_ids(comparisons)
    arcs = zip(better_ids[true_indices].tolist(), worse_ids[true_indices].tolist())
    index_by_arc = dict(zip(arcs, true_indices.tolist()))
    predecessors: list[list[int]] = [[] for _ in range(max(better_ids.max(), worse_ids.max()) + 1)]
    for tail, head in index_by_arc:
        predecessors[head].append(tail)
    # The acyclic case does without NetworkX, which is slow to import.
    if sort_topologically(predecessors) is not None:
        return []
    graph: nx.DiGraph = nx.DiGraph(list(index_by_arc))
    smallest_component = min((nodes for nodes in nx.strongly_connected_components(graph) if len(nodes) > 1), key=len)
    tail, head = next(iter(graph.subgraph(smallest_component).edges))
    cycle = [tail, *nx.shortest_path(graph, head, tail)]
    return [index_by_arc[arc] for arc in itertools.pairwise(cycle)]


def group_equal_comparisons(comparisons: Comparisons) -> UniqueRows:
    """Group the comparisons that have the same outcomes and label."""
    sizes = comparisons.attributes.sizes
    number_ids, id_count = _compute_number_ids(np.hstack([comparisons.better_numbers, comparisons.worse_numbers]))
    blocks = comparisons.better, comparisons.worse, comparisons.labels[:, None], number_ids[:, None]
    return find_unique_rows(*blocks, radices=[*sizes, *sizes, 2, id_count])


def _compute_outcome_ids(comparisons: Comparisons) -> np.ndarray:
    """Return shape (2, comparison_count): an integer for the better and the worse outcome, equal for equal ones."""
    number_ids, id_count = _compute_number_ids(np.vstack([comparisons.better_numbers, comparisons.worse_numbers]))
    codes = np.vstack([comparisons.better, comparisons.worse])
    groups = find_unique_rows(codes, number_ids[:, None], radices=[*comparisons.attributes.sizes, id_count])
    return groups.group_indices.reshape(2, -1)


def _compute_number_ids(numbers: np.ndarray) -> tuple[np.ndarray, int]:
    """Return an integer code for each row of numeric attribute values, and the number of codes."""
    if not numbers.size:
        return np.zeros(len(numbers), int), 1
    groups = find_unique_rows(numbers)
    return groups.group_indices, len(groups.first_indices)
