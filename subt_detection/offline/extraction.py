"""This module writes a bag's windows as a labelCloud folder, pre-labelled with the finds of the whole run."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from subt_detection.datasets import labelcloud
from subt_detection.datasets.extract_record import RECORD_FILE, ExtractRecord, WindowRecord
from subt_detection.datasets.labels import Labels
from subt_detection.formats.cloud_files import read_cloud
from subt_detection.formats.pcd import write_pcd
from subt_detection.geometry.arrays import Array
from subt_detection.geometry.axes import is_level, to_body_axes
from subt_detection.geometry.boxes import inside, transform_box
from subt_detection.geometry.ground import NoGroundError, find_ground
from subt_detection.geometry.points import rotate_points
from subt_detection.pipeline import Pipeline
from subt_detection.tracking.mission import Mission
from subt_detection.tracking.result import Result

_MIN_SIGHTINGS = 2  # Fewer than confirm a find: a wrong box is deleted sooner than a missing one is noticed.
_MIN_POINTS = 5  # A box round fewer would look wrong in that window, and be deleted from all.


@dataclass(frozen=True)
class _Window:
    """A _Window is one that has been written, and awaits its labels."""

    cloud: Path
    stamp_s: float
    time_s: float  # by the run's clock
    pose: Array | None  # unless it stands alone: in the odometry's frame, and at the end in that of the finds
    detections: Labels
    odom_frames: int  # how many the run had had by then


def extract(
    results: Iterable[Result], pipeline: Pipeline, folder: Path, classes: Sequence[str], every_s: float
) -> list[Labels]:
    """Writes a window of each topic every so often, and returns their labels. With no `classes`, all are negatives."""
    for name in ("pointclouds", "labels"):
        (folder / name).mkdir(parents=True)
    (sensor,) = pipeline.detectors
    windows = _write_windows(results, pipeline, folder / "pointclouds", every_s)
    upright = [find for find in pipeline.mission.finds.ranked() if is_level(find.tilt[:, 2]) and classes]
    seen = [find for find in upright if find.confirmed or find.sightings >= _MIN_SIGHTINGS]
    finds, records, written = Labels.of([(find.box, find.label) for find in seen]), {}, []
    for window in windows:
        labels = window.detections if classes else Labels.of([])
        if window.pose is not None:
            points = np.ascontiguousarray(read_cloud(window.cloud))
            boxes = [transform_box(box, np.linalg.inv(window.pose)) for box in finds.boxes]
            shown = [i for i, box in enumerate(boxes) if inside(points, box, 0.0).sum() >= _MIN_POINTS]
            labels = Labels.of([(boxes[i], finds.names[i]) for i in shown])
            records[window.cloud.stem] = WindowRecord(window.stamp_s, window.pose, shown)
        labelcloud.write_label_file(folder / "labels" / f"{window.cloud.stem}.json", window.cloud, labels)
        written.append(labels)
    labelcloud.write_classes(folder, classes or list(pipeline.detectors[sensor].thresholds))
    ExtractRecord(pipeline.settings.of(sensor).max_range_m, finds, records).write(folder / RECORD_FILE)
    return written


def _write_windows(results: Iterable[Result], pipeline: Pipeline, folder: Path, every_s: float) -> list[_Window]:
    windows: list[_Window] = []
    last_s: dict[str, float] = {}
    for result in results:
        stamp_s = result.sweep.stamp_s
        if result.status != "ok" or abs(stamp_s - last_s.get(result.topic, -math.inf)) < every_s - 1e-3:
            continue
        try:
            levelling = (
                result.levelling if result.posed or result.sensor == "lidar" else _camera_levelling(result.points)
            )
        except NoGroundError:
            continue
        last_s[result.topic], cloud, pose = stamp_s, folder / f"{len(windows):05}.pcd", np.eye(4)
        pose[:3, 3] = result.origin
        write_pcd(cloud, rotate_points(result.points, levelling))
        level = [replace(found, tilt=levelling @ found.tilt).upright() for found in result.detections]
        shift = np.r_[levelling @ result.origin, 0, 0, 0, 0]
        detections = Labels.of([(found.box - shift, found.label) for found in level])
        alignment = pipeline.mission.alignment
        time_s = stamp_s + alignment.state.clock_offset_s
        is_joined = result.posed and is_level(levelling[2])  # Upright boxes cannot be carried across a slope.
        windows.append(_Window(cloud, stamp_s, time_s, pose if is_joined else None, detections, alignment.odom_frames))
    return [_in_frame_of_finds(window, pipeline.mission) for window in windows]


def _in_frame_of_finds(window: _Window, mission: Mission) -> _Window:
    """Returns the window with its pose among the finds, or with none if the odometry has changed its frame since."""
    if window.pose is None or window.odom_frames != mission.alignment.odom_frames:
        return replace(window, pose=None)
    return replace(window, pose=mission.path.map_from_odom(np.array([window.time_s]))[0] @ window.pose)


def _camera_levelling(points: Array) -> Array:
    """Returns the rotation that levels a camera's cloud without TF, by the ground that it shows."""
    axes = to_body_axes(points)
    return find_ground(rotate_points(points, axes), level=False).levelling @ axes
