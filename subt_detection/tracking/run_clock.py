"""A run's clock is its stamps, but goes on where the robot's clock is set back, as by NTP or a GPS fix.

A bag that loops is no such step. It shows the same moments again, and they must not count twice.
"""

import math
from dataclasses import dataclass

import numpy as np

from subt_detection.formats.pointcloud2 import Sweep
from subt_detection.frontend.window import Window
from subt_detection.geometry.arrays import Array

_STEP_S = 0.25
_SENSOR_LAG_S = 5.0  # The first window of a topic may be this much older than another's last.
_SAME_PLACE_M = 2.0
_OTHER_RUN_S = 600.0  # No bag starts again this long before the run's first window.
_REMEMBERED_WINDOWS, _MOST_SWEEPS = 50, 1000  # A bag loops to its start, so only a clock's first sweeps are kept.


@dataclass
class _TopicClock:
    """A _TopicClock is the state at a topic's last window."""

    offset_s: float
    time_s: float
    position: Array
    windows: int = 0  # since its stamps last went back


class RunClock:
    """A RunClock gives each window its time. Each topic has its own offset, as each shows the step in its own turn."""

    def __init__(self, offset_s: float = 0.0) -> None:
        self.offset_s = offset_s  # what is added to a stamp, at the last window
        self._stepped_at_s = -math.inf  # the first stamp after the last step
        self._topics: dict[str, _TopicClock] = {}
        self._offsets_s: dict[tuple[int, bytes], float] = {}  # of the remembered sweeps

    def advance(self, window: Window, run_span_s: tuple[float, float], last_position: Array) -> float:
        """Takes a window, and returns by how much the robot's clock was set back before it, or 0.

        A topic's first window is compared with the run so far: its span of time, and where the robot last was.
        """
        stamp_s, position, step_s = window.newest.stamp_s, window.newest.sensor_position, 0.0
        first = _TopicClock(self.offset_s, run_span_s[1] - _SENSOR_LAG_S, last_position)
        clock = self._topics.setdefault(window.topic, first)
        if stamp_s + clock.offset_s < clock.time_s - _STEP_S:
            is_continuous = math.dist(position, clock.position) < _SAME_PLACE_M
            clock.windows = 0
            if (known_s := self._offsets_s.get(_fingerprint(window.newest.sweep))) is not None:
                clock.offset_s = known_s
            elif is_continuous or stamp_s + clock.offset_s < run_span_s[0] - _OTHER_RUN_S:
                last_s = run_span_s[1] if clock is first else clock.time_s
                step_s = last_s - clock.offset_s - stamp_s
                clock.offset_s += step_s + _STEP_S
                self._stepped_at_s = stamp_s
        if clock.windows < _REMEMBERED_WINDOWS:
            self._offsets_s |= {_fingerprint(one.sweep): clock.offset_s for one in window.sweeps}
            self._offsets_s = dict(list(self._offsets_s.items())[-_MOST_SWEEPS:])
        clock.time_s, clock.position, clock.windows = stamp_s + clock.offset_s, position, clock.windows + 1
        self.offset_s = clock.offset_s
        return step_s

    def times_s(self, stamps_s: Array, now_s: float) -> Array:
        """Returns the times of stamps up to the run's time `now_s`, some of which may be from before the last step."""
        is_since_step = (stamps_s >= self._stepped_at_s) & (stamps_s + self.offset_s < now_s + _SENSOR_LAG_S)
        return np.where(is_since_step, stamps_s + self.offset_s, stamps_s)


def _fingerprint(sweep: Sweep) -> tuple[int, bytes]:
    return sweep.stamp_ns, sweep.points[:8].tobytes()
