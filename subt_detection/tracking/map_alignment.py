"""This module keeps the finds in one frame, while the odometry is corrected, replaced or restarted.

That frame is the odometry's, until TF has a map or SLAM sends a corrected path. `map_from_odom` is the pose of the
odometry's frame in it, which changes over time.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from subt_detection.frontend.mount_check import MountError
from subt_detection.frontend.pose_selector import PoseSelector
from subt_detection.frontend.window import Window
from subt_detection.geometry.arrays import Array
from subt_detection.geometry.pose_buffer import NoLinkError, PoseError, duration_text
from subt_detection.geometry.poses import MAX_STEP_M, Trajectory, gap_between, pivoted
from subt_detection.settings import Settings, frame_name
from subt_detection.tracking.coverage import Coverage
from subt_detection.tracking.evidence import Viewpoint
from subt_detection.tracking.finds import Finds
from subt_detection.tracking.keyframes import Keyframes
from subt_detection.tracking.restart import is_back_at_start, new_from_old_odom
from subt_detection.tracking.robot_path import Anchors, RobotPath
from subt_detection.tracking.run_clock import RunClock

_SAME_POSE_M = _SAME_POSE_RAD = 0.1
_OTHER_RUN_S = 600.0
_SENSOR_LAG_S = 2.0
_RELOCALISING_S = 30.0  # After the odometry restarts, SLAM may take so long to find its place again.


@dataclass
class AlignmentState:
    """An AlignmentState says how the odometry's frame stood to the finds at the last window, and the robot in it."""

    frame_id: str  # of the finds
    odom_frame: str = ""
    has_map: bool = False  # whether the finds have a frame of their own
    sensor_frame: str = ""  # the first sensor's, which the robot's path follows
    time_s: float = 0.0  # by the run's clock
    clock_offset_s: float = 0.0
    sensor_pose: Array = field(default_factory=lambda: np.eye(4))  # in the odometry's frame
    map_from_odom: Array = field(default_factory=lambda: np.eye(4))


