"""This module makes empty worlds. Each is open along the x axis, has its floor near z = 0, and ends at `reach_m`."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from subt_detection.geometry.arrays import Array
from subt_detection.simulation.clutter import furniture, nature
from subt_detection.simulation.mesh import Mesh, cuboid, cylinder, grid_mesh, merge, rod
from subt_detection.simulation.random_draws import log_uniform, random_sign

SURROUNDINGS_M = 10.0  # how far a world reaches beyond the ends of the track
_HALF_WIDTH_M = 11.0
_INDOORS = {
    "furniture": 7,
    "equipment": 5,
    "litter": 1.5,
    "fixtures": 1.5,
    "plants": 1.2,
    "street": 1,
    "stones": 0.4,
    "soft": 0.8,
}


@dataclass(frozen=True)
class World:
    """A World is a place with nothing loose in it."""

    mesh: Mesh
    clutter: dict[str, float]  # how common each family is here


def tunnel(rng: Generator, reach_m: float) -> World:
    """Returns a mine's drift, with any of ribs, rails and pipes."""
    half_width, height = rng.uniform(1.4, 3.4), rng.uniform(2.2, 4.2)
    squareness, roughness_m, centre = (
        rng.uniform(2, 7),
        log_uniform(rng, 0.01, 0.16),
        rng.uniform(-0.4, 0.4) * half_width,
    )
    centre = float(np.clip(centre, 1.3 - half_width, half_width - 1.3))
    arch = _arch(np.linspace(-0.25, np.pi + 0.25, 13), squareness) * [0, half_width, height]
    fittings = [_vault(rng, reach_m, (half_width, height), squareness, roughness_m)]
    if rng.random() < 0.5:
        thickness = rng.uniform(0.04, 0.15)
        rib = merge(rod(arch[i] * 0.96, arch[i + 1] * 0.96, thickness) for i in range(12))
        fittings += [rib.translate(x=x) for x in np.arange(-reach_m, reach_m, rng.uniform(0.9, 4))]
    if rng.random() < 0.4:
        gauge = rng.uniform(0.6, 1.4)
        fittings += [cuboid(2 * reach_m, 0.06, 0.15).translate(y=side * gauge / 2) for side in (1, -1)]
        sleeper = cuboid(0.18, gauge + 0.4, rng.uniform(0.03, 0.09))
        fittings += [sleeper.translate(x=x) for x in np.arange(-reach_m, reach_m, rng.uniform(0.6, 1.1))]
    for _ in range(rng.integers(4)):
        y, z = random_sign(rng) * half_width * rng.uniform(0.82, 0.95), rng.uniform(0.1, 1.8)
        fittings.append(rod([-reach_m, y, z], [reach_m, y, z], log_uniform(rng, 0.02, 0.22)))
    floor = _terrain(rng, reach_m, log_uniform(rng, 0.003, 0.05))
    return World(
        merge([floor, merge(fittings).translate(y=centre)]),
        {"stones": 4, "equipment": 5, "litter": 2, "fixtures": 1.3, "street": 0.6, "furniture": 0.6},
    )


def cave(rng: Generator, reach_m: float) -> World:
    vault = _vault(
        rng, reach_m, (rng.uniform(2.2, 7), rng.uniform(2.5, 6)), rng.uniform(1.4, 3), rng.uniform(0.15, 0.5)
    )
    floor = _terrain(rng, reach_m, log_uniform(rng, 0.03, 0.2))
    return World(merge([floor, vault]), {"stones": 8, "equipment": 2, "litter": 1.5})


def corridor(rng: Generator, reach_m: float) -> World:
    shell = _building(rng, reach_m, rng.uniform(1.1, 2.4, 2), rng.uniform(2.3, 3.5))
    return World(shell, _INDOORS | {"furniture": 3, "fixtures": 3})


def room(rng: Generator, reach_m: float) -> World:
    shell = _building(rng, reach_m - rng.uniform(0, 6), rng.uniform(1.6, 8, 2), rng.uniform(2.4, 5))
    return World(shell, _INDOORS)


def car_park(rng: Generator, reach_m: float) -> World:
    height, bay, thickness = rng.uniform([2.3, 3.5, 0.3], [4, 7, 0.8])
    pillar = cuboid(thickness, thickness, height) if rng.random() < 0.6 else cylinder(thickness / 2, height)
    rows = rng.uniform(1.5, bay - 1.5) + bay * np.arange(-2, 2)
    pillars = [pillar.translate(x, y) for x in np.arange(-reach_m, reach_m, bay) for y in rows]
    shell = _building(rng, reach_m, rng.uniform(3, _HALF_WIDTH_M, 2), height)
    return World(merge([shell, *pillars]), _INDOORS | {"street": 5, "furniture": 1.5})


