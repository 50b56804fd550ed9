"""This module estimates how well a find's pose is known."""

import numpy as np

from subt_detection.geometry.arrays import Array
from subt_detection.tracking.find import Find

# All viewpoints share the model's guess at the hidden side of an object, so no number of them averages these out.
_SHARED_M, _SHARED_OF_SIZE = 0.02, 0.06
_SHARED_TILT_RAD, _SHARED_YAW_RAD = 0.05, 0.15
_ANY_YAW_RAD = np.pi / 12**0.5  # A round or square footprint has no long side.
_CARRIED_M = 0.5  # for what the robot drove while its odometry restarted


def pose_covariance(find: Find) -> Array:
    """Returns the covariance (6, 6) of position, roll, pitch and yaw in the find's frame, without that frame's drift.

    It is the scatter of the viewpoints about the find, plus the error that they share.
    """
    viewpoints = find.own_viewpoints
    weights = np.array([one.weight * one.score**2 + 1e-9 for one in viewpoints])
    weights /= weights.sum()
    offsets_m = np.array([one.centre - find.centre for one in viewpoints])
    shared_m = find.rotation * (_SHARED_M + _SHARED_OF_SIZE * find.box[3:6])  # along each of the box's axes
    covariance = np.zeros((6, 6))
    covariance[:3, :3] = offsets_m.T * weights @ offsets_m + shared_m @ shared_m.T
    covariance[:2, :2] += find.is_carried * _CARRIED_M**2 * np.eye(2)

    long_sides_rad = np.array([_long_side_rad(one.box_in(find.tilt)) for one in viewpoints])
    turns_rad = (long_sides_rad - _long_side_rad(find.box) + np.pi / 2) % np.pi - np.pi / 2
    squareness = find.box[3:5].min() / find.box[3:5].max()
    yaw_variance = weights @ turns_rad**2 + _SHARED_YAW_RAD**2 + (squareness**4 * _ANY_YAW_RAD) ** 2
    covariance[3:, 3:] = find.tilt @ np.diag([_SHARED_TILT_RAD**2, _SHARED_TILT_RAD**2, yaw_variance]) @ find.tilt.T
    return (covariance + covariance.T) / 2


def _long_side_rad(box: Array) -> float:
    return float(box[6] + np.pi / 2 * (box[4] > box[3]))
