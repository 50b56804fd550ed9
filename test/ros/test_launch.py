"""These tests need `ros2 launch` and the package as colcon installs it."""

import os
import re
import signal
from pathlib import Path

import pytest

pytest.importorskip("launch_ros", reason="launch_ros comes with a full ROS 2; run these with colcon test")

from ament_index_python.packages import get_packages_with_prefixes
from diagnostic_msgs.msg import DiagnosticStatus
from rcl_interfaces.srv import GetParameters
from rclpy.parameter import parameter_value_to_python
from vision_msgs.msg import Detection3DArray

from test.ros.heard import Statuses
from test.samples import BOTH_SENSORS


def launch(bench, *arguments):
    return bench.start("ros2", "launch", "subt_detection", *arguments)


def test_the_demo_finds_three_artifacts_and_a_casualty(bench):
    finds = bench.listen(Detection3DArray, "/subt_detection/finds")
    process = launch(bench, "demo.launch.py", "rviz:=false")
    bench.until(lambda: finds and len(finds[-1].detections) == 4)
    statuses = Statuses(bench)
    for topic in BOTH_SENSORS:
        statuses.wait(topic, DiagnosticStatus.OK, "the bag has ended")
    assert process.interrupt() == 0
    assert "Traceback" not in process.output


@pytest.mark.parametrize("section", ["/**", "/rover/subt_detection"])
def test_only_arguments_that_are_given_override_the_file(bench, tmp_path, section):
    values = "{fixed_frame: world, map_frame: site, use_sim_time: true, max_range_m: 7}"
    (tmp_path / "a.yaml").write_text(f"{section}:\n  ros__parameters: {values}\n")
    arguments = f"params_file:={tmp_path / 'a.yaml'}", "namespace:=rover", "map_frame:=7", "lidar_topics:=/a,b"
    process = launch(bench, "detection.launch.py", *arguments, "rgbd_topics:=none")
    bench.until(lambda: "Ready" in process.output)
    names = ["fixed_frame", "map_frame", "use_sim_time", "max_range_m", "lidar_topics", "rgbd_topics"]
    reply = bench.call(GetParameters, "/rover/subt_detection/get_parameters", names=names)
    values = [parameter_value_to_python(one) for one in reply.values]
    assert values == ["world", "7", True, 7.0, ["/a", "b"], ["none"]]


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("params_file:=absent.yaml", "absent.yaml does not exist"),
        ("bag:=absent.bag", "absent.bag does not exist"),
        pytest.param(
            "rviz:=true",
            "rviz2 is not installed",
            marks=pytest.mark.skipif("rviz2" in get_packages_with_prefixes(), reason="rviz2 is installed"),
        ),
    ],
)
def test_what_is_missing_stops_the_launch_before_any_process_starts(bench, argument, message):
    process = launch(bench, "detection.launch.py", argument)
    bench.until(lambda: process.handle.poll() is not None)
    assert process.handle.returncode != 0
    assert message in process.output
    assert "process started" not in process.output
    with pytest.raises(ProcessLookupError):  # Its process group is empty.
        os.killpg(process.handle.pid, 0)


def test_a_killed_node_is_respawned_with_its_finds_and_a_new_launch_has_none(bench, monkeypatch):
    for name in ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE"):
        monkeypatch.delenv(name, raising=False)
    process = launch(bench, "demo.launch.py", "rviz:=false")
    bench.until(lambda: len(set(re.findall(r"Found #(\d+)", process.output))) == 4)
    pid = int(re.search(r"detector_node-\d+\]: process started with pid \[(\d+)\]", process.output)[1])
    assert b"config/fastdds_localhost.xml" in Path(f"/proc/{pid}/environ").read_bytes()
    os.kill(pid, signal.SIGKILL)
    bench.until(lambda: "Resumed with 4 confirmed finds" in process.output)
    assert process.interrupt() == 0
    again = launch(bench, "detection.launch.py")
    bench.until(lambda: "A new list of finds" in again.output)
    assert len(list(Path(os.environ["ROS_HOME"]).rglob("finds.json"))) == 2


def test_wrong_settings_end_the_launch_and_are_not_respawned(bench):
    process = launch(bench, "detection.launch.py", "lidar_model:=absent")
    bench.until(lambda: process.handle.poll() is not None)
    assert process.output.count("process started") == 1


def test_tf_can_be_in_the_namespace(bench):
    launch(bench, "detection.launch.py", "namespace:=rover", "namespaced_tf:=true", "lidar_odometry:=true")
    bench.until(lambda: all(map(bench.node.count_subscribers, ("/rover/tf", "/rover/tf_static"))))
    assert not bench.node.count_subscribers("/tf")
