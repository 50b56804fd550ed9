"""This module joins the clouds of a LiDAR that publishes each turn in sectors, or packet by packet, into sweeps."""

import math

import numpy as np

from subt_detection.formats.pointcloud2 import Sweep
from subt_detection.geometry.arrays import Array
from subt_detection.geometry.points import even_sample

_BEARINGS, _SAMPLED_POINTS = 72, 500
_WHOLE_SHARE = 0.8  # of the bearings
_MOST_OVERLAP = 0.35  # of a sector's bearings, with those before it in its turn
_SECTOR_S, _SLOWEST_TURN_S = 0.075, 0.25
_PACKET_S, _USUAL_TURN_S = 0.02, 0.0995  # No LiDAR turns as fast as the former, whatever its clouds' bearings.
_PATIENCE_S = 0.15  # for the next sector


class SectorJoiner:
    """A SectorJoiner holds a LiDAR's clouds until their turn is complete. Whole turns pass through at once."""

    def __init__(self) -> None:
        self._parts: list[Sweep] = []  # of the current turn
        self._bearings = np.zeros(_BEARINGS, bool)  # at which they have points
        self._is_held = False  # whether the parts have yet to be released
        self._has_whole_turns = False
        self._due_s = math.inf

    def add(self, cloud: Sweep, now_s: float) -> list[Sweep]:
        """Takes a cloud, and returns the sweeps that are now complete."""
        bearings, complete = _bearings_of(cloud), []
        if self._continues_turn(cloud, bearings):
            self._parts = [*self._parts, cloud] if self._is_held else [cloud]
            self._bearings |= bearings
            self._has_whole_turns = False
        else:
            is_repeat = len(self._parts) == 1 and bool(self._bearings.any())
            self._has_whole_turns = is_repeat or bearings.mean() > _WHOLE_SHARE or not len(cloud.points)
            complete = self.overdue(math.inf)
            self._parts, self._bearings = [cloud], bearings
        self._is_held, self._due_s = True, now_s + _PATIENCE_S
        return complete + (self.overdue(math.inf) if self._has_whole_turns else [])

    def overdue(self, now_s: float) -> list[Sweep]:
        """Returns what is held, as one sweep, if no more of it has come in time."""
        if not self._is_held or now_s < self._due_s:
            return []
        self._is_held = False
        return [_joined(self._parts)]

    def _continues_turn(self, cloud: Sweep, bearings: Array) -> bool:
        if not self._parts or cloud.frame_id != self._parts[-1].frame_id:
            return False
        step_s, span_s = cloud.stamp_s - self._parts[-1].stamp_s, cloud.stamp_s - self._parts[0].stamp_s
        is_elsewhere = (bearings & self._bearings).sum() < _MOST_OVERLAP * max(bearings.sum(), 1)
        is_sector = 0 <= step_s < _SECTOR_S and span_s < _SLOWEST_TURN_S and is_elsewhere
        return bool(is_sector or (0 < step_s < _PACKET_S and span_s < _USUAL_TURN_S))


def _bearings_of(cloud: Sweep) -> Array:
    x, y, _ = even_sample(cloud.points, _SAMPLED_POINTS).T
    bins = ((np.arctan2(y, x) + np.pi) * (_BEARINGS / (2 * np.pi))).astype(int) % _BEARINGS
    return np.bincount(bins, minlength=_BEARINGS) > 0


def _joined(parts: list[Sweep]) -> Sweep:
    """Returns the parts as one sweep, with the last one's stamp."""
    last = parts[-1]
    if len(parts) == 1:
        return last
    offsets_s = [
        (part.stamp_ns - last.stamp_ns) / 1e9
        + (np.zeros(len(part.points)) if part.offsets_s is None else part.offsets_s)
        for part in parts
    ]
    points = np.concatenate([part.points for part in parts])
    return Sweep(points, np.concatenate(offsets_s), last.stamp_ns, last.frame_id)
