"""This module keeps where the robot has been by its odometry, and what SLAM's corrected path makes of that."""

from dataclasses import dataclass

import numpy as np

from subt_detection.geometry.arrays import Array
from subt_detection.geometry.poses import MAX_STEP_M, Trajectory, gap_between, interpolated, pose_matrices, pose_row

PATH_SAMPLE = np.dtype(
    [
        ("time_s", float),
        ("until_s", float),  # The robot stood there so long.
        ("pose", float, 7),  # in the odometry's frame
        ("map_from_odom", float, (4, 4)),
        ("after_gap", bool),  # How it got there is unknown: the odometry jumped, or no sweep came.
    ]
)
_STILL_M, _STILL_RAD = 0.02, 0.005
_PERIOD_S = 0.15
_MOST_SAMPLES = 10_000  # Then every second one goes.


@dataclass(frozen=True)
class Anchors:
    """Anchors are the values of `map_from_odom` that a corrected path implies, at its own times."""

    times_s: Array
    map_from_odom: Array

    def after(self, earlier: "Anchors | None") -> "Anchors":
        """Returns these anchors, after those of an earlier path that they do not reach back to."""
        if earlier is None:
            return self
        old = earlier.times_s < self.times_s[0]
        times_s = np.concatenate([earlier.times_s[old], self.times_s])
        return Anchors(times_s, np.concatenate([earlier.map_from_odom[old], self.map_from_odom]))


class RobotPath:
    """A RobotPath is a bounded series of one sensor's poses, in order of time."""

    def __init__(self, samples: Array | None = None) -> None:
        self.samples = np.empty(0, PATH_SAMPLE) if samples is None else samples

    def add(self, time_s: float, pose: Array, map_from_odom: Array, *, jumped: bool) -> None:
        """Adds a pose, in any order. Times that the path has already, as from a looped bag, add nothing."""
        samples, gap_m = self.samples, 0.0
        at = int(np.searchsorted(samples["time_s"], time_s, "right"))
        if 0 < at < len(samples) and samples["time_s"][at] - time_s < _PERIOD_S:
            return
        if at:
            last = samples[at - 1]
            gap_m, gap_rad = gap_between(pose, pose_matrices(last["pose"][None])[0])
            if time_s <= last["until_s"] or (time_s - last["time_s"] < _PERIOD_S and not jumped):
                return
            if gap_m < _STILL_M and gap_rad < _STILL_RAD:
                last["until_s"] = time_s
                return
        after_gap = jumped or gap_m > 2 * MAX_STEP_M
        sample = np.array((time_s, time_s, pose_row(pose), map_from_odom, after_gap), PATH_SAMPLE)
        self.samples = samples = np.insert(samples, at, sample)
        if len(samples) > _MOST_SAMPLES:
            gaps = np.cumsum(samples["after_gap"])[::2]
            self.samples = samples[::2].copy()
            self.samples["after_gap"] = np.diff(gaps, prepend=0) > 0

    def set_map_from_odom(self, time_s: float, map_from_odom: Array) -> None:
        self.samples["map_from_odom"][self._before(np.array([time_s]))] = map_from_odom

    def map_from_odom(self, times_s: Array) -> Array:
        """Returns its values (N, 4, 4) at those times."""
        return self.samples["map_from_odom"][self._before(times_s)]

    def poses(self, times_s: Array) -> Array:
        """Returns the poses (N, 4, 4) at those times, in the odometry's frame."""
        samples = self.samples[self._before(times_s)]
        moving_s = np.where(times_s <= samples["until_s"], samples["time_s"], times_s)
        return interpolated(self.samples["time_s"], self.samples["pose"], moving_s)

    def segments(self) -> list[Array]:
        """Returns the positions (N, 3) of each unbroken stretch, in the frame of the finds."""
        positions = (self.samples["map_from_odom"] @ pose_matrices(self.samples["pose"]))[:, :3, 3]
        return [part for part in np.split(positions, np.flatnonzero(self.samples["after_gap"])) if len(part)]

    def length_m(self) -> float:
        return float(sum(np.linalg.norm(np.diff(part, axis=0), axis=1).sum() for part in self.segments()))

    def rebase(self, new_from_old: Array) -> None:
        """Takes the poses into the odometry's new frame. They stay where they are in the frame of the finds."""
        poses = new_from_old @ pose_matrices(self.samples["pose"])
        self.samples["pose"] = np.reshape([pose_row(pose) for pose in poses], (-1, 7))
        self.samples["map_from_odom"] = self.samples["map_from_odom"] @ np.linalg.inv(new_from_old)

    def known_part(self, slam_path: Trajectory) -> Trajectory:
        """Returns the part of a corrected path at whose times the odometry is known."""
        samples, times_s = self.samples, slam_path.stamps_s
        known = np.zeros(len(times_s), bool)
        if len(samples):
            at, goes_on = self._before(times_s), np.append(~samples["after_gap"][1:], False)
            known = (times_s >= samples["time_s"][0]) & (goes_on[at] | (times_s <= samples["until_s"][at]))
        return Trajectory(slam_path.frame_id, times_s[known], slam_path.poses[known])

    def anchored(self, times_s: Array, anchors: Anchors, otherwise: Array | None) -> Array:
        """Returns, for each time, `map_from_odom` at the nearest anchor with no gap in between.

        A time without such an anchor gets `otherwise`, if there is one, and else the nearest anchor's.
        """
        after = np.searchsorted(anchors.times_s, times_s)
        sides = np.clip([after - 1, after], 0, len(anchors.times_s) - 1)
        segments = np.cumsum(self.samples["after_gap"])
        apart = segments[self._before(anchors.times_s)][sides] != segments[self._before(times_s)]
        side = np.argmin(abs(anchors.times_s[sides] - times_s) + 1e12 * apart, axis=0)
        map_from_odom = anchors.map_from_odom[np.choose(side, sides)]
        if otherwise is not None:
            map_from_odom[apart.all(axis=0)] = otherwise
        return map_from_odom

    def _before(self, times_s: Array) -> Array:
        return np.asarray(np.searchsorted(self.samples["time_s"], times_s, "right") - 1).clip(0)
