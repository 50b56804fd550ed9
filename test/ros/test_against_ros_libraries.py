"""Our decoder, poses and quaternions against those of ROS, which come with a full installation."""

import numpy as np
import pytest

REASON = "it comes with a full ROS 2; run this with colcon test"
point_cloud2 = pytest.importorskip("sensor_msgs_py.point_cloud2", reason=f"sensor_msgs_py: {REASON}")
tf2_ros = pytest.importorskip("tf2_ros", reason=f"tf2_ros: {REASON}")
tf_transformations = pytest.importorskip("tf_transformations", reason=f"tf_transformations: {REASON}")

from rclpy.serialization import deserialize_message
from rclpy.time import Time
from sensor_msgs.msg import PointCloud2
from tf2_msgs.msg import TFMessage

from subt_detection.detectors.detection import Detection
from subt_detection.formats.bag_writer import tf_message
from subt_detection.formats.bags import typestore
from subt_detection.formats.messages import decode_transforms
from subt_detection.formats.pointcloud2 import decode_cloud
from subt_detection.geometry.pose_buffer import PoseBuffer, PoseError, Transform
from subt_detection.ros.messages import messages
from test.formats.test_pointcloud2 import LAYOUTS, POINTS, STAMP_S
from test.samples import box, cloud


def as_rclpy(message, kind):
    return deserialize_message(bytes(typestore().serialize_cdr(message, message.__msgtype__)), kind)


def read_xyz(message):
    rows = point_cloud2.read_points(message, skip_nans=False)
    return np.column_stack([rows[axis] for axis in "xyz"])


@pytest.mark.parametrize("driver", LAYOUTS)
def test_clouds_decode_as_in_sensor_msgs_py(driver):
    dtype, columns, _ = LAYOUTS[driver]
    message = as_rclpy(cloud(POINTS, "lidar", STAMP_S, dtype, **columns), PointCloud2)
    ours = decode_cloud(message).points
    np.testing.assert_array_equal(ours, read_xyz(message))


def test_sensor_msgs_py_reads_our_window():
    points = POINTS.reshape(-1, 3)
    np.testing.assert_array_equal(read_xyz(messages.cloud(messages.header("odom", 0), points)), points)


def test_poses_match_tf2():
    rng, ours, theirs = np.random.default_rng(0), PoseBuffer(), tf2_ros.Buffer()
    links = [("base", "lidar", None), ("base", "camera", None)]
    links += [("odom", "base", float(t)) for t in np.arange(10, 13, 0.25)] + [("map", "odom", t) for t in (10.0, 13.0)]
    for parent, child, stamp_s in links:
        turn = rng.normal(size=4)
        transform = Transform(parent, child, stamp_s, tuple(rng.normal(size=3)), tuple(turn / np.linalg.norm(turn)))
        message = as_rclpy(tf_message([transform]), TFMessage)
        (theirs.set_transform if stamp_s else theirs.set_transform_static)(message.transforms[0], "test")
        ours.add(*decode_transforms(message, static=not stamp_s))
    for target, source in [("map", "lidar"), ("lidar", "odom"), ("camera", "lidar")]:
        times_s = rng.uniform(10, 12.75, 20)
        for time_s, pose in zip(times_s, ours.lookup(target, source, times_s), strict=True):
            found = theirs.lookup_transform(target, source, Time(seconds=time_s)).transform
            expected = tf_transformations.quaternion_matrix([getattr(found.rotation, axis) for axis in "xyzw"])
            expected[:3, 3] = [getattr(found.translation, axis) for axis in "xyz"]
            np.testing.assert_allclose(pose, expected, atol=1e-6)
    with pytest.raises(tf2_ros.ExtrapolationException):
        theirs.lookup_transform("map", "lidar", Time(seconds=12.9))
    with pytest.raises(PoseError):
        ours.lookup("map", "lidar", np.array([12.9]))


@pytest.mark.parametrize("yaw", [-3, -0.4, 0, 2])
def test_quaternions_match_tf_transformations(yaw):
    tilt = tf_transformations.euler_matrix(0.3, -1.1, 2)
    found = Detection("casualty", 1, box(yaw=yaw), tilt=tilt[:3, :3])
    expected = tilt @ tf_transformations.euler_matrix(0, 0, yaw)
    np.testing.assert_allclose(tf_transformations.quaternion_matrix(found.orientation), expected, atol=1e-9)
