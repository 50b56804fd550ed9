"""This module makes furniture, and people who need no rescue. Backs are towards -x."""

import numpy as np
from numpy.random import Generator

from subt_detection.simulation.clutter.equipment import case, cloth, contraption, crate, oddment
from subt_detection.simulation.clutter.soft import mattress
from subt_detection.simulation.drapery import drape
from subt_detection.simulation.mesh import Mesh, cuboid, cylinder, merge, rod, superellipsoid
from subt_detection.simulation.people import seated, standing
from subt_detection.simulation.random_draws import weighted_choice


def chair(rng: Generator) -> Mesh:
    """Returns a chair on four legs or on a swivel foot; without a back it is a stool."""
    width, seat, padding = rng.uniform([0.36, 0.38, 0.02], [0.56, 0.52, 0.12])
    parts = [superellipsoid(width, width, padding, 6).translate(z=seat - padding / 2)]
    if rng.random() < 0.5:
        parts += _legs(rng, width, width, seat)
    else:
        parts += [rod([0, 0, 0.1], [0.3 * np.cos(a), 0.3 * np.sin(a), 0.04], 0.022) for a in np.arange(5) * 1.257]
        parts.append(cylinder(0.03, seat))
    if rng.random() < 0.85:
        gap, height = rng.uniform([0, 0.2], [0.22, 0.6])
        back = superellipsoid(padding, width * rng.uniform(0.8, 1), height, rng.uniform(2.5, 8)).translate(z=gap)
        frame = [rod([0, y, 0], [0, y, gap + 0.05], 0.014) for y in (width / 3, -width / 3)]
        parts.append(merge([back, *frame]).rotate(pitch=-rng.uniform(0, 0.25)).translate(x=-width / 2, z=seat))
    if rng.random() < 0.15:
        parts.append(cloth(rng).scale([0.7, 0.7, 0.7]).translate(x=-width / 2, z=0.25))
    if rng.random() < 0.4:
        arm = merge([cuboid(0.3, 0.05, 0.03).translate(z=0.2), cuboid(0.04, 0.03, 0.2)])
        parts += [arm.translate(y=side * width * 0.55, z=seat) for side in (1, -1)]
    return merge(parts)


def table(rng: Generator) -> Mesh:
    """Returns a table with things on it, and often a chair drawn up."""
    depth, width, height = rng.uniform([0.45, 0.5, 0.4], [0.9, 2, 0.95])
    parts = [cuboid(depth, width, 0.035).translate(z=height), *_legs(rng, depth, width, height)]
    if rng.random() < 0.4:
        parts.append(cuboid(depth, rng.uniform(0.03, 0.45), height).translate(y=width * 0.35))
    for y in rng.uniform(-0.4, 0.4, rng.integers(5)) * width:
        screen = merge([cuboid(0.04, rng.uniform(0.35, 0.6), 0.33).translate(z=0.1), cylinder(0.04, 0.1)])
        item = (
            screen
            if rng.random() < 0.3
            else weighted_choice(rng, {oddment: 4, case: 1, contraption: 1})(rng).scale(0.8)
        )
        parts.append(item.rotate(yaw=rng.normal(0, 0.5)).translate(rng.normal(0, 0.1), y, height))
    if rng.random() < 0.5:
        parts.append(chair(rng).rotate(yaw=rng.normal(np.pi, 0.5)).translate(x=depth / 2 + rng.uniform(-0.1, 0.3)))
    return merge(parts)


def desk(rng: Generator, height: float = 0.73) -> Mesh:
    """Returns a table that is open beneath, some with a panel at the back."""
    depth, width = rng.uniform([0.45, 0.9], [0.9, 2.2])
    panel = [cuboid(0.02, width, 0.35).translate(x=-depth / 2, z=height - 0.35)] if rng.random() < 0.3 else []
    things = [oddment(rng).translate(y=y * width, z=height) for y in rng.uniform(-0.4, 0.4, rng.integers(3))]
    return merge([cuboid(depth, width, 0.03).translate(z=height), *_legs(rng, depth, width, height), *panel, *things])


def workplace(rng: Generator) -> Mesh:
    """Returns a desk with a chair drawn up, on which someone may sit."""
    seat = person_on_chair(rng) if rng.random() < 0.4 else chair(rng)
    return merge([desk(rng), seat.rotate(yaw=rng.normal(np.pi, 0.6)).translate(x=rng.uniform(0.35, 0.8))])


