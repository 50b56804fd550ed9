"""People lying as they are found, and the sitters and decoys that could pass for them."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy.spatial.distance import cdist

from subt_detection.detectors.detection import CASUALTY, SURVIVOR
from subt_detection.simulation import people
from subt_detection.simulation.clutter import equipment, furniture, nature, soft, street
from subt_detection.simulation.drapery import drape
from subt_detection.simulation.mesh import Mesh, cuboid, merge, superellipsoid
from subt_detection.simulation.placement import Prop
from subt_detection.simulation.random_draws import random_sign, weighted_choice

UPRIGHT_ENOUGH_DEG = 42  # Someone who sits and leans back no farther is no casualty.
_CHILD_SHARE = 0.12
_LIMB_REACH_M = 0.1
_DECOYS = soft.SOFT | {
    nature.rubble: 2, nature.rock: 1, nature.mound: 1, nature.log: 1, equipment.timber: 1.5, equipment.sandbags: 0.6,
    equipment.jumble: 1, furniture.sofa: 1.5, street.stairs: 0.7, street.low_wall: 0.5, people.stooping: 3,
}  # fmt: skip
_NEIGHBOURS = {
    soft.mattress: 2.0, furniture.sofa: 1.5, nature.rubble: 2, nature.rock: 1.5, furniture.table: 1, furniture.chair: 1,
    furniture.cabinet: 1, equipment.crate: 1.5, equipment.timber: 0.7, soft.bag: 1, street.low_wall: 1,
    street.stairs: 0.5, people.standing: 0.5, people.stooping: 0.5,
}  # fmt: skip


def casualty(rng: Generator) -> Prop:
    return _as_found(rng, _covered(rng, _collapsed(rng)), CASUALTY)


def sitter(rng: Generator) -> Prop:
    """As young, sunken and loosely clothed as casualties are, or these would tell the two apart, and not the pose."""
    body = _sunk(rng, people.sitting(rng, UPRIGHT_ENOUGH_DEG, **_build(rng)))
    if rng.random() < 0.35:
        body = merge([body, drape(rng, body, bridge_m=rng.uniform(0.1, 0.3), fall=rng.uniform(4, 9))])
    seat = soft.mattress(rng).rotate(yaw=rng.uniform(0, 7)).translate(*rng.normal(0, 0.3, 2))
    return _as_found(rng, body, SURVIVOR, seat if rng.random() < 0.35 else None)


def decoy(rng: Generator) -> Prop:
    """It gets a casualty's company too, or the company would give the answer away."""
    maker = weighted_choice(rng, _DECOYS)
    mesh = maker(rng)
    if maker is furniture.sofa and rng.random() < 0.25:
        mesh = merge([mesh, people.seated(rng).translate(x=0.25)])
    if maker is soft.mattress and rng.random() < 0.4:
        person = people.stooping(rng) if rng.random() < 0.4 else people.sitting(rng, UPRIGHT_ENOUGH_DEG)
        person = person.translate(z=0.7 * _seat_height_m(mesh))
        mesh = merge([mesh, person.rotate(yaw=rng.uniform(0, 7)).translate(*rng.normal(0, 0.3, 2))])
    return _as_found(rng, mesh, None)


def _seat_height_m(mattress: Mesh) -> float:
    """Its top, less any pillow or cover."""
    return float(np.quantile(mattress.vertices[:, 2], 0.6))


def _collapsed(rng: Generator) -> Mesh:
    """With the head towards -x."""
    posture = people.lying_posture(rng)
    supine, prone = abs(posture.roll) < 30, abs(posture.roll) > 150
    if (supine or prone) and rng.random() < 0.4:
        posture = replace(posture, legs=people.pair(rng, lambda: (0, rng.uniform(-8, -4), 0)))
    if rng.random() < 0.5:
        tucked, folded, overhead = (
            [(-8, -2, 0), (12, 10, 30)],
            [(0, -10, 70), (25, 25, 140)],
            [(-10, 115, 0), (10, 175, 60)],
        )
        least, most = (tucked, folded if supine else tucked, overhead)[rng.integers(3)]
        posture = replace(posture, arms=people.pair(rng, lambda: tuple(rng.uniform(least, most))))
    propped = rng.random() < 0.18  # The head and shoulders are raised, on an elbow or on something.
    if propped:
        lift = rng.uniform(10, 40)
        hunch, sag = (lift, 0) if supine else (-lift / 2, 0) if prone else (posture.hunch, np.sign(posture.roll) * lift)
        posture = replace(posture, hunch=hunch, sag=sag)
    elif rng.random() < 0.25:  # Between the back or the front and a side.
        posture = replace(posture, roll=posture.roll + random_sign(rng) * rng.uniform(10, 35))
    body = people.clothed(rng, posture, **_build(rng))
    return _sunk(rng, body if propped or rng.random() < 0.25 else _limp(body))


