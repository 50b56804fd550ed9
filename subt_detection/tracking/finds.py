"""Finds: each object once, however often it was detected."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from subt_detection.detectors.detection import SURVIVOR, Detection, kind_of
from subt_detection.geometry.arrays import Array
from subt_detection.geometry.association import SAME_PLACE_M, same_object
from subt_detection.geometry.points import rotate_points
from subt_detection.tracking.evidence import Viewpoint, consensus, with_viewpoint
from subt_detection.tracking.observation import Observation, Span

_SAME_PERSON_SHARE = 0.5  # Of the smaller box: one sensor may see half of a person, and another the whole.
_AS_WELL_SEEN = 0.8  # of a viewpoint's share in view
_CLEAR_SHARE = 0.85
_CONTRADICTIONS = 6, 20  # It takes as many as the find has sightings, within these.
_NEAR_M = 31.0  # beyond any crop
_MOST_CANDIDATES = 500  # Of those never confirmed, the weakest go: a run of any length must fit in memory.


@dataclass(frozen=True)
class Find(Detection):
    """Its label, score and box are the consensus of its viewpoints."""

    id: int
    first_seen_s: float
    last_seen_s: float
    viewpoints: tuple[Viewpoint, ...]
    counted: Span  # from its first sighting to its last: a looped bag adds none by showing them again
    sightings: int = 1  # windows with no sweep in common
    confirmed: bool = False
    demoted: bool = False  # It was confirmed, and then clear viewpoints did not show it.
    contradictions: int = 0  # such viewpoints since its last sighting; if it is demoted, the sightings that it owes
    contradicted_s: float = 0.0
    points: Array = field(default_factory=lambda: np.empty((0, 3), np.float32))  # round it, from its centre

    @property
    def reported(self) -> bool:
        return self.confirmed or self.demoted

    @property
    def headline(self) -> tuple[int, str, bool]:
        """A change in it is news to the operator, as is a survivor who turns out to be lying."""
        return self.id, self.label, self.confirmed


class Finds:
    def __init__(
        self, confirm_sightings: int, confirm_score: float, known: Iterable[Find] = (), next_id: int = 1
    ) -> None:
        self.confirm_sightings, self.confirm_score, self.next_id = confirm_sightings, confirm_score, next_id
        self._finds = {find.id: find for find in known}

    def ranked(self) -> list[Find]:
        """Best first: the confirmed, the demoted, then the others."""
        return sorted(self._finds.values(), key=lambda one: (not one.confirmed, not one.demoted, -one.score, one.id))

    def confirmed(self) -> list[Find]:
        return [find for find in self.ranked() if find.confirmed]

    def headlines(self) -> set[tuple[int, str, bool]]:
        return {find.headline for find in self._finds.values() if find.reported}

    def observe(self, detections: Sequence[Detection], observation: Observation) -> None:
        """Take in one window's detections. Each is another object, so no two join the same find."""
        seen: list[int] = []
        for detection in detections:
            viewpoint, stamp_s = Viewpoint.of(detection, observation), observation.span[1]
            if known := _match(detection, self._others(seen)):
                known = _sighted(known, observation.span, 1, stamp_s)
            else:
                known = Find(detection.label, 0, detection.box, self.next_id, stamp_s, stamp_s, (), observation.span)
                self.next_id += 1
            known = self._judged(known, with_viewpoint(known.viewpoints, viewpoint))
            if len(points := observation.points_near(known.box)) >= len(known.points):
                known = replace(known, points=points)
            self._finds[known.id] = known
            seen.append(known.id)
        for find in self._others(seen):
            if math.dist(find.box[:3], observation.sensor_position) < _NEAR_M:
                self._finds[find.id] = self._missed(find, observation)
        for find in [self._finds[number] for number in seen]:
            # A poor first viewpoint can start a second find of one object. Two that were both reported stay two.
            if (double := _match(find, self._others(seen))) and not (find.reported and double.reported):
                self._merge(find, double)
        candidates = [find for find in self._finds.values() if not find.reported and find.id not in seen]
        for find in sorted(candidates, key=lambda one: -one.score * one.sightings)[_MOST_CANDIDATES:]:
            del self._finds[find.id]

    def realign(self, map_from_odom_at: Callable[[Array], Array]) -> None:
        """Put each viewpoint where the map_from_odom (N, 4, 4) for its stamp (N,) says. Finds that then meet merge."""
        before, shifted = dict(self._finds), []
        fresh = iter(
            map_from_odom_at(np.array([viewpoint.stamp_s for find in before.values() for viewpoint in find.viewpoints]))
        )
        for find in before.values():
            pairs = [(viewpoint, next(fresh)) for viewpoint in find.viewpoints]
            if any(abs(map_from_odom - viewpoint.map_from_odom).max() > 1e-4 for viewpoint, map_from_odom in pairs):
                turn = pairs[0][1][:3, :3] @ pairs[0][0].map_from_odom[:3, :3].T
                viewpoints = tuple(viewpoint.realigned(map_from_odom) for viewpoint, map_from_odom in pairs)
                self._finds[find.id] = self._judged(replace(find, points=rotate_points(find.points, turn)), viewpoints)
                shifted.append(find.id)
        for number in shifted:
            if (one := self._finds.get(number)) and (double := _match(one, self._others([number]))):
                was_m = math.dist(before[number].box[:3], before[double.id].box[:3])
                if math.dist(one.box[:3], double.box[:3]) < was_m - SAME_PLACE_M / 2:
                    self._merge(one, double)

    def rebase(self, new_from_old: Array) -> None:
        """The odometry has a new frame. The finds stay where they are."""
        back = np.linalg.inv(new_from_old)
        for number, find in self._finds.items():
            viewpoints = tuple(
                replace(viewpoint, map_from_odom=viewpoint.map_from_odom @ back) for viewpoint in find.viewpoints
            )
            self._finds[number] = replace(find, viewpoints=viewpoints)

    def _others(self, taken: Sequence[int]) -> list[Find]:
        return [find for find in self._finds.values() if find.id not in taken]

    def _judged(self, find: Find, viewpoints: tuple[Viewpoint, ...]) -> Find:
        agreed, demoted = consensus(viewpoints), find.demoted and find.contradictions > 0
        convincing = find.sightings >= self.confirm_sightings and agreed.score >= self.confirm_score
        confirmed = find.confirmed or (not demoted and (find.demoted or convincing))
        return replace(
            find,
            label=agreed.label,
            score=agreed.score,
            box=agreed.box,
            viewpoints=viewpoints,
            confirmed=confirmed,
            demoted=demoted,
        )

    def _missed(self, find: Find, observation: Observation) -> Find:
        """Only a kind of sensor that has seen the find can speak against it, and only from as near as it did."""
        own = [viewpoint for viewpoint in find.viewpoints if viewpoint.sensor == observation.sensor]
        if not own or observation.span[1] < find.counted[0]:
            return find
        here = [viewpoint for viewpoint in own if viewpoint.is_from(observation.sensor, observation.sensor_position)]
        as_near = (
            here
            or math.dist(find.box[:3], observation.sensor_position)
            <= max(own, key=lambda viewpoint: viewpoint.score).range_m + 0.5
        )
        may_contradict = find.confirmed and as_near and observation.span[0] > max(find.counted[1], find.contradicted_s)
        if not (here or may_contradict) or not (share := observation.visibility(find.box)):
            return find
        if again := [viewpoint for viewpoint in here if share >= _AS_WELL_SEEN * viewpoint.visibility]:
            viewpoints = (
                replace(one, observations=one.observations + any(one is same for same in again))
                for one in find.viewpoints
            )
            find = self._judged(find, tuple(viewpoints))
        if not may_contradict or share < _CLEAR_SHARE:
            return find
        if find.contradictions + 1 < np.clip(find.sightings, *_CONTRADICTIONS):
            return replace(find, contradictions=find.contradictions + 1, contradicted_s=observation.span[1])
        return replace(find, confirmed=False, demoted=True, contradictions=self.confirm_sightings)

    def _merge(self, first: Find, second: Find) -> None:
        """Under the older id, or the one that was reported. If either is confirmed, so is the whole."""
        kept, dropped = sorted((first, second), key=lambda one: (not one.reported, one.id))
        del self._finds[dropped.id]
        viewpoints = kept.viewpoints
        for viewpoint in dropped.viewpoints:
            viewpoints = with_viewpoint(viewpoints, viewpoint)
        kept = replace(kept, first_seen_s=min(first.first_seen_s, second.first_seen_s))
        kept = _sighted(kept, dropped.counted, dropped.sightings, max(first.last_seen_s, second.last_seen_s))
        if dropped.confirmed:
            kept = replace(kept, confirmed=True, demoted=False, contradictions=0)
        self._finds[kept.id] = self._judged(replace(kept, points=max(first.points, second.points, key=len)), viewpoints)


