"""Clothed people of many builds, posed from the `anny` body model. They come out facing +x."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import anny
import numpy as np
import torch
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from subt_detection.geometry.arrays import Array
from subt_detection.simulation.mesh import Mesh, merge, superellipsoid
from subt_detection.simulation.random_draws import random_sign, weighted_choice

# anny's rest pose faces -y, with the left hand at +x, the arms held out and the elbows bent.
_REST_ARM_SPREAD_DEG, _REST_ELBOW_DEG = 40, 45
_LEFT_ELBOW_HINGE = np.array([-0.76, 0, -0.65])
Angles = tuple[float, float, float]


@dataclass(frozen=True)
class Posture:
    """Degrees from standing straight. Each limb, left then right, has a swing forward, a spread and a bend."""

    legs: tuple[Angles, Angles]
    arms: tuple[Angles, Angles]
    recline: float = 0  # of the whole body, backwards
    roll: float = 0  # about the spine, before reclining
    hunch: float = 0
    sag: float = 0  # of the spine, sideways


def sitting(rng: Generator, most_recline_deg: float = 60, **traits: float) -> Mesh:
    """On the ground: upright, leaning back or slumped."""
    recline = rng.uniform(0, 30) if rng.random() < 0.75 else rng.uniform(30, most_recline_deg)

    def leg() -> Angles:
        lift = rng.uniform(-3, 10) if rng.random() < 0.6 else rng.uniform(10, 65)
        return 88 - recline + lift, rng.triangular(-7, 0, 30), max(2 * lift, 0)

    def arm() -> Angles:
        return rng.triangular(-35, 5, 60), rng.triangular(0, 8, 40), rng.uniform(5, 100)

    hunch = rng.uniform(-5, 20) if rng.random() < 0.7 else rng.uniform(20, 60)
    return clothed(rng, Posture(pair(rng, leg), pair(rng, arm), recline, 0, hunch, rng.normal(0, 9)), **traits)


def lying(rng: Generator) -> Mesh:
    return clothed(rng, lying_posture(rng))


def lying_posture(rng: Generator) -> Posture:
    """On the back, on the front, or on one side, straight or curled."""
    way = weighted_choice(rng, {"back": 5, "front": 2, "side": 3})
    curl = rng.uniform(5, 85)

    def leg() -> Angles:
        if way == "side":
            return curl + rng.normal(0, 12), rng.uniform(-10, -2), curl * rng.uniform(0.7, 1.5)
        lift = rng.uniform(15, 55) if way == "back" and rng.random() < 0.2 else rng.uniform(-4, 4)
        return lift, rng.triangular(-7, -3, 16), max(2 * lift, 0)

    def arm() -> Angles:
        if way == "side":
            return rng.uniform(10, 130), rng.uniform(-10, 10), rng.uniform(10, 110)
        spread = rng.uniform(0, 28) if rng.random() < 0.75 else rng.uniform(28, 170)
        return rng.uniform(-8, 8), spread, rng.uniform(0, 25)

    roll = {"back": 0, "front": 180, "side": random_sign(rng) * rng.uniform(70, 115)}[way] + rng.normal(0, 5)
    hunch = curl / 3 if way == "side" else rng.uniform(-4, 8)
    return Posture(pair(rng, leg), pair(rng, arm), rng.normal(90, 1.5), roll, hunch, rng.normal(0, 4))


def standing(rng: Generator) -> Mesh:
    """Still, in mid-stride or bending over."""
    stride, bow = rng.normal(0, 14), rng.uniform(15, 60) if rng.random() < 0.15 else 0
    left, right = ((bow + side * stride, rng.uniform(-6, 5), rng.uniform(0, 20)) for side in (1, -1))
    arms = pair(rng, lambda: (rng.normal(5, 20), rng.uniform(4, 20), rng.uniform(5, 100)))
    return clothed(rng, Posture((left, right), arms, -bow, 0, bow / 2))


def seated(rng: Generator) -> Mesh:
    """As on a chair, with the feet at z = 0."""
    legs = pair(rng, lambda: (rng.uniform(75, 88), rng.uniform(-4, 15), rng.uniform(70, 100)))
    arms = pair(rng, lambda: (rng.uniform(0, 45), rng.uniform(5, 15), rng.uniform(40, 100)))
    return clothed(rng, Posture(legs, arms, rng.uniform(0, 10), 0, rng.uniform(0, 30)))


def stooping(rng: Generator) -> Mesh:
    """Bent double, squatting, kneeling or on all fours: low, but on their own limbs."""
    way = weighted_choice(rng, {"bent": 1, "squatting": 1, "kneeling": 1, "crawling": 1})
    usual_bow, thigh, knee = {
        "bent": (75, 10, 15),
        "squatting": (30, 85, 130),
        "kneeling": (20, 45, 135),
        "crawling": (80, 10, 100),
    }[way]
    bow = usual_bow + rng.uniform(-15, 10)
    legs = pair(rng, lambda: (bow + thigh + rng.normal(0, 6), rng.uniform(-4, 12), knee + rng.normal(0, 6)))
    arms = pair(rng, lambda: (bow + rng.normal(5, 12), rng.uniform(4, 15), rng.uniform(5, 40)))
    return clothed(rng, Posture(legs, arms, -bow, 0, rng.uniform(0, 20)))


@cache
def body_model() -> Any:
    """The first call on a machine takes a minute or two, while anny fills its cache."""
    return anny.Anny(topology="notoes_collapse10pc", skinning_method="lbs").to(dtype=torch.float32)


def pair(rng: Generator, limb: Callable[[], Angles]) -> tuple[Angles, Angles]:
    left = limb()
    return left, left if rng.random() < 0.35 else limb()


def clothed(rng: Generator, posture: Posture, **traits: float) -> Mesh:
    """A person of random build, but for the given traits, which anny scales from 0 to 1."""
    joints = joint_rotations(rng, posture)
    build = {name: rng.uniform(0.1, 0.9) for name in body_model().phenotype_labels}
    build |= {"age": rng.uniform(0.5, 1) if rng.random() < 0.9 else rng.uniform(0.25, 0.5)}
    build |= {"height": rng.uniform(0.25, 0.6)}
    skin, bones = bare(joints, build | traits)
    return _dressed(rng, skin, bones["head"]).rotate(yaw=np.pi / 2).on_floor()


def bare(joints: dict[str, Rotation], build: dict[str, float]) -> tuple[Mesh, dict[str, Array]]:
    """The skin, and where each bone starts, in anny's own axes."""
    model = body_model()
    pose = np.tile(np.eye(4, dtype=np.float32), (1, model.bone_count, 1, 1))
    for bone, rotation in joints.items():
        pose[0, model.bone_labels.index(bone), :3, :3] = rotation.as_matrix()
    with torch.no_grad():
        posed = model(pose_parameters=torch.from_numpy(pose), phenotype_kwargs=build)
    bones = dict(zip(model.bone_labels, posed["bone_poses"][0, :, :3, 3].numpy(), strict=True))
    return Mesh(posed["vertices"][0].numpy().astype(float), model.faces.numpy()), bones


