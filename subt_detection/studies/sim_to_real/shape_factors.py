"""This module is the classical baseline (Wang and Posner, 2015): a linear SVM slides over cells of shape factors."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.special import expit
from sklearn.svm import LinearSVC

from subt_detection.datasets.dataset import DataSet
from subt_detection.detectors.detection import Detection
from subt_detection.geometry.arrays import Array, kernel
from subt_detection.geometry.boxes import inside, rotate_z
from subt_detection.geometry.overlap import containment, nms
from subt_detection.geometry.points import within_cylinder
from subt_detection.settings import Settings

_FEATURES = 4
_CELLS_PER_SIDE = 5  # along an object's longest; the window has one more each way
_ELONGATED, _YAWS = 1.5, np.arange(4) * np.pi / 4
_POSITIVES_PER_OBJECT = 6  # each slightly moved
_MINING_ROUNDS, _MINED_CLOUDS = 4, 25
_CANDIDATES = 200
_COST = 0.02


def shape_factors(points: Array, cells: Array) -> Array:
    """Returns (cells, 4) for points (N, 3) and their cell numbers: linear, planar, spherical, and a 1 for filled."""
    counts = np.bincount(cells)
    centred = points - (np.stack([np.bincount(cells, axis) for axis in points.T], 1) / counts[:, None])[cells]
    scatter = np.stack([np.bincount(cells, a * b) for a in centred.T for b in centred.T], 1).reshape(-1, 3, 3)
    least, middle, most = np.linalg.eigvalsh(scatter).T / (np.trace(scatter, axis1=1, axis2=2) + 1e-12)
    return np.column_stack([most - middle, 2 * (middle - least), 3 * least, np.ones(len(counts))])


@dataclass(frozen=True)
class _Grid:
    """A _Grid holds the filled cells of a cloud."""

    cells: Array  # (V, 3), indices
    features: Array  # (V, _FEATURES)

    @classmethod
    def of(cls, points: Array, cell_m: float) -> "_Grid":
        indices = np.floor(points / cell_m).astype(np.int64)
        _, firsts, numbers = np.unique(indices @ [1 << 40, 1 << 20, 1], return_index=True, return_inverse=True)
        return cls(indices[firsts], shape_factors(points, numbers))

    def window(self, first: Array, shape: Array) -> Array:
        held = ((self.cells >= first) & (self.cells < first + shape)).all(axis=1)
        window = np.zeros((*shape, _FEATURES), np.float32)
        window[tuple((self.cells[held] - first).T)] = self.features[held]
        return window.ravel()


class SlidingWindow:
    """A SlidingWindow detects one class. Every box has the class's mean size."""

    def __init__(self, rng: Generator, data: DataSet, label: str) -> None:
        """Trains it on the labelled objects, and on its own false alarms, round after round."""
        self._label, objects = label, []
        for sample in (data[index] for index in data.showing[label]):
            for box in sample.truth.boxes[sample.truth.counted & (sample.truth.labels == label)]:
                yaw = box[6] + (box[4] > box[3]) * np.pi / 2
                size = [*sorted(box[3:5], reverse=True), box[5]]
                objects.append((sample.points[inside(sample.points, box, 1.0)] - box[:3], yaw, size))
        self._size = np.mean([size for *_, size in objects], axis=0)
        self._cell_m = self._size.max() / _CELLS_PER_SIDE
        self._shape = np.round(self._size / self._cell_m).astype(int) + 2
        positives = [
            self._positive_window(rng, points, yaw) for points, yaw, _ in objects for _ in range(_POSITIVES_PER_OBJECT)
        ]
        self._weights, self._bias, negatives = np.mean(positives, axis=0) * rng.normal(1, 3, len(positives[0])), 0.0, []
        for _ in range(_MINING_ROUNDS):
            for sample in (data[index] for index in rng.permutation(len(data))[:_MINED_CLOUDS]):
                for _, box, grid, first in self._best_windows(sample.points):
                    if not (containment(box[None], sample.truth.boxes[sample.truth.labels == label]) > 0.1).any():
                        negatives.append(grid.window(first, self._shape))
            svm = LinearSVC(C=_COST, dual=False).fit(
                [*positives, *negatives], np.arange(len(positives) + len(negatives)) < len(positives)
            )
            self._weights, self._bias = svm.coef_[0], svm.intercept_[0]

    def detect(self, points: Array) -> list[Detection]:
        return [Detection(self._label, float(expit(score)), box) for score, box, *_ in self._best_windows(points)]

    def _positive_window(self, rng: Generator, points: Array, yaw: float) -> Array:
        """Returns the window round an object at the origin, as far off as the nearest of a real search would be."""
        step = np.pi / 4 if self._is_elongated else np.pi
        yaw += rng.integers(2) * np.pi + rng.uniform(-step / 2, step / 2)
        corner = (self._shape / 2 + rng.uniform(-0.5, 0.5, 3)) * self._cell_m
        return _Grid.of(rotate_z(points, -yaw) + corner, self._cell_m).window(np.zeros(3, int), self._shape)

    @property
    def _is_elongated(self) -> bool:
        return bool(self._size[0] > _ELONGATED * self._size[1])

    def _best_windows(self, points: Array) -> list[tuple[float, Array, _Grid, Array]]:
        """Returns the score, box, grid and first cell of the best windows, with overlaps suppressed."""
        points = within_cylinder(
            points, np.zeros(3), Settings.max_range_m, Settings.min_height_m, Settings.max_height_m
        )
        if not len(points):
            return []
        found = []
        for yaw in _YAWS if self._is_elongated else _YAWS[:1]:
            grid = _Grid.of(rotate_z(points, -yaw), self._cell_m)
            origin = grid.cells.min(axis=0) - self._shape
            scores = _votes(grid.cells - origin, grid.features, self._weights.reshape(*self._shape, _FEATURES))
            voted = np.flatnonzero(scores)
            for index in voted[np.argsort(-scores.flat[voted])[:_CANDIDATES]]:
                first = origin + np.unravel_index(index, scores.shape)
                box = np.array([*rotate_z((first + self._shape / 2) * self._cell_m, yaw), *self._size, yaw])
                found.append((scores.flat[index] + self._bias, box, grid, first))
        scores, boxes = np.array([one[0] for one in found]), np.array([one[1] for one in found]).reshape(-1, 7)
        return [found[index] for index in nms(boxes, scores, np.zeros(len(found)), 0.01, 1.0)]


@kernel
def _votes(cells: Array, features: Array, weights: Array) -> Array:
    """Returns each window's score, at its first cell. Only filled cells vote, which gives what a dense search would."""
    scores = np.zeros((cells[:, 0].max() + 1, cells[:, 1].max() + 1, cells[:, 2].max() + 1), np.float32)
    for i in range(len(cells)):
        for x, y, z in np.ndindex(weights.shape[:3]):
            vote = 0.0
            for feature in range(_FEATURES):
                vote += features[i, feature] * weights[x, y, z, feature]
            scores[cells[i, 0] - x, cells[i, 1] - y, cells[i, 2] - z] += vote
    return scores
