"""A find's evidence is one viewpoint for each place that it was seen from, however long the sensor stayed there."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from subt_detection.detectors.detection import CASUALTY, SURVIVOR, Detection, kind_of
from subt_detection.geometry.arrays import Array
from subt_detection.geometry.boxes import blend
from subt_detection.geometry.poses import transform_points
from subt_detection.geometry.visibility import Visibility
from subt_detection.settings import SENSORS, Sensor
from subt_detection.tracking.observation import Observation

_SAME_VIEWPOINT_M = 0.5
_MEMORY = {"lidar": 16, "rgbd": 48}  # About 3 s of windows or frames. Older ones fade from a viewpoint's score.
_KEPT_VIEWPOINTS = 4  # of each sensor and label
_SCORING_VIEWPOINTS = 3
_FULL_HITS = 3  # A viewpoint weighs no more for having more, and a sensor with fewer does not stand alone.
_LYING_SCORE = 0.4  # A weaker viewpoint has mostly not shown the person lying.
_SITTING_HEIGHT_M = 0.65  # No one who lies has a taller box.
_APART_M = 1.5  # A loop closure can show that a viewpoint was of something else.


@dataclass(frozen=True)
class Viewpoint(Detection):
    """A Viewpoint is the mean of one sensor's detections of one label, from one spot.

    Its score counts 0 for each miss, so staring can neither raise it nor pick its luckiest moments.
    """

    sensor: Sensor
    sensor_position: Array
    time_s: float  # of the last detection: a corrected path moves the viewpoint by it
    map_from_odom: Array
    visibility: Visibility  # with which it was detected: the least share, and the mean density
    hits: int = 1
    observations: int = 1  # the hits, and the windows that had it as well in view and missed it
    misses_in_a_row: int = 0

    @classmethod
    def of(cls, detection: Detection, observation: Observation) -> "Viewpoint":
        return cls(
            detection.label,
            detection.score,
            detection.box,
            observation.sensor,
            observation.sensor_position,
            observation.span[1],
            observation.map_from_odom,
            observation.visibility(detection),
            tilt=detection.tilt,
        )

    @property
    def weight(self) -> int:
        return min(self.hits, _FULL_HITS)

    @property
    def range_m(self) -> float:
        return math.dist(self.centre, self.sensor_position)

    @property
    def has_lapsed(self) -> bool:
        """Returns whether what it saw has been missed for so long that whatever is seen there next is new."""
        return self.misses_in_a_row >= _MEMORY[self.sensor]

    def is_from(self, sensor: Sensor, position: Array) -> bool:
        return sensor == self.sensor and math.dist(position, self.sensor_position) < _SAME_VIEWPOINT_M

    def missed(self) -> "Viewpoint":
        """Returns it after a window that had it in view, and did not detect it."""
        score = self.score * (1 - 1 / min(self.observations + 1, _MEMORY[self.sensor]))
        return replace(self, score=score, observations=self.observations + 1, misses_in_a_row=self.misses_in_a_row + 1)

    def joined(self, newer: "Viewpoint") -> "Viewpoint":
        """Returns the mean of it and a newer one from the same spot."""
        memory, observations = _MEMORY[self.sensor], self.observations + newer.observations
        share = min(newer.observations / min(observations, memory), 1)
        weights = np.array([min(self.hits, memory), newer.hits])
        density = np.average([self.visibility.beams_per_sr, newer.visibility.beams_per_sr], weights=weights)
        return replace(
            newer,
            score=self.score + share * (newer.score - self.score),
            box=blend(np.array([self.box_in(newer.tilt), newer.box]), weights),
            sensor_position=self.sensor_position,
            visibility=Visibility(min(self.visibility.share, newer.visibility.share), float(density)),
            hits=self.hits + newer.hits,
            observations=observations,
        )

    def corrected(self, correction: Array) -> "Viewpoint":
        """Returns it moved, with its sensor, by a pose (4, 4)."""
        return replace(self.transformed(correction), sensor_position=transform_points(self.sensor_position, correction))


def with_viewpoint(viewpoints: Sequence[Viewpoint], new: Viewpoint) -> tuple[Viewpoint, ...]:
    """Returns the best viewpoints of each sensor and label, and the new one, which may yet improve; best first."""
    others = [one for one in viewpoints if not one.has_lapsed]
    for index, one in enumerate(others):
        if one.label == new.label and one.is_from(new.sensor, new.sensor_position):
            new = others.pop(index).joined(new)
            break
    kept: list[Viewpoint] = []
    for one in _best_first([new, *others]):
        if one is new or sum((two.sensor, two.label) == (one.sensor, one.label) for two in kept) < _KEPT_VIEWPOINTS:
            kept.append(one)
    return tuple(kept)


def consensus(viewpoints: Sequence[Viewpoint]) -> Detection:
    """Returns the label, score and box on which the viewpoints agree."""
    best = _best_first(viewpoints)
    best = [one for one in best if math.dist(one.centre, best[0].centre) < _APART_M]
    votes: Counter[str] = Counter()
    for one in best[: 2 * _SCORING_VIEWPOINTS]:
        votes[kind_of(one.label)] += one.weight
    label = votes.most_common(1)[0][0]
    agreeing = [one for one in best if kind_of(one.label) == label]
    score = max(_mean_score(agreeing), *(score_alone(agreeing, sensor) for sensor in SENSORS))
    if label == SURVIVOR and _is_lying(agreeing):
        label = CASUALTY
    else:
        agreeing = [one for one in agreeing if one.label == label]
    return Detection(label, float(score), _mean_box(agreeing), tilt=agreeing[0].tilt)


def score_alone(viewpoints: Sequence[Viewpoint], sensor: Sensor) -> float:
    """Returns the score by one sensor alone, which no other can lower; or 0 if it has too few detections.

    A long, steady look from one spot stands by itself too, however poor the others were.
    """
    own = _best_first([one for one in viewpoints if one.sensor == sensor])
    if sum(one.hits for one in own) < _FULL_HITS:
        return 0.0
    return max([_mean_score(own), *(one.score for one in own if 2 * one.hits >= _MEMORY[sensor])])


def _is_lying(viewpoints: Sequence[Viewpoint]) -> bool:
    """Returns whether a person's viewpoints show them lying. A sitter's legs can pass for a body from above."""
    if not (unspecific := [one for one in viewpoints if one.label == SURVIVOR]):
        return True
    lying = [one for one in viewpoints if one.label == CASUALTY]
    was_seen_lying = sum(one.hits for one in lying) >= _FULL_HITS and max(one.score for one in lying) >= _LYING_SCORE
    return was_seen_lying and _mean_box(unspecific)[5] < _SITTING_HEIGHT_M


def _mean_score(best_first: Sequence[Viewpoint]) -> float:
    best = best_first[:_SCORING_VIEWPOINTS]
    return sum(one.weight * one.score for one in best) / sum(one.weight for one in best)


def _mean_box(viewpoints: Sequence[Viewpoint]) -> Array:
    """Returns it in the level axes of the first."""
    boxes = np.array([one.box_in(viewpoints[0].tilt) for one in viewpoints])
    return blend(boxes, np.array([one.weight * one.score**2 + 1e-9 for one in viewpoints]))


def _best_first(viewpoints: Sequence[Viewpoint]) -> list[Viewpoint]:
    return sorted(viewpoints, key=lambda one: -one.score)
