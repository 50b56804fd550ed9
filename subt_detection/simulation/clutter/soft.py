"""This module makes soft, low things of about a body's size. Their long side is along x."""

import numpy as np
from numpy.random import Generator

from subt_detection.simulation.clutter.equipment import bucket, case, crate, oddment, timber
from subt_detection.simulation.clutter.nature import rock
from subt_detection.simulation.drapery import drape
from subt_detection.simulation.mesh import Mesh, merge, revolve, superellipsoid
from subt_detection.simulation.random_draws import log_uniform, weighted_choice


def mattress(rng: Generator) -> Mesh:
    """Returns a mattress, bare or with a pillow and a rumpled cover."""
    length, width, height = rng.uniform([1.5, 0.55, 0.06], [2.1, 1.6, 0.32])
    parts = [superellipsoid(length, width, height, rng.uniform(5, 16))]
    if rng.random() < 0.4:
        parts.append(cushion(rng).rotate(yaw=rng.normal(np.pi / 2, 0.3)).translate(x=length * 0.36, z=height * 0.9))
    if rng.random() < 0.4:
        parts.append(laundry(rng).translate(rng.normal(0, 0.3), rng.normal(0, 0.1), height * 0.9))
    return merge(parts)


def cushion(rng: Generator) -> Mesh:
    length, width, height = rng.uniform([0.4, 0.3, 0.08], [0.85, 0.6, 0.25])
    return superellipsoid(length, width, height, rng.uniform(2.2, 5)).crumple(rng, 0.015, 0.4)


def roll(rng: Generator) -> Mesh:
    """Returns a rolled rug, mat or duct, which sags and bends."""
    length, radius = rng.uniform(0.8, 2.8), rng.uniform(0.06, 0.22)
    tube = revolve([(radius, along) for along in np.linspace(0, length, 8)]).rotate(pitch=np.pi / 2)
    return tube.scale([1, rng.uniform(1, 1.4), rng.uniform(0.7, 1)]).crumple(rng, rng.uniform(0, 0.03), 2).on_floor()


def bag(rng: Generator) -> Mesh:
    """Returns a holdall, a sack or a bag of rubbish, which is longer than a backpack."""
    length, width, height = rng.uniform([0.7, 0.28, 0.15], [1.2, 0.6, 0.5])
    return (
        superellipsoid(length, width, height, rng.uniform(2, 5))
        .crumple(rng, rng.uniform(0.005, 0.035), 0.35)
        .on_floor()
    )


def luggage(rng: Generator) -> Mesh:
    """Returns things put down in a row, together as long as a person."""
    parts, x = [], 0.0
    for _ in range(rng.integers(2, 5)):
        generator = weighted_choice(rng, {bag: 3, bucket: 1, cushion: 1, case: 1, oddment: 1, rock: 1})
        thing = generator(rng).rotate(pitch=np.pi / 2 * (generator is case)).rotate(yaw=rng.normal(0, 0.7))
        thing = thing.scale(min(0.8 / thing.size.max(), 1)).on_floor()
        parts.append(thing.translate(x + thing.size[0] / 2, rng.normal(0, 0.12)))
        x += thing.size[0] + rng.uniform(-0.1, 0.15)
    return merge(parts).on_floor()


def laundry(rng: Generator) -> Mesh:
    """Returns a blanket or clothes, dropped in a heap."""
    lumps = [
        superellipsoid(*rng.uniform([0.2, 0.1, 0.03], [0.7, 0.3, 0.2])).rotate(yaw=rng.uniform(0, 4)).translate(*place)
        for place in rng.normal(0, [log_uniform(rng, 0.1, 0.4), 0.15], (rng.integers(2, 7), 2))
    ]
    return drape(rng, merge(lumps), bridge_m=rng.uniform(0.05, 0.3), fall=rng.uniform(0.5, 2))


def tarpaulin(rng: Generator) -> Mesh:
    """Returns a tarpaulin over stores."""
    stores = weighted_choice(rng, {luggage: 2, crate: 1, timber: 1, roll: 1})(rng)
    stores = stores.scale([1, 1, min(0.6 / stores.size[2], 1)])
    return drape(rng, stores, bridge_m=rng.uniform(0.1, 0.5), fall=rng.uniform(0.8, 3))


SOFT = {mattress: 4.0, cushion: 0.7, roll: 2, bag: 2, luggage: 3, laundry: 1.5, tarpaulin: 1.2}
