"""These tests build the node's outputs from rosbags' classes, with no ROS, and read them back from their bytes."""

from dataclasses import replace

import numpy as np
import pytest

from subt_detection.formats.bags import open_bag, typestore
from subt_detection.formats.pointcloud2 import decode_cloud
from subt_detection.messages.builder import MessageBuilder
from subt_detection.messages.markers import MarkerBuilder
from subt_detection.messages.rosbags_classes import rosbags_class
from subt_detection.offline.replay import replay
from subt_detection.paths import DEMO_BAG
from subt_detection.pipeline import Pipeline
from subt_detection.settings import Settings
from test.samples import ALL_OF_THE_DEMO, BOTH_SENSORS, DEMO_TRUTH, demo_artifacts_among

MESSAGES = MessageBuilder(rosbags_class)
MARKERS = MarkerBuilder(MESSAGES)


def received(message):
    return typestore().deserialize_cdr(typestore().serialize_cdr(message, message.__msgtype__), message.__msgtype__)


def position(pose):
    return [pose.position.x, pose.position.y, pose.position.z]


@pytest.fixture(scope="module")
def demo(detectors):
    """Returns the demo's result with the most detections, and its confirmed finds."""
    pipeline = Pipeline(Settings(), detectors)
    with open_bag(DEMO_BAG) as bag:
        fullest = max(replay(bag, BOTH_SENSORS, pipeline), key=lambda result: len(result.detections))
    return fullest, pipeline.mission.finds.confirmed()


def test_finds_keep_their_ids_labels_and_boxes(demo):
    result, finds = demo
    header = MESSAGES.header("map", 1_700_000_000_123_456_789)
    message = received(MESSAGES.detection_array(header, [*map(MESSAGES.detection, finds)]))
    labelled = [(one.results[0].hypothesis.class_id, position(one.bbox.center)) for one in message.detections]
    assert demo_artifacts_among(labelled) == ALL_OF_THE_DEMO
    assert [one.id for one in message.detections] == [str(find.id) for find in finds]
    assert [one.bbox.size.x for one in message.detections] == [find.box[3] for find in finds]
    assert {one.header.stamp.nanosec for one in message.detections} == {123_456_789}
    assert MESSAGES.detection(result.detections[0]).id == ""


def test_markers_clear_the_last_ones_and_only_detections_fade(demo):
    result, finds = demo
    find_markers = [marker for find in finds for marker in MARKERS.find_markers("map", find)]
    clearing, *markers = received(MARKERS.marker_array([result], "map", find_markers)).markers
    assert (clearing.action, clearing.header.frame_id) == (clearing.DELETEALL, "odom")
    assert len({(one.ns, one.id) for one in markers}) == len(markers)
    assert [len(one.points) for one in markers if one.ns == "boxes"] == [24] * len(result.detections)
    assert {one.ns for one in markers if not one.lifetime.sec} == {"finds", "find_labels", "casualty_finds"}


def test_a_demoted_find_is_grey_and_has_a_question_mark(demo):
    _, finds = demo
    box, name, *_ = MARKERS.find_markers("map", replace(finds[0], confirmed=False, demoted=True))
    assert box.color.r == box.color.g == box.color.b
    assert name.text == f"#{finds[0].id}:{finds[0].label}?"


@pytest.mark.parametrize(("offset_m", "point_step"), [(0, 12), (5e6, 24)])
def test_a_cloud_keeps_its_millimetres_in_utm(offset_m, point_step):
    points = np.random.default_rng(0).uniform(1, 8, (50, 3)) + offset_m
    message = received(MESSAGES.cloud(MESSAGES.header("utm"), points))
    assert message.point_step == point_step
    np.testing.assert_allclose(decode_cloud(message).points, points, rtol=0, atol=1e-3)


def test_the_truth_lies_within_a_finds_covariance_which_is_not_lax(demo):
    for find in demo[1]:
        covariance = received(MESSAGES.detection(find)).results[0].pose.covariance.reshape(6, 6)
        error_m = find.centre - DEMO_TRUTH.boxes[DEMO_TRUTH.names.index(find.label), :3]
        assert error_m @ np.linalg.solve(covariance[:3, :3], error_m) < 11.3  # 99% of three degrees of freedom
        assert 0.01**2 < np.linalg.eigvalsh(covariance).min() <= covariance[:3, :3].max() < 0.3**2


def test_viewpoints_are_in_the_order_of_the_finds_and_face_them(demo):
    _, finds = demo
    for pose, find in zip(received(MESSAGES.viewpoints(MESSAGES.header("map"), finds)).poses, finds, strict=True):
        yaw, ahead_m = 2 * np.arctan2(pose.orientation.z, pose.orientation.w), (find.centre - position(pose))[:2]
        assert 1 < np.linalg.norm(ahead_m) < 8
        assert ahead_m / np.linalg.norm(ahead_m) == pytest.approx([np.cos(yaw), np.sin(yaw)])