def joint_rotations(rng: Generator, posture: Posture) -> dict[str, Rotation]:
    def turn(axes: str, *degrees: float) -> Rotation:
        return Rotation.from_euler(axes, degrees, degrees=True)

    joints = {
        "root": turn("zx", posture.roll, -posture.recline),
        "neck01": turn("zx", rng.normal(0, 20), rng.uniform(-5, 15) + posture.hunch / 2),
    }
    joints |= dict.fromkeys(("spine04", "spine03", "spine02"), turn("xy", posture.hunch / 3, posture.sag / 3))
    for side, sign, leg, arm in zip("LR", (1, -1), posture.legs, posture.arms, strict=True):
        hinge = _LEFT_ELBOW_HINGE * [1, sign, sign]
        joints[f"upperleg01.{side}"] = turn("yx", -sign * leg[1], -leg[0])
        joints[f"lowerleg01.{side}"] = turn("xy", leg[2], 0)
        joints[f"foot.{side}"] = turn("xz", rng.uniform(0, 60 if posture.roll**2 > 150**2 else 25), rng.normal(0, 12))
        joints[f"upperarm01.{side}"] = turn("yx", sign * (_REST_ARM_SPREAD_DEG - arm[1]), -arm[0])
        joints[f"lowerarm01.{side}"] = Rotation.from_rotvec(hinge * np.radians(arm[2] - _REST_ELBOW_DEG))
    return joints


def _dressed(rng: Generator, skin: Mesh, head: Array) -> Mesh:
    """Clothes are a creased layer over the skin; some people wear a helmet or a hood."""
    a, b, c = skin.vertices[skin.faces].transpose(1, 0, 2)
    normals = np.zeros_like(skin.vertices)
    np.add.at(normals, skin.faces, np.cross(b - a, c - a)[:, None])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-12
    from_head_m = np.linalg.norm(skin.vertices - head, axis=1, keepdims=True)
    layer_m = rng.uniform(0.003, 0.04) * np.clip(from_head_m / 0.1 - 1, 0.2, 1)
    body = Mesh(skin.vertices + normals * layer_m, skin.faces).crumple(rng, rng.uniform(0, 0.012), 0.25)
    if rng.random() < 0.25:
        skull = skin.vertices[from_head_m[:, 0] < 0.16].mean(axis=0)
        return merge([body, superellipsoid(0.25, 0.26, 0.23).translate(skull[0], skull[1], skull[2] - 0.08)])
    return body
