"""What the judge learns from: close-ups of what the trained network proposes, right or wrong, with the truth."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from subt_detection.datasets.sample import GroundTruth, Sample
from subt_detection.detectors.artifacts import JudgedDetector
from subt_detection.detectors.close_ups import bearings, close_ups, rotate_boxes
from subt_detection.evaluation.average_precision import ON_IGNORED
from subt_detection.geometry.arrays import Array
from subt_detection.geometry.overlap import containment, iou
from subt_detection.training.augmentation import augmented, whole_window

_SLACK_M = 0.1  # Boxes are compared this much larger: the judge mends a small one that is a few centimetres off.
_RIGHT_IOU = (0.12, 0.3)  # The wanted score rises from 0 to 1 over this span.


class Examples(NamedTuple):
    clumps: Tensor  # in half precision
    subjects: Tensor
    priors: Tensor  # (P, classes): the proposer's scores
    boxes: Tensor  # (P, 7): the truth, turned as the subject is; of no meaning where nothing is wanted
    wanted: Tensor  # (P, classes): scores

    @classmethod
    def joined(cls, parts: Iterable["Examples"]) -> "Examples":
        return cls(*(torch.cat(column) for column in zip(*parts, strict=True)))

    def at(self, rows: Tensor) -> "Examples":
        return Examples(*(column[rows] for column in self))

    def to(self, device: str | torch.device) -> "Examples":
        return Examples(*(column.to(device) for column in self))


def as_met(detector: JudgedDetector, cloud: Sample) -> Examples:
    """Those that `detect` would put to the judge."""
    window = whole_window(cloud)
    return _examples(detector, window.points, window.truth, *detector.shortlist(window.points))


def for_training(rng: Generator, detector: JudgedDetector, cloud: Sample) -> Examples:
    """Of the cloud, augmented: every proposal, however weak, and a rough box on each artifact that has none."""
    window = augmented(rng, whole_window(cloud))
    points = window.points - window.sensor.astype(np.float32)
    truth = replace(window.truth, boxes=window.truth.boxes - np.r_[window.sensor, 0, 0, 0, 0])
    boxes, priors = detector.proposed(points)
    missed = truth.boxes[truth.counted & ~(_overlaps(truth.boxes, boxes) > _RIGHT_IOU[1]).any(axis=1)]
    errors = rng.normal(0, 0.1, missed.shape)
    rough = missed + errors * np.column_stack([missed[:, 3:6], missed[:, 3:6], np.full(len(missed), 3)])
    return _examples(detector, points, truth, np.vstack([boxes, rough]), np.pad(priors, ((0, len(rough)), (0, 0))))


def _examples(detector: JudgedDetector, points: Array, truth: GroundTruth, boxes: Array, priors: Array) -> Examples:
    """Less the proposals that lie on an ignored artifact."""
    truth = truth.never_empty()
    overlaps = _overlaps(boxes, truth.boxes) * truth.counted
    owners, rightness = truth[overlaps.argmax(axis=1)], np.interp(overlaps.max(axis=1), _RIGHT_IOU, (0, 1))
    wanted = (owners.labels[:, None] == detector.model.manifest.classes) * rightness[:, None]
    kept = (rightness > 0) | ~(containment(boxes, truth.boxes[~truth.counted]) > ON_IGNORED).any(axis=1)
    clumps, subjects = close_ups(points, boxes[kept]).values()
    columns = (subjects, priors[kept], rotate_boxes(owners.boxes, -bearings(boxes))[kept], wanted[kept])
    return Examples(torch.from_numpy(clumps).half(), *(torch.from_numpy(column).float() for column in columns))


def _overlaps(first: Array, second: Array) -> Array:
    growth = _SLACK_M * np.array([0, 0, 0, 1, 1, 1, 0])
    return iou(first + growth, second + growth)
