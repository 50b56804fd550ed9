"""Clouds as arrays (N, 3)."""

import numpy as np

from subt_detection.geometry.arrays import Array, kernel

_GOLDEN_RATIO = (5**0.5 - 1) / 2
_BEYOND_EARTH_M = 1e9


@kernel
def is_return(points: Array) -> Array:
    """Which points were measured: drivers write a missing return as NaN, zeros, infinity or the largest float."""
    mask = np.empty(len(points), np.bool_)
    for i in range(len(points)):
        size = abs(points[i, 0]) + abs(points[i, 1]) + abs(points[i, 2])
        mask[i] = 0 < size < _BEYOND_EARTH_M
    return mask


def thinned(points: Array, most: int) -> Array:
    """An even sample. A plain stride would keep whole columns of an image, and leave stripes between them."""
    if len(points) <= most:
        return points
    steps = np.arange(most)
    jitter = steps * _GOLDEN_RATIO
    return points.take(((steps + jitter - np.floor(jitter)) * (len(points) / most)).astype(np.intp), axis=0)


def column_extents(points: Array, side_m: float) -> tuple[Array, Array]:
    """For each point, the lowest and the highest z in its column of a square grid."""
    cells = np.floor(points[:, :2] / side_m).astype(np.int64)
    columns = np.unique((cells[:, 0] << 32) + cells[:, 1], return_inverse=True)[1]
    low_m, high_m = _extents(columns, points[:, 2].astype(float))
    return low_m[columns], high_m[columns]


@kernel
def _extents(groups: Array, values: Array) -> tuple[Array, Array]:
    low, high = np.full(len(groups), np.inf), np.full(len(groups), -np.inf)
    for i in range(len(groups)):
        low[groups[i]], high[groups[i]] = min(low[groups[i]], values[i]), max(high[groups[i]], values[i])
    return low, high


@kernel
def rotated(points: Array, rotation: Array) -> Array:
    """As float32. A matrix product would wake BLAS's threads, which then spin."""
    result = np.empty((len(points), 3), np.float32)
    for i in range(len(points)):
        for row in range(3):
            result[i, row] = (
                rotation[row, 0] * points[i, 0] + rotation[row, 1] * points[i, 1] + rotation[row, 2] * points[i, 2]
            )
    return result


@kernel
def within_cylinder(points: Array, shift: Array, radius_m: float, low_m: float, high_m: float) -> Array:
    """The points, as float32 and shifted, that then lie in an upright cylinder round the origin."""
    kept, count = np.empty((len(points), 3), np.float32), 0
    for i in range(len(points)):
        x, y, z = points[i, 0] + shift[0], points[i, 1] + shift[1], points[i, 2] + shift[2]
        if x * x + y * y <= radius_m * radius_m and low_m <= z <= high_m:
            kept[count, 0], kept[count, 1], kept[count, 2] = x, y, z
            count += 1
    return kept[:count]


@kernel
def deskewed(points: Array, knots: Array, poses: Array) -> Array:
    """Each point moved by its own pose, as float32.

    `knots` (N,) index the poses (K, 4, 4), fractionally. These are close together, so a linear blend will do.
    """
    moved = np.empty((len(points), 3), np.float32)
    for i in range(len(points)):
        before = int(knots[i])
        after, share = min(before + 1, len(poses) - 1), knots[i] - before
        for row in range(3):
            early, late = poses[before, row, 3], poses[after, row, 3]
            for column in range(3):
                early += poses[before, row, column] * points[i, column]
                late += poses[after, row, column] * points[i, column]
            moved[i, row] = early + share * (late - early)
    return moved
