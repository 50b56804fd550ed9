"""A sensor that goes blind, against the real node."""

import json
from dataclasses import replace

import numpy as np
import pytest

pytest.importorskip("rclpy")

from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import TransformStamped
from sensor_msgs.msg import PointCloud2
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection3DArray

from subt_detection.formats.bag_writer import write_bag
from subt_detection.formats.pointcloud2 import decode_cloud
from subt_detection.ros.messages import messages
from test.drives import Drive, ahead
from test.ros.heard import LATCHED, Statuses, ids
from test.samples import LIDAR_TOPIC
from test.spoilers import covered, dust, silent
from test.tracking.test_staying_found import TWO, restarting

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR


class ParkedRover:
    """A ParkedRover stands near a person, and publishes its pose and its sweeps, as `spoil` leaves them."""

    def __init__(self, node):
        entries = Drive(route=ahead(0), seconds=0.7).entries()
        self._sweeps = [decode_cloud(one.message).points for one in entries if one.topic == LIDAR_TOPIC]
        self._node, self.sent = node, 0
        self.spoil = None
        self._tf = node.create_publisher(TFMessage, "/tf", 100)
        self._clouds = node.create_publisher(PointCloud2, LIDAR_TOPIC, 10)
        node.create_timer(0.1, self._tick)

    def _tick(self):
        self.sent += 1
        stamp_ns, points = self._node.get_clock().now().nanoseconds, self._sweeps[self.sent % len(self._sweeps)]
        pose = TransformStamped(header=messages.header("odom", stamp_ns), child_frame_id="lidar")
        self._tf.publish(TFMessage(transforms=[pose]))
        if (points := self.spoil(9.0, LIDAR_TOPIC, points) if self.spoil else points) is not None:
            self._clouds.publish(messages.cloud(messages.header("lidar", stamp_ns), points.astype(np.float32)))


def saved(tmp_path):
    return json.loads((tmp_path / "run" / "1" / "finds.json").read_text())


def start_node(bench, tmp_path, *parameters):
    return bench.start_node("rgbd_topics:=[none]", f"finds_dir:={tmp_path}", "run_name:=run", *parameters)


def test_a_covered_side_warns_while_it_lasts_and_outlives_a_respawn(bench, tmp_path):
    statuses, rover, node = Statuses(bench), ParkedRover(bench.node), start_node(bench, tmp_path)
    statuses.wait(LIDAR_TOPIC, OK)
    rover.spoil = covered(lambda bearings, *_: bearings > 0)
    words = "no returns in 50% of its view, on the left"
    statuses.wait(LIDAR_TOPIC, WARN, words, having=lambda values: "(0.0, 0.0) in 'odom'" in values["last blind spell"])
    rover.spoil = None
    statuses.wait(LIDAR_TOPIC, OK)
    bench.until(lambda: any(words in line and " s and 0.0 m, from " in line for line in node.output.splitlines()))

    rover.spoil = silent(0)
    statuses.wait(LIDAR_TOPIC, ERROR, "no cloud for")
    bench.until(lambda: any("dead or cut off" in entry for entry in saved(tmp_path)["problems"]))
    node.handle.kill()
    node.handle.wait()
    before = saved(tmp_path)["problems"]
    assert sum(words in entry for entry in before) == 1
    rover.spoil = None
    node = start_node(bench, tmp_path)
    bench.until(lambda: "Ready" in node.output)
    statuses.wait(LIDAR_TOPIC, OK)
    node.interrupt()
    assert saved(tmp_path)["problems"][: len(before)] == before


def test_dust_is_warned_about_and_demotes_nobody(bench, tmp_path):
    statuses, node = Statuses(bench), start_node(bench, tmp_path)
    finds = bench.listen(Detection3DArray, "/subt_detection/finds", LATCHED)
    statuses.wait(LIDAR_TOPIC, ERROR, "no cloud for")
    bench.until(lambda: saved(tmp_path)["problems"])
    rover = ParkedRover(bench.node)  # Its late start is no problem, as it has not moved.
    bench.until(lambda: ids(finds))
    rover.spoil, enough = dust(1), rover.sent + 110
    statuses.wait(LIDAR_TOPIC, WARN, "blinded by dust")
    bench.until(lambda: rover.sent > enough)
    node.interrupt()
    record = saved(tmp_path)
    assert [(find["label"], find["demoted"]) for find in record["finds"] if find["confirmed"]] == [("survivor", False)]
    assert sum("blinded by dust" in entry for entry in record["problems"]) == 1
    assert not any("no cloud for" in entry for entry in record["problems"])


def test_a_restart_of_the_odometry_is_warned_about_and_merges_nobody(bench, tmp_path):
    write_bag(tmp_path / "bag", replace(TWO, odometry=restarting(TWO.route)).entries())
    statuses, player = Statuses(bench), bench.play(tmp_path / "bag", "--rate", 0.4)
    finds = bench.listen(Detection3DArray, "/subt_detection/finds", LATCHED)
    bench.until(lambda: "Waiting" in player.output)
    node = start_node(bench, tmp_path, "use_sim_time:=true")
    statuses.wait(LIDAR_TOPIC, WARN, "the odometry restarted")
    bench.until(lambda: len(ids(finds)) == 2)
    node.interrupt()
    record = saved(tmp_path)
    centres = sorted(find["center"] for find in record["finds"] if find["confirmed"])
    np.testing.assert_allclose(centres, TWO.centres - [9, 0, 0], atol=0.5)
    assert any("the odometry restarted" in entry for entry in record["problems"])
