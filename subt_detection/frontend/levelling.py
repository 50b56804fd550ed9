"""This module decides which way is up in a window, since the models know only level ground.

The frames usually say it. They do not on a ramp, in a world that leans as FAST-LIO's does, or with a mount that TF has
wrong; then the ground in view does. Where frames and ground disagree and neither is sure, the windows take turns.
"""

import math
from collections.abc import Sequence

import numpy as np

from subt_detection.frontend.deskew import DeskewedSweep
from subt_detection.frontend.setup_checks import MOUNT_SLACK_M, is_upside_down
from subt_detection.geometry.arrays import Array
from subt_detection.geometry.axes import UP, levelling_of
from subt_detection.geometry.plane_search import GroundPlane, ground_plane, surface_sample
from subt_detection.geometry.points import even_sample
from subt_detection.settings import Sensor

_PERIOD_S = 0.35  # between two searches for the ground
_HELD_S = 3.0  # The last ground holds so long where none is in view.
_AGREEING = np.cos(np.radians(10))
_ROCKING = np.cos(np.radians(20))  # A robot may lean this much on level ground.
_SURE_SUPPORT = 120  # voxels; a cave's bank seldom has as many
_CLEAR_SCORE = 0.9
_SETTLING_VOTES, _SETTLED_TURNS = 5, 10


class Leveller:
    """A Leveller follows the ground under one sensor."""

    def __init__(self, sensor: Sensor) -> None:
        self.ground: GroundPlane | None = None  # as the last window showed it, if it was searched for there
        self.sure_ground: GroundPlane | None = None  # by the last search, unless that left up in doubt
        self._sensor = sensor
        self._up = UP  # in the world frame
        self._rival_up: Array | None = None  # what the frames say, while that is in doubt
        self._searched_s = self._found_s = -math.inf
        self._votes = 0  # clear detections by `_up`, less those by its rival
        self._windows = 0
        self._is_rivals_turn = False

    @property
    def favoured_up(self) -> Array:
        return self._rival_up if self._rival_up is not None and self._votes < 0 else self._up

    @property
    def is_inverted(self) -> bool:
        """Returns whether detections have shown the sensor to be upside down, against what the frames say."""
        return self._rival_up is not None and self._up @ self._rival_up < 0 < self._votes

    def levelling(self, sweeps: Sequence[DeskewedSweep], hint: Array | None = None) -> Array:
        """Returns the rotation (3, 3) that levels a window's sweeps. `hint` is up by another sensor."""
        self.ground = None
        if abs(sweeps[-1].stamp_s - self._searched_s) >= _PERIOD_S:
            self._search(sweeps, hint)
            self.sure_ground = self.ground if self._rival_up is None else None
        self._windows += 1
        is_turn = self._windows % (_SETTLED_TURNS if abs(self._votes) >= _SETTLING_VOTES else 2) == 0
        self._is_rivals_turn = is_turn != (self._votes < 0)
        return levelling_of(self._rival_up if self._rival_up is not None and self._is_rivals_turn else self._up)

    def credit(self, best_score: float) -> None:
        """Takes the best score in the last window. Things are only found the right way up, which settles a doubt."""
        if self._rival_up is not None and best_score >= _CLEAR_SCORE:
            self._votes = int(np.clip(self._votes + (-1 if self._is_rivals_turn else 1), -20, 20))

    def _search(self, sweeps: Sequence[DeskewedSweep], hint: Array | None) -> None:
        self._searched_s, points = sweeps[-1].stamp_s, _joined(sweeps)
        guesses = [*([] if hint is None else [hint]), *sweeps[-1].guesses_at_up(self._sensor)]
        by_frames = guesses[0] if hint is not None or guesses[0] @ UP < _ROCKING else UP
        sample = surface_sample(points)
        ground = _first_ground(sample, guesses)
        if self._sensor == "lidar":
            above = _ceiling_as_ground(sample, sweeps[-1], guesses[0], ground)
            by_guess = even_sample(points, 3000) @ levelling_of(guesses[0]).T
            if above or is_upside_down(by_guess, sweeps[-1].mount_height_m):
                self._up, self._rival_up = above.up if above else -guesses[0], ground.up if ground else by_frames
                return
        self.ground, self._rival_up = ground, None
        if self.ground:
            self._up, self._found_s = self.ground.up, self._searched_s
            if self.ground.support < _SURE_SUPPORT and all(self._up @ guess < _AGREEING for guess in guesses):
                self._rival_up = by_frames
        elif abs(self._searched_s - self._found_s) > _HELD_S:
            self._up = by_frames
        self._votes *= self._rival_up is not None


def lone_levelling(points: Array) -> Array:
    """Returns the rotation (3, 3) that levels a LiDAR's cloud with no poses. Only a sure ground overrules its z."""
    ground = ground_plane(surface_sample(points), UP)
    return levelling_of(ground.up if ground and ground.support >= _SURE_SUPPORT else UP)


def _ceiling_as_ground(
    sample: Array, sweep: DeskewedSweep, guess: Array, ground: GroundPlane | None
) -> GroundPlane | None:
    """Returns the plane above the sensor if that is the likelier ground, as it is for one mounted upside down."""
    height_m = sweep.mount_height_m

    def fits_mount(plane: GroundPlane | None) -> bool:
        return plane is not None and height_m is not None and abs(plane.sensor_height_m - height_m) < MOUNT_SLACK_M

    if fits_mount(ground) or (height_m is None and not sweep.world_may_lean):
        return None
    above = ground_plane(sample, -guess)
    is_nearer = above and not (ground and ground.sensor_height_m < above.sensor_height_m)
    return above if is_nearer and (fits_mount(above) or sweep.world_may_lean) else None


def _first_ground(sample: Array, guesses: Sequence[Array]) -> GroundPlane | None:
    for index, guess in enumerate(guesses):
        if all(guess @ tried < _AGREEING for tried in guesses[:index]) and (ground := ground_plane(sample, guess)):
            return ground
    return None


def _joined(sweeps: Sequence[DeskewedSweep]) -> Array:
    """Returns a sample (N, 3) of the sweeps' points, from the last one's sensor."""
    shifts = [(sweep.sensor_position - sweeps[-1].sensor_position).astype(np.float32) for sweep in sweeps]
    count = 8000 // len(sweeps)
    return np.concatenate([even_sample(one.points, count) + shift for one, shift in zip(sweeps, shifts, strict=True)])
