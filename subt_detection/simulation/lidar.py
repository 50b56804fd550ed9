"""This module simulates a LiDAR and its faults."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from subt_detection.geometry.arrays import Array
from subt_detection.simulation.random_draws import log_uniform
from subt_detection.simulation.rover import Rover
from subt_detection.simulation.scan_patterns import ScanPattern
from subt_detection.simulation.scene import Scene

SWEEP_S = 0.1
_MIN_RANGE_M = 0.4
_EDGE_M = 0.08  # A step in range from one firing to the next that is more than a slope.
_PULSE_LENGTH_M = 0.8  # Two surfaces closer than this along a beam give one return between them.


@dataclass(frozen=True)
class Scan:
    """A Scan is one sweep as a driver gives it: each point is in the sensor's frame at its own time."""

    points: Array  # (columns, beams, 3); NaN where nothing returned
    times_s: Array  # (columns,)
    poses: Array  # (columns, 4, 4): where the sensor truly was in the world


@dataclass(frozen=True)
class Lidar:
    """A Lidar is one unit on one rover in one scene."""

    pattern: ScanPattern
    mount: Array  # (4, 4): the sensor in the rover's base
    noise_m: float
    beam_biases_m: Array
    dropout: float  # the chance that a return is lost
    dark_dropout: float  # the same, on the darkest surface
    grazing_dropout: float  # the same, for a beam that skims a surface
    grazing_sine: float  # of the angle to a surface below which a beam skims it; wide for a wet or polished one
    mixing: float  # the chance of a mixed return at an edge
    bloom: Array  # for each mesh, the chance that its edge catches the beam that passes next to it
    dust: float  # the chance that a beam stops in mid-air
    masts: Array  # (N, 2): where in a turn the rover's own parts block the view, and how far to each side

    @classmethod
    def random(
        cls, rng: Generator, pattern: ScanPattern, scene: Scene, height_m: float, roll_pitch_yaw: ArrayLike = (0, 0, 0)
    ) -> "Lidar":
        """Returns a unit with random faults, mounted at that height and those angles."""
        mount = np.eye(4)
        mount[:3, :3], mount[2, 3] = Rotation.from_euler("xyz", roll_pitch_yaw).as_matrix(), height_m
        return cls(
            pattern,
            mount,
            noise_m=log_uniform(rng, 0.004, 0.026),
            beam_biases_m=rng.normal(0, rng.uniform(0, 0.01), pattern.beams),
            dropout=log_uniform(rng, 0.002, 0.08),
            dark_dropout=rng.uniform(0, 0.8),
            grazing_dropout=max(rng.uniform(-1, 1), 0),
            grazing_sine=log_uniform(rng, 0.15, 0.5),
            mixing=max(rng.uniform(-0.3, 0.9), 0),
            bloom=max(rng.uniform(-0.6, 1), 0) * rng.uniform(0, 1.5, len(scene.depths_m)),
            dust=log_uniform(rng, 3e-4, 0.1) if rng.random() < 0.2 else 0,
            masts=rng.uniform([0, 0.002], [1, 0.015], (max(int(rng.integers(-8, 5)), 0), 2)),
        )

    def scan(self, rng: Generator, scene: Scene, rover: Rover, end_s: float) -> Scan:
        """Returns the sweep that ends at that time."""
        turn = (np.arange(self.pattern.columns) + 0.5) / self.pattern.columns
        times_s = end_s + (turn - 1) * SWEEP_S
        azimuth, elevation = map(np.radians, self.pattern.angles_deg(rng))
        level = np.cos(elevation)
        local = np.stack(np.broadcast_arrays(level * np.cos(azimuth), level * np.sin(azimuth), np.sin(elevation)), -1)
        poses = rover.poses(times_s) @ self.mount
        directions = local @ poses[:, :3, :3].transpose(0, 2, 1)
        hits = scene.surfaces.cast(poses[:, None, :3, 3], directions)

        sunk_m = scene.depths_m[hits.meshes] * rng.standard_exponential(hits.meshes.shape)
        ranges_m = self._blurred(rng, self._bloomed(rng, hits.ranges_m + sunk_m, hits.meshes))
        skimming = np.clip(1 - abs(np.einsum("cbi,cbi->cb", hits.normals, directions)) / self.grazing_sine, 0, 1)
        dropout = self.dropout + self.dark_dropout * hits.darkness + self.grazing_dropout * skimming
        lost = rng.random(ranges_m.shape) < dropout
        lost |= (abs(turn[:, None] - self.masts[:, 0]) < self.masts[:, 1]).any(axis=1, keepdims=True)
        ranges_m[lost | (ranges_m < _MIN_RANGE_M)] = np.nan
        return Scan(local * ranges_m[..., None], times_s, poses)

    def _bloomed(self, rng: Generator, ranges_m: Array, meshes: Array) -> Array:
        """Returns the ranges of wide beams: thin things look thicker, with their edges drawn back. A miss is NaN."""
        result = ranges_m.copy()
        for side in (1, -1):
            beside_m = np.roll(ranges_m, side, axis=0)
            edges = np.nonzero(beside_m + _EDGE_M < ranges_m)
            caught = rng.random(len(edges[0])) < self.bloom[np.roll(meshes, side, axis=0)[edges]]
            result[edges] = np.where(caught, beside_m[edges] + rng.exponential(0.04, len(caught)), result[edges])
        return np.where(np.isfinite(result), result, np.nan)

    def _blurred(self, rng: Generator, ranges_m: Array) -> Array:
        step_m = np.roll(ranges_m, 1, axis=0) - ranges_m
        chance, share = rng.random((2, *ranges_m.shape))
        mixed = (abs(step_m) > _EDGE_M) & (abs(step_m) < _PULSE_LENGTH_M) & (chance < self.mixing)
        ranges_m = np.where(mixed, ranges_m + share * step_m, ranges_m)
        ranges_m = np.where(chance > 1 - self.dust, ranges_m * share, ranges_m)
        return ranges_m + self.beam_biases_m + rng.normal(0, self.noise_m, ranges_m.shape)
