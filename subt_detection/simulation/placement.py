"""This module finds room for things in a world, on both sides of the rover's track along the x axis."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from subt_detection.geometry.arrays import Array
from subt_detection.geometry.boxes import enclosing, footprint
from subt_detection.geometry.overlap import containment, shared_volumes
from subt_detection.simulation.mesh import Mesh
from subt_detection.simulation.rays import RayCaster

TRACK_WIDTH_M = 0.9
_RAYS, _ATTEMPTS = 75, 25
_ALL_ROUND = np.linspace(-np.pi, np.pi, 720, endpoint=False)
_MOST_COVERED_SHARE = 0.3  # of a labelled box, by the box of another prop's neighbour


@dataclass(frozen=True)
class Prop:
    """A Prop is a mesh that rests on z = 0 with its back towards -x, and says where it belongs."""

    mesh: Mesh
    label: str | None = None
    by_wall: bool = False  # whether its back is against a wall or furniture
    lift_m: float = 0.0
    depth_m: float = 0.0  # how far a beam sinks in on average: leaves, wire mesh, glass and bare metal blur the range
    follows_floor: bool = False  # whether it takes the floor's slope
    neighbours: tuple[Mesh, ...] = ()  # things that touch or cover it, and are not in its box


@dataclass(frozen=True)
class PlacedProp:
    """A PlacedProp is a prop in the world's frame."""

    mesh: Mesh
    neighbours: list[Mesh]
    box: Array
    label: str | None
    depth_m: float


class Placer:
    """A Placer finds room for one prop after another, at the given bearings from the track."""

    def __init__(self, rng: Generator, floor: RayCaster, track_m: float, bearings: Array = _ALL_ROUND) -> None:
        self.obstacles = floor  # the floor, and all that a prop may stand against
        self.placed: list[PlacedProp] = []
        self._rng, self._floor, self._track_m, self._bearings = rng, floor, track_m, bearings
        self._track = np.array([[0, 0, 0, track_m + TRACK_WIDTH_M, TRACK_WIDTH_M, 5, 0]])
        self._taken = self._track

    def place(self, prop: Prop, span_m: float) -> None:
        """Puts the prop down within `span_m` of the track, if there is room."""
        own_box = enclosing(prop.mesh.vertices, 0.0)
        for x, y, floor_z, yaw in self._spots(prop, own_box[3], span_m):
            box = np.array([x, y, floor_z + prop.lift_m + own_box[2], *own_box[3:6], yaw])
            if shared_volumes(box[None], self._taken).any() or (prop.label and not self._is_clear(box)):
                continue
            parts = [
                part.translate(-own_box[0], -own_box[1]).rotate(yaw=yaw).translate(x, y, floor_z + prop.lift_m)
                for part in (prop.mesh, *prop.neighbours)
            ]
            if prop.follows_floor:
                parts = self._shear_onto_floor(parts, box, floor_z)
                box = enclosing(parts[0].vertices, yaw)
            neighbours = list(self._fitting(parts[1:], yaw))
            self.placed.append(PlacedProp(parts[0], neighbours, box, prop.label, prop.depth_m))
            self._take(box, share=0.95 if prop.label else 0.7)
            return

    def _take(self, box: Array, share: float) -> None:
        """Reserves that share of the box's length and width. Things reach into each other's boxes, as in a heap."""
        self._taken = np.vstack([self._taken, box * [1, 1, 1, share, share, 1, 1]])

    def _fitting(self, neighbours: list[Mesh], yaw: float) -> Iterator[Mesh]:
        """Yields those that neither block the track nor swallow a labelled prop, and reserves their room."""
        labelled = np.reshape([prop.box for prop in self.placed if prop.label], (-1, 7))
        for mesh in neighbours:
            box = enclosing(mesh.vertices, yaw)
            swallows = (containment(labelled, box[None]) > _MOST_COVERED_SHARE).any()
            if not swallows and not shared_volumes(box[None], self._track).any():
                self._take(box, share=0.7)
                yield mesh

    def _spots(self, prop: Prop, thickness_m: float, span_m: float) -> Array:
        """Returns rows of x, y, the floor's z and yaw, each in sight of the track."""
        rng = self._rng
        starts = np.column_stack([rng.uniform(-0.5, 0.5, _RAYS) * self._track_m, np.zeros(_RAYS)])
        bearings, yaws = rng.choice(self._bearings, _RAYS), rng.uniform(-np.pi, np.pi, _RAYS)
        headings = np.column_stack([np.cos(bearings), np.sin(bearings), np.zeros(_RAYS)])
        eye_heights_m = 0.3 + prop.lift_m if prop.by_wall else rng.choice([0.35, 1.0], _RAYS)
        walls = self.obstacles.cast(
            np.column_stack([starts, self._floor.floor_heights(starts) + eye_heights_m]), headings
        )
        usable = (walls.ranges_m < span_m) & (abs(walls.normals[:, 2]) < 0.75)
        if prop.by_wall and (usable.any() or prop.lift_m):
            facing = walls.normals[:, :2] * -np.sign((walls.normals * headings).sum(axis=1, keepdims=True))
            yaws = np.arctan2(facing[:, 1], facing[:, 0])
            gaps_m = thickness_m / 2 + (0.02 if prop.lift_m else 0.2 * rng.random((_RAYS, 1)) ** 3)
            places = starts + headings[:, :2] * np.minimum(walls.ranges_m, span_m)[:, None]
            places += gaps_m * np.column_stack([np.cos(yaws), np.sin(yaws)])
        else:
            ranges_m = rng.uniform(0.8, span_m, _RAYS)
            usable = ranges_m < walls.ranges_m
            places = starts + headings[:, :2] * ranges_m[:, None]
        floors = self._floor.floor_heights(places)
        return np.column_stack([places, floors, yaws])[usable & (abs(floors) < 0.7)][:_ATTEMPTS]

    def _shear_onto_floor(self, parts: list[Mesh], box: Array, floor_z: float) -> list[Mesh]:
        """Returns the parts on the plane that best fits the floor under the box."""
        places = np.vstack([box[:2], *(footprint(box * [1, 1, 1, share, share, 1, 1]) for share in (0.4, 0.8))])
        rises_m = np.clip(self._floor.floor_heights(places) - floor_z, -0.25, 0.25)
        plane = np.linalg.lstsq(np.column_stack([places - box[:2], np.ones(len(places))]), rises_m, rcond=None)[0]
        lifts_m = [(part.vertices[:, :2] - box[:2]) @ plane[:2] + plane[2] for part in parts]
        return [
            part.with_vertices(part.vertices + np.outer(lift_m, [0, 0, 1]))
            for part, lift_m in zip(parts, lifts_m, strict=True)
        ]

    def _is_clear(self, box: Array) -> bool:
        """Returns whether no obstacle cuts the box, and the floor does not bury it."""
        corners = footprint(box)
        rim = np.vstack([corners, (corners + np.roll(corners, 1, axis=0)) / 2])
        spokes = np.column_stack([rim - box[:2], np.full(len(rim), box[5] / 4)])
        return bool((self.obstacles.cast(box[:3], spokes).ranges_m > 0.8).all())  # A range is in lengths of its spoke.
