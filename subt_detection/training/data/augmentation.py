"""This module crops clouds, and augments them as the paper does: rotation, translation, scale, jitter and pasting."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from subt_detection.datasets.sample import GroundTruth, Sample, on_object
from subt_detection.geometry.arrays import Array
from subt_detection.geometry.boxes import inside, rotate_z
from subt_detection.geometry.overlap import shared_volumes
from subt_detection.geometry.points import within_cylinder
from subt_detection.settings import Settings

_MAX_SCALING = 0.1
_MAX_JITTER_M = 0.02
_WHOLE_SHARE = 0.8  # An artifact of which a crop holds less is ignored there.


@dataclass(frozen=True)
class Crop:
    """A Crop is an upright cylinder of a cloud, with its axis at the origin."""

    points: Array
    truth: GroundTruth
    sensor: Array  # (3,)


def crop_cylinder(sample: Sample, centre: Array, radius_m: float) -> Crop:
    """Returns the crop round a centre. An object that it cuts is ignored in it."""
    shift = np.array([-centre[0], -centre[1], 0.0])
    points = within_cylinder(sample.points, shift, radius_m, Settings.min_height_m, Settings.max_height_m)
    boxes = sample.truth.boxes + np.r_[shift, 0, 0, 0, 0]
    distances_m = np.hypot(boxes[:, 0], boxes[:, 1])
    counted = sample.truth.counted.copy()
    reaches_m = np.hypot(boxes[:, 3], boxes[:, 4]) / 2
    touched = distances_m - reaches_m < radius_m
    for i in np.flatnonzero(counted & touched & (distances_m + reaches_m > radius_m)):
        whole = on_object(sample.points, sample.truth.boxes[i]).sum()
        counted[i] = on_object(points, boxes[i]).sum() >= _WHOLE_SHARE * whole
    return Crop(points, GroundTruth(boxes, sample.truth.labels, counted)[touched], shift)


def whole_window(sample: Sample) -> Crop:
    """Returns the crop that a detector is given of the cloud, by default."""
    return crop_cylinder(sample, np.zeros(2), Settings.max_range_m)


def augment(rng: Generator, crop: Crop) -> Crop:
    """Returns the crop mirrored, rotated, tilted as by a poor attitude estimate, scaled, shifted and jittered."""
    mirror = rng.choice([-1, 1])
    yaw = rng.uniform(-np.pi, np.pi)
    scale = 1 + rng.uniform(-_MAX_SCALING, _MAX_SCALING)
    tilt = Rotation.from_rotvec([*rng.normal(0, rng.choice([0.005, 0.04]), 2), 0]).as_matrix()
    matrix = scale * rotate_z(np.diag([1.0, mirror, 1.0]), yaw) @ tilt
    shift = rng.uniform(-0.2, 0.2, 3)
    points = crop.points @ matrix.astype(np.float32) + shift.astype(np.float32)
    if rng.random() < 0.3:
        points += rng.uniform(0, _MAX_JITTER_M) * (2 * rng.random(points.shape, np.float32) - 1)
    old = crop.truth.boxes
    boxes = np.column_stack([old[:, :3] @ matrix + shift, old[:, 3:6] * scale, mirror * old[:, 6] + yaw])
    return Crop(points, GroundTruth(boxes, crop.truth.labels, crop.truth.counted), crop.sensor @ matrix + shift)


def paste_object(rng: Generator, host: Sample, donor: Sample) -> Sample:
    """Returns the host with one of the donor's artifacts on free floor, casting its shadow, if there is room.

    The object only turns about the sensor and rises or sinks, so that its rings stay those of its range.
    """
    if not donor.truth.counted.any():
        return host
    index = rng.choice(np.flatnonzero(donor.truth.counted))
    source = donor.truth.boxes[index]
    own = donor.points[on_object(donor.points, source)]
    for yaw in rng.uniform(-np.pi, np.pi, 4):
        box = np.array([*rotate_z(source[:3], yaw), *source[3:6], source[6] + yaw])
        column = host.points[inside(host.points, box + np.array([0, 0, 0, 0, 0, 0.6, 0]), 0.1), 2]
        if len(column) < 5 or np.ptp(column) > 0.1 or abs(column.mean() - box[2] + box[5] / 2) > 0.3:
            continue
        lift = np.array([0, 0, column.mean() - box[2] + box[5] / 2], np.float32)
        box[:3] += lift
        if not shared_volumes(box[None], host.truth.boxes).any():
            pasted = rotate_z(own, yaw) + lift
            points = np.vstack([host.points[~_occluded(host.points, pasted)], pasted])
            labels = np.append(host.truth.labels, donor.truth.labels[index])
            return Sample.labelled(points, np.vstack([host.truth.boxes, box]), labels)
    return host


def _occluded(points: Array, blocker: Array) -> Array:
    """Returns which points lie behind the blocker, within the bearings and slopes that it spans."""
    ahead = -np.arctan2(blocker[:, 1].mean(), blocker[:, 0].mean())
    points, blocker = rotate_z(points, ahead), rotate_z(blocker, ahead)
    spans = blocker[:, 1:] / blocker[:, :1]
    behind = np.flatnonzero(points[:, 0] > blocker[:, 0].min())
    directions = points[behind, 1:] / points[behind, :1]
    mask = np.zeros(len(points), bool)
    mask[behind] = ((directions > spans.min(axis=0)) & (directions < spans.max(axis=0))).all(axis=1)
    return mask
