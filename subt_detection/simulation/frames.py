"""This module simulates one frame of a depth camera that looks at something in a scene."""

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from subt_detection.geometry.arrays import Array
from subt_detection.geometry.axes import OPTICAL_TO_BODY
from subt_detection.geometry.boxes import rotate_z
from subt_detection.geometry.points import within_cylinder
from subt_detection.simulation.camera import DepthCamera
from subt_detection.simulation.plan import Simulation
from subt_detection.simulation.scene import Scene

_DISTANCE_M = (0.8, 4.6)
_ATTEMPTS = 40


def random_target(rng: Generator, scene: Scene) -> Array:
    """Returns the box of an artifact in most draws; else that of another thing, most often a decoy."""
    if scene.labels and rng.random() < 0.6:
        return np.asarray(rng.choice(scene.boxes))
    boxes = np.vstack([scene.other_boxes, [[3, 0, 0, 1, 1, 0.1, 0]]])
    return np.asarray(boxes[int(len(boxes) * rng.random() ** 2)])


def depth_frame(
    rng: Generator, scene: Scene, plan: Simulation, camera: DepthCamera, target: Array, bearing: float | None = None
) -> tuple[Array, Array]:
    """Returns points (N, 3) and the scene's boxes, level, from the camera, which looks along x.

    It stands at `bearing` from the target's box, if that is given and there is room. Its aim is loose, so that
    some targets are cut off.
    """
    position = _viewpoint(rng, scene, plan, target, bearing)
    sight = target[:3] - position
    half_across, half_up = camera.field_of_view_rad / 2 * np.array([1, camera.rows / camera.columns])
    heading = np.arctan2(sight[1], sight[0]) + half_across * rng.uniform(-0.8, 0.8)
    pitch = max(np.arctan2(-sight[2], np.hypot(*sight[:2])) + half_up * rng.uniform(-0.85, 0.5), -0.1)
    to_level = Rotation.from_euler("xy", [rng.normal(0, 0.05), pitch]).as_matrix() @ OPTICAL_TO_BODY
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = rotate_z(to_level.T, heading).T, position
    points = camera.frame(rng, scene.surfaces, pose).reshape(-1, 3) @ to_level.T.astype(np.float32)
    boxes = np.column_stack(
        [rotate_z(scene.boxes[:, :3] - position, -heading), scene.boxes[:, 3:] - [0, 0, 0, heading]]
    )
    return within_cylinder(points, np.zeros(3), plan.range_m, -np.inf, np.inf), boxes


def _viewpoint(rng: Generator, scene: Scene, plan: Simulation, target: Array, bearing: float | None) -> Array:
    """Returns a place from which the space over the target is in sight; failing that, one on the track."""
    bearings = rng.uniform(-np.pi, np.pi, _ATTEMPTS) if bearing is None else np.full(_ATTEMPTS, target[6] + bearing)
    distances_m = rng.uniform(*_DISTANCE_M, _ATTEMPTS)
    places = target[:2] + distances_m[:, None] * np.column_stack([np.cos(bearings), np.sin(bearings)])
    places = np.vstack([places, [0, 0]])
    floors_m = scene.ground.floor_heights(places)
    positions = np.column_stack([places, floors_m.clip(-1, 1) + rng.uniform(*plan.sensor_height_m)])
    above = target[:3] + np.array([0, 0, target[5] / 2 + 0.1])
    clear = (scene.surfaces.cast(above, positions - above).ranges_m > 1.1) & (abs(floors_m) < 0.7)
    return np.asarray(positions[np.argmax([*clear[:-1], True])])
