"""This module defines a labelled cloud, and which of its objects count."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from subt_detection.datasets.labels import DONT_CARE
from subt_detection.detectors.detection import CASUALTY, SURVIVOR, kind_of
from subt_detection.geometry.arrays import Array
from subt_detection.geometry.boxes import inside, rotate_z
from subt_detection.geometry.voxels import voxelise

# The paper's limits: with fewer points, an artifact is neither a target nor background.
_MIN_POINTS = {"backpack": 40, "fire_extinguisher": 60, SURVIVOR: 80}
_MIN_POINTS_OF_OTHERS = 40
# The same holds for a casualty of whom little is in view: a share of the length, and cubes of a twentieth of it.
# Taught on slivers, a model takes any at the frame's edge for a body.
_MIN_SEEN_LENGTH, _MIN_SEEN_CUBES = 0.45, 60


@dataclass(frozen=True)
class GroundTruth:
    """GroundTruth holds a cloud's true boxes. One that is not counted is neither a target nor background."""

    boxes: Array  # (N, 7)
    labels: Array  # (N,), of text
    counted: Array  # (N,); the others are ignored

    def __getitem__(self, which: Array | list[int]) -> "GroundTruth":
        return GroundTruth(self.boxes[which], self.labels[which], self.counted[which])

    @classmethod
    def joined(cls, parts: Sequence["GroundTruth"]) -> "GroundTruth":
        columns = zip(*((part.boxes, part.labels, part.counted) for part in parts), strict=True)
        return cls(*(np.concatenate(column) for column in columns))

    @classmethod
    def ignoring(cls, box: Sequence[float]) -> "GroundTruth":
        return cls(np.array([box], float), np.array([DONT_CARE]), np.array([False]))

    def never_empty(self) -> "GroundTruth":
        """Returns it with an ignored box far beneath, so that everything has a nearest box."""
        return GroundTruth.joined([self, GroundTruth.ignoring([0, 0, -100, 1, 1, 1, 0])])


@dataclass(frozen=True)
class Sample:
    """A Sample is a level cloud with its ground truth."""

    points: Array  # (N, 3), level
    truth: GroundTruth

    @classmethod
    def labelled(cls, points: Array, boxes: Array, labels: Array | Sequence[str]) -> "Sample":
        """Returns the sample in which those boxes count that have enough points."""
        counted = [
            _is_counted(points[on_object(points, box)], box, name) for box, name in zip(boxes, labels, strict=True)
        ]
        return cls(points, GroundTruth(boxes, np.array(labels, str), np.array(counted, bool)))


def on_object(points: Array, box: Array) -> Array:
    """Returns which points are the object's own: those in its box, with room for noise, less the floor."""
    return inside(points, box + np.array([0, 0, 0.025, 0, 0, -0.05, 0]), 0.02)


def min_points(label: str) -> int:
    """Returns the fewest points with which an object of the class counts."""
    return _MIN_POINTS.get(kind_of(label), _MIN_POINTS_OF_OTHERS)


def _is_counted(own: Array, box: Array, label: str) -> bool:
    if label == DONT_CARE or len(own) < min_points(label):
        return False
    if label != CASUALTY:
        return True
    local_m, length_m = rotate_z(own, -box[6]), box[3:5].max()
    local_m = local_m - local_m.min(axis=0)
    tenths = np.bincount((local_m[:, np.argmax(box[3:5])] * 10 / length_m).astype(int))
    cubes, _ = voxelise(local_m, length_m / 20)
    return bool((tenths >= 3).sum() > 10 * _MIN_SEEN_LENGTH and len(cubes) >= _MIN_SEEN_CUBES)
