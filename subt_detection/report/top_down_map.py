"""This module draws the keyframes and the coverage from above. The page and the demo's picture both show it."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from subt_detection.geometry.arrays import Array
from subt_detection.geometry.axes import levelling_of
from subt_detection.geometry.points import column_extents
from subt_detection.tracking.coverage import Coverage
from subt_detection.tracking.keyframes import Keyframes
from subt_detection.tracking.mosaic import NOT_SEARCHED, OCCUPIED, SEARCHED, UNKNOWN, CoverageGrid
from subt_detection.tracking.robot_path import RobotPath

_CELL_M, _MOST_CELLS = 0.1, 3000  # along a side
_FLOOR_PATCH_M, _OBSTACLE_M = 0.8, 0.2
_MOST_COVERAGE_CELLS = 4_000_000
_FLOOR, _SEARCHED, _OBSTACLE = "#343d4a", "#1f6660", "#b0bbc9"
_RGBA = np.array([[0] * 4, *([*bytes.fromhex(one[1:]), 255] for one in (_FLOOR, _SEARCHED, _OBSTACLE))], np.uint8)


@dataclass(frozen=True)
class TopDownMap:
    """A TopDownMap is a picture with its place in the frame of the finds."""

    image: Array  # (rows, columns, 4): RGBA bytes, with x to the right and y up
    corner_m: Array  # (2,): its least x and y
    size_m: Array  # (2,)
    legend: dict[str, str]  # the colour of each kind of place, as "#rrggbb"

    def without_unsearched_floor(self) -> "TopDownMap":
        """Returns the part that another run's map must not cover: the searched floor and the obstacles."""
        is_unsearched = (self.image == _RGBA[1]).all(axis=2, keepdims=True)
        return replace(self, image=self.image * ~is_unsearched)


def top_down_map(keyframes: Keyframes, path: RobotPath, coverage: Coverage) -> TopDownMap | None:
    """Returns the map, or None if there is no keyframe."""
    if not len(keyframes.frames):
        return None
    clouds = keyframes.points(path)
    low, high = clouds[..., :2].min(axis=(0, 1)), clouds[..., :2].max(axis=(0, 1))
    grid = coverage.grid(_MOST_COVERAGE_CELLS)
    if has_coverage := (grid.values != UNKNOWN).any():
        low = np.minimum(low, grid.corner_m)
        high = np.maximum(high, grid.corner_m + grid.cell_m * np.array(grid.values.shape))
    cell_m = max(_CELL_M, (high - low).max() / _MOST_CELLS)
    seen, blocked = np.zeros((2, *((high - low) // cell_m + 2).astype(int)), bool)
    for cloud, up in zip(clouds, keyframes.ups(path), strict=True):
        cells = ((cloud[:, :2] - low) / cell_m).astype(int)
        seen[tuple(cells.T)] = True
        level = cloud @ levelling_of(up).T
        heights_m = level[:, 2] - column_extents(level, _FLOOR_PATCH_M)[0]
        blocked[tuple(cells[heights_m > _OBSTACLE_M].T)] = True
    seen |= ndimage.binary_closing(seen, iterations=2)  # between a LiDAR's rings
    values = _sampled(grid, low, cell_m, seen.shape)
    # The keyframes' walls are the finer, but a long run keeps too few of them.
    blocked |= (values == OCCUPIED) & ~ndimage.binary_dilation(seen, iterations=3)
    kinds = np.select([blocked, values == SEARCHED, seen | (values == NOT_SEARCHED)], np.array([3, 2, 1], np.uint8))
    floors = {"searched": _SEARCHED, "seen, not searched": _FLOOR} if has_coverage else {"floor": _FLOOR}
    return TopDownMap(np.rot90(_RGBA[kinds]), low, np.array(seen.shape) * cell_m, floors | {"obstacle": _OBSTACLE})


def _sampled(grid: CoverageGrid, corner_m: Array, cell_m: float, shape: tuple[int, ...]) -> Array:
    """Returns the grid's values at the centres of another grid's cells."""
    padded, indices = np.pad(grid.values, 1, constant_values=UNKNOWN), []
    for axis in range(2):
        centres_m = corner_m[axis] - grid.corner_m[axis] + cell_m * (np.arange(shape[axis]) + 0.5)
        indices.append((centres_m // grid.cell_m + 1).clip(0, padded.shape[axis] - 1).astype(int))
    return padded[np.ix_(*indices)]
