"""This module sorts a sweep's returns by their direction from the sensor."""

import math
from dataclasses import dataclass

import numpy as np

from subt_detection.geometry.arrays import Array, kernel

CELL_DEG = 5
ROWS, COLUMNS = 180 // CELL_DEG, 360 // CELL_DEG
ELEVATIONS_DEG = (np.arange(ROWS) + 0.5) * CELL_DEG - 90
BEARINGS_DEG = (np.arange(COLUMNS) + 0.5) * CELL_DEG - 180
CONTACT_M = 0.4  # A nearer return is of something on the sensor, or of the robot, and shows nothing of the world.
_FINE_ROWS, _FINE_COLUMNS = 5, 2  # in a cell; returns that share such a part of it are neighbours
_STEP_M, _STEP_SHARE = 0.05, 0.1  # On one surface, neighbours differ by less than this, and this share of their range.
_SCATTER_RANGE_M = 4.0  # Farther off, a floor is grazed so flatly that neighbours on it differ by more.


@dataclass(frozen=True)
class View:
    """A View holds one sweep's returns, as images (ROWS, COLUMNS) of elevation and bearing in the sensor's frame."""

    counts: Array
    nearest_m: Array  # infinite in a cell without returns
    farthest_m: Array  # 0 in a cell without returns
    contact_m: Array  # the nearest of the returns within CONTACT_M, which the other images leave out
    pairs: Array  # of neighbouring returns
    scattered: Array  # the pairs that lie on no common surface
    nearest_scattered_m: Array

    @classmethod
    def of(cls, points: Array, sensor_from_points: Array) -> "View":
        """Returns the view of the points (N, 3) from a sensor with x forward and z up."""
        return cls(*_images(np.ascontiguousarray(points, np.float32), np.ascontiguousarray(sensor_from_points)))


@kernel
def angle_deg(y: float, x: float) -> float:
    """Returns atan2 in degrees, to within 0.1, at a fraction of its cost. The result is never quite 180 or -180."""
    ratio = min(abs(x), abs(y)) / (max(abs(x), abs(y)) + 1e-12)
    angle = ratio * (45 + (1 - ratio) * (14.02 + 3.8 * ratio))
    angle = 90 - angle if abs(y) > abs(x) else angle
    return math.copysign(180 - angle if x < 0 else angle, y) * (1 - 1e-9)


@kernel
def _images(points: Array, pose: Array) -> Array:
    images = np.zeros((7, ROWS, COLUMNS))
    counts, nearest_m, farthest_m, contact_m, pairs, scattered, nearest_scattered_m = images
    nearest_m[:] = contact_m[:] = nearest_scattered_m[:] = np.inf
    last_m = np.zeros((ROWS * _FINE_ROWS, COLUMNS * _FINE_COLUMNS), np.float32)
    for i in range(len(points)):
        x = pose[0, 0] * points[i, 0] + pose[0, 1] * points[i, 1] + pose[0, 2] * points[i, 2] + pose[0, 3]
        y = pose[1, 0] * points[i, 0] + pose[1, 1] * points[i, 1] + pose[1, 2] * points[i, 2] + pose[1, 3]
        z = pose[2, 0] * points[i, 0] + pose[2, 1] * points[i, 1] + pose[2, 2] * points[i, 2] + pose[2, 3]
        range_m = math.sqrt(x * x + y * y + z * z)
        if not range_m < np.inf:
            continue
        # Beams are often at whole degrees; the offset keeps each in one row.
        fine_row = int(min(angle_deg(z, math.sqrt(x * x + y * y)) + 90.3, 179) * (_FINE_ROWS / CELL_DEG))
        fine_column = int((angle_deg(y, x) + 180) * (_FINE_COLUMNS / CELL_DEG))
        cell = fine_row // _FINE_ROWS, fine_column // _FINE_COLUMNS
        if range_m < CONTACT_M:
            contact_m[cell] = min(contact_m[cell], range_m)
            continue
        counts[cell] += 1
        nearest_m[cell] = min(nearest_m[cell], range_m)
        farthest_m[cell] = max(farthest_m[cell], range_m)
        neighbour_m = last_m[fine_row, fine_column]
        last_m[fine_row, fine_column] = range_m
        if neighbour_m:
            pairs[cell] += 1
            nearer_m = min(range_m, neighbour_m)
            if nearer_m < _SCATTER_RANGE_M and abs(range_m - neighbour_m) > _STEP_M + _STEP_SHARE * nearer_m:
                scattered[cell] += 1
                nearest_scattered_m[cell] = min(nearest_scattered_m[cell], nearer_m)
    return images


def runs(columns: Array) -> list[Array]:
    """Returns the indices of each run of true values in a mask (COLUMNS,) that wraps round, the longest first."""
    if columns.all() or not columns.any():
        return [np.arange(COLUMNS)] if columns.any() else []
    order = (np.arange(COLUMNS) + columns.argmin()) % COLUMNS
    parts = np.split(order, np.flatnonzero(np.diff(columns[order])) + 1)
    return sorted(parts[1::2], key=len, reverse=True)


def directions(cells: Array) -> Array:
    """Returns the unit vectors (N, 3) to the middles of the cells of a mask (ROWS, COLUMNS)."""
    rows, columns = np.nonzero(cells)
    up, round_ = np.radians(ELEVATIONS_DEG[rows]), np.radians(BEARINGS_DEG[columns])
    return np.column_stack([np.cos(up) * np.cos(round_), np.cos(up) * np.sin(round_), np.sin(up)])
