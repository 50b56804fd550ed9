"""A sweep, put where it was taken: de-skewed, level, and without the robot's own body."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from subt_detection.formats.pointcloud2 import Sweep
from subt_detection.frontend.pose_selector import Localiser
from subt_detection.geometry.arrays import Array, kernel
from subt_detection.geometry.axes import to_body_axes
from subt_detection.geometry.points import rotate_points
from subt_detection.geometry.pose_buffer import NoLinkError
from subt_detection.geometry.poses import gap_between
from subt_detection.settings import Sensor, Settings, frame_name

MAX_STEP_M = 1.0  # Within a sweep, or from one to the next; more is a jump of the odometry, not motion.
_POSES_A_SWEEP = 11
_NO_BODY_M = np.full((2, 3), np.inf)


@dataclass(frozen=True)
class PlacedSweep:
    points: Array  # (N, 3), from `origin` along the axes of `frame_id`: float32 is enough even in UTM
    pose: Array  # (4, 4): the sensor's in `frame_id`, at the stamp
    frame_id: str
    stamp_s: float
    eye: str = ""  # the sensor's frame, if it was posed; if not, that is `frame_id`, which may move
    # Where up is unknown, what turned the points from `frame_id` to a camera's body axes.
    camera_axes: Array | None = None

    @property
    def posed(self) -> bool:
        return bool(self.eye)

    @property
    def origin(self) -> Array:
        return self.pose[:3, 3]


def place(sweep: Sweep, poses: Localiser, settings: Settings, sensor: Sensor) -> PlacedSweep:
    """Raises PoseError if the sweep cannot be placed yet."""
    eye, stamp = poses.prepare(sweep, sensor), np.array([sweep.stamp_s])
    if not eye:
        raise NoLinkError("the cloud has no frame_id")
    if eye == poses.source.world and sensor == "rgbd":
        raise NoLinkError(f"fixed_frame is the camera's own, '{eye}', which does not tell which way is up")
    pose = poses.lookup(eye, stamp)[0]
    knots, motion = _motion(sweep, poses)
    motion[:, :3, 3] -= pose[:3, 3]
    to_base, body_m = np.eye(4)[None], _NO_BODY_M
    with suppress(NoLinkError):
        # The body rides with the sensor, so one pose serves the whole sweep.
        to_base = poses.tf.lookup(frame_name(settings.base_frame), sweep.frame_id, stamp, hold=True)
        body_m = np.array([settings.body_min_m, settings.body_max_m], float)
    points = _deskewed(sweep.points, knots, motion, float(settings.min_range_m), to_base, body_m)
    return PlacedSweep(points, pose, poses.source.world, sweep.stamp_s, eye)


def unplaced(sweep: Sweep, settings: Settings, sensor: Sensor) -> PlacedSweep:
    """The sweep in its own frame. A LiDAR's is taken to be level."""
    still, knots = np.eye(4)[None], np.zeros(len(sweep.points))
    points = _deskewed(sweep.points, knots, still, float(settings.min_range_m), still, _NO_BODY_M)
    if sensor == "lidar":
        return PlacedSweep(points, np.eye(4), sweep.frame_id, sweep.stamp_s)
    axes = to_body_axes(points)
    return PlacedSweep(rotate_points(points, axes), np.eye(4), sweep.frame_id, sweep.stamp_s, camera_axes=axes)


def _motion(sweep: Sweep, poses: Localiser) -> tuple[Array, Array]:
    """As `_deskewed` takes them. A sweep across a jump is taken as instant, which smears it far less."""
    if sweep.offsets_s is not None and len(sweep.points) and (span_s := np.ptp(sweep.offsets_s)) > 0:
        first_s = sweep.offsets_s.min()
        motion = poses.lookup(sweep.frame_id, sweep.stamp_s + first_s + np.linspace(0, span_s, _POSES_A_SWEEP))
        if gap_between(motion[0], motion[-1])[0] < MAX_STEP_M:
            return (sweep.offsets_s - first_s) * ((_POSES_A_SWEEP - 1) / span_s), motion
    return np.zeros(len(sweep.points)), poses.lookup(sweep.frame_id, np.array([sweep.stamp_s]))


@kernel
def _deskewed(points: Array, knots: Array, poses: Array, least_m: float, to_base: Array, body_m: Array) -> Array:
    """Each point moved by its own pose, as float32; but for those that are too near, or between the body's corners.

    `knots` (N,) index the poses (K, 4, 4), fractionally. These are close together, so a linear blend will do.
    """
    kept, count = np.empty((len(points), 3), np.float32), 0
    for i in range(len(points)):
        x, y, z, before = points[i, 0], points[i, 1], points[i, 2], int(knots[i])
        after, share, square, on_body = min(before + 1, len(poses) - 1), knots[i] - before, 0.0, True
        for row in range(3):
            early, late = _along(poses, before, row, x, y, z), _along(poses, after, row, x, y, z)
            kept[count, row] = moved = early + share * (late - early)
            square += moved * moved
            in_base = _along(to_base, 0, row, x, y, z)
            on_body &= (body_m[0, row] <= in_base) & (in_base <= body_m[1, row])
        count += square >= least_m * least_m and not on_body
    return kept[:count]


@kernel
def _along(poses: Array, knot: int, row: int, x: float, y: float, z: float) -> Any:
    return poses[knot, row, 0] * x + poses[knot, row, 1] * y + poses[knot, row, 2] * z + poses[knot, row, 3]
