"""This module makes what stands in streets, yards and car parks."""

import numpy as np
from numpy.random import Generator

from subt_detection.simulation.mesh import Mesh, cuboid, cylinder, merge, revolve, rod, superellipsoid, wheel
from subt_detection.simulation.people import standing
from subt_detection.simulation.random_draws import log_uniform


def car(rng: Generator) -> Mesh:
    length, width, height, clearance = rng.uniform([3.4, 1.6, 0.55, 0.16], [4.9, 1.9, 0.9, 0.35])
    body = superellipsoid(length, width, height, rng.uniform(4, 9)).translate(z=clearance)
    cabin = superellipsoid(length * 0.6, width * 0.9, 1.1, 3.5).translate(x=-0.2, z=clearance + height - 0.55)
    tyre = superellipsoid(0.64, 0.22, 0.64, 2.3)
    tyres = [tyre.translate(x * length, y * (width - 0.2)) for x in (0.31, -0.31) for y in (0.5, -0.5)]
    return merge([body, *tyres, *([cabin] if rng.random() < 0.7 else [])])  # glass returns little


def bicycle(rng: Generator) -> Mesh:
    """Returns a bicycle, or a scooter with fat wheels and a body."""
    scooter = rng.random() < 0.4
    tyre = wheel(0.25, 0.13) if scooter else wheel(0.34, 0.05)
    rear, crank, saddle, bar, front = [-0.53, 0, 0.3], [-0.1, 0, 0.28], [-0.25, 0, 0.88], [0.35, 0, 1], [0.53, 0, 0.3]
    tubes = [(rear, crank), (rear, saddle), (crank, saddle), (crank, bar), (saddle, bar), (bar, front)]
    parts = [rod(start, end, 0.02) for start, end in [*tubes, ([0.35, -0.3, 1], [0.35, 0.3, 1])]]
    parts += [
        tyre.translate(x=0.53),
        tyre.translate(x=-0.53),
        superellipsoid(0.26, 0.16, 0.07).translate(-0.25, 0, 0.88),
    ]
    if scooter:
        parts += [
            superellipsoid(0.9, 0.36, 0.5, 3).translate(-0.35, 0, 0.3),
            superellipsoid(0.25, 0.42, 0.7, 3).translate(0.42, 0, 0.3),
        ]
    return merge(parts).rotate(roll=1.45 if rng.random() < 0.1 else rng.normal(0, 0.1)).on_floor()


def post(rng: Generator) -> Mesh:
    """Returns a bollard, a pit prop, a column or a pole, some on a foot."""
    radius = log_uniform(rng, 0.025, 0.3)
    height = rng.uniform(0.75, 1.2) if rng.random() < 0.45 else rng.uniform(1.2, 4)
    shaft = revolve([(radius, 0), (radius, height)], sides=4 if rng.random() < 0.35 else 12)
    foot = revolve([(radius + rng.uniform(0.05, 0.2), 0), (radius + 0.03, rng.uniform(0.04, 0.5))])
    return merge([shaft, *([foot] if rng.random() < 0.4 else [])])


def bollard(rng: Generator) -> Mesh:
    """Returns a stump, a stub of pipe or a short post, which has an extinguisher's size but no neck."""
    radius, height = log_uniform(rng, 0.04, 0.16), rng.uniform(0.3, 1)
    cap = radius * rng.uniform(0.8, 1.4)
    return revolve([(radius, 0), (radius, height - 0.06), (cap, height - 0.05), (cap, height)], rng.choice([4, 12]))


def fence(rng: Generator) -> Mesh:
    width, height, thickness = rng.uniform(1, 5), rng.uniform(0.4, 1.4), log_uniform(rng, 0.01, 0.06)
    posts = [
        cylinder(thickness, height).translate(y=y)
        for y in np.arange(-width / 2, width / 2, log_uniform(rng, 0.12, 1.5))
    ]
    rails = [rod([0, -width / 2, z], [0, width / 2, z], 0.025) for z in np.linspace(height, 0.15, rng.integers(1, 4))]
    return merge([*posts, *rails])


def low_wall(rng: Generator) -> Mesh:
    """Returns a kerb, a wheel stop, a planter or a barrier."""
    depth, width, height = log_uniform(rng, 0.15, 0.9), log_uniform(rng, 0.7, 6), log_uniform(rng, 0.1, 1)
    return revolve([(0.707, 0), (0.707 * rng.uniform(0.85, 1), height)], sides=4).scale([depth, width, 1])


def stairs(rng: Generator) -> Mesh:
    width, rise, tread = rng.uniform([0.7, 0.14, 0.25], [2.5, 0.2, 0.35])
    steps = [cuboid(tread, width, rise * (i + 1)).translate(x=-i * tread) for i in range(rng.integers(2, 9))]
    return merge(steps).on_floor()


def litter_bin(rng: Generator) -> Mesh:
    radius, height = rng.uniform([0.18, 0.6], [0.45, 1.15])
    profile = [(radius * rng.uniform(0.75, 1), 0), (radius, height), (radius * 0.6, height + rng.uniform(0, 0.15))]
    return revolve(profile, sides=4 if rng.random() < 0.6 else 12)


def sign(rng: Generator) -> Mesh:
    """Returns a folding board."""
    board = cuboid(0.02, *rng.uniform([0.28, 0.55], [0.7, 1.1]))
    return merge(board.rotate(pitch=side * 0.22).translate(x=-side * board.size[2] * 0.22) for side in (1, -1))


STREET = {
    car: 2.0,
    bicycle: 1.5,
    post: 5,
    bollard: 1,
    fence: 2,
    low_wall: 3,
    stairs: 1,
    litter_bin: 2,
    sign: 1,
    standing: 2.5,
}
