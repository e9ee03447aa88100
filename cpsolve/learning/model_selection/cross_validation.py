"""K-fold cross-validation, with each respondent and each task in one fold."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from cpsolve.errors import InputError, add_error_location
from cpsolve.model import Comparisons, CPNet
from cpsolve.model.comparisons import require_comparisons
from cpsolve.model.net import require_net
from cpsolve.model.validation import validate_count
from cpsolve.runtime.batch import Progress, run_batch
from cpsolve.utility.completion import fit_completion
from cpsolve.utility.margins import compute_accuracy, compute_margins
from cpsolve.utility.survey_design import index_respondents

type FoldUnit = Literal["respondent", "task", "row"]


@dataclass(frozen=True)
class CrossValidation:
    """The accuracy of a learner on held-out comparisons.

    Attributes:
        accuracy: The fraction of the held-out weight that was predicted correctly, over all folds. A tie counts half.
        fold_accuracies: The same for each fold.
        fold_unit: What was assigned to folds as a whole: "respondent", "task" or "row".

    Example:
        >>> print(CrossValidation(0.75, (0.7, 0.8), "task"))
        Held-out accuracy: 75.0% (standard error 5.0%; 2 folds by task)
    """

    accuracy: float
    fold_accuracies: tuple[float, ...]
    fold_unit: FoldUnit

    @property
    def by_respondent(self) -> bool:
        """Whether the folds were assigned by respondent."""
        return self.fold_unit == "respondent"

    @property
    def standard_error(self) -> float:
        """The standard error of the mean of `fold_accuracies`."""
        return float(np.std(self.fold_accuracies, ddof=1) / np.sqrt(len(self.fold_accuracies)))

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON form."""
        return {
            "accuracy": self.accuracy,
            "standard_error": self.standard_error,
            "fold_accuracies": list(self.fold_accuracies),
            "by_respondent": self.by_respondent,
            "fold_unit": self.fold_unit,
        }

    def __str__(self) -> str:
        folds = f"{len(self.fold_accuracies)} folds by {self.fold_unit}"
        return f"Held-out accuracy: {self.accuracy:.1%} (standard error {self.standard_error:.1%}; {folds})"


class FoldAssignment(NamedTuple):
    """The fold of each comparison, of shape (comparison_count,), and the unit that was kept together."""

    fold_indices: np.ndarray
    unit: FoldUnit


def cross_validate(
    data: Comparisons,
    learner: Callable[[Comparisons], CPNet],
    folds: int = 5,
    seed: int = 0,
    *,
    workers: int | None = None,
    scheduler: Any = None,
    progress: Progress | None = None,
) -> CrossValidation:
    """Predict each fold with the net that `learner` finds in the other folds.

    With two respondents or more, each respondent is in one fold. Otherwise each choice task or ranking is.

    Args:
        data: The comparisons. Those with two equal outcomes are left out.
        learner: A function from comparisons to an acyclic net. A completion is fitted if the net has none.
        folds: The number of folds, at least 2. It is reduced to the number of respondents or tasks.
        seed: Seeds the assignment to folds.
        workers: The number of processes. By default, all cores are used when that is faster.
        scheduler: A Dask client, cluster or scheduler address that runs the folds.
        progress: Called as folds finish, with the finished count and the total.

    Returns:
        The accuracy overall and in each fold.

    Raises:
        InputError: If `data` has fewer than two tasks, `folds` is below 2, or `learner` returns no acyclic net.

    Example:
        >>> data = Comparisons.from_arrays(better=[[1]] * 4, worse=[[0]] * 4)
        >>> cross_validate(data, lambda training: CPNet.from_rules(training.attributes, []), folds=2).accuracy
        1.0
    """
    require_comparisons(data)
    if not callable(learner):
        raise InputError(f"the learner must be a function from comparisons to a net, not {type(learner).__name__}")
    data = data.subset(data.is_informative)
    fold_indices, fold_unit = assign_folds(data, folds, seed)

    def score_fold(fold_index: int) -> float:
        training = data.subset(fold_indices != fold_index)
        held_out = data.subset(fold_indices == fold_index)
        net = learner(training)
        with add_error_location("the learner's answer"):
            require_net(net)
        if net.completion is None:
            net = fit_completion(net, training).net
        return compute_accuracy(compute_margins(net, held_out.align_to(net.attributes)), held_out)

    fold_count = fold_indices.max() + 1
    accuracies = run_batch(score_fold, range(fold_count), workers=workers, scheduler=scheduler, progress=progress)
    overall_accuracy = np.average(accuracies, weights=np.bincount(fold_indices, data.weights))
    return CrossValidation(float(overall_accuracy), tuple(accuracies), fold_unit)


def can_cross_validate(data: Comparisons) -> bool:
    """Return whether the informative comparisons come from at least two respondents or tasks."""
    unit_indices, _ = _index_fold_units(data.subset(data.is_informative))
    return bool(unit_indices.any())


def assign_folds(data: Comparisons, folds: int, seed: int) -> FoldAssignment:
    """Assign respondents, or else tasks, to folds at random, with equal counts as far as possible."""
    fold_count = validate_count(folds, "folds", 2)
    rng = np.random.default_rng(validate_count(seed, "seed"))
    if len(data) < 2:
        raise InputError(f"cross-validation needs at least two rows whose outcomes differ, not {len(data)}")
    unit_indices, unit = _index_fold_units(data)
    if not unit_indices.any():
        raise InputError(
            f"cross-validation needs at least two tasks, but all {len(data):,} rows come from one choice or ranking"
        )
    unit_folds = rng.permutation(unit_indices.max() + 1) % fold_count
    return FoldAssignment(unit_folds[unit_indices], unit)


def _index_fold_units(data: Comparisons) -> tuple[np.ndarray, FoldUnit]:
    """Return the index of each comparison's unit, and the kind of unit."""
    respondent_indices = index_respondents(data)
    if respondent_indices is not None:
        return respondent_indices, "respondent"
    if data.tasks is not None:
        task_ids, task_indices = np.unique(data.tasks, return_inverse=True)
        if len(task_ids) < len(data):
            return task_indices, "task"
    return np.arange(len(data)), "row"
