"""One window of a LiDAR on a rover in a scene."""

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from subt_detection.geometry.arrays import Array
from subt_detection.simulation.lidar import SWEEP_S, Lidar, beam_table
from subt_detection.simulation.plan import Simulation
from subt_detection.simulation.random_draws import log_uniform
from subt_detection.simulation.rover import Rover
from subt_detection.simulation.scene import Scene

TRACK_M = 4.0


def lidar_window(rng: Generator, scene: Scene, plan: Simulation) -> tuple[Array, Array]:
    """Points (N, 3) and the scene's boxes, level, from the newest position of the sensor."""
    sweeps = int(rng.choice(plan.sweeps))
    speed_mps = 0.0 if rng.random() < plan.parked_share else rng.uniform(0.1, 2)
    rover = Rover.random(rng, scene.ground, rng.uniform(-TRACK_M / 2, TRACK_M / 2 - 1), speed_mps)
    height_m = log_uniform(rng, *plan.sensor_height_m)
    lidar = Lidar.random(rng, beam_table(rng.choice(plan.lidars)), scene, height_m, log_uniform(rng, 0.005, 0.09))
    return joined_sweeps(rng, scene, rover, lidar, sweeps, plan.range_m)


def joined_sweeps(
    rng: Generator, scene: Scene, rover: Rover, lidar: Lidar, sweeps: int, range_m: float
) -> tuple[Array, Array]:
    """The same, of a given rover and sensor."""
    scans = [lidar.scan(rng, scene, rover, (turn + 1) * SWEEP_S) for turn in range(sweeps)]
    origin = scans[-1].poses[-1, :3, 3]
    drift_m = rng.uniform(0, 0.015) * (rover.speed_mps > 0)  # Odometry's error from one sweep to the next.
    clouds = []
    for scan in scans:
        cloud = (scan.points @ scan.poses[:, :3, :3].transpose(0, 2, 1) + scan.poses[:, None, :3, 3] - origin).reshape(
            -1, 3
        )
        cloud = cloud[np.hypot(cloud[:, 0], cloud[:, 1]) < range_m]
        slip = Rotation.from_rotvec(rng.normal(0, drift_m / 4, 3))
        clouds.append(cloud @ slip.as_matrix() + rng.normal(0, drift_m, 3))
    return np.concatenate(clouds, dtype=np.float32), scene.boxes - [*origin, 0, 0, 0, 0]
