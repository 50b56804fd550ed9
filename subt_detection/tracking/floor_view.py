"""This module works out where on the floor one window's beams would have met a lying person.

A cell of floor is one byte: four flags, and in the bits below them the credit that its clear views have earned.
"""

import math

import numpy as np

from subt_detection.frontend.window import Window
from subt_detection.geometry.arrays import Array, kernel
from subt_detection.geometry.heightmap import floor_surface
from subt_detection.geometry.points import even_sample, rotate_points

CELL_M = 0.25
SIDE_CELLS = 80  # of a view's grid
CREDIT, SEEN, OBSTACLE = 15, 16, 128
FLOOR = 32  # A beam has ended on the floor there.
LUMP = 64  # Something low lies there, which may be a person whom the model has missed.
SEEN_RANGE_M = 5.5
_MOST_POINTS = 24_000
_BLOCK_CELLS = 2  # along a side, for the floor's height
_BODY_M = 0.22  # A beam that passes lower than this would have met a lying person.
_LEAST_BEAMS = 20  # that do so over a cell, in one window
_ON_FLOOR_M = 0.1
_STEP_M = 0.15  # A cell with more relief is no sample of the floor's height.
_LUMP_M, _OBSTACLE_M = (0.15, 0.25), (0.25, 1.0)  # above the floor
_STRAY_POINTS, _STRAY_SHARE = 2, 0.006  # So many of the returns in a cell's direction may be dust.


def floor_view(window: Window, grid_from_odom: Array, range_m: float, credit: int) -> Array:
    """Returns the cells (SIDE_CELLS, SIDE_CELLS) of a window with a ground. Those clear within the range get credit.

    The grid's frame has its origin at the first cell's corner, and z roughly up.
    """
    assert window.ground
    # These axes have the grid's x and y of the ground beneath a point, and its height above that ground.
    up, rotation = window.ground.up, grid_from_odom[:3, :3]
    axes = np.vstack([rotation[:2] - np.outer(rotation[:2] @ up, up), up])
    foot = window.newest.sensor_position - window.ground.sensor_height_m * up
    corner = np.append(rotation[:2] @ foot + grid_from_odom[:2, 3], 0)
    sensors = np.array([axes @ (sweep.sensor_position - foot) + corner for sweep in window.sweeps], np.float32)
    samples = [even_sample(sweep.points, _MOST_POINTS // len(window.sweeps)) for sweep in window.sweeps]
    beams = rotate_points(np.concatenate(samples), axes)
    starts = np.repeat(sensors, [len(sample) for sample in samples], axis=0)
    ends = starts + beams

    centres_m = (np.arange(SIDE_CELLS) + 0.5) * CELL_M
    ranges_m = np.hypot(centres_m[:, None] - corner[0], centres_m - corner[1])
    most_strays = np.maximum(_STRAY_SHARE * len(ends) * CELL_M / (2 * np.pi * (ranges_m + CELL_M)), _STRAY_POINTS)
    lowest_m = _lowest_m(ends)
    is_flat = _count_between(ends, lowest_m, -_STEP_M, _STEP_M) >= _STRAY_POINTS
    is_flat &= _count_between(ends, lowest_m, _STEP_M, _OBSTACLE_M[1]) <= most_strays
    floor_m = _floor_m(np.where(is_flat, lowest_m, np.inf))
    is_floor = is_flat & (abs(lowest_m - floor_m) < _ON_FLOOR_M)
    is_lump = _count_between(ends, floor_m, *_LUMP_M) > most_strays
    is_obstacle = _count_between(ends, floor_m, *_OBSTACLE_M) > most_strays
    low_beams = _low_beams(starts, beams, floor_m)
    thinning = sum(len(sweep.points) for sweep in window.sweeps) / max(len(beams), 1)
    is_clear = (low_beams > 1) & (low_beams * thinning >= _LEAST_BEAMS) & (ranges_m <= range_m)

    cells = SEEN * (is_floor | (low_beams > 0)) + FLOOR * is_floor + credit * is_clear
    cells[is_lump] = SEEN | LUMP
    cells[is_obstacle] = SEEN | OBSTACLE
    return np.asarray(cells * (ranges_m <= SEEN_RANGE_M), np.uint8)


def _floor_m(samples_m: Array) -> Array:
    """Returns the floor's height in each cell, from samples of it that are infinite where there is none."""
    side = SIDE_CELLS // _BLOCK_CELLS
    blocks_m = samples_m.reshape(side, _BLOCK_CELLS, SIDE_CELLS).min(axis=1)
    blocks_m = np.minimum.reduce([blocks_m[:, first::_BLOCK_CELLS] for first in range(_BLOCK_CELLS)])
    return floor_surface(blocks_m).repeat(_BLOCK_CELLS, 0).repeat(_BLOCK_CELLS, 1).astype(float)


@kernel
def _is_on_grid(x: float, y: float) -> bool:
    return 0 <= x < SIDE_CELLS * CELL_M and 0 <= y < SIDE_CELLS * CELL_M


@kernel
def _lowest_m(points: Array) -> Array:
    lowest_m = np.full((SIDE_CELLS, SIDE_CELLS), np.inf)
    for i in range(len(points)):
        if _is_on_grid(points[i, 0], points[i, 1]):
            row, column = int(points[i, 0] / CELL_M), int(points[i, 1] / CELL_M)
            lowest_m[row, column] = min(lowest_m[row, column], points[i, 2])
    return lowest_m


@kernel
def _count_between(points: Array, bases_m: Array, low_m: float, high_m: float) -> Array:
    """Returns how many points each cell has between two heights above its base."""
    counts = np.zeros((SIDE_CELLS, SIDE_CELLS), np.int32)
    for i in range(len(points)):
        if _is_on_grid(points[i, 0], points[i, 1]):
            row, column = int(points[i, 0] / CELL_M), int(points[i, 1] / CELL_M)
            counts[row, column] += low_m < points[i, 2] - bases_m[row, column] < high_m
    return counts


@kernel
def _low_beams(starts: Array, beams: Array, floor_m: Array) -> Array:
    """Returns how many beams passed low over each cell. Each is followed back from its end until it is too high."""
    counts = np.zeros((SIDE_CELLS, SIDE_CELLS), np.int32)
    for i in range(len(beams)):
        length_m = math.sqrt(beams[i, 0] ** 2 + beams[i, 1] ** 2)
        along_m = min(length_m, SEEN_RANGE_M)
        while along_m > 0:
            share = along_m / length_m
            x, y = starts[i, 0] + share * beams[i, 0], starts[i, 1] + share * beams[i, 1]
            if _is_on_grid(x, y):
                row, column = int(x / CELL_M), int(y / CELL_M)
                if not -_BODY_M < starts[i, 2] + share * beams[i, 2] - floor_m[row, column] < _BODY_M:
                    break
                counts[row, column] += 1
            along_m -= CELL_M
    return counts
