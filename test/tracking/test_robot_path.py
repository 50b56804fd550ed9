"""What a run keeps of its path must stay bounded, and still span all of it."""

import numpy as np
import pytest

from subt_detection.tracking.keyframes import Keyframes
from subt_detection.tracking.robot_path import RobotPath


def at(x):
    pose = np.eye(4)
    pose[0, 3] = x
    return pose


def test_a_long_path_is_thinned_and_keeps_its_breaks():
    path = RobotPath()
    for step in range(10_500):
        path.add(step / 5, at(step / 10), np.eye(4), jumped=step == 3001)
    assert len(path.samples) < 6000
    ends = [(stretch[0, 0], stretch[-1, 0]) for stretch in path.segments()]
    np.testing.assert_allclose(ends, [(0, 300), (300, 1050)], atol=0.21)


def test_a_parked_robot_adds_no_sample_and_its_pose_is_known_throughout():
    path = RobotPath()
    for step in range(100):
        path.add(step, at(step == 99), np.eye(4), jumped=False)
    assert len(path.samples) == 2
    assert path.poses(np.array([50.0]))[0, 0, 3] == pytest.approx(0)


def test_the_map_of_a_long_path_stays_bounded_and_even():
    keyframes, points = Keyframes(), np.zeros((1, 3), np.float32)
    for x in np.arange(0, 1500, 0.6):
        keyframes.add(x, np.array([x, 0, 0]), points, np.eye(3))
    places = np.sort([0, *keyframes.frames["sensor_position"][:, 0], 1500])
    assert len(keyframes.frames) == 400
    assert np.diff(places).max() < 8  # A LiDAR's windows still overlap.
