"""This module defines PointNet++'s layers, over the tables of `detectors.point_input`.

Offsets are taken along the line of sight, across it and up. A scene that turns about the sensor so gives the same
features, and no weights are spent on learning each object from every bearing.
"""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from subt_detection.training.networks.layers import CPU_ROW_STEP, RaggedLinear, dense, max_pool, rows_at


def to_sight(offsets: Tensor, bearings: Tensor) -> Tensor:
    """Returns the offsets (..., 3) in the axes of the lines of sight whose bearings (..., 2) are given."""
    (x, y, z), (cos, sin) = offsets.unbind(-1), bearings.unbind(-1)
    return torch.stack([x * cos + y * sin, y * cos - x * sin, z], -1)


def from_sight(offsets: Tensor, bearings: Tensor) -> Tensor:
    return to_sight(offsets, bearings * bearings.new_tensor([1, -1]))


class SetAbstraction(nn.Module):
    """A SetAbstraction runs an MLP on each pair of a centre and a neighbour, pools them, and adds residual blocks."""

    def __init__(self, inputs: int, pair_widths: Sequence[int], blocks: int) -> None:
        super().__init__()
        first, *_, width = pair_widths
        # The first layer is in two parts, so that a point's features are multiplied once and not in every group.
        self.feature_projection = RaggedLinear(inputs, first, bias=False)
        self.offset_projection = RaggedLinear(3, first, bias=False)
        self.pair_mlp = nn.Sequential(
            nn.BatchNorm1d(first),
            nn.ReLU(True),
            *(dense(*shape) for shape in pairwise(pair_widths[:-1])),
            RaggedLinear(pair_widths[-2], width, bias=False),
        )
        self.norm = nn.BatchNorm1d(width)
        self.blocks = nn.Sequential(*(ResidualBlock(width) for _ in range(blocks)))

    def forward(self, features: Tensor, groups: Tensor, offsets: Tensor) -> Tensor:
        """Returns features (M, width) from features (N, inputs), groups (M, K), and offsets (M, K, 3) in radii."""
        count = groups.shape[0]
        if torch.is_autocast_enabled("cpu"):  # Repeating a few groups spares every layer its own padding.
            rows = torch.arange(count + -count % CPU_ROW_STEP) % count
            groups, offsets = groups[rows], offsets[rows]
        pairs = self.feature_projection(features).index_select(0, groups.reshape(-1)) + self.offset_projection(
            offsets.reshape(-1, 3)
        )
        pairs = self.pair_mlp(pairs).reshape(-1, groups.shape[1], self.norm.num_features)
        result: Tensor = self.blocks(torch.relu(self.norm(max_pool(pairs))))
        return result[:count]


class FeaturePropagation(nn.Module):
    """A FeaturePropagation interpolates a coarser level's features from three points, and merges them with its own."""

    def __init__(self, own: int, coarser: int, width: int) -> None:
        super().__init__()
        self.merge = nn.Sequential(dense(own + coarser, width), dense(width, width))

    def forward(self, own: Tensor, coarser: Tensor, nearest: Tensor, weights: Tensor) -> Tensor:
        interpolated = (rows_at(coarser, nearest) * weights[:, :, None].to(own.dtype)).sum(1)
        result: Tensor = self.merge(torch.cat([own, interpolated.to(own.dtype)], 1))
        return result


class ResidualBlock(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.branch = nn.Sequential(dense(width, width), RaggedLinear(width, width, bias=False), nn.BatchNorm1d(width))

    def forward(self, features: Tensor) -> Tensor:
        return torch.relu(features + self.branch(features))
