"""Sweeps and transforms in; detections and finds out. The node, `detect` and `evaluate` all run this."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal

import numpy as np

from subt_detection.detectors.base import Detector, Outcome
from subt_detection.detectors.detection import Detection
from subt_detection.detectors.kinds import detector_for
from subt_detection.detectors.model import load_model
from subt_detection.formats.messages import frame_name
from subt_detection.formats.pointcloud2 import Sweep
from subt_detection.geometry.arrays import Array
from subt_detection.geometry.boxes import transformed
from subt_detection.geometry.ground import NoGroundError
from subt_detection.geometry.points import is_return, rotated
from subt_detection.geometry.pose_buffer import NoLinkError, PoseBuffer, PoseError
from subt_detection.pipeline.finds import Finds
from subt_detection.pipeline.settings import SENSORS, Sensor, Settings
from subt_detection.pipeline.window import PlacedSweep, Window, place, unplaced

_IMPLAUSIBLE_M = 50.0  # for the nearest point of a whole cloud
_CAMERA_POINTS = 320 * 240  # More add time, and nothing to cells of 4 cm.
_CAMERA_SIGHTING_S = 0.4  # Frames closer in time show the same, and are one sighting, as a LiDAR's window is.


@dataclass(frozen=True)
class Result:
    """What became of one window or frame, or of a sweep that could not join one."""

    topic: str
    sensor: Sensor
    sweep: Sweep  # the newest
    frame_id: str
    status: Literal["ok", "no_points", "no_ground", "no_pose"]
    problem: str = ""  # for the user; it may come with "ok" too
    detections: list[Detection] = field(default_factory=list)
    origin: Array = field(default_factory=lambda: np.zeros(3))  # the sensor, in `frame_id`
    points: Array = field(default_factory=lambda: np.empty((0, 3), np.float32))  # from `origin`
    outcome: Outcome = field(default_factory=lambda: Outcome([]))  # the detector's own, in its own frame
    posed: bool = False  # whether TF placed it in the fixed frame


@dataclass
class _Stream:
    """One topic's state."""

    sensor: Sensor
    window: Window
    waiting: deque[tuple[Sweep, float]] = field(default_factory=deque)  # each with its deadline
    undetected_sweeps: int = 0
    no_link: str = ""  # why TF cannot place this sensor at all, while that is so


def load_detectors(settings: Settings, sensors: Iterable[Sensor] = SENSORS) -> dict[Sensor, Detector]:
    min_score = settings.min_score if settings.min_score >= 0 else None
    return {
        sensor: detector_for(load_model(settings.of(sensor).model, settings.device, settings.threads), min_score)
        for sensor in sensors
    }


