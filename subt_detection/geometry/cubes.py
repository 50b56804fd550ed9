"""This module cuts a cloud into overlapping cubes. An object lies whole in the cube whose core has its centre."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from subt_detection.geometry.arrays import Array

CUBE_M = 5.0
_MARGIN_M = 1.0  # half a lying person


@dataclass(frozen=True)
class Cube:
    """A Cube holds the points of one 5 m part of a cloud."""

    points: Array
    core: Array  # (2, 3): the corners of its inner part. The cores fill all space, and do not overlap.

    def in_core(self, centres: Array, slack_m: float) -> Array:
        """Returns which centres (N, 3) lie in the core, or within the slack of it."""
        return np.asarray(((centres > self.core[0] - slack_m) & (centres < self.core[1] + slack_m)).all(axis=1))


def cubes(points: Array) -> Iterator[Cube]:
    """Yields as few cubes as cover the points (N, 3), less the empty ones."""
    for slabs in product(*(_slabs(np.ascontiguousarray(values)) for values in points.T)):
        held, cores = zip(*slabs, strict=True)
        if len(own := np.compress(held[0] & held[1] & held[2], points, axis=0)):
            yield Cube(own, np.transpose(cores))


def _slabs(values: Array) -> Iterator[tuple[Array, tuple[float, float]]]:
    """Yields each slab along one axis: which values it holds, and its core's limits. The outer cores are open."""
    pitch_m = CUBE_M - 2 * _MARGIN_M
    count = max(int(np.ceil((np.ptp(values) - 2 * _MARGIN_M) / pitch_m)), 1)
    middles = (values.min() + values.max()) / 2 + pitch_m * (np.arange(count) - (count - 1) / 2)
    seams = [-np.inf, *(middles[1:] - pitch_m / 2), np.inf]
    for number, middle in enumerate(middles):
        yield abs(values - middle) <= CUBE_M / 2, (seams[number], seams[number + 1])
