"""These tests play recordings as people really make them."""

import pytest

pytest.importorskip("rclpy")

from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import Image
from std_msgs.msg import String

from subt_detection.formats.bag_writer import Entry
from subt_detection.formats.bags import typestore
from test.rigs import IMAGE_TOPIC, depth_entries
from test.samples import write_ros1_bag


def text_entry(topic, time_s, text):
    return Entry(topic, time_s, typestore().types["std_msgs/msg/String"](text))


def test_a_split_ros1_run_of_depth_images_waits_and_is_played_whole_without_its_forbidden_topic(bench, tmp_path):
    entries = depth_entries()[:8]
    write_ros1_bag(tmp_path / "run_0.bag", [text_entry("/camera/0/status", entries[0].time_s, "on"), *entries[:4]])
    write_ros1_bag(tmp_path / "run_1.bag", entries[4:])
    player = bench.play(tmp_path / "run_1.bag", tmp_path / "run_0.bag")
    bench.until(lambda: f"Waiting for a subscriber to {IMAGE_TOPIC}" in player.output)
    images = bench.listen(Image, IMAGE_TOPIC)
    bench.until(lambda: player.handle.poll() is not None)
    assert player.handle.returncode == 0
    assert "Not playing /camera/0/status: ROS 2 forbids that name" in player.output
    assert [image.header.stamp.nanosec for image in images] == [
        entry.message.header.stamp.nanosec for entry in entries if entry.topic == IMAGE_TOPIC
    ]


def test_a_late_subscriber_gets_the_last_message_of_a_latched_topic(bench, tmp_path):
    _, image, *_ = depth_entries()
    early = [text_entry(topic, image.time_s - 0.1, text) for text in ("old", "new") for topic in ("/map", "/chatter")]
    write_ros1_bag(
        tmp_path / "a.bag", [*early, image, text_entry("/chatter", image.time_s + 100, "")], latched=["/map"]
    )
    images = bench.listen(Image, IMAGE_TOPIC)
    bench.play(tmp_path / "a.bag")
    bench.until(lambda: images)
    maps = bench.listen(String, "/map", QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL))
    bench.until(lambda: maps)
    assert maps[0].data == "new"
    (chatter,) = bench.node.get_publishers_info_by_topic("/chatter")
    assert chatter.qos_profile.durability == DurabilityPolicy.VOLATILE
