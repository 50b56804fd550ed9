"""This module makes VoteNet's inputs, for training and inference alike: points, and tables of samples and groups."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial import KDTree

from subt_detection.detectors.sightlines import sightlines
from subt_detection.geometry.arrays import Array
from subt_detection.geometry.points import even_sample
from subt_detection.geometry.sampling import ball_query, farthest_points
from subt_detection.geometry.voxels import voxelise

SEED_LEVEL = 2  # Level 0 is the points, and each layer of set abstraction makes the next.
_CLOUD_POINTS, _CUBE_POINTS = 80_000, 20_000


class Layer(NamedTuple):
    """A Layer samples up to `max_centres` farthest points per cube, or until they are `gap_m` apart, and groups."""

    max_centres: int
    gap_m: float
    radius_m: float
    neighbours: int


def down_sample(points: Array, voxel_m: float) -> Array:
    """Returns voxel means in order of x. Merging first leaves more of the 80,000 to the far and sparse parts."""
    return even_sample(voxelise(points, voxel_m)[1], _CLOUD_POINTS)


def point_input(cubes: Sequence[Array], sensors: Array, layers: Sequence[Sequence[Any]]) -> dict[str, Array]:
    """Returns the graph's inputs, in order, for down-sampled cubes (N, 3), each with its own sensor position (3,).

    A training batch is many cubes, laid out apart. Their arrays are joined, and their indices shifted to match.
    """
    parts: dict[str, list[Array]] = {}
    starts = np.zeros(len(layers) + 1, np.int32)
    for cube, sensor in zip(cubes, sensors, strict=True):
        arrays, sizes = _of_cube(even_sample(cube, _CUBE_POINTS), sensor, [Layer(*layer) for layer in layers], starts)
        starts += sizes
        for name, array in arrays.items():
            parts.setdefault(name, []).append(array)
    return {name: np.concatenate(arrays) for name, arrays in parts.items()}


def _of_cube(points: Array, sensor: Array, layers: list[Layer], starts: Array) -> tuple[dict[str, Array], list[int]]:
    order, gaps_m = farthest_points(points, layers[0].max_centres, layers[0].gap_m)
    arrays, levels = {"positions": points, "sightlines": sightlines(points, sensor)}, [points]
    for below, layer in enumerate(layers):
        count = min(layer.max_centres, int((gaps_m >= layer.gap_m).sum()))
        # The farthest points of a farthest-point sample are its first.
        centres = np.arange(count, dtype=np.int32) if below else order[:count]
        arrays[f"centres_{below + 1}"] = centres + starts[below]
        arrays[f"groups_{below + 1}"] = (
            ball_query(levels[-1], centres, layer.radius_m, layer.neighbours) + starts[below]
        )
        levels.append(levels[-1][centres])
    for level in range(SEED_LEVEL, len(layers)):
        distances_m, nearest = KDTree(levels[level + 1]).query(levels[level], 3)
        closeness = 1 / (distances_m + 0.01)  # 0 where there are fewer than three
        arrays[f"nearest_{level}"] = (nearest % len(levels[level + 1]) + starts[level + 1]).astype(np.int32)
        arrays[f"shares_{level}"] = (closeness / closeness.sum(axis=1, keepdims=True)).astype(np.float32)
    arrays["seed_ranks"] = np.linspace(0, 1, len(levels[SEED_LEVEL]), dtype=np.float32)
    return arrays, [len(level) for level in levels]
