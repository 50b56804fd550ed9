"""This module measures how much rotated boxes overlap."""

import numpy as np

from subt_detection.geometry.arrays import Array, kernel
from subt_detection.geometry.boxes import footprint


def iou(first: Array, second: Array) -> Array:
    """Returns the intersection over union (N, M), by volume, of boxes (N, 7) and (M, 7)."""
    shared = shared_volumes(first, second)
    return shared / (_volumes(first)[:, None] + _volumes(second) - shared)


def containment(first: Array, second: Array) -> Array:
    """Returns the share (N, M) of the smaller box of each pair that lies in the other."""
    return shared_volumes(first, second) / np.minimum(_volumes(first)[:, None], _volumes(second))


def nms(boxes: Array, scores: Array, classes: Array, max_iou: float, max_containment: float) -> list[int]:
    """Returns the indices, best first, of the boxes that no better box overlaps by more than the limits.

    Containment counts within a class only: a backpack may well lie inside a survivor's box.
    """
    nested = (containment(boxes, boxes) > max_containment) & (classes[:, None] == classes)
    clashes = (iou(boxes, boxes) > max_iou) | nested
    kept: list[int] = []
    for index in np.argsort(-scores, kind="stable"):
        if not clashes[index, kept].any():
            kept.append(int(index))
    return kept


def shared_volumes(first: Array, second: Array) -> Array:
    """Returns the volume (N, M) that each pair of boxes has in common."""
    return _shared_volumes(np.ascontiguousarray(first, np.float64), np.ascontiguousarray(second, np.float64))


def _volumes(boxes: Array) -> Array:
    return np.asarray(boxes[:, 3:6].prod(axis=1, dtype=np.float64))


@kernel
def _shared_volumes(first: Array, second: Array) -> Array:
    volumes = np.zeros((len(first), len(second)))
    for i in range(len(first)):
        for j in range(len(second)):
            a, b = first[i], second[j]
            height = min(a[2] + a[5] / 2, b[2] + b[5] / 2) - max(a[2] - a[5] / 2, b[2] - b[5] / 2)
            if height > 0 and 2 * np.hypot(a[0] - b[0], a[1] - b[1]) < np.hypot(a[3], a[4]) + np.hypot(b[3], b[4]):
                volumes[i, j] = height * _shared_area(a, b)
    return volumes


@kernel
def _shared_area(a: Array, b: Array) -> float:
    """Returns the area of b's footprint within a's. It clips in a's frame, so precision is the same anywhere."""
    cos, sin = np.cos(a[6]), np.sin(a[6])
    dx, dy = b[0] - a[0], b[1] - a[1]
    polygon = footprint(np.array([dx * cos + dy * sin, dy * cos - dx * sin, 0.0, b[3], b[4], 0.0, b[6] - a[6]]))
    for side in range(4):
        polygon = _clipped(polygon, side // 2, 1.0 - 2.0 * (side % 2), a[3 + side // 2] / 2)
    area = 0.0
    for i in range(len(polygon)):
        area += polygon[i - 1, 0] * polygon[i, 1] - polygon[i, 0] * polygon[i - 1, 1]
    return abs(area) / 2


@kernel
def _clipped(polygon: Array, axis: int, sign: float, limit: float) -> Array:
    """Returns the part of a convex polygon where sign * coordinate <= limit."""
    result, count = np.empty((2 * len(polygon), 2)), 0
    for i in range(len(polygon)):
        before, now = limit - sign * polygon[i - 1, axis], limit - sign * polygon[i, axis]
        if (before < 0) != (now < 0):
            for k in range(2):
                result[count, k] = polygon[i - 1, k] + (polygon[i, k] - polygon[i - 1, k]) * before / (before - now)
            count += 1
        if now >= 0:
            result[count, 0], result[count, 1] = polygon[i, 0], polygon[i, 1]
            count += 1
    return result[:count]
