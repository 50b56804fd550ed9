"""A sensor that is set up wrongly must never give a quiet, empty result."""

import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from subt_detection.formats.pointcloud2 import Sweep, decode_cloud
from subt_detection.geometry.pose_buffer import Transform
from test.samples import CAMERA_TOPIC, LIDAR_TOPIC, demo_entries, given, link

FLIP = np.float32([1, -1, -1])


@pytest.fixture(scope="module")
def clouds():
    topics = {"lidar": LIDAR_TOPIC, "rgbd": CAMERA_TOPIC}
    return {sensor: decode_cloud(demo_entries(topic)[3].message).points for sensor, topic in topics.items()}


def with_tf(pipeline, points, sensor, mount):
    pipeline.poses.add(mount)
    for tenth in (1, 2):
        pipeline.add_cloud("/a", sensor, given(Sweep(points, None, tenth * 10**8, mount.child)), 0)
    return list(pipeline.results(math.inf))[-1]


@pytest.mark.parametrize(
    ("taken_by", "factor", "given_as", "cause"),
    [
        ("lidar", 1000, "lidar", "seems to be in millimetres"),
        ("rgbd", 1000, "rgbd", "seems to be in millimetres"),
        ("lidar", 100, "lidar", "is it in metres"),
        ("lidar", FLIP, "lidar", "upside down"),
        ("rgbd", 1, "lidar", "optical axes"),
    ],
)
def test_a_files_likely_fault_is_named(pipeline, clouds, taken_by, factor, given_as, cause):
    assert not pipeline.detect_cloud(clouds[taken_by], taken_by).problem
    assert cause in pipeline.detect_cloud(clouds[taken_by] * factor, given_as).problem


def test_a_lidar_upside_down_is_named_where_tf_does_not_say_so(pipeline, clouds):
    problem = with_tf(pipeline, clouds["lidar"] * FLIP, "lidar", link("odom", "velodyne")).problem
    assert "upside down: does TF give 'velodyne' its true axes?" in problem


def test_it_is_no_fault_where_tf_does(pipeline, clouds):
    mount = Transform("odom", "velodyne", None, (0, 0, 0), tuple(Rotation.from_rotvec([np.pi, 0, 0]).as_quat()))
    result = with_tf(pipeline, clouds["lidar"] * FLIP, "lidar", mount)
    assert (result.problem, bool(result.detections)) == ("", True)


def test_optical_axes_under_a_body_frames_name_are_named(pipeline, clouds):
    result = with_tf(pipeline, clouds["rgbd"], "rgbd", link("odom", "camera_link", at=(0, 0, 1)))
    assert result.status != "ok"
    assert "in optical axes, while 'camera_link' has x forward" in result.problem


def test_far_missing_returns_are_no_sign_of_millimetres(pipeline, clouds):
    points = np.vstack([clouds["lidar"], np.full((3 * len(clouds["lidar"]), 3), 999)])
    result = pipeline.detect_cloud(points, "lidar")
    assert result.problem == ""
    np.testing.assert_array_equal(result.points, pipeline.detect_cloud(clouds["lidar"], "lidar").points)
