"""What the judge is fed: a close-up of each proposal. Training comes through here too.

A close-up is turned about the sensor until its proposal lies on the +x axis, so an object looks the same from every
bearing. It is sampled as through a fisheye lens: finely on the proposal, coarsely round it, and barely in what lies
before and behind it, which still tells an object's edge from a shadow's.
"""

import numpy as np

from subt_detection.geometry.arrays import Array, kernel
from subt_detection.geometry.sampling import ball_query, farthest_points
from subt_detection.geometry.voxels import voxelise

CLUMPS, CLUMP_POINTS = 64, 16
FOCUS_SPAN_M = (0.25, 1.0)  # The lens takes an offset d to d / (|d| + focus); the focus is half the box's diagonal.
_SURROUNDINGS_M = 0.8
_CELL, _LEAST_CLUMP_RADIUS = 0.03, 0.15  # behind the lens
_BLOCK = 256


def close_ups(points: Array, boxes: Array) -> dict[str, Array]:
    """For a level cloud (N, 3) with the sensor at its origin, and boxes (P, 7) in it.

    `subjects` are the turned boxes. `clumps` (P, CLUMPS, CLUMP_POINTS, 3) are groups of neighbouring points, from
    their subject's centre, each led by the point that it was gathered round.
    """
    axes = np.ascontiguousarray(points.T, np.float32)
    clumps = np.zeros((len(boxes), CLUMPS, CLUMP_POINTS, 3), np.float32)
    for own, box in zip(clumps, boxes.astype(np.float32), strict=True):
        focus_m = np.float32(np.clip(np.linalg.norm(box[3:6]) / 2, *FOCUS_SPAN_M))
        if len(seen := _through_lens(axes, box[:3], focus_m)):
            cells = voxelise(seen, _CELL)[1]
            centres, gaps = farthest_points(cells, CLUMPS, 0.0)
            groups = ball_query(cells, centres, max(1.2 * min(float(gaps[-1]), 1), _LEAST_CLUMP_RADIUS), CLUMP_POINTS)
            groups[:, 0] = centres
            offsets_m = cells * (focus_m / (1 - np.linalg.norm(cells, axis=1, keepdims=True)))
            own[:] = offsets_m.take(np.resize(groups, (CLUMPS, CLUMP_POINTS)), axis=0)
    return {"clumps": clumps, "subjects": rotate_boxes(boxes, -bearings(boxes)).astype(np.float32)}


def bearings(boxes: Array) -> Array:
    return np.asarray(np.arctan2(boxes[:, 1], boxes[:, 0]))


def rotate_boxes(boxes: Array, yaws: Array) -> Array:
    """Each box turned about the sensor by its own angle."""
    places = (boxes[:, 0] + 1j * boxes[:, 1]) * np.exp(1j * yaws)
    return np.column_stack([places.real, places.imag, boxes[:, 2:6], boxes[:, 6] + yaws])


@kernel
def _through_lens(axes: Array, centre: Array, focus_m: np.float32) -> Array:
    """Of the points (3, N), those near the centre, and those on the beams that pass it within the focus."""
    range_m = np.hypot(centre[0], centre[1]) + np.float32(1e-6)
    cos, sin, reach_m = centre[0] / range_m, centre[1] / range_m, focus_m + np.float32(_SURROUNDINGS_M)
    height_m, slope, spread = centre[2], centre[2] / range_m, focus_m / range_m
    seen, count, wanted = np.empty((axes.shape[1], 3), np.float32), 0, np.empty(_BLOCK, np.int32)
    for first in range(0, axes.shape[1], _BLOCK):
        xs, ys, zs = axes[0, first : first + _BLOCK], axes[1, first : first + _BLOCK], axes[2, first : first + _BLOCK]
        for i in range(len(xs)):  # With no branch, this runs on many points at once.
            ahead, y, above = xs[i] * cos + ys[i] * sin, ys[i] * cos - xs[i] * sin, zs[i] - height_m
            near = (ahead - range_m) * (ahead - range_m) + y * y + above * above < reach_m * reach_m
            above = zs[i] - slope * ahead
            wanted[i] = near | (y * y + above * above < spread * spread * ahead * abs(ahead))
        for i in range(len(xs) if wanted.sum() else 0):
            if wanted[i]:
                x, y, z = xs[i] * cos + ys[i] * sin - range_m, ys[i] * cos - xs[i] * sin, zs[i] - height_m
                shrinking = np.float32(1) / (np.sqrt(x * x + y * y + z * z) + focus_m)
                seen[count, 0], seen[count, 1], seen[count, 2] = x * shrinking, y * shrinking, z * shrinking
                count += 1
    return seen[:count]
