"""This module tells when part of a sensor's view gives no returns, although there is something to be seen."""

from typing import NamedTuple

import numpy as np

from subt_detection.frontend.checks.view import BEARINGS_DEG, CELL_DEG, COLUMNS, ELEVATIONS_DEG, ROWS, View, runs
from subt_detection.geometry.arrays import Array
from subt_detection.settings import Sensor


class _Limits(NamedTuple):
    min_range_m: float  # Such a sensor may give no return from anything nearer.
    view_share: float  # The least that is reported. A camera loses more than a LiDAR to glass and to black things.
    gap_deg: float  # The narrowest gap that is reported from the start; a mast or an antenna leaves less.


_LIMITS = {"lidar": _Limits(1.0, 0.07, 55.0), "rgbd": _Limits(0.6, 0.2, 15.0)}
COMPARED_CHECKS = 2  # The expected view is of the sweep this many checks ago.
COVER_DELAY_CHECKS = 3  # A non-repeating pattern leaves no cell dark for longer.
_DARK_SHARE = 0.3  # A cell is dark with less than this share of its usual returns.
_LEAST_RETURNS = 2  # A cell that usually has fewer is often empty by chance.
_USUAL_RATE = 0.1  # At each check, a lit cell's usual count moves by this share towards the new one.
_SUDDEN_SHARE = 0.1  # of the view; the edge of a roof or a wall never darkens so much unforeseen
_REACH_SHARE = 0.85  # What is beyond this share of the farthest return may have gone out of range.
_FADING_SHARE = 0.7
_HOUSING_M, _HOUSING_SHARE = 0.15, 0.2  # So near, only dirt fills such a share of the view; the robot is farther off.
_WIDEST_WALL_DEG = 150.0  # of the part of a wall that is inside the minimum range
_LEAST_SECTOR_DEG = 25.0
_SOLID_STATE_DEG = 145.0  # A view that is no wider may be centred on any axis of its frame.
_HIGH_DEG, _UPRIGHT = 35.0, 0.8  # The latter is the cosine of a tilt.
_ASKEW_DEG = 25.0  # A gap whose middle is farther from straight behind is not there by design.


class CoverCheck:
    """A CoverCheck follows which cells of one sensor's view are covered.

    Open sky gives no returns either. So a cell is taken as covered only if it goes dark while an earlier sweep puts a
    surface there, and it then stays so until it is lit again. What was dark from the start is judged by its shape.
    """

    def __init__(self, sensor: Sensor) -> None:
        self._sensor, self._limits = sensor, _LIMITS[sensor]
        self._usual = np.zeros((ROWS, COLUMNS))  # returns per sweep, while the cell is lit
        self._dark_checks = np.zeros((ROWS, COLUMNS), int)  # in a row
        self._vanished = np.zeros((ROWS, COLUMNS), bool)  # dark since a surface was expected there
        self._lost = np.zeros((ROWS, COLUMNS), bool)  # dark since many such cells were
        self._reach_m = 0.0

    @property
    def is_darkening(self) -> bool:
        """Returns whether much of the view has gone dark, even if it is too early to call it covered."""
        return bool(self._vanished.sum() > _SUDDEN_SHARE * (self._usual >= _LEAST_RETURNS).sum())

    def lost_cells(self, view: View, expected: View) -> Array:
        """Returns the cells (ROWS, COLUMNS) that have been covered during the run; none if they are few.

        `expected` is the view of an earlier sweep's points from where the sensor is now.
        """
        known = self._usual >= _LEAST_RETURNS
        dark = known & (view.counts <= _DARK_SHARE * self._usual)
        if 2 * (self._lost & ~dark).sum() > self._lost.sum():  # It was wiped, and the rest may well face the sky.
            self._lost[:] = False
        self._dark_checks = np.where(dark, self._dark_checks + 1, 0)
        self._lost &= dark
        self._vanished &= dark
        if (vanished := dark & (self._dark_checks <= COMPARED_CHECKS) & self._should_be_lit(view, expected)).any():
            near = _beside_near_surface(view, np.asarray((dark | ~known).all(axis=0)), self._limits.min_range_m)
            self._vanished |= vanished & ~_opened(view, expected) & ~near

        lasting = self._dark_checks > COVER_DELAY_CHECKS
        together = lasting & (self._dark_checks <= COVER_DELAY_CHECKS + COMPARED_CHECKS)
        if (together & self._vanished).sum() >= _SUDDEN_SHARE * known.sum():
            self._lost |= together
        # Dirt may also spread slowly, over whole columns. One vanished cell in a column may be a misjudged edge.
        for run in runs((lasting | ~known).all(axis=0) & (self._vanished.sum(axis=0) >= 2)):
            self._lost[:, run] |= known[:, run] & (len(run) * CELL_DEG >= _LEAST_SECTOR_DEG)

        # A cell that is lit now and then, as at the edge of the view, must not keep a count that it had once.
        rate = np.where(self._lost | self._vanished, 0, np.where(self._usual < _LEAST_RETURNS, 0.5, _USUAL_RATE))
        self._usual += (rate if self._reach_m else 1) * (view.counts - self._usual)
        self._reach_m = max(self._reach_m, view.farthest_m.max())
        return np.asarray(self._lost & (self._lost.sum() >= self._limits.view_share * known.sum()))

    def _should_be_lit(self, view: View, expected: View) -> Array:
        in_range = (expected.nearest_m > self._limits.min_range_m) & (expected.nearest_m < _REACH_SHARE * self._reach_m)
        filled = (expected.counts >= _DARK_SHARE * self._usual) & (view.counts <= _DARK_SHARE * expected.counts)
        return np.asarray(in_range & filled & np.isinf(expected.contact_m))


