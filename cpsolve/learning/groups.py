"""`learn` on subsets of the data: for each respondent, and for each fold of a cross-validation."""

import functools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

import numpy as np
lazy import pandas as pd

from cpsolve.errors import InputError
from cpsolve.learning.api import learn
from cpsolve.learning.formatting import format_count
from cpsolve.learning.model_selection.cross_validation import CrossValidation, can_cross_validate, cross_validate
from cpsolve.learning.options import LearningKeywords, LearningOptions
from cpsolve.learning.result import Result
from cpsolve.model import Comparisons, CPNet
from cpsolve.model.comparisons import require_comparisons, simplify_number
from cpsolve.runtime.atomic_write import PathLike
from cpsolve.runtime.batch import Progress, run_batch
from cpsolve.utility import fit_completion
lazy from cpsolve.io.net_directory import NetDirectory


class Segments(Mapping[str, Result]):
    """A read-only mapping from each respondent or segment, in the order of the data, to a `Result`.

    The comparison indices in a result refer to that result's own `data`.

    Attributes:
        held_out: The cross-validation, if one was requested, of each respondent who has at least two tasks.
    """

    def __init__(self, results: Mapping[str, Result], held_out: Mapping[str, CrossValidation]) -> None:
        self._results = dict(results)
        self.held_out = dict(held_out)

    @property
    def cost(self) -> float:
        """The total cost of all nets."""
        return simplify_number(sum(result.cost or 0 for result in self.values()))

    @property
    def accuracy(self) -> float | None:
        """The mean held-out accuracy, or None without cross-validation."""
        if not self.held_out:
            return None
        return float(np.mean([validation.accuracy for validation in self.held_out.values()]))

    def to_frame(self) -> pd.DataFrame:
        """Return a summary table, indexed by respondent."""
        records = [
            {
                "rows": len(result.data),
                "cost": result.cost,
                "lower_bound": result.lower_bound,
                "status": str(result.status),
                "structure": str(result.structure),
                "edges": result.edge_count,
            }
            for result in self.values()
        ]
        frame = pd.DataFrame(records, pd.Index(list(self), name="respondent"))
        if self.held_out:
            frame["accuracy"] = {name: validation.accuracy for name, validation in self.held_out.items()}
        return frame

    def to_dict(self) -> dict[str, Any]:
        """Return the document that `--json` prints."""
        segments = {name: result.to_dict() for name, result in self.items()}
        for name, validation in self.held_out.items():
            segments[name]["held_out"] = validation.to_dict()
        return {"cost": self.cost, "accuracy": self.accuracy, "segments": segments}

    def write(
        self,
        folder: PathLike,
        completion: bool = False,  # noqa: FBT001, FBT002 (the released signature)
        *,
        overwrite: bool = False,
    ) -> dict[str, Path]:
        """Write a file NAME.cpnet for each net, replacing any file of that name.

        Unsafe characters in a name become `_`, and names that would collide get the suffixes `~2`, `~3`, and so on.

        Args:
            folder: The output directory, which is created if it is missing.
            completion: Whether to fit a completion for each net that has none.
            overwrite: Whether the directory may hold other nets. Those that `write` put there are then removed.

        Returns:
            The path of each respondent's file.

        Raises:
            InputError: If a file cannot be written, or the directory holds other nets and `overwrite` is false.

        Example:
            >>> rows = [{"respondent": "a/b", "better": {"cup": "tea"}, "worse": {"cup": "milk"}}]
            >>> learn_each(Comparisons.from_dict({"comparisons": rows})).write("nets")["a/b"].name
            'a_b.cpnet'
        """
        nets = {}
        for name, result in self.items():
            net = _get_net(result)
            nets[name] = fit_completion(net, result.data).net if completion and not net.completion else net
        directory = NetDirectory(folder, list(self))
        directory.write_nets(nets, overwrite=overwrite)
        return directory.paths

    def __getitem__(self, name: str) -> Result:
        return self._results[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._results)

    def __len__(self) -> int:
        return len(self._results)

    def __str__(self) -> str:
        frame = self.to_frame().reset_index()
        table = frame.to_string(index=False, formatters={"accuracy": "{:.1%}".format}, na_rep="-")
        zero_cost_count = sum(not result.cost for result in self.values())
        summary = f"{format_count(len(self), 'net')}, {zero_cost_count:,} with no violated row"
        summary += f"; total cost {self.cost:,.12g}"
        if self.held_out:
            summary += f"; mean held-out accuracy {self.accuracy:.1%}"
        return f"{table}\n\n{summary}"

    def __repr__(self) -> str:
        return f"<Segments: {format_count(len(self), 'net')}, total cost {self.cost}>"


