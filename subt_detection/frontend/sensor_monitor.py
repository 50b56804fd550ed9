"""This module watches one topic's sweeps, and says what is wrong with its sensor."""

from collections import deque

from subt_detection.frontend.deskew import DeskewedSweep
from subt_detection.frontend.setup_checks import setup_warning
from subt_detection.frontend.sweep_queue import QueuedSweep
from subt_detection.geometry.pose_buffer import PoseBuffer
from subt_detection.settings import Sensor

_FROZEN_SWEEPS = 3
_SWEEPS_PER_CHECK = 10


class SensorMonitor:
    """A SensorMonitor holds the current warnings about one sensor."""

    def __init__(self, sensor: Sensor, tf: PoseBuffer) -> None:
        self.sensor = sensor
        self._tf = tf
        self._stamps_ns: deque[int] = deque(maxlen=_FROZEN_SWEEPS)
        self._deskewed_sweeps = 0
        self._no_poses = ""
        self._setup_warnings: tuple[str, ...] = ()

    def observe(self, queued: QueuedSweep, deskewed: DeskewedSweep | None) -> None:
        """Takes each of the topic's sweeps, with its de-skewed form unless it was dropped."""
        if queued.dropped != "malformed":
            self._stamps_ns.append(queued.sweep.stamp_ns)
        if deskewed is None:
            return
        self._no_poses = queued.problem
        if self._deskewed_sweeps % _SWEEPS_PER_CHECK == 0:
            parents = self._tf.second_parent(queued.poses.sensor_frame, deskewed.stamp_s) if queued.poses else ""
            self._setup_warnings = setup_warning(deskewed, self.sensor), parents
        self._deskewed_sweeps += 1

    def warnings(self) -> list[str]:
        is_frozen = len(self._stamps_ns) == _FROZEN_SWEEPS and len(set(self._stamps_ns)) == 1
        clock = f"the sensor's clock is frozen at {self._stamps_ns[0] / 1e9:.3f} s" if is_frozen else ""
        return [text for text in (clock, self._no_poses, *self._setup_warnings) if text]
