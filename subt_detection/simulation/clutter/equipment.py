"""This module makes what work leaves standing about, and what is fixed to walls. Backs are towards -x."""

import numpy as np
from numpy.random import Generator

from subt_detection.simulation.mesh import Mesh, cuboid, cylinder, merge, revolve, rod, superellipsoid, wheel
from subt_detection.simulation.random_draws import log_uniform, weighted_choice


def crate(rng: Generator) -> Mesh:
    return cuboid(*log_uniform(rng, 0.2, 1.1) * rng.uniform(0.55, 1.3, 3))


def stack(rng: Generator) -> Mesh:
    parts, top = [], 0.0
    for _ in range(rng.integers(2, 5)):
        box = cuboid(*rng.uniform([0.25, 0.25, 0.12], [0.65, 0.65, 0.45])).rotate(yaw=rng.normal(0, 0.3))
        if rng.random() < 0.6:
            parts.append(box.translate(rng.normal(0, 0.05), rng.normal(0, 0.05), top))
            top += box.size[2]
        else:
            parts.append(box.translate(rng.normal(0, 0.25), rng.normal(0, 0.5)))
    return merge(parts)


def case(rng: Generator) -> Mesh:
    """Returns a suitcase, a tool box, a jerry can or a computer: hard and flat-sided."""
    depth, width, height = rng.uniform([0.14, 0.32, 0.2], [0.36, 0.8, 0.8])
    shell = cuboid(depth, width, height) if rng.random() < 0.5 else superellipsoid(depth, width, height, 14)
    reach = height + (rng.uniform(0.25, 0.45) if rng.random() < 0.25 else 0.04)
    handle = [rod([0, y, height], [0, y, reach], 0.01) for y in (0.08, -0.08)]
    whole = merge([shell, *handle, rod([0, -0.08, reach], [0, 0.08, reach], 0.013)])
    return whole.rotate(pitch=np.pi / 2).on_floor() if rng.random() < 0.25 else whole


def bucket(rng: Generator) -> Mesh:
    """Returns a pail, a waste basket or a drum: wider for its height than an extinguisher."""
    radius = log_uniform(rng, 0.12, 0.32)
    height = radius * rng.uniform(1.5, 3.4)
    foot = radius * min(rng.uniform(0.7, 1.2), 1)
    hollow = [(radius - 0.01, height), (foot - 0.01, 0.03)] if rng.random() < 0.6 else []
    pail = revolve([(foot, 0), (radius, height), *hollow])
    return pail.rotate(pitch=np.pi / 2).on_floor() if rng.random() < 0.15 else pail


def gas_bottle(rng: Generator) -> Mesh:
    """Returns a tall welding bottle or a squat one of propane."""
    tall = rng.random() < 0.5
    radius, height = rng.uniform([0.09, 0.95], [0.14, 1.6]) if tall else rng.uniform([0.145, 0.35], [0.2, 0.8])
    return revolve(
        [(radius, 0), (radius, height - radius), (radius * 0.55, height - 0.03), (radius * 0.5, height + 0.1)]
    )


def cone(rng: Generator) -> Mesh:
    height = rng.uniform(0.3, 0.95)
    radius = height * rng.uniform(0.17, 0.26)
    whole = merge([cuboid(2.7 * radius, 2.7 * radius, 0.03), revolve([(radius, 0), (0.025, height)])])
    return whole.rotate(pitch=1.85).on_floor() if rng.random() < 0.12 else whole


def tripod(rng: Generator) -> Mesh:
    """Returns a tripod under a lamp, a camera or a board."""
    hub = rng.uniform(0.3, 1.4)
    reach, top, radius = (
        hub * rng.uniform(0.25, 0.6),
        hub + max(rng.uniform(-0.3, 0.8), 0.05),
        log_uniform(rng, 0.01, 0.05),
    )
    legs = [rod([reach * np.cos(a), reach * np.sin(a), 0], [0, 0, hub], radius) for a in (0, 2.09, 4.19)]
    board = cuboid(0.02, *rng.uniform(0.3, 0.9, 2)).rotate(*rng.normal(0, 0.2, 2))
    head = board if rng.random() < 0.25 else oddment(rng)
    return merge([*legs, rod([0, 0, hub * 0.7], [0, 0, top], radius * 1.3), head.translate(z=top)])


