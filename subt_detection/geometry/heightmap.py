"""This module makes the ground-projected point cloud (GPPC): a grid with the heights of the points over each cell."""

from dataclasses import dataclass

import numpy as np

from subt_detection.geometry.arrays import Array, kernel

WHITE = 255.0
BLOCK = 8  # Cells along a side of the coarse grid of the ground's surface. A map is a whole number of blocks.
_RAISED_M = 0.05
_LAYERS_M = (-0.3, 0.7, 1.2, 2.0)  # A lying body is in the first layer; the others tell walls and people who stand.
_FLOOR_DEPTH_M = 0.15
_MAX_RELIEF_M = 0.8
_SURFACE_REACH_BLOCKS = 2
_SURFACE_QUANTILE = 0.3


@dataclass(frozen=True)
class Heightmap:
    """A Heightmap has rows along x and columns along y.

    Heights are above the ground, and 0 where the first layer is empty.
    """

    cell_m: float
    corner: Array  # (2,): the lowest x and y
    sensor_height_m: float  # above the plane
    relief_m: Array  # (rows, columns): the ground above the plane
    top_m: Array
    mean_m: Array
    bottom_m: Array
    counts: Array  # (layers, rows, columns)

    def image(self) -> Array:
        """Returns the paper's image: grey from 0 to 255 for 0 to 1 m, and white for bare ground and for no points."""
        return np.where(self.top_m > _RAISED_M, WHITE * self.top_m, np.float32(WHITE))

    def centres(self) -> tuple[Array, Array]:
        """Returns the x (rows, 1) and y (1, columns) of the cells."""
        x, y = (self.corner[axis] + self.cell_m * (np.arange(self.top_m.shape[axis]) + 0.5) for axis in range(2))
        return x[:, None].astype(np.float32), y[None].astype(np.float32)

    def ground_z_m(self, row: int, column: int) -> float:
        return float(self.relief_m[row, column] - self.sensor_height_m)


def project(points: Array, sensor_height_m: float, cell_m: float, *, local_ground: bool) -> Heightmap:
    """Returns the heightmap of points (N, 3) that are level with the ground plane, with the sensor at their origin.

    With `local_ground`, heights are taken from a smooth surface that follows an uneven floor; else from the plane.
    """
    block_m, (low, high) = BLOCK * cell_m, _extent(points)
    first = np.floor(low / block_m) - 1  # A block of margin: a body that is cut off has its centre outside.
    rows, columns = (np.floor(high / block_m) + 2 - first).astype(int)
    corner = first * block_m
    relief_m = np.zeros((rows * BLOCK, columns * BLOCK), np.float32)
    if local_ground:
        relief_m = _upsample(floor_surface(_floors(points, corner, block_m, rows, columns) + sensor_height_m))
    heights_m, counts = _heights(points, corner, cell_m, relief_m - np.float32(sensor_height_m))
    return Heightmap(cell_m, corner, sensor_height_m, relief_m, heights_m[0], heights_m[1], heights_m[2], counts)


@kernel
def _extent(points: Array) -> tuple[Array, Array]:
    low, high = np.full(2, np.inf), np.full(2, -np.inf)
    for i in range(len(points)):
        for axis in range(2):
            low[axis], high[axis] = min(low[axis], points[i, axis]), max(high[axis], points[i, axis])
    return low, high


@kernel
def _floors(points: Array, corner: Array, block_m: float, rows: int, columns: int) -> Array:
    """Returns the mean z of each block's lowest points, or NaN. Noise would make the very lowest too low."""
    lowest_m, sums_m, counts = np.full((rows, columns), np.inf), np.zeros((rows, columns)), np.zeros((rows, columns))
    for summing in (False, True):
        for i in range(len(points)):
            row, column = int((points[i, 0] - corner[0]) / block_m), int((points[i, 1] - corner[1]) / block_m)
            lowest_m[row, column] = min(lowest_m[row, column], points[i, 2])
            if summing and points[i, 2] < lowest_m[row, column] + _FLOOR_DEPTH_M:
                sums_m[row, column] += points[i, 2]
                counts[row, column] += 1
    return sums_m / counts


@kernel
def floor_surface(floors_m: Array) -> Array:
    """Returns a low quantile of the floors round each block: bodies stand out of it, and reflections drop out."""
    rows, columns = floors_m.shape
    surface_m, reach = np.zeros((rows, columns), np.float32), _SURFACE_REACH_BLOCKS
    ranked = np.empty((2 * reach + 1) ** 2)
    for row in range(rows):
        for column in range(columns):
            count = 0
            around_m = floors_m[max(row - reach, 0) : row + reach + 1, max(column - reach, 0) : column + reach + 1]
            for height_m in around_m.flat:
                if abs(height_m) < _MAX_RELIEF_M:
                    slot = count
                    while slot and ranked[slot - 1] > height_m:
                        ranked[slot] = ranked[slot - 1]
                        slot -= 1
                    ranked[slot], count = height_m, count + 1
            if count >= 3:
                surface_m[row, column] = ranked[int(_SURFACE_QUANTILE * count)]
    return surface_m


def _upsample(blocks: Array) -> Array:
    """Returns a value for each cell from those of the blocks, by linear interpolation along each axis in turn."""
    for _ in range(2):
        share, before = np.modf(((np.arange(len(blocks) * BLOCK) + 0.5) / BLOCK - 0.5).clip(0, len(blocks) - 1.001))
        rows, shares = before.astype(int), share[:, None].astype(np.float32)
        blocks = ((1 - shares) * blocks[rows] + shares * blocks[rows + 1]).T
    return np.ascontiguousarray(blocks)


@kernel
def _heights(points: Array, corner: Array, cell_m: float, ground_z_m: Array) -> tuple[Array, Array]:
    """Returns the top, mean and bottom of the first layer, and the number of points in each layer."""
    heights_m, counts = np.zeros((3, *ground_z_m.shape), np.float32), np.zeros((3, *ground_z_m.shape), np.float32)
    for i in range(len(points)):
        row, column = int((points[i, 0] - corner[0]) / cell_m), int((points[i, 1] - corner[1]) / cell_m)
        height_m = points[i, 2] - ground_z_m[row, column]
        if not _LAYERS_M[0] < height_m < _LAYERS_M[3]:
            continue
        layer = int(height_m > _LAYERS_M[1]) + int(height_m > _LAYERS_M[2])
        counts[layer, row, column] += 1
        if layer == 0:
            first = counts[0, row, column] == 1
            heights_m[0, row, column] = height_m if first else max(heights_m[0, row, column], height_m)
            heights_m[1, row, column] += (height_m - heights_m[1, row, column]) / counts[0, row, column]
            heights_m[2, row, column] = height_m if first else min(heights_m[2, row, column], height_m)
    return heights_m, counts
