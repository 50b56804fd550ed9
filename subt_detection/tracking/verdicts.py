"""This module takes the operator's verdicts, which come as points in any frame."""

from contextlib import suppress

import numpy as np

from subt_detection.errors import InputError
from subt_detection.frontend.pose_selector import PoseSelector
from subt_detection.geometry.arrays import Array
from subt_detection.geometry.pose_buffer import PoseError
from subt_detection.geometry.poses import transform_points
from subt_detection.tracking.find import Verdict
from subt_detection.tracking.finds import VERDICT_REACH_M
from subt_detection.tracking.mission import Mission

_NEWEST_S = 2.0**32  # later than any stamp


def give_verdict(
    mission: Mission, poses: PoseSelector, verdict: Verdict, point: Array, frame_id: str, stamp_s: float
) -> None:
    """Gives the verdict to the find nearest a point (3,), or raises InputError that says why there is none."""
    try:
        position = transform_points(point, _map_from(frame_id, stamp_s, mission, poses))
    except PoseError as error:
        raise InputError(f"nothing was {verdict}: {error}") from error
    if not mission.finds.give_verdict(position, verdict):
        x, y, z = position
        place = f"({x:.2f}, {y:.2f}, {z:.2f}) in '{mission.frame_id}'"
        raise InputError(f"nothing was {verdict}: no find is within {VERDICT_REACH_M:g} m of {place}")


def _map_from(frame_id: str, stamp_s: float, mission: Mission, poses: PoseSelector) -> Array:
    """Returns a frame's pose (4, 4) in that of the finds: by TF, as RViz drew them, or else by the odometry.

    A base station's clock is often not the rover's, so the newest pose stands in where the stamp has none.
    """
    state = mission.alignment.state

    def lookup(times_s: Array, hold: bool) -> Array:
        if poses.tf.links(state.frame_id, frame_id):
            return poses.tf.lookup(state.frame_id, frame_id, times_s, hold=hold)
        if frame_id == state.odom_frame:
            return state.map_from_odom[None]
        return state.map_from_odom @ poses.lookup(frame_id, times_s, hold=hold)

    if not frame_id:
        return np.eye(4)
    with suppress(PoseError):
        return np.asarray(lookup(np.array([stamp_s]), hold=False)[0])
    return np.asarray(lookup(np.array([_NEWEST_S]), hold=True)[0])
