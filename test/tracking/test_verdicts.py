"""These tests give verdicts on made-up finds, and then try to shake them off."""

import json

import numpy as np
import pytest

from subt_detection.errors import InputError
from subt_detection.formats.bags import open_bag
from subt_detection.frontend.pose_selector import PoseSelector
from subt_detection.offline.replay import replay
from subt_detection.paths import DEMO_BAG
from subt_detection.settings import Settings
from subt_detection.tracking.finds_file import decode_mission, encode_mission
from subt_detection.tracking.mission import Mission
from subt_detection.tracking.scene_file import SavedScene
from subt_detection.tracking.verdicts import give_verdict
from test.drives import pose
from test.samples import ALL_OF_THE_DEMO, BOTH_SENSORS, link
from test.tracking.test_finds import bag, observed, person

ORIGIN = np.zeros(3)


def with_verdict(verdict, detection=None, finds=None):
    finds = observed(*[[detection or person()]] * 4, finds=finds)
    assert finds.give_verdict(ORIGIN, verdict).id == 1
    return finds


def verdicts(finds):
    return {find.id: (find.verdict, find.confirmed) for find in finds.ranked()}


def close_loop(finds, shift_m, after_s=50):
    """Moves all that was seen after that time along x."""
    finds.realign(lambda times_s: np.array([pose(shift_m * (time_s > after_s)) for time_s in times_s]))


def test_a_rejected_find_is_neither_confirmed_again_nor_doubled_nor_moved():
    finds = with_verdict("rejected")
    headlines = finds.headlines()
    observed(*[[]] * 30, *[[person(0.3, score=0.99, label="casualty")]] * 30, finds=finds, start_s=10)
    assert (verdicts(finds), finds.headlines()) == ({1: ("rejected", False)}, headlines)
    assert finds.ranked()[0].centre[0] == pytest.approx(0)


def test_a_rejected_weak_candidate_is_not_dropped():
    finds = with_verdict("rejected", person(score=0.3))
    observed(*[[bag(x, score=0.9)] for x in range(3, 510)], finds=finds, start_s=9, share=0.0)
    assert verdicts(finds)[1] == ("rejected", False)


def test_an_accepted_find_is_confirmed_however_weak_and_never_demoted():
    finds = observed(*[[]] * 50, finds=with_verdict("accepted", person(score=0.3)), start_s=10)
    assert verdicts(finds) == {1: ("accepted", True)}


def test_a_verdict_can_be_changed():
    finds = with_verdict("accepted")
    for verdict in ("rejected", "rejected", "accepted"):
        finds.give_verdict(ORIGIN, verdict)
        observed([person()], finds=finds, start_s=10)
        assert verdicts(finds) == {1: (verdict, verdict == "accepted")}


def test_a_verdict_goes_to_the_nearest_find_that_is_shown_within_a_metre():
    finds = observed(*[[bag(), bag(0.6, score=0.3), bag(1.5)]] * 4)
    assert finds.give_verdict(np.array([0, 1.1, 0]), "rejected") is None
    assert finds.give_verdict(np.array([0.6, 0, 0]), "rejected").id == 1


@pytest.mark.parametrize("verdict", ["accepted", "rejected"])
@pytest.mark.parametrize("judged_x", [0, 3], ids=["the older", "the newer"])
def test_a_verdict_on_either_double_holds_after_a_loop_closure(verdict, judged_x):
    finds = observed(*[[person(3)]] * 4, finds=observed(*[[person()]] * 4), start_s=100)
    finds.give_verdict(np.array([judged_x, 0, 0]), verdict)
    close_loop(finds, -3)
    assert verdicts(finds) == {1: (verdict, verdict == "accepted")}


@pytest.mark.parametrize(
    ("rejected", "real"),
    [(person(label="backpack"), person()), (person(0.7, size=(0.4, 0.4, 0.3)), person())],
    ids=["of another class", "inside the person's box"],
)
@pytest.mark.parametrize("drift_m", [0, 3], ids=["seen there", "brought there by a loop closure"])
def test_a_rejection_does_not_swallow_a_person(rejected, real, drift_m):
    finds = observed(*[[real.transformed(pose(drift_m))]] * 4, finds=with_verdict("rejected", rejected), start_s=100)
    close_loop(finds, -drift_m)
    assert verdicts(finds) == {1: ("rejected", False), 2: (None, True)}


