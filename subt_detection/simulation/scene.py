"""A world furnished with artifacts and clutter, on both sides of the rover's track along the x axis."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator

from subt_detection.detectors.detection import CASUALTY, SURVIVOR
from subt_detection.geometry.arrays import Array
from subt_detection.simulation import artifacts, people
from subt_detection.simulation.casualties import UPRIGHT_ENOUGH_DEG, casualty, decoy
from subt_detection.simulation.clutter import FAMILIES
from subt_detection.simulation.clutter.furniture import person_on_chair
from subt_detection.simulation.mesh import cuboid
from subt_detection.simulation.placement import Prop, Site
from subt_detection.simulation.random_draws import log_uniform, random_sign, weighted_choice
from subt_detection.simulation.rays import RayCaster
from subt_detection.simulation.user_meshes import read_site
from subt_detection.simulation.worlds import WORLDS

_SURROUNDINGS_M = 10.0


@dataclass(frozen=True)
class Scene:
    ground: RayCaster  # the empty world
    surfaces: RayCaster  # the world first, then each thing
    depths_m: Array  # of each of those meshes, as in Prop
    boxes: Array  # (N, 7), of the artifacts
    labels: list[str]
    other_boxes: Array = field(default_factory=lambda: np.empty((0, 7)))  # of all else, the decoys first


def build_scene(
    rng: Generator,
    world_name: str,
    *,
    track_m: float,
    labels: Sequence[str | Prop],
    clutter_count: int,
    span_m: float,
    decoy_count: int = 0,
) -> Scene:
    """Artifacts lie within `span_m` of the track, which is centred on the origin. What finds no room is left out.

    The world is a kind's name, or the path of a site's mesh. Decoys are low things that could pass for a casualty.
    """
    reach_m = track_m / 2 + _SURROUNDINGS_M
    world = (
        WORLDS[world_name](rng, reach_m) if world_name in WORLDS else read_site(world_name).world(rng, track_m, reach_m)
    )
    site, found = Site(rng, RayCaster([world.mesh]), track_m), []
    for label in labels:
        prop = label if isinstance(label, Prop) else _artifact(rng, label, among_casualties=CASUALTY in labels)
        if site.place(prop, span_m) is not None:
            found.append(str(prop.label))
    for _ in range(decoy_count):
        site.place(decoy(rng), span_m)
    for _ in range(clutter_count):
        site.place(_clutter(rng, weighted_choice(rng, world.clutter)), span_m + 1)
    boxes, others = np.split(np.array(site.boxes).reshape(-1, 7), [len(found)])
    return Scene(
        site.ground, RayCaster([world.mesh, *site.meshes]), np.array([0, *site.depths_m]), boxes, found, others
    )


def _artifact(rng: Generator, label: str, *, among_casualties: bool) -> Prop:
    """Where those who lie are labelled as casualties, every survivor sits, and clearly so."""
    if label == CASUALTY:
        return casualty(rng)
    if label == SURVIVOR and among_casualties:
        return Prop(people.sitting(rng, UPRIGHT_ENOUGH_DEG), label, by_wall=rng.random() < 0.55)
    if label == SURVIVOR:
        if rng.random() < 0.5:
            return Prop(people.sitting(rng), label, by_wall=rng.random() < 0.55)
        by_wall = rng.random() < 0.3
        body = people.lying(rng).translate(z=-rng.uniform(0, 0.03))
        return Prop(body.rotate(yaw=by_wall * random_sign(rng) * np.pi / 2), label, by_wall)
    backpack = label == "backpack"
    mesh = artifacts.backpack(rng) if backpack else artifacts.fire_extinguisher(rng)
    lies, hangs = (2.5, 0.4) if backpack else (1.2, 1.3)
    stance = weighted_choice(rng, {"stand": 6, "lie": lies, "lean": 1.5, "hang": hangs, "perch": 0.4})
    if stance == "perch":
        base = cuboid(*rng.uniform([0.4, 0.4, 0.15], [0.9, 1.2, 0.7]))
        return Prop(mesh.on_floor(), label, lift_m=base.size[2], company=(base.translate(z=-base.size[2]),))
    if stance == "lie":
        side = rng.normal(np.pi / 2 * weighted_choice(rng, {0: 3, 1: 1, 2: 2}), 0.1)
        mesh = mesh.rotate(yaw=side).rotate(pitch=-np.pi / 2)
    elif stance == "lean":
        mesh = mesh.rotate(pitch=-rng.uniform(0.1, 0.45))
    by_wall = stance in ("lean", "hang") or rng.random() < 0.25
    return Prop(mesh.on_floor(), label, by_wall, rng.uniform(0.25, 1.1) if stance == "hang" else 0)


def _clutter(rng: Generator, family: str) -> Prop:
    maker = weighted_choice(rng, FAMILIES[family])
    mesh = maker(rng)
    if family == "fixtures":
        return Prop(mesh, by_wall=True, lift_m=max(rng.uniform(-0.4, 1.5), 0))
    if family == "furniture" and maker not in (people.standing, person_on_chair) and rng.random() < 0.06:
        mesh = mesh.rotate(roll=np.pi / 2).on_floor()
    blurry, deepest_m = (0.7, 0.2) if family == "plants" else (0.25, 0.08)
    depth_m = log_uniform(rng, deepest_m / 8, deepest_m) if rng.random() < blurry else 0
    return Prop(mesh, by_wall=rng.random() < 0.35, depth_m=depth_m)
