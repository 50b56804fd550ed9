"""What goes wrong in the field, against the real node."""

import numpy as np
import pytest

pytest.importorskip("rclpy")

from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import TransformStamped
from rcl_interfaces.srv import GetParameters, SetParameters
from rclpy.parameter import Parameter
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import PointCloud2
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection3DArray

from subt_detection.formats.bag_writer import write_bag
from subt_detection.formats.pointcloud2 import decode_cloud
from subt_detection.paths import DEMO_BAG, MODELS
from subt_detection.ros.messages import messages
from test.drives import Drive
from test.ros.heard import Statuses
from test.samples import CAMERA_TOPIC, LIDAR_TOPIC, demo_entries, demo_poses, in_order, pose_entry

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
FLOOR = np.random.default_rng(0).uniform([1, -2, -0.6], [4, 2, -0.59], (200, 3))
NO_CAMERA = "rgbd_topics:=[none]"


class Rover:
    """Publishes a floor ten times a second, and its pose so many clouds later."""

    def __init__(self, bench, qos=10, topic=LIDAR_TOPIC, tf_lag=0, points=FLOOR):
        self._node, self._stamps_ns, self.tf_lag = bench.node, [], tf_lag
        self._points, self.spoil = points, lambda _: None
        self._tf = bench.node.create_publisher(TFMessage, "/tf", 100)
        self.clouds = bench.node.create_publisher(PointCloud2, topic, qos)
        self.timer = bench.node.create_timer(0.1, self._tick)

    def _tick(self):
        self._stamps_ns.append(self._node.get_clock().now().nanoseconds)
        message = messages.cloud(messages.header("lidar", self._stamps_ns[-1]), self._points)
        self.spoil(message)
        self.clouds.publish(message)
        if self.tf_lag is not None and len(self._stamps_ns) > self.tf_lag:
            header = messages.header("odom", self._stamps_ns[-1 - self.tf_lag])
            self._tf.publish(TFMessage(transforms=[TransformStamped(header=header, child_frame_id="lidar")]))


@pytest.fixture
def statuses(bench):
    return Statuses(bench)


@pytest.fixture
def detections(bench):
    return bench.listen(Detection3DArray, "/subt_detection/detections")


def test_missing_late_and_stopped_tf(bench, statuses, detections):
    rover = Rover(bench, tf_lag=None)
    bench.start_node(NO_CAMERA, "tf_timeout_s:=1.0")
    values = statuses.wait(LIDAR_TOPIC, WARN, "TF does not link 'lidar' to 'odom', so single sweeps")
    assert (values["pose source"], detections[-1].header.frame_id) == ("none", "lidar")

    rover.tf_lag = 2
    values = statuses.wait(LIDAR_TOPIC, OK)
    assert (values["pose source"], values["inference provider"]) == ("TF", "CPUExecutionProvider")
    assert detections[-1].header.frame_id == "odom"
    assert float(values["latency (ms)"]) > 100  # It waited for its own pose, and did not take the latest.
    assert float(values["input rate (Hz)"]) > 0

    rover.tf_lag = None
    later = statuses.wait(LIDAR_TOPIC, ERROR, "a sweep was dropped: TF from 'odom' to 'lidar' ends")
    assert int(later["dropped: no_pose"]) > int(values["dropped: no_pose"])


def test_a_sensor_that_restarts_with_the_other_kind_of_qos_is_heard_again(bench, statuses):
    node = bench.start_node(NO_CAMERA)
    for qos, reliability in [(qos_profile_sensor_data, "best_effort"), (10, "reliable")]:
        rover = Rover(bench, qos)
        assert statuses.wait(LIDAR_TOPIC, having=lambda one: one["latency (ms)"])["reliability"] == reliability
        rover.timer.cancel()
        bench.node.destroy_publisher(rover.clouds)
        statuses.wait(LIDAR_TOPIC, ERROR, "nothing publishes it")
    assert (node.interrupt(), "Traceback" in node.output) == (0, False)


def test_malformed_clouds_and_a_wrong_clock_are_named_and_survived(bench, statuses, detections):
    rover, node = Rover(bench), bench.start_node(NO_CAMERA)
    faults = {
        "fits neither": lambda cloud: setattr(cloud, "width", 201),
        "lacks x, y or z": lambda cloud: cloud.fields.pop(),
        "the limit is 10,000,000": lambda cloud: setattr(cloud, "height", 2**31),
        "no valid points": lambda cloud: setattr(cloud, "data", bytes([255]) * 2400),
        "the sensor's clock is frozen": lambda cloud: setattr(cloud, "header", messages.header("lidar", 5)),
        "wrong clock: the stamps are": lambda cloud: setattr(cloud.header.stamp, "sec", 1000),
    }
    for text, rover.spoil in faults.items():
        values = statuses.wait(LIDAR_TOPIC, text=text)
    assert int(values["dropped: malformed"]) >= 3
    assert int(values["dropped: no_points"]) >= 1
    rover.spoil, count = lambda _: None, len(detections)
    bench.until(lambda: len(detections) > count + 3)
    assert (node.interrupt(), "Traceback" in node.output) == (0, False)


