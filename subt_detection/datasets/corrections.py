"""This module carries a box that a user drew, changed or deleted in one window of a bag to the others.

`extract` records where each window was, and which boxes it wrote there. The label files are then the user's alone:
they are compared with that record whenever they are read, and never rewritten.
"""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from subt_detection.datasets.extract_record import ExtractRecord
from subt_detection.datasets.labels import Labels
from subt_detection.geometry.arrays import Array
from subt_detection.geometry.association import SAME_PLACE_M, same_object
from subt_detection.geometry.boxes import transform_box

_UNCHANGED_M = 0.004  # Less than any step of an editor, and more than its rounding.
_MIN_CONTAINMENT = 0.3


def propagate_corrections(record: ExtractRecord, files: Mapping[str, Labels]) -> dict[str, Labels]:
    """Returns each window's labels: its own edits, then the others', nearest in time first, then the untouched finds.

    Of two boxes of one object the first is kept, so a second correction, as after the odometry drifted, holds nearby.
    """
    windows = {name: window for name, window in record.windows.items() if name in files}
    in_bag_frame = {name: _transform(files[name], window.pose) for name, window in windows.items()}
    unchanged = {name: _unchanged(labels, record.finds) for name, labels in in_bag_frame.items()}
    # A find is retired once any window that was written with it lacks it.
    retired = [i for name, window in windows.items() for i in window.find_indices if not unchanged[name][:, i].any()]
    untouched = _select(record.finds, [i not in retired for i in range(len(record.finds.names))])
    edits = {
        name: _select(in_bag_frame[name], ~matches[:, retired].any(axis=1))
        for name, matches in unchanged.items()
        if not matches.any(axis=1).all()
    }
    result = dict(files)
    for name, window in windows.items():
        by_time = sorted(edits, key=lambda other: (other != name, abs(windows[other].stamp_s - window.stamp_s)))
        labels = Labels.of([])
        for source in (*(edits[other] for other in by_time), untouched):
            near = _select(source, np.hypot(*(source.boxes[:, :2] - window.pose[:2, 3]).T) < record.range_m + 1)
            labels = Labels.of([*labels, *_select(near, ~_same_object(near, labels).any(axis=1))])
        result[name] = _transform(labels, np.linalg.inv(window.pose))
    return result


def _unchanged(labels: Labels, finds: Labels) -> Array:
    """Returns (boxes, finds): whether the box is that find, as it was written."""
    differences = labels.boxes[:, None] - finds.boxes
    differences[..., 6] = np.sin(differences[..., 6])
    return (abs(differences) < _UNCHANGED_M).all(axis=2) & _same_label(labels, finds)


def _same_object(first: Labels, second: Labels) -> Array:
    return same_object(first.boxes, second.boxes, _same_label(first, second), SAME_PLACE_M, _MIN_CONTAINMENT)


def _same_label(first: Labels, second: Labels) -> Array:
    return np.asarray(np.array(first.names, str)[:, None] == np.array(second.names, str))


def _select(labels: Labels, mask: ArrayLike) -> Labels:
    return Labels.of([(labels.boxes[i], labels.names[i]) for i in np.flatnonzero(mask)])


def _transform(labels: Labels, pose: Array) -> Labels:
    return Labels.of([(transform_box(box, pose), name) for box, name in labels])
