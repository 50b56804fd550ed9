"""This module finds the paper's regions of interest: the contours in a heightmap's image of about a body's size."""

import numpy as np
from scipy import ndimage

from subt_detection.geometry.arrays import Array
from subt_detection.geometry.boxes import enclosing
from subt_detection.geometry.heightmap import WHITE, Heightmap

PATCH_PX = 28
_MIN_AREA_M2 = 0.08
_LENGTH_M = (0.5, 3.0)


def contour_regions(heightmap: Heightmap) -> tuple[Array, Array]:
    """Returns a box (R, 7) along each region, and the square (R, 3) round it: its centre's row and column, its side."""
    raised = heightmap.image() < WHITE
    # At a distance, an image's rows land several cells apart.
    components, _ = ndimage.label(ndimage.grey_closing(raised, (5, 3)), np.ones((3, 3)))
    areas_m2 = np.bincount(components.ravel()) * heightmap.cell_m**2
    boxes, squares = [], []
    for number, bounds in enumerate(ndimage.find_objects(components), start=1):
        if areas_m2[number] < _MIN_AREA_M2:
            continue
        cells = np.argwhere(components[bounds] == number) + np.array([bounds[0].start, bounds[1].start])
        positions = heightmap.corner + (cells + 0.5) * heightmap.cell_m
        along = np.linalg.eigh(np.cov(positions.T))[1][:, 1]
        box = enclosing(np.column_stack([positions, np.zeros(len(positions))]), np.arctan2(along[1], along[0]))
        box[3:5] += heightmap.cell_m
        box[5] = np.quantile(heightmap.top_m[bounds][raised[bounds]], 0.98)
        box[2] = heightmap.ground_z_m(*cells[0]) + box[5] / 2
        if _LENGTH_M[0] <= box[3] <= _LENGTH_M[1]:
            boxes.append(box)
            squares.append([*(cells.min(axis=0) + cells.max(axis=0)) / 2, np.ptp(cells, axis=0).max() + 3])
    return np.reshape(boxes, (-1, 7)), np.reshape(squares, (-1, 3))


def patches(image: Array, squares: Array) -> Array:
    """Returns the image in each square, as (R, 1, PATCH_PX, PATCH_PX), from 0 for white to 1 for black.

    Each pixel is the mean of four samples.
    """
    grid = (np.indices((2 * PATCH_PX, 2 * PATCH_PX)) + 0.5) / (2 * PATCH_PX) - 0.5
    positions = squares.T[:2, :, None, None] + squares[:, 2, None, None] * grid[:, None]
    darkness = 1 - ndimage.map_coordinates(image, positions, np.float32, order=0, cval=WHITE) / np.float32(WHITE)
    return np.asarray(darkness.reshape(-1, 1, PATCH_PX, 2, PATCH_PX, 2).mean(axis=(3, 5)))
