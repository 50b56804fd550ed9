"""This module poses the `anny` body model. Its axes are anny's own: the body faces -y, with its left hand at +x."""

from functools import cache
from typing import Any

import anny
import numpy as np
import torch
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from subt_detection.geometry.arrays import Array
from subt_detection.simulation.mesh import Mesh
from subt_detection.simulation.postures import Posture

# At rest, anny holds its arms out, with the elbows bent.
_REST_ARM_SPREAD_DEG, _REST_ELBOW_DEG = 40, 45
_LEFT_ELBOW_HINGE = np.array([-0.76, 0, -0.65])
# The start of a bone's name, and the rigid segment that it belongs to. All other bones are the chest's.
_SEGMENTS = {
    ("head", "eye", "neck"): "head",
    ("root", "pelvis", "spine05", "spine04"): "hips",
    ("upperleg",): "thigh",
    ("lowerleg",): "shin",
    ("foot", "toe"): "foot",
    ("upperarm",): "arm",
    ("lowerarm",): "forearm",
    ("wrist", "finger", "metacarpal"): "hand",
}
_UNPAIRED = ("head", "hips", "chest")


@cache
def body_model() -> Any:
    """Returns the model. The first call on a machine takes a minute or two, while anny fills its cache."""
    return anny.Anny(topology="notoes_collapse10pc", skinning_method="lbs").to(dtype=torch.float32)


@cache
def body_segments() -> list[tuple[str, Array]]:
    """Returns the name and the vertex indices of each rigid segment. A limb's two sides have one name."""
    model = body_model()
    main_bones = model.vertex_bone_indices.gather(1, model.vertex_bone_weights.argmax(1, keepdim=True))[:, 0]
    vertices: dict[tuple[str, str], list[int]] = {}
    for vertex, bone in enumerate(model.bone_labels[index] for index in main_bones):
        name = next((segment for starts, segment in _SEGMENTS.items() if bone.startswith(starts)), "chest")
        vertices.setdefault((name, "" if name in _UNPAIRED else bone[-1]), []).append(vertex)
    return [(name, np.array(indices)) for (name, _), indices in vertices.items()]


def posed_skin(joints: dict[str, Rotation], build: dict[str, float]) -> tuple[Mesh, dict[str, Array]]:
    """Returns the skin, and where each bone starts. anny scales each trait of the build from 0 to 1."""
    model = body_model()
    pose = np.tile(np.eye(4, dtype=np.float32), (1, model.bone_count, 1, 1))
    for bone, rotation in joints.items():
        pose[0, model.bone_labels.index(bone), :3, :3] = rotation.as_matrix()
    with torch.no_grad():
        posed = model(pose_parameters=torch.from_numpy(pose), phenotype_kwargs=build)
    bones = dict(zip(model.bone_labels, posed["bone_poses"][0, :, :3, 3].numpy(), strict=True))
    return Mesh(posed["vertices"][0].numpy().astype(float), model.faces.numpy()), bones


def joint_rotations(rng: Generator, posture: Posture) -> dict[str, Rotation]:
    """Returns the rotation of each bone that leaves its rest. The head's and the feet's are drawn at random."""

    def euler(axes: str, *degrees: float) -> Rotation:
        return Rotation.from_euler(axes, degrees, degrees=True)

    joints = {
        "root": euler("zx", posture.roll, -posture.recline),
        "neck01": euler("zx", rng.normal(0, 20), rng.uniform(-5, 15) + posture.hunch / 2),
    }
    spine = euler("zxy", posture.twist / 3, posture.hunch / 3, posture.sag / 3)
    joints |= dict.fromkeys(("spine04", "spine03", "spine02"), spine)
    for side, sign, leg, arm in zip("LR", (1, -1), posture.legs, posture.arms, strict=True):
        hinge, lowered = _LEFT_ELBOW_HINGE * [1, sign, sign], euler("yx", sign * _REST_ARM_SPREAD_DEG, 0)
        pointed = abs(posture.roll) > 150 or leg.bend > 120
        joints[f"upperleg01.{side}"] = euler("zyx", sign * leg.twist, -sign * leg.spread, -leg.swing)
        joints[f"lowerleg01.{side}"] = euler("xy", leg.bend, 0)
        joints[f"foot.{side}"] = euler("xz", rng.uniform(0, 60 if pointed else 25), rng.normal(0, 12))
        joints[f"upperarm01.{side}"] = euler("zyx", sign * arm.twist, -sign * arm.spread, -arm.swing) * lowered
        joints[f"lowerarm01.{side}"] = Rotation.from_rotvec(hinge * np.radians(arm.bend - _REST_ELBOW_DEG))
    return joints
