"""Where the robot has been by its odometry, and what SLAM's corrected path makes of that."""

from dataclasses import dataclass

import numpy as np

from subt_detection.frontend.deskew import MAX_STEP_M
from subt_detection.geometry.arrays import Array
from subt_detection.geometry.poses import Trajectory, gap_between, interpolated, pose_matrices, pose_row

SAMPLE = np.dtype(
    [
        ("stamp_s", float),
        ("until_s", float),  # It stood there so long.
        ("row", float, 7),  # its pose in the odometry's frame
        ("placement", float, (4, 4)),  # that frame's pose in the frame of the finds
        ("broken", bool),  # The way to it is unknown: the odometry jumped, or no sweep came.
    ]
)
_STILL_M, _STILL_RAD = 0.02, 0.005
_PERIOD_S = 0.15
_MOST_SAMPLES = 10_000  # Then every second one goes.


@dataclass(frozen=True)
class Anchors:
    """The placements that a corrected path implies, at its own stamps."""

    stamps_s: Array
    placements: Array

    def after(self, earlier: "Anchors | None") -> "Anchors":
        """With those of an earlier path that this one does not reach back to."""
        if earlier is None:
            return self
        old = earlier.stamps_s < self.stamps_s[0]
        pairs = (earlier.stamps_s[old], self.stamps_s), (earlier.placements[old], self.placements)
        return Anchors(*map(np.concatenate, pairs))


class Track:
    def __init__(self, samples: Array | None = None) -> None:
        self.samples = np.empty(0, SAMPLE) if samples is None else samples

    def add(self, stamp_s: float, pose: Array, placement: Array, *, jumped: bool) -> None:
        """In any order. Times that it has already, as from a looped bag, add nothing."""
        samples, gap_m = self.samples, 0.0
        at = int(np.searchsorted(samples["stamp_s"], stamp_s, "right"))
        if 0 < at < len(samples) and samples["stamp_s"][at] - stamp_s < _PERIOD_S:
            return
        if at:
            last = samples[at - 1]
            gap_m, gap_rad = gap_between(pose, pose_matrices(last["row"][None])[0])
            if stamp_s <= last["until_s"] or (stamp_s - last["stamp_s"] < _PERIOD_S and not jumped):
                return
            if gap_m < _STILL_M and gap_rad < _STILL_RAD:
                last["until_s"] = stamp_s
                return
        sample = np.array((stamp_s, stamp_s, pose_row(pose), placement, jumped or gap_m > 2 * MAX_STEP_M), SAMPLE)
        self.samples = samples = np.insert(samples, at, sample)
        if len(samples) > _MOST_SAMPLES:
            breaks = np.cumsum(samples["broken"])[::2]
            self.samples = samples[::2].copy()
            self.samples["broken"] = np.diff(breaks, prepend=0) > 0

    def place_at(self, stamp_s: float, placement: Array) -> None:
        self.samples["placement"][self._before(np.array([stamp_s]))] = placement

    def poses(self, stamps_s: Array) -> Array:
        """(N, 4, 4), in the odometry's frame."""
        samples = self.samples[self._before(stamps_s)]
        moving_s = np.where(stamps_s <= samples["until_s"], samples["stamp_s"], stamps_s)
        return interpolated(self.samples["stamp_s"], self.samples["row"], moving_s)

    def placements(self, stamps_s: Array) -> Array:
        return np.asarray(self.samples["placement"][self._before(stamps_s)])

    def way(self) -> list[Array]:
        """Its unbroken stretches (N, 3), in the frame of the finds."""
        placed = self.samples["placement"] @ pose_matrices(self.samples["row"])
        return [part for part in np.split(placed[:, :3, 3], np.flatnonzero(self.samples["broken"])) if len(part)]

    def rebase(self, old_in_new: Array) -> None:
        poses = old_in_new @ pose_matrices(self.samples["row"])
        self.samples["row"] = np.reshape([pose_row(pose) for pose in poses], (-1, 7))
        self.samples["placement"] = self.samples["placement"] @ np.linalg.inv(old_in_new)

    def known(self, path: Trajectory) -> Trajectory:
        """The part of the path at whose stamps the odometry is known."""
        if not len(samples := self.samples):
            return Trajectory(path.frame_id, path.stamps_s[:0], path.poses[:0])
        at, goes_on = self._before(path.stamps_s), np.append(~samples["broken"][1:], False)
        known = (path.stamps_s >= samples["stamp_s"][0]) & (goes_on[at] | (path.stamps_s <= samples["until_s"][at]))
        return Trajectory(path.frame_id, path.stamps_s[known], path.poses[known])

    def anchored(self, stamps_s: Array, anchors: Anchors, otherwise: Array | None) -> Array:
        """For each stamp, the placement of the nearest anchor with no break in between.

        Without such an anchor: `otherwise`, if there is one; else that of the nearest.
        """
        after = np.searchsorted(anchors.stamps_s, stamps_s)
        sides = np.clip([after - 1, after], 0, len(anchors.stamps_s) - 1)
        stretches = np.cumsum(self.samples["broken"])
        apart = stretches[self._before(anchors.stamps_s)][sides] != stretches[self._before(stamps_s)]
        side = np.argmin(abs(anchors.stamps_s[sides] - stamps_s) + 1e12 * apart, axis=0)
        placements = anchors.placements[np.choose(side, sides)]
        if otherwise is not None:
            placements[apart.all(axis=0)] = otherwise
        return np.asarray(placements)

    def _before(self, stamps_s: Array) -> Array:
        return np.asarray(np.searchsorted(self.samples["stamp_s"], stamps_s, "right") - 1).clip(0)
