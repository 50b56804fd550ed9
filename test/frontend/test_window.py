import numpy as np
import pytest

from subt_detection.formats.pointcloud2 import Sweep
from subt_detection.frontend.deskew import PlacedSweep, place, unplaced
from subt_detection.frontend.pose_selector import Localiser
from subt_detection.frontend.window import Window, cropped
from subt_detection.geometry.boxes import rotate_z
from subt_detection.geometry.pose_buffer import PoseError
from subt_detection.geometry.poses import pose_matrices
from subt_detection.settings import Settings
from test.samples import link

LANDMARKS = np.random.default_rng(0).uniform([3, -3, 0], [5, 3, 1], (40, 3))
MOUNT = np.array([0, 0, 0.6])


def drive(start=(0, 0, 0), **settings):
    """2 m/s along x, turning at 1 rad/s."""
    poses = Localiser(Settings(**settings))
    poses.add(link("base_link", "lidar", at=MOUNT))
    for time_s in np.linspace(0, 1, 51):
        poses.add(link("odom", "base_link", time_s, at=np.add(start, [2 * time_s, 0, 0]), yaw=time_s))
    return poses


def points_of(window):
    sweeps = window.sweeps("/a")["/a"]
    return cropped(sweeps, sweeps[-1].origin, Settings(), "lidar")


def placed_at(stamp_s, x, yaw=0.0):
    pose = link("odom", "lidar", at=(x, 0, 0), yaw=yaw)
    return PlacedSweep(
        LANDMARKS, pose_matrices(np.array([pose.translation + pose.rotation]))[0], "odom", stamp_s, "lidar"
    )


def skewed_sweep(stamp_s):
    offsets_s = np.random.default_rng(1).uniform(-0.1, 0, len(LANDMARKS))
    points = [rotate_z(one - MOUNT - [2 * t, 0, 0], -t) for one, t in zip(LANDMARKS, stamp_s + offsets_s, strict=True)]
    return Sweep(np.array(points, np.float32), offsets_s, round(stamp_s * 1e9), "lidar")


@pytest.mark.parametrize("start", [(0, 0, 0), (500_000.123, 5_400_000.456, 300)], ids=["near zero", "in UTM"])
def test_the_last_five_sweeps_of_a_moving_sensor_coincide(start):
    poses, window = drive(start), Window(5)
    for stamp_s in np.arange(1, 8) / 10:
        assert not window.add("/a", place(skewed_sweep(stamp_s), poses, Settings(), "lidar"))
    origin = window.sweeps("/a")["/a"][-1].origin - start
    np.testing.assert_allclose(origin, [1.4, 0, 0.6], atol=1e-6)
    np.testing.assert_allclose(points_of(window) + origin, np.tile(LANDMARKS, (5, 1)), atol=1e-3)


def test_range_height_and_the_robots_body_are_cropped():
    kept = [[7.9, 0, 0], [0, 0.45, 0], [0, 3, -2.4]]
    dropped = [[6, 6, 0], [2, 0, 2.1], [2, 0, -2.6], [0, 0.38, 0], [-0.45, 0.2, 0.1]]
    sweep, window = Sweep(np.array(kept + dropped, np.float32), None, 5 * 10**8, "lidar"), Window(5)
    window.add("/a", place(sweep, drive(), Settings(), "lidar"))
    np.testing.assert_allclose(rotate_z(points_of(window), -0.5), kept, atol=1e-5)


@pytest.mark.parametrize(("settings", "sensor_at"), [({}, [1, 0, 0.6]), ({"sensor_frame": "base_link"}, [1, 0, 0])])
def test_a_cloud_that_slam_has_placed_is_seen_from_where_tf_has_the_sensor(settings, sensor_at):
    placed = place(Sweep(LANDMARKS, None, 5 * 10**8, "odom"), drive(**settings), Settings(**settings), "lidar")
    np.testing.assert_allclose(placed.points, LANDMARKS - sensor_at, atol=1e-5)


def test_such_a_cloud_asks_for_the_sensors_frame_where_no_name_tells():
    poses = Localiser(Settings())
    poses.add(link("odom", "thing", 0.5))
    with pytest.raises(PoseError, match="set sensor_frame"):
        place(Sweep(LANDMARKS, None, 5 * 10**8, "odom"), poses, Settings(), "lidar")


@pytest.mark.parametrize(
    ("sweep", "expected"),
    [
        pytest.param(placed_at(5.1, 0.2), 3, id="next"),
        pytest.param(placed_at(5.1, 0.0, yaw=0.1), 3, id="a full stop, and a turn"),
        pytest.param(placed_at(4.0, 0), 1, id="rewind"),
        pytest.param(placed_at(5.0, 0), 1, id="frozen clock"),
        pytest.param(placed_at(7.0, 0), 1, id="pause"),
        pytest.param(placed_at(5.1, 3), 1, id="odometry jump"),
        pytest.param(placed_at(5.1, 0.6), 1, id="a small one"),
        pytest.param(placed_at(5.1, 0.2, yaw=0.3), 1, id="one of heading"),
    ],
)
def test_sweeps_that_do_not_fit_start_a_new_window(sweep, expected):
    window = Window(5)
    for one in (placed_at(4.9, -0.2), placed_at(5.0, 0), sweep):
        window.add("/a", one)
    assert len(window.sweeps("/a")["/a"]) == expected


def test_a_jump_empties_the_window_of_the_other_lidars_too():
    window = Window(5)
    assert not any([window.add("/a", placed_at(5.0, 0)), window.add("/b", placed_at(5.05, 0))])
    assert window.add("/a", placed_at(5.1, 3))
    assert list(window.sweeps("/a")) == ["/a"]


def test_a_sweep_across_a_jump_is_not_smeared_along_it():
    poses = Localiser(Settings())
    for stamp_s, x in [(0.0, 0), (0.04, 0), (0.06, 3), (0.1, 3)]:
        poses.add(link("odom", "lidar", stamp_s, at=(x, 0, 0)))
    sweep = Sweep(LANDMARKS, np.linspace(-0.1, 0, len(LANDMARKS)), 10**8, "lidar")
    np.testing.assert_allclose(place(sweep, poses, Settings(), "lidar").points, LANDMARKS, atol=1e-5)


def test_sweeps_without_poses_are_never_joined():
    window = Window(5)
    for topic, stamp_s in [("/a", 0.1), ("/b", 0.2), ("/a", 0.2)]:
        window.add(topic, unplaced(skewed_sweep(stamp_s), Settings(), "lidar"))
    assert {topic: len(sweeps) for topic, sweeps in window.sweeps("/a").items()} == {"/a": 1}
