"""This module makes fire extinguishers by several unrelated generators. They are upright, with their backs at -x."""

import numpy as np
from numpy.random import Generator

from subt_detection.simulation.mesh import Mesh, cuboid, cylinder, merge, revolve, rod, superellipsoid, tube, wheel
from subt_detection.simulation.random_draws import random_sign, weighted_choice


def fire_extinguisher(rng: Generator, *, held_out: bool = False) -> Mesh:
    """Returns anything from a 1 kg to a 12 kg bottle. `held_out` takes the generator that is kept for validation."""
    generator = _faceted if held_out else weighted_choice(rng, {_domed: 5, _slim: 2.5, _horned: 1.5, _cartridge: 1.5})
    yaw = random_sign(rng) * np.pi / 2 + np.pi / 2 + rng.normal(0, 0.5)
    return generator(rng).rotate(yaw=yaw).warp(rng, rng.uniform(0, 0.1))


def _domed(rng: Generator) -> Mesh:
    """Returns the common stored-pressure bottle, mostly with a hose."""
    radius = rng.triangular(0.048, 0.075, 0.11)
    height = float(np.clip(radius * rng.uniform(4, 7.6), 0.28, 0.66))
    dome = radius * rng.uniform(0.4, 1.3)
    shoulder = [(radius * np.cos(angle), height - dome * (1 - np.sin(angle))) for angle in (0, 0.5, 0.9, 1.3)]
    body = revolve([(radius * rng.uniform(0.9, 1.12), 0), (radius, 0.04), *shoulder])
    hose = [_hose(rng, radius, height)] if rng.random() < 0.8 else []
    return merge([body, _valve(rng, 1).translate(z=height), *hose])


def _slim(rng: Generator) -> Mesh:
    """Returns a car's or a kitchen's bottle, with a short nozzle, and perhaps its bracket."""
    radius, height = rng.uniform([0.036, 0.24], [0.058, 0.42])
    shoulder = radius * rng.uniform(0.5, 2)
    body = revolve([(radius, 0), (radius, height - shoulder), (radius * 0.75, height - shoulder / 3), (0.015, height)])
    nozzle = rod([0, 0, height + 0.03], [0, -rng.uniform(0.03, 0.09), height + rng.uniform(-0.03, 0.04)], 0.011)
    bracket = [cuboid(0.01, 0.04, height).translate(x=-radius)] if rng.random() < 0.25 else []
    return merge([body, _valve(rng, rng.uniform(0.65, 1)).translate(z=height), nozzle, *bracket])


def _horned(rng: Generator) -> Mesh:
    """Returns a round-topped bottle of carbon dioxide, with its wide horn."""
    radius, height = rng.uniform([0.052, 0.34], [0.09, 0.72])
    body = merge(
        [cylinder(radius, height - radius), superellipsoid(*[2 * radius] * 3).translate(z=height - 2 * radius)]
    )
    length = height * rng.uniform(0.35, 0.65)
    horn = revolve([(rng.uniform(0.03, 0.06), -length), (0.014, 0)]).rotate(roll=-max(rng.uniform(-0.5, 0.8), 0.05))
    joint = [0, -radius - rng.uniform(0.02, 0.05), height * rng.uniform(0.7, 1.05)]
    pipe = tube([[0, 0, height + 0.04], [0, joint[1], height + 0.03], joint], 0.011)
    return merge([body, _valve(rng, 1.1).translate(z=height), pipe, horn.translate(*joint)])


def _cartridge(rng: Generator) -> Mesh:
    """Returns a stout, flat-topped industrial bottle on a foot ring, with a carrying handle."""
    radius, height = rng.uniform([0.075, 0.32], [0.115, 0.58])
    shell = revolve([(radius * 0.8, 0.01), (radius, 0.05), (radius, height - 0.04), (radius * 0.5, height)])
    parts = [shell, cylinder(radius * rng.uniform(1, 1.25), rng.uniform(0.02, 0.09)), _hose(rng, radius, height)]
    parts.append(cylinder(rng.uniform(0.03, 0.05), rng.uniform(0.03, 0.09)).translate(z=height))
    parts.append(wheel(rng.uniform(0.05, 0.08), 0.02).rotate(yaw=np.pi / 2).translate(y=0.03, z=height))
    if rng.random() < 0.5:
        parts.append(cylinder(0.028, height * 0.55).translate(y=radius + 0.025, z=height * 0.35))
    return merge(parts)


def _faceted(rng: Generator) -> Mesh:
    """Returns a many-sided bottle with a conical shoulder and a blocky head."""
    radius = rng.uniform(0.042, 0.1)
    height = float(np.clip(radius * rng.uniform(4.5, 8), 0.27, 0.65))
    body = revolve([(radius, 0), (radius, height * rng.uniform(0.75, 0.92)), (0.02, height)], int(rng.integers(6, 10)))
    head = cuboid(*rng.uniform([0.03, 0.04, 0.05], [0.05, 0.08, 0.1])).translate(z=height - 0.01)
    lever = cuboid(0.025, 0.15, 0.015).rotate(roll=0.3).translate(y=0.04, z=height + head.size[2])
    spout = rod([0, -0.02, height + 0.04], [0, -radius - 0.04, height * rng.uniform(0.5, 1)], 0.016)
    return merge([body, head, lever, spout])


def _valve(rng: Generator, scale: float) -> Mesh:
    """Returns a neck with two levers towards +y, and perhaps a gauge."""
    top, grip = rng.uniform([0.05, 0.07], [0.12, 0.15])
    parts = [
        cylinder(rng.uniform(0.015, 0.03), top + 0.01).translate(z=-0.01),
        rod([0, -0.03, top - 0.015], [0, grip, top + rng.uniform(0, 0.06)], rng.uniform(0.008, 0.016)),
        rod([0, 0, top - 0.04], [0, grip, top - rng.uniform(0.03, 0.07)], rng.uniform(0.008, 0.015)),
    ]
    gauge = [rod([0, 0, top / 2], [0.04, 0, top / 2], 0.02)] if rng.random() < 0.4 else []
    return merge([*parts, *gauge]).scale(scale)


def _hose(rng: Generator, radius: float, height: float) -> Mesh:
    """Returns a hose that hangs down the -y side, some with a nozzle."""
    out, tip_z = -radius - rng.uniform(0.015, 0.1), height * rng.uniform(0.08, 0.55)
    route = [[0, 0, height + 0.04], [0, out * 0.7, height + 0.03], [0, out, height * 0.82], [0, -radius - 0.02, tip_z]]
    nozzle = revolve([(rng.uniform(0.018, 0.045), 0), (0.014, height * 0.3)]).translate(*route[-1])
    return merge([tube(route, rng.uniform(0.008, 0.016)), *([nozzle] if rng.random() < 0.4 else [])])
