"""What became of the clouds."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from subt_detection.detectors.base import Outcome
from subt_detection.detectors.detection import Detection
from subt_detection.formats.pointcloud2 import Sweep
from subt_detection.geometry.arrays import Array
from subt_detection.settings import Sensor

_MOST_PROBLEMS = 50


@dataclass(frozen=True)
class Result:
    """Of one window or frame, or of a cloud that could not join one."""

    topic: str
    sensor: Sensor
    sweep: Sweep  # the newest
    frame_id: str
    # Of the last two, the input or the model is at fault, and the sweep may be a blank.
    status: Literal["ok", "no_points", "no_ground", "no_pose", "malformed", "failed"]
    problem: str = ""  # for the user; it may come with "ok" too
    detections: list[Detection] = field(default_factory=list)
    origin: Array = field(default_factory=lambda: np.zeros(3))  # the sensor, in `frame_id`
    points: Array = field(default_factory=lambda: np.empty((0, 3), np.float32))  # from `origin`
    outcome: Outcome = field(default_factory=lambda: Outcome([]))  # the detector's own, in its own frame
    pose_source: str = ""  # what placed it in a world frame, if anything did
    merged: tuple[str, ...] = ()  # the other LiDARs' topics in this window
    skipped: int = 0  # windows before it that were due, and were passed over for lack of time

    @property
    def posed(self) -> bool:
        return bool(self.pose_source)

    @property
    def is_error(self) -> bool:
        return self.status in ("malformed", "failed")


@dataclass
class Tally:
    """Kept with the finds, as an empty list means little unless the clouds could be looked at."""

    statuses: dict[str, Counter[str]] = field(default_factory=dict)  # by topic
    problems: list[str] = field(default_factory=list)  # the first of each kind

    def expect(self, topics: Iterable[str]) -> None:
        """So that one which stays silent shows."""
        self.statuses |= {topic: Counter() for topic in topics if topic not in self.statuses}

    def add(self, result: Result, source: str) -> str:
        """Returns the problem, with its `source`, if it is of a new kind."""
        for topic in (result.topic, *result.merged):
            self.statuses.setdefault(topic, Counter())[result.status] += 1
        return self.note(f"{source}: {result.problem}") if result.problem else ""

    def note(self, problem: str) -> str:
        if len(self.problems) >= _MOST_PROBLEMS or problem_kind(problem) in map(problem_kind, self.problems):
            return ""
        self.problems.append(problem)
        return problem


def problem_kind(problem: str) -> str:
    """The same for two that differ only in what was measured."""
    return re.sub(r"(?<= )\d[\d.,]*", "", problem)
