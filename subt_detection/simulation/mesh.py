"""Triangle meshes, and the few solids that everything in a world is made of.

Solids stand on z = 0, centred on the z axis.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from subt_detection.geometry.arrays import Array


@dataclass(frozen=True)
class Mesh:
    vertices: Array  # (V, 3)
    faces: Array  # (F, 3)

    @property
    def size(self) -> Array:
        return np.asarray(np.ptp(self.vertices, axis=0))

    def translate(self, x: float = 0, y: float = 0, z: float = 0) -> Mesh:
        return Mesh(self.vertices + np.array([x, y, z]), self.faces)

    def scale(self, factors: ArrayLike) -> Mesh:
        return Mesh(self.vertices * np.asarray(factors), self.faces)

    def rotate(self, roll: float = 0, pitch: float = 0, yaw: float = 0) -> Mesh:
        return Mesh(self.vertices @ Rotation.from_euler("xyz", [roll, pitch, yaw]).as_matrix().T, self.faces)

    def on_floor(self) -> Mesh:
        """Centred on the z axis, with its lowest point at z = 0."""
        low, high = self.vertices.min(axis=0), self.vertices.max(axis=0)
        return self.translate(-(low[0] + high[0]) / 2, -(low[1] + high[1]) / 2, -low[2])

    def crumple(self, rng: Generator, depth_m: float, wavelength_m: float) -> Mesh:
        """With every vertex shifted by a smooth random field."""
        waves = np.sin(self.vertices @ rng.normal(0, 3.6 / wavelength_m, (3, 8)) + rng.uniform(0, 7, 8))
        return Mesh(self.vertices + waves @ rng.normal(0, depth_m / 2, (8, 3)), self.faces)


def merge(parts: Iterable[Mesh]) -> Mesh:
    meshes = list(parts)
    starts = np.cumsum([0] + [len(mesh.vertices) for mesh in meshes[:-1]])
    faces = [mesh.faces + start for mesh, start in zip(meshes, starts, strict=True)]
    return Mesh(np.concatenate([mesh.vertices for mesh in meshes]), np.concatenate(faces))


@lru_cache(maxsize=64)
def _grid_faces(rows: int, columns: int) -> Array:
    corner = (np.arange(rows - 1)[:, None] * columns + np.arange(columns - 1)).reshape(-1, 1)
    return (corner + np.array([0, 1, columns + 1, 0, columns + 1, columns])).reshape(-1, 3).astype(np.int32)


def grid_mesh(grid: Array) -> Mesh:
    """The surface through a grid of points (rows, columns, 3)."""
    return Mesh(grid.reshape(-1, 3), _grid_faces(*grid.shape[:2]))


def revolve(profile: Sequence[tuple[float, float]] | Array, sides: int = 12) -> Mesh:
    """The solid that (radius, z) pairs sweep round the z axis, closed at both ends."""
    radius, z = np.vstack([[0, profile[0][1]], profile, [0, profile[-1][1]]]).T[..., None]
    around = np.linspace(0, 2 * np.pi, sides + 1) + np.pi / 4
    return grid_mesh(np.stack([radius * np.cos(around), radius * np.sin(around), z + 0 * around], axis=-1))


_CUBE = revolve([(0.5**0.5, 0), (0.5**0.5, 1)], sides=4)
_BALL = revolve(np.column_stack([np.sin(np.linspace(0.3, 2.84, 9)), -np.cos(np.linspace(0.3, 2.84, 9))]), sides=16)
_PRISM = revolve([(1, 0), (1, 1)], sides=8)


def cuboid(length: float, width: float, height: float) -> Mesh:
    return _CUBE.scale([length, width, height])


def cylinder(radius: float, height: float) -> Mesh:
    return revolve([(radius, 0), (radius, height)])


def superellipsoid(length: float, width: float, height: float, squareness: float = 2) -> Mesh:
    """A superellipsoid: an ellipsoid at squareness 2, nearly a cuboid at 10."""
    unit = _BALL.vertices / np.linalg.norm(_BALL.vertices, ord=squareness, axis=1, keepdims=True)
    return Mesh(unit * [length, width, height] / np.ptp(unit, axis=0), _BALL.faces).on_floor()


def rod(start: ArrayLike, end: ArrayLike, radius: float) -> Mesh:
    axis = np.subtract(end, start, dtype=float)
    bearing, tilt = np.arctan2(axis[1], axis[0]), np.arctan2(np.hypot(axis[0], axis[1]), axis[2])
    side = np.array([-np.sin(bearing), np.cos(bearing), 0])
    up = np.array([np.cos(bearing) * np.cos(tilt), np.sin(bearing) * np.cos(tilt), -np.sin(tilt)])
    return Mesh(_PRISM.vertices @ np.array([up * radius, side * radius, axis]) + start, _PRISM.faces)


def wheel(radius: float, thickness: float) -> Mesh:
    """An upright ring that would roll along x."""
    around, tube = np.linspace(0, 2 * np.pi, 15)[:, None], np.linspace(0, 2 * np.pi, 7)
    reach = radius - thickness / 2 * (1 - np.cos(tube))
    across = thickness / 2 * np.sin(tube) + 0 * around
    return grid_mesh(np.stack([reach * np.cos(around), across, radius + reach * np.sin(around)], axis=-1))


def leaves(rng: Generator, centres: Array, size_m: float) -> Mesh:
    """A loose triangle at each centre (N, 3): beams pass between them, as through foliage."""
    corners = centres[:, None] + rng.normal(0, size_m / 2, (len(centres), 3, 3))
    return Mesh(corners.reshape(-1, 3), np.arange(3 * len(centres)).reshape(-1, 3))
