"""An observation is a window as the tracker needs it: when and whence it was taken, and what it had in view."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from subt_detection.frontend.window import Window
from subt_detection.geometry.arrays import Array
from subt_detection.geometry.boxes import transform_box
from subt_detection.geometry.points import rotate_points
from subt_detection.geometry.poses import transform_points
from subt_detection.geometry.visibility import points_near, visibility
from subt_detection.settings import Sensor, Settings

_CAMERA_SIGHTING_S = 0.4  # Frames closer in time show the same, and are one sighting, as a LiDAR's window is.

Span = tuple[float, float]  # the stamps of a window's first and last sweep


@dataclass(frozen=True)
class Observation:
    """An Observation is one window, in the frame of the finds."""

    sensor: Sensor
    span: Span
    sensor_position: Array  # (3,)
    map_from_odom: Array  # (4, 4)
    visibility: Callable[[Array], float]  # of a box; 0 beyond the crop
    points_near: Callable[[Array], Array]  # (N, 3), from a box's centre

    @classmethod
    def of(cls, window: Window, map_from_odom: Array, settings: Settings) -> "Observation":
        odom_from_map, origin = np.linalg.inv(map_from_odom), window.newest.sensor_position
        newest_of_each = {sweep.poses.sensor_frame: sweep for sweep in window.sweeps if sweep.poses}.values()
        stamps_s = [sweep.stamp_s for sweep in window.sweeps]
        span = min(stamps_s) - _CAMERA_SIGHTING_S * (window.sensor == "rgbd"), max(stamps_s)

        def seen_from(position: Array, box: Array) -> Array:
            return transform_box(box, odom_from_map) - [*position, 0, 0, 0, 0]

        def visibility_of(box: Array) -> float:
            x, y, z, *size, _ = seen_from(origin, box)
            in_range = np.hypot(x, y) + max(size[:2]) / 2 < settings.of(window.sensor).max_range_m
            if not (in_range and settings.min_height_m < z - size[2] / 2 < settings.max_height_m - size[2]):
                return 0.0
            return max(visibility(sweep.points, seen_from(sweep.sensor_position, box)) for sweep in newest_of_each)

        def points_of(box: Array) -> Array:
            return rotate_points(points_near(window.points, seen_from(origin, box)), map_from_odom[:3, :3].copy())

        position = transform_points(origin, map_from_odom)
        return cls(window.sensor, span, position, map_from_odom, visibility_of, points_of)