def draped_chair(rng: Generator) -> Mesh:
    """Returns a chair or a stool under coats or a dust sheet, which is about as large as someone who crouches."""
    seat = chair(rng).scale(rng.uniform(0.7, 1))
    return merge([seat, drape(rng, seat, bridge_m=rng.uniform(0.05, 0.3), fall=rng.uniform(2, 8))])


def bench(rng: Generator) -> Mesh:
    depth, width, height = rng.uniform([0.3, 1, 0.35], [0.55, 2.2, 0.5])
    back = [cuboid(0.04, width, 0.25).translate(x=-depth / 2, z=height + 0.15)] if rng.random() < 0.5 else []
    ends = [cuboid(depth, rng.uniform(0.04, 0.25), height).translate(y=y * width) for y in (0.4, -0.4)]
    return merge([cuboid(depth, width, 0.06).translate(z=height), *ends, *back])


def sofa(rng: Generator) -> Mesh:
    """Returns a sofa, an armchair or a bare divan."""
    depth, width, seat, squareness = rng.uniform([0.6, 0.6, 0.2, 4], [0.95, 2.1, 0.48, 12])
    parts = [superellipsoid(depth, width, seat, squareness)]
    if rng.random() < 0.8:
        parts.append(superellipsoid(0.24, width, seat + rng.uniform(0.25, 0.55), squareness).translate(x=-depth * 0.4))
        parts += [superellipsoid(depth, 0.17, seat + 0.18, squareness).translate(y=y * width) for y in (0.5, -0.5)]
    return merge(parts)


def shelves(rng: Generator) -> Mesh:
    depth, width, height = rng.uniform([0.3, 0.6, 0.8], [0.6, 2, 2.2])
    parts = _legs(rng, depth, width, height)
    for z in np.arange(0.1, height, rng.uniform(0.35, 0.6)):
        parts.append(cuboid(depth, width, 0.03).translate(z=z))
        for y in rng.uniform(-0.4, 0.4, rng.integers(4)) * width:
            parts.append(weighted_choice(rng, {oddment: 2, crate: 1})(rng).scale(0.7).translate(y=y, z=z))
    return merge(parts)


def cabinet(rng: Generator) -> Mesh:
    return cuboid(*rng.uniform([0.3, 0.35, 0.55], [0.8, 1.6, 2]))


def partition(rng: Generator) -> Mesh:
    """Returns a door, a board or a screen, on the floor or on feet."""
    width, height, lift = rng.uniform(0.4, 1.8), rng.uniform(0.5, 1.8), max(rng.uniform(-0.7, 0.8), 0)
    feet = [cuboid(0.4, 0.04, 0.04).translate(y=y * width) for y in (0.45, -0.45)]
    posts = [cylinder(0.018, lift + 0.1).translate(y=y * width) for y in (0.45, -0.45)]
    return merge([cuboid(0.04, width, height).translate(z=lift), *feet, *posts])


def person_on_chair(rng: Generator) -> Mesh:
    return merge([chair(rng), seated(rng).translate(x=0.17)])


def person_on_sofa(rng: Generator) -> Mesh:
    return merge([sofa(rng), seated(rng).translate(x=0.25)])


def fallen_chair(rng: Generator) -> Mesh:
    return chair(rng).rotate(yaw=np.pi / 2 * rng.integers(4)).rotate(roll=np.pi / 2).on_floor()


def bed(rng: Generator) -> Mesh:
    depth, width, height = rng.uniform([0.8, 1.9, 0.15], [1.7, 2.1, 0.4])
    head = cuboid(depth, 0.05, height + rng.uniform(0.2, 0.7)).translate(y=width / 2)
    bedding = mattress(rng).rotate(yaw=np.pi / 2).on_floor()
    bedding = bedding.scale([depth / bedding.size[0], width / bedding.size[1], 1]).translate(z=height)
    return merge([head, bedding, *_legs(rng, depth, width, height)])


def _legs(rng: Generator, depth: float, width: float, height: float) -> list[Mesh]:
    thickness = rng.uniform(0.02, 0.06)
    leg = cuboid(thickness, thickness, height)
    return [leg.translate(x * depth, y * width) for x in (0.45, -0.45) for y in (0.45, -0.45)]


FURNITURE = {
    chair: 6.0, table: 3.5, bench: 1.2, sofa: 1.5, shelves: 1.2, cabinet: 1.5, partition: 1.5,
    standing: 3, person_on_chair: 1, person_on_sofa: 0.3, fallen_chair: 0.5, bed: 0.8,
}  # fmt: skip
OFFICE = {workplace: 5.0, desk: 2, chair: 4, draped_chair: 2.5, person_on_chair: 2.5, standing: 3, cabinet: 1}
