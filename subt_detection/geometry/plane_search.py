"""This module finds the slope of the ground round a sensor by RANSAC, quickly and from few beams.

It answers which way is up. `ground` fits a camera's floor to the centimetre, but needs to know that already.
"""

from dataclasses import dataclass

import numpy as np

from subt_detection.geometry.arrays import Array, kernel
from subt_detection.geometry.points import even_sample
from subt_detection.geometry.voxels import voxelise

_REACH_M = 10.0
_SAMPLED_POINTS, _VOXEL_M = 8000, 0.25
_TRIALS = 200
_NEIGHBOUR_M = 2.5
_BAND_M = 0.07
_LEAST_SUPPORT = 30  # voxels
_MOST_LEAN = np.cos(np.radians(43))  # Any more, and a wall would be nearer to the guess than the floor.
_AGREEING = np.cos(np.radians(10))
_AGREEING_SHARE = 0.4  # of the best plane's support: banks and heaps must not outvote a floor that bears out the guess


@dataclass(frozen=True)
class GroundPlane:
    """A GroundPlane is the ground as a sensor at the origin sees it."""

    up: Array  # (3,): its normal
    sensor_height_m: float
    support: float  # about the number of voxels that lie on it


def surface_sample(points: Array) -> Array:
    """Returns points (N, 3) that are spread evenly over the surfaces near the origin."""
    points = even_sample(points, _SAMPLED_POINTS)
    return voxelise(points[np.einsum("ij,ij->i", points, points) < _REACH_M**2], _VOXEL_M)[1]


def ground_plane(sample: Array, guess: Array) -> GroundPlane | None:
    """Returns the ground in a surface sample, within 43 degrees of a guess (3,) at up; or None if there is none."""
    planes, support = _trial_planes(np.ascontiguousarray(sample.T), guess.astype(np.float32))
    agreeing = np.where(planes[:, :3] @ guess > _AGREEING, support, 0)
    if agreeing.max() >= _AGREEING_SHARE * support.max():
        support = agreeing
    if support.max() < _LEAST_SUPPORT:
        return None
    up, height_m = np.split(planes[np.argmax(support)], [3])
    inliers = sample[abs(sample @ up + height_m) < _BAND_M].astype(float)
    normal = np.linalg.eigh(np.cov(inliers.T))[1][:, 0]
    normal *= np.sign(normal @ up)
    return GroundPlane(normal, float(-inliers.mean(axis=0) @ normal), float(support.max()))


@kernel
def _trial_planes(axes: Array, guess: Array) -> tuple[Array, Array]:
    """Returns planes (K, 4) through triples of nearby points (3, N), as a normal and a height, and their support (K,).

    A point on the plane counts for it. One just above counts against it, so that a cut through walls gains nothing;
    and one beneath counts double, which rules out tables.
    """
    planes, support = np.zeros((_TRIALS, 4), np.float32), np.zeros(_TRIALS)
    x, y, z = axes[0], axes[1], axes[2]
    low = np.flatnonzero(x * guess[0] + y * guess[1] + z * guess[2] < 1)
    state, corners, trial = 1, np.empty((3, 3), np.float32), 0
    for _ in range(10 * _TRIALS if len(low) >= _LEAST_SUPPORT else 0):
        count = 0
        for _ in range(40):
            state = state * 48271 % 2147483647  # The same cloud must always give the same plane.
            at = low[state % len(low)]
            corners[count] = x[at], y[at], z[at]
            gap = (x[at] - corners[0, 0]) ** 2 + (y[at] - corners[0, 1]) ** 2 + (z[at] - corners[0, 2]) ** 2
            count += gap < _NEIGHBOUR_M**2
            if count == 3:
                break
        normal = np.cross(corners[1] - corners[0], corners[2] - corners[0])
        area, lean = np.sqrt((normal * normal).sum()), (normal * guess).sum()
        if count < 3 or area < 0.3 or abs(lean) < _MOST_LEAN * area:
            continue
        normal *= np.float32(np.sign(lean) / area)
        a, b, c, height_m = normal[0], normal[1], normal[2], -(normal * corners[0]).sum()
        band_m, total = np.float32(_BAND_M), np.int32(0)
        for i in range(len(x)):  # With no branch, this runs on many points at once.
            above = (a * x[i] + b * y[i] + c * z[i] + height_m) / band_m
            total += np.int32(abs(above) < 1) - np.int32(abs(above - 4) < 1) - 2 * np.int32(above < -3)
        planes[trial] = a, b, c, height_m
        support[trial] = total if height_m > -_BAND_M else 0
        trial += 1
        if trial == _TRIALS:
            break
    return planes, support
