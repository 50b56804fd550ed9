import re
from dataclasses import replace

import numpy as np
import pytest

pytest.importorskip("rclpy")

from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Image, PointCloud2
from vision_msgs.msg import Detection3DArray
from visualization_msgs.msg import Marker, MarkerArray

from subt_detection.detectors.detection import kind_of
from subt_detection.formats.messages import stamp_ns
from subt_detection.paths import DEMO_BAG
from test.ros.heard import LATCHED, centre, sightings
from test.samples import (
    ALL_OF_THE_DEMO,
    BOTH_SENSORS,
    CAMERA_TOPIC,
    DEMO_TRUTH,
    LIDAR_TOPIC,
    demo_artifacts_among,
    demo_entries,
    write_ros1_bag,
)


def test_a_played_bags_artifacts_appear_in_all_three_topics(bench):
    detections = bench.listen(Detection3DArray, "/subt_detection/detections")
    finds = bench.listen(Detection3DArray, "/subt_detection/finds")
    markers = bench.listen(MarkerArray, "/subt_detection/markers")
    windows = bench.listen(PointCloud2, "/subt_detection/window")
    clock = bench.listen(Clock, "/clock")
    node, player = bench.start_node("use_sim_time:=true"), bench.play(DEMO_BAG, "--rate", 0.5)
    bench.until(lambda: player.handle.poll() is not None and finds and len(finds[-1].detections) >= 4)
    late = bench.listen(Detection3DArray, "/subt_detection/finds", LATCHED)
    bench.until(lambda: late)

    assert demo_artifacts_among(sightings(detections)) == ALL_OF_THE_DEMO
    stamps = {stamp_ns(entry.message.header) for entry in demo_entries(*BOTH_SENSORS)}
    assert {stamp_ns(array.header) for array in detections} <= stamps
    assert {array.header.frame_id for array in detections + finds + windows} == {"odom"}

    assert demo_artifacts_among(sightings(late[-1:])) == ALL_OF_THE_DEMO
    named = {
        (one.id, kind_of(one.results[0].hypothesis.class_id)) for array in finds + late for one in array.detections
    }
    assert len(named) == 4

    labels = {int(number): label for number, label in named}
    drawn = [(labels[one.id], centre(one.pose)) for one in markers[-1].markers if one.ns == "finds"]
    assert demo_artifacts_among(drawn) == ALL_OF_THE_DEMO
    assert any(one.ns == "boxes" and len(one.points) == 24 for array in markers for one in array.markers)
    for array in markers:
        assert (array.markers[0].action, array.markers[0].header.frame_id) == (Marker.DELETEALL, "odom")
        assert len({(one.ns, one.id) for one in array.markers}) == len(array.markers)

    assert max(window.width for window in windows) > 50_000
    assert clock[-1].clock.sec > clock[0].clock.sec >= 1_700_000_000
    assert "ExecutionProvider" in node.output
    assert (player.handle.returncode, node.interrupt()) == (0, 0)
    assert "Traceback" not in node.output


def test_a_lying_person_seen_by_lidar_and_camera_is_one_find(bench):
    detections = bench.listen(Detection3DArray, "/subt_detection/detections")
    finds = bench.listen(Detection3DArray, "/subt_detection/finds")
    markers = bench.listen(MarkerArray, "/subt_detection/markers")
    heightmaps = bench.listen(Image, "/subt_detection/heightmap")
    node, player = bench.start_node("use_sim_time:=true"), bench.play(DEMO_BAG, "--rate", 0.5)
    bench.until(lambda: player.handle.poll() is not None and finds)

    def at_the_person(places):
        person = DEMO_TRUTH.boxes[DEMO_TRUTH.names.index("casualty"), :3]
        return [name for name, place in places if np.linalg.norm(place - person) < 1]

    assert set(at_the_person(sightings(detections))) >= {"survivor", "casualty"}  # the LiDAR's word, and the camera's
    assert at_the_person(sightings(finds[-1:])) == ["casualty"]
    assert at_the_person((one.ns, centre(one.pose)) for one in markers[-1].markers).count("casualty_finds") == 1
    assert " casualty at " in node.output
    assert any(one.ns == "casualties" for array in markers for one in array.markers)
    pictures = [np.reshape(one.data, (one.height, one.width, 3)).astype(int) for one in heightmaps]
    assert any((picture[..., 0] > picture[..., 1]).any() for picture in pictures)  # a casualty's outline


def test_the_node_runs_votenet(bench):
    detections = bench.listen(Detection3DArray, "/subt_detection/detections")
    bench.start_node("use_sim_time:=true", "lidar_model:=votenet", "rgbd_topics:=[none]")
    bench.play(DEMO_BAG, "--loop")
    bench.until(lambda: demo_artifacts_among(sightings(detections)) == ALL_OF_THE_DEMO)
    assert {array.header.frame_id for array in detections} == {"odom"}


def test_a_camera_alone_without_tf_gives_boxes_in_its_own_frame(bench, tmp_path):
    write_ros1_bag(tmp_path / "a.bag", demo_entries(CAMERA_TOPIC))
    detections = bench.listen(Detection3DArray, "/subt_detection/detections")
    bench.start_node("lidar_topics:=[none]")
    bench.play(tmp_path / "a.bag", "--loop")
    bench.until(lambda: sightings(detections))
    assert {array.header.frame_id for array in detections} == {"camera_depth_optical_frame"}
    label, (_, _, ahead_m) = sightings(detections)[0]
    assert (label, 1 < ahead_m < 6) == ("casualty", True)


def test_a_looped_ros1_bag_without_tf_gives_single_sweeps(bench, tmp_path):
    entries = [replace(entry, topic="points") for entry in demo_entries(LIDAR_TOPIC)[:3]]
    write_ros1_bag(tmp_path / "a.bag", entries)
    detections = bench.listen(Detection3DArray, "/subt_detection/detections")
    node, player = bench.start_node("lidar_topics:=[/points]"), bench.play(tmp_path / "a.bag", "--loop")
    bench.until(lambda: len(detections) > 6)
    assert {array.header.frame_id for array in detections} == {"velodyne"}
    bench.until(lambda: "single sweeps" in node.output)
    assert player.interrupt() == 0


def test_silence_names_the_topics_that_have_clouds(bench):
    bench.node.create_publisher(PointCloud2, "/oak/points", 1)
    node = bench.start_node("rgbd_topics:=[/oak/points]")
    bench.until(lambda: node.output.count("no cloud for") >= 2)
    assert re.search("/velodyne_points: no cloud for .* offered on /oak/points\n", node.output)
    assert re.search("/oak/points: no cloud for .* its publisher is silent\n", node.output)


@pytest.mark.parametrize(
    ("parameter", "message"), [("max_range:=7.0", "did you mean 'max_range_m'"), ("lidar_model:=absent", "'absent'")]
)
def test_a_wrong_parameter_ends_the_node_with_its_name(bench, parameter, message):
    node = bench.start_node(parameter)
    bench.until(lambda: node.handle.poll() is not None)
    assert node.handle.returncode == 1
    assert message in node.output
    assert "Traceback" not in node.output
