"""This module makes backpacks by several unrelated generators. They are upright, with their backs towards -x."""

import numpy as np
from numpy.random import Generator

from subt_detection.geometry.arrays import Array
from subt_detection.simulation.mesh import Mesh, convex_hull, cuboid, grid_mesh, merge, rod, superellipsoid, tube
from subt_detection.simulation.random_draws import log_uniform, weighted_choice


def backpack(rng: Generator, *, held_out: bool = False) -> Mesh:
    """Returns anything from a child's bag to a trekking pack. `held_out` takes the generator kept for validation."""
    generator = _faceted if held_out else weighted_choice(rng, {_daypack: 4, _boxy: 3, _lofted: 3})
    height = rng.triangular(0.28, 0.45, 0.75)
    width = float(np.clip(height * rng.uniform(0.5, 1), 0.22, 0.48))
    depth = rng.triangular(0.1, 0.18, 0.34)
    parts = [generator(rng, depth, width, height), *_harness(rng, depth, width, height)]
    return merge(parts).crumple(rng, rng.uniform(0, 0.014), 0.3).warp(rng, rng.uniform(0, 0.2))


def _daypack(rng: Generator, depth: float, width: float, height: float) -> Mesh:
    """Returns a rounded sack that narrows towards its top, with soft pockets."""
    sack = superellipsoid(depth, width, height, log_uniform(rng, 2.4, 8))
    x, y, z = sack.vertices.T
    up = z / height
    taper = up ** rng.uniform(1.2, 4)
    x = (x + depth / 2) * (1 - rng.uniform(0, 0.6) * taper) - depth / 2  # the back stays flat
    slump = max(rng.normal(0, 0.04), 0) * up**2
    parts = [sack.with_vertices(np.column_stack([x + slump, y * (1 - rng.uniform(0, 0.4) * taper), z]))]
    if rng.random() < 0.75:
        thick, wide, tall = rng.uniform([0.06, 0.6, 0.3], [0.18, 0.92, 0.75]) * [1, width, height]
        pocket = superellipsoid(thick, wide, tall, log_uniform(rng, 2.5, 7))
        parts.append(pocket.translate(x=depth * 0.42, z=height * rng.uniform(0.02, 0.12)))
    if rng.random() < 0.35:
        pocket = superellipsoid(depth * 0.6, rng.uniform(0.06, 0.12), height * rng.uniform(0.3, 0.55), 3)
        parts += [pocket.translate(y=side * width * 0.47, z=height * 0.07) for side in (1, -1)]
    if rng.random() < 0.2:
        parts.append(superellipsoid(depth, width * rng.uniform(0.8, 1.1), height * 0.25, 3).translate(z=height * 0.8))
    return merge(parts)


def _boxy(rng: Generator, depth: float, width: float, height: float) -> Mesh:
    """Returns a stiff case with square pouches and a flap: a satchel, a tool pack or a soldier's."""
    squareness = log_uniform(rng, 4, 16)
    parts = [superellipsoid(depth, width, height, squareness)]
    rows, columns = rng.integers(1, 3, 2)
    for row, column in np.ndindex(rows, columns):
        thick, wide, tall = rng.uniform([0.06, 0.65, 0.5], [0.18, 0.95, 0.85]) * [1, width / columns, height / rows]
        place = depth / 2, width * ((column + 0.5) / columns - 0.5), height * (row + 0.05) / rows
        parts.append(superellipsoid(thick, wide, tall, squareness).translate(*place))
    if rng.random() < 0.55:
        pouch = superellipsoid(depth * 0.7, rng.uniform(0.08, 0.18), height * rng.uniform(0.3, 0.7), squareness)
        parts += [pouch.translate(y=side * width / 2, z=height * 0.08) for side in (1, -1)]
    if rng.random() < 0.4:
        flap = superellipsoid(depth + 0.05, width * 1.03, height * rng.uniform(0.15, 0.4), 4)
        parts.append(flap.translate(x=0.02, z=height * 1.02 - flap.size[2]))
    return merge(parts)


