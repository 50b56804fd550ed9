"""This module tells when a sensor's sweeps do not fit together by their poses."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from subt_detection.frontend.checks.view import angle_deg
from subt_detection.geometry.arrays import Array, kernel
from subt_detection.geometry.boxes import rotate_z
from subt_detection.geometry.points import even_sample

_ROW_DEG, _COLUMN_DEG = 2.5, 0.5
_MAX_ELEVATION_DEG = 30
_ROWS, _COLUMNS = round(2 * _MAX_ELEVATION_DEG / _ROW_DEG), round(360 / _COLUMN_DEG)
_MARGIN_M = 0.1
_PROBE_RANGE_M = 1.0, 35.0  # Nearer is the robot, and whoever leads it.
_PROBE_CELL_M, _MOST_PROBES, _SEARCH_PROBES = 0.1, 600, 60
_PLACE_M, _LEAST_PLACES, _LEAST_SPREAD_M = 1.0, 4, 2.5  # People who walk by in step fill fewer, or less.
_COMPARISONS_KEPT, _LEAST_OFFSETS = 3, 2  # A jump of the odometry spoils one comparison only.
_KEPT_MATCHES = 0.8  # In foliage, some correction mends a few probes by chance, and loses far more.
_MOST_POINTS = 30_000
_CONFLICT, _MATCH = -1, 1


def _grid(shifts_m: Array, turns_rad: Array) -> Array:
    return np.stack(np.meshgrid(shifts_m, shifts_m, turns_rad), axis=-1).reshape(-1, 3)


_TURNS = _grid(np.zeros(1), np.radians(np.arange(-60, 61, 1.5)))
_SHIFTS = _grid(np.arange(-16, 17) * 0.15, np.zeros(1))
_NUDGES = _grid(np.array([0, -0.07, 0.07]), np.radians([0, -0.7, 0.7]))


class PoseOffset(NamedTuple):
    """A PoseOffset is how far the odometry's step from one sweep to another is from the step that they show."""

    shift_m: float
    turn_rad: float
    start_s: float  # the stamps of the two sweeps
    end_s: float


class AlignmentCheck:
    """An AlignmentCheck compares sweeps that are `period_s` apart. It lets smaller errors than those given pass."""

    def __init__(self, period_s: float, least_shift_m: float, least_turn_rad: float) -> None:
        self._period_s, self._least_shift_m, self._least_turn_rad = period_s, least_shift_m, least_turn_rad
        self._earlier: Outline | None = None
        self._offsets: deque[PoseOffset | None] = deque(maxlen=_COMPARISONS_KEPT)

    def forget(self) -> None:
        """Drops the earlier sweep."""
        self._earlier = None

    def offsets(self, points: Array, position: Array, stamp_s: float) -> list[PoseOffset]:
        """Returns the errors that the last comparisons have shown, if they are several. See Outline's arguments."""
        if not self._earlier or stamp_s - self._earlier.stamp_s >= self._period_s:
            outline = Outline(even_sample(points, _MOST_POINTS), position, stamp_s)
            offset = outline.offset_from(self._earlier) if self._earlier else None
            is_large = offset and (offset.shift_m >= self._least_shift_m or offset.turn_rad >= self._least_turn_rad)
            self._offsets.append(offset if is_large else None)
            self._earlier = outline
        found = [offset for offset in self._offsets if offset]
        return found if len(found) >= _LEAST_OFFSETS else []


class Outline:
    """An Outline holds the upright surfaces of one sweep, and the space that it saw to be free."""

    def __init__(self, points: Array, position: Array, stamp_s: float) -> None:
        """Takes de-skewed points (N, 3), from the sensor's `position` along the world's axes."""
        self._position, self.stamp_s = position, stamp_s
        self._bounds_m, upright = _range_bounds(np.ascontiguousarray(points, np.float32))
        # One in each cell of the ground, or a person who stands near would outweigh all the walls.
        cells = np.floor(upright[:, :2] / _PROBE_CELL_M) @ [1e4, 1]
        self._probes = even_sample(upright[np.unique(cells, return_index=True)[1]], _MOST_PROBES)

    def offset_from(self, earlier: "Outline") -> PoseOffset | None:
        """Returns the error of the odometry since the earlier sweep, or None if the two show none.

        Surfaces that stand where the other sweep saw free space may have moved. They show an error only if one rigid
        correction puts them right, in several places, and spoils hardly any others.
        """
        step = self._position - earlier._position

        def fits(corrections: Array, new: Array = self._probes, old: Array = earlier._probes) -> Array:
            return _fits(new, old, self._bounds_m, earlier._bounds_m, step, corrections)

        def places(correction: Array) -> Array:
            moved = rotate_z(self._probes, correction[2]) + step
            return np.vstack([moved[:, :2] + correction[:2], earlier._probes[:, :2]])

        claimed = fits(np.zeros((1, 3)))[0]
        conflicts = claimed == _CONFLICT
        if not _is_widespread(places(np.zeros(3))[conflicts]):
            return None
        searched = np.zeros(len(claimed), bool)
        for group in (conflicts, ~conflicts):
            searched[even_sample(np.flatnonzero(group), _SEARCH_PROBES)] = True
        sample = self._probes[searched[: len(self._probes)]], earlier._probes[searched[len(self._probes) :]]

        def best(corrections: Array) -> Array:
            return np.asarray(corrections[fits(corrections, *sample).sum(axis=1).argmax()])

        # A wrong yaw in the mount turns the whole step, which may be longer than the grid of shifts is wide.
        turned_steps = np.array([rotate_z(step[None], yaw)[0] - step for yaw in np.radians([90, 180, 270])]) * [1, 1, 0]
        correction = best(np.vstack([_SHIFTS, _SHIFTS + best(_TURNS), turned_steps]))
        correction = best(correction + _TURNS / 4)
        for _ in range(6):
            correction = best(correction + _NUDGES)
        corrected = fits(correction[None])[0]
        mended, spoilt = conflicts & (corrected == _MATCH), ~conflicts & (corrected == _CONFLICT)
        is_better = 2 * mended.sum() >= conflicts.sum() and 4 * spoilt.sum() <= mended.sum()
        still_fits = (corrected == _MATCH).sum() >= _KEPT_MATCHES * (claimed == _MATCH).sum()
        if not (is_better and still_fits and _is_widespread(places(correction)[mended])):
            return None
        return PoseOffset(math.hypot(*correction[:2]), abs(float(correction[2])), earlier.stamp_s, self.stamp_s)


