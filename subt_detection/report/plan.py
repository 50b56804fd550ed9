"""The map from above, as a picture."""

from base64 import b64encode
from io import BytesIO
from typing import Any

import numpy as np
from PIL import Image
from scipy import ndimage

from subt_detection.geometry.arrays import Array
from subt_detection.geometry.points import column_extents

_CELL_M, _MOST_CELLS = 0.1, 3000  # along a side
_FLOOR_PATCH_M, _OBSTACLE_M = 0.8, 0.2
_UNSEEN, _FLOOR, _OBSTACLE = (0, 0, 0, 0), (52, 61, 74, 255), (176, 187, 201, 255)


def plan_picture(clouds: Array) -> dict[str, Any]:
    """Of level clouds (K, N, 3): a PNG as a data URL, and its least x and y and its size, in metres."""
    low, high = clouds[..., :2].min(axis=(0, 1)), clouds[..., :2].max(axis=(0, 1))
    cell_m = max(_CELL_M, (high - low).max() / _MOST_CELLS)
    seen, blocked = np.zeros((2, *((high - low) // cell_m + 2).astype(int)), bool)
    for cloud in clouds:
        cells = ((cloud[:, :2] - low) / cell_m).astype(int)
        seen[tuple(cells.T)] = True
        heights_m = cloud[:, 2] - column_extents(cloud, _FLOOR_PATCH_M)[0]
        blocked[tuple(cells[heights_m > _OBSTACLE_M].T)] = True
    seen |= ndimage.binary_closing(seen, iterations=2)  # between a LiDAR's rings
    picture = np.array([_UNSEEN, _FLOOR, _OBSTACLE], np.uint8)[seen.astype(np.uint8) + blocked]
    Image.fromarray(np.rot90(picture)).save(png := BytesIO(), "PNG")
    url = f"data:image/png;base64,{b64encode(png.getvalue()).decode()}"
    return {"url": url, "corner": low.tolist(), "size": (np.array(seen.shape) * cell_m).tolist()}
