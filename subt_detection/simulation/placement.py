"""Finding room for things in a world, on both sides of the rover's track along the x axis."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from subt_detection.geometry.arrays import Array
from subt_detection.geometry.boxes import enclosing, footprint
from subt_detection.geometry.overlap import shared_volumes
from subt_detection.simulation.mesh import Mesh, merge
from subt_detection.simulation.rays import RayCaster

_TRACK_WIDTH_M = 0.9
_ATTEMPTS = 25


@dataclass(frozen=True)
class Prop:
    """A grounded mesh with its back towards -x, and where it belongs."""

    mesh: Mesh
    label: str | None = None
    by_wall: bool = False
    lift_m: float = 0.0
    depth_m: float = 0.0  # how far a beam sinks in on average: leaves, wire mesh, glass and bare metal blur the range
    limp: bool = False  # whether it follows the floor's shape
    company: tuple[Mesh, ...] = ()  # things that touch or cover it, and are not in its box


class Site:
    """Finds room for one prop after another."""

    def __init__(self, rng: Generator, ground: RayCaster, track_m: float) -> None:
        self.ground = ground
        self.meshes: list[Mesh] = []
        self.depths_m: list[float] = []
        self.boxes: list[Array] = []
        self._rng, self._track_m = rng, track_m
        self._taken = np.array([[0, 0, 0, track_m + _TRACK_WIDTH_M, _TRACK_WIDTH_M, 5, 0]])

    def place(self, prop: Prop, span_m: float) -> Array | None:
        """Put the prop down and return its box, if there is room."""
        own_box = enclosing(prop.mesh.vertices, 0.0)
        for x, y, floor_z, yaw in self._spots(prop, own_box[3], span_m):
            box = np.array([x, y, floor_z + prop.lift_m + own_box[2], *own_box[3:6], yaw])
            if shared_volumes(box[None], self._taken).any() or (prop.label and not self._clear_of_walls(box)):
                continue
            parts = [
                part.translate(-own_box[0], -own_box[1]).rotate(yaw=yaw).translate(x, y, floor_z + prop.lift_m)
                for part in (prop.mesh, *prop.company)
            ]
            if prop.limp:
                parts = [self._settled(part, box, floor_z) for part in parts]
                box = enclosing(parts[0].vertices, yaw)
            self.meshes.append(merge(parts))
            self.boxes.append(box)
            self.depths_m.append(prop.depth_m)
            # Clutter may reach a little into other clutter, as it does in a heap.
            self._taken = np.vstack([self._taken, box * (1 if prop.label else [1, 1, 1, 0.7, 0.7, 1, 1])])
            return box
        return None

    def _spots(self, prop: Prop, thickness_m: float, span_m: float) -> Array:
        """Rows of x, y, the floor's z and yaw, each in sight of the track."""
        rng, count = self._rng, 3 * _ATTEMPTS
        starts = np.column_stack([rng.uniform(-0.5, 0.5, count) * self._track_m, np.zeros(count)])
        bearings, yaws = rng.uniform(-np.pi, np.pi, (2, count))
        headings = np.column_stack([np.cos(bearings), np.sin(bearings), np.zeros(count)])
        eyes = np.column_stack([starts, self.ground.floor_heights(starts) + 0.35 + prop.lift_m])
        walls = self.ground.cast(eyes, headings)
        usable = (walls.ranges_m < span_m) & (abs(walls.normals[:, 2]) < 0.75)
        if prop.by_wall and (usable.any() or prop.lift_m):
            facing = walls.normals[:, :2] * -np.sign((walls.normals * headings).sum(axis=1, keepdims=True))
            yaws = np.arctan2(facing[:, 1], facing[:, 0])
            gap_m = thickness_m / 2 + (0.02 if prop.lift_m else rng.uniform(0.02, 0.2))
            places = starts + headings[:, :2] * np.minimum(walls.ranges_m, span_m)[:, None]
            places += gap_m * np.column_stack([np.cos(yaws), np.sin(yaws)])
        else:
            ranges_m = rng.uniform(1, span_m, count)
            usable = ranges_m < walls.ranges_m
            places = starts + headings[:, :2] * ranges_m[:, None]
        floors = self.ground.floor_heights(places)
        return np.column_stack([places, floors, yaws])[usable & (abs(floors) < 0.7)][:_ATTEMPTS]

    def _settled(self, mesh: Mesh, box: Array, floor_z: float) -> Mesh:
        """Sheared onto the plane that best fits the floor under the box."""
        places = np.vstack([box[:2], *(footprint(box * [1, 1, 1, share, share, 1, 1]) for share in (0.4, 0.8))])
        rises_m = np.clip(self.ground.floor_heights(places) - floor_z, -0.25, 0.25)
        plane = np.linalg.lstsq(np.column_stack([places - box[:2], np.ones(len(places))]), rises_m, rcond=None)[0]
        lifts_m = (mesh.vertices[:, :2] - box[:2]) @ plane[:2] + plane[2]
        return Mesh(mesh.vertices + lifts_m[:, None] * [0, 0, 1], mesh.faces)

    def _clear_of_walls(self, box: Array) -> bool:
        """No wall cuts the box, and the floor does not bury it."""
        corners = np.column_stack([footprint(box), np.full(4, box[2] + box[5] / 4)])
        spokes = corners - box[:3]
        lengths_m = np.linalg.norm(spokes, axis=1)
        return bool((self.ground.cast(box[:3], spokes / lengths_m[:, None]).ranges_m > 0.85 * lengths_m).all())
