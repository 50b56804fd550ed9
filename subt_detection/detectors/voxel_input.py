"""This module makes Part-A2's inputs, for training and inference alike."""

from collections.abc import Sequence

import numpy as np

from subt_detection.detectors.sightlines import sightlines
from subt_detection.geometry.arrays import Array
from subt_detection.geometry.voxels import pyramid, voxelise, voxelise_with_covariances
from subt_detection.limits import WINDOW_VOXELS, check_limit

PLAIN_FEATURES, COVARIANCE_FEATURES = 8, 6


def voxel_input(
    clouds: Sequence[Array],
    sensors: Array,
    voxel_m: float,
    levels: int,
    *,
    covariances: bool = False,
    finest_neighbours: bool = True,
) -> dict[str, Array]:
    """Returns the graph's inputs, in order, for level clouds (N, 3), each with its own sensor position (3,).

    `positions` (V, 3) are the voxels' mean points, and `features` (V, PLAIN_FEATURES) may go on with the
    COVARIANCE_FEATURES. The rest are the tables of a `Pyramid`, level by level.

    A window is one cloud. A training batch is many, laid out apart in order of x, which keeps the keys sorted.
    """
    grids = [(voxelise_with_covariances if covariances else voxelise)(cloud, voxel_m) for cloud in clouds]
    keys, positions, *_ = zip(*grids, strict=True)
    check_limit(max(map(len, keys)), WINDOW_VOXELS, "the window", "voxels")
    features = [_features(sensor, voxel_m, *grid[1:]) for grid, sensor in zip(grids, sensors, strict=True)]
    tables = pyramid(np.concatenate(keys), levels, finest_neighbours=finest_neighbours)
    inputs = {"positions": np.concatenate(positions), "features": np.concatenate(features)}
    for name, per_level in (("neighbours", tables.neighbours), ("children", tables.children), ("places", tables.slots)):
        inputs |= {f"{name}_{level}": table for level, table in enumerate(per_level)}
    return inputs


def _features(sensor: Array, voxel_m: float, positions: Array, covariances: Array | None = None) -> Array:
    """Returns the sightline (4), the position within the voxel (3), a one for filled, and any covariances (6)."""
    in_voxels = positions / np.float32(voxel_m)
    features = np.ones((len(positions), PLAIN_FEATURES), np.float32)
    features[:, :4] = sightlines(positions, sensor)
    features[:, 4:7] = 3 * (in_voxels - np.floor(in_voxels) - 0.5)
    if covariances is None:
        return features
    # Along the line of sight, across it and up. Points that fill a voxel have a variance of a twelfth of its square.
    cos, sin = features[:, :2].T
    xx, yy, zz, xy, xz, yz = covariances.T * np.float32(16 / voxel_m**2)
    along = cos * cos * xx + 2 * cos * sin * xy + sin * sin * yy
    skew = cos * sin * (yy - xx) + (2 * cos * cos - 1) * xy
    return np.column_stack([features, along, xx + yy - along, zz, skew, cos * xz + sin * yz, cos * yz - sin * xz])
