"""Weights and checkpoints as safetensors files, with cpsolve's metadata as JSON under one key."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch

from cpsolve.errors import InputError
from cpsolve.runtime.atomic_write import PathLike, write_atomically

_METADATA_KEY = "cpsolve"


def save_tensors(path: PathLike, tensors: Mapping[str, torch.Tensor], metadata: Mapping[str, Any]) -> None:
    """Write `tensors` and `metadata` atomically."""
    cpu_tensors = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    write_atomically(path, safetensors.torch.save(cpu_tensors, {_METADATA_KEY: json.dumps(metadata)}))


def load_tensors(path: PathLike) -> tuple[dict[str, torch.Tensor], dict[str, Any]]:
    """Return the tensors and metadata of a file that `save_tensors` wrote, or raise an `InputError`."""
    try:
        with safetensors.safe_open(path, "pt") as file:
            names = file.keys()
            tensors = {name: file.get_tensor(name) for name in names}
            return tensors, dict(json.loads(file.metadata()[_METADATA_KEY]))
    except OSError as error:
        raise InputError(f"{path}: cannot read it: {error.strerror or error}") from None
    except safetensors.SafetensorError, KeyError, TypeError, ValueError:
        raise InputError(f"{path}: this is not a file that `cpsolve train` wrote") from None


def validate_checkpoint(path: PathLike | None, settings: Mapping[str, Any]) -> bool:
    """Return whether `path` is a checkpoint to resume from.

    Raises:
        InputError: `path` exists but is not a checkpoint with these `settings`, and so must not be overwritten.
    """
    if path is None or not Path(path).exists():
        return False
    _, metadata = load_tensors(path)
    if metadata.get("settings") != settings or "step" not in metadata:
        raise InputError(f"{path}: this is no checkpoint of a run with these options; set checkpoint to another file")
    return True


def save_checkpoint(
    path: PathLike, model: torch.nn.Module, optimizer: torch.optim.Optimizer, settings: Mapping[str, Any], step: int
) -> None:
    """Write the weights and Adam's state after `step` steps."""
    optimizer_tensors = {
        f"adam/{parameter_index}/{name}": tensor
        for parameter_index, state in optimizer.state_dict()["state"].items()
        for name, tensor in state.items()
    }
    save_tensors(path, model.state_dict() | optimizer_tensors, {"settings": settings, "step": step})


def restore_checkpoint(path: PathLike, model: torch.nn.Module, optimizer: torch.optim.Optimizer) -> int:
    """Load a checkpoint into `model` and `optimizer`, and return its number of finished steps."""
    tensors, metadata = load_tensors(path)
    model.load_state_dict({name: tensors.pop(name) for name in model.state_dict()})
    states: dict[int, dict[str, torch.Tensor]] = {}
    for key, tensor in tensors.items():
        _, parameter_index, name = key.split("/")
        states.setdefault(int(parameter_index), {})[name] = tensor
    optimizer.load_state_dict({**optimizer.state_dict(), "state": states})
    return int(metadata["step"])
