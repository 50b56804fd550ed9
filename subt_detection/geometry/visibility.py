"""What a sensor saw of a box."""

from itertools import product

import numpy as np

from subt_detection.geometry.arrays import Array, kernel
from subt_detection.geometry.boxes import inside, rotate_z
from subt_detection.geometry.points import thinned

_PLACES = np.array(list(product((-1 / 3, 0, 1 / 3), repeat=3)))
_BESIDE_RAD = np.radians(1.5)  # A VLP-16's beams are two degrees apart.
_SLACK_M = 0.15
_CONTEXT_M = 0.6
_OWN_POINTS, _CONTEXT_POINTS = 1500, 1000


def points_near(points: Array, box: Array) -> Array:
    """A sample (N, 3) of those in the box and near it, from its centre."""
    near = points[inside(points, box, _CONTEXT_M)]
    own = inside(near, box, 0.05)
    sample = np.concatenate(
        [thinned(near[own], _OWN_POINTS), thinned(near[~own], min(_CONTEXT_POINTS, 2 * own.sum() + 1))]
    )
    return np.asarray(sample - box[:3], np.float32)


def visibility(points: Array, box: Array) -> float:
    """Of 27 places in the box, those towards which a beam got at least as far as the box.

    The sensor is at the origin of both. What is hidden, or in a blind zone, or gave no return, is not in view.
    """
    places = rotate_z(_PLACES * box[3:6], box[6]) + box[:3]
    range_m, radius_m = float(np.linalg.norm(box[:3])), float(np.linalg.norm(box[3:6])) / 2
    if range_m <= radius_m:
        return 0.0
    directions = places / np.linalg.norm(places, axis=1, keepdims=True)
    cone = np.cos(np.arcsin(radius_m / range_m) + _BESIDE_RAD)
    nearest_m = np.linalg.norm(places, axis=1).min() - _SLACK_M - max(box[3:5]) / 6
    return float(_aimed_at(points, directions, box[:3] / range_m, cone, nearest_m).mean())


@kernel
def _aimed_at(points: Array, directions: Array, axis: Array, cone: float, nearest_m: float) -> Array:
    """`cone` is the cosine of the widest angle from `axis` that a beam of interest can have."""
    seen, beside = np.zeros(len(directions), np.bool_), np.cos(_BESIDE_RAD)
    for i in range(len(points)):
        x, y, z = points[i, 0], points[i, 1], points[i, 2]
        range_m = np.sqrt(x * x + y * y + z * z)
        if range_m >= nearest_m and x * axis[0] + y * axis[1] + z * axis[2] >= cone * range_m:
            for j in range(len(directions)):
                seen[j] |= x * directions[j, 0] + y * directions[j, 1] + z * directions[j, 2] >= beside * range_m
    return seen
