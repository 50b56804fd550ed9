"""This module makes small things on the floor, whose ring or two of points look much like a lying artifact."""

import numpy as np
from numpy.random import Generator

from subt_detection.simulation.clutter.equipment import contraption, oddment
from subt_detection.simulation.mesh import Mesh, cuboid, cylinder, merge, revolve, rod, superellipsoid, wheel
from subt_detection.simulation.random_draws import log_uniform, weighted_choice


def dome(rng: Generator) -> Mesh:
    """Returns a helmet, a bowl, a ball or a lamp."""
    length = rng.uniform(0.18, 0.34)
    shell = superellipsoid(length, length * rng.uniform(0.75, 1), length * rng.uniform(0.55, 1), rng.uniform(2, 2.6))
    brim = cylinder(length * 0.55, 0.015).translate(x=0.02, z=shell.size[2] * 0.2)
    return merge([shell, *([brim] if rng.random() < 0.5 else [])]).rotate(*rng.normal(0, 0.3, 2)).on_floor()


def tool(rng: Generator) -> Mesh:
    """Returns a head on a handle: a power tool, a torch, a hammer or a shovel."""
    reach, thickness = log_uniform(rng, 0.12, 0.9), rng.uniform(0.015, 0.03)
    length, width, height = rng.uniform([0.12, 0.04, 0.05], [0.32, 0.1, 0.12])
    head = superellipsoid(length, width, height, 3).translate(x=rng.uniform(0, 0.06), z=reach)
    foot = cuboid(*rng.uniform([0.04, 0.04, 0.03], [0.14, 0.1, 0.08]))
    whole = merge([foot, rod([0, 0, 0], [0, 0, reach], thickness), head])
    return whole if reach < 0.25 and rng.random() < 0.6 else whole.rotate(roll=np.pi / 2).on_floor()


def coil(rng: Generator) -> Mesh:
    """Returns a coil of rope, hose or cable."""
    radius, thickness = log_uniform(rng, 0.1, 0.45), log_uniform(rng, 0.02, 0.07)
    loop = wheel(radius, thickness).rotate(roll=np.pi / 2).on_floor().scale([1, rng.uniform(0.4, 1), 1])
    loops = [
        loop.scale(rng.uniform(0.7, 1))
        .rotate(*rng.normal(0, 0.12, 3))
        .translate(*rng.normal(0, 0.025, 2))
        .translate(z=z)
        for z in np.linspace(0, rng.uniform(0.02, 0.22), rng.integers(3, 9))
    ]
    return merge(loops).on_floor()


def bottle(rng: Generator) -> Mesh:
    """Returns a bottle, a can or a flask that is shorter than any extinguisher."""
    radius, height = rng.uniform([0.03, 0.1], [0.1, 0.25])
    whole = revolve([(radius, 0), (radius, height * 0.75), (radius * rng.uniform(0.3, 1), height)])
    return whole.rotate(pitch=np.pi / 2 * (rng.random() < 0.3)).on_floor()


def block(rng: Generator) -> Mesh:
    """Returns a brick, a battery, a boot or an offcut."""
    length, width, height = rng.uniform([0.15, 0.08, 0.05], [0.6, 0.3, 0.22])
    return cuboid(length, width, height) if rng.random() < 0.7 else superellipsoid(length, width / 2, height, 4)


def gadget(rng: Generator) -> Mesh:
    whole = contraption(rng)
    return whole.scale(rng.uniform(0.15, 0.4) / whole.size.max())


def scatter(rng: Generator) -> Mesh:
    """Returns several small things, side by side."""
    generators = {dome: 1, tool: 1, bottle: 1, block: 2, gadget: 1}
    things = [weighted_choice(rng, generators)(rng).rotate(yaw=rng.uniform(0, 7)) for _ in range(rng.integers(2, 6))]
    return merge(thing.translate(*rng.normal(0, 0.22, 2)) for thing in things)


LITTER = {dome: 2.0, tool: 2, coil: 2, bottle: 1, block: 2, gadget: 2, oddment: 1, scatter: 1.5}
