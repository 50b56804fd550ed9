"""This module joins the moments at which a sensor could not see into spells, each with its time and place."""

import math
import re
from collections import deque
from dataclasses import dataclass
from datetime import datetime, timezone
from typing import NamedTuple

import numpy as np

from subt_detection.geometry.arrays import Array

LEAST_SPELL_S = 0.9  # Anything shorter is bridged by the sweeps before and after it.
CLEAR_S = 1.0  # A fault that comes back within this time belongs to the same spell.
_MOST_SPEED_MPS, _STEP_SLACK_M = 10.0, 0.3  # A longer step is a jump of the odometry, and is no distance driven.
_ROCKING_M = 0.1  # A sensor that sways by less has gone nowhere.
_MOMENTS_KEPT = 100
_EXTENT = re.compile(r"; for (\S+) s(?: and (\S+) m)?, from ")


class Fault(NamedTuple):
    """A Fault is something that keeps a sensor from seeing now."""

    kind: str
    text: str  # for the user
    since_s: float  # the stamp from which it is known to have lasted
    severity: float = 0.0  # A spell is told by the text of its most severe fault.


class Moment(NamedTuple):
    """A Moment is where the robot was at one time."""

    stamp_s: float
    driven_m: float  # since the start
    position: tuple[float, float] | None  # x and y in `frame_id`; None without poses
    frame_id: str


class Odometer:
    """An Odometer sums the distance that the robot drives, and remembers its last moments."""

    def __init__(self) -> None:
        self._moments: deque[Moment] = deque(maxlen=_MOMENTS_KEPT)
        self._last = Moment(-math.inf, 0.0, None, "")
        self._position: Array | None = None

    def moment(self, stamp_s: float, position: Array | None, frame_id: str, map_from_odom: Array) -> Moment:
        """Returns the moment of a position (3,) in the odometry's frame. `map_from_odom` (4, 4) leads to `frame_id`."""
        step_s, driven_m, place = stamp_s - self._last.stamp_s, self._last.driven_m, None
        if position is not None:
            x, y, _ = map_from_odom[:3, :3] @ position + map_from_odom[:3, 3]
            place = float(x), float(y)
        if -CLEAR_S < step_s < 0:  # A sweep has waited for its pose; the robot has not driven back.
            return Moment(stamp_s, driven_m, place, frame_id)
        if position is not None and self._position is not None:
            step_m = float(np.linalg.norm(position - self._position))
            if step_m < _ROCKING_M:
                position = self._position
            elif step_m < _STEP_SLACK_M + _MOST_SPEED_MPS * step_s:
                driven_m += step_m
        self._last, self._position = Moment(stamp_s, driven_m, place, frame_id), position
        return self._last

    def remember(self, moment: Moment) -> None:
        if self._moments and moment.stamp_s < self._moments[-1].stamp_s - CLEAR_S:  # The clock has stepped back.
            self._moments.clear()
        self._moments.append(moment)

    def at(self, stamp_s: float) -> Moment:
        """Returns the remembered moment that is nearest to a stamp; of two, the later, whose pose is the better."""
        return min(reversed(self._moments), key=lambda moment: abs(moment.stamp_s - stamp_s))


@dataclass(eq=False)
class BlindSpell:
    """A BlindSpell is a stretch of a run in which one sensor had one kind of fault. It grows while that lasts."""

    topic: str
    fault: Fault
    start: Moment
    end: Moment
    blind_s: float = 0.0  # without the short clear times within it
    is_reported: bool = False
    is_over: bool = False

    def continues(self, start: Moment, end: Moment) -> bool:
        """Returns whether a fault between the two moments is part of this spell."""
        return start.stamp_s <= self.end.stamp_s + CLEAR_S and end.stamp_s >= self.end.stamp_s - CLEAR_S

    def extend(self, fault: Fault, start: Moment, end: Moment) -> None:
        self.blind_s += max(end.stamp_s - max(start.stamp_s, self.end.stamp_s), 0)
        self.fault = fault if fault.severity >= self.fault.severity else self.fault
        self.end = end
        self.is_reported |= self.blind_s >= LEAST_SPELL_S

    def text(self) -> str:
        """Returns the spell's entry in `problems`."""
        start, end = self.start, self.end
        extent = f"for {end.stamp_s - start.stamp_s:.1f} s"
        if end.position:
            extent += f" and {end.driven_m - start.driven_m:.1f} m"
        frame = f" in '{end.frame_id}'" if end.position else ""
        return f"{self.topic}: {self.fault.text}; {extent}, from {_moment_text(start)} to {_moment_text(end)}{frame}"


def listed_extent(entry: str) -> tuple[float, float] | None:
    """Returns the seconds and metres of a spell's entry in `problems`, or None for any other entry."""
    found = _EXTENT.search(entry)
    return (float(found[1]), float(found[2] or 0)) if found else None


def _moment_text(moment: Moment) -> str:
    time = f"{moment.stamp_s:.1f} s"
    if 1e9 < moment.stamp_s < 1e10:  # Smaller stamps count from a simulation's start, or from power-on.
        time = f"{datetime.fromtimestamp(moment.stamp_s, timezone.utc):%H:%M:%S} UTC"
    if not moment.position:
        return time
    x, y = (round(value, 1) + 0.0 for value in moment.position)  # Adding 0.0 drops the sign of -0.0.
    return f"{time} at ({x}, {y})"
