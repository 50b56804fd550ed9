"""This module tells a restart of the odometry from a loop closure that happens to end at the origin."""

import numpy as np

from subt_detection.frontend.pose_selector import PoseSelector
from subt_detection.frontend.window import Window
from subt_detection.geometry.arrays import Array
from subt_detection.geometry.points import even_sample
from subt_detection.geometry.pose_buffer import OriginJump, PoseError
from subt_detection.geometry.poses import gap_between, transform_points
from subt_detection.tracking.keyframes import CEILING_M, Keyframes

_LEAST_SHIFT_M, _LEAST_TURN_RAD = 0.7, 0.5
_MOUNT_M = 3.5  # No sensor is farther from its robot's origin.
_DRIFT_SHARE = 0.3  # of the distance driven: a loop closure corrects no more
_KNOWN_SHARE, _CLEARLY_MORE = 0.85, 0.05  # of a window's points, that lie on the map


def new_from_old_odom(jump: OriginJump, poses: PoseSelector, sensor_frame: str, last_pose: Array) -> Array | None:
    """Returns the old odometry frame's pose (4, 4) in the new, by the robot's last pose; or None if they are one.

    `last_pose` is the sensor's at the last window, which stands in where the jump has no start.
    """
    try:
        after = poses.lookup(sensor_frame, np.array([jump.after_s]), hold=True)[0]
        before = last_pose if jump.before_s is None else poses.lookup(sensor_frame, np.array([jump.before_s]))[0]
    except PoseError:
        return None
    shift_m, turn_rad = gap_between(before, after)
    if np.linalg.norm(after[:3, 3]) > _MOUNT_M or (shift_m < _LEAST_SHIFT_M and turn_rad < _LEAST_TURN_RAD):
        return None
    return after @ np.linalg.inv(before)


def is_back_at_start(window: Window, new_from_old: Array, keyframes: Keyframes, driven_m: float) -> bool:
    """Returns whether the window shows what the map has at the origin, so that the robot truly is there."""
    if not len(low := window.points[window.points[:, 2] < CEILING_M]):
        return False
    points = even_sample(low, 500) @ window.levelling + window.newest.sensor_position
    at_origin = keyframes.overlap(points)
    at_last_pose = keyframes.overlap(transform_points(points, np.linalg.inv(new_from_old)))
    may_be_drift = np.linalg.norm(new_from_old[:3, 3]) < _DRIFT_SHARE * driven_m
    return bool(at_origin > _KNOWN_SHARE and (may_be_drift or at_origin > at_last_pose + _CLEARLY_MORE))
