"""This module holds the rule that says whether two boxes are of one object."""

import numpy as np

from subt_detection.geometry.arrays import Array
from subt_detection.geometry.overlap import containment, iou

SAME_PLACE_M = 0.4  # It is well under the metre between two people side by side.
_SAME_IOU = 0.25


def same_object(
    first: Array, second: Array, alike: Array, reach_m: Array | float, min_containment: Array | float
) -> Array:
    """Returns which pairs (N, M) of boxes (N, 7) and (M, 7) are of one object.

    A pair that is `alike` (N, M) in its class is, if its centres are within `reach_m` or more than `min_containment` of
    the smaller box lies in the other. Any pair is, if it has much the same box.
    """
    near = np.linalg.norm(first[:, None, :3] - second[:, :3], axis=2) < reach_m
    return (alike & (near | (containment(first, second) > min_containment))) | (iou(first, second) > _SAME_IOU)
