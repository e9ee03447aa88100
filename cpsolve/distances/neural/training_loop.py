"""The reproducible training loop of both models, and its result."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from cpsolve.distances.neural.storage import restore_checkpoint, save_checkpoint, save_tensors, validate_checkpoint
from cpsolve.distances.scores import DistanceScores
from cpsolve.errors import InputError
from cpsolve.runtime.atomic_write import PathLike
from cpsolve.runtime.batch import Progress

type BatchLoss = Callable[[np.random.Generator], torch.Tensor]

CHECKPOINT_INTERVAL = 100
LABEL_PENALTY = 0.5  # The `p` of the exact distances that the models are scored on.

_WARM_UP_FRACTION = 0.05
_SEED_BOUND = 2**62
_torch_rng_lock = threading.RLock()


@dataclass(frozen=True)
class TrainedModel:
    """The result of a training run.

    Attributes:
        model: The torch module, in evaluation mode.
        settings: The options that reproduce it.
        scores: Its accuracy on nets that it was not trained on.
    """

    model: torch.nn.Module
    settings: Mapping[str, Any]
    scores: DistanceScores

    def save(self, path: PathLike) -> None:
        """Write the weights and settings atomically as safetensors.

        Args:
            path: The file to create or replace.

        Raises:
            InputError: The file cannot be written.
        """
        save_tensors(path, self.model.state_dict(), {"settings": self.settings})

    def to_dict(self) -> dict[str, Any]:
        """Return the settings and scores, as `cpsolve train --json` prints them."""
        return {**self.settings, **self.scores.to_dict()}

    def __str__(self) -> str:
        settings = ", ".join(f"{name} {value}" for name, value in self.settings.items())
        scores = ", ".join(f"{name} {value:.4f}" for name, value in self.scores.to_dict().items())
        return f"trained: {settings}\non unseen nets: {scores}"


def validate_device(name: str) -> torch.device:
    """Return the torch device called `name`, or raise an `InputError` if it cannot hold a tensor."""
    try:
        torch.zeros(1, device=name).item()
    except (RuntimeError, AssertionError, ImportError, TypeError) as error:
        raise InputError(f"cannot use device={name!r}: {str(error).splitlines()[0]}") from None
    return torch.device(name)


@contextmanager
def seed_torch(*entropy: int) -> Iterator[np.random.Generator]:
    """Seed torch's global generator within the block, restore its CPU state afterwards, and yield a numpy generator."""
    rng = np.random.default_rng(entropy)
    with _torch_rng_lock, torch.random.fork_rng(devices=[]):
        torch.manual_seed(int(rng.integers(_SEED_BOUND)))
        yield rng


def fit_model(
    model: torch.nn.Module,
    compute_loss: BatchLoss,
    settings: Mapping[str, Any],
    checkpoint: PathLike | None = None,
    progress: Progress | None = None,
) -> None:
    """Run Adam with a linear warm-up and linear decay of the learning rate.

    A step's draws depend only on the seed and the step number, so a resumed run ends with the same weights as an
    uninterrupted one.

    Args:
        model: The module to train in place.
        compute_loss: Samples a batch and returns its loss.
        settings: Has the keys "steps", "seed" and "rate" (the peak learning rate). A checkpoint stores all its keys.
        checkpoint: The file to resume from and to save to.
        progress: Called after each step with its number and the number of steps.
    """
    optimizer = torch.optim.Adam(model.parameters(), fused=True)
    step_count = settings["steps"]
    finished_count = 0
    if checkpoint and validate_checkpoint(checkpoint, settings):
        finished_count = restore_checkpoint(checkpoint, model, optimizer)
    model.train()
    for step in range(finished_count + 1, step_count + 1):
        warm_up_factor = step / (step_count * _WARM_UP_FRACTION)
        decay_factor = 1 - (step - 1) / step_count
        optimizer.param_groups[0]["lr"] = settings["rate"] * min(warm_up_factor, decay_factor)
        optimizer.zero_grad()
        with seed_torch(settings["seed"], step) as rng:
            compute_loss(rng).backward()
        optimizer.step()
        if checkpoint and (step % CHECKPOINT_INTERVAL == 0 or step in (1, step_count)):
            save_checkpoint(checkpoint, model, optimizer, settings, step)
        if progress:
            progress(step, step_count)
    model.eval()
