"""This module draws the keyframes from above, as floor and obstacles. The page and the demo's picture both show it."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from subt_detection.geometry.arrays import Array
from subt_detection.geometry.axes import levelling_of
from subt_detection.geometry.points import column_extents
from subt_detection.tracking.keyframes import Keyframes
from subt_detection.tracking.robot_path import RobotPath

_CELL_M, _MOST_CELLS = 0.1, 3000  # along a side
_FLOOR_PATCH_M, _OBSTACLE_M = 0.8, 0.2
_UNSEEN, _FLOOR, _OBSTACLE = (0, 0, 0, 0), (52, 61, 74, 255), (176, 187, 201, 255)


@dataclass(frozen=True)
class TopDownMap:
    """A TopDownMap is a picture with its place in the frame of the finds."""

    image: Array  # (rows, columns, 4): RGBA bytes, with x to the right and y up
    corner_m: Array  # (2,): its least x and y
    size_m: Array  # (2,)


def top_down_map(keyframes: Keyframes, path: RobotPath) -> TopDownMap | None:
    """Returns the map, or None if there is no keyframe."""
    if not len(keyframes.frames):
        return None
    clouds = keyframes.points(path)
    low, high = clouds[..., :2].min(axis=(0, 1)), clouds[..., :2].max(axis=(0, 1))
    cell_m = max(_CELL_M, (high - low).max() / _MOST_CELLS)
    seen, blocked = np.zeros((2, *((high - low) // cell_m + 2).astype(int)), bool)
    for cloud, up in zip(clouds, keyframes.ups(path), strict=True):
        cells = ((cloud[:, :2] - low) / cell_m).astype(int)
        seen[tuple(cells.T)] = True
        level = cloud @ levelling_of(up).T
        heights_m = level[:, 2] - column_extents(level, _FLOOR_PATCH_M)[0]
        blocked[tuple(cells[heights_m > _OBSTACLE_M].T)] = True
    seen |= ndimage.binary_closing(seen, iterations=2)  # between a LiDAR's rings
    image = np.array([_UNSEEN, _FLOOR, _OBSTACLE], np.uint8)[seen.astype(np.uint8) + blocked]
    return TopDownMap(np.rot90(image), low, np.array(seen.shape) * cell_m)
