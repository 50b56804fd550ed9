"""This module tells when a sensor's clouds stop, come too seldom, repeat themselves, or have a wrong clock."""

import math
from collections import deque
from statistics import median

import numpy as np

from subt_detection.frontend.checks.spells import Fault
from subt_detection.geometry.arrays import Array
from subt_detection.geometry.points import even_sample
from subt_detection.geometry.pose_buffer import OTHER_CLOCK_S, duration_text
from subt_detection.geometry.poses import gap_between

SILENCE_S = 3.0  # A recorder or a network may hold clouds back for less.
_GAP_PERIODS, _LEAST_GAP_S = 2.4, 0.24  # A camera that slows from 30 Hz to 5 in the dark still sees enough.
_STEPS_KEPT, _LEAST_STEPS = 9, 3
_LEAST_TURN_S = 0.04  # Points whose times span this much are a whole turn of a LiDAR.
_FINGERPRINT_POINTS = 64
_STILL_M = _STILL_RAD = 0.02
_MOVED_M, _MOVED_RAD = 0.2, 0.1


class RateCheck:
    """A RateCheck finds the gaps between one sensor's clouds. Times named `now_s` are of a steady clock."""

    def __init__(self) -> None:
        self.heard_s: float | None = None
        self.stamp_s = 0.0  # of the last cloud
        self._period_s = math.inf  # the shortest that it has kept up
        self._steps_s: deque[float] = deque(maxlen=_STEPS_KEPT)
        self._clouds_since_gap = _STEPS_KEPT

    @property
    def least_gap_s(self) -> float:
        """Returns the shortest time without a cloud that is a gap."""
        return max(_GAP_PERIODS * self._period_s, _LEAST_GAP_S) if self._period_s < math.inf else SILENCE_S

    def gap_before(self, stamp_s: float, span_s: float, now_s: float) -> Fault | None:
        """Takes each cloud, whose points' times span `span_s`, and returns the gap before it, if there was one."""
        step_s, waited_s = stamp_s - self.stamp_s, now_s - (now_s if self.heard_s is None else self.heard_s)
        is_first, self.heard_s, self.stamp_s = self.heard_s is None, now_s, stamp_s
        if span_s >= _LEAST_TURN_S:
            self._period_s = min(self._period_s, span_s)
        if is_first or step_s == 0:
            return None
        if not 0 < step_s < 4 * waited_s + self.least_gap_s:  # The sensor's clock has stepped, or a bag has looped.
            step_s = waited_s if waited_s >= SILENCE_S else 0.0
        is_gap, usual_s = step_s >= self.least_gap_s, self._period_s
        if step_s:
            self._steps_s.append(step_s)
        if len(self._steps_s) >= _LEAST_STEPS:
            self._period_s = min(self._period_s, median(self._steps_s))
        self._clouds_since_gap += 1
        if not is_gap:
            return None
        text = "interrupted: no cloud came"
        if is_slow := self._clouds_since_gap < _STEPS_KEPT and usual_s < math.inf:
            rate_hz = self._clouds_since_gap / sum(list(self._steps_s)[-self._clouds_since_gap :] or [step_s])
            text = f"interrupted again and again: clouds came at {rate_hz:.1f} Hz instead of {1 / usual_s:.0f} Hz"
        self._clouds_since_gap = 0
        return Fault("interruption", text, stamp_s - step_s, step_s * (2 if is_slow else 1))


class RepeatCheck:
    """A RepeatCheck tells when a driver sends one frame again and again.

    A simulator without noise does so too while the robot stands, and is then right.
    """

    def __init__(self) -> None:
        self._fingerprint = np.empty((0, 3))
        self._pose = np.eye(4)
        self._since_s = 0.0  # when the frame first came
        self._is_noisy = False

    def fault(self, points: Array, pose: Array, stamp_s: float) -> Fault | None:
        """Takes a sweep's points (N, 3) as measured, and the sensor's pose (4, 4)."""
        fingerprint = np.array(even_sample(points, _FINGERPRINT_POINTS))
        moved_m, moved_rad = gap_between(pose, self._pose)
        if len(points) and np.array_equal(fingerprint, self._fingerprint):
            is_stale = self._is_noisy or moved_m > _MOVED_M or moved_rad > _MOVED_RAD
            return (
                Fault("repeat", "frozen: it sends the same frame again and again", self._since_s) if is_stale else None
            )
        if len(points) and len(self._fingerprint) and moved_m < _STILL_M and moved_rad < _STILL_RAD:
            self._is_noisy |= _differ_by_noise(fingerprint, self._fingerprint)
        self._fingerprint, self._pose, self._since_s = fingerprint, pose, stamp_s
        return None


class ClockCheck:
    """A ClockCheck tells when clouds arrive with stamps well before the newest pose, time after time."""

    def __init__(self) -> None:
        self.lag_s = 0.0  # 0 while the stamps are right
        self._since: tuple[float, float] | None = None  # the time and the stamp of the first cloud that lagged

    def fault(self, stamp_s: float, newest_pose_s: float, now_s: float) -> Fault | None:
        """Takes a cloud as it arrives: the stamp of its last point, and that of the newest pose by then."""
        if (lag_s := newest_pose_s - stamp_s) < OTHER_CLOCK_S:
            self.lag_s, self._since = 0.0, None
            return None
        self._since = self._since or (now_s, newest_pose_s)
        if now_s - self._since[0] < OTHER_CLOCK_S:  # A backlog that arrives at once has old stamps too.
            return None
        self.lag_s = lag_s
        lag = f"{lag_s:.1f} s" if lag_s < 100 else duration_text(lag_s)
        text = (
            f"its stamps are {lag} behind the poses': the sensor's clock is off, unless its clouds take so long to come"
        )
        return Fault("clock", text, self._since[1])


def _differ_by_noise(first: Array, second: Array) -> bool:
    """Returns whether hardly any point of one sample (N, 3) is in the other."""
    return bool(np.isin(first[:, 0], second[:, 0]).mean() < 0.1)
