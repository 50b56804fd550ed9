"""What a voxel network is fed. Training and inference both come through here."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from subt_detection.detectors.sightlines import sightlines
from subt_detection.geometry.arrays import Array
from subt_detection.geometry.voxels import Pyramid, pyramid, voxelise, voxelise_with_spreads
from subt_detection.limits import WINDOW_VOXELS, check_limit

PLAIN_FEATURES, SPREAD_FEATURES = 8, 6


@dataclass(frozen=True)
class VoxelInput:
    positions: Array  # (V, 3): each voxel's mean point
    features: Array  # (V, PLAIN_FEATURES), and then perhaps the SPREAD_FEATURES
    tables: Pyramid

    def named(self) -> dict[str, Array]:
        """The graph's inputs, in the order that the network takes them."""
        tables = {f"{name}_{level}": one for name, ones in vars(self.tables).items() for level, one in enumerate(ones)}
        return {"positions": self.positions, "features": self.features, **tables}


def voxel_input(
    clouds: Sequence[Array],
    sensors: Array,
    voxel_m: float,
    levels: int,
    *,
    spreads: bool = False,
    finest_neighbours: bool = True,
) -> VoxelInput:
    """Level clouds (N, 3), each seen from its own sensor position (3,).

    A window is one cloud. A training batch is many, laid out apart in order of x, which keeps the keys sorted.
    """
    grids = [(voxelise_with_spreads if spreads else voxelise)(cloud, voxel_m) for cloud in clouds]
    keys, positions, *_ = zip(*grids, strict=True)
    check_limit(max(map(len, keys)), WINDOW_VOXELS, "the window", "voxels")
    features = [_features(sensor, voxel_m, *grid[1:]) for grid, sensor in zip(grids, sensors, strict=True)]
    tables = pyramid(np.concatenate(keys), levels, finest_neighbours=finest_neighbours)
    return VoxelInput(np.concatenate(positions), np.concatenate(features), tables)


def _features(sensor: Array, voxel_m: float, positions: Array, covariances: Array | None = None) -> Array:
    """The sightline (4), the place within the voxel (3), a one that marks it as filled, and how its points spread."""
    in_voxels = positions / np.float32(voxel_m)
    features = np.ones((len(positions), PLAIN_FEATURES), np.float32)
    features[:, :4] = sightlines(positions, sensor)
    features[:, 4:7] = 3 * (in_voxels - np.floor(in_voxels) - 0.5)
    if covariances is None:
        return features
    # Along the line of sight, across it and up. Points that fill a voxel have a variance of a twelfth of its square.
    (cos, sin), (xx, yy, zz, xy, xz, yz) = features[:, :2].T, covariances.T * np.float32(16 / voxel_m**2)
    along, skew = cos * cos * xx + 2 * cos * sin * xy + sin * sin * yy, cos * sin * (yy - xx) + (2 * cos * cos - 1) * xy
    return np.column_stack([features, along, xx + yy - along, zz, skew, cos * xz + sin * yz, cos * yz - sin * xz])
