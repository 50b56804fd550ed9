"""This module defines the critics, which score each crop. A gradient penalty rules out batch normalisation.

A critic that could tell the domains by their geometry alone would stop looking at the features, which are all that the
encoder can change and the penalty can bound. So positions only sample and group, the features are centred, and no layer
has a bias: an empty voxel then looks like an average one.
"""

from abc import ABC, abstractmethod
from dataclasses import replace
from itertools import pairwise

import numpy as np
from torch import Tensor, nn
from torch.nn.functional import leaky_relu

from subt_detection.geometry.arrays import Array
from subt_detection.geometry.sampling import ball_query, farthest_points
from subt_detection.geometry.voxels import pyramid, voxel_keys
from subt_detection.training.networks.layers import pooled_mean, rows_at
from subt_detection.training.networks.sparse import gathered
from subt_detection.training.sim_to_real.adaptive_sampling import adaptive_sample
from subt_detection.training.sim_to_real.feature_batch import FeatureBatch

_SLOPE = 0.2
# The authors' 128, 64 and 64 of 256 points. A crop with fewer keeps the same shares.
_POINT_COUNTS, _POINT_SHARES, _POINT_WIDTHS = (128, 64, 64), (0.5, 0.5, 1.0), (32, 32, 64)
_RADIUS_M, _NEIGHBOURS = 1.0, 16
_VOXEL_WIDTH, _VOXEL_SHARE = 64, 0.5


class Critic(nn.Module, ABC):
    def __init__(self, width: int, *, adaptive: bool) -> None:
        super().__init__()
        self.adaptive, self.output = adaptive, nn.Linear(width, 1, bias=False)

    def forward(self, batch: FeatureBatch) -> Tensor:
        batch = self._encode(replace(batch, features=batch.features - batch.features.detach().mean(0)))
        scores: Tensor = self.output(pooled_mean(batch.features, batch.tensor(batch.crops), len(batch.real)))
        return scores[:, 0]

    @abstractmethod
    def _encode(self, batch: FeatureBatch) -> FeatureBatch: ...

    def _sample(self, batch: FeatureBatch, share: float, limit: int) -> Array:
        """Returns the ascending indices of that share of each crop's rows."""
        features, chosen = batch.features.detach().cpu().numpy(), []
        for rows in batch.rows():
            positions = batch.positions[rows]
            count = min(int(np.ceil(share * len(positions))), limit)
            if self.adaptive:
                chosen.append(rows.start + adaptive_sample(positions, features[rows], count))
            else:
                chosen.append(rows.start + farthest_points(positions, count, 0.0)[0])
        return np.sort(np.concatenate(chosen))


class PointCritic(Critic):
    """A PointCritic has three layers of set abstraction."""

    def __init__(self, inputs: int, *, adaptive: bool) -> None:
        super().__init__(_POINT_WIDTHS[-1], adaptive=adaptive)
        self.layers = nn.ModuleList(nn.Linear(*shape, bias=False) for shape in pairwise((inputs, *_POINT_WIDTHS)))

    def _encode(self, batch: FeatureBatch) -> FeatureBatch:
        for layer, share, limit in zip(self.layers, _POINT_SHARES, _POINT_COUNTS, strict=True):
            centres = self._sample(batch, share, limit)
            groups = batch.tensor(ball_query(batch.positions, centres, _RADIUS_M, _NEIGHBOURS))
            batch = batch.at(centres, rows_at(leaky_relu(layer(batch.features), _SLOPE), groups).amax(1))
        return batch


class VoxelCritic(Critic):
    """A VoxelCritic has a sparse convolution of stride 2 and two submanifold ones, with adaptive sampling between."""

    def __init__(self, inputs: int, voxel_m: float, *, adaptive: bool) -> None:
        super().__init__(_VOXEL_WIDTH, adaptive=adaptive)
        self.voxel_m, self.strided = voxel_m, nn.Linear(8 * inputs, _VOXEL_WIDTH, bias=False)
        self.submanifold = nn.ModuleList(nn.Linear(27 * _VOXEL_WIDTH, _VOXEL_WIDTH, bias=False) for _ in range(2))

    def _encode(self, batch: FeatureBatch) -> FeatureBatch:
        # `gathered` can be differentiated twice, as the penalty needs; the backbone's faster convolution cannot.
        (children,) = pyramid(voxel_keys(batch.positions, self.voxel_m), 2, finest_neighbours=False).children
        features = leaky_relu(self.strided(gathered(batch.features, batch.tensor(children))), _SLOPE)
        batch = batch.at(children.min(axis=1), features)
        if self.adaptive:
            kept = self._sample(batch, _VOXEL_SHARE, len(features))
            batch = batch.at(kept, features[batch.tensor(kept)])
        neighbours = batch.tensor(pyramid(voxel_keys(batch.positions, 2 * self.voxel_m), 1).neighbours[0])
        for layer in self.submanifold:
            batch = replace(batch, features=leaky_relu(layer(gathered(batch.features, neighbours)), _SLOPE))
        return batch
