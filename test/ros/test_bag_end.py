"""These tests play a bag to its end, which is no fault of a sensor."""

import json
from pathlib import Path

import pytest

pytest.importorskip("rclpy")

from diagnostic_msgs.msg import DiagnosticStatus

from subt_detection.formats.bag_writer import write_bag
from test.ros.heard import Statuses
from test.samples import CAMERA_TOPIC, LIDAR_TOPIC, demo_entries, demo_poses, in_order, pose_entry


def test_only_the_sensor_that_died_before_the_end_of_the_bag_is_a_fault(bench, tmp_path):
    first_frames = demo_entries(CAMERA_TOPIC)[:2]
    odometry = [pose_entry(pose, "/odom") for pose in demo_poses()]
    tf = demo_entries("/tf", "/tf_static")[:-3]  # SLAM lags, so the last sweep's poses were never recorded.
    write_bag(tmp_path / "a", in_order(*demo_entries(LIDAR_TOPIC), *tf, *first_frames, *odometry))
    statuses, node = Statuses(bench), bench.start_node("use_sim_time:=true", "odometry_topic:=/odom")
    for _ in range(3):  # A player that is slow to start is no fault either.
        statuses.wait(LIDAR_TOPIC, DiagnosticStatus.WARN, "waiting for the first cloud")
    player = bench.play(tmp_path / "a", "--rate", 0.5)

    statuses.wait(LIDAR_TOPIC, DiagnosticStatus.OK, "the bag has ended")
    bench.until(lambda: player.handle.poll() is not None)
    statuses.wait(CAMERA_TOPIC, DiagnosticStatus.ERROR, "no cloud for")
    folder = Path(statuses.wait("finds", DiagnosticStatus.OK)["folder"])
    assert node.interrupt() == 0
    (problem,) = json.loads((folder / "finds.json").read_text())["problems"]
    assert problem.startswith(f"{CAMERA_TOPIC}: dead or cut off")
    assert f"{LIDAR_TOPIC}: no cloud" not in node.output
    assert "dropped" not in node.output
    assert "nothing publishes" not in node.output
