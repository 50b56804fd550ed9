"""This module gathers the detections that have no place on a map, as in cloud files, for the report."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from subt_detection.geometry.arrays import Array
from subt_detection.geometry.points import rotate_points
from subt_detection.geometry.visibility import points_near
from subt_detection.tracking.records import detection_record
from subt_detection.tracking.result import Result

_MOST = 100


@dataclass(frozen=True)
class LooseDetection:
    """A LooseDetection is one detection in its own cloud's frame, with its points."""

    record: dict[str, Any]
    points: Array  # from its centre, along level axes
    yaw: float  # of its box, in those axes


class LooseDetections:
    """LooseDetections keep the best of those that they are given, and count all."""

    def __init__(self) -> None:
        self.best: list[LooseDetection] = []
        self.count = 0

    def add(self, source: str, result: Result) -> None:
        for found in result.detections:
            self.count += 1
            if len(self.best) < _MOST or found.score > self.best[-1].record["score"]:
                stamp_s = result.sweep.stamp_s if result.topic else None
                place = {"source": source, "frame_id": result.frame_id, "first_seen": stamp_s, "last_seen": stamp_s}
                box = found.box - np.pad(found.tilt.T @ result.origin, (0, 4))
                points = points_near(rotate_points(result.points, np.ascontiguousarray(found.tilt.T)), box)
                self.best.append(LooseDetection(detection_record(found) | place, points, float(found.box[6])))
                self.best = sorted(self.best, key=lambda one: -one.record["score"])[:_MOST]
