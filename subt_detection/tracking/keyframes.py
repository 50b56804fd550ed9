"""Thin copies of windows from along the way, of which the map is drawn."""

import numpy as np
from scipy.spatial import KDTree

from subt_detection.geometry.arrays import Array
from subt_detection.geometry.points import rotate_points, thinned
from subt_detection.geometry.voxels import voxelise
from subt_detection.tracking.result import Result
from subt_detection.tracking.robot_path import Track

CEILING_M = 0.6  # Above the sensor; seen from above, higher points would hide the floor.
_VOXEL_M = np.array([0.1, 0.1, 0.5], np.float32)  # Tall, or walls would take most of the points.
_POINTS = 4000
_SPACING_M = 1.0
_MOST_STATIONS = 400  # Then each new one takes the place of the most crowded.
STATION = np.dtype(
    [
        ("stamp_s", float),
        ("origin", float, 3),  # in the odometry's frame
        ("middle", float, 3),  # of its points, which moves when a camera only turns
        ("points", np.float16, (_POINTS, 3)),  # from the origin; repeated, if there are fewer
    ]
)


class Overview:
    def __init__(self, stations: Array | None = None) -> None:
        self.stations = np.empty(0, STATION) if stations is None else stations

    def add(self, result: Result) -> None:
        """Unless there is one of much the same place."""
        stations, middle = self.stations, result.origin + thinned(result.points, 200).mean(axis=0)
        spacing_m, spare = _SPACING_M, []
        if len(stations) >= _MOST_STATIONS:
            # Two neighbours, as a station may be close to one and yet the only one before a long gap.
            gaps_m = KDTree(stations["middle"]).query(stations["middle"], 3)[0][:, 1:].mean(axis=1)
            spacing_m, spare = 1.2 * gaps_m.min(), [gaps_m.argmin()]
        if (np.linalg.norm(stations["middle"] - middle, axis=1) < spacing_m).any():
            return
        if len(low := result.points[result.points[:, 2] < CEILING_M]):
            points = np.resize(thinned(voxelise(low / _VOXEL_M, 1.0)[1] * _VOXEL_M, _POINTS), (_POINTS, 3))
            station = np.array((result.sweep.stamp_s, result.origin, middle, points), STATION)
            self.stations = np.append(np.delete(stations, spare), station)

    def rebase(self, old_in_new: Array) -> None:
        self.stations, turn = self.stations.copy(), old_in_new[:3, :3].copy()
        for name in ("origin", "middle"):
            self.stations[name] = self.stations[name] @ turn.T + old_in_new[:3, 3]
        for station in self.stations:
            station["points"] = rotate_points(station["points"].astype(np.float32), turn)

    def points(self, track: Track) -> Array:
        """(stations, N, 3), in the frame of the finds."""
        placements = track.placements(self.stations["stamp_s"])
        points = self.stations["points"] + self.stations["origin"][:, None]
        return np.asarray(points @ placements[:, :3, :3].transpose(0, 2, 1) + placements[:, None, :3, 3])
