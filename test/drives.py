"""This module ray-casts small drives past people, with numpy alone, and lets a test put faults into them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.spatial.transform import Rotation

from subt_detection.formats.bag_writer import Entry, tf_message, write_bag
from subt_detection.formats.bags import open_bag
from subt_detection.formats.pointcloud2 import decode_cloud
from subt_detection.geometry.axes import OPTICAL_TO_BODY
from subt_detection.geometry.pose_buffer import Transform
from subt_detection.offline.replay import replay
from test.samples import CAMERA_TOPIC, LIDAR_TOPIC, XYZ, cloud, in_order

START_S = 1000.0
VLP16, WIDE = np.linspace(-15, 15, 16), np.linspace(-45, 45, 48)
# Each limb is two ends and a radius, for a person who faces +x. All but the first two have a mirror image.
_SITTER = [
    ((-0.3, 0, 0.77), (-0.3, 0, 0.81), 0.095),
    ((-0.31, 0, 0.6), (-0.3, 0, 0.72), 0.055),
    ((-0.26, 0.07, 0.12), (-0.33, 0.08, 0.52), 0.115),
    ((-0.22, 0.1, 0.09), (0.15, 0.15, 0.16), 0.08),
    ((0.15, 0.15, 0.16), (0.54, 0.18, 0.06), 0.055),
    ((0.54, 0.18, 0.06), (0.6, 0.2, 0.2), 0.04),
    ((-0.33, 0.2, 0.56), (-0.28, 0.26, 0.3), 0.048),
    ((-0.28, 0.26, 0.3), (-0.05, 0.22, 0.2), 0.038),
]


def pose(x=0.0, y=0.0, z=0.0, **degrees):
    """Returns a pose (4, 4), turned by any of `roll`, `pitch` and `yaw`."""
    matrix = np.eye(4)
    angles = [degrees.get(name, 0) for name in ("roll", "pitch", "yaw")]
    matrix[:3, :3], matrix[:3, 3] = Rotation.from_euler("xyz", angles, degrees=True).as_matrix(), (x, y, z)
    return matrix


def hall(half_width_m=4.0, height_m=3.0):
    """Returns the blocks, each of two corners, of a long hall with pillars at uneven steps."""
    floor, ceiling = [(-40, -20, -1), (60, 20, 0)], [(-40, -20, height_m), (60, 20, height_m + 1)]
    walls = [[(-40, y, 0), (60, y + 1, height_m)] for y in (half_width_m, -half_width_m - 1)]
    steps = zip((-7, -3.4, 1.1, 3.3, 8.2, 12.9, 15.5, 21, 27.3), (1, -1) * 5, strict=False)
    pillars = [[(x, side * half_width_m - 0.3, 0), (x + 0.4, side * half_width_m + 0.3, height_m)] for x, side in steps]
    return [floor, ceiling, *walls, *pillars]


def ahead(speed_mps):
    return lambda time_s: pose(speed_mps * time_s)


@dataclass(frozen=True)
class Drive:
    """A Drive is a rover with a LiDAR and perhaps a camera, among blocks and people who sit. Times start at 0."""

    people: Sequence = (pose(4, 2.5, yaw=-100),)  # their poses
    blocks: Sequence = field(default_factory=hall)
    route: Callable = pose  # the base pose at a time; by default, 1 m/s along x
    seconds: float = 3.0
    beams_deg: Sequence = field(default_factory=lambda: VLP16)
    mount: np.ndarray = field(default_factory=lambda: pose(z=0.6))  # the LiDAR's, by TF
    mount_error: np.ndarray = field(default_factory=pose)  # by which each sensor's true mount differs
    lidar: bool = True
    camera: bool = False
    frames: tuple = ("odom", "base_link")
    odometry: Callable = lambda time_s, true_pose: true_pose  # what TF says
    clock: Callable = lambda time_s: time_s  # of every stamp
    spoil: Callable = lambda time_s, topic, points: points  # what is published; None for no cloud

    @property
    def centres(self):
        return np.array([(person @ [0.1, 0, 0.45, 1])[:3] for person in self.people]).reshape(-1, 3)

    def entries(self):
        """Returns the bag's entries. A sweep is taken at one instant."""
        rng, camera = np.random.default_rng(0), pose(0.4, z=0.6, pitch=15)
        camera[:3, :3] = camera[:3, :3] @ OPTICAL_TO_BODY
        sensors = [(LIDAR_TOPIC, "velodyne", self.mount, _lidar_rays(self.beams_deg), 100)] * self.lidar
        sensors += [(CAMERA_TOPIC, "camera_optical", camera, _camera_rays(), 7)] * self.camera
        mounts = [Transform.of(self.frames[1], frame, None, mount) for _, frame, mount, *_ in sensors]
        entries = [Entry("/tf_static", START_S, tf_message(mounts))]
        for step in range(round(20 * self.seconds) + 1):
            time_s = step / 20
            stamp_s, base = START_S + self.clock(time_s), self.route(time_s)
            by_tf = Transform.of(*self.frames, stamp_s, self.odometry(time_s, base))
            entries.append(Entry("/tf", START_S + time_s + 0.03, tf_message([by_tf])))
            for topic, frame, mount, rays, reach_m in sensors if step and step % 2 == 0 else ():
                ranges_m = self._ranges_m(base @ mount @ self.mount_error, rays) + rng.normal(0, 0.008, len(rays))
                points = rays[ranges_m < reach_m] * ranges_m[ranges_m < reach_m, None]
                if (points := self.spoil(time_s, topic, points)) is not None:
                    entries.append(Entry(topic, START_S + time_s + 0.01, cloud(points, frame, stamp_s, XYZ)))
        return in_order(*entries)

    def sweep(self):
        """Returns the LiDAR's points at the start, in its own frame."""
        entries = replace(self, seconds=0.1, route=lambda _: self.route(0)).entries()
        return next(decode_cloud(entry.message).points for entry in entries if entry.topic == LIDAR_TOPIC)

    def _ranges_m(self, sensor, rays):
        origin, rays = sensor[:3, 3], rays @ sensor[:3, :3].T + 1e-12
        ranges_m = np.full(len(rays), np.inf)
        for corners in self.blocks:
            low, high = (np.subtract(corners, origin)[:, :, None] / rays.T).astype(np.float32)
            enters, leaves = np.minimum(low, high).max(axis=0), np.maximum(low, high).min(axis=0)
            ranges_m = np.where((enters > 0) & (enters <= leaves), np.minimum(ranges_m, enters), ranges_m)
        for person, centre in zip(self.people, self.centres - origin, strict=True):
            aimed = np.flatnonzero(centre @ centre - np.maximum(rays @ centre, 0) ** 2 < 0.7)
            balls = _BALLS[:, :3] @ person[:3, :3].T + person[:3, 3] - origin
            along_m = rays[aimed] @ balls.T
            squares = _BALLS[:, 3] ** 2 - (balls**2).sum(axis=1) + along_m**2
            hits_m = np.where((squares > 0) & (along_m > 0), along_m - np.sqrt(abs(squares)), np.inf)
            ranges_m[aimed] = np.minimum(ranges_m[aimed], hits_m.min(axis=1))
        return ranges_m


def run(pipeline, entries, folder):
    """Returns the results of the entries, as a bag in that folder."""
    write_bag(folder / "bag", entries)
    with open_bag(folder / "bag") as bag:
        topics = {LIDAR_TOPIC: "lidar", CAMERA_TOPIC: "rgbd"}
        return list(replay(bag, {topic: topics[topic] for topic in bag.topics if topic in topics}, pipeline))


def _balls():
    limbs = [np.linspace([*start, radius], [*end, radius], 12) for start, end, radius in _SITTER]
    return np.vstack([*limbs, *(limb * [1, -1, 1, 1] for limb in limbs[2:])])


def _lidar_rays(beams_deg):
    around, up = np.meshgrid(np.radians(np.arange(0, 360, 0.4)), np.radians(beams_deg), indexing="ij")
    return np.column_stack(
        [(np.cos(up) * np.cos(around)).ravel(), (np.cos(up) * np.sin(around)).ravel(), np.sin(up).ravel()]
    )


def _camera_rays():
    down, right = np.mgrid[-0.45:0.45:120j, -0.6:0.6:160j].reshape(2, -1)
    return np.column_stack([right, down, np.ones_like(down)]) / np.sqrt(1 + right**2 + down**2)[:, None]


_BALLS = _balls()
