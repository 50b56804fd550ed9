"""This module makes the `spoil` hooks of drives: what mud, dust and failing drivers do to a sensor's points."""

import numpy as np

from subt_detection.geometry.axes import OPTICAL_TO_BODY
from test.samples import CAMERA_TOPIC, LIDAR_TOPIC


def during(start_s, end_s, change, topic=LIDAR_TOPIC):
    """`change(points, time_s)` returns what is published on the topic between the two times."""
    return lambda time_s, own, points: change(points, time_s) if own == topic and start_s < time_s < end_s else points


def covered(where, start_s=1.0, end_s=np.inf, topic=LIDAR_TOPIC, returns_m=np.nan):
    """`where(bearings, elevations, time_s)` chooses the covered beams; angles are in degrees, in body axes."""

    def change(points, time_s):
        x, y, z = (points @ OPTICAL_TO_BODY.T if topic == CAMERA_TOPIC else points).T
        hidden = where(np.degrees(np.arctan2(y, x)), np.degrees(np.arctan2(z, np.hypot(x, y))), time_s)
        return np.where(hidden[:, None], points * (returns_m / _ranges_m(points)), points)

    return during(start_s, end_s, change, topic)


def dust(free_path_m, start_s=0.0, end_s=np.inf, topic=LIDAR_TOPIC, from_m=0.5, where=lambda points: True):
    """Each beam ends at its first particle, which is on average `free_path_m` beyond `from_m`."""
    rng = np.random.default_rng(1)

    def change(points, _):
        shares = (from_m + rng.exponential(free_path_m, (len(points), 1))) / _ranges_m(points)
        return np.where(np.reshape(where(points), (-1, 1)), points * np.minimum(shares, 1), points)

    return during(start_s, end_s, change, topic)


def black_smoke(sight_m, start_s=0.0):
    """It swallows the beams, and returns nothing."""
    return during(start_s, np.inf, lambda points, _: points[_ranges_m(points)[:, 0] < sight_m])


def fog(free_path_m):
    """It swallows more of the beams the farther they go."""
    rng = np.random.default_rng(1)
    return during(
        0, np.inf, lambda points, _: points[_ranges_m(points)[:, 0] < rng.exponential(free_path_m, len(points))]
    )


def silent(start_s, end_s=np.inf, topic=LIDAR_TOPIC):
    return during(start_s, end_s, lambda *_: None, topic)


def repeating(start_s, topic=LIDAR_TOPIC):
    first = {}
    return during(start_s, np.inf, lambda points, _: first.setdefault("points", points), topic)


def _ranges_m(points):
    return np.linalg.norm(points, axis=1, keepdims=True)
