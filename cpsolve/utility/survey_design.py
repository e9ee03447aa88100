"""The statistical evidence in comparisons: their effective weights, choice tasks and clusters.

The pairs of one task are one observation, the tasks of one respondent are one cluster, and sampling weights are
relative. Only `Comparisons.counts` stands for more observations.
"""

from functools import cached_property

import numpy as np

from cpsolve.algorithms.arrays import find_unique_rows
from cpsolve.model import Comparisons


class SurveyDesign:
    """The dependence structure of comparisons. Every array has shape (comparison_count,) unless stated.

    Args:
        comparisons: All with label True. Pairs of equal outcomes belong here, since they show the size of a task.
        sampling_fraction: The fraction of the data that `comparisons` is a uniform sample of.
    """

    def __init__(self, comparisons: Comparisons, sampling_fraction: float = 1.0) -> None:
        self.comparisons = comparisons
        self._sampling_fraction = sampling_fraction
        self.counts = np.ones(len(comparisons)) if comparisons.counts is None else comparisons.counts.astype(float)
        if comparisons.tasks is None:
            self.task_indices = np.arange(len(comparisons))
        else:
            self.task_indices = np.unique(comparisons.tasks, return_inverse=True)[1]
        self.pair_counts = np.bincount(self.task_indices)  # Shape (task_count,).

    @property
    def has_multi_pair_tasks(self) -> bool:
        """Whether some task has more than one pair."""
        return len(self.pair_counts) < len(self.comparisons)

    @cached_property
    def task_weights(self) -> np.ndarray:
        """The weight of each comparison's task. Over the tasks they add up to Kish's effective sample size."""
        is_informative = self.comparisons.is_informative
        if not is_informative.any():
            return np.zeros(len(self.comparisons))
        sampling_weights = self.comparisons.weights / self.counts * is_informative
        sampling_weights /= sampling_weights.max()
        observation_shares = self.counts / self.pair_counts[self.task_indices]
        scale = (observation_shares @ sampling_weights) / (observation_shares @ sampling_weights**2)
        return self.counts * sampling_weights * scale

    @cached_property
    def weights(self) -> np.ndarray:
        """The weights with which a pairwise likelihood counts each task once.

        This is the magnitude adjustment of a composite likelihood: it makes the variance of a task's score equal to
        its curvature. A pair gets 2 / m in a choice among m alternatives, and 3 / (m + 1) in a ranking of m.
        """
        if not self.has_multi_pair_tasks:
            return self.task_weights
        design_effects = (self.pair_counts + 1) / 2
        if not self.is_choice_task.all():
            design_effects = np.where(self.is_choice_task, design_effects, self._compute_ranking_design_effects())
        return self.task_weights / design_effects[self.task_indices]

    @cached_property
    def is_choice_task(self) -> np.ndarray:
        """Shape (task_count,). Whether all pairs of each task have the same better outcome."""
        comparisons = self.comparisons
        task_representatives = np.empty(len(self.pair_counts), np.intp)
        task_representatives[self.task_indices] = np.arange(len(comparisons))
        representatives = task_representatives[self.task_indices]
        has_other_winner = (comparisons.better != comparisons.better[representatives]).any(axis=1)
        has_other_winner |= (comparisons.better_numbers != comparisons.better_numbers[representatives]).any(axis=1)
        return np.bincount(self.task_indices, has_other_winner) == 0

    @cached_property
    def cluster_indices(self) -> np.ndarray:
        """The index of each comparison's respondent; with fewer than two respondents, that of its task."""
        respondent_indices = index_respondents(self.comparisons)
        return self.task_indices if respondent_indices is None else respondent_indices

    @cached_property
    def is_simple_random_sample(self) -> bool:
        """Whether the comparisons are independent and have equal sampling weights."""
        weights = self.comparisons.weights / self.counts
        cluster_count = self.cluster_indices.max(initial=-1) + 1
        return bool(cluster_count == len(weights) and (weights == weights[:1]).all())

    def is_cluster_attribute(self, attribute: int) -> bool:
        """Return whether an attribute is constant within most clusters and all pairs, as a respondent's age is."""
        better_codes = self.comparisons.better[:, attribute]
        if (better_codes != self.comparisons.worse[:, attribute]).any():
            return False
        cluster_codes = np.empty(self.cluster_indices.max(initial=-1) + 1, better_codes.dtype)
        cluster_codes[self.cluster_indices] = better_codes
        mismatch_counts = np.bincount(self.cluster_indices, cluster_codes[self.cluster_indices] != better_codes)
        return bool(np.count_nonzero(mismatch_counts) < len(mismatch_counts) / 2)

    def _compute_ranking_design_effects(self) -> np.ndarray:
        """Return, for each task, the variance of its pairwise score relative to that of independent pairs.

        Under indifference, the ratio is the sum of the alternatives' squared net wins over twice the pair count.
        """
        better_ids, worse_ids = index_outcomes(self.comparisons, self.task_indices)
        outcome_count = max(better_ids.max(), worse_ids.max()) + 1
        outcome_tasks = np.empty(outcome_count, np.intp)
        outcome_tasks[better_ids] = self.task_indices
        outcome_tasks[worse_ids] = self.task_indices
        net_wins = np.bincount(better_ids, minlength=outcome_count) - np.bincount(worse_ids, minlength=outcome_count)
        # Alternatives with equal attributes share an outcome. Their pairs with each other show how many they are.
        equal_pair_counts = np.bincount(better_ids[better_ids == worse_ids], minlength=outcome_count)
        squared_net_wins = net_wins**2 / _count_alternatives(equal_pair_counts)
        observed = np.bincount(outcome_tasks, squared_net_wins) / (2 * self.pair_counts)
        # A strict ranking has the least design effect for its pair count; ties and top-k lists have more.
        strict_ranking = (_count_alternatives(self.pair_counts / self._sampling_fraction) + 1) / 3
        return np.maximum(observed, 1 + self._sampling_fraction * (strict_ranking - 1))


def index_respondents(comparisons: Comparisons) -> np.ndarray | None:
    """Return the index of each comparison's respondent, or None if there are fewer than two respondents."""
    if comparisons.respondents is None:
        return None
    names, respondent_indices = np.unique(comparisons.respondents, return_inverse=True)
    return respondent_indices if len(names) > 1 else None


def index_outcomes(comparisons: Comparisons, group_indices: np.ndarray) -> np.ndarray:
    """Return ids of the better and the worse outcomes, of shape (2, comparison_count).

    Two outcomes share an id if they are equal and their comparisons have the same entry in `group_indices`.
    """
    codes = np.vstack([comparisons.better, comparisons.worse])
    groups = np.tile(group_indices, 2)[:, None]
    if comparisons.attributes.numeric:
        numbers = np.vstack([comparisons.better_numbers, comparisons.worse_numbers])
        unique_rows = find_unique_rows(codes, groups, numbers)
    else:
        unique_rows = find_unique_rows(codes, groups, radices=[*comparisons.attributes.sizes, int(groups.max()) + 1])
    return unique_rows.group_indices.reshape(2, -1)


def _count_alternatives(pair_counts: np.ndarray) -> np.ndarray:
    """Solve m * (m - 1) / 2 = pair_counts for m."""
    return (1 + np.sqrt(1 + 8 * pair_counts)) / 2
