"""Farthest-point sampling and ball query."""

import numpy as np

from subt_detection.geometry.arrays import Array, kernel

_BLOCK = 64


@kernel
def farthest_points(points: Array, most: int, least_gap_m: float) -> tuple[Array, Array]:
    """The indices of up to `most` points (N, 3), each the farthest from those before it, and those distances.

    It ends early once that distance is below `least_gap_m`. Any first part of the result is such a sample too.
    It is fastest on points in order of x, as blocks of them that are too far from a new sample are skipped.
    """
    blocks = (len(points) + _BLOCK - 1) // _BLOCK
    x, y, z = points[:, 0].copy(), points[:, 1].copy(), points[:, 2].copy()
    low, high = np.empty(blocks, points.dtype), np.empty(blocks, points.dtype)
    for block in range(blocks):
        own = x[block * _BLOCK : (block + 1) * _BLOCK]
        low[block], high[block] = own.min(), own.max()
    squares = np.full(len(points), np.inf, points.dtype)  # of the distance to the nearest sample
    widest, farthest = np.full(blocks, np.inf, points.dtype), np.arange(blocks) * _BLOCK
    chosen, gaps_m = np.empty(min(most, len(points)), np.int32), np.empty(min(most, len(points)), points.dtype)
    for number in range(len(chosen)):
        new = farthest[widest.argmax()]
        chosen[number], gaps_m[number] = new, np.sqrt(squares[new])
        if gaps_m[number] < least_gap_m:
            return chosen[:number], gaps_m[:number]
        squares[new] = -1
        for block in range(blocks):
            if max(low[block] - x[new], x[new] - high[block], 0) ** 2 > widest[block]:
                continue
            widest[block] = -1
            for i in range(block * _BLOCK, min((block + 1) * _BLOCK, len(points))):
                squares[i] = min(squares[i], (x[i] - x[new]) ** 2 + (y[i] - y[new]) ** 2 + (z[i] - z[new]) ** 2)
                if squares[i] > widest[block]:
                    widest[block], farthest[block] = squares[i], i
    return chosen, gaps_m


@kernel
def ball_query(points: Array, centres: Array, radius_m: float, count: int) -> Array:
    """For each of the points that `centres` index, `count` indices (centres, count) of points within the radius.

    More are thinned evenly, and fewer are repeated.
    """
    order = np.argsort(points[:, 0], kind="mergesort")
    x, y, z = points[order, 0], points[order, 1], points[order, 2]
    firsts = np.searchsorted(x, points[centres, 0] - radius_m)
    lasts = np.searchsorted(x, points[centres, 0] + radius_m, side="right")
    groups, found = np.empty((len(centres), count), np.int32), np.empty(len(points) + 1, np.int32)
    for row, centre in enumerate(centres):
        size, (at_x, at_y, at_z) = 0, points[centre]
        for i in range(firsts[row], lasts[row]):
            found[size] = i
            size += (x[i] - at_x) ** 2 + (y[i] - at_y) ** 2 + (z[i] - at_z) ** 2 <= radius_m**2
        for column in range(count):
            groups[row, column] = order[found[(2 * column + 1) * size // (2 * count)]]
    return groups
