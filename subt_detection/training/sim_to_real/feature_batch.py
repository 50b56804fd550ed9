"""This module holds the features that are aligned."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import torch
from numpy.random import Generator
from scipy.spatial import KDTree
from torch import Tensor

from subt_detection.geometry.arrays import Array
from subt_detection.training.networks.proposal_network import EncoderLevel


@dataclass(frozen=True)
class FeatureBatch:
    """A FeatureBatch holds one encoder level of a batch of crops that lie apart along x, a row per point or voxel."""

    positions: Array  # (N, 3)
    features: Tensor  # (N, width), float32
    crops: Array  # (N,), ascending
    shifts_m: Array  # (crops,): the x of each one's axis
    real: Array  # (crops,)

    @classmethod
    def of(cls, level: EncoderLevel, shifts_m: Array, real: Array) -> "FeatureBatch":
        positions = level.positions.cpu().numpy()
        crops = np.searchsorted((shifts_m[1:] + shifts_m[:-1]) / 2, positions[:, 0])
        return cls(positions, level.features.float(), crops, shifts_m, real)

    def rows(self) -> list[slice]:
        """Returns the rows of each crop."""
        return [slice(*ends) for ends in pairwise(np.searchsorted(self.crops, np.arange(len(self.real) + 1)))]

    def at(self, rows: Array, features: Tensor) -> "FeatureBatch":
        """Returns the batch of those rows, with new features."""
        return replace(self, positions=self.positions[rows], features=features, crops=self.crops[rows])

    def tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self.features.device)

    def by_domain(self) -> tuple[Tensor, Tensor]:
        """Returns the simulated features, and the real."""
        real = self.real[self.crops]
        return self.features[self.tensor(np.flatnonzero(~real))], self.features[self.tensor(np.flatnonzero(real))]

    def mixed(self, rng: Generator) -> Tensor:
        """Returns each crop's features, moved a random share of the way to those of a crop of the other domain.

        Two crops differ in their positions and in how many they have, so each is paired with the other's nearest.
        """
        rows, partners = self.rows(), np.empty(len(self.crops), np.int64)
        local = self.positions - np.outer(self.shifts_m[self.crops], [1, 0, 0])
        for own, real in zip(rows, self.real, strict=True):
            other = rows[rng.choice(np.flatnonzero(self.real != real))]
            partners[own] = other.start + KDTree(local[other]).query(local[own])[1]
        shares = rng.random(len(rows), np.float32)[self.crops, None]
        return self.features.lerp(self.features[self.tensor(partners)], self.tensor(shares))
