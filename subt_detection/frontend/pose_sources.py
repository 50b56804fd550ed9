"""A pose source tells where the robot's frames are in a world frame. There are three: TF, a topic and KISS-ICP."""

from abc import ABC, abstractmethod
from dataclasses import replace
from functools import cache
from importlib import import_module

from subt_detection.formats.pointcloud2 import Sweep
from subt_detection.geometry.arrays import Array
from subt_detection.geometry.pose_buffer import OriginJump, PoseBuffer, PoseError, Transform

LIDAR_ODOMETRY_FRAME = "lidar_odom"


class PoseSource(ABC):
    """A PoseSource follows `child_frame` through `world_frame`. TF gives the rest of the way to a sensor."""

    def __init__(self, name: str, world_frame: str, child_frame: str, tf: PoseBuffer) -> None:
        self.name = name
        self.world_frame = world_frame
        self.child_frame = child_frame
        self._tf = tf

    def reaches(self, frame: str) -> bool:
        """Returns whether this source can locate the frame at all."""
        return bool(frame) and self._tf.links(self.child_frame, frame)

    def observe(self, sweep: Sweep) -> None:  # noqa: B027
        """Shows the source a sweep before its poses are looked up. Only LiDAR odometry needs it."""

    @abstractmethod
    def newest_stamp_s(self, frame: str) -> float:
        """Returns the stamp of the frame's newest pose, or -inf if it has none that moves."""

    @abstractmethod
    def lookup(self, frame: str, times_s: Array, *, hold: bool) -> Array:
        """Returns the frame's poses (N, 4, 4) in the world frame, or raises PoseError."""

    @abstractmethod
    def origin_jump(self, frame: str) -> OriginJump | None:
        """Returns the last time that the robot which carries the frame was put at the world's origin, if it was."""


class TfSource(PoseSource):
    """A TfSource takes every pose from TF."""

    def __init__(self, world_frame: str, tf: PoseBuffer) -> None:
        super().__init__("TF", world_frame, world_frame, tf)

    def newest_stamp_s(self, frame: str) -> float:
        return self._tf.newest_stamp_s(frame, self.world_frame)

    def lookup(self, frame: str, times_s: Array, *, hold: bool) -> Array:
        return self._tf.lookup(self.world_frame, frame, times_s, hold=hold)

    def origin_jump(self, frame: str) -> OriginJump | None:
        return self._tf.origin_jump(self.world_frame, frame)


class OdometrySource(PoseSource):
    """An OdometrySource is given the poses of its child frame, as by a `nav_msgs/Odometry` topic."""

    def __init__(self, name: str, world_frame: str, child_frame: str, tf: PoseBuffer) -> None:
        super().__init__(name, world_frame, child_frame, tf)
        self._motion = PoseBuffer()

    def add(self, pose: Transform) -> None:
        self._motion.add(replace(pose, parent=self.world_frame, child=self.child_frame))

    def newest_stamp_s(self, frame: str) -> float:
        return self._motion.newest_stamp_s(self.child_frame, self.world_frame)

    def lookup(self, frame: str, times_s: Array, *, hold: bool) -> Array:
        mount = self._tf.lookup(self.child_frame, frame, times_s, hold=hold)
        try:
            return self._motion.lookup(self.world_frame, self.child_frame, times_s, hold=hold) @ mount
        except PoseError as error:
            raise PoseError(str(error).replace("TF", "odometry")) from error

    def origin_jump(self, frame: str) -> OriginJump | None:
        return self._motion.origin_jump(self.world_frame, self.child_frame)


@cache
def why_no_kiss_icp() -> str:
    """Returns why KISS-ICP, which is optional on a rover, cannot be used; or an empty string if it can."""
    try:
        import_module("subt_detection.frontend.lidar_odometry")
    except ImportError as error:
        return f"KISS-ICP is not installed ({error}); scripts/install_pip_dependencies tries to install it"
    return ""


class KissIcpSource(OdometrySource):
    """A KissIcpSource computes the poses of one LiDAR from its own sweeps."""

    def __init__(self, reason: str, lidar_frame: str, mount: Array, tf: PoseBuffer) -> None:
        from subt_detection.frontend.lidar_odometry import LidarOdometry  # A rover may not have KISS-ICP.

        super().__init__(f"KISS-ICP, as {reason}", LIDAR_ODOMETRY_FRAME, lidar_frame, tf)
        self._odometry = LidarOdometry(mount)
        self._registered: Sweep | None = None  # A sweep that waits is shown again.

    def observe(self, sweep: Sweep) -> None:
        if sweep.frame_id == self.child_frame and sweep is not self._registered:
            self._registered = sweep
            for stamp_s, pose in self._odometry.register(sweep):
                self.add(Transform.of(self.world_frame, self.child_frame, stamp_s, pose))
