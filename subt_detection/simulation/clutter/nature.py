"""This module makes stones and plants."""

import numpy as np
from numpy.random import Generator

from subt_detection.geometry.arrays import Array
from subt_detection.simulation.mesh import Mesh, convex_hull, cuboid, leaves, merge, revolve, rod, superellipsoid
from subt_detection.simulation.random_draws import log_uniform


def rock(rng: Generator, largest_m: float = 1.6) -> Mesh:
    size = log_uniform(rng, 0.12, largest_m) * rng.uniform([0.7, 0.55, 0.35], [1.3, 1, 0.9])
    if rng.random() < 0.3:
        stone = superellipsoid(size[0], size[1], size[2], rng.uniform(1.7, 3)).crumple(
            rng, size[0] * 0.07, size[0] * 0.7
        )
    else:
        corners = rng.normal(size=(rng.integers(8, 30), 3))
        corners *= size * 0.55 / np.linalg.norm(corners, axis=1, keepdims=True)
        stone = convex_hull(corners)
    return stone.on_floor().translate(z=-size[2] * rng.uniform(0.05, 0.4))


def rubble(rng: Generator) -> Mesh:
    reach = rng.uniform([0.25, 0.15], [0.8, 0.5])
    heap_m = rng.uniform(0.05, 0.6)
    parts = [superellipsoid(3 * reach[0], 3 * reach[1], 2 * heap_m, 1.6).crumple(rng, 0.05, 0.5).translate(z=-heap_m)]
    for x, y in rng.normal(0, 0.8, (rng.integers(4, 16), 2)).clip(-1.5, 1.5):
        slab = cuboid(*rng.uniform([0.2, 0.1, 0.04], [0.8, 0.5, 0.15])).rotate(*rng.normal(0, [0.4, 0.4, 2]))
        piece = slab if rng.random() < 0.25 else rock(rng, 0.6)
        parts.append(piece.translate(x * reach[0], y * reach[1], heap_m * max(0.9 - np.hypot(x, y) * 0.7, 0)))
    return merge(parts)


def mound(rng: Generator) -> Mesh:
    """Returns a heap of earth, snow or a tarpaulin over something."""
    length, height = log_uniform(rng, 0.6, 3), rng.uniform(0.15, 0.8)
    heap = superellipsoid(length, length * rng.uniform(0.4, 1), 2 * height, rng.uniform(1.3, 3))
    return heap.crumple(rng, rng.uniform(0.02, 0.08), 0.6).translate(z=-height)


def stalagmite(rng: Generator) -> Mesh:
    foot, height = rng.uniform(0.08, 0.45), log_uniform(rng, 0.25, 2.2)
    up = np.linspace(0, 1, 7)
    radii = foot * (1.05 - up) ** rng.uniform(0.6, 1.8) * rng.uniform(0.85, 1.15, 7)
    return revolve(np.column_stack([radii, up * height - 0.05])).crumple(rng, 0.02, 0.4)


def log(rng: Generator) -> Mesh:
    radius, length = rng.uniform(0.05, 0.22), rng.uniform(0.8, 3)
    parts = [rod([-length / 2, 0, radius], [length / 2, 0, radius * rng.uniform(0.8, 2)], radius)]
    for x in rng.uniform(-0.4, 0.4, rng.integers(4)) * length:
        parts.append(rod([x, 0, radius], [x + rng.normal(0, 0.3), rng.normal(0, 0.3), rng.uniform(0, 0.6)], radius / 3))
    return merge(parts)


def bush(rng: Generator) -> Mesh:
    width = log_uniform(rng, 0.3, 2)
    return _foliage(rng, width * rng.uniform([0.8, 0.7, 0.5], [1.4, 1, 1.3]), rng.uniform(1.6, 3))


def hedge(rng: Generator) -> Mesh:
    return _foliage(rng, rng.uniform([0.4, 1.2, 0.35], [1.1, 5, 1.5]), rng.uniform(3, 8))


def undergrowth(rng: Generator) -> Mesh:
    """Returns a bed of low plants, or a weedy verge."""
    size = np.array([log_uniform(rng, 0.5, 3), rng.uniform(1.2, 5), rng.uniform(0.3, 1.4)])
    return _foliage(rng, size, rng.uniform(2, 5)).crumple(rng, rng.uniform(0.02, 0.12), 1).translate(z=-size[2] * 0.45)


def grass(rng: Generator) -> Mesh:
    """Returns a patch of tufts."""
    tufts = rng.normal(0, log_uniform(rng, 0.05, 0.7), (rng.integers(1, 12), 3)) * [1, 1, 0]
    roots = np.repeat(tufts, 35, axis=0) + rng.normal(0, [0.05, 0.05, 0], (35 * len(tufts), 3))
    tips = roots + log_uniform(rng, 0.15, 0.9) * rng.normal([0, 0, 0.8], 0.2, roots.shape)
    corners = np.stack([roots, roots + rng.normal(0, 0.02, roots.shape), tips], axis=1)
    return Mesh(corners.reshape(-1, 3), np.arange(3 * len(roots)).reshape(-1, 3))


def potted_plant(rng: Generator) -> Mesh:
    radius = rng.uniform(0.1, 0.32)
    height, stem = radius * rng.uniform(1.2, 3), max(rng.uniform(-0.5, 0.7), 0)
    pot = revolve([(radius * rng.uniform(0.6, 1), 0), (radius, height)], sides=4 if rng.random() < 0.3 else 12)
    crown = _foliage(rng, radius * rng.uniform(1.6, 4.5) * np.array([1, 1, rng.uniform(0.7, 2)]), 2)
    return merge([pot, rod([0, 0, 0], [0, 0, height + stem + 0.1], 0.015), crown.translate(z=height + stem - 0.05)])


def tree(rng: Generator) -> Mesh:
    radius, height = log_uniform(rng, 0.03, 0.3), rng.uniform(1, 3.5)
    trunk = revolve([(radius * 1.5, -0.1), (radius, 0.25), (radius * 0.8, height + 0.5)])
    return merge([trunk, _foliage(rng, rng.uniform(0.8, 2, 3), 2).translate(z=height)]).rotate(*rng.normal(0, 0.06, 2))


def _foliage(rng: Generator, size: Array, squareness: float) -> Mesh:
    leaf_m = log_uniform(rng, 0.04, 0.13)
    area_m2 = size[0] * size[1] + size[2] * (size[0] + size[1])
    count = int(np.clip(area_m2 / leaf_m**2 * rng.uniform(1, 7), 40, 2200))
    outwards = rng.normal(size=(count, 3)) * size
    outwards /= size * np.linalg.norm(outwards / size, ord=squareness, axis=1, keepdims=True)
    parts = [leaves(rng, outwards * size / 2 * rng.uniform(0.6, 1, (count, 1)), leaf_m).translate(z=size[2] * 0.45)]
    if rng.random() < 0.7:
        core = size * rng.uniform(0.65, 1)
        parts.append(superellipsoid(core[0], core[1], core[2], squareness))
    return merge(parts).crumple(rng, rng.uniform(0.01, 0.08), 0.6)


STONES = {rock: 6.0, rubble: 3, mound: 1.5, stalagmite: 1, log: 0.6}
PLANTS = {bush: 4.0, hedge: 3, undergrowth: 3, grass: 2.5, potted_plant: 3, tree: 1.5}
