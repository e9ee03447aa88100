"""The CPMetric network as published, for one fixed number of binary attributes.

See Loreggia, Mattei, Rossi and Venable, "CPMetric: deep Siamese networks for metric learning on structured
preferences". Stored weights and checkpoints name the submodules and layer indices, so those must not change.
"""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import nn

from cpsolve.distances.scores import INTERVAL_COUNT
from cpsolve.errors import InputError
from cpsolve.model import CPNet

_BRANCH_EMBEDDING_SIZE = 16
_OUTER_CHANNELS = 8
_INNER_CHANNELS = 16
_FIRST_HIDDEN_WIDTH = 1024
_SECOND_HIDDEN_WIDTH = 128
_INFERENCE_BATCH_PAIRS = 2**15
_BYTE_BITS = 8


class CPMetricTask(StrEnum):
    """Whether the network predicts a distance or the index of its interval."""

    REGRESSION = "regression"
    CLASSIFICATION = "classification"


class AutoencoderKind(StrEnum):
    """The autoencoder that pretrains the encoder."""

    NONE = "none"
    SEPARATE = "separate"
    SIAMESE = "siamese"


class NetImages(NamedTuple):
    """Nets as one-channel images.

    Attributes:
        laplacians: Shape (net_count, 1, attribute_count, attribute_count).
        cpts: Shape (net_count, 1, attribute_count, 2 ** (attribute_count - 1)).
    """

    laplacians: torch.Tensor
    cpts: torch.Tensor

    @classmethod
    def from_nets(cls, nets: Sequence[CPNet], device: torch.device | None = None) -> Self:
        """Convert complete acyclic binary nets with the same attributes."""
        for index, net in enumerate(nets):
            if set(net.attributes.sizes) != {2} or not net.is_complete or not net.is_acyclic:
                raise InputError(f"nets[{index}] must be complete, acyclic and binary for CPMetric")
        aligned_nets = [net.align_to(nets[0].attributes) for net in nets]
        laplacians = np.array([compute_laplacian(net) for net in aligned_nets], np.float32)
        cpts = np.array([compute_cpt_matrix(net) for net in aligned_nets], np.float32)
        return cls(torch.as_tensor(laplacians[:, None], device=device), torch.as_tensor(cpts[:, None], device=device))

    def select_nets(self, indices: np.ndarray) -> NetImages:
        """Return the images of the nets at `indices`."""
        return NetImages(self.laplacians[indices], self.cpts[indices])


def compute_laplacian(net: CPNet) -> np.ndarray:
    """Return I - D^(-1/2) A D^(-1/2), for the adjacency matrix A[parent, child] and the total degrees D."""
    attribute_count = len(net.attributes)
    adjacency = np.zeros((attribute_count, attribute_count))
    for child, parents in enumerate(net.parent_sets):
        adjacency[list(parents), child] = 1
    scale = np.maximum(adjacency.sum(axis=0) + adjacency.sum(axis=1), 1) ** -0.5
    return np.eye(attribute_count) - scale[:, None] * adjacency * scale


def compute_cpt_matrix(net: CPNet) -> np.ndarray:
    """Return, for each attribute and assignment to all others, 1 if its second value is preferred and otherwise -1."""
    attribute_count = len(net.attributes)
    outcomes = np.indices((2,) * attribute_count).reshape(attribute_count, -1).T
    prefers_second = [
        cpt.rows[cpt.find_row_indices(outcomes[outcomes[:, attribute] == 0]), 1, 0]
        for attribute, cpt in enumerate(net.tables)
    ]
    return np.where(prefers_second, 1, -1)


class ImageEncoder(nn.Module):
    """One convolutional branch for each of the two images."""

    def __init__(self, attribute_count: int) -> None:
        super().__init__()
        self.image_shapes = [(attribute_count, attribute_count), (attribute_count, 2 ** (attribute_count - 1))]
        self.branches = nn.ModuleList(_build_encoder_branch(*shape) for shape in self.image_shapes)

    def forward(self, images: NetImages) -> torch.Tensor:
        """Return the concatenated embeddings of the branches, shape (net_count, 2 * _BRANCH_EMBEDDING_SIZE)."""
        return torch.cat([branch(image) for branch, image in zip(self.branches, images)], dim=1)