def open_ground(rng: Generator, reach_m: float) -> World:
    """Returns a road or a field, often with a kerb, a bank or a house front beside it."""
    parts = [_terrain(rng, reach_m, log_uniform(rng, 0.002, 0.15))]
    for side in (1, -1):
        if rng.random() < 0.5:
            parts.append(
                cuboid(2 * reach_m, 8, 1).translate(y=side * rng.uniform(5.5, 10), z=rng.uniform(-0.92, -0.75))
            )
        if rng.random() < 0.4:
            parts.append(
                _wall(rng, reach_m, 5).rotate(yaw=(1 - side) * np.pi / 2).translate(y=side * rng.uniform(3, 9))
            )
    return World(merge(parts), {"plants": 6, "street": 5, "stones": 2, "equipment": 2.5, "furniture": 1, "litter": 1})


def flat(rng: Generator, reach_m: float) -> World:
    """Returns the small, low rooms of a home or an office, with the track through their doorways."""
    length_m, height = reach_m - SURROUNDINGS_M + rng.uniform(1.2, 4.5), rng.uniform(2.2, 3)
    parts = [_building(rng, length_m, rng.uniform(1.1, 3.6, 2), height)]
    for x in rng.uniform(-length_m, length_m, rng.integers(3)):
        for side in (1, -1):
            parts.append(cuboid(0.12, 8, height).translate(x, side * (4 + rng.uniform(0.5, 1.6))))
    return World(merge(parts), _INDOORS | {"furniture": 12, "soft": 3, "street": 0.2, "stones": 0})


def office(rng: Generator, reach_m: float) -> World:
    """Returns a room that is crowded with desks, chairs and people at work."""
    length_m = reach_m - SURROUNDINGS_M + rng.uniform(2.5, 7)
    shell = _building(rng, length_m, rng.uniform(2, 6, 2), rng.uniform(2.6, 3.5))
    return World(shell, {"office": 14, "furniture": 2, "equipment": 2, "litter": 1, "fixtures": 1, "plants": 0.5})


def ruin(rng: Generator, reach_m: float) -> World:
    """Returns a collapsed building: broken walls, fallen slabs and beams, and debris on the floor."""
    parts = [_terrain(rng, reach_m, log_uniform(rng, 0.003, 0.08))]
    for side in (1, -1):
        wall = _wall(rng, reach_m, rng.uniform(1, 4)).rotate(roll=rng.normal(0, 0.12), yaw=(1 - side) * np.pi / 2)
        parts.append(wall.translate(y=side * rng.uniform(2.2, 7)))
    for _ in range(int(reach_m * rng.uniform(0.6, 2.2))):
        slab = cuboid(*rng.uniform([0.8, 0.5, 0.06], [3.5, 2.2, 0.25]))
        beam = cuboid(rng.uniform(1.5, 4), *rng.uniform(0.08, 0.35, 2))
        piece = (slab, beam, nature.rubble(rng).scale(rng.uniform(1, 2)))[kind := rng.integers(3)]
        if kind < 2:
            piece = piece.rotate(rng.normal(0, 0.15), rng.uniform(0, 1.3) * (rng.random() < 0.7)).on_floor()
        piece = piece.rotate(yaw=rng.uniform(0, 7))
        aside_m = abs(piece.vertices[:, 1]).max() + rng.uniform(0.6, 5.5)
        parts.append(piece.translate(rng.uniform(-reach_m, reach_m), random_sign(rng) * aside_m, -0.05))
    chips = [nature.rock(rng, 0.3) for _ in range(6)]
    for x, y in rng.uniform(-1, 1, (rng.integers(20, 250), 2)) * [reach_m, 6]:
        parts.append(chips[rng.integers(6)].translate(x, y))
    return World(merge(parts), {"stones": 6, "equipment": 4, "furniture": 3, "litter": 2, "soft": 1, "fixtures": 0.5})


