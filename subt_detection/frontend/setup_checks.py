"""These checks tell from a sensor's points what is likely wrong with its set-up. Their texts are for the user."""

import numpy as np

from subt_detection.formats.pointcloud2 import Sweep
from subt_detection.frontend.deskew import DeskewedSweep
from subt_detection.frontend.pose_selector import BODY_NAME
from subt_detection.geometry.arrays import Array
from subt_detection.geometry.axes import levelling_of
from subt_detection.geometry.points import column_extents, even_sample
from subt_detection.settings import Sensor

MOUNT_SLACK_M = 0.3  # The base frame may be at the axles.
_SAMPLE = 6000
_LEAST_POINTS = 100
_UNITS = ((1000.0, "millimetres"), (150.0, "centimetres or millimetres"))  # by the least range of the nearest tenth
_NEAR_M, _CELL_M, _FLAT_M = 8.0, 0.4, 0.12
_ON_FLOOR_M = 0.05  # A cloud in base_link has its origin there.
_LEVEL_M = 0.15  # Nearer to the sensor's height, every beam looks flat.


def setup_warning(deskewed: DeskewedSweep, sensor: Sensor) -> str:
    """Returns a warning about the sweep's units or axes, or an empty text if all looks right."""
    points = even_sample(deskewed.points, _SAMPLE).astype(float)
    if len(points) < _LEAST_POINTS:
        return ""
    if unit := wrong_unit(points):
        return f"the cloud seems to be in {unit}, or far from its sensor; it must be in metres"
    if deskewed.camera_axes is not None or deskewed.world_may_lean:  # No frame claims to know which way is up.
        return ""
    points = points @ levelling_of(deskewed.guesses_at_up(sensor)[0]).T
    if BODY_NAME.fullmatch(deskewed.poses.sensor_frame if deskewed.poses else deskewed.sweep.frame_id):
        return ""  # From the robot's base, all points may well be above.
    frame = f"'{deskewed.sweep.frame_id}'" if deskewed.sweep.frame_id else "the cloud"
    if (points[:, 2] > 0).mean() > 0.99:
        if deskewed.poses:
            return f"by TF, all points are above the sensor: is the cloud in optical axes, while {frame} has x forward?"
        return "all points are above the sensor: if the cloud is a camera's, in optical axes, its kind is rgbd"
    if sensor == "lidar" and is_upside_down(points, deskewed.mount_height_m):
        remedy = f"does TF give {frame} its true axes?" if deskewed.poses else f"z must be up in {frame}"
        return f"the floor seems to be above the sensor, as if that were upside down: {remedy}"
    return ""


def wrong_unit(points: Array) -> str:
    """Returns the unit that the points (N, 3) seem to have, or an empty text if it may well be metres."""
    near = np.percentile(np.linalg.norm(points, axis=1), 10)  # Some drivers put missing returns far away.
    return next((unit for least, unit in _UNITS if near > least), "")


def is_upside_down(points: Array, mount_height_m: float | None = None) -> bool:
    """Returns whether z seems to point down. A robot's LiDAR sees more floor than ceiling, and more space above it."""
    near = points[np.hypot(points[:, 0], points[:, 1]) < _NEAR_M]
    if mount_height_m and _flat_count(near[abs(near[:, 2] + mount_height_m) < MOUNT_SLACK_M]) > len(near) / 50:
        return False  # The floor is where TF says, however near the ceiling is.
    floor, ceiling = _flat_count(near[near[:, 2] < _ON_FLOOR_M]), _flat_count(near[near[:, 2] > _LEVEL_M])
    if ceiling < max(2 * floor, len(near) / 20, 20):
        return False
    return floor < ceiling / 20 or bool(np.percentile(near[:, 2], [1, 99]).sum() < 0)


def why_empty(sweep: Sweep) -> str:
    if not len(sweep.points):
        return "the cloud has no valid points"
    nearest_m = np.linalg.norm(sweep.points.astype(float), axis=1).min()
    hint = "; is it in metres, with the sensor at its origin?" if nearest_m > 50 else ""
    return f"the crop leaves none of the cloud's points, of which the nearest is {nearest_m:.1f} m away{hint}"


def why_no_ground(deskewed: DeskewedSweep) -> str:
    frame = deskewed.sweep.frame_id
    hint = f"does TF give '{frame}' its true axes?" if deskewed.poses else "is the sensor upright?"
    return f"no ground is in view, so nothing on it can be found; if the floor should be in view, {hint}"


def _flat_count(points: Array) -> int:
    """Returns how many of the points lie in cells with no height to them."""
    low_m, high_m = column_extents(points, _CELL_M)
    return int((high_m - low_m < _FLAT_M).sum())