def test_a_model_that_fails_is_named_and_the_other_sensor_is_still_served(bench, statuses, tmp_path):
    (tmp_path / "a.onnx").write_bytes((MODELS / "parta2.onnx").read_bytes().replace(b'"levels": 4', b'"levels": 2'))
    node = bench.start_node(f"lidar_model:={tmp_path / 'a.onnx'}", "use_sim_time:=true")
    bench.play(DEMO_BAG, "--loop")
    assert int(statuses.wait(LIDAR_TOPIC, ERROR, "the model failed")["dropped: failed"])
    statuses.wait(CAMERA_TOPIC, having=lambda values: values["latency (ms)"])
    assert node.interrupt() == 0


def test_three_times_the_load_skips_windows_says_so_and_starves_no_sensor(bench, statuses, detections):
    node = bench.start_node("use_sim_time:=true", "lidar_model:=votenet", "stride_sweeps:=1", "threads:=1")
    player = bench.play(DEMO_BAG, "--rate", 4, "--loop")
    statuses.wait(LIDAR_TOPIC, WARN, "overload", lambda values: int(values["clouds received"]) > 200)
    assert statuses.wait(CAMERA_TOPIC)["latency (ms)"]
    player.interrupt()
    searched = len(detections)
    values = statuses.wait(LIDAR_TOPIC, OK, "the bag has ended")
    assert int(values["dropped: overload"]) >= 2 / 3 * int(values["clouds received"])
    assert len(detections) - searched <= 10  # No backlog was left to work through.
    assert node.interrupt() == 0


def test_thresholds_and_crops_change_at_run_time_once_they_are_checked(bench, detections):
    def change(name, value):
        parameters = [Parameter(name, value=value).to_parameter_msg()]
        return bench.call(SetParameters, "/subt_detection/set_parameters", parameters=parameters).results[0]

    windows = bench.listen(PointCloud2, "/subt_detection/window")
    Rover(bench, points=Drive().sweep())
    bench.start_node(NO_CAMERA, "min_score:=1.0")
    bench.until(lambda: windows and detections)
    assert not detections[-1].detections
    for name, value, reason in [
        ("max_range_m", 99.0, "must be from 1 to 30"),
        ("min_range_m", 9.0, "must be below max_range_m"),
        ("min_score", "high", "must be a number"),
        ("body_max_m", [1.0, 1.0], "needs 3 values"),
        ("lidar_model", "votenet", "read-only"),
    ]:
        result = change(name, value)
        assert (result.successful, reason in result.reason) == (False, True), result.reason
    assert (
        bench.call(GetParameters, "/subt_detection/get_parameters", names=["max_range_m"]).values[0].double_value == 8
    )
    for name, value in [("max_range_m", 6), ("min_score", 0.5), ("body_max_m", [0.6, 0.4, 1.0])]:
        assert change(name, value).successful
    bench.until(lambda: detections[-1].detections and np.hypot(*decode_cloud(windows[-1]).points.T[:2]).max() <= 6)


def test_two_robots_keep_their_topics_diagnostics_and_finds_apart(bench, statuses):
    heard = {name: bench.listen(Detection3DArray, f"/{name}/subt_detection/detections") for name in "ab"}
    for name in heard:
        bench.start_node(NO_CAMERA, "lidar_topics:=[points]", "run_name:=same", namespace=f"/{name}")
    Rover(bench, topic="/a/points")
    statuses.wait("b/subt_detection: /b/points", ERROR, "offered on /a/points")
    bench.until(lambda: heard["a"])
    assert not heard["b"]
    for name in heard:
        assert statuses.wait(f"{name}/subt_detection: finds", OK)["folder"].endswith(f"/{name}/same/1")


@pytest.mark.parametrize(
    ("parameter", "source", "frame_id"),
    [("odometry_topic:=/odom", "the odometry on /odom", "odom"), ("lidar_odometry:=true", "KISS-ICP", "lidar_odom")],
)
def test_poses_without_tf(bench, statuses, tmp_path, parameter, source, frame_id):
    odometry = [pose_entry(pose, "/odom") for pose in demo_poses()]
    write_bag(tmp_path / "a", in_order(*demo_entries(LIDAR_TOPIC, "/tf_static"), *odometry))
    finds = bench.listen(Detection3DArray, "/subt_detection/finds")
    bench.start_node(NO_CAMERA, parameter)
    bench.play(tmp_path / "a", "--loop")
    bench.until(lambda: finds and len(finds[-1].detections) >= 3)
    assert finds[-1].header.frame_id == frame_id
    assert statuses.wait(LIDAR_TOPIC)["pose source"].startswith(source)
