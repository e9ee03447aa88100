"""What the data do not support in a learned net: CPT rows with no data, and contradicted numeric directions."""

import operator
from dataclasses import replace

import numpy as np

from cpsolve.model import Comparisons, ConditionalPreferenceTable, CPNet

_FIRST_CHUNK_SIZE = 256
_MAX_CHUNK_CELLS = 2**22
_MAX_TESTED_COMPARISONS = 4_000
_MAX_CONTROL_COLUMNS = 100
_MAX_SCALED_GAIN = 5.0  # Clipping keeps one outlier from deciding the test.
_CRITICAL_Z_SCORE = 2.5
_MIN_UNANIMOUS_COUNT = 3


def mark_unobserved_rows(net: CPNet, data: Comparisons) -> CPNet:
    """Return `net` with a mark on each non-empty CPT row that has no data.

    A row has data if some comparison differs in the row's attribute and has the row's condition in either outcome.

    Args:
        net: A learned net.
        data: Its training data, coded for `net.attributes`.
    """
    unobserved = {attribute: net.tables[attribute].rows.any(axis=(1, 2)) for attribute in net.attributes.flippable}
    return _mark_rows(net, data, unobserved)


def unmark_observed_rows(net: CPNet, added_data: Comparisons) -> CPNet:
    """Return a marked `net` without the marks of the CPT rows for which `added_data` has data."""
    unobserved = {
        attribute: table.unobserved.flatten()
        for attribute, table in enumerate(net.tables)
        if table.unobserved is not None
    }
    return _mark_rows(net, added_data, unobserved)


def _mark_rows(net: CPNet, data: Comparisons, unobserved: dict[int, np.ndarray]) -> CPNet:
    """Replace the marks of `net` by the flags `unobserved[attribute][cpt_row]` that `data` do not clear."""
    max_chunk_size = max(_FIRST_CHUNK_SIZE, _MAX_CHUNK_CELLS // max(1, len(net.attributes)))
    chunk = slice(0, _FIRST_CHUNK_SIZE)
    # Most tables are fully observed in the first comparisons, so the rest of a large data set is seldom read.
    while unobserved and chunk.start < len(data):
        outcomes = np.stack([data.better[chunk], data.worse[chunk]])
        differs = outcomes[0] != outcomes[1]
        for attribute, is_unobserved in unobserved.items():
            row_indices = net.tables[attribute].find_row_indices(outcomes)
            is_unobserved[row_indices[:, differs[:, attribute]]] = False
        unobserved = {attribute: flags for attribute, flags in unobserved.items() if flags.any()}
        chunk = slice(chunk.stop, chunk.stop + min(4 * chunk.stop, max_chunk_size))
    tables = [_replace_marks(table, unobserved.get(attribute)) for attribute, table in enumerate(net.tables)]
    if all(map(operator.is_, tables, net.tables)):
        return net  # Its dominance engine stays cached.
    return CPNet(net.attributes, tables, net.completion)


def _replace_marks(table: ConditionalPreferenceTable, flags: np.ndarray | None) -> ConditionalPreferenceTable:
    """Return `table` with the flat marks `flags`; the same object if it has them already."""
    if flags is None:
        return table if table.unobserved is None else replace(table, unobserved=None)
    if table.unobserved is not None and np.array_equal(flags, table.unobserved.ravel()):
        return table
    return replace(table, unobserved=flags.reshape(table.shape))


def list_notes(net: CPNet, data: Comparisons) -> tuple[str, ...]:
    """Return a sentence for each numeric direction that `data` contradict, and one on the rows marked in `net`."""
    notes = _list_direction_notes(data) if data.attributes.numeric else []
    unobserved_count = sum(int(table.unobserved.sum()) for table in net.tables if table.unobserved is not None)
    if unobserved_count:
        notes.append(
            f"No data for {unobserved_count:,} of the {net.size:,} table rows: "
            "their rules, marked '# no data', are filled in and not learned."
        )
    return tuple(notes)


def _list_direction_notes(data: Comparisons) -> list[str]:
    stride = -(-len(data) // _MAX_TESTED_COMPARISONS) or 1
    sample = data.subset(slice(None, None, stride)).orient_labels()
    gains = data.gains * np.where(data.labels, 1, -1)[:, None]
    sample_gains = _scale_gains(sample.gains)
    value_differences = _encode_value_differences(sample)
    notes = []
    for column, (name, direction) in enumerate(data.attributes.numeric.items()):
        opposing_count = np.count_nonzero(gains[:, column] < 0)
        differing_count = np.count_nonzero(gains[:, column])
        other_gains = np.delete(sample_gains, column, axis=1)
        controls = np.hstack([other_gains, value_differences])[:, :_MAX_CONTROL_COLUMNS]
        is_unanimous = opposing_count == differing_count >= _MIN_UNANIMOUS_COUNT
        if is_unanimous or _compute_z_score(sample, sample_gains[:, column], controls) < -_CRITICAL_Z_SCORE:
            opposite = "higher" if direction == "lower" else "lower"
            notes.append(
                f"The data contradict the declared direction of {name!r} ({direction} is better): {opposing_count:,} "
                f"of the {differing_count:,} comparisons in which it differs prefer the {opposite} value. "
                f"Check whether it should be declared with --{opposite}."
            )
    return notes


def _scale_gains(gains: np.ndarray) -> np.ndarray:
    mean_sizes = np.abs(gains).sum(axis=0) / np.maximum(1, np.count_nonzero(gains, axis=0))
    return np.clip(gains / np.where(mean_sizes > 0, mean_sizes, 1), -_MAX_SCALED_GAIN, _MAX_SCALED_GAIN)


def _encode_value_differences(data: Comparisons) -> np.ndarray:
    """Return the dummy coding of the better outcomes minus that of the worse, for as many attributes as fit."""
    blocks = [np.empty((len(data), 0))]
    column_count = 0
    for attribute in data.attributes.flippable:
        codes = np.arange(1, data.attributes.sizes[attribute])
        if column_count + len(codes) <= _MAX_CONTROL_COLUMNS:
            column_count += len(codes)
            is_better = data.better[:, attribute, None] == codes
            is_worse = data.worse[:, attribute, None] == codes
            blocks.append(is_better.astype(float) - is_worse)
    return np.hstack(blocks)


def _compute_z_score(data: Comparisons, gains: np.ndarray, controls: np.ndarray) -> float:
    """Return the task-clustered score statistic of `gains` in a linear probability model of the choice.

    The controls keep a price from appearing desirable merely because expensive alternatives have better features.

    Args:
        data: Comparisons with true labels.
        gains: Shape (comparison_count,).
        controls: Shape (comparison_count, control_count).
    """
    if not gains.any():
        return 0.0
    root_weights = np.sqrt(data.weights / data.weights.max())[:, None]
    design = controls * root_weights
    targets = np.column_stack([np.ones(len(data)), gains]) * root_weights
    coefficients = np.linalg.lstsq(design.T @ design, design.T @ targets)[0]
    choice_residuals, gain_residuals = (targets - design @ coefficients).T
    scores = (choice_residuals * gain_residuals).round(12)  # An exact fit leaves only rounding errors.
    if data.tasks is not None:
        scores = np.bincount(np.unique(data.tasks, return_inverse=True)[1], scores)
    return float(scores.sum() / np.linalg.norm(scores)) if scores.any() else 0.0
