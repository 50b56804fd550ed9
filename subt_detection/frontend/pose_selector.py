"""Where the sensors are: by TF; else by an odometry topic; else, if that is allowed, by KISS-ICP."""

import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np
from scipy.spatial.transform import Rotation

from subt_detection.formats.pointcloud2 import Sweep
from subt_detection.geometry.arrays import Array
from subt_detection.geometry.pose_buffer import NoLinkError, PoseBuffer, PoseError, Transform
from subt_detection.settings import Sensor, Settings, frame_name

if TYPE_CHECKING:
    from subt_detection.frontend.lidar_odometry import LidarOdometry

LIDAR_ODOMETRY_FRAME = "lidar_odom"
SENSOR_WORDS = {
    "lidar": ("lidar", "velodyne", "ouster", "os_sensor", "livox", "hesai", "laser"),
    "rgbd": ("camera", "depth", "rgb", "zed", "realsense", "kinect", "stereo"),
}
_WORLD_NAME = re.compile(r"(.*[/_])?(map|world|odom\w*|camera_init)")
_HANDOVER_S = 0.5  # A better source takes over once it reaches this far back, so that the two worlds can be joined.


@dataclass(frozen=True)
class Source:
    """It follows one frame, `body`, through `world`. TF gives the rest of the way to a sensor."""

    name: str
    world: str
    body: str
    motion: PoseBuffer = field(default_factory=PoseBuffer, compare=False)


class Localiser:
    """A run has one source of poses at a time, for all its sensors, and only ever changes it for a better one."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self.tf = settings, PoseBuffer()
        supplied = [
            Transform(parent, child, None, xyz, tuple(Rotation.from_euler("xyz", angles).as_quat()))
            for parent, child, xyz, angles in settings.mounts()
        ]
        self._supplied = {transform.child for transform in supplied}
        for transform in supplied:
            self.tf.add(transform)
        fixed = frame_name(settings.fixed_frame)
        self._by_tf = Source("TF", fixed, fixed)
        self._by_odometry: list[Source] = []  # one at most
        self.chosen: Source | None = None
        self._lidar_odometry: LidarOdometry | None = None
        self._tracked: Sweep | None = None
        self.may_use_lidar = settings.lidar_odometry

    @property
    def source(self) -> Source:
        return self.chosen or self._by_tf

    def knows(self, frame: str) -> bool:
        return bool(frame) and self.tf.links(self.source.body, frame)

    def add(self, transform: Transform) -> None:
        if transform.child not in self._supplied:
            self.tf.add(transform)

    def add_odometry(self, topic: str, pose: Transform) -> None:
        world, body = pose.parent or self._by_tf.world, pose.child or frame_name(self._settings.base_frame)
        if not self._by_odometry:
            self._by_odometry.append(Source(f"the odometry on {topic}", world, body))
        self._by_odometry[0].motion.add(replace(pose, parent=world, child=body))

    def lookup(self, frame: str, times_s: Array, *, hold: bool = False) -> Array:
        """Its poses (N, 4, 4) in the source's world. Raises PoseError."""
        try:
            return self._lookup(self.source, frame, times_s, hold)
        except NoLinkError as error:
            idle = "".join(
                f", nor to '{one.body}', which {one.name} follows" for one in self._by_odometry if not self.chosen
            )
            raise NoLinkError(f"{error}{idle}") from error

    def prepare(self, sweep: Sweep, sensor: Sensor) -> str:
        """Choose the source for a sweep, and return the frame that it was seen from."""
        eye = self._eye(sweep.frame_id, sensor)
        for source in (self._by_tf, *self._by_odometry, *self._by_other_tf(eye)):
            if source == self.chosen or eye == source.world:
                break
            if self.tf.links(source.body, eye) and (not self.chosen or self._can_take_over(source, eye, sweep)):
                self.chosen, self._lidar_odometry = source, None
                break
        if self._lidar_odometry and sweep.frame_id == self.source.body and sweep is not self._tracked:
            self._tracked = sweep
            for stamp_s, pose in self._lidar_odometry.track(sweep):
                self.source.motion.add(Transform.of(self.source.world, self.source.body, stamp_s, pose))
        return eye

    def resort_to_lidar_odometry(self, sweep: Sweep, reason: str) -> bool:
        """Whether it was started. It is not where a source is in use, or the cloud is in a map's frame."""
        if self.chosen or not self.may_use_lidar or sweep.frame_id == frame_name(self._settings.map_frame):
            return False
        from subt_detection.frontend.lidar_odometry import LidarOdometry, can_track

        if not can_track(sweep):
            return False
        start, base = np.eye(4), frame_name(self._settings.base_frame)
        with suppress(NoLinkError):
            start = self.tf.lookup(base, sweep.frame_id, np.array([sweep.stamp_s]), hold=True)[0]
        self.chosen = Source(f"KISS-ICP, as {reason}", LIDAR_ODOMETRY_FRAME, sweep.frame_id)
        self._lidar_odometry = LidarOdometry(start)
        return True

    def _by_other_tf(self, eye: str) -> list[Source]:
        """A tree without the fixed frame. Only a name tells a world from a robot whose joints move."""
        root = self.tf.ancestry(eye)[-1]
        return [Source("TF", root, root)] if _WORLD_NAME.fullmatch(root) and self.tf.carries_motion(root) else []

    def _lookup(self, source: Source, frame: str, times_s: Array, hold: bool) -> Array:
        if source.body == source.world or (self._is_world(frame) and self.tf.links(source.world, frame)):
            return self.tf.lookup(source.world, frame, times_s, hold=hold)
        mount = self.tf.lookup(source.body, frame, times_s, hold=hold)
        try:
            return np.asarray(source.motion.lookup(source.world, source.body, times_s, hold=hold) @ mount)
        except PoseError as error:
            raise PoseError(str(error).replace("TF", "odometry")) from error

    def _can_take_over(self, source: Source, eye: str, sweep: Sweep) -> bool:
        try:
            self._lookup(source, eye, np.array([sweep.stamp_s - _HANDOVER_S]), hold=False)
        except PoseError:
            return False
        return self.knows(eye)

    def _is_world(self, frame: str) -> bool:
        named = frame in (self._by_tf.world, frame_name(self._settings.map_frame)) or _WORLD_NAME.fullmatch(frame)
        return bool(named and self.tf.carries_motion(frame)) or any(frame == one.world for one in self._by_odometry)

    def _eye(self, cloud_frame: str, sensor: Sensor) -> str:
        """Where SLAM has put a cloud in a world frame: the moving frame that is named like such a sensor's."""
        if named := frame_name(self._settings.of(sensor).frame):
            return named
        if not self._is_world(cloud_frame):
            return cloud_frame
        bodies = [source.body for source in self._by_odometry]
        frames = [one for one in self.tf.children() if any(self.tf.links(one, to) for to in (cloud_frame, *bodies))]
        alike = sorted(frame for frame in frames if any(word in frame.lower() for word in SENSOR_WORDS[sensor]))
        base = [frame for frame in frames if frame == frame_name(self._settings.base_frame)]
        if not (guesses := alike + base + bodies):
            setting = self._settings.of(sensor).frame_setting
            raise PoseError(f"the cloud is already in '{cloud_frame}'; set {setting} to the sensor's own frame")
        return guesses[0]
