"""The coverage is the map of the floor on which a lying person would have been found.

It is kept in small submaps, each tied to a time, so that a loop closure moves it as it moves the finds.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from subt_detection.frontend.window import Window
from subt_detection.geometry.arrays import Array
from subt_detection.geometry.axes import levelling_of
from subt_detection.geometry.poses import gap_between, transform_points
from subt_detection.settings import Settings
from subt_detection.tracking.floor_view import CELL_M, CREDIT, SEEN_RANGE_M, SIDE_CELLS, floor_view
from subt_detection.tracking.mosaic import CENTRE, FULL_CREDIT, CoverageGrid, Mosaic, draw

# The ranges and the numbers of views were chosen by benchmarks/searched_floor.py; the models know these heights.
_RANGE_M = {"lidar": 5.0, "rgbd": 4.0}
_SENSOR_HEIGHT_M = 0.2, 2.2
_HALF_BODY_M = 1.0  # All of a body must be inside the crop.
_PERIOD_S = 0.49  # Views are as far apart as a find's sightings.
# A cell needs more clear views than a find needs sightings, as a model misses now and then.
_SPARE_VIEWS = {"lidar": 3, "rgbd": 1}
_STILL_M, _STILL_RAD = 0.1, math.radians(5)
_SUBMAP_VIEWS = 100  # The odometry drifts, even within a small room.
_SAME_SLOPE = math.cos(math.radians(15))
_MOVED_M = 0.05
_MOST_SUBMAPS = 3000  # Then the most crowded one goes. They take 20 MB, and last for 13 km.
_CORNERS = np.array([[x, y, 0, 1] for x in (0, 2 * CENTRE[0]) for y in (0, 2 * CENTRE[1])]).T
SUBMAP = np.dtype(
    [
        ("time_s", float),
        ("pose", float, (4, 4)),  # in the frame of the finds: of the first cell's corner, on the floor, with z up
        ("map_from_odom", float, (4, 4)),  # by which it has that pose
        ("cells", np.uint8, (SIDE_CELLS, SIDE_CELLS)),
    ]
)


class _Stand(NamedTuple):
    """A _Stand is where a sensor last stood, with the views that it has had from there."""

    pose: Array
    views: int
    time_s: float  # of the last


class Coverage:
    """A Coverage takes a view of the floor from some of the windows that were searched, and adds them up."""

    def __init__(self, submaps: Array | None = None) -> None:
        self.submaps = np.empty(0, SUBMAP) if submaps is None else submaps  # oldest first
        self.revision = 0  # It changes whenever the map may have.
        self._mosaic = Mosaic()
        self._mosaic.invalidate(self.submaps["pose"])
        self._stands: dict[str, _Stand] = {}  # by topic
        self._views = 0  # in the last submap; 0 if it takes no more
        self._credited = np.zeros((SIDE_CELLS, SIDE_CELLS), bool)  # its cells that have had credit since that time
        self._credited_s = -math.inf

    @property
    def floor_z_m(self) -> float:
        """Returns the floor's height where the last submap began."""
        return float(self.submaps["pose"][-1, 2] @ CENTRE) if len(self.submaps) else 0.0

    def observe(self, window: Window, time_s: float, map_from_odom: Array, settings: Settings) -> None:
        """Takes in a window that was searched for people, by sensors that were sound."""
        needed_views, ground = settings.confirm_sightings + _SPARE_VIEWS[window.sensor], window.ground
        if not ground or not self._takes_view(window, time_s):
            return
        foot = window.newest.sensor_position - ground.sensor_height_m * ground.up
        if not self._fits_last_submap(foot, ground.up, map_from_odom):
            self._start_submap(foot, ground.up, time_s, map_from_odom)
        range_m = min(_RANGE_M[window.sensor], settings.of(window.sensor).max_range_m - _HALF_BODY_M)
        highest_m = min(_SENSOR_HEIGHT_M[1], -settings.min_height_m - CELL_M)
        credit = FULL_CREDIT // needed_views if _SENSOR_HEIGHT_M[0] < ground.sensor_height_m < highest_m else 0
        grid_from_odom = np.linalg.inv(self.submaps["pose"][-1]) @ map_from_odom
        self._add_view(floor_view(window, grid_from_odom, range_m, credit), time_s)

    def end_submap(self) -> None:
        """Keeps later views apart from the earlier ones, which SLAM may move otherwise."""
        self._views = 0
        self._stands.clear()

    def searched_m2(self) -> float:
        self._mosaic.update(self.submaps["pose"], self.submaps["cells"])
        return self._mosaic.searched_m2()

    def grid(self, most_cells: int) -> CoverageGrid:
        """Returns the coverage in the frame of the finds, with no more cells than that."""
        self._mosaic.update(self.submaps["pose"], self.submaps["cells"])
        return self._mosaic.grid(most_cells)

    def realign(self, map_from_odom_at: Callable[[Array], Array]) -> None:
        """Moves each submap by the `map_from_odom` (N, 4, 4) that now holds at its time (N,)."""
        if not len(submaps := self.submaps):
            return
        map_from_odom = map_from_odom_at(submaps["time_s"])
        poses = map_from_odom @ np.linalg.inv(submaps["map_from_odom"]) @ submaps["pose"]
        moved = abs((poses - submaps["pose"]) @ _CORNERS).max(axis=(1, 2)) > _MOVED_M
        if moved.any():
            self._note_change(np.concatenate([submaps["pose"][moved], poses[moved]]))
            submaps["pose"][moved], submaps["map_from_odom"][moved] = poses[moved], map_from_odom[moved]

    def rebase(self, new_from_old: Array) -> None:
        """Takes note that the odometry has a new frame. The submaps stay where they are."""
        self.submaps["map_from_odom"] = self.submaps["map_from_odom"] @ np.linalg.inv(new_from_old)
        self.end_submap()

    def _takes_view(self, window: Window, time_s: float) -> bool:
        """Returns whether a view is due, and if so counts it. A sensor that stands still soon has nothing to add."""
        pose = window.newest.sensor_pose
        stand = self._stands.get(window.topic, _Stand(pose, 0, -math.inf))
        if abs(time_s - stand.time_s) < _PERIOD_S:
            return False
        gap_m, gap_rad = gap_between(pose, stand.pose)
        if gap_m > _STILL_M or gap_rad > _STILL_RAD:
            stand = _Stand(pose, 0, time_s)
        if stand.views >= FULL_CREDIT:
            return False
        self._stands[window.topic] = _Stand(stand.pose, stand.views + 1, time_s)
        return True

    def _fits_last_submap(self, foot: Array, up: Array, map_from_odom: Array) -> bool:
        """Returns whether a view from above that point of the floor, in the odometry's frame, belongs in it."""
        if not 0 < self._views < _SUBMAP_VIEWS:
            return False
        last, in_map = self.submaps[-1], transform_points(foot, map_from_odom)
        offset_m = transform_points(in_map, np.linalg.inv(last["pose"])) - CENTRE[:3]
        return bool(
            abs(offset_m).max() < CENTRE[0] - SEEN_RANGE_M
            and last["pose"][:3, 2] @ map_from_odom[:3, :3] @ up > _SAME_SLOPE
            and math.dist(in_map, transform_points(foot, last["map_from_odom"])) < CELL_M
        )

    def _start_submap(self, foot: Array, up: Array, time_s: float, map_from_odom: Array) -> None:
        pose = np.eye(4)
        pose[:3, :3] = levelling_of(map_from_odom[:3, :3] @ up).T
        pose[:3, 3] = transform_points(foot, map_from_odom) - pose[:3, :3] @ CENTRE[:3]
        pose[:2, 3] = np.round(pose[:2, 3] / CELL_M) * CELL_M  # Its cells are the mosaic's, until SLAM moves it.
        if len(self.submaps) >= _MOST_SUBMAPS:
            centres = (self.submaps["pose"] @ CENTRE)[:, :3]
            spare = KDTree(centres).query(centres, 3)[0].sum(axis=1).argmin()
            self._note_change(self.submaps["pose"][[spare]])
            self.submaps = np.delete(self.submaps, spare)
        self.submaps = np.append(self.submaps, np.array((time_s, pose, map_from_odom, 0), SUBMAP))
        self._views, self._credited_s = 0, -math.inf

    def _add_view(self, cells: Array, time_s: float) -> None:
        """Adds a view to the last submap. Two sensors that see a cell at once give a find only one sighting."""
        if abs(time_s - self._credited_s) >= _PERIOD_S:
            self._credited[:], self._credited_s = False, time_s
        cells[self._credited] &= ~np.uint8(CREDIT)
        self._credited |= cells & CREDIT > 0
        draw(self.submaps["cells"][-1], cells, np.eye(2), np.zeros(2))
        self._views += 1
        self._note_change(self.submaps["pose"][-1:])

    def _note_change(self, poses: Array) -> None:
        self._mosaic.invalidate(poses)
        self.revision += 1