def test_a_rejection_does_not_swallow_an_accepted_find():
    finds = observed(*[[person(3)]] * 4, finds=with_verdict("rejected"), start_s=100)
    finds.give_verdict(np.array([3, 0, 0]), "accepted")
    close_loop(finds, -3)
    assert verdicts(finds) == {1: ("rejected", False), 2: ("accepted", True)}


def test_a_person_whom_drift_put_on_a_rejected_find_comes_out_when_the_loop_closes():
    finds = observed(*[[person(score=0.95)]] * 4, finds=with_verdict("rejected"), start_s=100)
    close_loop(finds, 3)
    assert verdicts(finds) == {1: ("rejected", False), 2: (None, True)}
    assert [find.centre[0] for find in finds.ranked()] == pytest.approx([3, 0])


def test_a_verdict_holds_through_a_restart_of_the_odometry():
    finds = with_verdict("rejected")
    finds.rebase(pose(-5))
    finds.realign(lambda times_s: np.tile(np.eye(4), (len(times_s), 1, 1)))
    finds.mark_carried()
    assert verdicts(observed(*[[person(-5)]] * 4, finds=finds, start_s=100)) == {1: ("rejected", False)}


@pytest.mark.parametrize(
    ("frame_id", "x", "stamp_s"),
    [("odom", 0, 0), ("", 0, 0), ("map", 7, 0), ("base_link", -2, 101), ("base_link", -4, 0), ("base_link", -4, 2e9)],
)
def test_a_verdict_may_come_in_any_frame_and_by_any_clock(frame_id, x, stamp_s):
    mission, poses = Mission.new(Settings()), PoseSelector(Settings())
    observed([bag()], finds=mission.finds)
    poses.add(link("map", "odom", 100, at=(7, 0, 0)))
    for time_s in (0, 2):
        poses.add(link("odom", "base_link", 100 + time_s, at=(2 * time_s, 0, 0)))
    give_verdict(mission, poses, "accepted", np.array([x, 0, 0]), frame_id, stamp_s)
    assert verdicts(mission.finds) == {1: ("accepted", True)}


@pytest.mark.parametrize(
    ("frame_id", "x", "cause"), [("moon", 0, "TF does not link"), ("odom", 2, "within 1 m"), ("odom", np.nan, "nan")]
)
def test_a_verdict_that_reaches_no_find_says_why(frame_id, x, cause):
    observed([bag()], finds=(mission := Mission.new(Settings())).finds)
    with pytest.raises(InputError, match=f"nothing was rejected.*{cause}"):
        give_verdict(mission, PoseSelector(Settings()), "rejected", np.array([x, 0, 0]), frame_id, 0)


def test_the_run_id_the_verdict_and_the_best_view_are_saved():
    mission = Mission.new(Settings())
    with_verdict("rejected", finds=mission.finds)
    record = json.loads(json.dumps(encode_mission(mission)))
    assert [(one["verdict"], one["confirmed"], one["seen_from"]) for one in record["finds"]] == [
        ("rejected", False, [0, 4, 0])
    ]
    assert encode_mission(decode_mission(record, SavedScene(), Settings())) == record
    assert record["run_id"] != Mission.new(Settings()).run_id


def test_what_is_rejected_at_first_sight_stays_rejected_through_two_passes_of_both_sensors(pipeline):
    finds = pipeline.mission.finds
    for _ in range(2):
        with open_bag(DEMO_BAG) as demo:
            for _ in replay(demo, BOTH_SENSORS, pipeline):
                for find in finds.confirmed():
                    finds.give_verdict(find.centre, "rejected")
    assert sum(find.rejected for find in finds.ranked()) == len(ALL_OF_THE_DEMO)
