"""What a run keeps of its way must stay bounded, and still span all of it."""

import numpy as np
import pytest

from subt_detection.formats.pointcloud2 import Sweep
from subt_detection.tracking.keyframes import Overview
from subt_detection.tracking.result import Result
from subt_detection.tracking.robot_path import Track


def at(x):
    pose = np.eye(4)
    pose[0, 3] = x
    return pose


def test_a_long_track_is_thinned_and_keeps_its_breaks():
    track = Track()
    for step in range(10_500):
        track.add(step / 5, at(step / 10), np.eye(4), jumped=step == 3001)
    assert len(track.samples) < 6000
    ends = [(stretch[0, 0], stretch[-1, 0]) for stretch in track.way()]
    np.testing.assert_allclose(ends, [(0, 300), (300, 1050)], atol=0.21)


def test_a_parked_robot_adds_no_sample_and_its_pose_is_known_throughout():
    track = Track()
    for step in range(100):
        track.add(step, at(step == 99), np.eye(4), jumped=False)
    assert len(track.samples) == 2
    assert track.poses(np.array([50.0]))[0, 0, 3] == pytest.approx(0)


def test_the_map_of_a_long_way_stays_bounded_and_even():
    overview, points = Overview(), np.zeros((1, 3), np.float32)
    for x in np.arange(0, 1500, 0.6):
        overview.add(Result("/a", "lidar", Sweep(points), "odom", "ok", origin=np.array([x, 0, 0]), points=points))
    places = np.sort([0, *overview.stations["origin"][:, 0], 1500])
    assert len(overview.stations) == 400
    assert np.diff(places).max() < 8  # A LiDAR's windows still overlap.
