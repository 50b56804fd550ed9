"""Sweeps and poses in; detections and finds out. The node, `detect` and `evaluate` all run this."""

import math
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from subt_detection.detectors.base import Detector
from subt_detection.detectors.detection import Detection
from subt_detection.detectors.kinds import detector_for
from subt_detection.detectors.model import load_model
from subt_detection.errors import InputError
from subt_detection.formats.pointcloud2 import Sweep, decode_cloud
from subt_detection.frontend.deskew import PlacedSweep, place, unplaced
from subt_detection.frontend.pose_selector import LIDAR_ODOMETRY_FRAME, Localiser
from subt_detection.frontend.setup_checks import doubt, why_empty, why_no_ground
from subt_detection.frontend.window import Window, cropped
from subt_detection.geometry.arrays import Array
from subt_detection.geometry.ground import NoGroundError
from subt_detection.geometry.points import returns, rotate_points
from subt_detection.geometry.pose_buffer import NoLinkError, PoseError
from subt_detection.geometry.poses import Trajectory
from subt_detection.settings import SENSORS, Sensor, Settings
from subt_detection.tracking.mission import Mission
from subt_detection.tracking.result import Result

_CAMERA_POINTS = 320 * 240  # More add time, and nothing to cells of 4 cm.
_FROZEN_SWEEPS = 3
_SWEEPS_A_CHECK = 10  # of a sensor's set-up


@dataclass
class _Stream:
    """One topic's state."""

    topic: str
    sensor: Sensor
    window: Window
    waiting: deque[tuple[Sweep, float]] = field(default_factory=deque)  # each with its deadline
    stamps_ns: deque[int] = field(default_factory=lambda: deque(maxlen=_FROZEN_SWEEPS))
    newest: Sweep | None = None  # of those admitted to the window
    admitted_sweeps: int = 0
    undetected_sweeps: int = 0
    no_link: str = ""  # why nothing can place this sensor at all, while that is so
    doubts: tuple[str, ...] = ()

    def problems(self) -> list[str]:
        frozen = len(self.stamps_ns) == _FROZEN_SWEEPS and len(set(self.stamps_ns)) == 1
        clock = f"the sensor's clock is frozen at {self.stamps_ns[0] / 1e9:.3f} s" if frozen else ""
        return [text for text in (clock, self.no_link, *self.doubts) if text]


def load_detectors(settings: Settings, sensors: Iterable[Sensor] = SENSORS) -> dict[Sensor, Detector]:
    models = {sensor: load_model(settings.of(sensor).model, settings.device, settings.threads) for sensor in sensors}
    return {sensor: detector_for(model, settings.own_min_score) for sensor, model in models.items()}


