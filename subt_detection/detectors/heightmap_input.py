"""This module makes the heat-map network's input, for training and inference alike."""

import numpy as np

from subt_detection.geometry.arrays import Array
from subt_detection.geometry.heightmap import WHITE, Heightmap

CHANNELS = 13
HEAT_STRIDE = 4  # cells of the heightmap along a side of one of the heat map
_FAR_M = 5.5


def heightmap_input(heightmap: Heightmap, image: Array) -> Array:
    """Returns (CHANNELS, rows, columns), all zero where there are no points, as beyond the edges.

    The channels are the paper's image; the top, mean and bottom; whether any of these was seen; how solid each layer
    is; the ground's relief; and the bearing (2), slope and range from the sensor, which tell where shadows fall.
    """
    x, y = heightmap.centres()
    range_m = np.maximum(np.sqrt(x * x + y * y), np.float32(0.3))
    channels = np.empty((CHANNELS, *image.shape), np.float32)
    channels[0] = 1 - image / WHITE
    channels[1], channels[2], channels[3] = 5 * heightmap.top_m, 5 * heightmap.mean_m, 5 * heightmap.bottom_m
    channels[4] = heightmap.counts[0] > 0
    # A surface gets points by the inverse square of its range; flying pixels stay sparse.
    channels[5:8] = 0.15 * np.sqrt(np.minimum(heightmap.counts * range_m**2, 400))
    channels[8], channels[9], channels[10] = 2 * heightmap.relief_m, x / range_m, y / range_m
    channels[11] = np.minimum(2 * np.float32(heightmap.sensor_height_m) / range_m, 2.5) - 1
    channels[12] = np.minimum(range_m, _FAR_M) / 2 - 1.5
    channels[8:] *= heightmap.counts.any(axis=0)
    return channels
