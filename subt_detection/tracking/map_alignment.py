"""This module keeps the finds in one frame, while SLAM corrects the odometry or another pose source takes over.

That frame is the odometry's, until TF has a map or SLAM sends a corrected path. `map_from_odom` is the pose of the
odometry's frame in it, which changes over time.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from subt_detection.frontend.pose_selector import PoseSelector
from subt_detection.frontend.window import Window
from subt_detection.geometry.arrays import Array
from subt_detection.geometry.pose_buffer import NoLinkError, PoseError
from subt_detection.geometry.poses import Trajectory, gap_between
from subt_detection.settings import Settings, frame_name
from subt_detection.tracking.finds import Finds
from subt_detection.tracking.keyframes import Keyframes
from subt_detection.tracking.robot_path import Anchors, RobotPath

_SAME_POSE_M = _SAME_POSE_RAD = 0.1
_OTHER_RUN_S = 600.0


@dataclass
class AlignmentState:
    """An AlignmentState says how the odometry's frame stood to the finds at the last window, and the robot in it."""

    frame_id: str  # of the finds
    odom_frame: str = ""
    has_map: bool = False  # whether the finds have a frame of their own
    sensor_frame: str = ""  # the first sensor's, which the robot's path follows
    stamp_s: float = 0.0
    sensor_pose: Array = field(default_factory=lambda: np.eye(4))  # in the odometry's frame
    map_from_odom: Array = field(default_factory=lambda: np.eye(4))


class MapAlignment:
    """A MapAlignment follows `map_from_odom`, and moves the finds, the path and the keyframes when it must."""

    def __init__(self, state: AlignmentState, finds: Finds, path: RobotPath, keyframes: Keyframes) -> None:
        self.state = state
        self.problem = ""  # with the corrected path
        self.corrections = 0  # how often the finds have been moved
        self._finds = finds
        self._path = path
        self._keyframes = keyframes
        self._anchors: Anchors | None = None
        self._slam_follows_sensor = False

    def update(self, window: Window, poses: PoseSelector, settings: Settings) -> Array:
        """Extends the robot's path to the window, and returns `map_from_odom` (4, 4) there."""
        state, newest, stamp = self.state, window.newest, np.array([window.newest.stamp_s])
        if newest.poses and not poses.source.reaches(state.sensor_frame):
            state.sensor_frame = newest.poses.sensor_frame
        if state.odom_frame != newest.frame_id:
            self._change_odom_frame(newest.frame_id, poses)
        with suppress(PoseError):  # Another sensor's mount may move, and be late.
            state.sensor_pose, state.stamp_s = poses.lookup(state.sensor_frame, stamp)[0], newest.stamp_s
        by_tf = self._map_from_odom_by_tf(stamp, poses, settings)
        self._path.add(state.stamp_s, state.sensor_pose, state.map_from_odom, jumped=window.jumped)
        if self._anchors:
            state.map_from_odom = self._path.anchored(stamp, self._anchors, by_tf)[0]
        elif by_tf is not None:
            state.map_from_odom = by_tf
        self._path.set_map_from_odom(state.stamp_s, state.map_from_odom)
        return state.map_from_odom

    def follow(self, slam_path: Trajectory, poses: PoseSelector, settings: Settings) -> None:
        """Moves everything to where SLAM now says that the robot was when it saw it."""
        state, known = self.state, self._path.known_part(slam_path)
        if not len(known.stamps_s) or not slam_path.frame_id:
            is_other_run = (abs(slam_path.stamps_s[-1:] - state.stamp_s) > _OTHER_RUN_S).any()
            if is_other_run and state.sensor_frame and not self._anchors:
                self.problem = "the corrected path moves no find, as its poses' stamps are not of this run"
            return
        stamp, map_frame = np.array([state.stamp_s]), frame_name(settings.map_frame)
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
        self._realign(lambda stamps_s: self._path.anchored(stamps_s, anchors, by_tf))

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
        if state.stamp_s:
            in_new = poses.lookup(state.sensor_frame, np.array([state.stamp_s]), hold=True)[0]
            new_from_old = in_new @ np.linalg.inv(state.sensor_pose)
        for part in (self._finds, self._path, self._keyframes):
            part.rebase(new_from_old)
        state.odom_frame, state.map_from_odom = odom_frame, state.map_from_odom @ np.linalg.inv(new_from_old)
        self._anchors = None
        if not state.has_map:
            state.frame_id = odom_frame
            self._realign(_constant(np.eye(4)))

    def _realign(self, map_from_odom_at: Callable[[Array], Array]) -> None:
        """Moves everything by a function from stamps (N,) to the poses (N, 4, 4) that now hold at them."""
        self._finds.realign(map_from_odom_at)
        self._path.samples["map_from_odom"] = map_from_odom_at(self._path.samples["stamp_s"])
        self.state.map_from_odom = map_from_odom_at(np.array([self.state.stamp_s]))[0]
        self.corrections += 1


def _constant(map_from_odom: Array) -> Callable[[Array], Array]:
    return lambda stamps_s: np.tile(map_from_odom, (len(stamps_s), 1, 1))
