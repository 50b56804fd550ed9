"""This module tells when a sensor's beams end in dust or smoke."""

import numpy as np

from subt_detection.frontend.checks.view import CELL_DEG, COLUMNS, ELEVATIONS_DEG, ROWS, View
from subt_detection.geometry.arrays import Array
from subt_detection.settings import Sensor

_BAND = (ELEVATIONS_DEG > -10) & (ELEVATIONS_DEG < 15)  # Below it is grass, and above it are branches.
_SECTOR_COLUMNS = 3
_LEAST_PAIRS = 20  # in a sector
_HAZE_SHARE = {"lidar": 0.1, "rgbd": 0.15}  # of a sector's pairs; a camera's speckle gives up to a tenth
_ARC_SECTORS, _LEAST_SECTORS = 10, 3  # 150 degrees, or all of a narrower view
_ARC_RATIO = 1.3  # A straight hedge's range doubles over such an arc.
_WIDE_START_M, _NARROW_START_M = 2.0, 1.2  # Haze begins at the sensor's minimum range, which is less than this.
_CLOUD_SHARE = 0.25  # of a cell's pairs; the outline of a person gives less
_INTRUSION_M = 0.5
_VIEW_SHARE = 0.1
_NEAR_M, _FAR_M = 3.0, 8.0
_LEAST_CELLS, _FEW_RETURNS = 20, 4.0  # One beam alone leaves more in a cell.
_SHORT_SIGHT_M = 5.0
_SPHERE_RATIO = 1.25  # A square room's corners are 1.41 times as far as its walls.


class DustCheck:
    """A DustCheck follows which cells of one sensor's view are filled with scattered returns.

    Foliage scatters too, but it stays where it is, and its edge is not a circle round the sensor.
    """

    def __init__(self, sensor: Sensor) -> None:
        self._haze_share = _HAZE_SHARE[sensor]
        self._cloud = np.zeros((ROWS, COLUMNS), bool)

    def dusty_cells(self, view: View, expected: View) -> Array:
        """Returns those cells (ROWS, COLUMNS). `expected` is an earlier sweep's view from where the sensor is now."""
        lit = view.counts > 0
        scattered = (view.scattered >= 2) & (view.scattered > _CLOUD_SHARE * view.pairs)
        was_clear = (2 * expected.counts > view.counts) & (expected.nearest_m > view.nearest_m + _INTRUSION_M)
        if (arrived := scattered & was_clear).sum() >= _VIEW_SHARE * lit.sum():
            self._cloud |= arrived
        self._cloud &= view.scattered > 0
        cloud = self._cloud & ((self._cloud & scattered).sum() >= _VIEW_SHARE * lit.sum())
        return np.asarray(cloud | (lit & _hazy_columns(view, self._haze_share)))


def short_sight_m(view: View) -> float:
    """Returns how far an all-round LiDAR sees, if smoke seems to swallow what is beyond; and else 0.

    In a small room it sees no farther, but there its level beams end on walls, and not all at one range.
    """
    columns = (view.counts > 0).any(axis=0)
    reach_m = float(view.farthest_m.max())
    if columns.mean() < 0.75 or reach_m > _SHORT_SIGHT_M:
        return 0.0
    level = (view.counts[abs(ELEVATIONS_DEG) < CELL_DEG] > 0).any(axis=0)
    below = (view.counts[ELEVATIONS_DEG < -CELL_DEG] > 0).any(axis=0)
    near_m, far_m = np.percentile(view.farthest_m[view.counts > 0], [2, 98])
    is_sphere = far_m < _SPHERE_RATIO * near_m
    return reach_m if is_sphere or (below & ~level).mean() > 0.1 else 0.0


def is_fading(view: View) -> bool:
    """Returns whether a LiDAR's returns die out with range. In clear air, a cell has as many at any range."""
    near = view.counts[view.nearest_m < _NEAR_M]
    far = view.counts[(view.nearest_m >= _NEAR_M) & (view.nearest_m < _FAR_M)]
    return bool(min(len(near), len(far)) >= _LEAST_CELLS and far.mean() <= min(_FEW_RETURNS, near.mean() / 2))


def _hazy_columns(view: View, least_share: float) -> Array:
    """Returns the columns of the arcs along which scattered returns begin at one short range."""

    def by_sector(image: Array) -> Array:
        return image[_BAND].reshape(-1, COLUMNS // _SECTOR_COLUMNS, _SECTOR_COLUMNS)

    pairs, scattered = (by_sector(image).sum(axis=(0, 2)) for image in (view.pairs, view.scattered))
    in_view = pairs >= max(_LEAST_PAIRS, pairs.max() / 8)
    hazy = in_view & (scattered >= least_share * pairs)
    length = min(_ARC_SECTORS, in_view.sum())
    if not _LEAST_SECTORS <= length <= hazy.sum():
        return np.zeros(COLUMNS, bool)
    start_m = np.where(hazy, by_sector(view.nearest_scattered_m).min(axis=(0, 2)), np.inf)
    arcs = (np.arange(len(hazy))[:, None] + np.arange(length)) % len(hazy)
    most_m = np.minimum(_ARC_RATIO * start_m[arcs].min(axis=1), _WIDE_START_M if in_view.all() else _NARROW_START_M)
    round_ = np.isin(np.arange(len(hazy)), arcs[start_m[arcs].max(axis=1) <= most_m])
    return np.repeat(round_, _SECTOR_COLUMNS)
