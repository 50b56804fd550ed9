"""This module runs the checks that judge one sensor by its returns, and puts what they find into words."""

import math
from collections import deque

import numpy as np

from subt_detection.frontend.checks.alignment import AlignmentCheck
from subt_detection.frontend.checks.cover import COMPARED_CHECKS, COVER_DELAY_CHECKS, CoverCheck, GapCheck
from subt_detection.frontend.checks.dust import DustCheck, is_fading, short_sight_m
from subt_detection.frontend.checks.spells import Fault
from subt_detection.frontend.checks.timing import RepeatCheck
from subt_detection.frontend.checks.view import CELL_DEG, COLUMNS, ROWS, View, directions, runs
from subt_detection.frontend.deskew import DeskewedSweep, pose_times_s
from subt_detection.frontend.pose_selector import BODY_NAME
from subt_detection.geometry.arrays import Array
from subt_detection.geometry.axes import to_body_axes
from subt_detection.geometry.points import even_sample
from subt_detection.geometry.poses import transform_points
from subt_detection.settings import Sensor

_MOST_POINTS = 20_000
# The period, the least shift and the least turn. The longer period shows the errors of a slow robot.
_ALIGNMENTS = (0.55, 0.2, math.radians(3)), (1.75, 0.35, math.radians(6))
_PAUSE_S = 2.0
_WALL_M = 1.5
# Where no frame tells where the sensor is, it is taken to be here. From the base, the floor is edge-on.
_ABOVE_THE_BASE = np.array([[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0.5], [0, 0, 0, 1]])
_SIDES = ("behind", "on the right", "ahead", "on the left", "behind")


