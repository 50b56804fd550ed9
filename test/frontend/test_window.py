import numpy as np
import pytest

from subt_detection.formats.pointcloud2 import Sweep
from subt_detection.frontend.deskew import DeskewedSweep, SweepPoses, deskew
from subt_detection.frontend.pose_selector import PoseSelector
from subt_detection.frontend.sweep_buffer import SweepBuffer
from subt_detection.frontend.window import Window
from subt_detection.geometry.boxes import rotate_z
from subt_detection.geometry.pose_buffer import PoseError
from subt_detection.geometry.poses import pose_matrices
from subt_detection.settings import Settings
from test.samples import link

LANDMARKS = np.random.default_rng(0).uniform([3, -3, 0], [5, 3, 1], (40, 3))
MOUNT = np.array([0, 0, 0.6])


def drive(start=(0, 0, 0), **settings):
    """2 m/s along x, turning at 1 rad/s."""
    poses = PoseSelector(Settings(**settings))
    poses.add(link("base_link", "lidar", at=MOUNT))
    for time_s in np.linspace(0, 1, 51):
        poses.add(link("odom", "base_link", time_s, at=np.add(start, [2 * time_s, 0, 0]), yaw=time_s))
    return poses


def points_of(buffer):
    return Window.of("/a", "lidar", buffer.sweeps("/a")["/a"], np.eye(3), Settings()).points


def deskewed(sweep, poses, settings):
    return deskew(sweep, poses.poses_of(sweep, "lidar"), "lidar", settings)


def sweep_at(stamp_s, x, yaw=0.0):
    pose = link("odom", "lidar", at=(x, 0, 0), yaw=yaw)
    matrix = pose_matrices(np.array([pose.translation + pose.rotation]))
    poses = SweepPoses("TF", "odom", "lidar", matrix[0], matrix, None)
    return DeskewedSweep(Sweep(LANDMARKS, None, round(stamp_s * 1e9), "lidar"), LANDMARKS, "odom", poses)


def skewed_sweep(stamp_s):
    offsets_s = np.random.default_rng(1).uniform(-0.1, 0, len(LANDMARKS))
    points = [rotate_z(one - MOUNT - [2 * t, 0, 0], -t) for one, t in zip(LANDMARKS, stamp_s + offsets_s, strict=True)]
    return Sweep(np.array(points, np.float32), offsets_s, round(stamp_s * 1e9), "lidar")


@pytest.mark.parametrize("start", [(0, 0, 0), (500_000.123, 5_400_000.456, 300)], ids=["near zero", "in UTM"])
def test_the_last_five_sweeps_of_a_moving_sensor_coincide(start):
    poses, buffer = drive(start), SweepBuffer(5)
    for stamp_s in np.arange(1, 8) / 10:
        assert not buffer.add("/a", deskewed(skewed_sweep(stamp_s), poses, Settings()))
    origin = buffer.sweeps("/a")["/a"][-1].sensor_position - start
    np.testing.assert_allclose(origin, [1.4, 0, 0.6], atol=1e-6)
    np.testing.assert_allclose(points_of(buffer) + origin, np.tile(LANDMARKS, (5, 1)), atol=1e-3)


def test_range_height_and_the_robots_body_are_cropped():
    kept = [[7.9, 0, 0], [0, 0.45, 0], [0, 3, -7.9]]
    dropped = [[6, 6, 0], [2, 0, 2.1], [2, 0, -8.1], [0, 0.38, 0], [-0.45, 0.2, 0.1]]
    sweep, buffer = Sweep(np.array(kept + dropped, np.float32), None, 5 * 10**8, "lidar"), SweepBuffer(5)
    buffer.add("/a", deskewed(sweep, drive(), Settings()))
    np.testing.assert_allclose(rotate_z(points_of(buffer), -0.5), kept, atol=1e-5)


@pytest.mark.parametrize(("settings", "sensor_at"), [({}, [1, 0, 0.6]), ({"sensor_frame": "base_link"}, [1, 0, 0])])
def test_a_cloud_that_slam_has_placed_is_seen_from_where_tf_has_the_sensor(settings, sensor_at):
    sweep = deskewed(Sweep(LANDMARKS, None, 5 * 10**8, "odom"), drive(**settings), Settings(**settings))
    np.testing.assert_allclose(sweep.points, LANDMARKS - sensor_at, atol=1e-5)


def test_such_a_cloud_asks_for_the_sensors_frame_where_no_name_tells():
    poses = PoseSelector(Settings())
    poses.add(link("odom", "thing", 0.5))
    with pytest.raises(PoseError, match="set sensor_frame"):
        deskewed(Sweep(LANDMARKS, None, 5 * 10**8, "odom"), poses, Settings())


@pytest.mark.parametrize(
    ("sweep", "expected"),
    [
        pytest.param(sweep_at(5.1, 0.2), 3, id="next"),
        pytest.param(sweep_at(5.1, 0.0, yaw=0.1), 3, id="a full stop, and a turn"),
        pytest.param(sweep_at(4.0, 0), 1, id="rewind"),
        pytest.param(sweep_at(5.0, 0), 1, id="frozen clock"),
        pytest.param(sweep_at(7.0, 0), 1, id="pause"),
        pytest.param(sweep_at(5.1, 3), 1, id="odometry jump"),
        pytest.param(sweep_at(5.1, 0.6), 1, id="a small one"),
        pytest.param(sweep_at(5.1, 0.2, yaw=0.3), 1, id="one of heading"),
    ],
)
def test_sweeps_that_do_not_fit_start_a_new_window(sweep, expected):
    buffer = SweepBuffer(5)
    for one in (sweep_at(4.9, -0.2), sweep_at(5.0, 0), sweep):
        buffer.add("/a", one)
    assert len(buffer.sweeps("/a")["/a"]) == expected


def test_a_jump_empties_the_window_of_the_other_lidars_too():
    buffer = SweepBuffer(5)
    assert not any([buffer.add("/a", sweep_at(5.0, 0)), buffer.add("/b", sweep_at(5.05, 0))])
    assert buffer.add("/a", sweep_at(5.1, 3))
    assert list(buffer.sweeps("/a")) == ["/a"]


def test_a_sweep_across_a_jump_is_not_smeared_along_it():
    poses = PoseSelector(Settings())
    for stamp_s, x in [(0.0, 0), (0.04, 0), (0.06, 3), (0.1, 3)]:
        poses.add(link("odom", "lidar", stamp_s, at=(x, 0, 0)))
    sweep = Sweep(LANDMARKS, np.linspace(-0.1, 0, len(LANDMARKS)), 10**8, "lidar")
    np.testing.assert_allclose(deskewed(sweep, poses, Settings()).points, LANDMARKS, atol=1e-5)


def test_sweeps_without_poses_are_never_joined():
    buffer = SweepBuffer(5)
    for topic, stamp_s in [("/a", 0.1), ("/b", 0.2), ("/a", 0.2)]:
        buffer.add(topic, deskew(skewed_sweep(stamp_s), None, "lidar", Settings()))
    assert {topic: len(sweeps) for topic, sweeps in buffer.sweeps("/a").items()} == {"/a": 1}