class GapCheck:
    """A GapCheck finds the parts of a view that have given no return since the start, and that no design explains.

    A sensor's view is centred on its x axis, or is cropped to leave out what is behind the robot, and reaches below its
    horizon.
    """

    def __init__(self, sensor: Sensor) -> None:
        self._sensor, self._limits = sensor, _LIMITS[sensor]
        self._ever_lit = np.zeros((ROWS, COLUMNS), bool)

    def missing_cells(self, view: View, forward_deg: float, up: Array) -> Array:
        """Returns those cells (ROWS, COLUMNS). The robot's heading and the world's `up` (3,) are the sensor's."""
        self._ever_lit |= view.counts > 0
        if not self._ever_lit.any():
            return ~self._ever_lit
        dirty = (view.contact_m < _HOUSING_M) & ~self._ever_lit
        if dirty.sum() > _HOUSING_SHARE * (dirty | self._ever_lit).sum():
            return np.asarray(dirty)
        rows, columns = np.asarray(self._ever_lit.any(axis=1)), np.asarray(self._ever_lit.any(axis=0))
        # A sensor that looks far up, as a Livox Mid-360 does, has few beams below its horizon.
        lowest_deg = 0 if rows[ELEVATIONS_DEG > _HIGH_DEG].any() else -CELL_DEG
        if up[2] > _UPRIGHT and not rows[lowest_deg > ELEVATIONS_DEG].any():
            return np.outer(rows[::-1] & (ELEVATIONS_DEG < 0), columns)
        missing = np.zeros(COLUMNS, bool)
        for gap in runs(~columns):
            missing[gap] = self._unexplained(gap, columns, forward_deg)
        if missing.any():
            missing &= ~_beside_near_surface(view, ~columns, self._limits.min_range_m)
            # A surface that fades out of range leaves a gap too, but a cover cuts it off well within range.
            missing &= ~_edged_by(view.nearest_m.min(axis=0) > _FADING_SHARE * view.farthest_m.max(), ~columns)
        return np.outer(rows, missing)

    def _unexplained(self, gap: Array, columns: Array, forward_deg: float) -> Array:
        """Returns which columns of a gap should be lit."""
        middle_deg = BEARINGS_DEG[gap[0]] + (len(gap) - 1) * CELL_DEG / 2
        if self._sensor == "rgbd":
            should_be_lit = columns[::-1][gap]  # as their mirror images are
        else:
            axes_deg = (0, 90, 180, 270) if columns.sum() * CELL_DEG <= _SOLID_STATE_DEG else (0,)
            behind = min(abs((middle_deg - axis_deg) % 360 - 180) for axis_deg in (*axes_deg, forward_deg)) < _ASKEW_DEG
            should_be_lit = np.full(len(gap), not behind)
        return np.asarray(should_be_lit & (should_be_lit.sum() * CELL_DEG >= self._limits.gap_deg))


def _opened(view: View, expected: View) -> Array:
    """Returns the columns in which beams now get farther than expected: something has left, and may have hid sky."""
    farther = (view.counts > 0) & (expected.counts > 0) & (view.farthest_m > 1.5 * expected.farthest_m)
    beside_it = (view.counts > 0) & (view.nearest_m > 1.5 * expected.nearest_m)
    return np.asarray((farther & beside_it).any(axis=0))


def _beside_near_surface(view: View, dark_columns: Array, min_range_m: float) -> Array:
    """Returns the dark columns whose run is edged by near returns: there a wall passes inside the minimum range."""
    near = 2 * (view.nearest_m < min_range_m).sum(axis=0) > (view.counts > 0).sum(axis=0)
    for run in runs(dark_columns):
        if len(run) * CELL_DEG > _WIDEST_WALL_DEG:
            near[[run[0] - 1, (run[-1] + 1) % COLUMNS]] = False
    return _edged_by(near, dark_columns)


def _edged_by(edges: Array, columns: Array) -> Array:
    """Returns those runs of the columns that have one of the edges next to them. Both are masks (COLUMNS,)."""
    edged = np.zeros(COLUMNS, bool)
    for run in runs(columns):
        edged[run] = edges[run[0] - 1] or edges[(run[-1] + 1) % COLUMNS]
    return edged
