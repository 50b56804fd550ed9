"""This module chooses a run's pose source, and looks up the poses of sweeps in it."""

import re
from contextlib import suppress

import numpy as np
from scipy.spatial.transform import Rotation

from subt_detection.formats.pointcloud2 import Sweep
from subt_detection.frontend.deskew import SweepPoses, pose_times_s
from subt_detection.frontend.pose_sources import KissIcpSource, OdometrySource, PoseSource, TfSource, why_no_kiss_icp
from subt_detection.geometry.arrays import Array
from subt_detection.geometry.axes import OPTICAL_TO_BODY, to_body_axes
from subt_detection.geometry.pose_buffer import NoLinkError, PoseBuffer, PoseError, Transform
from subt_detection.geometry.poses import MAX_STEP_M, gap_between, pivoted
from subt_detection.settings import Sensor, Settings, frame_name

SENSOR_WORDS = {
    "lidar": ("lidar", "velodyne", "ouster", "os_sensor", "livox", "hesai", "laser"),
    "rgbd": ("camera", "depth", "rgb", "zed", "realsense", "kinect", "stereo"),
}
_WORLD_NAME = re.compile(r"(.*[/_])?(map|world|odom\w*|camera_init)")
BODY_NAME = re.compile(r"(.*[/_])?base_(link|footprint)")
_HANDOVER_S = 0.5  # A better source takes over once it reaches this far back, so that the two worlds can be joined.


