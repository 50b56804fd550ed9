"""The evidence for a find: one viewpoint for each place that it was seen from, however long the sensor stayed there."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from subt_detection.detectors.detection import CASUALTY, SURVIVOR, Detection, kind_of
from subt_detection.geometry.arrays import Array
from subt_detection.geometry.boxes import blend, transform_box
from subt_detection.geometry.poses import transform_points
from subt_detection.settings import Sensor
from subt_detection.tracking.observation import Observation

_SAME_VIEWPOINT_M = 0.5
_KEPT_VIEWS = 4  # of each label
_VOTING_VIEWS = 3
_FULL_HITS = 3  # A viewpoint weighs no more for having more.
_LYING_HITS = 3  # So many make a person a casualty, however many more a LiDAR has of a survivor.
_APART_M = 1.5  # A loop closure can show that a viewpoint was of something else.


@dataclass(frozen=True)
class Viewpoint:
    label: str
    sensor: Sensor
    box: Array  # the mean of its detections
    sensor_position: Array
    stamp_s: float  # of the last of them: a corrected path moves the viewpoint by it
    map_from_odom: Array
    visibility: float
    hits: int
    observations: int  # the hits, and the windows that had it in view as well and did not detect it
    score_sum: float

    @classmethod
    def of(cls, found: Detection, observation: Observation) -> "Viewpoint":
        share = observation.visibility(found.box)
        return cls(
            found.label,
            observation.sensor,
            found.box,
            observation.sensor_position,
            observation.span[1],
            observation.map_from_odom,
            share,
            1,
            1,
            found.score,
        )

    @property
    def score(self) -> float:
        """A mean, with 0 for a miss: staring can neither raise it nor pick its luckiest moments."""
        return self.score_sum / self.observations

    @property
    def weight(self) -> int:
        return min(self.hits, _FULL_HITS)

    @property
    def range_m(self) -> float:
        return math.dist(self.box[:3], self.sensor_position)

    def is_from(self, sensor: Sensor, sensor_position: Array) -> bool:
        return sensor == self.sensor and math.dist(sensor_position, self.sensor_position) < _SAME_VIEWPOINT_M

    def realigned(self, map_from_odom: Array) -> "Viewpoint":
        correction = map_from_odom @ np.linalg.inv(self.map_from_odom)
        return replace(
            self,
            box=transform_box(self.box, correction),
            sensor_position=transform_points(self.sensor_position, correction),
            map_from_odom=map_from_odom,
        )


def with_viewpoint(viewpoints: Sequence[Viewpoint], new: Viewpoint) -> tuple[Viewpoint, ...]:
    """The best of each label, and the new one, which may yet improve; best first.

    A camera has many more viewpoints than a LiDAR, and must not crowd the LiDAR's out, nor the reverse.
    """
    same = next(
        (one for one in viewpoints if one.label == new.label and one.is_from(new.sensor, new.sensor_position)), None
    )
    if same:
        new = replace(
            new,
            box=blend(np.array([same.box, new.box]), np.array([same.hits, new.hits])),
            sensor_position=same.sensor_position,
            visibility=min(same.visibility, new.visibility),
            hits=same.hits + new.hits,
            observations=same.observations + new.observations,
            score_sum=same.score_sum + new.score_sum,
        )
    kept: list[Viewpoint] = []
    for viewpoint in _best_first([new, *(one for one in viewpoints if one is not same)]):
        if viewpoint is new or sum(other.label == viewpoint.label for other in kept) < _KEPT_VIEWS:
            kept.append(viewpoint)
    return tuple(kept)


def consensus(viewpoints: Sequence[Viewpoint]) -> Detection:
    best = _best_first(viewpoints)
    best = [viewpoint for viewpoint in best if math.dist(viewpoint.box[:3], best[0].box[:3]) < _APART_M]
    votes: Counter[str] = Counter()
    for viewpoint in best[: 2 * _VOTING_VIEWS]:
        votes[kind_of(viewpoint.label)] += viewpoint.weight
    kind = votes.most_common(1)[0][0]
    agreeing = [viewpoint for viewpoint in best if kind_of(viewpoint.label) == kind]
    hits, lying_hits = sum(one.hits for one in agreeing), sum(one.hits for one in agreeing if one.label == CASUALTY)
    scores, weights = np.array([(viewpoint.score, viewpoint.weight) for viewpoint in agreeing]).T
    box = blend(np.array([viewpoint.box for viewpoint in agreeing]), weights * scores**2 + 1e-9)
    score = float(np.average(scores[:_VOTING_VIEWS], weights=weights[:_VOTING_VIEWS]))
    return Detection(CASUALTY if kind == SURVIVOR and lying_hits >= min(_LYING_HITS, hits) else kind, score, box)


def _best_first(viewpoints: Sequence[Viewpoint]) -> list[Viewpoint]:
    return sorted(viewpoints, key=lambda viewpoint: -viewpoint.score)