class MapAlignment:
    """A MapAlignment follows `map_from_odom`, and moves the finds, the path and the maps when it must."""

    def __init__(
        self, state: AlignmentState, finds: Finds, path: RobotPath, keyframes: Keyframes, coverage: Coverage
    ) -> None:
        self.state = state
        self.problem = ""  # with the corrected path
        self.corrections = 0  # how often the finds have been moved
        self.odom_frames = 0  # how often the odometry has had a new frame
        self._finds = finds
        self._path = path
        self._keyframes = keyframes
        self._coverage = coverage
        self._anchors: Anchors | None = None
        self._slam_follows_sensor = False
        self._clock = RunClock(state.clock_offset_s)
        self._restarted_s = -math.inf

    def time_of(self, window: Window) -> float:
        """Returns the window's time by the run's clock."""
        return window.newest.stamp_s + self.state.clock_offset_s

    def is_outdated(self, window: Window) -> bool:
        """Returns whether the window is from just before a restart that another sensor has already shown."""
        return 0 < self._restarted_s - self.time_of(window) < _SENSOR_LAG_S

    def update(self, window: Window, poses: PoseSelector, settings: Settings) -> list[str]:
        """Brings the state and the robot's path up to the window, and returns what the user must be told."""
        state, newest, stamp = self.state, window.newest, np.array([window.newest.stamp_s])
        if newest.poses and not poses.source.reaches(state.sensor_frame):
            state.sensor_frame = newest.poses.sensor_frame
        is_new_frame = state.odom_frame != newest.frame_id
        if is_new_frame:
            self._change_odom_frame(newest.frame_id, poses)
        news = [self._advance_clock(window)]
        by_tf = self._map_from_odom_by_tf(stamp, poses, settings)
        news.append("" if is_new_frame else self._carry_over_restart(window, poses, by_tf))
        if window.jumped:
            self._coverage.end_submap()
        if window.mount_error:
            self._straighten(window, window.mount_error)
        with suppress(PoseError):  # Another sensor's mount may move, and be late.
            state.sensor_pose, state.time_s = poses.lookup(state.sensor_frame, stamp)[0], self.time_of(window)
        self._path.add(state.time_s, state.sensor_pose, state.map_from_odom, jumped=window.jumped)
        if self._anchors:
            state.map_from_odom = self._path.anchored(np.array([self.time_of(window)]), self._anchors, by_tf)[0]
        elif by_tf is not None:
            state.map_from_odom = by_tf
        self._path.set_map_from_odom(state.time_s, state.map_from_odom)
        return [text for text in news if text]

    def follow(self, slam_path: Trajectory, poses: PoseSelector, settings: Settings) -> None:
        """Moves everything to where SLAM now says that the robot was when it saw it."""
        state = self.state
        times_s, order = np.unique(self._clock.times_s(slam_path.stamps_s, state.time_s), return_index=True)
        known = self._path.known_part(Trajectory(slam_path.frame_id, times_s, slam_path.poses[order]))
        if not len(known.stamps_s) or not slam_path.frame_id:
            is_other_run = (abs(times_s[-1:] - state.time_s) > _OTHER_RUN_S).any()
            if is_other_run and state.sensor_frame and not self._anchors:
                self.problem = "the corrected path moves no find, as its poses' stamps are not of this run"
            return
        stamp, map_frame = self._last_stamp(), frame_name(settings.map_frame)
        frame_id, corrected = slam_path.frame_id, known.poses
        with suppress(NoLinkError):
            corrected, frame_id = poses.tf.lookup(map_frame, frame_id, stamp, hold=True) @ corrected, map_frame
        odometry = self._path.poses(known.stamps_s)
        # A Path does not say which frame it follows: the base, unless it is seen to coincide with the sensor.
        gap_m, gap_rad = gap_between(corrected[-1], state.map_from_odom @ odometry[-1])
        self._slam_follows_sensor |= gap_m < _SAME_POSE_M and gap_rad < _SAME_POSE_RAD
        if not self._slam_follows_sensor:
            with suppress(NoLinkError):
                base_frame = frame_name(settings.base_frame)
                odometry = odometry @ poses.tf.lookup(state.sensor_frame, base_frame, stamp, hold=True)
        self._anchors = anchors = Anchors(known.stamps_s, corrected @ np.linalg.inv(odometry)).after(self._anchors)
        state.frame_id, state.has_map, self.problem = frame_id, True, ""
        by_tf = self._map_from_odom_by_tf(stamp, poses, settings)
        self._realign(lambda times_s: self._path.anchored(times_s, anchors, by_tf))

    def _last_stamp(self) -> Array:
        return np.array([self.state.time_s - self.state.clock_offset_s])

    def _advance_clock(self, window: Window) -> str:
        state, times_s = self.state, self._path.samples["time_s"]
        run_span_s = times_s[0] if len(times_s) else state.time_s, state.time_s
        step_s = self._clock.advance(window, run_span_s, state.sensor_pose[:3, 3])
        state.clock_offset_s = self._clock.offset_s
        return f"the clock was set back by {duration_text(step_s)}; the finds are kept" if step_s else ""

    def _carry_over_restart(self, window: Window, poses: PoseSelector, by_tf: Array | None) -> str:
        """Carries everything into the new frame if the odometry has restarted, and returns a text that says so."""
        state, offset_s = self.state, self.state.clock_offset_s
        is_relocalising = 0 <= state.time_s - self._restarted_s < _RELOCALISING_S and not self._anchors
        if is_relocalising and by_tf is not None and gap_between(by_tf, state.map_from_odom)[0] > MAX_STEP_M:
            self._carry_to(by_tf)
        jump = poses.source.origin_jump(state.sensor_frame)
        if not jump or not 0 < state.time_s < jump.after_s + offset_s <= self.time_of(window):
            return ""
        new_from_old = new_from_old_odom(jump, poses, state.sensor_frame, state.sensor_pose)
        if new_from_old is None or is_back_at_start(window, new_from_old, self._keyframes, self._path.length_m()):
            return ""
        x, y, _ = state.sensor_pose[:3, 3]
        unknown_s = jump.after_s - (jump.before_s or self._last_stamp()[0])
        self._rebase(new_from_old)
        self._carry_to(np.eye(4) if by_tf is None else by_tf)
        self._finds.mark_carried()
        self._restarted_s = state.time_s = jump.after_s + offset_s
        return (
            f"the odometry restarted at its origin at {jump.after_s:.1f} s; the finds were carried into the new "
            f"'{state.odom_frame}' by the robot's last pose, at x {x:.1f} and y {y:.1f}, and are off by what it drove "
            f"in the {unknown_s:.1f} s between"
        )

    def _straighten(self, window: Window, error: MountError) -> None:
        """Turns what a sensor saw while its mount was wrong, about where it was seen from."""
        since_s, map_from_odom = self.time_of(window) - error.lasted_s - _SENSOR_LAG_S, self.state.map_from_odom[:3, :3]
        rotation = map_from_odom @ error.rotation @ map_from_odom.T

        def straightened(one: Viewpoint) -> Viewpoint:
            leans = one.sensor == window.sensor and one.time_s >= since_s
            return one.corrected(pivoted(rotation, one.sensor_position)) if leans else one

        self._finds.correct(straightened)
        self.corrections += 1

    def _map_from_odom_by_tf(self, stamp: Array, poses: PoseSelector, settings: Settings) -> Array | None:
        """Returns TF's `map_from_odom`, if it has one. It comes late and changes slowly, so the nearest one holds."""
        state = self.state
        frame_id = state.frame_id if state.has_map else frame_name(settings.map_frame)
        try:
            map_from_odom: Array = poses.tf.lookup(frame_id, state.odom_frame, stamp, hold=True)[0]
        except NoLinkError:
            return None
        if not state.has_map:
            state.frame_id, state.has_map = frame_id, True
            self._realign(_constant(map_from_odom))
        return map_from_odom

    def _change_odom_frame(self, odom_frame: str, poses: PoseSelector) -> None:
        """Joins the new odometry frame to the old by the robot's last pose, which is known in both."""
        state, new_from_old = self.state, np.eye(4)
        if state.time_s:
            in_new = poses.lookup(state.sensor_frame, self._last_stamp(), hold=True)[0]
            new_from_old = in_new @ np.linalg.inv(state.sensor_pose)
        self._rebase(new_from_old)
        state.odom_frame, self._anchors = odom_frame, None
        if not state.has_map:
            state.frame_id = odom_frame
            self._realign(_constant(np.eye(4)))

    def _rebase(self, new_from_old: Array) -> None:
        """Takes note of the odometry's new frame. Everything stays where it is in the frame of the finds."""
        old_from_new = np.linalg.inv(new_from_old)
        for part in (self._finds, self._path, self._keyframes, self._coverage):
            part.rebase(new_from_old)
        self.state.map_from_odom = self.state.map_from_odom @ old_from_new
        self.state.sensor_pose = new_from_old @ self.state.sensor_pose
        self.odom_frames += 1
        if self._anchors:
            self._anchors = Anchors(self._anchors.times_s, self._anchors.map_from_odom @ old_from_new)

    def _carry_to(self, map_from_odom: Array) -> None:
        """Moves everything together with the robot, so that this is the new `map_from_odom`."""
        correction = map_from_odom @ np.linalg.inv(self.state.map_from_odom)
        if len(self._path.samples):
            self._realign(lambda times_s: correction @ self._path.map_from_odom(times_s))
        else:  # The path was lost with scene.npz.
            self._realign(_constant(map_from_odom))
        if self._anchors:
            self._anchors = Anchors(self._anchors.times_s, correction @ self._anchors.map_from_odom)

    def _realign(self, map_from_odom_at: Callable[[Array], Array]) -> None:
        """Moves everything by a function from times (N,) to the poses (N, 4, 4) that now hold at them."""
        self._finds.realign(map_from_odom_at)
        self._coverage.realign(map_from_odom_at)
        self.state.map_from_odom = map_from_odom_at(np.array([self.state.time_s]))[0]
        self._path.samples["map_from_odom"] = map_from_odom_at(self._path.samples["time_s"])
        self.corrections += 1


def _constant(map_from_odom: Array) -> Callable[[Array], Array]:
    return lambda times_s: np.tile(map_from_odom, (len(times_s), 1, 1))
