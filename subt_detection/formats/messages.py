"""This module reads headers and poses from the messages of rclpy or of rosbags, whose fields have the same names."""

from typing import Any

import numpy as np

from subt_detection.geometry.pose_buffer import Transform
from subt_detection.geometry.poses import Trajectory, is_pose, pose_matrices
from subt_detection.settings import frame_name

CLOUD_TYPE = "sensor_msgs/msg/PointCloud2"
IMAGE_TYPE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE_TYPE = "sensor_msgs/msg/CompressedImage"
CAMERA_INFO_TYPE = "sensor_msgs/msg/CameraInfo"
TF_TYPE = "tf2_msgs/msg/TFMessage"
ODOMETRY_TYPE = "nav_msgs/msg/Odometry"
PATH_TYPE = "nav_msgs/msg/Path"


def is_own_output(topic: str) -> bool:
    """Returns whether this is a topic that the node publishes."""
    return topic.removesuffix("/compressed").split("/")[-2:-1] == ["subt_detection"]


def stamp_ns(header: Any) -> int:
    return int(header.stamp.sec) * 10**9 + int(header.stamp.nanosec)


def decode_transforms(message: Any, *, static: bool) -> list[Transform]:
    return [
        _transform(one, one.transform.translation, one.transform.rotation, static=static) for one in message.transforms
    ]


def decode_odometry(message: Any) -> Transform:
    return _transform(message, message.pose.pose.position, message.pose.pose.orientation, static=False)


def decode_path(message: Any) -> Trajectory:
    """Returns a Path's poses, less those that are broken. Of several with one stamp, the first is kept."""
    stamps_s = np.array([stamp_ns(one.header) / 1e9 for one in message.poses])
    rows = np.array([_row(one.pose.position, one.pose.orientation) for one in message.poses]).reshape(-1, 7)
    valid = is_pose(rows)
    stamps_s, order = np.unique(stamps_s[valid], return_index=True)
    return Trajectory(frame_name(message.header.frame_id), stamps_s, pose_matrices(rows[valid][order]))


def _transform(stamped: Any, translation: Any, rotation: Any, *, static: bool) -> Transform:
    frames, row = (frame_name(stamped.header.frame_id), frame_name(stamped.child_frame_id)), _row(translation, rotation)
    return Transform(*frames, None if static else stamp_ns(stamped.header) / 1e9, row[:3], row[3:])


def _row(translation: Any, rotation: Any) -> tuple[float, float, float, float, float, float, float]:
    return translation.x, translation.y, translation.z, rotation.x, rotation.y, rotation.z, rotation.w