def oddment(rng: Generator) -> Mesh:
    """Returns something the size of a helmet, a hand tool or a bottle."""
    length, width, height = rng.uniform([0.08, 0.06, 0.06], [0.32, 0.26, 0.26])
    shapes = [cuboid(length, width, height), superellipsoid(length, width, height), cylinder(width / 3, height)]
    top = rod([-length / 2, 0, height], [length / 2, 0, height], 0.03)
    return merge([shapes[rng.integers(3)], *([top] if rng.random() < 0.3 else [])])


def timber(rng: Generator) -> Mesh:
    """Returns planks or pipes, heaped or leaning."""
    length, pitch = rng.uniform(0.9, 2.6), rng.uniform(1, 1.45) if rng.random() < 0.35 else 0
    radius = log_uniform(rng, 0.025, 0.2)
    pipe = rod([-length / 2, 0, radius], [length / 2, 0, radius], radius)
    piece = pipe if rng.random() < 0.5 else cuboid(length, rng.uniform(0.08, 0.5), rng.uniform(0.03, 0.2))
    pieces = [piece.rotate(0, pitch + rng.normal(0, 0.06), rng.normal(0, 0.2)) for _ in range(rng.integers(1, 5))]
    return merge(one.on_floor().translate(y=rng.normal(0, 0.2)) for one in pieces)


def pallet(rng: Generator) -> Mesh:
    parts = [cuboid(1.2, 0.1, 0.12).translate(y=y) for y in (-0.35, 0, 0.35)]
    parts += [cuboid(0.12, 0.8, 0.025).translate(x=x, z=0.12) for x in np.linspace(-0.54, 0.54, 6)]
    return merge([*parts, *([stack(rng).translate(z=0.14)] if rng.random() < 0.5 else [])])


def sandbags(rng: Generator) -> Mesh:
    columns, rows = rng.integers(2, 5), rng.integers(1, 5)
    depth, width, height = rng.uniform([0.3, 0.5, 0.12], [0.45, 0.7, 0.18])
    bag = superellipsoid(depth, width, height, 3.5)
    places = [(i + j % 2 / 2, j) for j in range(rows) for i in range(columns - j % 2)]
    return merge(bag.translate(rng.normal(0, 0.03), i * bag.size[1] * 0.9, j * 0.12) for i, j in places).on_floor()


def reel(rng: Generator) -> Mesh:
    """Returns a cable drum, a tyre or a coil of rope."""
    radius, height = rng.uniform(0.18, 0.55), rng.uniform(0.2, 0.55)
    waist = [(radius * 0.55, 0.03), (radius * 0.55, height - 0.03)]
    drum = revolve([(radius, 0), (radius, 0.03), *waist, (radius, height - 0.03), (radius, height)])
    whole = drum if rng.random() < 0.4 else wheel(radius, radius * rng.uniform(0.25, 0.6))
    return whole.rotate(roll=np.pi / 2 * rng.integers(2)).on_floor()


def ladder(rng: Generator) -> Mesh:
    top = np.array([-rng.uniform(0.2, 0.6), 0, rng.uniform(0.9, 2.6)])
    side = np.array([0, 0.22, 0])
    rungs = [rod(top * up - side, top * up + side, 0.018) for up in np.arange(0.28, top[2], 0.28) / top[2]]
    return merge([rod(side, top + side, 0.025), rod(-side, top - side, 0.025), *rungs]).on_floor()


def cart(rng: Generator) -> Mesh:
    """Returns a trolley, a generator, a mine car or another robot."""
    length = log_uniform(rng, 0.45, 1.7)
    width, height, radius = length * rng.uniform([0.5, 0.15, 0.08], [0.8, 0.7, 0.2])
    tyre = wheel(radius, radius * 0.8)
    parts = [tyre.translate(x * length, y * width) for x in (0.33, -0.33) for y in (0.5, -0.5)]
    parts += [cuboid(length, width, height).translate(z=radius), oddment(rng).translate(z=radius + height)]
    mast = rod([-length / 2, 0, radius], [-length * 0.6, 0, height + rng.uniform(0.2, 0.8)], 0.02)
    return merge([*parts, mast])


