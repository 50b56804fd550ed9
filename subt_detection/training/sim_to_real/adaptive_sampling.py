"""This module samples what a network responds to, where farthest-point sampling would keep mostly walls."""

import numpy as np
from scipy.spatial.distance import cdist

from subt_detection.geometry.arrays import Array


def adaptive_sample(positions: Array, features: Array, count: int) -> Array:
    """Returns the indices of `count` distinct points (N, 3), N >= count, with features (N, C).

    First come the critical points, at which some feature is greatest, and among them those of the most features. The
    rest are the points nearest to these: copies would tell the next layer nothing of what is round them.
    """
    responding = features.max(axis=0) > features.min(axis=0)
    wins = np.bincount(features.argmax(axis=0)[responding], minlength=len(positions))
    critical = positions[wins > 0] if wins.any() else positions[:1]
    return np.lexsort((cdist(positions, critical).min(axis=1), -wins))[:count]
