"""The evidence for a find: one view for each place that it was seen from, however long the sensor stayed there."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from subt_detection.detectors.detection import CASUALTY, SURVIVOR, Detection, kind_of
from subt_detection.geometry.arrays import Array
from subt_detection.geometry.boxes import blend, transform_box
from subt_detection.geometry.poses import transform_points
from subt_detection.settings import Sensor

_SAME_VIEWPOINT_M = 0.5
_KEPT_VIEWS = 4  # of each label
_VOTING_VIEWS = 3
_FULL_HITS = 3  # A view weighs no more for having more.
_LYING_HITS = 3  # So many make a person a casualty, however many more a LiDAR has of a survivor.
_APART_M = 1.5  # A loop closure can show that a view was of something else.

Span = tuple[float, float]  # the stamps of a window's first and last sweep


@dataclass(frozen=True)
class Look:
    """One window, in the frame of the finds."""

    sensor: Sensor
    span: Span
    eye: Array  # (3,): the sensor
    placement: Array  # (4, 4): what brought it there from the odometry's frame
    share_in_view: Callable[[Array], float]  # of a box; 0 beyond the crop
    points_round: Callable[[Array], Array]  # (N, 3), from a box's centre


@dataclass(frozen=True)
class View:
    label: str
    sensor: Sensor
    box: Array  # the mean of its detections
    eye: Array
    stamp_s: float  # of the last of them: a corrected path moves the view by it
    placement: Array
    share_in_view: float
    hits: int
    looks: int  # the hits, and the windows that had it in view as well and did not detect it
    score_sum: float

    @classmethod
    def of(cls, found: Detection, look: Look) -> "View":
        share = look.share_in_view(found.box)
        return cls(
            found.label, look.sensor, found.box, look.eye, look.span[1], look.placement, share, 1, 1, found.score
        )

    @property
    def score(self) -> float:
        """A mean, with 0 for a miss: staring can neither raise it nor pick its luckiest moments."""
        return self.score_sum / self.looks

    @property
    def weight(self) -> int:
        return min(self.hits, _FULL_HITS)

    @property
    def range_m(self) -> float:
        return math.dist(self.box[:3], self.eye)

    def is_from(self, sensor: Sensor, eye: Array) -> bool:
        return sensor == self.sensor and math.dist(eye, self.eye) < _SAME_VIEWPOINT_M

    def placed(self, placement: Array) -> "View":
        correction = placement @ np.linalg.inv(self.placement)
        return replace(
            self,
            box=transform_box(self.box, correction),
            eye=transform_points(self.eye, correction),
            placement=placement,
        )


def with_view(views: Sequence[View], new: View) -> tuple[View, ...]:
    """The best of each label, and the new one, which may yet improve; best first.

    A camera has many more views than a LiDAR, and must not crowd the LiDAR's out, nor the reverse.
    """
    same = next((one for one in views if one.label == new.label and one.is_from(new.sensor, new.eye)), None)
    if same:
        new = replace(
            new,
            box=blend(np.array([same.box, new.box]), np.array([same.hits, new.hits])),
            eye=same.eye,
            share_in_view=min(same.share_in_view, new.share_in_view),
            hits=same.hits + new.hits,
            looks=same.looks + new.looks,
            score_sum=same.score_sum + new.score_sum,
        )
    kept: list[View] = []
    for view in _best_first([new, *(one for one in views if one is not same)]):
        if view is new or sum(other.label == view.label for other in kept) < _KEPT_VIEWS:
            kept.append(view)
    return tuple(kept)


def consensus(views: Sequence[View]) -> Detection:
    best = _best_first(views)
    best = [view for view in best if math.dist(view.box[:3], best[0].box[:3]) < _APART_M]
    votes: Counter[str] = Counter()
    for view in best[: 2 * _VOTING_VIEWS]:
        votes[kind_of(view.label)] += view.weight
    kind = votes.most_common(1)[0][0]
    agreeing = [view for view in best if kind_of(view.label) == kind]
    hits, lying_hits = sum(one.hits for one in agreeing), sum(one.hits for one in agreeing if one.label == CASUALTY)
    scores, weights = np.array([(view.score, view.weight) for view in agreeing]).T
    box = blend(np.array([view.box for view in agreeing]), weights * scores**2 + 1e-9)
    score = float(np.average(scores[:_VOTING_VIEWS], weights=weights[:_VOTING_VIEWS]))
    return Detection(CASUALTY if kind == SURVIVOR and lying_hits >= min(_LYING_HITS, hits) else kind, score, box)


def _best_first(views: Sequence[View]) -> list[View]:
    return sorted(views, key=lambda view: -view.score)