def appliance(rng: Generator) -> Mesh:
    """Returns a vacuum cleaner, a pump, a heater or a lamp: a hard body with parts that stick out."""
    length, width, height = rng.uniform([0.18, 0.18, 0.18], [0.55, 0.4, 0.6])
    parts = [cuboid(length, width, height) if rng.random() < 0.5 else cylinder(width / 2 + 0.04, height)]
    for _ in range(rng.integers(1, 5)):
        root = rng.uniform([-0.4, -0.4, 0.3], [0.4, 0.4, 1]) * [length, width, height]
        tip = root + rng.uniform([-0.3, -0.3, -0.05], [0.3, 0.3, 0.3])
        parts.append(rod(root, tip, log_uniform(rng, 0.01, 0.07)))
    if rng.random() < 0.4:
        parts += [wheel(0.09, 0.04).translate(-length / 3, side * width * 0.6) for side in (1, -1)]
    return merge(parts)


def contraption(rng: Generator) -> Mesh:
    """Returns a random assembly of solids, which stands for all that has no generator of its own."""
    scale = log_uniform(rng, 0.25, 1.1)
    parts = []
    for _ in range(rng.integers(2, 9)):
        a, b, c = scale * np.exp(rng.uniform(-2.2, 0.2, 3))
        solids = [
            cuboid(a, b, c),
            cuboid(a, 0.02, 2 * c),
            cylinder(a / 2, c),
            cylinder(0.02, 2 * c),
            superellipsoid(a, b, c),
        ]
        tilt = rng.normal(0, 0.7, 3) if rng.random() < 0.35 else np.pi / 2 * rng.integers(2, size=3)
        parts.append(solids[rng.integers(5)].rotate(*tilt).translate(*scale * rng.uniform(-0.4, 0.4, 3)))
    return merge(parts).on_floor()


def jumble(rng: Generator) -> Mesh:
    """Returns several things pushed together or thrown on each other, some under a cloth."""
    generators = {
        crate: 2,
        case: 1,
        bucket: 1,
        tripod: 1,
        oddment: 2,
        timber: 1,
        reel: 1,
        cart: 1,
        contraption: 3,
        cloth: 2,
    }
    parts = []
    for _ in range(rng.integers(2, 6)):
        thing = weighted_choice(rng, generators)(rng).scale(rng.uniform(0.5, 1))
        roll, pitch = rng.normal(0, 0.4 * rng.integers(2), 2)
        thing = thing.rotate(roll, pitch, rng.uniform(0, 7)).on_floor()
        parts.append(thing.translate(rng.normal(0, 0.2), rng.normal(0, 0.35), max(rng.normal(0, 0.15), 0)))
    return merge(parts)


def cloth(rng: Generator) -> Mesh:
    """Returns a coat or a grid_mesh, hanging in folds."""
    depth, width, height = rng.uniform([0.08, 0.4, 0.6], [0.3, 0.9, 1.2])
    return superellipsoid(depth, width, height, 4).crumple(rng, 0.04, 0.3)


def wall_box(rng: Generator) -> Mesh:
    """Returns a switch box, a radiator, a sign or a shelf, mostly with a conduit."""
    depth, width, height = log_uniform(rng, 0.03, 0.35), log_uniform(rng, 0.15, 1.2), log_uniform(rng, 0.12, 0.9)
    conduit = rod([-depth / 3, 0, height], [-depth / 3, 0, 2.5], rng.uniform(0.01, 0.04))
    return merge([cuboid(depth, width, height), *([conduit] if rng.random() < 0.5 else [])])


def downpipe(rng: Generator) -> Mesh:
    radius = log_uniform(rng, 0.025, 0.15)
    flange = cylinder(radius * 1.5, rng.uniform(0.04, 0.25)).translate(z=rng.uniform(0, 0.8))
    return merge([cylinder(radius, 3), flange])


def valve(rng: Generator) -> Mesh:
    radius, height = rng.uniform(0.03, 0.1), rng.uniform(0.3, 1)
    bend = [rod([0, 0, 0], [0, 0, height], radius), rod([0, -0.8, height], [0, 0.1, height], radius)]
    return merge([*bend, weighted_choice(rng, {oddment: 1, reel: 0.2})(rng).scale(0.8).translate(z=height)])


EQUIPMENT = {
    crate: 4.0, stack: 2, case: 2.5, bucket: 3, gas_bottle: 1, cone: 1.5, tripod: 2.5, oddment: 2, timber: 2,
    pallet: 0.7, sandbags: 0.5, reel: 1.2, ladder: 0.6, cart: 1.5, contraption: 5, jumble: 5, valve: 0.5,
    appliance: 1.5,
}  # fmt: skip
FIXTURES = {wall_box: 5.0, downpipe: 2, oddment: 1, valve: 0.7, contraption: 1, cloth: 0.5}