class Autoencoder(nn.Module):
    """Reconstructs each image from its own branch's embedding or, if Siamese, from a layer that mixes both."""

    def __init__(self, encoder: ImageEncoder, kind: AutoencoderKind) -> None:
        super().__init__()
        self.encoder = encoder
        width = 2 * _BRANCH_EMBEDDING_SIZE
        self.mixer = nn.Linear(width, width) if kind is AutoencoderKind.SIAMESE else nn.Identity()
        self.decoders = nn.ModuleList(_build_decoder_branch(*shape) for shape in encoder.image_shapes)

    def forward(self, images: NetImages) -> torch.Tensor:
        """Return the reconstruction loss of `images`."""
        embeddings = self.mixer(self.encoder(images)).split(_BRANCH_EMBEDDING_SIZE, dim=1)
        laplacians, cpt_logits = (decoder(embedding) for decoder, embedding in zip(self.decoders, embeddings))
        laplacian_loss = nn.functional.mse_loss(laplacians, images.laplacians)
        cpt_loss = nn.functional.binary_cross_entropy_with_logits(cpt_logits, images.cpts.relu())
        return laplacian_loss + cpt_loss


class HalfDropout(nn.Module):
    """Dropout with probability 0.5, from one random bit for each unit. On a CPU, torch's takes half of each step."""

    def forward(self, activations: torch.Tensor) -> torch.Tensor:
        """Apply dropout to `activations` of shape (batch_size, width), where width is a multiple of 8."""
        if not self.training:
            return activations
        batch_size, width = activations.shape
        random_bytes = torch.randint(2**_BYTE_BITS, (batch_size, width // _BYTE_BITS), dtype=torch.uint8)
        mask = np.unpackbits(random_bytes.numpy(), axis=1)
        return activations * torch.as_tensor(mask * np.float32(2), device=activations.device)


class CPMetric(nn.Module):
    """The Siamese network: one encoder for both nets, and dense layers over their two embeddings."""

    def __init__(self, attribute_count: int, task: CPMetricTask = CPMetricTask.REGRESSION) -> None:
        super().__init__()
        self.task = task
        self.encoder = ImageEncoder(attribute_count)
        self.head = nn.Sequential(
            nn.Linear(4 * _BRANCH_EMBEDDING_SIZE, _FIRST_HIDDEN_WIDTH),
            nn.ReLU(),
            HalfDropout(),
            nn.Linear(_FIRST_HIDDEN_WIDTH, _SECOND_HIDDEN_WIDTH),
            nn.ReLU(),
            HalfDropout(),
            nn.Linear(_SECOND_HIDDEN_WIDTH, 1 if task is CPMetricTask.REGRESSION else INTERVAL_COUNT),
        )

    def forward(self, images: NetImages, first_indices: np.ndarray, second_indices: np.ndarray) -> torch.Tensor:
        """Return for each pair of net indices its distance, or a row of `INTERVAL_COUNT` logits."""
        embeddings = self.encoder(images)
        outputs = self.head(torch.cat([embeddings[first_indices], embeddings[second_indices]], dim=1))
        return outputs.squeeze(1).sigmoid() if self.task is CPMetricTask.REGRESSION else outputs

    @torch.no_grad()
    def compute_matrix(self, images: NetImages) -> np.ndarray:
        """Return the distance between each two nets. A classifier gives the midpoint of its interval."""
        net_count = len(images.cpts)
        batches = np.array_split(np.arange(net_count**2), 1 + net_count**2 // _INFERENCE_BATCH_PAIRS)
        outputs = torch.cat([self(images, *divmod(pair_indices, net_count)) for pair_indices in batches])
        distances = outputs if self.task is CPMetricTask.REGRESSION else (outputs.argmax(dim=1) + 0.5) / INTERVAL_COUNT
        return distances.reshape(net_count, net_count).cpu().numpy().astype(float)


def _build_convolution(input_channels: int, output_channels: int) -> nn.Module:
    return nn.Conv2d(input_channels, output_channels, kernel_size=3, padding=1)


def _build_encoder_branch(height: int, width: int) -> nn.Module:
    return nn.Sequential(
        _build_convolution(1, _OUTER_CHANNELS),
        nn.ReLU(),
        _build_convolution(_OUTER_CHANNELS, _INNER_CHANNELS),
        nn.ReLU(),
        nn.Flatten(),
        nn.Linear(_INNER_CHANNELS * height * width, _BRANCH_EMBEDDING_SIZE),
    )


def _build_decoder_branch(height: int, width: int) -> nn.Module:
    return nn.Sequential(
        nn.Linear(_BRANCH_EMBEDDING_SIZE, _INNER_CHANNELS * height * width),
        nn.ReLU(),
        nn.Unflatten(1, (_INNER_CHANNELS, height, width)),
        _build_convolution(_INNER_CHANNELS, _OUTER_CHANNELS),
        nn.ReLU(),
        _build_convolution(_OUTER_CHANNELS, 1),
    )