def _is_widespread(places: Array) -> bool:
    """Returns whether places (N, 2) are more, and farther apart, than those of a passer-by or two."""
    found = 0
    rest = places
    while len(rest) and found < _LEAST_PLACES:
        found += 1
        rest = rest[np.hypot(*(rest - rest[0]).T) > _PLACE_M]
    return found == _LEAST_PLACES and math.hypot(*np.ptp(places, axis=0)) > _LEAST_SPREAD_M


@kernel
def _pixel(x: float, y: float, z: float) -> tuple[int, int, float]:
    """Returns a point's row, which is -1 outside the image, its column and its horizontal range."""
    range_m = math.sqrt(x * x + y * y)
    row = (angle_deg(z, range_m) + _MAX_ELEVATION_DEG + 0.3) / _ROW_DEG
    return int(row) if 0 <= row < _ROWS else -1, int((angle_deg(y, x) + 180) / _COLUMN_DEG), range_m


@kernel
def _range_bounds(points: Array) -> tuple[Array, Array]:
    """Returns an image of horizontal ranges, and those of the points (N, 3) that lie on upright surfaces.

    The image (_ROWS, _COLUMNS, 3) has the range up to which all is free, and the nearest and farthest return close by.
    """
    nearest_m = np.full((_ROWS, _COLUMNS), np.inf, np.float32)
    source = np.zeros((_ROWS, _COLUMNS), np.int32)
    for i in range(len(points)):
        row, column, range_m = _pixel(points[i, 0], points[i, 1], points[i, 2])
        if row >= 0 and range_m < nearest_m[row, column]:
            nearest_m[row, column], source[row, column] = range_m, i
    bounds_m = np.zeros((_ROWS, _COLUMNS, 3), np.float32)
    for row in range(_ROWS):
        for column in range(_COLUMNS):
            low_m, high_m = np.inf, 0.0
            for beside in (column - 1, column, (column + 1) % _COLUMNS):
                if nearest_m[row, beside] < np.inf:
                    low_m, high_m = min(low_m, nearest_m[row, beside]), max(high_m, nearest_m[row, beside])
            bounds_m[row, column, 1], bounds_m[row, column, 2] = low_m, high_m
    upright, count = np.empty((_ROWS * _COLUMNS, 3)), 0
    for row in range(1, _ROWS - 1):
        for column in range(_COLUMNS):
            below_m, own_m, above_m = (
                bounds_m[row - 1, column, 1],
                bounds_m[row, column, 1],
                bounds_m[row + 1, column, 1],
            )
            if max(below_m, own_m, above_m) < np.inf:  # Space is known to be free only between beams.
                bounds_m[row, column, 0] = min(below_m, own_m, above_m)
            range_m = nearest_m[row, column]
            # A floor's range grows by more than this from one row to the next, unless it is very near.
            if _PROBE_RANGE_M[0] < range_m < _PROBE_RANGE_M[1] and abs(below_m - range_m) < 0.03 * range_m:
                upright[count] = points[source[row, column]]
                count += 1
    return bounds_m, upright[:count]


@kernel
def _fits(new: Array, old: Array, new_bounds_m: Array, old_bounds_m: Array, step: Array, fixes: Array) -> Array:
    """Returns, for each correction (K, 3) of the new sweep's x, y and yaw, how each probe fits the other sweep."""
    fits = np.zeros((len(fixes), len(new) + len(old)), np.int8)
    for k in range(len(fixes)):
        cosine, sine = math.cos(fixes[k, 2]), math.sin(fixes[k, 2])
        step_x, step_y = step[0] + fixes[k, 0], step[1] + fixes[k, 1]
        for i in range(len(new)):
            x, y = cosine * new[i, 0] - sine * new[i, 1], sine * new[i, 0] + cosine * new[i, 1]
            fits[k, i] = _fit(x + step_x, y + step_y, new[i, 2] + step[2], old_bounds_m)
        for i in range(len(old)):
            x, y = old[i, 0] - step_x, old[i, 1] - step_y
            fit = _fit(cosine * x + sine * y, cosine * y - sine * x, old[i, 2] - step[2], new_bounds_m)
            fits[k, len(new) + i] = fit
    return fits


@kernel
def _fit(x: float, y: float, z: float, bounds_m: Array) -> int:
    row, column, range_m = _pixel(x, y, z)
    if row < 0:
        return 0
    if range_m < bounds_m[row, column, 0] - _MARGIN_M:
        return _CONFLICT
    return _MATCH if bounds_m[row, column, 1] - _MARGIN_M < range_m < bounds_m[row, column, 2] + _MARGIN_M else 0
