"""One list of finds, with the way and the map that go with it, all kept in one frame.

That frame is the odometry's, until TF has a map or SLAM sends a corrected path. A placement is the pose of the
odometry's frame in it, which changes over time.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from subt_detection.frontend.deskew import PlacedSweep
from subt_detection.frontend.pose_selector import Localiser
from subt_detection.geometry.arrays import Array
from subt_detection.geometry.boxes import transform_box
from subt_detection.geometry.points import rotate_points
from subt_detection.geometry.pose_buffer import NoLinkError, PoseError
from subt_detection.geometry.poses import Trajectory, gap_between, transform_points
from subt_detection.geometry.visibility import points_near, visibility
from subt_detection.settings import Settings, frame_name
from subt_detection.tracking.evidence import Look
from subt_detection.tracking.finds import Finds
from subt_detection.tracking.keyframes import Overview
from subt_detection.tracking.result import Result, Tally
from subt_detection.tracking.robot_path import Anchors, Track

PATH_PERIOD_S = 1.0  # Each corrected path is whole, and long: those in between can be passed over.
_CAMERA_SIGHTING_S = 0.4  # Frames closer in time show the same, and are one sighting, as a LiDAR's window is.
_SAME_POSE_M = _SAME_POSE_RAD = 0.1
_OTHER_RUN_S = 600.0


@dataclass
class Bearings:
    """How the odometry's frame stood to the finds, and the robot in it, at the last window."""

    frame_id: str  # of the finds
    world: str = ""  # the odometry's frame
    mapped: bool = False  # whether the finds have a frame of their own
    body: str = ""  # the first sensor's frame, which the track follows
    stamp_s: float = 0.0
    pose: Array = field(default_factory=lambda: np.eye(4))
    placement: Array = field(default_factory=lambda: np.eye(4))


