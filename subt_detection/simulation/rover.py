"""This module moves a rover through a scene."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from subt_detection.geometry.arrays import Array
from subt_detection.simulation.rays import RayCaster

_WHEELS = np.array([[0.3, 0.25], [0.3, -0.25], [-0.3, 0.25], [-0.3, -0.25]])


@dataclass(frozen=True)
class Rover:
    """A Rover drives along the x axis, weaving and rocking the more the faster it goes."""

    ground: RayCaster
    start_x_m: float
    speed_mps: float
    rocking: Array  # (3, 3): amplitude, angular frequency and phase of roll, pitch and yaw

    @classmethod
    def random(cls, rng: Generator, ground: RayCaster, start_x_m: float, speed_mps: float) -> "Rover":
        amplitudes = rng.uniform(0, [0.025, 0.025, 0.12]) * min(speed_mps, 1)
        rocking = np.array([amplitudes, rng.uniform([2, 2, 0.5], [8, 8, 2]), rng.uniform(0, 2 * np.pi, 3)])
        return cls(ground, start_x_m, speed_mps, rocking)

    def poses(self, times_s: Array) -> Array:
        """Returns the base's poses (N, 4, 4) in the world."""
        x = self.start_x_m + self.speed_mps * times_s
        # The floor is felt every half metre, so that the base rides over stones smoothly.
        samples_m = np.arange(np.floor(2 * x.min()), np.floor(2 * x.max()) + 2) / 2
        contacts = (samples_m[:, None, None] * [1, 0] + _WHEELS).reshape(-1, 2)
        heights = self.ground.floor_heights(contacts).reshape(-1, len(_WHEELS)).mean(axis=1)
        amplitudes, frequencies, phases = self.rocking
        poses = np.tile(np.eye(4), (len(x), 1, 1))
        poses[:, :3, :3] = Rotation.from_rotvec(
            amplitudes * np.sin(times_s[:, None] * frequencies + phases)
        ).as_matrix()
        poses[:, 0, 3], poses[:, 2, 3] = x, np.interp(x, samples_m, heights)
        return poses
