"""This module defines what Part-A2 and VoteNet share, which is all that batches and sim-to-real methods know."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from subt_detection.geometry.arrays import Array


@dataclass(frozen=True)
class EncoderLevel:
    """An EncoderLevel holds features at sampled points, or at a point in each voxel. A crop's rows lie together."""

    positions: Tensor  # (N, 3)
    features: Tensor  # (N, width)


class ProposalNetwork(nn.Module, ABC):
    """A ProposalNetwork proposes boxes in the points of a cloud."""

    widths: tuple[int, ...]  # of the encoder's levels, from the first

    @abstractmethod
    def inputs(self, clouds: Sequence[Array], sensors: Array) -> dict[str, Array]:
        """Returns its inputs for level clouds (N, 3), laid out apart in order of x, and each one's sensor position."""

    @abstractmethod
    def candidates(self, inputs: Sequence[Tensor]) -> Tensor:
        """Returns a box (P, 7) for each thing that might be an object, strongest first."""

    def tensors(self, inputs: dict[str, Array]) -> list[Tensor]:
        device = next(self.parameters()).device
        return [torch.from_numpy(array).to(device) for array in inputs.values()]
