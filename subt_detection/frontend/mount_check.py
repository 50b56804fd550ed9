"""This module tells when TF has a sensor's roll or pitch wrong, from how the ground behaves as the robot moves.

Ground that leans against the robot may be a slope ahead, or `base_frame` itself may lean. But true ground stays where
it is in the world. If it travels with the robot instead, and would stay put were the sensor turned, the mount is wrong.
"""

from dataclasses import dataclass

import numpy as np

from subt_detection.geometry.arrays import Array
from subt_detection.geometry.axes import UP, angle_between, rotation_onto
from subt_detection.geometry.plane_search import GroundPlane
from subt_detection.settings import Sensor

_LEAST_ERROR_DEG = {"lidar": 6, "rgbd": 14}  # A camera sees only the ground ahead, which may roll on for metres.
_STEADY_RAD = np.radians(3)
_DRIFT_M, _DRIFT_RAD = 0.25, np.radians(8)  # of the ground in the world: more is no noise
_EXPLAINED_SHARE = 0.3  # of that drift may remain, once the sensor is turned


@dataclass(frozen=True)
class MountError:
    """A MountError is a rotation that a sensor's points have lacked."""

    rotation: Array  # (3, 3), in the world frame's axes, as the robot stood when the error began
    base_rotation: Array  # (3, 3): the same in the base frame's axes
    lasted_s: float

    @property
    def angle_deg(self) -> float:
        return float(np.degrees(angle_between(self.base_rotation[2], UP)))


@dataclass(frozen=True)
class _Sample:
    """A _Sample is the ground as one window showed it."""

    ground: GroundPlane
    stamp_s: float
    sensor_position: Array
    base: Array  # (3, 3): the base frame's rotation in the world frame

    @property
    def up_in_base(self) -> Array:
        return self.ground.up @ self.base


class MountCheck:
    """A MountCheck watches one sensor."""

    def __init__(self, sensor: Sensor) -> None:
        self._least_error_rad = np.radians(_LEAST_ERROR_DEG[sensor])
        self._first: _Sample | None = None  # since which the ground has leaned the same way against the robot

    def observe(self, ground: GroundPlane, stamp_s: float, sensor_position: Array, base: Array) -> MountError | None:
        """Takes the ground of a window, and returns the mount's error once that is evident."""
        now, first = _Sample(ground, stamp_s, sensor_position, base), self._first
        if first is None or angle_between(now.up_in_base, first.up_in_base) > _STEADY_RAD:
            self._first = now
            return None
        if angle_between(now.up_in_base, UP) < self._least_error_rad:
            return None
        as_is, turned = _drift(first, now, first.ground.up, ground.up), _drift(first, now, first.base[:, 2], base[:, 2])
        if as_is < 1 or turned > _EXPLAINED_SHARE * as_is:
            return None
        self._first, in_base = None, rotation_onto(now.up_in_base + first.up_in_base, UP)
        return MountError(first.base @ in_base @ first.base.T, in_base, stamp_s - first.stamp_s)


def _drift(first: _Sample, last: _Sample, first_up: Array, last_up: Array) -> float:
    """Returns how far the ground has moved in the world if these were its normals, where 1 is beyond noise."""
    climbed_m = (last.sensor_position - first.sensor_position) @ first_up
    drift_m = abs(climbed_m - (last.ground.sensor_height_m - first.ground.sensor_height_m))
    return float(max(drift_m / _DRIFT_M, angle_between(first_up, last_up) / _DRIFT_RAD))
