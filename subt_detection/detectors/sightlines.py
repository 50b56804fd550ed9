"""This module makes the features that tell a network how each point was seen."""

import numpy as np

from subt_detection.geometry.arrays import Array


def sightlines(points: Array, sensor: Array) -> Array:
    """Returns (N, 4): the bearing as a unit vector (2), the range on a scale of about -1 to 1, and the height."""
    sight = points - sensor.astype(np.float32)
    range_m = np.hypot(sight[:, 0], sight[:, 1]) + 1e-6
    return np.column_stack([sight[:, 0] / range_m, sight[:, 1] / range_m, range_m / 4 - 1, sight[:, 2]])
