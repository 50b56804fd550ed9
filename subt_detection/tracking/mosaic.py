"""This module lays submaps over each other in the frame of the finds, in tiles, so that a change costs only its own."""

import math
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from subt_detection.geometry.arrays import Array, kernel
from subt_detection.tracking.floor_view import CELL_M, CREDIT, FLOOR, LUMP, OBSTACLE, SEEN, SIDE_CELLS

FULL_CREDIT = 12
SEARCHED, NOT_SEARCHED, OCCUPIED, UNKNOWN = 0, 50, 100, -1  # as in `~/coverage`
CENTRE = np.array([SIDE_CELLS * CELL_M / 2, SIDE_CELLS * CELL_M / 2, 0, 1])  # of a submap, in its own frame
_TILE_CELLS = 64  # A submap, however it is turned, reaches no farther from its centre.
_LEAST_UPRIGHTNESS = 0.5  # The cosine of a submap's lean. From above, a steeper one is no floor.


@dataclass(frozen=True)
class CoverageGrid:
    """A CoverageGrid is the coverage as one flat grid, with rows along x and columns along y."""

    values: Array  # int8: SEARCHED, NOT_SEARCHED, OCCUPIED or UNKNOWN
    cell_m: float
    corner_m: Array  # (2,): its least x and y


class _Tile(NamedTuple):
    """A _Tile is cropped to its known cells."""

    values: Array  # as in CoverageGrid
    first: Array  # (2,): the index of its first cell, counted from the frame's origin
    searched_cells: int


class Mosaic:
    """A Mosaic has tiles only where something is known, and draws each again only after a change."""

    def __init__(self) -> None:
        self._tiles: dict[tuple[int, int], _Tile] = {}
        self._stale: set[tuple[int, int]] = set()

    def invalidate(self, poses: Array) -> None:
        """Notes a change of the submaps that are, or were, at those poses (N, 4, 4)."""
        for x, y in {(x, y) for x, y in _centre_tiles(poses).tolist()}:
            self._stale.update(product((x - 1, x, x + 1), (y - 1, y, y + 1)))

    def update(self, poses: Array, cells: Array) -> None:
        """Draws the stale tiles from all submaps' poses (N, 4, 4) and cells, oldest first."""
        if not self._stale:
            return
        x, y = _centre_tiles(poses).T
        is_upright = abs(poses[:, 2, 2]) > _LEAST_UPRIGHTNESS
        for key in self._stale:
            near = np.flatnonzero(is_upright & (abs(x - key[0]) <= 1) & (abs(y - key[1]) <= 1))
            first, merged = _TILE_CELLS * np.array(key), np.zeros((_TILE_CELLS, _TILE_CELLS), np.uint8)
            for index in near:
                draw(merged, cells[index], poses[index, :2, :2].copy(), poses[index, :2, 3] / CELL_M - first)
            self._tiles.pop(key, None)
            if merged.any():
                self._tiles[key] = _tile(merged, first)
        self._stale.clear()

    def searched_m2(self) -> float:
        return CELL_M**2 * sum(tile.searched_cells for tile in self._tiles.values())

    def grid(self, most_cells: int) -> CoverageGrid:
        """Returns the whole, in larger cells if need be. Such a cell is searched only if all of it is."""
        if not (tiles := self._tiles.values()):
            return CoverageGrid(np.full((1, 1), UNKNOWN, np.int8), CELL_M, np.zeros(2))
        low = np.min([tile.first for tile in tiles], axis=0)
        span = np.max([tile.first + tile.values.shape for tile in tiles], axis=0) - low
        factor = math.ceil(math.sqrt(span.astype(float).prod() / most_cells))
        while np.ceil(span / factor).prod() > most_cells:
            factor += 1
        counts = np.zeros((3, *np.ceil(span / factor).astype(int)), np.int32)
        for tile in tiles:
            _count(counts, tile.values, tile.first - low, factor)
        searched, _, occupied = counts
        values = np.where(counts.any(axis=0), np.int8(NOT_SEARCHED), np.int8(UNKNOWN))
        values[searched == factor**2] = SEARCHED
        values[occupied > searched] = OCCUPIED
        return CoverageGrid(values, factor * CELL_M, low * CELL_M)


def _centre_tiles(poses: Array) -> Array:
    return np.asarray(np.floor((poses @ CENTRE)[:, :2] / (_TILE_CELLS * CELL_M)), np.int64)


def _tile(cells: Array, first: Array) -> _Tile:
    rows, columns = (np.flatnonzero(cells.any(axis=axis)) for axis in (1, 0))
    cells = cells[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    is_searched = (cells & (FLOOR | LUMP) == FLOOR) & (cells & CREDIT >= FULL_CREDIT)
    values = np.select([cells >= OBSTACLE, is_searched, cells > 0], [OCCUPIED, SEARCHED, NOT_SEARCHED], UNKNOWN)
    return _Tile(values.astype(np.int8), first + np.array([rows[0], columns[0]]), int(is_searched.sum()))


@kernel
def draw(target: Array, cells: Array, axes: Array, corner: Array) -> None:
    """Merges newer cells into the target. Their x and y axes, as columns (2, 2), and corner (2,) are in its cells.

    Credit adds up. An obstacle wipes it out, and stays until a beam ends on the floor in its place. A lump stays
    until the newer cells are searched by themselves.
    """
    determinant = axes[0, 0] * axes[1, 1] - axes[0, 1] * axes[1, 0]
    for row in range(target.shape[0]):
        for column in range(target.shape[1]):
            x, y = row + 0.5 - corner[0], column + 0.5 - corner[1]
            i, j = (axes[1, 1] * x - axes[0, 1] * y) / determinant, (axes[0, 0] * y - axes[1, 0] * x) / determinant
            if not (0 <= i < cells.shape[0] and 0 <= j < cells.shape[1]):
                continue
            old, new = target[row, column], cells[int(i), int(j)]
            if new & OBSTACLE or (new & FLOOR and (old & OBSTACLE or new & CREDIT >= FULL_CREDIT)):
                target[row, column] = new
            elif not old & OBSTACLE:
                credit = min((old & CREDIT) + (new & CREDIT), CREDIT)
                target[row, column] = ((old | new) & (SEEN | FLOOR | LUMP)) + credit


@kernel
def _count(counts: Array, values: Array, first: Array, factor: int) -> None:
    """Adds a tile to the counts (3, rows, columns) of searched, unsearched and occupied cells in each larger cell."""
    for row in range(values.shape[0]):
        for column in range(values.shape[1]):
            if values[row, column] != UNKNOWN:
                kind = values[row, column] // NOT_SEARCHED
                counts[kind, (first[0] + row) // factor, (first[1] + column) // factor] += 1
