"""These tests build the node's outputs from rosbags' classes, with no ROS, and read them back from their bytes."""

from array import array
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from subt_detection.formats.bags import open_bag
from subt_detection.formats.pointcloud2 import decode_cloud
from subt_detection.messages.builder import MessageBuilder
from subt_detection.messages.markers import MarkerBuilder
from subt_detection.offline.replay import replay
from subt_detection.paths import DEMO_BAG
from subt_detection.pipeline import Pipeline
from subt_detection.settings import Settings
from test.samples import ALL_OF_THE_DEMO, BOTH_SENSORS, demo_artifacts_among

STORE = get_typestore(Stores.ROS2_HUMBLE)
for name, definition in {
    "BoundingBox3D": "geometry_msgs/Pose center\ngeometry_msgs/Vector3 size",
    "ObjectHypothesis": "string class_id\nfloat64 score",
    "ObjectHypothesisWithPose": "ObjectHypothesis hypothesis\ngeometry_msgs/PoseWithCovariance pose",
    "Detection3D": "std_msgs/Header header\nObjectHypothesisWithPose[] results\nBoundingBox3D bbox\nstring id",
    "Detection3DArray": "std_msgs/Header header\nDetection3D[] detections",
}.items():
    STORE.register(get_types_from_msg(definition, f"vision_msgs/msg/{name}"))


def default(node_type, details):
    if node_type == Nodetype.NAME:
        return rosbags_class(details)()
    if node_type == Nodetype.BASE:
        return "" if details[0] == "string" else 0
    (item_type, item), length = details
    return np.zeros(length, item[0]) if item_type == Nodetype.BASE else []


@cache
def rosbags_class(type_name):
    """Returns rosbags' class of that type, with defaults for its fields as ROS's classes have."""

    class WithDefaults(STORE.types[type_name]):
        def __init__(self, **given):
            defaults = {name: default(*kind) for name, kind in STORE.fielddefs[type_name][1]}
            given = {name: np.asarray(value) if isinstance(value, array) else value for name, value in given.items()}
            super().__init__(**defaults | given)

    return WithDefaults


MESSAGES = MessageBuilder(rosbags_class)
MARKERS = MarkerBuilder(MESSAGES)


def received(message):
    return STORE.deserialize_cdr(STORE.serialize_cdr(message, message.__msgtype__), message.__msgtype__)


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