def _lofted(rng: Generator, depth: float, width: float, height: float) -> Mesh:
    """Returns a skin over random cross-sections: a drawstring sack, a roll-top or a trekking pack, with gear on it."""
    up = np.array([0, 0, 0.08, 0.25, 0.45, 0.65, 0.82, 0.94, 1, 1])
    tops = {(0.3, 0.3): 1.0, (0.15, 0.95): 1, (0.8, 0.8): 2, (0.4, 0.6): 2}  # the shares of the depth and the width
    waists = np.vstack([rng.uniform(0.75, 1.1, (3, 2)), weighted_choice(rng, tops)])
    girths = np.column_stack([np.interp(up, [0, 0.35, 0.75, 1], axis) for axis in waists.T])
    girths *= np.array([0, 0.75, 1, 1, 1, 1, 1, 0.95, 0.7, 0])[:, None] * [depth / 2, width / 2]
    around = np.linspace(0, 2 * np.pi, 17)
    ring = np.column_stack([np.cos(around), np.sin(around)])
    ring /= np.linalg.norm(ring, ord=rng.uniform(2, 5), axis=1, keepdims=True)
    parts = [grid_mesh(np.dstack([girths[:, None] * ring, np.outer(up * height, np.ones(len(ring)))]))]
    if rng.random() < 0.35:
        radius, half = rng.uniform(0.045, 0.085), width * rng.uniform(0.5, 0.7)
        x, z = (0, height) if rng.random() < 0.6 else (depth / 2 + radius / 2, radius)
        parts.append(rod([x, -half, z], [x, half, z], radius))
    for _ in range(rng.integers(4)):
        angle = rng.uniform(-1.8, 1.8)
        thick, wide, tall = rng.uniform([0.07, 0.08, 0.1], [0.14, 0.22, 0.28])
        lump = superellipsoid(thick, wide, tall, 3)
        place = depth / 2 * np.cos(angle), width / 2 * np.sin(angle), height * rng.uniform(0.03, 0.5)
        parts.append(lump.rotate(yaw=angle).translate(*place))
    return merge(parts)


def _faceted(rng: Generator, depth: float, width: float, height: float) -> Mesh:
    """Returns a few flat-faced compartments, each smaller than the one behind it."""
    parts, size, x = [], np.array([depth, width, height]), 0.0
    for _ in range(rng.integers(2, 4)):
        half = rng.normal(size=(24, 3))
        half /= np.linalg.norm(half, ord=4, axis=1, keepdims=True)
        parts.append(convex_hull(np.vstack([half, half * [1, -1, 1]]) * size * 0.55).on_floor().translate(x=x))
        x += size[0] * 0.4
        size = size * rng.uniform([0.4, 0.7, 0.5], [0.7, 0.95, 0.85])
    return merge(parts)


def _harness(rng: Generator, depth: float, width: float, height: float) -> list[Mesh]:
    """Returns any of shoulder straps, a handle and a hip belt."""
    parts = []
    if rng.random() < 0.85:
        for side in (1, -1):
            strap = tube(_arc(rng.triangular(0, 0.03, 0.18), height), 0.01).scale([1, rng.uniform(1.5, 3.5), 1])
            parts.append(strap.rotate(yaw=-side * rng.uniform(0, 0.6)).translate(-depth * 0.45, side * width * 0.24))
    if rng.random() < 0.6:
        parts.append(cuboid(0.015, 0.09, rng.uniform(0.04, 0.09)).translate(x=-depth * 0.3, z=height * 0.95))
    if rng.random() < 0.15:
        wing = cuboid(0.16, 0.025, 0.1).translate(x=-0.08)
        parts += [wing.rotate(yaw=-side * 0.6).translate(-depth * 0.4, side * width * 0.35, 0.02) for side in (1, -1)]
    return parts


def _arc(bulge_m: float, height: float) -> Array:
    along = np.linspace(0, np.pi, 5)
    return np.column_stack([-bulge_m * np.sin(along), 0 * along, height * (0.48 + 0.4 * np.cos(along))])
