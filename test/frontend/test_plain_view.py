"""A person in plain view is found once and in place, however the ground, the world or the sensor lies."""

from dataclasses import replace

import numpy as np
import pytest

from subt_detection.formats.bag_writer import Entry
from subt_detection.formats.pointcloud2 import decode_cloud
from subt_detection.geometry.axes import OPTICAL_TO_BODY
from subt_detection.geometry.poses import transform_points
from test.drives import WIDE, Drive, hall, pose, run
from test.samples import CAMERA_TOPIC, LIDAR_TOPIC, cloud, demo_entries, in_order, stamp_of

SHORT = Drive(seconds=1.6)


def assert_found(pipeline, drive, world=None):
    """Asserts that the drive's people are the confirmed finds, and upright in a world that may lean."""
    world, finds = np.eye(4) if world is None else world, pipeline.mission.finds.confirmed()
    assert [find.label for find in finds] == ["survivor"] * len(drive.people)
    for centre in transform_points(drive.centres, world):
        assert min(np.linalg.norm(find.centre - centre) for find in finds) < 0.4
    assert all(find.rotation[:, 2] @ world[:3, 2] > 0.98 for find in finds)


@pytest.mark.parametrize("height_m", [2.8, 4.0])
def test_under_a_high_mount(pipeline, tmp_path, height_m):
    drive = replace(SHORT, people=[pose(5, 2, yaw=-100)], blocks=hall(7, 5), mount=pose(z=height_m), beams_deg=WIDE)
    run(pipeline, drive.entries(), tmp_path)
    assert_found(pipeline, drive)
    assert not pipeline.mission.tally.problems


def test_on_a_ledge_and_below_it(pipeline, tmp_path):
    blocks = [[(-30, -30, -9), (30, 30, -3.5)], [(-30, -9, -9), (30, 0.4, 0)]]
    drive = replace(SHORT, people=[pose(2, 5.5, -3.5, yaw=-90), pose(4, -2, yaw=100)], blocks=blocks, beams_deg=WIDE)
    run(pipeline, drive.entries(), tmp_path)
    assert_found(pipeline, drive)


@pytest.mark.parametrize("frames", [("odom", "base_link"), ("camera_init", "body")], ids=["a ramp", "FAST-LIO"])
@pytest.mark.parametrize("world", [pose(pitch=-30), pose(roll=180), pose(pitch=90)], ids=["30", "180", "90"])
def test_in_a_world_that_leans(pipeline, tmp_path, frames, world):
    drive = replace(SHORT, frames=frames, odometry=lambda _, true_pose: world @ true_pose)
    run(pipeline, drive.entries(), tmp_path)
    assert_found(pipeline, drive, world)
    assert not pipeline.mission.tally.problems


@pytest.mark.parametrize("lean", [pose(pitch=25), pose(roll=180)], ids=["pitched", "upside down"])
def test_where_fast_lios_world_and_body_both_lean_as_the_mount_does(pipeline, tmp_path, lean):
    body = pose(z=0.6) @ lean
    world = np.linalg.inv(body)
    drive = Drive(
        frames=("camera_init", "body"),
        mount=pose(),
        mount_error=body,
        beams_deg=WIDE,
        odometry=lambda _, true_pose: world @ true_pose @ body,
        seconds=2,
    )
    run(pipeline, drive.entries(), tmp_path)
    assert_found(pipeline, drive, world)


@pytest.mark.parametrize(
    ("error", "route"),
    [
        (pose(pitch=20), lambda time_s: pose(max(time_s - 1, 0) * 1.5)),
        (pose(roll=15), lambda time_s: pose(yaw=30 * time_s)),
    ],
    ids=["pitched, and parked at first", "rolled, and turning"],
)
def test_with_a_mount_that_tf_has_wrong(pipeline, tmp_path, error, route):
    drive = Drive(mount_error=error, route=route, beams_deg=WIDE)
    run(pipeline, drive.entries(), tmp_path)
    assert_found(pipeline, drive)
    assert any("TF has the mount of 'velodyne' wrong by" in problem for problem in pipeline.mission.tally.problems)


