import numpy as np
import pytest

from subt_detection.formats.pointcloud2 import Sweep
from subt_detection.ros.health import Level, SensorHealth
from subt_detection.tracking.result import Result

START_S = 1000.0  # of ROS's clock


def served(tenths=range(40), age_s=0.02, health=None, **result):
    health = health or SensorHealth(0, stride_sweeps=2)
    for tenth in tenths:
        now_s = tenth / 10
        sweep = Sweep(np.empty((0, 3)), None, round((START_S + now_s - age_s) * 1e9))
        health.heard(sweep.stamp_s, START_S + now_s, now_s)
        answer = Result("/a", "lidar", sweep, "odom", **{"status": "ok", "pose_source": "TF"} | result)
        health.answered(answer, START_S + now_s + 0.05, now_s + 0.05)
    return health


def diagnosis(health, now_s=4.0):
    return health.status(now_s, lambda: "nothing publishes it")


def test_a_served_sensor_gives_its_figures():
    found = diagnosis(served())
    assert (found.level, found.message) == (Level.OK, "searching")
    expected = {"input rate (Hz)": "10.0", "latency (ms)": "70", "clouds received": "40", "pose source": "TF"}
    assert expected.items() <= found.values.items()
    assert {value for name, value in found.values.items() if name.startswith("dropped")} == {"0"}


@pytest.mark.parametrize(
    ("how", "level", "message"),
    [
        ({"tenths": []}, Level.ERROR, "no cloud for 4 s; nothing publishes it"),
        ({"tenths": range(5)}, Level.ERROR, "no cloud for 4 s"),
        ({"age_s": 1e9}, Level.WARN, "wrong clock: the stamps are 32 years behind"),
        ({"age_s": -600}, Level.WARN, "10 minutes ahead of"),
        ({"skipped": 1}, Level.WARN, "overload"),
        ({"tenths": [one for one in range(40) if one % 5]}, Level.WARN, "6 of the last 38 clouds were lost"),
        ({"pose_source": "", "problem": "TF does not link"}, Level.WARN, "TF does not link"),
        ({"status": "no_pose", "problem": "TF ends"}, Level.ERROR, "none has been searched; TF ends"),
    ],
)
def test_trouble_is_named(how, level, message):
    found = diagnosis(served(**how))
    assert found.level == level
    assert message in found.message


def test_a_worker_that_hangs_is_an_error():
    health = served()
    for tenth in range(40, 100):
        health.heard(START_S + tenth / 10, START_S + tenth / 10, tenth / 10)
    assert diagnosis(health, 10).level == Level.ERROR


def test_trouble_passes_and_its_count_stays():
    found = diagnosis(served(range(40, 100), health=served(status="malformed", problem="bad")), 10)
    assert (found.level, found.values["dropped: malformed"]) == (Level.OK, "40")


@pytest.mark.parametrize(
    ("how", "bag_stopped_s", "level", "message"),
    [
        ({}, 4.5, Level.OK, "the bag has ended"),
        ({}, 9, Level.ERROR, "no cloud for"),  # The sensor died first.
        ({}, 0.5, Level.ERROR, "no cloud for"),  # It outlived the clock.
        ({"tenths": []}, 2, Level.ERROR, "no cloud for"),
        ({"status": "no_pose"}, 4.5, Level.ERROR, "none of the bag's clouds was searched"),
    ],
)
def test_silence_that_begins_with_the_end_of_the_bag_is_no_fault(how, bag_stopped_s, level, message):
    found = served(**how).status(20, lambda: "", bag_stopped_s)
    assert found.level == level
    assert message in found.message
