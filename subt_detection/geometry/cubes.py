"""Cutting a cloud into overlapping cubes, so that every object lies whole in the cube that answers for it."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from subt_detection.geometry.arrays import Array

CUBE_M = 5.0
_MARGIN_M = 1.0  # half a lying person


@dataclass(frozen=True)
class Cube:
    points: Array
    core: Array  # (2, 3): the corners of the part that it answers for. The cores fill all space, and do not overlap.

    def in_core(self, centres: Array, slack_m: float) -> Array:
        return np.asarray(((centres > self.core[0] - slack_m) & (centres < self.core[1] + slack_m)).all(axis=1))


def cubes(points: Array) -> Iterator[Cube]:
    """As few as cover the points (N, 3), less the empty ones."""
    for slabs in product(*(_slabs(np.ascontiguousarray(values)) for values in points.T)):
        held, cores = zip(*slabs, strict=True)
        if len(own := np.compress(held[0] & held[1] & held[2], points, axis=0)):
            yield Cube(own, np.transpose(cores))


def _slabs(values: Array) -> Iterator[tuple[Array, tuple[float, float]]]:
    """Along one axis: which values each holds, and its core's limits. The outer two answer for their margins too."""
    pitch_m = CUBE_M - 2 * _MARGIN_M
    count = max(int(np.ceil((np.ptp(values) - 2 * _MARGIN_M) / pitch_m)), 1)
    middles = (values.min() + values.max()) / 2 + pitch_m * (np.arange(count) - (count - 1) / 2)
    seams = [-np.inf, *(middles[1:] - pitch_m / 2), np.inf]
    for number, middle in enumerate(middles):
        yield abs(values - middle) <= CUBE_M / 2, (seams[number], seams[number + 1])