class Pipeline:
    """One run. Feed `poses` and `add_sweep`, then draw `results`; `now_s` may be of any steady clock."""

    def __init__(self, settings: Settings, detectors: Mapping[Sensor, Detector]) -> None:
        self.settings, self.detectors = settings, detectors
        self.poses = PoseBuffer()
        self.finds = Finds(settings.confirm_sightings, settings.confirm_score)
        self.finds_frame = frame_name(settings.fixed_frame)
        self.fixed_in_finds_frame: Array = np.eye(4)
        self._streams: dict[str, _Stream] = {}

    def add_sweep(self, topic: str, sensor: Sensor, sweep: Sweep, now_s: float) -> None:
        """A depth frame is a sweep too."""
        if topic not in self._streams:
            self._streams[topic] = _Stream(sensor, Window(self.settings, sensor))
        self._streams[topic].waiting.append((_lean(sweep, sensor), now_s + self.settings.tf_timeout_s))

    def results(self, now_s: float, *, newest_only: bool = False) -> Iterator[Result]:
        """Work through the sweeps whose poses have come or whose wait is over, a topic at a time.

        With `newest_only`, all of them join their window but only each topic's last window is detected: lag cannot
        grow, and no sensor can starve another. The wait that shows TF to be absent is no lag, and skips nothing.
        """
        for topic, stream in self._streams.items():
            due, was_linked = None, not stream.no_link
            while stream.waiting:
                sweep, deadline_s = stream.waiting[0]
                try:
                    self._admit(stream, sweep, overdue=now_s >= deadline_s)
                except PoseError as error:
                    if now_s < deadline_s:
                        break
                    stream.waiting.popleft()
                    yield Result(
                        topic, stream.sensor, sweep, sweep.frame_id, "no_pose", f"a sweep was dropped: {error}"
                    )
                    continue
                stream.waiting.popleft()
                stream.undetected_sweeps += 1
                if stream.undetected_sweeps >= self.settings.of(stream.sensor).stride_sweeps or stream.no_link:
                    due = sweep
                if due and (not newest_only or (was_linked and stream.no_link)):
                    yield self._detect(topic, stream, due)
                    due = None
            if due:
                yield self._detect(topic, stream, due)

    def detect_cloud(self, points: Array, sensor: Sensor) -> Result:
        """A cloud that stands alone, with the sensor at its origin. It leaves the run untouched."""
        points = np.ascontiguousarray(points, np.float32)
        sweep = _lean(Sweep(np.compress(is_return(points), points, axis=0)), sensor)
        stream = _Stream(sensor, Window(self.settings, sensor))
        stream.window.add(unplaced(sweep, self.settings, sensor))
        return self._detect("", stream, sweep)

    def _admit(self, stream: _Stream, sweep: Sweep, *, overdue: bool) -> None:
        try:
            stream.window.add(place(sweep, self.poses, self.settings, stream.sensor))
            stream.no_link = ""
        except NoLinkError as error:
            if not (overdue or stream.no_link):
                raise
            stream.window.add(unplaced(sweep, self.settings, stream.sensor))
            stream.no_link = f"{error}, so single sweeps are detected in the sensor's frame, and give no finds"

    def _detect(self, topic: str, stream: _Stream, sweep: Sweep) -> Result:
        stream.undetected_sweeps = 0
        oldest, newest, points = stream.window.sweeps[0], stream.window.sweeps[-1], stream.window.points()
        result = partial(Result, topic, stream.sensor, sweep, newest.frame_id)
        if not len(sweep.points) or not len(points):
            return result("no_points", _why_empty(sweep))
        try:
            outcome = self.detectors[stream.sensor].detect(points, level=newest.camera_axes is None)
        except NoGroundError:
            return result("no_ground", _why_no_ground(sweep, newest))
        if newest.camera_axes is None:
            shift = np.array([*newest.origin, 0, 0, 0, 0])
            detections = [replace(found, box=found.box + shift) for found in map(Detection.upright, outcome.detections)]
        else:
            detections = [replace(found, tilt=newest.camera_axes.T @ found.tilt) for found in outcome.detections]
            points = rotated(points, newest.camera_axes.T.copy())
        if newest.posed:
            self._follow_map(newest.stamp_s)
            placed = [replace(found, box=transformed(found.box, self.fixed_in_finds_frame)) for found in detections]
            first_s = oldest.stamp_s - _CAMERA_SIGHTING_S * (stream.sensor == "rgbd")
            self.finds.observe(placed, (first_s, newest.stamp_s))
        return result("ok", stream.no_link, detections, newest.origin, points, outcome, newest.posed)

    def _follow_map(self, stamp_s: float) -> None:
        """SLAM's correction comes seldom and late, and changes slowly: the nearest one holds."""
        fixed, map_frame = frame_name(self.settings.fixed_frame), frame_name(self.settings.map_frame)
        with suppress(NoLinkError):
            self.fixed_in_finds_frame = self.poses.lookup(map_frame, fixed, np.array([stamp_s]), hold=True)[0]
            if self.finds_frame != map_frame:
                self.finds.move(self.fixed_in_finds_frame)
                self.finds_frame = map_frame


def _lean(sweep: Sweep, sensor: Sensor) -> Sweep:
    return sweep.thinned(_CAMERA_POINTS) if sensor == "rgbd" else sweep


def _why_empty(sweep: Sweep) -> str:
    if not len(sweep.points):
        return "the cloud has no valid points"
    nearest_m = np.linalg.norm(sweep.points, axis=1).min()
    hint = "; is it in metres, with the sensor at its origin?" if nearest_m > _IMPLAUSIBLE_M else ""
    return f"the crop leaves none of the cloud's points, of which the nearest is {nearest_m:.1f} m away{hint}"


def _why_no_ground(sweep: Sweep, placed: PlacedSweep) -> str:
    doubt = f"does TF give '{sweep.frame_id}' its true axes?" if placed.posed else "is the sensor upright?"
    return f"no ground is in view, so nothing on it can be found; if the floor should be in view, {doubt}"
