"""The comparisons that a statistical fit works on: subsampled, merged and stored by attribute."""

from functools import cached_property

import numpy as np

from cpsolve.algorithms.arrays import find_unique_rows
from cpsolve.model import Comparisons
from cpsolve.utility.survey_design import SurveyDesign

MAX_SAMPLE_SIZE = 40_000
MAX_DESIGN_CELLS = 16_000_000  # Comparisons times fitted parameters.
MAX_MERGED_ATTRIBUTES = 20  # With more attributes, comparisons seldom repeat.
MAX_SCALED_GAIN = 1e6
SAMPLING_SEED = 0  # Fixed, so that fitted models depend on the data alone.


class ComparisonSample:
    """The distinct informative comparisons of some data, in the layout that the fitting code reads.

    Args:
        comparisons: All with label True.
        weights: Shape (comparison_count,). The number of independent observations that each comparison is worth.

    Attributes:
        codes: Shape (attribute_count, 2, sample_size), with the better outcome on side 0.
        gains: Shape (numeric_attribute_count, sample_size), in multiples of `units`.
        units: Shape (numeric_attribute_count,). The median absolute difference of each numeric attribute.
        weights: Shape (sample_size,). Equal comparisons are merged, and their weights added.
        sample_indices: Shape (comparison_count,). Each comparison's index in the sample; -1 for equal outcomes.
    """

    def __init__(self, comparisons: Comparisons, weights: np.ndarray) -> None:
        self.attributes = comparisons.attributes
        informative_indices = np.flatnonzero(comparisons.is_informative)
        better = comparisons.better[informative_indices]
        worse = comparisons.worse[informative_indices]
        gains = comparisons.gains[informative_indices]
        if len(self.attributes) > MAX_MERGED_ATTRIBUTES or self.attributes.numeric:
            group_indices = np.arange(len(better))
        else:
            first_indices, group_indices = find_unique_rows(better, worse, radices=self.attributes.sizes * 2)
            better = better[first_indices]
            worse = worse[first_indices]
            gains = gains[first_indices]
        self.sample_indices = np.full(len(comparisons), -1)
        self.sample_indices[informative_indices] = group_indices
        self.weights = np.bincount(group_indices, weights[informative_indices]).astype(float)
        self.codes = np.empty((len(self.attributes), 2, len(better)), better.dtype)
        self.codes[:, 0] = better.T
        self.codes[:, 1] = worse.T
        self.units = np.array([_compute_median_magnitude(column) for column in gains.T])
        self.gains = np.clip(gains / self.units, -MAX_SCALED_GAIN, MAX_SCALED_GAIN).T

    @cached_property
    def differing_indices(self) -> list[np.ndarray]:
        """For each finite attribute, the indices of the comparisons in which it differs."""
        return [np.flatnonzero(better != worse) for better, worse in self.codes]

    def __len__(self) -> int:
        return len(self.weights)


def draw_survey_design(data: Comparisons) -> SurveyDesign:
    """Return the design of `data`, or of a fixed sample if it is large. False rows become the opposite true rows."""
    indices = draw_sample_indices(data, np.random.default_rng(SAMPLING_SEED))
    if len(indices) == len(data):
        return SurveyDesign(data.orient_labels())
    return SurveyDesign(data.subset(indices).orient_labels(), len(indices) / len(data))


def draw_sample_indices(data: Comparisons, rng: np.random.Generator) -> np.ndarray:
    """Return the indices of all comparisons, or of a uniform sample within MAX_SAMPLE_SIZE and MAX_DESIGN_CELLS."""
    parameter_count = sum(size - 1 for size in data.attributes.sizes) + len(data.attributes.numeric)
    sample_size = min(MAX_SAMPLE_SIZE, MAX_DESIGN_CELLS // (parameter_count + 1) + 1)
    if len(data) <= sample_size:
        return np.arange(len(data))
    return np.sort(rng.choice(len(data), sample_size, replace=False))


def _compute_median_magnitude(gains: np.ndarray) -> float:
    magnitudes = np.sort(np.abs(gains[gains != 0]))
    return float(magnitudes[len(magnitudes) // 2]) if len(magnitudes) else 1.0
