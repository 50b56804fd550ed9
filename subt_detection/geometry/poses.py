"""Rigid poses: matrices (..., 4, 4) from a child frame to its parent, or rows of x, y, z and a quaternion."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation, Slerp

from subt_detection.geometry.arrays import Array


@dataclass(frozen=True)
class Trajectory:
    frame_id: str
    stamps_s: Array  # (N,), rising
    poses: Array  # (N, 4, 4)


def is_pose(rows: Array) -> Array:
    """Which rows (..., 7) are in reach of any frame on Earth, and have a rotation."""
    sizes = abs(rows)
    return np.asarray((sizes < 1e9).all(axis=-1) & (sizes[..., 3:].max(axis=-1) > 1e-3))


def pose_matrices(rows: Array) -> Array:
    poses = np.tile(np.eye(4), (len(rows), 1, 1))
    if len(rows):
        poses[:, :3, :3], poses[:, :3, 3] = Rotation.from_quat(rows[:, 3:].copy()).as_matrix(), rows[:, :3]
    return poses


def pose_row(pose: Array) -> Array:
    return np.array([*pose[:3, 3], *Rotation.from_matrix(pose[:3, :3].copy()).as_quat()])


def interpolated(stamps_s: Array, rows: Array, times_s: Array) -> Array:
    """The poses (N, 4, 4) at those times, between rows at rising stamps; held at the ends."""
    rotations = Rotation.from_quat(rows[:, 3:].copy())
    if len(rows) > 1:
        rotations = Slerp(stamps_s, rotations)(times_s.clip(stamps_s[0], stamps_s[-1]))
    poses = np.tile(np.eye(4), (len(times_s), 1, 1))
    poses[:, :3, :3] = rotations.as_matrix()
    poses[:, :3, 3] = np.column_stack([np.interp(times_s, stamps_s, column) for column in rows.T[:3]])
    return poses


def gap_between(first: Array, second: Array) -> tuple[float, float]:
    """In metres, and in radians."""
    cosine = ((first[:3, :3] * second[:3, :3]).sum() - 1) / 2
    return float(np.linalg.norm(first[:3, 3] - second[:3, 3])), float(np.arccos(min(max(cosine, -1), 1)))


def moved(points: Array, pose: Array) -> Array:
    """Points (..., 3) in the pose's parent frame."""
    return np.asarray(np.einsum("ij,...j->...i", pose[:3, :3], points) + pose[:3, 3])
