"""Poses from a LiDAR's own sweeps, by KISS-ICP. Import this only when it is needed: a rover may not have it."""

import numpy as np
from kiss_icp.config import KISSConfig
from kiss_icp.kiss_icp import KissICP

from subt_detection.formats.pointcloud2 import Sweep
from subt_detection.geometry.arrays import Array

_VOXEL_M = 0.2  # Its default of a metre is for roads, and leaves a tunnel no features.
_RANGE_M = 1.0, 30.0  # Nearer is the robot itself.
_MOST_POINTS, _LEAST_POINTS = 40_000, 100
_REWIND_S = _PAUSE_S = 1.0


def can_track(sweep: Sweep) -> bool:
    ranges_m = np.linalg.norm(sweep.points.astype(float), axis=1)
    return bool(((ranges_m > _RANGE_M[0]) & (ranges_m < _RANGE_M[1])).sum() >= _LEAST_POINTS)


class LidarOdometry:
    def __init__(self, start: Array) -> None:
        """`start` is the sensor's first pose, which gives the world its origin and its level."""
        self._start = start
        self._icp = self._started()
        self._end_s: float | None = None

    def track(self, sweep: Sweep) -> list[tuple[float, Array]]:
        """New poses, with their times, that span the sweep; none if it has too few points."""
        (first_s, last_s), previous_s = sweep.span_s, self._end_s
        if not can_track(sweep := sweep.thinned(_MOST_POINTS)):
            return []
        self._end_s = max(last_s, sweep.stamp_s)
        if previous_s is not None and last_s < previous_s - _REWIND_S:  # A bag starts again, and so does its world.
            self._icp, previous_s = self._started(), None
        unbroken = previous_s is not None and 0 < self._end_s - previous_s < _PAUSE_S
        if not unbroken:
            self._icp.last_delta = np.eye(4)
        shares = np.empty(0)
        if sweep.offsets_s is not None and (span_s := np.ptp(sweep.offsets_s)) > 0:
            shares = (sweep.offsets_s - sweep.offsets_s.min()) / span_s
        self._icp.register_frame(sweep.points.astype(float), shares)  # The pose is that at the sweep's end.
        times_s = [self._end_s] if unbroken else [min(first_s, sweep.stamp_s), self._end_s]
        return [(time_s, self._start @ self._icp.last_pose) for time_s in times_s]

    @staticmethod
    def _started() -> KissICP:
        return KissICP(
            KISSConfig(
                data={"min_range": _RANGE_M[0], "max_range": _RANGE_M[1]},
                mapping={"voxel_size": _VOXEL_M},
                registration={"max_num_threads": 1},
                adaptive_threshold={"initial_threshold": 0.5, "min_motion_th": 0.02},
            )
        )
