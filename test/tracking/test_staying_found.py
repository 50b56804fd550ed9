"""What was found stays found: through dust, a restart of the odometry and a step of the clock."""

from dataclasses import replace

import numpy as np
import pytest

from subt_detection.formats.bag_writer import Entry, tf_message
from subt_detection.geometry.pose_buffer import Transform
from subt_detection.geometry.poses import transform_points
from subt_detection.pipeline import Pipeline
from subt_detection.settings import Settings
from subt_detection.tracking.finds_file import decode_mission, encode_mission
from subt_detection.tracking.scene_file import SavedScene
from test.drives import START_S, Drive, ahead, pose, run
from test.samples import in_order
from test.spoilers import dust

# The second sits where the first did, as seen from where the odometry restarts.
TWO = Drive([pose(3, 2.5, yaw=-100), pose(12, 2.5, yaw=-100)], route=ahead(3), seconds=4.4)
RESTART_S = 3.0


def restarting(route, at_s=RESTART_S):
    return lambda time_s, true_pose: np.linalg.inv(route(at_s)) @ true_pose if time_s >= at_s else true_pose


def assert_each_once(pipeline, centres, within_m=0.5):
    finds = sorted((find for find in pipeline.mission.finds.ranked() if find.reported), key=lambda find: find.id)
    assert [find.confirmed for find in finds] == [True] * len(centres)
    assert np.linalg.norm([find.centre for find in finds] - centres, axis=1).max() < within_m


def told(pipeline, text):
    return any(text in problem for problem in pipeline.mission.tally.problems)


def thinned_out(start_s):
    return lambda time_s, _, points: points[::30] if time_s > start_s else points


@pytest.mark.parametrize("spoil", [dust(1, start_s=1), thinned_out(1)], ids=["beams stop short", "beams are lost"])
def test_dust_demotes_no_one(pipeline, tmp_path, spoil):
    drive = Drive(route=ahead(0), seconds=6, spoil=spoil)
    run(pipeline, drive.entries(), tmp_path)
    assert_each_once(pipeline, drive.centres)
    assert pipeline.mission.finds.confirmed()[0].score > 0.7


def test_someone_who_has_left_is_still_demoted(pipeline, tmp_path):
    there, gone = (Drive(people, route=ahead(0), seconds=5.6).entries() for people in (Drive().people, []))
    run(
        pipeline,
        [(one if one.time_s < START_S + 1 else other) for one, other in zip(there, gone, strict=True)],
        tmp_path,
    )
    assert [find.demoted for find in pipeline.mission.finds.ranked()] == [True]


@pytest.mark.parametrize(
    "route", [ahead(3), lambda time_s: pose(3 * time_s, yaw=30 * time_s)], ids=["straight", "turned"]
)
def test_finds_are_carried_into_restarted_odometry(pipeline, tmp_path, route):
    run(pipeline, replace(TWO, route=route, odometry=restarting(route)).entries(), tmp_path)
    assert_each_once(pipeline, transform_points(TWO.centres, np.linalg.inv(route(RESTART_S))))
    assert told(pipeline, "the odometry restarted")
    positions = np.concatenate(pipeline.mission.path.segments())
    assert np.linalg.norm(np.diff(positions, axis=0), axis=1).max() < 1.3


def test_so_they_are_where_it_pauses_first(pipeline, tmp_path):
    def route(time_s):
        return pose(3 * min(time_s, RESTART_S))

    entries = replace(TWO, route=route, odometry=restarting(route, 4.5), seconds=5.5).entries()
    run(pipeline, [one for one in entries if one.topic != "/tf" or not 3.1 < one.time_s - START_S < 4.5], tmp_path)
    assert_each_once(pipeline, TWO.centres - [9, 0, 0])


@pytest.mark.parametrize("found_again_s", [np.inf, 0, 0.7], ids=["SLAM restarts too", "SLAM holds", "SLAM is late"])
def test_so_they_are_under_a_map(pipeline, tmp_path, found_again_s):
    def correction(time_s):
        shift_m = 9 * (time_s >= RESTART_S + found_again_s)
        return Entry(
            "/tf", START_S + time_s, tf_message([Transform.of("map", "odom", START_S + time_s, pose(shift_m))])
        )

    entries = replace(TWO, odometry=restarting(TWO.route)).entries()
    run(pipeline, in_order(*entries, *map(correction, np.arange(0, 45) / 10)), tmp_path)
    assert pipeline.mission.frame_id == "map"
    assert_each_once(pipeline, TWO.centres - [9 * (found_again_s == np.inf), 0, 0])


def test_so_they_are_where_the_node_restarts_with_it(pipeline, detectors, tmp_path):
    entries = replace(TWO, odometry=restarting(TWO.route)).entries()
    run(pipeline, [one for one in entries if one.time_s < START_S + RESTART_S], tmp_path / "first")
    again = Pipeline(Settings(), detectors)
    again.resume(decode_mission(encode_mission(pipeline.mission), SavedScene.of(pipeline.mission), Settings()))
    run(again, entries[:1] + [one for one in entries if one.time_s > START_S + RESTART_S], tmp_path / "second")
    finds = again.mission.finds.confirmed()
    assert min(np.linalg.norm(find.centre - TWO.centres[0] + [9, 0, 0]) for find in finds) < 0.7
    assert told(again, "the odometry restarted")


def test_a_loop_closure_that_ends_at_the_origin_is_no_restart(pipeline, tmp_path):
    def route(time_s):
        return pose(max(6 - 3 * abs(time_s - 2), 0))

    def odometry(time_s, true_pose):
        return pose(y=1.2 * np.clip(time_s - 1.5, 0, 1) * (time_s < 4.2)) @ true_pose

    drive = Drive([pose(-5, 2.5, yaw=-60)], route=route, odometry=odometry, seconds=5)
    run(pipeline, drive.entries(), tmp_path)
    assert not told(pipeline, "restarted")
    assert (
        np.linalg.norm(min(pipeline.mission.finds.confirmed(), key=lambda find: find.id).centre - drive.centres) < 0.4
    )


@pytest.mark.parametrize(("step_s", "speed_mps"), [(900, 1), (2, 1), (2, 0)])
def test_sightings_go_on_counting_after_the_clock_steps_back(pipeline, tmp_path, step_s, speed_mps):
    drive = Drive(route=ahead(speed_mps), seconds=3.6, clock=lambda time_s: time_s - step_s * (time_s > 0.85))
    run(pipeline, drive.entries(), tmp_path)
    assert_each_once(pipeline, drive.centres)
    assert pipeline.mission.finds.confirmed()[0].sightings >= 5
    assert told(pipeline, "the clock was set back")
    assert (np.diff(pipeline.mission.path.segments()[0][:, 0]) > 0).all()


def test_a_parked_rovers_looped_bag_is_no_step(pipeline, tmp_path):
    once = Drive(route=ahead(0), seconds=1.4).entries()
    run(pipeline, [replace(one, time_s=one.time_s + 1.5 * lap) for lap in range(3) for one in once], tmp_path)
    assert (pipeline.mission.finds.confirmed()[0].sightings, told(pipeline, "clock")) == (3, False)
