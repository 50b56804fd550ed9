"""This module keeps a monitor for each of a run's sensors."""

import math
from collections.abc import Callable, Iterable

from subt_detection.formats.pointcloud2 import Sweep
from subt_detection.frontend.checks.spells import BlindSpell
from subt_detection.frontend.pose_selector import PoseSelector
from subt_detection.frontend.sensor_monitor import FindsFrame, SensorMonitor
from subt_detection.settings import Sensor


class SensorMonitors:
    """SensorMonitors holds each topic's monitor, and tells them all how time passes, as a dead sensor sends nothing."""

    def __init__(self, poses: PoseSelector, finds_frame: FindsFrame, report: Callable[[BlindSpell], None]) -> None:
        self._poses = poses
        self._finds_frame = finds_frame
        self._report = report
        self._monitors: dict[str, SensorMonitor] = {}
        self._started_s = math.inf
        self._now_s = -math.inf

    def __getitem__(self, topic: str) -> SensorMonitor:
        return self._monitors[topic]

    def of(self, topic: str, sensor: Sensor) -> SensorMonitor:
        """Returns the topic's monitor, which is made at the first call."""
        if topic not in self._monitors:
            self._monitors[topic] = SensorMonitor(
                topic, sensor, self._poses, self._finds_frame, self._report, self._started_s
            )
        return self._monitors[topic]

    def heard(self, topic: str, sweep: Sweep, now_s: float) -> None:
        self._monitors[topic].heard(sweep, now_s)

    def warnings(self, topic: str, merged: Iterable[str]) -> list[str]:
        """Returns what is wrong with the set-up of a window's sensors: the topic's, and those merged with it."""
        return self._of_window(SensorMonitor.warnings, topic, merged)

    def blind_warnings(self, topic: str, merged: Iterable[str]) -> list[str]:
        """Returns what keeps those sensors from seeing now."""
        return self._of_window(SensorMonitor.blind_warnings, topic, merged)

    def are_sound(self, topic: str, merged: Iterable[str]) -> bool:
        """Returns whether those sensors' returns may be taken to show what was searched."""
        return all(self[one].is_sound() for one in (topic, *merged))

    def tick(self, now_s: float) -> None:
        """Takes the time of the pipeline's steady clock. An infinite one ends the run."""
        if now_s == math.inf:
            for monitor in self._monitors.values():
                monitor.finish(self._now_s)
        else:
            self._started_s, self._now_s = min(self._started_s, now_s), now_s
            for monitor in self._monitors.values():
                monitor.tick(now_s)

    def _of_window(self, texts: Callable[[SensorMonitor], list[str]], topic: str, merged: Iterable[str]) -> list[str]:
        return texts(self[topic]) + [f"{other}: {text}" for other in merged for text in texts(self[other])]
