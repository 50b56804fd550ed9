"""Carrying a box that a user drew, changed or deleted in one window of a bag to the others.

`extract` records where each window was, and which boxes it wrote there. The label files are then the user's alone:
they are compared with that record whenever they are read, and never rewritten.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from subt_detection.datasets.labels import Labels
from subt_detection.errors import InputError
from subt_detection.geometry.arrays import Array
from subt_detection.geometry.boxes import transform_box
from subt_detection.geometry.overlap import containment, iou

RECORD_FILE = "windows.json"
_FORMAT = 1
_UNCHANGED_M = 0.004  # Less than any step of an editor, and more than its rounding.
_SAME_IOU, _SAME_SHARE, _SAME_PLACE_M = 0.25, 0.3, 0.4


@dataclass(frozen=True)
class Place:
    """Where a window was taken."""

    stamp_s: float
    pose: Array  # (4, 4): of its points in the bag's frame
    finds: list[int]  # those that its label file was written with


@dataclass(frozen=True)
class Record:
    range_m: float
    finds: Labels  # in the bag's frame
    windows: dict[str, Place]  # by name; those that TF could not place are left out

    def write(self, path: Path) -> None:
        windows = {name: vars(place) | {"pose": place.pose.tolist()} for name, place in self.windows.items()}
        finds = [{"box": box.tolist(), "label": name} for box, name in self.finds]
        path.write_text(json.dumps({"format": _FORMAT, "range_m": self.range_m, "finds": finds, "windows": windows}))

    @classmethod
    def read(cls, path: Path) -> "Record":
        try:
            fields = json.loads(path.read_bytes())
            if fields["format"] != _FORMAT:
                raise InputError(f"{path} has format {fields['format']}, and this release reads {_FORMAT}")
            windows = {
                name: Place(**(one | {"pose": np.array(one["pose"])})) for name, one in fields["windows"].items()
            }
            return cls(fields["range_m"], Labels.of([(one["box"], one["label"]) for one in fields["finds"]]), windows)
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{path} is not as 'extract' wrote it: {error}") from error


def carried(record: Record, files: Mapping[str, Labels]) -> dict[str, Labels]:
    """Each window's labels: its own edits, then those of the others, nearest in time first, then the untouched finds.

    Of two boxes of one object the first is kept, so a second correction, as after the odometry drifted, holds nearby.
    """
    places = {name: place for name, place in record.windows.items() if name in files}
    placed = {name: _moved(files[name], place.pose) for name, place in places.items()}
    matches = {name: _matches(labels, record.finds) for name, labels in placed.items()}
    retired = {find for name, place in places.items() for find in place.finds if not matches[name][:, find].any()}
    edited = {
        name: _chosen(placed[name], ~same[:, list(retired)].any(axis=1))
        for name, same in matches.items()
        if not same.any(axis=1).all()
    }
    untouched = _chosen(record.finds, [i not in retired for i in range(len(record.finds.names))])
    result = dict(files)
    for name, place in places.items():
        labels = Labels.of([])
        for source in (*(edited[one] for one in _by_time(places, edited, name)), untouched):
            near = _chosen(source, np.hypot(*(source.boxes[:, :2] - place.pose[:2, 3]).T) < record.range_m + 1)
            labels = Labels.of([*labels, *_chosen(near, ~_same_object(near, labels).any(axis=1))])
        result[name] = _moved(labels, np.linalg.inv(place.pose))
    return result


def _by_time(places: Mapping[str, Place], names: Mapping[str, Labels], own: str) -> list[str]:
    return sorted(names, key=lambda name: (name != own, abs(places[name].stamp_s - places[own].stamp_s)))


def _matches(labels: Labels, finds: Labels) -> Array:
    """(boxes, finds): whether the box is that find, unchanged."""
    differences = labels.boxes[:, None] - finds.boxes
    differences[..., 6] = np.sin(differences[..., 6])
    return (abs(differences) < _UNCHANGED_M).all(axis=2) & _alike(labels, finds)


def _same_object(first: Labels, second: Labels) -> Array:
    close = np.linalg.norm(first.boxes[:, None, :3] - second.boxes[:, :3], axis=2) < _SAME_PLACE_M
    touching = close | (containment(first.boxes, second.boxes) > _SAME_SHARE)
    return (touching & _alike(first, second)) | (iou(first.boxes, second.boxes) > _SAME_IOU)


def _alike(first: Labels, second: Labels) -> Array:
    return np.asarray(np.array(first.names, str)[:, None] == np.array(second.names, str))


def _chosen(labels: Labels, mask: ArrayLike) -> Labels:
    return Labels.of([(labels.boxes[i], labels.names[i]) for i in np.flatnonzero(mask)])


def _moved(labels: Labels, pose: Array) -> Labels:
    return Labels.of([(transform_box(box, pose), name) for box, name in labels])
