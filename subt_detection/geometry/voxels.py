"""This module makes sparse voxel grids, and the tables that turn a sparse convolution into a gather and a product.

A voxel's key packs its x, y and z indices into 21 bits each, so sorted keys are in x, y, z order. In a table, the index
one past the last voxel stands for an empty slot.
"""

from dataclasses import dataclass

import numpy as np

from subt_detection.geometry.arrays import Array, kernel

_BITS = 21
_ZERO = 1 << (_BITS - 1)
_LOWEST_BITS = 1 | 1 << _BITS | 1 << 2 * _BITS


@dataclass(frozen=True)
class Pyramid:
    """A Pyramid holds the tables of a grid and of its coarser copies, each with voxels twice the size, finest first."""

    neighbours: list[Array]  # (voxels, 27): the 3 x 3 x 3 block round each voxel, in x, y, z order
    children: list[Array]  # (voxels of the next level, 8): the 2 x 2 x 2 block in each
    slots: list[Array]  # (voxels,): where each voxel stands in the flattened `children`


def voxelise(points: Array, voxel_m: float) -> tuple[Array, Array]:
    """Returns the sorted keys (V,) of the voxels that hold points (N, 3), and the mean point (V, 3) of each."""
    keys, means, _ = _accumulate(np.ascontiguousarray(points, np.float32), voxel_m)
    order = np.argsort(keys)
    return keys[order], means.take(order, axis=0)


def voxelise_with_covariances(points: Array, voxel_m: float) -> tuple[Array, Array, Array]:
    """Returns what `voxelise` does, and the covariance (V, 6) of each voxel's points: xx, yy, zz, xy, xz and yz."""
    points = np.ascontiguousarray(points, np.float32)
    keys, means, owners = _accumulate(points, voxel_m)
    order = np.argsort(keys)
    return keys[order], means.take(order, axis=0), _covariances(points, means, owners).take(order, axis=0)


def voxel_keys(points: Array, voxel_m: float) -> Array:
    """Returns the key of each point's voxel."""
    x, y, z = np.floor(points / voxel_m).astype(np.int64).T + _ZERO
    return x << 2 * _BITS | y << _BITS | z


def voxel_centres(keys: Array, voxel_m: float) -> Array:
    """Returns the centre (V, 3) of each key's voxel."""
    indices = (keys[:, None] >> np.array([2 * _BITS, _BITS, 0])) & ((1 << _BITS) - 1)
    return (indices - _ZERO + 0.5) * voxel_m


def pyramid(keys: Array, levels: int, *, finest_neighbours: bool = True) -> Pyramid:
    """Returns the tables for sorted keys. The finest neighbours cost the most, and are left empty if not wanted."""
    tables = Pyramid([_neighbours(keys if finest_neighbours else keys[:0])], [], [])
    for _ in range(levels - 1):
        coarse_keys, parents = np.unique((keys & ~_LOWEST_BITS) >> 1, return_inverse=True)
        corners = (keys >> (2 * _BITS - 2) & 4) | (keys >> (_BITS - 1) & 2) | (keys & 1)
        slots = (8 * parents + corners).astype(np.int32)
        children = np.full(8 * len(coarse_keys), len(keys), np.int32)
        children[slots] = np.arange(len(keys))
        tables.neighbours.append(_neighbours(coarse_keys))
        tables.children.append(children.reshape(-1, 8))
        tables.slots.append(slots)
        keys = coarse_keys
    return tables


@kernel
def _accumulate(points: Array, voxel_m: float) -> tuple[Array, Array, Array]:
    """Returns the keys, the means and each point's voxel. An open-addressed hash table spares sorting the points."""
    size = 2
    while size < 2 * len(points):
        size *= 2
    table, owners = np.full(size, -1, np.int32), np.empty(len(points), np.int32)
    keys, sums, count = np.empty(len(points), np.int64), np.empty((len(points), 4)), 0
    for i in range(len(points)):
        key = 0
        for axis in range(3):
            key = key << _BITS | (int(np.floor(points[i, axis] / voxel_m)) + _ZERO)
        slot = ((key ^ key >> 29) * 0x2545F4914F6CDD1D >> 32) & (size - 1)
        while table[slot] >= 0 and keys[table[slot]] != key:
            slot = (slot + 1) & (size - 1)
        if table[slot] < 0:
            table[slot], keys[count] = count, key
            sums[count, 0] = sums[count, 1] = sums[count, 2] = sums[count, 3] = 0
            count += 1
        owners[i] = owner = table[slot]
        for axis in range(3):
            sums[owner, axis] += points[i, axis]
        sums[owner, 3] += 1
    means = np.empty((count, 3), np.float32)
    for i in range(count):
        for axis in range(3):
            means[i, axis] = sums[i, axis] / sums[i, 3]
    return keys[:count], means, owners


@kernel
def _covariances(points: Array, means: Array, owners: Array) -> Array:
    sums = np.zeros((len(means), 7), np.float32)
    for i, owner in enumerate(owners):
        x, y, z = points[i, 0] - means[owner, 0], points[i, 1] - means[owner, 1], points[i, 2] - means[owner, 2]
        for column, product in enumerate((x * x, y * y, z * z, x * y, x * z, y * z, np.float32(1))):
            sums[owner, column] += product
    return sums[:, :6] / sums[:, 6:]


@kernel
def _neighbours(keys: Array) -> Array:
    """Returns the neighbour table. It merges the sorted keys with themselves, once for each of the nine columns."""
    count = len(keys)
    table = np.full((count, 27), count, np.int32)
    cursors = np.zeros(9, np.int64)
    for i in range(count):
        for column in range(9):
            lowest = keys[i] + ((column // 3 - 1) << 2 * _BITS) + ((column % 3 - 1) << _BITS) - 1
            j = cursors[column]
            while j < count and keys[j] < lowest:
                j += 1
            cursors[column] = j
            while j < count and keys[j] <= lowest + 2:
                table[i, 3 * column + keys[j] - lowest] = j
                j += 1
    return table
