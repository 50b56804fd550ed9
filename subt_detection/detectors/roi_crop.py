"""This module cuts the refiner's input, a crop of the region of interest (RoI) of each proposal. Training uses it too.

A crop is rotated about the sensor until its proposal lies on the +x axis, so an object looks the same from every
bearing. It is sampled in a warped space, which takes an offset d from the proposal's centre to d / (|d| + scale). So
the sampling is fine on the proposal, coarse round it, and sparse on the beams that end before or behind it, which
still tell an object's edge from a shadow's.
"""

from dataclasses import dataclass

import numpy as np

from subt_detection.geometry.arrays import Array, kernel
from subt_detection.geometry.sampling import ball_query, farthest_points
from subt_detection.geometry.voxels import voxelise

_BLOCK = 256


@dataclass(frozen=True)
class RoiCropSpec:
    """A RoiCropSpec is the geometry of the crops that a refiner was trained on. A model's manifest holds it."""

    groups: int
    group_points: int
    min_scale_m: float  # The warp's scale is half the proposal's diagonal, within these two limits.
    max_scale_m: float
    context_m: float  # The crop reaches this far beyond the scale.
    warped_voxel: float  # Points are merged into voxels of this side, in the warped space.
    min_warped_radius: float  # A group gathers its points from at least this far, in the warped space.


def roi_crops(points: Array, boxes: Array, spec: RoiCropSpec) -> dict[str, Array]:
    """Returns the crops of boxes (P, 7) in a level cloud (N, 3) with the sensor at its origin.

    `proposals` (P, 7) are the rotated boxes. `point_groups` (P, groups, group_points, 3) are groups of neighbouring
    points, as offsets from their proposal's centre. The first point of a group is the one that it was gathered round.
    """
    axes = np.ascontiguousarray(points.T, np.float32)
    point_groups = np.zeros((len(boxes), spec.groups, spec.group_points, 3), np.float32)
    for index, box in enumerate(boxes.astype(np.float32)):
        scale_m = np.float32(np.clip(np.linalg.norm(box[3:6]) / 2, spec.min_scale_m, spec.max_scale_m))
        warped = _warp(axes, box[:3], scale_m, np.float32(spec.context_m))
        if len(warped):
            point_groups[index] = _sample_groups(warped, scale_m, spec)
    return {"point_groups": point_groups, "proposals": rotate_boxes(boxes, -bearings(boxes)).astype(np.float32)}


def bearings(boxes: Array) -> Array:
    """Returns the angle (P,) from +x at which the sensor sees each box."""
    return np.asarray(np.arctan2(boxes[:, 1], boxes[:, 0]))


def rotate_boxes(boxes: Array, yaws: Array) -> Array:
    """Returns the boxes (P, 7), each rotated about the sensor by its own angle."""
    centres = (boxes[:, 0] + 1j * boxes[:, 1]) * np.exp(1j * yaws)
    return np.column_stack([centres.real, centres.imag, boxes[:, 2:6], boxes[:, 6] + yaws])


def _sample_groups(warped: Array, scale_m: np.float32, spec: RoiCropSpec) -> Array:
    """Returns groups (groups, group_points, 3) that are spread evenly over the warped points, in metres again."""
    _, voxels = voxelise(warped, spec.warped_voxel)
    centres, gaps = farthest_points(voxels, spec.groups, 0.0)
    radius = max(1.2 * min(float(gaps[-1]), 1), spec.min_warped_radius)
    groups = ball_query(voxels, centres, radius, spec.group_points)
    groups[:, 0] = centres
    offsets_m = voxels * (scale_m / (1 - np.linalg.norm(voxels, axis=1, keepdims=True)))
    return np.asarray(offsets_m.take(np.resize(groups, (spec.groups, spec.group_points)), axis=0))


@kernel
def _warp(axes: Array, centre: Array, scale_m: np.float32, context_m: np.float32) -> Array:
    """Returns, warped, those of the points (3, N) near the centre or on beams that pass it within the scale."""
    range_m = np.hypot(centre[0], centre[1]) + np.float32(1e-6)
    cos, sin = centre[0] / range_m, centre[1] / range_m
    reach_m, height_m = scale_m + context_m, centre[2]
    slope, half_angle = height_m / range_m, scale_m / range_m
    warped, count = np.empty((axes.shape[1], 3), np.float32), 0
    selected = np.empty(_BLOCK, np.int32)
    for first in range(0, axes.shape[1], _BLOCK):
        xs, ys, zs = axes[0, first : first + _BLOCK], axes[1, first : first + _BLOCK], axes[2, first : first + _BLOCK]
        for i in range(len(xs)):  # With no branch, this runs on many points at once.
            ahead, y, above = xs[i] * cos + ys[i] * sin, ys[i] * cos - xs[i] * sin, zs[i] - height_m
            near = (ahead - range_m) * (ahead - range_m) + y * y + above * above < reach_m * reach_m
            above = zs[i] - slope * ahead
            selected[i] = near | (y * y + above * above < half_angle * half_angle * ahead * abs(ahead))
        for i in range(len(xs) if selected.sum() else 0):
            if selected[i]:
                x, y, z = xs[i] * cos + ys[i] * sin - range_m, ys[i] * cos - xs[i] * sin, zs[i] - height_m
                factor = np.float32(1) / (np.sqrt(x * x + y * y + z * z) + scale_m)
                warped[count, 0], warped[count, 1], warped[count, 2] = x * factor, y * factor, z * factor
                count += 1
    return warped[:count]