def _sighted(find: Find, span: Span, sightings: int, stamp_s: float) -> Find:
    start_s, end_s = find.counted
    if span[0] <= end_s and span[1] >= start_s:
        owed = find.contradictions if find.demoted else 0
        return replace(find, last_seen_s=stamp_s, sightings=max(find.sightings, sightings), contradictions=owed)
    return replace(
        find,
        last_seen_s=stamp_s,
        counted=(min(start_s, span[0]), max(end_s, span[1])),
        sightings=find.sightings + sightings,
        contradictions=max(find.contradictions - sightings, 0) if find.demoted else 0,
    )


def _match(detection: Detection, finds: Sequence[Find]) -> Find | None:
    """The nearest find that has the same kind and place, or much the same box under any label."""
    if not finds:
        return None
    boxes = np.array([find.box for find in finds])
    gaps_m = np.linalg.norm(boxes[:, :3] - detection.box[:3], axis=1)
    alike = np.array([kind_of(find.label) == kind_of(detection.label) for find in finds])
    reach_m = np.maximum(SAME_PLACE_M, boxes[:, 3:5].max(axis=1) / 3)
    min_containment = _SAME_PERSON_SHARE if kind_of(detection.label) == SURVIVOR else np.inf
    same = same_object(detection.box[None], boxes, alike, reach_m, min_containment)[0]
    return finds[int(np.argmin(np.where(same, gaps_m, np.inf)))] if same.any() else None