class Pipeline:
    """One run. Feed `poses` and `add_sweep`, then draw `results`; `now_s` may be of any steady clock."""

    def __init__(self, settings: Settings, detectors: Mapping[Sensor, Detector]) -> None:
        self.settings, self.detectors = settings, detectors
        self.poses, self.mission = Localiser(settings), Mission.new(settings)
        self._streams: dict[str, _Stream] = {}
        self._lidar_window = Window(settings.window_sweeps)
        self._jumped = False  # the odometry, since the mission's last window

    def take_up(self, mission: Mission) -> None:
        """Go on with a saved one. If TF or an odometry topic placed it, they are waited for: a guess would shift it."""
        self.mission = mission
        if mission.bearings.world == LIDAR_ODOMETRY_FRAME:  # That starts anew, wherever the robot is by now.
            mission.bearings.world = ""
        elif mission.bearings.world:
            self.poses.may_use_lidar = False

    def retune(self, settings: Settings) -> None:
        """Take up new values of the settings that may change during a run."""
        self.settings, finds = settings, self.mission.finds
        finds.confirm_sightings, finds.confirm_score = settings.confirm_sightings, settings.confirm_score
        for detector in self.detectors.values():
            detector.set_min_score(settings.own_min_score)

    def add_cloud(self, topic: str, sensor: Sensor, cloud: Any, now_s: float) -> list[Result]:
        """A PointCloud2, or a function that reads one. Returns one result if it is malformed, and else none yet."""
        try:
            self.add_sweep(topic, sensor, decode_cloud(cloud() if callable(cloud) else cloud), now_s)
        except InputError as error:
            return [Result(topic, sensor, Sweep(np.empty((0, 3))), "", "malformed", str(error))]
        return []

    def add_sweep(self, topic: str, sensor: Sensor, sweep: Sweep, now_s: float) -> None:
        """A depth frame is a sweep too."""
        if topic not in self._streams:
            self._streams[topic] = _Stream(topic, sensor, self._lidar_window if sensor == "lidar" else Window(1))
        self._streams[topic].stamps_ns.append(sweep.stamp_ns)
        self._streams[topic].waiting.append((_lean(sweep, sensor), now_s + self.settings.tf_timeout_s))

    def follow(self, path: Trajectory) -> None:
        self.mission.follow(path, self.poses, self.settings)

    def results(self, now_s: float, *, newest_only: bool = False) -> Iterator[Result]:
        """Work through the sweeps whose poses have come or whose wait is over. An infinite `now_s` ends the run.

        With `newest_only`, all of them join their window but only each topic's last window is detected: lag cannot
        grow, and no sensor can starve another. The wait that shows TF to be absent is no lag, and skips nothing.
        """
        for topic, stream in self._streams.items():
            first_wait = not stream.admitted_sweeps and any(now_s >= deadline_s for _, deadline_s in stream.waiting)
            while stream.waiting:
                sweep, deadline_s = stream.waiting.popleft()  # First, or one that raises would block the rest.
                try:
                    self._admit(stream, sweep, overdue=now_s >= deadline_s)
                except PoseError as error:
                    if now_s < deadline_s:
                        stream.waiting.appendleft((sweep, deadline_s))
                        break
                    problem = "; ".join([f"a sweep was dropped: {error}", *stream.problems()])
                    yield Result(topic, stream.sensor, sweep, sweep.frame_id, "no_pose", problem)
                    continue
                stream.undetected_sweeps = stream.undetected_sweeps + 1 if stream.window.leads(topic) else 0
                if stream.undetected_sweeps >= self._stride(stream) and (not newest_only or first_wait):
                    yield from self._detected(stream)
        for stream in self._streams.values():
            if stream.undetected_sweeps >= (1 if now_s == math.inf else self._stride(stream)):
                yield from self._detected(stream)

    def detect_cloud(self, points: Array, sensor: Sensor) -> Result:
        """A cloud that stands alone, with the sensor at its origin. It leaves the run untouched."""
        with np.errstate(over="ignore", invalid="ignore"):
            points = np.ascontiguousarray(points, np.float32)
        sweep = _lean(Sweep(returns(points)), sensor)
        placed = unplaced(sweep, self.settings, sensor)
        result = self._detect("", sensor, sweep, [placed], [doubt(sweep, placed, sensor)])
        if result.is_error:
            raise InputError(result.problem)
        return result

    def _stride(self, stream: _Stream) -> int:
        return 1 if stream.no_link else self.settings.of(stream.sensor).stride_sweeps

    def _admit(self, stream: _Stream, sweep: Sweep, *, overdue: bool) -> None:
        try:
            placed, stream.no_link = place(sweep, self.poses, self.settings, stream.sensor), ""
        except NoLinkError as error:
            if not (overdue or stream.no_link):
                raise
            if stream.sensor == "lidar" and self.poses.resort_to_lidar_odometry(sweep, str(error)):
                return self._admit(stream, sweep, overdue=overdue)
            placed = unplaced(sweep, self.settings, stream.sensor)
            stream.no_link = f"{error}, so single sweeps are detected in the sensor's frame, and give no finds"
        self._jumped |= stream.window.add(stream.topic, placed)
        if stream.admitted_sweeps % _SWEEPS_A_CHECK == 0:
            stream.doubts = doubt(sweep, placed, stream.sensor), self.poses.tf.second_parent(placed.eye, sweep.stamp_s)
        stream.newest, stream.admitted_sweeps = sweep, stream.admitted_sweeps + 1
        return None

    def _detected(self, stream: _Stream) -> Iterator[Result]:
        """Nothing, if another LiDAR has just seen the odometry jump, and emptied the window."""
        skipped, stream.undetected_sweeps = max(stream.undetected_sweeps // self._stride(stream) - 1, 0), 0
        if (sweep := stream.newest) and (by_topic := stream.window.sweeps(stream.topic)):
            merged = tuple(by_topic)[1:]
            others = [f"{topic}: {text}" for topic in merged for text in self._streams[topic].problems()]
            sweeps = [placed for own in reversed(by_topic.values()) for placed in own]
            problems = [*stream.problems(), *others, self.mission.problem]
            result = self._detect(stream.topic, stream.sensor, sweep, sweeps, problems)
            source = self.poses.source.name if sweeps[-1].posed else ""
            result = replace(result, pose_source=source, merged=merged, skipped=skipped)
            if result.posed and result.status == "ok" and result.frame_id == self.poses.source.world:
                self.mission.observe(result, sweeps, self.poses, self.settings, jumped=self._jumped)
                self._jumped = False
            yield result

    def _detect(self, topic: str, sensor: Sensor, sweep: Sweep, sweeps: list[PlacedSweep], doubts: list[str]) -> Result:
        """The last of the placed sweeps is `sweep`."""
        newest = sweeps[-1]
        points = cropped(sweeps, newest.origin, self.settings, sensor)
        result = partial(Result, topic, sensor, sweep, newest.frame_id)

        def problem(first: str = "") -> str:
            return "; ".join(text for text in (first, *doubts) if text)

        if not len(sweep.points) or not len(points):
            return result("no_points", problem(why_empty(sweep)))
        try:
            outcome = self.detectors[sensor].detect(points, level=newest.camera_axes is None)
        except NoGroundError:
            return result("no_ground", problem(why_no_ground(sweep, newest)))
        except InputError as error:
            return result("failed", problem(str(error)))
        if newest.camera_axes is None:
            shift = np.array([*newest.origin, 0, 0, 0, 0])
            detections = [replace(found, box=found.box + shift) for found in map(Detection.upright, outcome.detections)]
        else:
            detections = [replace(found, tilt=newest.camera_axes.T @ found.tilt) for found in outcome.detections]
            points = rotate_points(points, newest.camera_axes.T.copy())
        return result("ok", problem(), detections, newest.origin, points, outcome)


def _lean(sweep: Sweep, sensor: Sensor) -> Sweep:
    return sweep.thinned(_CAMERA_POINTS) if sensor == "rgbd" else sweep
