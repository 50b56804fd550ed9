"""This module reads `.bin` files: rows of floats that start with x, y and z, with no header to give their layout.

KITTI has four float32 in a row and nuScenes five, and scripts write others. The values show which it is.
"""

from pathlib import Path

import numpy as np

from subt_detection.errors import InputError
from subt_detection.geometry.arrays import Array
from subt_detection.limits import CLOUD_POINTS, check_limit

_USUAL_COLUMNS = 4
_BLOCK = 840  # values; a whole number of rows of up to eight columns
_SAMPLE_BLOCKS = 60
_BINS = 16
_MIN_CONTRAST = 0.02


def read_float_rows(path: Path) -> Array:
    size = path.stat().st_size
    if not size:
        raise InputError("it is empty")
    data = np.memmap(path, np.uint8, "r")
    samples = {dtype: _sample(data, dtype) for dtype in ("<f4", "<f8")}
    dtype = min(samples, key=lambda dtype: _absurd_share(samples[dtype]))
    columns = _count_columns(samples[dtype])
    count, rest = divmod(size, columns * np.dtype(dtype).itemsize)
    check_limit(count, CLOUD_POINTS, "it", "points")
    if rest:
        raise InputError(
            f"its {size} bytes are no whole rows of {columns} columns of {np.dtype(dtype)}: is it cut short?"
        )
    points = np.array(data.view(dtype).reshape(count, columns)[:, :3])
    if _absurd_share(points[:: count // 10_000 + 1]) > 0.1:
        raise InputError(
            "its values are no coordinates: expected columns of float32 or float64 that start with x, y, z"
        )
    return points


def _sample(data: Array, dtype: str) -> Array:
    """Returns blocks of values from all over the file, end to end, so that they keep the period of its rows."""
    values = np.frombuffer(data, dtype, len(data) // np.dtype(dtype).itemsize)
    blocks = len(values) // _BLOCK
    return values[: blocks * _BLOCK].reshape(-1, _BLOCK)[:: blocks // _SAMPLE_BLOCKS + 1].ravel() if blocks else values


def _absurd_share(values: Array) -> float:
    """Returns the share of values that are neither a likely measurement nor a driver's mark for a missing one."""
    with np.errstate(invalid="ignore"):
        sizes = abs(values)
        absurd = ((sizes > 0) & (sizes < 1e-7)) | ((sizes > 1e7) & (sizes < np.finfo(values.dtype).max))
    return float(absurd.mean()) if values.size else 1.0


def _count_columns(values: Array) -> int:
    """Returns the period of the values. Cut into rows of the true length, each column has a distribution of its own."""
    if len(values) < _BLOCK:
        return _USUAL_COLUMNS
    values = np.nan_to_num(values)
    bins = np.searchsorted(np.sort(values)[:: len(values) // _BINS][1:_BINS], values)
    histograms = {
        period: np.array([np.bincount(column, minlength=_BINS) / len(column) for column in bins.reshape(-1, period).T])
        for period in (5, 6, 7, 8)
    }
    contrast = {
        period: abs(shares - shares.mean(axis=0)).sum(axis=1).mean() / 2 for period, shares in histograms.items()
    }
    period = max(contrast, key=lambda period: contrast[period])
    if contrast[period] < 2 * min(contrast.values()) + _MIN_CONTRAST:
        return _USUAL_COLUMNS
    if period % 2:
        return period
    # Rows of three or four repeat after six or eight too. Then x and y come again in the second half.
    half, below = period // 2, histograms[period].cumsum(axis=1)
    differences = abs(below[:2] - below[half : half + 2]).max(axis=1)
    with np.errstate(over="ignore"):
        normals = abs(np.median(np.linalg.norm(values.reshape(-1, period)[:, 3:6], axis=1)) - 1) < 1e-3
    # Where lasers take turns, even and odd points differ somewhat, so it takes more to overrule the usual four.
    differ = differences.min() > 0.4 if half == _USUAL_COLUMNS else differences.max() > 0.3
    return period if differ or normals else half