@dataclass
class Mission:
    finds: Finds
    bearings: Bearings
    track: Track = field(default_factory=Track)
    overview: Overview = field(default_factory=Overview)
    tally: Tally = field(default_factory=Tally)
    problem: str = ""  # with the corrected path
    _anchors: Anchors | None = None
    _path_is_of_sensor: bool = False

    @classmethod
    def new(cls, settings: Settings) -> "Mission":
        return cls(
            Finds(settings.confirm_sightings, settings.confirm_score), Bearings(frame_name(settings.fixed_frame))
        )

    @property
    def frame_id(self) -> str:
        return self.bearings.frame_id

    def observe(
        self, result: Result, sweeps: Sequence[PlacedSweep], poses: Localiser, settings: Settings, *, jumped: bool
    ) -> None:
        """Take in a posed window. Its own sensor's newest sweep is the last."""
        now, stamp = self.bearings, np.array([result.sweep.stamp_s])
        now.body = now.body if poses.knows(now.body) else sweeps[-1].eye
        if now.world != result.frame_id:
            self._change_world(result.frame_id, poses)
        with suppress(PoseError):  # Another sensor's mount may move, and be late.
            now.stamp_s, now.pose = result.sweep.stamp_s, poses.lookup(now.body, stamp)[0]
        by_tf = self._by_tf(stamp, poses, settings)
        self.track.add(now.stamp_s, now.pose, now.placement, jumped=jumped)
        if self._anchors:
            now.placement = self.track.anchored(stamp, self._anchors, by_tf)[0]
        elif by_tf is not None:
            now.placement = by_tf
        self.track.place_at(now.stamp_s, now.placement)
        self.overview.add(result)
        placed = [replace(found, box=transform_box(found.box, now.placement)) for found in result.detections]
        self.finds.observe(placed, _look(result, sweeps, now.placement, settings))

    def follow(self, path: Trajectory, poses: Localiser, settings: Settings) -> None:
        """Move everything to where SLAM now says that the robot was when it saw it."""
        now, map_frame, known = self.bearings, frame_name(settings.map_frame), self.track.known(path)
        if not len(known.stamps_s) or not path.frame_id:
            if now.body and not self._anchors and (abs(path.stamps_s[-1:] - now.stamp_s) > _OTHER_RUN_S).any():
                self.problem = "the corrected path moves no find, as its poses' stamps are not of this run"
            return
        stamp, frame_id, corrected = np.array([now.stamp_s]), path.frame_id, known.poses
        with suppress(NoLinkError):
            corrected, frame_id = poses.tf.lookup(map_frame, frame_id, stamp, hold=True) @ corrected, map_frame
        odometry = self.track.poses(known.stamps_s)
        # A Path does not say which frame it follows: the base, unless it is seen to coincide with the sensor.
        gap_m, gap_rad = gap_between(corrected[-1], now.placement @ odometry[-1])
        self._path_is_of_sensor |= gap_m < _SAME_POSE_M and gap_rad < _SAME_POSE_RAD
        if not self._path_is_of_sensor:
            with suppress(NoLinkError):
                odometry = odometry @ poses.tf.lookup(now.body, frame_name(settings.base_frame), stamp, hold=True)
        self._anchors = anchors = Anchors(known.stamps_s, corrected @ np.linalg.inv(odometry)).after(self._anchors)
        now.frame_id, now.mapped, self.problem = frame_id, True, ""
        by_tf = self._by_tf(stamp, poses, settings)
        self._place(lambda stamps_s: self.track.anchored(stamps_s, anchors, by_tf))

    def _by_tf(self, stamp: Array, poses: Localiser, settings: Settings) -> Array | None:
        """SLAM's correction comes seldom and late, and changes slowly: the nearest one holds."""
        now = self.bearings
        frame_id = now.frame_id if now.mapped else frame_name(settings.map_frame)
        try:
            placement: Array = poses.tf.lookup(frame_id, now.world, stamp, hold=True)[0]
        except NoLinkError:
            return None
        if not now.mapped:
            now.frame_id, now.mapped = frame_id, True
            self._place(_always(placement))
        return placement

    def _change_world(self, world: str, poses: Localiser) -> None:
        """The robot's last pose is known in both."""
        now = self.bearings
        old_in_new = np.eye(4)
        if now.stamp_s:
            old_in_new = poses.lookup(now.body, np.array([now.stamp_s]), hold=True)[0] @ np.linalg.inv(now.pose)
        for part in (self.finds, self.track, self.overview):
            part.rebase(old_in_new)
        now.world, now.placement, self._anchors = world, now.placement @ np.linalg.inv(old_in_new), None
        if not now.mapped:
            now.frame_id = world
            self._place(_always(np.eye(4)))

    def _place(self, placements: Callable[[Array], Array]) -> None:
        self.finds.place(placements)
        self.track.samples["placement"] = placements(self.track.samples["stamp_s"])
        self.bearings.placement = placements(np.array([self.bearings.stamp_s]))[0]


def _always(placement: Array) -> Callable[[Array], Array]:
    return lambda stamps_s: np.tile(placement, (len(stamps_s), 1, 1))


def _look(result: Result, sweeps: Sequence[PlacedSweep], placement: Array, settings: Settings) -> Look:
    back, newest = np.linalg.inv(placement), {sweep.eye: sweep for sweep in sweeps}.values()
    stamps_s = [sweep.stamp_s for sweep in sweeps]
    span = min(stamps_s) - _CAMERA_SIGHTING_S * (result.sensor == "rgbd"), max(stamps_s)

    def from_origin(box: Array, origin: Array) -> Array:
        return np.asarray(transform_box(box, back) - [*origin, 0, 0, 0, 0])

    def share(box: Array) -> float:
        x, y, z, *size, _ = from_origin(box, result.origin)
        within = np.hypot(x, y) + max(size[:2]) / 2 < settings.of(result.sensor).max_range_m
        if not (within and settings.min_height_m < z - size[2] / 2 < settings.max_height_m - size[2]):
            return 0.0
        return max(visibility(sweep.points, from_origin(box, sweep.origin)) for sweep in newest)

    def points(box: Array) -> Array:
        return rotate_points(points_near(result.points, from_origin(box, result.origin)), placement[:3, :3].copy())

    return Look(result.sensor, span, transform_points(result.origin, placement), placement, share, points)