def learn_each(
    data: Comparisons,
    structure: str = "auto",
    semantics: str = "weak",
    *,
    folds: int | None = None,
    workers: int | None = None,
    scheduler: Any = None,
    progress: Progress | None = None,
    **options: Unpack[LearningKeywords],
) -> Segments:
    """Learn one net for each respondent.

    Args:
        data: Comparisons with respondents.
        structure: As for `learn`.
        semantics: As for `learn`.
        folds: If given, each respondent's net is also cross-validated on that respondent's own tasks.
        workers: The number of local processes. By default, all cores once the work is long enough.
        scheduler: A Dask client, cluster or address on which to run instead.
        progress: Called with (completed, total) as respondents finish.
        **options: The keyword parameters of `learn`. They hold for each net, `time_limit` included.

    Returns:
        The result of each respondent.

    Raises:
        InputError: If `data` has no respondents, or an option is invalid.

    Example:
        >>> answers = [("r1", "tea", "milk"), ("r2", "milk", "tea")]
        >>> rows = [{"respondent": name, "better": {"cup": a}, "worse": {"cup": b}} for name, a, b in answers]
        >>> print(learn_each(Comparisons.from_dict({"comparisons": rows}), "separable")["r2"].net)
        cup: milk > tea
    """
    require_comparisons(data)
    learner = _Learner.from_options(structure, semantics, options)
    indices_by_respondent = _group_by_respondent(data)
    job = functools.partial(learner.learn_and_validate, folds=folds)
    subsets = map(data.subset, indices_by_respondent.values())
    outputs = dict(
        zip(indices_by_respondent, run_batch(job, subsets, workers=workers, scheduler=scheduler, progress=progress))
    )
    results = {name: result for name, (result, _) in outputs.items()}
    return Segments(results, {name: validation for name, (_, validation) in outputs.items() if validation})


def held_out_accuracy(
    data: Comparisons,
    structure: str = "auto",
    semantics: str = "weak",
    *,
    folds: int = 5,
    workers: int | None = None,
    scheduler: Any = None,
    progress: Progress | None = None,
    **options: Unpack[LearningKeywords],
) -> CrossValidation:
    """Cross-validate `learn`. The comparisons of one respondent, or else of one task, stay in one fold.

    Args:
        data: The comparisons.
        structure: As for `learn`.
        semantics: As for `learn`.
        folds: The number of folds.
        workers: The number of local processes. By default, all cores once the work is long enough.
        scheduler: A Dask client, cluster or address on which to run instead.
        progress: Called with (completed, total) as folds finish.
        **options: The keyword parameters of `learn`. They hold for each fold, and `seed` also assigns the folds.

    Returns:
        The accuracy on each fold, and over all.

    Raises:
        InputError: If there are too few comparisons or folds, or an option is invalid.

    Example:
        >>> held_out_accuracy(Comparisons.from_arrays([[1]] * 4, [[0]] * 4), folds=2).accuracy
        1.0
    """
    require_comparisons(data)
    learner = _Learner.from_options(structure, semantics, options)
    return cross_validate(
        data, learner.learn_net, folds, learner.seed, workers=workers, scheduler=scheduler, progress=progress
    )


def list_respondents(data: Comparisons) -> list[str]:
    """Return the respondents in order of first appearance, or raise an `InputError` if there are none."""
    return list(_group_by_respondent(data))


@dataclass(frozen=True)
class _Learner:
    """`learn` with fixed arguments, as a job of a batch."""

    structure: str
    semantics: str
    options: dict[str, Any]
    seed: int

    @classmethod
    def from_options(cls, structure: str, semantics: str, options: Mapping[str, Any]) -> _Learner:
        # An iterator would be exhausted by the first job.
        options = {name: list(value) if isinstance(value, Iterator) else value for name, value in options.items()}
        return cls(structure, semantics, options, LearningOptions.from_keywords(options).seed)

    def learn_result(self, data: Comparisons) -> Result:
        result = learn(data, self.structure, self.semantics, **self.options)
        if result.interrupted:
            raise KeyboardInterrupt
        return result

    def learn_net(self, data: Comparisons) -> CPNet:
        return _get_net(self.learn_result(data))

    def learn_and_validate(self, data: Comparisons, folds: int | None) -> tuple[Result, CrossValidation | None]:
        result = self.learn_result(data)
        if folds is None or not can_cross_validate(data):
            return result, None
        return result, cross_validate(data, self.learn_net, folds, self.seed, workers=1)


def _group_by_respondent(data: Comparisons) -> dict[str, np.ndarray]:
    """Return the comparison indices of each respondent, with respondents in order of first appearance."""
    if data.respondents is None or not len(data):
        raise InputError("the data name no respondents; read them with respondent=COLUMN (--respondent COLUMN)")
    names, first_indices, counts = np.unique(data.respondents, return_index=True, return_counts=True)
    groups = np.split(data.respondents.argsort(kind="stable"), counts.cumsum()[:-1])
    return {str(names[group]): groups[group] for group in first_indices.argsort()}


def _get_net(result: Result) -> CPNet:
    assert result.net is not None  # `learn` returns a net or raises.
    return result.net
