"""Sampling of directed acyclic graphs, each in proportion to the number of complete minimal nets that have it.

The method is that of Allen, Goldsmith, Justice, Mattei and Raines, "Uniform random generation and dominance testing
for CP-nets" (JAIR 59, 2017). A graph on n attributes is encoded as a dagcode: a list of n parent sets in which sets
0 to j together reference at most j attributes. Each set is sampled in proportion to its number of completions.
"""

import heapq
import math
from collections.abc import Iterator

import numpy as np


class DagcodeSampler:
    """A sampler of the graphs of one class of nets. All counts are stored as natural logarithms."""

    def __init__(self, attribute_count: int, max_parents: int, domain_size: int) -> None:
        self._attribute_count = attribute_count
        set_sizes = range(max_parents + 1)
        log_cpt_counts = np.array([_compute_log_cpt_count(size, domain_size) for size in set_sizes])
        log_binomials = np.array(
            [[_compute_log_binomial(total, size) for size in set_sizes] for total in range(attribute_count + 1)]
        )
        # A split divides a parent set into new attributes and those that earlier sets reference.
        self._splits = [(new, reused) for new in set_sizes for reused in range(max_parents + 1 - new)]
        self._new_counts, reused_counts = np.array(self._splits).T
        # Shape (referenced_count, split): the parent sets with that split, times their CPTs.
        self._log_choices = (
            log_binomials[:, reused_counts]
            + log_binomials[::-1, self._new_counts]
            + log_cpt_counts[reused_counts + self._new_counts]
        )
        self._log_completions = self._count_completions(max_parents)

    def _count_completions(self, max_parents: int) -> np.ndarray:
        """Return at [j, r] the log count of ways to finish a dagcode whose sets 0 to j reference r attributes."""
        attribute_count = self._attribute_count
        log_choices_by_new_count = [
            np.logaddexp.reduce(self._log_choices[:, self._new_counts == new_count], axis=1)
            for new_count in range(max_parents + 1)
        ]
        log_completions = np.full((attribute_count, attribute_count + max_parents), -np.inf)
        log_completions[-1, :attribute_count] = 0
        for position in reversed(range(1, attribute_count)):
            terms = [
                log_choices[:position] + log_completions[position, new_count : new_count + position]
                for new_count, log_choices in enumerate(log_choices_by_new_count)
            ]
            log_completions[position - 1, :position] = np.logaddexp.reduce(terms)
        return log_completions

    def sample_parent_sets(self, rng: np.random.Generator) -> list[list[int]]:
        """Sample a graph and return the parents of each attribute."""
        reference_order = rng.permutation(self._attribute_count).tolist()
        dagcode = []
        referenced_counts = []
        referenced_count = 0
        for log_completions in self._log_completions:
            log_weights = self._log_choices[referenced_count] + log_completions[referenced_count + self._new_counts]
            # The Gumbel-max trick samples from unnormalized log weights.
            new_count, reused_count = self._splits[np.argmax(log_weights + rng.gumbel(size=len(log_weights)))]
            reused_parents = [reference_order[index] for index in rng.permutation(referenced_count)[:reused_count]]
            dagcode.append(reused_parents + reference_order[referenced_count : referenced_count + new_count])
            referenced_count += new_count
            referenced_counts.append(referenced_count)
        parent_sets: list[list[int]] = [[] for _ in reference_order]
        for parents, child in zip(reversed(dagcode), _decode_children(reference_order, referenced_counts)):
            parent_sets[child] = parents
        return parent_sets


def _decode_children(reference_order: list[int], referenced_counts: list[int]) -> Iterator[int]:
    """Yield the child of each parent set, last set first: the lowest unused attribute that no set up to it references.

    Args:
        reference_order: All attributes, in the order in which the dagcode first references them.
        referenced_counts: For each j, the number of attributes that sets 0 to j reference.
    """
    unreferenced: list[int] = []
    end = len(reference_order)
    for start in reversed(referenced_counts):
        for attribute in reference_order[start:end]:
            heapq.heappush(unreferenced, attribute)
        end = start
        yield heapq.heappop(unreferenced)


def _compute_log_binomial(total: int, size: int) -> float:
    return math.log(math.comb(total, size)) if size <= total else -math.inf


def _compute_log_cpt_count(parent_count: int, domain_size: int) -> float:
    """Return the log count of complete CPTs with no redundant parent, by inclusion-exclusion over parent subsets."""
    log_counts = [math.lgamma(domain_size + 1) * domain_size**size for size in range(parent_count + 1)]
    nonredundant_fraction = sum(
        (-1) ** (parent_count - size) * math.comb(parent_count, size) * math.exp(log_count - log_counts[-1])
        for size, log_count in enumerate(log_counts)
    )
    return log_counts[-1] + math.log(nonredundant_fraction)
