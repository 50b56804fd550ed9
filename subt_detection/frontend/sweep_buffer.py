"""This module keeps the last sweeps for as long as they fit together."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from subt_detection.frontend.deskew import DeskewedSweep
from subt_detection.geometry.poses import MAX_STEP_M, gap_between

_MAX_PAUSE_S = 1.0
_IN_STEP_S = 0.5  # Another LiDAR whose last sweep is older has fallen silent.
_SWEEP_S = 0.1
# How far a pose may be from where the last two led: a base, and what the hardest acceleration adds.
_SWERVE_M, _ACCELERATION_MPS2 = 0.2, 10.0
_SWERVE_RAD, _ACCELERATION_RADPS2 = 0.05, 20.0


class SweepBuffer:
    """A SweepBuffer holds the last sweeps of one camera, or of all LiDARs. It starts afresh after a pause or a jump."""

    def __init__(self, length: int) -> None:
        self._length = length
        self._sweeps: dict[str, deque[DeskewedSweep]] = {}  # by topic; at least two, by which to tell a jump

    def add(self, topic: str, sweep: DeskewedSweep) -> bool:
        """Adds the sweep, and returns whether the odometry has jumped."""
        own = self._sweeps.setdefault(topic, deque(maxlen=max(self._length, 2)))
        if own and not (_in_one_world(sweep, own[-1]) and 0 < sweep.stamp_s - own[-1].stamp_s < _MAX_PAUSE_S):
            own.clear()
        if jumped := bool(own) and _jumps(sweep, own):
            self.clear()
        own.append(sweep)
        return jumped

    def clear(self) -> None:
        for sweeps in self._sweeps.values():
            sweeps.clear()

    def sweeps(self, topic: str) -> dict[str, list[DeskewedSweep]]:
        """Returns the sweeps of the topic, which comes first, and those of the same time from the others."""
        own = list(self._sweeps.get(topic, ()))[-self._length :]
        joined = {topic: own} if own else {}
        for other in self._in_step(topic):
            recent = [one for one in self._sweeps[other] if one.stamp_s > own[0].stamp_s - _SWEEP_S]
            joined |= {other: recent[-self._length :]} if recent else {}
        return joined

    def sets_pace(self, topic: str) -> bool:
        """Returns whether the topic's sweeps count towards the stride. Of LiDARs in step, the first heard one's do."""
        order = list(self._sweeps)
        return all(order.index(other) > order.index(topic) for other in self._in_step(topic))

    def _in_step(self, topic: str) -> list[str]:
        newest = {name: sweeps[-1] for name, sweeps in self._sweeps.items() if sweeps and len(sweeps[-1].points)}
        if (own := newest.pop(topic, None)) is None:
            return []
        return [
            name
            for name, one in newest.items()
            if _in_one_world(one, own) and abs(one.stamp_s - own.stamp_s) < _IN_STEP_S
        ]


def _in_one_world(first: DeskewedSweep, second: DeskewedSweep) -> bool:
    return bool(first.poses and second.poses) and first.frame_id == second.frame_id


def _jumps(sweep: DeskewedSweep, earlier: Sequence[DeskewedSweep]) -> bool:
    last = earlier[-1]
    step_s = sweep.stamp_s - last.stamp_s
    step_m, step_rad = gap_between(sweep.sensor_pose, last.sensor_pose)
    if step_m >= MAX_STEP_M or len(earlier) < 2:
        return step_m >= MAX_STEP_M
    before = earlier[-2]
    share = step_s / (last.stamp_s - before.stamp_s)
    predicted = last.sensor_position + share * (last.sensor_position - before.sensor_position)
    swerve_m = np.linalg.norm(sweep.sensor_position - predicted)
    swerve_rad = step_rad - share * gap_between(last.sensor_pose, before.sensor_pose)[1]
    return bool(
        swerve_m > _SWERVE_M + _ACCELERATION_MPS2 * step_s**2 / 2
        or swerve_rad > _SWERVE_RAD + _ACCELERATION_RADPS2 * step_s**2 / 2
    )