def warehouse(rng: Generator, reach_m: float) -> World:
    """Returns aisles between rows of loaded racks. It is kept for validation."""
    parts = [_building(rng, reach_m, rng.uniform(4, 9, 2), rng.uniform(3.5, 6))]
    for side in (1, -1):
        for y in np.arange(rng.uniform(1.8, 3.5), 8, rng.uniform(2.5, 4)):
            rack = furniture.shelves(rng).scale(rng.uniform(1, 1.4)).rotate(yaw=np.pi / 2)
            parts += [
                rack.translate(x, side * y) for x in np.arange(-reach_m, reach_m, rack.size[0]) if rng.random() < 0.5
            ]
    return World(merge(parts), {"equipment": 8, "furniture": 2, "litter": 2, "street": 1, "fixtures": 1, "soft": 0.7})


WORLDS: dict[str, Callable[[Generator, float], World]] = {
    maker.__name__: maker
    for maker in (tunnel, cave, corridor, room, car_park, open_ground, flat, ruin, office, warehouse)
}


def _relief(rng: Generator, shape: tuple[int, ...], cell_m: float) -> Array:
    """Returns noise of about unit size on a grid: swells metres wide, with ever smaller bumps on them."""
    fading = rng.uniform(0.35, 0.75)
    layers = [ndimage.gaussian_filter(rng.normal(size=shape), size_m / cell_m) for size_m in (1.2, 0.4, 0.15, 0.05)]
    return np.asarray(sum(layer / layer.std() * fading**octave for octave, layer in enumerate(layers)))


def _terrain(rng: Generator, reach_m: float, roughness_m: float) -> Mesh:
    cell_m = log_uniform(rng, 0.2, 0.6)
    x, y = np.mgrid[-reach_m : reach_m + cell_m : cell_m, -_HALF_WIDTH_M : _HALF_WIDTH_M + cell_m : cell_m]
    return grid_mesh(np.stack([x, y, roughness_m * _relief(rng, x.shape, cell_m)], axis=-1))


def _arch(angles: Array, squareness: float) -> Array:
    circle = np.column_stack([0 * angles, np.cos(angles), np.sin(angles)])
    return np.asarray(circle / np.linalg.norm(circle, ord=squareness, axis=1, keepdims=True))


def _vault(rng: Generator, reach_m: float, size: tuple[float, float], squareness: float, roughness_m: float) -> Mesh:
    """Returns walls and a roof of that half width and height, with niches and side passages."""
    cell_m = log_uniform(rng, 0.12, 0.5)
    x = np.arange(-reach_m, reach_m, cell_m)[:, None]
    outwards = _arch(np.linspace(-0.3, np.pi + 0.3, int(2 * sum(size) / cell_m)), squareness)
    bulge_m = roughness_m * _relief(rng, (len(x), len(outwards)), cell_m)
    for _ in range(rng.integers(4)):
        opening = (abs(x - rng.uniform(-reach_m, reach_m)) < rng.uniform(0.4, 2)) * (
            random_sign(rng) * outwards[:, 1] > 0.6
        )
        bulge_m += log_uniform(rng, 0.4, 6) * opening
    bulge_m = np.maximum(bulge_m, 1.0 - min(size))
    return grid_mesh(outwards * [0, *size] + outwards * bulge_m[..., None] + x[..., None] * [1, 0, 0])


def _wall(rng: Generator, reach_m: float, height: float) -> Mesh:
    """Returns a wall along x that faces -y, with doorways, recesses, pilasters and windows."""
    parts, x = [], -reach_m
    while x < reach_m:
        kind = rng.random()
        length = rng.uniform(0.15, 0.7) if kind < 0.2 else rng.uniform(0.8, 4)
        setback = -rng.uniform(0.05, 0.35) if kind < 0.2 else log_uniform(rng, 0.08, 3) if kind < 0.45 else 0
        top = rng.uniform(0.2, 1) if kind > 0.9 else height
        parts.append(cuboid(length, 3, top + 0.5).translate(x + length / 2, 1.5 + setback, -0.5))
        x += length
    return merge(parts)


def _building(rng: Generator, reach_m: float, sides_m: Array, height: float) -> Mesh:
    """Returns a floor, a ceiling and four walls; `sides_m` are the distances to the left and the right one."""
    slab = cuboid(2 * reach_m + 8, 2 * _HALF_WIDTH_M + 8, 0.2)
    walls = [
        _wall(rng, half_length, height).translate(y=distance).rotate(yaw=quarter * np.pi / 2)
        for quarter, (half_length, distance) in enumerate(
            [(reach_m, sides_m[0]), (_HALF_WIDTH_M, reach_m), (reach_m, sides_m[1]), (_HALF_WIDTH_M, reach_m)]
        )
    ]
    return merge([slab.translate(z=-0.2), slab.translate(z=height), *walls])
