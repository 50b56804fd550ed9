"""Backpacks and fire extinguishers of many shapes, upright, with their backs towards -x."""

from itertools import pairwise

import numpy as np
from numpy.random import Generator

from subt_detection.simulation.mesh import Mesh, cuboid, cylinder, merge, revolve, rod, superellipsoid
from subt_detection.simulation.random_draws import log_uniform, random_sign


def backpack(rng: Generator) -> Mesh:
    """From a school bag to a trekking pack: round or boxy, stuffed or slack."""
    height = rng.triangular(0.3, 0.46, 0.68)
    width = float(np.clip(height * rng.uniform(0.55, 0.95), 0.23, 0.45))
    depth = rng.triangular(0.1, 0.18, 0.33)
    sack = superellipsoid(depth, width, height, log_uniform(rng, 2.4, 8))
    x, y, z = sack.vertices.T
    up = z / height
    taper = up ** rng.uniform(1.2, 4)
    x = (x + depth / 2) * (1 - rng.uniform(0, 0.6) * taper) - depth / 2  # the back stays flat
    slump = max(rng.normal(0, 0.04), 0) * up**2
    parts = [Mesh(np.column_stack([x + slump, y * (1 - rng.uniform(0, 0.4) * taper), z]), sack.faces)]
    if rng.random() < 0.75:
        thick, wide, tall = rng.uniform([0.06, 0.6, 0.3], [0.18, 0.92, 0.75]) * [1, width, height]
        pocket = superellipsoid(thick, wide, tall, log_uniform(rng, 2.5, 7))
        parts.append(pocket.translate(x=depth * 0.42, z=height * rng.uniform(0.02, 0.12)))
    if rng.random() < 0.35:
        pocket = superellipsoid(depth * 0.6, rng.uniform(0.06, 0.12), height * rng.uniform(0.3, 0.55), 3)
        parts += [pocket.translate(y=side * width * 0.47, z=height * 0.07) for side in (1, -1)]
    if rng.random() < 0.2:
        parts.append(superellipsoid(depth, width * rng.uniform(0.8, 1.1), height * 0.25, 3).translate(z=height * 0.8))
    if rng.random() < 0.85:
        parts += [_strap(rng, height).translate(-depth * 0.45, side * width * 0.24) for side in (1, -1)]
    if rng.random() < 0.6:
        parts.append(cuboid(0.015, 0.08, 0.06).translate(x=-depth * 0.3, z=height * 0.95))
    return merge(parts).crumple(rng, rng.uniform(0.002, 0.016), 0.3).on_floor()


def fire_extinguisher(rng: Generator) -> Mesh:
    """From a 2 kg to a 12 kg bottle, with its valve and lever, and a hose or a horn."""
    radius = rng.triangular(0.048, 0.075, 0.105)
    height = float(np.clip(radius * rng.uniform(4.4, 7.6), 0.28, 0.64))
    dome, neck = radius * rng.uniform(0.5, 1.2), rng.uniform(0.05, 0.11)
    shoulder = [(radius * np.cos(angle), height - dome * (1 - np.sin(angle))) for angle in (0, 0.5, 0.9, 1.3)]
    top, grip = height + neck, rng.uniform(0.07, 0.14)
    head = [
        cylinder(rng.uniform(0.015, 0.028), neck + 0.01).translate(z=height - 0.01),
        rod([0, -0.03, top - 0.015], [0, grip, top + rng.uniform(0, 0.04)], rng.uniform(0.008, 0.015)),
        rod([0, 0, top - 0.04], [0, grip, top - rng.uniform(0.03, 0.07)], rng.uniform(0.008, 0.014)),
    ]
    if rng.random() < 0.8:
        out, tip_z = -radius - rng.uniform(0.015, 0.06), height * rng.uniform(0.1, 0.5)
        route = [[0, 0, top - 0.04], [0, out * 0.7, top - 0.05], [0, out, height - dome], [0, -radius - 0.02, tip_z]]
        head += [rod(start, end, 0.011) for start, end in pairwise(route)]
        if rng.random() < 0.35:
            head.append(
                revolve([(rng.uniform(0.025, 0.06), 0), (0.014, height * 0.45)]).translate(0, out - 0.01, tip_z)
            )
    yaw = random_sign(rng) * np.pi / 2 + np.pi / 2 + rng.normal(0, 0.4)
    return merge(
        [revolve([(radius * rng.uniform(0.9, 1.08), 0), (radius, 0.04), *shoulder]), merge(head).rotate(yaw=yaw)]
    )


def _strap(rng: Generator, height: float) -> Mesh:
    along = np.linspace(0, np.pi, 5)
    route = np.column_stack(
        [-rng.triangular(0, 0.02, 0.12) * np.sin(along), 0 * along, height * (0.48 + 0.4 * np.cos(along))]
    )
    return merge(rod(start, end, 0.01) for start, end in pairwise(route)).scale([1, rng.uniform(1.5, 3.5), 1])
