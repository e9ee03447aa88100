"""The stopping criterion and the dynamic constraint weighting that local searches share."""

import math

import numpy as np


class StallCounter:
    """Counts the consecutive iterations in which a cost did not improve.

    Args:
        max_stall_iterations: The count at which `is_stalled` becomes true.
        best_cost: The cost to improve on.
        min_relative_improvement: A cost counts as an improvement only if it is lower by at least this fraction.

    >>> counter = StallCounter(max_stall_iterations=2)
    >>> [counter.record_cost(cost) for cost in (5, 5, 6)], counter.is_stalled
    ([True, False, False], True)
    """

    def __init__(
        self, max_stall_iterations: float, *, best_cost: float = math.inf, min_relative_improvement: float = 0.0
    ) -> None:
        self.max_stall_iterations = max_stall_iterations
        self.best_cost = best_cost
        self.min_relative_improvement = min_relative_improvement
        self.stall_iterations = 0

    @property
    def is_stalled(self) -> bool:
        """Whether the last `max_stall_iterations` costs brought no improvement."""
        return self.stall_iterations >= self.max_stall_iterations

    def record_cost(self, cost: float) -> bool:
        """Count one iteration, and return whether `cost` is an improvement."""
        threshold = self.best_cost * (1 - self.min_relative_improvement)
        if cost < self.best_cost and cost <= threshold:
            self.best_cost = cost
            self.stall_iterations = 0
            return True
        self.stall_iterations += 1
        return False


class ConstraintWeights:
    """Dynamic constraint weighting: violated constraints gain weight, which leads a search out of local optima.

    Args:
        base_weights: Shape (constraint_count,). The weights of the real objective.
        decay: The fraction of a constraint's extra weight that remains after each update.
        max_boosted_count: More violated constraints than this are probably noise, and share this much increase.

    >>> weights = ConstraintWeights(np.ones(2), decay=0.5)
    >>> weights.update(np.array([0])), weights.update(np.array([1]))
    (array([2., 1.]), array([1.5, 2. ]))
    """

    def __init__(self, base_weights: np.ndarray, *, decay: float, max_boosted_count: float = math.inf) -> None:
        self.base_weights = base_weights
        self.current = base_weights
        self._decay = decay
        self._max_boosted_count = max_boosted_count

    def update(self, violated_indices: np.ndarray, boost: float | np.ndarray = 1.0) -> np.ndarray:
        """Decay all extra weights, raise those of the violated constraints, and return the new `current` array.

        Args:
            violated_indices: Shape (violated_count,), without repeats.
            boost: The increase as a multiple of the base weight: a scalar, or one for each violated constraint.
        """
        scale = min(1.0, self._max_boosted_count / max(1, len(violated_indices)))
        self.current = self.base_weights + self._decay * (self.current - self.base_weights)
        self.current[violated_indices] += self.base_weights[violated_indices] * boost * scale
        return self.current
