"""This module finds the direction in which points spread least. It is in closed form, as LAPACK is slow at 3 x 3."""

import numpy as np

from subt_detection.geometry.arrays import Array, kernel


@kernel
def least_axes(covariances: Array) -> Array:
    """Returns a unit eigenvector (K, 3) of the least eigenvalue of each symmetric matrix (K, 3, 3).

    Where no direction stands out, it is the x axis.
    """
    axes = np.zeros((len(covariances), 3))
    for i in range(len(axes)):
        own, axis = covariances[i], axes[i]
        xy, xz, yz, mean = own[0, 1], own[0, 2], own[1, 2], (own[0, 0] + own[1, 1] + own[2, 2]) / 3
        xx, yy, zz = own[0, 0] - mean, own[1, 1] - mean, own[2, 2] - mean
        spread = np.sqrt((xx * xx + yy * yy + zz * zz) / 6 + (xy * xy + xz * xz + yz * yz) / 3) + 1e-30
        determinant = xx * (yy * zz - yz * yz) - xy * (xy * zz - yz * xz) + xz * (xy * yz - yy * xz)
        angle = np.arccos(min(max(determinant / (2 * spread**3), -1.0), 1.0)) / 3
        least = 2 * spread * np.cos(angle + 2 * np.pi / 3)
        xx, yy, zz = xx - least, yy - least, zz - least
        # The eigenvector is square to all rows of what is left, so it lies along the longest of their cross products.
        axis[0], longest = 1, 0.0
        crosses = (
            (xy * yz - xz * yy, xz * xy - xx * yz, xx * yy - xy * xy),
            (xy * zz - xz * yz, xz * xz - xx * zz, xx * yz - xy * xz),
            (yy * zz - yz * yz, yz * xz - xy * zz, xy * yz - yy * xz),
        )
        for x, y, z in crosses:
            length = np.sqrt(x * x + y * y + z * z)
            if length > longest:
                axis[0], axis[1], axis[2], longest = x / length, y / length, z / length, length
    return axes
