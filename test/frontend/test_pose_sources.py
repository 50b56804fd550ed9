"""The demo's drive, with its poses coming in each of the ways that users have them."""

import json
from dataclasses import replace

import numpy as np
import pytest

from subt_detection.cli.main import main
from subt_detection.formats.bag_writer import Entry, tf_message, write_bag
from subt_detection.formats.pointcloud2 import decode_cloud
from subt_detection.geometry.poses import pose_matrices, transform_points
from test.samples import (
    ALL_OF_THE_DEMO,
    LIDAR_TOPIC,
    cloud,
    confirmed_finds,
    demo_artifacts_among,
    demo_entries,
    demo_poses,
    in_order,
    link,
    pose_entry,
    read_lines,
    stamp_of,
)


@pytest.fixture(scope="module")
def sweeps():
    return demo_entries(LIDAR_TOPIC)


@pytest.fixture(scope="module")
def mounts():
    return demo_entries("/tf_static")


@pytest.fixture(scope="module")
def poses():
    return demo_poses()


@pytest.fixture
def detect(tmp_path):
    def run(*entries, **settings):
        write_bag(tmp_path / "bag", in_order(*entries))
        (tmp_path / "a.yaml").write_text(json.dumps(settings))
        assert (
            main(["detect", str(tmp_path / "bag"), "--out", str(tmp_path), "--config", str(tmp_path / "a.yaml")]) == 0
        )
        return json.loads((tmp_path / "finds.json").read_text())["frame_id"], confirmed_finds(tmp_path)

    return run


def assert_all_found_once(finds, pose=None):
    centres = [find["center"] if pose is None else transform_points(np.array(find["center"]), pose) for find in finds]
    assert demo_artifacts_among(zip((find["label"] for find in finds), centres, strict=True)) == ALL_OF_THE_DEMO
    assert len(finds) == 4


def matrix(pose):
    return pose_matrices(np.array([pose.translation + pose.rotation]))[0]


@pytest.mark.parametrize("world", ["odom", "camera_init"])
def test_an_odometry_topic_stands_in_for_tf(detect, sweeps, mounts, poses, caplog, world):
    frame_id, finds = detect(*sweeps, *mounts, *(pose_entry(replace(one, parent=world), "/odom") for one in poses))
    assert frame_id == world
    assert_all_found_once(finds)
    assert "come from the odometry on /odom" in caplog.text


@pytest.mark.parametrize("world", ["world", "rover/odom"])
def test_tf_without_the_fixed_frame_is_used_in_its_own_world(detect, sweeps, mounts, poses, world):
    frame_id, finds = detect(*sweeps, *mounts, *(pose_entry(replace(pose, parent=world)) for pose in poses))
    assert frame_id == world
    assert_all_found_once(finds)


def test_a_mount_on_tf_is_not_taken_for_a_pose(detect, sweeps, poses):
    mounts = [pose_entry(link("base_link", "velodyne", pose.stamp_s)) for pose in poses]  # as ROS 1 sends them
    assert detect(*sweeps[:4], *mounts)[0] == "lidar_odom"


def test_tf_wins_over_an_odometry_topic(detect, sweeps, mounts, poses):
    slipping = [pose_entry(link("odom", "base_link", pose.stamp_s), "/odom") for pose in poses]
    assert_all_found_once(detect(*sweeps, *mounts, *map(pose_entry, poses), *slipping)[1])


def test_with_no_poses_kiss_icp_gives_them(detect, sweeps, mounts, poses, caplog):
    frame_id, finds = detect(*sweeps, *mounts)
    assert frame_id == "lidar_odom"
    assert_all_found_once(finds, matrix(poses[5]))  # Its world starts at the first sweep.
    assert "come from KISS-ICP" in caplog.text


def test_tf_that_starts_late_takes_the_finds_over_from_kiss_icp(detect, sweeps, mounts, poses, tmp_path):
    frame_id, finds = detect(*sweeps, *mounts, *map(pose_entry, poses[100:]))
    assert (
        [read_lines(tmp_path)[at]["frame_id"] for at in (0, -1)] == ["lidar_odom", frame_id] == ["lidar_odom", "odom"]
    )
    assert_all_found_once(finds)
    assert min(find["first_seen"] for find in finds) < poses[50].stamp_s


@pytest.mark.parametrize("topic", ["/tf", "/odom"])
def test_the_link_that_a_bag_without_tf_static_lacks_is_named(detect, sweeps, poses, caplog, topic):
    detect(*sweeps[:8], *(pose_entry(pose, topic) for pose in poses))
    assert "'velodyne'" in caplog.text
    assert "'base_link'" in caplog.text


@pytest.mark.parametrize("recorded", [[], [link("base_link", "velodyne", at=(0, 5, 0))]], ids=["absent", "wrong"])
def test_the_settings_supply_a_mount(detect, sweeps, mounts, poses, recorded):
    static = replace(mounts[0], message=tf_message(recorded))
    supplied = ["base_link velodyne 0 0 0.6 0 0 0"]
    frame_id, finds = detect(*sweeps, static, *map(pose_entry, poses), static_transforms=supplied)
    assert frame_id == "odom"
    assert_all_found_once(finds)


def test_a_fixed_frame_in_utm_loses_nothing(detect, sweeps, mounts, poses):
    offset = link("odom", "utm", at=(-500_000.123, -5_400_000.456, -300))
    far = [replace(pose, translation=tuple(np.subtract(pose.translation, offset.translation))) for pose in poses]
    assert_all_found_once(detect(*sweeps, *mounts, *map(pose_entry, far))[1], matrix(offset))


def test_a_looped_bag_doubles_no_find_and_adds_no_sighting(detect, sweeps, mounts, poses):
    once = [*sweeps, *map(pose_entry, poses)]
    finds = detect(*mounts, *once, *(replace(entry, time_s=entry.time_s + 4.1) for entry in once))[1]
    assert_all_found_once(finds)
    assert max(find["sightings"] for find in finds) == 7


def test_lio_sams_second_parent_is_named_and_does_no_harm(detect, sweeps, mounts, poses, caplog):
    late = [replace(pose_entry(replace(pose, child="velodyne")), time_s=pose.stamp_s + 0.3) for pose in poses[::10]]
    identity = Entry("/tf_static", mounts[0].time_s, tf_message([link("map", "odom")]))
    frame_id, finds = detect(*sweeps, *mounts, identity, *map(pose_entry, poses), *late)
    assert frame_id == "map"
    assert_all_found_once(finds)
    assert "TF gives 'velodyne' two parents, 'base_link' and 'odom'" in caplog.text


def test_two_lidars_that_each_have_half_of_the_beams_find_what_one_does(detect, sweeps, mounts, poses, tmp_path):
    second = link("velodyne", "rear", at=(-0.4, 0.1, 0.2), yaw=np.pi)
    layout, halves = [(name, "<f4") for name in ("x", "y", "z", "time")], []
    for entry in sweeps:
        sweep = decode_cloud(entry.message)
        for half, (frame, pose) in enumerate([("velodyne", np.eye(4)), ("rear", np.linalg.inv(matrix(second)))]):
            points, times = transform_points(sweep.points[half::2], pose), sweep.offsets_s[half::2]
            halves.append(
                Entry(f"/{frame}", entry.time_s, cloud(points, frame, stamp_of(entry.message), layout, time=times))
            )
    static = replace(mounts[0], message=tf_message([second]))
    finds = detect(*halves, *mounts, static, *map(pose_entry, poses), lidar_topics=["/velodyne", "/rear"])[1]
    assert_all_found_once(finds)
    assert len(read_lines(tmp_path)) == len(sweeps) / 2
