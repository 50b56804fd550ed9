"""A window is the sweeps that a detector sees together, joined and cropped."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from subt_detection.detectors.detection import Detection
from subt_detection.frontend.deskew import DeskewedSweep
from subt_detection.geometry.arrays import Array
from subt_detection.geometry.points import rotate_points, within_cylinder
from subt_detection.settings import Sensor, Settings


@dataclass(frozen=True)
class Window:
    """A Window holds one camera frame, or the last sweeps of all LiDARs."""

    topic: str  # empty for a cloud that stands alone
    sensor: Sensor
    sweeps: Sequence[DeskewedSweep]  # the topic's own newest comes last
    points: Array  # (N, 3), from the newest sweep's sensor position, as the detector takes them
    merged: tuple[str, ...] = ()  # the other LiDARs' topics
    skipped: int = 0  # windows before it that were due, and were passed over for lack of time
    jumped: bool = False  # whether the odometry has, since the last window

    @classmethod
    def of(cls, topic: str, sensor: Sensor, sweeps: Sequence[DeskewedSweep], settings: Settings) -> "Window":
        """Returns the sweeps joined, and cropped round the last one's sensor."""
        crop_m = settings.of(sensor).max_range_m, settings.min_height_m, settings.max_height_m
        origin = sweeps[-1].sensor_position
        parts = [within_cylinder(sweep.points, sweep.sensor_position - origin, *crop_m) for sweep in sweeps]
        return cls(topic, sensor, sweeps, np.concatenate(parts))

    @property
    def newest(self) -> DeskewedSweep:
        return self.sweeps[-1]

    @property
    def is_level(self) -> bool:
        """Returns whether z is up in the points. It is unknown for a camera without poses."""
        return self.newest.camera_axes is None

    def frame_points(self) -> Array:
        """Returns the points (N, 3), from the sensor, along the axes of the window's frame."""
        axes = self.newest.camera_axes
        return self.points if axes is None else rotate_points(self.points, axes.T.copy())

    def in_frame(self, detection: Detection) -> Detection:
        """Returns a detection among the points as one in the window's frame."""
        if (axes := self.newest.camera_axes) is not None:
            return replace(detection, tilt=axes.T @ detection.tilt)
        upright = detection.upright()
        return replace(upright, box=upright.box + np.r_[self.newest.sensor_position, 0, 0, 0, 0])
