"""The probe model of `method="neural"`.

An encoder maps a net's features on each probe to a few degrees of belief that the net orders it. The embeddings of two
nets are compared by inner products, as their dominance relations would be, and a head maps those to the distance.
"""

import functools
import itertools
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import nn

from cpsolve.distances.neural.probes import FEATURE_COUNT, ProbeFeatures, extract_probe_features
from cpsolve.distances.neural.storage import load_tensors
from cpsolve.errors import InputError
from cpsolve.model import CPNet
from cpsolve.runtime.atomic_write import PathLike

SHIPPED_WEIGHTS = Path(__file__).with_name("probe-model.safetensors")

_CHANNEL_COUNT = 4  # Channel 0 is 1 for every probe that may be ordered. The others are learned.
_ENCODER_WIDTH = 32
_HEAD_WIDTH = 64
_MIN_UNION = 1e-6
_SQRT_EPSILON = 1e-4
_BLOCK_NETS = 256
_ROUNDING_DIGITS = 6


class ProbeModel(nn.Module):
    """The network. Stored weights name its submodules and layer indices, so those must not change."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder = nn.Sequential(
            nn.Linear(FEATURE_COUNT, _ENCODER_WIDTH),
            nn.ReLU(),
            nn.Linear(_ENCODER_WIDTH, _CHANNEL_COUNT - 1),
            nn.Sigmoid(),
        )
        self.head = nn.Sequential(
            nn.Linear(5 * _CHANNEL_COUNT, _HEAD_WIDTH),
            nn.SiLU(),
            nn.Linear(_HEAD_WIDTH, _HEAD_WIDTH),
            nn.SiLU(),
            nn.Linear(_HEAD_WIDTH, 3 * _CHANNEL_COUNT),
            nn.Softplus(),
        )

    def embed_net(self, probe_features: ProbeFeatures) -> torch.Tensor:
        """Return the belief that the net orders each probe, signed by direction, with shape (channel, probe)."""
        template = next(self.parameters())
        signs = torch.as_tensor(probe_features.signs).to(template)
        features = torch.as_tensor(probe_features.features).to(template)
        indices = torch.as_tensor(probe_features.indices).to(template.device, torch.int64)
        beliefs = nn.functional.pad(self.encoder(features.sqrt() - 1), (1, 0), value=1)
        embedding = template.new_zeros(probe_features.probe_count, _CHANNEL_COUNT)
        return embedding.index_copy(0, indices, beliefs * signs[:, None]).T

    def forward(self, first: torch.Tensor, second: torch.Tensor) -> torch.Tensor:
        """Predict the fractions of pairs that two nets order inversely, and that only one orders.

        Both are gated sums of terms that are symmetric and vanish for equal embeddings.

        Args:
            first: Embeddings of shape (channel, first_count, probe).
            second: Embeddings of shape (channel, second_count, probe).

        Returns:
            Shape (2, first_count, second_count).
        """
        # Soft counts of probes, each of shape (channel, first_count, second_count).
        agreement = first @ second.mT
        intersection = first.abs() @ second.abs().mT
        union = (first.square().sum(2)[:, :, None] + second.square().sum(2)[:, None] - intersection).clamp(_MIN_UNION)
        inverse_counts = (intersection - agreement) / 2
        one_only_counts = union - intersection
        terms = (torch.cat([inverse_counts, one_only_counts]) / union.repeat(2, 1, 1)).clamp(min=0)
        head_inputs = torch.cat([terms, (terms + _SQRT_EPSILON).sqrt(), union / union[:1]])
        # The inputs are rescaled from [0, 1] to [-2, 2].
        gates = self.head(4 * head_inputs.permute(1, 2, 0) - 2).permute(2, 0, 1) / _CHANNEL_COUNT
        inverse_fractions = (gates[:_CHANNEL_COUNT] * terms[:_CHANNEL_COUNT]).sum(0)
        one_only_fractions = (gates[_CHANNEL_COUNT:] * terms).sum(0)
        return torch.stack([inverse_fractions, one_only_fractions])

    @torch.no_grad()
    def compute_matrix(self, nets: Sequence[CPNet], penalty: float) -> np.ndarray:
        """Return the distances between nets with equal `attributes`, rounded so that summation order has no effect."""
        blocks = [slice(start, start + _BLOCK_NETS) for start in range(0, len(nets), _BLOCK_NETS)]
        # The embeddings take most of the memory, so they are stored in single precision.
        embeddings = [
            torch.stack([self.embed_net(extract_probe_features(net)).float() for net in nets[block]], dim=1)
            for block in blocks
        ]
        template = next(self.parameters())
        distances = np.zeros((len(nets), len(nets)))
        for first, second in itertools.combinations_with_replacement(range(len(blocks)), 2):
            inverse, one_only = self(embeddings[first].to(template), embeddings[second].to(template)).cpu().numpy()
            distances[blocks[first], blocks[second]] = inverse + penalty * one_only
        upper_triangle = np.triu(distances, 1).clip(0, 1).round(_ROUNDING_DIGITS)
        return upper_triangle + upper_triangle.T


def load_probe_model(path: PathLike | None = None) -> ProbeModel:
    """Load the weights that `cpsolve train` wrote to `path`, or the shipped ones, in double precision."""
    if path is None:
        return _load_shipped_model()
    model = ProbeModel().double()
    tensors, _ = load_tensors(path)
    try:
        model.load_state_dict(tensors)
    except RuntimeError:
        raise InputError(f"{path}: these are not the weights of a probe model") from None
    return model.eval()


@functools.cache
def _load_shipped_model() -> ProbeModel:
    return load_probe_model(SHIPPED_WEIGHTS)