def test_with_a_lidar_that_is_upside_down_against_tf(pipeline, tmp_path):
    run(pipeline, replace(SHORT, mount_error=pose(roll=180), beams_deg=WIDE).entries(), tmp_path)
    assert [find.label for find in pipeline.mission.finds.confirmed()] == ["survivor"]
    assert any("upside down" in problem for problem in pipeline.mission.tally.problems)


def test_in_a_file_of_a_slope(pipeline):
    slope = pose(roll=20, pitch=-22)
    (found,) = pipeline.detect_cloud(transform_points(SHORT.sweep(), slope), "lidar").detections
    assert np.linalg.norm(found.centre - transform_points(SHORT.centres[0] - [0, 0, 0.6], slope)) < 0.3
    assert found.rotation[:, 2] @ slope[:3, 2] > 0.99


def test_through_a_doorway_at_three_metres_a_second(pipeline, tmp_path):
    wall = [[(-40, 1.2, 0), (2.05, 1.4, 3)], [(2.95, 1.2, 0), (60, 1.4, 3)]]
    drive = replace(SHORT, people=[pose(2.5, 4.5, yaw=-90)], blocks=hall(6) + wall, route=lambda t: pose(3 * t))
    run(pipeline, drive.entries(), tmp_path)
    assert_found(pipeline, drive)
    assert pipeline.mission.finds.confirmed()[0].sightings < 3


def in_sectors(entries, count):
    for entry in entries:
        if entry.topic != LIDAR_TOPIC:
            yield entry
            continue
        for number, points in enumerate(np.array_split(decode_cloud(entry.message).points, count)):
            early_s = 0.1 * (count - 1 - number) / count
            yield Entry(
                LIDAR_TOPIC, entry.time_s - early_s, cloud(points, "velodyne", stamp_of(entry.message) - early_s)
            )


@pytest.mark.parametrize("count", [2, 6, 75], ids=["halves", "sectors", "packets"])
def test_from_a_turn_that_is_published_in_parts(pipeline, tmp_path, count):
    drive = replace(SHORT, route=lambda _: pose())
    results = run(pipeline, in_order(*in_sectors(drive.entries(), count)), tmp_path)
    assert_found(pipeline, drive)
    assert (len(results), pipeline.mission.finds.confirmed()[0].sightings) == (8, 3)
    assert not pipeline.mission.tally.problems


@pytest.mark.parametrize("lidar_frame", ["velodyne", "front"], ids=["a frame named like a LiDAR's", "none"])
def test_from_clouds_in_base_link(pipeline, tmp_path, lidar_frame):
    entries = replace(SHORT, beams_deg=WIDE).entries()
    entries[0].message.transforms[0].child_frame_id = lidar_frame
    for at, entry in enumerate(entries):
        if entry.topic == LIDAR_TOPIC:
            points = decode_cloud(entry.message).points + SHORT.mount[:3, 3]
            entries[at] = replace(entry, message=cloud(points, "base_link", stamp_of(entry.message)))
    run(pipeline, entries, tmp_path)
    assert_found(pipeline, SHORT)
    assert not pipeline.mission.tally.problems


def test_from_a_camera_with_gazebos_axes(pipeline, tmp_path):
    def with_x_forward(entry):
        sweep = decode_cloud(entry.message)
        return replace(entry, message=cloud(sweep.points @ OPTICAL_TO_BODY.T, sweep.frame_id, sweep.stamp_s))

    entries = demo_entries(CAMERA_TOPIC, "/tf", "/tf_static")
    gazebo = [with_x_forward(entry) if entry.topic == CAMERA_TOPIC else entry for entry in entries]
    true, turned = (run(pipeline, one, tmp_path / name) for name, one in (("true", entries), ("gazebo", gazebo)))
    centres = [[found.centre for result in results for found in result.detections] for results in (true, turned)]
    assert len(centres[0]) > 3
    np.testing.assert_allclose(*centres, atol=0.02)