class PoseSelector:
    """A PoseSelector uses one source for all of a run's sensors, and only ever changes it for a better one.

    From best to worst: TF to the fixed frame, an odometry topic, TF to another world frame, and KISS-ICP.
    """

    def __init__(self, settings: Settings) -> None:
        self.tf = PoseBuffer()
        self.selected: PoseSource | None = None
        self.may_use_kiss_icp = settings.lidar_odometry
        self._settings = settings
        self._base_frame = frame_name(settings.base_frame)
        self._map_frame = frame_name(settings.map_frame)
        self._tf_source = TfSource(frame_name(settings.fixed_frame), self.tf)
        self._odometry_source: OdometrySource | None = None
        self._mount_corrections: dict[str, Array] = {}  # rotations (3, 3) in the base frame, by sensor frame
        self._mounted_frames = {mount.child for mount in settings.mounts()}
        for parent, child, translation_m, angles_rad in settings.mounts():
            rotation = tuple(Rotation.from_euler("xyz", angles_rad).as_quat())
            self.tf.add(Transform(parent, child, None, translation_m, rotation))

    @property
    def source(self) -> PoseSource:
        """Returns the source in use, which is TF until one has located a sensor."""
        return self.selected or self._tf_source

    def add(self, transform: Transform) -> None:
        """Takes a transform from TF. The settings' `static_transforms` win over it."""
        if transform.child not in self._mounted_frames:
            self.tf.add(transform)

    def add_odometry(self, topic: str, pose: Transform) -> None:
        if not self._odometry_source:
            frames = pose.parent or self._tf_source.world_frame, pose.child or self._base_frame
            self._odometry_source = OdometrySource(f"the odometry on {topic}", *frames, self.tf)
        self._odometry_source.add(pose)

    def lookup(self, frame: str, times_s: Array, *, hold: bool = False) -> Array:
        """Returns the frame's poses (N, 4, 4) in the source's world frame, or raises PoseError."""
        try:
            return self._lookup(self.source, frame, times_s, hold)
        except NoLinkError as error:
            if self.selected or not (unused := self._odometry_source):
                raise
            raise NoLinkError(f"{error}, nor to '{unused.child_frame}', which {unused.name} follows") from error

    def poses_of(self, sweep: Sweep, sensor: Sensor) -> SweepPoses:
        """Returns the poses that span a sweep, from the best source. Raises PoseError if they are not known yet."""
        sensor_frame = self._sensor_frame(sweep.frame_id, sensor)
        self._select(sensor_frame, sweep.stamp_s)
        source, stamp = self.source, np.array([sweep.stamp_s])
        source.observe(sweep)
        if not sensor_frame:
            raise NoLinkError("the cloud has no frame_id")
        if sensor_frame == source.world_frame and sensor == "rgbd":
            raise NoLinkError(f"fixed_frame is the camera's own, '{sensor_frame}', which does not tell which way is up")
        sensor_pose = self.lookup(sensor_frame, stamp)[0]
        motion = self.lookup(sweep.frame_id, pose_times_s(sweep))
        if gap_between(motion[0], motion[-1])[0] >= MAX_STEP_M:  # Taken as instant, it is not smeared along the jump.
            motion = self.lookup(sweep.frame_id, stamp)
        mount = self._mount(sweep)
        correction = self._axes_correction(sweep, sensor, sensor_frame, mount)
        mount = None if mount is None else mount @ correction
        return SweepPoses(source.name, source.world_frame, sensor_frame, sensor_pose, motion @ correction, mount)

    def correct_mount(self, sensor_frame: str, rotation: Array) -> None:
        """Turns a sensor's sweeps from now on, about the sensor, by a further rotation (3, 3) in the base frame."""
        self._mount_corrections[sensor_frame] = rotation @ self._mount_corrections.get(sensor_frame, np.eye(3))

    def fall_back_on_kiss_icp(self, sweep: Sweep, reason: str) -> bool:
        """Returns whether KISS-ICP was started. It is not where a source is in use, or the cloud is a map's."""
        if self.selected or not self.may_use_kiss_icp or sweep.frame_id == self._map_frame or why_no_kiss_icp():
            return False
        from subt_detection.frontend.lidar_odometry import can_register

        if can_register(sweep):
            mount = self._mount(sweep)
            self.selected = KissIcpSource(reason, sweep.frame_id, np.eye(4) if mount is None else mount, self.tf)
        return bool(self.selected)

    def _select(self, sensor_frame: str, stamp_s: float) -> None:
        for source in filter(None, (self._tf_source, self._odometry_source, self._other_tf_source(sensor_frame))):
            in_use = (source.name, source.world_frame) == (self.source.name, self.source.world_frame)
            if (self.selected and in_use) or sensor_frame == source.world_frame:
                return
            if source.reaches(sensor_frame) and (
                not self.selected or self._can_take_over(source, sensor_frame, stamp_s)
            ):
                self.selected = source
                return

    def _other_tf_source(self, sensor_frame: str) -> TfSource | None:
        """Returns a source for a tree without the fixed frame. Only a name tells a world from a robot with joints."""
        root = self.tf.ancestry(sensor_frame)[-1]
        return TfSource(root, self.tf) if _WORLD_NAME.fullmatch(root) and self.tf.carries_motion(root) else None

    def _can_take_over(self, source: PoseSource, sensor_frame: str, stamp_s: float) -> bool:
        try:
            self._lookup(source, sensor_frame, np.array([stamp_s - _HANDOVER_S]), hold=False)
        except PoseError:
            return False
        return self.source.reaches(sensor_frame)

    def _lookup(self, source: PoseSource, frame: str, times_s: Array, hold: bool) -> Array:
        if self._is_world(frame) and self.tf.links(source.world_frame, frame):
            return self.tf.lookup(source.world_frame, frame, times_s, hold=hold)
        return source.lookup(frame, times_s, hold=hold)

    def _mount(self, sweep: Sweep) -> Array | None:
        """Returns the pose (4, 4) of the cloud's frame in the base frame, if TF links them."""
        with suppress(NoLinkError):
            return self.tf.lookup(self._base_frame, sweep.frame_id, np.array([sweep.stamp_s]), hold=True)[0]
        return None

    def _axes_correction(self, sweep: Sweep, sensor: Sensor, sensor_frame: str, mount: Array | None) -> Array:
        """Returns the pose (4, 4) that takes a cloud's points to where its frame says that they are."""
        correction = np.eye(4)
        if sensor == "rgbd" and "optical" in sweep.frame_id:  # Gazebo's cameras put x forward under such a name.
            correction[:3, :3] = OPTICAL_TO_BODY.T @ to_body_axes(sweep.points)
        if mount is not None and (rotation := self._mount_corrections.get(sensor_frame)) is not None:
            position = self.tf.lookup(self._base_frame, sensor_frame, np.array([sweep.stamp_s]), hold=True)[0, :3, 3]
            correction = np.linalg.inv(mount) @ pivoted(rotation, position) @ mount @ correction
        return correction

    def _is_world(self, frame: str) -> bool:
        if self._odometry_source and frame == self._odometry_source.world_frame:
            return True
        named = frame in (self._tf_source.world_frame, self._map_frame) or _WORLD_NAME.fullmatch(frame)
        return bool(named) and self.tf.carries_motion(frame)

    def _sensor_frame(self, cloud_frame: str, sensor: Sensor) -> str:
        """Returns the frame that a cloud was seen from. For one in a world's or the robot's frame, a name must tell."""
        if given := frame_name(self._settings.of(sensor).frame):
            return given
        if not (self._is_world(cloud_frame) or BODY_NAME.fullmatch(cloud_frame)):
            return cloud_frame
        followed = [self._odometry_source.child_frame] if self._odometry_source else []
        linked = [one for one in self.tf.children() if any(self.tf.links(one, to) for to in (cloud_frame, *followed))]
        linked = sorted(frame for frame in linked if not _WORLD_NAME.fullmatch(frame))
        named = [frame for word in SENSOR_WORDS[sensor] for frame in linked if word in frame.lower()]
        bodies = (
            [cloud_frame] if BODY_NAME.fullmatch(cloud_frame) else [one for one in linked if one == self._base_frame]
        )
        if not (guesses := named + bodies + followed):
            setting = self._settings.of(sensor).frame_setting
            raise PoseError(f"the cloud is already in '{cloud_frame}'; set {setting} to the sensor's own frame")
        return guesses[0]