class SightChecks:
    """SightChecks judges one sensor by a few of its sweeps each second."""

    def __init__(self, sensor: Sensor) -> None:
        self.faces_wall = False  # whether all that it last saw was near
        self._sensor = sensor
        self._cover, self._gaps, self._dust = CoverCheck(sensor), GapCheck(sensor), DustCheck(sensor)
        self._repeat = RepeatCheck()
        self._alignments = [AlignmentCheck(*limits) for limits in _ALIGNMENTS]
        self._body_from_sensor = np.eye(4)  # Body axes have x forward and z up, as a camera's optical ones do not.
        self._in_view = np.zeros((ROWS, COLUMNS), bool)
        self._earlier: deque[tuple[Array, Array]] = deque(maxlen=COMPARED_CHECKS)  # points, and their frame's pose
        self._stamps_s: deque[float] = deque(maxlen=COVER_DELAY_CHECKS + 2)
        self._frame_id = ""

    @property
    def is_darkening(self) -> bool:
        return self._cover.is_darkening

    def faults(self, sweep: DeskewedSweep) -> list[Fault]:
        """Returns the faults that the sensor has at this sweep."""
        step_s = sweep.stamp_s - self._stamps_s[-1] if self._stamps_s else 0.0
        if sweep.frame_id != self._frame_id or step_s < 0:
            self._start_afresh(sweep.frame_id)
        if not 0 < step_s < _PAUSE_S:  # No fault is known to have lasted through the time between.
            self._stamps_s.clear()
        self._stamps_s.append(sweep.stamp_s)
        if repeat := self._repeat.fault(sweep.sweep.points, sweep.sensor_pose, sweep.stamp_s):
            return [repeat]
        faults = self._view_faults(sweep)
        if sweep.poses and not any(fault.kind == "dust" for fault in faults):
            faults += self._misalignment(sweep)
        return faults

    def _start_afresh(self, frame_id: str) -> None:
        """Drops the earlier sweeps, which another frame or a step of the clock has made useless."""
        self._frame_id = frame_id
        self._earlier.clear()
        for check in self._alignments:
            check.forget()

    def _view_faults(self, sweep: DeskewedSweep) -> list[Fault]:
        points, world_from_sensor, base_from_sensor = _in_sensor_frame(sweep)
        if self._sensor == "rgbd" and not self._in_view.any() and len(points):
            self._body_from_sensor[:3, :3] = to_body_axes(points)
        world_from_body = world_from_sensor @ self._body_from_sensor.T if sweep.poses else np.eye(4)
        base_from_body = np.eye(4) if base_from_sensor is None else base_from_sensor @ self._body_from_sensor.T
        view = expected = View.of(points, self._body_from_sensor)
        if self._earlier:
            earlier_points, world_from_earlier = self._earlier[0]
            expected = View.of(earlier_points, np.linalg.inv(world_from_body) @ world_from_earlier)
        self._earlier.append((points, world_from_body @ self._body_from_sensor))
        self._in_view |= view.counts > 0
        if view.counts.any():
            self.faces_wall = bool(np.median(view.farthest_m[view.counts > 0]) < _WALL_M)

        forward_deg = math.degrees(math.atan2(base_from_body[0, 1], base_from_body[0, 0]))
        missing = self._gaps.missing_cells(view, forward_deg, world_from_body[2, :3])
        lost = self._cover.lost_cells(view, expected)
        dusty = self._dust.dusty_cells(view, expected)
        last_check_s = list(self._stamps_s)[-2:][0]

        def fault(kind: str, cause: str, cells: Array, since_s: float = last_check_s) -> Fault:
            share = float(cells.sum() / (cells | self._in_view).sum())
            return Fault(kind, f"{cause} {self._where(cells, share, base_from_body)}", since_s, share)

        faults = []
        if missing.any():
            faults.append(fault("gap", "covered since the start, unless it is built so: no returns", missing))
        if dusty.any():
            faults.append(fault("dust", "blinded by dust, smoke or foliage", dusty))
        elif self._sensor == "lidar" and (reach_m := short_sight_m(view)):
            faults.append(Fault("dust", f"blinded by smoke: nothing is seen beyond {reach_m:.1f} m", last_check_s))
        elif self._sensor == "lidar" and is_fading(view):
            faults.append(Fault("dust", "blinded by smoke or dirt: few beams return from beyond 3 m", last_check_s))
        elif lost.any():
            cells = lost if view.counts.any() else self._in_view
            faults.append(fault("cover", "covered or blinded: no returns", cells, self._stamps_s[0]))
        return faults

    def _misalignment(self, sweep: DeskewedSweep) -> list[Fault]:
        found = [check.offsets(sweep.points, sweep.sensor_position, sweep.stamp_s) for check in self._alignments]
        if not (offsets := next(filter(None, found), None)):
            return []
        rates = [np.array([one.shift_m, math.degrees(one.turn_rad)]) / (one.end_s - one.start_s) for one in offsets]
        speed_mps, turn_degps = np.mean(rates, axis=0)
        text = (
            f"the sweeps do not align with their poses, by {speed_mps:.1f} m/s and {turn_degps:.0f} degrees/s: "
            "check the odometry, the sensor's mount in TF and the sensor's clock"
        )
        return [Fault("alignment", text, offsets[0].start_s, speed_mps + turn_degps / 10)]

    def _where(self, cells: Array, share: float, base_from_body: Array) -> str:
        """Returns the words for a mask of cells. Bearings are the robot's: 0 is ahead, and left is positive."""
        if share > 0.95:
            return "in all of its view"
        rows, rows_in_view = np.nonzero(cells)[0], np.nonzero(cells | self._in_view)[0]
        above = (rows - np.median(rows_in_view)).mean() / (np.ptp(rows_in_view) + 1)
        part = "upper " if above > 0.12 else "lower " if above < -0.12 else ""
        x, y, _ = base_from_body[:3, :3] @ directions(cells).T
        counts = np.bincount(
            ((np.degrees(np.arctan2(y, x)) + 180) // CELL_DEG).astype(int) % COLUMNS, minlength=COLUMNS
        )
        columns = counts > counts.max() / 4
        columns |= np.roll(columns, 1) & np.roll(columns, -1)
        bearings = "all round" if columns.all() else " and ".join(_arc_text(arc) for arc in runs(columns)[:3])
        return f"in {share:.0%} of its view, {f'in its {part}part, ' if part else ''}{bearings}"


def _in_sensor_frame(sweep: DeskewedSweep) -> tuple[Array, Array, Array | None]:
    """Returns a sample (N, 3) of the points as measured, and the sensor's poses (4, 4) in the world and on the robot.

    Without poses, the first is the identity; without a mount in TF, the second is None.
    """
    points, poses = even_sample(sweep.sweep.points, _MOST_POINTS), sweep.poses
    world_from_cloud = cloud_from_sensor = np.eye(4)
    if poses:
        world_from_cloud = poses.motion[abs(pose_times_s(sweep.sweep) - sweep.stamp_s)[: len(poses.motion)].argmin()]
    if poses and poses.sensor_frame != sweep.sweep.frame_id:
        cloud_from_sensor = np.linalg.inv(world_from_cloud) @ poses.sensor_pose
    if BODY_NAME.fullmatch(poses.sensor_frame if poses else sweep.sweep.frame_id):
        cloud_from_sensor = cloud_from_sensor @ _ABOVE_THE_BASE
    if (cloud_from_sensor != np.eye(4)).any():
        points = transform_points(points, np.linalg.inv(cloud_from_sensor))
    base_from_sensor = poses.mount @ cloud_from_sensor if poses and poses.mount is not None else None
    return points, world_from_cloud @ cloud_from_sensor, base_from_sensor


def _arc_text(columns: Array) -> str:
    first_deg, last_deg = columns[0] * CELL_DEG - 180, (columns[-1] + 1) * CELL_DEG - 180
    middle_deg = (first_deg + len(columns) * CELL_DEG / 2 + 180) % 360
    return f"{_SIDES[round(middle_deg / 90)]} (bearings {first_deg} to {last_deg} degrees)"
