from dataclasses import replace

import numpy as np
import pytest

from subt_detection.cli.main import main
from subt_detection.detectors.detection import LABELS, Detection
from subt_detection.formats.bag_writer import write_bag
from subt_detection.formats.pointcloud2 import Sweep
from subt_detection.frontend.deskew import deskew
from subt_detection.frontend.pose_selector import PoseSelector
from subt_detection.frontend.window import Window
from subt_detection.geometry.boxes import transform_box
from subt_detection.geometry.pose_buffer import Transform
from subt_detection.geometry.poses import Trajectory, pose_matrices
from subt_detection.settings import Settings
from subt_detection.tracking.mission import Mission
from test.samples import ALL_OF_THE_DEMO, box, confirmed_finds, demo_artifacts_among, demo_driven_twice, link

LAP_S, RADIUS_M = 60, 10
BACKPACK, PERSON = box(13, 1, size=(0.3, 0.3, 0.45)), box(-13, 0, size=(1.7, 0.6, 0.3))


def pose(x, y, yaw, z=0.0):
    one = link("", "", at=(x, y, z), yaw=yaw)
    return pose_matrices(np.array([one.translation + one.rotation]))[0]


MOUNT = pose(0.5, 0, np.pi, z=0.8)


def truth(time_s):
    angle = 2 * np.pi * time_s / LAP_S
    return pose(RADIUS_M * np.cos(angle), RADIUS_M * np.sin(angle), angle + np.pi / 2)


def drift(time_s):
    """It grows while neither object is in view, to 3 m at the backpack."""
    share = np.interp(time_s, [8, 22, 38, 52], [0, 0.5, 0.5, 1])
    return pose(1.5 * share, 1.3 * share, 0.1 * share)


class Lap:
    """A rover that circles past a backpack, a person, and the backpack again."""

    def __init__(self):
        self.mission, self.poses, self.time_s = Mission.new(Settings()), PoseSelector(Settings()), 0.0
        self.poses.add(Transform.of("base_link", "lidar", None, MOUNT))

    def drive(self, until_s, error=drift, jumped=False):
        for time_s in np.arange(self.time_s, until_s, 0.5):
            self.poses.add(Transform.of("odom", "base_link", time_s, error(time_s) @ truth(time_s)))
            sweep = Sweep(np.float32([[2, 0, -0.8]]), None, round(time_s * 1e9), "lidar")
            deskewed = deskew(sweep, self.poses.poses_of(sweep, "lidar"), "lidar", Settings())
            seen = [
                Detection(label, 0.9, transform_box(at, error(time_s)))
                for label, at in (("backpack", BACKPACK), ("survivor", PERSON))
                if np.linalg.norm(at[:3] - truth(time_s)[:3, 3]) < 6
            ]
            window = replace(Window.of("/a", "lidar", [deskewed], np.eye(3), Settings()), jumped=jumped)
            self.mission.observe(window, seen, LABELS, self.poses, Settings())
            jumped = False
        self.time_s = until_s

    def publish_path(self, frame_id="map", error=lambda _: np.eye(4), of=None):
        """A pose every two seconds, between the windows' stamps."""
        stamps_s = np.arange(0.2, self.time_s, 2)
        poses = np.array([error(one) @ truth(one) @ (np.eye(4) if of is None else of) for one in stamps_s])
        self.mission.alignment.follow(Trajectory(frame_id, stamps_s, poses), self.poses, Settings())

    def assert_each_once_and_in_place(self):
        finds = sorted(self.mission.finds.ranked(), key=lambda find: find.id)
        assert [(find.id, find.confirmed) for find in finds] == [(1, True), (2, True)]
        np.testing.assert_allclose([find.centre for find in finds], [BACKPACK[:3], PERSON[:3]], atol=0.1)


@pytest.mark.parametrize("of", [None, MOUNT], ids=["of the base", "of the LiDAR"])
def test_a_closure_of_three_metres_gives_one_find_with_its_id(of):
    lap = Lap()
    lap.drive(30)
    lap.publish_path(error=drift, of=of)
    lap.drive(62)
    first, _, second = sorted(lap.mission.finds.confirmed(), key=lambda find: find.id)
    assert np.linalg.norm(first.centre - second.centre) == pytest.approx(3, abs=0.2)
    lap.publish_path(of=of)
    lap.assert_each_once_and_in_place()
    lap.drive(66)  # What is seen after the closure joins it.
    lap.assert_each_once_and_in_place()
    (path,) = lap.mission.path.segments()
    assert np.hypot(path[:, 0], path[:, 1]) == pytest.approx(RADIUS_M, abs=0.15)


@pytest.mark.parametrize("tf_first", [True, False])
def test_tf_and_the_path_do_not_correct_twice_whichever_comes_first(tf_first):
    lap = Lap()
    lap.poses.add(link("map", "odom", 0.0))
    lap.drive(59)
    if not tf_first:
        lap.publish_path()
        lap.drive(60)
    lap.poses.add(Transform.of("map", "odom", lap.time_s, np.linalg.inv(drift(60))))
    lap.drive(62)
    if tf_first:
        lap.publish_path()
    lap.assert_each_once_and_in_place()


def test_a_closure_that_makes_the_odometry_jump_as_in_lio_sam():
    lap = Lap()
    lap.poses.add(link("map", "odom"))
    lap.drive(60.5)
    lap.publish_path("odom")
    lap.drive(63, error=lambda _: np.eye(4), jumped=True)
    lap.assert_each_once_and_in_place()
    lap.publish_path("odom")
    lap.assert_each_once_and_in_place()
    assert lap.mission.frame_id == "map"


def test_a_path_without_stamps_of_the_run_is_named_and_moves_nothing():
    lap = Lap()
    lap.drive(4)
    lap.mission.alignment.follow(Trajectory("map", np.array([1.7e9]), np.eye(4)[None]), lap.poses, Settings())
    assert "stamps are not of this run" in lap.mission.alignment.problem
    assert lap.mission.frame_id == "odom"


@pytest.mark.parametrize("config", ["path_topic: path", "threads: 2"], ids=["named", "found"])
def test_detect_follows_a_bags_path(tmp_path, config):
    write_bag(tmp_path / "a", demo_driven_twice())
    (tmp_path / "a.yaml").write_text(config)
    assert main(["detect", str(tmp_path / "a"), "--out", str(tmp_path), "--config", str(tmp_path / "a.yaml")]) == 0
    finds = confirmed_finds(tmp_path)
    assert demo_artifacts_among((find["label"], find["center"]) for find in finds) == ALL_OF_THE_DEMO
    assert [find["last_seen"] - find["first_seen"] > 8 for find in finds] == [True] * 4
