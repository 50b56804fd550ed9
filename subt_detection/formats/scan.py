"""This module holds what a cloud file says, and works out from it where the sensor was."""

from dataclasses import dataclass, field

import numpy as np
from scipy.spatial import cKDTree

from subt_detection.geometry.arrays import Array
from subt_detection.geometry.points import even_sample, returns
from subt_detection.geometry.poses import transform_points
from subt_detection.settings import Sensor

_OPTICAL_TO_OPENGL = np.diag([1.0, -1, -1])  # y up and z backwards
_PATTERN_POINTS, _PATTERN_QUERIES = 60_000, 3000
_MIN_POINTS = 100
_CLEAR_RATIO, _FAR_RATIO = 0.65, 10
_REGULAR_SPREAD = 0.3  # Beams on a grid stay below this, and directions at random give 0.5.


@dataclass(frozen=True)
class Scan:
    """A Scan holds the content of a cloud file."""

    points: Array  # (N, 3), in the file's coordinates, missing returns too
    viewpoint: Array = field(default_factory=lambda: np.eye(4))  # (4, 4): the sensor's pose, as the file states it
    sensor: Sensor | None = None  # if the file tells

    def sensor_position(self) -> Array:
        """Returns the viewpoint's position, or zero if the points show that the sensor was there.

        Some tools store the sensor's pose as the viewpoint, and leave the points in the sensor's frame.
        """
        stated = self.viewpoint[:3, 3]
        return np.zeros(3) if stated.any() and _is_seen_from_zero(returns(self.points), stated) else stated

    def sensor_pose(self, sensor: Sensor) -> Array:
        """Returns the pose (4, 4) of a frame at the sensor: with z up for a LiDAR, and a camera's own axes."""
        pose = np.eye(4)
        pose[:3, 3] = position = self.sensor_position()
        if sensor == "rgbd":
            # A camera sees only what is ahead, along its z or its x.
            points, stated = even_sample(returns(self.points), _PATTERN_QUERIES) - position, self.viewpoint[:3, :3]
            rotations = [stated, np.eye(3)] if position.any() else [np.eye(3), stated]
            ahead = (one for one in [*rotations, _OPTICAL_TO_OPENGL] if (points @ one[:, ::2] > 0).all(axis=0).any())
            pose[:3, :3] = next(ahead, rotations[0])
        return pose

    def seen_from(self, pose: Array) -> Array:
        """Returns the measured points in the frame of that pose, as float32."""
        points = returns(self.points)
        if not np.array_equal(pose, np.eye(4)):
            points = transform_points(points, np.linalg.inv(pose))
        return np.ascontiguousarray(points, np.float32)


def _is_seen_from_zero(points: Array, viewpoint: Array) -> bool:
    """Returns whether zero is clearly a likelier place for the sensor than the viewpoint's position.

    From the sensor, the points' directions are evenly spaced. Failing that, the points crowd round it.
    """
    if len(points) < _MIN_POINTS:
        return False
    sample = even_sample(points, _PATTERN_POINTS)
    zero_m, viewpoint_m = (np.median(np.linalg.norm(sample - place, axis=1)) for place in (0, viewpoint))
    if max(zero_m, viewpoint_m) > _FAR_RATIO * min(zero_m, viewpoint_m):  # From afar, all directions are one.
        return bool(zero_m < viewpoint_m)
    start = max(len(points) - _PATTERN_POINTS, 0) // 2
    run = points[start : start + _PATTERN_POINTS].astype(float)
    from_zero, from_viewpoint = _direction_spread(run), _direction_spread(run - viewpoint)
    if min(from_zero, from_viewpoint) < min(_REGULAR_SPREAD, _CLEAR_RATIO * max(from_zero, from_viewpoint)):
        return from_zero < from_viewpoint
    return bool(zero_m < 0.9 * viewpoint_m)


def _direction_spread(points: Array) -> float:
    """Returns the mean deviation of the logarithm of the angle from each point to its nearest neighbour."""
    directions = points / np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-9)
    directions = np.unique(directions.round(5), axis=0)  # A beam's second return has the direction of its first.
    angles = cKDTree(directions).query(even_sample(directions, _PATTERN_QUERIES), k=[2])[0]
    logs = np.log(np.minimum(angles, np.pi))
    return float(abs(logs - np.median(logs)).mean())
