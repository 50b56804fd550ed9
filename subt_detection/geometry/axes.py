"""This module holds the conventions of axes, and the rotations that level a cloud."""

import numpy as np
from scipy.spatial.transform import Rotation

from subt_detection.geometry.arrays import Array

UP = np.array([0.0, 0, 1])
OPTICAL_TO_BODY = np.array([[0.0, 0, 1], [-1, 0, 0], [0, -1, 0]])
_LEVEL = np.cos(np.radians(8))  # The models have learned ground that leans this much.


def to_body_axes(points: Array) -> Array:
    """Returns the rotation (3, 3) to x forward and z up, from optical axes or from body axes, which ZED's clouds have.

    A camera sees only what is ahead, so forward is the axis along which its points (N, 3) are positive.
    """
    ahead = (points[:: len(points) // 1000 + 1] > 0).sum(axis=0)
    return OPTICAL_TO_BODY if ahead[2] >= ahead[0] else np.eye(3)


def is_level(up: Array) -> bool:
    return bool(up[2] >= _LEVEL)


def levelling_of(up: Array) -> Array:
    """Returns a rotation (3, 3) into axes whose z is `up` (3,). It is the identity if that is near enough to z."""
    return np.eye(3) if is_level(up) else rotation_onto(up, UP)


def rotation_onto(source: Array, target: Array) -> Array:
    """Returns the least rotation (3, 3) that turns one direction onto another. Opposite ones must not be along x."""
    axis = np.cross(source, target)
    length = np.linalg.norm(axis)
    axis = axis / length if length > 1e-9 else np.array([1.0, 0, 0])
    return Rotation.from_rotvec(angle_between(source, target) * axis).as_matrix()


def angle_between(first: Array, second: Array) -> float:
    """Returns the angle between two directions (3,), in radians."""
    cosine = first @ second / (np.linalg.norm(first) * np.linalg.norm(second))
    return float(np.arccos(min(max(cosine, -1), 1)))
