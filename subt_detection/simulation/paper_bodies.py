"""This module makes the ResQNet paper's grid of 216 bare bodies, lying on their backs."""

from itertools import product

import numpy as np
from numpy.random import Generator
from scipy.optimize import brentq

from subt_detection.simulation.body_model import joint_rotations, posed_skin
from subt_detection.simulation.mesh import Mesh
from subt_detection.simulation.postures import Limb, Posture

# Table I: stature in metres, body mass index, sitting height over stature, and age in years.
GRID = list(product((1.5, 1.6, 1.7, 1.8, 1.9, 2.0), (20, 25, 30), (0.4, 0.5, 0.6), (20, 40, 60, 80)))
_DENSITY_KG_M3 = 980
_HIP_ABOVE_SEAT = 0.05  # of the stature


def paper_body(rng: Generator, number: int) -> Mesh:
    """Returns that body of the grid. anny's sitting height hardly varies, so its legs and trunk are stretched."""
    stature_m, bmi, sitting_share, age_years = GRID[number % len(GRID)]
    joints = joint_rotations(rng, Posture((Limb(spread=-2),) * 2, (Limb(spread=15, bend=10),) * 2))
    build = {"gender": rng.random(), "age": np.interp(age_years, (20, 80), (0.66, 0.96)), "muscle": 0.0, "height": 0.4}

    def body(weight: float) -> Mesh:
        skin, bones = posed_skin(joints, build | {"weight": weight})
        x, y, z = skin.vertices.T
        hip_m = stature_m * (1 - sitting_share + _HIP_ABOVE_SEAT)
        stretched = np.interp(z, (z.min(), bones["upperleg01.L"][2], z.max()), (0, hip_m, stature_m))
        girth = (stature_m / np.ptp(z)) ** 0.5  # At one BMI, the cross-section grows as the stature does.
        return Mesh(np.column_stack([x * girth, y * girth, stretched]), skin.faces)

    def excess(weight: float) -> float:
        return body_mass_index(body(weight), stature_m) - bmi

    weight = brentq(excess, 0, 1, xtol=0.005) if excess(1) > 0 > excess(0) else float(excess(1) <= 0)
    return body(weight).rotate(roll=-np.pi / 2, yaw=np.pi / 2).on_floor()


def body_mass_index(body: Mesh, stature_m: float) -> float:
    a, b, c = body.vertices[body.faces].transpose(1, 0, 2)
    return float(_DENSITY_KG_M3 * np.einsum("ij,ij", a, np.cross(b, c)) / 6 / stature_m**2)
