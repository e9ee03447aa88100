"""The experiment of the CPMetric paper: train its network on some nets, and score it on pairs of the others."""

from typing import Any

import numpy as np
import torch
from torch.nn import functional

from cpsolve.datasets.uniform_nets import random_nets
from cpsolve.distances.exact import count_ordered_pairs
from cpsolve.distances.neural.cpmetric import Autoencoder, AutoencoderKind, CPMetric, CPMetricTask, NetImages
from cpsolve.distances.neural.storage import validate_checkpoint
from cpsolve.distances.neural.training_loop import LABEL_PENALTY, TrainedModel, fit_model, seed_torch, validate_device
from cpsolve.distances.scores import compute_interval_indices, score_distances
from cpsolve.errors import InputError, reject_unknown_options
from cpsolve.model.validation import validate_choice, validate_count
from cpsolve.runtime.atomic_write import PathLike
from cpsolve.runtime.batch import Progress

FOLD_COUNT = 10

_NET_COUNT = 1000
_ATTRIBUTE_COUNTS = range(3, 11)
_BATCH_NETS = 64
_BATCH_PAIRS = 512
_LEARNING_RATE = 2e-3
_PRETRAINING_FRACTION = 0.2


def split_nets(net_count: int, fold: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the indices of the training nets and the test nets of `fold`, which are disjoint."""
    is_held_out = np.arange(net_count) % FOLD_COUNT == fold
    return np.flatnonzero(~is_held_out), np.flatnonzero(is_held_out)


@reject_unknown_options
def train_cpmetric(
    attributes: int = 5,
    task: str = "regression",
    autoencoder: str = "none",
    *,
    fold: int = 0,
    steps: int = 2000,
    seed: int = 0,
    device: str = "cpu",
    checkpoint: PathLike | None = None,
    workers: int | None = None,
    scheduler: Any = None,
    progress: Progress | None = None,
) -> TrainedModel:
    """Train the published CPMetric network on nine tenths of 1,000 uniform nets, without duplicates.

    Args:
        attributes: The number of binary attributes, from 3 to 10.
        task: "regression", or "classification" into ten intervals.
        autoencoder: "none", "separate" or "siamese". It pretrains the encoder for a fifth as many steps.
        fold: The tenth of the nets to hold out, from 0 to 9.
        steps: The number of optimizer steps, of 512 pairs each.
        seed: The seed of the nets, the initial weights and the batches.
        device: A torch device, such as "cpu" or "cuda".
        checkpoint: A file to save to every 100 steps, and to resume from if it exists.
        workers: The number of processes that compute the labels. None uses all cores if that is faster.
        scheduler: A Dask address, cluster or client that computes the labels.
        progress: Called after each step with its number and the number of steps.

    Returns:
        The `model`, with its `scores` on the pairs of held-out nets.

    Raises:
        InputError: An option is invalid, or `checkpoint` exists and is not from a run with these options.

    Example:
        >>> 0 < train_cpmetric(3, steps=2).scores.mae < 1
        True
    """
    model_task = validate_choice(task, CPMetricTask, "task")
    autoencoder_kind = validate_choice(autoencoder, AutoencoderKind, "autoencoder")
    settings: dict[str, Any] = {
        "model": "cpmetric",
        "attributes": _validate_in_range(attributes, "attributes", _ATTRIBUTE_COUNTS),
        "task": model_task,
        "autoencoder": autoencoder_kind,
        "fold": _validate_in_range(fold, "fold", range(FOLD_COUNT)),
        "steps": validate_count(steps, "steps", 1),
        "seed": validate_count(seed, "seed"),
        "rate": _LEARNING_RATE,
    }
    torch_device = validate_device(device)
    is_resumed = validate_checkpoint(checkpoint, settings)
    nets = list(dict.fromkeys(random_nets(attributes, _NET_COUNT, seed=seed)))
    images = NetImages.from_nets(nets, torch_device)
    exact_distances = count_ordered_pairs(nets, workers=workers, scheduler=scheduler).compute_distances(LABEL_PENALTY)
    train_indices, test_indices = split_nets(len(nets), fold)
    with seed_torch(seed):
        model = CPMetric(attributes, model_task).to(torch_device)
        pretraining_model = Autoencoder(model.encoder, autoencoder_kind).to(torch_device)

    def compute_reconstruction_loss(rng: np.random.Generator) -> torch.Tensor:
        return pretraining_model(images.select_nets(rng.choice(train_indices, _BATCH_NETS, replace=False)))

    def compute_distance_loss(rng: np.random.Generator) -> torch.Tensor:
        # Each net of the batch is encoded once, and occurs in many pairs.
        net_indices = rng.choice(train_indices, _BATCH_NETS, replace=False)
        first = np.arange(_BATCH_PAIRS) % _BATCH_NETS
        second = (first + rng.integers(1, _BATCH_NETS, _BATCH_PAIRS)) % _BATCH_NETS
        outputs = model(images.select_nets(net_indices), first, second)
        labels = exact_distances[net_indices[first], net_indices[second]]
        if model_task is CPMetricTask.REGRESSION:
            return functional.l1_loss(outputs, torch.as_tensor(labels, dtype=torch.float32, device=torch_device))
        return functional.cross_entropy(outputs, torch.as_tensor(compute_interval_indices(labels), device=torch_device))

    if autoencoder_kind is not AutoencoderKind.NONE and not is_resumed:
        pretraining_settings = settings | {"steps": int(steps * _PRETRAINING_FRACTION)}
        fit_model(pretraining_model, compute_reconstruction_loss, pretraining_settings, progress=progress)
    fit_model(model, compute_distance_loss, settings, checkpoint, progress)
    estimated_distances = model.compute_matrix(images.select_nets(test_indices))
    scores = score_distances(estimated_distances, exact_distances[np.ix_(test_indices, test_indices)])
    return TrainedModel(model, settings, scores)


def _validate_in_range(value: int, name: str, allowed: range) -> int:
    count = validate_count(value, name)
    if count not in allowed:
        raise InputError(f"{name} must be from {allowed[0]} to {allowed[-1]} for CPMetric, not {count}")
    return count
