"""What a voxel network is fed. Training and inference both come through here."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from subt_detection.detectors.sightlines import sightlines
from subt_detection.geometry.arrays import Array
from subt_detection.geometry.voxels import Pyramid, pyramid, voxelise
from subt_detection.limits import WINDOW_VOXELS, check_limit

FEATURE_COUNT = 8


@dataclass(frozen=True)
class VoxelInput:
    positions: Array  # (V, 3): each voxel's mean point
    features: Array  # (V, FEATURE_COUNT)
    tables: Pyramid

    def named(self) -> dict[str, Array]:
        """The graph's inputs, in the order that the network takes them."""
        tables = {f"{name}_{level}": one for name, ones in vars(self.tables).items() for level, one in enumerate(ones)}
        return {"positions": self.positions, "features": self.features, **tables}


def voxel_input(
    clouds: Sequence[Array], sensors: Array, voxel_m: float, levels: int, *, finest_neighbours: bool = True
) -> VoxelInput:
    """Level clouds (N, 3), each seen from its own sensor position (3,).

    A window is one cloud. A training batch is many, laid out apart in order of x, which keeps the keys sorted.
    """
    keys, positions = zip(*(voxelise(cloud, voxel_m) for cloud in clouds), strict=True)
    check_limit(max(map(len, keys)), WINDOW_VOXELS, "the window", "voxels")
    features = [_features(means, sensor, voxel_m) for means, sensor in zip(positions, sensors, strict=True)]
    tables = pyramid(np.concatenate(keys), levels, finest_neighbours=finest_neighbours)
    return VoxelInput(np.concatenate(positions), np.concatenate(features), tables)


def _features(positions: Array, sensor: Array, voxel_m: float) -> Array:
    """The sightline (4), the place within the voxel (3), and a one that marks it as filled."""
    in_voxels = positions / np.float32(voxel_m)
    features = np.ones((len(positions), FEATURE_COUNT), np.float32)
    features[:, :4] = sightlines(positions, sensor)
    features[:, 4:7] = 3 * (in_voxels - np.floor(in_voxels) - 0.5)
    return features