def _build(rng: Generator) -> dict[str, float]:
    age = rng.uniform(0.17, 0.42) if rng.random() < _CHILD_SHARE else rng.uniform(0.45, 1)
    return {"age": age, "height": rng.uniform(0.15, 0.58)}


def _limp(body: Mesh) -> Mesh:
    """A posed mesh holds its limbs out level with its spine. Each part drops until its underside meets the floor."""
    places, heights_m = body.vertices[:, :2], body.vertices[:, 2]
    gaps_m = cdist(places, places[::4])
    undersides_m = np.where(gaps_m < _LIMB_REACH_M, heights_m[:, None], np.inf).min(axis=0)
    shares = np.exp(-((gaps_m / _LIMB_REACH_M) ** 2)) + 1e-12
    return Mesh(np.column_stack([places, heights_m - shares @ undersides_m / shares.sum(axis=1)]), body.faces)


def _sunk(rng: Generator, body: Mesh) -> Mesh:
    """Flesh and clothes give way where they bear."""
    a, b, c = body.vertices[body.faces].transpose(1, 0, 2)
    areas = np.linalg.norm(np.cross(b - a, c - a), axis=1)
    heights_m = rng.choice((a + b + c)[:, 2] / 3, 500, p=areas / areas.sum())
    sunk = body.translate(z=-np.quantile(heights_m, rng.uniform(0.04, 0.2))).scale([1, 1, rng.uniform(0.85, 1.05)])
    return Mesh(np.maximum(sunk.vertices, [-np.inf, -np.inf, 0]), body.faces)


def _covered(rng: Generator, body: Mesh) -> Mesh:
    """Loose clothes and blankets hide the gaps between the limbs."""
    cover, length_m = weighted_choice(rng, {"none": 5, "clothes": 3.7, "blanket": 1.3}), body.size[0]
    if cover == "none":
        return body
    if cover == "clothes":
        bare_m = length_m * rng.uniform(0.11, 0.17), length_m * weighted_choice(rng, {0.05: 2, 0.25: 1, 0.45: 1})
        cloth = drape(rng, body, bridge_m=rng.uniform(0.1, 0.3), fall=rng.uniform(3, 8), bare_m=bare_m)
    else:
        bare_m = length_m * weighted_choice(rng, {0: 1, 0.15: 4, 0.4: 2}), 0
        cloth = drape(rng, body, bridge_m=rng.uniform(0.2, 0.5), fall=rng.uniform(1.2, 3), bare_m=bare_m)
    return merge([body, cloth])


def _as_found(rng: Generator, mesh: Mesh, label: str | None, seat: Mesh | None = None) -> Prop:
    """Against a wall, touching other things, under debris, or on a mat or the given seat."""
    mesh, company = mesh.translate(*-(mesh.vertices.min(axis=0) + mesh.size / 2)[:2]), []
    length_m, width_m, height_m = mesh.size
    for _ in range(weighted_choice(rng, {0: 5, 1: 4, 2: 1})):
        neighbour = weighted_choice(rng, _NEIGHBOURS)(rng).rotate(yaw=np.pi / 2 * rng.integers(4) + rng.normal(0, 0.2))
        touching_m = (mesh.size + neighbour.size)[:2] / 2 + rng.uniform(-0.15, 0.08)
        beside = rng.uniform(-0.6, 0.6) * length_m, random_sign(rng) * touching_m[1]
        at_an_end = random_sign(rng) * touching_m[0], rng.uniform(-0.6, 0.6) * width_m
        company.append(neighbour.translate(*(beside if rng.random() < 0.7 else at_an_end)))
    if height_m < 0.6 and rng.random() < 0.12:
        slab = cuboid(*rng.uniform([0.1, 0.7, 0.03], [0.5, 1.6, 0.1])).rotate(*rng.normal(0, [0.2, 0.1, 0.5]))
        company.append(slab.translate(x=rng.uniform(-0.2, 0.5) * length_m, z=0.7 * height_m))
    if seat:
        mesh, company = mesh.translate(z=rng.uniform(0.4, 0.9) * _seat_height_m(seat)), [*company, seat]
    elif height_m < 0.6 and rng.random() < 0.08:
        mat = superellipsoid(length_m + rng.uniform(0, 0.4), rng.uniform(0.6, 1.4), rng.uniform(0.03, 0.2), 12)
        mesh, company = mesh.translate(z=0.9 * mat.size[2]), [*company, mat]
    by_wall = rng.random() < 0.35
    yaw = np.pi / 2 * weighted_choice(rng, {1: 3, 3: 3, 0: 1, 2: 1})
    turned = tuple(part.rotate(yaw=yaw) for part in company)
    return Prop(mesh.rotate(yaw=yaw), label, by_wall, limp=True, company=turned)
