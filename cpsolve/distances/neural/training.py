"""Training of the probe model on exact distances between small nets."""

import functools
from typing import Any, NamedTuple

import numpy as np
import torch

from cpsolve.datasets.net_families import NET_FAMILIES, mutate_net
from cpsolve.datasets.uniform_nets import random_nets
from cpsolve.distances.exact import count_ordered_pairs
from cpsolve.distances.neural.model import ProbeModel
from cpsolve.distances.neural.probes import ProbeFeatures, extract_probe_features
from cpsolve.distances.neural.storage import validate_checkpoint
from cpsolve.distances.neural.training_loop import LABEL_PENALTY, TrainedModel, fit_model, seed_torch, validate_device
from cpsolve.distances.scores import score_distances
from cpsolve.errors import reject_unknown_options
from cpsolve.model.validation import validate_count
from cpsolve.runtime.atomic_write import PathLike
from cpsolve.runtime.batch import Progress, run_batch

_LEARNING_RATE = 6e-3
_ATTRIBUTE_COUNT_CYCLE = (2, 3, 3, 4, 4, 5, 6, 7, 8, 9, 10, 10, 11, 11, 11, 11)
_NET_SAMPLERS = (*NET_FAMILIES.values(), NET_FAMILIES["irregular"])  # Irregular nets have double weight.
# A batch has this many chains, each a random net followed by successive mutations.
_CHAIN_COUNT = 6
_CHAIN_LENGTH = 3
_STEPS_PER_BATCH = 10
_MAX_BATCHES = 2000
_TEST_NET_OPTIONS = {"attributes": 12, "count": 30, "max_parents": 5}


class _TrainingBatch(NamedTuple):
    """The features of one step's nets, and their exact inverse and one-only fractions, shape (2, net, net)."""

    features: list[ProbeFeatures]
    fractions: np.ndarray


@reject_unknown_options
def train_probe_model(
    *,
    steps: int = 6000,
    seed: int = 0,
    device: str = "cpu",
    checkpoint: PathLike | None = None,
    workers: int | None = None,
    scheduler: Any = None,
    progress: Progress | None = None,
) -> TrainedModel:
    """Train the model of `method="neural"` on generated nets of 2 to 11 attributes.

    The defaults reproduce the shipped weights.

    Args:
        steps: The number of optimizer steps.
        seed: The seed of the nets, the initial weights and the batches.
        device: A torch device, such as "cpu" or "cuda".
        checkpoint: A file to save to every 100 steps, and to resume from if it exists.
        workers: The number of processes that compute the labels. None uses all cores if that is faster.
        scheduler: A Dask address, cluster or client that computes the labels.
        progress: Called with the finished and total counts of label batches, and then of steps.

    Returns:
        The model, with its scores on 30 uniform nets of 12 attributes and at most 5 parents.

    Raises:
        InputError: An option is invalid, or `checkpoint` exists and is not from a run with these options.

    Example:
        >>> train_probe_model(steps=1).settings["model"]
        'probe'
    """
    settings = {
        "model": "probe",
        "steps": validate_count(steps, "steps", 1),
        "seed": validate_count(seed, "seed"),
        "rate": _LEARNING_RATE,
    }
    torch_device = validate_device(device)
    validate_checkpoint(checkpoint, settings)  # Fail before the labels are computed.
    batch_indices = range(min(1 + steps // _STEPS_PER_BATCH, _MAX_BATCHES))
    generate_batch = functools.partial(_generate_batch, seed)
    batches = run_batch(generate_batch, batch_indices, workers=workers, scheduler=scheduler, progress=progress)
    chain_indices = torch.arange(_CHAIN_COUNT * _CHAIN_LENGTH, device=torch_device) // _CHAIN_LENGTH
    is_same_chain = chain_indices[:, None] == chain_indices
    with seed_torch(seed):
        model = ProbeModel().to(torch_device)

    def compute_loss(rng: np.random.Generator) -> torch.Tensor:
        batch = batches[rng.integers(len(batches))]
        embeddings = torch.stack([model.embed_net(features) for features in batch.features], dim=1)
        labels = torch.as_tensor(batch.fractions, device=torch_device)
        inverse_errors, one_only_errors = model(embeddings, embeddings) - labels
        # The errors at p = 0.5 and p = 1 bound those in between.
        errors = (inverse_errors + one_only_errors / 2).abs() + (inverse_errors + one_only_errors).abs() / 2
        return errors[is_same_chain].mean() + errors[~is_same_chain].mean()

    fit_model(model, compute_loss, settings, checkpoint, progress)
    test_nets = random_nets(**_TEST_NET_OPTIONS, seed=seed)
    exact_distances = count_ordered_pairs(test_nets).compute_distances(LABEL_PENALTY)
    scores = score_distances(model.compute_matrix(test_nets, LABEL_PENALTY), exact_distances)
    return TrainedModel(model, settings, scores)


def _generate_batch(seed: int, batch_index: int) -> _TrainingBatch:
    """Generate and label chains of nets of one size, either all from one family or each from a random one."""
    # The last entry separates this stream from that of the step with the same number.
    rng = np.random.default_rng([seed, batch_index, 1])
    attribute_count = _ATTRIBUTE_COUNT_CYCLE[batch_index % len(_ATTRIBUTE_COUNT_CYCLE)]
    family_indices = rng.integers(len(_NET_SAMPLERS), size=rng.choice([1, _CHAIN_COUNT]))
    nets = []
    for family_index in np.resize(family_indices, _CHAIN_COUNT):
        nets.append(_NET_SAMPLERS[family_index](rng, attribute_count))
        for _ in range(_CHAIN_LENGTH - 1):
            nets.append(mutate_net(rng, nets[-1]))
    fractions = np.array(count_ordered_pairs(nets).compute_fractions(), np.float32)
    return _TrainingBatch([extract_probe_features(net) for net in nets], fractions)
