"""This module defines Part-A2's second half: RoI-aware pooling, and a small network that rescores each proposal."""

import torch
from torch import Tensor, nn

from subt_detection.training.networks.box_code import CODE_SIZE, rotate_z
from subt_detection.training.networks.layers import pooled, pooled_mean

_CONTEXT_M = 0.2  # The pool reaches this far past a proposal: what a thing stands on or is part of tells what it is.


def roi_members(positions: Tensor, rois: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Returns every pair of a RoI and a voxel in its pool: both indices, and the voxel's position in the RoI."""
    reach = rois[:, 3:6] / 2 + _CONTEXT_M
    radius = reach[:, :2].norm(dim=1, keepdim=True)
    near = ((positions[:, 0] - rois[:, :1]).abs() < radius) & ((positions[:, 1] - rois[:, 1:2]).abs() < radius)
    pairs = near.nonzero()
    roi, voxel = pairs[:, 0], pairs[:, 1]
    local = rotate_z(positions[voxel] - rois[roi, :3], -rois[roi, 6])
    within = ((local.abs() / reach[roi]).amax(1) < 0.999).nonzero()[:, 0]
    return roi[within], voxel[within], local[within]


class PartAggregation(nn.Module):
    def __init__(self, inputs: int, width: int, pool_size: int, classes: int) -> None:
        super().__init__()
        self.pool_size, self.width = pool_size, width
        # Each voxel also gets its position in metres (3) and in the pool (3), and its bearing in the RoI's frame (2).
        self.embed = nn.Sequential(nn.Linear(inputs + 8, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU())
        self.convs = nn.Sequential(
            nn.Conv3d(width + 4, 3 * width // 2, 3), nn.ReLU(), nn.Conv3d(3 * width // 2, 2 * width, 2, 2), nn.ReLU()
        )
        summary = 2 * width * ((pool_size - 2) // 2) ** 3 + width + 3 + classes
        self.head = nn.Sequential(
            nn.Linear(summary, 4 * width),
            nn.LayerNorm(4 * width),
            nn.ReLU(),
            nn.Linear(4 * width, 4 * width),
            nn.ReLU(),
        )
        self.output = nn.Linear(4 * width, classes + CODE_SIZE)
        nn.init.zeros_(self.output.weight)
        nn.init.zeros_(self.output.bias)

    def forward(
        self, rois: Tensor, roi_scores: Tensor, members: tuple[Tensor, Tensor], features: Tensor, parts: Tensor
    ) -> Tensor:
        """Returns class logits and box residuals for each RoI.

        `members` is the RoI index and local position of each pair; `features` end in the pair's bearing, and `parts`
        are its part location (3) and foreground score (1). Parts are averaged in a cell, features maximised.
        """
        roi, local = members
        size = self.pool_size
        share = local / (rois[roi, 3:6] / 2 + _CONTEXT_M)
        x, y, z = ((share + 1) * (size / 2)).long().unbind(1)
        cells = ((roi * size + x) * size + y) * size + z
        bearings = rotate_z(features[:, -2:], -rois[roi, 6])
        embedded = self.embed(torch.cat([features[:, :-2], bearings, 3 * local, share], 1))

        cell_count = rois.shape[0] * size**3
        strongest = pooled(embedded, cells, cell_count, "amax")
        grid = torch.cat([strongest, pooled_mean(parts, cells, cell_count)], 1)
        shape = self.convs(grid.reshape(-1, size, size, size, self.width + 4).permute(0, 4, 1, 2, 3))
        overall = strongest.reshape(-1, size**3, self.width).amax(1)
        result: Tensor = self.output(
            self.head(torch.cat([shape.flatten(1), overall, rois[:, 3:6].log(), roi_scores], 1))
        )
        return result
