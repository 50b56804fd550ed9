"""This module draws a heightmap with its regions."""

import numpy as np

from subt_detection.detectors.base import Outcome
from subt_detection.detectors.detection import CASUALTY
from subt_detection.geometry.arrays import Array
from subt_detection.geometry.boxes import footprint
from subt_detection.palette import colour

_ZOOM = 3
_BRIGHTEST_M = 0.5
_GROUND_GREY = 0.2
_REJECTED = (0.3, 0.5, 0.6)


def heightmap_image(outcome: Outcome) -> Array:
    """Returns RGB bytes (height, width, 3), from above with forward up. Higher is brighter; unseen is black."""
    heightmap = outcome.heightmap
    assert heightmap is not None
    grey = _GROUND_GREY + (1 - _GROUND_GREY) * (heightmap.top_m / _BRIGHTEST_M).clip(0, 1)
    image = (255 * grey * (heightmap.counts[0] > 0)).astype(np.uint8)[..., None]
    image = image.repeat(_ZOOM, 0).repeat(_ZOOM, 1).repeat(3, 2)
    for rank, region in reversed(list(enumerate(outcome.regions))):
        corners = (footprint(region.box) - heightmap.corner) * (_ZOOM / heightmap.cell_m)
        outline = np.linspace(corners, np.roll(corners, 1, axis=0), 400).reshape(-1, 2).astype(int)
        rows, columns = outline[((outline >= 0) & (outline < image.shape[:2])).all(axis=1)].T
        image[rows, columns] = 255 * np.array(colour(CASUALTY) if rank < len(outcome.detections) else _REJECTED)
    return np.asarray(image[::-1, ::-1])
