"""These tests give the live node its sensors in each form that drivers publish."""

import json
from pathlib import Path

import pytest

pytest.importorskip("rclpy")

from diagnostic_msgs.msg import DiagnosticStatus
from sensor_msgs.msg import CameraInfo
from vision_msgs.msg import Detection3DArray

from subt_detection.formats.bag_writer import write_bag
from subt_detection.formats.bags import typestore
from test.rigs import CONFIG, IMAGE_TOPIC, INFO_TOPIC, depth_entries, fast_lio_entries, lio_sam_entries
from test.ros.heard import LATCHED, Statuses, sightings
from test.samples import (
    ALL_OF_THE_DEMO,
    CAMERA_TOPIC,
    demo_artifacts_among,
    demo_entries,
    in_order,
    write_ros1_bag,
)

NO_LIDAR = "lidar_topics:=[none]"
COMPRESSED = "32FC1; compressedDepth png"


def play_and_detect(bench, bag, *parameters, params_file=None, expected=()):
    """Returns the node, once it has detected the demo's casualty and the other expected objects in a looped bag."""
    detections = bench.listen(Detection3DArray, "/subt_detection/detections")
    player = bench.play(bag, "--loop")
    bench.until(lambda: "Waiting" in player.output)
    node = bench.start_node("use_sim_time:=true", *parameters, params_file=params_file)
    bench.until(lambda: set(expected) <= set(demo_artifacts_among(sightings(detections))))
    # Only a camera's model gives that label.
    bench.until(lambda: demo_artifacts_among(one for one in sightings(detections) if one[0] == "casualty"))
    return node


def write_camera_bag(path, *entries):
    write_bag(path, in_order(*demo_entries("/tf", "/tf_static"), *entries))
    return path


@pytest.mark.parametrize(("has_images", "heard"), [(True, IMAGE_TOPIC), (False, CAMERA_TOPIC)])
def test_a_realsense_is_searched_once_by_default_and_no_topic_shows_as_silent(bench, tmp_path, has_images, heard):
    bag = write_camera_bag(tmp_path / "a", *demo_entries(CAMERA_TOPIC), *(depth_entries() if has_images else []))
    statuses, node = Statuses(bench), play_and_detect(bench, bag, NO_LIDAR)
    statuses.wait(heard, DiagnosticStatus.OK, "searching")
    assert [topic for topic in (IMAGE_TOPIC, CAMERA_TOPIC) if bench.node.count_subscribers(topic)] == [heard]
    folder = Path(statuses.wait("finds")["folder"])
    assert node.interrupt() == 0
    assert "no cloud for" not in node.output
    assert list(json.loads((folder / "finds.json").read_text())["clouds"]) == [heard]


@pytest.mark.parametrize(
    ("topic", "parameters"),
    [
        (f"{IMAGE_TOPIC}/compressedDepth", []),
        ("/oak/stereo/image_raw/compressedDepth", ["rgbd_topics:=[/oak/stereo/image_raw/compressedDepth]"]),
    ],
)
def test_compressed_depth_is_heard(bench, tmp_path, topic, parameters):
    bag = write_camera_bag(tmp_path / "a", *depth_entries(topic, COMPRESSED))
    play_and_detect(bench, bag, NO_LIDAR, *parameters)


def test_a_latched_camera_info_reaches_a_node_that_starts_later(bench, tmp_path):
    info, *entries = depth_entries()
    later_images = [entry for entry in entries if entry.topic == IMAGE_TOPIC]
    publisher = bench.node.create_publisher(CameraInfo, INFO_TOPIC, LATCHED)
    publisher.publish(bytes(typestore().serialize_cdr(info.message, info.message.__msgtype__)))
    play_and_detect(bench, write_camera_bag(tmp_path / "a", *later_images), NO_LIDAR)


def test_a_missing_camera_info_is_named_and_a_cloud_stands_in(bench, tmp_path):
    images = [entry for entry in depth_entries() if entry.topic == IMAGE_TOPIC]
    write_ros1_bag(tmp_path / "images.bag", images)
    statuses = Statuses(bench)
    bench.start_node(NO_LIDAR, f"rgbd_topics:=[{CAMERA_TOPIC}, {IMAGE_TOPIC}]")
    player = bench.play(tmp_path / "images.bag", "--loop")
    statuses.wait(IMAGE_TOPIC, DiagnosticStatus.ERROR, f"need a CameraInfo on {INFO_TOPIC}, but nothing publishes it")
    assert not bench.node.count_subscribers(CAMERA_TOPIC)

    player.interrupt()
    write_ros1_bag(tmp_path / "both.bag", in_order(*images, *demo_entries(CAMERA_TOPIC)))
    bench.play(tmp_path / "both.bag", "--loop")
    statuses.wait(CAMERA_TOPIC, having=lambda values: values["latency (ms)"])
    assert bench.node.count_subscribers(CAMERA_TOPIC) == 1


def test_the_configuration_for_lio_sam_finds_everything(bench, tmp_path):
    write_bag(tmp_path / "a", lio_sam_entries())
    node = play_and_detect(
        bench, tmp_path / "a", params_file=CONFIG / "velodyne_lio_sam.yaml", expected=ALL_OF_THE_DEMO
    )
    assert "two parents" not in node.output


def test_the_configuration_for_fast_lio_hears_livoxs_own_message(bench, tmp_path):
    pytest.importorskip("livox_ros_driver2")
    write_bag(tmp_path / "a", fast_lio_entries())
    detections = bench.listen(Detection3DArray, "/subt_detection/detections")
    bench.start_node("use_sim_time:=true", params_file=CONFIG / "livox_fast_lio.yaml")
    bench.play(tmp_path / "a", "--loop")
    bench.until(lambda: {"backpack", "survivor"} <= set(demo_artifacts_among(sightings(detections))))
    assert detections[-1].header.frame_id == "camera_init"
